"""One list on one set of training rows, improved at ever lower prices."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    LABELS,
    TEST_WIDTH,
    Budget,
    Integers,
    Paths,
    RuleList,
    Scratch,
)
from rulegen.learning.search.candidates import Candidates, grow_candidates
from rulegen.learning.search.moves import EXCEPTION, PATH, RULE, try_drafts
from rulegen.learning.search.problem import Problem, target_strata
from rulegen.learning.search.relevance import Relevance, relevance
from rulegen.learning.search.rule_list import settle
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, Split
from rulegen.trees.bitsets import ALL, BATCH, pack
from rulegen.trees.grower import Growth
from rulegen.trees.layout import Floats

_NO_NODES, _NO_LINES = np.empty(0, np.int32), np.empty((0, 0), np.int32)
_NO_PATHS = Paths(_NO_LINES, _NO_NODES, np.empty(0), _NO_LINES, np.empty(0, np.uint32))


class Found(NamedTuple):
    """A list, the ELSE last, with each held-out row's loss and its outcome's first number."""

    tests: Integers
    n_tests: Integers
    outcomes: Floats
    size: int
    training_loss: float
    losses: Floats
    answers: Floats


@dataclass(eq=False)
class LocalSearch:
    """Lowers loss + price x size on the training rows of `split`.

    With `restarts`, each price also gets a list built afresh, and the better one goes on.
    """

    problem: Problem
    split: Split
    budget: Budget
    growth: Growth
    n_trees: int
    restarts: bool
    seed: int
    relevance: Relevance | None = None  # Unless given, the first tree finds it.

    def __post_init__(self) -> None:
        self._training = self.problem.with_copies(self.split.training)
        self.held_out = np.flatnonzero(self.split.held_out)
        self._held_bits = pack(self.problem.without_copies(self.split.held_out))
        self._rules = self._empty_list()
        self._scratch = _new_scratch(self.problem, len(self._rules.order))
        self._candidates: list[Candidates] = []
        self._columns = self.problem.columns

    def start(self) -> Found:
        """The list of just an ELSE."""
        self._pass(self._rules, RULE, np.inf)
        return self._found(self._rules)

    def improve(self, price: float) -> Found:
        """Carry on from the list in hand at a lower price."""
        price = min(price, max(price * self.split.training.mean(), constants.PRICE_OF_NOISE))
        if not self._candidates:
            self._candidates = [self._grow(index) for index in range(self.n_trees)]
        factor = 1 + constants.SURCHARGES.get(self.problem.goal.kind, 0.0) / price
        prices = self.problem.columns.prices + factor * self._doubts()
        self._columns = self._columns._replace(prices=prices)
        found = self._improved(self._rules, price)
        if not self.restarts or self.problem.goal.kind != LABELS:
            return found
        # An ELSE that is half wrong about every class lets any class end up as the ELSE.
        fresh, goal = self._empty_list(), self.problem.goal
        fresh.outcomes[0, 1:] = goal.costs.max(axis=1) / 2
        settle(goal, fresh, self._scratch, fresh.training.copy(), 0)
        other = self._improved(fresh, price)
        if other.training_loss + price * other.size >= found.training_loss + price * found.size:
            return found
        self._rules = fresh
        return other

    def adopt(self, other: LocalSearch, price: float) -> Found:
        """Go on from another's list, improved on these rows unless that makes it fit worse."""
        rules, theirs = self._rules, other._rules
        used = theirs.order[: theirs.length[0]]
        rules.length[:], rules.order[:] = theirs.length, theirs.order
        rules.positions[:], rules.n_tests[:] = theirs.positions, theirs.n_tests
        rules.tests[used], rules.covers[used] = theirs.tests[used], theirs.covers[used]
        rules.outcomes[used] = theirs.outcomes[used]
        settle(self.problem.goal, rules, self._scratch, rules.training.copy(), 0)
        taken = self._found(rules)
        improved = self._improved(rules, constants.ENTRY_DISCOUNT * price)
        return improved if improved.training_loss <= taken.training_loss + price else taken

    def loss_on(self, rows: NDArray[np.intp]) -> float:
        """What the list in hand loses on some of its real training rows."""
        return float(self._rules.losses[rows].sum() / self.problem.real_share)

    def _doubts(self) -> Floats:
        if self.relevance is None or self.problem.goal.kind not in constants.SURCHARGES:
            return np.zeros(len(self.problem.binned.bins))
        return self.relevance.doubts

    def _improved(self, rules: RuleList, price: float) -> Found:
        """Offer the paths, then an exception to each rule, then revise each rule from the last."""
        entry = constants.ENTRY_DISCOUNT * price
        for each in self._candidates:
            nodes = each.worth_trying(rules.losses, constants.PROMISING_SHARE * entry)
            self._pass(rules, PATH, entry, nodes, each.paths)
        self._pass(rules, EXCEPTION, entry, rules.order[: rules.length[0]][::-1])
        # Revising a rule moves rows to others, whose formulas then need fitting again.
        for _ in range(2 if self.problem.formula_inputs else 1):
            self._pass(rules, RULE, price, rules.order[: rules.length[0] - 1][::-1])
        return self._found(rules)

    def _pass(
        self,
        rules: RuleList,
        source: int,
        price: float,
        items: Integers = _NO_NODES,
        paths: Paths = _NO_PATHS,
    ) -> None:
        goal, columns = self.problem.goal, self._columns
        budget = self.budget._replace(price=float(price))
        try_drafts(goal, columns, rules, self._scratch, budget, source, items.copy(), paths)

    def _grow(self, index: int) -> Candidates:
        """The first tree tries every column; the others, some at each node."""
        problem, growth = self.problem, self.growth
        if index:
            growth = replace(growth, column_share=constants.COLUMN_SHARE)
        rows, seed = np.flatnonzero(self._training), self.seed + 7_919 * index
        grown = grow_candidates(problem, rows, growth, seed)
        if self.relevance is None and problem.n_real >= FEWEST_ROWS_TO_VALIDATE:
            strata = target_strata(problem.goal)
            self.relevance = relevance(problem.binned, strata, grown.tree, grown.paths.rows)
        return grown

    def _found(self, rules: RuleList) -> Found:
        """A copy of the list, scored on the held-out rows."""
        settle(self.problem.goal, rules, self._scratch, self._held_bits.copy(), 0)
        slots = rules.order[: rules.length[0]]
        counts, outcomes = rules.n_tests[slots], rules.outcomes[slots]
        terms = np.count_nonzero(outcomes[:, 1 : 1 + len(self.problem.formula_inputs)])
        losses = rules.losses[self.held_out]
        return Found(
            rules.tests[slots, : counts.max()],
            counts,
            outcomes,
            int(counts.sum() + terms),
            float(rules.losses.sum() - losses.sum()),
            losses / self.problem.real_share,
            rules.outcomes[rules.fired[self.held_out], 0],
        )

    def _empty_list(self) -> RuleList:
        problem, goal = self.problem, self.problem.goal
        slots = min(problem.n_real, constants.MOST_RULES) + 1
        rules = RuleList(
            length=np.ones(1, np.int32),
            order=np.arange(slots, dtype=np.int32),
            positions=np.arange(slots, dtype=np.int32),
            tests=np.empty((slots, constants.MOST_TESTS, TEST_WIDTH), np.int32),
            n_tests=np.zeros(slots, np.int32),
            outcomes=np.zeros((slots, 1 + max(len(goal.costs), goal.design.shape[1]))),
            covers=np.empty((slots, problem.columns.bits.shape[1]), np.uint64),
            training=pack(self._training),
            real=pack(problem.without_copies(self.split.training)),
            fired=np.zeros(len(self._training), np.int32),
            losses=np.zeros(len(self._training)),
        )
        rules.covers[0] = ALL
        return rules


def _new_scratch(problem: Problem, slots: int) -> Scratch:
    n_bins, words = problem.columns.bits.shape
    reach, taken, near, chosen = np.empty((4, words), np.uint64)
    return Scratch(
        reach=reach,
        passing=np.empty((constants.MOST_TESTS, words), np.uint64),
        taken=taken,
        near=near,
        chosen=chosen,
        words=np.empty(words + 1, np.uint32),
        listed=np.empty(64 * words + BATCH, np.uint32),
        gains=np.empty(64 * words + BATCH, np.int64),
        groups=np.empty((constants.MOST_TESTS + 1, 4), np.int64),
        bins=np.empty((2, n_bins), np.int64),
        by_position=np.empty(slots),
        moments=np.empty((problem.goal.design.shape[1] + 2,) * 2),
        class_weights=np.empty(len(problem.goal.costs)),
        trials=np.zeros((3, TEST_WIDTH), np.int32),
    )
