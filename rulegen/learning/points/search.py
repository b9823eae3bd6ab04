"""One scorecard on one set of rows, improved at whatever price a condition is given."""

from functools import cache
from typing import NamedTuple

import numpy as np

from rulegen.learning.points.candidates import Candidates
from rulegen.learning.points.kernels import row_counts, totals
from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.matcher import Matcher
from rulegen.learning.points.space import Conjunction, Space, Test
from rulegen.learning.points.stepwise import Budget, Pool, select
from rulegen.learning.row_sets import as_flags
from rulegen.trees.binning import Binned
from rulegen.trees.layout import Floats

_ROUNDS = 2  # At each price. The next price goes on from where they end.
# "Large loan and long employment: safer" reads as if large loans were. Such a test pays more, in
# conditions and in nats, so it stays only where the interaction is strong.
_DOUBT_PRICE, _DOUBT_CHARGE = 1.0, 2.0
# So does a rule whose own rows lie within so many standard errors of the mean: new rows may well
# show it the other way round.
_CLEAR_ALONE = 1.5
_CHARGES_FOR_NUMBERS = 0.5  # A number follows smooth slopes, along which most small steps are real.


class Limits(NamedTuple):
    """`min_share` is the least share of the rows that a rule may match."""

    budget: Budget
    max_tests: int
    min_share: float
    seed: int


class Search:
    """`rules` begins with the empty one, whose weight is the intercept."""

    def __init__(
        self, space: Space, binned: Binned, likelihood: Likelihood, limits: Limits
    ) -> None:
        self.space, self.likelihood, self.limits = space, likelihood, limits
        self.matcher = Matcher(binned)
        self.candidates = Candidates(
            space, self.matcher, likelihood.ridge, limits.max_tests, limits.seed
        )
        self._excess_by_bin = [
            np.bincount(codes, likelihood.excess, count)
            for codes, count in zip(binned.codes, space.counts, strict=True)
        ]
        self._contrary = cache(self._count_contrary)
        self._appraisals: dict[Conjunction, tuple[float, float, float]] = {}
        self.rules: list[Conjunction] = [()]
        self.weights = np.array([likelihood.intercept])

    def improve(self, price: float) -> bool:
        """Say whether the rules changed. `price` is a share of the loss with no rules."""
        first = self.rules
        for _ in range(_ROUNDS):
            before = self.rules
            self._round(price * self.likelihood.baseline)
            if self.rules == before:
                break
        return self.rules != first

    def _round(self, price: float) -> None:
        likelihood, limits = self.likelihood, self.limits
        score = likelihood.scores(self.matcher(self.rules), self.weights)
        noise = likelihood.noise(score) * (1 if likelihood.is_logistic else _CHARGES_FOR_NUMBERS)
        proposed = self.candidates(self.rules, self.weights, likelihood.slopes(score), noise)
        rules = [*dict.fromkeys([*self.rules, *proposed])]
        self._appraise([rule for rule in rules if rule not in self._appraisals])
        rules = [rule for rule in rules if not rule or self._appraisals[rule][0]]
        signs, prices, charges = np.array([self._appraisals[rule] for rule in rules]).T
        sizes = np.array([len(rule) for rule in rules])
        pool = Pool(self.matcher(rules), signs, price * prices + noise * charges, sizes)
        chosen, self.weights = select(pool, self.weights, likelihood, limits.budget)
        self.rules = [rules[place] for place in chosen]

    def _appraise(self, rules: list[Conjunction]) -> None:
        """Keep each rule's sign, price and charge, which no other rule affects. Sign 0 bars it."""
        self._appraisals |= dict.fromkeys(rules, (0.0, 0.0, 0.0))
        space, limits, likelihood = self.space, self.limits, self.likelihood
        short = (rule for rule in rules if len(rule) <= limits.max_tests)
        rules = [rule for rule in short if space.cost(rule).sign is not None]
        rows = self.matcher(rules)
        prices, charges, demanded = np.reshape([*map(space.cost, rules)], (-1, 3)).T
        excess, shares = totals(rows, likelihood.excess), row_counts(rows) / len(likelihood.excess)
        signs = np.sign(excess.round(6))
        signs[(signs * demanded < 0) | (np.minimum(shares, 1 - shares) < limits.min_share)] = 0
        doubts = self._doubts(rules, signs, shares, excess)
        found = np.c_[signs, prices + _DOUBT_PRICE * doubts, charges + _DOUBT_CHARGE * doubts]
        self._appraisals.update(zip(rules, map(tuple, found.tolist()), strict=True))

    def _doubts(
        self, rules: list[Conjunction], signs: Floats, shares: Floats, excess: Floats
    ) -> Floats:
        """How many things about each rule would surprise someone who read it alone."""
        luck = np.sqrt(shares * (1 - shares) * np.square(self.likelihood.excess).sum())
        pairs = zip(rules, signs.tolist(), strict=True)
        contrary = [sum(self._contrary(test, sign) for test in rule) for rule, sign in pairs]
        return np.array(contrary) + (np.abs(excess) < _CLEAR_ALONE * luck)

    def _count_contrary(self, test: Test, sign: float) -> int:
        """1 if the test alone points the other way; for a set, each listed value that does."""
        excess = self._excess_by_bin[test.column] * sign
        flags = as_flags(test.bins, len(excess))
        if test.side or self.space.counts[test.column] <= 3:
            return int(excess[flags].sum() < 0)
        is_negated = 2 * flags[1:].sum() > len(flags) - 1
        return int((excess[1:][~flags[1:]] > 0 if is_negated else excess[1:][flags[1:]] < 0).sum())
