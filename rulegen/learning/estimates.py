"""Scores on held-out rows, in the measure that suits the aim."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.model import Task
from rulegen.scoring.metrics import auc
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights


@dataclass(frozen=True)
class Estimate:
    """A score on `rows` rows that took no part in growing or pruning the rules they met.

    `baseline` is the score of always giving the answer that suits the whole table best.
    """

    measure: str
    score: float
    baseline: float
    rows: int


def estimate(examples: Examples, rows: NDArray[Any], answers: Floats, aim: Aim) -> list[Estimate]:
    """The aim's own measure first, then accuracy if that is another.

    `answers` holds a class's index, a risk, or in a regression the squared error, for each row.
    """
    actual = examples.target.values[rows]
    weights = row_weights(examples)[rows]
    if not weights.any():
        return []

    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=weights))

    if examples.target.task is Task.REGRESSION:
        variance = mean((actual - mean(actual)) ** 2)
        explained = 1 - mean(answers) / variance if variance else 0.0
        return [Estimate("R squared", explained, 0.0, len(rows))]
    if aim.positive is not None:
        is_positive = actual == aim.positive
        area = auc(answers, weights * is_positive, weights * ~is_positive)
        return [Estimate("AUC", 0.5 if area is None else area, 0.5, len(rows))]
    labels = answers.astype(np.intp)
    totals = np.bincount(examples.target.values, examples.weights, len(aim.costs))
    accuracy = Estimate(
        "accuracy", mean(labels == actual), mean(actual == totals.argmax()), len(rows)
    )
    if aim.is_plain:
        return [accuracy]
    cost, usual = (
        mean(aim.costs[actual, each]) for each in (labels, (totals @ aim.costs).argmin())
    )
    return [Estimate("cost per row", cost, usual, len(rows)), accuracy]
