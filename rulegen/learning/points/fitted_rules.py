"""Rules with a weight each, on the raw values of all rows: fitting them, and pruning them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Table
from rulegen.learning.points.kernels import row_counts
from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.matcher import matching
from rulegen.learning.points.space import without_each
from rulegen.learning.points.stepwise import Budget, Pool, select
from rulegen.model import Condition, Rule
from rulegen.model.algebra import preconditions
from rulegen.scoring.evaluator import condition_mask
from rulegen.trees.bitsets import Bits, pack
from rulegen.trees.layout import Floats


class FittedRules:
    """`weights` begins with the intercept. Each rule's weight keeps the sign that it starts with.

    A range is held as two conditions, so that either bound can move or go.
    """

    def __init__(
        self, rules: Sequence[Rule], weights: Floats, table: Table, likelihood: Likelihood
    ) -> None:
        self.rules = [replace(rule, conditions=tuple(preconditions(rule))) for rule in rules]
        self.weights, self.table, self.likelihood = weights, table, likelihood
        self._passing = cache(lambda condition: pack(condition_mask(condition, table)))
        map_threads(self._passing, self.conditions, table.n_rows)  # All will be needed.
        self._every = pack(np.ones(table.n_rows, np.bool_))

    def rows(self, rules: Sequence[Rule]) -> Bits:
        """All rows, and then those of each rule."""
        return matching([(), *(rule.conditions for rule in rules)], self._passing, self._every)

    def mask(self, conditions: Iterable[Condition]) -> NDArray[np.bool_]:
        """Whether each row passes all these conditions."""
        octets = matching([conditions], self._passing, self._every).view(np.uint8)
        return np.unpackbits(octets, count=self.table.n_rows, bitorder="little").view(np.bool_)

    @property
    def conditions(self) -> Counter[Condition]:
        return Counter(condition for rule in self.rules for condition in rule.conditions)

    @property
    def scores(self) -> Floats:
        return self.likelihood.scores(self.rows(self.rules), self.weights)

    @property
    def signs(self) -> Floats:
        return np.r_[0.0, np.sign(self.weights[1:])]

    def fit(self) -> None:
        self.weights = self.likelihood.fit_signed(self.rows(self.rules), self.weights, self.signs)
        self._keep(self.weights[1:] != 0)

    def true_signs(self, rules: Sequence[Iterable[Condition]], min_rows: int) -> Floats:
        """The sign that each rule's own rows bear out, or 0 if either side has too few."""
        rows = matching(rules, self._passing, self._every)
        matched = row_counts(rows)
        is_enough = np.minimum(matched, self.table.n_rows - matched) >= min_rows
        return self.likelihood.signs(rows) * is_enough

    def settle(self, price: float, min_rows: int) -> Counter[Condition]:
        """Drop the untrue rules, fit the others and prune them. Return the conditions that went."""
        before = self.conditions
        self._keep(self.true_signs([r.conditions for r in self.rules], min_rows) == self.signs[1:])
        self.fit()
        self.prune(price, min_rows)
        return before - self.conditions

    def prune(self, price: float, min_rows: int = 0) -> None:
        """Drop each rule and condition that saves less loss than `price`."""
        while True:
            shorter = [
                (replace(rule, conditions=tests), sign)
                for rule, sign in zip(self.rules, self.signs[1:], strict=True)
                for tests in without_each(rule.conditions)
                if tests
            ]
            borne_out = self.true_signs([rule.conditions for rule, _ in shorter], min_rows)
            signs = np.r_[self.signs, borne_out * (borne_out == [sign for _, sign in shorter])]
            rules = [*self.rules, *(rule for rule, _ in shorter)]
            sizes = np.array([0, *(rule.size for rule in rules)])
            size = sum(rule.size for rule in self.rules)
            pool, budget = (
                Pool(self.rows(rules), signs, price * sizes, sizes),
                Budget(len(self.rules), size),
            )
            chosen, weights = select(pool, self.weights, self.likelihood, budget)
            if sizes[chosen].sum() >= size:
                return
            self.rules, self.weights = [rules[place - 1] for place in chosen[1:]], weights

    def _keep(self, flags: NDArray[np.bool_]) -> None:
        self.rules = [rule for rule, kept in zip(self.rules, flags, strict=True) if kept]
        self.weights = self.weights[np.r_[True, flags]]
