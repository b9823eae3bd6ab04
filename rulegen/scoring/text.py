"""The figures of `evaluate` as plain text."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulegen.formats.dsl import name_text, value_text
from rulegen.model import Task
from rulegen.phrases import counted, first_few, listing, text_table
from rulegen.scoring.input_figures import InputFigures
from rulegen.scoring.metrics import Span
lazy from rulegen.scoring.drift import LARGE_PSI
lazy from rulegen.scoring.figures import (
    SCORE_NAMES,
    Band,
    CrossValidation,
    Evaluation,
    RuleFigures,
    ValueFigures,
)

_WIDEST_MATRIX = 15
_MOST_VALUES = 5
_SHARES = {
    *("accuracy", "baseline", "balanced_accuracy", "coverage", "precision", "recall", "rate", "f1"),
    *("risk", "expected_risk", "calibration_error", "alert_rate", "value_share"),
    *("missing_rate", "unseen_rate"),
}
_DECIMALS = {
    "auc": 3,
    "ks": 3,
    "log_loss": 4,
    "r2": 3,
    "lift": 2,
    "ratio": 2,
    "rules": 1,
    "size": 1,
}
_TITLES = {
    "alert_rate": "of all",
    "auc": "AUC",
    "baseline": "majority baseline",
    "cost": "cost per row",
    "f1": "F1",
    "ks": "KS",
    "mae": "MAE",
    "missing_rate": "missing",
    "r2": "R squared",
    "rmse": "RMSE",
    "unseen_rate": "unseen",
    "value_share": "of all value",
    **dict.fromkeys(["interval", "rate_interval", "risk_interval"], "95% interval"),
}


def evaluation_text(found: Evaluation) -> str:
    """The sections that apply, a blank line between them."""
    sections = [
        _headline(found),
        _actions(found) if found.gives_actions else _classes(found),
        _confusion(found),
        _rules(found),
        *_bands(found),
        *_values(found.values),
        *_groups(found),
        _inputs(found.inputs),
        "\n".join(_drift(found)),
        "\n".join(f"Warning: {text}." for each in found.inputs for text in input_warnings(each)),
        *(f"Note: {note}." for note in found.notes),
    ]
    return "\n\n".join(filter(None, sections))


def cross_validation_text(found: CrossValidation) -> str:
    """A line for each fold, then their mean and standard deviation."""
    lines = []
    for at, fold in enumerate(found.folds):
        figures = vars(fold) | {"rules": found.rules[at], "size": found.sizes[at]}
        lines.append([str(at + 1), f"{fold.rows:,}", *(_figure(n, figures[n]) for n in found.mean)])
    for label, figures in (("mean", found.mean), ("deviation", found.deviation)):
        lines.append([label, "", *(_figure(name, figures.get(name)) for name in found.mean)])
    return text_table(["fold", "rows", *map(_title, found.mean)], lines, "<")


def input_warnings(found: InputFigures) -> Iterator[str]:
    """What `evaluate` and `predict` say of an input that is not as the rules expect."""
    name = name_text(found.name)
    if found.is_mostly_missing:
        yield f"{name} is missing in {found.missing_rate:.1%} of the rows"
    if found.unseen:
        rows = f"{counted(found.unseen, 'row')} ({_figure('rate', found.unseen_rate)})"
        values = first_few(found.new_values, _MOST_VALUES, text=value_text)
        text = f"in {rows}, {name} has a value that the rules have not seen"
        text += values and f": {values}"
        if absent := [*map(value_text, found.absent_values)]:
            text += f"; no row has {listing(absent, 'or', _MOST_VALUES)}, which they test for"
        yield text


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " "))


def _figure(name: str, value: Any) -> str:
    """A figure in the form that suits its name.

    >>> _figure("recall", 0.5), _figure("rows", 1200), _figure("rmse", 12.34567)
    ('50.0%', '1,200', '12.346')
    """
    if value is None:
        return "-"
    if isinstance(value, tuple):
        return _span("rate", value)
    if name in _SHARES:
        return f"{value:.2%}" if 0 < value < 0.01 else f"{value:.1%}"
    if name in _DECIMALS and not isinstance(value, int):
        return f"{value:,.{_DECIMALS[name]}f}"
    return f"{value:,.0f}" if isinstance(value, int) or 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def _span(name: str, span: Span | None) -> str:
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
    trailing = [(name, cells) for name, cells in trailing if set(cells) != {"-"}]
    rows = [
        [
            *cells,
            *(_figure(n, getattr(item, n)) for n in present),
            *(each[at] for _, each in trailing),
        ]
        for at, (cells, item) in enumerate(zip(leading, items, strict=True))
    ]
    titles = [*header, *map(_title, present), *(name for name, _ in trailing)]
    return text_table(titles, rows, "<" * len(header)) if rows else ""


def _headline(found: Evaluation) -> str:
    counts = counted(found.rows, "row")
    if found.left_out:
        counts += f"; {found.left_out:,} more have no {name_text(found.target)} and are left out"
    if found.unanswered:
        counts += f"; {found.unanswered:,} get NULL"
    remarks = {"accuracy": f"(95% interval {_span('accuracy', found.interval)})"}
    if found.positive is not None:
        remarks["risk"] = f"(the share that are {value_text(found.positive)})"
        remarks["expected_risk"] = f"(the file's mean chance of {value_text(found.positive)})"
    lines = [
        [_title(name), _figure(name, getattr(found, name)), remarks.get(name, "")]
        for name in (*SCORE_NAMES, "risk", "expected_risk", "calibration_error", "mean_prediction")
        if getattr(found, name) is not None
    ]
    return f"{counts}\n{text_table(lines[0], lines[1:], '<><')}" if lines else counts


def _classes(found: Evaluation) -> str:
    names = ("rows", "predicted", "rate", "precision", "recall", "f1", "lift", "auc")
    return _table(["class"], [[value_text(c.label)] for c in found.classes], found.classes, names)


def _actions(found: Evaluation) -> str:
    names = ("rows", "rate", "risk", "risk_interval", "lift", "recall", "value")
    labels = [[value_text(each.label)] for each in found.outcomes]
    return _table(["action"], labels, found.outcomes, names)


def _confusion(found: Evaluation) -> str:
    """The matrix, or its largest mistakes if it is too wide to read."""
    if not found.confusion:
        return ""
    names = [value_text(label) for label in found.labels]
    if len(names) <= _WIDEST_MATRIX:
        rows = [
            [name, *(f"{n:,}" for n in row)]
            for name, row in zip(names, found.confusion, strict=True)
        ]
        return text_table(["actual \\ predicted", *names], rows, "<")
    rows = [[names[a], names[p], f"{count:,}"] for count, a, p in found.commonest_mistakes()]
    table = text_table(["actual", "predicted", "rows"], rows, "<<")
    return f"The commonest mistakes (the JSON has the whole matrix):\n{table}"


def _rules(found: Evaluation) -> str:
    header, leading = ["rule", "outcome"], [[each.name, _outcome(each)] for each in found.rules]
    if found.positive is not None:
        risks = ("rows", "coverage", "lift", "risk", "risk_interval")
        return _table(header, leading, found.rules, risks)
    names = ("rows", "coverage", "correct", "lift", "precision", "rmse", "mae", "mean")
    figure = "mean" if found.task is Task.REGRESSION else "precision"
    spans = [_span(figure, each.interval) for each in found.rules]
    return _table(header, leading, found.rules, names, [("95% interval", spans)])


def _outcome(rule: RuleFigures) -> str:
    if rule.is_computed:
        return str(rule.outcome) if " " not in str(rule.outcome) else "formula"
    return "NULL" if rule.outcome is None else value_text(rule.outcome)


def _bands(found: Evaluation) -> Iterator[str]:
    bands = found.bands
    if not bands:
        return
    header, leading = ["rule" if bands[0].rule else "score"], [[_band(each)] for each in bands]
    if bands[0].expected_risk is not None:
        names = ("rows", "expected_risk", "risk", "risk_interval")
        yield f"Calibration, the riskiest first:\n{_table(header, leading, bands, names)}"
    if bands[0].caught is not None:
        totals = ("alerts", "alert_rate", "caught", "precision", "recall", "lift", "value")
        table = _table(header, leading, bands, (*totals, "value_share"))
        yield f"With an alert for each line and those above it:\n{table}"


def _band(band: Band) -> str:
    return band.rule or (f"{band.low}" if band.low == band.high else f"{band.low} to {band.high}")


def _values(values: Sequence[ValueFigures]) -> Iterator[str]:
    names = [[name_text(each.name)] for each in values]
    yield _table(["named value"], names, values, ("missing_rate", "low", "high"))
    parts = [part for each in values for part in each.rules]
    leading = [[part.name, part.outcome] for part in parts]
    yield _table(["rule", "gives"], leading, parts, ("rows", "coverage", "risk", "risk_interval"))


def _groups(found: Evaluation) -> Iterator[str]:
    if not found.groups:
        return
    by, groups = name_text(found.by or ""), found.groups
    names = ["(missing)" if each.group is None else value_text(each.group) for each in groups]
    scores = ("rows", "accuracy", "auc", "risk", "expected_risk", "cost")
    errors = ("mean", "mean_prediction", "bias", "rmse", "mae")
    recalls = [
        (
            f"recall {value_text(each.label)}",
            [_figure("recall", g.classes[at].recall) for g in groups],
        )
        for at, each in enumerate(found.classes if len(found.classes) <= _WIDEST_MATRIX else ())
    ]
    yield _table([by], [[name] for name in names], groups, (*scores, *errors), recalls)
    given = [at for at, each in enumerate(found.outcomes) if each.rows]
    if 0 < len(given) <= _WIDEST_MATRIX:
        leading = [[value_text(found.outcomes[at].label), name] for at in given for name in names]
        items = [group.outcomes[at] for at in given for group in groups]
        table = _table(
            ["gets", by], leading, items, ("rows", "rate", "rate_interval", "ratio", "risk")
        )
        yield f"Each outcome's rate, and its ratio to that of the group that gets it most:\n{table}"


def _inputs(inputs: Sequence[InputFigures]) -> str:
    """Those that have no gap and no new value are only counted."""
    listed = [each for each in inputs if each.missing or each.unseen]
    names = [[name_text(each.name)] for each in listed]
    table = _table(["input"], names, listed, ("missing_rate", "unseen_rate"))
    if len(listed) == len(inputs):
        return table
    return f"{table}\nNo {'other ' * bool(listed)}input has a missing or unseen value.".lstrip()


def _drift(found: Evaluation) -> Iterator[str]:
    if (drift := found.drift) is None:
        return
    verdict = "material" if drift.is_material else "nothing material"
    rows = counted(drift.stored_rows, "row")
    yield f"Drift from the file's {rows}: {verdict} (PSI {drift.psi:.3f})"
    if drift.spread_has_moved:
        size = "large" if drift.psi >= LARGE_PSI else "moderate"
        yield f"  a {size} change in how the rows spread over the rules"
    for shift in drift.shifts:
        before, now = _figure(shift.figure, shift.stored), _figure(shift.figure, shift.now)
        yield f"  {shift.rule}: {shift.figure} was {before}, is {now}"
    for each in found.inputs:
        if each.has_drifted:
            yield f"  {name_text(each.name)}: {'new values' if each.unseen else 'always missing'}"
