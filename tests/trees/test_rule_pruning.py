"""The classic rule post-pruner."""

from dataclasses import replace

import numpy as np
import pytest

import rulegen
from rulegen.learning.learner import learn_rules
from rulegen.learning.textbook.conversion import tree_to_rules
from rulegen.learning.textbook.post_pruning import Judge, prune_rules
from rulegen.model import Rule
from rulegen.model.validation import validate
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.scoring.evaluator import rule_mask
from rulegen.trees.learner import learn_tree
from tests.trees.tables import labelled, mixed, number, spelled

X, Z = np.mgrid[0:10, 0:10].reshape(2, -1)
GRID = labelled([number("x", X), number("z", Z)], X > 6)


def written(rules, head="PREDICT y"):
    return rulegen.parse(f"{head} INPUT x NUMBER INPUT z NUMBER {rules}", "dsl")


def error(rule, examples, conditions):
    rows = rule_mask(conditions, examples.table)
    misses = examples.target.values[rows] - rule.outcome
    losses = misses != 0 if examples.target.classes else misses**2
    weights = None if examples.weights is None else examples.weights[rows]
    return np.average(losses, weights=weights) if rows.any() else np.inf


@pytest.mark.parametrize("classes", [0, 3])
def test_the_judge_agrees_with_plain_counting(classes):
    examples = replace(mixed(333, 1, classes), weights=np.random.default_rng(0).random(333))
    judge = Judge(examples)
    for rule in tree_to_rules(learn_tree(mixed(60, 2, classes), TreeOptions())).rules:
        tests = rule.conditions
        shorter = [tests[:place] + tests[place + 1 :] for place in range(len(tests) + 1)]
        errors, _ = judge.errors(judge.bits(tests), judge.answers(rule), 0)
        assert list(errors) == pytest.approx([error(rule, examples, each) for each in shorter])


def test_it_says_what_it_dropped_and_why():
    rules = written(
        """A: IF x > 6 AND z <= 4 THEN 1  B: IF 6 < x <= 20 AND z > 4 THEN 1  C: IF x > 8 THEN 1
        D: IF x > 50 THEN 0  E: IF x <= 6 THEN 0  F: IF z > 2 THEN 0  ELSE 1"""
    )
    pruned, dropped = prune_rules(rules, GRID, GRID)
    assert (spelled(pruned), pruned.default.outcome) == (["IF x > 6 THEN 1"], 0)
    assert [rule.evidence.rows for rule in pruned.all_rules] == [30, 70]
    assert list(map(str, dropped)) == [
        "A: dropped z <= 4: validation accuracy 100.0% -> 100.0%",
        "B: dropped z > 4: validation accuracy 100.0% -> 100.0%",
        "B: dropped x <= 20: validation accuracy 100.0% -> 100.0%",
        "D: IF x > 50 THEN 0: dropped, as no row matches it",
        "F: dropped z > 2: validation accuracy 70.0% -> 70.0%",
        "F: IF z > 2 THEN 0: dropped, as none of its conditions helps",
        "B: IF x > 6 THEN 1: dropped, as an earlier rule has its conditions",
        "C: IF x > 8 THEN 1: dropped, as earlier rules take all its rows",
        "E: IF x <= 6 THEN 0: dropped, as what follows it does as well on its rows",
    ]


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("validates", [True, False])
def test_a_trees_rules_get_shorter_and_stay_accurate(validates, classes):
    training, validation, test = (mixed(1000, seed, classes) for seed in range(3))
    rules = tree_to_rules(learn_tree(training, TreeOptions()))
    pruned = prune_rules(rules, training, validation if validates else None).rule_base
    validate(pruned)
    losses = [
        np.mean((rulegen.predict(each, test.table) - test.target.values) ** 2)
        for each in (rules, pruned)
    ]
    assert pruned.size < rules.size * (0.6 if classes else 0.9)
    assert losses[1] < losses[0] * 1.1


def test_rules_are_sorted_by_validation_accuracy_and_each_condition_helps():
    examples = mixed(800, 3)
    rules = tree_to_rules(learn_tree(mixed(800, 4), TreeOptions(max_leaves=25)))
    pruned = prune_rules(rules, examples, examples).rule_base.rules
    errors = [error(rule, examples, rule.conditions) for rule in pruned]
    assert errors == sorted(errors)
    for rule, own in zip(pruned, errors, strict=True):
        for left_out in rule.conditions:
            assert error(rule, examples, set(rule.conditions) - {left_out}) > own


