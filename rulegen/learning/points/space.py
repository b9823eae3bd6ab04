"""The rules that a scorecard may hold: tests on bins, with their prices, signs and wording."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.learning.points.cuts import Cuts
from rulegen.learning.row_sets import as_flags, as_number
from rulegen.model import ColumnCondition, Direction, Kind, Missing, Range
from rulegen.model.categories import common_rows
from rulegen.trees.binning import MISSING_BIN, Binned
from rulegen.trees.layout import Floats

BELOW, AMONG, ABOVE = -1, 0, 1
MOST_LISTED = 24  # Values in a set. Nobody reads more.

# Of a condition's price, for each value of a set after the first: it too must be read.
_VALUE_PRICE = 0.3
# And for each test that narrows a rule: a reader would sooner have two plain rules than one of two.
_NARROWING_PRICE = 0.5
# The best of many tests gains something by luck alone. These charges, in nats, take that back:
# for a cut that is not among a column's few round ones, for each test that narrows a rule, and,
# times the log of the number of categories, for each value of a set after the first.
_FINE_CUT_CHARGE, _NARROWING_CHARGE, _VALUE_CHARGE = 1.5, 1.5, 0.3


class Test(NamedTuple):
    """Bit b of `bins` is set if bin b passes. `side` is AMONG unless the test is a cut."""

    column: int
    side: int
    bins: int


type Conjunction = tuple[Test, ...]
"""Tests in sorted order, at most one for each side of a column."""


class Cost(NamedTuple):
    """What a rule costs in conditions and in nats, and the sign that directions demand of it.

    `sign` is 0 if either will do, and None if the rule is not allowed.
    """

    price: float
    charge: float
    sign: int | None


def without_each[T](rule: tuple[T, ...]) -> list[tuple[T, ...]]:
    return [rule[:place] + rule[place + 1 :] for place in range(len(rule))]


class Space:
    """The tests on a table's bins. A bin of a column with `cuts` is the span between two."""

    def __init__(
        self, binned: Binned, cuts: Mapping[str, Cuts], directions: Mapping[str, Direction]
    ) -> None:
        self.bins = binned.bins
        self.counts: list[int] = binned.n_bins.tolist()
        self.cuts = [cuts.get(each.column.name) for each in self.bins]
        self.directions = [directions.get(each.column.name) for each in self.bins]
        self.is_ordered = binned.ordered | [each is not None for each in self.directions]
        self.charges = [self._charges(column) for column in range(len(self.bins))]
        self.rare = [self._rare(binned, column) for column in range(len(self.bins))]
        self._prices = binned.prices.tolist()
        self.cost = cache(self._cost)

    def test(self, column: int, bins: int) -> Test:
        """The test that passes these bins, but for gaps where the data or a direction decides."""
        known, direction = (1 << self.counts[column]) - 2, self.directions[column]
        is_cut = self.is_ordered[column] and bins & known not in (0, known)
        side = AMONG if not is_cut else BELOW if bins & 2 else ABOVE
        if side and direction and direction.missing:
            return Test(column, side, bins & known | (side * direction.rising == direction.missing))
        return Test(column, side, bins if self.bins[column].has_gaps else bins & known)

    def opposite(self, test: Test) -> Test:
        return self.test(test.column, test.bins ^ ((1 << self.counts[test.column]) - 1))

    def cut(self, test: Test) -> int:
        """The last bin below a cut."""
        return (test if test.side == BELOW else self.opposite(test)).bins.bit_length() - 1

    def moved(self, test: Test, cut: int) -> Test:
        below = (2 << cut) - 2
        known = below if test.side == BELOW else below ^ ((1 << self.counts[test.column]) - 2)
        return self.test(test.column, known | test.bins & 1)

    def joined(self, rule: Conjunction, test: Test) -> Conjunction:
        for place, old in enumerate(rule):
            if old.column == test.column and old.side == test.side:
                return (*rule[:place], old._replace(bins=old.bins & test.bins), *rule[place + 1 :])
        return tuple(sorted((*rule, test)))

    def condition(self, test: Test) -> ColumnCondition:
        bins, cuts = self.bins[test.column], self.cuts[test.column]
        flags, or_missing = as_flags(test.bins, bins.count), bool(test.bins & 1)
        if flags[1:].all() or not flags[1:].any():
            return Missing(bins.column.name, negated=not or_missing)
        if cuts:
            span = cuts.grid.interval(cuts.values[self.cut(test) - 1], test.side == ABOVE)
            return Range(bins.column.name, span, or_missing)
        negated = bool(2 * flags[1:].sum() > bins.count - 1)
        if (direction := self.directions[test.column]) and direction.missing:
            negated = or_missing  # A category that training never showed goes with the gaps.
        listed = np.flatnonzero(flags[1:] != negated) + 1
        return bins.member(listed.tolist(), negated, or_missing)

    def _rare(self, binned: Binned, column: int) -> int:
        """The bins of categories that no rule may name, since a rare one may name a person."""
        if self.is_ordered[column] or self.bins[column].column.kind is not Kind.CATEGORY:
            return 0
        rows = np.bincount(binned.codes[column], minlength=self.counts[column])
        return as_number(rows < common_rows(binned.n_rows)) & ~1

    def _charges(self, column: int) -> Floats:
        """For parting the first so many of a column's bins from the rest."""
        count, cuts = self.counts[column], self.cuts[column]
        if self.is_ordered[column]:
            is_fine = np.r_[False, cuts.is_fine, False][:count] if cuts else np.zeros(count)
            return _FINE_CUT_CHARGE * is_fine
        listed = np.minimum(np.arange(count), np.arange(count)[::-1])
        charges = _VALUE_CHARGE * np.log(count) * np.maximum(listed - 1, 0)
        return np.where(listed > MOST_LISTED, np.inf, charges)

    def _cost(self, rule: Conjunction) -> Cost:
        narrowings = max(len(rule) - 1, 0)
        price, charge, signs = _NARROWING_PRICE * narrowings, _NARROWING_CHARGE * narrowings, set()
        for test in rule:
            column, inside = test.column, (test.bins >> 1).bit_count()
            outside = self.counts[column] - 1 - inside
            more_values = 0 if test.side else max(min(inside, outside) - 1, 0)
            price += self._prices[column] + _VALUE_PRICE * more_values
            charge += self.charges[column][outside if test.side == ABOVE else inside]
            if self.rare[column] & (test.bins if inside <= outside else ~test.bins):
                charge = np.inf
            if direction := self.directions[column]:
                of_gaps = direction.missing * (1 if test.bins >> MISSING_BIN & 1 else -1)
                signs.add(test.side * direction.rising or of_gaps)
        if charge == np.inf or {1, -1} <= signs:
            return Cost(0.0, 0.0, None)
        return Cost(price, charge, sum(signs))
