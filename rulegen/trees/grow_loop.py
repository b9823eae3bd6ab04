"""The compiled growing loop. It returns to Python only when it needs something, and resumes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.histograms import gather, list_active, summarise
from rulegen.trees.jit import helper, lean_kernel
from rulegen.trees.layout import (
    COMMON,
    DONE,
    GAIN_RATIO,
    LEARNED,
    NEEDS_ROOM,
    NEEDS_STEERING,
    NEEDS_THREADS,
    NUNEZ,
    TAN,
    UNLIMITED,
    Batch,
    Floats,
    Indices,
    Records,
    Sample,
    Scratch,
)
from rulegen.trees.splits import TOLERANCE, arrange, most_common, score_column

_BELOW_AVERAGE_GAIN = 1e-3


class Work(NamedTuple):
    """A tree as far as it has grown."""

    control: Records  # One CONTROL.
    columns: Records
    nodes: Records
    totals: Floats  # (nodes, classes), or (nodes, 1) for the mean.
    queue: Indices  # A heap of the leaves that have a test, by priority.
    listed: Indices  # The bins that set tests send left.
    rows: Indices
    shares: Floats  # The fraction of each of `rows`; empty if all are whole.
    goes_right: NDArray[np.uint8]  # For each row of the chosen node.
    spare: Indices
    sides: NDArray[np.uint8]  # For each bin of the chosen test.
    kept: Floats  # The histograms of large nodes, slot after slot.
    free: Indices  # The slots not in use.


@lean_kernel
def advance(work: Work, sample: Sample, batch: Batch, scratch: Scratch) -> int:
    """Examine new nodes and split the most promising leaf, until done or in need of Python."""
    control, nodes, columns = work.control[0], work.nodes, work.columns
    while True:
        if control.chosen >= 0:
            _divide(control, nodes, work.rows, work.goes_right, work.spare, work.kept, work.free)
        is_new = control.n_opened < control.n_nodes
        if is_new:
            index = int(nodes[control.n_opened].opens)
        elif not control.n_queued or control.n_leaves >= control.max_leaves:
            return DONE
        elif control.n_nodes + 2 > len(nodes) or control.n_listed + len(work.sides) > len(
            work.listed
        ):
            return NEEDS_ROOM
        else:
            index = _pop(control, nodes, work.queue)
        node, totals = nodes[index], work.totals[index]
        rows, shares = work.rows[node.start : node.end], work.shares[node.start : node.end]

        # A new node scores every column. The chosen one scores its own again, to read off the test.
        first, last = node.column, node.column + 1
        if is_new:
            first = last = 0
            if not control.scored:
                summarise(control, sample, rows, shares, node, totals)
                last = len(columns) if _draw_columns(control, node, columns) else 0
        else:
            columns[first].tried = True
        if last:
            list_active(control, totals, batch.active)
            if not node.filled:
                gather(control, sample, rows, shares, node, batch)
            effort = control.keep_rows if node.filled else len(rows)
            if is_new and effort >= control.thread_rows:
                control.scored = True
                return NEEDS_THREADS
        count = taken = attempt = 0
        for at in range(first, last):
            count, taken, attempt = score_column(
                control, sample, batch, scratch, work.kept, rows, node, at, columns[at]
            )

        if is_new:
            _settle(control, node, columns, work.free)
            if node.column >= 0:
                _push(control, nodes, work.queue, index)
            continue
        control.chosen, control.n_present, control.n_near = index, count, 0
        column = columns[first]
        if taken:
            _read_test(control, node, column, scratch, taken, attempt, work.sides, work.listed)
            codes = sample.codes[first]
            _send(control, node, column, codes, rows, work.sides, work.goes_right, work.spare)
        if control.steered or control.n_near > 2:
            return NEEDS_STEERING


@lean_kernel
def score_share(
    work: Work, sample: Sample, batch: Batch, scratch: Scratch, first: int, step: int
) -> None:
    """One thread's share of the columns of the node being examined."""
    control = work.control[0]
    node = work.nodes[work.nodes[control.n_opened].opens]
    rows = work.rows[node.start : node.end]
    for at in range(first, len(work.columns), step):
        score_column(control, sample, batch, scratch, work.kept, rows, node, at, work.columns[at])


@helper
def _draw_columns(control: Any, node: Any, columns: Records) -> bool:
    """Mark the columns to try, none if a stopping rule holds; say if histograms are needed."""
    grows = (
        node.impurity > control.min_impurity
        and node.depth < control.max_depth
        and node.rows + 1e-9 >= control.min_split_rows
        and control.n_leaves < control.max_leaves
    )
    wanted = control.n_columns_tried if grows else 0
    for index in range(len(columns)):
        control.random = (control.random * 48_271) % 2_147_483_647
        tried = control.random % (len(columns) - index) < wanted
        columns[index].tried, columns[index].gain = tried, -np.inf
        wanted -= tried
    return grows or node.sibling_slot >= 0


@helper
def _settle(control: Any, node: Any, columns: Records, free: Indices) -> None:
    """Give a node the best of its columns' tests, if any is good enough."""
    margin = TOLERANCE * node.impurity
    floor = max(control.min_gain - margin, -1e300)
    if control.criterion == GAIN_RATIO:
        total, count = 0.0, 0
        for index in range(len(columns)):
            gain = columns[index].gain - columns[index].penalty
            if gain >= floor:
                total, count = total + gain, count + 1
        floor = max(floor, total / max(count, 1) - _BELOW_AVERAGE_GAIN)
    best = -np.inf
    for index in range(len(columns)):
        column = columns[index]
        merit = gain = column.gain - column.penalty
        column.merit = -np.inf
        if column.spent:
            node.spent |= column.bit
        if not gain >= floor:
            continue
        if control.criterion == GAIN_RATIO:
            merit /= column.split_information
        if control.cost_formula == TAN and merit > margin:
            merit = merit * merit / column.cost
        elif control.cost_formula == NUNEZ and merit > margin:
            merit = np.expm1(merit * np.log(2.0)) / (column.cost + 1) ** control.cost_weight
        column.merit = merit
        if merit > best + (margin if merit <= margin else TOLERANCE * merit):
            best, node.column = merit, index
            node.gain, node.priority = column.gain, gain * node.weight
    if node.column < 0 and node.slot >= 0:
        free[control.n_free] = node.slot
        control.n_free += 1
    node.filled, node.sibling_slot = node.slot >= 0, -1
    control.scored = False
    control.n_opened += 1


