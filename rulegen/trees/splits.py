"""Kernels that find a column's best test at a node.

Gains here are summed over the node's weight: bits for entropy, squares for the other criteria.
"""

from typing import Any

import numpy as np

from rulegen.trees.histograms import compact, fill, list_present
from rulegen.trees.jit import helper
from rulegen.trees.layout import (
    COMMON,
    GAIN_RATIO,
    GINI,
    LEARNED,
    Batch,
    Floats,
    Indices,
    Sample,
    Scratch,
)

TOLERANCE = 1e-10
_CLASSES_ORDERED_BY = 4
_LONE_ROW_SURCHARGE = 2 / 3  # A category with one row, such as an ID, gains a whole bit by chance.
_WIDE_CUT_SHARE, _WIDE_CUT_ROWS = 0.1, 25.0


@helper
def x_log_x(x: float, table: Floats) -> float:
    """x log2 x. `table` holds it for small whole numbers, and is empty if x may be any other."""
    if x < len(table) and len(table):
        return table[np.uint32(x)]
    return x * np.log2(x) if x > 0 else 0.0


@helper
def purity(entropy: bool, cell: Floats, table: Floats) -> float:
    """Minus the summed impurity of some rows, up to a constant that every split shares."""
    total = 0.0
    for amount in cell[2:]:
        total += x_log_x(amount, table) if entropy else amount * amount
    return total - x_log_x(cell[1], table) if entropy else total / cell[1]


@helper
def sort_by(keys: Floats, order: Indices) -> None:
    """Shell sort `order` by `keys[order]`."""
    gap = len(order)
    while gap > 1:
        gap = gap * 3 // 8 if gap > 12 else 1
        for place in range(gap, len(order)):
            item = order[place]
            while place >= gap and keys[order[np.uint32(place - gap)]] > keys[item]:
                order[np.uint32(place)] = order[np.uint32(place - gap)]
                place -= gap
            order[np.uint32(place)] = item


@helper
def scan(
    entropy: bool,
    cells: Floats,
    order: Indices,
    whole: Floats,
    left: Floats,
    least_rows: float,
    margin: float,
    table: Floats,
) -> tuple[float, int, float]:
    """Try each cut of `order`; return the best purity, the bins on its left and their weight."""
    best, best_count, best_weight = -np.inf, 0, 0.0
    rows = weight = 0.0
    for channel in range(len(left)):
        left[channel] = 0.0
    for place in range(len(order) - 1):
        cell = order[place]
        rows += cells[cell, 0]
        weight += cells[cell, 1]
        below = above = 0.0
        for channel in range(2, len(left)):
            amount = left[channel] + cells[cell, channel]
            left[channel] = amount
            rest = whole[channel] - amount
            below += x_log_x(amount, table) if entropy else amount * amount
            above += x_log_x(rest, table) if entropy else rest * rest
        other = whole[1] - weight
        if entropy:
            merit = below + above - x_log_x(weight, table) - x_log_x(other, table)
        else:
            merit = below / weight + above / other
        allowed = rows >= least_rows and whole[0] - rows >= least_rows
        if merit > best + margin and allowed and weight > 0 and other > 0:
            best, best_count, best_weight = merit, place + 1, weight
    return best, best_count, best_weight


@helper
def arrange(
    ordered: bool, attempt: int, first: int, cells: Floats, keys: Floats, order: Indices
) -> None:
    """Lay out the bins for one scan.

    Ordered bins ascend, with missing values first and then, in attempt 1, last. Others go by the
    mean, or by one class's share; for two classes the best subset is a cut of that order.
    """
    for place in range(len(order)):
        order[place] = first + place + (attempt if ordered else 0)
    if not ordered:
        for cell in order:
            keys[cell] = cells[cell, attempt + 2] / cells[cell, 1]
        sort_by(keys, order)
    elif attempt:
        order[len(order) - 1] = 0


@helper
def most_common(cells: Floats, count: int) -> int:
    """The place of the heaviest bin after the one for missing values."""
    best = 1
    for place in range(2, count):
        if cells[place, 1] > cells[best, 1]:
            best = place
    return best


@helper
def add_up(control: Any, cells: Floats, first: int, count: int, whole: Floats) -> None:
    """Sum the bins that take part. Gaps that are left out may first join the most common value."""
    common = most_common(cells, count) if first and control.missing == COMMON else 0
    for channel in range(len(whole)):
        if common:
            cells[common, channel] += cells[0, channel]
        total = 0.0
        for place in range(first, count):
            total += cells[np.uint32(place), channel]
        whole[channel] = total


