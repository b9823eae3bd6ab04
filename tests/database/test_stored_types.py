"""Values and types at the edge of what the library and each engine hold."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest

import rulegen
from rulegen.model import Kind
from tests.database.places import TABLE, Place, counting
from tests.sql.test_column_types import FAR


def rule(kind, test):
    return rulegen.parse(f'PREDICT y INPUT x {kind} IF {test} THEN "a" ELSE "b"')


def letters(predictions):
    return "".join(predictions)


@pytest.mark.parametrize("spelled", [list, lambda moments: [*map(str, moments)]])
@pytest.mark.parametrize(
    ("kind", "test", "expected"),
    [
        ("TIMESTAMP", "x < 9999-12-31 00:00:00", "aaabbb"),
        ("TIMESTAMP", "x = 9999-12-31 23:59:59.999999", "bbbbba"),
        ("TIMESTAMP", "x > 0001-01-01 00:00:00", "baaaaa"),
        ("DATE", "x = 9999-12-31", "bbbaaa"),
    ],
)
def test_far_moments(spelled, kind, test, expected):
    rules, table = rule(kind, test), {"x": spelled(FAR)}
    assert letters(rulegen.predict(rules, table)) == expected
    assert rulegen.verify(rules, table).passed


def test_a_threshold_is_learned_between_far_microseconds():
    moments = [datetime.max - timedelta(microseconds=n % 4) for n in range(80)]
    table = {"x": moments, "y": ["ab"[n % 4 < 2] for n in range(80)]}
    assert list(rulegen.predict(rulegen.learn(table, "y"), table)) == table["y"]


CODES = [2**53, 2**53 + 1] * 40


@pytest.mark.parametrize(
    "column",
    [CODES, pa.array(map(Decimal, CODES), pa.decimal128(20, 0)), pl.Series(CODES, dtype=pl.Int128)],
)
def test_long_codes_keep_their_digits_as_categories(column):
    table = {"x": column, "y": ["b", "a"] * 40}
    assert letters(rulegen.predict(rule("CATEGORY", f'x = "{2**53 + 1}"'), table)) == "ba" * 40
    learned = rulegen.learn(table, "y", categorical=["x"])
    assert learned.inputs[0].kind is Kind.CATEGORY
    assert letters(rulegen.predict(learned, table)) == "ba" * 40


def test_polars_integers_that_arrow_lacks():
    wide = pl.Series([1, 10**30, None], dtype=pl.Int128)
    frame = pl.DataFrame({"x": [1, 7, 2], "wide": wide, "nested": wide.implode().gather([0] * 3)})
    assert letters(rulegen.predict(rule("NUMBER", "x > 5"), frame)) == "bab"
    assert letters(rulegen.predict(rule("NUMBER", "x > 5"), frame.select(x="wide"))) == "bab"


def test_money_and_bits(tmp_path):
    place = Place("postgresql", tmp_path)
    place.create(
        "SELECT (n * 100.25)::money AS x, (n % 2)::bit(1) AS odd, n::bit(8) AS bits,"
        f" CASE WHEN n > 40 AND n % 2 = 1 THEN 'a' ELSE 'b' END AS y FROM ({counting(2)}) t"
    )
    rules = rulegen.learn(place.data, "y", **place.rows)
    assert {each.name: each.kind for each in rules.inputs} == {"x": "number", "odd": "boolean"}
    assert letters(rulegen.predict(rules, place.data, **place.rows)).count("a") == 30
    faults = rulegen.verify(rules, db=place.data, **place.rows).faults
    assert ["is money" in faults[0], "is bit(1)" in faults[1]] == [True, True]
    converted = f"SELECT x::numeric AS x, odd = B'1' AS odd FROM {TABLE}"
    assert rulegen.verify(rules, db=place.data, query=converted).passed


@pytest.mark.parametrize("name", ["postgresql", "duckdb"])
@pytest.mark.parametrize("sql_type", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_infinite_dates(run, tmp_path, name, sql_type):
    place = Place(name, tmp_path)
    texts = "CASE n % 3 WHEN 0 THEN 'infinity' WHEN 1 THEN '-infinity' ELSE '2026-01-02' END"
    place.create(
        f"SELECT CAST({texts} AS {sql_type}) AS x, CAST('2026-01-02' AS DATE) AS day,"
        f" CASE n % 3 WHEN 0 THEN 'a' ELSE 'b' END AS y FROM ({counting(2)}) t"
    )
    rules = rulegen.learn(place.data, "y", **place.rows)
    assert rulegen.verify(rules, db=place.data, **place.rows).passed
    rulegen.save(rules, tmp_path / "y.rules")
    output = tmp_path / "out.parquet"
    run("predict", tmp_path / "y.rules", *place.arguments, "--keep-all", "-o", output)
    scored = pl.read_parquet(output)
    assert scored["prediction"].to_list() == scored["y"].to_list()
    assert {"infinity", "-infinity"} < set(scored["x"])
    assert set(scored["day"]) == {date(2026, 1, 2)}


@pytest.mark.parametrize(("form", "line"), [("csv", "0.8,a"), ("jsonl", '{"x": 0.8, ')])
def test_a_kept_four_byte_float_is_written_as_it_was_typed(run, database, tmp_path, form, line):
    rules = rule("NUMBER", "x > 0.5")
    sql_type = "REAL" if database.name == "postgresql" else "FLOAT"
    database.load(rules.inputs, [{"x": 0.8}], {"x": sql_type})
    rulegen.save(rules, tmp_path / "y.rules")
    output = tmp_path / f"out.{form}"
    run("predict", tmp_path / "y.rules", *database.arguments, "--keep", "x", "-o", output)
    assert output.read_text().splitlines()[-1].startswith(line)
