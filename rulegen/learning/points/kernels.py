"""Sums over the rows of rules. Each rule is a line of a bitset array, shape (rules, words)."""

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.bitsets import ONE, Bits, count_bits, lowest_bit
from rulegen.trees.jit import lean_kernel
from rulegen.trees.layout import Floats


def overlaps(first: Bits, second: Bits, amounts: Floats | None) -> Floats:
    """The amount in the rows that each pair of rules shares, or with None their number.

    >>> rules = np.array([[0b011], [0b110]], np.uint64)
    >>> overlaps(rules, rules, np.array([1.0, 2.0, 4.0])).tolist()
    [[3.0, 2.0], [2.0, 6.0]]
    """
    sums = np.zeros((len(first), len(second)))
    _overlaps(first, second, np.empty(0) if amounts is None else amounts, first is second, sums)
    return sums + np.tril(sums, -1).T if first is second else sums


def totals(rules: Bits, amounts: Floats | None) -> Floats:
    """The amount in each rule's rows, or with None their number."""
    return overlaps(np.full((1, rules.shape[1]), ~np.uint64(0)), rules, amounts)[0]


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
def _overlaps(first: Bits, second: Bits, amounts: Floats, is_half: bool, sums: Floats) -> None:
    for one in range(len(first)):
        for other in range(one + 1 if is_half else len(second)):
            ours, theirs, total, count = first[one], second[other], 0.0, 0
            if len(amounts):
                for word in range(len(ours)):
                    both = ours[word] & theirs[word]
                    while both:
                        total += amounts[np.uint64(64 * word + lowest_bit(both))]
                        both &= both - ONE
            else:
                for word in range(len(ours)):
                    count += count_bits(ours[word] & theirs[word])
            sums[one, other] = total + count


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
