"""Named values that are offered to `learn` and `refit`."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.model.evidence import first_stale

DTI = {"dti": "debt / income"}


@pytest.fixture(scope="module")
def rows():
    draw = np.random.default_rng(0)
    income, debt = draw.uniform(1e4, 9e4, 800).round(), draw.uniform(0, 4e4, 800).round()
    late = draw.integers(0, 5, 800)
    y = np.where((debt / income > 0.4) | (late >= 4), "bad", "good")
    return {"income": income, "debt": debt, "late": late, "y": y}


POLICY = """
PREDICT y CLASSES ("bad", "good")
INPUT income NUMBER
INPUT debt NUMBER
INPUT late NUMBER
INPUT absent NUMBER
LET ratio = debt / income
LET strain = IF ratio > 0.4 THEN "high" ELSE "low"  # The expert's.
LET spare = absent * 2
PINNED late: IF late >= 4 OR income <= 0 THEN "bad"
ELSE "good"
TEST "late": late = 5 EXPECT y = "bad"
"""


def is_right(rules, rows):
    return np.mean(rulegen.predict(rules, rows) == rows["y"]) > 0.99


@pytest.mark.parametrize("options", [{}, {"style": "points"}, {"pruner": "classic"}])
def test_a_value_is_written_if_it_is_used(rows, options):
    rules = rulegen.learn(rows, "y", let=DTI | {"idle": "0 * late"}, **options)
    assert "LET dti = debt / income" in str(rules)
    assert "idle" not in rules.declared
    assert rulegen.parse(str(rules)) == rules
    assert first_stale(rules) is None
    assert is_right(rules, rows)


def test_the_command_line_and_yaml_agree(rows, run, tmp_path):
    table, config = tmp_path / "t.csv", tmp_path / "c.yaml"
    pyarrow.csv.write_csv(pa.table(rows), table)
    config.write_text("target: y\nlet:\n  dti: debt / MAX(income, 1)\n")
    typed = run("learn", table, "-t", "y", "--let", "dti = debt / MAX(income, 1)").stdout
    assert "LET dti = debt / MAX(income, 1)" in typed
    assert run("learn", table, "--config", config).stdout == typed


def test_a_value_reads_columns_that_rules_may_not(rows):
    rules = rulegen.learn(rows, "y", let=DTI, ignore=["debt", "income"], validation=rows)
    assert {name for rule in rules.rules for name in rule.inputs} == {"dti", "late"}
    assert rulegen.cross_validate(rows, "y", cv=2, let=DTI, ignore=["debt"]).mean["accuracy"] > 0.98


def test_a_value_reads_a_constant_column():
    today, ages = date(2026, 1, 1), list(range(0, 600, 3))
    rows = {
        "opened": [today - timedelta(days) for days in ages],
        "today": [today] * len(ages),
        "y": ["new" if days < 200 else "old" for days in ages],
    }
    rules = rulegen.learn(rows, "y", let={"age": "DAYS(opened, today)"}, ignore="opened")
    later = {"opened": [today, today], "today": [today, today + timedelta(400)]}
    assert list(rulegen.predict(rules, later)) == ["new", "old"]


@pytest.mark.parametrize(
    ("let", "message"),
    [
        ({"dti": "debt / incom"}, "did you mean 'income'"),
        ({"leak": "y"}, "'y' is not"),
        ({"debt": "1 * late"}, "debt"),
        ({"a": "late LET b = 1"}, "one value"),
        ({"a": "late +"}, "let:"),
    ],
)
def test_a_faulty_value_is_refused(rows, let, message):
    with pytest.raises(OptionError, match=message):
        rulegen.learn(rows, "y", let=let)


def test_extending_keeps_the_experts_values_and_uses_them(rows):
    before = rulegen.parse(POLICY)
    after = rulegen.refit(before, rows, extend=True)
    assert (after.lets, after.tests) == (before.lets, before.tests)
    assert after.rules[1].inputs in (("strain",), ("ratio",))
    assert after.rules[1].size == 1
    assert is_right(after, rows)
    assert rulegen.parse(str(after)) == after


def test_an_ignored_column_does_not_come_back_through_a_value(rows):
    for rules in (rulegen.parse(POLICY), rulegen.learn(rows, "y", let=DTI)):
        once = rulegen.refit(rules, rows, extend=True, ignore="debt")
        twice = rulegen.refit(rulegen.parse(str(once)), rows, extend=True)
        assert "debt" not in {each.name for each in (*once.used_inputs, *twice.used_inputs)}


@pytest.mark.parametrize("style", ["list", "points"])
def test_extending_takes_new_values_and_remembers_them(rows, style):
    rules = rulegen.refit(rulegen.learn(rows, "y", style=style), rows, extend=True, let=DTI)
    assert is_right(rules, rows)
    assert "dti" in rulegen.refit(rules, rows, extend=True).lets_by_name
    assert rulegen.parse(str(rules)) == rules


def test_pruning_and_counting_see_through_values(rows):
    idle = 'R2: IF strain = "high" AND (late < 9 OR debt > income) THEN "bad"'
    idle += ' R3: IF ratio > 9 THEN "bad"'
    rules = rulegen.parse(POLICY.replace('ELSE "good"', f'{idle} ELSE "good"'))
    assert sum(rule.evidence.rows for rule in rulegen.refit(rules, rows).all_rules) == 800
    pruned = rulegen.refit(rules, rows, prune=True)
    assert [(rule.name, rule.inputs) for rule in pruned.rules[1:]] == [("R2", ("strain",))]
