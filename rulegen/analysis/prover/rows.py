"""Real rows from a region of the space."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from rulegen.analysis.prover.axes import MISSING, OrderedAxis
from rulegen.analysis.prover.repair import Repair
from rulegen.analysis.prover.search import Box, intersect
from rulegen.analysis.prover.space import Space
from rulegen.model import Kind, Rule
from rulegen.model.scalar import Row, total

_OTHER_REGIONS = 6
_ROUND_AMOUNT = 100.0  # For a number that is only computed with. Zero would be no divisor.


def rows_of(space: Space, box: Box, avoid: int = 0, near: Row | None = None) -> Iterator[Row]:
    """Rows of a box that no rule in `avoid` matches, those with usual values first.

    Unless the space `is_exact`, there may be rows though none is found. Raises Undecided.
    """
    if (region := space.find(box, avoid)) is None:
        return
    if (usual := space.usual_part(box, avoid)) is not None:
        yield from rows_in(space, usual, near)
    yield from rows_in(space, region, near)
    tried = region if usual is None else usual
    for number in [each for each in space.intervals.computed if each in tried][:_OTHER_REGIONS]:
        elsewhere = intersect(box, {number: space.every[number] ^ tried[number]})
        if (other := space.usual_part(elsewhere, avoid)) is not None:
            yield from rows_in(space, other, near)


def rows_in(space: Space, region: Box, near: Row | None = None) -> Iterator[Row]:
    """Rows in a region that the search found, with the values of `near` where it allows them.

    A region that no arithmetic bounds has one. Otherwise this tries a few, and may find none.
    """
    row = {name: value_in(space, region, name, near) for name in space.inputs}
    if space.is_simple:
        yield row
    else:
        yield from Repair(space, region, lambda name: value_in(space, region, name)).rows(row)


def value_in(space: Space, region: Box, name: str, near: Row | None = None) -> Any:
    """An input's value in a region: that of `near`, else a usual one, else whatever is left."""
    number = space.inputs[name]
    axis, cells = space.axes[number], region.get(number, space.every[number])
    if near is not None and axis.cell(near[name]) & cells:
        return near[name]
    offered = cells & space.usual[number] or cells & MISSING or cells
    start = near[name] if near else None
    if start is None and isinstance(axis, OrderedAxis) and number in space.intervals.involved:
        is_free = axis.kind is Kind.NUMBER and not axis.has_bounds and near is None
        start = space.graph.examples.get(name, _ROUND_AMOUNT if is_free else None)
    return axis.pick(offered, start)


def around_bounds(rule: Rule, row: Row) -> Iterator[tuple[str, float]]:
    """Changes to one input of a row that has been read, which bring a formula near each bound."""
    if (formula := rule.formula) is None or formula.sum is None:
        return
    for term in formula.terms if formula.bounds else ():
        rest = total(formula.terms, {**row, term.input: 0.0}, formula.sum.intercept)
        if rest is None or not term.coefficient:
            continue
        for (_, bound), side in product(formula.bounds, (-1, 1)):
            value = (bound + side * 1e-3 * (abs(bound) or 1) - rest) / term.coefficient
            if math.isfinite(value):
                yield term.input, value
