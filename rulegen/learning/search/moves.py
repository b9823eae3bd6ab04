"""The passes over a list: offer it a tree's paths, look for exceptions, and revise its rules."""

import numpy as np

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    AMONG,
    COLUMN,
    FORM,
    LABELS,
    NUMBERS,
    OR_MISSING,
    UNLIMITED,
    Budget,
    Columns,
    Goal,
    Integers,
    Paths,
    RuleList,
    Scratch,
)
from rulegen.learning.search.directions import align_draft, keeps_order, way_to_lean
from rulegen.learning.search.losses import count_terms, fit_outcome
from rulegen.learning.search.refinement import refine, rule_price
from rulegen.learning.search.rule_list import (
    best_position,
    copy_test,
    cover_draft,
    find_reach,
    insert,
    list_covered,
    remove,
    settle,
)
from rulegen.trees.bitsets import intersect, is_subset, list_rows
from rulegen.trees.jit import helper, lean_kernel

# What to draft: the path to a node of a tree, an exception to a rule, or a rule itself.
PATH, EXCEPTION, RULE = range(3)


@lean_kernel
def try_drafts(
    goal: Goal,
    columns: Columns,
    rules: RuleList,
    scratch: Scratch,
    budget: Budget,
    source: int,
    items: Integers,
    paths: Paths,
) -> None:
    """Draft a rule from each item, a node or a slot; refine it; and keep it if it pays."""
    for item in items:
        position = 0 if source == PATH else rules.positions[item]
        if position >= rules.length[0] or (source != RULE and rules.length[0] == len(rules.order)):
            continue
        draft, least, room = rules.order[rules.length[0]], 0.0, budget.max_size
        if source == EXCEPTION:
            promise = _draft_exception(goal, rules, scratch, budget.price, position) - budget.price
        elif source == PATH:
            _draft_path(rules, paths, item)
            least = constants.PROMISING_SHARE * budget.price
            if paths.stakes[item] <= least * rules.n_tests[draft]:
                continue
            rows = paths.rows[paths.spans[item, 0] : paths.spans[item, 1]]
            fit_outcome(goal, scratch, rows, budget.price, rules.outcomes[draft])
            if align_draft(columns, rules, way_to_lean(goal, rules)):
                cover_draft(columns, rules, scratch)
                rows = scratch.listed[: list_covered(rules, scratch, draft, rules.training)]
                fit_outcome(goal, scratch, rows, budget.price, rules.outcomes[draft])
            least *= rule_price(goal, columns, rules, draft)
            position, promise = best_position(goal, columns, rules, scratch, rows)
        else:
            remove(goal, rules, scratch, position)
            least, room = -np.inf, room - list_size(goal, rules) if room < UNLIMITED else room
            draft = item
            rows = scratch.listed[: list_covered(rules, scratch, draft, rules.training)]
            position, promise = best_position(goal, columns, rules, scratch, rows)
        if promise <= least:
            continue
        find_reach(rules, position, scratch.reach)
        most_tests = min(budget.max_tests, room)
        if not refine(
            goal,
            columns,
            rules,
            scratch,
            budget.price,
            most_tests,
            budget.min_rows,
            source == EXCEPTION,
        ):
            continue
        cover_draft(columns, rules, scratch)
        if (
            goal.kind == NUMBERS
            and columns.is_directed
            and not keeps_order(columns, rules, position)
        ):
            rows = scratch.listed[: list_covered(rules, scratch, draft, rules.training)]
            position, promise = best_position(goal, columns, rules, scratch, rows)
            if promise <= budget.price * rule_price(goal, columns, rules, draft):
                continue
            find_reach(rules, position, scratch.reach)
            intersect(scratch.reach, rules.covers[draft], scratch.taken)
        # A rule that takes every row that reaches it would only stand in for the ELSE.
        is_default = is_subset(scratch.reach, scratch.taken)
        if not is_default:
            insert(goal, rules, scratch, position)
        if is_default or (goal.kind != LABELS and source != RULE):
            refit_default(goal, rules, scratch, budget.price)
        _enforce_budget(goal, columns, rules, scratch, budget)
    refit_default(goal, rules, scratch, budget.price)


@helper
def refit_default(goal: Goal, rules: RuleList, scratch: Scratch, price: float) -> None:
    last = rules.length[0] - 1
    find_reach(rules, last, scratch.reach)
    count = list_rows(scratch.reach, scratch.words, scratch.listed)
    fit_outcome(goal, scratch, scratch.listed[:count], price, rules.outcomes[0])
    settle(goal, rules, scratch, scratch.reach, last)


@helper
def _draft_path(rules: RuleList, paths: Paths, node: int) -> None:
    """Draft the tests from the root to a node, keeping the deepest if there are too many."""
    draft, count = rules.order[rules.length[0]], 0
    tests = rules.tests[draft]
    while node >= 0 and count < constants.MOST_TESTS:
        test, is_new = paths.tests[node], True
        for index in range(count if test[FORM] < AMONG else 0):
            if tests[index, COLUMN] == test[COLUMN] and tests[index, FORM] == test[FORM]:
                tests[index, OR_MISSING] &= test[OR_MISSING]
                is_new = False  # A cut further down the tree is the tighter one.
        copy_test(test, tests[count])
        node, count = paths.parents[node], count + is_new
    rules.n_tests[draft] = count


@helper
def _draft_exception(
    goal: Goal, rules: RuleList, scratch: Scratch, price: float, position: int
) -> float:
    """Draft a rule's tests with the outcome of the rows it gets most wrong; return their loss."""
    slot, draft, rows = rules.order[position], rules.order[rules.length[0]], scratch.listed
    find_reach(rules, position, scratch.reach)
    given, loss, count = rules.outcomes[slot, 0], 0.0, 0
    for row in rows[: list_covered(rules, scratch, slot, scratch.reach)]:
        if goal.kind == NUMBERS:
            is_wrong = goal.numbers[row] > given
        else:
            is_wrong = goal.classes[row] != int(given)
        rows[count] = row
        loss, count = loss + is_wrong * rules.losses[row], count + is_wrong
    fit_outcome(goal, scratch, rows[:count], price, rules.outcomes[draft])
    rules.n_tests[draft] = rules.n_tests[slot]
    for index in range(rules.n_tests[slot]):
        copy_test(rules.tests[slot, index], rules.tests[draft, index])
    return loss


@helper
def list_size(goal: Goal, rules: RuleList) -> int:
    size = 0
    for position in range(rules.length[0]):
        slot = rules.order[position]
        size += rules.n_tests[slot] + count_terms(goal, rules.outcomes[slot])
    return size


@helper
def _enforce_budget(
    goal: Goal, columns: Columns, rules: RuleList, scratch: Scratch, budget: Budget
) -> None:
    """While the list is over its budget, delete the rule that is worth least."""
    while rules.length[0] - 1 > budget.max_rules or (
        rules.length[0] > 1 and list_size(goal, rules) > budget.max_size
    ):
        least, weakest = np.inf, 0
        for position in range(rules.length[0] - 1):
            cost = budget.price * rule_price(goal, columns, rules, rules.order[position])
            worth = remove(goal, rules, scratch, position) - cost
            insert(goal, rules, scratch, position)
            if worth < least:
                least, weakest = worth, position
        remove(goal, rules, scratch, weakest)
