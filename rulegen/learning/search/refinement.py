"""Shaping one rule in its place in the list: drop, swap or add a test while that pays.

A row's gain is its loss now, less its loss under the rule. Summed by bin, the gains show the best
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
    LABELS,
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
from rulegen.learning.search.directions import align_draft, way_to_lean
from rulegen.learning.search.losses import count_terms, fit_outcome, row_loss
from rulegen.learning.search.rule_list import cover_draft
from rulegen.trees.bitsets import NONE, ONE, Bits, intersect, lowest_bit
from rulegen.trees.jit import helper
from rulegen.trees.layout import Floats

Gains = NDArray[np.float32]

_STAY = -1  # In place of a test to change.


@helper
def rule_price(goal: Goal, columns: Columns, rules: RuleList, slot: int) -> float:
    """What a rule costs to read, in tests on the cheapest column."""
    total = constants.TERM_PRICE * count_terms(goal, rules.outcomes[slot])
    for index in range(rules.n_tests[slot]):
        total += _price_of_test(columns, rules.tests[slot, index])
    return total


@helper
def refine(
    goal: Goal,
    columns: Columns,
    rules: RuleList,
    scratch: Scratch,
    price: float,
    max_tests: int,
    min_rows: int,
) -> float:
    """Improve the draft on the rows in `reach`; return the loss it saves less its price.

    That is minus infinity if it cannot be kept within the limits. Leaves its rows in `taken`.
    """
    draft = rules.order[rules.length[0]]
    tests, undone = rules.tests[draft], scratch.trials[2]
    step, changed, count_before, worth = 0, _STAY, 0, -np.inf
    way = way_to_lean(goal, rules)
    align_draft(columns, rules, way)
    while step <= constants.MOST_REFINEMENTS:
        count = rules.n_tests[draft]
        cover_draft(columns, rules, scratch)
        _sort_rows(scratch, count)
        too_few = intersect(scratch.taken, rules.real, scratch.chosen) < min_rows
        if too_few and changed != _STAY:  # Undo the last change, and stop there.
            copy_test(undone, tests[changed])
            rules.n_tests[draft], changed, step = count_before, _STAY, constants.MOST_REFINEMENTS
            continue
        if goal.kind != LABELS:
            fit_outcome(goal, scratch, scratch.taken, price, rules.outcomes[draft])
        must_drop = too_few or count > max_tests
        worth, index, is_drop = _best_step(
            goal, columns, rules, scratch, price, max_tests, must_drop, way
        )
        if index == _STAY or step == constants.MOST_REFINEMENTS:
            return worth if count and not must_drop else -np.inf
        step, changed, count_before = step + 1, _STAY if is_drop else index, count
        copy_test(tests[index], undone)
        copy_test(tests[count - 1] if is_drop else scratch.trials[0], tests[index])
        rules.n_tests[draft] = count - 1 if is_drop else max(count, index + 1)
    return worth


@helper
def _sort_rows(scratch: Scratch, count: int) -> None:
    """Of the rows in reach, find those that pass every test and those that fail just one."""
    taken, near = scratch.taken, scratch.near
    for word in range(len(taken)):
        taken[word], near[word] = scratch.reach[word], NONE
    for index in range(count):
        passing = scratch.passing[index]
        for word in range(len(taken)):
            near[word] = (near[word] & passing[word]) | (taken[word] & ~passing[word])
            taken[word] &= passing[word]


@helper
def _best_step(
    goal: Goal,
    columns: Columns,
    rules: RuleList,
    scratch: Scratch,
    price: float,
    max_tests: int,
    must_drop: bool,
    way: int,
) -> tuple[float, int, bool]:
    """The draft's worth, the test to change and whether to drop it; a new one is in `trials`."""
    draft = rules.order[rules.length[0]]
    count, outcome = rules.n_tests[draft], rules.outcomes[draft]
    own, widened = scratch.gains[0], scratch.gains[1]
    for cell in range(len(own)):
        own[cell] = 0
    gain, ceiling = _tally(goal, columns, rules, outcome, scratch.taken, own)
    cost = price * rule_price(goal, columns, rules, draft)
    best = -np.inf if must_drop else gain - cost + constants.LEAST_GAIN * price
    chosen, is_drop = _STAY, False
    # The place after the last test is empty: filling it adds a test, and frees no rows.
    for index in range(count + (count < max_tests) - 1, -1, -1):
        more_gain, more_ceiling, others = 0.0, 0.0, cost
        for cell in range(len(own)):
            widened[cell] = own[cell]
        if index < count:
            for word in range(len(scratch.near)):
                scratch.chosen[word] = scratch.near[word] & ~scratch.passing[index, word]
            more_gain, more_ceiling = _tally(goal, columns, rules, outcome, scratch.chosen, widened)
            others -= price * _price_of_test(columns, rules.tests[draft, index])
            if count > 1 and gain + more_gain - others > best:
                best, chosen, is_drop = gain + more_gain - others, index, True
        floor = best + others
        if not must_drop and ceiling + more_ceiling - price > floor:
            kept = _best_test(columns, widened, gain + more_gain, price, floor, scratch.trials, way)
            if kept > floor:
                best, chosen, is_drop = kept - others, index, False
    return gain - cost, chosen, is_drop


