"""Counting the rows that reach each rule and match it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.model import Evidence, RuleBase, Task
from rulegen.model.evidence import class_evidence, with_evidence
from rulegen.scoring.evaluator import fired_rules, outcomes

_DIGITS = 6  # Significant digits of a stored mean or error.
_MOST_DIGITS = 12


def recount(rule_base: RuleBase, examples: Examples, fired: NDArray[Any] | None = None) -> RuleBase:
    """The rule base with fresh evidence from these rows, and any class that is new in them.

    `fired` is each row's rule, if that is known already.
    """
    fired = fired_rules(rule_base, examples.table) if fired is None else fired.astype(np.intp)
    if rule_base.task is Task.REGRESSION:
        return with_evidence(rule_base, _regression_figures(rule_base, examples, fired))
    classes = tuple(dict.fromkeys(rule_base.classes + examples.target.classes))
    position = {label: index for index, label in enumerate(classes)}
    actual = np.array([position[label] for label in examples.target.classes], np.intp)
    cells = fired * len(classes) + actual.take(examples.target.values)
    shape = (len(rule_base.all_rules), len(classes))

    def tally(weights: NDArray[np.float64] | None) -> list[Any]:
        return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).tolist()

    weighted = None if examples.weights is None else tally(examples.weights)
    return with_evidence(replace(rule_base, classes=classes), class_evidence(tally(None), weighted))


def _regression_figures(
    rule_base: RuleBase, examples: Examples, fired: NDArray[np.intp]
) -> list[Evidence]:
    actual, size = examples.target.values, len(rule_base.all_rules)
    rows = np.bincount(fired, minlength=size)
    with np.errstate(all="ignore"):
        errors = outcomes(rule_base, examples.table, fired) - actual
        answered = ~np.isnan(errors)
        means = np.bincount(fired, actual, size) / rows
        squares = np.bincount(fired, np.where(answered, errors * errors, 0.0), size)
        rmses = np.sqrt(squares / np.bincount(fired, answered, size))
    return list(map(regression_evidence, rows.tolist(), means, rmses, strict=True))


def regression_evidence(rows: int, mean: float, rmse: float) -> Evidence:
    """A rule's evidence, with its figures as short as a file shows them."""
    digits = _DIGITS
    while digits < _MOST_DIGITS and abs(mean) > rmse * 10 ** (digits - 3):
        digits += 1  # A mean far from zero must still show changes smaller than the error.
    return Evidence(int(rows), mean=_rounded(mean, digits), rmse=_rounded(rmse, _DIGITS))


def _rounded(figure: float, digits: int) -> float | None:
    return float(f"{figure:.{digits}g}") if np.isfinite(figure) else None
