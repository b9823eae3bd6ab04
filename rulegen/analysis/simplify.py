"""Dropping the rules and conditions that no answer depends on."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import TypeGuard

from rulegen.analysis.edits import with_rules
from rulegen.analysis.prover.axes import lowest
from rulegen.analysis.prover.lists import below, groups, outcome_of, takers
from rulegen.analysis.prover.search import Box, Undecided, box_of
from rulegen.analysis.prover.space import Space
from rulegen.atomic import StrPath
from rulegen.formats import as_rule_base
from rulegen.model import Condition, Interval, Member, Missing, Range, Rule, RuleBase
from rulegen.model.evidence import first_stale, with_evidence
from rulegen.model.validation import unguarded_inputs

_Located = tuple[Condition, tuple[int, int]]


class Ground(Enum):
    """Why a cut changes no answer."""

    OWN_CONDITIONS = auto()
    EARLIER_RULES = auto()
    LATER_RULES = auto()  # Rows change rule, but to one with the same outcome and reason.


@dataclass(frozen=True)
class Cut:
    """A rule that can go, or one of its conditions that can go or give way to a `looser` one.

    With `only_missing`, just the condition's `OR x IS MISSING` can go.
    """

    index: int
    ground: Ground
    condition: Condition | None = None
    looser: Condition | None = None
    only_missing: bool = False


def simplify(rules: RuleBase | StrPath, keep_counts: bool | None = None) -> RuleBase:
    """Drop each rule, condition and bound that no row's outcome or reason depends on.

    With `keep_counts`, every row also stays with its rule, so counts and probabilities hold. By
    default that is so if the counts are current or give a risk. Pinned rules and comments are kept.

    >>> from rulegen import parse, simplify
    >>> text = 'PREDICT y INPUT x NUMBER R1: IF x > 1 AND x > 0 THEN "a" ELSE "b"'
    >>> simplify(parse(text, "dsl")).size
    1
    """
    rule_base = as_rule_base(rules)
    if keep_counts is None:
        keep_counts = first_stale(rule_base) is None or rule_base.positive is not None
    while True:
        try:
            sweep = Sweep(
                rule_base, lambda cut: cut.ground is not Ground.LATER_RULES or not keep_counts
            )
        except Undecided:
            return rule_base
        if not sweep.made:
            return rule_base
        rule_base = sweep.result()


def without_dead_missing(rule_base: RuleBase) -> RuleBase:
    """Less each `OR x IS MISSING` whose rows are all taken by the rules above. Counts go stale."""
    rules = list(rule_base.rules)
    if not any(_takes_missing(each) for rule in rules for each in rule.conditions):
        return rule_base
    with suppress(Undecided):
        space = Space(rule_base)
        for index, rule in enumerate(rules):
            tests = list(rule.conditions)
            for at in range(len(tests)):
                tests[at] = _less_dead_missing(space, rule_base, tests, at, below(index))
            rules[index] = replace(rule, conditions=tuple(tests))
    return replace(rule_base, rules=tuple(rules))


def _takes_missing(condition: Condition) -> TypeGuard[Range | Member]:
    return isinstance(condition, Range | Member) and condition.or_missing


def _less_dead_missing(
    space: Space, rule_base: RuleBase, tests: list[Condition], at: int, earlier: int
) -> Condition:
    """One of a rule's tests, less its `OR x IS MISSING` if the `earlier` rules leave it no row."""
    test = tests[at]
    if not _takes_missing(test):
        return test
    region = space.find(space.box([*tests, Missing(test.input)], rule_base), earlier)
    return replace(test, or_missing=False) if region is None else test


