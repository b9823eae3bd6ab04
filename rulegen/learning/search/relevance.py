"""Which columns have more to do with the target than chance would give.

Each column is tested against the classes by chi-squared: on all the rows, and then within the
leaves of a tree as it grows, since many a column matters only beside others.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import Integers
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.grower import Grown
from rulegen.trees.jit import helper, lean_kernel, read_only
from rulegen.trees.layout import Floats, Indices


class Relevance(NamedTuple):
    """`doubts` run from 0, for a column that surely matters, to 1 for one that looks like noise.

    `has_signal` is whether the best column does better than the best of so many would by chance.
    """

    doubts: Floats
    has_signal: bool


def relevance(binned: Binned, classes: Integers, tree: Grown, rows: Indices) -> Relevance:
    """`tree` was grown best leaf first, and `rows` are in the order that growing left them."""
    scores = _scores(binned, classes, tree, rows)
    doubts = np.interp(scores, (constants.DOUBTED_SCORE, constants.TRUSTED_SCORE), (1, 0))
    for column in np.flatnonzero(doubts):
        varied = 1 - np.bincount(binned.codes[column]).max() / binned.n_rows
        doubts[column] *= min(varied / constants.VARIED_SHARE, 1) ** 2
    needed = -NormalDist().inv_cdf(constants.FALSE_SIGNAL_RATE / max(len(scores), 1))
    return Relevance(doubts, bool(scores.max(initial=0) > needed))


def _scores(binned: Binned, classes: Integers, tree: Grown, rows: Indices) -> Floats:
    """Each column's strongest tie to the classes, in standard deviations above chance."""
    nodes = tree.nodes[: 2 * constants.TREE_SIZES[-1] - 1]
    links = np.column_stack([nodes["parent"], nodes["first_child"], nodes["start"], nodes["end"]])
    n_classes = min(int(classes.max()) + 1, constants.MOST_TESTED_CLASSES)
    n_groups = (
        min(int(binned.n_bins.max(initial=1)), constants.MOST_GROUPS)
        + len(constants.GROUP_CUTS)
        + 1
    )
    moments = np.zeros((len(nodes), len(binned.bins), 3))
    _test_nodes(
        read_only(binned.codes, np.uint16),
        binned.n_bins,
        binned.ordered,
        (classes[rows] % n_classes).astype(np.int32),
        rows,
        links,
        np.empty(binned.n_bins.max(initial=1), np.int32),
        np.empty((len(nodes), n_groups + 1, n_classes + 1)),
        moments,
    )
    ends = 2 * np.array(constants.TREE_SIZES)[:, None] - 1
    children = nodes["first_child"]
    is_leaf = (np.arange(len(nodes)) < ends) & ((children < 0) | (children >= ends))
    found, mean, variance = np.einsum("ln,ncm->mlc", is_leaf, moments)
    # Wilson and Hilferty's cube root makes a chi-squared of this mean and variance normal.
    mean = np.maximum(mean, 1e-9)
    spread = np.maximum(variance / (9 * mean**2), 1e-9)
    scores = (np.cbrt(found / mean) - 1 + spread) / np.sqrt(spread)
    return np.where(variance > 1e-9, scores, 0.0).max(axis=0)


@lean_kernel
def _test_nodes(
    codes: Codes,
    n_bins: NDArray[np.int64],
    ordered: NDArray[np.bool_],
    classes: Integers,
    rows: Indices,
    links: Integers,
    groups: Integers,
    tables: Floats,
    moments: Floats,
) -> None:
    """Count groups against classes, from the leaves up, and test each node's table in each column.

    `classes` are in the order of `rows`. `groups` and `tables` are scratch.
    """
    n_classes = tables.shape[2] - 1
    for column in range(len(codes)):
        line = codes[column]
        n_groups = _group_bins(line, rows, ordered[column], groups[: n_bins[column]])
        for node in range(len(links)):
            for group in range(n_groups + 1):
                for label in range(n_classes + 1):
                    tables[node, group, label] = 0.0
        for node in range(len(links) - 1, -1, -1):
            table, parent, child = tables[node], links[node, 0], links[node, 1]
            start, end = links[node, 2], links[node, 3]
            if child < 0 or child >= len(links):
                for place in range(start, end):
                    table[groups[line[rows[place]]], classes[place]] += 1
            for group in range(n_groups):
                for label in range(n_classes):
                    table[group, n_classes] += table[group, label]
                    table[n_groups, label] += table[group, label]
                    if node:
                        tables[parent, group, label] += table[group, label]
            _chi_squared(table[: n_groups + 1], float(end - start), moments[node, column])


@helper
def _group_bins(codes: Codes, rows: Indices, is_ordered: bool, groups: Integers) -> int:
    """Write the group of each bin, and return how many there may be. Missing values are group 0."""
    for code in range(len(groups)):
        groups[code] = 0 if is_ordered else code % constants.MOST_GROUPS
    if not is_ordered:
        return min(len(groups), constants.MOST_GROUPS)
    for row in rows:
        groups[codes[row]] += 1
    cuts, known, seen, group = constants.GROUP_CUTS, len(rows) - groups[0], 0, 1
    groups[0] = 0
    for code in range(1, len(groups)):
        count = groups[code]
        while group <= len(cuts) and seen + count / 2 > cuts[group - 1] * known:
            group += 1
        groups[code], seen = group, seen + count
    return len(cuts) + 2


@helper
def _chi_squared(table: Floats, n: float, moments: Floats) -> None:
    """Write the statistic, then its exact mean and variance over all shuffles of the classes.

    Unlike the usual distribution, those hold however few rows a cell has. The table counts `n`
    rows, and has its totals in its last line and column.
    """
    n_groups, n_classes = table.shape[0] - 1, table.shape[1] - 1
    r, c, by_group, by_class, found = 0.0, 0.0, 0.0, 0.0, 0.0
    for label in range(n_classes):
        total = table[n_groups, label]
        if total:
            c, by_class = c + 1, by_class + n / total
            for group in range(n_groups):
                cell = table[group, label]
                if cell:
                    found += cell * cell / (total * table[group, n_classes])
    for group in range(n_groups):
        total = table[group, n_classes]
        if total:
            r, by_group = r + 1, by_group + n / total
    if n > 3 and r > 1 and c > 1:
        u, v = (by_group - r * r) / (n - 2), (by_class - c * c) / (n - 2)
        even = ((r - 1) * (n - r) / (n - 1) - u) * ((c - 1) * (n - c) / (n - 1) - v)
        moments[0] = n * (found - 1)
        moments[1] = (r - 1) * (c - 1) * n / (n - 1)
        moments[2] = 2 * n / (n - 3) * even + n * n / (n - 1) * u * v
