"""Columns of the types that make a plain CASE disagree with the library."""

import math
import struct
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pytest

from rulegen import emit, parse
from rulegen.data.reader import read_examples
from rulegen.formats.sql.guards import exact_read
from rulegen.model import Input, Interval, Kind, Member, Missing, Range, Sum, Term
from rulegen.options.data import ReadOptions
from tests.engines import engine_named
from tests.sql.support import assert_conditions_agree, one_rule

NUMBER, CATEGORY = Input("x", Kind.NUMBER), Input("x", Kind.CATEGORY)
BOTH = (False, True)


def every_test(values, ordered=True):
    """Each shape of condition, on each of the values."""
    tests = [Missing("x", negated) for negated in BOTH]
    lists = [*((value,) for value in values), tuple(values)]
    tests += [Member("x", each, no, gaps) for each in lists for no in BOTH for gaps in BOTH]
    if ordered:
        spans = [Interval(min(values), max(values), closed) for closed in BOTH]
        spans += [Interval(low=value, low_closed=closed) for value in values for closed in BOTH]
        spans += [Interval(high=value, high_closed=closed) for value in values for closed in BOTH]
        tests += [Range("x", span, gaps) for span in spans for gaps in BOTH]
    return tests


def check(engine, declared, sql_type, stored, seen, tests):
    engine.load("scratch", [declared], [{"x": v} for v in [*stored, None]], {"x": sql_type})
    assert_conditions_agree(engine, declared, tests, [*seen, None])


def test_four_byte_floats(engine):
    values = [struct.unpack("f", struct.pack("f", v))[0] for v in (0.1, 0.3, 16777216, math.nan)]
    sql_type = "REAL" if engine.name == "postgresql" else "FLOAT"
    check(engine, NUMBER, sql_type, values, values, every_test([0.1, values[1], 16777217.0]))


def test_decimals(engine):
    texts = ["1.64", "0.1", "0.100000000000000001", "0.999999999999999999", "1.000000000000000001"]
    stored = texts if engine.name == "sqlite" else [Decimal(text) for text in texts]
    tests = every_test([0.1, 1.0, 1.64])
    tests.append(Range(Sum((Term(3.0, "x"),)), Interval(high=0.3)))
    check(engine, NUMBER, "DECIMAL(38, 18)", stored, map(float, texts), tests)


def test_big_integers(engine):
    values = [2**53 - 1, 2**53, 2**53 + 1, 2**53 + 2, 2**63 - 1, -(2**53) - 1, 0]
    tests = every_test([2.0**53, -(2.0**53), 2.0**63])
    tests.append(Range(Sum((Term(1.0, "x"), Term(1.0, "x"))), Interval(low=1e19)))
    check(engine, NUMBER, "BIGINT", values, map(float, values), tests)


def test_negative_zero_in_a_long_list(engine):
    tests = [Member("x", tuple(map(float, range(size)))) for size in (1, 2, 15)]
    check(engine, NUMBER, engine.types["number"], [-0.0, 0.0, 0.5], [-0.0, 0.0, 0.5], tests)


@pytest.mark.parametrize("markers", [(-999.0,), (0.0,), (-999.0, 0.0, 7.0)])
def test_number_markers(engine, markers):
    declared, values = Input("x", Kind.NUMBER, markers), [-999.0, -5.0, 0.0, 3.0, 7.0, math.nan]
    tests = every_test([-5.0, 3.0])
    tests += [Range(Sum((Term(2.0, "x", fill),)), Interval(low=1.0)) for fill in (None, 9.0)]
    check(engine, declared, engine.types["number"], values, values, tests)


WORDS = ["a", "A", "a ", "á", "", " ", "?", "😀", "😁"]
LOOSE_TEXT = [
    ("sqlite", "TEXT COLLATE NOCASE"),
    ("sqlite", "TEXT COLLATE RTRIM"),
    ("duckdb", "TEXT COLLATE NOCASE.NOACCENT"),
    ("postgresql", "TEXT COLLATE pg_temp.loose"),
    ("mariadb", "TEXT COLLATE utf8mb4_general_ci"),
    ("mariadb", "TEXT COLLATE utf8mb4_bin"),
    ("mariadb", "TEXT CHARACTER SET utf16"),
    ("mariadb", "TEXT COLLATE utf32_bin"),
    ("mysql", "TEXT COLLATE utf8mb4_0900_ai_ci"),
    ("mysql", "TEXT COLLATE utf8mb4_bin"),
    ("spark", "STRING COLLATE UNICODE_CI_AI"),
]


