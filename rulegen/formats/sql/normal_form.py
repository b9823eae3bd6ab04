"""The one form of a rule that SQL can tell apart from every other.

`x > 1 AND x <= 5` is the same SQL whether a rule file has one range or two tests, and a test for
a missing marker can never hold. The reader yields this form, and `spellings` keeps the others.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, datetime
from itertools import chain
from typing import Any, assert_never

from rulegen.limits import MAX_TERMS
from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Interval,
    Kind,
    Member,
    Missing,
    Negation,
    Operand,
    Outcome,
    Range,
    Rule,
    Substring,
    Sum,
    Value,
    alternatives_in,
)
from rulegen.model.algebra import complement, conjoin
from rulegen.model.conditions import MIRRORED, SimpleCondition
from rulegen.model.expression_checks import Declared
from rulegen.model.linear import as_formula, as_sum
from rulegen.model.operands import parts, without_bounds
from rulegen.model.program import operand_kind
from rulegen.model.scalar import holds, value_of
from rulegen.model.validation import unguarded_inputs

Conjunction = tuple[Condition, ...]
NEVER: Conjunction = (AnyOf(()),)
OPPOSITE = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True, slots=True)
class Junction:
    """AND if `is_all`, else OR."""

    is_all: bool
    parts: tuple[Logic, ...]


Logic = Junction | Condition | bool


def all_of(*parts: Logic) -> Junction:
    return Junction(True, parts)


def any_of(*parts: Logic) -> Junction:
    return Junction(False, parts)


def compared(operand: Operand, operator: str, value: Value) -> Range | Member:
    if operator in ("=", "!="):
        return Member(operand, (value,), negated=operator == "!=")
    if operator.startswith("<"):
        return Range(operand, Interval(high=value, high_closed=operator == "<="))
    return Range(operand, Interval(low=value, low_closed=operator == ">="))


def plain(condition: Condition, inputs: Declared) -> Condition | bool:
    """A condition that lists no marker and negates no boolean; True or False if it is constant.

    >>> from rulegen.model import Input
    >>> plain(Member("x", ("",), negated=True), {"x": Input("x", Kind.CATEGORY)})
    Missing(operand='x', negated=True)
    """
    if not isinstance(condition, Member):
        return condition
    operand, negated = condition.operand, condition.negated
    absent = inputs[operand].markers if isinstance(operand, str) and operand in inputs else ()
    values = tuple(value for value in dict.fromkeys(condition.values) if value not in absent)
    if operand_kind(operand, inputs) is Kind.BOOLEAN:
        possible = [truth for truth in (True, False) if truth not in absent]
        passing = tuple(truth for truth in possible if condition.accepts(truth))
        values, negated = ((), True) if len(passing) == len(possible) else (passing, False)
    if values:
        return Member(operand, values, negated, condition.or_missing)
    return negated if negated == condition.or_missing else Missing(operand, negated)


def normal_conditions(logic: Logic, known: Declared) -> Conjunction:
    """Plain conditions, merged for each operand, that hold just where `logic` does."""
    match logic:
        case bool():
            return () if logic else NEVER
        case AnyOf(alternatives):
            return normal_conditions(any_of(*(all_of(*each) for each in alternatives)), known)
        case Junction(True, inside):
            found = [normal_conditions(part, known) for part in inside]
            joined = None if NEVER in found else conjoin(chain.from_iterable(found))
            return NEVER if joined is None else joined
        case Junction(_, inside):
            found = [normal_conditions(part, known) for part in inside]
            either = _merged([each for part in found for each in alternatives_in(part)])
            return either[0] if len(either) == 1 else (AnyOf(tuple(either)),)
    test = _normal_test(logic)
    if test is not logic and test != logic:
        return normal_conditions(test, known)
    simple = plain(logic, known)
    return normal_conditions(simple, known) if isinstance(simple, bool) else (simple,)


def _normal_test(test: SimpleCondition) -> Logic:
    """One step nearer the normal form, or the same test if it is there."""
    if not test.column and not test.inputs:
        return holds(test, {})
    match test:
        case Comparison(left, operator, right):
            return _normal_comparison(normal_operand(left), operator, normal_operand(right))
        case Range(operand):
            operand = normal_operand(operand)
            return _without_fill(test, _linear(operand) or operand)
        case Member(operand) | Missing(operand) | Substring(operand):
            return _without_fill(test, normal_operand(operand))
        case _:
            assert_never(test)


def _normal_comparison(left: Operand, operator: str, right: Operand) -> Logic:
    match left, right:
        case _, Constant(value):
            return compared(left, operator, value)
        case Constant(value), _:
            return compared(right, MIRRORED[operator], value)
    return Comparison(left, operator, right)


def _without_fill(test: Range | Member | Missing | Substring, operand: Operand) -> Logic:
    """The test on an operand that equals its own, with an outer FILL made a test for the gap."""
    match operand:
        case Call(Function.FILL, (inner, Constant(fill))):
            bare = replace(test, operand=inner)
            if test.accepts(fill):
                return any_of(bare, Missing(inner))
            return all_of(bare, Missing(inner, negated=True)) if test.accepts(None) else bare
    return test if operand is test.operand else replace(test, operand=operand)


def _linear(operand: Operand) -> Sum | None:
    is_arithmetic = isinstance(operand, Arithmetic)
    return as_sum(operand, as_written=False, takes_constant=False) if is_arithmetic else None


def _merged(alternatives: list[Conjunction]) -> list[Conjunction]:
    """The same alternatives, with lists joined and each `IS MISSING` put into another test."""
    if () in alternatives:
        return [()]
    if len(alternatives) < 2:
        return alternatives
    gaps: set[Operand] = set()
    lists: dict[Operand, list[Member]] = defaultdict(list)
    for conjunction in alternatives:
        match conjunction:
            case (Missing(operand, False),):
                gaps.add(operand)
            case (Member(operand, negated=False) as listed,):
                lists[operand].append(listed)
    sums = {total: gap for gap in gaps if (total := _linear(gap))}
    unions = {operand: _union(tests) for operand, tests in lists.items()}
    merged: list[Conjunction] = []
    absorbed: set[Operand] = set()
    for test, *others in alternatives:
        if not others and isinstance(test, Range | Member):
            operand, needed = test.operand, {test.operand}
            test = unions[operand] if isinstance(test, Member) and not test.negated else test
            if isinstance(operand, Sum):
                needed = {sums[operand]} if operand in sums else {*operand.unfilled}
            if needed and needed <= gaps:
                test = replace(test, or_missing=True)
                absorbed |= needed
        merged.append((test, *others))
    dropped = {(Missing(operand),) for operand in absorbed}
    return [each for each in dict.fromkeys(merged) if each not in dropped]


def _union(tests: list[Member]) -> Member:
    values = dict.fromkeys(value for test in tests for value in test.values)
    return Member(tests[0].operand, tuple(values), or_missing=any(t.or_missing for t in tests))


def normal_operand(operand: Operand) -> Operand:
    """The same value, with constants worked out and no needless brackets."""
    match operand:
        case str() | Constant() | Sum():
            return operand
        case Negation(inner):
            match normal_operand(inner):
                case Call(Function.MAX, (Negation(value), Constant(float() as bound))):
                    return Call(Function.MIN, (value, Constant(0.0 - bound)))
                case other:
                    return _folded(Negation(other))
        case Call(function, arguments):
            first, *rest = map(_day if function == Function.DAYS else normal_operand, arguments)
            is_settled = function == Function.FILL and isinstance(first, Constant)
            return first if is_settled else _folded(Call(function, (first, *rest)))
        case Arithmetic(operands, operators):
            first, *rest = map(normal_operand, operands)
            while rest and isinstance(
                start := _folded(Arithmetic((first, rest[0]), operators[0])), Constant
            ):
                first, rest, operators = start, rest[1:], operators[1:]
            if (
                isinstance(first, Arithmetic)
                and first.is_product == operand.is_product
                and len(first.operands) + len(rest) <= MAX_TERMS
            ):
                return Arithmetic((*first.operands, *rest), first.operators + operators)
            return Arithmetic((first, *rest), operators) if rest else first
        case _:
            assert_never(operand)


def _day(operand: Operand) -> Operand:
    match normal_operand(operand):
        case Constant(datetime() as moment):
            return Constant(moment.date())
        case other:
            return other


def _folded(operand: Operand) -> Operand:
    if not all(isinstance(part, Constant) for part in parts(operand)):
        return operand
    value: Any = value_of(operand, {})
    return operand if value is None or not math.isfinite(value) else Constant(value + 0.0)


def normal_outcome(outcome: Outcome, conditions: Conjunction) -> Outcome:
    """A label if it is constant, and a linear formula if the rule's conditions allow one."""
    if not isinstance(outcome, Formula):
        return outcome
    operand = bare = normal_operand(outcome.operand)
    match operand:
        case Constant(value) if not isinstance(value, date):
            return value
        case Call(Function.FILL, (Call(Function.MIN | Function.MAX) as bare, Constant())):
            pass  # Some engines' bounds pass over NULL, and a linear formula never meets one.
    inside = without_bounds(without_bounds(bare)[0])[0]
    # Only the first two summands can change places without changing a rounding.
    if (
        isinstance(inside, Arithmetic)
        and Constant not in map(type, inside.operands[2:])
        and (linear := as_formula(bare, as_written=False))
    ):
        bounds = [bound for _, bound in linear.bounds]
        if bounds == sorted(bounds) and not unguarded_inputs(Rule("", conditions, linear)):
            return linear
    return Formula(operand)


def normal_rule(rule: Rule, known: Declared) -> Rule:
    conditions = normal_conditions(all_of(*rule.conditions), known)
    return replace(rule, conditions=conditions, outcome=normal_outcome(rule.outcome, conditions))


def negation(logic: Logic) -> Logic:
    """Wherever `logic` does not hold, which takes in where SQL would say NULL."""
    match logic:
        case bool():
            return not logic
        case Junction(is_all, inside):
            return Junction(not is_all, tuple(map(negation, inside)))
        case AnyOf(alternatives):
            return negation(any_of(*(all_of(*each) for each in alternatives)))
        case Comparison(left, operator, right):
            return any_of(
                Comparison(left, OPPOSITE[operator], right), Missing(left), Missing(right)
            )
        case Substring(operand):
            return any_of(replace(logic, negated=not logic.negated), Missing(operand))
    return any_of(*complement(logic))
