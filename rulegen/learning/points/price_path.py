"""Scorecards at falling prices of a condition, and the choice among them on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.matcher import Matcher
from rulegen.learning.points.search import Limits, Search
from rulegen.learning.points.space import Conjunction, Space
from rulegen.learning.validation import Split
from rulegen.progress import progress
from rulegen.scoring.metrics import auc
from rulegen.trees.binning import Binned
from rulegen.trees.layout import Floats

# Prices are shares of the loss with no rules. The first admits only the few strongest rules.
# The last ends the path of an exact fit, in which there is no noise to end it.
_FIRST_PRICE, _LAST_PRICE = 0.04, 2e-5
_PRICE_RATIO = 1.5  # Each step then adds about a quarter to the size, fine enough to choose among.
_IDLE_RATIO = 2.0  # After a price that bought nothing, so that an empty stretch is soon crossed.
# The last price lies within these nats. A small table has real effects as faint as noise; in a
# large one, what is so faint is not worth a line even if it is real.
_LEAST_NATS = (0.2, 2.0)
# Changed scorecards in a row that are no better, before the path ends. One or two can be bad luck.
_PATIENCE = 3
# Standard errors by which held-out scores must follow the target. Folds share their training
# rows and several steps are tried, so a rare table of noise passes even this.
_LEAST_EVIDENCE = 3.3
_EVERY_ROW = slice(None)


class Parsimony(NamedTuple):
    """What doubling the size, and each condition too, must add to the AUC or R squared.

    The path ends at a price of `least_share` of the loss that is left, or past `most_size`.
    """

    per_doubling: float
    per_condition: float
    least_share: float
    most_size: int


@dataclass(frozen=True)
class Step:
    """`scores` is what the rules of each split add to the scores of its held-out rows.

    `loss`, `noise` and `fit` are of the final search on its own rows.
    """

    price: float
    rules: list[Conjunction]
    weights: Floats
    scores: Floats
    loss: float
    noise: float
    fit: float

    @property
    def size(self) -> int:
        return sum(map(len, self.rules))


class PricePath:
    """A search on the rows of `final`, and one in step with it on each split's training rows."""

    def __init__(
        self,
        space: Space,
        binned: Binned,
        likelihood: Likelihood,
        final: Split,
        splits: Sequence[Split],
        limits: Limits,
        parsimony: Parsimony,
    ) -> None:
        def part(mask: NDArray[np.bool_]) -> Binned:
            return Binned(binned.bins, binned.codes.compress(mask, axis=1))

        def search(split: Split) -> Search:
            return Search(space, part(split.training), likelihood.take(split.training), limits)

        self.parsimony, self.final = parsimony, search(final)
        self._searches = [self.final if split is final else search(split) for split in splits]
        self._matchers = [Matcher(part(split.held_out)) for split in splits]
        held = [np.flatnonzero(split.held_out) for split in splits]
        self.held_out = np.concatenate([np.empty(0, np.intp), *held])
        self.folds = np.arange(len(held)).repeat([len(rows) for rows in held])
        self._validations = [likelihood.take(rows) for rows in held]
        self.validation = likelihood.take(self.held_out)
        self.steps = [self._step(_FIRST_PRICE * _PRICE_RATIO)]
        self._qualities = [self._quality(self.steps[0], _EVERY_ROW)]

    def run(self, size: int | None) -> None:
        """Lower the price while that helps, and at least until there are over `size` conditions."""
        ratio = _PRICE_RATIO
        with progress("Searching", "steps") as bar:
            while not self._is_done(size):
                price = self.steps[-1].price / ratio
                searches = dict.fromkeys([self.final, *self._searches])
                changes = [search.improve(price) for search in searches]
                ratio = _PRICE_RATIO if any(changes) else _IDLE_RATIO
                self.steps.append(self._step(price))
                self._qualities.append(self._quality(self.steps[-1], _EVERY_ROW))
                bar.done += 1

    def best(self, rows: NDArray[np.bool_] | None = None) -> int:
        """The step that these held-out rows favour. It has no rules if all of them show none."""
        if not self._searches:
            return len(self.steps) - 1
        usual = self._favourite(self._qualities)
        if not self._is_real(self.steps[usual]):
            return 0
        if rows is None:
            return usual
        return self._favourite([self._quality(step, rows) for step in self.steps])

    def answers(self, step: int) -> Floats:
        """The whole score of each held-out row."""
        usual = np.zeros(1)
        if (
            not self.validation.is_logistic
        ):  # A ranking needs no intercept, and would feel its changes.
            usual = np.array([each.likelihood.intercept for each in self._searches])[self.folds]
        return self.steps[step].scores + self.validation.offsets + usual

    def _step(self, price: float) -> Step:
        scores = [
            validation.scores(matcher(search.rules), search.weights)
            - (validation.offsets + search.likelihood.intercept)
            for search, matcher, validation in zip(
                self._searches, self._matchers, self._validations, strict=True
            )
        ]
        joined = np.concatenate([np.empty(0), *scores]).round(9)
        final, own = self.final, self.final.likelihood
        score = own.scores(final.matcher(final.rules), final.weights)
        fit = 1.0 if final in self._searches else _quality(own, score)
        return Step(
            price, final.rules, final.weights, joined, own.loss(score), own.noise(score), fit
        )

    def _is_done(self, size: int | None) -> bool:
        last, is_short = self.steps[-1], size is not None and self.steps[-1].size <= size
        nats = last.price / _PRICE_RATIO * self.final.likelihood.baseline / last.noise
        share = 0.0 if is_short else self.parsimony.least_share
        least = np.clip(share * last.loss / last.noise, *_LEAST_NATS)
        if last.price < _LAST_PRICE or (nats < least and len(self.steps) > 1):
            return True
        if is_short:
            return False
        if last.size > self.parsimony.most_size or not self._searches:
            return last.size > self.parsimony.most_size
        best = self._favourite(self._qualities)
        return len({step.size for step in self.steps[best:]}) > _PATIENCE + (not best)

    def _favourite(self, qualities: Sequence[float]) -> int:
        sizes = np.array([step.size for step in self.steps])
        merits = np.array(qualities) - self.parsimony.per_doubling * np.log2(1 + sizes)
        merits -= self.parsimony.per_condition * sizes
        smooth = merits.copy()
        if len(merits) > 2:  # Close steps differ by chance, so each shares its neighbours' luck.
            smooth[1:] = np.convolve(np.pad(merits[1:], 1, "edge"), [0.25, 0.5, 0.25], "valid")
        best = int(smooth.argmax())
        while best > 1 and merits[best - 1] >= merits[best]:
            best -= 1  # On a plateau the first step has all that is real.
        return best

    def _quality(self, step: Step, rows: Any) -> float:
        """On some held-out rows; but the final search may lag, and no rules beat their own fit."""
        validation = self.validation.take(rows)
        score = step.scores[rows] + validation.offsets + self.final.likelihood.intercept
        return min(_quality(validation, score), step.fit)

    def _is_real(self, step: Step) -> bool:
        validation = self.validation
        residuals, _ = validation.slopes(validation.offsets + validation.intercept)
        centre = (validation.weights * step.scores).sum() / (validation.weights.sum() or 1.0)
        scores = step.scores - centre
        parts = residuals * scores
        # A few rows that happen to agree show too little variance of their own.
        pooled = np.square(residuals).mean() * np.square(scores).sum()
        return bool(parts.sum() > _LEAST_EVIDENCE * np.sqrt(max(np.square(parts).sum(), pooled)))


def _quality(likelihood: Likelihood, score: Floats) -> float:
    """The AUC, or the R squared."""
    if not likelihood.is_logistic:
        return 1 - likelihood.noise(score)
    positives = likelihood.weights * likelihood.targets
    return auc(score, positives, likelihood.weights - positives) or 0.5
