"""Stepwise selection among candidate rules, on the loss's second-order expansion."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.kernels import Amounts, totals
from rulegen.learning.points.likelihood import Likelihood
from rulegen.trees.bitsets import Bits
from rulegen.trees.jit import lean_kernel
from rulegen.trees.layout import Floats

_LEAST_GAIN = 0.02  # Of a rule's price. Less is not worth another fit.
_MOVES = 6  # And one for every two rules. After more, the expansion is of another scorecard.
_ATTEMPTS = 3  # To find moves that the true loss confirms, each with more rules locked in.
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
    largest, locked = np.abs(weights).max() + _LONGEST_LEAP, list[int]()
    for _ in range(_ATTEMPTS):
        chosen, found = expansion.search(start, budget, locked)
        if chosen == start:
            break
        rows = pool.rows[chosen]
        found = likelihood.fit_signed(rows, found.clip(-largest, largest), pool.signs[chosen])
        kept = [0, *np.flatnonzero(found[1:]) + 1]
        chosen, after = [chosen[at] for at in kept], likelihood.scores(rows, found)
        before = likelihood.penalised(expansion.score, weights) + pool.prices[start].sum()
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
        self.first_lines = self._overlaps(list(range(len(weights))))
        self.curvatures = self.first_lines[0]

    def search(
        self, start: list[int], budget: Budget, locked: list[int]
    ) -> tuple[list[int], Floats]:
        pool, chosen, lines = self.pool, list(start), self.first_lines
        signs = pool.signs.copy()  # Of the rules that may still join.
        signs[chosen] = 0
        moves_left = _MOVES + len(start) // 2
        while True:
            inverse = np.linalg.inv(lines[:, chosen] + np.diag(self.ridges[chosen]))
            weights = inverse @ self.pulls[chosen]
            agreement = np.r_[0.0, weights[1:] * pool.signs[chosen[1:]]]
            leaving, joining = int(agreement.argmin()), 0
            if not leaving:
                rooms = float(budget.max_size) - pool.sizes[chosen].sum() + pool.sizes[chosen]
                rooms[[rule in locked for rule in chosen]] = -1
                if len(chosen) > budget.max_rules:
                    rooms[0] = min(rooms[0], 0)
                gain, leaving, joining = self._best_move(
                    chosen, lines, inverse, weights, signs, rooms
                )
                if not moves_left or gain <= _LEAST_GAIN * pool.prices[joining]:
                    return chosen, weights
                moves_left -= 1
            if leaving and joining:
                self.ridges[joining] = self.ridges[chosen[leaving]]
            if leaving:
                del chosen[leaving]
                lines = np.delete(lines, leaving, axis=0)
            if joining:
                chosen.append(joining)
                lines, signs[joining] = np.vstack([lines, self._overlaps([joining])]), 0

    def _overlaps(self, some: list[int]) -> Floats:
        return self.amounts.overlaps(self.pool.rows[some], self.pool.rows)

    def _best_move(
        self,
        chosen: list[int],
        lines: Floats,
        inverse: Floats,
        weights: Floats,
        signs: Floats,
        rooms: Floats,
    ) -> tuple[float, int, int]:
        """Its gain net of prices, the place that is left and the rule that joins; 0 is for none.

        `rooms` is the largest size of a rule that takes each place, or -1 if it cannot be left.
        """
        pool, shifts = self.pool, inverse @ lines
        stiffness = 1 / inverse.diagonal()
        stiffness[0] = 0.0
        ridges = self.ridges[chosen]  # A ridge goes with the place.
        ridges[0] = self.ridge
        # Each candidate's pull and curvature, once the chosen rules have adapted to it.
        pulls = self.pulls - weights @ lines
        curvatures = self.curvatures - np.einsum("ij,ij->j", lines, shifts)
        gains, joining = np.zeros(len(chosen)), np.zeros(len(chosen), np.int64)
        places = np.column_stack([weights * stiffness, stiffness, ridges, rooms])
        sizes = pool.sizes.astype(np.float64)
        candidates = np.column_stack([pulls, curvatures, signs, pool.prices, sizes])
        _best_for_each_place(places, candidates, shifts, gains, joining)
        gains += pool.prices[chosen] - weights**2 * stiffness / 2
        leaving = int(np.where(rooms < 0, -np.inf, gains).argmax())
        return gains[leaving], leaving, int(joining[leaving])


@lean_kernel
def _best_for_each_place(
    places: Floats, candidates: Floats, shifts: Floats, gains: Floats, joining: NDArray[np.int64]
) -> None:
    """A rule that leaves hands its pull and curvature to each candidate, by their `shifts`."""
    for place in range(len(places)):
        freed, stiffness, ridge, room = places[place]
        for rule in range(1, len(candidates)):
            shift, sign, price = shifts[place, rule], candidates[rule, 2], candidates[rule, 3]
            pull = candidates[rule, 0] + shift * freed
            curvature = candidates[rule, 1] + shift * shift * stiffness + ridge
            gain = pull * pull / (2 * curvature) - price
            if gain > gains[place] and pull * sign > 0 and candidates[rule, 4] <= room:
                gains[place], joining[place] = gain, rule
