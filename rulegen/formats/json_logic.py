"""Conditions and expressions to and from JSON values, as docs/json.md gives them."""

from typing import Any, assert_never

from rulegen.formats.expressions import interval_of
from rulegen.formats.metadata import Json, read_value, typed, value_json
from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Function,
    Member,
    Missing,
    Negation,
    Operand,
    Place,
    Range,
    Substring,
    Sum,
)
from rulegen.model.linear import as_sum

_PLACES = {place.lower(): place for place in Place}
_TESTS = ("range", "in", "missing", *_PLACES, "comparison", "any")


def operand_json(operand: Operand) -> Json:
    """An expression.

    >>> operand_json(Call(Function.FILL, ("age", Constant(40.0))))
    {'function': 'FILL', 'arguments': [{'name': 'age'}, {'value': 40.0}]}
    """
    match operand:
        case str():
            return {"name": operand}
        case Constant(value):
            return {"value": value_json(value)}
        case Negation(inner):
            return {"negative": operand_json(inner)}
        case Arithmetic(operands, operators):
            return {"operators": list(operators), "operands": [*map(operand_json, operands)]}
        case Call(function, arguments):
            return {"function": str(function), "arguments": [*map(operand_json, arguments)]}
        case Sum():
            return operand_json(operand.expanded())
        case _:
            assert_never(operand)


def read_operand(entry: object) -> Operand:
    match entry:
        case {"name": str() as name}:
            return name
        case {"value": value}:
            return Constant(read_value(value))
        case {"negative": inner}:
            return Negation(read_operand(inner))
        case {"operators": [*signs], "operands": [*operands]} if all(map(_is_sign, signs)):
            return Arithmetic(tuple(map(read_operand, operands)), "".join(signs))
        case {"function": str() as function, "arguments": [*arguments]}:
            return Call(Function(function), tuple(map(read_operand, arguments)))
    raise ValueError(f'expected an expression, such as {{"name": "age"}}, not {entry!r:.60}')


def _is_sign(sign: object) -> bool:
    return sign in ("+", "-", "*", "/")


def condition_json(condition: Condition) -> Json:
    """Its switches are always there, so that a template need not ask."""
    match condition:
        case Range(operand, span, or_missing):
            signs = (">=" if span.low_closed else ">", "<=" if span.high_closed else "<")
            ends = zip(signs, (span.low, span.high), strict=True)
            bounds = {sign: value_json(bound) for sign, bound in ends if bound is not None}
            return _test("range", operand, bounds=bounds, or_missing=or_missing)
        case Member(operand, values, negated, or_missing):
            members = [*map(value_json, values)]
            return _test("in", operand, members=members, negated=negated, or_missing=or_missing)
        case Missing(operand, negated):
            return _test("missing", operand, negated=negated)
        case Substring(operand, place, text, negated):
            return _test(place.lower(), operand, text=text, negated=negated)
        case Comparison(left, operator, right):
            return _test("comparison", left, operator=operator, other=operand_json(right))
        case AnyOf(alternatives):
            listed = [[*map(condition_json, tests)] for tests in alternatives]
            return {"test": "any", "alternatives": listed}
        case _:
            assert_never(condition)


def _test(test: str, operand: Operand, **details: Any) -> Json:
    return {"test": test, "of": operand_json(operand), **details}


def read_conditions(entries: object) -> tuple[Condition, ...]:
    return tuple(_read_condition(typed(entry, dict)) for entry in typed(entries, list))


def _read_condition(entry: Json) -> Condition:
    if (test := entry["test"]) not in _TESTS:
        raise ValueError(f"a test is one of {', '.join(_TESTS)}, not {test!r:.40}")
    if test == "any":
        return AnyOf(tuple(map(read_conditions, typed(entry["alternatives"], list))))
    operand = read_operand(entry["of"])
    negated, or_missing = (typed(entry.get(key, False), bool) for key in ("negated", "or_missing"))
    if test == "range":
        bounds = [(sign, read_value(end)) for sign, end in typed(entry["bounds"], dict).items()]
        sides = [sign[0] for sign, _ in bounds if sign in ("<", "<=", ">", ">=")]
        if len(set(sides)) < len(bounds):
            raise ValueError("bounds has one of > and >=, one of < and <=, or one of each")
        total = as_sum(operand, as_written=True, takes_constant=False)
        return Range(total or operand, interval_of(bounds), or_missing)
    if test == "in":
        members = tuple(map(read_value, typed(entry["members"], list)))
        return Member(operand, members, negated, or_missing)
    if test == "missing":
        return Missing(operand, negated)
    if test == "comparison":
        return Comparison(operand, typed(entry["operator"], str), read_operand(entry["other"]))
    return Substring(operand, _PLACES[test], typed(entry["text"], str), negated)
