"""Interval arithmetic: the values that a computed number can have within a region.

Rounding never reverses an order, so the ends computed in float64 bound every result exactly.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

from rulegen.analysis.prover.axes import MISSING, Axis, OrderedAxis, runs
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.nodes import (
    OPERATIONS,
    Choice,
    Fixed,
    Literal,
    Operation,
    Reading,
    Total,
)
from rulegen.analysis.prover.search import Box, Ruling

_TINY = math.ulp(0.0)
_NODES_PER_STEP = 5  # Bounding so many takes about as long as a step of the search.

type _Table = list[tuple[int, int]]


class Bounds(NamedTuple):
    """The least and greatest value, or no `ends` if it is always missing."""

    ends: tuple[Any, ...]
    may_be_missing: bool = False


def _hull(values: Iterable[Any]) -> tuple[Any, ...]:
    found = list(values)
    return (min(found), max(found)) if found else ()


class Intervals:
    """What the search consults on the `computed` axes, which no box defines."""

    def __init__(
        self, graph: Graph, axes: Mapping[int, Axis], cells: Callable[[Literal], int]
    ) -> None:
        self.graph, self.axes = graph, axes
        self.computed = {
            number: axis
            for number, axis in axes.items()
            if isinstance(graph.nodes[number], Operation | Total) and isinstance(axis, OrderedAxis)
        }
        self.tables = {
            number: self._tables(node, cells)
            for number, node in enumerate(graph.nodes)
            if isinstance(node, Total)
        }
        self._whole = self._whole_cells()
        sources = self.sources({}, self.computed)
        self.involved = frozenset(self._axes_of(sources))
        self.is_eager = any(isinstance(graph.nodes[each], Choice | Total) for each in sources)

    def _tables(self, total: Total, cells: Callable[[Literal], int]) -> dict[int, _Table]:
        """For each axis the points that it can add, lowest first, with the cells that add them."""
        by_axis: dict[int, dict[int, int]] = {}
        for literal, count in total.points:
            table: dict[int, int] = defaultdict(int)
            passing = cells(literal)
            before = by_axis.get(literal.node, {0: self.axes[literal.node].every})
            for points, own in before.items():
                table[points + count] |= own & passing
                table[points] |= own & ~passing
            by_axis[literal.node] = {points: own for points, own in table.items() if own}
        return {axis: sorted(table.items()) for axis, table in by_axis.items()}

    def _whole_cells(self) -> dict[int, int]:
        """For what comes in whole steps, the cells that hold one: `> 149` is then `>= 150`."""
        steps: dict[int, tuple[int, int]] = {}
        for number, node in enumerate(self.graph.nodes):
            match node:
                case Total(start, points):
                    steps[number] = start, math.gcd(*(count for _, count in points))
                case Operation("FLOOR" | "DAY"):
                    steps[number] = 0, 1
                case Fixed(float() as value) if value.is_integer():
                    steps[number] = 0, 1
                case Operation(operator, operands) if operator != "/":
                    if all(operand in steps for operand in operands):
                        steps[number] = 0, 1
        return {
            number: MISSING | axis.on_grid(*steps[number])
            for number, axis in self.computed.items()
            if number in steps
        }

    def sources(self, region: Box, numbers: Iterable[int]) -> list[int]:
        """These nodes and all that they are computed from in a region, the earliest first."""
        found, waiting = set(numbers), list(numbers)
        while waiting:
            match self.graph.nodes[waiting.pop()]:
                case Operation(_, operands):
                    pass
                case Choice() as choice:
                    operands = tuple(outcome for outcome, _ in self.outcomes(region, choice))
                case _:
                    continue
            waiting += (each for each in operands if each not in found)
            found.update(operands)
        return sorted(found)

    def outcomes(self, region: Box, choice: Choice) -> list[tuple[int, int]]:
        allowed = region.get(choice.first, -1)
        return [(outcome, cells) for outcome, cells in choice.outcomes if cells & allowed]

    def _axes_of(self, sources: Iterable[int]) -> set[int]:
        found = set()
        for number in sources:
            match self.graph.nodes[number]:
                case Reading(axis) | Choice(axis):
                    found.add(axis)
                case Total():
                    earlier = self.graph.revisions.get(number, ())
                    for total in (number, *earlier):
                        found.update([total], self.tables.get(total, ()))
                case Operation():
                    found.add(number)
        return found & self.axes.keys()

    def __call__(self, region: Box) -> Ruling:
        """Axes whose cells cannot go together, or else cells to try first where that is open."""
        sources = self.sources(region, self.computed.keys() & region.keys())
        bounds: dict[int, Bounds] = {}
        steps, unsettled = len(sources) // _NODES_PER_STEP, []
        for number in sources:
            bounds[number] = found = self._bounds(number, region, bounds)
            steps += len(self.tables.get(number, ())) // _NODES_PER_STEP
            if number in region and (axis := self.computed.get(number)):
                reach = MISSING * found.may_be_missing
                reach |= axis.between(*found.ends) if found.ends else 0
                reach &= self._whole.get(number, reach)
                if not (cells := reach & region[number]):
                    return Ruling(steps, clash=self._axes_of(self.sources(region, [number])))
                if cells != reach:
                    unsettled.append((number, found))
                    ends = _overlap(found.ends, axis.ends(cells))
                    bounds[number] = Bounds(ends, bool(cells & MISSING))
        if unsettled and (split := self._split_revisions(region, sources)):
            return Ruling(steps, split=split)
        for number, found in unsettled:
            if split := self._split(region, number, found):
                return Ruling(steps, split=split)
        return Ruling(steps)

    def _bounds(self, number: int, region: Box, known: Mapping[int, Bounds]) -> Bounds:
        match self.graph.nodes[number]:
            case Fixed(value):
                return Bounds((), True) if value is None else Bounds((value, value))
            case Reading(column, markers):
                axis = self.axes[column]
                cells, missing = region.get(column, axis.every), MISSING | axis.cells(markers)
                return Bounds(axis.ends(cells & ~missing), bool(cells & missing))
            case Choice() as choice:
                given = [known[outcome] for outcome, _ in self.outcomes(region, choice)]
                ends = _hull(end for each in given for end in each.ends)
                return Bounds(ends, any(each.may_be_missing for each in given))
            case Operation("-", (one, other)) if one == other and known[one].ends:
                return Bounds((0.0, 0.0), _operated("-", [known[one]] * 2).may_be_missing)
            case Operation(operator, operands):
                return _operated(operator, [known[operand] for operand in operands])
        ends = self._total(number, region)
        if number in self.graph.revisions:
            old, change = self.graph.revisions[number]
            before = self._total(old, region)
            if old in region and old in self.computed:
                before = _overlap(before, self.computed[old].ends(region[old]))
            added = self._total(change, region)
            ends = _overlap(ends, tuple(a + b for a, b in zip(before, added, strict=False)))
        return Bounds(ends)

    def _total(self, number: int, region: Box) -> tuple[float, ...]:
        match self.graph.nodes[number]:
            case Total(start):
                left = [table for _, table in self.points_left(number, region)]
                return tuple(float(start + sum(each[end][0] for each in left)) for end in (0, -1))
        return self._bounds(number, region, {}).ends

    def points_left(self, number: int, region: Box) -> list[tuple[int, _Table]]:
        """Each axis of a total, with what the region leaves of its table."""
        return [
            (axis, [each for each in table if each[1] & region[axis]] if axis in region else table)
            for axis, table in self.tables[number].items()
        ]

    def _split_revisions(self, region: Box, sources: list[int]) -> tuple[int, int] | None:
        """Two versions of a total differ by their edited points alone, so those come first."""
        revised = (self.graph.revisions[each] for each in sources if each in self.graph.revisions)
        for _, change in revised:
            for axis, table in self.points_left(change, region) if change in self.tables else ():
                if len(table) > 1:
                    return axis, max(table, key=lambda entry: abs(entry[0]))[1]
        return None

    def _wanted(self, region: Box, number: int) -> tuple[Any, ...]:
        """The ends to steer a number between. An old total must also suit its revision."""
        wanted = self.computed[number].ends(region[number])
        for new, (old, change) in self.graph.revisions.items():
            if old == number and new in region and (after := self.computed[new].ends(region[new])):
                least, most = self._total(change, region)
                wanted = _overlap(wanted, (after[0] - most, after[1] - least)) or wanted
        return wanted

    def _split(self, region: Box, number: int, found: Bounds) -> tuple[int, int] | None:
        """A way to narrow a number's bounds that comes to an end: none halves an interval."""
        wanted = self._wanted(region, number)
        sources = self.sources(region, [number])
        for source in reversed(sources):
            match self.graph.nodes[source]:
                case Choice() as choice if len(given := self.outcomes(region, choice)) > 1:
                    return choice.first, given[0][1]
                case Total():
                    left = self.points_left(source, region)
                    axis, table = max(left, key=lambda each: each[1][-1][0] - each[1][0][0])
                    if len(table) > 1:
                        sides = zip(wanted, found.ends, strict=False)
                        is_too_low = sum(aim - now for aim, now in sides) > 0
                        return axis, table[-1 if is_too_low else 0][1]
        for source in sources:
            if isinstance(node := self.graph.nodes[source], Reading):
                own = self.axes[node.column]
                cells, missing = region.get(node.column, own.every), own.cells(node.markers)
                present = cells & ~missing & ~MISSING
                if present and present != cells and not wanted:
                    return node.column, cells ^ present
                if isinstance(own, OrderedAxis):
                    # Markers are passed over, or each would double the work.
                    for start, stop in runs(present | missing):
                        if 0 < (part := present & (1 << stop) - (1 << start)) < present:
                            return node.column, part
        return None


