"""A node's values, cut into cells that no condition tells apart.

A set of cells is an int with one bit for each. Bit 0 is the missing value, where there can be one.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import reduce
from itertools import chain, count
from operator import or_
from typing import Any, Self

from rulegen.model import Interval, Kind, Value
from rulegen.model.rules import TICKS

MISSING = 1
UNSEEN_TEXT = "(other)"

# The least value, the greatest, and one to show where any will do.
_LANDMARKS: dict[Kind, tuple[Any, Any, Any]] = {
    Kind.NUMBER: (-math.inf, math.inf, 0.0),
    Kind.DATE: (date.min, date.max, date(2000, 1, 1)),
    Kind.TIMESTAMP: (datetime.min, datetime.max, datetime(2000, 1, 1)),
}


def runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of set bits, lowest first.

    >>> list(runs(0b1101))
    [(0, 1), (2, 4)]
    """
    edges, bits = [], bits ^ (bits << 1)
    while bits:  # The highest bit is the quickest to find and clear.
        edges.append(bits.bit_length() - 1)
        bits ^= 1 << edges[-1]
    return zip(edges[::-2], edges[-2::-2], strict=True)


def members(bits: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    while bits:
        bit = bits & -bits
        yield bit.bit_length() - 1
        bits ^= bit


def lowest(bits: int) -> int:
    return (bits ^ (bits - 1)).bit_length() - 1 if bits else -1


class _Axis:
    """The `odd` cells are those that an example should avoid."""

    every: int
    odd = MISSING

    def cell(self, value: Any) -> int:
        raise NotImplementedError

    def cells(self, values: Iterable[Any]) -> int:
        return reduce(or_, map(self.cell, values), 0)


class ListedAxis(_Axis):
    """A cell for each of some values. The last takes all others too."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.values: list[Value | None] = [None, *dict.fromkeys(values)]
        self._places = {value: cell for cell, value in enumerate(self.values)}
        self.every = (1 << len(self.values)) - 1

    @classmethod
    def of_categories(cls, named: Collection[Value], known: Sequence[str]) -> Self:
        """Those that are named and a spare one. Any outside a `known` list is odd."""
        spares = chain(known, (UNSEEN_TEXT + "'" * primes for primes in count()))
        axis = cls([*named, next(spare for spare in spares if spare not in named)])
        axis.odd |= axis.cells(set(axis.values) - set(known)) if known else 0
        return axis

    def cell(self, value: Value | None) -> int:
        return 1 << self._places.get(value, len(self.values) - 1)

    def ends(self, cells: int) -> tuple[Any, ...]:
        """These values have no order, so the ends say only whether there is one."""
        return (self.values[1],) * 2 if cells & ~MISSING else ()

    def pick(self, cells: int, near: Any = None) -> Value | None:
        """The first value in the cells: no category is nearer than another."""
        return self.values[lowest(cells)]

    def distance(self, value: Any, other: Any) -> float:
        return 1.0


class OrderedAxis(_Axis):
    """Numbers, dates or timestamps: each cell runs from its start to just below the next.

    Every value has a next one, so `x > t` is `x >= next(t)` and no cell is empty.
    """

    def __init__(self, kind: Kind, spans: Sequence[Interval], named: Iterable[Value] = ()) -> None:
        self.kind = kind
        self._least, self._most, typical = _LANDMARKS[kind]
        bounds = sorted(bound for span in spans for bound in span.bounds)
        self.has_bounds = bool(bounds)
        self._typical = bounds[len(bounds) // 2] if bounds else typical
        if kind is Kind.NUMBER and self._typical % 1 == 0.5:  # It parts whole numbers.
            self._typical -= 0.5
        points = [Interval(value, value, low_closed=True) for value in named]
        cuts = {cut for span in (*spans, *points) for cut in self._cuts(span)}
        self._starts = sorted((cuts | {self._least}) - {None})
        self.every = (2 << len(self._starts)) - 1

    def _step(self, value: Any, direction: int) -> Any:
        if self.kind is Kind.NUMBER:
            return math.nextafter(value, direction * math.inf)
        return value + direction * TICKS[self.kind]

    def _cuts(self, span: Interval) -> tuple[Any, Any]:
        """The first value in the interval and the first one past it; None is past all values."""

        def after(value: Any) -> Any:
            return None if value == self._most else self._step(value, 1)

        low = self._least if span.low is None else span.low if span.low_closed else after(span.low)
        return low, after(span.high) if span.high is not None and span.high_closed else span.high

    def within(self, span: Interval) -> int:
        start, stop = (
            len(self._starts) if cut is None else bisect_left(self._starts, cut)
            for cut in self._cuts(span)
        )
        return max((2 << stop) - (2 << start), 0)

    def cell(self, value: Any) -> int:
        return 1 << (0 if value is None else bisect_right(self._starts, value))

    def between(self, low: Any, high: Any) -> int:
        """The cells that hold any value from one to the other, which need not be thresholds."""
        return 2 * self.cell(high) - self.cell(low)

    def spans(self, cells: int) -> list[tuple[Any, Any]]:
        """The first and last value of each unbroken stretch of the cells."""
        total = len(self._starts)
        return [
            (
                self._starts[start],
                self._step(self._starts[stop], -1) if stop < total else self._most,
            )
            for start, stop in runs((cells & self.every) >> 1)
        ]

    def ends(self, cells: int) -> tuple[Any, ...]:
        """The least and the greatest value in the cells, if there is any."""
        if not (cells := cells & ~MISSING):
            return ()
        return self.spans((1 << cells.bit_length()) - (cells & -cells))[0]

    def on_grid(self, start: int, step: int) -> int:
        """The cells that hold a number which is some whole steps from a start."""
        found = 0
        for cell in range(1, len(self._starts) + 1):
            first, last = self.ends(1 << cell)
            if math.inf in (abs(first), abs(last)):
                found |= 1 << cell
            else:
                found |= (math.ceil(first) + (start - math.ceil(first)) % step <= last) << cell
        return found

    def pick(self, cells: int, near: Any = None) -> Value | None:
        """The round value in the cells that is nearest to `near`, or else to a typical one."""
        start = self._typical if near is None else near
        if self.cell(start) & cells:
            return start
        edges = [
            self._inside(first, first, last, 1, near)
            if first > start
            else self._inside(last, first, last, -1, near)
            for first, last in self.spans(cells)
        ]
        return min(edges, key=lambda edge: abs(edge - start), default=None)

    def _inside(self, edge: Any, first: Any, last: Any, direction: int, near: Any) -> Any:
        """A value that is easy to read, at the edge of a stretch or a short step inside it."""
        threshold = self._step(edge, -direction)
        if self.kind is Kind.NUMBER:
            steps: Iterable[Any] = _round_steps(min(edge, threshold, key=_length), direction, near)
        elif self.kind is Kind.TIMESTAMP and edge.microsecond and not threshold.microsecond:
            second = timedelta(seconds=direction)
            steps = [threshold + second] if last - first >= abs(second) else []
        else:
            steps = []
        return next((value for value in steps if first <= value <= last), edge)

    def distance(self, value: Any, other: Any) -> float:
        """How far apart two values are, from 0 to 1: as a share of their size, or of a year."""
        if value is None or other is None:
            return 1.0
        if self.kind is not Kind.NUMBER:
            years = abs(value - other) / timedelta(days=365)
            return years / (1 + years)
        share = abs(value - other) / (abs(value) + abs(other) or 1)
        return 1.0 if math.isnan(share) else share


def _length(number: float) -> int:
    return len(repr(number))


def _round_steps(threshold: float, direction: int, near: float | None) -> Iterator[float]:
    """A whole number beside a half, the threshold itself, then ever closer numbers beside it."""
    if math.isinf(threshold):
        return
    if (threshold % 1 == 0.5) and (near is None or near % 1 == 0):
        yield threshold + direction / 2
    yield threshold
    written = [threshold] if near is None else [threshold, near]
    coarsest = next((d for d in range(17) if all(round(v, d) == v for v in written)), 17)
    for digits in range(coarsest, 18):
        yield round(threshold + direction * 10.0**-digits, digits) + 0.0


Axis = ListedAxis | OrderedAxis
