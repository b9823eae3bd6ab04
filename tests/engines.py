"""Running SQL on real engines. docs/architecture.md says how to switch on the servers.

engine = engine_named("postgresql")     # skips the test if it cannot be reached
engine.load("t", inputs, rows)          # rows are dicts; `types` overrides a column's SQL type
engine.evaluate(["CASE ... END"], "t")  # for each expression, its value on each row
"""

import atexit
import math
import os
import sqlite3
from datetime import date, datetime
from functools import cache
from importlib.util import find_spec

import pytest

from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.literals import quote_name

EMBEDDED = ("sqlite", "duckdb")
SERVERS = ("postgresql", "mariadb", "mysql")
ENGINES = (*EMBEDDED, *SERVERS, "spark")
ROW = "rulegen_row"


class Engine:
    """One connection. `types` gives the usual SQL type of each kind of input."""

    holds_nan = holds_infinity = True
    placeholder = "?"

    def __init__(self, name, **types):
        self.name, self.dialect = name, DIALECTS[name]
        usual = {"number": "DOUBLE PRECISION", "category": "TEXT"}
        self.types = usual | {kind: kind for kind in ("boolean", "date", "timestamp")} | types

    def quote(self, name):
        return quote_name(name, self.dialect)

    def can_hold(self, row):
        return self.holds_infinity or not any(v in (math.inf, -math.inf) for v in row.values())

    def load(self, table, inputs, rows, types=None):
        """Replace a table with these rows, numbered in the column ROW."""
        columns = {ROW: "INTEGER"} | {
            each.name: (types or {}).get(each.name, self.types[each.kind]) for each in inputs
        }
        cells = [
            (number, *(self.cell(row[each.name]) for each in inputs))
            for number, row in enumerate(rows)
        ]
        self.fill(table, columns, cells)

    def cell(self, value):
        return None if value != value and not self.holds_nan else value

    def fill(self, table, columns, cells):
        declared = ", ".join(f"{self.quote(name)} {kind}" for name, kind in columns.items())
        self.query(f"DROP TABLE IF EXISTS {table}")
        self.query(f"CREATE TABLE {table} ({declared})")
        if cells:
            values = ", ".join([f"({', '.join([self.placeholder] * len(columns))})"] * len(cells))
            self.query(f"INSERT INTO {table} VALUES {values}", [v for row in cells for v in row])

    def query(self, sql, *parameters):
        """The rows that a statement returns, as tuples."""
        cursor = self.connection.cursor()
        try:
            cursor.execute(sql, *parameters)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []
        finally:
            cursor.close()

    def evaluate(self, expressions, table):
        """For each expression, a list of its value on each row."""
        selected = ",\n".join(f"{sql} AS result{n}" for n, sql in enumerate(expressions))
        rows = self.query(f"SELECT {selected} FROM {table} ORDER BY {ROW}")
        return [[row[n] for row in rows] for n in range(len(expressions))]

    def run(self, expression, inputs, rows, types=None):
        """The value of one expression on each of these rows."""
        self.load("scratch", inputs, rows, types)
        return self.evaluate([expression], "scratch")[0]


class SQLite(Engine):
    holds_nan = False

    def __init__(self):
        super().__init__("sqlite", number="REAL")
        self.connection = sqlite3.connect(":memory:")

    def cell(self, value):
        return str(value) if isinstance(value, date | datetime) else super().cell(value)


class DuckDB(Engine):
    def __init__(self):
        import duckdb

        super().__init__("duckdb")
        self.connection = duckdb.connect(config={"threads": 1})

    def cell(self, value):
        return "NaN" if value != value else value  # The driver would store a NaN as NULL.

    def query(self, sql, *parameters):
        return self.connection.execute(sql, *parameters).fetchall()


class Server(Engine):
    placeholder = "%s"

    def __init__(self, name, url):
        import sqlalchemy

        is_postgresql = name == "postgresql"
        super().__init__(name, **({} if is_postgresql else {"timestamp": "DATETIME(6)"}))
        self.url, self.holds_nan, self.holds_infinity = url, is_postgresql, is_postgresql
        self.connection = sqlalchemy.create_engine(
            url, isolation_level="AUTOCOMMIT"
        ).raw_connection()


class Spark(Engine):
    def __init__(self):
        from pyspark.sql import SparkSession

        super().__init__("spark", number="DOUBLE", category="STRING", timestamp="TIMESTAMP_NTZ")
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "1",
            "spark.sql.session.timeZone": "UTC",
        }
        self.session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        self.session.sparkContext.setLogLevel("OFF")

    def fill(self, table, columns, cells):
        import pyarrow

        # Arrow needs no Python worker, and its columns are cast to the types asked for.
        held = pyarrow.table({f"c{n}": [row[n] for row in cells] for n in range(len(columns))})
        casts = [
            f"CAST(c{n} AS {kind}) AS {self.quote(name)}"
            for n, (name, kind) in enumerate(columns.items())
        ]
        self.session.createDataFrame(held).selectExpr(*casts).createOrReplaceTempView(table)

    def query(self, sql):
        return [tuple(row) for row in self.session.sql(sql).collect()]


def server_url(name):
    """The SQLAlchemy URL of a server; skips the test if none is set."""
    variable = f"RULEGEN_{name.upper()}_URL"
    return os.environ.get(variable) or _unavailable(name, f"set {variable}")


def _unavailable(name, remedy):
    reason = f"{DIALECTS[name].title} was not run: {remedy}"
    # MySQL cannot be installed from Debian beside MariaDB, so it is run only where it is offered.
    if os.environ.get("RULEGEN_REQUIRE_ALL") and name != "mysql":
        pytest.fail(reason)
    pytest.skip(reason)


@cache
def engine_named(name):
    """The one connection to an engine; skips the test if there is none to be had."""
    if name in SERVERS:
        return _closed_at_exit(Server(name, server_url(name)))
    if name == "spark" and not (os.environ.get("RULEGEN_SPARK") == "1" and find_spec("pyspark")):
        _unavailable(name, "install pyspark and set RULEGEN_SPARK=1")
    if name == "spark":
        return Spark()
    return _closed_at_exit({"sqlite": SQLite, "duckdb": DuckDB}[name]())


def _closed_at_exit(engine):
    atexit.register(engine.connection.close)
    return engine
