"""Dropping the rules and conditions that no answer depends on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain

from rulegen.analysis.prover.axes import lowest
from rulegen.analysis.prover.encoding import Encoding
from rulegen.analysis.prover.graph import Graph
from rulegen.analysis.prover.lists import below, groups, takers
from rulegen.analysis.prover.search import Box, Undecided, box_of
from rulegen.analysis.prover.space import Space
from rulegen.analysis.statements import Statement, statements
from rulegen.atomic import StrPath
from rulegen.formats import as_rule_base
from rulegen.model import Condition, Missing, Rule, RuleBase
from rulegen.model.algebra import bounds_apart
from rulegen.model.evidence import first_stale, with_evidence
from rulegen.model.validation import unguarded_inputs
lazy from rulegen.analysis.edits import with_let_rules, with_rules


class Ground(Enum):
    """Why a cut changes no answer."""

    OWN_CONDITIONS = auto()
    EARLIER_RULES = auto()
    LATER_RULES = auto()  # Rows change rule, but to one with the same outcome and reason.


@dataclass(frozen=True)
class Cut:
    """A rule that can go, or one of its conditions that can go or give way to a `looser` one.

    `index` is among the rule base's `statements`. With `only_missing`, just the condition's
    `OR x IS MISSING` can go.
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

    def allowed(cut: Cut) -> bool:
        moves_rows = cut.ground is Ground.LATER_RULES and cut.index < len(rule_base.rules)
        return not (keep_counts and moves_rows)

    with suppress(Undecided):
        while (sweep := Sweep(rule_base, allowed)).made:
            rule_base = sweep.result()
    return rule_base


def without_dead_missing(rule_base: RuleBase) -> RuleBase:
    """Less each `OR x IS MISSING` whose rows are all taken by the rules above. Counts go stale."""
    rules = list(rule_base.rules)
    if not any(_missing_apart(each) for rule in rules for each in rule.conditions):
        return rule_base
    with suppress(Undecided):
        space = _space(rule_base, statements(rule_base))
        for index, rule in enumerate(rules):
            tests = list(rule.conditions)
            for at in range(len(tests)):
                tests[at] = _less_dead_missing(space, tests, at, below(index))
            rules[index] = replace(rule, conditions=tuple(tests))
    return replace(rule_base, rules=tuple(rules))


def _missing_apart(condition: Condition) -> tuple[Condition, ...]:
    """A test with `OR x IS MISSING` as the two that it joins; any other as none."""
    if condition.or_missing:
        return condition.with_or_missing(False), Missing(condition.operands[0])
    return ()


def _less_dead_missing(space: Space, tests: list[Condition], at: int, earlier: int) -> Condition:
    """One of a rule's tests, less its `OR x IS MISSING` if the `earlier` rules leave it no row."""
    if not (parts := _missing_apart(tests[at])):
        return tests[at]
    return (
        parts[0] if space.find(box_for(space, [*tests, parts[1]]), earlier) is None else tests[at]
    )


def _space(rule_base: RuleBase, every: Sequence[Statement]) -> Space:
    """A box for each statement, and cells for all that its conditions can be cut down to."""
    encoding = Encoding(Graph(), rule_base, everything=True)
    tests = [test for statement in every for test in statement.rule.conditions]
    tests += [looser for test in tests for looser in _looser_forms(test) if looser]
    tests += [part for test in tests for part in _missing_apart(test)]
    inner = [encoding.literals(each.rule.conditions) for each in every if each.let]
    gaps = [Missing(name) for name in encoding.names if name in rule_base.inputs_by_name]
    return Space(encoding, more=inner, also=encoding.literals(chain(tests, gaps)))


def box_for(space: Space, conditions: Sequence[Condition]) -> Box:
    return space.box(space.encodings[0].literals(conditions))