@helper
def _tally(
    goal: Goal, columns: Columns, rules: RuleList, outcome: Floats, rows: Bits, gains: Gains
) -> tuple[float, float]:
    """Add each row's gain from the outcome to its bins; return all gains and the positive ones."""
    total = positive = 0.0
    for word in range(len(rows)):
        left = rows[word]
        while left:
            row = 64 * word + lowest_bit(left)
            left &= left - ONE
            gain = np.float32(rules.losses[row] - row_loss(goal, outcome, row))
            if gain:
                total, positive = total + float(gain), positive + max(float(gain), 0.0)
                cells = columns.cells[row]
                for column in range(len(cells)):
                    gains[cells[column]] += gain
    return total, positive


@helper
def _price_of_test(columns: Columns, test: Integers) -> float:
    more_values = max(test[BOUND] - 1, 0) if test[FORM] >= AMONG else 0
    return columns.prices[test[COLUMN]] + constants.VALUE_PRICE * more_values


@helper
def copy_test(source: Integers, target: Integers) -> None:
    for field in range(len(source)):
        target[field] = source[field]


@helper
def _best_test(
    columns: Columns,
    gains: Gains,
    total: float,
    price: float,
    floor: float,
    trials: Integers,
    way: int,
) -> float:
    """The most that a test keeps of the gains, less its price, or `floor` if that is more.

    `total` is the gain of all the rows. A test that beats `floor` is written to `trials[0]`.
    One on a column with a direction leans the given `way`.
    """
    best, trial = floor, trials[1]
    for column in range(len(columns.ordered)):
        bins = gains[columns.starts[column] : columns.starts[column + 1]]
        rank = columns.missing[column]
        or_missing = rank == way if rank else bins[0] > 0
        fixed = (bins[0] if or_missing else 0.0) - price * columns.prices[column]
        if columns.ordered[column]:
            kept = _best_cut(
                bins, total - bins[0], best - fixed, trial, way * columns.rising[column]
            )
        else:
            kept = _best_set(
                bins, total - bins[0], price * constants.VALUE_PRICE, best - fixed, trial
            )
        if kept > best - fixed:
            best, trial[COLUMN], trial[OR_MISSING] = kept + fixed, column, or_missing
            copy_test(trial, trials[0])
    return best


@helper
def _best_cut(bins: Gains, known: float, floor: float, test: Integers, side: int) -> float:
    """The most gain on one side of a cut, which is written to `test` if it beats `floor`.

    `side` is 1 for the upper side, -1 for the lower, and 0 for either.
    """
    running = highest = lowest = np.float32(0)
    for code in range(1, len(bins)):
        running += bins[code]
        highest, lowest = max(highest, running), min(lowest, running)
    above = side > 0 if side else known - lowest > highest
    kept = known - float(lowest) if above else float(highest)
    if kept > floor:
        peak, running = lowest if above else highest, np.float32(0)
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
def _best_set(bins: Gains, known: float, price: float, floor: float, test: Integers) -> float:
    """Likewise for a set or its negation, where each value after the first costs `price`."""
    among, not_among, highest, lowest = 0.0, known, 0.0, 0.0
    for code in range(1, len(bins)):
        among += max(bins[code] - price, 0.0)
        not_among += max(-bins[code] - price, 0.0)
        highest, lowest = max(highest, bins[code]), min(lowest, bins[code])
    among, not_among = among + min(highest, price), not_among + min(-lowest, price)
    if max(among, not_among) <= floor:
        return floor
    negated = not_among > among + 1e-3 * price  # IN reads better, so it keeps a tie.
    sign, kept, count = -1.0 if negated else 1.0, known if negated else 0.0, 0
    while count < MOST_SET_VALUES:
        charge = price if count else 0.0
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
