"""Shaping one rule in its place in the list: drop, swap or add a test while that pays."""

import numpy as np

from rulegen.learning.search.bitsets import NONE, ONE, intersect, lowest_bit
from rulegen.learning.search.layout import LABELS, Bits, Columns, Goal, RuleList, Scratch
from rulegen.learning.search.ordering import cover_draft
from rulegen.learning.search.outcomes import TERM_PRICE, count_terms, fit_outcome, row_loss
from rulegen.learning.search.scanning import Gains, best_test, copy_test, price_of_test
from rulegen.trees.jit import helper
from rulegen.trees.layout import Floats

_MOST_STEPS = 30
_LEAST_GAIN = 0.01  # Of a test's price; far above rounding, so that no two steps undo each other.
_STAY, _HOPELESS = -1, -1e300


@helper
def rule_price(goal: Goal, columns: Columns, rules: RuleList, slot: int) -> float:
    """What a rule costs to read, in tests on the cheapest column."""
    total = TERM_PRICE * count_terms(goal, rules.outcomes[slot])
    for index in range(rules.n_tests[slot]):
        total += price_of_test(columns, rules.tests[slot, index])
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
    """Improve the draft on the rows in `reach`; return the loss it saves less its price."""
    draft = rules.order[rules.length[0]]
    tests, undone = rules.tests[draft], scratch.trials[2]
    step, changed, count_before, worth = 0, _STAY, 0, _HOPELESS
    while step <= _MOST_STEPS:
        count = rules.n_tests[draft]
        cover_draft(columns, rules, scratch)
        _sort_rows(scratch, count)
        too_few = intersect(scratch.taken, rules.real, scratch.chosen) < min_rows
        if too_few and changed != _STAY:
            copy_test(undone, tests[changed])
            rules.n_tests[draft], changed, step = count_before, _STAY, _MOST_STEPS
            continue
        if goal.kind != LABELS:
            fit_outcome(goal, scratch, scratch.taken, price, rules.outcomes[draft])
        must_drop = too_few or count > max_tests
        worth, index, is_drop = _best_step(
            goal, columns, rules, scratch, price, max_tests, must_drop
        )
        if index == _STAY or step == _MOST_STEPS:
            return worth if count and not must_drop else _HOPELESS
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
) -> tuple[float, int, bool]:
    """The draft's worth, the test to change and whether to drop it; a new one is in `trials`."""
    draft = rules.order[rules.length[0]]
    count, outcome = rules.n_tests[draft], rules.outcomes[draft]
    own, widened = scratch.gains[0], scratch.gains[1]
    for cell in range(len(own)):
        own[cell] = 0
    gain, hope = _tally(goal, columns, rules, outcome, scratch.taken, own)
    cost = price * rule_price(goal, columns, rules, draft)
    best = _HOPELESS if must_drop else gain - cost + _LEAST_GAIN * price
    chosen, is_drop = _STAY, False
    # The place after the last test is empty: filling it adds a test, and frees no rows.
    for index in range(count + (count < max_tests) - 1, -1, -1):
        more_gain, more_hope, others = 0.0, 0.0, cost
        for cell in range(len(own)):
            widened[cell] = own[cell]
        if index < count:
            for word in range(len(scratch.near)):
                scratch.chosen[word] = scratch.near[word] & ~scratch.passing[index, word]
            more_gain, more_hope = _tally(goal, columns, rules, outcome, scratch.chosen, widened)
            others -= price * price_of_test(columns, rules.tests[draft, index])
            if count > 1 and gain + more_gain - others > best:
                best, chosen, is_drop = gain + more_gain - others, index, True
        floor = best + others
        if not must_drop and hope + more_hope - price > floor:
            kept = best_test(columns, widened, gain + more_gain, price, floor, scratch.trials)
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