class Sweep:
    """One pass down every list that makes the `allowed` cuts, each safe after those before it.

    No cut changes a named value, so those of one list are safe whatever is cut in another.
    The search keeps each rule's first, narrower box. That can hide a cut until the next sweep,
    but never admits a wrong one. `regions` holds some rows of each rule that can fire, and `live`
    lacks those that cannot. Raises Undecided if the rule base is too large to search.
    """

    def __init__(self, rule_base: RuleBase, allowed: Callable[[Cut], bool]) -> None:
        self.rule_base, self.allowed = rule_base, allowed
        self.made: list[Cut] = []
        self.left: list[Cut] = []
        self.undecided: list[int] = []
        self.regions: dict[int, Box] = {}
        self.statements = every = statements(rule_base)
        self.space = _space(rule_base, every)
        self._kept = self.live = below(len(every))
        self._taken: dict[int, Box] = {}
        self._same = groups(self._answer(each.rule) for each in every)
        self._nulls = groups(each.rule.outcome is None for each in every).get(True, 0)
        self._conditions = [list(each.rule.conditions) for each in every]
        for step in (self._cut_if_dead, self._cut_slack):
            for index in (index for index, each in enumerate(every) if not each.is_else):
                try:
                    step(index)
                except Undecided:
                    self.undecided.append(index)

    def result(self) -> RuleBase:
        """The rule base with the cuts made. Current counts stay so if no row changed rule."""
        before, every = self.rule_base, self.statements
        kept: dict[str | None, dict[int, Rule]] = {let.name: {} for let in before.lets} | {None: {}}
        for index, each in enumerate(every):
            if self._kept >> index & 1:
                rule = replace(each.rule, conditions=tuple(self._conditions[index]))
                kept[each.owner][each.position] = rule
        after = with_rules(before, list(kept[None].values())[:-1])
        after = replace(after, lets=tuple(with_let_rules(e, kept[e.name]) for e in before.lets))
        moved = (cut for cut in self.made if cut.ground is Ground.LATER_RULES)
        if any(not every[cut.index].let for cut in moved) or first_stale(before) is not None:
            return after
        return with_evidence(after, [rule.evidence for rule in after.all_rules if rule.evidence])

    def earlier(self, index: int) -> int:
        """The rules still kept that are tried before this one."""
        return self._kept & self.statements[index].rivals & below(index)

    def _answer(self, rule: Rule) -> tuple[int, str | None]:
        return self.space.encodings[0].outcome(rule), rule.reason

    def _offer(self, cut: Cut) -> bool:
        statement = self.statements[cut.index]
        is_made = not statement.rule.pinned and self.allowed(cut)
        if is_made and cut.condition is None:
            others = self._kept ^ 1 << cut.index
            # A named list must keep an outcome that is not NULL, which gives it its kind.
            is_made = not (statement.let and statement.rivals)
            is_made |= bool(others & statement.rivals & ~self._nulls)
            self._kept = others if is_made else self._kept
        (self.made if is_made else self.left).append(cut)
        return is_made

    def _cut_if_dead(self, index: int) -> None:
        box = self.space.boxes[index]
        region = self.space.find(box, self.earlier(index))
        if region is not None:
            self.regions[index] = region
        else:
            self.live ^= 1 << index
            is_empty = self.space.find(box) is None
            self._offer(Cut(index, Ground.OWN_CONDITIONS if is_empty else Ground.EARLIER_RULES))

    def _cut_slack(self, index: int) -> None:
        if index not in self.regions:
            return
        box, rivals = self.space.boxes[index], self.statements[index].rivals
        is_needless = self._later_agree(index, box, self.regions[index])
        if is_needless and self._offer(Cut(index, Ground.LATER_RULES)):
            return
        self._cut_conditions(index, self._implied)
        if rivals:
            self._cut_conditions(index, self._needless)
        self._cut_dead_missing(index)
        if rivals and len(box) == 1:
            taken = self._taken.setdefault(lowest(rivals), {})
            taken |= {axis: cells | taken.get(axis, 0) for axis, cells in box.items()}

    def _cut_conditions(self, index: int, judge: Callable[[int, Box], Ground | None]) -> None:
        rule, tests = self.statements[index].rule, self._conditions[index]
        limits = list(map(self._limit, tests))
        for at in reversed(range(len(tests))):
            axis, cells = limits[at]
            failing = axis, self.space.every[axis] ^ cells
            for looser in _looser_forms(tests[at]):
                instead = [looser] if looser else []
                trial = [*tests[:at], *instead, *tests[at + 1 :]]
                if not trial or (
                    rule.terms and unguarded_inputs(replace(rule, conditions=(*trial,)))
                ):
                    continue
                left = [*limits[:at], *map(self._limit, instead), *limits[at + 1 :]]
                ground = judge(index, box_of([failing, *left]))
                if ground and self._offer(Cut(index, ground, tests[at], looser)):
                    tests[:], limits = trial, left
                    break

    def _limit(self, condition: Condition) -> tuple[int, int]:
        """The axis that a condition tests, and the cells that pass."""
        literal = self.space.encodings[0].literal(condition)
        return literal.node, self.space.cells(literal)

    def _cut_dead_missing(self, index: int) -> None:
        tests = self._conditions[index]
        for at, test in enumerate(tests):
            plain = _less_dead_missing(self.space, tests, at, self.earlier(index))
            cut = Cut(index, Ground.EARLIER_RULES, test, only_missing=True)
            if plain is not test and self._offer(cut):
                tests[at] = plain

    def _implied(self, index: int, gained: Box) -> Ground | None:
        is_simple = self.space.is_simple
        is_empty = not all(gained.values()) if is_simple else self.space.find(gained) is None
        return Ground.OWN_CONDITIONS if is_empty else None

    def _needless(self, index: int, gained: Box) -> Ground | None:
        if self._implied(index, gained):
            return None  # Offered already, and declined.
        # What one-input rules have taken is left out at once, or a long scale of bands is slow.
        taken = self._taken.get(lowest(self.statements[index].rivals), {})
        gained = {axis: cells & ~taken.get(axis, 0) for axis, cells in gained.items()}
        region = self.space.find(gained, self.earlier(index))
        if region is None:
            return Ground.EARLIER_RULES
        return Ground.LATER_RULES if self._later_agree(index, gained, region) else None

    def _later_agree(self, index: int, box: Box, region: Box) -> bool:
        """Whether the rules below give this rule's answer on the rows of `box` that reach it.

        `region` holds some such rows. The rules already cut must agree too, so that what is
        reported is also true of the file as it stands.
        """
        statement, search = self.statements[index], self.space.search
        if not (later := statement.rivals & ~below(index + 1)):
            return False
        other = ~self._same[self._answer(statement.rule)]
        if (
            self.space.is_simple
            and other >> lowest(search.meeting(region) & self._kept & later) & 1
        ):
            return False
        return all(
            next(takers(self.space, box, self.earlier(index), listed, other), None) is None
            for listed in {self._kept & later, later}
        )


def _looser_forms(condition: Condition) -> list[Condition | None]:
    """No condition at all, then the condition less each of two bounds."""
    return [None, *reversed(bounds_apart(condition))]
