"""The results of `evaluate`. A figure that does not apply, or has no rows behind it, is None."""

from dataclasses import asdict, dataclass
from typing import Any

from rulegen.model import Label, Task
from rulegen.scoring.metrics import Span

_MOST_MISTAKES = 20

SCORE_NAMES = (
    "accuracy",
    "baseline",
    "balanced_accuracy",
    "auc",
    "cost",
    "r2",
    "rmse",
    "mae",
    "bias",
)


@dataclass(frozen=True, kw_only=True)
class ClassFigures:
    """One class: the `rows` that have it, and those `predicted` to, which are `rate` of all."""

    label: Label
    rows: int | None
    predicted: int
    rate: float | None
    precision: float | None = None
    recall: float | None = None
    false_positive_rate: float | None = None
    f1: float | None = None
    lift: float | None = None
    auc: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How the rules do on some rows.

    `unanswered` rows got NULL: they are mistakes in classification, and left out in regression.
    `baseline` is the share of the commonest class. `cost` is per row. `bias` is the mean of the
    prediction less the actual value.
    """

    rows: int
    unanswered: int = 0
    accuracy: float | None = None
    interval: Span | None = None
    baseline: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    cost: float | None = None
    classes: tuple[ClassFigures, ...] = ()
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    bias: float | None = None
    mean: float | None = None
    mean_prediction: float | None = None


@dataclass(frozen=True, kw_only=True)
class GroupFigures(Scores):
    """The scores of the rows with one value of a column; None is the missing value."""

    group: str | None


@dataclass(frozen=True, kw_only=True)
class RuleFigures:
    """The rows that reach a rule and match it.

    `counts` follows `Evaluation.labels`. The 95% `interval` is of the precision, or in regression
    of the actual `mean`. A formula's `outcome` is its text.
    """

    name: str
    outcome: Label | None
    rows: int
    coverage: float | None
    counts: tuple[int, ...] = ()
    correct: int | None = None
    precision: float | None = None
    lift: float | None = None
    interval: Span | None = None
    mean: float | None = None
    rmse: float | None = None
    mae: float | None = None


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A rule's coverage, precision or mean that has moved by more than chance would move it."""

    rule: str
    figure: str
    stored: float
    now: float


@dataclass(frozen=True, kw_only=True)
class Drift:
    """The rows against the counts in the rule file. `psi` compares their spread over the rules."""

    stored_rows: int
    psi: float
    shifts: tuple[Shift, ...]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """All that `evaluate` found. `confusion[actual][predicted]` follows `labels`.

    `left_out` counts the rows without a target. `notes` say why a figure is absent.
    """

    target: str
    task: Task
    left_out: int = 0
    labels: tuple[Label, ...] = ()
    confusion: tuple[tuple[int, ...], ...] = ()
    rules: tuple[RuleFigures, ...] = ()
    by: str | None = None
    groups: tuple[GroupFigures, ...] = ()
    drift: Drift | None = None
    notes: tuple[str, ...] = ()

    def commonest_mistakes(self) -> list[tuple[int, int, int]]:
        """The rows, actual class and predicted class of the largest cells off the diagonal."""
        cells = [
            (count, actual, predicted)
            for actual, row in enumerate(self.confusion)
            for predicted, count in enumerate(row)
            if count and actual != predicted
        ]
        return sorted(cells, key=lambda cell: -cell[0])[:_MOST_MISTAKES]

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        return asdict(self)

    def __str__(self) -> str:
        from rulegen.scoring.evaluation_text import evaluation_text

        return evaluation_text(self)


@dataclass(frozen=True, kw_only=True)
class CrossValidation:
    """Each fold's evaluation and size, and the mean and standard deviation of their scores.

    Beside the scores that apply, `mean` and `deviation` have `rules` and `size`.
    """

    mean: dict[str, float]
    deviation: dict[str, float]
    sizes: tuple[int, ...]
    folds: tuple[Evaluation, ...]

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        return asdict(self)

    def __str__(self) -> str:
        from rulegen.scoring.evaluation_text import cross_validation_text

        return cross_validation_text(self)
