"""The criteria over NumPy arrays, for the steps outside the compiled loop.

A cell is a line of sums: rows, weight, then each class's weight or the weighted target.
"""

from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.layout import Floats


def uses_entropy(criterion: str | None) -> bool:
    return criterion in ("entropy", "gain_ratio")


def row_cells(targets: NDArray[Any], n_classes: int, weights: Floats, shares: Floats) -> Floats:
    """A cell for each row. `weights` already counts the row's share."""
    cells = np.zeros((len(targets), 2 + max(n_classes, 1)))
    cells[:, 0], cells[:, 1] = shares, weights
    if n_classes:
        cells[np.arange(len(targets)), targets + 2] = weights
    else:
        cells[:, 2] = weights * targets
    return cells


def purity(cells: Floats, criterion: str) -> Floats:
    """Minus each cell's summed impurity, up to a constant that every split of some rows shares."""
    weights, sums = cells[..., 1], cells[..., 2:]
    if uses_entropy(criterion):
        return _x_log_x(sums).sum(axis=-1) - _x_log_x(weights)
    return (sums * sums).sum(axis=-1) / np.maximum(weights, 1e-300)


def cut_merit(
    whole: Floats, criterion: str, least_rows: float, start: Floats | float = 0.0
) -> Callable[[Floats], Floats]:
    """For `best_gap`: the purity after each cut, given that `start` is already on the left."""

    def merit(below: Floats) -> Floats:
        sides = np.array([start + below, whole - start - below])
        allowed = sides[:, :, 0].min(axis=0) >= least_rows - 1e-9
        return np.where(allowed, purity(sides, criterion).sum(axis=0), -np.inf)

    return merit


def pessimistic_error(errors: Any, rows: Any, confidence: float) -> Floats:
    """The upper confidence limit of an error rate, from errors among more than zero rows.

    It is exact for no errors, Wilson's with a continuity correction from one error on, and a
    straight line between the two.

    >>> pessimistic_error(np.array([0, 1]), np.array([6, 16]), 0.25).round(3).tolist()
    [0.206, 0.155]
    """
    z = -NormalDist().inv_cdf(confidence)
    rate = np.minimum((np.maximum(errors, 1) + 0.5) / rows, 1.0)
    spread = z * np.sqrt(rate * (1 - rate) / rows + (z / (2 * rows)) ** 2)
    wilson = (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)
    none = 1 - confidence ** (1 / rows)
    return none + np.minimum(errors, 1) * (wilson - none)


def pessimistic_variance(
    variance: Any, rows: Any, fitted: Any, confidence: float, unknown: float
) -> Floats:
    """The upper confidence limit of a mean squared error that remains after `fitted` figures.

    Rows too few to show an error get `unknown`. The chi-squared quantile is Wilson and Hilferty's.
    """
    freedom = np.maximum(rows - fitted, 1.0)
    step = 2 / (9 * freedom)
    root = np.maximum(1 - step + NormalDist().inv_cdf(confidence) * np.sqrt(step), 0.05)
    limit = variance * rows / (freedom * root**3)
    return np.where(rows - fitted >= 1, limit, np.maximum(limit, unknown))


def _x_log_x(x: Any) -> Floats:
    return x * np.log2(np.maximum(x, 1e-300)) * (x > 0)
