"""Checking that conditions and expressions are well formed, and that their kinds fit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from itertools import chain
from typing import assert_never

from rulegen import limits
from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Function,
    Input,
    Kind,
    Member,
    Missing,
    Negation,
    Operand,
    Range,
    Substring,
    Sum,
)
from rulegen.model.conditions import COMPARISONS
from rulegen.model.operands import parts
from rulegen.model.program import operand_kind
from rulegen.model.rules import kind_of

ORDERED_KINDS = frozenset({Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP})
NOUNS = {
    Kind.NUMBER: "a number",
    Kind.CATEGORY: "text",
    Kind.BOOLEAN: "TRUE or FALSE",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp",
}

Faults = Iterator[str]
Declared = Mapping[str, Input]

_ARGUMENTS = {
    Function.ABS: 1,
    Function.DAYS: 2,
    Function.FILL: 2,
    Function.FLOOR: 1,
    Function.MAX: None,  # Two or more.
    Function.MIN: None,
}


def value_fault(value: object, declared: Input) -> str | None:
    """Why a value cannot be compared with an input, if it cannot."""
    found = kind_of(value)
    if found is declared.kind:
        return None
    given = repr(value) if found is None else NOUNS[found]
    wanted = NOUNS[declared.kind]
    return f"{declared.name!r} is a {declared.kind.name} and takes {wanted}, not {given}"


def is_number(value: object) -> bool:
    return kind_of(value) is Kind.NUMBER


def over(items: Sized, limit: int, noun: str) -> Faults:
    if len(items) > limit:
        yield f"{len(items):,} {noun} are over the limit of {limit:,}"


def value_faults(values: Iterable[object], declared: Input) -> Faults:
    if declared.kind is Kind.CATEGORY:  # Sets of text can be long.
        values = [value for value in values if type(value) is not str]
    return filter(None, (value_fault(value, declared) for value in values))


def described(operand: Operand, known: Declared) -> Input:
    """An operand as an input of its kind, named as messages call it."""
    if isinstance(operand, str):
        return known[operand]
    name = "the sum" if isinstance(operand, Sum) else "the expression"
    return Input(name, operand_kind(operand, known) or Kind.NUMBER)


def depth_faults(nodes: Sequence[Condition | Operand]) -> Faults:
    """This comes first, since all else that walks an expression is recursive."""
    for _ in range(limits.MAX_EXPRESSION_DEPTH + 1):
        if not (nodes := [part for node in nodes for part in _inside(node)]):
            return
    yield f"operations and ORs nest more than {limits.MAX_EXPRESSION_DEPTH} deep; use a LET"


def _inside(node: Condition | Operand) -> Iterable[Condition | Operand]:
    if isinstance(node, AnyOf):
        return chain.from_iterable(node.alternatives)
    return parts(node) if isinstance(node, Operand) else node.operands


def condition_faults(condition: Condition, known: Declared) -> Faults:
    """Those of a condition whose names are all known."""
    if isinstance(condition, AnyOf):
        if len(condition.alternatives) < 2 or not all(condition.alternatives):
            yield "OR needs a test on each side"
        for test in chain.from_iterable(condition.alternatives):
            yield from condition_faults(test, known)
        return
    for operand in condition.operands:
        if isinstance(operand, Constant):
            yield "this compares no input; a name goes bare or in backticks, not in quotes"
        yield from operand_faults(operand, known)
    subject = described(condition.operands[0], known)
    is_a = f"{subject.name!r} is a {subject.kind.name}"
    match condition:
        case Missing():
            pass
        case Member(_, values):
            if not values:
                yield f"the list of values for {subject.name!r} is empty"
            yield from value_faults(values, subject)
        case Range(operand, interval):
            if subject.kind not in ORDERED_KINDS:
                yield f"{is_a}, which has no order"
            if not interval.bounds:
                yield f"the range of {subject.name!r} has no bound"
            if isinstance(operand, Sum) and operand.intercept:
                yield "a sum in a test has no constant; move it into the bounds"
            yield from value_faults(interval.bounds, subject)
        case Substring(_, place, text):
            if subject.kind is not Kind.CATEGORY:
                yield f"{is_a}, and {place} tests only text"
            if not text:
                yield f"{place} needs at least one character"
        case Comparison(_, operator, right):
            other = described(right, known)
            if operator not in COMPARISONS:
                yield f"{operator!r} is no comparison"
            if other.kind is not subject.kind:
                yield f"{is_a} and {other.name!r} is a {other.kind.name}; compare two of one kind"
            if operator not in ("=", "!=") and subject.kind not in ORDERED_KINDS:
                yield f"{is_a}, which has no order; test it with = or !="
        case _:
            assert_never(condition)


def operand_faults(operand: Operand, known: Declared) -> Faults:
    """Those of an operand whose names are all known, the innermost first."""
    if not isinstance(operand, str):
        for part in parts(operand):
            yield from operand_faults(part, known)
        yield from own_faults(operand, known)


def own_faults(operand: Operand, known: Declared) -> Faults:
    """Those of an operand whose parts have none."""
    match operand:
        case str():
            pass
        case Constant(value):
            yield from constant_faults(value)
        case Negation():
            yield from _number_faults(operand, known, "negated")
        case Arithmetic(operands, operators):
            allowed = "*/" if operand.is_product else "+-"
            if not 0 < len(operators) == len(operands) - 1 or operators.strip(allowed):
                yield "arithmetic joins its operands with + and -, or with * and /"
            yield from over(operands, limits.MAX_TERMS, "terms")
            verb = "multiplied or divided" if operand.is_product else "added up"
            yield from _number_faults(operand, known, verb)
        case Call():
            yield from _call_faults(operand, known)
        case Sum(terms, intercept):
            if not terms:
                yield "a sum has no terms"
            yield from over(terms, limits.MAX_TERMS, "terms")
            yield from _number_faults(operand, known, "added up")
            yield from constant_faults(intercept)
            for term in terms:
                if not is_number(term.coefficient) or not is_number(term.fill or 0):
                    yield f"the coefficient and fill of {term.input!r} must be finite numbers"
        case _:
            assert_never(operand)


def constant_faults(value: object) -> Faults:
    if kind_of(value) is None:
        yield f"{value!r} is not a finite number, text, TRUE, FALSE, a date or a timestamp"
    if value == "":
        yield "the empty string stands for a missing value, so it cannot be given as a value"


def _called(operand: Operand, known: Declared) -> str:
    """Such as: 'job' is a CATEGORY."""
    subject = described(operand, known)
    name = str(operand.value) if isinstance(operand, Constant) else subject.name
    return f"{name!r} is a {subject.kind.name}"


def _number_faults(operand: Operand, known: Declared, verb: str) -> Faults:
    for part in parts(operand):
        if (kind := operand_kind(part, known)) is not Kind.NUMBER:
            advice = "; DAYS(from, to) counts days" if kind in ORDERED_KINDS else ""
            yield f"{_called(part, known)}; only numbers can be {verb}{advice}"


def _call_faults(call: Call, known: Declared) -> Faults:
    function, arguments = call.function, call.arguments
    wanted = _ARGUMENTS[function]
    if len(arguments) != (wanted or max(len(arguments), 2)):
        count = {1: "one value", 2: "two values", None: "two values or more"}[wanted]
        yield f"{function} takes {count}, not {len(arguments)}"
    yield from over(arguments, limits.MAX_ARGUMENTS, f"values in {function}")
    kinds = [operand_kind(each, known) for each in arguments]
    if function == Function.FILL:
        if kinds[0] is not kinds[1]:
            first, second = (_called(each, known) for each in arguments)
            yield f"{first} and {second}; FILL takes two of one kind"
    elif function == Function.DAYS:
        for argument, kind in zip(arguments, kinds, strict=True):
            if kind not in (Kind.DATE, Kind.TIMESTAMP):
                yield f"{_called(argument, known)}; DAYS takes dates or timestamps"
    else:
        yield from _number_faults(call, known, f"given to {function}")
