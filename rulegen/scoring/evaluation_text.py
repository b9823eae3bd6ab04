"""An evaluation as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.formats.dsl import name_text, value_text
from rulegen.model import Task
from rulegen.phrases import counted, text_table
from rulegen.scoring.figures import SCORE_NAMES, CrossValidation, Drift, Evaluation, Scores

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


def evaluation_text(found: Evaluation) -> str:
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


def cross_validation_text(found: CrossValidation) -> str:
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
