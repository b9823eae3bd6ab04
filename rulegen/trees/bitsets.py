"""Sets of rows as bits: row r is bit r % 64 of word r // 64."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.jit import helper, lean_kernel
from rulegen.trees.layout import Indices

Bits = NDArray[np.uint64]


NONE, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)
BATCH = 4  # Of `list_rows`: most words of a rule's rows hold no more.
_CELLS_WORTH_LEAVING_OUT = 6  # Of a row. Rows of uneven length cost about this much more to read.
_BLOCK_ROWS = 2**15  # Whole words for each thread, and a page of memory in each bin.


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), build


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), build


def pack(flags: NDArray[np.bool_]) -> Bits:
    """A mask of rows as a bitset.

    >>> pack(np.array([True, False, True])).tolist()
    [5]
    """
    octets = np.zeros(-(-len(flags) // 64) * 8, np.uint8)
    octets[: -(-len(flags) // 8)] = np.packbits(flags, bitorder="little")
    return octets.view("<u8")


@helper
def intersect(first: Bits, second: Bits, both: Bits) -> int:
    """Write the rows that are in both sets, and count them."""
    count = 0
    for word in range(len(both)):
        both[word] = first[word] & second[word]
        count += count_bits(both[word])
    return count


@helper
def list_rows(bits: Bits, words: Indices, rows: Indices) -> int:
    """Write the rows of a set in order, and count them. `words` is scratch.

    A branch for each bit would often be mispredicted, so `rows` is written in batches, and needs
    room for one more of them.
    """
    n_words = count = 0
    for word in range(len(bits)):
        words[np.uint64(n_words)] = word
        n_words += bits[word] != 0
    for index in range(n_words):
        left, first, place = bits[words[index]], 64 * words[index], count
        count += count_bits(left)
        while place < count:
            for offset in range(BATCH):
                rows[np.uint64(place + offset)] = first + lowest_bit(left)
                left &= left - ONE
            place += BATCH
    return count


@helper
def is_subset(first: Bits, second: Bits) -> bool:
    outside = NONE
    for word in range(len(first)):
        outside |= first[word] & ~second[word]
    return not outside


class BinIndex(NamedTuple):
    """Each row's bins, and each bin's rows. Bins are numbered through all the columns.

    A bin that holds most of its column is left out of `cells`: a sum over it is found sooner by
    subtracting the other bins from the total.
    """

    cells: Indices  # (rows, columns)
    n_cells: Indices  # (rows,): those in use
    left_out: NDArray[np.int64]  # (columns,): that bin within its column, or -1
    bits: Bits  # (bins, words): a bin's rows or, if ordered, the known rows up to it
    starts: NDArray[np.int64]  # (columns + 1,): each column's first bin, for its missing values
    ordered: NDArray[np.bool_]  # (columns,)


def index_bins(binned: Binned) -> BinIndex:
    starts = np.concatenate([[0], binned.n_bins.cumsum()]).astype(np.int64)
    # Every bin that holds most rows is the median, and a few rows are enough to tell.
    some = binned.codes[:, :: max(binned.n_rows // 256, 1)]
    medians = np.sort(some)[:, some.shape[1] // 2].astype(np.int64)
    shares = (some == medians[:, None]).mean(axis=1)
    is_left_out = (shares > 0.5) & (shares[shares > 0.5].sum() > _CELLS_WORTH_LEAVING_OUT)
    index = BinIndex(
        np.empty(binned.codes.shape[::-1], np.uint32),
        np.empty(binned.n_rows, np.uint32),
        np.where(is_left_out, medians, -1),
        np.zeros((starts[-1], -(-binned.n_rows // 64)), np.uint64),
        starts,
        binned.ordered,
    )
    fill = partial(_fill_index, np.ascontiguousarray(binned.codes), index)
    map_threads(fill, range(0, binned.n_rows, _BLOCK_ROWS), binned.n_rows)
    return index


@lean_kernel
def _fill_index(codes: Codes, index: BinIndex, first: int) -> None:
    """For the block of rows that begins at `first`."""
    last = min(first + _BLOCK_ROWS, codes.shape[1])
    words = slice(first >> 6, (last + 63) >> 6)
    for column in range(len(codes)):
        start, end = index.starts[column], index.starts[column + 1]
        for row in range(first, last):
            index.bits[start + codes[column, row], row >> 6] |= ONE << np.uint64(row & 63)
        for cell in range(start + 2, end if index.ordered[column] else 0):
            below, here = index.bits[cell - 1][words], index.bits[cell][words]
            for word in range(len(here)):
                here[word] |= below[word]
    for row in range(first, last):
        count = 0
        for column in range(len(codes)):
            index.cells[row, count] = index.starts[column] + codes[column, row]
            count += codes[column, row] != index.left_out[column]
        index.n_cells[row] = count
