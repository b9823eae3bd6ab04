"""Columns as small whole numbers, and the way back from bins to conditions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Column, Table, from_number
from rulegen.errors import DataError
from rulegen.model import ColumnCondition, Interval, Kind, Member, Missing, Range, Value
from rulegen.trees.jit import helper, lean_kernel, read_only
from rulegen.trees.layout import Floats, Indices
from rulegen.trees.thresholds import threshold

MISSING_BIN = 0
MOST_BINS = 65_534
_STEPS_PER_BIN = 16  # Of the grid that finds a value's bin. Most steps then hold no edge.

Codes = NDArray[np.uint16]


@dataclass(frozen=True, slots=True)
class Bins:
    """One column's bins. Bin 0 is for missing values; bin b holds `lows[b]` to `highs[b]`.

    `lows` and `highs` are as the column holds its values, so for a category they are its index.
    Each category, boolean and unordered number has a bin to itself.
    """

    column: Column
    ordered: bool
    lows: Floats
    highs: Floats
    has_gaps: bool

    @property
    def count(self) -> int:
        """The number of bins, the one for missing values included."""
        return len(self.lows)

    @property
    def is_exact(self) -> bool:
        """Whether each bin holds a single value."""
        return self.lows is self.highs

    @property
    def takes_ranges(self) -> bool:
        """Whether tests on the column are written as comparisons, not as sets."""
        return self.ordered and self.column.kind not in (Kind.CATEGORY, Kind.BOOLEAN)

    def values(self, codes: Iterable[int]) -> tuple[Value, ...]:
        """The category, or the lowest value, of each of some bins."""
        categories, kind = self.column.categories, self.column.kind
        if kind is Kind.CATEGORY:
            return tuple([categories[code - 1] for code in codes])
        return tuple(from_number(self.lows[code], kind) for code in codes)

    def cut(self, below: int, above: int | None = None, halfway: bool = False) -> Value:
        """The threshold between two bins; `above` is the next one unless given."""
        high = self.lows[below + 1 if above is None else above]
        return threshold(self.highs[below], high, self.column.kind, halfway)

    def span(self, first: int, last: int, or_missing: bool = False) -> ColumnCondition:
        """The condition for bins `first` to `last`, both included and counted from 1."""
        chosen = np.zeros(self.count, np.bool_)
        chosen[first : last + 1] = True
        chosen[MISSING_BIN] = or_missing
        return self.condition(chosen)

    def condition(self, chosen: NDArray[np.bool_]) -> ColumnCondition:
        """The condition that holds in just the chosen bins, given as a mask of shape (count,).

        Bins of a column that takes ranges must be neighbours. A set is written the shorter way
        round, and OR MISSING appears only if the column has gaps. Choosing every bin that is not
        for missing values gives IS NOT MISSING, and choosing none of them IS MISSING.
        """
        inside = chosen[1:].nonzero()[0] + 1
        name, or_missing = self.column.name, bool(chosen[MISSING_BIN]) and self.has_gaps
        if len(inside) in (0, self.count - 1):
            return Missing(name, negated=len(inside) > 0)
        if self.takes_ranges:
            low = self.cut(inside[0] - 1) if inside[0] > 1 else None
            high = self.cut(inside[-1]) if inside[-1] < self.count - 1 else None
            return Range(name, Interval(low, high), or_missing)
        negated = 2 * len(inside) > self.count - 1
        listed = (~chosen[1:]).nonzero()[0] + 1 if negated else inside
        return self.member(listed.tolist(), negated, or_missing)

    def member(self, codes: Sequence[int], negated: bool, or_missing: bool) -> Member:
        """IN, or NOT IN, exactly these bins' values."""
        return Member(self.column.name, self.values(codes), negated, or_missing)

    def encode(self, column: Column, codes: Codes) -> None:
        """Write the bins of other rows. A number between two bins goes to the nearer one.

        A category or an unordered number that has no bin counts as missing.
        """
        if column.kind is Kind.CATEGORY:
            known = {name: code for code, name in enumerate(self.column.categories, 1)}
            lookup = [known.get(name, MISSING_BIN) for name in column.categories]
            codes[:] = np.array([*lookup, MISSING_BIN], np.uint16)[column.values]
        elif self.count == 1:
            codes[:] = MISSING_BIN
        else:
            with np.errstate(invalid="ignore"):
                middles = self.highs[1:-1] / 2 + self.lows[2:] / 2
            inside = np.where(middles < self.lows[2:], middles, self.highs[1:-1])
            _encode(read_only(column.values, np.float64), np.r_[np.nan, inside, np.inf], codes)
            if not self.ordered:
                codes[self.lows[codes] != column.values] = MISSING_BIN


