"""Options of `predict` on the command line, and of `evaluate`."""

from collections.abc import Mapping
from typing import Any, Literal

from rulegen.errors import OptionError
from rulegen.limits import MAX_REASONS
from rulegen.options.base import Options, option


class PredictOptions(Options):
    """The columns that `rulegen predict` writes."""

    keep: tuple[str, ...] = option((), "A column to pass through.", metavar="COLUMN")
    keep_all: bool = option(False, "Pass every column through.")
    value: str | None = option(
        None, "Give this named value in place of the outcome.", metavar="NAME"
    )
    rule: bool = option(False, "Add the name of the rule that fired.")
    reason: bool = option(False, "Add that rule's reason.")
    reasons: int | None = option(
        None,
        "Add the main reasons against each row, up to N.",
        metavar="N",
        least=1,
        most=MAX_REASONS,
    )
    probabilities: bool = option(False, "Add the probability of each class.")
    prefix: str = option("", "Put this before the names of the added columns.", metavar="TEXT")
    formulas: Literal["escape", "keep"] | None = option(
        None,
        "In CSV, kept text that a spreadsheet would run gets an apostrophe. With escape, so do "
        "labels; with keep, nothing does.",
    )
    json: bool = option(False, "Write JSON.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.value is not None and (
            self.rule or self.reason or self.reasons or self.probabilities
        ):
            raise OptionError("rule, reasons and probabilities go with the outcome, not with value")


class TargetOptions(Options):
    """What every command takes that holds rules against labelled rows."""

    target: str | None = option(
        None, "The column of actual outcomes, if not the one the rules name.", metavar="COLUMN"
    )


class EvaluateOptions(TargetOptions):
    """What `evaluate` measures."""

    by: str | None = option(
        None, "Also give outcome rates and errors for each value of a column.", metavar="COLUMN"
    )
    bands: str | None = option(
        None,
        "Where to cut numbers into groups, as in 25,62; or none. By default, near the quintiles.",
        metavar="CUTS",
    )
    positive: str | None = option(
        None, "The class whose risk is measured, if not the file's.", metavar="CLASS"
    )
    weights: Any = option(
        None, "The column of what each row is worth, to give the value caught.", metavar="COLUMN"
    )
    cost_matrix: Mapping[str, Mapping[str, float]] = option(
        {},
        "The cost of a prediction; other mistakes cost 1.",
        metavar="ACTUAL:PREDICTED=COST",
    )
    unlabelled: bool = option(False, "The rows have no target: give only rates and drift.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unlabelled and (self.target or self.cost_matrix or self.weights is not None):
            raise OptionError(
                "unlabelled rows have no outcomes for a target, weights or a cost_matrix"
            )
        if self.bands is not None and self.by is None:
            raise OptionError("bands needs by, the column to cut")