@pytest.mark.parametrize(("name", "sql_type"), LOOSE_TEXT)
def test_collations(name, sql_type):
    engine = engine_named(name)
    if name == "postgresql":
        engine.query(
            "CREATE COLLATION IF NOT EXISTS pg_temp.loose"
            " (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
        )
    declared = Input("x", Kind.CATEGORY, ("?",))
    check(engine, declared, sql_type, WORDS, WORDS, every_test(["a", "😀"], ordered=False))
    reads = engine.evaluate([exact_read(declared, engine.dialect)], "scratch")
    assert reads == [[None if word in ("", "?") else word for word in WORDS] + [None]]


@pytest.mark.parametrize("name", ["mariadb", "mysql"])
@pytest.mark.parametrize("character_set", ["latin1", "utf8mb3"])
def test_character_sets_that_lack_a_listed_character(name, character_set):
    words, sql_type = ["a", "A", "á", "?"], f"VARCHAR(5) CHARACTER SET {character_set}"
    tests = every_test(["á", "😀", "a"], ordered=False)
    check(engine_named(name), CATEGORY, sql_type, words, words, tests)


@pytest.mark.parametrize("name", ["duckdb", "postgresql", "mariadb", "mysql"])
def test_enums(name):
    engine, sql_type = engine_named(name), "ENUM ('b', 'a', '1')"
    if name == "postgresql":
        engine.query(f"CREATE TYPE pg_temp.letter AS {sql_type}")
        sql_type = "pg_temp.letter"
    values = ["a", "b", "1"]
    check(engine, CATEGORY, sql_type, values, values, every_test(["1", "new"], ordered=False))


def test_integer_categories(engine):
    tests = every_test(["1", "01", "abc"], ordered=False)
    check(engine, CATEGORY, "INTEGER", [1, 0], ["1", "0"], tests)


def test_dates_in_a_timestamp_column(engine):
    stored = [
        datetime(2026, 1, 1, 23, 59, 59, 999999),
        datetime(2026, 1, 2, 12),
        datetime(2026, 1, 3),
    ]
    seen, tests = [each.date() for each in stored], every_test([date(2026, 1, 2), date(2026, 1, 1)])
    check(engine, Input("x", Kind.DATE), engine.types["timestamp"], stored, seen, tests)


@pytest.mark.parametrize(
    ("name", "sql_type"),
    [("duckdb", "TIMESTAMPTZ"), ("postgresql", "TIMESTAMPTZ"), ("spark", "TIMESTAMP_LTZ")],
)
@pytest.mark.parametrize("is_zoned", BOTH)
def test_the_session_zone_changes_no_timestamp(name, sql_type, is_zoned):
    engine = engine_named(name)
    seen = [datetime(2026, 1, 2, hour) for hour in (3, 12, 13, 21)]
    stored = [f"{each}+00:00" for each in seen] if is_zoned else seen
    sql_type = sql_type if is_zoned else engine.types["timestamp"]
    engine.query("SET TIME ZONE 'Asia/Tokyo'")
    try:
        check(engine, Input("x", Kind.TIMESTAMP), sql_type, stored, seen, every_test(seen[1:3]))
    finally:
        engine.query("SET TIME ZONE 'UTC'")