@dataclass(frozen=True)
class Binned:
    """A table's bins, and each row's bin in each column: `codes`, shape (columns, rows)."""

    bins: tuple[Bins, ...]
    codes: Codes

    @property
    def n_rows(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def n_bins(self) -> NDArray[np.int64]:
        """Each column's number of bins, the one for missing values included."""
        return np.array([each.count for each in self.bins], np.int64)

    @cached_property
    def ordered(self) -> NDArray[np.bool_]:
        return np.array([each.ordered for each in self.bins], np.bool_)

    @cached_property
    def prices(self) -> Floats:
        """What a test on each column costs, by its input's cost. On the cheapest it is 1."""
        costs = np.array([each.column.input.cost or 0.0 for each in self.bins])
        # The root keeps a dear test within reach when nothing cheap will do.
        usual = costs[costs > 0].min() if costs.any() else 1.0
        return np.sqrt((costs + usual) / (costs.min(initial=np.inf) + usual))

    def encode(self, table: Table) -> Codes:
        """The codes of other rows under the same bins, shape (columns, rows)."""
        codes = np.empty((len(self.bins), table.n_rows), np.uint16)
        for each, row in zip(self.bins, codes, strict=True):
            each.encode(table.columns[each.column.name], row)
        return codes

    def split_at(self, edges: Sequence[tuple[int, float]]) -> Binned:
        """These bins with more edges, each a column and the highest value on the lower side."""
        bins, codes = list(self.bins), self.codes.copy()
        for index, edge in edges:
            old = bins[index]
            code = int(old.highs[1:].searchsorted(edge, "right")) + 1
            if code < old.count <= MOST_BINS and old.lows[code] <= edge:
                inside = old.column.values[codes[index] == code]
                highs = np.insert(
                    old.highs, code, inside[inside <= edge].max(initial=old.lows[code])
                )
                low = inside[inside > edge].min(initial=old.highs[code])
                bins[index] = replace(old, lows=np.insert(old.lows, code + 1, low), highs=highs)
                codes[index] += old.column.values > edge
        return Binned(tuple(bins), codes)


def bin_table(table: Table, max_bins: int = 255) -> Binned:
    """Bin every column. An ordered number with over `max_bins` values gets bins of like size.

    >>> from rulegen.model import Input
    >>> x = Column(Input("x", Kind.NUMBER), np.array([7.0, np.nan, 1.0, 3.0]), ordered=True)
    >>> binned = bin_table(Table({"x": x}, 4))
    >>> binned.codes.tolist(), binned.bins[0].span(1, 2).interval.high
    ([[3, 0, 1, 2]], 5.0)
    """
    columns = list(table.columns.values())
    codes = np.empty((len(columns), table.n_rows), np.uint16)

    def bin_column(index: int) -> Bins:
        column = columns[index]
        if column.kind is Kind.CATEGORY:
            return _bin_categories(column, codes[index])
        return _bin_numbers(column, min(max_bins, MOST_BINS), codes[index])

    # Sorting makes a cell here cost about as much as a whole row does elsewhere.
    bins = map_threads(bin_column, range(len(columns)), codes.size)
    return Binned(tuple(bins), codes)


def _bin_categories(column: Column, codes: Codes) -> Bins:
    _refuse_too_many(column, len(column.categories))
    np.add(column.values, 1, out=codes, casting="unsafe")
    indices = np.arange(-1.0, len(column.categories))
    return Bins(column, column.ordered, indices, indices, bool(codes.min(initial=1) == 0))


def _bin_numbers(column: Column, max_bins: int, codes: Codes) -> Bins:
    values = read_only(column.values, np.float64)
    ascending = values.copy()
    ascending.sort()
    # No set can list infinity, so a column that holds it is cut at thresholds.
    ordered = column.kind is not Kind.BOOLEAN and (column.ordered or np.isinf(values).any())
    room = min(len(values), max_bins if ordered else MOST_BINS) + 1
    lows, highs = np.empty(room), np.empty(room)
    count, distinct, has_gaps = _group(ascending, lows, highs)
    if not ordered:
        _refuse_too_many(column, distinct)
    highs = highs[:count]
    _encode(values, highs, codes)
    return Bins(column, bool(ordered), highs if distinct < count else lows[:count], highs, has_gaps)


def _refuse_too_many(column: Column, distinct: int) -> None:
    if distinct > MOST_BINS:
        raise DataError(f"column {column.name!r} has over {MOST_BINS:,} categories")


@lean_kernel
def _group(ascending: Floats, lows: Floats, highs: Floats) -> tuple[int, int, bool]:
    """Share sorted values among bins; return the bins used, distinct values and whether gaps."""
    known = len(ascending)
    while known and np.isnan(ascending[known - 1]):
        known -= 1
    distinct = 1 if known else 0
    for row in range(1, known):
        distinct += ascending[row] != ascending[row - 1]
    lows[0] = highs[0] = np.nan
    count, start = 1, 0
    while start < known:
        bins_left = len(lows) - count
        last = start if distinct < len(lows) else start + (known - start - 1) // bins_left
        end = last + 1
        while end < known and ascending[end] == ascending[last]:
            end += 1
        if end - last > last - start + 1 and ascending[start] != ascending[last]:
            end = last  # A value that would fill a bin is left to start its own.
            while ascending[end - 1] == ascending[last]:
                end -= 1
        lows[count], highs[count] = ascending[start], ascending[end - 1]
        count, start = count + 1, end
    return count, distinct, known < len(ascending)


def _encode(values: Floats, highs: Floats, codes: Codes) -> None:
    """Give each value the first bin whose highest value is not below it."""
    steps = min(_STEPS_PER_BIN * len(highs), len(values))
    _search(values, highs, np.zeros(steps + 2, np.uint32), codes)


@lean_kernel
def _search(values: Floats, highs: Floats, firsts: Indices, codes: Codes) -> None:
    """Look each value up on an even grid, and bisect the few edges within its step.

    `firsts` is zeroed scratch, for the first bin of each step.
    """
    if len(highs) < 3:
        low = scale = 0.0
    else:
        low, scale = highs[1], len(firsts) / (highs[len(highs) - 2] - highs[1])
    last = len(firsts) - 2.0
    for code in range(1, len(highs) - 1):
        firsts[_step(highs[code], low, scale, last) + 1] += 1
    firsts[0] = 1
    for step in range(1, len(firsts)):
        firsts[step] += firsts[step - 1]
    for row in range(len(values)):
        value = values[row]
        step = _step(value, low, scale, last)
        first, end = firsts[step], firsts[step + 1]
        while first < end:
            middle = np.uint32((first + end) >> 1)
            is_above = highs[middle] < value
            first, end = np.uint32(middle + 1) if is_above else first, end if is_above else middle
        codes[row] = first if value == value else MISSING_BIN


@helper
def _step(value: float, low: float, scale: float, last: float) -> Any:
    """It never falls as the value rises, even if an infinity makes the product NaN."""
    place = (value - low) * scale
    place = place if place > 0 else 0.0
    return np.uint32(place if place < last else last)
