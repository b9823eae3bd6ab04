"""Accuracy against size: the points that the search passed."""

from dataclasses import dataclass

lazy from rulegen.render.charts import line_chart


@dataclass(frozen=True)
class Point:
    """A list learned from all rows, and the held-out score of the folds' lists at its price."""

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
        chosen = next(point.size for point in self.points if point.chosen)
        line = [(point.size, point.score) for point in self.points if point.size or not chosen]
        return line_chart({"validation": line}, "size", self.measure, log_x=True, marked=chosen)

    _repr_svg_ = svg
