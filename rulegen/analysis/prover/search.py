"""Finding a part of one box that lies outside many others.

A box maps axes to the cells that it allows; an absent axis allows all. A set of boxes is an int
with one bit for each, so that one step of the search looks at all of them at once.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, chain, islice
from operator import xor
from typing import NamedTuple, Protocol

from rulegen.analysis.prover.axes import MISSING, members, runs

Box = dict[int, int]

MAX_STEPS_PER_QUESTION = 100_000
MAX_STEPS = 1_000_000
EXTRA_STEPS_PER_RULE = 200
FEW_STEPS = 500  # For a question that is worth asking only if it is easy.
_AXES_PER_STEP = 20  # A step looks at every axis in play, and past so many that is most of it.
_LEARNED_PER_STEP = 100  # Likewise for the boxes that have been learned.
_MANY_AXES = 80  # With more in play, as down a chain of lists, it pays to look only nearby.
_NARROWINGS_PER_STEP = 3  # Following so many takes about as long as a step.
_MOST_FOLLOWED = 30  # More boxes on one axis are sooner looked at all at once.
_AXES_PER_BOX = 5  # Reading a box takes about as long as asking so many axes.
_SPLITS_TRIED = 4
_SPLITS_REMEMBERED = 1024

OUT_OF_STEPS = "the search reached its limit of steps"


class Undecided(Exception):
    """The question is past a limit. The message says which."""


class Result(NamedTuple):
    """A region in which no avoided box holds, or else None and boxes that cover it all."""

    region: Box | None
    cover: int = 0


class Ruling(NamedTuple):
    """The steps that a theory took, and any axes that clash or cells of one to try first."""

    steps: int = 0
    clash: Collection[int] = ()
    split: tuple[int, int] | None = None


class Theory(Protocol):
    """What ties the `involved` axes together beyond the boxes.

    It rules on each region that is found and, if it `is_eager`, before each choice.
    """

    involved: frozenset[int]
    is_eager: bool

    def __call__(self, region: Box) -> Ruling: ...


def box_of(limits: Iterable[tuple[int, int]]) -> Box:
    """The box within all of some pairs of an axis and cells."""
    box: Box = {}
    for axis, cells in limits:
        box[axis] = box[axis] & cells if axis in box else cells
    return box


def intersect(box: Box, other: Box) -> Box:
    return box | {a: cells & box[a] if a in box else cells for a, cells in other.items()}


class _AxisIndex:
    """Which boxes allow any, and which allow all, of a set of cells: two segment trees."""

    def __init__(self, every: int, allowed: dict[int, int], boxes: int) -> None:
        self._size, self._allowed = every.bit_length(), allowed
        toggles = [0] * (self._size + 1)
        self.testing = 0
        for index, cells in allowed.items():
            self.testing |= 1 << index
            for edge in chain.from_iterable(runs(cells)):
                toggles[edge] ^= 1 << index
        self._elsewhere = boxes & ~self.testing
        toggles[0] ^= self._elsewhere
        self._any = [0] * self._size + list(accumulate(toggles[:-1], xor))
        self._all = self._any.copy()
        for node in range(self._size - 1, 0, -1):
            self._any[node] = self._any[2 * node] | self._any[2 * node + 1]
            self._all[node] = self._all[2 * node] & self._all[2 * node + 1]
        self.allowing_missing = self._any[self._size]
        # A gap and, among categories, one that no rule names are what fewest boxes allow.
        self.refuges = (MISSING, self.allowing_missing), (1 << self._size - 1, self._any[-1])
        self.limiting = self.testing & ~self._all[1]
        self.split = lru_cache(_SPLITS_REMEMBERED)(self._split)

    @cached_property
    def _from_ends(self) -> tuple[list[tuple[int, int]], ...]:
        """As the trees, for the first n and the last n of the cells that are not missing."""

        def joined(so_far: tuple[int, int], boxes: int) -> tuple[int, int]:
            any_of, all_of = so_far
            some, each = any_of | boxes, all_of & boxes
            # An unchanged set is kept as the same object, which saves the memory of a copy.
            return (any_of if some == any_of else some), (all_of if each == all_of else each)

        leaves = self._any[self._size + 1 :]
        return tuple(list(accumulate(e, joined, initial=(0, -1))) for e in (leaves, leaves[::-1]))

    def _split(self, cells: int) -> tuple[int, int]:
        """The boxes that allow some of the cells, and those that refuse some."""
        if (cells ^ (cells << 1)).bit_count() > max(len(self._allowed), 2):
            return self._split_box_by_box(cells)
        some, each = 0, self.testing
        for start, stop in runs(cells):
            if start == 0:
                start, some, each = 1, some | self.allowing_missing, each & self.allowing_missing
            if start == 1 or stop == self._size:  # As for most tests, which have one bound.
                any_of, all_of = self._from_ends[start != 1][stop - start]
                some, each = some | any_of, each & all_of
                continue
            start, stop = start + self._size, stop + self._size
            while start < stop:
                if start & 1:
                    some, each = some | self._any[start], each & self._all[start]
                if stop & 1:
                    some, each = some | self._any[stop - 1], each & self._all[stop - 1]
                start, stop = (start + 1) >> 1, stop >> 1
        return some, self.testing ^ each

    def _split_box_by_box(self, cells: int) -> tuple[int, int]:
        """Quicker than the trees for scattered cells, such as a long set of categories."""
        some, refusing = self._elsewhere, 0
        for index, allowed in self._allowed.items():
            some |= bool(cells & allowed) << index
            refusing |= bool(cells & ~allowed) << index
        return some, refusing


class Search:
    """Questions about a fixed list of boxes, answered exactly within a budget of steps.

    >>> search = Search({0: 0b111}, [{0: 0b010}, {0: 0b100}])
    >>> search.find({}, avoid=0b11).region, search.find({0: 0b110}, avoid=0b11).cover
    ({0: 1}, 3)
    """

    def __init__(
        self, every: Mapping[int, int], boxes: Sequence[Box], theory: Theory | None = None
    ) -> None:
        self.every, self.boxes = every, boxes
        self.theory = theory if theory and theory.involved else None
        self.steps_left = MAX_STEPS + EXTRA_STEPS_PER_RULE * len(boxes)
        self.possible = sum(1 << index for index, box in enumerate(boxes) if all(box.values()))
        allowed: dict[int, dict[int, int]] = {axis: {} for axis in every}
        for index, box in enumerate(boxes):
            for axis, cells in box.items():
                allowed[axis][index] = cells
        self.axes = {axis: _AxisIndex(every[axis], allowed[axis], self.possible) for axis in every}
        involved = theory.involved if theory else ()
        self.refuges = {a: () if a in involved else each.refuges for a, each in self.axes.items()}

    def meeting(self, box: Box) -> int:
        """The boxes that overlap this one."""
        found = self.possible
        for axis, cells in box.items():
            found &= self.axes[axis].split(cells)[0]
        return found

    def axes_of(self, boxes: int) -> list[int]:
        """The axes that some of the boxes test, lowest first."""
        if boxes.bit_count() * _AXES_PER_BOX < len(self.axes):
            return sorted({axis for index in members(boxes) for axis in self.boxes[index]})
        return [axis for axis, index in self.axes.items() if index.testing & boxes]

    def inside(self, box: Box) -> int:
        """The boxes that lie wholly within this one."""
        found = self.possible
        for axis, cells in box.items():
            found &= ~self.axes[axis].split(self.every[axis] & ~cells)[0]
        return found

    def around(self, box: Box) -> int:
        """The boxes that hold all of this one."""
        refusing = 0
        for axis in self.axes:
            refusing |= self.refusing(box, axis)
        return self.possible & ~refusing

    def refusing(self, box: Box, axis: int) -> int:
        """The boxes that refuse some of this one's cells on an axis."""
        index = self.axes[axis]
        return index.split(box[axis])[1] if axis in box else index.limiting

    def find(self, box: Box, avoid: int, steps: int = MAX_STEPS_PER_QUESTION) -> Result:
        """A region of `box` that meets none of the boxes in `avoid`. Raises Undecided."""
        if not all(box.values()):
            return Result(None)
        run = _Run(self, dict(box), avoid & self.meeting(box))
        floor = max(self.steps_left - steps, 0)
        while self.steps_left > floor:
            if (result := run.step()) is not None:
                return result
        raise Undecided(OUT_OF_STEPS)


