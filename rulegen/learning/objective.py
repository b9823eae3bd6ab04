"""What a list is judged by: mistakes and their costs, the log loss of a risk, or squared error."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.learning.knowledge import directions_in
from rulegen.model import Task
from rulegen.options.learning import OPERATING_POINT, LearnOptions
from rulegen.scoring.costs import class_index, cost_array
from rulegen.trees.layout import Floats

_FOR_CLASSES = (
    *("class_weights", "balanced", "cost_matrix", "objective", "positive"),
    *("actions", *OPERATING_POINT),
)


@dataclass(frozen=True)
class Aim:
    """`costs` is by true class and label, class weights included, and empty in a regression.

    `positive` is the class whose risk is tiered or scored, if that is the objective.
    `rising_class` is the one whose chance the inputs' directions speak of, if there are any.
    """

    costs: Floats
    positive: int | None = None
    linear: bool = False
    rising_class: int | None = None

    @classmethod
    def of(cls, examples: Examples, options: LearnOptions) -> Aim:
        target = examples.target
        if target.task is Task.REGRESSION:
            if given := [name for name in _FOR_CLASSES if name in options.changed()]:
                raise OptionError(f"{given[0]} is for classes, but {target.name!r} is a regression")
            return cls(np.empty((0, 0)), linear=options.linear)
        if options.linear:
            raise OptionError(
                f"linear is for a regression, but {target.name!r} holds classes; "
                "if it is an amount, set task to regression"
            )
        is_risk = options.objective == "risk" or options.style == "points"
        is_risk |= bool(options.actions) or options.has_operating_point
        is_directed = bool(options.monotone or directions_in(examples.table))
        if options.positive is not None and not (is_risk or is_directed):
            raise OptionError("positive needs the risk objective, the points style or monotone")
        if is_directed and not is_risk and len(target.classes) > 2:
            raise OptionError(
                f"monotone is for two classes, but {target.name!r} has {len(target.classes):,}; "
                'objective="risk" learns tiers of one class against the rest'
            )
        totals = np.bincount(target.values, examples.weights, len(target.classes))
        weights = totals.mean() / np.maximum(totals, 1e-300) if options.balanced else 1.0
        weights = np.where(totals > 0, weights, 1.0)
        for name, weight in options.class_weights.items():
            weights[class_index(name, target.classes, "class_weights")] *= weight
        costs = cost_array(options.cost_matrix, target.classes) * weights[:, None]
        if options.positive is None:
            positive = int(np.where(totals > 0, totals, np.inf).argmin())
        else:
            positive = class_index(options.positive, target.classes, "positive")
        rising_class = positive if is_directed else None
        return cls(costs, positive if is_risk else None, rising_class=rising_class)

    @property
    def stakes(self) -> Floats:
        """What a mistake on a row of each class costs, on average over the wrong labels."""
        regrets = self.costs - self.costs.min(axis=1, keepdims=True)
        return regrets.sum(axis=1) / max(len(regrets) - 1, 1)

    @property
    def is_plain(self) -> bool:
        """Whether every mistake counts the same."""
        return self.positive is None and np.array_equal(self.costs, 1 - np.eye(len(self.costs)))

    def weighted(self, examples: Examples) -> Examples:
        """The examples with costs folded into their weights, for methods that know only weights."""
        if self.is_plain:
            return examples
        stakes = self.stakes[examples.target.values]
        return replace(
            examples, weights=stakes if examples.weights is None else stakes * examples.weights
        )
