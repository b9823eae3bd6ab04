"""The residuals and curvatures of a rule's rows, summed by bin in every column."""

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.bitsets import ONE, Bits, count_bits, lowest_bit
from rulegen.trees.jit import lean_kernel
from rulegen.trees.layout import Floats

_WHOLE = 2**30  # What all rows come to, so that any sum fits in four bytes.


class Histograms:
    """`cells`, shape (rows, columns), numbers the bins of all columns in one run.

    A row's two amounts are rounded to whole numbers and share one word. One addition then sums
    both, and taking rows out of a sum is exact.
    """

    def __init__(
        self, cells: NDArray[np.uint32], n_cells: int, residuals: Floats, curvatures: Floats
    ) -> None:
        self.cells, self.n_cells = cells, n_cells
        self._units = [np.abs(each).sum() / _WHOLE or 1.0 for each in (residuals, curvatures)]
        high = np.rint(residuals / self._units[0]).astype(np.int64)
        self._words = (high << 32) + np.rint(curvatures / self._units[1]).astype(np.int64)

    def __call__(self, rules: Bits) -> NDArray[np.int64]:
        """The sums in words, shape (rules, cells). They may be added and subtracted."""
        rules = np.vstack([np.zeros_like(rules[:1]), rules])
        sums = np.zeros((len(rules), self.n_cells), np.int64)
        _fill(rules, self.cells, self._words, sums)
        return sums[1:]

    def unpacked(self, sums: NDArray[np.int64]) -> tuple[Floats, Floats]:
        """The residuals and the curvatures in some sums."""
        return (sums >> 32) * self._units[0], (sums & 0xFFFFFFFF) * self._units[1]


@lean_kernel
def _fill(
    rules: Bits, cells: NDArray[np.uint32], amounts: NDArray[np.int64], sums: NDArray[np.int64]
) -> None:
    """Many rules differ in few rows, so each starts from the earlier one that is most like it."""
    for rule in range(1, len(rules)):
        nearest, fewest = 0, len(cells) + 1
        for other in range(rule):
            count = 0
            for word in range(rules.shape[1]):
                count += count_bits(rules[rule, word] ^ rules[other, word])
            if count < fewest:
                nearest, fewest = other, count
        line = sums[rule]
        for cell in range(len(line)):
            line[cell] = sums[nearest, cell]
        for word in range(rules.shape[1]):
            rows = rules[rule, word] ^ rules[nearest, word]
            while rows:
                bit = np.uint64(lowest_bit(rows))
                row = np.uint64(64 * word) + bit
                amount = amounts[row] if rules[rule, word] >> bit & ONE else -amounts[row]
                for column in range(cells.shape[1]):
                    line[cells[row, column]] += amount
                rows &= rows - ONE
