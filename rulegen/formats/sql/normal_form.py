"""The one form of a rule's conditions that SQL can tell apart from every other.

`x > 1 AND x <= 5` is the same SQL whether a rule file has one range or two tests, and a test for
a missing marker can never hold. The parser yields the normal form; a rule that was written another
way keeps that spelling in the comment, to be restored while the CASE still means the same.
"""

from collections.abc import Iterable, Mapping
from dataclasses import astuple, replace
from datetime import date, datetime
from typing import Any

from rulegen.model import (
    Condition,
    Input,
    Interval,
    Kind,
    Member,
    Missing,
    Range,
    Term,
    Value,
    WeightedSum,
)
from rulegen.model.algebra import conjoin

Inputs = Mapping[str, Input]
Conjunction = tuple[Condition, ...]


def markers(declared: Input) -> tuple[Value, ...]:
    """The values of an input's own kind that count as missing."""
    if declared.kind is not Kind.CATEGORY:
        return tuple(marker for marker in declared.missing if not isinstance(marker, str))
    return tuple(dict.fromkeys(declared.missing + (() if declared.keeps_blank else ("",))))


def plain(condition: Condition, inputs: Inputs) -> Condition | bool:
    """A condition that lists no marker and negates no boolean; True or False if it is constant.

    >>> plain(Member("x", ("",), negated=True), {"x": Input("x", Kind.CATEGORY)})
    Missing(input='x', negated=True)
    """
    if isinstance(condition, WeightedSum):
        can_be_missing = any(term.fill is None for term in condition.terms)
        return condition if can_be_missing else replace(condition, or_missing=False)
    if not isinstance(condition, Member):
        return condition
    declared = inputs[condition.input]
    absent = markers(declared)
    values = tuple(value for value in dict.fromkeys(condition.values) if value not in absent)
    negated = condition.negated
    if declared.kind is Kind.BOOLEAN:
        possible = [truth for truth in (True, False) if truth not in absent]
        passing = tuple(truth for truth in possible if condition.accepts(truth))
        values, negated = ((), True) if len(passing) == len(possible) else (passing, False)
    if values:
        return Member(condition.input, values, negated, condition.or_missing)
    return negated if negated == condition.or_missing else Missing(condition.input, negated)


def normal_form(conditions: Iterable[Condition], inputs: Inputs) -> Conjunction | None:
    """Plain conditions, merged for each input; None if they never hold."""
    tests = [plain(condition, inputs) for condition in conditions]
    if False in tests:
        return None
    return conjoin(test for test in tests if not isinstance(test, bool))


def unordered(conditions: Conjunction) -> frozenset[object]:
    """Equal for two normal forms that differ only in their order."""
    return frozenset(
        (test.input, frozenset(test.values), test.negated, test.or_missing)
        if isinstance(test, Member)
        else test
        for test in conditions
    )


def spelling_json(conditions: Conjunction) -> list[Any]:
    """Conditions as values for `json.dumps(..., default=str)`."""
    return [[type(test).__name__, *astuple(test)] for test in conditions]


def read_spelling(stored: list[Any], inputs: Inputs) -> Conjunction:
    """The inverse of `spelling_json`, after a trip through JSON."""
    return tuple(_read_condition(inputs, *entry) for entry in stored)


def _read_condition(inputs: Inputs, shape: str, subject: Any, *rest: Any) -> Condition:
    if shape == "Missing":
        return Missing(subject, bool(*rest))
    detail, *flags = rest
    flags = [bool(flag) for flag in flags]
    if shape == "WeightedSum":
        return WeightedSum(tuple(Term(*term) for term in subject), Interval(*detail), *flags)
    temporal = {Kind.DATE: date, Kind.TIMESTAMP: datetime}.get(inputs[subject].kind)
    if temporal:
        detail = [temporal.fromisoformat(v) if isinstance(v, str) else v for v in detail]
    if shape == "Range":
        return Range(subject, Interval(*detail), *flags)
    return Member(subject, tuple(detail), *flags)
