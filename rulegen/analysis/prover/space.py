"""The space of all rows that some rule bases can meet, and their rules as boxes in it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice

from rulegen.analysis.prover.axes import MISSING, Axis, ListedAxis, OrderedAxis, members
from rulegen.analysis.prover.definitions import Definitions
from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.intervals import Intervals
from rulegen.analysis.prover.nodes import (
    Affix,
    Column,
    First,
    Flag,
    Literal,
    Operation,
    Total,
)
from rulegen.analysis.prover.search import (
    FEW_STEPS,
    Box,
    Result,
    Search,
    Undecided,
    box_of,
    intersect,
)
from rulegen.analysis.prover.texts import affix_definitions, equality_definitions
from rulegen.model import Interval, Kind, Member, Missing, Range, RuleBase, Substring, Value

MAX_CELLS_TIMES_RULES = 1_000_000_000
_MOST_MADE_USUAL = 50  # Each takes a search, and only makes an example easier to read.
_STEPS_TO_MAKE_USUAL = 5 * FEW_STEPS


class Space:
    """An axis for each node that is tested, under its number, and a search over some boxes.

    The boxes are each rule base's `all_rules` in turn, then one for each of the `more` sets of
    literals, then the graph's definitions. `cells` takes any literal among these, or in `also`.
    Encodings must share a graph. Raises Undecided if an input has two kinds, or all is too large.
    """

    def __init__(
        self,
        *rule_bases: RuleBase | Encoding,
        more: Iterable[Sequence[Literal]] = (),
        also: Iterable[Literal] = (),
    ) -> None:
        graph = next((each.graph for each in rule_bases if isinstance(each, Encoding)), Graph())
        self.graph = graph
        self.encodings = [e if isinstance(e, Encoding) else Encoding(graph, e) for e in rule_bases]
        wanted: list[Sequence[Literal]] = [
            each.literals(rule.conditions)
            for each in self.encodings
            for rule in each.rule_base.all_rules
        ]
        wanted += more
        tested = [*chain(*wanted), *also]
        graph.finish()
        self.inputs = {n.name: at for at, n in enumerate(graph.nodes) if isinstance(n, Column)}
        self.named: dict[int, dict[Value, None]] = defaultdict(dict)
        self._spans: dict[int, list[Interval]] = defaultdict(list)
        definitions = self._definitions(tested)
        self.axes = {number: self._axis(number) for number in sorted(self._spans)}
        self.every = {number: axis.every for number, axis in self.axes.items()}
        cells = sum(every.bit_length() for every in self.every.values())
        if cells * (len(wanted) + len(definitions)) > MAX_CELLS_TIMES_RULES:
            raise Undecided(
                f"{len(wanted):,} rules with {cells:,} thresholds and values are too many"
            )
        self._cells: dict[Literal, int] = {}
        self.boxes = [self.box(each) for each in chain(wanted, (d for _, d in definitions))]
        self.intervals = Intervals(graph, self.axes, self.cells)
        self.search = Search(self.every, self.boxes, self.intervals)
        computed = self.intervals.computed.keys()
        self.definitions = Definitions(graph, self.search, computed, definitions, len(wanted))
        self.usual = self._usual_cells()
        self._last: tuple[Box, int, Result] | None = None

    def _definitions(self, tested: list[Literal]) -> list[tuple[int, Sequence[Literal]]]:
        """Each with the node that it defines. All that is tested is noted on the way."""
        graph = self.graph
        found = [(number, each) for number, own in graph.definitions.items() for each in own]
        for name, number in self.inputs.items():
            markers = tuple(marker for each in graph.declared[name] for marker in each.markers)
            tested.append(Literal(number, Member("", markers)))
        totals = (node for node in graph.nodes if isinstance(node, Total))
        tested += (literal for total in totals for literal, _ in total.points)
        self._note(chain(tested, *(literals for _, literals in found)))
        for make in (equality_definitions, affix_definitions):
            found += (more := list(make(graph, self.named)))
            self._note(chain(*(literals for _, literals in more)))
        return found

    def _note(self, literals: Iterable[Literal]) -> None:
        for literal in literals:
            spans = self._spans[literal.node]
            match literal.test:
                case Range(_, interval):
                    spans.append(interval)
                case Member(_, values):
                    self.named[literal.node].update(dict.fromkeys(values))
                case Substring(_, _, text):
                    self.named[literal.node][text] = None

    def _axis(self, number: int) -> Axis:
        kind, named = self.graph.kinds[number], self.named.get(number, {})
        match self.graph.nodes[number]:
            case Flag():
                return ListedAxis([True] if number else [])
            case First(rules):
                return ListedAxis(range(1, len(rules)))
            case Affix():
                return ListedAxis(["", *named])
            case Column() if kind is Kind.BOOLEAN:
                return ListedAxis([False, True])
            case Column(name) if kind is Kind.CATEGORY:
                known = [text for each in self.graph.declared[name] for text in each.categories]
                return ListedAxis.of_categories(named, known)
        return OrderedAxis(kind or Kind.NUMBER, self._spans[number], named)

    def _usual_cells(self) -> Box:
        """For each input, all but missing values, markers, and categories outside a known list."""
        usual = {}
        for name, number in self.inputs.items():
            axis = self.axes[number]
            markers = (marker for each in self.graph.declared[name] for marker in each.markers)
            usual[number] = axis.every & ~axis.odd & ~axis.cells(markers)
        return usual

    @cached_property
    def is_simple(self) -> bool:
        """Whether only inputs are tested, so that any box which is not empty holds some row."""
        return len(self.axes.keys() - {0}) == len(self.inputs)

    @cached_property
    def is_exact(self) -> bool:
        """Whether every region that `find` gives holds some row."""
        return not any(isinstance(self.graph.nodes[number], Operation) for number in self.axes)

    def cells(self, literal: Literal) -> int:
        """The cells of its node's axis that pass a literal."""
        if (found := self._cells.get(literal)) is None:
            axis = self.axes[literal.node]
            found = self._passing(literal, axis) ^ (axis.every if literal.is_opposite else 0)
            self._cells[literal] = found
        return found

    def _passing(self, literal: Literal, axis: Axis) -> int:
        match literal.test, axis:
            case int(cells), _:
                return cells
            case Range(_, interval), OrderedAxis():
                passing = axis.within(interval)
            case Member(_, values, negated), _:
                passing = axis.cells(values) ^ (axis.every if negated else 0)
            case Substring() as test, ListedAxis():
                passing = axis.cells(filter(test.accepts, axis.values))
            case Missing(), _:
                passing = 0
            case test, _:
                raise TypeError(f"{test} does not fit its axis")
        missing = MISSING | axis.cells(literal.markers)
        return passing | missing if literal.or_missing else passing & ~missing

    def box(self, literals: Iterable[Literal]) -> Box:
        return box_of((literal.node, self.cells(literal)) for literal in literals)

    def solve(self, box: Box, avoid: int = 0, **limit: int) -> Result:
        """As `Search.find`, with the definitions that the question depends on.

        The last answer is kept, since callers ask whether there is a row, and then for the row.
        """
        if self._last is None or self._last[:2] != (box, avoid):
            region, cover = self.definitions.find(box, avoid, **limit)
            self._last = dict(box), avoid, Result(region, cover & avoid)
        return self._last[2]

    def find(self, box: Box, avoid: int = 0, **limit: int) -> Box | None:
        """A region of the box that none of the rules in `avoid` match. Raises Undecided."""
        return self.solve(box, avoid, **limit).region

    def usual_part(self, box: Box, avoid: int) -> Box | None:
        """As `find`, with few values missing or unknown; None too if that takes a long search."""

        def within(part: Box) -> Box | None:
            with suppress(Undecided):
                return self.find(part, avoid, steps=FEW_STEPS + len(self.axes))
            return None

        numbers = {number: self.every[number] ^ MISSING for number in self.intervals.computed}
        if (found := within(intersect(box, self.usual | numbers))) is not None or self.is_simple:
            return found
        if (found := within(box)) is not None:
            floor = self.search.steps_left - _STEPS_TO_MAKE_USUAL
            for number, cells in islice((self.usual | numbers).items(), _MOST_MADE_USUAL):
                if self.search.steps_left < floor:
                    break
                narrower = intersect(box, {number: cells})
                is_usual = not found.get(number, self.every[number]) & ~cells
                if (better := found if is_usual else within(narrower)) is not None:
                    box, found = narrower, better
        return found

    def cover(self, box: Box, avoid: int) -> int:
        """Some of the rules in `avoid`, none needless, that leave nothing of a covered box."""
        cover = self.solve(box, avoid).cover
        for index in reversed(list(members(cover))):
            if cover >> index & 1:
                region, smaller = self.solve(box, cover ^ (1 << index))
                cover = smaller if region is None else cover
        return cover