@helper
def _push(control: Any, nodes: Records, queue: Indices, index: int) -> None:
    if control.max_leaves == UNLIMITED:
        nodes[index].priority = index  # Depth first keeps few histograms and warm caches.
    place = control.n_queued
    control.n_queued += 1
    while place and nodes[queue[(place - 1) >> 1]].priority < nodes[index].priority:
        queue[place] = queue[(place - 1) >> 1]
        place = (place - 1) >> 1
    queue[place] = index


@helper
def _pop(control: Any, nodes: Records, queue: Indices) -> int:
    control.n_queued -= 1
    top, moved = queue[0], queue[control.n_queued]
    place, child = 0, 1
    while child < control.n_queued:
        if child + 1 < control.n_queued:
            child += nodes[queue[child + 1]].priority > nodes[queue[child]].priority
        if nodes[queue[child]].priority <= nodes[moved].priority:
            break
        queue[place] = queue[child]
        place, child = child, 2 * child + 1
    queue[place] = moved
    return int(top)


@helper
def _read_test(
    control: Any,
    node: Any,
    column: Any,
    scratch: Scratch,
    taken: int,
    attempt: int,
    sides: NDArray[np.uint8],
    listed: Indices,
) -> None:
    """Record the two-way test just scored, and the side of each present bin."""
    present, cells = scratch.present[: control.n_present], scratch.cells
    has_gaps = present[0] == 0
    first = 1 if has_gaps and control.missing != LEARNED else 0
    order = scratch.order[: len(present) - first]
    arrange(column.ordered != 0, attempt, first, cells, scratch.keys, order)
    lean = 0.0
    for place in range(len(order)):
        lean += cells[order[place], 1] if place < taken else -cells[order[place], 1]
    # A set lists its lighter side, which leaves unseen values to the heavier one.
    flip = lean > 0 and not column.ordered
    if taken == 1 and present[order[0]] == 0:
        flip = False
    elif taken == len(order) - 1 and present[order[taken]] == 0:
        flip = True
    for place in range(len(order)):
        sides[present[order[place]]] = (place >= taken) != flip
    if not has_gaps or first:
        sides[0] = (lean < 0) != flip
    if first and control.missing == COMMON:
        sides[0] = sides[present[most_common(cells, len(present))]]
    node.missing_left, node.listed_start = not sides[0], control.n_listed
    for code in present:
        if code and not column.ordered and not sides[code]:
            listed[control.n_listed] = code
            control.n_listed += 1
        elif code and column.ordered and not sides[code]:
            node.cut = code
        elif code and column.ordered and not node.next_bin:
            node.next_bin = code
    node.listed_end = control.n_listed


@helper
def _send(
    control: Any,
    node: Any,
    column: Any,
    codes: Any,
    rows: Indices,
    sides: NDArray[np.uint8],
    goes_right: NDArray[np.uint8],
    near: Indices,
) -> None:
    """Note each row's side and, if the cut can be sharpened, the rows in the bins beside it."""
    below, above = (node.cut, node.next_bin) if column.coarse and node.cut else (-1, -1)
    count = 0
    for place in range(len(rows)):
        code = codes[rows[place]]
        goes_right[place] = sides[code]
        if (code == below) | (code == above):
            near[count] = place
            count += 1
    control.n_near = count


@helper
def _divide(
    control: Any,
    nodes: Records,
    all_rows: Indices,
    goes_right: NDArray[np.uint8],
    spare: Indices,
    kept: Floats,
    free: Indices,
) -> None:
    """Share the chosen node's rows between two new children, keeping their order."""
    node = nodes[control.chosen]
    rows = all_rows[node.start : node.end]
    n_left = n_right = np.uint64(0)
    for place in range(len(rows)):
        rows[n_left] = spare[n_right] = rows[place]
        n_right += np.uint64(goes_right[place])
        n_left = np.uint64(place + 1) - n_right
    moved = rows[n_left:]
    for place in range(len(moved)):
        moved[place] = spare[place]

    first = control.n_nodes
    node.first_child = first
    left, right = nodes[first], nodes[first + 1]
    left.parent = right.parent = control.chosen
    left.depth = right.depth = node.depth + 1
    left.spent = right.spent = node.spent
    left.start, right.end = node.start, node.end
    left.end = right.start = node.end - len(moved)
    # The smaller child goes first, and what it leaves of the histogram is the larger one's.
    left.opens = first + (n_left > n_right)
    right.opens = first + (n_left <= n_right)
    if node.slot >= 0:
        smaller, larger = nodes[left.opens], nodes[right.opens]
        smaller.sibling_slot = larger.slot = node.slot
        larger.filled = True
        if smaller.end - smaller.start >= control.keep_rows and control.n_free:
            control.n_free -= 1
            smaller.slot = free[control.n_free]
            lines = kept[smaller.slot * control.slot_lines :]
            for line in range(control.slot_lines):
                for channel in range(kept.shape[1]):
                    lines[line, channel] = 0.0
    control.n_nodes += 2
    control.n_leaves += 1
    control.chosen = -1
