"""PostgreSQL, MariaDB and MySQL, in one read-only transaction. No message holds the password."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

lazy import sqlalchemy
lazy from sqlalchemy import exc, make_url
lazy from sqlalchemy.exc import SQLAlchemyError

from rulegen.database.addresses import URL_FORM
from rulegen.database.relations import (
    Batch,
    Connection,
    Holds,
    StoredColumn,
    batch_rows,
    from_rows,
)
from rulegen.errors import DataError, OptionError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.literals import quote_name

CONNECT_SECONDS = 20

# For each scheme: SQLAlchemy's name for the engine, our driver, and the extra that installs it.
_SCHEMES = {
    **dict.fromkeys(("postgresql", "postgres"), ("postgresql", "psycopg", "postgresql")),
    **dict.fromkeys(("mysql", "mariadb"), ("mysql", "pymysql", "mysql")),
}


def open_server(address: str, scheme: str) -> Connection:
    """Connect to the server at a URL. A plain scheme gets the driver of rulegen's extra."""
    name, _, chosen = scheme.partition("+")
    if name not in _SCHEMES:
        raise OptionError(
            f"cannot connect to {name}://; a database URL starts with sqlite, duckdb, postgresql, "
            "mariadb or mysql"
        )
    backend, driver, extra = _SCHEMES[name]
    try:
        return (PostgreSQL if backend == "postgresql" else MySQL)(
            _parsed(address, f"{backend}+{chosen or driver}")
        )
    except ImportError as error:
        remedy = (
            f"install it, or write {name}://" if chosen else f"run: pip install 'rulegen[{extra}]'"
        )
        raise OptionError(f"{scheme}:// needs {error.name or driver}; {remedy}") from None


def _parsed(address: str, driver: str) -> Any:
    with suppress(exc.ArgumentError, ValueError):  # Their text may quote the password.
        url = make_url(address.strip())
        # After a second @, a part of the password would be looked up, and shown, as a host.
        if url.password is None or address.split(":", 2)[2].count("@") == 1:
            return url.set(drivername=driver).update_query_dict(
                {"connect_timeout": url.query.get("connect_timeout", str(CONNECT_SECONDS))}
            )
    raise OptionError(f"the database URL cannot be read; {URL_FORM}")


class _Server(Connection):
    _opening: Sequence[str]
    _last_result: Any = None

    def __init__(self, url: Any) -> None:
        secrets = [url.password]
        for key, values in url.normalized_query.items():
            secrets += values if re.search("(?i)pass(wd|word)|pwd", key) else ()
        self._secrets = [secret for secret in secrets if secret]
        # Drivers refuse a URL's settings with errors of many kinds.
        with self._reporting(f"cannot connect to {self.dialect.title}", Exception):
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            self._connection = engine.connect().execution_options(no_parameters=True)
            for statement in self._opening:
                self._connection.exec_driver_sql(statement)

    @contextmanager
    def _reporting(self, doing: str = "", caught: type[Exception] | None = None) -> Iterator[None]:
        caught = caught or SQLAlchemyError
        try:
            yield
        except ImportError:
            raise
        except caught as error:
            cause = getattr(error, "orig", None) or error
            problem = str(cause.args[-1] if cause.args else cause)
            for secret in self._secrets:
                problem = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", problem)
            problem = " ".join(re.sub(r"\nLINE \d+:.*\n.*", "", problem).split())
            raise DataError(f"{doing or self.dialect.title}: {problem}") from None

    def _all(self, query: str) -> Sequence[Any]:
        with self._reporting():
            return self._connection.exec_driver_sql(query).all()

    def _described(self, source: str) -> Sequence[Any]:
        with (
            self._reporting(),
            self._connection.exec_driver_sql(f"SELECT * FROM {source} LIMIT 0") as result,
        ):
            return result.cursor.description or ()

    def fetch(self, query: str, is_small: bool) -> Iterator[Batch]:
        # PostgreSQL runs no query in parallel behind a cursor, so small results go without one.
        streaming = {"stream_results": not is_small}
        with self._reporting():
            result = self._connection.exec_driver_sql(query, execution_options=streaming)
            self._last_result = result
            yield from map(from_rows, result.partitions(batch_rows(len(result.keys()))))

    def close(self) -> None:
        if self._last_result is not None and not self._connection.invalidated:
            self._last_result.close()
        self._connection.invalidate()  # This hangs up without waiting for a rollback.
        self._connection.close()


_POSTGRESQL_TYPES = {
    **dict.fromkeys(("smallint", "integer", "bigint"), Holds.INTEGERS),
    **dict.fromkeys(("real", "double precision"), Holds.FLOATS),
    **{f"timestamp {zone} time zone": Holds.TIMESTAMPS for zone in ("with", "without")},
    **{"numeric": Holds.DECIMALS, "boolean": Holds.BOOLEANS, "date": Holds.DATES},
}


