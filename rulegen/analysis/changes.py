"""Which rule of one list became which of another, and what changed in it."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from rulegen.formats.dsl import name_text, rule_text, value_text
from rulegen.formats.dsl.printer import list_text
from rulegen.model import Input, Member, Rule, RuleBase
from rulegen.model.algebra import conjoin
from rulegen.model.validation import label_key

_NUMBERED = re.compile(r"R\d+")


@dataclass(frozen=True)
class Change:
    """A rule that was "added", "removed", "moved", "changed" or "renamed", or an input "changed".

    `old` and `new` are its texts, and the positions count rules from 1.
    """

    kind: str
    name: str
    old: str | None = None
    new: str | None = None
    old_position: int | None = None
    new_position: int | None = None


def changes(old: RuleBase, new: RuleBase) -> list[Change]:
    """Changes to inputs, the rules removed, then the rest in the new order."""
    found = list(_input_changes(old, new))
    partner = _partners(old.rules, new.rules) | {len(new.rules): len(old.rules)}
    kept = set(partner.values())
    found += [
        Change("removed", rule.name, _text(rule), None, index + 1)
        for index, rule in enumerate(old.rules)
        if index not in kept
    ]
    in_order = _longest_ascent([partner[index] for index in sorted(partner)])
    for index, rule in enumerate(new.all_rules):
        if index not in partner:
            found.append(Change("added", rule.name, None, _text(rule), None, index + 1))
            continue
        was = old.all_rules[partner[index]]
        kinds = [*_edit(was, rule), *([] if partner[index] in in_order else ["moved"])]
        found += [
            Change(kind, rule.name, _text(was), _text(rule), partner[index] + 1, index + 1)
            for kind in kinds
        ]
    return found


def _text(rule: Rule) -> str:
    because = "" if rule.reason is None else f" BECAUSE {value_text(rule.reason)}"
    return ("PINNED " if rule.pinned else "") + rule_text(rule) + because


def _edit(old: Rule, new: Rule) -> list[str]:
    if (_logic(old), old.reason, old.pinned) != (_logic(new), new.reason, new.pinned):
        return ["changed"]
    is_renumbered = _NUMBERED.fullmatch(old.name) and _NUMBERED.fullmatch(new.name)
    return [] if old.name == new.name or is_renumbered else ["renamed"]


def _tests(rule: Rule) -> Hashable:
    return frozenset(
        replace(test, values=tuple(sorted(set(test.values)))) if isinstance(test, Member) else test
        for test in conjoin(rule.conditions) or rule.conditions
    )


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
    by_name = {rule.name: index for index, rule in free.items()}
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