def _by_count(escapes: dict[int, int], alive: int) -> tuple[int, int, int]:
    """The boxes that can be escaped on no axis, on just one, and on just two."""
    once = twice = thrice = 0
    for boxes in escapes.values():
        thrice |= twice & boxes
        twice |= once & boxes
        once |= boxes
    return alive ^ once, once ^ twice, twice ^ thrice


class _Choice(NamedTuple):
    """How a run stood just before it chose."""

    region: Box
    alive: int
    escapes: dict[int, int]
    trail: int
    learned: int


class _Run:
    """A satisfiability search with unit propagation and conflict-driven learning.

    It narrows a `region` until no avoided box is `alive` in it. `escapes` has, for each axis, the
    boxes that some of the region's cells on it lie outside. Each dead end is learned as one more
    box to avoid, so that a chain of rules is refuted once, and not once for each path through it.
    """

    def __init__(self, search: Search, region: Box, alive: int) -> None:
        self.search, self.region, self.alive = search, region, alive
        self.escapes = {axis: search.refusing(region, axis) for axis in search.axes_of(alive)}
        self.choices: list[_Choice] = []
        # Each narrowing: the axis, its cells before, and the box that forced it, if one did.
        self.trail: list[tuple[int, int, int]] = []
        # Each learned box, with the given ones that it follows from.
        self.learned: list[tuple[Box, int]] = []
        self.learned_on: dict[int, list[tuple[int, int]]] = {}

    def _cells(self, axis: int) -> int:
        return self.region.get(axis, self.search.every[axis])

    def _box(self, index: int) -> tuple[Box, int]:
        given = self.search.boxes
        return (
            (given[index], 1 << index) if index < len(given) else self.learned[index - len(given)]
        )

    def step(self) -> Result | None:
        search, alive = self.search, self.alive
        self.escapes = {a: boxes for a, each in self.escapes.items() if (boxes := each & alive)}
        work = len(self.escapes) // _AXES_PER_STEP + len(self.learned) // _LEARNED_PER_STEP
        search.steps_left -= 1 + work
        none, one, two = _by_count(self.escapes, alive)
        if none:
            return self._learn(*self._box(none.bit_length() - 1))
        if self._take_free_escapes():
            return None
        if one:
            since = len(self.trail)
            self._take_only_escapes(one)
            if len(self.escapes) > _MANY_AXES:
                self._follow_narrowings(since)
            return None
        ruling = Ruling()
        if search.theory and (search.theory.is_eager or not alive):
            ruling = search.theory(self.region)
            search.steps_left -= ruling.steps
        if ruling.clash:
            return self._learn({axis: self._cells(axis) for axis in ruling.clash}, 0)
        if not alive and not ruling.split:
            return Result(self.region)
        axis, cells = ruling.split or self._best_split(two or alive)
        sizes = len(self.trail), len(self.learned)
        self.choices.append(_Choice(self.region.copy(), alive, self.escapes.copy(), *sizes))
        self._narrow(axis, cells)
        return None

    def _narrow(self, axis: int, cells: int, forced_by: int = -1) -> None:
        self.trail.append((axis, self._cells(axis), forced_by))
        self.region[axis] = cells = cells & self._cells(axis)
        meeting, refusing = self.search.axes[axis].split(cells)
        meeting |= -1 << len(self.search.boxes)
        for bit, allowed in self.learned_on.get(axis, ()):
            if not cells & allowed:
                meeting ^= bit
            elif cells & ~allowed:
                refusing |= bit
        self.alive &= meeting
        self.escapes[axis] = refusing

    def _learn(self, box: Box, basis: int) -> Result | None:
        """Go back from a dead end: a box that holds the region, and no row that is wanted.

        The box is resolved with those that forced the region into it, the latest first, until one
        axis alone has entered it since the last choice. With no choice left, there is no region.
        """
        box, choices = dict(box), self.choices
        while self.trail:
            axis, before, forced_by = self.trail.pop()
            if not before & ~box.get(axis, -1):
                continue
            while choices and choices[-1].trail > len(self.trail):
                choices.pop()
            if choices and self._is_within(choices[-1].region, box, but=axis):
                while len(choices) > 1 and self._is_within(choices[-2].region, box, but=axis):
                    choices.pop()
                self.learned.append((box, basis))
                self._resume(choices.pop())
                return None
            other, more = self._box(forced_by)
            box = intersect(box, other) | {axis: box[axis] | other[axis]}
            basis |= more
        return Result(None, basis)

    def _is_within(self, region: Box, box: Box, but: int) -> bool:
        every = self.search.every
        return not any(region.get(a, every[a]) & ~cells for a, cells in box.items() if a != but)

    def _resume(self, choice: _Choice) -> None:
        """Go back to before a choice, with all that has been learned since."""
        self.region, self.alive, self.escapes = choice.region, choice.alive, choice.escapes
        del self.trail[choice.trail :]
        first = len(self.search.boxes)
        for axis, cells in self.learned[-1][0].items():
            bit = 1 << first + len(self.learned) - 1
            self.learned_on.setdefault(axis, []).append((bit, cells))
        for index, (box, _) in enumerate(self.learned[choice.learned :], first + choice.learned):
            if all(self._cells(axis) & cells for axis, cells in box.items()):
                self.alive |= 1 << index
                for axis in (a for a, cells in box.items() if self._cells(a) & ~cells):
                    self.escapes[axis] = self.escapes.get(axis, 0) | 1 << index

    def _take_only_escapes(self, cornered: int) -> None:
        """Leave each cornered box by its one axis. Many on one axis cost a step each."""
        for axis in self.escapes:
            while boxes := self.escapes[axis] & cornered & self.alive:
                index = boxes.bit_length() - 1
                allowed = self._box(index)[0][axis]
                self._narrow(axis, ~allowed, index)
                self.search.steps_left -= bool(boxes & self.alive)

    def _follow_narrowings(self, at: int) -> None:
        """Leave the boxes that the trail has cornered since `at`, and those that this corners.

        Down a chain each forces the next, and a step for each would look at every axis.
        """
        search, start = self.search, at
        while at < len(self.trail):
            near = search.axes[self.trail[at][0]].testing & self.alive
            at += 1
            search.steps_left -= (at - start) % _NARROWINGS_PER_STEP == 0
            for index in members(near) if near.bit_count() <= _MOST_FOLLOWED else ():
                if self.alive >> index & 1:
                    box = search.boxes[index]
                    ways_out = [axis for axis, cells in box.items() if self._cells(axis) & ~cells]
                    if not ways_out:
                        return
                    if len(ways_out) == 1:
                        self._narrow(ways_out[0], ~box[ways_out[0]], index)

    def _take_free_escapes(self) -> bool:
        """Narrow an axis to one cell where that escapes every box that tests it: it cannot hurt.

        No dead end can then rest on the narrowing, so it needs no place on the trail.
        """
        before, refuges, given = self.alive, self.search.refuges, len(self.search.boxes)
        for axis, boxes in self.escapes.items():
            if (boxes := boxes & self.alive) and boxes.bit_length() <= given:
                for cell, allowing in refuges[axis]:
                    if not boxes & allowing and self._cells(axis) & cell:
                        self.region[axis] = cell
                        self.alive ^= boxes
                        break
        return self.alive != before

    def _axes_at_hand(self) -> list[int]:
        """Among many axes, those that share a box with the latest narrowing that left one open.

        Choices all over a chain would have to be made again after each dead end in one part of it.
        """
        search = self.search
        for axis, _, _ in reversed(self.trail) if len(self.escapes) > _MANY_AXES else ():
            if near := search.axes[axis].testing & self.alive:
                boxes = islice(members(near), _MOST_FOLLOWED)
                return [a for index in boxes for a in search.boxes[index] if self.escapes.get(a)]
        return []

    def _best_split(self, tight: int) -> tuple[int, int]:
        """An axis that many of the tightest boxes test, and the cells on it to try first."""
        escapes = self.escapes
        axis = max(
            self._axes_at_hand() or escapes,
            key=lambda a: 8 * (escapes[a] & tight).bit_count() + escapes[a].bit_count(),
        )
        boxes, cells, split = escapes[axis], self._cells(axis), self.search.axes[axis].split
        surviving = boxes & self.search.axes[axis].allowing_missing
        if cells & MISSING and 3 * surviving.bit_count() < boxes.bit_count():
            return axis, MISSING

        def progress(part: int) -> int:
            meeting, refusing = split(part)
            held, gone = boxes & ~refusing, boxes & ~meeting
            return 1 + 4 * (held & tight).bit_count() + held.bit_count() + gone.bit_count()

        tried = islice(members(boxes & tight or boxes), _SPLITS_TRIED)
        parts = [cells & ~self._box(index)[0][axis] for index in tried]
        return axis, max(parts, key=lambda part: progress(part) * progress(cells ^ part))
