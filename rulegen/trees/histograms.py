"""Kernels that sum a node's rows: as a whole, and bin by bin."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from rulegen.trees.binning import Codes
from rulegen.trees.jit import helper
from rulegen.trees.layout import (
    GINI,
    SQUARED_ERROR,
    Batch,
    Floats,
    Indices,
    Sample,
    Scratch,
)


@helper
def summarise(
    control: Any, sample: Sample, rows: Indices, shares: Floats, node: Any, totals: Floats
) -> None:
    """Set a node's rows, weight and impurity, and its `totals`: class weights, or the mean."""
    regression = control.criterion == SQUARED_ERROR
    count = weight = total = squares = 0.0
    centre = sample.numbers[rows[0]] if regression else 0.0
    if control.plain and len(totals) == 2:
        ones = 0
        for row in rows:
            ones += sample.classes[row]
        count = weight = float(len(rows))
        totals[0], totals[1] = count - ones, ones
    else:
        for place in range(len(rows)):
            row = rows[place]
            share = shares[place] if len(shares) else 1.0
            amount = share * sample.weights[row] if len(sample.weights) else share
            count += share
            weight += amount
            if regression:
                offset = sample.numbers[row] - centre
                total += amount * offset
                squares += amount * offset * offset
            else:
                totals[sample.classes[row]] += amount
    impurity = (squares - total * total / weight) / weight
    if regression:
        totals[0] = centre + total / weight
    else:
        for amount in totals:
            share = amount / weight
            if 0 < share < 1:
                impurity += share * (1 - share if control.criterion == GINI else -np.log2(share))
    node.rows, node.weight, node.impurity = count, weight, impurity


@helper
def gather(
    control: Any, sample: Sample, rows: Indices, shares: Floats, node: Any, batch: Batch
) -> None:
    """Copy a node's targets into the batch, so that each column reads them in order."""
    regression = control.criterion == SQUARED_ERROR
    # Sums about a nearby value keep more digits, but kept histograms must share one origin.
    centre = (
        sample.numbers[rows[0]] if regression and node.slot < 0 and node.sibling_slot < 0 else 0.0
    )
    node.centre = centre
    for place in range(len(rows)):
        row = rows[place]
        batch.channels[place] = 1 if regression else sample.classes[row] + 1
        if not control.plain:
            share = shares[place] if len(shares) else 1.0
            weight = share * sample.weights[row] if len(sample.weights) else share
            amount = weight * (sample.numbers[row] - centre) if regression else weight
            batch.amounts[place, 0] = share
            batch.amounts[place, 1] = amount
            batch.amounts[place, 2] = weight


@helper
def list_active(control: Any, totals: Floats, active: Indices) -> None:
    """List the channels of the classes that a node has, heaviest first."""
    count = 0
    for label in range(len(totals)):
        if totals[label] > 0 or control.criterion == SQUARED_ERROR:
            place = count
            while place and totals[active[place - 1] - 1] < totals[label]:
                active[place] = active[place - 1]
                place -= 1
            active[place] = label + 1
            count += 1
    control.n_active = count


@helper
def fill(control: Any, codes: Codes, batch: Batch, lines: Floats) -> None:
    """Add a node's rows, whose bins are `codes`, to one column's empty histogram."""
    channels, amounts = batch.channels, batch.amounts
    if control.plain and len(codes) > lines.size:  # Then a bin's rows are sooner summed after.
        for place in range(len(codes)):
            lines[codes[place], channels[place]] += 1.0
        for code in range(len(lines)):
            for channel in range(1, lines.shape[1]):
                lines[code, 0] += lines[code, channel]
        return
    regression = control.criterion == SQUARED_ERROR
    for place in range(len(codes)):
        code = codes[place]
        lines[code, 0] += 1.0 if control.plain else amounts[place, 0]
        lines[code, channels[place]] += 1.0 if control.plain else amounts[place, 1]
        if regression:
            lines[code, 2] += amounts[place, 2]


@helper
def list_present(codes: Codes, lines: Floats, scratch: Scratch) -> int:
    """List the bins that have rows, from the rows' `codes` if few, or else from the histogram."""
    present, marks = scratch.present, scratch.marks
    count = 0
    if not 0 < 2 * len(codes) <= len(lines):
        for code in range(len(lines)):
            present[np.uint32(count)] = code
            count += lines[code, 0] > 0
        return count
    for code in codes:
        marks[code >> 6] |= np.uint64(1) << np.uint64(code & 63)
    for word in range((len(lines) + 63) >> 6):
        bits = marks[word]
        marks[word] = 0
        while bits:
            present[np.uint32(count)] = word * 64 + np.int64(trailing_zeros(bits))
            count += 1
            bits &= bits - np.uint64(1)
    return count


@helper
def compact(
    control: Any,
    lines: Floats,
    present: Indices,
    active: Indices,
    cells: Floats,
    sibling: Floats,
    keep: bool,
) -> None:
    """Copy the present bins and active classes to `cells`, and take them away from `sibling`.

    The histogram is left at zero unless it is to be kept.
    """
    regression = control.criterion == SQUARED_ERROR
    kept = 1.0 if keep else 0.0
    if len(sibling):
        for code in present:
            for channel in range(lines.shape[1]):
                sibling[code, channel] -= lines[code, channel]
    for place in range(len(present)):
        code = present[place]
        weight = 0.0
        for index in range(len(active)):
            amount = lines[code, active[index]]
            cells[place, index + 2] = amount
            lines[code, active[index]] = amount * kept
            weight += amount
        if regression:
            weight = lines[code, 2]
            lines[code, 2] = weight * kept
        cells[place, 0], cells[place, 1] = lines[code, 0], weight
        lines[code, 0] *= kept
