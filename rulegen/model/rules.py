"""Inputs and rules."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from enum import StrEnum
from math import isfinite
from sys import float_info
from typing import Any, NamedTuple

from rulegen.model.conditions import Condition
from rulegen.model.operands import Formula, Term, Value, names_in


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


TICKS = {Kind.DATE: timedelta(days=1), Kind.TIMESTAMP: timedelta(microseconds=1)}
"""The least step from one moment to the next."""


def kind_of(value: object) -> Kind | None:
    """The kind of input that can hold a value, if any can."""
    if isinstance(value, str):
        return Kind.CATEGORY
    if isinstance(value, bool):
        return Kind.BOOLEAN
    if isinstance(value, (float, int)):
        return Kind.NUMBER if abs(value) <= float_info.max else None
    if isinstance(value, datetime):
        return Kind.TIMESTAMP if value.tzinfo is None else None
    return Kind.DATE if isinstance(value, date) else None


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@dataclass(frozen=True, slots=True)
class Comments:
    """The user's comments on one statement, each without its `#`."""

    above: tuple[str, ...] = ()
    beside: str | None = None


NO_COMMENTS = Comments()


def would_round(text: str) -> bool:
    """Whether text spells out a whole number that a double cannot hold.

    >>> would_round("9007199254740993"), would_round("9007199254740994"), would_round("1e23")
    (True, False, False)
    """
    whole = re.fullmatch(r"\s*([+-]?\d{16,400})(\.0*)?\s*", text)
    return whole is not None and int(whole[1]) != float(whole[1])


def typed_marker(marker: Value, kind: Kind) -> Value:
    """A marker of a missing value as a value of the kind, if its text spells one.

    >>> typed_marker("-999", Kind.NUMBER), typed_marker("none", Kind.NUMBER)
    (-999.0, 'none')
    """
    if not isinstance(marker, str):
        return marker
    with suppress(ValueError):
        if kind is Kind.NUMBER and isfinite(float(marker)) and not would_round(marker):
            return float(marker)
        if kind is Kind.DATE and "-" in marker:
            return date.fromisoformat(marker)
        if kind is Kind.TIMESTAMP and "-" in marker:
            moment = datetime.fromisoformat(marker)
            return marker if moment.tzinfo else moment
    return marker


class Direction(NamedTuple):
    """How the positive class's chance, or a numeric target, must move as an input rises.

    With `rising` 1 it never falls, and with -1 it never rises. With `missing` 1 it is at least as
    high for a missing value as for any known one, and with -1 as low; 0 promises nothing.
    Categories rise in their listed order, and one that is not listed counts as missing.
    """

    rising: int
    missing: int = 1

    @property
    def words(self) -> tuple[str, str | None]:
        """The keys of `RISING` and `MISSING_RANKS` that stand for it."""
        ranks = {rank: word for word, rank in MISSING_RANKS.items()}
        return "up" if self.rising > 0 else "down", ranks.get(self.missing)

    def __str__(self) -> str:
        way, rank = self.words
        return (f"MONOTONE {way}" + (f" MISSING {rank}" if rank else "")).upper()


RISING = {"up": 1, "down": -1}
MISSING_RANKS = {"highest": 1, "lowest": -1}


