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

# Why the growing loop returned to Python.
DONE, NEEDS_ROOM, NEEDS_THREADS, NEEDS_STEERING = range(4)


def _record(whole: str, real: str, integer: type = np.int64) -> np.dtype[Any]:
    fields = [(name, np.float64) for name in real.split()]
    return np.dtype([*fields, *((name, integer) for name in whole.split())], align=True)


CONTROL = _record(
    # What was asked for. `keep_rows` is the size from which a node keeps its histogram.
    "criterion missing cost_formula multiway wide_cuts max_depth max_leaves n_columns_tried "
    "plain steered keep_rows thread_rows slot_lines "
    # How far growing has come.
    "random n_nodes n_opened n_leaves n_queued n_listed n_free n_active n_near n_present "
    "scored chosen",
    "min_leaf_rows min_split_rows min_impurity min_gain cut_penalty set_penalty cost_weight",
)

NODE = _record(
    # A node's rows are `rows[start:end]`. `opens` is the node to examine in this one's turn.
    "start end parent depth first_child n_children opens "
    # Its test: see `Grown`.
    "column cut next_bin missing_left listed_start listed_end "
    # Where its histogram is kept, whether that is filled, and the slot to take it away from.
    "slot filled heir",
    "rows weight impurity gain priority centre",
    np.int32,
)

COLUMN = _record(
    # `first_line` is the column's place in a histogram. The last five hold its latest best test.
    "first_line n_bins ordered coarse tried",
    "cost gain penalty split_information merit",
)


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

    lines: Floats  # (bins, width): a histogram that is all zero between uses.
    marks: NDArray[np.uint64]  # A bit for each bin, zero between uses.
    present: Indices  # The bins that have rows, ascending.
    cells: Floats  # (bins + 2, 2 + channels): rows, weight, active channels. Then two sums.
    order: Indices  # The present bins' places, in the order in which they are cut.
    keys: Floats
