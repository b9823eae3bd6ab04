"""The tests that a rule can make. One on a missing value is false unless it says otherwise.

`accepts` states what a test means for one value of its operand; None stands for a missing one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import eq, ge, gt, le, lt, ne
from typing import Any, Self

from rulegen.model.operands import Operand, Sum, Term, Value, names_in

COMPARISONS = {"<": lt, "<=": le, ">": gt, ">=": ge, "=": eq, "!=": ne}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


@dataclass(frozen=True, slots=True)
class Interval:
    """The values between two bounds; None leaves a side unbounded. The default is low < x <= high.

    >>> 48.0 in Interval(24.0, 48.0), 24.0 in Interval(24.0, 48.0)
    (True, False)
    """

    low: Any = None
    high: Any = None
    low_closed: bool = False
    high_closed: bool = True

    def __post_init__(self) -> None:
        # One spelling for an unbounded side, so that equal intervals compare equal.
        if self.low is None:
            object.__setattr__(self, "low_closed", False)
        if self.high is None:
            object.__setattr__(self, "high_closed", True)

    def __contains__(self, value: Any) -> bool:
        above = self.low is None or (value >= self.low if self.low_closed else value > self.low)
        below = self.high is None or (value <= self.high if self.high_closed else value < self.high)
        return bool(above and below)

    @property
    def bounds(self) -> tuple[Any, ...]:
        if self.low is None:
            return () if self.high is None else (self.high,)
        return (self.low,) if self.high is None else (self.low, self.high)

    @property
    def is_empty(self) -> bool:
        return len(self.bounds) == 2 and self.low >= self.high and self.low not in self


class _Condition:
    """What can be asked of any condition, whatever its type."""

    __slots__ = ()

    @property
    def operands(self) -> tuple[Operand, ...]:
        raise NotImplementedError

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs and named values that it reads."""
        return names_in(*self.operands)

    @property
    def column(self) -> str | None:
        """The input or named value, if it tests a bare one and compares it with no other."""
        return None

    @property
    def input(self) -> str:
        """`column`, for code that handles only tests that have one."""
        if (name := self.column) is None:
            raise TypeError(f"{self} is not a test on a bare name")
        return name

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of the sum that it tests, if it tests one."""
        return ()

    @property
    def constants(self) -> tuple[Any, ...]:
        """What it holds its operand against: a range's bounds, a set's values, or a text."""
        return ()

    @property
    def is_plain(self) -> bool:
        """Whether learners make such a test, and so whether format 1 holds it."""
        return False

    @property
    def or_missing(self) -> bool:
        """Whether it ends in OR IS MISSING, as only a range or a set can."""
        return False

    def with_or_missing(self, or_missing: bool) -> Self:
        """A range or a set with or without that ending. Any other test stays as it is."""
        return self


@dataclass(frozen=True, slots=True)
class _OnOperand(_Condition):
    operand: Operand

    @property
    def operands(self) -> tuple[Operand, ...]:
        return (self.operand,)

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.operand,) if isinstance(self.operand, str) else names_in(self.operand)

    @property
    def column(self) -> str | None:
        return self.operand if isinstance(self.operand, str) else None

    @property
    def needed(self) -> tuple[Operand, ...]:
        """What leaves it with no value to test: its operand, or a sum's unfilled inputs."""
        return self.operand.unfilled if isinstance(self.operand, Sum) else (self.operand,)

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.operand.terms if isinstance(self.operand, Sum) else ()

    @property
    def size(self) -> int:
        return 1 + _computed_size(self.operand)


def _computed_size(operand: Operand) -> int:
    return 0 if isinstance(operand, str) else len(names_in(operand))


@dataclass(frozen=True, slots=True)
class Range(_OnOperand):
    """A number, date or timestamp within an interval that has at least one bound.

    On a `Sum`, as in format 1, `or_missing` passes only a row that lacks an unfilled input. A sum
    that is NaN though nothing is missing (infinity less infinity) fails the test.
    """

    interval: Interval
    or_missing: bool = False

    def __post_init__(self) -> None:
        # With every input of a sum filled nothing can be missing, and that has one spelling.
        if isinstance(self.operand, Sum) and not self.operand.unfilled:
            object.__setattr__(self, "or_missing", False)

    @property
    def size(self) -> int:
        return len(self.interval.bounds) + _computed_size(self.operand)

    @property
    def constants(self) -> tuple[Any, ...]:
        return self.interval.bounds

    @property
    def is_plain(self) -> bool:
        return isinstance(self.operand, (str, Sum))

    def with_or_missing(self, or_missing: bool) -> Self:
        return replace(self, or_missing=or_missing)

    def with_constants(self, bounds: tuple[Any, ...]) -> Range:
        """The same test with as many other bounds."""
        own = self.interval
        low, high = None if own.low is None else bounds[0], None if own.high is None else bounds[-1]
        interval = Interval(low, high, own.low_closed, own.high_closed)
        return Range(self.operand, interval, self.or_missing)

    def accepts(self, value: Value | None) -> bool:
        return self.or_missing if value is None else value in self.interval


