"""What the SQL tests share: the library's answers, and comparing an engine's with them."""

import math
from decimal import Decimal

from hypothesis import given, settings

from rulegen.data.reading import read_inputs
from rulegen.model import Formula
from rulegen.options.reading import ReadOptions
from rulegen.scoring.matching import fired_rules, outcomes


def library(rule_base, rows):
    """The index of the rule that fires on each row, and its outcome."""
    table = read_inputs(rows, rule_base.inputs, ReadOptions())
    fired = fired_rules(rule_base, table).tolist()
    computed = outcomes(rule_base, table, fired_rules(rule_base, table))
    stated = [rule_base.all_rules[index].outcome for index in fired]
    return fired, [
        float(number) if isinstance(outcome, Formula) else outcome
        for outcome, number in zip(stated, computed, strict=True)
    ]


def typed(values, engine=None):
    """Values in a form that is equal only if their types agree, as far as the engine has types."""
    has_booleans = engine is None or engine.name in ("duckdb", "postgresql", "spark")
    assert not any(isinstance(value, Decimal) for value in values)
    values = [None if isinstance(v, float) and math.isnan(v) else v for v in values]
    values = [int(v) if isinstance(v, bool) and not has_booleans else v for v in values]
    return [(type(value), value) for value in values]


def examples_of(strategy, count):
    """Seeded examples, drawn once so that every engine can have the same."""
    drawn = []

    @settings(max_examples=count)
    @given(strategy)
    def draw(example):
        drawn.append(example)

    draw()
    return drawn
