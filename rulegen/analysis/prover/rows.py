"""Real rows from a region of the space."""

import math
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

from rulegen.analysis.prover.axes import MISSING
from rulegen.analysis.prover.search import Box
from rulegen.analysis.prover.space import Space, SumAxis
from rulegen.model import Formula, Rule
from rulegen.model.scalar import Row, as_read, total

_SWEEPS = 200


def rows_in(space: Space, region: Box, near: Row | None = None) -> Iterator[Row]:
    """Rows in a region, with the values of `near` where it allows them.

    A region that no weighted sum bounds has one. Otherwise this tries a few, and may find none.
    """
    row = {name: value_in(space, region, name, near) for name in space.inputs}
    unmet = _unmet(space, region, row)
    if not unmet:
        yield row
        return
    for moved in _moves(space, region, row, *unmet[0]):
        if not _unmet(space, region, moved):
            yield _rounded(space, region, moved, row)


def value_in(space: Space, region: Box, name: str, near: Row | None = None) -> Any:
    """An input's value in a region: that of `near`, else a usual one, else whatever is left."""
    number = space.inputs[name]
    axis, cells = space.axes[number], region.get(number, space.every[number])
    if near is not None and axis.cell(near[name]) & cells:
        return near[name]
    offered = cells & space.usual[number] or cells & MISSING or cells
    return axis.pick(offered, near[name] if near else None)


def variations(space: Space, region: Box, row: Row, names: Iterable[str]) -> Iterator[Row]:
    """The row, then rows of the region that differ from it in one of some number inputs."""
    yield row
    for name in names:
        number, value = space.inputs[name], row[name]
        axis, cells = space.axes[number], region.get(number, space.every[number])
        steps = [value + step for step in (1, -1, 1e-6, -1e-6)] if isinstance(value, float) else []
        for other in (*steps, axis.pick(cells & ~space.usual[number]), None):
            if axis.cell(other) & cells:
                yield {**row, name: other}


def _total(axis: SumAxis, row: Row) -> float | None:
    return total(axis.terms, as_read(axis.rule_base, row))


def _unmet(space: Space, region: Box, row: Row) -> list[tuple[SumAxis, int]]:
    """The sums that the row puts outside the region, each with the cells that it should be in."""
    bounded = [(axis, region[number]) for number, axis in space.sums.items() if number in region]
    return [(axis, cells) for axis, cells in bounded if not axis.cell(_total(axis, row)) & cells]


def _moves(space: Space, region: Box, row: Row, axis: SumAxis, cells: int) -> Iterator[Row]:
    """Attempts to bring a sum into its cells: by one input, by all of them, by infinities."""
    now = _total(axis, row)
    if now is not None and math.isfinite(now) and axis.spans(cells):
        gap = axis.pick(cells, now) - now  # type: ignore[operator]
        for term in axis.terms:
            for stretch in (1, 1.001) if term.coefficient else ():
                yield _shifted(space, region, row, {term.input: stretch * gap / term.coefficient})
        yield _relaxed(space, region, row)
    if cells & axis.not_a_number:
        signs = {term.input: term.coefficient * (-1) ** at for at, term in enumerate(axis.terms)}
        yield _shifted(
            space, region, row, {n: math.copysign(math.inf, s) for n, s in signs.items()}
        )


def _shifted(space: Space, region: Box, row: Row, steps: dict[str, float]) -> Row:
    """The row with some numbers moved, each as far as the region lets it."""
    wanted = {
        name: value + step
        for name, step in steps.items()
        if isinstance(value := row[name], float) and not math.isnan(value + step)
    }
    return {**row, **{name: value_in(space, region, name, wanted) for name in wanted}}


def _relaxed(space: Space, region: Box, row: Row) -> Row:
    """Project the row onto one unmet sum after another, in the hope of meeting them all."""
    scale: dict[str, float] = {}
    for axis in space.sums.values():
        for term in axis.terms:
            scale[term.input] = max(scale.get(term.input, 0.0), abs(term.coefficient))
    for sweep in range(_SWEEPS):
        unmet = _unmet(space, region, row)
        if not unmet:
            break
        axis, cells = unmet[sweep % len(unmet)]
        now = _total(axis, row)
        shares = {t.input: t.coefficient / scale[t.input] for t in axis.terms if t.coefficient}
        length = sum(share * share for share in shares.values())
        if now is None or not math.isfinite(now) or not length or not axis.spans(cells):
            break
        first, last = min(axis.spans(cells), key=lambda ends: min(abs(e - now) for e in ends))
        edge = first if now < first else last
        gap = edge - now
        gap += math.copysign(min(abs(gap) / 2 + 1e-6 * (1 + abs(edge)), (last - first) / 2), gap)
        steps = {name: gap * share / length / scale[name] for name, share in shares.items()}
        row = _shifted(space, region, row, steps)
    return row


def _rounded(space: Space, region: Box, row: Row, before: Row) -> Row:
    """The row with each moved number as short as it can be, to three figures, and stay inside."""
    for name, value in row.items():
        if isinstance(value, float) and value != before[name]:
            for figures in range(3, 17):
                short = {**row, name: float(f"{value:.{figures}g}")}
                is_allowed = value_in(space, region, name, short) == short[name]
                if is_allowed and not _unmet(space, region, short):
                    row = short
                    break
    return row


def around_bounds(rule: Rule, row: Row) -> Iterator[tuple[str, float]]:
    """Changes to one input of a row that has been read, which bring a formula near each bound."""
    if not isinstance(formula := rule.outcome, Formula) or formula.sum is None:
        return
    for term in formula.terms if formula.bounds else ():
        rest = total(formula.terms, {**row, term.input: 0.0}, formula.sum.intercept)
        if rest is None or not term.coefficient:
            continue
        for (_, bound), side in product(formula.bounds, (-1, 1)):
            value = (bound + side * 1e-3 * (abs(bound) or 1) - rest) / term.coefficient
            if math.isfinite(value):
                yield term.input, value
