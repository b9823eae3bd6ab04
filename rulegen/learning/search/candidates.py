"""Trees as a supply of rules: the path to every node is a candidate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Target
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    AMONG,
    AT_MOST,
    BOUND,
    COLUMN,
    FORM,
    LABELS,
    MOST_SET_VALUES,
    NOT_AMONG,
    NUMBERS,
    OR_MISSING,
    TEST_WIDTH,
    VALUES,
    Goal,
    Integers,
    Paths,
)
from rulegen.learning.search.problem import Problem
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.options.trees import TreeOptions
from rulegen.trees.binning import Binned
from rulegen.trees.grower import Grower, Grown, Growth
from rulegen.trees.layout import Floats, Indices


class Candidates(NamedTuple):
    tree: Grown
    paths: Paths
    nodes: Integers  # Of `paths`, large and pure ones first.
    # The rows whose loss a node could save are a stretch of these: its own that have its label.
    rows: Indices
    spans: NDArray[np.intp]  # (2, nodes)

    def worth_trying(self, losses: Floats, least: float) -> Integers:
        """The nodes that have more than `least` at stake. Sets the `stakes` of `paths`."""
        running = np.zeros(len(self.rows) + 1)
        losses.take(self.rows).cumsum(out=running[1:])
        starts, ends = running.take(self.spans)
        stakes = np.subtract(ends, starts, out=self.paths.stakes)
        return self.nodes[stakes.take(self.nodes) > least]


def candidate_growth(options: TreeOptions, target: Target, n_rows: int) -> Growth:
    """The user's tree options, as far as they bear on a supply of two-way paths."""
    settled = options.settled(target.task)
    leaves = min(constants.LEAVES_PER_CLASS * max(len(target.classes), 2), constants.MOST_LEAVES)
    leaf_rows = 1 if n_rows < FEWEST_ROWS_TO_VALIDATE else constants.FEWEST_LEAF_ROWS
    return Growth(
        criterion=str(settled.criterion),
        min_leaf_rows=options.min_leaf_rows or leaf_rows,
        min_split_rows=settled.min_split_rows,
        max_depth=settled.max_depth,
        max_leaves=options.max_leaves or leaves,
        cut_penalty=float(settled.cut_penalty or 0),
        set_penalty=float(settled.set_penalty or 0),
        min_gain=-np.inf,
    )


def grow_candidates(
    problem: Problem, rows: NDArray[np.intp], growth: Growth, seed: int
) -> Candidates:
    binned, goal, prices = problem.binned, problem.goal, problem.columns.prices
    grower = Grower(
        binned,
        goal.numbers if goal.kind == NUMBERS else goal.classes,
        len(goal.costs),
        growth,
        rows=rows,
        weights=problem.tree_weights,
        costs=prices - 1 if (prices > 1).any() else None,
        seed=seed,
    )
    tree = grower.run()
    paths = _paths(tree, grower.work.rows, binned)
    return Candidates(tree, paths, _by_promise(tree), *_rows_at_stake(tree, paths, goal))


def _rows_at_stake(tree: Grown, paths: Paths, goal: Goal) -> tuple[Indices, NDArray[np.intp]]:
    """Sorted by class, the rows of a node that have its label are still one stretch."""
    spans = paths.spans.T.astype(np.intp)
    if goal.kind != LABELS:
        return paths.rows, spans
    classes = goal.classes.take(paths.rows).astype(np.min_scalar_type(len(goal.costs)))
    order = classes.argsort(kind="stable")
    keys = classes.take(order).astype(np.intp) * len(order) + order
    labels = tree.totals[1:].argmax(axis=1)
    return paths.rows.take(order), keys.searchsorted(labels * len(order) + spans)


def _paths(tree: Grown, rows: Indices, binned: Binned) -> Paths:
    """The nodes below the root, numbered from 0. `rows` are in the order that growing left them."""
    parents = tree.nodes["parent"][1:]
    splits = tree.nodes[parents]
    tests = np.zeros((len(parents), TEST_WIDTH), np.int32)
    is_set = ~binned.ordered[splits["column"]]
    counts = splits["listed_end"] - splits["listed_start"]
    middles = np.maximum((splits["cut"] + splits["next_bin"] - 1) // 2, splits["cut"])
    tests[:, COLUMN], tests[:, OR_MISSING] = splits["column"], splits["missing_left"]
    tests[:, FORM] = np.where(is_set, AMONG, AT_MOST)
    tests[:, BOUND] = np.where(is_set, counts, np.where(splits["cut"], middles, 0))
    places = splits["listed_start"][:, None] + np.arange(MOST_SET_VALUES)
    if len(tree.listed):
        tests[:, VALUES:] = tree.listed.take(places, mode="clip")
    # A set is kept the shorter way round, and cut short if it is still too long.
    for node in np.flatnonzero(
        is_set & (2 * counts > np.maximum(binned.n_bins[splits["column"]], 4))
    ):
        others = np.flatnonzero(~tree.left_bins(parents[node], binned)[1:]) + 1
        tests[node, FORM], tests[node, BOUND] = NOT_AMONG, len(others)
        tests[node, VALUES : VALUES + len(others)] = others[:MOST_SET_VALUES]
    tests[is_set, BOUND] = np.minimum(tests[is_set, BOUND], MOST_SET_VALUES)
    is_right = splits["first_child"] != np.arange(1, len(tree.nodes))
    tests[:, FORM] ^= is_right
    tests[:, OR_MISSING] ^= is_right
    spans = np.column_stack([tree.nodes["start"][1:], tree.nodes["end"][1:]])
    return Paths(
        tests, (parents - 1).astype(np.int32), np.empty(len(tests)), spans.astype(np.int32), rows
    )


def _by_promise(tree: Grown) -> Integers:
    """The nodes of `_paths`, large and pure ones first."""
    weights: NDArray[np.float64] = tree.nodes["weight"][1:]
    totals = tree.totals[1:]
    if totals.shape[1] == 1:
        promise = weights * (totals[:, 0] - tree.totals[0, 0]) ** 2
    else:
        dislike = constants.MISTAKE_WEIGHT
        promise = (1 + dislike) * totals.max(axis=1, initial=0) - dislike * weights
    return np.argsort(-promise, kind="stable").astype(np.int32)
