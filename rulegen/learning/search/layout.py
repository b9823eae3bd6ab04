"""The arrays that the search kernels share.

A set of rows is a bitset: row r is bit r % 64 of word r // 64. A test is a row of integers, laid
out by the names below. A rule is a slot that holds tests, an outcome and the rows they cover.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.layout import Floats

Bits = NDArray[np.uint64]
Integers = NDArray[np.int32]

UNLIMITED = 2**31
MOST_TESTS = 14
MOST_SET_VALUES = 12

# A test. BOUND is a bin for AT_MOST and ABOVE; for a set it counts the bins from VALUES on.
COLUMN, FORM, OR_MISSING, BOUND, VALUES = range(5)
TEST_WIDTH = VALUES + MOST_SET_VALUES
AT_MOST, ABOVE, AMONG, NOT_AMONG = range(4)

# What a list is for. An outcome's first number is its label, its risk or its intercept. After a
# label or a risk comes the loss for each true class; after an intercept, each input's coefficient.
LABELS, RISK, NUMBERS = range(3)


class Goal(NamedTuple):
    """What each row's loss depends on. An array that does not apply is empty."""

    kind: int
    classes: Integers  # (rows,)
    numbers: Floats  # (rows,), standardised
    weights: Floats  # (rows,), one on average for each real row
    costs: Floats  # (true classes, labels)
    design: Floats  # (rows, inputs of formulas), standardised


class Columns(NamedTuple):
    """The binned inputs. Bins are numbered through all columns, each one's missing bin first."""

    cells: NDArray[np.uint32]  # (rows, columns): each row's bins
    bits: Bits  # (bins, words): a bin's rows or, if ordered, the known rows up to it
    starts: NDArray[np.int64]  # (columns + 1,)
    ordered: NDArray[np.bool_]  # (columns,)
    prices: Floats  # (columns,): a test's price against the cheapest column's


class Budget(NamedTuple):
    price: float
    max_tests: int
    max_rules: int
    max_size: int
    min_rows: int


class RuleList(NamedTuple):
    """An ordered list over some rows. The ELSE is its last rule, in slot 0.

    `order` lists the slots in use by position, then the free ones. The first free slot is the
    draft: the rule being shaped, which `insert` puts in the list and `remove` takes out again.
    """

    length: Integers  # (1,): the rules in use, the ELSE included
    order: Integers  # (slots,)
    positions: Integers  # (slots,): the inverse of `order`
    tests: Integers  # (slots, MOST_TESTS, TEST_WIDTH)
    n_tests: Integers  # (slots,)
    outcomes: Floats  # (slots, width)
    covers: Bits  # (slots, words)
    training: Bits  # (words,)
    real: Bits  # (words,): the rows that count towards `min_rows`
    fired: Integers  # (rows,): the slot that decides each row
    losses: Floats  # (rows,)


class Scratch(NamedTuple):
    reach: Bits  # (words,): the training rows that reach the position in hand
    passing: Bits  # (MOST_TESTS, words): the rows of each of the draft's tests
    taken: Bits  # (words,)
    near: Bits  # (words,): the rows that fail just one test
    chosen: Bits  # (words,)
    words: Integers  # (words,)
    gains: NDArray[np.float32]  # (2, bins)
    by_position: Floats  # (slots,)
    moments: Floats  # (inputs of formulas + 2,) * 2
    class_weights: Floats  # (classes,)
    trials: Integers  # (3, TEST_WIDTH)


class Paths(NamedTuple):
    """The nodes of a tree, each with the test that leads to it and the rows that it holds."""

    tests: Integers  # (nodes, TEST_WIDTH)
    parents: Integers  # (nodes,), -1 below the root
    labels: Integers  # (nodes,): the heaviest class
    spans: Integers  # (nodes, 2): where in `rows` the node's begin and end
    rows: NDArray[np.uint32]
