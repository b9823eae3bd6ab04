"""The figures of a report, from a table or from the counts that the rules carry."""

from dataclasses import dataclass
from math import hypot, sqrt

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.formats.dsl import outcome_text, value_text
from rulegen.model import Evidence, RuleBase, Task
from rulegen.model.evidence import first_stale
from rulegen.render.report.charts import ResidualPlot, residual_plot
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.evaluator import fired_rules, outcomes
from rulegen.scoring.figures import Evaluation, RuleFigures
from rulegen.scoring.metrics import ratio
from rulegen.scoring.tally import Cell, Tally, tally_rows

Sample = list[list[str | None]]
"""Rows as text: the inputs that a rule reads, None where missing, and then the target."""


@dataclass(frozen=True)
class Measured:
    """`samples` has an entry for each rule if examples were asked for."""

    evaluation: Evaluation | None
    is_of_data: bool = False
    residuals: ResidualPlot | None = None
    samples: tuple[Sample, ...] = ()


def measure(rule_base: RuleBase, examples: Examples | None, n_samples: int) -> Measured:
    if examples is None:
        return Measured(_from_counts(rule_base))
    tally = tally_rows(rule_base, examples.table, examples.target, left_out=examples.unlabelled)
    fired = fired_rules(rule_base, examples.table)
    residuals = None
    if rule_base.task is Task.REGRESSION:
        predicted = outcomes(rule_base, examples.table, fired)
        residuals = residual_plot(predicted, examples.target.values)
    samples = _samples(rule_base, examples, fired, n_samples) if n_samples else ()
    return Measured(summarise(rule_base, tally), True, residuals, samples)


def _from_counts(rule_base: RuleBase) -> Evaluation | None:
    stored = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    if first_stale(rule_base) is not None or not any(found.rows for found in stored):
        return None
    if rule_base.task is Task.REGRESSION:
        return _from_stored_errors(rule_base, stored)
    cells = [
        Cell(index, count, label)
        for index, found in enumerate(stored)
        for label, count in zip(rule_base.classes, found.counts, strict=True)
        if count
    ]
    return summarise(rule_base, Tally(cells))


def _from_stored_errors(rule_base: RuleBase, stored: list[Evidence]) -> Evaluation:
    """A file keeps each rule's mean and error but not the target's spread, so no R squared."""
    total = sum(found.rows for found in stored)
    errors = [(found.rmse, found.rows) for found in stored if found.rmse is not None]
    answered = sum(rows for _, rows in errors)
    figures = tuple(
        RuleFigures(
            name=rule.name,
            outcome=outcome_text(rule.outcome),
            rows=found.rows,
            coverage=found.rows / total,
            mean=found.mean,
            rmse=found.rmse,
        )
        for rule, found in zip(rule_base.all_rules, stored, strict=True)
    )
    rmse = ratio(hypot(*(error * sqrt(rows) for error, rows in errors)), sqrt(answered))
    return Evaluation(
        target=rule_base.target, task=rule_base.task, rows=total, rmse=rmse, rules=figures
    )


def _samples(
    rule_base: RuleBase, examples: Examples, fired: NDArray[np.intp], count: int
) -> tuple[Sample, ...]:
    """The first rows that each rule decides. The ELSE shows every input that some rule reads."""
    order = np.argsort(fired, kind="stable")
    starts = np.searchsorted(fired[order], np.arange(len(rule_base.all_rules) + 1))
    target, samples = examples.target, []
    for index, names in enumerate(sample_columns(rule_base)):
        sample: Sample = []
        for row in order[starts[index] : starts[index + 1]][:count]:
            values = [examples.table.columns[name].value(row) for name in names]
            actual = target.classes[target.values[row]] if target.classes else target.values[row]
            cells = [None if value is None else value_text(value) for value in values]
            sample.append([*cells, outcome_text(actual)])
        samples.append(sample)
    return tuple(samples)


def sample_columns(rule_base: RuleBase) -> list[tuple[str, ...]]:
    used = tuple(declared.name for declared in rule_base.used_inputs)
    return [*(rule.inputs for rule in rule_base.rules), used]
