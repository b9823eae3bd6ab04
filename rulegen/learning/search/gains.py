"""What a draft gains on each row, and the test that keeps most of it.

A row's gain is its loss now, less its loss under the draft. Summed by bin, the gains show the best
new test on every column at once, as a tree's histograms show its best split.
"""

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    ABOVE,
    AMONG,
    AT_MOST,
    BOUND,
    COLUMN,
    FORM,
    MOST_SET_VALUES,
    NOT_AMONG,
    OR_MISSING,
    VALUES,
    Columns,
    Goal,
    Integers,
    RuleList,
    Scratch,
)
from rulegen.learning.search.losses import row_loss
from rulegen.learning.search.rule_list import copy_test
from rulegen.trees.jit import helper

Gains = NDArray[np.int64]

# Gains are whole numbers, which add quickly and to the same sum in any order. So many make a price.
PRICE = 2**24
_WORST_GAIN = -(2.0**42)  # A million such rows still fit in 64 bits.
# A regression that fits exactly has no loss left to set a price by. Lower, gains would overflow.
LEAST_PRICE_PER_ROW = 1e-10
_VALUE_PRICE = int(constants.VALUE_PRICE * PRICE)
# The fields of a line of `Scratch.groups`.
START, END, TOTAL, POSITIVE = range(4)


@helper
def list_gains(goal: Goal, rules: RuleList, scratch: Scratch, price: float, group: Gains) -> None:
    """Keep the group's rows that gain or lose by the draft, with their gains, and sum those."""
    outcome, scale = rules.outcomes[rules.order[rules.length[0]]], PRICE / price
    end, total, positive = np.uint64(group[START]), 0, 0
    for place in range(end, np.uint64(group[END])):
        row = scratch.listed[place]
        gain = int(max(scale * (rules.losses[row] - row_loss(goal, outcome, row)), _WORST_GAIN))
        scratch.listed[end], scratch.gains[end] = row, gain
        end += np.uint64(gain != 0)
        total, positive = total + gain, positive + max(gain, 0)
    group[END], group[TOTAL], group[POSITIVE] = end, total, positive


@helper
def add_to_bins(columns: Columns, scratch: Scratch, group: Gains, bins: Gains) -> None:
    for place in range(np.uint64(group[START]), np.uint64(group[END])):
        row, gain = scratch.listed[place], scratch.gains[place]
        for cell in range(columns.n_cells[row]):
            bins[columns.cells[row, cell]] += gain


@helper
def best_test(
    columns: Columns, gains: Gains, total: int, floor: int, trials: Integers, way: int
) -> int:
    """The most that a test keeps of the gains, less its price, or `floor` if that is more.

    `total` is the gain of all the rows. A test that beats `floor` is written to `trials[0]`.
    One on a column with a direction leans the given `way`.
    """
    best, trial = floor, trials[1]
    for column in range(len(columns.ordered)):
        bins = gains[columns.starts[column] : columns.starts[column + 1]]
        if columns.left_out[column] >= 0:
            rest = total
            for code in range(len(bins)):
                rest -= bins[code]
            bins[columns.left_out[column]] += rest
        rank = columns.missing[column]
        or_missing = rank == way if rank else bins[0] > 0
        fixed = (bins[0] if or_missing else 0) - int(PRICE * columns.prices[column])
        known = total - bins[0]
        if columns.ordered[column]:
            kept = _best_cut(bins, known, best - fixed, trial, way * columns.rising[column])
        else:
            kept = _best_set(bins, known, best - fixed, trial)
        if kept > best - fixed:
            best, trial[COLUMN], trial[OR_MISSING] = kept + fixed, column, or_missing
            copy_test(trial, trials[0])
    return best


@helper
def _best_cut(bins: Gains, known: int, floor: int, test: Integers, side: int) -> int:
    """The most gain on one side of a cut, which is written to `test` if it beats `floor`.

    `side` is 1 for the upper side, -1 for the lower, and 0 for either.
    """
    running = highest = lowest = 0
    for code in range(1, len(bins)):
        running += bins[code]
        highest, lowest = max(highest, running), min(lowest, running)
    above = side > 0 if side else known - lowest > highest
    kept = known - lowest if above else highest
    if kept > floor:
        peak, running = lowest if above else highest, 0
        first = last = 0
        for code in range(1, len(bins) if peak else 0):
            running += bins[code]
            if running == peak:
                first, last = first or code, code
            elif first:
                break
        # Of equal cuts the middle one leaves the widest margin.
        test[FORM], test[BOUND] = ABOVE if above else AT_MOST, (first + last) // 2
    return kept


@helper
def _best_set(bins: Gains, known: int, floor: int, test: Integers) -> int:
    """Likewise for a set or its negation, where each value after the first has a price."""
    price = _VALUE_PRICE
    among, not_among, highest, lowest = 0, known, 0, 0
    for code in range(1, len(bins)):
        among += max(bins[code] - price, 0)
        not_among += max(-bins[code] - price, 0)
        highest, lowest = max(highest, bins[code]), min(lowest, bins[code])
    among, not_among = among + min(highest, price), not_among + min(-lowest, price)
    if max(among, not_among) <= floor:
        return floor
    negated = not_among > among + price // 1_000  # IN reads better, so it keeps a tie.
    sign, kept, count = -1 if negated else 1, known if negated else 0, 0
    while count < MOST_SET_VALUES:
        charge = price if count else 0
        chosen, most = 0, charge
        for code in range(1, len(bins)):
            if sign * bins[code] > most:
                is_new = True
                for index in range(count):
                    is_new &= test[VALUES + index] != code
                if is_new:
                    chosen, most = code, sign * bins[code]
        if not chosen:
            break
        test[VALUES + count] = chosen
        kept, count = kept + most - charge, count + 1
    test[FORM], test[BOUND] = NOT_AMONG if negated else AMONG, count
    return kept
