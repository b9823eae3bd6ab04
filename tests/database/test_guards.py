"""SQL that is written for a table's own column types has fewer guards, and the same answers."""

from datetime import date, datetime
from itertools import product

import pytest

import rulegen
from tests.database.places import TABLE, Place
from tests.engines import ROW

RULES = rulegen.parse("""
    PREDICT y INPUT age NUMBER INPUT rate NUMBER INPUT price NUMBER INPUT job CATEGORY
    INPUT opened DATE INPUT seen TIMESTAMP
    IF age > 30.5 AND job = "cook" THEN 1  IF rate > 0.1 AND age != 31 THEN 2
    IF price <= 0.1 AND opened > 2026-01-01 THEN 3  IF seen < 2026-01-01 12:00:00 THEN 4  ELSE 5""")
PROGRAM = rulegen.parse("""
    PREDICT y NUMBER INPUT age NUMBER INPUT rate NUMBER INPUT opened DATE INPUT seen TIMESTAMP
    LET v = age / 7 + rate  IF v > 4 THEN v * DAYS(opened, seen) ELSE age""")
CELLS = product(
    [30, 31, None],
    [0.1, 0.2, float("nan")],
    [0.1, 0.11],
    ["cook", "Cook", "cook "],
    [date(2026, 1, 1), date(2026, 1, 2)],
    [datetime(2026, 1, 1, 12), datetime(2026, 1, 1, 11)],
)
ROWS = [dict(zip(RULES.inputs_by_name, row, strict=True)) for row in CELLS][::3] + [
    dict.fromkeys(RULES.inputs_by_name) | {"age": 31, "job": job} for job in ("Cook", "cook ")
]
TYPES = {"age": "BIGINT", "price": "DECIMAL(8, 2)"}


@pytest.mark.parametrize("rules", [RULES, PROGRAM], ids=["list", "program"])
def test_the_answers_stay_exact(place, rules):
    place.load(RULES.inputs, ROWS, TYPES)
    options = {"dialect": place.name, "stored": rulegen.stored_types(place.data, **place.rows)}
    due = [None if each != each else each for each in rulegen.predict(rules, ROWS).tolist()]
    bare = rulegen.emit(rules, "sql", **options)
    assert [y for _, y in sorted(place.query(f"SELECT {ROW}, {bare} FROM {TABLE}"))] == due
    whole = rulegen.emit(rules, "sql", table=TABLE, keep=[ROW], **options)
    assert [row[1] for row in sorted(place.query(whole))] == due


@pytest.mark.parametrize("name", ["duckdb", "postgresql"])
def test_only_the_guards_that_matter_are_left(name, tmp_path, run):
    place = Place(name, tmp_path)
    place.load(RULES.inputs, ROWS, TYPES)
    rulegen.save(RULES, tmp_path / "a.rules")
    options = ["--db", *place.arguments, "--form", "expression"]
    sql = run("emit", tmp_path / "a.rules", *options).stdout
    assert """WHEN "age" > 30.5 AND "job" = 'cook' THEN 1""" in sql
    assert """WHEN NULLIF("rate", 'NaN') > 0.1 AND "age" <> 31 THEN 2""" in sql
    assert """"opened" > '2026-01-01'""" in sql


@pytest.mark.parametrize(
    ("name", "declared", "expected"),
    [
        ("sqlite", "(a INTEGER, b REAL, c TEXT, d TEXT COLLATE NOCASE)", {"c": "text"}),
        (
            "sqlite",
            "(a INTEGER, b REAL, c TEXT COLLATE RTRIM, d ANY) STRICT",
            {"a": "integer", "b": "double"},
        ),
        (
            "duckdb",
            "(a TEXT COLLATE NOCASE, b TEXT COLLATE NFC, c FLOAT, d TIMESTAMPTZ, f TEXT)",
            {"f": "text"},
        ),
        ("postgresql", "(a char(3), b real, c money, d varchar(3), e int[])", {"d": "text"}),
        ("mariadb", "(a TEXT, b YEAR, c DOUBLE(8, 2), d TIMESTAMP NULL, e INT)", {"e": "integer"}),
    ],
)
def test_a_type_that_promises_nothing_keeps_its_guards(name, declared, expected, tmp_path):
    place = Place(name, tmp_path)
    place.query(f"DROP TABLE IF EXISTS {TABLE}", f"CREATE TABLE {TABLE} {declared}")
    assert rulegen.stored_types(place.url, TABLE) == expected
