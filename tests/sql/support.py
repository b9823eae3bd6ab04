"""What the SQL tests share: the library's answers, and comparing an engine's with them."""

import math
from dataclasses import replace

from hypothesis import given, settings

from rulegen.data.reader import read_inputs
from rulegen.formats.sql.writer import case_expression
from rulegen.model import ELSE, Formula, Rule, RuleBase, Task
from rulegen.options.data import ReadOptions
from rulegen.scoring.evaluator import fired_rules, outcomes


def library(rule_base, rows):
    """The index of the rule that fires on each row, and its outcome."""
    table = read_inputs(rows, rule_base.inputs, ReadOptions())
    fired = fired_rules(rule_base, table)
    stated = [rule_base.all_rules[index].outcome for index in fired]
    return fired.tolist(), [
        float(computed) if isinstance(outcome, Formula) else outcome
        for outcome, computed in zip(stated, outcomes(rule_base, table, fired), strict=True)
    ]


def typed(values, engine):
    """Values in a form that is equal only if their types agree, as far as the engine has types."""
    has_booleans = engine.name in ("duckdb", "postgresql", "spark")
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


def one_rule(declared, *conditions):
    """A rule base that gives 1 where the conditions hold and 0 elsewhere."""
    rule, default = Rule("R1", conditions, 1), Rule(ELSE, (), 0)
    return RuleBase("y", Task.CLASSIFICATION, tuple(declared), (rule,), default, (0, 1))


def assert_conditions_agree(engine, declared, conditions, seen, table="scratch"):
    """Each condition gives, on a loaded table, the library's answer on the values `seen`."""
    bases = [one_rule([declared], condition) for condition in conditions]
    found = engine.evaluate([case_expression(base, engine.name) for base in bases], table)
    rows = [{declared.name: value} for value in seen]
    for base, answers in zip(bases, found, strict=True):
        assert answers == library(base, rows)[1], case_expression(base, engine.name)


def load_side_by_side(engine, table, pairs, height):
    """Load the rows of several rule bases as one wide table. Returns each one's column mapping."""
    mappings, inputs, wide = [], [], [{} for _ in range(height)]
    for number, (rule_base, rows) in enumerate(pairs):
        mappings.append({each.name: f"{number} {each.name}" for each in rule_base.inputs})
        inputs += [replace(each, name=mappings[-1][each.name]) for each in rule_base.inputs]
        for cells, row in zip(wide, rows, strict=True):
            cells.update({column: row[name] for name, column in mappings[-1].items()})
    engine.load(table, inputs, wide)
    return mappings
