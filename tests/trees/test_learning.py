"""The learner's options, and the rules that its trees become."""

import math
import pickle
import sqlite3
import sys
from contextlib import closing

import numpy as np
import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.formats.dsl import outcome_text
from rulegen.learning.textbook.conversion import tree_to_rules
from rulegen.learning.validation import make_splits
from rulegen.model.algebra import conjoin
from rulegen.model.validation import validate
from rulegen.options.trees import TreeOptions
from rulegen.scoring.counts import recount
from rulegen.trees.learner import learn_tree
from tests.backends import python_module
from tests.trees.tables import category, labelled, mixed, number, spelled


def learn(examples, **options):
    validation = mixed(150, 99, len(examples.target.classes))
    return learn_tree(examples, TreeOptions(**options), validation, make_splits(examples, folds=3))


@pytest.mark.parametrize("classes", [0, 3])
@pytest.mark.parametrize("pruning", ["none", "reduced_error", "raising", "cost_complexity"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_bins": 5, "missing_method": "common"},
        {"category_tests": "multiway"},
        {"category_tests": "multiway", "missing_method": "common", "multivariate": True},
        {"category_tests": "multiway", "missing_method": "fractional", "max_bins": 5},
        {"taxonomy": {"colour": {"warm": ["colour0", "colour2", "colour6"]}}},
    ],
    ids=str,
)
def test_rules_predict_as_the_tree_does(options, pruning, classes):
    leaves = "linear" if not classes and "max_bins" in options else "constant"
    training = mixed(300, 1, classes)
    tree = learn(training, tree_pruning=pruning, leaves=leaves, **options)
    rules = tree_to_rules(tree)
    validate(rules)
    assert len(rules.rules) > 1 or leaves == "linear"
    assert all(conjoin(rule.conditions) == rule.conditions for rule in rules.rules)
    assert sum(node.rows for node in tree.nodes if not node.children) == pytest.approx(300)
    blends = options.get("missing_method") == "fractional"
    other = mixed(600, 2, classes, gaps=0 if blends else 0.2, unseen=2).table
    other.columns["z"].values[: 0 if blends else 40] = np.nan  # It had no gaps in training.
    assert tree.predict(other).tolist() == rulegen.predict(rules, other).tolist()
    if rules.rules and not blends:
        counted = [rule.evidence.rows for rule in recount(rules, training).rules]
        grown = [node.rows for node in tree.nodes if node.rows and not node.children]
        assert [rows for rows in counted if rows] == grown


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (0.00001, 0.00003),
        (0.0, 1e-7),
        (1234567890123456.0, 1234567890123457.0),
        (0.3, math.nextafter(0.3, 1)),
        (1.6e308, 1.7e308),
        (5e-324, 1e-323),
        (np.float32(0.1), np.nextafter(np.float32(0.1), np.float32(1))),
    ],
)
def test_close_and_extreme_values_are_separated_in_print(low, high):
    table = {"x": np.array([low, high, low, high]), "y": ["a", "b", "a", "b"]}
    rules = rulegen.parse(rulegen.emit(rulegen.tree(table, "y").rules, "dsl"), "dsl")
    assert list(rulegen.predict(rules, table)) == table["y"]
    module = python_module(rules)
    query = f"SELECT {rulegen.emit(rules, 'sql')} FROM (SELECT ? AS x)"
    with closing(sqlite3.connect(":memory:")) as database:
        for value, label in ((float(low), "a"), (float(high), "b")):
            assert module["predict"]({"x": value}) == label
            assert database.execute(query, [value]).fetchone() == (label,)


@pytest.mark.parametrize("values", [[1.5, 2.5, None, None], ["p", "q", None, None]])
def test_a_class_that_is_just_a_gap(values):
    rules = rulegen.tree({"x": values * 3, "y": ["a", "a", "b", "b"] * 3}, "y").rules
    assert spelled(rules) == ['IF x IS MISSING THEN "b"', 'IF x IS NOT MISSING THEN "a"']


def test_gaps_are_named_only_if_training_had_them():
    assert spelled(tree_to_rules(learn(labelled([number("x", [1, 3, np.nan])], [0, 1, 1])))) == [
        "IF x <= 2 THEN 0",
        "IF (x > 2 OR x IS MISSING) THEN 1",
    ]
    assert "MISSING" not in "".join(spelled(tree_to_rules(learn(mixed(200, 0, gaps=0)))))


@pytest.mark.parametrize("preset", [None, "id3", "c4.5", "cart"])
@pytest.mark.parametrize(
    ("x", "y"), [([1], [1]), ([1, 2], [1, 1]), ([5, 5, 5], [0, 1, 1]), ([np.nan] * 3, [0, 1, 1])]
)
def test_nothing_to_learn_leaves_the_else(x, y, preset):
    rules = tree_to_rules(learn(labelled([number("x", x)], y), preset=preset))
    assert (rules.rules, rules.default.outcome) == ((), 1)


@pytest.mark.parametrize("missing_method", ["learned", "common", "fractional"])
@pytest.mark.parametrize("boundary", [0.3217, 0.9993])
@pytest.mark.parametrize("regression", [False, True])
def test_a_boundary_inside_a_bin_is_found_exactly(boundary, missing_method, regression):
    x = np.append(np.random.default_rng(0).random(20_000), [np.nan] * 3)
    examples = labelled([number("x", x)], (x > boundary) * (1.0 if regression else 1))
    tree = learn(examples, max_bins=16, missing_method=missing_method, max_depth=1)
    assert x[x <= boundary].max() <= tree.nodes[1].condition.interval.high < x[x > boundary].min()


