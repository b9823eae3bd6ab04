"""The lists at ever lower prices, for all the rows and for each fold, and which step is best."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import thread_count
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import LABELS, NUMBERS, RISK
from rulegen.learning.search.constants import Effort
from rulegen.learning.search.gains import LEAST_PRICE_PER_ROW
from rulegen.learning.search.local_search import Found, LocalSearch
from rulegen.learning.search.selection import (
    Curve,
    kappa_score,
    ranking_losses,
    saving_score,
)
from rulegen.progress import progress
from rulegen.scoring.metrics import standard_error
from rulegen.trees.layout import Floats

type Rows = NDArray[np.bool_] | slice
ALL_ROWS = slice(None)

_ROUNDING = 1e-9


class Step(NamedTuple):
    """The final list at a price, and what the folds' lists did on each held-out row."""

    price: float
    found: Found
    losses: Floats
    answers: Floats
    over_chance: float  # In standard errors.


class PricePath:
    """Lowers the price for the `final` search and for the `folds`, which hold rows out.

    If the user gave validation rows, the final search is also the only fold.
    """

    def __init__(self, final: LocalSearch, folds: list[LocalSearch], effort: Effort) -> None:
        self.final, self.folds, self.effort, self.problem = final, folds, effort, final.problem
        self.held_out = np.concatenate([fold.held_out for fold in folds or [final]])
        self.steps: list[Step] = []
        self._searches = [final, *(fold for fold in folds if fold is not final)]
        self._rows_ratio = final.split.training.sum() / max(len(self.held_out), 1)

    def run(self, least_size: int = 0) -> None:
        """Take steps until more size has stopped helping, and the list has reached `least_size`."""
        ratio = self.effort.price_ratio
        if not self.steps:
            starts = [search.start() for search in self._searches]
            self._record(self._first_price(starts[0]) * ratio, starts)
        with (
            ThreadPoolExecutor(min(thread_count(), len(self._searches))) as pool,
            progress("Searching", "steps") as bar,
        ):
            while True:
                price, latest = self._next_price(), self.steps[-1].found
                is_done = latest.size >= least_size and self._is_past_the_best()
                if is_done or price < self._lowest_price(latest):
                    return
                found = list(pool.map(LocalSearch.improve, self._searches, repeat(price)))
                self._record(price, self._caught_up(found, price))
                bar.done += 1

    def best(self, rows: Rows = ALL_ROWS) -> int:
        """The step to keep, going by all of `held_out` or by some of it."""
        return int(self.scores(rows).argmin()) if self.folds else len(self.steps) - 1

    def scores(self, rows: Rows) -> Floats:
        """Each step's held-out loss with its charges. Unless one beats chance, no rule will do."""
        goal, sizes = self.problem.goal, np.array([step.found.size for step in self.steps])
        scores = Curve(
            prices=np.array([step.price for step in self.steps]),
            sizes=sizes,
            losses=np.array([step.losses[rows].sum() for step in self.steps]),
            rows_ratio=self._rows_ratio,
            noise=self.noise(rows),
            n_labels=len(goal.costs) if goal.kind == LABELS else 0,
        ).scores(self.effort.brevity, self.effort.row_share * len(self.held_out[rows]))
        return scores if self._beats_chance() else np.where(sizes, np.inf, scores)

    def noise(self, rows: Rows) -> float:
        """The standard error of the least held-out loss."""
        return standard_error(min((step.losses[rows] for step in self.steps), key=np.sum))

    def _beats_chance(self) -> bool:
        """Whether some step does better on the held-out rows than luck would."""
        kind, relevance = self.problem.goal.kind, self.final.relevance
        if relevance and not relevance.has_signal:
            needed = constants.SCORES_WITHOUT_SIGNAL[kind]
        elif kind == LABELS:
            needed = math.log10(len(self.held_out) + 1) - constants.SIGNAL_SCORE_OFFSET
            needed = min(max(needed, constants.LEAST_SIGNAL_SCORE), constants.MOST_SIGNAL_SCORE)
        else:
            return True
        return any(step.over_chance > needed or not step.losses.any() for step in self.steps)

    def _caught_up(self, found: list[Found], price: float) -> list[Found]:
        """The final list takes over the best fold's if it has missed what they found.

        It has, if it fits its own rows a standard error worse than they fit unseen ones.
        """
        _, *of_folds = found
        if not of_folds:
            return found
        theirs = np.concatenate([each.losses for each in of_folds])
        if self.final.loss_on(self.held_out) - theirs.sum() <= standard_error(theirs) + _ROUNDING:
            return found
        costs = [each.training_loss + each.losses.sum() + price * each.size for each in of_folds]
        return [self.final.adopt(self.folds[int(np.argmin(costs))], price), *of_folds]

    def _record(self, price: float, found: list[Found]) -> None:
        goal, of_folds = self.problem.goal, found[-len(self.folds) :]
        losses = np.concatenate([each.losses for each in of_folds])
        answers = np.concatenate([each.answers for each in of_folds])
        if goal.kind == RISK:
            weights = goal.weights[self.held_out] / self.problem.real_share
            losses = ranking_losses(answers, goal.classes[self.held_out] == 1, weights)
        over_chance = saving_score(self.steps[0].losses - losses) if self.steps else 0.0
        if goal.kind == LABELS:
            labels, actual = answers.astype(np.intp), goal.classes[self.held_out]
            over_chance = max(over_chance, kappa_score(labels, actual, len(goal.costs)))
        self.steps.append(Step(price, found[0], losses, answers, over_chance))

    def _next_price(self) -> float:
        """Twice as far down after a step that added nothing, while only plain gains can pay.

        Formulas leave few gains so plain.
        """
        ratio, latest = self.effort.price_ratio, self.steps[-1]
        is_idle = len(self.steps) > 1 and self.steps[-2].found.size == latest.found.size
        is_dear = latest.price / ratio**2 > _chance_price(latest.found)
        is_long = is_idle and is_dear and not self.problem.formula_inputs
        return latest.price / (ratio**2 if is_long else ratio)

    def _first_price(self, start: Found) -> float:
        """High enough that the list begins with a test or two, and a whole number of steps up."""
        lowest, ratio = self._lowest_price(start), self.effort.price_ratio
        rise = max(constants.FIRST_PRICE_SHARE * start.training_loss / lowest, 1.0)
        return lowest * ratio ** math.ceil(math.log(rise, ratio)) * (1 + _ROUNDING)

    def _lowest_price(self, latest: Found) -> float:
        kind = self.problem.goal.kind
        lowest = constants.LOWEST_PRICES[kind]
        if not self.folds:
            lowest *= constants.UNVALIDATED_DISCOUNT
        if self.problem.copies >= constants.COPIES_TO_HALVE_PRICE:
            lowest /= 2
        if kind == NUMBERS:
            n_rows = self.problem.n_real
            return max(lowest * latest.training_loss / n_rows, LEAST_PRICE_PER_ROW * n_rows)
        return lowest

    def _is_past_the_best(self) -> bool:
        """Whether lower prices are unlikely to give a better list than one already seen."""
        effort, kind, size = self.effort, self.problem.goal.kind, self.steps[-1].found.size
        if kind == NUMBERS and size > effort.regression_size:
            return True
        exact = sum(step.found.training_loss < _ROUNDING for step in self.steps)
        if exact > constants.STEPS_AFTER_EXACT_FIT or (exact and not self.steps[-1].losses.any()):
            return True
        if not self.folds:
            return False
        scores = self.scores(ALL_ROWS)
        best = int(scores.argmin())
        chosen, later = self.steps[best].found, self.steps[best + 1 :]
        is_long = size > effort.patience * (chosen.size + constants.SIZE_HEAD_START)
        if len(self.held_out) < constants.ROWS_TO_TRUST:
            is_worse = np.inf > scores[-1] > scores[best] + effort.margin * self.noise(ALL_ROWS)
            return is_worse or (is_long and len(later) > 1)
        if later and effort.row_share and size > chosen.size + constants.CONDITIONS_IN_VAIN:
            return True
        # A large table is also done when it gains nothing over several prices that noise can pay.
        idle = sum(step.price < _chance_price(chosen) for step in later)
        return (is_long and idle > 0) or idle >= effort.patience


def _chance_price(found: Found) -> float:
    """What a test on noise can pay."""
    return constants.CHANCE_SAVING * math.sqrt(max(found.training_loss, 0))


def best_path(paths: list[PricePath], rows: Rows = ALL_ROWS) -> PricePath:
    """The path whose best step scores best. The first is plain, and must win clearly."""
    if len(paths) == 1:
        return paths[0]
    scores = np.array([path.scores(rows).min() for path in paths])
    if paths[0].problem.goal.kind != NUMBERS:
        scores[1:] -= constants.TRUST_IN_AUGMENTATION * min(path.noise(rows) for path in paths)
    return paths[int(scores.argmin())]
