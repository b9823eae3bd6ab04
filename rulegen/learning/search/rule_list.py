"""Putting the draft in the list and taking rules out, with each row's rule and loss kept true."""

import numpy as np

from rulegen.learning.search.arrays import (
    AMONG,
    BOUND,
    COLUMN,
    FORM,
    NUMBERS,
    OR_MISSING,
    RISK,
    VALUES,
    Columns,
    Goal,
    Integers,
    RuleList,
    Scratch,
)
from rulegen.learning.search.directions import keeps_order
from rulegen.learning.search.losses import row_loss
from rulegen.trees.bitsets import ALL, NONE, ONE, Bits, intersect, list_rows, lowest_bit
from rulegen.trees.jit import helper, lean_kernel
from rulegen.trees.layout import Indices

_TIE = 1e-9


@helper
def rows_passing(columns: Columns, test: Integers, rows: Bits) -> None:
    start, is_set = columns.starts[test[COLUMN]], test[FORM] >= AMONG
    for word in range(len(rows)):
        rows[word] = NONE
    for index in range(test[BOUND] if is_set else min(test[BOUND], 1)):
        bits = columns.bits[start + (test[VALUES + index] if is_set else test[BOUND])]
        for word in range(len(rows)):
            rows[word] |= bits[word]
    missing = columns.bits[start]
    negation, with_missing = ALL if test[FORM] & 1 else NONE, ALL if test[OR_MISSING] else NONE
    for word in range(len(rows)):
        rows[word] = ((rows[word] ^ negation) & ~missing[word]) | (missing[word] & with_missing)


@helper
def copy_test(source: Integers, target: Integers) -> None:
    for field in range(len(source)):
        target[field] = source[field]


@helper
def cover_draft(columns: Columns, rules: RuleList, scratch: Scratch) -> None:
    """Find the rows that pass each of the draft's tests, and all of them."""
    draft = rules.order[rules.length[0]]
    cover = rules.covers[draft]
    for word in range(len(cover)):
        cover[word] = ALL
    for index in range(rules.n_tests[draft]):
        passing = scratch.passing[index]
        rows_passing(columns, rules.tests[draft, index], passing)
        for word in range(len(cover)):
            cover[word] &= passing[word]


@helper
def list_covered(rules: RuleList, scratch: Scratch, slot: int, among: Bits) -> int:
    """Put the rows that a rule covers among some in `taken`, list them, and count them."""
    intersect(among, rules.covers[slot], scratch.taken)
    return list_rows(scratch.taken, scratch.words, scratch.listed)


@helper
def find_reach(rules: RuleList, position: int, reach: Bits) -> None:
    """Write the training rows that no rule above the position takes."""
    for word in range(len(reach)):
        reach[word] = rules.training[word]
    for above in range(position):
        cover = rules.covers[rules.order[above]]
        for word in range(len(reach)):
            reach[word] &= ~cover[word]


@lean_kernel
def settle(goal: Goal, rules: RuleList, scratch: Scratch, rows: Bits, position: int) -> float:
    """Give rows to their first rule from a position down; return how much loss that adds.

    This is first-match evaluation on bitsets, and is tested against the evaluator. Empties `rows`.
    """
    open_words, count, added = scratch.words, 0, 0.0
    for word in range(len(rows)):
        open_words[count] = word
        count += rows[word] != 0
    while count:
        slot = rules.order[position]
        cover, outcome, kept = rules.covers[slot], rules.outcomes[slot], 0
        for index in range(count):
            word = open_words[index]
            left = rows[word] & cover[word]
            rows[word] ^= left
            while left:
                row = 64 * word + lowest_bit(left)
                left &= left - ONE
                loss = row_loss(goal, outcome, row)
                added += loss - rules.losses[row]
                rules.fired[row], rules.losses[row] = slot, loss
            open_words[kept] = word
            kept += rows[word] != 0
        position, count = position + 1, kept
    return added


@helper
def remove(goal: Goal, rules: RuleList, scratch: Scratch, position: int) -> float:
    """Make a rule the draft; return how much loss that adds. Leaves `reach` at its position."""
    find_reach(rules, position, scratch.reach)
    intersect(scratch.reach, rules.covers[rules.order[position]], scratch.taken)
    rules.length[0] -= 1
    _move(rules, position, rules.length[0])
    return settle(goal, rules, scratch, scratch.taken, position)


@helper
def insert(goal: Goal, rules: RuleList, scratch: Scratch, position: int) -> None:
    """Put the draft at a position, which `reach` must be for."""
    _move(rules, rules.length[0], position)
    rules.length[0] += 1
    intersect(scratch.reach, rules.covers[rules.order[position]], scratch.taken)
    settle(goal, rules, scratch, scratch.taken, position)


@helper
def best_position(
    goal: Goal, columns: Columns, rules: RuleList, scratch: Scratch, rows: Indices
) -> tuple[int, float]:
    """Where the draft saves most on its rows, the latest place of a tie, and how much it saves.

    A tier of risk has no place below every other, nor a number one that breaks a direction.
    With no place, it saves minus infinity.
    """
    length, gains = rules.length[0], scratch.by_position
    outcome = rules.outcomes[rules.order[length]]
    for position in range(length):
        gains[position] = 0.0
    for row in rows:
        gains[rules.positions[rules.fired[row]]] += rules.losses[row] - row_loss(goal, outcome, row)
    total, best, chosen = 0.0, -np.inf, length - 1
    for position in range(length - 1, -1, -1):
        total += gains[position]
        if goal.kind == RISK:  # Tiers stand in order of risk.
            better = rules.outcomes[rules.order[position], 0] < outcome[0]
        else:
            better = total > best + _TIE
        if better and goal.kind == NUMBERS and columns.is_directed:
            better = keeps_order(columns, rules, position)
        if better:
            best, chosen = total, position
    return chosen, best


@helper
def _move(rules: RuleList, source: int, target: int) -> None:
    slot, step = rules.order[source], 1 if target > source else -1
    for position in range(source, target, step):
        rules.order[position] = rules.order[position + step]
        rules.positions[rules.order[position]] = position
    rules.order[target], rules.positions[slot] = slot, target
