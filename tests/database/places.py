"""Tables that a test has made, in each engine, and how a user would name them."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb

from tests.engines import EMBEDDED, DuckDB, SQLite, engine_named

TABLE = "rulegen_database_test"


class Place:
    """`data` and `rows` are the arguments that make rulegen read the table that was last made."""

    def __init__(self, name, folder):
        self.name, self.path = name, folder / f"bank.{name}"
        if name in EMBEDDED:
            self.engine = {"sqlite": SQLite, "duckdb": DuckDB}[name]()
            self.engine.connection.close()  # The file takes its place.
            self.url = f"{name}:///{self.path}"
        else:
            self.engine = engine_named(name)
            self.url = getattr(self.engine, "url", None)

    @contextmanager
    def _writing(self):
        if self.name not in EMBEDDED:
            yield self.engine
            return
        is_sqlite = self.name == "sqlite"
        opened = sqlite3.connect(self.path) if is_sqlite else duckdb.connect(self.path)
        with closing(opened) as self.engine.connection:
            yield self.engine
            opened.commit()

    def load(self, inputs, rows, types=None):
        with self._writing() as engine:
            engine.load(TABLE, inputs, rows, types)

    def query(self, *statements):
        """The rows of the last statement."""
        with self._writing() as engine:
            return [engine.query(statement) for statement in statements][-1]

    def create(self, select):
        if self.name == "spark":
            stored = self.engine.session.sql(select).coalesce(1).localCheckpoint()
            stored.createOrReplaceTempView(TABLE)
        else:
            self.query(f"DROP TABLE IF EXISTS {TABLE}", f"CREATE TABLE {TABLE} AS {select}")

    @property
    def data(self):
        return self.engine.session.table(TABLE) if self.name == "spark" else self.url

    @property
    def rows(self):
        return {} if self.name == "spark" else {"table": TABLE}

    @property
    def arguments(self):
        return [self.url, "--table", TABLE]


def counting(digits):
    """A query for the numbers `n` from 0 to below 10 ** digits, in any engine."""
    ten = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    total = " + ".join(f"d{place}.d * {10**place}" for place in range(digits))
    joined = " CROSS JOIN ".join(f"({ten}) d{place}" for place in range(digits))
    return f"SELECT {total} AS n FROM {joined}"
