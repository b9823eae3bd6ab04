"""Sets of a table's rows as whole numbers, in which bit n stands for row n.

Finishing a list asks for the same conditions over and over, and Python joins two such sets
faster than NumPy begins an operation.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Table
from rulegen.model import Condition, Missing
from rulegen.scoring.evaluator import condition_mask

type RowSet = int
Rows = NDArray[np.intp]

_CACHED_BYTES = 128 * 2**20
_BYTES_PER_ENTRY = 200  # Beside its bits.


def row_set(mask: NDArray[np.bool_]) -> RowSet:
    """The rows where a mask is true.

    >>> bin(row_set(np.array([True, False, True, True])))
    '0b1101'
    """
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


class RowSets:
    """The rows of one table that pass conditions, each of which is tested once."""

    def __init__(self, table: Table) -> None:
        self.table, self.every = table, (1 << table.n_rows) - 1
        self._n_bytes = -(-table.n_rows // 8)
        room = _CACHED_BYTES // (self._n_bytes + _BYTES_PER_ENTRY) + 1
        self.passing = lru_cache(room)(lambda test: row_set(condition_mask(test, table)))

    def matching(self, conditions: Iterable[Condition]) -> RowSet:
        """The rows that pass them all."""
        found = self.every
        for condition in conditions:
            found &= self.passing(condition)
        return found

    def gaps(self, name: str) -> RowSet:
        return self.passing(Missing(name))

    def mask(self, rows: RowSet) -> NDArray[np.bool_]:
        packed = np.frombuffer(rows.to_bytes(self._n_bytes, "little"), np.uint8)
        return np.unpackbits(packed, None, self.table.n_rows, "little").view(np.bool_)

    def indices(self, rows: RowSet) -> Rows:
        """Ascending."""
        return self.mask(rows).nonzero()[0]
