"""The outcome that suits each rule's rows best."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.coverage import Coverage
from rulegen.model import Outcome, Rule, Task
from rulegen.trees.linear import short_mean
lazy from rulegen.learning.formulas import steadied_formula


def with_best_outcomes(coverage: Coverage) -> Coverage:
    """Each rule with the outcome that loses least on its rows.

    A label keeps a tie, and a formula takes no input that it did not have.
    """
    rules, examples = coverage.rule_base.all_rules, coverage.examples
    if examples.target.task is Task.CLASSIFICATION:
        classes = examples.target.classes
        losses = coverage.class_totals @ coverage.aim.costs
        held = [classes.index(rule.outcome) for rule in rules]
        is_best = losses[np.arange(len(rules)), held] <= losses.min(axis=1)
        fitted: list[Outcome] = [
            classes[at] for at in np.where(is_best, held, losses.argmin(axis=1))
        ]
    else:
        fitted = [_number(examples, *pair) for pair in zip(coverage.rows, rules, strict=True)]
    return coverage.with_outcomes(fitted)


def _number(examples: Examples, rows: NDArray[Any], rule: Rule) -> Outcome:
    weights, formula_inputs = examples.weights, [term.input for term in rule.terms]
    if not len(rows) or (weights is not None and not weights[rows].any()):
        rows, formula_inputs = np.arange(examples.n_rows), []
    if formula_inputs:
        return steadied_formula(examples, rows, formula_inputs)
    targets, weights = examples.target.values[rows], None if weights is None else weights[rows]
    scale = np.abs(targets).max() or 1.0
    mean = (
        targets[0] if np.ptp(targets) == 0 else np.average(targets / scale, weights=weights) * scale
    )
    return short_mean(float(mean), float((targets / scale).std() * scale))
