"""Where an engine's arithmetic is that of doubles, which is all that rules have."""

from collections.abc import Iterable
from enum import Enum, auto

from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.nodes import Literal, Node


class Number(Enum):
    """What is known of a number's type in SQL."""

    INTEGER = auto()
    DOUBLE = auto()
    UNKNOWN = auto()  # Taken for an integer or a double, which add and multiply alike.
    SHORT_DECIMAL = auto()  # One that a double holds exactly, as it does 1.0 or 0.25.
    DECIMAL = auto()


STATED = {"integer": Number.INTEGER, "double": Number.DOUBLE, "decimal": Number.DECIMAL}
_ADVICE = (
    '; give its columns\' types, as in types={"COLUMN": "double"} or types={"COLUMN": "integer"}'
)


def type_of(literal: Literal) -> Number:
    if literal.type == "decimal" and (literal.value * 1024) % 1 == 0:
        return Number.SHORT_DECIMAL
    return STATED.get(literal.type, Number.INTEGER)


def common_type(types: Iterable[Number], dialect: Dialect) -> Number:
    """That of a CASE or a COALESCE, given those of its results."""
    found = {*types}
    if dialect.mixes_types and len(found) > 1:
        return Number.UNKNOWN
    ranked = (Number.DOUBLE, Number.DECIMAL, Number.SHORT_DECIMAL, Number.UNKNOWN)
    return next((each for each in ranked if each in found), Number.INTEGER)


def result_type(node: Node, left: Number, sign: str, right: Number, dialect: Dialect) -> Number:
    """The type of `left sign right`, or a refusal if doubles might give another value.

    An INTEGER quotient is truncated.
    """
    types = {left, right}
    advice = _ADVICE if Number.UNKNOWN in types else ""
    if Number.DOUBLE in types or (sign == "/" and dialect.divides_by_zero):
        return Number.DOUBLE
    if Number.DECIMAL in types:
        raise node.refusal(f"decimal arithmetic rounds unlike that of doubles{advice}")
    if sign != "/":
        return common_type(types, dialect)
    if dialect.quotient == "double" and Number.SHORT_DECIMAL not in types:
        return Number.DOUBLE
    if dialect.quotient == "truncated" and types == {Number.INTEGER}:
        return Number.INTEGER
    if dialect.exact_numeric and Number.SHORT_DECIMAL in types:
        return Number.DECIMAL  # It has as many digits as a double.
    if dialect.quotient == "truncated" and Number.SHORT_DECIMAL not in types:
        raise node.refusal(f"{dialect.title} drops the remainder if both are integers{advice}")
    advice = '; give types={"COLUMN": "double"} if a column is one' * bool(advice)
    raise node.refusal(f"{dialect.title} rounds the quotient of integers or decimals{advice}")
