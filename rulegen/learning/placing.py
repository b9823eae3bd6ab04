"""Judging sorted rules in their place in the list, on training and validation rows together."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.judging import TIE, Judge, rows_in
from rulegen.learning.search.layout import Bits
from rulegen.model import Rule
from rulegen.trees.layout import Floats
from rulegen.trees.learner import with_classes
from rulegen.trees.linear import short_mean, spread
from rulegen.trees.tree import row_weights

Rows = NDArray[np.intp]


def is_fixed(rule: Rule) -> bool:
    """A rule that abstains has no accuracy to judge it by."""
    return rule.pinned or rule.outcome is None


class Sieve:
    """Takes out the rules that save the list no more than their `price`, and tells `drop` why.

    The judges' rows are numbered one after another, each judge's from the start of a word.
    """

    def __init__(
        self,
        judges: Sequence[Judge],
        drop: Callable[[Rule, str], None] = lambda *_: None,
        price: Callable[[Rule], float] = lambda _: 0.0,
    ) -> None:
        self._judges, self._drop, self._price = judges, drop, price
        parts = [judge.examples for judge in judges]
        self._starts = 64 * np.cumsum([0, *(len(judge.weighty) for judge in judges)])
        self._classes = tuple(dict.fromkeys(label for p in parts for label in p.target.classes))
        self._weighty = np.concatenate([judge.weighty for judge in judges])
        self._actual = np.zeros(self._starts[-1], np.intp if self._classes else np.float64)
        self._weights = np.zeros(self._starts[-1])
        for part, start in zip(parts, self._starts, strict=False):
            own = slice(start, start + part.n_rows)
            self._actual[own] = with_classes(part, self._classes).target.values
            self._weights[own] = row_weights(part)
        self._mean = np.average(self._actual, weights=self._weights)

    def sifted(self, rules: list[Rule], default: Rule) -> tuple[list[Rule], Rule]:
        """The rules that stay, and the ELSE. A dropped rule's rows go on, so this is repeated."""
        while True:
            deciding, left = self._deciding(rules)
            default = self._fitted(default, left)
            rules = self._needed(deciding, default)
            if len(rules) == len(deciding):
                return rules, default

    def _deciding(self, rules: list[Rule]) -> tuple[list[tuple[Rule, Rows]], Rows]:
        """Each rule that suits the rows left to it, with those rows; and the rows of the ELSE."""
        left, deciding = self._weighty.copy(), []
        for rule in rules:
            rows = rows_in(taken := self._matched(rule) & left)
            if is_fixed(rule) or (len(rows) and self._suits(rule, rows)):
                deciding.append((rule, rows))
                left ^= taken
            elif len(rows):
                self._drop(rule, "it is wrong for the rows that earlier rules leave it")
            else:
                self._drop(rule, "earlier rules take all its rows")
        return deciding, rows_in(left)

    def _needed(self, deciding: list[tuple[Rule, Rows]], default: Rule) -> list[Rule]:
        """From the last rule up, those that do better on their rows than what follows them."""
        kept, every = [], rows_in(self._weighty)
        later = np.zeros(len(self._actual))  # Each row's loss under the rules that follow.
        later[every] = self._losses(default, every)
        for rule, rows in reversed(deciding):
            own = self._losses(rule, rows).sum() + self._price(rule)
            is_idle = later[rows].sum() <= own * (1 + TIE)
            if is_idle and not (is_fixed(rule) or rule.reason):
                self._drop(rule, "what follows it does as well on its rows")
            else:
                kept.append(rule)
                matched = rows_in(self._matched(rule))
                later[matched] = self._losses(rule, matched)
        return kept[::-1]

    def _fitted(self, default: Rule, left: Rows) -> Rule:
        """The ELSE with the majority or the mean of the rows left, or of all rows if none is."""
        if is_fixed(default) or default.terms:
            return default
        rows = left if len(left) else slice(None)
        actual, weights = self._actual[rows], self._weights[rows]
        if self._classes:
            return replace(default, outcome=self._classes[np.bincount(actual, weights).argmax()])
        mean = float(np.average(actual, weights=weights))
        return replace(default, outcome=short_mean(mean, spread(actual, weights)))

    def _suits(self, rule: Rule, rows: Rows) -> bool:
        """Whether its class is the heaviest in the rows, or its number beats the overall mean."""
        actual, weights = self._actual[rows], self._weights[rows]
        if self._classes:
            least = weights.sum() - np.bincount(actual, weights).max() * (1 - TIE)
        else:
            least = (weights * (actual - self._mean) ** 2).sum()
        return bool(self._losses(rule, rows).sum() <= least)

    def _matched(self, rule: Rule) -> Bits:
        passing = [np.bitwise_and.reduce(judge.bits(rule.conditions)) for judge in self._judges]
        return np.concatenate(passing) & self._weighty

    def _losses(self, rule: Rule, rows: Rows) -> Floats:
        """The weighted error, or squared error, on each of some ascending rows."""
        actual, weights = self._actual[rows], self._weights[rows]
        if self._classes:
            known = rule.outcome in self._classes
            return weights * (actual != (self._classes.index(rule.outcome) if known else -1))
        parts = np.split(rows, rows.searchsorted(self._starts[1:-1]))
        answers = [
            np.broadcast_to(judge.answers(rule, own - start), len(own))
            for judge, own, start in zip(self._judges, parts, self._starts, strict=False)
        ]
        return weights * (np.concatenate(answers) - actual) ** 2
