"""Lowering the price step by step, for the final list and its validation twins together."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from rulegen.data.parallel import thread_count
from rulegen.induction.search.layout import LABELS, NUMBERS, RISK
from rulegen.induction.search.searcher import Found, Searcher
from rulegen.induction.tradeoff import choose
from rulegen.trees.layout import Floats

log = logging.getLogger("rulegen")

_SECONDS_BETWEEN_REPORTS = 2.0
_MOST_STEPS = 60


@dataclass(frozen=True)
class Pace:
    """How the price falls, how far, and how dear size is: see `tradeoff.choose`."""

    ratio: float
    brevity: float
    patience: float  # The descent ends when the list is this many times the best one's size.


@dataclass
class Descent:
    """`final` may be one of `twins`, the searchers that hold rows out."""

    final: Searcher
    twins: list[Searcher]
    pace: Pace
    steps: list[list[Found]] = field(default_factory=list)

    def run(self, least_size: int = 0) -> None:
        """Descend until more size has stopped helping, and the list has reached `least_size`."""
        searchers = [self.final, *(twin for twin in self.twins if twin is not self.final)]
        self.steps.append([searcher.start(np.inf) for searcher in searchers])
        floor, reported = self._lowest_price(), time.monotonic()
        price = self._first_price()
        with ThreadPoolExecutor(min(thread_count(), len(searchers))) as pool:
            while price >= floor and len(self.steps) < _MOST_STEPS:
                self.steps.append(
                    list(pool.map(Searcher.improve, searchers, [price] * len(searchers)))
                )
                latest = self.steps[-1][0]
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    log.info(f"Searching: {len(latest.n_tests) - 1:,} rules so far.")
                    reported = time.monotonic()
                if latest.size >= least_size and self._has_gone_past_the_best():
                    break
                price, floor = price / self.pace.ratio, self._lowest_price()

    @property
    def lists(self) -> list[Found]:
        """The final list at each step."""
        return [step[0] for step in self.steps]

    @property
    def sizes(self) -> Floats:
        """Of each step's lists, on average, which is steadier than the final list's own."""
        return np.array([np.mean([found.size for found in step]) for step in self.steps])

    def held_out(self, step: int) -> list[Found]:
        return self.steps[step][-len(self.twins) :]

    def best(self, losses: Floats | None = None, share: float = 1.0) -> int:
        """The step to keep, by all held-out rows or by the given losses at each step."""
        if not self.twins:
            return len(self.steps) - 1
        if losses is None:
            steps = range(len(self.steps))
            losses = np.array([sum(f.losses.sum() for f in self.held_out(step)) for step in steps])
        return choose(losses, self.sizes, self.pace.brevity)

    def _first_price(self) -> float:
        """High enough that the list starts with a test or two, and on the grid of the lowest."""
        floor, top = self._lowest_price(), self.steps[0][0].training_loss / 6
        return (
            floor
            * self.pace.ratio
            ** max(np.ceil(np.log(max(top, floor) / floor) / np.log(self.pace.ratio)), 0)
            * 1.0001
        )

    def _lowest_price(self) -> float:
        """Below this a test would be bought for a single row's noise."""
        problem = self.final.problem
        if problem.goal.kind == NUMBERS:
            return max(1.2 * self.steps[-1][0].training_loss / problem.n_real, 1e-7)
        return {LABELS: 0.3, RISK: 0.8}[problem.goal.kind]

    def _has_gone_past_the_best(self) -> bool:
        if self.steps[-1][0].training_loss < 1e-9:
            return True
        if not self.twins:
            return False
        best, sizes = self.best(), self.sizes
        return best < len(sizes) - 2 and sizes[-1] > self.pace.patience * (sizes[best] + 4)
