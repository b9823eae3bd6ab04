"""Where a cut lies among raw values, and the number that is printed for it."""

import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import from_number, pack_microseconds, unpack_microseconds
from rulegen.model import Kind, Value
from rulegen.trees.layout import Floats

# How far from the middle of a gap its threshold may lie, as a share of the gap.
_NEAR_THE_MIDDLE = 0.25
_HALFWAY = 1e-9
_MICROSECONDS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1)


def threshold(low: float, high: float, kind: Kind = Kind.NUMBER, halfway: bool = False) -> Value:
    """The shortest t near the middle of a gap, with low <= t < high, as a value of the kind.

    `low` and `high` are as a column holds them. `halfway` asks for the classic exact middle.

    >>> threshold(20_000, 23_000), threshold(20_000, 23_000, halfway=True)
    (22000.0, 21500.0)
    >>> threshold(0, 11, Kind.DATE)
    datetime.date(1970, 1, 6)
    """
    low, high = float(low), float(high)
    slack = _HALFWAY if halfway else _NEAR_THE_MIDDLE
    if kind is Kind.NUMBER:
        return _shortest_decimal(*_safe_for_singles(*_finite(low, high)), slack)
    if kind is not Kind.TIMESTAMP:
        return from_number(_roundest_time(int(low), int(high), (1,), slack), kind)
    first, last = unpack_microseconds([low, high]).tolist()
    roundest = _roundest_time(first, last, _MICROSECONDS, slack)
    return from_number(float(pack_microseconds(roundest)), kind)


def short_number(number: float, tolerance: float) -> float:
    """The shortest decimal within `tolerance` of a number.

    >>> short_number(1234.567, 1), short_number(0.2, 0.5)
    (1235.0, 0.0)
    """
    if abs(number) <= tolerance:
        return 0.0
    for digits in range(16):
        candidate = float(f"{number:.{digits}e}")
        if abs(candidate - number) <= tolerance:
            return candidate
    return float(number)


class Cuts(NamedTuple):
    """Rows in order of their values, and the places where a cut can part them."""

    values: Floats
    amounts: NDArray[Any]
    running: Floats  # The sums of `amounts` so far.
    ends: NDArray[np.intp]  # The last row below each cut.


def possible_cuts(values: Floats, amounts: NDArray[Any]) -> Cuts:
    """`values` has none missing, and `amounts` a number or a line of numbers for each."""
    order = values.argsort(kind="stable")
    values, amounts = values[order], amounts[order]
    ends = np.flatnonzero(values[1:] != values[:-1])
    return Cuts(values, amounts, amounts.cumsum(axis=0, dtype=np.float64), ends)


def best_gap(
    values: Floats, amounts: NDArray[Any], merit: Callable[[Floats], Floats]
) -> tuple[float, float] | None:
    """The neighbouring values between which to cut, or None if no cut is possible.

    `values`, shape (rows,), has no gaps. `amounts`, shape (rows,) or (rows, n), is summed over
    the rows below each possible cut, and `merit` turns those sums into one figure a cut, minus
    infinity to forbid it. The widest gap wins a tie.

    >>> best_gap(np.array([5.0, 1.0, 2.0, 9.0]), np.array([-1, 1, 1, -1]), lambda sums: sums)
    (2.0, 5.0)
    """
    ascending, _, running, ends = possible_cuts(values, amounts)
    merits = merit(running[ends])
    best = merits.max(initial=-np.inf)
    if best == -np.inf:
        return None
    tied = ends[merits >= best - 1e-12 * abs(best)]
    end = tied[(ascending[tied + 1] / 2 - ascending[tied] / 2).argmax()]
    return float(ascending[end]), float(ascending[end + 1])


def _finite(low: float, high: float) -> tuple[float, float]:
    """A gap that reaches infinity, cut down to the part beside its finite end."""
    largest = sys.float_info.max
    if math.isinf(low) and math.isinf(high):
        return -1.0, 1.0
    if math.isinf(high):
        return low, min(low + max(abs(low), 1.0), largest)
    if math.isinf(low):
        return max(high - max(abs(high), 1.0), -largest), high
    return low, high


def _safe_for_singles(low: float, high: float) -> tuple[float, float]:
    """Narrow a gap between close 4-byte floats, so that it holds however they are widened.

    Such a value may come back as itself or as its shortest decimal, and an engine may round the
    threshold to four bytes.
    """
    size = max(abs(low), abs(high))
    if high - low > size * 1e-6 or size > 3e38:
        return low, high
    below, above = np.float32(low), np.float32(high)
    if float(below) != low or float(above) != high:
        return low, high
    rounds_up = (float(np.nextafter(above, below)) + high) / 2
    narrowed = max(low, float(str(below))), min(rounds_up, float(str(above)))
    return narrowed if narrowed[0] < narrowed[1] else (low, high)


def _shortest_decimal(low: float, high: float, slack: float) -> float:
    middle = low / 2 + high / 2
    candidate = short_number(middle, max(high * slack - low * slack, math.ulp(middle)))
    return next(each for each in (candidate, middle, low) if low <= each < high or each == low)


def _roundest_time(low: int, high: int, units: tuple[int, ...], slack: float) -> int:
    middle = (low + high) // 2
    for unit in units:
        candidate = (middle + unit // 2) // unit * unit
        if abs(candidate - middle) <= (high - low) * slack and low <= candidate < high:
            return candidate
    return low
