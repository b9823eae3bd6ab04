"""The rule base: inputs, ordered rules and an ELSE. It is the whole model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from functools import cached_property
from importlib import import_module
from math import isfinite
from typing import Any

from rulegen.model.conditions import Condition, Term, Value


class Kind(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    BOOLEAN = "boolean"
    DATE = "date"
    TIMESTAMP = "timestamp"


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


@dataclass(frozen=True, slots=True)
class Comments:
    """The user's comments on one statement, each without its `#`."""

    above: tuple[str, ...] = ()
    beside: str | None = None


def typed_marker(marker: Value, kind: Kind) -> Value:
    """A marker of a missing value as a value of the kind, if its text spells one.

    >>> typed_marker("-999", Kind.NUMBER), typed_marker("none", Kind.NUMBER)
    (-999.0, 'none')
    """
    if not isinstance(marker, str):
        return marker
    with suppress(ValueError):
        if kind is Kind.NUMBER and isfinite(float(marker)):
            return float(marker)
        if kind is Kind.DATE and "-" in marker:
            return date.fromisoformat(marker)
        if kind is Kind.TIMESTAMP and "-" in marker:
            moment = datetime.fromisoformat(marker)
            return marker if moment.tzinfo else moment
    return marker


@dataclass(frozen=True, slots=True)
class Input:
    """A column that rules may test.

    `missing` holds further markers of a missing value: values of the input's kind, or text.
    `keeps_blank` makes the empty string a category like any other, as it is in hand-written SQL.
    `categories` lists the known ones for checks and forms, and never changes an answer.
    `has_unlisted` says that there are more, too rare to be named in a file.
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

    def __post_init__(self) -> None:
        # "-999" and -999 are one marker, so that no back end can apply just one of them.
        typed = tuple(typed_marker(marker, self.kind) for marker in self.missing)
        object.__setattr__(self, "missing", typed)
        if not self.categories:  # No list already says that any text may come.
            object.__setattr__(self, "has_unlisted", False)

    @property
    def lists_all(self) -> bool:
        """Whether text that `categories` lacks is known to be no category of this input."""
        return bool(self.categories) and not self.has_unlisted

    @property
    def markers(self) -> tuple[Value, ...]:
        """The values of the input's own kind that count as missing."""
        if self.kind is not Kind.CATEGORY:
            return tuple(marker for marker in self.missing if not isinstance(marker, str))
        return tuple(dict.fromkeys(self.missing if self.keeps_blank else (*self.missing, "")))


@dataclass(frozen=True, slots=True)
class Formula:
    """A linear outcome: the intercept, then each of at least one term added in its order.

    The sum is then raised to any `low` and lowered to any `high`. One that is NaN stays so.
    """

    intercept: float
    terms: tuple[Term, ...]
    low: float | None = None
    high: float | None = None

    @property
    def bounds(self) -> tuple[tuple[str, float], ...]:
        """Each bound that it has, with the function that applies it, innermost first."""
        both = (("MAX", self.low), ("MIN", self.high))
        return tuple((function, bound) for function, bound in both if bound is not None)


Label = str | bool | int | float
Outcome = Label | Formula | None
"""A label in classification, a float or a formula in regression; None is NULL in both."""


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
    def terms(self) -> tuple[Term, ...]:
        """The terms of the outcome, if it is a formula."""
        return self.outcome.terms if isinstance(self.outcome, Formula) else ()

    @property
    def inputs(self) -> tuple[str, ...]:
        """The inputs that the conditions and the outcome read, each once."""
        tested = [name for condition in self.conditions for name in condition.inputs]
        return tuple(dict.fromkeys(tested + [term.input for term in self.terms]))

    @property
    def size(self) -> int:
        return sum(condition.size for condition in self.conditions) + len(self.terms)


@dataclass(frozen=True, slots=True)
class Origin:
    """What made a rule base: rulegen's version, its options as JSON values, the data's hash."""

    version: str
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    data_hash: str | None = None


@dataclass(frozen=True)
class RuleBase:
    """Rules tried in order: the first that matches decides, and `default` takes the rest.

    `classes` holds every label of a classification, those that no rule gives included.
    `comments` stand at the head of the file and `closing_comments` at its end. `source` is the
    file that the lines of rules and inputs refer to. `positive` is the class whose chance the
    rules are there to give: with it, their probabilities are part of the answer.
    """

    target: str
    task: Task
    inputs: tuple[Input, ...]
    rules: tuple[Rule, ...]
    default: Rule
    classes: tuple[Label, ...] = ()
    origin: Origin | None = None
    comments: Comments = Comments()
    closing_comments: tuple[str, ...] = ()
    source: str | None = field(default=None, compare=False)
    positive: Label | None = None

    @property
    def format_version(self) -> int:
        """The earliest file format that can hold these rules, so that most releases open them."""
        needs_2 = (
            self.positive is not None,
            any(declared.has_unlisted for declared in self.inputs),
            any(isinstance(r.outcome, Formula) and r.outcome.bounds for r in self.all_rules),
        )
        return 2 if any(needs_2) else 1

    @cached_property
    def all_rules(self) -> tuple[Rule, ...]:
        """The rules, then the ELSE."""
        return (*self.rules, self.default)

    @cached_property
    def inputs_by_name(self) -> Mapping[str, Input]:
        return {declared.name: declared for declared in self.inputs}

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that some rule reads: the columns that scoring needs."""
        used = {name for rule in self.all_rules for name in rule.inputs}
        return tuple(declared for declared in self.inputs if declared.name in used)

    @property
    def size(self) -> int:
        """One for each comparison or set test, and one for each coefficient."""
        return sum(rule.size for rule in self.all_rules)

    # Python and notebooks look for these on the object, so the layer above is reached by name.
    def __str__(self) -> str:
        return str(import_module("rulegen.formats").emit(self, "dsl"))

    def _repr_html_(self) -> str:
        return str(import_module("rulegen.formats.tables").html_table(self))
