"""The figures of a report, from a table and from the counts that the rules carry."""

from dataclasses import dataclass, replace
from math import hypot, sqrt

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Table, Target
from rulegen.formats.dsl import outcome_text, value_text
from rulegen.model import Evidence, Label, RuleBase, Task
from rulegen.model.evidence import first_stale
from rulegen.render.report.charts import ResidualPlot, residual_plot
from rulegen.scoring.classification import rule_figures
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.evaluator import fired_rules, outcomes, with_named_values
from rulegen.scoring.figures import Evaluation
from rulegen.scoring.metrics import ratio
from rulegen.scoring.tally import Cell, Tally

Example = list[tuple[str, str | None]]
"""A row as names and texts, None where missing: what a rule reads, and then the target."""


@dataclass(frozen=True)
class Baseline:
    """A regression's mean, and the RMSE of always answering it."""

    mean: float
    rmse: float


@dataclass(frozen=True)
class Measured:
    """`table` has the figures of the rows given, and `stored` those of the counts in the file.

    `examples` has an entry for each rule, if they were asked for.
    """

    stored: Evaluation | None
    table: Evaluation | None = None
    is_labelled: bool = False
    baseline: Baseline | None = None
    residuals: ResidualPlot | None = None
    examples: tuple[list[Example], ...] = ()


def of_counts(rule_base: RuleBase, positive: Label | None = None) -> Measured:
    """The risks are of `positive`, if that is one of the file's classes."""
    stored = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    if first_stale(rule_base) is not None or not any(found.rows for found in stored):
        return Measured(None)
    if rule_base.task is Task.REGRESSION:
        return Measured(_of_rows_and_errors(rule_base, stored), baseline=_baseline(rule_base))
    if rule_base.computes_outcomes:  # The counts do not say which label each row got.
        return Measured(_of_rows_and_errors(rule_base, stored))
    cells = [
        Cell(index, count, label)
        for index, found in enumerate(stored)
        for label, count in zip(rule_base.classes, found.counts, strict=True)
        if count
    ]
    is_other = positive in rule_base.classes and positive != rule_base.positive
    found = summarise(rule_base, Tally(cells), positive=str(positive) if is_other else None)
    if rule_base.scorecard:  # Nor do they hold the scores.
        found = replace(
            found, auc=None, ks=None, expected_risk=None, calibration_error=None, bands=()
        )
    return Measured(found)


def of_rows(
    rule_base: RuleBase, table: Table, target: Target | None, found: Evaluation, n_examples: int
) -> Measured:
    measured = Measured(of_counts(rule_base, found.positive).stored, found, target is not None)
    if not n_examples and rule_base.task is Task.CLASSIFICATION:
        return measured
    table = with_named_values(rule_base, table)
    fired = fired_rules(rule_base, table)
    if n_examples:
        measured = replace(
            measured, examples=_examples(rule_base, table, target, fired, n_examples)
        )
    if rule_base.task is Task.REGRESSION and target is not None and found.mean is not None:
        predicted = outcomes(rule_base, table, fired)
        with np.errstate(all="ignore"):
            baseline = Baseline(found.mean, float(np.std(target.values[~np.isnan(predicted)])))
        residuals = residual_plot(predicted, target.values)
        measured = replace(measured, baseline=baseline, residuals=residuals)
    return measured


def _of_rows_and_errors(rule_base: RuleBase, stored: list[Evidence]) -> Evaluation:
    total = sum(found.rows for found in stored)
    errors = [(found.rmse, found.rows) for found in stored if found.rmse is not None]
    answered = sum(rows for _, rows in errors)
    figures = tuple(
        rule_figures(rule, found.rows, total, {"mean": found.mean, "rmse": found.rmse})
        for rule, found in zip(rule_base.all_rules, stored, strict=True)
    )
    rmse = ratio(hypot(*(error * sqrt(rows) for error, rows in errors)), sqrt(answered))
    return Evaluation(
        target=rule_base.target, task=rule_base.task, rows=total, rmse=rmse, rules=figures
    )


def _baseline(rule_base: RuleBase) -> Baseline | None:
    """A rule's mean and error give the spread of its rows only if it answers with a constant."""
    parts = [
        (found.rows, found.mean, found.rmse, rule.outcome)
        for rule in rule_base.all_rules
        if (found := rule.evidence) and found.rmse is not None
    ]
    if not parts or rule_base.computes_outcomes:
        return None
    rows, means, errors, answers = np.array(parts, float).T
    with np.errstate(all="ignore"):
        mean = np.average(means, weights=rows)
        squares = np.maximum(errors**2 - (answers - means) ** 2, 0) + (means - mean) ** 2
        return Baseline(float(mean), sqrt(np.average(squares, weights=rows)))


def _examples(
    rule_base: RuleBase, table: Table, target: Target | None, fired: NDArray[np.intp], count: int
) -> tuple[list[Example], ...]:
    """The first rows that each rule decides, with what it reads; for the ELSE, what any does."""
    order = np.argsort(fired, kind="stable")
    starts = np.searchsorted(fired[order], np.arange(len(rule_base.all_rules) + 1))
    places = {name: at for at, name in enumerate(rule_base.declared)}
    everything = [name for rule in rule_base.all_rules for name in rule.inputs]

    def example(row: int, names: list[str]) -> Example:
        values = [(name, table.columns[name].value(row)) for name in names]
        cells = [(name, None if value is None else value_text(value)) for name, value in values]
        if target is not None:
            actual = target.classes[target.values[row]] if target.classes else target.values[row]
            cells.append((f"actual {rule_base.target}", outcome_text(actual)))
        return cells

    found = []
    for at, rule in enumerate(rule_base.all_rules):
        rows = order[starts[at] : starts[at + 1]][:count]
        read = everything if rule is rule_base.default else rule.inputs
        names = sorted(rule_base.needed_for(read), key=places.__getitem__) if len(rows) else []
        found.append([example(row, names) for row in rows])
    return tuple(found)
