"""The decision regions of a tree over two number columns, as SVG."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from rulegen.data.table import Examples
from rulegen.formats.dsl import label_text, name_text
from rulegen.model import Condition, Range, Task
from rulegen.model.conditions import absent_operands
from rulegen.render.charts import Axis, Point, clipped, colour, render_chart
from rulegen.render.tree_drawing import answer_text, evidence_text
from rulegen.trees.tree import Node, Tree

MOST_POINTS = 2_000
_MOST_IN_LEGEND = 18
_LONGEST_LABEL = 30
_LARGEST_DRAWN = 1e300
_SHADES = np.array([[68, 1, 84], [33, 145, 140], [253, 231, 37]])


def regions_svg(tree: Tree, examples: Examples) -> str:
    """Each leaf's region under the rows. The examples have just the two columns."""
    columns = list(examples.table.columns.values())
    names = [column.name for column in columns]
    rows = np.flatnonzero(np.all([np.abs(each.values) < _LARGEST_DRAWN for each in columns], 0))
    x, y = (
        Axis.around(name_text(column.name), column.values[rows].tolist(), upright)
        for column, upright in zip(columns, (False, True), strict=True)
    )
    paint, legend = _palette(tree, examples)
    regions = [
        (
            [(x.pixel(across), y.pixel(up)) for across, up in corners],
            paint(leaf.estimate.argmax() if tree.classes else leaf.estimate[0]),
            f"{answer_text(tree, leaf)} ({evidence_text(tree, leaf)})",
        )
        for leaf, corners in leaf_regions(tree, names, (x.low, x.high), (y.low, y.high))
    ]
    actual = examples.target.values
    dots = [
        (x.pixel(columns[0].values[row]), y.pixel(columns[1].values[row]), paint(actual[row]))
        for row in rows[:: len(rows) // MOST_POINTS + 1]
    ]
    return render_chart("tree.regions.svg.j2", legend, x=x, y=y, regions=regions, dots=dots)


def leaf_regions(
    tree: Tree, names: list[str], across: Point, up: Point
) -> Iterator[tuple[Node, list[Point]]]:
    """Each leaf with the corners of its part of a rectangle, unless it has none."""
    whole = [(across[0], up[0]), (across[1], up[0]), (across[1], up[1]), (across[0], up[1])]
    pending = [(0, whole)]
    while pending:
        index, corners = pending.pop()
        node = tree.nodes[index]
        if node.condition:
            corners = _within(corners, node.condition, names)
        if corners and not node.children:
            yield node, corners
        elif corners:
            pending += [(child, corners) for child in reversed(node.children)]


def _within(corners: list[Point], condition: Condition, names: list[str]) -> list[Point]:
    if not isinstance(condition, Range):
        return [] if absent_operands([condition]) else corners
    slopes = {term.input: term.coefficient for term in condition.terms} or {condition.input: 1.0}
    a, b = (slopes.get(name, 0.0) for name in names)
    if condition.interval.high is not None:
        corners = _below(corners, a, b, condition.interval.high)
    if condition.interval.low is not None:
        corners = _below(corners, -a, -b, -condition.interval.low)
    return corners


def _below(corners: list[Point], a: float, b: float, limit: float) -> list[Point]:
    """The part of a convex polygon where a x + b y <= limit."""
    kept = []
    for (x0, y0), (x1, y1) in pairwise(corners + corners[:1]):
        first, second = a * x0 + b * y0 - limit, a * x1 + b * y1 - limit
        if first <= 0:
            kept.append((x0, y0))
        if (first <= 0) != (second <= 0):
            share = first / (first - second)
            kept.append((x0 + share * (x1 - x0), y0 + share * (y1 - y0)))
    return kept


def _palette(tree: Tree, examples: Examples) -> tuple[Callable[[Any], str], list[tuple[str, str]]]:
    """The colour of a class's index or of a number, and the legend."""
    if tree.task is Task.CLASSIFICATION:
        shown = [clipped(label_text(each), _LONGEST_LABEL) for each in tree.classes]
        return colour, [(text, colour(at)) for at, text in enumerate(shown[:_MOST_IN_LEGEND])]
    stops = np.linspace(examples.target.values.min(), examples.target.values.max(), len(_SHADES))

    def shade(value: float) -> str:
        return "#" + "".join(f"{round(np.interp(value, stops, part)):02x}" for part in _SHADES.T)

    return shade, [(f"{stop:.4g}", shade(stop)) for stop in stops[::-1]]
