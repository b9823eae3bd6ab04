"""Moving a row's inputs, within a region, until what is computed from them lies in it too."""

import math
from collections.abc import Callable, Iterator
from itertools import chain, permutations
from typing import Any

from rulegen.analysis.prover.axes import MISSING, UNSEEN_TEXT, ListedAxis, OrderedAxis, lowest
from rulegen.analysis.prover.nodes import (
    Affix,
    Choice,
    Column,
    Fixed,
    Operation,
    Reading,
    Total,
    operated,
)
from rulegen.analysis.prover.roots import solutions
from rulegen.analysis.prover.search import Box
from rulegen.analysis.prover.space import Space
from rulegen.analysis.prover.texts import affix_of, texts_with
from rulegen.model import Kind
from rulegen.model.scalar import Row

# Failing to find a row costs only a verdict of undecided, so the effort is bounded.
_MOST_EVALUATIONS = 300_000
_MOST_ROWS_MOVED = 40
_SWEEPS = 100


class Repair:
    """`usual` gives a value in the region for an input that has to be present."""

    def __init__(self, space: Space, region: Box, usual: Callable[[str], Any]) -> None:
        self.space, self.region, self.usual = space, region, usual
        self.nodes, intervals = space.graph.nodes, space.intervals
        affixes = [number for number in region if isinstance(self.nodes[number], Affix)]
        self.bounded = [*affixes, *sorted(intervals.computed.keys() & region.keys())]
        self._sources = intervals.sources(region, self.bounded)
        self._effort = _MOST_EVALUATIONS + 100 * len(self._sources)

    def rows(self, row: Row) -> Iterator[Row]:
        """The row if it is in the region. Otherwise some that are, by few changes first."""
        if not (unmet := self._unmet(row)):
            yield row
            return
        is_found = False
        for moved in self._stepwise(row, unmet):
            is_found = True
            yield moved
        if not is_found and len(self.bounded) > 1:
            self._effort = _MOST_EVALUATIONS
            yield from self._projected(row)

    def _stepwise(self, row: Row, unmet: list[int]) -> Iterator[Row]:
        """Best first, meeting one node at a time."""
        waiting, seen = [(len(unmet), 0, row, unmet[0])], {tuple(row.values())}
        for _ in range(_MOST_ROWS_MOVED + len(unmet)):
            if not waiting or self._effort < 0:
                return
            waiting.sort(key=lambda each: each[:2], reverse=True)
            _, depth, start, number = waiting.pop()
            for moved in self._moves(start, number):
                if (key := tuple(moved.values())) not in seen and self._allows(moved):
                    seen.add(key)
                    if unmet := self._unmet(moved):
                        waiting.append((len(unmet), depth + 1, moved, unmet[0]))
                    else:
                        yield moved

    def _cells(self, name: str) -> tuple[Any, int]:
        number = self.space.inputs[name]
        return self.space.axes[number], self.region.get(number, self.space.every[number])

    def _allows(self, row: Row) -> bool:
        cells = ((value, *self._cells(name)) for name, value in row.items())
        return all(axis.cell(value) & allowed for value, axis, allowed in cells)

    def _unmet(self, row: Row) -> list[int]:
        values = self._values(row, self._sources)
        return [number for number in self.bounded if not self._is_met(number, values[number])]

    def _is_met(self, number: int, value: Any) -> bool:
        return bool(self.space.axes[number].cell(value) & self.region[number])

    def _values(self, row: Row, sources: list[int]) -> dict[int, Any]:
        """Lists and points come out as the region has them, as they will once it is met."""
        self._effort -= len(sources)
        values: dict[int, Any] = {}
        for number in sources:
            match self.nodes[number]:
                case Operation(operator, operands):
                    values[number] = operated(operator, [values[each] for each in operands])
                case Fixed(value):
                    values[number] = value
                case Reading():
                    values[number] = self._read(row, number)
                case Choice() as choice:
                    values[number] = values[
                        self.space.intervals.outcomes(self.region, choice)[0][0]
                    ]
                case Total(start):
                    left = self.space.intervals.points_left(number, self.region)
                    values[number] = float(start + sum(self._points(row, *each) for each in left))
                case Affix(reading, place):
                    text = self._read(row, reading)
                    parts = {str(part) for part in self.space.named[number] if part}
                    values[number] = None if text is None else affix_of(text, place, parts)
        return values

    def _points(self, row: Row, axis: int, table: list[tuple[int, int]]) -> int:
        node = self.nodes[axis]
        cell = self.space.axes[axis].cell(row[node.name]) if isinstance(node, Column) else -1
        return next((points for points, cells in table if cells & cell), table[0][0])

    def _read(self, row: Row, reading: int) -> Any:
        node = self.nodes[reading]
        assert isinstance(node, Reading)
        value = row[self._name(reading)]
        return None if value in node.markers else value

    def _name(self, reading: int) -> str:
        node = self.nodes[reading]
        column = self.nodes[node.column] if isinstance(node, Reading) else node
        assert isinstance(column, Column)
        return column.name

    def _inputs(self, sources: list[int]) -> list[str]:
        readings = (each for each in sources if isinstance(self.nodes[each], Reading))
        return list(dict.fromkeys(map(self._name, readings)))

    def _moves(self, row: Row, number: int) -> Iterator[Row]:
        """Attempts to bring one node into its cells."""
        sources = self.space.intervals.sources(self.region, [number])
        names, axis = self._inputs(sources), self.space.axes[number]
        match self.nodes[number]:
            case Affix(reading):
                yield from ({**row, self._name(reading): text} for text in self._texts(reading))
                return
            case Operation("SAME"):
                yield from ({**row, one: row[other]} for one, other in permutations(names, 2))
                for name in names:
                    known = (t for each in self.space.graph.declared[name] for t in each.categories)
                    others = (*known, self.usual(name), f"{row[name] or UNSEEN_TEXT}'", True, False)
                    yield from ({**row, name: v} for v in others if self._is_of_kind(name, v))
            case _ if isinstance(axis, OrderedAxis) and (spans := axis.spans(self.region[number])):
                yield from self._slides(row, sources, spans)
                if self._values(row, sources)[number] is None:
                    yield from self._mended(row, sources)
        operations = (node for each in sources if isinstance(node := self.nodes[each], Operation))
        if self.region[number] & MISSING or any(each.operator == "FILL" for each in operations):
            yield from self._spoilt(row, sources)

    def _is_of_kind(self, name: str, value: Any) -> bool:
        is_boolean = self.space.graph.kinds[self.space.inputs[name]] is Kind.BOOLEAN
        return isinstance(value, bool if is_boolean else str)

    def _texts(self, reading: int) -> Iterator[str]:
        name, parts = self._name(reading), []
        avoided: list[str] = []
        for number in self.bounded:
            node, axis = self.nodes[number], self.space.axes[number]
            if isinstance(node, Affix) and node.reading == reading:
                assert isinstance(axis, ListedAxis)
                cells = self.region[number] & ~MISSING or MISSING
                parts.append((node.place, str(axis.values[lowest(cells)] or "")))
                avoided += map(str, axis.values)
        yield from (text for each in self.space.graph.declared[name] for text in each.categories)
        yield from texts_with(parts, [*avoided, *map(str, self._cells(name)[0].values)])

    def _slides(self, row: Row, sources: list[int], spans: list[tuple[Any, Any]]) -> Iterator[Row]:
        """The row with one input moved until the last of the sources is in one of the spans."""
        for name in self._inputs(sources):
            axis, cells = self._cells(name)
            cells &= self.space.usual[self.space.inputs[name]]
            if not cells or not isinstance(axis, OrderedAxis):
                continue

            def value_at(value: Any, name: str = name) -> Any:
                if self._effort < 0:
                    return None
                return self._values({**row, name: value}, sources)[sources[-1]]

            start = axis.pick(cells) if self._is_gap(row, name) else row[name]
            start = self.usual(name) if value_at(start) is None else start
            allowed = axis.spans(cells)
            for span in spans:
                yield from ({**row, name: v} for v in solutions(value_at, start, allowed, span))

    def _is_gap(self, row: Row, name: str) -> bool:
        return not self._cells(name)[0].cell(row[name]) & self.space.usual[self.space.inputs[name]]

    def _mended(self, row: Row, sources: list[int]) -> Iterator[Row]:
        """Rows on which a number may be present: with no gap, and then with no zero."""
        names = self._inputs(sources)
        row = {**row, **{name: self.usual(name) for name in names if self._is_gap(row, name)}}
        yield row
        for name in names:
            if isinstance(value := row[name], float):
                yield from ({**row, name: value + step} for step in (1, -1, 1e-6, -1e-6))

    def _spoilt(self, row: Row, sources: list[int]) -> Iterator[Row]:
        """Rows on which a number may be missing: by a gap, a zero divisor, or infinities."""
        names = self._inputs(sources)
        for name in names:
            markers = (m for each in self.space.graph.declared[name] for m in each.markers)
            yield from ({**row, name: gap} for gap in (None, *markers))
        for number in sources:
            match self.nodes[number]:
                case Operation("/", (_, divisor)):
                    inner = self.space.intervals.sources(self.region, [divisor])
                    yield from self._slides(row, inner, [(0.0, 0.0)])
        numbers = [name for name in names if isinstance(row[name], float)][:4]
        for one, other in chain(permutations(numbers, 2), zip(numbers, numbers, strict=True)):
            for value in (math.inf, -math.inf, 0.0):
                yield {**row, one: value, other: math.inf}

    def _projected(self, row: Row) -> Iterator[Row]:
        """The row projected onto one unmet number after another, as if each were linear."""
        for sweep in range(_SWEEPS):
            if not (unmet := self._unmet(row)):
                yield row
            if not unmet or self._effort < 0:
                return
            if not (steps := self._projection(row, unmet[sweep % len(unmet)])):
                return
            for name, value in steps.items():
                axis, cells = self._cells(name)
                row = {**row, name: axis.pick(cells & ~MISSING, value)}

    def _projection(self, row: Row, number: int) -> dict[str, float]:
        axis, sources = self.space.axes[number], self.space.intervals.sources(self.region, [number])
        now = self._values(row, sources)[number]
        spans = axis.spans(self.region[number]) if isinstance(axis, OrderedAxis) else []
        if not spans or not isinstance(now, float):
            return {}
        first, last = min(spans, key=lambda ends: min(abs(end - now) for end in ends))
        edge = first if now < first else last
        gap = edge - now
        gap += math.copysign(min(abs(gap) / 2 + 1e-6 * (1 + abs(edge)), (last - first) / 2), gap)
        slopes = {}  # For a change in each input as large as the input itself.
        for name in self._inputs(sources):
            if isinstance(value := row[name], float) and math.isfinite(value):
                size = max(abs(value), 1.0)
                nudged = self._values({**row, name: value + size / 1e6}, sources)[number]
                slopes[name] = value, size, 0.0 if nudged is None else (nudged - now) * 1e6
        length = sum(slope * slope for _, _, slope in slopes.values())
        if not 0 < length < math.inf or not math.isfinite(gap):
            return {}
        moved = {n: v + size * gap * slope / length for n, (v, size, slope) in slopes.items()}
        return {name: float(f"{v:.9g}") for name, v in moved.items() if math.isfinite(v)}
