"""Sets of rows as bits, and the rows that pass a test."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from rulegen.learning.search.layout import (
    AMONG,
    BOUND,
    COLUMN,
    FORM,
    OR_MISSING,
    VALUES,
    Bits,
    Columns,
    Integers,
)
from rulegen.trees.jit import helper, lean_kernel

NONE, ONE, ALL = np.uint64(0), np.uint64(1), ~np.uint64(0)


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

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


@lean_kernel
def index_rows(codes: NDArray[np.uint16], columns: Columns) -> None:
    """Fill `cells` and the zeroed `bits` from codes of shape (columns, rows)."""
    for column in range(len(codes)):
        start, end = columns.starts[column], columns.starts[column + 1]
        for row in range(codes.shape[1]):
            columns.bits[start + codes[column, row], row >> 6] |= ONE << np.uint64(row & 63)
        for cell in range(start + 2, end if columns.ordered[column] else 0):
            below, here = columns.bits[cell - 1], columns.bits[cell]
            for word in range(len(here)):
                here[word] |= below[word]
    for row in range(codes.shape[1]):
        for column in range(len(codes)):
            columns.cells[row, column] = columns.starts[column] + codes[column, row]


@helper
def rows_passing(columns: Columns, test: Integers, rows: Bits) -> None:
    start, is_set = columns.starts[test[COLUMN]], test[FORM] >= AMONG
    for word in range(len(rows)):
        rows[word] = NONE
    for index in range(test[BOUND] if is_set else min(test[BOUND], 1)):
        bits = columns.bits[start + (test[VALUES + index] if is_set else test[BOUND])]
        for word in range(len(rows)):
            rows[word] |= bits[word]
    gaps = columns.bits[start]
    negation, with_gaps = ALL if test[FORM] & 1 else NONE, ALL if test[OR_MISSING] else NONE
    for word in range(len(rows)):
        rows[word] = ((rows[word] ^ negation) & ~gaps[word]) | (gaps[word] & with_gaps)


@helper
def intersect(first: Bits, second: Bits, both: Bits) -> int:
    """Write the rows that are in both sets, and count them."""
    count = 0
    for word in range(len(both)):
        both[word] = first[word] & second[word]
        count += count_bits(both[word])
    return count


@helper
def is_subset(first: Bits, second: Bits) -> bool:
    outside = NONE
    for word in range(len(first)):
        outside |= first[word] & ~second[word]
    return not outside
