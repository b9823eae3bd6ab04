"""A scorecard on the raw values of all rows: cuts placed, rules pruned and weights fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Table, to_number
from rulegen.learning.coverage import passing
from rulegen.learning.points.cuts import Cuts
from rulegen.learning.points.kernels import row_counts, scores
from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.stepwise import Budget, Pool, select
from rulegen.model import Condition, Range, Rule
from rulegen.model.algebra import preconditions
from rulegen.scoring.evaluator import condition_mask
from rulegen.trees.bitsets import Bits, pack
from rulegen.trees.layout import Floats
from rulegen.trees.thresholds import threshold

# Nats by which another cut must beat the one that the search chose, for it to be more than luck.
_CLEARLY_BETTER = 3.0
_ALIKE = 1.0  # Nats that a rounder cut may lose: the rows cannot tell the two apart.
_MOST_LOST = 0.01  # But of the loss with no rules, which in a tiny table is only a few nats.
_NEARBY_CUTS = 2
_HUGE = np.finfo(np.float64).max


class FittedRules:
    """`weights` begins with the intercept. Each rule's weight keeps the sign that it starts with.

    A range is held as two conditions, so that either bound can move or go.
    """

    def __init__(
        self, rules: Sequence[Rule], weights: Floats, table: Table, likelihood: Likelihood
    ) -> None:
        self.rules = [replace(rule, conditions=tuple(preconditions(rule))) for rule in rules]
        self.weights, self.table, self.likelihood = weights, table, likelihood
        self._passing: dict[Condition, Bits] = {}
        self._everyone = pack(np.ones(table.n_rows, np.bool_))

    def rows(self, rules: Sequence[Rule]) -> Bits:
        """All rows, and then those of each rule."""
        found = np.tile(self._everyone, (len(rules) + 1, 1))
        for line, rule in zip(found[1:], rules, strict=True):
            for condition in rule.conditions:
                if condition not in self._passing:
                    self._passing[condition] = pack(condition_mask(condition, self.table))
                line &= self._passing[condition]
        return found

    @property
    def scores(self) -> Floats:
        return self.likelihood.scores(self.rows(self.rules), self.weights)

    @property
    def signs(self) -> Floats:
        return np.r_[0.0, np.sign(self.weights[1:])]

    def fit(self) -> None:
        self.weights = self.likelihood.fit_signed(self.rows(self.rules), self.weights, self.signs)
        self._keep(self.weights != 0)

    def drop_untrue(self, min_rows: int) -> None:
        self._keep(self._are_true(self.rows(self.rules), self.signs, min_rows))

    def prune(self, price: float) -> bool:
        """Drop each rule and condition that saves less loss than `price`; say whether any went."""
        before = self.rules
        while True:
            shorter = [
                (replace(rule, conditions=rule.conditions[:at] + rule.conditions[at + 1 :]), sign)
                for rule, sign in zip(self.rules, self.signs[1:], strict=True)
                for at in range(len(rule.conditions) if len(rule.conditions) > 1 else 0)
            ]
            rules = [*self.rules, *(rule for rule, _ in shorter)]
            rows, signs = self.rows(rules), np.r_[self.signs, [sign for _, sign in shorter]]
            is_new = np.arange(len(rows)) > len(self.rules)
            signs[is_new & (self.likelihood.signs(rows) != signs)] = 0
            sizes = np.array([0, *(rule.size for rule in rules)])
            size = sum(rule.size for rule in self.rules)
            pool, budget = Pool(rows, signs, price * sizes, sizes), Budget(len(self.rules), size)
            chosen, weights = select(pool, self.weights, self.likelihood, budget)
            if sizes[chosen].sum() >= size:
                return self.rules is not before
            self.rules, self.weights = [rules[place - 1] for place in chosen[1:]], weights

    def place_cuts(self, cuts: Mapping[str, Cuts], min_rows: int) -> None:
        """Move each cut to the roundest place nearby that is about as good as any."""
        score = self.scores
        noise = self.likelihood.noise(score)
        for index, weight in enumerate(self.weights[1:]):
            for place, test in enumerate(self.rules[index].conditions):
                if not isinstance(test, Range):
                    continue
                rule = self.rules[index]
                before, after = rule.conditions[:place], rule.conditions[place + 1 :]
                others, own = [*before, *after], cuts[test.input]
                found = self._placed(test, others, weight, score, own, noise)
                if found == test:
                    continue
                moved = replace(rule, conditions=(*before, found, *after))
                _, old, new = self.rows([rule, moved])
                if self._are_true(new[None], np.sign([weight]), min_rows):
                    changed, gains = np.array([new & ~old, old & ~new]), np.array([weight, -weight])
                    score += scores(changed, gains, len(score))
                    self.rules[index] = moved

    def _are_true(self, rows: Bits, signs: Floats, min_rows: int) -> NDArray[np.bool_]:
        """Whether each rule has enough rows on either side, and its own rows' risk has its sign."""
        matched = row_counts(rows)
        is_enough = np.minimum(matched, self.table.n_rows - matched) >= min_rows
        return is_enough & (self.likelihood.signs(rows) == signs)

    def _placed(
        self,
        test: Range,
        others: list[Condition],
        weight: float,
        score: Floats,
        cuts: Cuts,
        noise: float,
    ) -> Range:
        column, grid = self.table.columns[test.input].values, cuts.grid
        now, is_above = to_number(test.interval.bounds[0]), test.interval.high is None
        at = int(cuts.values.searchsorted(now))
        low, high = np.pad(cuts.values, _NEARBY_CUTS, constant_values=(-_HUGE, _HUGE))[
            [at, at + 2 * _NEARBY_CUTS]
        ]
        rows = passing(others, self.table, np.flatnonzero((column >= low) & (column <= high)))
        rows = rows[column[rows].argsort()]
        values, nearby = column[rows], self.likelihood.take(rows)
        below = int(grid.rows_below(values, now))
        if not 0 < below < len(rows):
            return test
        outside = score[rows] - weight * ((np.arange(len(rows)) >= below) == is_above)
        ends = np.flatnonzero(values[1:] != values[:-1])
        savings = nearby.losses(outside) - nearby.losses(outside + weight)
        losses = savings.cumsum()[ends] * (1 if is_above else -1)
        start = int(ends.searchsorted(below - 1))
        if losses[start] > losses.min() + _CLEARLY_BETTER * noise:
            start = int(losses.argmin())
        slack = min(_ALIKE * noise, _MOST_LOST * self.likelihood.baseline)
        worse = np.flatnonzero(losses > losses[start] + slack)
        first = worse[worse < start].max(initial=-1) + 1
        last = worse[worse > start].min(initial=len(ends)) - 1
        cut = grid.roundest(float(values[ends[first]]), float(values[ends[last] + 1]))
        cut = now if cut is None else cut if grid.step else _clear_of_singles(cut, values)
        return replace(test, interval=grid.interval(cut, is_above))

    def _keep(self, flags: NDArray[np.bool_]) -> None:
        self.rules = [rule for rule, kept in zip(self.rules, flags[1:], strict=True) if kept]
        self.weights = self.weights[np.r_[True, flags[1:]]]


def _clear_of_singles(cut: float, ascending: Floats) -> float:
    """A cut at 0.3 would put a 4-byte 0.3 on either side, by how an engine widens it."""
    with np.errstate(over="ignore"):
        single = float(np.float32(cut))
    if single == cut or single not in ascending:
        return cut
    above = int(ascending.searchsorted(cut, "right"))
    return to_number(threshold(ascending[above - 1], ascending[above]))
