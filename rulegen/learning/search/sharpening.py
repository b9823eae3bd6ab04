"""Moving each threshold from the edge of a bin to its best place among all the raw values."""

from dataclasses import replace

import numpy as np

from rulegen.data.table import to_number
from rulegen.learning.coverage import Coverage, passing
from rulegen.learning.search.decoding import Test
from rulegen.model import ColumnCondition, Interval, Range
from rulegen.trees.layout import Floats
from rulegen.trees.thresholds import threshold

_FEWEST_BINS_AROUND = 3
_SHARE_OF_BINS_AROUND = 1 / 12
_NEAR_ROWS = 6
_MOST_CROSSING = 3  # The loss left across a boundary, for each unit that moving there saves.
_TIE_BREAK = 1e-3


def sharpened_test(
    coverage: Coverage, index: int, tests: list[Test], place: int, is_blurred: bool
) -> ColumnCondition:
    """A test of the rule at `index`, with its threshold moved if the rows near it ask for that.

    A threshold learned from blurred rows moves only to a boundary that few nearby rows cross.
    """
    condition, bins, cut = tests[place]
    if not isinstance(condition, Range):
        return condition
    around = (
        max(int(_SHARE_OF_BINS_AROUND * bins.count), _FEWEST_BINS_AROUND)
        if is_blurred
        else _FEWEST_BINS_AROUND - 1
    )
    lowest = bins.highs[cut - around] if cut > around else -np.inf
    highest = bins.lows[cut + around + 1] if cut + around + 1 < bins.count else np.inf
    table = coverage.examples.table
    column = table.columns[condition.input].values
    rows = np.flatnonzero((column >= lowest) & (column <= highest) & (coverage.first >= index))
    rows = passing([test.condition for test in tests if test is not tests[place]], table, rows)
    rows = rows[column[rows].argsort(kind="stable")]
    gains = _gains(coverage, index, rows)
    is_upper = condition.interval.low is None
    now = to_number(condition.interval.bounds[0])
    gap = _best_gap(column[rows], gains if is_upper else -gains, now, is_blurred)
    if gap is None:
        return condition
    bound = threshold(*gap, bins.column.kind)
    return replace(condition, interval=Interval(high=bound) if is_upper else Interval(low=bound))


def _gains(coverage: Coverage, index: int, rows: np.ndarray) -> Floats:
    """Where the next rule would answer the same, a row still counts a little for being right."""
    own = coverage.losses(rows, index)
    gains = coverage.gains(index, rows)
    return np.where(gains == 0, _TIE_BREAK * np.where(own > 0, -1.0, 1.0), gains)


def _best_gap(
    values: Floats, gains_below: Floats, now: float, only_if_sharp: bool
) -> tuple[float, float] | None:
    """The two values between which every cut is as good as the best, within the noise there."""
    ends = np.flatnonzero(values[1:] != values[:-1])
    if not len(ends):
        return None
    running = gains_below.cumsum()
    merits = running[ends]
    best = int(merits.argmax())
    current = np.searchsorted(values, now, "right")
    merit_now = running[current - 1] if current else 0.0
    if merits[best] < merit_now:
        return None
    end = ends[best] + 1
    near = gains_below[max(end - _NEAR_ROWS, 0) : end + _NEAR_ROWS]
    crossing = gains_below[end:].clip(0).sum() - gains_below[:end].clip(None, 0).sum()
    if only_if_sharp and crossing > _MOST_CROSSING * (merits[best] - merit_now):
        return None
    noise = np.abs(near).mean() if crossing else 0.0
    worse = np.flatnonzero(merits < merits[best] - noise)
    first = worse[worse < best].max(initial=-1) + 1
    last = worse[worse > best].min(initial=len(ends)) - 1
    return float(values[ends[first]]), float(values[ends[last] + 1])
