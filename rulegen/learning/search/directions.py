"""Keeping drafts to their columns' directions; `model/monotone.py` says why that is enough."""

from rulegen.learning.search.arrays import (
    ABOVE,
    BOUND,
    COLUMN,
    FORM,
    LABELS,
    OR_MISSING,
    RISK,
    Columns,
    Goal,
    Integers,
    RuleList,
)
from rulegen.trees.jit import helper


@helper
def way_to_lean(goal: Goal, rules: RuleList) -> int:
    """1 if the draft's tests must pick out high outcomes, and -1 if low ones."""
    outcome = rules.outcomes[rules.order[rules.length[0]], 0]
    if goal.kind == LABELS:
        return 1 if outcome == goal.rising_label else -1
    return 1 if goal.kind == RISK or outcome >= rules.outcomes[0, 0] else -1


@helper
def _leaning(columns: Columns, test: Integers) -> int:
    """A cut below every bin only parts gaps from known values."""
    column = test[COLUMN]
    way = columns.rising[column] if test[BOUND] else -columns.missing[column]
    return int(way if test[FORM] == ABOVE else -way)


@helper
def align_draft(columns: Columns, rules: RuleList, way: int) -> bool:
    """Drop the draft's tests that lean the other way; return whether that changed it."""
    if not columns.is_directed:
        return False
    draft, changed = rules.order[rules.length[0]], False
    tests = rules.tests[draft]
    for index in range(rules.n_tests[draft] - 1, -1, -1):
        test = tests[index]
        rank = columns.missing[test[COLUMN]]
        if _leaning(columns, test) == -way:
            rules.n_tests[draft] -= 1
            for field in range(len(test)):
                test[field] = tests[rules.n_tests[draft], field]
            changed = True
        elif rank and test[OR_MISSING] != (rank == way):
            test[OR_MISSING] = rank == way
            changed = True
    return changed


@helper
def keeps_order(columns: Columns, rules: RuleList, position: int) -> bool:
    """Whether, at this position, the draft's number suits its own leaning and those above it."""
    draft = rules.order[rules.length[0]]
    own = _rule_leaning(columns, rules, draft)
    for other in range(rules.length[0]):
        slot = rules.order[other]
        way = -_rule_leaning(columns, rules, slot) if other < position else own
        if way * (rules.outcomes[draft, 0] - rules.outcomes[slot, 0]) < 0:
            return False
    return True


@helper
def _rule_leaning(columns: Columns, rules: RuleList, slot: int) -> int:
    for index in range(rules.n_tests[slot]):
        way = _leaning(columns, rules.tests[slot, index])
        if way:
            return way
    return 0
