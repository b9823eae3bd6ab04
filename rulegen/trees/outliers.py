"""Values so far from all the others that they are taken for slips, such as 8500 for 85.

Squared error lets one of them outweigh a whole table. A long tail is no such thing, so the test
is for a gap: no multiple of a standard deviation or a quartile range would spare real prices.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.layout import Floats

# In ranges of all the other values. A misplaced decimal point usually passes it, and of a thousand
# values with an exponential tail none ever does.
_GAP = 2.0
_FEWEST_VALUES = 10  # Fewer say little of their range.
# At each end: one, and one more for each thousand values, but fewer than would earn a rule.
_VALUES_PER_OUTLIER, _MOST_OUTLIERS = 1_000, 4


def most_outliers(n_values: int) -> int:
    return min(1 + n_values // _VALUES_PER_OUTLIER, _MOST_OUTLIERS)


def usual_range(values: Floats) -> tuple[float, float]:
    """The least and the greatest value that is no outlier. Gaps are skipped.

    >>> usual_range(np.array([*range(30, 200), 8500.0]))
    (30.0, 199.0)
    """
    ordered = np.sort(values[~np.isnan(values)])
    if len(ordered) < _FEWEST_VALUES:
        return -math.inf, math.inf
    most = most_outliers(len(ordered))
    lows, highs = ordered[most::-1].tolist(), ordered[-1 - most :].tolist()
    low, high = lows[0], highs[0]
    if low == high:  # A rare value in a constant column is all that the column says.
        return lows[-1], highs[-1]
    # Work outwards, as each value that is accepted widens the range for the next.
    for below, above in zip(lows[1:], highs[1:], strict=True):
        reach = _GAP * (high - low)
        low = below if low - below <= reach else low
        high = above if above - high <= reach else high
    return low, high


def is_usual(values: Floats) -> NDArray[np.bool_]:
    low, high = usual_range(values)
    return (low <= values) & (values <= high)
