"""What the held-out rows of a descent say: an honest estimate, and the score at each size."""

from dataclasses import dataclass

import numpy as np

from rulegen.data.table import Examples
from rulegen.learning.estimates import Estimate, estimate
from rulegen.learning.objective import Aim
from rulegen.learning.search.descent import Descent, winner
from rulegen.learning.search.layout import NUMBERS
from rulegen.learning.tradeoff import Point, Tradeoff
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

    def tradeoff(
        self, descent: Descent, chosen: int, shapes: list[tuple[int, int]]
    ) -> Tradeoff | None:
        """`shapes` holds each step's size and number of rules."""
        points: dict[int, Point] = {}
        for index in [*reversed(range(len(descent.steps))), chosen]:
            if not (scores := self.at(descent, index)):
                return None
            points[shapes[index][0]] = Point(*shapes[index], scores[0].score, index == chosen)
        return Tradeoff(scores[0].measure, tuple(points[size] for size in sorted(points)))

    def _answers(self, descent: Descent, index: int) -> Floats:
        step, goal = descent.steps[index], descent.problem.goal
        if goal.kind != NUMBERS:
            return step.answers
        weights = np.maximum(goal.weights[descent.held_out] / descent.problem.real_share, 1e-300)
        return step.losses / weights * self.examples.target.values.var()
