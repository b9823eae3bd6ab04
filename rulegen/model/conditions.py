"""The four kinds of test that a rule can make.

`accepts` states what a test means for one value; None stands for a missing one.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

Value = float | str | bool | date | datetime
"""A value of an input. Numbers are finite floats; timestamps are naive and in UTC."""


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
        return tuple(bound for bound in (self.low, self.high) if bound is not None)

    @property
    def is_empty(self) -> bool:
        return len(self.bounds) == 2 and self.low >= self.high and self.low not in self


@dataclass(frozen=True, slots=True)
class _OnOneInput:
    input: str

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)


@dataclass(frozen=True, slots=True)
class Range(_OnOneInput):
    """A number, date or timestamp within an interval that has at least one bound."""

    interval: Interval
    or_missing: bool = False

    @property
    def size(self) -> int:
        return len(self.interval.bounds)

    def accepts(self, value: Value | None) -> bool:
        return self.or_missing if value is None else value in self.interval


@dataclass(frozen=True, slots=True)
class Member(_OnOneInput):
    """A value of any kind that is, or is not, one of at least one listed."""

    values: tuple[Value, ...]
    negated: bool = False
    or_missing: bool = False

    @property
    def size(self) -> int:
        return 1

    def accepts(self, value: Value | None) -> bool:
        return self.or_missing if value is None else (value in self.values) != self.negated


@dataclass(frozen=True, slots=True)
class Missing(_OnOneInput):
    """IS MISSING or, negated, IS NOT MISSING."""

    negated: bool = False

    @property
    def size(self) -> int:
        return 1

    def accepts(self, value: Value | None) -> bool:
        return (value is None) != self.negated


@dataclass(frozen=True, slots=True)
class Term:
    """A coefficient times a number input; `fill`, if given, stands in for a missing value."""

    coefficient: float
    input: str
    fill: float | None = None


@dataclass(frozen=True, slots=True)
class WeightedSum:
    """Terms, added in their order, within an interval that has at least one bound.

    A missing input with no fill makes the test false, or true with `or_missing`. A sum that is
    NaN though nothing is missing (infinity less infinity) makes it false.
    """

    terms: tuple[Term, ...]
    interval: Interval
    or_missing: bool = False

    def __post_init__(self) -> None:
        # With every input filled nothing can be missing, and that has one spelling.
        if all(term.fill is not None for term in self.terms):
            object.__setattr__(self, "or_missing", False)

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(term.input for term in self.terms)

    @property
    def size(self) -> int:
        return len(self.interval.bounds) + len(self.terms)


ColumnCondition = Range | Member | Missing
Condition = ColumnCondition | WeightedSum
