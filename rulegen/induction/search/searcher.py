"""One list, improved at ever lower prices."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.induction.search.bitsets import ALL, pack
from rulegen.induction.search.layout import (
    LABELS,
    MOST_TESTS,
    NUMBERS,
    TEST_WIDTH,
    Budget,
    Integers,
    Paths,
    RuleList,
    Scratch,
)
from rulegen.induction.search.moves import EXCEPTION, PATH, RULE, try_drafts
from rulegen.induction.search.ordering import settle
from rulegen.induction.search.problem import Problem
from rulegen.induction.search.seeding import by_promise, tree_paths
from rulegen.induction.validation import Split
from rulegen.trees.growing import Growth, grow
from rulegen.trees.layout import Floats

MOST_RULES = 4_000
# New rules enter at a discount and must then earn the full price, which lets pairs get in that
# pay only together.
_DISCOUNT = 0.7
_NO_PATHS = Paths(np.empty((0, TEST_WIDTH), np.int32), np.empty(0, np.int32))


class Found(NamedTuple):
    """A list at one price, the ELSE last, with each held-out row's loss and first outcome number."""

    tests: Integers
    n_tests: Integers
    outcomes: Floats
    size: int
    training_loss: float
    losses: Floats
    answers: Floats


class _Seeds(NamedTuple):
    paths: Paths
    nodes: Integers
    weights: Floats


@dataclass
class Searcher:
    problem: Problem
    split: Split
    budget: Budget
    growth: Growth
    n_trees: int
    seed: int

    def __post_init__(self) -> None:
        training = self.problem.spread(self.split.training)
        self._rows = np.flatnonzero(training)
        self._held_out = np.flatnonzero(self.split.held_out)
        self._held_bits = pack(self.problem.real(self.split.held_out))
        self._rules = _empty_list(self.problem, training, self.problem.real(self.split.training))
        self._scratch = _new_scratch(self.problem, len(self._rules.order))
        self._seeds: list[_Seeds] = []

    def start(self, price: float) -> Found:
        """The list of just an ELSE."""
        self._pass(RULE, price)
        return self._found()

    def improve(self, price: float) -> Found:
        """Carry on from the list in hand at a lower price."""
        self._seeds = self._seeds or [self._grow(index) for index in range(self.n_trees)]
        for paths, nodes, weights in self._seeds:
            self._pass(PATH, _DISCOUNT * price, nodes[weights > self._least_weight(price)], paths)
        self._pass(EXCEPTION, _DISCOUNT * price, self._rules.order[: self._rules.length[0]][::-1])
        for _ in range(2):
            self._pass(RULE, price, self._rules.order[: self._rules.length[0] - 1][::-1])
        return self._found()

    def _least_weight(self, price: float) -> float:
        return 0.5 * price * (1 + self.problem.copies) if self.problem.goal.kind == LABELS else 0.0

    def _pass(
        self,
        source: int,
        price: float,
        items: Integers = _NO_PATHS.parents,
        paths: Paths = _NO_PATHS,
    ) -> None:
        goal, columns = self.problem.goal, self.problem.columns
        budget = self.budget._replace(price=float(price))
        try_drafts(goal, columns, self._rules, self._scratch, budget, source, items.copy(), paths)

    def _grow(self, index: int) -> _Seeds:
        """The first tree sees everything; each further one, a share of the rows and columns."""
        problem, goal, rows = self.problem, self.problem.goal, self._rows
        seed = self.seed + 7_919 * index
        growth = self.growth
        if index:
            rows = rows[np.random.default_rng(seed).random(len(rows)) < 0.75]
            growth = replace(growth, column_share=0.6)
        prices = problem.columns.prices
        tree = grow(
            problem.binned,
            goal.numbers if goal.kind == NUMBERS else goal.classes,
            len(goal.costs),
            growth,
            rows=rows,
            weights=problem.tree_weights,
            costs=prices - 1 if np.ptp(prices) else None,
            seed=seed,
        )
        return _Seeds(tree_paths(tree, problem.binned), *by_promise(tree))

    def _found(self) -> Found:
        rules, held_out = self._rules, self._held_out
        settle(self.problem.goal, rules, self._scratch, self._held_bits.copy(), 0)
        slots = rules.order[: rules.length[0]]
        counts, outcomes = rules.n_tests[slots], rules.outcomes[slots]
        terms = np.count_nonzero(outcomes[:, 1 : 1 + len(self.problem.formula_inputs)])
        losses = rules.losses[held_out]
        return Found(
            rules.tests[slots, : counts.max()],
            counts,
            outcomes,
            int(counts.sum() + terms),
            float(rules.losses.sum() - losses.sum()),
            losses,
            rules.outcomes[rules.fired[held_out], 0],
        )


def _empty_list(problem: Problem, training: NDArray[np.bool_], real: NDArray[np.bool_]) -> RuleList:
    goal, slots = problem.goal, min(problem.n_real, MOST_RULES) + 2
    rules = RuleList(
        length=np.ones(1, np.int32),
        order=np.arange(slots, dtype=np.int32),
        positions=np.arange(slots, dtype=np.int32),
        tests=np.empty((slots, MOST_TESTS, TEST_WIDTH), np.int32),
        n_tests=np.zeros(slots, np.int32),
        outcomes=np.zeros((slots, 1 + max(len(goal.costs), goal.design.shape[1]))),
        covers=np.empty((slots, problem.columns.bits.shape[1]), np.uint64),
        training=pack(training),
        real=pack(real),
        fired=np.zeros(len(training), np.int32),
        losses=np.zeros(len(training)),
    )
    rules.covers[0] = ALL
    return rules


def _new_scratch(problem: Problem, slots: int) -> Scratch:
    n_bins, words = problem.columns.bits.shape
    reach, taken, near, chosen = np.empty((4, words), np.uint64)
    return Scratch(
        reach=reach,
        passing=np.empty((MOST_TESTS, words), np.uint64),
        taken=taken,
        near=near,
        chosen=chosen,
        words=np.empty(words + 1, np.int32),
        gains=np.empty((2, n_bins), np.float32),
        by_position=np.empty(slots),
        moments=np.empty((problem.goal.design.shape[1] + 2,) * 2),
        class_weights=np.empty(len(problem.goal.costs)),
        trials=np.zeros((3, TEST_WIDTH), np.int32),
    )
