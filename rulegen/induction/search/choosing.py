"""Which step of the descent to keep."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulegen.trees.layout import Floats

_NEIGHBOURS = 0.2
_SIZE_OFFSET = 3
_NOISE_IN_BREVITY = 20
_USUAL_PRICE, _USUAL_PRICE_WEIGHT = 0.53, 1.1
_BEYOND_CHANCE = 2.5


@dataclass(frozen=True)
class Curve:
    """Arrays of shape (steps,), from the list that is just ELSE down the prices.

    `losses` are sums over held-out rows, and `rows_ratio` is the final list's rows for each such.
    `noise` is the standard error of the least loss. `beats_chance` is None unless the list gives
    labels.
    """

    prices: Floats
    sizes: Floats
    losses: Floats
    rows_ratio: float
    noise: float
    beats_chance: NDArray[np.bool_] | None

    def scores(self, brevity: float) -> Floats:
        """Each step's loss as it counts, with a charge for size in proportion to `brevity`.

        An e-fold in size must save a share of the first step's loss, and a share of the noise.

        >>> losses, sizes = np.array([900, 21, 20, 20, 19.9]), np.array([0, 4, 5, 30, 80])
        >>> int(Curve(np.geomspace(50, 1, 5), sizes, losses, 1.0, 4.5, None).scores(0.01).argmin())
        1
        """
        losses, least, noise = self.losses, self.losses.min(), self.noise
        padded = np.r_[losses[0], losses, losses[-1]]
        # Neighbours steady a noisy step, but a cliff beside it says nothing about its noise.
        pull = _NEIGHBOURS * (padded[:-2] + padded[2:] - 2 * losses)
        scores = losses + np.clip(pull, -noise / 2, noise / 2)
        per_e_fold = brevity * (losses[0] + _NOISE_IN_BREVITY * noise)
        scores += per_e_fold * np.log(self.sizes + _SIZE_OFFSET)
        if self.beats_chance is None or not least:
            return scores
        if not self.beats_chance.any():
            return np.where(self.sizes, np.inf, scores)
        # Where rules barely beat the usual answer, validation mostly ranks noise. A price that
        # grows with the number of mistakes is then the better guide.
        usual = _USUAL_PRICE * np.cbrt(least * self.rows_ratio)
        doubt = _USUAL_PRICE_WEIGHT * noise * (least / losses[0]) ** 4
        return scores + doubt * np.abs(np.log(self.prices / usual))


def beats_chance(given: NDArray[np.intp], actual: NDArray[np.int32], n_classes: int) -> bool:
    """Whether labels hit more often than they would if shuffled, by Cohen's test of kappa.

    >>> actual = np.array([0, 1] * 20)
    >>> beats_chance(actual, actual, 2), beats_chance(np.sort(actual), actual, 2)
    (True, False)
    """
    if not len(given):
        return False
    ours, theirs = (np.bincount(each, minlength=n_classes) / len(each) for each in (given, actual))
    by_chance = ours @ theirs
    variance = (by_chance + by_chance**2 - (ours * theirs) @ (ours + theirs)) / len(given)
    return bool(
        np.mean(given == actual) - by_chance > _BEYOND_CHANCE * np.sqrt(max(variance, 1e-18))
    )
