"""The smallest change to a row that gives it another outcome."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import count

from rulegen.analysis.prover.axes import members
from rulegen.analysis.prover.lists import below
from rulegen.analysis.prover.rows import rows_in, value_in
from rulegen.analysis.prover.search import OUT_OF_STEPS, Box, Undecided, intersect
from rulegen.analysis.prover.space import Space
from rulegen.model import Label, RuleBase, Value
from rulegen.model.scalar import Row, score
from rulegen.model.validation import label_key

MAX_REGIONS = 20_000


@dataclass(frozen=True)
class SmallestChange:
    """New values for some inputs, and the outcome and rule that the row then gets.

    `is_smallest` is False where linear tests leave open whether a smaller one exists.
    """

    values: dict[str, Value | None]
    outcome: Label | None
    rule: str
    is_smallest: bool = True


def smallest_change(
    rule_base: RuleBase, row: Row, wanted: int, fixed: Collection[str] = ()
) -> SmallestChange | None:
    """The fewest inputs to change, then by the least, for one of the `wanted` rules to fire.

    An input is made missing or unknown only if no other change will do. None means that no change
    will. Raises Undecided.
    """
    space = Space(rule_base)
    current = {number: space.axes[number].cell(row[name]) for name, number in space.inputs.items()}
    held = {space.inputs[name]: current[space.inputs[name]] for name in fixed}
    usual = {number: space.usual[number] | cell for number, cell in current.items()}
    for allowed in (usual | held, held):
        found = _ChangeSearch(rule_base, space, row, wanted, allowed).best()
        if found is not None:
            return found
    if space.sums and any(
        space.find(intersect(held, space.boxes[index]), below(index)) is not None
        for index in members(wanted)
    ):
        raise Undecided("linear tests leave it open")
    return None


class _ChangeSearch:
    """A best-first search over regions of the wanted rules, each as costly as its nearest row.

    Where an earlier rule takes that row, the region is split into its parts outside that rule.
    """

    def __init__(
        self, rule_base: RuleBase, space: Space, row: Row, wanted: int, allowed: Box
    ) -> None:
        self.rule_base, self.space, self.row = rule_base, space, row
        self.wanted, self.allowed = wanted, allowed
        self.outcome = label_key(score(rule_base, row)[1])
        self.names = list(space.inputs)
        self.waiting: list[tuple[int, float, int, int, Box | SmallestChange]] = []
        self.tickets = count()

    def best(self) -> SmallestChange | None:
        for index in members(self.wanted):
            self._add_region(index, self.space.boxes[index])
        for _ in range(MAX_REGIONS + len(self.waiting)):
            if not self.waiting:
                return None
            *_, index, item = heappop(self.waiting)
            if isinstance(item, SmallestChange):
                return item
            self._explore(index, item)
        raise Undecided(OUT_OF_STEPS)

    def _add_region(self, index: int, box: Box) -> None:
        box = self.space.with_terms(box)
        box = {axis: cells & self.allowed.get(axis, cells) for axis, cells in box.items()}
        if all(box.values()):
            names = [self.names[axis] for axis in box if axis < len(self.names)]
            self._add(index, box, {n: value_in(self.space, box, n, self.row) for n in names})

    def _add(self, index: int, item: Box | SmallestChange, row: Row) -> None:
        changed = self._changed(row)
        axes = [(self.space.axes[self.space.inputs[name]], name) for name in changed]
        distance = sum(axis.distance(self.row[name], row[name]) for axis, name in axes)
        # Among equals the latest comes first, so that a row just found ends the search.
        heappush(self.waiting, (len(changed), distance, -next(self.tickets), index, item))

    def _changed(self, row: Row) -> dict[str, Value | None]:
        return {name: value for name, value in row.items() if value != self.row[name]}

    def _explore(self, index: int, box: Box) -> None:
        region = intersect(self.allowed, box)
        if self.space.find(region, below(index) & ~self.wanted) is None:
            return
        blocker = None
        for row in rows_in(self.space, region, self.row):
            fired, outcome = score(self.rule_base, row)
            if not self.wanted >> fired & 1:
                blocker = fired if blocker is None else blocker
            elif label_key(outcome) != self.outcome:
                name = self.rule_base.all_rules[fired].name
                change = SmallestChange(self._changed(row), outcome, name, not self.space.sums)
                self._add(index, change, row)
        for part in () if blocker is None else self._outside(box, self.space.boxes[blocker]):
            self._add_region(index, part)

    def _outside(self, box: Box, other: Box) -> Iterator[Box]:
        for axis, cells in other.items():
            yield intersect(box, {axis: self.space.every[axis] & ~cells})
            box = intersect(box, {axis: cells})