@helper
def branch_per_value(
    entropy: bool, cells: Floats, width: int, least_rows: float, table: Floats
) -> tuple[float, float]:
    """The purity of a multiway test, and the sum of x log x over its branches' weights."""
    total, sizes, large = 0.0, 0.0, 0
    for place in range(len(cells)):
        total += purity(entropy, cells[place, :width], table)
        sizes += x_log_x(cells[place, 1], table)
        large += cells[place, 0] >= least_rows
    return total if large >= 2 else -np.inf, sizes


@helper
def penalty(control: Any, node: Any, ordered: bool, cells: Floats) -> float:
    """The bits that name one test among all that a column offered, in the criterion's units."""
    if ordered:
        bits = control.cut_penalty * np.log2(len(cells) - 1.0)
    else:
        charged = len(cells) - 1.0
        for place in range(len(cells)):
            charged += _LONE_ROW_SURCHARGE if cells[place, 0] <= 1 else 0.0
        bits = control.set_penalty * charged if len(cells) > 2 else 0.0
    bit = 1.0 if control.criterion <= GAIN_RATIO else 2 * np.log(2.0) * node.impurity
    if control.criterion == GINI:
        bit /= control.n_active - 1
    return bits * bit / node.rows


@helper
def score_column(
    control: Any,
    sample: Sample,
    batch: Batch,
    scratch: Scratch,
    kept: Floats,
    rows: Indices,
    node: Any,
    index: int,
    column: Any,
) -> tuple[int, int, int]:
    """Set a column's best gain at a node, or minus infinity if it has no test.

    Returns the number of present bins, how many went left, and the attempt that arranged them.
    """
    column.gain, column.spent = -np.inf, node.spent & column.bit != 0
    if column.spent or not (column.tried or node.slot >= 0 or node.sibling_slot >= 0):
        return 0, 0, 0
    cells, table = scratch.cells, sample.x_log_x
    lines, sibling = scratch.lines[: column.n_bins], kept[:0]
    if node.slot >= 0:
        lines = kept[node.slot * control.slot_lines + column.first_line :][: column.n_bins]
    if node.sibling_slot >= 0:
        sibling = kept[node.sibling_slot * control.slot_lines + column.first_line :]
    # In a loop of their own, these scattered reads wait for memory together and not in turn.
    codes, every_code = scratch.codes[: 0 if node.filled else len(rows)], sample.codes[index]
    for place in range(len(codes)):
        codes[place] = every_code[rows[place]]
    fill(control, codes, batch, lines)
    count = list_present(codes, lines, scratch)
    active = batch.active[: control.n_active]
    compact(control, lines, scratch.present[:count], active, cells, sibling, node.slot >= 0)

    has_gaps, ordered = scratch.present[0] == 0, column.ordered != 0
    first = 1 if has_gaps and control.missing != LEARNED else 0
    column.spent = count - first < 2
    if column.spent or not column.tried:
        return count, 0, 0
    width, order = len(active) + 2, scratch.order[: count - first]
    whole, left = cells[len(cells) - 1, :width], cells[len(cells) - 2, :width]
    add_up(control, cells, first, count, whole)

    entropy, least = control.criterion <= GAIN_RATIO, control.min_leaf_rows - 1e-9
    best, sizes, best_count, best_attempt = -np.inf, 0.0, 0, 0
    attempts = 2 if has_gaps and not first else 1
    if control.multiway and not ordered:
        best, sizes = branch_per_value(entropy, cells[first:count], width, least, table)
        attempts = 0
    elif not ordered:
        attempts = min(len(active), _CLASSES_ORDERED_BY) if min(len(order), len(active)) > 2 else 1
    elif control.wide_cuts:
        wide = _WIDE_CUT_SHARE * whole[0] / (lines.shape[1] - 1)
        least = max(least, min(wide, _WIDE_CUT_ROWS) - 1e-9)
    margin = TOLERANCE * node.impurity * node.weight
    for attempt in range(attempts):
        arrange(ordered, attempt, first, cells, scratch.keys, order)
        merit, taken, weight = scan(entropy, cells, order, whole, left, least, margin, table)
        if merit > best + margin:
            best, best_count, best_attempt = merit, taken, attempt
            sizes = x_log_x(weight, table) + x_log_x(whole[1] - weight, table)

    sizes += x_log_x(max(node.weight - whole[1], 0.0), table)  # Gaps count as one more branch.
    column.split_information = (x_log_x(node.weight, table) - sizes) / node.weight
    column.gain = (best - purity(entropy, whole, table)) / node.weight
    column.penalty = penalty(control, node, ordered, cells[first:count])
    return count, best_count, best_attempt
