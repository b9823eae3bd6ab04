"""The emitted SQL, run on each engine, gives the library's answer."""

import math
import random
import struct

import pytest
import sqlglot

from rulegen import emit, parse
from rulegen.errors import RuleError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.guards import exact_read
from rulegen.formats.sql.literals import number_sql, result_sql
from rulegen.formats.sql.writer import case_expression
from rulegen.model import (
    ELSE,
    Input,
    Interval,
    Kind,
    Member,
    Range,
    Rule,
    RuleBase,
    Sum,
    Task,
    Term,
)
from tests.engines import engine_named
from tests.sql.support import (
    assert_conditions_agree,
    library,
    load_side_by_side,
    one_rule,
    typed,
)
from tests.strategies import NAMES, TEXTS, telling_values

X = Input("x", Kind.NUMBER)
AWKWARD_TEXTS = [
    *TEXTS,
    *("", " ", "a\r\nb", "\ttab", "\x1a", "\x85\u2028", "'", "''", "\\", "\\'", "\\u0041", "😁"),
    *(":name", "?", "$1", "$$", "$(x)", "{{ x }}", "'; DROP TABLE t; --", "/* rulegen {} */", "é"),
]


def test_random_rule_bases(engine, random_rule_bases):
    chance, height = random.Random(1), 40
    for start in range(0, len(random_rule_bases), 30):
        pairs = []
        for base in random_rule_bases[start : start + 30]:
            values = {each.name: telling_values(base, each) for each in base.inputs}
            rows = [{n: chance.choice(v) for n, v in values.items()} for _ in range(height)]
            pairs.append((base, rows))
        mappings = load_side_by_side(engine, "wide", pairs, height)
        expressions = []
        for (base, _), columns in zip(pairs, mappings, strict=True):
            expressions.append(case_expression(base, engine.name, "index", columns))
            expressions.append(emit(base, "sql", engine.name, columns=columns))
        found = engine.evaluate(expressions, "wide")
        for number, (base, rows) in enumerate(pairs):
            fired, expected = library(base, rows)
            assert found[2 * number] == fired, expressions[2 * number]
            assert typed(found[2 * number + 1], engine) == typed(expected, engine)


@pytest.mark.parametrize(
    ("dialect", "sqlglot_name"),
    [("sqlserver", "tsql"), ("bigquery", "bigquery"), ("snowflake", "snowflake")],
)
def test_dialects_that_are_not_run_are_well_formed(dialect, sqlglot_name, random_rule_bases):
    for base in random_rule_bases[:60]:
        columns = {each.name: f"c{n} é" for n, each in enumerate(base.inputs)}
        view = sqlglot.parse_one(
            emit(base, "sql", dialect, form="view", table="s.t", columns=columns), sqlglot_name
        )
        read = {column.name for column in view.find_all(sqlglot.exp.Column)}
        assert isinstance(view, sqlglot.exp.Create)
        helpers = {each.alias for each in view.find_all(sqlglot.exp.Alias)}
        assert read - helpers - {"*"} <= set(columns.values())


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_strings_of_dialects_that_are_not_run(dialect):
    for text in AWKWARD_TEXTS:
        if text.replace("\r", "").replace("\n", "").replace("\t", "").isprintable():
            assert sqlglot.parse_one(result_sql(text, DIALECTS[dialect]), dialect).name == text


def test_every_double_is_written_exactly(engine):
    chance = random.Random(2)
    numbers = [67.679589, 5e-324, 1e-296, 2.2250738585072014e-308, 1.7976931348623157e308, 2.0**63]
    numbers += [struct.unpack("d", chance.randbytes(8))[0] for _ in range(100)]
    numbers += [round(chance.uniform(-99, 99), chance.randrange(18)) for _ in range(100)]
    numbers = [number for number in numbers if math.isfinite(number)]
    engine.load("scratch", [X], [{"x": number} for number in numbers])
    dialect, place = engine.dialect, range(len(numbers))
    read = exact_read(X, dialect)
    matches = "".join(f" WHEN {read} = {number_sql(numbers[n], dialect)} THEN {n}" for n in place)
    results = "".join(f" WHEN {n} THEN {result_sql(numbers[n], dialect)}" for n in place)
    matched, returned = engine.evaluate(
        [f"CASE{matches} END", f"CASE rulegen_row{results} END"], "scratch"
    )
    assert matched == [numbers.index(number) for number in numbers]
    assert returned == numbers


def awkward_rules():
    declared = Input("x", Kind.CATEGORY, keeps_blank=True)
    rules = [Rule(f"R{n}", (Member("x", (text,)),), text) for n, text in enumerate(AWKWARD_TEXTS)]
    default, classes = Rule(ELSE, (), None), tuple(AWKWARD_TEXTS)
    return RuleBase("y", Task.CLASSIFICATION, (declared,), tuple(rules), default, classes)


def test_text_stays_text(engine):
    base = awkward_rules()
    rows = [{"x": text} for text in AWKWARD_TEXTS]
    assert engine.run(emit(base, "sql", engine.name), base.inputs, rows) == AWKWARD_TEXTS


@pytest.mark.parametrize("dialect", DIALECTS)
def test_awkward_text_parses_back(dialect):
    assert parse(emit(awkward_rules(), "sql", dialect), "sql") == awkward_rules()


