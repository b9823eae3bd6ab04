"""Small SVG charts: their axes, their colours and a line chart."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import Environment

from rulegen.formats.templates import environment

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
CHARACTER_WIDTH = 7.3
LEFT, RIGHT, TOP, BOTTOM = 72, 572, 16, 366
_MOST_DOTS = 60
_TINY = 1e-300

Point = tuple[float, float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Axis:
    """Values from `low` to `high`, drawn from pixel `start` to pixel `end`."""

    label: str
    low: float
    high: float
    start: int
    end: int
    logarithmic: bool = False

    @classmethod
    def around(cls, label: str, values: Sequence[float], upright: bool, log: bool = False) -> Axis:
        """An axis with a margin around finite values."""
        low, high = min(values, default=1.0), max(values, default=1.0)
        pixels = (BOTTOM, TOP) if upright else (LEFT, RIGHT)
        if log:
            return cls(label, low / 1.15, high * 1.15, *pixels, logarithmic=True)
        margin = high / 25 - low / 25
        if margin <= max(abs(low) * 1e-9, _TINY):  # The ticks would all read the same.
            margin = abs(low) / 25 if abs(low) > _TINY else 1.0
        return cls(label, low - margin, high + margin, *pixels)

    def pixel(self, value: float) -> float:
        low, high, at = self.low, self.high, value
        if self.logarithmic:
            low, high, at = map(math.log, (low, high, at))
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[Tick]:
        """The pixel and the text of each round value on the axis."""
        if self.logarithmic:
            powers = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)))
            factors = (1, 2, 5) if len(powers) < 6 else (1,)
            values = [factor * 10.0**power for power in powers for factor in factors]
        else:
            step = round_step((self.high - self.low) / 7)
            values = [(math.ceil(self.low / step) + count) * step for count in range(8)]
        return [(self.pixel(v), tick_text(v)) for v in values if self.low <= v <= self.high]


def round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least this."""
    unit = 10.0 ** math.floor(math.log10(least))
    return next(unit * times for times in (1, 2, 5, 10, 20) if unit * times >= least)


def tick_text(value: float) -> str:
    """A multiple of a step, without the noise of multiplying.

    >>> tick_text(3 * 0.1), tick_text(25_000.0)
    ('0.3', '25,000')
    """
    return f"{value:,.10g}"


def colour(index: int) -> str:
    """A colour for each class or line; hues follow the golden angle after the first few."""
    return COLOURS[index] if index < len(COLOURS) else f"hsl({index * 137 % 360}, 60%, 45%)"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def render_chart(template: str, legend: Sequence[tuple[str, str]], **values: Any) -> str:
    """A template that extends the axes; `legend` holds each entry's text and colour."""
    longest = max((len(text) for text, _ in legend), default=0)
    width = round(RIGHT + 50 + longest * CHARACTER_WIDTH)
    return render(template, legend=legend, width=width, height=BOTTOM + 50, **values)


def line_chart(
    lines: Mapping[str, Sequence[Point]],
    x_label: str,
    y_label: str,
    *,
    log_x: bool = False,
    marked: float | None = None,
) -> str:
    """Named lines as SVG; `marked` is an x to draw a dashed line at.

    A logarithmic axis that would have to show zero is drawn as a plain one.

    >>> line_chart({"training": [(1, 0.6), (5, 0.9)]}, "leaves", "accuracy").count("<polyline")
    1
    """
    finite = [[point for point in line if math.isfinite(sum(point))] for line in lines.values()]
    across = [point[0] for line in finite for point in line] + ([] if marked is None else [marked])
    x = Axis.around(x_label, across, False, log_x and min(across, default=0) > 0)
    y = Axis.around(y_label, [point[1] for line in finite for point in line], True)
    drawn = [[(x.pixel(a), y.pixel(b)) for a, b in line] for line in finite]
    legend = [(name, colour(index)) for index, name in enumerate(lines)]
    return render_chart(
        "tree.lines.svg.j2", legend, x=x, y=y, lines=drawn, marked=marked, most_dots=_MOST_DOTS
    )


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


@cache
def _environment() -> Environment:
    return environment(points=lambda points: " ".join(f"{x},{y}" for x, y in points))
