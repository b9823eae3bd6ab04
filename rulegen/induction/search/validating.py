"""What the held-out rows of a descent say: an honest estimate, and the score at each size."""

from dataclasses import dataclass

import numpy as np

from rulegen.data.table import Examples
from rulegen.induction.aims import Aim
from rulegen.induction.estimates import Estimate, estimate
from rulegen.induction.search.descent import Descent, winner
from rulegen.induction.search.layout import NUMBERS
from rulegen.induction.tradeoff import Point, Tradeoff
from rulegen.model import RuleBase
from rulegen.trees.layout import Floats

_PARTS = 5


@dataclass(frozen=True)
class Validation:
    """`examples` are the real rows of the descents, which all hold out the same ones."""

    descents: list[Descent]
    examples: Examples
    aim: Aim

    def estimates(self) -> list[Estimate]:
        """Each part of the rows is scored on the lists that the other parts choose."""
        rows, twins = self.descents[0].held_out, self.descents[0].twins
        folds = np.arange(len(twins)).repeat([len(twin.held_out) for twin in twins])
        parts = folds if len(twins) > 1 else np.arange(len(rows)) % _PARTS
        answers = np.empty(len(rows))
        for part in np.unique(parts):
            inside = parts == part
            descent = winner(self.descents, ~inside)
            answers[inside] = self._answers(descent, descent.best(~inside))[inside]
        return estimate(self.examples, rows, answers, self.aim)

    def at(self, descent: Descent, step: int) -> list[Estimate]:
        return estimate(self.examples, descent.held_out, self._answers(descent, step), self.aim)

    def tradeoff(self, descent: Descent, chosen: int, rules: RuleBase) -> Tradeoff | None:
        """`rules` are those of the chosen step, which finishing may have shortened."""
        points: dict[int, Point] = {}
        for index in [*reversed(range(len(descent.steps))), chosen]:
            found, scores = descent.steps[index].found, self.at(descent, index)
            if not scores:
                return None
            points[found.size] = Point(found.size, len(found.n_tests) - 1, scores[0].score)
        del points[found.size]
        points[rules.size] = Point(rules.size, len(rules.rules), scores[0].score, chosen=True)
        return Tradeoff(scores[0].measure, tuple(points[size] for size in sorted(points)))

    def _answers(self, descent: Descent, index: int) -> Floats:
        step, goal = descent.steps[index], descent.problem.goal
        if goal.kind != NUMBERS:
            return step.answers
        weights = np.maximum(goal.weights[descent.held_out] / descent.problem.real_share, 1e-300)
        return step.losses / weights * self.examples.target.values.var()
