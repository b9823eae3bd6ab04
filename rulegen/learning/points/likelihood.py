"""The loss of a scorecard, and the weights that make it least.

Scores are log odds, or in a regression standard deviations of the target. Losses are in nats, so
that a condition has one price in both. The first rule of every array here matches all rows.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.kernels import Amounts, by_blocks, scores, totals
from rulegen.trees.bitsets import Bits
from rulegen.trees.layout import Floats

_LONGEST_STEP = 2.0  # In log odds. Newton's method overshoots on a rare class.
# After a step this short, in log odds or else in deviations, the next would change no point.
_SETTLED_LOGISTIC, _SETTLED_SQUARES = 0.1, 0.005
_MOST_STEPS = 25  # Three or four are usual. Classes that never overlap would go on for ever.
_CERTAIN = 30  # Log odds. Further out, a chance would round to 1 and leave no curvature.
_RIDGE = 2.5  # As if the usual rule about doubled or halved the odds.
# Past these log odds the ridge slackens, as under Student's prior. A plain one would pay two
# rules that say the same to share one large weight.
_LARGE_WEIGHT = 2.5
_LEAST_NOISE = 1e-6  # Of the target's variance. It keeps an exact fit's equations solvable.


def _odds_against(log_odds: Floats) -> NDArray[np.float32]:
    """In 4 bytes, where NumPy has vector instructions for it. No table tells seven digits."""
    odds = np.negative(log_odds, dtype=np.float32)
    return np.exp(odds.clip(-_CERTAIN, _CERTAIN, out=odds), out=odds)


def _softplus(log_odds: Floats) -> Floats:
    """The loss of a row of the negative class."""
    return np.maximum(log_odds, 0) + np.log(1 + _odds_against(np.abs(log_odds)))


@dataclass(frozen=True)
class Likelihood:
    """`targets` are 0 and 1 if `is_logistic`. `ridge` pulls the weight of each rule towards 0.

    `offsets` is what rules that may not change add to each row's score.
    """

    targets: Floats
    weights: Floats
    is_logistic: bool
    offsets: Floats
    ridge: float = _RIDGE

    @classmethod
    def of(cls, targets: Floats, weights: Floats, is_logistic: bool, offsets: Floats) -> Likelihood:
        """With weights scaled so that luck moves the loss as much as it does on unweighted rows."""
        weights = weights / (weights.max() or 1.0)
        squares = weights * (targets - (weights * targets).sum() / (weights.sum() or 1.0)) ** 2
        if spread := (weights * squares).sum():
            weights *= squares.sum() / spread
        return cls(targets, weights, is_logistic, offsets)

    def take(self, rows: NDArray[Any] | slice) -> Likelihood:
        return replace(
            self, targets=self.targets[rows], weights=self.weights[rows], offsets=self.offsets[rows]
        )

    def followed_by(self, other: Likelihood) -> Likelihood:
        names = ("targets", "weights", "offsets")
        return replace(self, **{n: np.r_[getattr(self, n), getattr(other, n)] for n in names})

    @cached_property
    def mean(self) -> float:
        return float((self.weights * self.targets).sum() / (self.weights.sum() or 1.0))

    @cached_property
    def excess(self) -> Floats:
        return self.weights * (self.targets - self.mean)

    @cached_property
    def intercept(self) -> float:
        """The best score for every row, when there are no rules."""
        return self.intercept_for(np.zeros(len(self.targets)))

    @cached_property
    def baseline(self) -> float:
        return self.loss(self.offsets + self.intercept)

    def intercept_for(self, score: Floats) -> float:
        """What to add to these scores and the offsets, for the mean answer to be the true one."""
        total = self.weights.sum() or 1.0
        score, usual = score + self.offsets, self.mean
        if self.is_logistic:
            usual = float(np.log((usual + 1e-12) / (1 - usual + 1e-12)))
        shift = usual - float((self.weights * score).sum() / total)
        for _ in range(_MOST_STEPS * self.is_logistic):
            residuals, curvatures = self.slopes(score + shift)
            step = float(residuals.sum() / (curvatures.sum() + 1e-9))
            shift += max(-1.0, min(step, 1.0))
            if abs(step) < 1e-3:
                break
        return shift

    def slope_for(self, score: Floats) -> float:
        """The factor that turns scores into true log odds, by Platt's method."""
        # Targets drawn in by one row keep the slope finite where the classes never overlap.
        positives = (self.weights * self.targets).sum()
        low, high = 1 / (self.weights.sum() - positives + 2), 1 - 1 / (positives + 2)
        smoothed = replace(self, targets=low + (high - low) * self.targets)
        design = np.array([np.ones(len(score)), score])
        line = np.array([self.intercept, 0.0])
        for _ in range(2 * _MOST_STEPS):
            residuals, curvatures = smoothed.slopes(line[0] + line[1] * score + self.offsets)
            hessian = np.einsum("ir,jr", design * curvatures, design) + 1e-9 * np.eye(2)
            step = np.linalg.solve(hessian, np.einsum("ir,r", design, residuals))
            moved = np.abs(step[0] + step[1] * score).max()
            line += step / max(1, moved / _LONGEST_STEP)
            if moved < 1e-4:
                break
        return float(line[1])

    def noise(self, score: Floats) -> float:
        """The loss that stands for one nat: in a regression, the variance that is left."""
        if self.is_logistic:
            return 1.0
        return max(2 * self.loss(score) / (self.weights.sum() or 1.0), _LEAST_NOISE)

    def scores(self, rules: Bits, weights: Floats) -> Floats:
        sums = scores(rules, weights, len(self.targets))
        sums += self.offsets
        return sums

    def slopes(self, score: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted residual and curvature."""
        if not self.is_logistic:
            return self.weights * (self.targets - score), self.weights
        chance = 1 / np.add(1, _odds_against(score), dtype=np.float64)
        return self.weights * (self.targets - chance), self.weights * chance * (1 - chance)

    def loss(self, score: Floats) -> float:
        if self.is_logistic:
            return float((self.weights * (_softplus(score) - self.targets * score)).sum())
        return float((self.weights * (self.targets - score) ** 2).sum() / 2)

    def savings(self, rows: NDArray[np.intp], score: Floats, rise: float) -> Floats:
        """The loss that each of some rows saves if its `score` rises by so much."""
        if self.is_logistic:
            penalty = _softplus(score + rise) - _softplus(score)
        else:
            penalty = rise * (score + rise / 2)
        return self.weights[rows] * (self.targets[rows] * rise - penalty)

    def signs(self, rules: Bits) -> Floats:
        """Whether each rule's own rows lie above or below the mean: the sign its points need."""
        return np.sign(totals(rules, self.excess).round(6))

    def ridges(self, weights: Floats) -> Floats:
        """Each weight's ridge. The intercept has next to none."""
        loosening = 1 + self.is_logistic * np.square(weights[1:] / _LARGE_WEIGHT)
        return np.r_[1e-9, self.ridge / loosening]

    def penalised(self, score: Floats, weights: Floats) -> float:
        """The logistic loss, with the penalty that `ridges` stands for."""
        penalty = np.log1p(np.square(weights[1:] / _LARGE_WEIGHT)).sum() * _LARGE_WEIGHT**2 / 2
        return self.loss(score) + self.ridge * float(penalty)

    def fit(self, rules: Bits, start: Floats) -> Floats:
        """The best weights, by Newton's method from `start`."""
        weights = start
        is_exact = not self.is_logistic and not np.ptp(self.weights)  # No curvature is rounded.
        for _ in range(_MOST_STEPS):
            ridge = self.ridges(weights)
            parts = by_blocks(partial(self._derivatives, rules, weights), rules)
            gradient, hessian = map(sum, zip(*parts, strict=True))
            step = np.linalg.solve(hessian + np.diag(ridge), gradient - ridge * weights)
            longest = np.abs(step).max()
            weights = weights + step / max(1, self.is_logistic * longest / _LONGEST_STEP)
            if is_exact or longest < (_SETTLED_LOGISTIC if self.is_logistic else _SETTLED_SQUARES):
                break
        return weights

    def _derivatives(
        self, rules: Bits, weights: Floats, start: int, end: int
    ) -> tuple[Floats, Floats]:
        """Of the log likelihood by the weights, in the rows of these words."""
        block = self.take(slice(64 * start, 64 * end))
        rules = np.ascontiguousarray(rules[:, start:end])
        residuals, curvatures = block.slopes(block.scores(rules, weights))
        return totals(rules, residuals), Amounts(curvatures).gram(rules)

    def fit_signed(self, rules: Bits, start: Floats, signs: Floats) -> Floats:
        """As `fit`, but a rule whose weight would not have its sign gets none. 0 allows either."""
        weights, kept = start.copy(), np.ones(len(rules), np.bool_)
        while True:
            weights[kept] = self.fit(rules[kept], weights[kept])
            worst = (weights * signs).argmin()
            if weights[worst] * signs[worst] >= 0:
                return weights
            weights[worst], kept[worst] = 0.0, False
