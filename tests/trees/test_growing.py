"""The compiled grower, against a naive one and against scikit-learn."""

from itertools import product

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulegen.options.trees import TreeOptions
from rulegen.trees import criteria
from rulegen.trees.binning import bin_table
from rulegen.trees.grower import Grower, Growth
from rulegen.trees.learner import learn_tree
from tests.trees.tables import category, labelled, mixed, number

UNPENALISED = {"cut_penalty": 0, "set_penalty": 0}


def grown_on(examples, max_bins=255, rows=None, seed=0, **growth):
    binned, target = bin_table(examples.table, max_bins), examples.target
    keywords = {"rows": rows, "weights": examples.weights, "seed": seed}
    grower = Grower(binned, target.values, len(target.classes), Growth(**growth), **keywords)
    return binned, grower.run()


def summed_impurity(targets, weights, criterion):
    if criterion == "squared_error":
        return weights @ (targets - np.average(targets, weights=weights)) ** 2
    shares = np.bincount(targets, weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * (shares @ (1 - shares if criterion == "gini" else -np.log2(shares)))


@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
def test_the_compiled_gain_is_the_one_in_numpy(criterion):
    examples = mixed(400, 1, classes=0 if criterion == "squared_error" else 3)
    binned, grown = grown_on(examples, criterion=criterion, max_leaves=2)
    root, target, ones = grown.nodes[0], examples.target, np.ones(400)
    cells = criteria.row_cells(target.values, len(target.classes), ones, ones)
    left = grown.left_bins(0, binned)[binned.codes[root["column"]]]
    sides = np.array([cells[left].sum(axis=0), cells[~left].sum(axis=0)])
    gain = criteria.purity(sides, criterion).sum() - criteria.purity(sides.sum(axis=0), criterion)
    assert root["gain"] * root["weight"] == pytest.approx(gain)


def every_test(bins):
    """Each mask of bins that a two-way test could send left."""
    if not bins.ordered:
        return map(np.array, product([False, True], repeat=bins.count))
    codes = np.arange(bins.count)
    return (np.where(codes, codes <= cut, side) for cut in codes for side in (False, True))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
def test_each_node_has_the_best_of_all_tests(criterion, weighted):
    table = mixed(400, 1, classes=0 if criterion == "squared_error" else 2)
    weights = np.random.default_rng(0).uniform(0.2, 3, 400) if weighted else np.ones(400)
    examples = labelled(
        table.table.columns.values(), table.target.values, weights if weighted else None
    )
    binned, grown = grown_on(examples, 6, criterion=criterion, max_leaves=12, **UNPENALISED)

    def after(rows, left):
        sides = [rows[mask] for mask in (left, ~left) if mask.any()]
        return sum(summed_impurity(table.target.values[s], weights[s], criterion) for s in sides)

    rows_at = {0: np.arange(400)}
    for index in np.flatnonzero(grown.nodes["column"] >= 0):
        node, rows = grown.nodes[index], rows_at[index]
        left = grown.left_bins(index, binned)[binned.codes[node["column"], rows]]
        rows_at[node["first_child"]], rows_at[node["first_child"] + 1] = rows[left], rows[~left]
        columns = zip(binned.bins, binned.codes[:, rows], strict=True)
        best = min(after(rows, mask[codes]) for bins, codes in columns for mask in every_test(bins))
        assert after(rows, left) == pytest.approx(best, abs=1e-9)
        assert (node["impurity"] - node["gain"]) * node["weight"] == pytest.approx(best, abs=1e-9)
        assert node["rows"] == len(rows)
    assert len(rows_at) == 23


@pytest.mark.parametrize(
    ("peer", "limits"),
    [
        (DecisionTreeClassifier(max_depth=4), {"max_depth": 4}),
        (DecisionTreeClassifier(max_leaf_nodes=20), {"max_leaves": 20}),
        (DecisionTreeClassifier(min_samples_leaf=40), {"min_leaf_rows": 40}),
        (DecisionTreeClassifier(min_samples_split=150), {"min_split_rows": 150}),
        (DecisionTreeRegressor(min_samples_leaf=10), {"min_leaf_rows": 10}),
        (DecisionTreeRegressor(min_samples_split=0.1), {"min_split_share": 0.1}),
    ],
    ids=str,
)
def test_cart_grows_the_tree_of_scikit_learn(peer, limits):
    random = np.random.default_rng(2)
    x = random.normal(size=(1500, 4)).astype(np.float32).astype(float)
    y = x[:, 0] * x[:, 1] + x[:, 2] + random.normal(size=1500)
    y = np.digitize(y, [-0.5, 0.5]) if isinstance(peer, DecisionTreeClassifier) else y
    examples = labelled([number(f"x{n}", each) for n, each in enumerate(x.T)], y)
    tree = learn_tree(examples, TreeOptions(preset="cart", tree_pruning="none", **limits))
    theirs = peer.set_params(random_state=0).fit(x, y).tree_
    assert sorted(node.rows for node in tree.nodes) == sorted(theirs.n_node_samples)
    assert tree.nodes[1].condition.interval.high == pytest.approx(theirs.threshold[0])
    ours = [1 - n.estimate @ n.estimate if tree.classes else n.loss / n.rows for n in tree.nodes]
    assert sorted(ours) == pytest.approx(sorted(theirs.impurity))


def splits_of(grown):
    return grown.nodes[["column", "cut", "rows"]].tolist(), grown.listed.tolist()


@pytest.mark.parametrize("classes", [0, 3])
def test_threads_and_kept_histograms_change_nothing(monkeypatch, classes):
    examples = mixed(5000, 3, classes)
    binned, growth = bin_table(examples.table, 16), Growth(min_leaf_rows=20)

    def run(threads):
        return splits_of(Grower(binned, examples.target.values, classes, growth).run(None, threads))

    alone = run(1)
    monkeypatch.setattr("rulegen.trees.grower._CELLS_WORTH_THREADS", 500)
    assert run(2) == run(3) == alone
    monkeypatch.setattr("rulegen.trees.grower._KEPT_HISTOGRAM_BYTES", 0)
    assert run(1) == alone


def test_a_column_of_one_value_hides_no_other_in_a_wide_table():
    """Only the first 64 columns are remembered as spent."""
    codes = np.random.default_rng(0).integers(2, size=(3, 200))
    columns = [category(f"c{at}", np.zeros(200, int), 2) for at in range(70)]
    for at, values in zip((63, 64, 69), codes, strict=True):
        columns[at] = category(f"c{at}", values, 2)
    _, grown = grown_on(labelled(columns, codes.min(axis=0)))
    assert sorted(grown.nodes["column"]) == [-1, -1, -1, -1, 63, 64, 69]


def test_a_weight_counts_as_repeated_rows():
    examples, repeats = mixed(300, 4), np.random.default_rng(0).integers(0, 4, 300)
    weighted = labelled(examples.table.columns.values(), examples.target.values, repeats * 1.0)
    _, by_weight = grown_on(weighted, max_depth=4, **UNPENALISED)
    _, by_repeats = grown_on(
        examples, rows=np.arange(300).repeat(repeats), max_depth=4, **UNPENALISED
    )
    assert by_weight.totals.tolist() == by_repeats.totals.tolist()


def test_a_share_of_columns_follows_the_seed():
    trees = [
        splits_of(grown_on(mixed(200, 5), seed=seed, column_share=0.4)[1]) for seed in (1, 1, 2)
    ]
    assert trees[0] == trees[1] != trees[2]


def test_many_categories_do_not_win_by_chance():
    random = np.random.default_rng(6)
    useful = random.integers(0, 2, 2000)
    columns = [category("noise", random.integers(0, 600, 2000), 600), category("useful", useful, 2)]
    examples = labelled(columns, useful ^ (random.random(2000) < 0.35))
    assert grown_on(examples, **UNPENALISED)[1].nodes["column"][0] == 0
    assert grown_on(examples)[1].nodes["column"][0] == 1


def test_no_rows_and_no_columns_give_a_single_leaf():
    assert len(grown_on(mixed(20, 0), rows=np.arange(0))[1].nodes) == 1
    assert grown_on(labelled([], [0, 1, 1]))[1].totals.tolist() == [[1, 2]]
