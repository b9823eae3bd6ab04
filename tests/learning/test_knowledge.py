"""Directions and steps hold for every row, whatever the table says."""

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.analysis.monotonicity import monotonicity
from rulegen.data.reader import read_labelled
from rulegen.errors import OptionError
from rulegen.learning.coverage import Coverage
from rulegen.learning.objective import Aim
from rulegen.learning.search.thresholds import with_rounder_thresholds
from rulegen.model import Direction, Range
from rulegen.model import tests_in as each_test

GRADES = ["a", "b", "c", "d"]
WAYS = {"income": "down", "grade": "up", "owner": "down", "opened": "up"}
KINDS = {
    "labels": {"target": "y"},
    "tiers": {"target": "y", "objective": "risk"},
    "points": {"target": "y", "style": "points"},
    "numbers": {"target": "loss", "missing_rank": dict.fromkeys(WAYS, "highest")},
    "points for numbers": {
        "target": "loss",
        "style": "points",
        "missing_rank": dict.fromkeys(WAYS, "highest"),
    },
}


def applications(n=4_000, seed=0):
    """The rich of one job, grade c and those who give no income all go against the directions."""
    random = np.random.default_rng(seed)
    income, grade = random.uniform(0, 100, n), random.integers(0, 4, n)
    job, owner = random.choice(["x", "y", "z"], n), random.random(n) < 0.5
    days, is_blank = random.integers(0, 1000, n), random.random(n) < 0.15
    risk = 0.5 - income / 25 + 3 * ((income > 80) & (job == "x")) - 3 * is_blank + days / 600
    risk += np.array([-1, 0.5, -0.5, 1.5])[grade] - owner + 1.2 * (job == "z")
    return pd.DataFrame(
        {
            "income": np.where(is_blank, np.nan, income),
            "grade": np.array(GRADES)[grade],
            "job": job,
            "owner": owner,
            "opened": np.datetime64("2020-01-01") + days,
            "y": np.where(random.logistic(size=n) < risk, "bad", "good"),
            "loss": risk + random.normal(size=n),
        }
    )


def learn(table, target="y", **options):
    ignore = {"y", "loss"} - {target}
    return rulegen.learn(table, target, ignore=ignore, ordered={"grade": GRADES}, **options)


def figures(rules, rows):
    """Whatever must keep to a direction: the number, or the chance and the label."""
    answers = np.asarray(rulegen.predict(rules, rows))
    if not rules.classes:
        return answers[None].astype(float)
    chances = np.asarray(rulegen.predict_proba(rules, rows))[:, rules.classes.index("bad")]
    return np.array([chances, answers == "bad"])


def assert_monotone(rules):
    assert {verdict.status for verdict in monotonicity(rules)} == {"proven"}
    rows = applications(400, seed=9)
    days = np.datetime64("2019-12-01") + np.arange(0, 1100, 50)
    from_best_to_worst = {
        "income": [*range(110, -10, -5), np.nan],
        "grade": [*GRADES, "never seen", None],
        "owner": [True, False, None],
        "opened": [*days, pd.NaT],
    }
    for name, values in from_best_to_worst.items():
        found = np.array([figures(rules, rows.assign(**{name: value})) for value in values])
        assert (np.diff(found, axis=0) >= 0).all(), name


@pytest.mark.parametrize("kind", KINDS)
def test_directions_hold_against_the_data_and_for_gaps(kind):
    options = KINDS[kind] | ({"positive": "bad"} if KINDS[kind]["target"] == "y" else {})
    rules = learn(applications(), monotone=WAYS, **options)
    assert rules.inputs_by_name["income"].monotone == Direction(-1, 1)
    assert rules.inputs_by_name["grade"].categories == tuple(GRADES)
    assert rulegen.parse(str(rules)) == rules
    assert_monotone(rules)
    assert_monotone(rulegen.refit(rules, applications(300, seed=1)))
    assert_monotone(rulegen.refit(rules, applications(1_000, seed=2), prune=True))
    assert_monotone(rulegen.refit(rules, applications(1_000, seed=3), extend=True))


