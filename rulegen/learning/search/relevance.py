"""Which columns have more to do with the target than chance would give.

Each column is tested against the classes by chi-squared: on all the rows, and then within the
leaves of a tree as it grows, since many a column matters only beside others.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search.layout import Integers
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.grower import Grown
from rulegen.trees.jit import lean_kernel, read_only
from rulegen.trees.layout import Floats, Indices

_LEAVES = (1, 2, 4, 8, 16, 32)  # The sizes at which the tree is looked at.
# A number is cut at these shares of its rows: rules often sit in a tail, and more groups would
# blunt the test of a trend.
_CUTS = (0.15, 0.5, 0.85)
_MOST_GROUPS, _MOST_CLASSES = 256, 32  # Further ones share a line, to keep the tables small.
_DOUBTED, _TRUSTED = 2.5, 3.0  # About one column of noise in fifty scores above the first.
_VARIED_SHARE = 0.3
_FALSE_SIGNAL_RATE = 0.004  # For each size of the tree.


class Relevance(NamedTuple):
    """`doubts` run from 0, for a column that surely matters, to 1 for one that looks like noise.

    `has_signal` is whether the best column does better than the best of so many would by chance.
    """

    doubts: Floats
    has_signal: bool


def relevance(binned: Binned, classes: Integers, tree: Grown, rows: Indices) -> Relevance:
    """`tree` was grown best leaf first, and `rows` are in the order that growing left them."""
    scores = _scores(binned, classes, tree, rows)
    doubts = np.interp(scores, (_DOUBTED, _TRUSTED), (1, 0))
    # A column that is nearly constant can neither prove itself nor fit much noise.
    for column in np.flatnonzero(doubts):
        varied = 1 - np.bincount(binned.codes[column]).max() / binned.n_rows
        doubts[column] *= min(varied / _VARIED_SHARE, 1) ** 2
    needed = -NormalDist().inv_cdf(_FALSE_SIGNAL_RATE / max(len(scores), 1))
    return Relevance(doubts, bool(scores.max(initial=0) > needed))


def _scores(binned: Binned, classes: Integers, tree: Grown, rows: Indices) -> Floats:
    """Each column's strongest tie to the classes, in standard deviations above chance."""
    nodes = tree.nodes[: 2 * _LEAVES[-1] - 1]
    links = np.column_stack([nodes[name] for name in ("parent", "first_child", "start", "end")])
    n_classes = min(int(classes.max()) + 1, _MOST_CLASSES)
    n_groups = min(int(binned.n_bins.max(initial=1)), _MOST_GROUPS) + len(_CUTS) + 1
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
    ends = 2 * np.array(_LEAVES)[:, None] - 1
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
    """For each node and column write chi-squared, and its mean and variance over all shuffles.

    The last two are Dawson's (1954), and hold however few rows a cell has. `groups` and `tables`
    are scratch; a table's last line and column hold its totals.
    """
    n_classes = tables.shape[2] - 1
    for column in range(len(codes)):
        line, n_groups = codes[column], min(n_bins[column], _MOST_GROUPS)
        for code in range(n_bins[column]):
            groups[code] = 0 if ordered[column] else code % _MOST_GROUPS
        if ordered[column]:
            for row in rows:
                groups[line[row]] += 1
            known, seen, group = len(rows) - groups[0], 0, 1
            groups[0] = 0
            for code in range(1, n_bins[column]):
                count = groups[code]
                while group <= len(_CUTS) and seen + count / 2 > _CUTS[group - 1] * known:
                    group += 1
                groups[code], seen = group, seen + count
            n_groups = len(_CUTS) + 2
        for node in range(len(links)):
            for group in range(n_groups + 1):
                for label in range(n_classes + 1):
                    tables[node, group, label] = 0.0
        for node in range(len(links) - 1, -1, -1):
            table, parent, child = tables[node], links[node, 0], links[node, 1]
            if child < 0 or child >= len(links):
                for place in range(links[node, 2], links[node, 3]):
                    table[groups[line[rows[place]]], classes[place]] += 1
            for group in range(n_groups):
                for label in range(n_classes):
                    table[group, n_classes] += table[group, label]
                    table[n_groups, label] += table[group, label]
                    if node:
                        tables[parent, group, label] += table[group, label]
            n = float(links[node, 3] - links[node, 2])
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
                moments[node, column, 0] = n * (found - 1)
                moments[node, column, 1] = (r - 1) * (c - 1) * n / (n - 1)
                moments[node, column, 2] = 2 * n / (n - 3) * even + n * n / (n - 1) * u * v
