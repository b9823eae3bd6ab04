"""Finding a part of one box that lies outside many others.

A box maps axes to the cells that it allows; an absent axis allows all. A set of boxes is an int
with one bit for each, so that one step of the search looks at all of them at once.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache, reduce
from itertools import accumulate, islice
from operator import or_, xor
from typing import NamedTuple, Protocol

from rulegen.analysis.prover.axes import MISSING, members, runs

Box = dict[int, int]

MAX_STEPS_PER_QUESTION = 100_000
MAX_STEPS = 1_000_000
EXTRA_STEPS_PER_RULE = 200
_AXES_PER_STEP = 20  # A step looks at every axis in play, and past so many that is most of it.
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
        box[axis] = box.get(axis, cells) & cells
    return box


def intersect(box: Box, other: Box) -> Box:
    return box | {axis: cells & box.get(axis, cells) for axis, cells in other.items()}


class _AxisIndex:
    """Which boxes allow any, and which allow all, of a set of cells: two segment trees."""

    def __init__(self, every: int, allowed: dict[int, int], boxes: int) -> None:
        self._size, self._allowed = every.bit_length(), allowed
        toggles = [0] * (self._size + 1)
        self.testing = 0
        for index, cells in allowed.items():
            self.testing |= 1 << index
            for edge in members(cells ^ (cells << 1)):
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
        self.limiting = self._split(every)[1]
        self.split = lru_cache(maxsize=_SPLITS_REMEMBERED)(self._split)

    def _split(self, cells: int) -> tuple[int, int]:
        """The boxes that allow some of the cells, and those that refuse some."""
        if (cells ^ (cells << 1)).bit_count() > max(len(self._allowed), 2):
            return self._split_box_by_box(cells)
        some, each = 0, self.testing
        for start, stop in runs(cells):
            start, stop = start + self._size, stop + self._size
            while start < stop:
                if start & 1:
                    some, each = some | self._any[start], each & self._all[start]
                if stop & 1:
                    some, each = some | self._any[stop - 1], each & self._all[stop - 1]
                start, stop = (start + 1) >> 1, stop >> 1
        return some, self.testing & ~each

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
        self.involved = theory.involved if theory else frozenset()
        self.steps_left = MAX_STEPS + EXTRA_STEPS_PER_RULE * len(boxes)
        self.possible = sum(1 << index for index, box in enumerate(boxes) if all(box.values()))
        allowed: dict[int, dict[int, int]] = {axis: {} for axis in every}
        for index, box in enumerate(boxes):
            for axis, cells in box.items():
                allowed[axis][index] = cells
        self.axes = {axis: _AxisIndex(every[axis], allowed[axis], self.possible) for axis in every}

    def meeting(self, box: Box) -> int:
        """The boxes that overlap this one."""
        found = self.possible
        for axis, cells in box.items():
            found &= self.axes[axis].split(cells)[0]
        return found

    def inside(self, box: Box) -> int:
        """The boxes that lie wholly within this one."""
        found = self.possible
        for axis, cells in box.items():
            found &= ~self.axes[axis].split(self.every[axis] & ~cells)[0]
        return found

    def around(self, box: Box) -> int:
        """The boxes that hold all of this one."""
        refusing = 0
        for axis, index in self.axes.items():
            refusing |= index.split(box[axis])[1] if axis in box else index.limiting
        return self.possible & ~refusing

    def find(self, box: Box, avoid: int, steps: int = MAX_STEPS_PER_QUESTION) -> Result:
        """A region of `box` that meets none of the boxes in `avoid`. Raises Undecided.

        This is a satisfiability search with unit propagation and backjumping. Each narrowing
        records what it rests on: boxes in the low bits, and choices in the bits above them.
        """
        if not all(box.values()):
            return Result(None)
        state = _State(self, dict(box), {}, avoid & self.meeting(box))
        choices: list[tuple[_State, int, int]] = []
        first_choice = len(self.boxes)
        floor = max(self.steps_left - steps, 0)
        while self.steps_left > floor:
            escapes = state.escapes()
            self.steps_left -= 1 + len(escapes) // _AXES_PER_STEP
            none, one, two = _by_count(escapes, state.alive)
            if not none and state.take_free_escapes(escapes):
                continue
            if not none and one:
                state.take_only_escapes(escapes, one)
                continue
            ruling = Ruling()
            if not none and self.theory and (self.theory.is_eager or not state.alive):
                ruling = self.theory(state.region)
                self.steps_left -= ruling.steps
            if none or ruling.clash:
                grounds = state.grounds(none.bit_length() - 1) if none else 0
                grounds = reduce(or_, (state.causes.get(each, 0) for each in ruling.clash), grounds)
                depth = (grounds >> first_choice).bit_length() - 1
                if depth < 0:
                    return Result(None, grounds)
                state, axis, cells = choices[depth]
                del choices[depth:]
                state.narrow(axis, ~cells, grounds ^ (1 << first_choice + depth))
            elif ruling.split or state.alive:
                axis, cells = ruling.split or state.best_split(escapes, two or state.alive)
                choices.append((state.copy(), axis, cells))
                state.narrow(axis, cells, 1 << first_choice + len(choices) - 1)
            else:
                return Result(state.region)
        raise Undecided(OUT_OF_STEPS)


def _by_count(escapes: dict[int, int], alive: int) -> tuple[int, int, int]:
    """The boxes that can be escaped on no axis, on just one, and on just two."""
    once = twice = thrice = 0
    for boxes in escapes.values():
        thrice |= twice & boxes
        twice |= once & boxes
        once |= boxes
    return alive ^ once, once ^ twice, twice ^ thrice


class _State:
    """A region being narrowed, and the avoided boxes that still overlap it."""

    __slots__ = ("alive", "causes", "refusing", "region", "search")

    def __init__(
        self,
        search: Search,
        region: Box,
        causes: dict[int, int],
        alive: int,
        refusing: dict[int, int] | None = None,
    ) -> None:
        self.search, self.region, self.causes, self.alive = search, region, causes, alive
        if refusing is None:
            axes = search.axes if alive else {}
            refusing = {
                axis: index.split(region.get(axis, search.every[axis]))[1]
                for axis, index in axes.items()
                if index.testing & alive
            }
        self.refusing = refusing

    def copy(self) -> _State:
        return _State(
            self.search, self.region.copy(), self.causes.copy(), self.alive, self.refusing.copy()
        )

    def cells(self, axis: int) -> int:
        return self.region.get(axis, self.search.every[axis])

    def escapes(self) -> dict[int, int]:
        """For each axis, the boxes that some of the region's cells on it lie outside."""
        alive = self.alive
        self.refusing = {a: boxes for a, each in self.refusing.items() if (boxes := each & alive)}
        return self.refusing

    def narrow(self, axis: int, cells: int, cause: int) -> None:
        self.region[axis] = cells = cells & self.cells(axis)
        self.causes[axis] = self.causes.get(axis, 0) | cause
        meeting, self.refusing[axis] = self.search.axes[axis].split(cells)
        self.alive &= meeting

    def grounds(self, index: int, but: int = -1) -> int:
        """A box, and all that made the region fall within it on its axes, `but` one."""
        found = 1 << index
        for axis in self.search.boxes[index]:
            if axis != but:
                found |= self.causes.get(axis, 0)
        return found

    def take_only_escapes(self, escapes: dict[int, int], cornered: int) -> None:
        """Leave each cornered box by its one axis. Many on one axis cost a step each."""
        for axis in escapes:
            while boxes := self.refusing[axis] & cornered & self.alive:
                index = boxes.bit_length() - 1
                cells = self.search.boxes[index][axis]
                self.narrow(axis, ~cells, self.grounds(index, but=axis))
                self.search.steps_left -= bool(boxes & self.alive)

    def take_free_escapes(self, escapes: dict[int, int]) -> bool:
        """Narrow an axis to one cell where that escapes every box that tests it: it cannot hurt."""
        before, search = self.alive, self.search
        for axis, boxes in escapes.items():
            if axis not in search.involved and (boxes := boxes & self.alive):
                for cell, allowing in search.axes[axis].refuges:
                    if not boxes & allowing and self.cells(axis) & cell:
                        self.region[axis] = cell
                        self.alive ^= boxes
                        break
        return self.alive != before

    def best_split(self, escapes: dict[int, int], tight: int) -> tuple[int, int]:
        """An axis that many of the tightest boxes test, and the cells on it to try first."""
        axis = max(
            escapes, key=lambda a: 8 * (escapes[a] & tight).bit_count() + escapes[a].bit_count()
        )
        boxes, cells, split = escapes[axis], self.cells(axis), self.search.axes[axis].split
        surviving = boxes & self.search.axes[axis].allowing_missing
        if cells & MISSING and 3 * surviving.bit_count() < boxes.bit_count():
            return axis, MISSING

        def progress(part: int) -> int:
            meeting, refusing = split(part)
            held, gone = boxes & ~refusing, boxes & ~meeting
            return 1 + 4 * (held & tight).bit_count() + held.bit_count() + gone.bit_count()

        tried = islice(members(boxes & tight or boxes), _SPLITS_TRIED)
        parts = [cells & ~self.search.boxes[index][axis] for index in tried]
        return axis, max(parts, key=lambda part: progress(part) * progress(cells ^ part))