@pytest.mark.parametrize("style", ["list", "points"])
def test_a_gap_may_be_allowed_to_do_better(style):
    options = {"monotone": {"income": "down"}, "missing_rank": {"income": "free"}}
    rules = learn(applications(), style=style, objective="risk", positive="bad", **options)
    rows = applications(400, seed=9)
    blank, poor = (figures(rules, rows.assign(income=value))[0].mean() for value in (np.nan, 10))
    assert blank < poor - 0.2


def test_refit_can_add_a_direction():
    rules = learn(applications(), objective="risk", positive="bad")
    assert_monotone(rulegen.refit(rules, applications(), extend=True, monotone=WAYS))


def test_the_summary_says_what_directions_cost(run, tmp_path):
    applications().drop(columns="loss").to_csv(path := tmp_path / "t.csv", index=False)
    said = run("learn", path, "-t", "y", "--style", "points", "--monotone", "income=up,owner=up")
    assert "The directions cost 0.1" in said.stderr


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("step", [7, 0.3])
def test_thresholds_are_multiples_of_the_step(kind, step):
    table, options = applications(1_500), KINDS[kind] | {"missing_rank": {}}
    rules = learn(table, step={"income": step}, **options)
    tests = each_test(test for rule in rules.every_rule for test in rule.conditions)
    cuts = [
        c for t in tests if isinstance(t, Range) and t.input == "income" for c in t.interval.bounds
    ]
    assert cuts
    assert all(round(round(cut / step) * step, 9) == cut for cut in cuts)
    refitted = rulegen.refit(rules, table)
    assert [r.conditions for r in refitted.all_rules] == [r.conditions for r in rules.all_rules]


def test_a_value_on_a_step_falls_on_its_own_side():
    x = np.arange(200) % 10 / 10
    rules = rulegen.learn({"x": x, "y": x >= 0.3}, "y", step={"x": 0.1})
    assert rules.rules[0].conditions[0].interval.bounds == (0.3,)
    assert list(rulegen.predict(rules, {"x": x})) == list(x >= 0.3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"monotone": {"incom": "up"}}, "did you mean 'income'"),
        ({"monotone": {"income": "sideways"}}, "one of up, down"),
        ({"monotone": {"job": "up"}}, "order of the categories of 'job'"),
        ({"monotone": {"income": "up"}, "pruner": "classic"}, "not with pruner"),
        ({"monotone": {"income": "up"}, "target": "loss", "linear": True}, "not with linear"),
        ({"monotone": {"income": "up"}, "target": "job"}, "two classes"),
        ({"monotone": {"income": "up"}, "let": {"half": "income / 2"}}, "computed from it"),
        ({"missing_rank": {"income": "free"}}, "which monotone does not"),
        ({"step": {"job": 1}}, "step is for numbers"),
        ({"step": {"income": 0}}, "above 0"),
    ],
)
def test_what_cannot_hold_is_refused(options, message):
    with pytest.raises(OptionError, match=message):
        learn(applications(200), **options)


def test_a_long_threshold_is_shortened_only_where_no_row_minds():
    text = 'PREDICT y INPUT x NUMBER INPUT z NUMBER IF x > 10970 AND z > 1.2345 THEN "a" ELSE "b"'
    rules = rulegen.parse(text)
    rows = {
        "x": [10_800, 10_969, 10_971, 11_300, 12_000, 12_000],
        "z": [2, 0, 0, 2, 1.2344, 1.2346],
        "y": ["b", "b", "b", "a", "b", "a"],
    }
    coverage = Coverage(rules, read_labelled(rows, rules), Aim(1 - np.eye(2)))
    [rule] = with_rounder_thresholds(coverage).rules
    assert [test.interval.low for test in rule.conditions] == [11_000, 1.2345]
