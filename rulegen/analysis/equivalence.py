"""Proving that two rule bases give the same answer on every row, or finding rows that differ."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice, starmap, takewhile
from typing import Any

from rulegen.analysis.prover.axes import lowest, members
from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.lists import below, groups, takers
from rulegen.analysis.prover.rows import rows_of
from rulegen.analysis.prover.search import FEW_STEPS, Box, Undecided, intersect
from rulegen.analysis.prover.space import Space
from rulegen.model import Label, RuleBase, Value
from rulegen.model.risk import printed_risks
from rulegen.model.scalar import Row, as_read, score
from rulegen.model.validation import label_key

_UNCONFIRMED = "the arithmetic differs, and no row was found that tells the two apart"
_MOST_VALUES_MATCHED = 50  # Each takes a pass over both files.
_STEPS_FOR_A_VALUE = 20_000
_ROWS_TRIED = 20


@dataclass(frozen=True)
class Example:
    """A row on which two rule bases differ. It has every input, those of its two rules first.

    The risks are those of the two rules or scores, if both files have one positive class.
    """

    row: dict[str, Value | None]
    old_rule: str
    old_outcome: Label | None
    new_rule: str
    new_outcome: Label | None
    old_risk: float | None = None
    new_risk: float | None = None


@dataclass(frozen=True)
class Proof:
    """The examples found, and why the search was incomplete if it was. Neither: equivalent."""

    examples: tuple[Example, ...] = ()
    doubt: str | None = None


def risks_to_compare(old: RuleBase, new: RuleBase) -> tuple[list[float | None], ...]:
    """The risk of each old and each new rule. Those of different classes cannot be compared."""
    is_alike = label_key(old.positive) == label_key(new.positive)
    return tuple(
        printed_risks(each) if is_alike and not each.scorecard else [None] * len(each.all_rules)
        for each in (old, new)
    )


def compare(old: RuleBase, new: RuleBase, most: int) -> Proof:
    """Up to `most` examples, each from another pair of rules."""
    found: list[Example] = []
    try:
        comparison = _Comparison(old, new)
    except Undecided as limit:
        return Proof(doubt=str(limit))
    # The old rules take turns, so that the examples do not all come from the first.
    turns: Iterable[Iterator[Example]] = starmap(comparison.examples, comparison.suspects())
    while turns:
        waiting = []
        for examples in turns:
            if example := next(examples, None):
                found.append(example)
                if len(found) == most:
                    return Proof(tuple(found))
                waiting.append(examples)
        turns = waiting
    more = (each for each in comparison.computed_examples() if each not in found)
    found += islice(more, most - len(found))
    return Proof(tuple(found), comparison.doubt)


def _encoded(old: RuleBase, new: RuleBase, same: Iterable[str]) -> tuple[Encoding, Encoding]:
    """Both in one graph, where the named values that are the `same` are the old ones."""
    before = Encoding(Graph(), old)
    after = Encoding(before.graph, new, {name: before.names[name] for name in same})
    after.revises(before)
    return before, after


def _same_values(old: RuleBase, new: RuleBase) -> list[str]:
    """The named values that are written differently but proven equal, from the top down.

    All that is computed from them then needs no proof, however long the chain.
    """
    was = {let.name: let.definition for let in old.used_lets}
    edited = [e.name for e in new.used_lets if was.get(e.name, e.definition) != e.definition]
    same: list[str] = []
    for name in edited[:_MOST_VALUES_MATCHED]:
        with suppress(Undecided):
            needed = old.needed_for([name]) & new.needed_for([name])
            earlier = [each for each in same if each in needed]
            before, after = _encoded(old.giving(name), new.giving(name), earlier)
            differ = before.graph.differ(before.names[name], after.names[name])
            space = Space(before, after, also=[differ])
            if space.find(space.box([differ]), steps=_STEPS_FOR_A_VALUE) is None:
                same.append(name)
    return same


class _Comparison:
    def __init__(self, old: RuleBase, new: RuleBase) -> None:
        self.old, self.new, self.same = old, new, _same_values(old, new)
        self.space = Space(*_encoded(old, new, self.same))
        self.open_pairs: list[tuple[int, int]] = []
        self.doubt: str | None = None
        self.old_risks, self.new_risks = risks_to_compare(old, new)
        self.offset = len(old.all_rules)
        self.new_rules = below(len(new.all_rules)) << self.offset

    def suspects(self) -> Iterator[tuple[int, int]]:
        """Each old rule, with the new rules of another answer that might take rows from it.

        A rule that lies within an earlier one of the other list cannot, which after a small edit
        clears nearly every pair without a search.
        """
        search = self.space.search
        before, after = self.space.encodings
        answers = zip(map(after.outcome, self.new.all_rules), self.new_risks, strict=True)
        agreeing = groups(answers, self.offset)
        open_rules = self.new_rules
        for index, rule in enumerate(self.old.all_rules):
            box = self.space.boxes[index]
            first_around = lowest(search.around(box) & self.new_rules)
            same = agreeing.get((before.outcome(rule), self.old_risks[index]), 0)
            suspects = open_rules & below(first_around + 1) & ~same & search.meeting(box)
            for spent in takewhile(partial(self._is_spent, index), members(suspects)):
                open_rules ^= 1 << spent
            yield index, suspects & open_rules
            open_rules &= ~search.inside(box)

    def _is_spent(self, index: int, rule: int) -> bool:
        """Whether the old rules before `index` together take every row of a new rule."""
        earlier = below(index) | self.new_rules & below(rule)
        with suppress(Undecided):
            return self.space.find(self.space.boxes[rule], earlier, steps=FEW_STEPS) is None
        return False

    def examples(self, index: int, suspects: int) -> Iterator[Example]:
        """A row for each suspect that takes some from an old rule. Any `doubt` is noted."""
        space, box = self.space, self.space.boxes[index]
        try:
            for taker, _ in takers(space, box, below(index), self.new_rules, suspects):
                rules = self.old.all_rules[index], self.new.all_rules[taker - self.offset]
                is_computed = any(rule.formula for rule in rules)
                is_alike = self.old_risks[index] == self.new_risks[taker - self.offset]
                if example := self._confirmed(space, *self._shared(space, index, taker)):
                    yield example
                elif is_computed and is_alike:
                    self.open_pairs.append((index, taker))
                else:
                    self.doubt = _UNCONFIRMED
        except Undecided as limit:
            self.doubt = str(limit)

    def computed_examples(self) -> Iterator[Example]:
        """Rows on which the outcomes of the open pairs of rules differ, or the scores' risks do."""
        old, new = self.old, self.new
        if not self.open_pairs and not (old.scorecard and new.scorecard):
            return
        try:
            before, after = _encoded(old, new, self.same)
            differ, rules = before.graph.differ, (*old.all_rules, *new.all_rules)
            pairs = self.open_pairs
            tests = [differ(before.outcome(rules[i]), after.outcome(rules[j])) for i, j in pairs]
            unlike = []
            if old.scorecard and new.scorecard:
                scores = differ(before.names[old.scorecard[0]], after.names[new.scorecard[0]])
                unlike = [scores] if old.scorecard[1] == new.scorecard[1] else [scores, ~scores]
            space = Space(before, after, also=[*tests, *unlike])
            questions = [self._shared(space, *pair) for pair in pairs] + [({}, 0)] * len(unlike)
            for test, (box, avoid) in zip([*tests, *unlike], questions, strict=True):
                differing = intersect(box, space.box([test]))
                if example := self._confirmed(space, differing, avoid):
                    yield example
                elif space.find(differing, avoid) is not None:
                    self.doubt = _UNCONFIRMED
        except Undecided as limit:
            self.doubt = str(limit)

    def _shared(self, space: Space, index: int, taker: int) -> tuple[Box, int]:
        """The rows that an old and a new rule both decide: a box, and the rules to avoid."""
        box = intersect(space.boxes[index], space.boxes[taker])
        return box, below(index) | self.new_rules & below(taker)

    def _confirmed(self, space: Space, box: Box, avoid: int) -> Example | None:
        rows = islice(rows_of(space, box, avoid), _ROWS_TRIED)
        return next(filter(None, map(self._example, rows)), None)

    def _example(self, row: Row) -> Example | None:
        (old, was), (new, now) = score(self.old, row), score(self.new, row)
        risks = [self.old_risks[old], self.new_risks[new]]
        for at, each in enumerate((self.old, self.new)):
            if each.scorecard and label_key(self.old.positive) == label_key(self.new.positive):
                points: Any = as_read(each, row)[each.scorecard[0]]
                risks[at] = each.scorecard[1].chance(points)
        if label_key(was) == label_key(now) and risks[0] == risks[1]:
            return None
        first, second = self.old.all_rules[old], self.new.all_rules[new]
        ordered = {name: row[name] for name in (*first.inputs, *second.inputs, *row) if name in row}
        return Example(ordered, first.name, was, second.name, now, *risks)