@dataclass(frozen=True, slots=True)
class Input:
    """A column that rules may test.

    `missing` holds further markers of a missing value: values of the input's kind, or text.
    `keeps_blank` makes the empty string a category like any other, as it is in hand-written SQL.
    `categories` lists the known ones for checks and forms, and never changes an answer.
    `has_unlisted` says that there are more, too rare to be named in a file.
    `unit` is what a number is written with, such as "%" or "kg", or "" for none.
    `monotone` is a promise for `check` to prove. `reason` holds the words for when this input
    counts against someone, and `is_fixed` says that they cannot change it. None changes an answer.
    """

    name: str
    kind: Kind
    missing: tuple[Value, ...] = ()
    keeps_blank: bool = False
    categories: tuple[str, ...] = ()
    cost: float | None = None
    comments: Comments = Comments()
    line: int | None = field(default=None, compare=False)
    has_unlisted: bool = False
    unit: str = ""
    monotone: Direction | None = None
    reason: str | None = None
    is_fixed: bool = False

    def __post_init__(self) -> None:
        # "-999" and -999 are one marker, so that no back end can apply just one of them.
        typed = tuple(typed_marker(marker, self.kind) for marker in self.missing)
        object.__setattr__(self, "missing", typed)
        if not self.categories:  # No list already says that any text may come.
            object.__setattr__(self, "has_unlisted", False)

    def with_markers(self, more: tuple[Value, ...]) -> Input:
        return replace(self, missing=self.missing + more) if more else self

    @property
    def lists_all(self) -> bool:
        """Whether text that `categories` lacks is known to be no category of this input."""
        return bool(self.categories) and not self.has_unlisted

    @property
    def knowledge(self) -> dict[str, Any]:
        """The fields that hold what an expert knows, where they are set."""
        fields = {"monotone": self.monotone, "reason": self.reason, "is_fixed": self.is_fixed}
        return {name: value for name, value in fields.items() if value}

    @property
    def markers(self) -> tuple[Value, ...]:
        """The values of the input's own kind that count as missing."""
        if self.kind is not Kind.CATEGORY:
            return tuple(marker for marker in self.missing if not isinstance(marker, str))
        return tuple(dict.fromkeys(self.missing if self.keeps_blank else (*self.missing, "")))


Label = str | bool | int | float
Outcome = Label | Formula | None
"""A label in classification, a float in regression; in both a formula, or None for NULL."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """The unweighted rows that reached a rule and matched it.

    Classification has `counts` and `probabilities`, in the order of `RuleBase.classes`; classes
    with no rows share one probability. Regression has the target's `mean` and the rule's `rmse`,
    unless it has no rows. `fingerprint` ties all these to the rules they were counted on.
    """

    rows: int
    counts: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    mean: float | None = None
    rmse: float | None = None
    fingerprint: str = ""


ELSE = "ELSE"
UNSEEN = "unseen"  # The learned rule that is there for what training never showed.


@dataclass(frozen=True, slots=True)
class Rule:
    """IF every condition holds THEN the outcome. The ELSE is a rule named so, with no conditions.

    `reason` is the user's explanation, which back ends hand out with the outcome. `refit` never
    changes a pinned rule.
    """

    name: str
    conditions: tuple[Condition, ...]
    outcome: Outcome
    evidence: Evidence | None = None
    reason: str | None = None
    pinned: bool = False
    comments: Comments = Comments()
    line: int | None = field(default=None, compare=False)

    @property
    def formula(self) -> Formula | None:
        """The outcome, if it is computed."""
        return self.outcome if isinstance(self.outcome, Formula) else None

    @property
    def label(self) -> Label | None:
        """The outcome, if it is a constant other than NULL."""
        return None if isinstance(self.outcome, Formula) else self.outcome

    @property
    def terms(self) -> tuple[Term, ...]:
        """The terms of the outcome, if it is a linear formula."""
        return self.formula.terms if self.formula else ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs and named values that the conditions and the outcome read, each once."""
        tested = [name for condition in self.conditions for name in condition.inputs]
        return tuple(dict.fromkeys([*tested, *self.outcome_inputs]))

    @property
    def is_plain(self) -> bool:
        """Whether it has only such conditions and formulas as are learned."""
        is_linear = not self.formula or self.formula.sum is not None
        return is_linear and all(condition.is_plain for condition in self.conditions)

    @property
    def outcome_inputs(self) -> tuple[str, ...]:
        return names_in(self.formula.operand) if self.formula else ()

    @property
    def size(self) -> int:
        return sum(condition.size for condition in self.conditions) + len(self.outcome_inputs)
