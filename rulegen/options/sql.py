"""Options for reading and writing SQL."""

from collections.abc import Mapping
from typing import Literal

from rulegen.limits import MAX_REASONS
from rulegen.options.base import Options, option

DialectName = Literal[
    "sqlite",
    "duckdb",
    "postgresql",
    "mariadb",
    "mysql",
    "spark",
    "sqlserver",
    "bigquery",
    "snowflake",
]
Form = Literal["expression", "select", "view", "dbt"]
KindName = Literal[
    "number", "category", "boolean", "date", "timestamp", "integer", "double", "decimal"
]
StoredType = Literal["integer", "decimal", "double", "text", "date", "timestamp"]


class SqlReadOptions(Options):
    """What hand-written SQL leaves unsaid. SQL that rulegen wrote needs none of it."""

    dialect: DialectName | None = option(
        None, "The SQL engine: of a hand-written file, or to write for (sqlite unless given)."
    )
    collation: str | None = option(
        None, "How hand-written SQL's text columns compare: binary or nocase.", metavar="NAME"
    )
    alias: str | None = option(
        None, "The column to read from a SELECT with several CASE expressions.", metavar="NAME"
    )
    types: Mapping[str, KindName] = option(
        {}, "The type of a column in hand-written SQL.", metavar="COLUMN=TYPE"
    )


class SqlOptions(SqlReadOptions):
    """The above, and the statement to write around the CASE expression."""

    form: Form | None = option(
        None, "The SQL to write: the bare expression or, when given a --table, a SELECT."
    )
    table: str | None = option(None, "The table that the SQL reads.", metavar="[SCHEMA.]NAME")
    view: str | None = option(
        None, "The view to create (TABLE_scored unless given).", metavar="[SCHEMA.]NAME"
    )
    columns: Mapping[str, str] = option(
        {}, "The SQL column that holds an input of another name.", metavar="INPUT=COLUMN"
    )
    keep: tuple[str, ...] = option(
        (), "A column to select beside the results (all unless given).", metavar="COLUMN"
    )
    stored: Mapping[str, StoredType] = option(
        {}, "A column's real type, which makes some guards needless.", metavar="COLUMN=TYPE"
    )
    prefix: str = option("", "Put this before the names of the result columns.", metavar="TEXT")
    reasons: int | None = option(
        None,
        "Also select the main reasons against each row.",
        metavar="N",
        least=1,
        most=MAX_REASONS,
    )
    template: str | None = option(None, "Render this Jinja template of yours.", metavar="FILE")