def test_sets_are_merged_the_shorter_way_round():
    examples = labelled(
        [category("c", [0] * 9 + [1, 1, 1, 2, 2, 3], 4)], [0] * 9 + [1, 1, 1, 2, 2, 3]
    )
    assert sorted(spelled(tree_to_rules(learn(examples, set_penalty=0)))) == [
        f'IF c = "c{code}" THEN {code}' for code in range(4)
    ]


def test_stopping_rules():
    examples = mixed(500, 3)

    def impurities(tree):
        return [1 - node.estimate @ node.estimate for node in tree.nodes if node.children]

    assert min(impurities(learn(examples, criterion="gini"))) < 0.4
    assert min(impurities(learn(examples, criterion="gini", min_impurity=0.4))) > 0.4
    assert learn(examples, min_gain=1).n_leaves == 1 < learn(examples, min_gain=0.1).n_leaves
    assert learn(examples, max_depth=0).n_leaves == 1
    for limit in range(1, 30):
        assert learn(examples, preset="id3", max_leaves=limit).n_leaves <= limit


def test_a_diagonal_needs_a_fifth_of_the_conditions():
    x, z, noise = np.random.default_rng(4).random((3, 2000))
    columns = [number("x", 100 * x), number("z", z), number("noise", noise)]
    examples = labelled(columns, x + 2 * z > 1.4)
    plain, oblique = (tree_to_rules(learn(examples, multivariate=on)) for on in (False, True))
    assert oblique.size * 5 <= plain.size
    (test,) = oblique.rules[0].conditions
    assert [(term.coefficient, term.input) for term in test.terms] == [(1, "x"), (200, "z")]
    for form in ("dsl", "python", "sql"):
        again = rulegen.parse(rulegen.emit(oblique, form), form)
        assert (rulegen.predict(again, examples.table) == examples.target.values).all()


@pytest.mark.parametrize("pruning", ["pessimistic", "cost_complexity"])
def test_linear_leaves_recover_two_planes(pruning):
    x, z, noise = np.random.default_rng(5).uniform(-1, 1, (3, 1000))
    y = np.where(x > 0, 20 + 3 * z, 1.5 * x - 2 * z)
    examples = labelled([number("x", x), number("z", z), number("noise", noise)], y)
    left, right = tree_to_rules(learn(examples, leaves="linear", tree_pruning=pruning)).rules
    assert outcome_text(right.outcome).startswith("MIN(MAX(20 + 3 * FILL(z, ")
    assert outcome_text(left.outcome).startswith("MIN(MAX(1.5 * x - 2 * FILL(z, ")


def test_sets_follow_a_taxonomy(tmp_path):
    path = tmp_path / "shapes.yaml"
    path.write_text("shape:\n  polyhedron: [brick, cube, pyramid]\n  round: [ball, egg]\n")
    table = {"shape": ["brick", "cube", "ball", "egg"] * 3, "y": ["stacks"] * 2 + ["rolls"] * 2}
    table["y"] *= 3
    rules = rulegen.tree(table, "y", taxonomy=path).rules
    assert 'IF shape IN ("brick", "cube", "pyramid") THEN "stacks"' in spelled(rules)


@pytest.mark.parametrize("pruning", ["none", "reduced_error", "raising", "cost_complexity"])
def test_a_deep_tree_needs_no_recursion(pruning):
    depth = sys.getrecursionlimit() + 100
    table = {"x": np.arange(depth + 1).repeat(4) + 0.5}
    table["y"] = np.where(table["x"] % 2 < 1, "even", "odd")
    options = {"validation": table} if pruning in ("reduced_error", "cost_complexity") else {}
    study = rulegen.tree(table, "y", preset="id3", tree_pruning=pruning, **options)
    assert study.tree.depth > depth - 50
    assert len(study.rules.rules) == pickle.loads(pickle.dumps(study.tree)).n_leaves
    assert str(study) and study.svg() and study.dot()


@pytest.mark.parametrize(
    ("options", "classes", "reason"),
    [
        ({"criterion": "squared_error"}, 3, "needs a numeric target"),
        ({"leaves": "linear"}, 3, "need a numeric target"),
        ({"criterion": "gini"}, 0, "needs classes"),
        ({"preset": "c4.5"}, 0, "use cart"),
        ({"cost_formula": "tan", "cost_weight": 0.5}, 3, "tan has no weight"),
        ({"cost_formula": "tan"}, 3, "needs the costs"),
        ({"max_terms": 3}, 3, "needs multivariate"),
        ({"taxonomy": {"color": {"warm": ["red"]}}}, 3, "did you mean 'colour'"),
        ({"taxonomy": {"x": {"low": ["1"]}}}, 3, "is a number column"),
        ({"taxonomy": {"colour": {"warm": ["red"]}}}, 3, "none of the values"),
        ({"taxonomy": {"colour": {"a": ["red"], "b": ["red"]}}}, 3, "lists 'red' twice"),
        ({"taxonomy": {"colour": ["red"]}}, 3, "has no group"),
    ],
)
def test_senseless_options_are_refused_with_the_reason(options, classes, reason):
    with pytest.raises(OptionError, match=reason):
        learn(mixed(30, 0, classes), **options)
