"""SQLite and DuckDB: a file that is only read, or a scratch database in memory."""

import random
import sqlite3
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
lazy import duckdb

from rulegen.data.source import BATCH_ROWS
from rulegen.database.addresses import URL_FORM
from rulegen.database.relations import (
    Batch,
    Connection,
    Holds,
    StoredColumn,
    batch_rows,
    from_arrow,
    from_rows,
)
from rulegen.errors import DataError
from rulegen.formats.sql.dialects import DIALECTS

_DUCKDB_TYPES = {
    Holds.FLOATS: ("FLOAT", "DOUBLE"),
    Holds.DECIMALS: ("DECIMAL",),
    Holds.TEXT: ("VARCHAR", "ENUM", "UUID"),
    Holds.BOOLEANS: ("BOOLEAN",),
    Holds.DATES: ("DATE",),
    Holds.TIMESTAMPS: ("TIMESTAMP",),
}
_DUCKDB_INSTANT = str(DIALECTS["duckdb"].instant)


class Embedded(Connection):
    """An engine in this process. With no path it is in memory, and can be filled."""

    _error: type[Exception]

    @abstractmethod
    def fill(self, table: str, declarations: str, rows: pa.Table) -> None:
        """Replace a table of a scratch database."""

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except self._error as error:
            problem = " ".join(str(error).partition("\n\nLINE")[0].split())
            if problem.startswith("Could not decode"):  # It would name our alias of the column.
                problem = f"the text {problem.partition(' with text ')[2]} is not UTF-8"
            raise DataError(f"{self.dialect.title}: {problem}") from None


class SQLite(Embedded):
    dialect = DIALECTS["sqlite"]
    _error = sqlite3.Error

    def __init__(self, path: str | None = None) -> None:
        uri = ":memory:" if path is None else f"{Path(path).resolve().as_uri()}?mode=ro"
        with self._reporting():
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None)
            self._connection.execute("BEGIN")  # Every query then sees the same rows.

    def columns(self, source: str) -> list[StoredColumn]:
        with self._reporting():
            described = self._connection.execute(f"SELECT * FROM {source} LIMIT 0").description
        declared, is_strict = {}, False
        with suppress(sqlite3.Error):  # Only a table or a view declares types.
            about = self._connection.execute(f"PRAGMA table_xinfo({source})")
            declared = {name: kind.upper() for _, name, kind, *_ in about}
            listed = self._connection.execute(f"PRAGMA table_list({source})")
            is_strict = any(strict for *_, strict in listed)
        return [
            StoredColumn(
                name,
                declared.get(name, ""),
                Holds.ANYTHING,
                may_be_boolean=declared.get(name, "").startswith("BOOL"),
                lends_collation=True,
                is_strict=is_strict,
            )
            for name, *_ in described
        ]

    def fetch(self, query: str, is_small: bool) -> Iterator[Batch]:
        with self._reporting():
            cursor = self._connection.execute(query)
            while rows := cursor.fetchmany(batch_rows(len(cursor.description))):
                yield from_rows(rows)

    def sample(self, source: str, rate: str, seed: int) -> str:
        # SQLite's own random() takes no seed.
        self._connection.create_function("rulegen_draw", 0, random.Random(seed).random)
        return f"SELECT * FROM {source} WHERE rulegen_draw() < {rate}"

    def fill(self, table: str, declarations: str, rows: pa.Table) -> None:
        columns = [c.cast(pa.string()) if pa.types.is_temporal(c.type) else c for c in rows]
        with self._reporting():
            self._connection.execute(f"DROP TABLE IF EXISTS {table}")
            self._connection.execute(f"CREATE TABLE {table} ({declarations})")
            self._connection.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})",
                zip(*(column.to_pylist() for column in columns), strict=True),
            )

    def close(self) -> None:
        self._connection.close()


class DuckDB(Embedded):
    dialect = DIALECTS["duckdb"]

    def __init__(self, path: str | None = None) -> None:
        self._error = duckdb.Error
        with self._reporting():
            self._connection = duckdb.connect(
                ":memory:" if path is None else Path(path).resolve(),
                read_only=path is not None,
                config={"autoinstall_known_extensions": False},
            )
            self._connection.execute("SET enable_progress_bar = false")

    def columns(self, source: str) -> list[StoredColumn]:
        with self._reporting():
            described = self._connection.execute(f"DESCRIBE SELECT * FROM {source}").fetchall()
        return [_duckdb_column(name, kind) for name, kind, *_ in described]

    def fetch(self, query: str, is_small: bool) -> Iterator[Batch]:
        with self._reporting():
            try:
                result = self._connection.sql(query)
                for batch in pa.RecordBatchReader.from_stream(result):
                    starts = range(0, len(batch), BATCH_ROWS)
                    yield from (from_arrow(batch.slice(at, BATCH_ROWS)) for at in starts)
            except (OSError, pa.ArrowException) as error:  # As a failure midway arrives.
                raise self._error(error) from None

    def sample(self, source: str, rate: str, seed: int) -> str:
        # With several threads, random() is not repeatable.
        draw = f"hash(row_number() OVER () + {seed << 32}) / {2.0**64!r}"
        return f"SELECT * FROM {source} QUALIFY {draw} < {rate}"

    def fill(self, table: str, declarations: str, rows: pa.Table) -> None:
        with self._reporting():
            self._connection.execute(f"CREATE OR REPLACE TABLE {table} ({declarations})")
            self._connection.from_arrow(rows).insert_into(table)

    def close(self) -> None:
        self._connection.close()


def _duckdb_column(name: str, kind: str) -> StoredColumn:
    fitting = (holds for holds, starts in _DUCKDB_TYPES.items() if kind.startswith(starts))
    holds = next(fitting, Holds.INTEGERS if kind.endswith(("INT", "INTEGER")) else Holds.OTHER)
    if kind.endswith("]"):
        return StoredColumn(name, kind, Holds.OTHER)
    if holds is Holds.TEXT:
        return StoredColumn(name, kind, holds, "CAST({} AS TEXT)", lends_collation=True)
    if kind == "TIMESTAMP WITH TIME ZONE":
        return StoredColumn(name, kind, holds, _DUCKDB_INSTANT, zoned=True, endless=True)
    if kind in ("DATE", "TIMESTAMP"):
        return StoredColumn(name, kind, holds, endless=True)
    has_no_arrow_text = kind in ("INTERVAL", "BIGNUM", "BIT")
    return StoredColumn(name, kind, holds, passed="CAST({} AS TEXT)" if has_no_arrow_text else None)


def open_file(path: str) -> Embedded:
    """The database in a file, which says itself what engine it is for."""
    try:
        with open(path, "rb") as file:
            start = file.read(16)
    except OSError as error:
        if "@" in path or "=" in path:  # It may be a server's address, with a password.
            raise DataError(
                f"cannot read the database's file: {error.strerror}; for a server, {URL_FORM}"
            ) from None
        raise DataError(f"cannot read {path}: {error.strerror}") from None
    if start == b"SQLite format 3\0":
        return SQLite(path)
    if start[8:12] == b"DUCK":
        return DuckDB(path)
    raise DataError(
        f"{path} is no SQLite or DuckDB database; table=, query= and sample_rows= need one, "
        "or the URL of a server"
    )
