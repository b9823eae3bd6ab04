"""Faults that similar tools have had, from a table through learning to every back end."""

import math

import numpy as np
import pytest

import rulegen
from rulegen.model import Missing
from tests.backends import agreed_answers
from tests.learning.tables import planted, rows_of

pytestmark = pytest.mark.parametrize("pruner", ["list", "classic"])


def assert_fits_everywhere(table, pruner, **options):
    rules = rulegen.learn(table, "y", pruner=pruner, **options)
    found = agreed_answers(rules, rows_of(table))
    assert [(type(each), each) for each in found] == [(type(each), each) for each in table["y"]]
    return rules


@pytest.mark.parametrize("copies", [1, 40])
@pytest.mark.parametrize(
    "pair",
    [
        (0.00001, 0.00003),
        (0.0, 1e-7),
        (1234567890123456.0, 1234567890123457.0),
        (0.3, math.nextafter(0.3, 1)),
        (1.7e308, 1.79e308),
    ],
)
def test_close_values_are_separated(pair, copies, pruner):
    assert_fits_everywhere({"x": list(pair) * copies, "y": ["low", "high"] * copies}, pruner)


def test_rules_from_single_floats_hold_for_their_decimals(pruner):
    singles = np.array([0.1, np.nextafter(np.float32(0.1), np.float32(1))] * 30, np.float32)
    labels = ["low", "high"] * 30
    rules = rulegen.learn({"x": singles, "y": labels}, "y", pruner=pruner)
    for widen in (float, lambda single: float(str(single))):
        assert agreed_answers(rules, [{"x": widen(each)} for each in singles]) == labels


def test_gaps_and_new_categories_at_scoring_get_one_real_label(pruner):
    table = planted(400)
    rules, rows = rulegen.learn(table, "y", pruner=pruner), rows_of(table)[:20]
    odd = [dict.fromkeys(table), rows[0] | {"a": math.nan}, rows[1] | {"kind": "new"}]
    found = agreed_answers(rules, odd + rows)
    assert set(found[:3]) <= {"bad", "good"}
    assert found[3:] == agreed_answers(rules, rows)


def test_a_class_that_is_a_gap_is_said_so(pruner):
    x = [None if n % 3 == 0 else n * 0.37 % 5 for n in range(90)]
    rules = assert_fits_everywhere({"x": x, "y": ["gap" if v is None else "no" for v in x]}, pruner)
    assert all(isinstance(test, Missing) for rule in rules.rules for test in rule.conditions)


@pytest.mark.parametrize(
    "names",
    [
        ["NA", "None", "null", "other"],
        ["a,b", "O'Neil", "c:d", "c.d", "a", "A", "back\\slash", "new\nline", "Łódź", "😀"],
    ],
)
def test_awkward_categories_survive(names, pruner):
    labels = [f"class {index % 3}" for index in range(len(names))]
    assert_fits_everywhere({"x": names * 40, "y": labels * 40}, pruner)


def test_awkward_names_are_kept(pruner):
    names = ["flag=True", "class", "order", "1st", "THEN", "a b", "a_b"]
    labels = [*names, "none"] * 40
    table = {name: [float(label == name) for label in labels] for name in names} | {"y": labels}
    assert {each.name for each in assert_fits_everywhere(table, pruner).inputs} == set(names)


@pytest.mark.parametrize("labels", [[2, 7], ["01", "1"], ["yes", "no"]])
def test_labels_come_back_as_given(labels, pruner):
    assert_fits_everywhere({"x": [0.5, 9.5] * 40, "y": labels * 40}, pruner)


def test_boolean_labels_stay_boolean(pruner):
    rules = rulegen.learn({"x": [0.5, 9.5] * 40, "y": [True, False] * 40}, "y", pruner=pruner)
    assert rulegen.predict(rules, {"x": [0, 10]}).dtype == bool
    assert agreed_answers(rules, [{"x": 0.0}, {"x": 10.0}]) == [True, False]


@pytest.mark.parametrize(
    "table",
    [
        {"x": [1.5, 2.5] * 30, "y": ["same"] * 60},
        {"x": [1.5], "y": ["only"]},
        {"x": [1.5] * 60, "z": [None] * 60, "y": ["a", "a", "b"] * 20},
        {"x": [1.5, 2.5] * 30, "y": [0.25] * 60},
    ],
)
def test_nothing_to_learn_gives_just_else(table, pruner):
    rules = rulegen.learn(table, "y", pruner=pruner)
    assert rules.rules == ()
    assert agreed_answers(rules, [{"x": 1.5}]) == table["y"][:1]


def test_a_tie_is_settled_when_learning(pruner):
    table = {"x": ["p", "p", "q", "q"] * 30, "y": ["a", "b", "c", "c"] * 30}
    tied, clear = agreed_answers(rulegen.learn(table, "y", pruner=pruner), [{"x": "p"}, {"x": "q"}])
    assert (tied in "ab", clear) == (True, "c")


def test_counts_in_the_file_are_those_of_evaluate(pruner):
    table = planted(700)
    rules = rulegen.parse(str(rulegen.learn(table, "y", pruner=pruner)), "dsl")
    counted = [rule.rows for rule in rulegen.evaluate(rules, table).rules]
    assert [rule.evidence.rows for rule in rules.all_rules] == counted
