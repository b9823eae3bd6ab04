"""The results of `evaluate`. A figure that does not apply, or has no rows behind it, is None."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rulegen.formats.dsl import name_text, value_text
from rulegen.model import Label, Task
from rulegen.phrases import counted, text_table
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
_WIDEST_MATRIX = 15
_SHARES = {
    *("accuracy", "baseline", "balanced_accuracy", "coverage", "precision", "recall", "rate", "f1")
}
_DECIMALS = {"auc": 3, "r2": 3, "lift": 2, "rules": 1, "size": 1}
_TITLES = {
    "auc": "AUC",
    "baseline": "majority baseline",
    "cost": "cost per row",
    "f1": "F1",
    "mae": "MAE",
    "r2": "R squared",
    "rmse": "RMSE",
}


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
        return _evaluation_text(self)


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
        return _cross_validation_text(self)


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " "))


def _figure(name: str, value: Any) -> str:
    """A figure in the form that suits its name.

    >>> _figure("recall", 0.5), _figure("rows", 1200), _figure("rmse", 12.34567)
    ('50.0%', '1,200', '12.346')
    """
    if value is None:
        return "-"
    if name in _SHARES:
        return f"{value:.1%}"
    if name in _DECIMALS and not isinstance(value, int):
        return f"{value:,.{_DECIMALS[name]}f}"
    return f"{value:,.0f}" if isinstance(value, int) or 1e5 <= abs(value) < 1e15 else f"{value:.5g}"


def _evaluation_text(found: Evaluation) -> str:
    """The sections that apply, a blank line between them."""
    sections = [_headline(found)]
    if found.task is Task.CLASSIFICATION:
        names = ("rows", "predicted", "rate", "precision", "recall", "f1", "lift", "auc")
        labels = [[value_text(each.label)] for each in found.classes]
        sections.append(_table(["class"], labels, found.classes, names))
    if found.confusion:
        sections.append(_confusion_text(found))
    sections.append(_rules(found))
    if found.groups:
        sections.append(_groups(found))
    if found.drift:
        sections.append("\n".join(_drift(found.drift)))
    return "\n\n".join([*sections, *(f"Note: {note}." for note in found.notes)])


def _cross_validation_text(found: CrossValidation) -> str:
    """A line for each fold, then their mean and standard deviation."""
    lines = []
    for number, (fold, size) in enumerate(zip(found.folds, found.sizes, strict=True), 1):
        figures = vars(fold) | {"rules": len(fold.rules) - 1, "size": size}
        lines.append([str(number), f"{fold.rows:,}", *(_figure(n, figures[n]) for n in found.mean)])
    for label, figures in (("mean", found.mean), ("deviation", found.deviation)):
        lines.append([label, "", *(_figure(name, figures.get(name)) for name in found.mean)])
    return text_table(["fold", "rows", *map(_title, found.mean)], lines, "<")


def _headline(found: Evaluation) -> str:
    counts = counted(found.rows, "row")
    if found.left_out:
        counts += f"; {found.left_out:,} more have no {name_text(found.target)} and are left out"
    if found.unanswered:
        counts += f"; {found.unanswered:,} get NULL"
    lines = [
        [_title(name), _figure(name, getattr(found, name)), ""]
        for name in (*SCORE_NAMES, "mean_prediction")
        if getattr(found, name) is not None
    ]
    if found.interval:
        lines[0][2] = f"(95% interval {_span('accuracy', found.interval)})"
    return f"{counts}\n{text_table(lines[0], lines[1:], '<><')}" if lines else counts


def _span(name: str, span: tuple[float, float] | None) -> str:
    return " to ".join(_figure(name, bound) for bound in span) if span else "-"


def _table(
    header: Sequence[str],
    leading: Sequence[Sequence[str]],
    items: Sequence[Any],
    names: Sequence[str],
    trailing: Sequence[tuple[str, Sequence[str]]] = (),
) -> str:
    """Text cells, then each of the named figures that some item has, then more text."""
    present = [name for name in names if any(getattr(item, name) is not None for item in items)]
    rows = [
        [
            *cells,
            *(_figure(n, getattr(item, n)) for n in present),
            *(each[at] for _, each in trailing),
        ]
        for at, (cells, item) in enumerate(zip(leading, items, strict=True))
    ]
    titles = [*header, *map(_title, present), *(name for name, _ in trailing)]
    return text_table(titles, rows, "<" * len(header))


def _confusion_text(found: Evaluation) -> str:
    """The matrix, or its largest mistakes if it is too wide to read."""
    names = [value_text(label) for label in found.labels]
    if len(names) <= _WIDEST_MATRIX:
        rows = [
            [name, *(f"{n:,}" for n in row)]
            for name, row in zip(names, found.confusion, strict=True)
        ]
        return text_table(["actual \\ predicted", *names], rows, "<")
    rows = [[names[a], names[p], f"{count:,}"] for count, a, p in found.commonest_mistakes()]
    table = text_table(["actual", "predicted", "rows"], rows, "<<")
    return f"The commonest mistakes (--json has the whole matrix):\n{table}"


def _rules(found: Evaluation) -> str:
    is_regression = found.task is Task.REGRESSION
    leading = [[each.name, _outcome(each.outcome, is_regression)] for each in found.rules]
    names = ("rows", "coverage", "correct", "lift", "precision", "rmse", "mae", "mean")
    spans = [_span("mean" if is_regression else "precision", each.interval) for each in found.rules]
    trailing = [("95% interval", spans)] if set(spans) != {"-"} else []
    return _table(["rule", "outcome"], leading, found.rules, names, trailing)


def _outcome(outcome: Any, is_regression: bool) -> str:
    if outcome is None:
        return "NULL"
    return "formula" if is_regression and isinstance(outcome, str) else value_text(outcome)


def _groups(found: Evaluation) -> str:
    leading = [["(missing)" if g.group is None else value_text(g.group)] for g in found.groups]
    names = ("rows", "accuracy", "auc", "cost", "mean", "mean_prediction", "bias", "rmse", "mae")
    trailing = [
        (f"{heading} {value_text(label)}", [_class_figure(g, at, name) for g in found.groups])
        for name, heading in (("rate", "gets"), ("recall", "recall"))
        for at, label in enumerate(found.labels if len(found.labels) <= _WIDEST_MATRIX else ())
        if getattr(found.classes[at], name) is not None
    ]
    return _table([name_text(found.by or "")], leading, found.groups, names, trailing)


def _class_figure(scores: Scores, at: int, name: str) -> str:
    return _figure(name, getattr(scores.classes[at], name))


def _drift(drift: Drift) -> Iterator[str]:
    size = "little or none" if drift.psi < 0.1 else "moderate" if drift.psi < 0.25 else "large"
    yield f"Drift from the file's {counted(drift.stored_rows, 'row')}: {size} (PSI {drift.psi:.3f})"
    for shift in drift.shifts:
        before, now = _figure(shift.figure, shift.stored), _figure(shift.figure, shift.now)
        yield f"  {shift.rule}: {shift.figure} was {before}, is {now}"
