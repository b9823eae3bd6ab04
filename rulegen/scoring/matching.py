"""The one evaluator: which rows pass a condition, which rule fires, and with what outcome."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Column, Table, to_number
from rulegen.model import (
    Condition,
    Formula,
    Interval,
    Kind,
    Member,
    Missing,
    Outcome,
    RuleBase,
    Task,
    Term,
    WeightedSum,
)

Mask = NDArray[np.bool_]
_Test = Callable[[slice], Mask]

_BLOCK_ROWS = 65_536  # Small enough that a block's columns stay in the processor's cache.
_ALL = slice(None)


def condition_mask(condition: Condition, table: Table) -> Mask:
    """The rows that pass a condition, shape (rows,)."""
    return _prepared(condition, table)(_ALL)


def rule_mask(conditions: Iterable[Condition], table: Table) -> Mask:
    """The rows that pass every condition, whatever the rules above would do with them."""
    mask = np.ones(table.n_rows, np.bool_)
    for condition in conditions:
        mask &= condition_mask(condition, table)
    return mask


def fired_rules(rule_base: RuleBase, table: Table) -> NDArray[np.intp]:
    """For each row, the index in `all_rules` of the first rule that matches."""
    distinct = {condition for rule in rule_base.rules for condition in rule.conditions}
    tests = {condition: _prepared(condition, table) for condition in distinct}
    rules = [[tests[condition] for condition in rule.conditions] for rule in rule_base.rules]
    fired = np.empty(table.n_rows, np.intp)

    def score(start: int) -> None:
        block = slice(start, min(start + _BLOCK_ROWS, table.n_rows))
        fired[block] = _first_matches(rules, block)

    map_threads(score, range(0, table.n_rows, _BLOCK_ROWS), table.n_rows)
    return fired


def outcomes(rule_base: RuleBase, table: Table, fired: NDArray[Any]) -> NDArray[Any]:
    """Each row's label or number. NULL is None among labels and NaN among numbers."""
    given = [rule.outcome for rule in rule_base.all_rules]
    if rule_base.task is Task.CLASSIFICATION:
        return label_array(given)[fired]
    numbers = np.array([None if isinstance(each, Formula) else each for each in given], float)[
        fired
    ]
    formulas = [(index, each) for index, each in enumerate(given) if isinstance(each, Formula)]
    if formulas:
        by_rule = np.argsort(fired.astype(np.min_scalar_type(len(given))), kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(fired, minlength=len(given)))])
        for index, formula in formulas:
            rows = by_rule[starts[index] : starts[index + 1]]
            numbers[rows] = _sum(formula.intercept, formula.terms, table, rows)
    return numbers


def label_array(labels: Sequence[Outcome]) -> NDArray[Any]:
    """Labels in an array that keeps their type: objects, unless all are one kind of number."""
    types = set(map(type, labels))
    return np.array(labels, None if types in ({bool}, {int}, {float}) else object)


def _first_matches(rules: Sequence[Sequence[_Test]], block: slice) -> NDArray[Any]:
    """Counts the rules that each row gets past, which needs no branch and no scattered write."""
    size = block.stop - block.start
    passed = np.zeros(size, np.min_scalar_type(len(rules)))
    undecided = np.ones(size, np.bool_)
    for tests in rules:
        matched = undecided.copy()
        for test in tests:
            matched &= test(block)
        undecided ^= matched
        if not undecided.any():
            break
        passed += undecided.view(np.uint8)
    return passed


def _prepared(condition: Condition, table: Table) -> _Test:
    if isinstance(condition, WeightedSum):
        return lambda rows: _sum_within(condition, table, rows)
    column = table.columns[condition.input]
    if isinstance(condition, Missing):
        return lambda rows: column.take(rows).missing() ^ condition.negated
    if isinstance(condition, Member):
        return _membership(condition, column)
    return lambda rows: _within(column.values[rows], condition.interval, condition.or_missing)


def _membership(condition: Member, column: Column) -> _Test:
    if column.kind is Kind.CATEGORY:
        listed = set(condition.values)
        passes = [(category in listed) != condition.negated for category in column.categories]
        by_code = np.array([*passes, condition.or_missing])  # MISSING_CODE wraps to the last.
        return lambda rows: by_code.take(column.values[rows], mode="wrap")
    numbers = [to_number(value) for value in condition.values]

    def test(rows: slice) -> Mask:
        values = column.values[rows]
        mask = np.isin(values, numbers, invert=condition.negated)
        return mask if condition.negated == condition.or_missing else mask ^ np.isnan(values)

    return test


def _within(values: NDArray[np.float64], span: Interval, or_missing: bool) -> Mask:
    """NaN fails every comparison, so `or_missing` is the negation of being outside."""
    sides = []
    if span.low is not None:
        outside = np.less if span.low_closed else np.less_equal
        inside = np.greater_equal if span.low_closed else np.greater
        sides.append((outside if or_missing else inside)(values, to_number(span.low)))
    if span.high is not None:
        outside = np.greater if span.high_closed else np.greater_equal
        inside = np.less_equal if span.high_closed else np.less
        sides.append((outside if or_missing else inside)(values, to_number(span.high)))
    if or_missing:
        return ~(sides[0] | sides[1] if len(sides) == 2 else sides[0])
    return sides[0] & sides[1] if len(sides) == 2 else sides[0]


def _sum_within(condition: WeightedSum, table: Table, rows: slice) -> Mask:
    mask = _within(_sum(0.0, condition.terms, table, rows), condition.interval, False)
    if condition.or_missing:
        for term in condition.terms:
            if term.fill is None:
                mask |= np.isnan(table.columns[term.input].values[rows])
    return mask


def _sum(start: float, terms: Sequence[Term], table: Table, rows: Any) -> NDArray[np.float64]:
    total: Any = start
    with np.errstate(over="ignore", invalid="ignore"):
        for term in terms:
            values = table.columns[term.input].values[rows]
            if term.fill is not None:
                values = np.where(np.isnan(values), term.fill, values)
            total = total + term.coefficient * values
    return total
