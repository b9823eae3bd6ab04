"""Lowering the price step by step, for the final list and its validation twins together."""

import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import thread_count
from rulegen.learning.search.choosing import (
    Curve,
    kappa_score,
    ranking_losses,
    saving_score,
)
from rulegen.learning.search.layout import LABELS, NUMBERS, RISK
from rulegen.learning.search.searcher import Found, Searcher
from rulegen.trees.layout import Floats

log = logging.getLogger("rulegen")

_SECONDS_BETWEEN_REPORTS = 2.0
_FIRST_PRICE_SHARE = 1 / 6
# Lower, a test would be bought for the noise in one row. Numbers go by the loss left on a row.
_LOWEST_PRICES = {LABELS: 0.3, RISK: 1.2, NUMBERS: 1.2}
_UNVALIDATED_DISCOUNT = 0.3
_NOISE_PRICE = 0.25  # Times the root of the loss.
_STEPS_FOR_TWINS_TO_CATCH_UP = 4
# If no column stands out, noise gets rules on some 2% of tables at these scores. A ranking's
# score runs about twice as high as it should, since its rows are not independent.
_SCORES_WITHOUT_SIGNAL = {LABELS: 3.4, RISK: 4.5, NUMBERS: 1.5}
_ROWS_TO_TRUST = 5_000
_CONDITIONS_IN_VAIN = 200
_COPIES_TO_HALVE_PRICE = 15
# In standard errors. For classes a blur nearly always helps, so only a clear loss rules it out.
_NEAR_TIE, _TRUST_IN_BLUR = 0.3, 1.7

Judges = NDArray[np.bool_] | slice
ALL_ROWS = slice(None)


@dataclass(frozen=True)
class Pace:
    ratio: float  # Of one price to the next.
    brevity: float  # See `Curve.scores`.
    patience: float  # The descent ends when the list is this many times the best one's size.
    row_share: float  # Of the rows, that each condition must put right on average.
    most_size: float = math.inf  # It also ends past this size.


class Step(NamedTuple):
    """The final list at a price, and what its twins did on the held-out rows."""

    price: float
    found: Found
    losses: Floats
    answers: Floats
    over_chance: float  # In standard errors.


