"""Moving a threshold from the edge of a bin to its best place among all the raw values."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from rulegen.data.table import to_number
from rulegen.learning.coverage import Coverage
from rulegen.learning.row_sets import Rows
from rulegen.learning.search import constants
from rulegen.model import Condition, Interval, Kind, Range, Value, of_type
from rulegen.trees.binning import Bins
from rulegen.trees.thresholds import Cuts, possible_cuts, threshold


def with_best_threshold(
    coverage: Coverage, index: int, condition: Range, bins: Bins, cut: int, is_jittered: bool
) -> Range:
    """A test of the rule at `index`, with its one bound moved if the rows near it ask for that.

    `cut` is the last bin below the bound as the search placed it.
    A threshold learned from jittered rows moves only to a boundary that few nearby rows cross.
    """
    around = constants.BINS_AROUND
    lowest = bins.highs[cut - around] if cut > around else -np.inf
    highest = bins.lows[cut + around + 1] if cut + around + 1 < bins.count else np.inf
    column = coverage.examples.table.columns[condition.input].values
    rows = _at_stake(coverage, index, coverage.rules[index].conditions, condition, lowest, highest)
    gains = coverage.losses(rows, coverage.without(index, rows)) - coverage.losses(rows, index)
    now = to_number(condition.interval.bounds[0])
    cuts = possible_cuts(column[rows], gains if condition.interval.low is None else -gains)
    gap = _near_best_stretch(cuts, now, is_jittered)
    return condition if gap is None else _moved(condition, threshold(*gap, bins.column.kind))


def with_rounder_thresholds(coverage: Coverage) -> Coverage:
    """Long thresholds shortened, where that leaves every row with the rule that it had.

    A bin's edge lies between neighbours among all rows, but only a few of them reach a rule.
    """
    table, conditions = coverage.examples.table, [list(r.conditions) for r in coverage.rules]
    for index, tests in enumerate(conditions):
        for place, test in of_type(Range, tests).items():
            if table.columns[test.input].kind is not Kind.NUMBER:
                continue
            now, column = test.interval.bounds[0], table.columns[test.input].values
            if _digits(now) <= constants.ROUND_DIGITS:
                continue
            low, high = sorted(now * (1 + side * constants.ROUNDING_SHARE) for side in (-1, 1))
            values = column[_at_stake(coverage, index, tests, test, low, high)]
            gap = values[values <= now].max(initial=low), values[values > now].min(initial=high)
            if np.isfinite(gap).all() and _digits(bound := threshold(*gap)) < _digits(now):
                tests[place] = _moved(test, bound)
    return coverage.with_conditions(conditions)


def _moved(test: Range, bound: Value) -> Range:
    span = Interval(high=bound) if test.interval.low is None else Interval(low=bound)
    return Range(test.operand, span, test.or_missing)


def _at_stake(
    coverage: Coverage, index: int, tests: Sequence[Condition], test: Range, low: float, high: float
) -> Rows:
    """The rows that one test of a rule would alone admit or bar, as it moves between two values."""
    sets, column = coverage.sets, coverage.examples.table.columns[test.input].values
    admitted = sets.mask(sets.matching(each for each in tests if each is not test))
    rows = (admitted & (coverage.first >= index)).nonzero()[0]
    values = column[rows]
    return rows[(values >= low) & (values <= high)]


def _digits(number: object) -> int:
    return len(Decimal(str(number)).normalize().as_tuple().digits)


def _near_best_stretch(cuts: Cuts, now: float, only_if_sharp: bool) -> tuple[float, float] | None:
    """The two values between which every cut is as good as the best, within the noise there."""
    values, gains_below, running, ends = cuts
    if not len(ends):
        return None
    merits = running[ends]
    best = int(merits.argmax())
    current = np.searchsorted(values, now, "right")
    merit_now = running[current - 1] if current else 0.0
    if merits[best] < merit_now:
        return None
    end = ends[best] + 1
    near = gains_below[max(end - constants.NEAR_ROWS, 0) : end + constants.NEAR_ROWS]
    crossing = gains_below[end:].clip(0).sum() - gains_below[:end].clip(None, 0).sum()
    if only_if_sharp and crossing > constants.MOST_CROSSING * (merits[best] - merit_now):
        return None
    noise = np.abs(near).mean() if crossing else 0.0
    worse = np.flatnonzero(merits < merits[best] - noise)
    first = worse[worse < best].max(initial=-1) + 1
    last = worse[worse > best].min(initial=len(ends)) - 1
    return float(values[ends[first]]), float(values[ends[last] + 1])
