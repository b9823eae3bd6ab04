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


def as_number(flags: NDArray[np.bool_]) -> int:
    """The number in which bit n is flag n.

    >>> bin(as_number(np.array([True, False, True, True])))
    '0b1101'
    """
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def as_flags(number: int, count: int) -> NDArray[np.bool_]:
    """The inverse of `as_number`."""
    octets = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(octets, count=count, bitorder="little").view(np.bool_)


class RowSets:
    """The rows of one table that pass conditions, each of which is tested once."""

    def __init__(self, table: Table) -> None:
        self.table, self.every = table, (1 << table.n_rows) - 1
        room = _CACHED_BYTES // (table.n_rows // 8 + _BYTES_PER_ENTRY) + 1
        self.passing = lru_cache(room)(lambda test: as_number(condition_mask(test, table)))

    def matching(self, conditions: Iterable[Condition]) -> RowSet:
        """The rows that pass them all."""
        found = self.every
        for condition in conditions:
            found &= self.passing(condition)
        return found

    def gaps(self, name: str) -> RowSet:
        return self.passing(Missing(name))

    def mask(self, rows: RowSet) -> NDArray[np.bool_]:
        return as_flags(rows, self.table.n_rows)

    def indices(self, rows: RowSet) -> Rows:
        """Ascending."""
        return self.mask(rows).nonzero()[0]
