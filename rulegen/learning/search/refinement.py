"""Shaping one rule in its place in the list: drop, swap or add a test while that pays."""

import numpy as np

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    AMONG,
    BOUND,
    COLUMN,
    FORM,
    LABELS,
    Columns,
    Goal,
    Integers,
    RuleList,
    Scratch,
)
from rulegen.learning.search.directions import align_draft, way_to_lean
from rulegen.learning.search.gains import (
    END,
    POSITIVE,
    PRICE,
    START,
    TOTAL,
    add_to_bins,
    best_test,
    list_gains,
)
from rulegen.learning.search.losses import count_terms, fit_outcome
from rulegen.learning.search.rule_list import copy_test, rows_passing
from rulegen.trees.bitsets import NONE, intersect, list_rows
from rulegen.trees.jit import helper

_STAY = -1  # In place of a test to change.
_FIXED = -(2**62)  # In place of the gain that a test holds back, if it is not to change.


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
    is_exception: bool,
) -> bool:
    """Improve the draft on the rows in `reach`; return whether it pays, within the limits.

    An exception keeps its outcome until it is narrowed. Leaves its rows in `taken`, and its cover
    out of date.
    """
    draft = rules.order[rules.length[0]]
    tests, undone = rules.tests[draft], scratch.trials[2]
    step, changed, count_before = 0, _STAY, 0
    way = way_to_lean(goal, rules)
    align_draft(columns, rules, way)
    stale = 0, constants.MOST_TESTS  # The span of tests whose rows are still to be found.
    while True:
        count = rules.n_tests[draft]
        for index in range(stale[0], min(stale[1], count)):
            rows_passing(columns, tests[index], scratch.passing[index])
        _sort_rows(scratch, count)
        too_few = intersect(scratch.taken, rules.real, scratch.chosen) < min_rows
        if too_few and changed != _STAY:  # Undo the last change, and stop there.
            copy_test(undone, tests[changed])
            rules.n_tests[draft], changed, step = count_before, _STAY, constants.MOST_REFINEMENTS
            continue
        gain = _list_taken(goal, rules, scratch, price, step > 0 or not is_exception)
        must_drop = too_few or count > max_tests
        if step and gain <= 0 and not must_drop:
            return False
        # A draft that does harm, as an exception does at first, can only be narrowed.
        first = count if gain < 0 and count < max_tests and not must_drop else 0
        # While the outcome stays the same, the test just chosen is still the best in its place.
        settled = changed if goal.kind == LABELS else _STAY
        _list_near(goal, rules, scratch, price, first, settled)
        index = _best_drop(columns, tests[:count], scratch, must_drop)
        is_drop = index != _STAY
        if not is_drop and not must_drop:
            index = _best_swap(columns, tests[:count], scratch, count < max_tests, way)
        if index == _STAY or step == constants.MOST_REFINEMENTS:
            pays = gain > PRICE * rule_price(goal, columns, rules, draft)
            return pays and count > 0 and not must_drop
        step, changed, count_before = step + 1, _STAY if is_drop else index, count
        stale = index, index + 1
        copy_test(tests[index], undone)
        copy_test(tests[count - 1] if is_drop else scratch.trials[0], tests[index])
        rules.n_tests[draft] = count - 1 if is_drop else max(count, index + 1)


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
def _list_taken(goal: Goal, rules: RuleList, scratch: Scratch, price: float, refits: bool) -> int:
    """Fit the draft's outcome to its rows, and list their gains in the group after its tests'."""
    draft = rules.order[rules.length[0]]
    group = scratch.groups[rules.n_tests[draft]]
    group[START], group[END] = 0, list_rows(scratch.taken, scratch.words, scratch.listed)
    if refits and goal.kind != LABELS:
        fit_outcome(goal, scratch, scratch.listed[: group[END]], price, rules.outcomes[draft])
    list_gains(goal, rules, scratch, price, group)
    return int(group[TOTAL])


@helper
def _list_near(
    goal: Goal, rules: RuleList, scratch: Scratch, price: float, first: int, settled: int
) -> None:
    """For each test that may change, list the gains of the rows that fail only that one."""
    count, rows = rules.n_tests[rules.order[rules.length[0]]], scratch.chosen
    start = scratch.groups[count, END]
    for index in range(count):
        group, passing = scratch.groups[index], scratch.passing[index]
        group[TOTAL] = _FIXED
        if index >= first and index != settled:
            for word in range(len(rows)):
                rows[word] = scratch.near[word] & ~passing[word]
            listed = list_rows(rows, scratch.words, scratch.listed[start:])
            group[START], group[END] = start, start + listed
            list_gains(goal, rules, scratch, price, group)
            start = group[END]


@helper
def _best_drop(columns: Columns, tests: Integers, scratch: Scratch, must_drop: bool) -> int:
    """The test that it pays most to drop, which takes no histogram to find."""
    best, chosen = -np.inf if must_drop else constants.LEAST_GAIN, _STAY
    for index in range(len(tests) - 1 if len(tests) > 1 else -1, -1, -1):
        saved = scratch.groups[index, TOTAL] / PRICE + _price_of_test(columns, tests[index])
        if saved > best:
            best, chosen = saved, index
    return chosen


@helper
def _best_swap(
    columns: Columns,
    tests: Integers,
    scratch: Scratch,
    may_add: bool,
    way: int,
) -> int:
    """The place where a new test pays most. That test is left in `trials`.

    The place after the tests is empty: filling it adds a test, and frees no rows.
    """
    count = len(tests)
    taken, own, widened = scratch.groups[count], scratch.bins[0], scratch.bins[1]
    best, chosen, has_own = taken[TOTAL] + int(constants.LEAST_GAIN * PRICE), _STAY, False
    for index in range(count + may_add - 1, -1, -1):
        total, ceiling, refund, freed = taken[TOTAL], taken[POSITIVE], 0, scratch.groups[index]
        if index < count:
            total, ceiling = total + freed[TOTAL], ceiling + freed[POSITIVE]
            refund = int(PRICE * _price_of_test(columns, tests[index]))
        if freed[TOTAL] == _FIXED or ceiling - PRICE <= best - refund:
            continue
        if not has_own:
            for cell in range(len(own)):
                own[cell] = 0
            add_to_bins(columns, scratch, taken, own)
            has_own = True
        if index < count:
            for cell in range(len(own)):
                widened[cell] = own[cell]
            add_to_bins(columns, scratch, freed, widened)
        bins = widened if index < count else own
        kept = best_test(columns, bins, total, best - refund, scratch.trials, way)
        if kept > best - refund:
            best, chosen = kept + refund, index
    return chosen


@helper
def _price_of_test(columns: Columns, test: Integers) -> float:
    more_values = max(test[BOUND] - 1, 0) if test[FORM] >= AMONG else 0
    return columns.prices[test[COLUMN]] + constants.VALUE_PRICE * more_values
