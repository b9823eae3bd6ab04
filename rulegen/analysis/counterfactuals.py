"""The smallest change to a row that gives it another outcome."""

from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import count, islice
from typing import Any

from rulegen.analysis.prover.axes import OrderedAxis, lowest, members
from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.rows import rows_in, rows_of, value_in
from rulegen.analysis.prover.search import OUT_OF_STEPS, Box, Undecided, intersect
from rulegen.analysis.prover.space import Space
from rulegen.model import Label, RuleBase, Value
from rulegen.model.scalar import Row, as_read, score
from rulegen.model.validation import label_key

MAX_REGIONS = 20_000
MAX_SETS_OF_INPUTS = 300
_STEPS_FOR_A_SET = 5_000
_MOST_NEARER = 30
_ROWS_TRIED = 4


@dataclass(frozen=True)
class SmallestChange:
    """New values for some inputs, and the outcome and rule that the row then gets.

    `is_smallest` is False where it is left open whether a smaller one exists.
    """

    values: dict[str, Value | None]
    outcome: Label | None
    rule: str
    is_smallest: bool = True


def smallest_change(
    rule_base: RuleBase,
    row: Row,
    wanted: int,
    fixed: Collection[str] = (),
    towards: Collection[Label | None] = (),
) -> SmallestChange | None:
    """The fewest inputs to change, then by the least, for another outcome by a `wanted` rule.

    `towards` may hold the one outcome that will do. An input is made missing or unknown only if no
    other change will do. None means that no change will. Raises Undecided.
    """
    is_listed = rule_base.is_plain_list and not any(
        test.terms for rule in rule_base.rules for test in rule.conditions
    )
    best: Callable[[Box], SmallestChange | None]
    if is_listed:
        space = Space(rule_base)
        best = _RegionSearch(rule_base, space, row, wanted).best
    else:
        search = _InputSearch(rule_base, row, wanted, towards)
        space, best = search.space, search.best
    current = {number: space.axes[number].cell(row[name]) for name, number in space.inputs.items()}
    held = {space.inputs[name]: current[space.inputs[name]] for name in fixed}
    usual = {number: space.usual[number] | cell for number, cell in current.items()}
    found = None
    with suppress(Undecided):
        found = best(usual | held)
    return found or best(held)


def _changed(row: Row, to: Row) -> dict[str, Value | None]:
    return {name: value for name, value in to.items() if value != row[name]}


def _size(space: Space, row: Row, to: Row) -> tuple[int, float]:
    changed = _changed(row, to)
    steps = (space.axes[space.inputs[name]].distance(row[name], to[name]) for name in changed)
    return len(changed), sum(steps)


class _RegionSearch:
    """For tests on inputs alone: best first over regions, each as costly as its nearest row.

    Where an earlier rule takes that row, the region is split into its parts outside that rule.
    """

    def __init__(self, rule_base: RuleBase, space: Space, row: Row, wanted: int) -> None:
        self.rule_base, self.space, self.row, self.wanted = rule_base, space, row, wanted
        self.outcome = label_key(score(rule_base, row)[1])
        self.names = {number: name for name, number in space.inputs.items()}
        self.tickets = count()

    def best(self, allowed: Box) -> SmallestChange | None:
        self.allowed = allowed
        self.waiting: list[tuple[int, float, int, int, Box]] = []
        for index in members(self.wanted):
            self._add(index, self.space.boxes[index])
        for _ in range(MAX_REGIONS + len(self.waiting)):
            if not self.waiting:
                return None
            *_, index, box = heappop(self.waiting)
            if change := self._explore(index, box):
                return change
        raise Undecided(OUT_OF_STEPS)

    def _add(self, index: int, box: Box) -> None:
        box = {axis: cells & self.allowed.get(axis, cells) for axis, cells in box.items()}
        if all(box.values()):
            names = [self.names[axis] for axis in box]
            nearest = {name: value_in(self.space, box, name, self.row) for name in names}
            size = _size(self.space, self.row, nearest)
            heappush(self.waiting, (*size, -next(self.tickets), index, box))

    def _explore(self, index: int, box: Box) -> SmallestChange | None:
        region = intersect(self.allowed, box)
        if self.space.find(region, below(index) & ~self.wanted) is None:
            return None
        row = next(rows_in(self.space, region, self.row))
        fired, outcome = score(self.rule_base, row)
        if not self.wanted >> fired & 1:
            for part in self._outside(box, self.space.boxes[fired]):
                self._add(index, part)
        elif label_key(outcome) != self.outcome:
            name = self.rule_base.all_rules[fired].name
            return SmallestChange(_changed(self.row, row), outcome, name)
        return None

    def _outside(self, box: Box, other: Box) -> Iterator[Box]:
        for axis, cells in other.items():
            yield intersect(box, {axis: self.space.every[axis] & ~cells})
            box = intersect(box, {axis: cells})


