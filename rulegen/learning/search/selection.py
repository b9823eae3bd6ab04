"""Scoring the steps of a price path on their held-out rows, and testing them against chance."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search import constants
from rulegen.scoring.metrics import standard_error
from rulegen.trees.layout import Floats


@dataclass(frozen=True)
class Curve:
    """Arrays of shape (steps,), from the list that is just ELSE down the prices.

    `losses` are sums over held-out rows, and `rows_ratio` is the final list's rows for each such.
    `noise` is the standard error of the least loss. `n_labels` is 0 for risks and numbers.
    """

    prices: Floats
    sizes: Floats
    losses: Floats
    rows_ratio: float
    noise: float
    n_labels: int

    def scores(self, brevity: float, per_condition: float = 0.0) -> Floats:
        """Each step's loss as it counts, with a charge for size in proportion to `brevity`.

        An e-fold in size must save a share of the first step's loss, and a share of the noise.
        Each condition must also save `per_condition`.

        >>> losses, sizes = np.array([900, 21, 20, 20, 19.9]), np.array([0, 4, 5, 30, 80])
        >>> curve = Curve(np.geomspace(50, 1, 5), sizes, losses, 1.0, 4.5, 0)
        >>> int(curve.scores(0.01).argmin())
        1
        """
        losses, least, noise = self.losses, self.losses.min(), self.noise
        padded = np.r_[losses[0], losses, losses[-1]]
        rises = np.array([padded[:-2], padded[2:]]) - losses
        rises = rises * (np.abs(rises) <= constants.CLIFF * noise)
        scores = losses + constants.NEIGHBOUR_WEIGHT * rises.sum(axis=0)
        per_e_fold = brevity * (losses[0] + constants.NOISE_IN_BREVITY * noise)
        scores += per_e_fold * np.log(self.sizes + constants.SIZE_OFFSET)
        scores += per_condition * self.sizes
        if not self.n_labels or not least:
            return scores
        # The more mistakes are left, the more validation ranks noise, and the more the choice
        # leans to a price that grows with their number.
        usual = constants.USUAL_PRICE * np.cbrt(least * self.rows_ratio)
        usual *= math.sqrt(2 / self.n_labels)
        pull = constants.USUAL_PRICE_WEIGHT * noise * least / losses[0]
        return scores + pull * np.abs(np.log(self.prices / usual))


def ranking_losses(risks: Floats, is_positive: NDArray[np.bool_], weights: Floats) -> Floats:
    """Each row's part in 1 - AUC, times the rows' weight.

    Log loss would stop a list sooner, for it fears a tier that turns out a little less pure.

    >>> ranking_losses(np.array([0.9, 0.5, 0.5, 0.1]), np.arange(4) < 2, np.ones(4)).tolist()
    [0.0, 0.25, 0.25, 0.0]
    """
    _, ranks = np.unique(risks, return_inverse=True)
    totals = np.array([np.bincount(ranks, weights * side) for side in (~is_positive, is_positive)])
    sums = totals.sum(axis=1, keepdims=True)
    if not sums.all():
        return np.zeros(len(risks))
    negatives_below, positives_below = (totals.cumsum(axis=1) - totals / 2) / sums
    wrong = np.where(is_positive, 1 - negatives_below[ranks], positives_below[ranks])
    return wrong * weights * sums.mean() / sums[is_positive.astype(np.intp), 0]


def saving_score(savings: Floats) -> float:
    """The loss that one list saves over another on each row, in standard errors: a paired test."""
    return float(savings.sum() / (standard_error(savings) or 1.0))


def kappa_score(given: NDArray[np.intp], actual: NDArray[np.int32], n_classes: int) -> float:
    """How much more often labels hit than if shuffled, in standard errors: Cohen's test of kappa.

    >>> actual = np.array([0, 1] * 50)
    >>> kappa_score(actual, actual, 2), kappa_score(np.sort(actual), actual, 2)
    (10.0, 0.0)
    """
    if not len(given):
        return 0.0
    ours, theirs = (np.bincount(each, minlength=n_classes) / len(each) for each in (given, actual))
    by_chance = ours @ theirs
    variance = (by_chance + by_chance**2 - (ours * theirs) @ (ours + theirs)) / len(given)
    return float((np.mean(given == actual) - by_chance) / np.sqrt(max(float(variance), 1e-18)))
