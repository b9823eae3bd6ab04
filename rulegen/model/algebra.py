"""AND and NOT over conditions, exact for every value, missing and unseen ones included."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, assert_never

from rulegen.model.conditions import (
    AnyOf,
    ColumnCondition,
    Comparison,
    Condition,
    Interval,
    Member,
    Missing,
    Range,
    Substring,
    of_type,
)
from rulegen.model.operands import Operand, Sum
from rulegen.model.rules import Rule


def conjoin(conditions: Iterable[Condition]) -> tuple[Condition, ...] | None:
    """The same conjunction with the tests on each operand merged, or None if they contradict.

    >>> conjoin([Range("x", Interval(low=1.0)), Range("x", Interval(high=5.0))])[0].interval.bounds
    (1.0, 5.0)
    """
    groups: dict[object, list[Any]] = {}
    for condition in conditions:
        subject = condition.operand if isinstance(condition, ColumnCondition) else condition
        groups.setdefault(subject, []).append(condition)
    merged: list[Condition] = []
    for group in groups.values():
        first = group[0]
        if (len(group) == 1 and _is_simplest(first)) or not isinstance(first, ColumnCondition):
            merged.append(first)
            continue
        is_sum = isinstance(first.operand, Sum)
        together = _merge_sums(group) if is_sum else _merge_tests(first.operand, group)
        if together is None:
            return None
        merged += together
    return tuple(merged)


def complement(condition: Condition) -> tuple[Condition, ...]:
    """Conditions that never overlap and together hold just where `condition` does not.

    A sum that is NaN with nothing missing passes neither a test nor its complement.
    """
    match condition:
        case Missing(operand, negated):
            return (Missing(operand, not negated),)
        case Member(operand, values, negated, or_missing):
            return (Member(operand, values, not negated, not or_missing),)
        case Range(operand, span, or_missing):
            sides = []
            if span.low is not None:
                sides.append(Interval(high=span.low, high_closed=not span.low_closed))
            if span.high is not None:
                sides.append(Interval(low=span.high, low_closed=not span.high_closed))
            return tuple(
                Range(operand, side, not or_missing and not index)
                for index, side in enumerate(sides)
            )
        case Substring() | Comparison() | AnyOf():
            raise TypeError(f"only a range, a set or IS MISSING has a complement, not {condition}")
        case _:
            assert_never(condition)


def _is_simplest(condition: Condition) -> bool:
    """Whether merging would leave a lone test as it is."""
    return len(condition.constants) == 1 or isinstance(condition, Member)


def _overlap(intervals: list[Interval]) -> Interval:
    lows = [(each.low, not each.low_closed) for each in intervals if each.low is not None]
    highs = [(each.high, each.high_closed) for each in intervals if each.high is not None]
    low, low_open = max(lows, default=(None, True))
    high, high_closed = min(highs, default=(None, True))
    return Interval(low, high, not low_open, high_closed)


def _merge_sums(sums: list[Range]) -> list[Condition] | None:
    span = _overlap([each.interval for each in sums])
    or_missing = all(each.or_missing for each in sums)
    if span.is_empty:
        return list(sums) if or_missing else None
    return [Range(sums[0].operand, span, or_missing)]


def _merge_tests(name: Operand, tests: list[ColumnCondition]) -> list[Condition] | None:
    or_missing = all(test.accepts(None) for test in tests)
    only_missing: list[Condition] | None = [Missing(name)] if or_missing else None
    span = _overlap([test.interval for test in of_type(Range, tests).values()])
    if span.is_empty or Missing(name) in tests:
        return only_missing
    sets = list(of_type(Member, tests).values())
    if span.bounds:
        sets = [replace(s, values=tuple(v for v in s.values if v in span)) for s in sets]
    barred = dict.fromkeys(value for each in sets if each.negated for value in each.values)
    listed = [each.values for each in sets if not each.negated]
    if listed:
        common = set(listed[0]).intersection(*listed[1:]).difference(barred)
        allowed = tuple(value for value in listed[0] if value in common)
        return [Member(name, allowed, or_missing=or_missing)] if allowed else only_missing
    merged: list[Condition] = [Range(name, span, or_missing)] if span.bounds else []
    if barred:
        merged.append(Member(name, tuple(barred), negated=True, or_missing=or_missing))
    return merged or [Missing(name, negated=True)]


def bounds_apart(condition: Condition) -> tuple[Range, ...]:
    """A range with two bounds as its lower and its upper one; any other test as none."""
    match condition:
        case Range(operand, span, or_missing) if len(span.bounds) == 2:
            sides = replace(span, high=None), replace(span, low=None)
            return tuple(Range(operand, side, or_missing) for side in sides)
    return ()


def preconditions(rule: Rule) -> Iterator[Condition]:
    """The rule's conditions, with each bound of a range apart."""
    for condition in rule.conditions:
        yield from bounds_apart(condition) or [condition]