@dataclass
class Sweep:
    """One pass down the rules that makes the `allowed` cuts, each safe after those before it.

    The search keeps each rule's first, narrower box. That can hide a cut until the next sweep,
    but never admits a wrong one. `regions` holds some rows of each rule that can fire, and `live`
    lacks those that cannot. Raises Undecided if the rule base is too large to search.
    """

    rule_base: RuleBase
    allowed: Callable[[Cut], bool]
    made: list[Cut] = field(default_factory=list)
    left: list[Cut] = field(default_factory=list)
    undecided: list[int] = field(default_factory=list)
    regions: dict[int, Box] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.space = Space(self.rule_base)
        self._every = self._kept = self.live = below(len(self.rule_base.all_rules))
        self._taken: Box = {}
        self._same = groups(self.rule_base, self._answer)
        self._conditions = [
            list(map(self._located, rule.conditions)) for rule in self.rule_base.rules
        ]
        for step in (self._cut_if_dead, self._cut_slack):
            for index in range(len(self.rule_base.rules)):
                try:
                    step(index)
                except Undecided:
                    self.undecided.append(index)

    def result(self) -> RuleBase:
        """The rule base with the cuts made. Current counts stay so if no row changed rule."""
        before = self.rule_base
        rules = [
            _with_conditions(rule, self._conditions[index])
            for index, rule in enumerate(before.rules)
            if self._kept >> index & 1
        ]
        after = with_rules(before, rules)
        has_moved_rows = any(cut.ground is Ground.LATER_RULES for cut in self.made)
        if has_moved_rows or first_stale(before) is not None:
            return after
        return with_evidence(after, [rule.evidence for rule in after.all_rules if rule.evidence])

    def _answer(self, rule: Rule) -> tuple[object, str | None]:
        return outcome_of(rule, self.rule_base), rule.reason

    def _offer(self, cut: Cut) -> bool:
        is_made = not self.rule_base.rules[cut.index].pinned and self.allowed(cut)
        (self.made if is_made else self.left).append(cut)
        if is_made and cut.condition is None:
            self._kept ^= 1 << cut.index
        return is_made

    def _cut_if_dead(self, index: int) -> None:
        box = self.space.boxes[index]
        region = self.space.find(box, self._kept & below(index))
        if region is not None:
            self.regions[index] = region
        else:
            self.live ^= 1 << index
            is_empty = self.space.find(box) is None
            self._offer(Cut(index, Ground.OWN_CONDITIONS if is_empty else Ground.EARLIER_RULES))

    def _cut_slack(self, index: int) -> None:
        if index not in self.regions:
            return
        is_needless = self._later_agree(index, self.space.boxes[index], self.regions[index])
        if is_needless and self._offer(Cut(index, Ground.LATER_RULES)):
            return
        self._cut_conditions(index, self._implied)
        self._cut_conditions(index, self._needless)
        self._cut_dead_missing(index)
        if len(box := self.space.boxes[index]) == 1:
            self._taken |= {axis: cells | self._taken.get(axis, 0) for axis, cells in box.items()}

    def _cut_conditions(self, index: int, judge: Callable[[int, Box], Ground | None]) -> None:
        rule, conditions = self.rule_base.rules[index], self._conditions[index]
        for at in reversed(range(len(conditions))):
            _, (axis, passing) = conditions[at]
            for looser in _looser_forms(conditions[at][0]):
                trial = conditions.copy()
                trial[at : at + 1] = [] if looser is None else [self._located(looser)]
                if not trial or (rule.terms and unguarded_inputs(_with_conditions(rule, trial))):
                    continue
                failing = (axis, self.space.every[axis] & ~passing)
                ground = judge(index, box_of([failing, *(cells for _, cells in trial)]))
                if ground and self._offer(Cut(index, ground, conditions[at][0], looser)):
                    conditions[:] = trial
                    break

    def _cut_dead_missing(self, index: int) -> None:
        conditions, earlier = self._conditions[index], self._kept & below(index)
        for at in range(len(conditions)):
            tests = [condition for condition, _ in conditions]
            plain = _less_dead_missing(self.space, self.rule_base, tests, at, earlier)
            cut = Cut(index, Ground.EARLIER_RULES, tests[at], only_missing=True)
            if plain is not tests[at] and self._offer(cut):
                conditions[at] = self._located(plain)

    def _located(self, condition: Condition) -> _Located:
        return condition, self.space.cells(condition, self.rule_base)

    def _implied(self, index: int, gained: Box) -> Ground | None:
        is_empty = not all(gained.values()) or (self.space.sums and self.space.find(gained) is None)
        return Ground.OWN_CONDITIONS if is_empty else None

    def _needless(self, index: int, gained: Box) -> Ground | None:
        if self._implied(index, gained):
            return None  # Offered already, and declined.
        # What one-input rules have taken is left out at once, or a long scale of bands is slow.
        gained = {axis: cells & ~self._taken.get(axis, 0) for axis, cells in gained.items()}
        region = self.space.find(gained, self._kept & below(index))
        if region is None:
            return Ground.EARLIER_RULES
        return Ground.LATER_RULES if self._later_agree(index, gained, region) else None

    def _later_agree(self, index: int, box: Box, region: Box) -> bool:
        """Whether the rules below give this rule's answer on the rows of `box` that reach it.

        `region` holds some such rows. The rules already cut must agree too, so that what is
        reported is also true of the file as it stands.
        """
        earlier, later = self._kept & below(index), ~below(index + 1)
        other = ~self._same[self._answer(self.rule_base.rules[index])]
        if other >> lowest(self.space.search.meeting(region) & self._kept & later) & 1:
            return False
        return all(
            next(takers(self.space, box, earlier, listed, other), None) is None
            for listed in {self._kept & later, self._every & later}
        )


def _with_conditions(rule: Rule, located: list[_Located]) -> Rule:
    return replace(rule, conditions=tuple(condition for condition, _ in located))


def _looser_forms(condition: Condition) -> Iterator[Condition | None]:
    """No condition at all, then the condition less each of two bounds."""
    yield None
    if isinstance(condition, Range) and len(condition.interval.bounds) == 2:
        span = condition.interval
        yield replace(condition, interval=Interval(high=span.high, high_closed=span.high_closed))
        yield replace(condition, interval=Interval(low=span.low, low_closed=span.low_closed))
