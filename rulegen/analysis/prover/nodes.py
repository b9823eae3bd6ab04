"""The values that a program computes, and tests on them. A node is known by its number."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from operator import add, mul, neg, sub
from typing import Any, NamedTuple

from rulegen.model import Member, Missing, Place, Range, Substring, Value

type Test = Range | Member | Missing | Substring


class Literal(NamedTuple):
    """A test on a node, or its opposite. The test's own operand is unused.

    In place of a test there may be the very cells that pass, of a flag or of a `First`.
    `or_missing` is whether a missing value passes, and so one of the `markers`.
    """

    node: int
    test: Test | int
    or_missing: bool = False
    markers: frozenset[Value] = frozenset()
    is_opposite: bool = False

    def __invert__(self) -> Literal:
        return self._replace(is_opposite=not self.is_opposite)


# Node 0 is a flag that has only the one cell.
TRUE = Literal(0, 1)
FALSE = ~TRUE


class Column(NamedTuple):
    """An input as it is given, its markers of a missing value included."""

    name: str


class Reading(NamedTuple):
    """A column as one rule base reads it."""

    column: int
    markers: frozenset[Value]


class Fixed(NamedTuple):
    value: Value | None


class Operation(NamedTuple):
    """A key of OPERATIONS on one or two operands."""

    operator: str
    operands: tuple[int, ...]


class Affix(NamedTuple):
    """The longest of the tested starts, or ends, that a text has; or one `part`, if it has that."""

    reading: int
    place: Place
    part: str = ""


class Flag(NamedTuple):
    """True in its cell 1. The key says what it stands for."""

    key: object


class First(NamedTuple):
    """Which rule of a list decides: a cell for each. The last has no conditions."""

    rules: tuple[frozenset[Literal], ...]


class Choice(NamedTuple):
    """The value of a list: each of its outcomes, with the cells of `first` that give it."""

    first: int
    outcomes: tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Total:
    """A start, and the points of each literal that holds."""

    start: int
    points: tuple[tuple[Literal, int], ...] = field(compare=False)
    in_any_order: frozenset[tuple[Literal, int]]


type Node = Column | Reading | Fixed | Operation | Affix | Flag | First | Choice | Total


def _ticks(moment: date) -> int:
    if isinstance(moment, datetime):
        return (moment - datetime.min) // timedelta(microseconds=1)
    return moment.toordinal()


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": add,
    "-": sub,
    "*": mul,
    "/": lambda top, bottom: top / bottom if bottom else math.nan,
    "NEGATIVE": neg,
    "ABS": abs,
    "FLOOR": lambda number: float(math.floor(number)) if math.isfinite(number) else number,
    "MIN": min,
    "MAX": max,
    "FILL": lambda value, _: value,
    "DAY": lambda moment: float(date.toordinal(moment)),
    "TICKS": _ticks,  # Whole numbers of any size, whose difference has the right sign.
    "SAME": lambda text, other: float(text == other),
}


def operated(operator: str, values: list[Any]) -> Any:
    """An operation's result, or None where it is missing."""
    if None in values:
        return values[1] if operator == "FILL" else None
    found = OPERATIONS[operator](*values)
    return found if found == found else None


def operands_of(node: Node) -> tuple[int, ...]:
    """The nodes that one is computed from, which all have lower numbers."""
    match node:
        case Reading(source) | Affix(source):
            return (source,)
        case Operation(_, operands):
            return operands
        case Choice(first, outcomes):
            return (first, *(outcome for outcome, _ in outcomes))
        case Total(_, points):
            return tuple(literal.node for literal, _ in points)
        case _:
            return ()