class PostgreSQL(_Server):
    dialect = DIALECTS["postgresql"]
    _opening = (
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET LOCAL extra_float_digits = 3",
        "SET LOCAL cursor_tuple_fraction = 1",
        "SET LOCAL synchronize_seqscans = off",  # Else a scan may start anywhere in the table.
    )

    def columns(self, source: str) -> list[StoredColumn]:
        described = self._described(source)
        numbers = ", ".join({"0", *(str(each.type_code) for each in described)})
        about = "SELECT oid::bigint, format_type(oid, NULL), typcategory::text FROM pg_type"
        types = {oid: rest for oid, *rest in self._all(f"{about} WHERE oid IN ({numbers})")}
        return [self._column(each, *types[each.type_code]) for each in described]

    @staticmethod
    def _column(described: Any, kind: str, category: str) -> StoredColumn:
        name, scale = described.name, described.scale
        if kind == "money":
            return StoredColumn(name, kind, Holds.DECIMALS, "{}::numeric", needs_conversion=True)
        if kind == "bit" and 1 in (described.display_size, described.internal_size):
            read, passed = "({} = B'1')", "{}::text"
            return StoredColumn(
                name, "bit(1)", Holds.BOOLEANS, read, passed=passed, needs_conversion=True
            )
        if category in ("S", "E") or kind == "uuid":  # Strings and enums.
            return StoredColumn(name, kind, Holds.TEXT, "{}::text", lends_collation=True)
        holds = _POSTGRESQL_TYPES.get(kind, Holds.OTHER)
        if holds is Holds.OTHER or (holds is Holds.DECIMALS and scale is None):
            return StoredColumn(name, kind, holds, passed="{}::text")
        if kind == "timestamp with time zone":
            read = "({} AT TIME ZONE 'UTC')"
            return StoredColumn(name, kind, holds, read, zoned=True, endless=True)
        if kind == "real":
            # The driver would turn the 4-byte 0.1 into the 8-byte 0.1, which is another number.
            return StoredColumn(name, kind, holds, "{}::float8", is_single=True)
        return StoredColumn(name, kind, holds, endless=holds in (Holds.DATES, Holds.TIMESTAMPS))

    def sample(self, source: str, rate: str, seed: int) -> str:
        self._all(f"SELECT setseed({seed / 2**31!r})")
        return f"SELECT * FROM {source} WHERE random() < {rate}"


_MYSQL_INSTANT = (
    "(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({}) * 1000000 MICROSECOND)"
)
# By the protocol's number for a type: its name, what it holds, and how to read it. Adding 0 drops
# the padding of ZEROFILL, as the driver does.
_MYSQL_TYPES = {
    **dict.fromkeys((1, 2, 3, 8, 9), ("an integer", Holds.INTEGERS, "({} + 0)")),
    **dict.fromkeys((0, 246), ("DECIMAL", Holds.DECIMALS, "{}")),
    **dict.fromkeys((15, 247, 248, 249, 250, 251, 252, 253, 254), ("text", Holds.TEXT, "{}")),
    4: ("FLOAT", Holds.FLOATS, "CAST({} AS DOUBLE)"),
    5: ("DOUBLE", Holds.FLOATS, "{}"),
    7: ("TIMESTAMP", Holds.TIMESTAMPS, _MYSQL_INSTANT),
    10: ("DATE", Holds.DATES, "{}"),
    11: ("TIME", Holds.OTHER, "CAST({} AS CHAR)"),
    12: ("DATETIME", Holds.TIMESTAMPS, "{}"),
    13: ("YEAR", Holds.INTEGERS, "({} + 0)"),
    16: ("BIT", Holds.INTEGERS, "({} + 0)"),
    245: ("JSON", Holds.OTHER, "{}"),
}


class MySQL(_Server):
    """MariaDB or MySQL, whichever answers."""

    dialect = DIALECTS["mysql"]
    _opening = (
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "SET SESSION sql_select_limit = 18446744073709551615",
        "START TRANSACTION READ ONLY",
    )

    def __init__(self, url: Any) -> None:
        super().__init__(url.update_query_dict({"charset": "utf8mb4"}))
        if getattr(self._connection.dialect, "is_mariadb", False):
            self.dialect = DIALECTS["mariadb"]

    def columns(self, source: str) -> list[StoredColumn]:
        described = self._described(source)
        # The protocol gives text and bytes the same types.
        asked = ", ".join(
            f"CHARSET(MAX({quote_name(d[0], self.dialect)}))" if _is_text(d[1]) else "''"
            for d in described
        )
        charsets = self._all(f"SELECT {asked}, COUNT(*) FROM {source} WHERE 1 = 0")[0]
        return [
            self._column(name, number, width, charset)
            for (name, number, _, width, *_), charset in zip(described, charsets, strict=False)
        ]

    @staticmethod
    def _column(name: str, number: int, width: int, charset: str) -> StoredColumn:
        if charset == "binary":
            return StoredColumn(name, "bytes", Holds.OTHER, passed="HEX({})")
        kind, holds, read = _MYSQL_TYPES.get(number, ("an unknown type", Holds.OTHER, "{}"))
        return StoredColumn(
            name,
            kind,
            holds,
            read,
            zoned=kind == "TIMESTAMP",
            is_single=kind == "FLOAT",
            may_be_boolean=number in (1, 16) and width == 1,
            lends_collation=charset == "utf8mb4",
            stray="CONCAT({}) LIKE '%-00%'" if holds in (Holds.DATES, Holds.TIMESTAMPS) else None,
        )

    def sample(self, source: str, rate: str, seed: int) -> str:
        return f"SELECT * FROM {source} WHERE RAND({seed}) < {rate}"

    def close(self) -> None:
        # PyMySQL would first read all the rest of an abandoned result.
        driver = None if self._connection.invalidated else self._connection.connection
        if unfinished := getattr(driver, "_result", None):
            unfinished.unbuffered_active = False
        super().close()


def _is_text(number: int) -> bool:
    return number in _MYSQL_TYPES and _MYSQL_TYPES[number][1] is Holds.TEXT
