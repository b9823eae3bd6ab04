"""The geometry of the report's charts. Places are percentages of the plot, from its top left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.render.charts import Axis, Tick, round_step

_COLUMNS, _ROWS = 48, 25
_MOST_LABELS = 16


@dataclass(frozen=True)
class Step:
    """One rule's column in the flow: of the rows that reach it, it takes the top `height`."""

    left: float
    width: float
    top: float
    height: float
    is_labelled: bool


def flow_steps(coverages: Sequence[float]) -> list[Step]:
    """A staircase that falls from all rows to none.

    >>> [(step.top, step.height) for step in flow_steps([0.25, 0.75])]
    [(0.0, 25.0), (25.0, 75.0)]
    """
    count = len(coverages)
    every = round_step(count / _MOST_LABELS) if count > _MOST_LABELS else 1
    steps, top = [], 0.0
    for index, coverage in enumerate(coverages):
        is_clear_of_else = (index + 1) % math.ceil(every) == 0 and count - index > every * 0.7 + 0.3
        is_labelled = index in (0, count - 1) or is_clear_of_else
        steps.append(Step(100 * index / count, 100 / count, top, 100 * coverage, is_labelled))
        top += 100 * coverage
    return steps


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    radius: float
    rows: int


@dataclass(frozen=True)
class ResidualPlot:
    """Rows counted on a grid of prediction and error, so that the page gives away no one row."""

    dots: list[Dot]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def residual_plot(predicted: NDArray[Any], actual: NDArray[Any]) -> ResidualPlot | None:
    """None if no row has a prediction and an error of a size that can be drawn."""
    with np.errstate(all="ignore"):
        errors = actual - predicted
    drawn = (np.abs(errors) < 1e300) & (np.abs(predicted) < 1e300)
    if not drawn.any():
        return None
    predicted, errors = predicted[drawn], errors[drawn]
    reach = float(np.abs(errors).max())
    ends = [float(predicted.min()), float(predicted.max())]
    across = replace(Axis.around("prediction", ends, upright=False), start=0, end=100)
    upward = replace(Axis.around("error", [-reach, reach], upright=True), start=100, end=0)
    cells = _bins(predicted, across, _COLUMNS) * _ROWS + _bins(errors, upward, _ROWS)
    counts = np.bincount(cells)
    dots = [
        Dot(
            100 * (cell // _ROWS + 0.5) / _COLUMNS,
            100 - 100 * (cell % _ROWS + 0.5) / _ROWS,
            1.6 + 6.4 * math.sqrt(counts[cell] / counts.max()),
            int(counts[cell]),
        )
        for cell in np.flatnonzero(counts).tolist()
    ]
    return ResidualPlot(dots, across.ticks, upward.ticks)


def _bins(values: NDArray[Any], axis: Axis, count: int) -> NDArray[np.intp]:
    shares = (values - axis.low) / (axis.high - axis.low)
    return np.clip((shares * count).astype(np.intp), 0, count - 1)
