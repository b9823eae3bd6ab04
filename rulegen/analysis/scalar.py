"""Scoring one row in plain Python, to confirm what a search finds without loading NumPy."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import product

from rulegen.model import (
    Condition,
    Formula,
    Label,
    Rule,
    RuleBase,
    Term,
    Value,
    WeightedSum,
)

Row = Mapping[str, Value | None]


def as_read(rule_base: RuleBase, row: Row) -> dict[str, Value | None]:
    """The row's used inputs, with None for each missing marker."""
    return {
        each.name: None if row[each.name] in each.markers else row[each.name]
        for each in rule_base.used_inputs
    }


def total(terms: Iterable[Term], row: Row, start: float = 0.0) -> float | None:
    """The terms added in their order, or None if one is missing and has no fill."""
    for term in terms:
        value = term.fill if row[term.input] is None else row[term.input]
        if not isinstance(value, int | float):
            return None
        start += term.coefficient * value
    return start


def holds(condition: Condition, row: Row) -> bool:
    """Whether a row that has been read passes a condition."""
    if not isinstance(condition, WeightedSum):
        return condition.accepts(row[condition.input])
    value = total(condition.terms, row)
    return condition.or_missing if value is None else value in condition.interval


def score(rule_base: RuleBase, row: Row) -> tuple[int, Label | None]:
    """The index in `all_rules` of the rule that fires, and its outcome for the row."""
    read = as_read(rule_base, row)
    return next(
        (index, outcome_for(rule, read))
        for index, rule in enumerate(rule_base.all_rules)
        if all(holds(condition, read) for condition in rule.conditions)
    )


def around_bounds(rule: Rule, row: Row) -> Iterator[tuple[str, float]]:
    """Changes to one input of a row that has been read, which bring a formula near each bound."""
    if not isinstance(formula := rule.outcome, Formula):
        return
    for term in formula.terms if formula.bounds else ():
        rest = total(formula.terms, {**row, term.input: 0.0}, formula.intercept)
        if rest is None or not term.coefficient:
            continue
        for (_, bound), side in product(formula.bounds, (-1, 1)):
            value = (bound + side * 1e-3 * (abs(bound) or 1) - rest) / term.coefficient
            if math.isfinite(value):
                yield term.input, value


def outcome_for(rule: Rule, row: Row) -> Label | None:
    """What a rule gives a row that has been read. A formula that comes to NaN gives NULL."""
    if not isinstance(rule.outcome, Formula):
        return rule.outcome
    value = total(rule.terms, row, rule.outcome.intercept)
    if value is None or math.isnan(value):
        return None
    for function, bound in rule.outcome.bounds:
        value = max(value, bound) if function == "MAX" else min(value, bound)
    return float(value)
