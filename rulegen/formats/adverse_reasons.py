"""What tells against a case: each knock-out that it fails, then the rules that cost it points.

Their order does not depend on the row. So a row's reasons are the first few different texts whose
conditions hold, which every back end can find with the tests that it has already.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.default_reasons import default_reason
from rulegen.formats.dsl import condition_text, label_text
from rulegen.model import (
    ELSE,
    Condition,
    Interval,
    Let,
    Member,
    Missing,
    Outcome,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Task,
    alternatives_in,
    of_type,
    tests_in,
)
from rulegen.model.conditions import absent_operands, present_operands
from rulegen.model.program import constant_outcomes
from rulegen.phrases import listing

# Rules are mostly exceptions to a kind ELSE, but a policy may as well list whom it accepts.
_FAVOURABLE = {
    *("accept", "accepted", "allow", "allowed", "approve", "approved", "eligible", "good"),
    *("grant", "granted", "ok", "pass", "passed"),
}
# A rule gets a text for each choice among so many values that may be missing: 16 at most.
_MOST_TOLD_APART = 4


@dataclass(frozen=True)
class Cause:
    """A reason that a row gets if the conditions hold, and it gets `past` so many `spared_rules`.

    One that `is_fallback` is given only where there is no other.
    """

    conditions: tuple[Condition, ...]
    text: str
    past: int = 0
    is_fallback: bool = False


def causes(rule_base: RuleBase) -> list[Cause]:
    """All that a row can be given, the weightiest first. Empty if nothing is known as adverse."""
    cards = [
        let
        for let in rule_base.used_lets
        if isinstance(let.definition, Points) and rule_base.points_name in (None, let.name)
    ]
    rules, handed_on = _deciding_list(rule_base)
    kind = _favourable(rule_base, rules)
    costly = [
        (cost, rule)
        for let in cards
        for sign in [_adverse_sign(rule_base, let, rules, kind)]
        for rule in let.rules
        if (cost := sign * _points(rule)) > 0
    ]
    found = [
        Cause(*wording)
        for _, rule in sorted(costly, key=lambda each: -each[0])
        for wording in _wordings(rule.conditions, rule.reason, rule_base)
    ]
    if rule_base.task is Task.CLASSIFICATION and (found or _has_adverse_side(rule_base, rules)):
        found = [*_knock_outs(rule_base, rules, kind, handed_on, cards), *found]
    return sorted(found, key=lambda cause: cause.is_fallback)


def spared_rules(rule_base: RuleBase) -> list[str]:
    """The rules that decide in a case's favour, and so excuse it from the knock-outs below.

    A row gets past those above the one that decides it, or all of them if none does.
    """
    rules, _ = _deciding_list(rule_base)
    pairs = zip(rules, _are_spared(rule_base, rules, _favourable(rule_base, rules)), strict=True)
    return [rule.name for rule, is_spared in pairs if is_spared]


def names_read(found: Sequence[Cause]) -> set[str]:
    return {name for cause in found for test in cause.conditions for name in test.inputs}


def with_reasons(rule_base: RuleBase, count: int) -> RuleBase:
    """The rule base with a named value for each of `count` reasons, which are its `outputs`."""
    found = causes(rule_base)
    if not found:
        raise RuleError(
            "these rules give no reasons, since nothing in them is known to tell against a case: "
            "that takes a POSITIVE class, a rule with BECAUSE, or POINTS that a case can lose"
        )
    passed, *names = (_free_name(rule_base, f"reason_{at}") for at in range(count + 1))
    lets = []
    if any(cause.past for cause in found):
        places = {name: at for at, name in enumerate(spared_rules(rule_base))}
        plain = [
            Rule(each.name, each.conditions, float(places.get(each.name, len(places))))
            for each in rule_base.all_rules
        ]
        lets.append(Let(passed, RuleList(tuple(plain))))
    for at, name in enumerate(names):
        rules = []
        for cause in (each for each in found if not (at and each.is_fallback)):
            tests: list[Condition] = [Member(n, (cause.text,), negated=True) for n in names[:at]]
            if cause.past:
                tests.append(Range(passed, Interval(float(cause.past), low_closed=True)))
            rules.append(Rule("", (*cause.conditions, *tests), cause.text))
        # With no rule to give it, a value would have no kind.
        rules = rules or [Rule("", (Missing(names[0]), Missing(names[0], True)), found[0].text)]
        lets.append(Let(name, RuleList((*rules, Rule(ELSE, (), None)))))
    return replace(rule_base, lets=(*rule_base.lets, *lets), outputs=tuple(names))


def reason_columns(rule_base: RuleBase) -> dict[str, str]:
    """The named value for each column, after `with_reasons`."""
    return {f"reason_{at}": name for at, name in enumerate(rule_base.outputs, 1)}


def _free_name(rule_base: RuleBase, name: str) -> str:
    while name in rule_base.declared:
        name += "_"
    return name


def _deciding_list(rule_base: RuleBase) -> tuple[Sequence[Rule], str | None]:
    """The main list or, if that only hands on a named one, that list and its name."""
    formula = rule_base.default.formula
    if not rule_base.rules and formula and isinstance(formula.operand, str):
        let = rule_base.lets_by_name.get(formula.operand)
        if let and isinstance(let.definition, RuleList):
            return let.rules, let.name
    return rule_base.all_rules, None


def _is_worded(label: Outcome) -> bool:
    return isinstance(label, str) and label.casefold() in _FAVOURABLE


def _has_adverse_side(rule_base: RuleBase, rules: Sequence[Rule]) -> bool:
    """One of two classes is worse than the other, but no species is worse than the rest."""
    is_explained = any(rule.reason or _is_worded(rule.outcome) for rule in rules)
    return is_explained or rule_base.positive is not None or len(rule_base.classes) == 2


def _favourable(rule_base: RuleBase, rules: Sequence[Rule]) -> list[Any]:
    """The labels that need no reason."""
    given = [*dict.fromkeys(constant_outcomes((each.outcome for each in rules), rule_base.lets))]
    if worded := [*filter(_is_worded, given)]:
        return worded
    if rule_base.positive in given:
        return [label for label in given if label != rule_base.positive]
    return [label for label in given if label == rules[-1].outcome]


def _points(rule: Rule) -> int:
    assert isinstance(rule.outcome, int)
    return rule.outcome


def _adverse_sign(rule_base: RuleBase, let: Let, rules: Sequence[Rule], kind: list[Any]) -> int:
    """1 if more points are worse: by the scale, a cut-off, or the side that has the reasons."""
    if rule_base.scorecard and rule_base.scorecard[0] == let.name:
        return 1 if (rule_base.scorecard[1].doubling > 0) != _is_worded(rule_base.positive) else -1
    for rule in rules if rule_base.task is Task.CLASSIFICATION else ():
        for test in of_type(Range, tests_in(rule.conditions)).values():
            if test.column == let.name and len(test.constants) == 1:
                return 1 if (test.interval.high is None) != (rule.outcome in kind) else -1
    explained = {_points(rule) > 0 for rule in let.rules if rule.reason}
    return 1 if explained == {True} else -1


def _are_spared(rule_base: RuleBase, rules: Sequence[Rule], kind: list[Any]) -> list[bool]:
    # Tiers of risk may all have the ELSE's label, and are worse than it all the same.
    if rule_base.positive is not None and len({each.outcome for each in rules}) == 1:
        return [rule.name == ELSE for rule in rules]
    return [bool(rule.formula) or rule.outcome in kind for rule in rules]


def _knock_outs(
    rule_base: RuleBase,
    rules: Sequence[Rule],
    kind: list[Any],
    handed_on: str | None,
    cards: Sequence[Let],
) -> Iterator[Cause]:
    """A cut-off on the points and the ELSE say little, so they are fallbacks."""
    scores, spared = {let.name for let in cards}, 0
    for rule, is_spared in zip(rules, _are_spared(rule_base, rules, kind), strict=True):
        if is_spared:
            spared += 1
            continue
        guard: tuple[Condition, ...] = ()
        if handed_on and kind:
            guard = (Member(handed_on, tuple(kind), negated=True, or_missing=True),)
        past = 0 if handed_on else spared
        if rule.name == ELSE:
            text = f"No rule for {listing([*map(label_text, kind)], 'or')} is met"
            if rule.reason or kind:
                yield Cause(guard, rule.reason or text, past, is_fallback=True)
            continue
        for tests in alternatives_in(rule.conditions):
            is_cut_off = bool(tests) and all(scores.issuperset(test.inputs) for test in tests)
            for own, text in _wordings(tests, rule.reason, rule_base):
                yield Cause((*own, *guard), text, past, is_cut_off)


def _wordings(
    conditions: tuple[Condition, ...], written: str | None, rule_base: RuleBase
) -> list[tuple[tuple[Condition, ...], str]]:
    """Each text that a rule gives, after the conditions on which it does."""
    if written and written != (default_reason(conditions) if conditions else None):
        return [(conditions, written)]
    return [(tests, _text(tests, rule_base)) for tests in _ways_to_pass(conditions)]


def _ways_to_pass(conditions: tuple[Condition, ...]) -> Iterator[tuple[Condition, ...]]:
    """The same rows in parts, so that each is told either of its value or of its gap."""
    ways = [_value_and_gap(test) for test in conditions]
    either = [at for at, own in enumerate(ways) if len(own) > 1]
    for at in either[_MOST_TOLD_APART:]:
        ways[at] = (conditions[at],)
    for tests in product(*ways):
        if not either or present_operands(tests).isdisjoint(absent_operands(tests)):
            yield tuple(dict.fromkeys(tests))


def _value_and_gap(test: Condition) -> tuple[Condition, ...]:
    if not test.or_missing or test.terms:
        return (test,)
    return test.with_or_missing(False), Missing(test.operands[0])


def _text(conditions: Sequence[Condition], rule_base: RuleBase) -> str:
    """The inputs' own words, or else the conditions."""
    plain = default_reason(conditions) if conditions else None
    # An input's words, such as "Income is too low", are not true of a gap.
    words = [
        None if isinstance(test, Missing) else rule_base.declared[name].reason
        for test in conditions
        for name in test.inputs
    ]
    if words and all(words):
        return "; ".join(dict.fromkeys(map(str, words)))
    return plain or " AND ".join(map(condition_text, conditions)) or "TRUE"
