"""The best test on each column, read from histograms of the residuals as a tree reads a split."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.space import Space, Test
from rulegen.learning.row_sets import as_flags, as_number
from rulegen.trees.jit import helper, lean_kernel
from rulegen.trees.layout import Floats

_ROUNDING = 1e-12  # A gain or a curvature below this is none.


class Splits(NamedTuple):
    """The best split of each column under each of some rules, shape (rules, columns).

    It parts a column's first `cuts` bins from the rest, and `with_gaps` if the gaps join them.
    Categories come in the `order` of their cells, shape (rules, set cells).
    """

    gains: Floats
    cuts: NDArray[np.int64]
    with_gaps: NDArray[np.bool_]
    order: NDArray[np.int64]


class Splitter:
    """The bins of all columns are cells in one run, in which a column's gaps come first."""

    def __init__(self, space: Space, ridge: float) -> None:
        self.space, self.ridge = space, ridge
        counts = np.array(space.counts)
        self.starts = np.r_[0, counts.cumsum()]
        columns = np.arange(len(counts)).repeat(counts)
        self._is_set = ~space.is_ordered & (counts > 3)  # Two values need no sorting.
        is_value = np.arange(len(columns)) > self.starts[columns]
        self._set_cells = np.flatnonzero(self._is_set[columns] & is_value)
        self._set_columns = columns[self._set_cells]
        is_rare = np.concatenate([*map(as_flags, space.rare, space.counts, strict=True)])
        self._may_be_listed = ~is_rare[self._set_cells]
        self._charges = np.concatenate(space.charges)
        self._directions = np.array([each or (0, 0) for each in space.directions], np.int64)

    def __call__(self, residuals: Floats, curvatures: Floats, noise: float) -> Splits:
        """From sums of shape (rules, cells), which it overwrites."""
        one_column, sets = slice(self.starts[1]), self._set_cells
        totals = curvatures[:, one_column].sum(axis=1) + _ROUNDING
        residuals -= curvatures * (residuals[:, one_column].sum(axis=1) / totals)[:, None]
        # The best set is a run of the categories in order of their mean residual. The arctangent
        # lies within 2 of 0, so that one sort serves all columns.
        means = np.arctan(residuals[:, sets] / (curvatures[:, sets] + self.ridge))
        order = np.argsort(means * self._may_be_listed + 4 * self._set_columns, kind="stable")
        moved = sets[order] + residuals.shape[1] * np.arange(len(order))[:, None]
        residuals[:, sets], curvatures[:, sets] = residuals.take(moved), curvatures.take(moved)
        shape = len(order), len(self.space.counts)
        found = Splits(np.empty(shape), np.empty(shape, np.int64), np.empty(shape, np.bool_), order)
        columns = self.starts, noise * self._charges, self._directions
        _scan(residuals, curvatures, totals, *columns, self.ridge, *found[:3])
        return found

    def test(self, splits: Splits, place: int, column: int) -> Test:
        cut = int(splits.cuts[place, column])
        bins = (2 << cut) - 2
        if self._is_set[column]:
            first = self._set_columns.searchsorted(column)
            flags = np.zeros(self.space.counts[column], np.bool_)
            flags[splits.order[place, first : first + cut] - first + 1] = True
            bins = as_number(flags)
        return self.space.test(column, bins | bool(splits.with_gaps[place, column]))


@helper
def _gain(residual: float, curvature: float, total: float, ridge: float) -> float:
    return residual * residual * total / (2 * (curvature * (total - curvature) + ridge * total))


@lean_kernel
def _scan(
    residuals: Floats,
    curvatures: Floats,
    totals: Floats,
    starts: NDArray[np.int64],
    charges: Floats,
    directions: NDArray[np.int64],
    ridge: float,
    gains: Floats,
    cuts: NDArray[np.int64],
    with_gaps: NDArray[np.bool_],
) -> None:
    for rule in range(len(totals)):
        total = totals[rule]
        for column in range(len(directions)):
            start, count = starts[column], starts[column + 1] - starts[column]
            gaps_residual, gaps_curvature = residuals[rule, start], curvatures[rule, start]
            residual, curvature, best = 0.0, 0.0, -np.inf
            for cut in range(count):
                if cut:
                    residual += residuals[rule, start + cut]
                    curvature += curvatures[rule, start + cut]
                apart = _gain(residual, curvature, total, ridge)
                joined = _gain(residual + gaps_residual, curvature + gaps_curvature, total, ridge)
                rising, missing = directions[column, 0], directions[column, 1]
                if rising and 0 < cut < count - 1:  # A direction rules out some tests.
                    apart *= residual * rising <= 0 and rising * missing != -1
                    joined *= (residual + gaps_residual) * rising <= 0 and rising * missing != 1
                gain = joined if joined > apart else apart
                gain = gain - charges[start + cut] if gain > _ROUNDING else -np.inf
                if gain >= best:
                    best, cuts[rule, column] = gain, cut
                    # Where it makes no difference, gaps go with the larger side.
                    is_tie = joined == apart
                    with_gaps[rule, column] = 2 * curvature > total if is_tie else joined > apart
            gains[rule, column] = best