@pytest.mark.parametrize(
    ("pruner", "validation"),
    [("classic", None), ("classic", mixed(600, 9, 3)), ("pessimistic", None)],
)
@pytest.mark.parametrize("seed", range(3))
def test_each_rule_left_is_needed_and_right_for_its_own_rows(pruner, validation, seed):
    examples, growing = mixed(600, seed, 3), TreeOptions(tree_pruning="none")
    rules = learn_rules(examples, LearnOptions(pruner=pruner), growing, validation).rules

    def right(listed):
        answers = rulegen.predict(replace(rules, rules=listed), examples.table)
        return np.sum(answers == examples.target.values)

    assert len(rules.rules) > 3
    for place, rule in enumerate(rules.rules):
        assert rule.evidence.counts[rule.outcome] == max(rule.evidence.counts)
        assert right(rules.rules[:place] + rules.rules[place + 1 :]) < right(rules.rules)


def test_the_log_uses_the_final_names():
    study = learn_rules(mixed(600, 0, 3), LearnOptions(pruner="classic"), TreeOptions())
    gone = {each.rule for each in study.dropped if isinstance(each.part, Rule)}
    assert gone == {f"X{number + 1}" for number in range(len(gone))} != set()
    rules = {rule.name: rule for rule in study.rules.rules}
    shortened = [each for each in study.dropped if each.rule not in gone]
    assert shortened and all(each.part not in rules[each.rule].conditions for each in shortened)


def test_a_number_is_the_mean_of_the_rows_that_its_rule_decides():
    rules = learn_rules(mixed(600, 0, 0), LearnOptions(pruner="classic"), TreeOptions()).rules
    for rule in rules.rules:
        assert rule.outcome == pytest.approx(rule.evidence.mean, abs=rule.evidence.rmse / 50 + 1e-3)


def test_a_pinned_rule_keeps_its_conditions_and_its_place():
    rules = written(
        "PINNED B: IF x > 50 AND z > 1 THEN 0  "
        "C: IF x <= 6 THEN 0  D: IF x > 6 AND z > 1 THEN 1  PINNED ELSE 2"
    )
    pruned = prune_rules(rules, GRID, GRID).rule_base
    assert spelled(pruned) == ["IF x > 50 AND z > 1 THEN 0", "IF x <= 6 THEN 0", "IF x > 6 THEN 1"]
    assert pruned.default.outcome == 2


def test_a_rule_that_is_wrong_for_the_rows_left_to_it_goes():
    rules = written("A: IF x > 6 THEN 1  B: IF x > 4 THEN 1 ELSE 1")
    pruned, dropped = prune_rules(rules, GRID, GRID)
    assert (spelled(pruned), pruned.default.outcome) == (["IF x > 6 THEN 1"], 0)
    assert dropped[0].reason == "it is wrong for the rows that earlier rules leave it"


def test_weights_decide_the_else():
    rules = written("A: IF x <= 2 THEN 0 ELSE 1")
    weighted = replace(GRID, weights=np.where(X > 6, 2.0, 1.0))
    assert prune_rules(rules, GRID, GRID).rule_base.default.outcome == 0
    assert prune_rules(rules, weighted, weighted).rule_base.default.outcome == 1


def test_a_condition_that_guards_a_formula_stays():
    examples = labelled([number("x", X), number("z", Z)], np.where(Z > 4, 2.0 * X, 0))
    rules = written("A: IF -5 < x <= 50 AND z > 4 THEN 2 * x ELSE 3", "PREDICT y NUMBER")
    pruned = prune_rules(rules, examples, examples).rule_base
    assert (spelled(pruned), pruned.default.outcome) == (["IF x > -5 AND z > 4 THEN 2 * x"], 0)


def test_validation_rows_may_number_their_classes_otherwise():
    flipped = replace(GRID.target, values=1 - GRID.target.values, classes=(1, 0))
    rules = written("A: IF x > 6 AND z > 4 THEN 1 ELSE 1")
    pruned = prune_rules(rules, GRID, replace(GRID, target=flipped)).rule_base
    assert (spelled(pruned), pruned.default.outcome) == (["IF x > 6 THEN 1"], 0)