GAPS = ["", "?", "NA", "N/A", "NaN", "null"]
INFINITIES = ["inf", "-inf", "+Inf", " Infinity ", " -INFINITY", "9e999", "5"]
IMPORTED = [
    (NUMBER, ["9", "20", " 100", "-3.5", "0", "0.0", "1e2", "+20", "020"], [0.0, 20.0, -3.5]),
    (Input("x", Kind.NUMBER, (-999.0,)), ["-999", "-999.0", "0", "5"], [0.0, -5.0]),
    (Input("x", Kind.NUMBER, ("99+", "-")), ["99+", "-", "99", "0"], [0.0, 99.0]),
    (NUMBER, INFINITIES, [5.0, -5.0]),
    (Input("x", Kind.NUMBER, (3.0,)), [*INFINITIES, "3"], [5.0, -5.0]),
    (Input("x", Kind.NUMBER, (0.0, 7.0)), [*INFINITIES, "0", "7"], [5.0, -5.0]),
    (Input("x", Kind.NUMBER, ("info",)), [*INFINITIES, "info"], [5.0, -5.0]),
    (NUMBER, [str(2**53 + 1), "1"], [2.0**53, -(2.0**53)]),
    (Input("x", Kind.BOOLEAN), ["true", "TRUE", "False", "1", "0"], [True, False]),
    (Input("x", Kind.BOOLEAN), [" true", "False  ", " 1 ", " 0", "  "], [True, False]),
    (Input("x", Kind.DATE), [" 2026-01-02", "2026-01-03 ", str(datetime.max)], [date(2026, 1, 2)]),
    (
        Input("x", Kind.TIMESTAMP),
        [" 2026-01-02 12:30:00.25", "2026-01-02 13:30:00+01 ", "  2026-01-02T12:30:00.5Z ", " "],
        [datetime(2026, 1, 2, 12, 30), datetime(2026, 1, 2, 12, 30, 0, 250000)],
    ),
    (Input("x", Kind.DATE), ["2026-01-02", "2026-01-03T01:00:00+02:00"], [date(2026, 1, 2)]),
    (
        Input("x", Kind.TIMESTAMP),
        [
            *("2026-01-02", "2026-01-02 12:30", "2026-01-02T12:30:00", "2026-01-02T12:30:00Z"),
            *("2026-01-02 12:29:59.999999", "2026-01-02 12:30:00.000001", "2026-01-02 12:30:00.0"),
            *("2026-01-02T14:30:00.25+02:00", "2026-01-02T14:29:59.9999+02:00"),
            *("2026-01-02 12:30:00+00", "2026-01-02 07:30:00.25-05", "2026-01-02 18:00:00+0530"),
            *("2026-01-02 11:29:59.999999-0100", "2026-01-02 13:30:00 +0100"),
        ],
        [datetime(2026, 1, 2, 12, 30), datetime(2026, 1, 2, 12, 30, 0, 250000)],
    ),
]


@pytest.mark.parametrize(("declared", "texts", "values"), IMPORTED)
@pytest.mark.parametrize("sql_type", ["TEXT", "NUMERIC", ""])
def test_sqlite_on_imported_text(declared, texts, values, sql_type):
    """`.import` stores each cell as text, converted only if the column was declared a number."""
    tests = every_test(values, ordered=declared.kind is not Kind.BOOLEAN)
    if declared.kind is Kind.NUMBER:
        terms = [(Term(2.0, "x", fill),) for fill in (None, 30.0)]
        tests += [Range(Sum(each), Interval(high=40.0), each[0].fill is None) for each in terms]
    cells = [*texts, *GAPS]
    check(engine_named("sqlite"), declared, sql_type, cells, cells, tests)
    for base in (one_rule([declared], test) for test in tests if not sql_type):
        assert parse(emit(base, "sql"), "sql") == base


def test_sqlite_on_text_that_it_would_misread():
    cells = ["67.679589", "67.67959", 67.679589, math.nextafter(67.679589, 0), "?"]
    check(engine_named("sqlite"), NUMBER, "", cells, cells, every_test([67.679589]))


@pytest.mark.parametrize("suffix", ["", "T00:00:00Z"])
def test_zoned_midnights_are_not_learned_as_dates(tmp_path, suffix):
    """The date of a zoned column would depend on the session."""
    lines = [f"2026-01-{day:02}{suffix},{day > 10}" for day in range(1, 21)]
    (tmp_path / "days.csv").write_text("\n".join(["x,y", *lines]))
    frame = pd.read_csv(tmp_path / "days.csv", parse_dates=["x"])
    for source in (tmp_path / "days.csv", frame):
        column = read_examples(source, "y", ReadOptions()).table.columns["x"]
        assert column.kind is (Kind.TIMESTAMP if suffix else Kind.DATE)


FAR = [
    *(datetime.min, datetime(1, 1, 1, 0, 0, 0, 1), datetime(9999, 12, 30, 23, 59, 59, 999999)),
    *(datetime(9999, 12, 31), datetime(9999, 12, 31, 23, 59, 59, 999998), datetime.max),
]


@pytest.mark.parametrize("markers", [(), (datetime.max,)])
def test_far_timestamps_keep_their_microseconds(engine, markers):
    declared, tests = Input("x", Kind.TIMESTAMP, markers), every_test([FAR[1], *FAR[3:5]])
    check(engine, declared, engine.types["timestamp"], FAR, FAR, tests)
