"""The arrays that the search kernels share.

A set of rows is a bitset. A test, which is a condition on one column's bins, is a line of
integers laid out by the names below. A rule is a slot that holds tests, an outcome and the rows
that they cover.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.bitsets import Bits
from rulegen.trees.layout import Floats, Indices

Integers = NDArray[np.int32]

UNLIMITED = 2**31

# A test. BOUND is a bin for AT_MOST and ABOVE; for a set it counts the bins from VALUES on.
COLUMN, FORM, OR_MISSING, BOUND, VALUES = range(5)
MOST_SET_VALUES = 12  # A longer set is hard to read; further values take further rules.
TEST_WIDTH = VALUES + MOST_SET_VALUES
# Its forms. Each odd one negates the one before it, so `form ^ 1` is the opposite test.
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
    rising_label: int = 0  # The one that the columns' directions speak of.


class Columns(NamedTuple):
    """The fields of a `BinIndex`, what a test on each column costs, and its `Direction`."""

    cells: Indices
    n_cells: Indices
    left_out: NDArray[np.int64]
    bits: Bits
    starts: NDArray[np.int64]
    ordered: NDArray[np.bool_]
    prices: Floats  # (columns,): a test's price against the cheapest column's
    rising: Integers  # (columns,): 0 where there is no direction
    missing: Integers  # (columns,)
    is_directed: bool  # Whether any column has a direction.


class Budget(NamedTuple):
    """The price of a condition, and the limits on a list."""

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
    """One search's working room, since a kernel creates no arrays."""

    reach: Bits  # (words,): the training rows that reach the position in hand
    passing: Bits  # (MOST_TESTS, words): the rows of each of the draft's tests
    taken: Bits  # (words,): those in reach that pass them all
    near: Bits  # (words,): the rows that fail just one test
    chosen: Bits  # (words,): for passing use
    words: Indices  # (words + 1,): those of a set that hold rows
    listed: Indices  # (rows + BATCH,): the rows of one set or of several
    gains: NDArray[np.int64]  # (rows + BATCH,): of `listed`
    groups: NDArray[np.int64]  # (MOST_TESTS + 1, 4): stretches of `listed`, with their sums
    bins: NDArray[np.int64]  # (2, bins): gains of the draft's rows, and with one test left out
    by_position: Floats  # (slots,): what the draft gains on each rule's rows
    moments: Floats  # (inputs of formulas + 2,) * 2
    class_weights: Floats  # (classes,)
    trials: Integers  # (3, TEST_WIDTH): the best test, the one being tried, the one replaced


class Paths(NamedTuple):
    """The nodes of a tree, each with the test that leads to it and the rows that it holds."""

    tests: Integers  # (nodes, TEST_WIDTH)
    parents: Integers  # (nodes,), -1 below the root
    stakes: Floats  # (nodes,): the most loss that each could save, before the pass
    spans: Integers  # (nodes, 2): where in `rows` the node's begin and end
    rows: Indices
