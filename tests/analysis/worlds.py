"""Small random rule bases over a world of rows so small that every one can be tried."""

import random
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import product

import numpy as np

import rulegen
from rulegen.data.reader import read_inputs
from rulegen.model import ELSE, Input, Interval, Kind, Member, Missing, Range, Rule, RuleBase, Task
from rulegen.scoring.evaluator import fired_rules

NAMED = {
    "x": [1.0, 2.0, 3.0],
    "y": [1.0, 1.0000000000000002],
    "c": ["a", "b", ""],
    "b": [True, False],
    "d": [date(2026, 1, 1), date(2026, 1, 2)],
}
OTHERS = {
    "x": [0.0, 1.5, 2.5, 4.0],
    "y": [0.0, 2.0],
    "c": ["unseen"],
    "b": [],
    "d": [date(2025, 1, 1), date(2027, 1, 1)],
}
KINDS = {"x": Kind.NUMBER, "y": Kind.NUMBER, "c": Kind.CATEGORY, "b": Kind.BOOLEAN, "d": Kind.DATE}
VALUES = {name: [*NAMED[name], *OTHERS[name], None] for name in KINDS}
SHAPE = [len(values) for values in VALUES.values()]
ROWS = [dict(zip(KINDS, values, strict=True)) for values in product(*VALUES.values())]


def random_input(dice, name):
    missing = (dice.choice(NAMED[name]),) if dice.random() < 0.15 else ()
    return Input(name, KINDS[name], missing, keeps_blank=name == "c" and dice.random() < 0.3)


def random_condition(dice, names):
    name, or_missing = dice.choice(names), dice.random() < 0.4
    if dice.random() < 0.1:
        return Missing(name, dice.random() < 0.5)
    values = dice.sample(NAMED[name], dice.randint(1, 2))
    if name in "cb" or dice.random() < 0.2:
        return Member(name, tuple(values), dice.random() < 0.5, or_missing)
    bounds = sorted(values)
    if len(bounds) == 1:
        bounds.insert(dice.randint(0, 1), None)
    return Range(name, Interval(*bounds, dice.random() < 0.5, dice.random() < 0.5), or_missing)


def random_rules(seed, most=9):
    dice = random.Random(seed)
    names = dice.sample(list(KINDS), dice.randint(2, 5))
    rules = tuple(
        Rule(
            f"R{number + 1}",
            tuple(random_condition(dice, names) for _ in range(dice.randint(1, 3))),
            dice.choice("AAB"),
        )
        for number in range(dice.randint(1, most))
    )
    inputs = tuple(random_input(dice, name) for name in KINDS)
    return RuleBase("t", Task.CLASSIFICATION, inputs, rules, Rule(ELSE, (), "B"), ("A", "B"))


def edited(rule_base, seed):
    """One small edit, which often changes no answer."""
    dice, rules = random.Random(seed), list(rule_base.rules)
    at, edit = dice.randrange(len(rules)), dice.randrange(5)
    if edit == 0:
        return replace(rule_base, inputs=tuple(random_input(dice, name) for name in KINDS))
    rule = rules.pop(at)
    if edit == 1:
        rules.insert(dice.randint(0, len(rules)), rule)
    elif edit == 2:
        test = random_condition(dice, list(KINDS))
        rules.insert(at, replace(rule, conditions=(*rule.conditions[1:], test)))
    elif edit == 3:
        rules.insert(at, replace(rule, outcome="AB".replace(rule.outcome, "")))
    return replace(rule_base, rules=tuple(rules))


@cache
def _column(declared):
    return read_inputs({declared.name: [row[declared.name] for row in ROWS]}, [declared])


def fired(rule_base):
    """The rule that the library's evaluator fires on each of ROWS."""
    tables = [_column(declared) for declared in rule_base.inputs]
    columns = {name: column for table in tables for name, column in table.columns.items()}
    return fired_rules(rule_base, replace(tables[0], columns=columns))


def answers(rule_base):
    return np.array([rule.outcome for rule in rule_base.all_rules])[fired(rule_base)]


def rules(body, inputs="INPUT x NUMBER INPUT y NUMBER INPUT c CATEGORY"):
    return rulegen.parse(f"PREDICT t {inputs}\n{body}")
