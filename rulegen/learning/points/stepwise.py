"""Stepwise selection among candidate rules, on the loss's second-order expansion."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.kernels import Amounts, totals
from rulegen.learning.points.likelihood import Likelihood
from rulegen.trees.bitsets import Bits
from rulegen.trees.layout import Floats

_LEAST_GAIN = 0.02  # Of a rule's price. Less is not worth another fit.
_MOVES = 6  # And one for every two rules. After more, the expansion is of another scorecard.
_ATTEMPTS = 3
_LONGEST_LEAP = 3.0  # In log odds. The expansion overshoots where a class is rare.


class Budget(NamedTuple):
    max_rules: float = np.inf
    max_size: float = np.inf


@dataclass(frozen=True)
class Pool:
    """Candidate rules. The first matches every row, costs nothing and always stays.

    A rule's weight must have its sign, and a rule whose sign is 0 is never chosen.
    """

    rows: Bits
    signs: Floats
    prices: Floats
    sizes: NDArray[np.int64]


def select(
    pool: Pool, weights: Floats, likelihood: Likelihood, budget: Budget
) -> tuple[list[int], Floats]:
    """Add, drop or exchange a rule at a time while that pays, and return the rules and weights.

    It starts from the first rules of the pool, which have these `weights`.
    """
    start = list(range(len(weights)))
    expansion = _Expansion(pool, weights, likelihood)
    if not likelihood.is_logistic:
        return expansion.search(start, budget, [])
    before = likelihood.penalised(expansion.score, weights) + pool.prices[start].sum()
    largest, locked = np.abs(weights).max() + _LONGEST_LEAP, list[int]()
    for _ in range(_ATTEMPTS):
        chosen, found = expansion.search(start, budget, locked)
        if chosen == start:
            break
        rows = pool.rows[chosen]
        found = likelihood.fit_signed(rows, found.clip(-largest, largest), pool.signs[chosen])
        kept = [0, *np.flatnonzero(found[1:]) + 1]
        chosen, after = [chosen[at] for at in kept], likelihood.scores(rows, found)
        if likelihood.penalised(after, found) + pool.prices[chosen].sum() < before:
            return chosen, found[kept]
        # The loss is nearly flat around a large weight, so the expansion underrates such a rule.
        if not (gone := [rule for rule in start if rule not in chosen]):
            break
        locked += [rule for rule in gone if abs(weights[rule]) >= np.abs(weights[gone]).mean()]
    return start, weights


class _Expansion:
    """With weights w, the loss is near w'(overlaps + ridge)w / 2 - pulls'w."""

    def __init__(self, pool: Pool, weights: Floats, likelihood: Likelihood) -> None:
        self.pool, self.ridge = pool, likelihood.ridge
        self.ridges = likelihood.ridges(np.pad(weights, (0, len(pool.rows) - len(weights))))
        self.score = score = likelihood.scores(pool.rows[: len(weights)], weights)
        residuals, curvatures = likelihood.slopes(score)
        self.amounts = amounts = Amounts(curvatures)
        self.pulls = totals(pool.rows, residuals + amounts.values * (score - likelihood.offsets))
        self.curvatures = amounts.totals(pool.rows)

    def search(
        self, start: list[int], budget: Budget, locked: list[int]
    ) -> tuple[list[int], Floats]:
        pool, chosen, lines = self.pool, list(start), self._overlaps(start)
        is_open = pool.signs != 0
        is_open[chosen] = False
        moves_left = _MOVES + len(start) // 2
        while True:
            inverse = np.linalg.inv(lines[:, chosen] + np.diag(self.ridges[chosen]))
            weights = inverse @ self.pulls[chosen]
            agreement = np.r_[0.0, weights[1:] * pool.signs[chosen[1:]]]
            leaving, joining = int(agreement.argmin()), 0
            if not leaving:
                gains = self._gains(chosen, lines, inverse, weights, is_open)
                room = budget.max_size - pool.sizes[chosen].sum()
                gains[pool.sizes - pool.sizes[chosen, None] > room] = -np.inf
                gains[[rule in locked for rule in chosen]] = -np.inf
                if len(chosen) > budget.max_rules:
                    gains[0, 1:] = -np.inf
                leaving, joining = divmod(int(gains.argmax()), gains.shape[1])
                if not moves_left or gains[leaving, joining] <= _LEAST_GAIN * pool.prices[joining]:
                    return chosen, weights
                moves_left -= 1
            if leaving and joining:
                self.ridges[joining] = self.ridges[chosen[leaving]]
            if leaving:
                del chosen[leaving]
                lines = np.delete(lines, leaving, axis=0)
            if joining:
                chosen.append(joining)
                lines, is_open[joining] = np.vstack([lines, self._overlaps([joining])]), False

    def _overlaps(self, some: list[int]) -> Floats:
        return self.amounts.overlaps(self.pool.rows[some], self.pool.rows)

    def _gains(
        self,
        chosen: list[int],
        lines: Floats,
        inverse: Floats,
        weights: Floats,
        is_open: NDArray[np.bool_],
    ) -> Floats:
        """The gain, net of prices, if a chosen rule leaves and another joins; 0 stands for none."""
        pool, shifts = self.pool, inverse @ lines
        stiffness = np.r_[0.0, 1 / inverse.diagonal()[1:]][:, None]
        # Each candidate's pull and curvature, once the rules that stay have adapted to it.
        pulls = self.pulls - weights @ lines + shifts * (weights[:, None] * stiffness)
        curvatures = self.curvatures - (lines * shifts).sum(axis=0) + shifts**2 * stiffness
        ridges = np.r_[self.ridge, self.ridges[chosen[1:]]][:, None]  # It goes with the place.
        gains = pulls**2 / (2 * (curvatures + ridges)) - pool.prices
        gains[(pulls * pool.signs <= 0) | ~is_open] = -np.inf
        gains[:, 0] = 0.0
        return gains + pool.prices[chosen, None] - weights[:, None] ** 2 * stiffness / 2