class Descent:
    """`final` may be one of `twins`, the searchers that hold rows out."""

    def __init__(self, final: Searcher, twins: list[Searcher], pace: Pace) -> None:
        self.twins, self.pace, self.problem = twins, pace, final.problem
        self.final = final
        self._searchers = [final, *(twin for twin in twins if twin is not final)]
        self.held_out = np.concatenate([twin.held_out for twin in twins or [final]])
        self._rows_ratio = final.split.training.sum() / max(len(self.held_out), 1)
        self.steps: list[Step] = []

    def run(self, least_size: int = 0) -> None:
        """Descend until more size has stopped helping, and the list has reached `least_size`."""
        if not self.steps:
            starts = [searcher.start() for searcher in self._searchers]
            self._record(self._first_price(starts[0]) * self.pace.ratio, starts)
        reported = time.monotonic()
        with ThreadPoolExecutor(min(thread_count(), len(self._searchers))) as pool:
            while True:
                price, latest = self.steps[-1].price / self.pace.ratio, self.steps[-1].found
                is_done = latest.size >= least_size and self._has_gone_past_the_best()
                if is_done or price < self._lowest_price(latest):
                    break
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    log.info(f"Searching; rules so far: {len(latest.n_tests) - 1:,}.")
                    reported = time.monotonic()
                found = list(pool.map(Searcher.improve, self._searchers, repeat(price)))
                self._record(price, self._caught_up(found, price))

    def _caught_up(self, found: list[Found], price: float) -> list[Found]:
        """The final list takes over the best fold's if it has missed what they found.

        It has, if it fits its own rows a standard error worse than they fit unseen ones.
        """
        if len(found) == 1:
            return found
        theirs = np.concatenate([each.losses for each in found[1:]])
        gap = self.final.loss_on(self.held_out) - theirs.sum()
        if gap <= math.sqrt(np.square(theirs).sum()) + 1e-9:
            return found
        costs = [each.training_loss + each.losses.sum() + price * each.size for each in found[1:]]
        return [self.final.adopt(self.twins[int(np.argmin(costs))], price), *found[1:]]

    def best(self, judges: Judges = ALL_ROWS) -> int:
        """The step to keep, going by all of `held_out` or by some of it."""
        return int(self.scores(judges).argmin()) if self.twins else len(self.steps) - 1

    def scores(self, judges: Judges) -> Floats:
        steps = self.steps
        is_labels = self.problem.goal.kind == LABELS
        scores = Curve(
            np.array([step.price for step in steps]),
            np.array([step.found.size for step in steps]),
            np.array([step.losses[judges].sum() for step in steps]),
            self._rows_ratio,
            self.noise(judges),
            is_labels,
        ).scores(self.pace.brevity, self.pace.row_share * len(self.held_out[judges]))
        if self._beats_chance():
            return scores
        return np.where([step.found.size for step in steps], np.inf, scores)

    def _beats_chance(self) -> bool:
        """Whether some step does better on the held-out rows than luck would."""
        kind, relevance = self.problem.goal.kind, self.final.relevance
        if relevance and not relevance.has_signal:
            needed = _SCORES_WITHOUT_SIGNAL[kind]
        elif kind == LABELS:  # On few rows a strict test would throw away real rules.
            needed = min(max(math.log10(len(self.held_out) + 1) - 0.2, 1.8), 2.5)
        else:
            return True
        return any(step.over_chance > needed or not step.losses.any() for step in self.steps)

    def noise(self, judges: Judges) -> float:
        """The standard error of the least held-out loss."""
        losses = min((step.losses[judges] for step in self.steps), key=np.sum)
        return math.sqrt(np.square(losses).sum())  # A dot product would wake BLAS's threads.

    def _record(self, price: float, found: list[Found]) -> None:
        goal, judged = self.problem.goal, found[-len(self.twins) :]
        losses = np.concatenate([each.losses for each in judged])
        answers = np.concatenate([each.answers for each in judged])
        if goal.kind == RISK:
            weights = goal.weights[self.held_out] / self.problem.real_share
            losses = ranking_losses(answers, goal.classes[self.held_out] == 1, weights)
        over_chance = saving_score(self.steps[0].losses - losses) if self.steps else 0.0
        if goal.kind == LABELS:
            labels, actual = answers.astype(np.intp), goal.classes[self.held_out]
            over_chance = max(over_chance, kappa_score(labels, actual, len(goal.costs)))
        self.steps.append(Step(price, found[0], losses, answers, over_chance))

    def _first_price(self, start: Found) -> float:
        """High enough that the list begins with a test or two, and a whole number of steps up."""
        lowest, ratio = self._lowest_price(start), self.pace.ratio
        rise = max(_FIRST_PRICE_SHARE * start.training_loss / lowest, 1.0)
        return lowest * ratio ** math.ceil(math.log(rise, ratio)) * (1 + 1e-9)

    def _lowest_price(self, latest: Found) -> float:
        kind = self.problem.goal.kind
        lowest = _LOWEST_PRICES[kind] * (1.0 if self.twins else _UNVALIDATED_DISCOUNT)
        if self.problem.copies >= _COPIES_TO_HALVE_PRICE:
            lowest /= 2
        if kind == NUMBERS:
            return max(lowest * latest.training_loss / self.problem.n_real, 1e-7)
        return lowest

    def _has_gone_past_the_best(self) -> bool:
        latest = self.steps[-1]
        if latest.found.size > self.pace.most_size:
            return True
        exact = sum(step.found.training_loss < 1e-9 for step in self.steps)
        if exact > _STEPS_FOR_TWINS_TO_CATCH_UP or (exact and not latest.losses.any()):
            return True
        best = self.best()
        chosen, later = self.steps[best].found, self.steps[best + 1 :]
        # The plain search has already looked for what shows only at a low price.
        is_second_look = self.problem.copies and self.problem.goal.kind == LABELS
        patience = self.pace.patience * (2 / 3 if is_second_look else 1)
        is_long = latest.found.size > patience * (chosen.size + 4)
        if len(self.held_out) < _ROWS_TO_TRUST:
            return is_long and len(later) > 1
        if later and self.pace.row_share and latest.found.size > chosen.size + _CONDITIONS_IN_VAIN:
            return True
        # A large table is also done when it gains nothing over several prices that noise can pay.
        idle = [step.price < _NOISE_PRICE * math.sqrt(chosen.training_loss) for step in later]
        return (is_long and any(idle)) or sum(idle) >= self.pace.patience


def winner(descents: list[Descent], judges: Judges = ALL_ROWS) -> Descent:
    """The descent whose best step scores best. A later, more blurred one wins a near tie."""
    if len(descents) == 1:
        return descents[0]
    scores = np.array([descent.scores(judges).min() for descent in descents])
    head_starts = _NEAR_TIE * np.arange(len(scores))
    if descents[0].problem.goal.kind != NUMBERS:
        head_starts[1:] += _TRUST_IN_BLUR
    noise = min(descent.noise(judges) for descent in descents)
    return descents[int((scores - noise * head_starts).argmin())]
