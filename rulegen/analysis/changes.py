"""Which rule of one list became which of another, and what changed in it."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from rulegen.formats.dsl import name_text, rule_text, value_text
from rulegen.formats.dsl.printer import let_opening, list_text
from rulegen.model import (
    ELSE,
    AnyOf,
    Comparison,
    Condition,
    Input,
    Interval,
    Member,
    Range,
    Rule,
    RuleBase,
    Sum,
    Term,
)
from rulegen.model.algebra import conjoin
from rulegen.model.conditions import MIRRORED
from rulegen.model.validation import label_key

_NUMBERED = re.compile(r"(R\d+)?")
# Format 1 holds `a > b` as `a - b > 0`.
_SIGNS = {Interval(low=0.0): ">", Interval(high=0.0, high_closed=False): "<"}


@dataclass(frozen=True)
class Change:
    """A rule that was "added", "removed", "moved", "changed" or "renamed", an input "changed",
    or a named value "added", "removed" or "changed".

    `old` and `new` are its texts, and the positions count rules from 1.
    """

    kind: str
    name: str
    old: str | None = None
    new: str | None = None
    old_position: int | None = None
    new_position: int | None = None


def changes(old: RuleBase, new: RuleBase) -> list[Change]:
    """Changes to inputs, to named values, and to the main list."""
    found = [*_input_changes(old, new), *_let_changes(old, new)]
    return found + _rule_changes(old.all_rules, new.all_rules)


def _rule_changes(old: Sequence[Rule], new: Sequence[Rule], let: str = "") -> list[Change]:
    """The rules removed, then the rest in the new order, of the main list or of a `let`."""
    prefix, within = (f"{let}.", f"in {name_text(let)}, ") if let else ("", "")
    has_else = bool(old and new) and old[-1].name == ELSE == new[-1].name
    if has_else:
        partner = _partners(old[:-1], new[:-1]) | {len(new) - 1: len(old) - 1}
    else:
        partner = _partners(old, new)
    kept = set(partner.values())

    def change(kind: str, was: int | None, now: int | None) -> Change:
        rule, at = (old[was or 0], was or 0) if now is None else (new[now], now)
        sides = (old, was), (new, now)
        before, after = (None if i is None else within + _text(rules[i]) for rules, i in sides)
        places = (None if i is None else i + 1 for _, i in sides)
        return Change(kind, f"{prefix}{rule.name or at + 1}", before, after, *places)

    found = [change("removed", index, None) for index in range(len(old)) if index not in kept]
    in_order = _longest_ascent([partner[index] for index in sorted(partner)]) if partner else set()
    for index, rule in enumerate(new):
        if index not in partner:
            found.append(change("added", None, index))
            continue
        # The order of points changes no answer.
        has_moved = has_else and partner[index] not in in_order
        kinds = [*_edit(old[partner[index]], rule), *["moved"] * has_moved]
        found += [change(kind, partner[index], index) for kind in kinds]
    return found


def _let_changes(old: RuleBase, new: RuleBase) -> Iterator[Change]:
    for let in old.lets:
        if let.name not in new.lets_by_name:
            yield Change("removed", let.name, let_opening(let))
    for let in new.lets:
        was = old.lets_by_name.get(let.name)
        if was is None:
            yield Change("added", let.name, None, let_opening(let))
        elif let_opening(was) != let_opening(let):
            yield Change("changed", let.name, let_opening(was), let_opening(let))
        yield from _rule_changes(was.rules if was else (), let.rules, let.name)


def _text(rule: Rule) -> str:
    because = "" if rule.reason is None else f" BECAUSE {value_text(rule.reason)}"
    return ("PINNED " if rule.pinned else "") + rule_text(rule) + because


def _edit(old: Rule, new: Rule) -> list[str]:
    if (_logic(old), old.reason, old.pinned) != (_logic(new), new.reason, new.pinned):
        return ["changed"]
    is_renumbered = _NUMBERED.fullmatch(old.name) and _NUMBERED.fullmatch(new.name)
    return [] if old.name == new.name or is_renumbered else ["renamed"]


def _tests(rule: Rule) -> Hashable:
    return frozenset(map(_meaning, conjoin(rule.conditions) or rule.conditions))


def _meaning(condition: Condition) -> Hashable:
    """Equal for conditions that differ only in the order of their parts."""
    match condition:
        case Member(_, values):
            return replace(condition, values=tuple(sorted(set(values))))
        case Comparison(left, operator, right):
            return frozenset([condition, Comparison(right, MIRRORED[operator], left)])
        case Range(Sum((Term(1, one, None), Term(-1, other, None))), span, False) if span in _SIGNS:
            return _meaning(Comparison(one, _SIGNS[span], other))
        case AnyOf(alternatives):
            return frozenset(frozenset(map(_meaning, tests)) for tests in alternatives)
    return condition


def _logic(rule: Rule) -> Hashable:
    return _tests(rule), label_key(rule.outcome)


_LIKENESSES: tuple[Callable[[Rule], Hashable], ...] = (
    lambda rule: (rule.name, _logic(rule)),
    _logic,
    _tests,
    lambda rule: (
        rule.name,
        None if not _NUMBERED.fullmatch(rule.name) else frozenset(rule.inputs),
    ),
    lambda rule: (frozenset(rule.inputs), label_key(rule.outcome)),
)


def _partners(old: Sequence[Rule], new: Sequence[Rule]) -> dict[int, int]:
    """The old index of each new rule that has one, by ever weaker likeness.

    A name such as R3 says little alone, since learning again or inserting a rule renumbers.
    """
    partner: dict[int, int] = {}
    free = dict(enumerate(old))
    for likeness in _LIKENESSES:
        alike: dict[Hashable, deque[int]] = defaultdict(deque)
        for index, rule in free.items():
            alike[likeness(rule)].append(index)
        for index, rule in enumerate(new):
            if index not in partner and (waiting := alike[likeness(rule)]):
                partner[index] = waiting.popleft()
                del free[partner[index]]
    by_name = {rule.name: index for index, rule in free.items() if rule.name}
    for index, rule in enumerate(new):
        namesake = None if index in partner else by_name.get(rule.name)
        if namesake is not None and set(rule.inputs) & set(old[namesake].inputs):
            partner[index] = namesake
    return partner


def _longest_ascent(numbers: Sequence[int]) -> set[int]:
    """The most numbers that already stand in ascending order; the others have moved."""
    ends: list[int] = []
    before: dict[int, int | None] = {}
    for number in numbers:
        length = bisect_left(ends, number)
        before[number] = ends[length - 1] if length else None
        ends[length : length + 1] = [number]
    found: set[int] = set()
    last: int | None = ends[-1]
    while last is not None:
        found.add(last)
        last = before[last]
    return found


def _input_changes(old: RuleBase, new: RuleBase) -> Iterator[Change]:
    used = {declared.name: _declaration(declared) for declared in old.used_inputs}
    for declared in new.used_inputs:
        if used.get(declared.name, text := _declaration(declared)) != text:
            yield Change("changed", declared.name, used[declared.name], text)


def _declaration(declared: Input) -> str:
    """What an input's declaration says about how it is read."""
    missing = sorted(map(value_text, declared.missing))
    return (
        f"INPUT {name_text(declared.name)} {declared.kind.name}"
        + (f" UNIT {value_text(declared.unit)}" if declared.unit else "")
        + (f" MISSING {list_text(missing)}" if missing else "")
        + (" KEEP BLANK" if declared.keeps_blank else "")
    )
