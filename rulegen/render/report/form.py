"""A rule base as JSON values for the page's form, with values as a table's columns hold them."""

from typing import Any

from rulegen.data.table import to_number
from rulegen.formats.dsl import value_text
from rulegen.model import (
    Condition,
    Formula,
    Input,
    Kind,
    Member,
    Missing,
    Range,
    Rule,
    RuleBase,
    Term,
    Value,
)
from rulegen.model.operands import without_bounds

_MOST_UNTESTED_CATEGORIES = 200


def form_fields(rule_base: RuleBase) -> list[dict[str, Any]]:
    """For each input in use: its markers and, if it is picked from a list, the choices."""
    tested: dict[str, list[Value]] = {declared.name: [] for declared in rule_base.used_inputs}
    for rule in rule_base.rules:
        for condition in rule.conditions:
            if isinstance(condition, Member):
                tested[condition.input] += condition.values
    return [_field(declared, tested[declared.name]) for declared in rule_base.used_inputs]


def _field(declared: Input, tested: list[Value]) -> dict[str, Any]:
    choices: list[Value] = [True, False] if declared.kind is Kind.BOOLEAN else []
    if declared.kind is Kind.CATEGORY:
        listed = declared.categories[:_MOST_UNTESTED_CATEGORIES]
        choices = list(dict.fromkeys([*listed, *sorted(tested, key=str), *declared.missing]))
    return {
        "name": declared.name,
        "kind": str(declared.kind),
        "markers": [_held(marker) for marker in (*declared.markers, *declared.missing)],
        "choices": [_held(choice) for choice in choices],
        "captions": [value_text(choice) for choice in choices],
    }


def form_rules(rule_base: RuleBase) -> list[dict[str, Any]]:
    """Each rule's logic, the ELSE last. An input is its place among the fields."""
    places = {declared.name: at for at, declared in enumerate(rule_base.used_inputs)}
    return [_rule(rule, places) for rule in rule_base.all_rules]


def _rule(rule: Rule, places: dict[str, int]) -> dict[str, Any]:
    found: dict[str, Any] = {"tests": [_test(each, places) for each in rule.conditions]}
    if isinstance(rule.outcome, Formula) and (total := rule.outcome.sum):
        found |= {"intercept": total.intercept, "terms": _terms(rule.terms, places)}
        found["bounds"] = list(without_bounds(rule.outcome.operand)[1:])
    return found


def _test(condition: Condition, places: dict[str, int]) -> dict[str, Any]:
    if isinstance(condition, Missing):
        is_present = condition.negated
        return {
            "input": places[condition.input],
            "values": [],
            "negated": is_present,
            "orMissing": not is_present,
        }
    assert isinstance(condition, Member | Range)
    found: dict[str, Any] = {"orMissing": condition.or_missing}
    if not condition.terms:
        found["input"] = places[condition.input]
    else:
        found["terms"] = _terms(condition.terms, places)
    if isinstance(condition, Member):
        return found | {"values": list(map(_held, condition.values)), "negated": condition.negated}
    span = condition.interval
    low, high = (None if bound is None else to_number(bound) for bound in (span.low, span.high))
    return found | {"low": [low, span.low_closed], "high": [high, span.high_closed]}


def _terms(terms: tuple[Term, ...], places: dict[str, int]) -> list[list[Any]]:
    return [[term.coefficient, places[term.input], term.fill] for term in terms]


def _held(value: Value) -> str | float:
    return value if isinstance(value, str) else to_number(value)
