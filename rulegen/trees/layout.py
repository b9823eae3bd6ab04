"""The settings and arrays that the growing kernels share.

A histogram has a line for each bin: its rows, then each class's weight. In a regression the line
is its rows, the weighted sum of the target, and the weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]
Records = NDArray[Any]

ENTROPY, GAIN_RATIO, GINI, SQUARED_ERROR = range(4)
CRITERIA = ("entropy", "gain_ratio", "gini", "squared_error")
LEARNED, COMMON, FRACTIONAL = range(3)
MISSING_METHODS = ("learned", "common", "fractional")
NO_COSTS, TAN, NUNEZ = range(3)
COST_FORMULAS = ("none", "tan", "nunez")

UNLIMITED = 2**63 - 1

# Why the growing loop returned to Python.
DONE, NEEDS_ROOM, NEEDS_THREADS, NEEDS_STEERING = range(4)


def _record(fields: type) -> np.dtype[Any]:
    """A NumPy record with a class's fields, which kernels can change in place."""
    return np.dtype(list(fields.__annotations__.items()), align=True)


class _Control:
    """One tree's settings and progress. `Growth` explains the settings that it names."""

    min_leaf_rows: np.float64
    min_split_rows: np.float64
    min_impurity: np.float64
    min_gain: np.float64
    cut_penalty: np.float64
    set_penalty: np.float64
    cost_weight: np.float64
    criterion: np.int64
    missing: np.int64
    cost_formula: np.int64
    multiway: np.int64
    wide_cuts: np.int64
    max_depth: np.int64
    max_leaves: np.int64
    n_columns_tried: np.int64
    plain: np.int64  # Whether the rows have classes, and all count as one.
    steered: np.int64  # Whether to return to Python before every split.
    keep_rows: np.int64  # The size from which a histogram takes longer to fill than to read.
    thread_rows: np.int64  # The size from which threads share a node's columns.
    slot_lines: np.int64  # In one kept histogram.

    random: np.int64  # The state of the generator that draws columns.
    n_nodes: np.int64
    n_opened: np.int64  # The nodes examined so far.
    n_leaves: np.int64
    n_queued: np.int64
    n_listed: np.int64
    n_free: np.int64  # Slots for histograms.
    n_active: np.int64  # The classes of the node in hand.
    n_near: np.int64  # Its rows in the two bins beside the cut.
    n_present: np.int64  # The bins that it has in the chosen column.
    scored: np.int64  # Whether threads have already scored its columns.
    chosen: np.int64  # The node to divide next, or -1.


class _Node:
    """`Grown` explains the figures and the test."""

    rows: np.float64
    weight: np.float64
    impurity: np.float64
    gain: np.float64
    priority: np.float64  # In the queue of leaves to split.
    centre: np.float64  # What a numeric target is measured from.
    spent: np.uint64  # A bit for each of the first 64 columns that cannot part its rows.
    start: np.int32  # Its rows are `rows[start:end]`.
    end: np.int32
    parent: np.int32
    depth: np.int32
    first_child: np.int32
    opens: np.int32  # The node to examine in this one's turn, so that the smaller child goes first.
    column: np.int32
    cut: np.int32
    next_bin: np.int32
    missing_left: np.int32
    listed_start: np.int32
    listed_end: np.int32
    slot: np.int32  # Where its histogram is kept, or -1.
    filled: np.int32  # Whether that is ready.
    # The subtraction trick: taking this node's histogram from its parent's, in that slot, leaves
    # its sibling's. Or -1.
    sibling_slot: np.int32


class _Column:
    cost: np.float64
    gain: np.float64  # This and the next three are of its best test at the node in hand.
    penalty: np.float64
    split_information: np.float64
    merit: np.float64
    first_line: np.int64  # Its place in a histogram.
    n_bins: np.int64
    ordered: np.int64
    coarse: np.int64  # Whether a bin may hold several values.
    tried: np.int64  # Whether the node in hand may use it.
    spent: np.int64  # Whether it has one value at most there, and so at every node below.
    bit: np.uint64  # In a node's `spent`, or 0.


CONTROL, NODE, COLUMN = _record(_Control), _record(_Node), _record(_Column)


class Sample(NamedTuple):
    """What is learned from. An array that does not apply is empty."""

    codes: NDArray[np.uint16]  # (columns, rows)
    classes: NDArray[np.int32]
    numbers: Floats
    weights: Floats
    x_log_x: Floats  # For whole numbers.


class Batch(NamedTuple):
    """The targets of the node being examined, in the order of its rows."""

    channels: Indices  # The place in a histogram's line.
    amounts: Floats  # (rows, 3): share of a row, weight or weighted target, weight.
    active: Indices  # The channels that the node has, heaviest first.


class Scratch(NamedTuple):
    """One thread's room for scoring a column."""

    codes: NDArray[np.uint16]  # The bin of each of the node's rows.
    lines: Floats  # (bins, width): a histogram that is all zero between uses.
    marks: NDArray[np.uint64]  # A bit for each bin, zero between uses.
    present: Indices  # The bins that have rows, ascending.
    cells: Floats  # (bins + 2, 2 + channels): rows, weight, active channels. Then two sums.
    order: Indices  # The present bins' places, in the order in which they are cut.
    keys: Floats
