"""Programs as SQL, bare and in statements, give the library's answers on each engine."""

import math
import random
from dataclasses import replace
from datetime import date, datetime
from itertools import product

import pytest
import sqlglot

import rulegen
from rulegen import emit, parse
from rulegen.errors import RuleError
from rulegen.model import Kind
from rulegen.model.scalar import as_read, score
from tests.engines import ROW, engine_named
from tests.sql.support import examples_of, load_side_by_side
from tests.strategies import programs, telling_values

INF = math.inf
CARD = parse("""
    PREDICT risk CLASSES ("bad", "good") POSITIVE "bad" INPUT late NUMBER
    LET score = POINTS 600 ODDS 0.02 AT 600 HALVE EVERY 20
        IF late >= 1 THEN -45  IF late >= 3 THEN -7  IF late > 9 THEN -90000  IF late < 0 THEN 90000
    END
    IF score < 550 THEN "bad" ELSE "good" """)


@pytest.fixture(scope="session")
def random_programs():
    return examples_of(programs(), 120)


def statement(engine, rule_base, table="scratch", **options):
    """The rows of an emitted SELECT in their order, less their numbers."""
    sql = emit(rule_base, "sql", engine.name, table=table, keep=[ROW], **options)
    return [row[1:] for row in sorted(engine.query(sql.strip(";\n")), key=lambda row: row[0])]


def plainly(values):
    """As SQLite gives them, and with NaN, which is never right, made to show."""
    timespec = {datetime: lambda v: v.isoformat(" ", "microseconds"), date: str}
    return ["NaN" if v != v else timespec.get(type(v), lambda v: v)(v) for v in values]


def assert_agrees(engine, rule_base, rows):
    rows = [*filter(engine.can_hold, rows)]
    due = plainly(score(rule_base, row)[1] for row in rows)
    assert plainly(engine.run(emit(rule_base, "sql", engine.name), rule_base.inputs, rows)) == due
    assert plainly(row[0] for row in statement(engine, rule_base)) == due


def test_random_programs(engine, random_programs):
    chance, height = random.Random(1), 30
    infinities = [INF, -INF] * engine.holds_infinity
    chosen = random_programs[:: 6 if engine.name == "spark" else 1]
    for start in range(0, len(chosen), 20):
        pairs = []
        for base in chosen[start : start + 20]:
            values = {
                each.name: telling_values(base, each) + infinities * (each.kind is Kind.NUMBER)
                for each in base.inputs
            }
            rows = [{n: chance.choice(v) for n, v in values.items()} for _ in range(height)]
            pairs.append((base, rows))
        mappings = load_side_by_side(engine, "wide", pairs, height)
        for (base, rows), columns in zip(pairs, mappings, strict=True):
            fired, outcomes = zip(*(score(base, row) for row in rows), strict=True)
            found = statement(engine, base, "wide", columns=columns)
            assert plainly(row[0] for row in found) == plainly(outcomes), base
            assert [row[1] for row in found] == [base.all_rules[at].name for at in fired], base
            bare = emit(base, "sql", engine.name, columns=columns)
            assert plainly(engine.evaluate([bare], "wide")[0]) == plainly(outcomes), base
            last = base.lets[-1].name
            due = [as_read(base, row, everything=True)[last] for row in rows]
            found = statement(engine, base.giving(last), "wide", columns=columns)
            assert plainly(row[0] for row in found) == plainly(due), base


@pytest.mark.parametrize(
    ("dialect", "sqlglot_name"),
    [("sqlserver", "tsql"), ("bigquery", "bigquery"), ("snowflake", "snowflake")],
)
def test_the_warehouses_can_parse_programs(dialect, sqlglot_name, random_programs):
    for base in random_programs[:40]:
        columns = {each.name: f"c{at}" for at, each in enumerate(base.inputs)}
        sql = emit(base, "sql", dialect, table="t", columns=columns)
        assert "prediction" in map(str.lower, sqlglot.parse_one(sql, sqlglot_name).named_selects)


