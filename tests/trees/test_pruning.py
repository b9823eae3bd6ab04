"""Tree pruners, against slow twins that follow the definitions."""

import copy

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import rulegen
from rulegen.learning.validation import make_splits
from rulegen.options.trees import TreeOptions
from rulegen.trees.criteria import pessimistic_error
from rulegen.trees.learner import learn_tree
from rulegen.trees.pruning import weakest_links
from tests.trees.tables import category, labelled, mixed, number


def errors(tree, examples):
    return (tree.predict(examples.table) != examples.target.values).sum()


def test_reduced_error_replaces_the_most_helpful_node_until_each_hurts():
    training, validation = mixed(120, 1), mixed(80, 2, unseen=1)
    tree = learn_tree(training, TreeOptions(preset="id3"))
    pruned = learn_tree(
        training, TreeOptions(preset="id3", tree_pruning="reduced_error"), validation
    )

    def as_leaf(index):
        trial = copy.deepcopy(tree)
        trial.nodes[index].children = []
        return trial

    while inner := [index for index, _ in tree.walk() if tree.nodes[index].children]:
        best = min(map(as_leaf, reversed(inner)), key=lambda each: errors(each, validation))
        if errors(best, validation) > errors(tree, validation):
            break
        tree = best
    assert 1 < pruned.n_leaves == tree.n_leaves
    assert errors(pruned, validation) == errors(tree, validation)


def test_quinlans_voting_subtree_is_replaced():
    """Leaves of 6, 9 and 1 rows are estimated at 3.273 errors, and one leaf at fewer."""
    limits = pessimistic_error(np.zeros(3), np.array([6, 9, 1]), 0.25)
    assert limits == pytest.approx([0.206, 0.143, 0.750], abs=5e-4)
    examples = labelled([category("vote", [0] * 6 + [1] * 9 + [2], 3)], [0] * 15 + [1])
    assert learn_tree(examples, TreeOptions(preset="id3")).n_leaves == 3
    assert learn_tree(examples, TreeOptions(preset="id3", tree_pruning="pessimistic")).n_leaves == 1


def test_less_confidence_prunes_more():
    options = [TreeOptions(tree_pruning="pessimistic", confidence=c) for c in (0.5, 0.25, 0.001)]
    leaves = [learn_tree(mixed(600, 3), each).n_leaves for each in options]
    assert leaves[0] > leaves[1] > leaves[2] > 1


def test_raising_removes_a_test_above_the_one_that_matters():
    """The class is b xor c, so the weak column a is tested first and then is of no use."""
    rows = [(0, b, c) for b in (0, 1) for c in (0, 1)] * 10 + [(1, 0, 1), (1, 1, 0)] * 2
    a, b, c = np.array(rows).T
    examples = labelled([category("a", a, 2), category("b", b, 2), category("c", c, 2)], b ^ c)
    replaced, raised = (
        learn_tree(examples, TreeOptions(tree_pruning=way)) for way in ("pessimistic", "raising")
    )
    assert replaced.nodes[1].condition.input == "a"
    assert {node.condition.input for node in raised.nodes[1:]} == {"b", "c"}
    assert sorted(node.rows for node in raised.nodes if not node.children) == [10, 10, 12, 12]


def test_the_weakest_links_are_those_of_scikit_learn():
    x, noise = np.random.default_rng(4).normal(size=(2, 200)).astype(np.float32).astype(float)
    y = np.sin(3 * x) + noise / 3
    tree = learn_tree(
        labelled([number("x", x)], y), TreeOptions(preset="cart", tree_pruning="none")
    )
    path = DecisionTreeRegressor().cost_complexity_pruning_path(x[:, None], y)
    assert [price for _, price in weakest_links(tree)] == pytest.approx(path.ccp_alphas[1:])


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error", "pessimistic", "raising"])
def test_pruning_removes_noise_and_keeps_the_signal(pruning, regression):
    def table(seed, noise):
        random = np.random.default_rng(seed)
        x, z = random.random((2, 1000))
        y = (x > 0.5) & (z > 0.3)
        y = (
            y + random.normal(size=1000) * noise
            if regression
            else y ^ (random.random(1000) < noise)
        )
        return labelled([number("x", x), number("z", z)], y)

    training, clean = table(0, 0.15), table(2, 0)
    full, pruned = (
        learn_tree(
            training, TreeOptions(tree_pruning=way), table(1, 0.15), make_splits(training, folds=5)
        )
        for way in ("none", pruning)
    )
    losses = [np.mean((t.predict(clean.table) - clean.target.values) ** 2) for t in (full, pruned)]
    assert 3 <= pruned.n_leaves < full.n_leaves / 2
    assert losses[1] < losses[0] * 0.7


@pytest.mark.parametrize("options", [{"preset": "cart"}, {"tree_pruning": "reduced_error"}])
def test_a_small_table_keeps_its_tree_unless_rows_are_asked_to_be_held_out(textbook, options):
    whole = textbook("weather", **options | {"tree_pruning": "none"}).tree
    assert textbook("weather", **options).tree.n_leaves == whole.n_leaves
    assert textbook("weather", folds=2, **options).tree.n_leaves < whole.n_leaves


def test_cost_complexity_follows_the_users_validation_rows():
    rows = {"x": [*range(40)] * 2, "y": (["a"] * 25 + ["b"] * 15) * 2}
    all_alike = {"x": [1, 30], "y": ["a", "a"]}
    for learned in (rulegen.learn, lambda *given, **more: rulegen.tree(*given, **more).rules):
        assert len(learned(rows, "y", preset="cart", validation=rows).rules) == 2
        assert len(learned(rows, "y", preset="cart", validation=all_alike).rules) == 0
