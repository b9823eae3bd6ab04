"""Proving that two rule bases give the same answer on every row, or finding rows that differ."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, starmap, takewhile

from rulegen.analysis.prover.axes import lowest, members
from rulegen.analysis.prover.lists import below, groups, outcome_of, takers
from rulegen.analysis.prover.rows import around_bounds, rows_in, variations
from rulegen.analysis.prover.search import Box, Undecided, intersect
from rulegen.analysis.prover.space import FEW_STEPS, Space
from rulegen.model import Label, Rule, RuleBase, Value
from rulegen.model.risk import printed_risks
from rulegen.model.scalar import as_read, score
from rulegen.model.validation import label_key

_UNCONFIRMED = "linear tests or formulas differ, and no row was found that tells them apart"


@dataclass(frozen=True)
class Example:
    """A row on which two rule bases differ. It has every input, those of its two rules first.

    The risks are those printed on the two rules, if both files have one positive class.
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
    if label_key(old.positive) == label_key(new.positive):
        return printed_risks(old), printed_risks(new)
    return [None] * len(old.all_rules), [None] * len(new.all_rules)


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
    return Proof(tuple(found), comparison.doubt)


class _Comparison:
    def __init__(self, old: RuleBase, new: RuleBase) -> None:
        self.old, self.new, self.space = old, new, Space(old, new)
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
        risk_of = dict(zip((rule.name for rule in self.new.all_rules), self.new_risks, strict=True))
        agreeing = groups(self.new, lambda rule: (outcome_of(rule, self.new), risk_of[rule.name]))
        open_rules = self.new_rules
        for index, rule in enumerate(self.old.all_rules):
            box = self.space.boxes[index]
            first_around = lowest(search.around(box) & self.new_rules)
            answer = outcome_of(rule, self.old), self.old_risks[index]
            same = agreeing.get(answer, 0) << self.offset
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
            for taker, region in takers(space, box, below(index), self.new_rules, suspects):
                earlier = below(index) | self.new_rules & below(taker)
                plainer = space.usual_part(intersect(box, space.boxes[taker]), earlier)
                regions = [region] if plainer is None else [plainer, region]
                rules = self.old.all_rules[index], self.new.all_rules[taker - self.offset]
                if example := self._confirmed(regions, rules):
                    yield example
                else:
                    self.doubt = _UNCONFIRMED
        except Undecided as limit:
            self.doubt = str(limit)

    def _confirmed(self, regions: list[Box], rules: tuple[Rule, Rule]) -> Example | None:
        varied = [term.input for rule in rules for term in rule.terms]
        for region, start in ((each, row) for each in regions for row in rows_in(self.space, each)):
            near_bounds = (
                {**start, name: value}
                for rule, rule_base in zip(rules, (self.old, self.new), strict=True)
                for name, value in around_bounds(rule, as_read(rule_base, start))
                if self.space.axes[number := self.space.inputs[name]].cell(value)
                & region.get(number, self.space.every[number])
            )
            for row in chain(variations(self.space, region, start, varied), near_bounds):
                (old, was), (new, now) = score(self.old, row), score(self.new, row)
                risks = self.old_risks[old], self.new_risks[new]
                if label_key(was) != label_key(now) or risks[0] != risks[1]:
                    first, second = self.old.all_rules[old], self.new.all_rules[new]
                    ordered = {name: row[name] for name in (*first.inputs, *second.inputs, *row)}
                    return Example(ordered, first.name, was, second.name, now, *risks)
        return None
