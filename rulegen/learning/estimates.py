"""Scores on held-out rows, in the measure that suits the aim."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.model import RuleBase, Task
from rulegen.phrases import counted
from rulegen.scoring.evaluator import fired_rules, outcomes, probabilities
from rulegen.scoring.metrics import Span, auc, mean_interval, share_interval
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights

COST = "cost per row"
# In half-widths of the interval. Held-out rows are that lucky about once in a thousand runs.
_BEYOND_LUCK = 1.6


@dataclass(frozen=True)
class Estimate:
    """A score on `rows` rows that took no part in growing or pruning the rules they met.

    `interval` is its 95% interval. `baseline` is the score of always giving the answer that suits
    the whole table best, and `fit` that of the rules as written, on their training rows.
    """

    measure: str
    score: float
    baseline: float | None
    rows: int
    interval: Span
    fit: float | None = None

    def __str__(self) -> str:
        low, high = map(self.figure, self.interval)
        fit = "" if self.fit is None else f"{self.figure(self.fit)} in training, "
        name = "majority baseline" if self.measure == "accuracy" else "baseline"
        beside = "" if self.baseline is None else f"; {fit}{name} {self.figure(self.baseline)}"
        return (
            f"Estimated {self.measure} {self.figure(self.score)} (95% interval {low} to {high}) "
            f"on {counted(self.rows, 'held-out row')}{beside}."
        )

    def figure(self, score: float) -> str:
        return score_text(self.measure, score)

    @property
    def exceeds_fit(self) -> bool:
        """Whether the rules do worse on their own rows than is estimated for new ones."""
        return self._lead(self.fit) < -_BEYOND_LUCK * abs(self._lead(self.interval[self._is_cost]))

    @property
    def is_overfitted(self) -> bool:
        """Whether the rules lose most of their lead over the baseline on new rows."""
        luck = _BEYOND_LUCK * abs(self._lead(self.interval[not self._is_cost]))
        return self._lead(self.fit) > max(luck, -self._lead(self.baseline))

    @property
    def _is_cost(self) -> bool:
        return self.measure == COST

    def _lead(self, other: float | None) -> float:
        """By how much another score is better."""
        return 0.0 if other is None else round(other - self.score, 9) * (-1 if self._is_cost else 1)


def score_text(measure: str, score: float) -> str:
    if measure in ("AUC", "R squared", COST):
        return f"{score:.3f}"
    return f"{score:.2%}" if measure == "rate" else f"{score:.1%}"


def scored(rule_base: RuleBase, examples: Examples, aim: Aim) -> list[Estimate]:
    """The figures of a finished list on some rows."""
    table, target = examples.table, examples.target
    fired = fired_rules(rule_base, table)
    if rule_base.task is Task.REGRESSION:
        answers = (outcomes(rule_base, table, fired) - target.values) ** 2
    elif aim.positive is not None:
        place = rule_base.classes.index(target.classes[aim.positive])
        answers = probabilities(rule_base, table)[:, place]
    else:
        places: dict[Any, int] = {label: place for place, label in enumerate(target.classes)}
        answers = np.array([places[rule.outcome] for rule in rule_base.all_rules], float)[fired]
    return estimate(examples, np.arange(examples.n_rows), answers, aim)


def estimate(examples: Examples, rows: NDArray[Any], answers: Floats, aim: Aim) -> list[Estimate]:
    """The aim's own measure first, then accuracy if that is another.

    `answers` holds a class's index, a risk, or in a regression the squared error, for each row.
    """
    actual = examples.target.values[rows]
    weights = row_weights(examples)[rows]
    if not weights.any():
        return []
    shares = weights / weights.sum()

    def mean(values: NDArray[Any]) -> float:
        return float(np.average(values, weights=weights))

    if examples.target.task is Task.REGRESSION:
        squares = (actual - mean(actual)) ** 2
        if not (variance := mean(squares)):
            return [Estimate("R squared", 0.0, 0.0, len(rows), (0.0, 0.0))]
        left = mean(answers) / variance
        low, high = _interval(1 - left, shares * (answers - left * squares) / variance)
        return [Estimate("R squared", 1 - left, 0.0, len(rows), (low, min(high, 1.0)))]
    if aim.positive is not None:
        return [_area_under_curve(answers, actual == aim.positive, weights)]
    labels = answers.astype(np.intp)
    totals = np.bincount(examples.target.values, examples.weights, len(aim.costs))
    hits, usual = mean(labels == actual), mean(actual == totals.argmax())
    span = _share_interval(hits, weights, shares * ((labels == actual) - hits))
    accuracy = Estimate("accuracy", hits, usual, len(rows), span)
    if aim.is_plain:
        return [accuracy]
    costs = aim.costs[actual, labels]
    cost, usual = mean(costs), mean(aim.costs[actual, (totals @ aim.costs).argmin()])
    low, high = _interval(cost, shares * (costs - cost))
    return [Estimate(COST, cost, usual, len(rows), (max(low, 0.0), high)), accuracy]


def _area_under_curve(risks: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Estimate:
    """The variance is DeLong's, from each row's share of the other class that it beats."""
    area = auc(risks, weights * is_positive, weights * ~is_positive)
    if area is None:
        return Estimate("AUC", 0.5, 0.5, len(risks), (0.0, 1.0))
    ranks = np.unique(risks, return_inverse=True)[1]
    totals = np.array([np.bincount(ranks, weights * side) for side in (~is_positive, is_positive)])
    sums = totals.sum(axis=1)
    negatives_below, positives_below = (totals.cumsum(axis=1) - totals / 2) / sums[:, None]
    beaten = np.where(is_positive, negatives_below[ranks], 1 - positives_below[ranks])
    parts = (beaten - area) * weights / sums[is_positive.astype(np.intp)]
    span = _share_interval(area, weights[is_positive == (sums[1] < sums[0])], parts)
    return Estimate("AUC", area, 0.5, len(risks), span)


def _interval(score: float, parts: Floats) -> Span:
    """`parts` holds what each row adds to the score, less what an average row would."""
    rows = len(parts)
    return mean_interval(score, rows**2 * float(np.square(parts).sum()), rows) or (score, score)


def _share_interval(share: float, weights: Floats, parts: Floats) -> Span:
    """Wilson's, on the number of unweighted rows that would leave a share as uncertain."""
    variance = float(np.square(parts).sum())
    if 1e-9 < share < 1 - 1e-9 and variance > 1e-18:
        rows = round(share * (1 - share) / variance)
    else:
        rows = round(1 / np.square(weights / weights.sum()).sum())
    return share_interval(min(share, 1.0) * rows, rows) or (0.0, 1.0)
