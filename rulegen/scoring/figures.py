"""The results of `evaluate`. A figure that does not apply, or has no rows behind it, is None.

A `risk` is the share of some rows that have the positive class, and an `expected_risk` is the mean
chance of it that the file gives them. Intervals are 95%.
"""

from dataclasses import asdict, dataclass
from typing import Any

from rulegen.json_values import json_values
from rulegen.model import Label, Task
from rulegen.scoring.input_figures import InputFigures
from rulegen.scoring.metrics import Span
lazy from rulegen.scoring.text import cross_validation_text, evaluation_text

_MOST_MISTAKES = 20
ALL_ROWS = "all rows"

SCORE_NAMES = (
    "accuracy",
    "baseline",
    "balanced_accuracy",
    "auc",
    "ks",
    "log_loss",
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
class OutcomeFigures:
    """The rows that are given one class or action, which are `rate` of all.

    In a group, `ratio` is the rate over the highest that any group has. `recall` is the share of
    all positive rows that are here, and `value` is their weight.
    """

    label: Label
    rows: int
    rate: float | None
    rate_interval: Span | None
    ratio: float | None = None
    positives: int | None = None
    risk: float | None = None
    risk_interval: Span | None = None
    lift: float | None = None
    recall: float | None = None
    value: float | None = None


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How the rules do on some rows.

    `unanswered` rows got NULL: they are mistakes in classification, and left out in regression.
    `baseline` is the share of the commonest class. `cost` is per row. `bias` is the mean of the
    prediction less the actual value. Actions are not right or wrong, so they have no `accuracy`
    and no `classes`.
    """

    rows: int
    unanswered: int = 0
    accuracy: float | None = None
    interval: Span | None = None
    baseline: float | None = None
    balanced_accuracy: float | None = None
    auc: float | None = None
    ks: float | None = None
    log_loss: float | None = None
    risk: float | None = None
    expected_risk: float | None = None
    cost: float | None = None
    classes: tuple[ClassFigures, ...] = ()
    outcomes: tuple[OutcomeFigures, ...] = ()
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    bias: float | None = None
    mean: float | None = None
    mean_prediction: float | None = None


@dataclass(frozen=True, kw_only=True)
class GroupFigures(Scores):
    """The scores of the rows with one value or band of a column; None is the missing value."""

    group: str | None


@dataclass(frozen=True, kw_only=True)
class RuleFigures:
    """The rows that reach a rule and match it.

    `counts` follows `Evaluation.labels`. The 95% `interval` is of the precision, or in regression
    of the actual `mean`. A formula's `outcome` is its text, and `is_computed`. With a positive
    class, `lift` is that of the `risk`.
    """

    name: str
    outcome: Label | None
    rows: int
    coverage: float | None
    is_computed: bool = False
    counts: tuple[int, ...] = ()
    correct: int | None = None
    precision: float | None = None
    lift: float | None = None
    interval: Span | None = None
    positives: int | None = None
    risk: float | None = None
    risk_interval: Span | None = None
    mean: float | None = None
    rmse: float | None = None
    mae: float | None = None


@dataclass(frozen=True, kw_only=True)
class Band:
    """The rows of one `rule`, or with scores from `low` to `high`.

    The figures from `alerts` on are cumulative: they are of this band and all the riskier ones.
    `value` is the weight of the positive rows that are `caught`.
    """

    rule: str | None = None
    low: int | None = None
    high: int | None = None
    rows: int
    positives: int | None = None
    risk: float | None = None
    risk_interval: Span | None = None
    expected_risk: float | None = None
    alerts: int
    alert_rate: float
    caught: int | None = None
    precision: float | None = None
    recall: float | None = None
    lift: float | None = None
    value: float | None = None
    value_share: float | None = None


@dataclass(frozen=True, kw_only=True)
class PartFigures:
    """The rows that a named value's rule decides, or gives its points to. `outcome` is text."""

    name: str
    outcome: str
    rows: int
    coverage: float | None
    risk: float | None = None
    risk_interval: Span | None = None


@dataclass(frozen=True, kw_only=True)
class ValueFigures:
    """A named value: how often it is missing, the range of its numbers, and its rules."""

    name: str
    missing: int
    missing_rate: float | None
    low: float | None
    high: float | None
    rules: tuple[PartFigures, ...]


@dataclass(frozen=True, kw_only=True)
class Shift:
    """A rule's coverage, precision, risk or mean that has moved beyond chance, and materially.

    The `rule` is ALL_ROWS for the risk of the whole table.
    """

    rule: str
    figure: str
    stored: float
    now: float


@dataclass(frozen=True, kw_only=True)
class Drift:
    """The rows against the counts in the rule file. `psi` compares their spread over the rules.

    It `is_material` if there is a shift, if one of the `inputs` has drifted, or if the spread has
    moved: by a PSI of 0.1, and beyond chance.
    """

    stored_rows: int
    psi: float
    shifts: tuple[Shift, ...]
    spread_has_moved: bool
    inputs: tuple[str, ...]
    is_material: bool


@dataclass(frozen=True, kw_only=True)
class Evaluation(Scores):
    """All that `evaluate` found. `confusion[actual][predicted]` follows `labels`.

    `left_out` counts the rows without a target. `notes` say why a figure is absent.
    With a `positive` class, `bands` has the rows in falling order of risk.
    """

    target: str
    task: Task
    left_out: int = 0
    labels: tuple[Label, ...] = ()
    confusion: tuple[tuple[int, ...], ...] = ()
    rules: tuple[RuleFigures, ...] = ()
    positive: Label | None = None
    gives_actions: bool = False
    bands: tuple[Band, ...] = ()
    calibration_error: float | None = None
    values: tuple[ValueFigures, ...] = ()
    inputs: tuple[InputFigures, ...] = ()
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
        return json_values(asdict(self))

    def __str__(self) -> str:
        return evaluation_text(self)


@dataclass(frozen=True, kw_only=True)
class CrossValidation:
    """Each fold's evaluation, size and number of rules, and their scores' mean and deviation.

    Beside the scores that apply, `mean` and `deviation` have `rules` and `size`.
    """

    mean: dict[str, float]
    deviation: dict[str, float]
    sizes: tuple[int, ...]
    rules: tuple[int, ...]
    folds: tuple[Evaluation, ...]

    def to_json(self) -> dict[str, Any]:
        """Plain values for `json.dumps`."""
        return json_values(asdict(self))

    def __str__(self) -> str:
        return cross_validation_text(self)