def _overlap(ends: tuple[Any, ...], other: tuple[Any, ...]) -> tuple[Any, ...]:
    if not ends or not other or ends[0] > other[1] or other[0] > ends[1]:
        return ()
    return max(ends[0], other[0]), min(ends[1], other[1])


def _operated(operator: str, operands: list[Bounds]) -> Bounds:
    """Each operation is monotone in each operand, once a divisor or ABS is split at zero."""
    sides = [each.ends for each in operands]
    may_be_missing = any(each.may_be_missing for each in operands)
    if operator == "FILL":
        return Bounds(_hull(sides[0] + sides[1] * operands[0].may_be_missing))
    if not all(sides):
        return Bounds((), True)
    if operator == "SAME":
        return Bounds((0.0, 1.0), may_be_missing)
    if operator in ("/", "ABS") and sides[-1][0] <= 0 <= sides[-1][1]:
        low, high = sides[-1]
        near_zero = [-_TINY] * (low < 0) + [_TINY] * (high > 0) if operator == "/" else [0.0]
        sides[-1] = (*sides[-1], *near_zero, 0.0)
    if operator == "*":  # Zero times infinity may lie inside.
        for one, other in (sides, sides[::-1]):
            may_be_missing |= one[0] <= 0 <= one[1] and any(map(math.isinf, other))
    corners = [OPERATIONS[operator](*corner) for corner in product(*sides)]
    numbers = [each for each in corners if each == each]
    if len(numbers) < len(corners):
        may_be_missing = True
        is_beside_zero = operator == "*" or (operator == "/" and any(map(math.isinf, sides[1])))
        numbers += [0.0] * is_beside_zero
    return Bounds(_hull(numbers), may_be_missing)