@pytest.mark.parametrize(
    ("name", "setting", "reset"),
    [
        ("postgresql", "SET standard_conforming_strings = off", "RESET ALL"),
        ("mariadb", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'", "SET sql_mode = DEFAULT"),
        ("mariadb", "SET sql_mode = 'ORACLE'", "SET sql_mode = DEFAULT"),
        ("mariadb", "SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", "SET NAMES utf8mb4"),
        ("mysql", "SET sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'", "SET sql_mode = DEFAULT"),
        ("mysql", "SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci", "SET NAMES utf8mb4"),
        ("duckdb", "SET default_collation = 'nocase'", "RESET default_collation"),
        ("spark", "SET spark.sql.ansi.enabled = false", "RESET spark.sql.ansi.enabled"),
    ],
)
def test_settings_do_not_change_text(name, setting, reset):
    engine, base = engine_named(name), awkward_rules()
    engine.load("scratch", base.inputs, [{"x": text} for text in AWKWARD_TEXTS])
    engine.query(setting)
    try:
        assert engine.evaluate([emit(base, "sql", name)], "scratch") == [AWKWARD_TEXTS]
    finally:
        engine.query(reset)


def test_awkward_names_are_quoted(engine):
    names = [*NAMES, "current_date", "true", "a]b", "two\nlines", ":p", "back\\slash"]
    inputs = [Input(name, Kind.NUMBER) for name in names]
    base = one_rule(inputs, *(Range(name, Interval(high=1.0)) for name in names))
    rows = [{name: float(name == odd) * 2 for name in names} for odd in [None, *names]]
    sql = emit(base, "sql", engine.name)
    assert engine.run(sql, inputs, rows) == [1] + [0] * len(names)
    assert parse(sql, "sql") == base


def test_an_absent_column_is_an_error(engine):
    base = one_rule([Input("absent", Kind.NUMBER)], Range("absent", Interval(low=5.0)))
    with pytest.raises(Exception, match="absent"):
        engine.run(emit(base, "sql", engine.name), [X], [{"x": 1.0}])


def test_many_rules(engine):
    rules = [Rule(f"R{n}", (Range("x", Interval(high=float(n))),), float(n)) for n in range(1500)]
    base = RuleBase("y", Task.REGRESSION, (X,), tuple(rules), Rule(ELSE, (), None))
    rows = [{"x": x} for x in (0.0, 700.5, 1499.0, 1500.0, None)]
    assert engine.run(emit(base, "sql", engine.name), [X], rows) == [0, 701, 1499, None, None]


@pytest.mark.parametrize("count", [120, 1000])
def test_many_conditions(engine, count):
    base = one_rule([X], *(Range("x", Interval(n - 2000.0, n + 5.0)) for n in range(count)))
    rows = [{"x": x} for x in (5.0, 5.5, count - 2001.0, count - 2000.0)]
    assert engine.run(emit(base, "sql", engine.name), [X], rows) == [1, 0, 0, 1]


def test_sums_add_in_the_written_order(engine):
    inputs = [Input(name, Kind.NUMBER) for name in "abc"]
    rows = [{"a": 1e16, "b": 1.0, "c": -1e16}]
    found = []
    for order in ("abc", "acb"):
        test = Range(Sum(tuple(Term(1.0, name) for name in order)), Interval(low=0.5))
        found += engine.run(emit(one_rule(inputs, test), "sql", engine.name), inputs, rows)
    assert found == [0, 1]


def test_the_longest_sum(engine):
    test = Range(Sum((Term(0.5, "x"),) * 300), Interval(low=150.0))
    sql = emit(one_rule([X], test), "sql", engine.name)
    assert engine.run(sql, [X], [{"x": 1.0}, {"x": 2.0}, {"x": math.nan}]) == [0, 1, 0]


def test_infinities(engine):
    if not engine.holds_infinity:
        return
    values = [math.inf, -math.inf, 0.0, None]
    engine.load("scratch", [X], [{"x": value} for value in values])
    spans = [Interval(low=1.7e308), Interval(high=-1.0), Interval(high=1.0), Interval(low=-1.0)]
    tests = [Range("x", span, gaps) for span in spans for gaps in (False, True)]
    nan = (Term(1.0, "x"), Term(-1.0, "x"))
    tests += [Range(Sum(nan), span, gaps) for span in spans for gaps in (False, True)]
    assert_conditions_agree(engine, X, tests, values)


def test_only_sqlite_returns_text_beside_numbers():
    base = parse('PREDICT y INPUT x NUMBER IF x > 1 THEN 1 ELSE "refer"')
    rows = [{"x": 2.0}, {"x": 0.0}]
    assert engine_named("sqlite").run(emit(base, "sql"), [X], rows) == [1, "refer"]
    with pytest.raises(RuleError, match="cannot return both 1 and 'refer'"):
        emit(base, "sql", "postgresql")


@pytest.mark.parametrize(
    ("dialect", "names", "reason"),
    [
        ("postgresql", ["é" * 32], "cut at 63 bytes"),
        ("mariadb", ["😀"], "not allowed"),
        ("mysql", ["a "], "not allowed"),
        ("mariadb", ["a" * 65], "at most 64"),
        ("spark", ["${x}"], "not allowed"),
        ("bigquery", ["a.b"], "not allowed"),
        ("sqlite", ["a\0"], "not allowed"),
        ("duckdb", ["a", "A"], "one column to DuckDB"),
    ],
)
def test_impossible_names_are_refused_until_mapped(dialect, names, reason):
    tests = (Range(name, Interval(low=1.0)) for name in names)
    base = one_rule([Input(name, Kind.NUMBER) for name in names], *tests)
    with pytest.raises(RuleError, match=f"{reason}.*columns="):
        emit(base, "sql", dialect)
    assert parse(emit(base, "sql", dialect, columns={names[0]: "other"}), "sql") == base


def test_a_nul_in_text_is_refused():
    base = one_rule([Input("x", Kind.CATEGORY)], Member("x", ("a\0",)))
    with pytest.raises(RuleError, match="cannot hold the character"):
        emit(base, "sql")
