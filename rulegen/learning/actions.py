"""Outcomes that are decisions: each action is given from some chance of the positive class up."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rulegen.data.examples import seen_categories
from rulegen.data.table import Column, Examples
from rulegen.model import (
    AnyOf,
    Interval,
    Kind,
    Label,
    Member,
    Missing,
    Range,
    Rule,
    RuleBase,
)
from rulegen.model.categories import common_rows
from rulegen.model.risk import printed_risks
from rulegen.model.rules import UNSEEN


def with_actions(rule_base: RuleBase, actions: Mapping[str, float], examples: Examples) -> RuleBase:
    """Counted tiers, or a scorecard, with actions as outcomes. It needs counting again."""
    *strict, lenient = sorted(actions, key=actions.__getitem__, reverse=True)
    if rule_base.scorecard:
        bands = [(action, reaching(rule_base, actions[action])) for action in strict]
        rules = [Rule("", (test,), action) for action, test in bands if test]
        decided = with_decision(rule_base, rules, lenient)
    else:
        *tiers, default = (
            replace(rule, outcome=next((a for a in strict if (risk or 0) >= actions[a]), lenient))
            for rule, risk in zip(rule_base.all_rules, printed_risks(rule_base), strict=True)
        )
        decided = replace(rule_base, rules=tuple(tiers), default=default)
    return _guarded(decided, strict[-1], lenient, examples)


def reaching(rule_base: RuleBase, chance: float) -> Range | None:
    """The test that a scorecard's points give at least this chance, unless none can."""
    assert rule_base.scorecard
    name, scale = rule_base.scorecard
    if chance >= 1:
        return None
    cut = scale.at + scale.doubling * math.log2(chance / (1 - chance) / scale.odds)
    if scale.doubling > 0:
        return Range(name, Interval(low=float(math.ceil(cut)), low_closed=True))
    return Range(name, Interval(high=float(math.floor(cut))))


def with_decision(rule_base: RuleBase, rules: Sequence[Rule], otherwise: Label) -> RuleBase:
    """A scorecard with these rules in place of the unpinned ones that read its points."""
    pinned = [rule for rule in rule_base.rules if rule.pinned]
    taken = {rule.name for rule in pinned}
    names = [f"R{n}" for n in range(1, len(pinned) + len(rules) + 1) if f"R{n}" not in taken]
    named = [replace(rule, name=name) for rule, name in zip(rules, names, strict=False)]
    default = rule_base.default
    default = default if default.pinned else replace(default, outcome=otherwise)
    return replace(rule_base, rules=(*pinned, *named), default=default)


def _guarded(rule_base: RuleBase, cautious: str, lenient: str, examples: Examples) -> RuleBase:
    """The rule stands below the stricter ones, so that leaving a field blank escapes none."""
    rules = rule_base.all_rules
    at = next((i for i, r in enumerate(rules) if r.outcome == lenient and not r.pinned), None)
    at = len(rule_base.rules) if at is None and rule_base.default.outcome == lenient else at
    columns = (examples.table.columns.get(each.name) for each in rule_base.used_inputs)
    tests = [test for each in columns if each for test in _unseen(each, rule_base)]
    if at is None or not tests or any(rule.name == UNSEEN for rule in rules):
        return rule_base
    condition = AnyOf(tuple((test,) for test in tests)) if len(tests) > 1 else tests[0]
    reason = "A value is missing, or of a kind that the rules were not learned on"
    guard = Rule(UNSEEN, (condition,), cautious, reason=reason)
    taken = {test.input for test in tests if test.accepts(None)}
    below = (rule if rule.pinned else _without_gaps(rule, taken) for rule in rules[at:-1])
    return replace(rule_base, rules=(*rules[:at], guard, *below))


def _without_gaps(rule: Rule, names: set[str]) -> Rule:
    """The rule less each OR MISSING on inputs whose gaps no longer reach it."""
    tests = (t.with_or_missing(False) if t.column in names else t for t in rule.conditions)
    return replace(rule, conditions=tuple(tests))


def _unseen(column: Column, rule_base: RuleBase) -> Iterator[Member | Missing]:
    """A handful of rows shows nothing, and a rare category may name a person."""
    least, direction = common_rows(len(column.values)), column.input.monotone
    if direction and direction.missing < 0:
        return
    lacks_gaps = bool(column.missing().sum() < least)
    known: list[str] = []
    if column.kind is Kind.CATEGORY:
        named = rule_base.tested_values.get(column.name, ())
        shown = {*named, *seen_categories(column, least), *column.input.categories}
        known = [category for category in column.categories if category in shown]
    if known:
        yield Member(column.name, tuple(known), negated=True, or_missing=lacks_gaps)
    elif lacks_gaps:
        yield Missing(column.name)
