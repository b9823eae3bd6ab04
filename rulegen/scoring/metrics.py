"""The formulas behind an evaluation."""

from math import isfinite, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

Span = tuple[float, float]

_Z_95 = 1.959963984540054


def ratio(part: Any, whole: Any) -> float | None:
    """The quotient, or None where there is none."""
    quotient = float(part) / float(whole) if part is not None and whole else None
    return quotient if quotient is not None and isfinite(quotient) else None


def standard_error(losses: NDArray[np.float64]) -> float:
    """Of the sum of some rows' losses, most of which are near zero."""
    return sqrt(np.square(losses).sum())  # A dot product would wake BLAS's threads.


def share_interval(hits: float, rows: int) -> Span | None:
    """Wilson's 95% interval of a share.

    >>> [round(bound, 3) for bound in share_interval(8, 10)]
    [0.49, 0.943]
    """
    if not rows:
        return None
    square = _Z_95**2
    middle = (hits + square / 2) / (rows + square)
    reach = _Z_95 * sqrt(hits * (rows - hits) / rows + square / 4) / (rows + square)
    low = max(0.0, middle - reach) if hits else 0.0
    high = min(1.0, middle + reach) if hits < rows else 1.0
    return low, high


def mean_interval(mean: float, spread: float, rows: int) -> Span | None:
    """Student's 95% interval of a mean, given the sum of squares about it.

    >>> [round(bound, 2) for bound in mean_interval(3.0, 10.0, 5)]
    [1.04, 4.96]
    """
    freedom = rows - 1
    if freedom < 1 or not isfinite(spread):
        return None
    # Student's quantile: exact for one and two degrees of freedom, then a series within 0.3%.
    series = (
        _Z_95 + 2.3723 / freedom + 2.8225 / freedom**2 + 2.5558 / freedom**3 + 1.59 / freedom**4
    )
    reach = {1: 12.706, 2: 4.303}.get(freedom, series) * sqrt(spread / freedom / rows)
    return mean - reach, mean + reach


def auc(scores: NDArray[Any], positives: NDArray[Any], negatives: NDArray[Any]) -> float | None:
    """The chance that a positive row outscores a negative one, from the rows at each score.

    >>> auc(np.array([0.9, 0.2]), np.array([3, 1]), np.array([1, 3]))
    0.75
    """
    _, rank = np.unique(scores, return_inverse=True)
    above, below = np.bincount(rank, positives), np.bincount(rank, negatives)
    return ratio(above @ (np.cumsum(below) - below / 2), above.sum() * below.sum())


def ks(scores: NDArray[Any], positives: NDArray[Any], negatives: NDArray[Any]) -> float | None:
    """Kolmogorov-Smirnov: the widest gap between the two classes' shares above a score.

    >>> ks(np.array([0.9, 0.2]), np.array([3, 1]), np.array([1, 3]))
    0.5
    """
    if not positives.any() or not negatives.any():
        return None
    _, rank = np.unique(scores, return_inverse=True)
    gaps = np.bincount(rank, positives / positives.sum() - negatives / negatives.sum())
    return float(np.abs(np.cumsum(gaps)).max())


def log_loss(
    chances: NDArray[Any], positives: NDArray[Any], negatives: NDArray[Any]
) -> float | None:
    """The mean surprise of a row, in nats; None if one was given no chance at all."""
    rows, given = np.concatenate([positives, negatives]), np.concatenate([chances, 1 - chances])
    with np.errstate(divide="ignore"):
        return ratio(-rows[rows > 0] @ np.log(given[rows > 0]), rows.sum())


def stability_index(before: NDArray[Any], now: NDArray[Any]) -> float:
    """The population stability index of two sets of counts; half a row stands in for none."""
    used = (before > 0) | (now > 0)
    old, new = (np.maximum(each[used], 0.5) / each.sum() for each in (before, now))
    return float((new - old) @ np.log(new / old))


def shares_differ(hits: float, rows: int, other_hits: int, other_rows: int, z: float = 3.0) -> bool:
    """Whether two shares are `z` standard errors apart, by the G-test, which suits rare events.

    >>> shares_differ(5, 5000, 2, 100), shares_differ(5, 5000, 6, 100)
    (False, True)
    """
    if not rows or not other_rows:
        return False
    excess = hits - rows * (hits + other_hits) / (rows + other_rows)
    slack = max(-0.5, min(excess, 0.5))  # Yates's correction, for small counts.
    first, second = hits - slack, other_hits + slack
    return _g(np.array([[first, rows - first], [second, other_rows - second]])) > z * z


def spreads_differ(before: NDArray[Any], now: NDArray[Any], z: float) -> bool:
    """The same of two sets of counts, by Wilson and Hilferty's cube root of chi squared."""
    freedom = int(np.count_nonzero(before + now)) - 1
    if freedom < 1:
        return False
    variance = 2 / (9 * freedom)
    return _g(np.array([before, now])) > freedom * (1 - variance + z * sqrt(variance)) ** 3


def _g(counts: NDArray[Any]) -> float:
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    filled = counts > 0
    return float(2 * counts[filled] @ np.log(counts[filled] / expected[filled]))
