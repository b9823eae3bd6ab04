"""Why each test was chosen: what every column would have gained at its node."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.table import Column
from rulegen.model import Condition, Value
from rulegen.trees import criteria
from rulegen.trees.layout import Floats
from rulegen.trees.learner import TreeLearner
from rulegen.trees.thresholds import threshold
from rulegen.trees.tree import Router, Tree, Visit, visit_weights

MOST_CUTS_LISTED = 8


@dataclass(frozen=True)
class ColumnTrace:
    """A column's best test at a node.

    Tests compete on `merit`: the gain less `penalty`, then as a ratio if that is the criterion,
    then discounted by cost. It is None if the gain is too low, or for gain ratio below average.
    `cuts` has a number column's best candidate thresholds, in order, each with its gain.
    """

    column: str
    gain: float
    split_information: float
    gain_ratio: float
    penalty: float
    merit: float | None
    cuts: tuple[tuple[Value, float], ...]


@dataclass(frozen=True)
class NodeTrace:
    """One node, the columns of its test, and each column that offered one.

    `impurity` and the gains are by the tree's criterion: bits for entropy and gain ratio.
    """

    path: tuple[Condition, ...]
    rows: float
    impurity: float
    chosen: tuple[str, ...]
    columns: tuple[ColumnTrace, ...]
    weighted_sum_gain: float | None


def trace(learner: TreeLearner, tree: Tree) -> list[NodeTrace]:
    """The figures at the root and at each test of a tree that the learner made, in order."""
    paths: dict[int, tuple[Condition, ...]] = {0: ()}
    traced, router = [], Router(tree, learner.examples.table)
    for visit, _ in router.descend():
        path, node = paths.pop(visit.node), tree.nodes[visit.node]
        branches = {child: each for child in node.children if (each := tree.nodes[child].condition)}
        paths |= {child: (*path, condition) for child, condition in branches.items()}
        if branches or not path:
            impurity, columns = _scored(learner, visit)
            chosen = branches[node.children[0]].inputs if branches else ()
            gain = _gain(learner, router.step(visit)[0]) if len(chosen) > 1 else None
            traced.append(NodeTrace(path, node.rows, impurity, chosen, columns, gain))
    return traced


def _scored(learner: TreeLearner, visit: Visit) -> tuple[float, tuple[ColumnTrace, ...]]:
    """Run the grower's own search on a node's rows, and stop it before it divides them."""
    growth = replace(learner.growth(0), max_depth=None, max_leaves=2)
    grower = learner.grower(growth, visit.rows)
    grower.work.shares[:] = visit.shares[: len(grower.work.shares)]
    grower.control["steered"] = True
    root = grower.run(lambda: grower.control.__setitem__("chosen", -1)).nodes[0]
    unit = learner.impurity_unit
    best: dict[str, ColumnTrace] = {}
    for bins, found in zip(learner.binned.bins, grower.work.columns, strict=True):
        name, gain = bins.column.name, max(float(found["gain"]), 0.0) * unit
        if found["gain"] > -np.inf and (name not in best or gain > best[name].gain):
            spread, penalty = float(found["split_information"]), float(found["penalty"]) * unit
            cuts = _cuts(learner, bins.column, visit) if bins.takes_ranges else ()
            merit = float(found["merit"]) * unit if found["merit"] > -np.inf else None
            best[name] = ColumnTrace(name, gain, spread, gain / spread, penalty, merit, cuts)
    return float(root["impurity"]) * unit, tuple(best.values())


def _cuts(learner: TreeLearner, column: Column, visit: Visit) -> tuple[tuple[Value, float], ...]:
    """The candidates lie between neighbouring known values where the target changes."""
    values, weights = column.values[visit.rows], visit_weights(learner.examples, visit)
    known = values.argsort()[: np.count_nonzero(values == values)]
    if len(known) < 2:
        return ()
    values, targets = values[known], learner.examples.target.values[visit.rows[known]]
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    least, most = np.minimum.reduceat(targets, starts), np.maximum.reduceat(targets, starts)
    ends = starts[1:][(least[1:] != most[:-1]) | (most[1:] != least[:-1])] - 1
    cells = _cells(learner, visit.rows[known], visit.shares[known])
    gains = _gains(cells.cumsum(axis=0), ends, str(learner.options.criterion)) / weights.sum()
    halfway = learner.options.thresholds == "halfway"
    return tuple(
        (threshold(values[ends[at]], values[ends[at] + 1], column.kind, halfway), float(gains[at]))
        for at in sorted(np.argsort(-gains, kind="stable")[:MOST_CUTS_LISTED])
    )


def _gain(learner: TreeLearner, sides: list[Visit]) -> float:
    """What a two-way test gains."""
    rows, shares = (np.concatenate(part) for part in list(zip(*sides, strict=True))[1:])
    running, end = _cells(learner, rows, shares).cumsum(axis=0), np.array([len(sides[0].rows) - 1])
    return float(_gains(running, end, str(learner.options.criterion))[0] / running[-1, 1])


def _cells(learner: TreeLearner, rows: np.ndarray, shares: Floats) -> Floats:
    targets = learner.examples.target.values[rows]
    weights = visit_weights(learner.examples, Visit(0, rows, shares))
    centred = targets if learner.n_classes else targets - targets[0]
    return criteria.row_cells(centred, learner.n_classes, weights, shares)


def _gains(running: Floats, ends: np.ndarray, criterion: str) -> Floats:
    after = criteria.cut_merit(running[-1], criterion, 0)(running[ends])
    return np.maximum(after - criteria.purity(running[-1], criterion), 0.0)