class _InputSearch:
    """For any program: frees ever larger sets of inputs, and holds the rest as they are.

    Where no change of a set will do, the proof names some held inputs, and one of them must go.
    """

    def __init__(
        self, rule_base: RuleBase, row: Row, wanted: int, towards: Collection[Label | None]
    ) -> None:
        self.rule_base, self.row, self.wanted, self.towards = rule_base, row, wanted, towards
        self.outcome = score(rule_base, row)[1]
        graph, rules = Graph(), rule_base.all_rules
        encoding, read = Encoding(graph, rule_base), as_read(rule_base, row)
        answer = encoding.value_of(rules)
        is_wanted = encoding.value_of(rules, [bool(wanted >> at & 1) for at in range(len(rules))])
        goal = [graph.equal_to(is_wanted, True), graph.differ(answer, graph.fixed(self.outcome))]
        goal += [~graph.differ(answer, graph.fixed(each)) for each in towards]
        self.names = [declared.name for declared in rule_base.used_inputs]
        moves = [[~graph.equal_to(encoding.names[name], read[name])] for name in self.names]
        self.space = Space(encoding, more=[*moves, goal])
        self.first_move = len(rules)
        self.goal = self.space.boxes[self.first_move + len(moves)]

    def best(self, allowed: Box) -> SmallestChange | None:
        box, every = intersect(self.goal, allowed), below(len(self.names))
        if self.space.find(box) is None:
            return None
        found: list[SmallestChange] = []
        is_proven = self.space.is_exact
        waiting, seen = deque([0]), {0}
        for _ in range(MAX_SETS_OF_INPUTS):
            if not waiting or (found and waiting[0].bit_count() > len(found[0].values)):
                break
            free = waiting.popleft()
            if (
                found
                and free.bit_count() == 1
                and self._cannot_beat(self.names[lowest(free)], found)
            ):
                continue
            try:
                region, needed = self.space.solve(box, self._held(free), steps=_STEPS_FOR_A_SET)
            except Undecided:
                region, needed, is_proven = None, self._held(free), False
            if region is not None and (change := self._nearest(box, free)):
                found.append(change)
                continue
            blocking = every & ~free if region is not None else needed >> self.first_move
            larger = {free | 1 << at for at in members(blocking)} - seen
            waiting += sorted(larger)
            seen |= larger
        if not found:
            found, is_proven = [self._greedy(box)], False
        change = min(found, key=lambda each: _size(self.space, self.row, each.values))
        is_done = not waiting or waiting[0].bit_count() > 1
        return replace(change, is_smallest=is_proven and is_done and len(change.values) == 1)

    def _cannot_beat(self, name: str, found: list[SmallestChange]) -> bool:
        """Whether no change of one input is smaller than those found, as a few rows can show.

        Without arithmetic on it, one value stands for each cell, and scoring beats a search.
        """
        space, start = self.space, self.row[name]
        axis = space.axes[number := space.inputs[name]]
        if number in space.intervals.involved or not isinstance(axis, OrderedAxis):
            return False
        least = min(_size(space, self.row, each.values) for each in found)
        values = (axis.pick(1 << cell, start) for cell in members(axis.every ^ axis.cell(start)))
        nearer = [value for value in values if (1, axis.distance(start, value)) < least]
        rows = ({**self.row, name: value} for value in nearer)
        return len(nearer) <= _MOST_NEARER and not any(map(self._confirmed, rows))

    def _held(self, free: int) -> int:
        """The boxes to avoid so that only the `free` inputs move."""
        return (below(len(self.names)) & ~free) << self.first_move

    def _greedy(self, box: Box) -> SmallestChange:
        """Some change, with each input held again in turn if that leaves one."""
        free = below(len(self.names))
        if self._change(box, free) is None:
            raise Undecided("the arithmetic leaves it open")
        for at in reversed(range(len(self.names))):
            free ^= (self._change(box, free ^ 1 << at) is not None) << at
        if (change := self._nearest(box, free)) is None:
            raise Undecided(OUT_OF_STEPS)
        return change

    def _nearest(self, box: Box, free: int) -> SmallestChange | None:
        """A change of the free inputs, each then drawn in for as long as one remains."""
        change = self._change(box, free)
        for name in list(change.values) if change else ():
            number, start = self.space.inputs[name], self.row[name]
            axis = self.space.axes[number]
            for _ in range(_MOST_NEARER if isinstance(axis, OrderedAxis) and change else 0):
                assert change and isinstance(axis, OrderedAxis)
                now = change.values.get(name)
                nearer = _nearer_cells(axis, start, now) & ~axis.cell(now)
                closer = self._change(intersect(box, {number: nearer}), free) if nearer else None
                sizes = [_size(self.space, self.row, e.values) for e in (closer or change, change)]
                if closer is None or sizes[0] >= sizes[1]:
                    break
                change = closer
        return change

    def _change(self, box: Box, free: int) -> SmallestChange | None:
        found: list[SmallestChange] = []
        with suppress(Undecided):
            for row in islice(rows_of(self.space, box, self._held(free), self.row), _ROWS_TRIED):
                if change := self._confirmed(row):
                    found.append(change)
        return min(found, key=lambda each: _size(self.space, self.row, each.values), default=None)

    def _confirmed(self, row: Row) -> SmallestChange | None:
        fired, outcome = score(self.rule_base, row)
        is_aim = all(label_key(outcome) == label_key(each) for each in self.towards)
        if self.wanted >> fired & 1 and is_aim and label_key(outcome) != label_key(self.outcome):
            name = self.rule_base.all_rules[fired].name
            return SmallestChange(_changed(self.row, row), outcome, name)
        return None


def _nearer_cells(axis: OrderedAxis, start: Any, now: Any) -> int:
    """The cells, on either side of a start, that hold a value nearer to it than another is."""
    if start is None or now is None:
        return 0
    limit = axis.distance(start, now)
    cells = (1 << cell for cell in range(1, axis.every.bit_length()))
    return sum(cell for cell in cells if axis.distance(start, axis.pick(cell, start)) < limit)