@pytest.mark.parametrize(
    "expression",
    [
        *("a / b", "a - b", "a * b + 1", "1 / 3 * a", "FILL(a, 1) / FILL(b, 2)", "-(-a) - -1"),
        *("MIN(a, b)", "MAX(a - b, 0)", "FILL(a / b, 7)", "FLOOR(a / b) / 3", "ABS(a - b)"),
        *("FLOOR(a * 1e25)", "a / 0", "0 * a", "FLOOR(7 / 2) / 9 + a"),
    ],
)
def test_arithmetic_through_gaps_zeros_and_infinities(engine, expression):
    rule_base = parse(f"PREDICT y NUMBER INPUT a NUMBER INPUT b NUMBER LET v = {expression} ELSE v")
    values = [None, math.nan, 0.0, -1.5, 7.0, INF, -INF]
    assert_agrees(engine, rule_base, [{"a": a, "b": b} for a, b in product(values, repeat=2)])


@pytest.mark.parametrize("stored", [{}, {"a": "integer", "b": "integer"}])
def test_integer_columns_divide_and_multiply_as_doubles(engine, stored):
    rule_base = parse("PREDICT y NUMBER INPUT a NUMBER INPUT b NUMBER ELSE a / b + a * a * a")
    rows = [{"a": 1, "b": 3}, {"a": 2**31 - 1, "b": 2}, {"a": 5, "b": 0}]
    engine.load("scratch", rule_base.inputs, rows, {"a": "INTEGER", "b": "INTEGER"})
    due = [score(rule_base, row)[1] for row in rows]
    assert [row[0] for row in statement(engine, rule_base, stored=stored)] == due
    assert engine.evaluate([emit(rule_base, "sql", engine.name, stored=stored)], "scratch") == [due]


def test_text_is_compared_exactly_wherever_it_comes_from(engine):
    rule_base = parse("""
        PREDICT y INPUT a CATEGORY INPUT b CATEGORY
        LET band = IF a CONTAINS "%" THEN "x" IF a STARTS WITH "é" THEN "X" ELSE "x "
        r: IF a = b THEN 1  R: IF band = "X" THEN 2  IF band = "x" THEN 3
        IF a ENDS WITH "😀" THEN 4  IF a NOT ENDS WITH "a" THEN 5  ELSE 6""")
    texts = ["a", "A", "a ", "éa", "ea", "Éa", "5%", "a😀", "a😁", "", None]
    rows = [{"a": a, "b": b} for a, b in product(texts, repeat=2)]
    assert_agrees(engine, rule_base, rows)
    blind = {"sqlite": "TEXT COLLATE NOCASE", "duckdb": "TEXT COLLATE NOCASE"}.get(engine.name)
    if blind:
        engine.load("scratch", rule_base.inputs, rows, {"a": blind, "b": blind})
        found = [row[0] for row in statement(engine, rule_base)]
        assert found == [score(rule_base, row)[1] for row in rows]


def test_days_count_dates_in_utc(engine):
    rule_base = parse("PREDICT y NUMBER INPUT a DATE INPUT b TIMESTAMP ELSE DAYS(a, b) / 7")
    moments = [datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2026, 3, 1), None]
    assert_agrees(engine, rule_base, [{"a": date(2026, 2, 27), "b": b} for b in moments])


