"""Accuracy against size: the points that the search passed, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from rulegen.trees.layout import Floats

_NEIGHBOURS = 0.2


@dataclass(frozen=True)
class Point:
    """A list learned from all rows, and the score of its twins on the rows held out from them."""

    size: int
    rules: int
    score: float
    chosen: bool = False


@dataclass(frozen=True)
class Tradeoff:
    """`measure` names the score: accuracy, cost per row, AUC or R squared."""

    measure: str
    points: tuple[Point, ...]

    def svg(self) -> str:
        """The points as a chart, with a line at the chosen size."""
        from rulegen.trees.charts import line_chart

        line = [
            (point.size, point.score) for point in self.points if point.size or len(self.points) < 3
        ]
        chosen = next(point.size for point in self.points if point.chosen)
        return line_chart(
            {"validation": line}, "size", self.measure, log_x=True, marked=chosen or None
        )

    _repr_svg_ = svg


def choose(losses: Floats, sizes: Floats, brevity: float) -> int:
    """The step with the least validation loss, once size has been charged for.

    Both arrays run down the prices, from the list that is just ELSE. Growing e-fold in size
    must save `brevity` of that list's loss. Validation is noisy, so neighbours have a say.

    >>> choose(np.array([100, 21, 20, 20, 19.9, 20]), np.array([0, 4, 5, 9, 30, 80]), 0.01)
    2
    """
    padded = np.r_[losses[0], losses, losses[-1]]
    blended = (1 - 2 * _NEIGHBOURS) * losses + _NEIGHBOURS * (padded[:-2] + padded[2:])
    # A cliff beside a step says nothing about its noise.
    noise = np.sqrt(losses.min() + 1)
    smoothed = losses + np.clip(blended - losses, -noise / 2, noise / 2)
    return int(np.argmin(smoothed + brevity * losses[0] * np.log(sizes + 2.0)))
