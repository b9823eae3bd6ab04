"""SQL's constants: those that casts and arithmetic make, and their values as those of an input."""

import math
import operator
import re
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from typing import Any

from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.nodes import Literal
from rulegen.model import Kind, Value

NUMBER_TEXT = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]+)?")
DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
EXACT_TYPE = re.compile(
    r"(?:(?:tiny|small|big)?int|integer|int64|signed)|(numeric|decimal)( \d+)?( \d+)?"
)

_MOMENT = re.compile(
    rf"({DAY.pattern}(?:[ T][0-9]{{2}}:[0-9:]{{2,5}}(?:\.[0-9]{{1,6}})?)?)(?:Z|\+00(?::00)?)?"
)
_TEXT_TYPE = re.compile(r"(?:n?varchar|character varying) (\d+)|bpchar")
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def moment_in(text: Any) -> datetime | None:
    if isinstance(text, str) and (found := _MOMENT.fullmatch(text)):
        with suppress(ValueError):
            return datetime.fromisoformat(found[1])
    return None


def is_word(literal: Literal) -> bool:
    return isinstance(literal.value, str) and not NUMBER_TEXT.fullmatch(literal.value)


def as_value(literal: Literal, kind: Kind) -> Value | None:
    """A constant as a value of a kind, if it is one."""
    given = literal.value
    if kind is Kind.NUMBER:
        return None if is_word(literal) else float(given) + 0.0
    if kind is Kind.CATEGORY:
        return given if isinstance(given, str) else None
    if kind is Kind.BOOLEAN:
        return bool(given) if given in (0, 1) else {"true": True, "false": False}.get(given)
    moment = moment_in(given)
    if moment and moment.time() != time() and Kind.DATE in (kind, literal.type):
        return None
    return moment.date() if moment and kind is Kind.DATE else moment


def cast_to_kind(literal: Literal, kind: Kind) -> Literal | None:
    """What a cast makes of a constant, if that is the same on every engine."""
    value = literal.value
    if value is None or (kind is Kind.NUMBER and value == "NaN"):
        return literal
    if kind is Kind.NUMBER:
        return None if is_word(literal) else Literal(float(value), "double")
    if kind is Kind.BOOLEAN:
        truth = as_value(literal, kind)
        return None if truth is None else Literal(truth, "boolean")
    if kind is Kind.DATE and (moment := moment_in(value)):
        return Literal(moment.date().isoformat(), kind)
    is_text = isinstance(value, str) and literal.type in ("string", kind)
    return Literal(value, kind, literal.collation) if is_text else None


def cast_to_type(literal: Literal, name: str, dialect: Dialect) -> Literal | None:
    """What a cast to another type makes of a constant, if it neither rounds nor cuts it."""
    exact, text, value = EXACT_TYPE.fullmatch(name), _TEXT_TYPE.fullmatch(name), literal.value
    if value is None:
        return literal
    if name == "bit" and value in (0, 1):
        return Literal(bool(value), "boolean")
    if text and isinstance(value, str):
        return literal if value == (value[: int(text[1])] if text[1] else value.rstrip()) else None
    if not exact or isinstance(value, bool) or is_word(literal):
        return None
    if isinstance(value, str):
        value = float(value) if "." in value else int(value)
    keeps_fraction = exact[1] and not exact[2] and dialect.exact_numeric
    if not keeps_fraction and round(value, int((exact[3] or "0")[:4])) != value:
        return None
    is_whole = not exact[1] or (dialect.mixes_types and value == int(value))
    return Literal(int(value), "integer") if is_whole else Literal(value, "decimal")


def calculated(left: Literal, sign: str, right: Literal, dialect: Dialect) -> Literal | None:
    """What the engine makes of an operator between two constants, if that is sure."""
    types = {left.type, right.type}
    if sign == dialect.concatenation and types == {"string"}:
        return (
            None
            if left.collation or right.collation
            else Literal(left.value + right.value, "string")
        )
    if not (left.is_number and right.is_number) or sign not in _OPERATIONS:
        return None
    if sign == "/" and not right.value:
        return None
    divides_doubles = dialect.quotient == "double" and "decimal" not in types
    if "double" in types or (sign == "/" and (divides_doubles or dialect.divides_by_zero)):
        value = _OPERATIONS[sign](float(left.value), float(right.value))
        return Literal(value, "double") if math.isfinite(value) else None
    exact = _OPERATIONS[sign](Decimal(repr(left.value)), Decimal(repr(right.value)))
    if abs(exact) >= 10**15:  # Up to there, a double holds each digit.
        return None
    if types == {"integer"} and (sign != "/" or dialect.quotient == "truncated"):
        return Literal(int(exact), "integer")
    # Engines round a quotient, and MySQL does so at the fourth place.
    is_whole = exact == Decimal(repr(float(exact))) and (sign != "/" or exact == round(exact, 4))
    return Literal(float(exact), "decimal") if is_whole else None