@pytest.mark.parametrize(
    ("name", "zoned", "setting"),
    [
        ("duckdb", "TIMESTAMPTZ", "SET TimeZone = '{}'"),
        ("postgresql", "TIMESTAMPTZ", "SET TIME ZONE '{}'"),
        ("spark", "TIMESTAMP", "SET TIME ZONE '{}'"),
    ],
)
def test_the_sessions_zone_changes_no_day_and_no_comparison(name, zoned, setting):
    engine = engine_named(name)
    rule_base = parse("""
        PREDICT y NUMBER INPUT a TIMESTAMP INPUT b TIMESTAMP
        IF a > b AND a > 2026-01-01 22:00:00 THEN DAYS(b, a) ELSE -1""")
    plain = engine.types["timestamp"]
    engine.query(
        f"CREATE OR REPLACE TEMPORARY VIEW zoned AS SELECT 0 AS {ROW},"
        f" CAST('2026-01-01 23:00:00+00:00' AS {zoned}) AS a,"
        f" CAST('2026-01-01 22:00:00' AS {plain}) AS b"
    )
    try:
        for zone in ("Asia/Tokyo", "America/Lima"):
            engine.query(setting.format(zone))
            assert statement(engine, rule_base, "zoned") == [(0.0, "R1")]
            assert engine.evaluate([emit(rule_base, "sql", name)], "zoned") == [[0.0]]
    finally:
        engine.query(setting.format("UTC"))


def test_a_scorecard_gives_label_chance_and_points(engine):
    rows = [{"late": late} for late in (None, -1.0, 0.0, 1.0, 3.0, 10.0)]
    engine.load("scratch", CARD.inputs, rows)
    labels, _, chances, points = map(list, zip(*statement(engine, CARD), strict=True))
    assert labels == rulegen.predict(CARD, rows).tolist()
    assert points == rulegen.predict(CARD, rows, value="score").tolist()
    assert chances == pytest.approx(rulegen.predict_proba(CARD, rows)[:, 0], rel=1e-12, abs=0)


def doubling(levels):
    """Each value reads the one before it three times."""
    lets = (f"LET v{n + 1} = IF v{n} > 100 THEN v{n} / 2 ELSE v{n} + {n}" for n in range(levels))
    return parse(f"PREDICT y INPUT v0 NUMBER {' '.join(lets)} IF v{levels} > 90 THEN 1 ELSE 0")


def test_a_statement_grows_with_the_file_and_not_with_its_paths(engine):
    rule_base = doubling(20 if engine.name == "spark" else 50)  # Its analyser allows few passes.
    rows = [{"v0": v} for v in (None, 1.0, 50.0, 1e9, 1e30)]
    assert len(emit(rule_base, "sql", engine.name, table="t")) < 25_000
    engine.load("scratch", rule_base.inputs, rows)
    found = statement(engine, rule_base)
    assert [row[0] for row in found] == [score(rule_base, row)[1] for row in rows]
    with pytest.raises(RuleError, match=r"over the limit.*give table="):
        emit(rule_base, "sql", engine.name)


def test_a_statement_grows_with_an_expression_whose_guards_repeat_it(engine):
    nested = "a"
    for level in range(6):
        nested = f"MAX(FLOOR(MIN({nested}, b)), {level})"
    rule_base = parse(f"PREDICT y NUMBER INPUT a NUMBER INPUT b NUMBER ELSE {nested}")
    assert len(emit(rule_base, "sql", engine.name, table="t")) < 12_000
    rows = [{"a": 7.5, "b": 9.0}, {"a": None, "b": 1.0}]
    engine.load("scratch", rule_base.inputs, rows)
    assert [row[0] for row in statement(engine, rule_base)] == [7.0, None]


def test_steps_past_the_engines_limit_are_refused():
    with pytest.raises(RuleError, match="over 55 steps, which is the limit for MariaDB"):
        emit(doubling(60), "sql", "mariadb", table="t")


def test_no_name_is_taken_for_a_helper_or_a_step(engine):
    names = ["rule", "_rule", "1", "value", "X", "_x"]
    declared = " ".join(f"INPUT `{name}` NUMBER" for name in names)
    total = " + ".join(f"{10**at} * `{name}`" for at, name in enumerate(names))
    rule_base = parse(f"PREDICT y {declared} LET x = {total} IF x = 654321 THEN 1 ELSE 0")
    row = {name: at + 1.0 for at, name in enumerate(names)}
    own_x = replace(rule_base.inputs[0], name="other")
    engine.load("decided", [*rule_base.inputs, own_x], [row | {"other": 0.0}])
    assert statement(engine, rule_base, "decided", prefix="my_") == [(1, "R1")]
