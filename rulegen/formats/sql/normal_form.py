"""The one form of a rule's conditions that SQL can tell apart from every other.

`x > 1 AND x <= 5` is the same SQL whether a rule file has one range or two tests, and a test for
a missing marker can never hold. The parser yields the normal form; a rule that was written another
way keeps that spelling in the comment, to be restored while the CASE still means the same.
"""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import astuple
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
    RuleBase,
    Sum,
    Term,
)
from rulegen.model.algebra import conjoin

Inputs = Mapping[str, Input]
Conjunction = tuple[Condition, ...]


def plain(condition: Condition, inputs: Inputs) -> Condition | bool:
    """A condition that lists no marker and negates no boolean; True or False if it is constant.

    >>> plain(Member("x", ("",), negated=True), {"x": Input("x", Kind.CATEGORY)})
    Missing(operand='x', negated=True)
    """
    if not isinstance(condition, Member) or condition.operand not in inputs:
        return condition
    declared = inputs[condition.input]
    absent = declared.markers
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


def _meaning(conditions: Conjunction | None) -> object:
    """Equal for two normal forms that differ only in their order."""
    return conditions and frozenset(
        (test.input, frozenset(test.values), test.negated, test.or_missing)
        if isinstance(test, Member)
        else test
        for test in conditions
    )


def spellings_json(rule_base: RuleBase) -> list[Any]:
    """The conditions of each rule not in normal form, and of those that SQL would take for it."""
    written = [rule.conditions for rule in rule_base.rules if rule_base.is_plain_list]
    forms = [normal_form(conditions, rule_base.inputs_by_name) for conditions in written]
    unusual = {_meaning(form) for form, each in zip(forms, written, strict=True) if form != each}
    return [
        list(map(_condition_json, conditions))
        for form, conditions in zip(forms, written, strict=True)
        if unusual and _meaning(form) in unusual
    ]


def _condition_json(test: Condition) -> list[Any]:
    operand, *rest = astuple(test)
    return (
        ["WeightedSum", operand[0], *rest] if test.terms else [type(test).__name__, operand, *rest]
    )


class Spellings:
    """What `spellings_json` stored, to be handed out once each and in order."""

    def __init__(self, stored: Iterable[list[Any]] = (), inputs: Inputs | None = None) -> None:
        self._waiting: dict[object, deque[Conjunction]] = defaultdict(deque)
        for entries in stored:
            conditions = tuple(_read_condition(inputs or {}, *entry) for entry in entries)
            self._waiting[_meaning(normal_form(conditions, inputs or {}))].append(conditions)

    def forget(self, name: str) -> None:
        """Drop those that read an input whose meaning has changed."""
        for meaning, found in self._waiting.items():
            kept = (each for each in found if all(name not in test.inputs for test in each))
            self._waiting[meaning] = deque(kept)

    def restore(self, alternatives: list[Conjunction]) -> list[Conjunction]:
        """One WHEN's rules in their stored spelling, if it has one."""
        if not self._waiting or len(alternatives) > 1:
            return alternatives
        found = self._waiting.get(_meaning(alternatives[0] if alternatives else None))
        return [found.popleft()] if found else alternatives


def _read_condition(inputs: Inputs, shape: str, subject: Any, *rest: Any) -> Condition:
    if shape == "Missing":
        return Missing(inputs[subject].name, bool(*rest))
    detail, *flags = rest
    flags = [bool(flag) for flag in flags]
    if shape == "WeightedSum":
        terms = tuple(Term(factor, inputs[name].name, fill) for factor, name, fill in subject)
        return Range(Sum(terms), Interval(*detail), *flags)
    temporal = {Kind.DATE: date, Kind.TIMESTAMP: datetime}.get(inputs[subject].kind)
    if temporal:
        detail = [temporal.fromisoformat(v) if isinstance(v, str) else v for v in detail]
    if shape == "Range":
        return Range(subject, Interval(*detail), *flags)
    return Member(subject, tuple(detail), *flags)
