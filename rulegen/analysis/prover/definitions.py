"""Searching with the definitions of lists and ORs, without following a long chain each time."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property, reduce
from graphlib import TopologicalSorter
from operator import or_

from rulegen.analysis.prover.axes import MISSING, members
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.nodes import Column, Literal, operands_of
from rulegen.analysis.prover.search import FEW_STEPS, Box, Result, Search, Undecided
lazy from rulegen.analysis.prover.gaps import stopped_by_gaps

FEW_DEFINITIONS = 40  # About five short lists. Searching so few is as quick as any shortcut.
_MOST_ROUNDS = 8  # A list that hands on another is three definitions away from it.
_WITNESSES_KEPT = 8


class Definitions:
    """The boxes that define nodes, from the `first` on, each given with its node.

    A question about the last of n lists rests on all of them, and `check` asks a few for each. So
    it is first put with only the nearest definitions. If that leaves no region, there is none.
    Otherwise the lists further down are filled in from *witnesses*: regions, found for earlier
    questions, in which those lists have the values wanted now.
    """

    def __init__(
        self,
        graph: Graph,
        search: Search,
        computed: Set[int],
        definitions: Sequence[tuple[int, Sequence[Literal]]],
        first: int,
    ) -> None:
        self.graph, self.search, self._computed = graph, search, computed
        self._first = first
        own: dict[int, int] = defaultdict(int)
        sources = {at: set(operands_of(node)) for at, node in enumerate(graph.nodes)}
        for index, (number, literals) in enumerate(definitions, first):
            own[number] |= 1 << index
            sources[number].update(each.node for each in literals if each.node != number)
        self._own, needs = dict(own), own
        self._reads = {at: isinstance(node, Column) << at for at, node in enumerate(graph.nodes)}
        self._order = list(TopologicalSorter(sources).static_order()) if definitions else []
        for number in self._order:
            for sets in (needs, self._reads):
                sets[number] |= _union(sets, sources[number])
        # For each axis that has any, the definitions of its node and of all that it rests on.
        self._needs = {number: needs[number] for number in search.axes if needs[number]}
        # Arithmetic, such as a sum of points, chooses badly on a node without its definition.
        involved = search.theory.involved if search.theory else frozenset()
        self._deferrable = ~_union(self._own, involved & self._own.keys())
        self._witnesses = {number: deque[Box](maxlen=_WITNESSES_KEPT) for number in self._own}

    def find(self, box: Box, avoid: int, **limit: int) -> Result:
        """As `Search.find`, with the definitions that the question depends on."""
        tested = self._tested(box, avoid)
        if self._are_few(needed := _union(self._needs, tested)):
            return self.search.find(box, avoid | needed, **limit)
        # Few rules match a row with gaps, so most are escaped at once by leaving out the inputs
        # that only they read.
        spare = _union(self._reads, tested) & ~_union(self._reads, box)
        if gaps := dict.fromkeys(members(spare), MISSING):
            with suppress(Undecided):
                if (result := self._with_gaps(box, gaps, avoid, limit)).region is not None:
                    return result
        with suppress(Undecided):
            return self._by_witnesses(box, avoid, limit)
        return self.search.find(box, avoid | needed, **limit)

    def _tested(self, box: Box, avoid: int) -> set[int]:
        """The axes of a question that rest on definitions."""
        tested = self._needs.keys() & box.keys()
        if rivals := avoid and self._needs and avoid & self.search.meeting(box):
            tested |= self._needs.keys() & self.search.axes_of(rivals)
        return tested

    def _are_few(self, needed: int) -> bool:
        return (needed & self._deferrable).bit_count() <= FEW_DEFINITIONS

    @cached_property
    def _stopped(self) -> dict[int, int]:
        return stopped_by_gaps(self.graph, self.search, self._own, self._order, self._first)

    def _with_gaps(self, box: Box, gaps: Box, avoid: int, limit: Mapping[str, int]) -> Result:
        """The boxes that a gap stops are left out, and so are their definitions.

        No row of the region is in one of them, though the region's cells may not show that.
        """
        avoid &= ~_union(self._stopped, gaps)
        if self._are_few(needed := _union(self._needs, self._tested(box, avoid))):
            return self.search.find(box | gaps, avoid | needed, FEW_STEPS)
        return self._by_witnesses(box | gaps, avoid, limit)

    def _by_witnesses(self, box: Box, avoid: int, limit: Mapping[str, int]) -> Result:
        """Each round brings in the definitions of the nodes that no witness fitted.

        A node that the region leaves free needs none, since any value of it will do.
        """
        followed: set[int] = set()
        region = box
        for _ in range(_MOST_ROUNDS):
            near = avoid | _union(self._own, followed)
            result = self.search.find(region, near, FEW_STEPS)
            if result.region is None and followed:  # The last round chose too freely.
                result = self.search.find(box, near, FEW_STEPS)
            if result.region is None:
                return result
            found, unfitted = self._filled_in(region := result.region, followed)
            if not unfitted:
                break
            followed |= unfitted
        else:  # The rest of the chain is searched once, which leaves witnesses for next time.
            rest = _union(self._needs, self._own.keys() & region.keys())
            found = self.search.find(region, rest, **limit).region
        if found is None:
            raise Undecided("the nearest definitions led to a dead end")
        self._remember(found, followed)
        return Result(found)

    def _filled_in(self, start: Box, followed: Set[int]) -> tuple[Box | None, set[int]]:
        """A region with a witness for each node that is not followed, or else those with none."""
        region = dict(start)
        below = sorted(self._own.keys() & region.keys() - followed, reverse=True)
        if unfitted := {number for number in below if not self._fit(region, number)}:
            return None, unfitted
        # Arithmetic may refuse what the witnesses brought, or need more lists settled.
        if (found := self.search.find(region, 0, FEW_STEPS).region) is None:
            computed = _union(self._reads, self._computed & region.keys())
            return None, {number for number in below if self._reads[number] & computed}
        return found, self._own.keys() & found.keys() - region.keys() - followed

    def _fit(self, region: Box, number: int) -> bool:
        """Narrow a region to the first witness of a node that overlaps it, if one does."""
        for witness in self._witnesses[number]:
            shared = {axis: region[axis] & witness[axis] for axis in witness.keys() & region.keys()}
            if all(shared.values()):
                region |= witness
                region |= shared
                return True
        return False

    def _remember(self, region: Box, numbers: set[int]) -> None:
        axes = self.search.axes
        for number in numbers & region.keys():
            needs = self._needs[number]
            witness = {axis: cells for axis, cells in region.items() if axes[axis].testing & needs}
            self._witnesses[number].appendleft(witness)


def _union(sets: Mapping[int, int], numbers: Iterable[int]) -> int:
    return reduce(or_, map(sets.__getitem__, numbers), 0)
