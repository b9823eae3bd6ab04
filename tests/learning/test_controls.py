import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.sklearn import RuleClassifier
from tests.learning.tables import accuracy, planted, rare, smooth, used

PRUNERS = ["list", "classic", "pessimistic", "none"]


@pytest.mark.parametrize("pruner", PRUNERS)
def test_budgets_are_obeyed(pruner):
    budget = {"max_rules": 4, "max_conditions": 2, "min_rows": 150}
    rules = rulegen.learn(smooth(2_000), "y", pruner=pruner, **budget)
    assert 1 <= len(rules.rules) <= 4
    assert all(rule.size <= 2 and rule.evidence.rows >= 150 for rule in rules.rules)


@pytest.mark.parametrize("max_size", [0, 1, 4, 9])
def test_the_size_budget_is_obeyed_and_used(max_size):
    assert max_size - 1 <= rulegen.learn(smooth(2_000), "y", max_size=max_size).size <= max_size


def test_a_budget_beats_cutting_the_list_short():
    table, fresh = smooth(3_000), smooth(10_000, seed=1)
    full = rulegen.learn(table, "y")
    cut = type(full)(
        full.target, full.task, full.inputs, full.rules[:2], full.default, full.classes
    )
    assert accuracy(rulegen.learn(table, "y", max_rules=2), fresh) > accuracy(cut, fresh)


def test_every_point_of_the_tradeoff_can_be_picked():
    table = smooth(1_200)
    found = rulegen.study(table, "y")
    points = found.tradeoff.points
    assert [point.size for point in points if point.chosen] == [found.rules.size]
    assert points[0].size == 0
    assert points[0].score < 0.55 < 0.85 < points[-1].score
    for point in points:
        assert rulegen.learn(table, "y", size=point.size).size == point.size


def test_a_class_that_is_never_predicted_is_named_with_the_remedy(caplog):
    rulegen.learn(rare(6_000), "y")
    assert 'no rule predicts "fraud"' in caplog.text
    assert 'objective="risk"' in caplog.text


@pytest.mark.parametrize("pruner", ["list", "classic"])
@pytest.mark.parametrize(
    "options",
    [{"class_weights": {"fraud": 5}}, {"cost_matrix": {"fraud": {"fine": 5}}}, {"balanced": True}],
)
def test_weights_and_costs_change_labels_but_not_probabilities(options, pruner):
    table = rare(12_000)
    rules = rulegen.learn(table, "y", pruner=pruner, **options)
    flagged = rulegen.predict(rules, table) == "fraud"
    assert flagged[table["amount"] > 0.9].mean() > 0.6
    assert flagged[table["amount"] < 0.5].mean() < 0.2
    risk = rulegen.predict_proba(rules, table)[:, rules.classes.index("fraud")]
    assert risk.mean() == pytest.approx(np.mean(table["y"] == "fraud"), abs=0.01)


def test_row_weights_decide_and_counts_stay_unweighted():
    table = {"x": ["p"] * 60 + ["q"] * 60, "y": ["a"] * 40 + ["b"] * 20 + ["a"] * 60}
    assert rulegen.learn(table, "y").size == 0
    table["w"] = [1] * 40 + [9] * 20 + [1] * 60
    rules = rulegen.learn(table, "y", weights="w")
    assert rulegen.predict(rules, {"x": ["p", "q"]}).tolist() == ["b", "a"]
    assert [rule.evidence.rows for rule in rules.all_rules] == [60, 60]


def test_risk_tiers_fall_and_are_calibrated():
    # About one sample in six has a fluke that earns a tier, so this takes the middle of three.
    lists = [rulegen.learn(rare(20_000, seed), "y", objective="risk") for seed in range(3)]
    _, rules, _ = sorted(lists, key=lambda each: each.size)
    fraud = rules.classes.index("fraud")
    risks = [rule.evidence.probabilities[fraud] for rule in rules.all_rules]
    assert risks == pytest.approx([0.3, 0.1, 0.01], abs=0.025)
    assert used(rules) == {"amount", "night"}


@pytest.mark.parametrize("seed", range(4))
def test_risk_tiers_fall_even_when_they_are_close(seed):
    rules = rulegen.learn(planted(2_000, seed), "y", objective="risk", positive="bad")
    risks = [rule.evidence.probabilities[rules.classes.index("bad")] for rule in rules.all_rules]
    assert risks == sorted(risks, reverse=True)
    assert accuracy(rules, planted(2_000, seed=9, noise=0)) > 0.97


@pytest.mark.parametrize("cheap", ["first", "second"])
def test_of_two_like_columns_the_cheap_one_is_used(cheap):
    table = planted(2_000)
    table |= {"first": table["a"], "second": table["a"] * 3}
    costs = {"first": 20, "second": 20} | {cheap: 1}
    rules = rulegen.learn(table, "y", ignore="a", input_costs=costs)
    assert used(rules) == {cheap, "b", "kind"}
    assert rules.inputs_by_name[cheap].cost == 1


def test_ids_are_ignored_and_a_leak_is_named():
    table = planted(500)
    table |= {"ref": [f"r{n}" for n in range(500)], "paid": np.where(table["y"] == "bad", "n", "y")}
    found = rulegen.study(table, "y")
    assert list(found.ignored) == ["ref"]
    assert found.notes[0].startswith("paid alone gives away y")
    assert rulegen.study(table, "y", ignore="paid").notes == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rule": 3}, "did you mean 'max_rules'"),
        ({"max_conditions": 0}, "at least 1"),
        ({"linear": True}, "for a regression"),
        ({"class_weights": {"bda": 2}}, "not a class"),
        ({"positive": "bad"}, "risk objective"),
        ({"folds": 3, "validation_share": 0.2}, "give one"),
        ({"objective": "risk", "pruner": "classic"}, "needs the list pruner"),
        ({"pruner": "list", "multivariate": True}, "needs the classic"),
        ({"input_costs": {"kinf": 1}}, "did you mean 'kind'"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        rulegen.learn(planted(100), "y", **options)


def test_the_command_line_spells_advice_as_flags(run, tmp_path):
    pd.DataFrame(rare(3_000)).to_csv(tmp_path / "t.csv", index=False)
    assert (
        "--cost-matrix, or --objective risk" in run("learn", tmp_path / "t.csv", "-t", "y").stderr
    )


@pytest.mark.parametrize("call", [rulegen.learn, rulegen.cross_validate, rulegen.tree])
def test_a_column_set_aside_is_named_once(call, caplog):
    call(rare(600) | {"case_id": range(600)}, "y")
    assert caplog.text.count("case_id (looks like an ID)") == 1
    assert caplog.text.count("no rule predicts") <= 1


def test_scikit_learn_s_loops_hear_no_advice(caplog):
    table = pd.DataFrame(rare(600)).assign(ticket_id=range(600))
    for _ in range(2):
        fitted = RuleClassifier().fit(table.drop(columns="y"), table.y)
    assert [each.getMessage() for each in caplog.records] == [
        "Ignored ticket_id (looks like an ID)."
    ]
    assert "balanced=True" in fitted.notes_[0]


def test_extending_states_an_estimate(caplog):
    caplog.set_level("INFO", "rulegen")
    rules = rulegen.parse('PREDICT y INPUT a NUMBER PINNED R1: IF a > 0.9 THEN "bad" ELSE "good"')
    rulegen.refit(rules, planted(600), extend=True)
    assert "95% interval" in caplog.text