@dataclass(frozen=True, slots=True)
class Member(_OnOperand):
    """A value of any kind that is, or is not, one of at least one listed."""

    values: tuple[Value, ...]
    negated: bool = False
    or_missing: bool = False

    @property
    def constants(self) -> tuple[Any, ...]:
        return self.values

    @property
    def is_plain(self) -> bool:
        return self.column is not None

    def with_or_missing(self, or_missing: bool) -> Self:
        return replace(self, or_missing=or_missing)

    def with_constants(self, values: tuple[Value, ...]) -> Member:
        return Member(self.operand, values, self.negated, self.or_missing)

    def accepts(self, value: Value | None) -> bool:
        return self.or_missing if value is None else (value in self.values) != self.negated


@dataclass(frozen=True, slots=True)
class Missing(_OnOperand):
    """IS MISSING or, negated, IS NOT MISSING."""

    negated: bool = False

    @property
    def is_plain(self) -> bool:
        return self.column is not None

    def accepts(self, value: Value | None) -> bool:
        return (value is None) != self.negated


class Place(StrEnum):
    """Where in a text a `Substring` looks."""

    START = "STARTS WITH"
    END = "ENDS WITH"
    ANYWHERE = "CONTAINS"


_FINDERS = {Place.START: str.startswith, Place.END: str.endswith, Place.ANYWHERE: str.__contains__}


@dataclass(frozen=True, slots=True)
class Substring(_OnOperand):
    """Text that has, or lacks, at least one given character in a row. Case counts."""

    place: Place
    text: str
    negated: bool = False

    @property
    def constants(self) -> tuple[Any, ...]:
        return (self.text,)

    def accepts(self, value: Value | None) -> bool:
        return isinstance(value, str) and _FINDERS[self.place](value, self.text) != self.negated


@dataclass(frozen=True, slots=True)
class Comparison(_Condition):
    """Two operands of one kind, neither a constant, and a key of COMPARISONS."""

    left: Operand
    operator: str
    right: Operand

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.left, self.right

    @property
    def size(self) -> int:
        return 1 + _computed_size(self.left) + _computed_size(self.right)


@dataclass(frozen=True, slots=True)
class AnyOf(_Condition):
    """OR: at least two alternatives, each of which is at least one condition joined with AND."""

    alternatives: tuple[tuple[Condition, ...], ...]

    @property
    def operands(self) -> tuple[Operand, ...]:
        return tuple(operand for test in tests_in([self]) for operand in test.operands)

    @property
    def size(self) -> int:
        return sum(test.size for test in tests_in([self]))


ColumnCondition = Range | Member | Missing
"""What learners make, and all that format 1 holds."""

SimpleCondition = ColumnCondition | Substring | Comparison
Condition = SimpleCondition | AnyOf


def tests_in(conditions: Iterable[Condition]) -> Iterator[SimpleCondition]:
    """The conditions, with those inside each OR in its place."""
    for condition in conditions:
        if isinstance(condition, AnyOf):
            for alternative in condition.alternatives:
                yield from tests_in(alternative)
        else:
            yield condition


def alternatives_in(conditions: Sequence[Condition]) -> tuple[tuple[Condition, ...], ...]:
    """The sides of an OR that stands alone. Any other conditions are a single alternative."""
    match conditions:
        case [AnyOf(alternatives)]:
            return alternatives
    return (tuple(conditions),)


def sole_test_of(
    constants: tuple[Any, ...], conditions: Sequence[Condition]
) -> Range | Member | None:
    """The one range or set that these conditions are, if it has just these constants."""
    match conditions:
        case [Range() | Member() as test] if test.constants == constants:
            return test
    return None


def of_type[T](kind: type[T], conditions: Iterable[Condition]) -> dict[int, T]:
    """The conditions of one type, by their places.

    >>> of_type(Missing, [Member("a", (1.0,)), Missing("b")])
    {1: Missing(operand='b', negated=False)}
    """
    return {place: test for place, test in enumerate(conditions) if isinstance(test, kind)}


def present_operands(conditions: Iterable[Condition]) -> set[Operand]:
    """What ranges, sets and IS NOT MISSING among these conditions show not to be missing."""
    tests = (test for test in conditions if isinstance(test, ColumnCondition))
    return {operand for test in tests if not test.accepts(None) for operand in test.needed}


def absent_operands(conditions: Iterable[Condition]) -> list[Operand]:
    """The operand of each IS MISSING among these conditions."""
    return [test.operand for test in of_type(Missing, conditions).values() if not test.negated]
