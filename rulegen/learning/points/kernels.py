"""Sums over the rows of rules. Each rule is a line of a bitset array, shape (rules, words)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads, thread_count
from rulegen.trees.bitsets import ONE, Bits, count_bits
from rulegen.trees.jit import lean_kernel
from rulegen.trees.layout import Floats

_DIGITS = 10  # Each costs a pass. With fewer, the small curvatures of a rare class come out high.
_BLOCK_WORDS = 520  # Of 64 rows. A block fits the cache, and a usual sample is just one.
_WORDS_PER_ROW = 60  # Counted in the time that `map_threads` expects a row to take.


class Amounts:
    """An amount for each row, rounded up to ten binary digits and held as a bitset for each.

    Counting bits is several times as fast as visiting rows. Curvatures need be no more exact,
    and one that is too large only shortens a step.
    """

    def __init__(self, values: Floats) -> None:
        top = float(values.max(initial=0.0))
        digits = 1 if values.min(initial=top) == top else _DIGITS
        unit = top / (2**digits - 1) or 1.0
        self.values, self._units = (
            np.ceil(values * (1 / unit) - 1e-9),
            unit * 2.0 ** np.arange(digits),
        )
        whole = np.zeros(-(-len(values) // 64) * 64, np.uint16)
        whole[: len(values)] = self.values
        self.values *= unit
        flags = whole & (1 << np.arange(digits, dtype=np.uint16))[:, None] > 0
        self._planes = np.packbits(flags, axis=1, bitorder="little").view("<u8")

    def overlaps(self, first: Bits, second: Bits) -> Floats:
        """The amount in the rows that each pair of rules shares."""
        sums = np.zeros((len(first), len(second)))

        def count(part: range) -> None:
            for rule in part:
                _count_shared(self._planes & first[rule], self._units, second, sums[rule])

        parts = min(thread_count(), len(first))
        work = sums.size * self._planes.size // _WORDS_PER_ROW if parts > 1 else 0
        map_threads(count, [range(start, len(first), parts) for start in range(parts)], work)
        return sums

    def gram(self, rules: Bits) -> Floats:
        """The overlaps of some rules with each other, for half the work.

        >>> rules = np.array([[0b011], [0b110]], np.uint64)
        >>> Amounts(np.array([1.0, 2.0, 3.0])).gram(rules).round(6).tolist()
        [[3.0, 2.0], [2.0, 5.0]]
        """
        sums = np.zeros((len(rules), len(rules)))
        for place, rule in enumerate(rules):
            _count_shared(self._planes & rule, self._units, rules[: place + 1], sums[place])
        return np.maximum(sums, sums.T)


def by_blocks[Result](work: Callable[[int, int], Result], rules: Bits) -> list[Result]:
    """`work` on the words from a start to an end, for blocks that no number of threads changes."""
    words = rules.shape[1]
    starts = range(0, words or 1, _BLOCK_WORDS)
    return map_threads(
        lambda start: work(start, min(start + _BLOCK_WORDS, words)), starts, 64 * words
    )


def row_counts(rules: Bits) -> NDArray[np.int64]:
    return np.bitwise_count(rules).sum(axis=1, dtype=np.int64)


def totals(rules: Bits, amounts: Floats) -> Floats:
    """The exact amount in each rule's rows.

    >>> totals(np.array([[0b011], [0b110]], np.uint64), np.array([1.0, 2.0, 4.0])).tolist()
    [3.0, 6.0]
    """

    def in_block(start: int, end: int) -> Floats:
        sums = np.zeros(len(rules))
        _add_up(rules, start, end, amounts, np.zeros(256), sums)
        return sums

    return np.sum(by_blocks(in_block, rules), axis=0)


def scores(rules: Bits, points: Floats, n_rows: int) -> Floats:
    """Each row's sum of the points of the rules that it matches."""
    sums = np.zeros((rules.shape[1], 64))
    by_blocks(lambda start, end: _add_points(rules, start, end, points, sums), rules)
    return sums.ravel()[:n_rows]


@lean_kernel
def _count_shared(planes: Bits, units: Floats, rules: Bits, sums: Floats) -> None:
    for rule in range(len(rules)):
        for digit in range(len(planes)):
            count = 0
            for word in range(rules.shape[1]):
                count += count_bits(rules[rule, word] & planes[digit, word])
            sums[rule] += count * units[digit]


@lean_kernel
def _add_up(
    rules: Bits, start: int, end: int, amounts: Floats, subsets: Floats, sums: Floats
) -> None:
    """Sum the 16 subsets of every four rows once, so that each rule need only look its own up."""
    for word in range(start, end):
        for four in range(16):
            for bit in range(4):
                row = 64 * word + 4 * four + bit
                amount = amounts[row] if row < len(amounts) else 0.0
                for place in range(16 * four, 16 * four + (1 << bit)):
                    subsets[np.uint64(place + (1 << bit))] = subsets[np.uint64(place)] + amount
        for rule in range(len(rules)):
            rows, total = np.int64(rules[rule, word]), 0.0
            for four in range(16):
                total += subsets[np.uint64(16 * four + (rows >> 4 * four & 15))]
            sums[rule] += total


@lean_kernel
def _add_points(rules: Bits, start: int, end: int, points: Floats, sums: Floats) -> None:
    for word in range(start, end):
        block = sums[word]
        for rule in range(len(rules)):
            rows, amount = rules[rule, word], points[rule]
            for bit in range(len(block)):  # With no branch, this compiles to vector instructions.
                block[bit] += amount if rows >> np.uint64(bit) & ONE else 0.0
