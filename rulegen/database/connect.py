"""From a URL, a database file or a Spark DataFrame to the rows that the options name."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from rulegen.data.files import note_idle_options
from rulegen.data.frames import is_spark_frame
from rulegen.data.source import shown
from rulegen.database.addresses import database_file, scheme_of
from rulegen.database.embedded import open_file
from rulegen.database.relations import Connection, Relation, SqlRelation
from rulegen.database.servers import open_server
from rulegen.database.source import DatabaseTable
from rulegen.errors import OptionError
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.literals import quote_table
from rulegen.formats.sql.tokens import Refusal, tokenise
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
lazy from rulegen.database.spark import SparkRelation

_QUERY_STARTS = ("SELECT", "WITH", "VALUES", "FROM", "TABLE", "PIVOT", "UNPIVOT", "(")


@contextmanager
def open_table(
    data: Any, options: DatabaseOptions, reading: FileOptions
) -> Iterator[DatabaseTable]:
    """A table or a query, open for reading only."""
    if is_spark_frame(data):
        if options.names_rows:
            raise OptionError("a Spark DataFrame takes no table or query")
        yield DatabaseTable(SparkRelation(data), "the DataFrame", reading)
        return
    with closing(connect(data)) as connection:
        label = "the query" if options.table is None else f"table {shown(options.table)}"
        table = DatabaseTable(_relation(connection, options), label, reading)
        note_idle_options(table)
        yield table


def connect(data: Any) -> Connection:
    """A read-only connection to a URL or a file. It never creates a database."""
    path, scheme = database_file(data), scheme_of(data)
    if path in ("", ":memory:"):
        raise OptionError("name the database's file, as in sqlite:///bank.db")
    if path is not None:
        return open_file(path)
    if scheme is None:
        raise OptionError(
            "table, query and sample_rows need a database's URL or file, "
            f"not this {type(data).__name__}"
        )
    return open_server(data, scheme)


def dialect_of(data: Any) -> str:
    """The engine is asked, since a mysql: URL may lead to MariaDB and a file may be either kind."""
    if is_spark_frame(data):
        return "spark"
    with closing(connect(data)) as connection:
        return connection.dialect.name


def _relation(connection: Connection, options: DatabaseOptions) -> Relation:
    if options.table is not None:
        table = quote_table(options.table, connection.dialect)
        return SqlRelation(connection, f"SELECT * FROM {table}", table)
    if options.query is None:
        raise OptionError("say which rows of the database to read, with table= or query=")
    return SqlRelation(connection, as_subquery(options.query, connection.dialect))


def as_subquery(query: str, dialect: Dialect) -> str:
    """A user's query in a form that can stand in brackets. Refuses all but one SELECT.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> as_subquery("SELECT ';' FROM loans; -- all of them", DIALECTS["sqlite"])
    "SELECT ';' FROM loans"
    """
    try:
        tokens = [token for token in tokenise(query, dialect) if token.type != "COMMENT"]
    except Refusal as refusal:
        raise OptionError(f"in the query, {refusal}") from None
    while tokens and tokens[-1].type == "SEMICOLON":
        tokens.pop()
    if not tokens or tokens[0].upper() not in _QUERY_STARTS or ";" in tokens:
        raise OptionError("the query must be one SELECT statement")
    depth, outer_words = 0, set()
    for token in tokens:
        depth += (token.type == "LPAR") - (token.type == "RPAR")
        outer_words |= set() if depth else {token.upper()}
    text = query[: (tokens[-1].start_pos or 0) + len(tokens[-1])]
    is_unlimited = "ORDER" in outer_words and not outer_words & {"LIMIT", "FETCH", "OFFSET"}
    if is_unlimited and dialect.name in ("mariadb", "mysql"):
        return f"{text} LIMIT {2**64 - 1}"  # Without one, they ignore a subquery's order.
    return text
