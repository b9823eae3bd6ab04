"""The space of all rows that one or two rule bases can meet, and their rules as boxes in it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from operator import or_

from rulegen.analysis.prover.axes import MISSING, Axis, ListedAxis, OrderedAxis
from rulegen.analysis.prover.search import Box, Search, Undecided, box_of, intersect
from rulegen.model import (
    ColumnCondition,
    Condition,
    Input,
    Interval,
    Kind,
    Member,
    Missing,
    Range,
    RuleBase,
    Term,
    Value,
)
from rulegen.model.pending import require_plain_list

MAX_CELLS_TIMES_RULES = 1_000_000_000
FEW_STEPS = 500


class SumAxis(OrderedAxis):
    """A weighted sum, taken for an input of its own, with a last cell for NaN.

    That allows more than real rows can do, so a region that is empty here is truly empty, and
    one that is not needs a real row to confirm it.
    """

    def __init__(self, terms: Sequence[Term], rule_base: RuleBase, spans: list[Interval]) -> None:
        super().__init__(Kind.NUMBER, spans)
        self.terms, self.rule_base = terms, rule_base
        self.not_a_number = self.every + 1

    def cell(self, value: Value | None) -> int:
        return super().cell(value) if value == value else self.not_a_number


def terms_key(terms: Sequence[Term], rule_base: RuleBase) -> Hashable:
    """Equal for sums that are equal on every row, whichever rule base reads it."""
    return tuple((term, frozenset(rule_base.inputs_by_name[term.input].markers)) for term in terms)


class Space:
    """Axes for the rule bases' used inputs and weighted sums, and a search over their rules.

    The boxes are each rule base's `all_rules` in turn, then the states that no row can be in.
    Raises Undecided if the rule bases disagree on an input's kind, or are too large.
    """

    def __init__(self, *rule_bases: RuleBase) -> None:
        for rule_base in rule_bases:
            require_plain_list(rule_base, "the prover")
        self.inputs: dict[str, int] = {}
        self.sums: dict[int, SumAxis] = {}
        self.axes: list[Axis] = []
        self._sum_numbers: dict[Hashable, int] = {}
        self._add_inputs(rule_bases)
        self._add_sums(rule_bases)
        self.every = [axis.every for axis in self.axes]
        for number, axis in self.sums.items():
            self.every[number] |= axis.not_a_number
        self._refuse_too_large(sum(len(each.all_rules) for each in rule_bases))
        self._missing = {
            id(each): self.listed(each.name, each.markers) | MISSING
            for rule_base in rule_bases
            for each in rule_base.used_inputs
        }
        boxes = [self.box(rule.conditions, each) for each in rule_bases for rule in each.all_rules]
        impossible = list(self._impossible_boxes())
        self._impossible = ((1 << len(impossible)) - 1) << len(boxes)
        self.boxes = boxes + impossible
        self.search = Search(self.every, self.boxes)
        self.usual = self._usual_cells(rule_bases)

    def _add_inputs(self, rule_bases: Sequence[RuleBase]) -> None:
        declared: dict[str, list[Input]] = defaultdict(list)
        named: dict[str, list[Value]] = defaultdict(list)
        spans: dict[str, list[Interval]] = defaultdict(list)
        for rule_base in rule_bases:
            for each in rule_base.used_inputs:
                declared[each.name].append(each)
                named[each.name] += each.markers
            for condition in _conditions(rule_base):
                if isinstance(condition, Member):
                    named[condition.input] += condition.values
                elif isinstance(condition, Range) and not condition.terms:
                    spans[condition.input].append(condition.interval)
        for name, (first, *others) in declared.items():
            for other in others:
                if other.kind is not first.kind:
                    raise Undecided(
                        f"{name} is a {first.kind} in one and a {other.kind} in the other; "
                        f"--types {name}=... sets its type in hand-written SQL"
                    )
            self.inputs[name] = len(self.axes)
            if first.kind in (Kind.CATEGORY, Kind.BOOLEAN):
                known = [category for each in declared[name] for category in each.categories]
                self.axes.append(ListedAxis(first.kind, named[name], known))
            else:
                self.axes.append(OrderedAxis(first.kind, spans[name], named[name]))

    def _add_sums(self, rule_bases: Sequence[RuleBase]) -> None:
        found: dict[Hashable, tuple[Sequence[Term], RuleBase, list[Interval]]] = {}
        for rule_base in rule_bases:
            for test in _conditions(rule_base):
                if isinstance(test, Range) and test.terms:
                    key = terms_key(test.terms, rule_base)
                    found.setdefault(key, (test.terms, rule_base, []))[2].append(test.interval)
        for key, parts in found.items():
            number = self._sum_numbers[key] = len(self.axes)
            self.sums[number] = SumAxis(*parts)
            self.axes.append(self.sums[number])

    def _refuse_too_large(self, rules: int) -> None:
        cells = sum(every.bit_length() for every in self.every)
        if cells * rules > MAX_CELLS_TIMES_RULES:
            raise Undecided(f"{rules:,} rules with {cells:,} thresholds and values are too many")

    def _impossible_boxes(self) -> Iterator[Box]:
        """A sum is missing exactly when an input with no fill is."""
        for number, axis in self.sums.items():
            absent = self._unfilled(axis)
            for each, cells in absent.items():
                yield {each: cells, number: self.every[number] ^ MISSING}
            yield {number: MISSING} | {a: self.every[a] ^ cells for a, cells in absent.items()}

    def _usual_cells(self, rule_bases: Sequence[RuleBase]) -> Box:
        """All but missing values, their markers, and categories outside an input's known list."""
        usual = {number: axis.every & ~axis.odd for number, axis in enumerate(self.axes)}
        for rule_base in rule_bases:
            for each in rule_base.used_inputs:
                usual[self.inputs[each.name]] &= ~self.missing(each)
        return usual

    def missing(self, declared: Input) -> int:
        """The cells that a used input reads as missing."""
        return self._missing[id(declared)]

    def without(self, declared: Input) -> Box:
        """The rows on which a used input is missing, and so is each sum that cannot fill it."""
        own = self.inputs[declared.name]
        sums = {
            number: MISSING for number, axis in self.sums.items() if own in self._unfilled(axis)
        }
        return {own: self.missing(declared)} | sums

    def with_terms(self, box: Box) -> Box:
        """The box less the rows that lack an input of a sum which it needs to be present."""
        for number in self.sums.keys() & box.keys():
            if not box[number] & MISSING:
                absent = self._unfilled(self.sums[number])
                box = intersect(box, {a: self.every[a] ^ cells for a, cells in absent.items()})
        return box

    def _unfilled(self, axis: SumAxis) -> Box:
        """The missing cells of each input that leaves a sum missing."""
        return {
            self.inputs[term.input]: self.missing(axis.rule_base.inputs_by_name[term.input])
            for term in axis.terms
            if term.fill is None
        }

    def listed(self, name: str, values: Iterable[Value]) -> int:
        axis = self.axes[self.inputs[name]]
        return reduce(or_, map(axis.cell, values), 0)

    def cells(self, condition: Condition, rule_base: RuleBase) -> tuple[int, int]:
        """The axis that a condition tests, and the cells that pass it."""
        assert isinstance(condition, ColumnCondition)
        if isinstance(condition, Range) and condition.terms:
            number = self._sum_numbers[terms_key(condition.terms, rule_base)]
            return number, self.sums[number].within(condition.interval) | condition.or_missing
        number = self.inputs[condition.input]
        axis, missing = self.axes[number], self.missing(rule_base.inputs_by_name[condition.input])
        if isinstance(condition, Missing):
            return number, axis.every ^ missing if condition.negated else missing
        if isinstance(condition, Member):
            passing = self.listed(condition.input, condition.values)
            passing ^= axis.every if condition.negated else 0
        else:
            assert isinstance(axis, OrderedAxis)
            passing = axis.within(condition.interval)
        return number, passing | missing if condition.or_missing else passing & ~missing

    def box(self, conditions: Iterable[Condition], rule_base: RuleBase) -> Box:
        return box_of(self.cells(condition, rule_base) for condition in conditions)

    def find(self, box: Box, avoid: int = 0, **limit: int) -> Box | None:
        """A region of the box that none of the rules in `avoid` match. Raises Undecided."""
        return self.search.find(box, avoid | self._impossible, **limit).region

    def usual_part(self, box: Box, avoid: int) -> Box | None:
        """As `find`, with no value missing or unknown; None too if that takes a long search."""
        with suppress(Undecided):
            return self.find(intersect(box, self.usual), avoid, steps=FEW_STEPS)
        return None

    def cover(self, box: Box, avoid: int) -> int:
        """Some of the rules in `avoid`, none needless, that leave nothing of a covered box."""
        found = self.search.find(box, avoid | self._impossible).cover
        return self.search.smallest_cover(box, found) & ~self._impossible


def _conditions(rule_base: RuleBase) -> Iterator[Condition]:
    return (condition for rule in rule_base.rules for condition in rule.conditions)
