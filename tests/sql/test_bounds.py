"""Engines differ over NULL and NaN in LEAST and GREATEST; a bounded formula does not."""

import math
from itertools import product

import pytest

from rulegen import emit, parse
from rulegen.errors import RuleError
from rulegen.formats.sql.dialect import spell
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model.scalar import score
from tests.engines import engine_named
from tests.sql.support import library, typed

FORMULAS = [
    "MIN(MAX(1 + FILL(a, 0) - 2 * FILL(b, 3), -5), 9)",
    "MIN(-1 - FILL(a, 0) + FILL(b, 3), 0)",
    "MAX(FILL(a, 0) + FILL(b, 3), 0.1)",
    "MIN(MAX(0.5 * FILL(a, 0), 1), 2)",
]


def bounded(formula):
    return parse(f"PREDICT y INPUT a NUMBER INPUT b NUMBER ELSE {formula}")


def assert_agree(engine, rule_base, sql, values):
    rows = [{"a": a, "b": b} for a, b in product(values, repeat=2)]
    rows = list(filter(engine.can_hold, rows))
    engine.load("t", bounded("0").inputs, rows)
    (found,) = engine.evaluate([sql], "t")
    assert typed(found, engine) == typed(library(rule_base, rows)[1], engine), sql


@pytest.mark.parametrize("formula", FORMULAS)
def test_engines_agree_at_gaps_and_infinities(engine, formula):
    rule_base = bounded(formula)
    values = [None, 0.0, 2.5, -99.0, 99.0, math.inf, -math.inf]
    assert_agree(engine, rule_base, emit(rule_base, "sql", engine.name), values)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("formula", FORMULAS)
def test_every_dialect_reads_back(dialect, formula):
    assert parse(emit(bounded(formula), "sql", dialect), "sql") == bounded(formula)


def test_hand_written_bounds_treat_null_as_the_engine_does(engine):
    least, greatest = engine.dialect.extremes
    a, b = (spell(engine.dialect.double, name) for name in "ab")
    sql = f"{greatest}(-0.5e0, {least}(1 + {a} - {b}, 2.5e0))"
    rule_base = parse(sql, "sql", engine.name)
    assert_agree(engine, rule_base, sql, [None, 0.0, 1.0, 99.0])


@pytest.mark.parametrize(
    "sql",
    [
        "1 + LEAST(2 * a::DOUBLE, 5)",
        "LEAST(LEAST(2 * a::DOUBLE, 5), 4)",
        "CASE WHEN LEAST(2 * a::DOUBLE, 5) > 6 THEN 1 ELSE 0 END",
        "LEAST(GREATEST(2 * a::DOUBLE, 5), 4)",
    ],
)
def test_sql_that_is_no_bounded_formula_is_an_expression(sql):
    back, rows = parse(sql, "sql", "duckdb"), [{"a": a} for a in (None, 1.0, 2.25, 9.0)]
    assert [score(back, row)[1] for row in rows] == engine_named("duckdb").run(
        sql, back.inputs, rows
    )


def test_senseless_bounds_are_refused():
    with pytest.raises(RuleError, match="low"):
        bounded("MIN(MAX(FILL(a, 0), 5), 4)")
