"""`refit` on a scorecard."""

import numpy as np
import pytest

import rulegen
from rulegen.errors import OptionError
from tests.learning.test_points import applicants, learn, points, risk

BY_HAND = """
PREDICT y CLASSES ("bad", "good") POSITIVE "bad"
INPUT late NUMBER
INPUT shoe NUMBER
INPUT income NUMBER
LET rich = income / 1000
LET credit = POINTS 600 ODDS 0.1 AT 600 HALVE EVERY 40
    IF late >= 3 AND shoe > 30 THEN -60 BECAUSE "Arrears"
    # The branch swears by this one.
    IF shoe > 44 THEN -15
    PINNED policy: IF rich > 50 THEN +50
END
R1: IF credit < 500 THEN "bad"
ELSE "good"
"""


@pytest.fixture(scope="module")
def table():
    return applicants(5_000)[0]


def test_its_own_rows_leave_a_scorecard_as_it_is(table):
    rules = learn(table[:300])
    assert rules.n_rules
    assert rulegen.refit(rules, table[:300]) == rules


def test_other_rows_change_the_scale_only_if_they_refute_it(table):
    rules = learn(table)
    assert rulegen.refit(rules, applicants(500, seed=1)[0]).lets == rules.lets
    worse, chance = applicants(5_000, seed=1, base=-1.0)
    after = rulegen.refit(rules, worse)
    assert points(after) == points(rules)
    assert (rulegen.predict(after, worse) == rulegen.predict(rules, worse)).all()
    assert np.abs(risk(after, worse) - chance).mean() < 0.03


def test_pruning_keeps_pins_words_and_the_scale(table):
    before = rulegen.parse(BY_HAND)
    after = rulegen.refit(before, table, prune=True)
    arrears, policy = after.lets[1].rules
    assert (arrears.inputs, arrears.reason, arrears.name) == (("late",), "Arrears", "")
    assert arrears.outcome == pytest.approx(-1.5 * 40 / np.log(2), abs=15)
    assert policy == before.lets[1].rules[2]
    assert after.scorecard == before.scorecard
    assert "swears by" in str(after)
    assert risk(after, table).mean() == pytest.approx((table.y == "bad").mean(), abs=0.005)


def test_extending_learns_what_the_pinned_rules_leave(table):
    before = rulegen.parse(BY_HAND)
    after = rulegen.refit(before, table, extend=True, ignore=["income", "shoe"])
    policy, *learned = after.lets[1].rules
    assert policy == before.lets[1].rules[2]
    assert {name for rule in learned for name in rule.inputs} == {"late", "housing"}
    assert all(rule.outcome < 0 for rule in learned)
    assert after.rules[0].conditions == before.rules[0].conditions
    new, chance = applicants(3_000, seed=1)
    assert np.abs(risk(after, new) - chance).mean() < 0.025
    assert rulegen.parse(str(after)) == after


def test_a_regression_is_extended_in_its_own_unit(table):
    rows = table.assign(y=0.5 * (table.late >= 2) + 0.2 * (table.housing == "own") + 7)
    short = learn(rows, task="regression", max_rules=1)
    after = rulegen.refit(short, rows, extend=True, max_rules=5)
    assert after.default.outcome == short.default.outcome
    assert np.allclose(rulegen.predict(after, rows), rows.y, atol=0.002)


def test_the_positive_class_cannot_be_changed(table):
    with pytest.raises(OptionError, match="score the risk of 'bad'"):
        rulegen.refit(rulegen.parse(BY_HAND), table, extend=True, positive="good")
