"""Sums over the rows of rules. Each rule is a line of a bitset array, shape (rules, words)."""

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.bitsets import ONE, Bits, count_bits, lowest_bit, pack
from rulegen.trees.jit import lean_kernel
from rulegen.trees.layout import Floats

_DIGITS = 10


class Amounts:
    """An amount for each row, rounded up to ten binary digits and held as a bitset for each.

    Counting bits is several times as fast as visiting rows. Curvatures need be no more exact,
    and one that is too large only shortens a step.
    """

    def __init__(self, values: Floats) -> None:
        top = float(values.max(initial=0.0))
        digits = 1 if values.min(initial=top) == top else _DIGITS
        unit = top / (2**digits - 1) or 1.0
        whole = np.ceil(values / unit - 1e-9).astype(np.uint16)
        self.values, self._units = whole * unit, unit * 2.0 ** np.arange(digits)
        self._planes = np.array([pack(whole & (1 << digit) > 0) for digit in range(digits)])

    def overlaps(self, first: Bits, second: Bits) -> Floats:
        """The amount in the rows that each pair of rules shares.

        >>> rules = np.array([[0b011], [0b110]], np.uint64)
        >>> Amounts(np.array([1.0, 2.0, 3.0])).overlaps(rules, rules).round(6).tolist()
        [[3.0, 2.0], [2.0, 5.0]]
        """
        return np.array([self._totals(self._planes & rule, second) for rule in first])

    def totals(self, rules: Bits) -> Floats:
        return self._totals(self._planes, rules)

    def _totals(self, planes: Bits, rules: Bits) -> Floats:
        sums = np.zeros(len(rules))
        _count_shared(planes, self._units, rules, sums)
        return sums


def row_counts(rules: Bits) -> NDArray[np.int64]:
    return np.bitwise_count(rules).sum(axis=1, dtype=np.int64)


def totals(rules: Bits, amounts: Floats) -> Floats:
    """The exact amount in each rule's rows."""
    sums = np.zeros(len(rules))
    _add_up(rules, amounts, sums)
    return sums


def scores(rules: Bits, points: Floats, n_rows: int) -> Floats:
    """Each row's sum of the points of the rules that it matches."""
    sums = np.zeros(n_rows)
    _add_points(rules, points, sums)
    return sums


def histograms(rules: Bits, cells: NDArray[np.uint32], amounts: Floats, n_cells: int) -> Floats:
    """Two `amounts` a row, summed by bin for each rule: shape (rules, cells, 2).

    `cells`, shape (rows, columns), numbers the bins of all columns in one run.
    """
    sums = np.zeros((len(rules), n_cells, 2))
    _fill(rules, cells, amounts, sums.reshape(len(rules), -1))
    return sums


@lean_kernel
def _count_shared(planes: Bits, units: Floats, rules: Bits, sums: Floats) -> None:
    for rule in range(len(rules)):
        for digit in range(len(planes)):
            count = 0
            for word in range(rules.shape[1]):
                count += count_bits(rules[rule, word] & planes[digit, word])
            sums[rule] += count * units[digit]


@lean_kernel
def _add_up(rules: Bits, amounts: Floats, sums: Floats) -> None:
    for rule in range(len(rules)):
        for word in range(rules.shape[1]):
            rows, total = rules[rule, word], 0.0
            while rows:
                total += amounts[np.uint64(64 * word + lowest_bit(rows))]
                rows &= rows - ONE
            sums[rule] += total


@lean_kernel
def _add_points(rules: Bits, points: Floats, sums: Floats) -> None:
    for rule in range(len(rules)):
        for word in range(rules.shape[1]):
            rows = rules[rule, word]
            while rows:
                sums[np.uint64(64 * word + lowest_bit(rows))] += points[rule]
                rows &= rows - ONE


@lean_kernel
def _fill(rules: Bits, cells: NDArray[np.uint32], amounts: Floats, sums: Floats) -> None:
    for rule in range(len(rules)):
        lines = sums[rule]
        for word in range(rules.shape[1]):
            rows = rules[rule, word]
            while rows:
                row = np.uint64(64 * word + lowest_bit(rows))
                first, second = amounts[row, 0], amounts[row, 1]
                for column in range(cells.shape[1]):
                    place = np.uint64(cells[row, column]) << ONE
                    lines[place] += first
                    lines[place + ONE] += second
                rows &= rows - ONE
