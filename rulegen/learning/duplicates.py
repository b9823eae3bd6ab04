"""Identical rows: copies of one case, or separate cases that happen to be alike.

Copies on both sides of a split flatter the estimate. Rows that are alike by nature belong on both
sides, or the rules would be tested on something that never happens.
"""

from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from operator import le
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Column, Examples
from rulegen.formats.dsl import name_text
from rulegen.model import Kind
from rulegen.phrases import counted
from rulegen.trees.tree import row_weights

Hashes = NDArray[np.uint64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_MOST_UNSCREENED = 50_000  # So many rows are looked at whole in a few milliseconds.
# Times the root of a class's rows. If it has enough copies to matter, about 160 are then seen.
_SCREENED_PER_ROOT = 20
_BEYOND_CHANCE = 4  # Columns are seldom independent, so some excess over chance is natural.
_MOST_DISAGREEMENT = 0.1  # Of what independent targets would give. Real tables have a few clashes.
# Spare copies, of a class's rows and of all. Tables as collected seldom pass 0.35 and 0.2.
_COPIED_SHARE_OF_CLASS, _COPIED_SHARE = 0.4, 0.25
_MANY_COPIES = 25
_FEW_CASES = 10  # Fewer than this show no habit of copying.
_FEWEST_CASES_TO_TELL = 30
_LOOKUP_REPEATS = 5  # A table is seldom loaded so many times over.


@dataclass(frozen=True)
class Duplicates:
    """`cases` is a hash for each row that only copies of one case share, or None if no row recurs.

    `are_many` if copies make up much of some class. `are_ambiguous` if the same rows could as well
    be situations that recur. `stamps` names the columns in which copies differ.
    """

    cases: Hashes | None = None
    are_many: bool = False
    are_ambiguous: bool = False
    stamps: tuple[str, ...] = ()
    situations: int = 0  # Counted only if the table is little but these, each with one target.

    def merged(self, examples: Examples) -> Examples:
        """Each case once, with the weight of its copies, so that no class gains or loses."""
        if self.cases is None or not self.are_many or self.are_ambiguous:
            return examples
        firsts, _, cases = distinct(self.cases)
        order = firsts.argsort()
        weights = np.bincount(cases, row_weights(examples))[order]
        kept = examples.take(firsts[order])
        return replace(kept, weights=weights / weights.mean() if np.ptp(weights) else None)

    def note(self, n_rows: int) -> str | None:
        """What was made of the identical rows, if they are enough to matter."""
        if self.situations:
            return (
                f"the {n_rows:,} rows hold only {self.situations:,} different sets of inputs, "
                "taken for situations that recur; the estimate is for those, and not for new ones"
            )
        if self.cases is None or not self.are_many:
            return None
        cases = counted(_n_distinct(self.cases), "case")
        apart = f", apart from {', '.join(map(name_text, self.stamps))}" * bool(self.stamps)
        if self.are_ambiguous:
            return (
                f"the {n_rows:,} rows repeat {cases}{apart}, and nothing shows whether these are "
                "copies or situations that recur; to settle it, name a column that tells "
                "independent cases apart with group="
            )
        return (
            f"the {n_rows:,} rows are copies of {cases}{apart}; each case is learned from and "
            "validated once, with the weight of its copies"
        )


# The learner and each split of the same examples ask, from places far apart.
_FOUND = WeakKeyDictionary[Examples, Duplicates]()


def find_duplicates(examples: Examples) -> Duplicates:
    """Rows are copies if they agree on the target and recur more than chance allows."""
    if examples not in _FOUND:
        _FOUND[examples] = _duplicates(examples)
    return _FOUND[examples]


def _duplicates(examples: Examples) -> Duplicates:
    columns = list(examples.table.columns.values())
    stamps = tuple(column.name for column in columns if _may_be_stamp(column))
    plain = [column for column in columns if column.name not in stamps]
    if not columns or not _may_have_copies(plain or columns, examples):
        return Duplicates()
    whole = _Repeats(examples, columns)
    if plain and stamps:
        bare = _Repeats(examples, plain)
        # Unless more rows are alike without them, those columns are inputs like any other.
        are_alike = _FEWEST_CASES_TO_TELL <= len(bare.counts) < 0.9 * len(whole.counts)
        if are_alike and (found := bare.duplicates()).are_many:
            return replace(found, stamps=stamps)
    return whole.duplicates()


def row_hashes(columns: list[Column], n_rows: int, seed: int = 0) -> Hashes:
    """Equal for rows that are alike in these columns."""
    hashes = np.full(n_rows, seed % 2**64, np.uint64)
    for column in columns:
        hashes = mixed(column.values, hashes)
    return hashes


def mixed(values: NDArray[Any], hashes: Any) -> Hashes:
    """The hashes with one more value stirred into each."""
    bits = values.view(np.uint64) if values.dtype == np.float64 else values.astype(np.uint64)
    stirred: Hashes = bits ^ hashes
    stirred *= _MIXER
    stirred ^= stirred >> np.uint64(29)
    stirred *= _MIXER
    return stirred


class Distinct(NamedTuple):
    """The first row and the count of each hash, ascending; and each row's place among them."""

    firsts: Ints
    counts: Ints
    places: Ints


def distinct(hashes: Hashes) -> Distinct:
    """What `np.unique` would give, three times as fast.

    >>> [each.tolist() for each in distinct(np.array([9, 2**63, 9, 4], np.uint64))]
    [[3, 0, 1], [1, 2, 1], [1, 2, 1, 0]]
    """
    # Sorting is far faster than an argsort, so each row's number rides in its hash's last bits.
    n_rows = len(hashes)
    low_bits = np.uint64((1 << n_rows.bit_length()) - 1)
    keys = hashes & ~low_bits | np.arange(n_rows, dtype=np.uint64)
    keys.sort()
    order = (keys & low_bits).astype(np.intp)
    order = order[hashes[order].argsort(kind="stable")]  # For any that differ only in those bits.
    ascending, is_new = hashes[order], np.ones(n_rows + 1, np.bool_)
    is_new[1:-1] = ascending[1:] != ascending[:-1]
    starts, places = is_new.nonzero()[0], np.empty(n_rows, np.intp)
    places[order] = is_new[:-1].cumsum() - 1
    return Distinct(order[starts[:-1]], np.diff(starts), places)


class _Repeats:
    """The distinct rows, target included. `counts`, `firsts` and each mask have one item each."""

    def __init__(self, examples: Examples, columns: list[Column]) -> None:
        self.columns, self.n_rows, self.target = columns, examples.n_rows, examples.target
        self.inputs = row_hashes(columns, self.n_rows)
        self.hashes = mixed(self.target.values, self.inputs)
        self.firsts, self.counts, self.places = distinct(self.hashes)

    def duplicates(self) -> Duplicates:
        counts = self.counts
        if len(counts) == self.n_rows:
            return Duplicates()
        target, n_rows = self.target, self.n_rows
        classes = target.values[self.firsts] if target.classes else np.zeros(len(counts), int)
        _, targets, alike = distinct(self.inputs[self.firsts])
        shares = np.unique(target.values, return_counts=True)[1] / n_rows
        recurring = (rows := np.bincount(alike, counts))[rows > 1]
        by_chance = (1 - np.square(shares).sum() ** (recurring - 1)).sum()
        targets_agree = np.count_nonzero(targets > 1) <= _MOST_DISAGREEMENT * by_chance
        copied = (targets[alike] == 1) & (counts > 1) & targets_agree
        if copied.any():
            expected = self._expected(self.columns, copied)
            copied[copied] = counts[copied] - 1 > _BEYOND_CHANCE * expected
        if np.count_nonzero(copied & (counts > _MANY_COPIES)) < _FEW_CASES:
            copied &= counts <= _MANY_COPIES  # Not the row of zeros that a sensor gives at rest.
        oversampled = self._oversampled(classes)
        copied |= oversampled
        spare = np.bincount(classes, (counts - 1) * copied)
        rows, cases = (np.bincount(classes, each) for each in (counts, copied))
        is_copied = spare >= _COPIED_SHARE_OF_CLASS * np.maximum(rows, 1)
        is_copied |= spare.sum() >= _COPIED_SHARE * self.n_rows
        are_many = bool(cases[is_copied].sum() >= _FEW_CASES)
        own = mixed(np.arange(self.n_rows), self.hashes)
        is_one_case = (copied | (counts == 1))[self.places]
        found = Duplicates(np.where(is_one_case, self.hashes, own), are_many)
        if oversampled.any() or not targets_agree or np.median(counts) < 2:
            return found
        if are_many:
            is_few = len(counts) < _FEWEST_CASES_TO_TELL
            return replace(found, are_ambiguous=is_few or self._could_be_lookup())
        is_lookup = len(counts) >= _FEWEST_CASES_TO_TELL and np.median(counts) >= _LOOKUP_REPEATS
        return replace(found, situations=len(counts) if is_lookup else 0)

    def _expected(self, columns: list[Column], cases: Mask | slice) -> NDArray[np.float64]:
        """How often each of some distinct rows would occur if the columns were independent."""
        firsts = self.firsts[cases]
        expected = np.full(len(firsts), float(self.n_rows))
        for column in columns:
            held = column.values[firsts]
            if column.kind is Kind.CATEGORY:  # Its codes need no sorting.
                expected *= np.bincount(column.values + 1)[held + 1] / self.n_rows
            else:
                values, counts = np.unique(column.values, return_counts=True)
                expected *= counts[values.searchsorted(held)] / self.n_rows
            if len(columns) == 1 and _are_measurements(np.unique(column.values)):
                expected[:] = 0  # A lone column would explain any repeats of its own.
        return expected

    def _oversampled(self, classes: NDArray[Any]) -> Mask:
        """The repeated rows of classes whose few cases recur far more than the others' do."""
        found, cases = np.zeros(len(self.counts), np.bool_), np.bincount(classes)
        often = np.bincount(classes, self.counts >= _BEYOND_CHANCE)  # Spares most of the medians.
        is_suspect = (cases >= _FEW_CASES) & (2 * cases <= cases.max()) & (2 * often >= cases)
        for label in np.flatnonzero(is_suspect):
            own = classes == label
            counts = self.counts[own]
            usual = np.median(self.counts[classes == cases.argmax()])
            if np.median(counts) < _BEYOND_CHANCE * usual:
                continue
            # Copies raise their own values' frequencies, so half the usual excess is enough.
            if np.median(counts - _BEYOND_CHANCE / 2 * self._expected(self.columns, own)) > 0:
                found |= own & (self.counts > 1)
        return found

    def _could_be_lookup(self) -> bool:
        """Whether a few categories explain the repeats, and the other columns describe them."""
        if np.median(self.counts) < _LOOKUP_REPEATS:
            return False
        key, hashes, n_keys = [], np.zeros(len(self.counts), np.uint64), 1
        for column in sorted(self.columns, key=lambda each: -len(each.categories)):
            if column.kind in (Kind.CATEGORY, Kind.BOOLEAN):
                hashes = mixed(column.values[self.firsts], hashes)
                if n_keys < (n_keys := _n_distinct(hashes)):
                    key.append(column)
        if n_keys < 0.9 * len(self.counts):  # Allowing for a few mistyped rows.
            return False
        return bool(np.median(self.counts / self._expected(key, slice(None))) <= _BEYOND_CHANCE)


def _are_measurements(values: NDArray[Any]) -> bool:
    """Whether ascending values use so few of the steps between them that none recurs by chance."""
    finite = values[np.isfinite(values)]
    if len(finite) < _FEWEST_CASES_TO_TELL:
        return False
    return bool((finite[-1] / 2 - finite[0] / 2) / len(finite) / 5 > np.diff(finite / 2).min())


def _may_be_stamp(column: Column) -> bool:
    """Whether it could say when or in which batch a row was loaded."""
    values = column.values
    if column.kind in (Kind.DATE, Kind.TIMESTAMP):
        return True
    head = values[:100].tolist()  # Settles nearly every column at no cost.
    if all(starmap(le, pairwise(head))) and (values[1:] >= values[:-1]).all():
        return True
    is_serial = not any(each % 1 for each in head) and len(set(head)) == len(head)
    return bool(
        is_serial and (values == np.floor(values)).all() and _n_distinct(values) == len(values)
    )


def _may_have_copies(columns: list[Column], examples: Examples) -> bool:
    """A look at a few rows of each class, which spares a large table of measurements the rest."""
    n_rows, target = examples.n_rows, examples.target
    if n_rows <= _MOST_UNSCREENED:
        return True
    classes = target.values if target.classes else np.zeros(n_rows, np.uint8)
    rates = _SCREENED_PER_ROOT / np.sqrt(np.bincount(classes) + 1, dtype=np.float32)
    rows = np.flatnonzero(np.random.default_rng(0).random(n_rows, np.float32) < rates.take(classes))
    hashes = row_hashes([column.take(rows) for column in columns], len(rows))
    return _n_distinct(hashes) < len(rows)


def _n_distinct(values: NDArray[Any]) -> int:
    """By sorting, which for many distinct values is far faster than the hash table of `unique`."""
    ascending = np.sort(values)
    return int(np.count_nonzero(ascending[1:] != ascending[:-1])) + bool(len(values))
