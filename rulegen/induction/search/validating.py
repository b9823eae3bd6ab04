"""What the held-out rows of a descent say: an honest estimate, and the score at each size."""

from dataclasses import dataclass

import numpy as np

from rulegen.data.table import Examples
from rulegen.induction.aims import Aim
from rulegen.induction.estimates import Estimate, estimate
from rulegen.induction.search.descent import Descent
from rulegen.induction.search.layout import NUMBERS
from rulegen.induction.tradeoff import Point, Tradeoff
from rulegen.model import RuleBase
from rulegen.trees.layout import Floats

_PARTS = 5


@dataclass(frozen=True)
class Validation:
    """`examples` are the real rows of the descent's problem."""

    descent: Descent
    examples: Examples
    aim: Aim

    def estimates(self, step: int | None = None) -> list[Estimate]:
        """At a step or, by default, each part of the rows at the step that the others choose."""
        rows = self.descent.held_out
        if step is not None:
            return estimate(self.examples, rows, self._answers(step), self.aim)
        counts = [len(twin.held_out) for twin in self.descent.twins]
        is_folded = len(counts) > 1
        parts = (
            np.arange(len(counts)).repeat(counts) if is_folded else np.arange(len(rows)) % _PARTS
        )
        answers = np.empty(len(rows))
        for part in np.unique(parts):
            inside = parts == part
            answers[inside] = self._answers(self.descent.best(~inside))[inside]
        return estimate(self.examples, rows, answers, self.aim)

    def tradeoff(self, chosen: int, rules: RuleBase) -> Tradeoff | None:
        """`rules` are those of the chosen step, which finishing may have shortened."""
        points: dict[int, Point] = {}
        for index in [*reversed(range(len(self.descent.steps))), chosen]:
            found, scores = self.descent.steps[index].found, self.estimates(index)
            if not scores:
                return None
            points[found.size] = Point(found.size, len(found.n_tests) - 1, scores[0].score)
        del points[found.size]
        points[rules.size] = Point(rules.size, len(rules.rules), scores[0].score, chosen=True)
        return Tradeoff(scores[0].measure, tuple(points[size] for size in sorted(points)))

    def _answers(self, index: int) -> Floats:
        step, goal = self.descent.steps[index], self.descent.problem.goal
        if goal.kind != NUMBERS:
            return step.answers
        weights = np.maximum(goal.weights[self.descent.held_out], 1e-300)
        return step.losses / weights * self.examples.target.values.var()
