"""Identical rows: copies of one case, or separate cases that happen to be alike.

Copies on both sides of a split flatter the estimate. Rows that are alike by nature belong on both
sides, or the rules would be tested on something that never happens.
"""

from dataclasses import dataclass, replace
from typing import Any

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
_SCREENED_ROWS = 200_000  # A sample of this size shows copies in a table of a hundred million.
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
        _, firsts, cases = np.unique(self.cases, return_index=True, return_inverse=True)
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
        cases = counted(len(np.unique(self.cases)), "case")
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


def find_duplicates(examples: Examples) -> Duplicates:
    """Rows are copies if they agree on the target and recur more than chance allows."""
    columns = list(examples.table.columns.values())
    plain = [column for column in columns if not _may_be_stamp(column)]
    if not columns or not _has_repeats(plain or columns, examples.n_rows):
        return Duplicates()
    whole = _Repeats(examples, columns)
    if 0 < len(plain) < len(columns):
        bare = _Repeats(examples, plain)
        # Unless more rows are alike without them, those columns are inputs like any other.
        if _FEWEST_CASES_TO_TELL <= len(bare.counts) < 0.9 * len(whole.counts):
            stamps = tuple(column.name for column in columns if _may_be_stamp(column))
            if (found := bare.duplicates()).are_many:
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
    bits = values.view(np.int64) if values.dtype == np.float64 else values
    stirred = (bits.astype(np.uint64) ^ hashes) * _MIXER
    return (stirred ^ (stirred >> np.uint64(29))) * _MIXER


class _Repeats:
    """The distinct rows, target included. `counts`, `firsts` and each mask have one item each."""

    def __init__(self, examples: Examples, columns: list[Column]) -> None:
        self.columns, self.n_rows, target = columns, examples.n_rows, examples.target
        inputs = row_hashes(columns, self.n_rows)
        self.hashes = mixed(target.values, inputs)
        _, self.firsts, self.places, self.counts = np.unique(self.hashes, True, True, True)
        self.classes = (target.values if target.classes else np.zeros(self.n_rows, int))[
            self.firsts
        ]
        _, alike, targets = np.unique(inputs[self.firsts], return_inverse=True, return_counts=True)
        self.agree = targets[alike] == 1
        shares = np.unique(target.values, return_counts=True)[1] / self.n_rows
        rows = np.bincount(alike, self.counts)
        by_chance = (1 - np.square(shares).sum() ** (rows - 1)).sum()
        self.targets_agree = np.count_nonzero(targets > 1) <= _MOST_DISAGREEMENT * by_chance

    def duplicates(self) -> Duplicates:
        counts = self.counts
        if len(counts) == self.n_rows:
            return Duplicates()
        expected = self._expected(self.columns)
        copied = self.agree & self.targets_agree & (counts - 1 > _BEYOND_CHANCE * expected)
        if np.count_nonzero(copied & (counts > _MANY_COPIES)) < _FEW_CASES:
            copied &= (
                counts <= _MANY_COPIES
            )  # Such as the row of zeros that a sensor gives at rest.
        oversampled = self._oversampled(expected)
        copied |= oversampled
        spare = np.bincount(self.classes, (counts - 1) * copied)
        rows, cases = (np.bincount(self.classes, each) for each in (counts, copied))
        is_copied = spare >= _COPIED_SHARE_OF_CLASS * np.maximum(rows, 1)
        is_copied |= spare.sum() >= _COPIED_SHARE * self.n_rows
        are_many = bool(cases[is_copied].sum() >= _FEW_CASES)
        own = mixed(np.arange(self.n_rows), self.hashes)
        is_one_case = (copied | (counts == 1))[self.places]
        found = Duplicates(np.where(is_one_case, self.hashes, own), are_many)
        if oversampled.any() or not self.targets_agree or np.median(counts) < 2:
            return found
        if are_many:
            is_few = len(counts) < _FEWEST_CASES_TO_TELL
            return replace(found, are_ambiguous=is_few or self._could_be_lookup())
        is_lookup = len(counts) >= _FEWEST_CASES_TO_TELL and np.median(counts) >= _LOOKUP_REPEATS
        return replace(found, situations=len(counts) if is_lookup else 0)

    def _expected(self, columns: list[Column]) -> NDArray[np.float64]:
        """How often each row would occur if the columns were independent."""
        expected = np.full(len(self.counts), float(self.n_rows))
        for column in columns:
            held = column.values[self.firsts]
            is_coded = column.kind is Kind.CATEGORY  # Its codes need no sorting.
            places = held + 1 if is_coded else np.unique(held, return_inverse=True)[1]
            expected *= np.bincount(places, self.counts)[places] / self.n_rows
            if len(columns) == 1 and _are_measurements(np.unique(held)):
                expected[:] = 0  # A lone column would explain any repeats of its own.
        return expected

    def _oversampled(self, expected: NDArray[np.float64]) -> Mask:
        """The repeated rows of classes whose few cases recur far more than the others' do."""
        found, cases = np.zeros(len(self.counts), np.bool_), np.bincount(self.classes)
        usual = np.median(self.counts[self.classes == cases.argmax()])
        for label in np.flatnonzero((cases >= _FEW_CASES) & (2 * cases <= cases.max())):
            own = self.classes == label
            counts = self.counts[own]
            # Copies raise their own values' frequencies, so half the usual excess is enough.
            is_excess = np.median(counts - _BEYOND_CHANCE / 2 * expected[own]) > 0
            if is_excess and np.median(counts) >= _BEYOND_CHANCE * usual:
                found |= own & (self.counts > 1)
        return found

    def _could_be_lookup(self) -> bool:
        """Whether a few categories explain the repeats, and the other columns describe them."""
        if np.median(self.counts) < _LOOKUP_REPEATS:
            return False
        key, hashes, distinct = [], np.zeros(len(self.counts), np.uint64), 1
        for column in sorted(self.columns, key=lambda each: -len(each.categories)):
            if column.kind in (Kind.CATEGORY, Kind.BOOLEAN):
                hashes = mixed(column.values[self.firsts], hashes)
                if distinct < (distinct := len(np.unique(hashes))):
                    key.append(column)
        is_key = distinct >= 0.9 * len(self.counts)  # Allowing for a few mistyped rows.
        return is_key and bool(np.median(self.counts / self._expected(key)) <= _BEYOND_CHANCE)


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
    head = values[:1_000]  # Settles nearly every column at no cost.
    if (head[1:] >= head[:-1]).all() and (values[1:] >= values[:-1]).all():
        return True
    is_serial = (head == np.floor(head)).all() and len(np.unique(head)) == len(head)
    return bool(is_serial and len(np.unique(values)) == len(values))


def _has_repeats(columns: list[Column], n_rows: int) -> bool:
    """A quick look that spares a large table of measurements the rest."""
    if n_rows <= _SCREENED_ROWS:
        return True
    rows = np.sort(np.random.default_rng(0).choice(n_rows, _SCREENED_ROWS, replace=False))
    hashes = row_hashes([column.take(rows) for column in columns], len(rows))
    return len(np.unique(hashes)) < len(rows)
