"""Edits to a rule base that keep what the user wrote: other rules, and guards on top."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulegen.errors import OptionError
from rulegen.formats.dsl import rule_text
from rulegen.model import Input, Kind, Label, Let, Member, Missing, Rule, RuleBase, Task
from rulegen.model.scalar import matches
from rulegen.model.validation import label_key
from rulegen.phrases import counted
lazy from rulegen.analysis.data_checks import categories_in
lazy from rulegen.analysis.user_input import categories_of
lazy from rulegen.data.table import Table

log = logging.getLogger("rulegen")


def with_rules(rule_base: RuleBase, rules: Sequence[Rule]) -> RuleBase:
    """The rule base with these rules. A dropped rule's comments move to the next one kept.

    They pass over pinned rules, which never change, and reach the file's end if they must.
    """
    by_name = {rule.name: rule for rule in (*rules, rule_base.default)}
    kept, orphans = _with_orphans([(old, by_name.get(old.name)) for old in rule_base.all_rules])
    *new_rules, default = (by_name | {rule.name: rule for rule in kept}).values()
    closing = (*orphans, *rule_base.closing_comments)
    return replace(rule_base, rules=tuple(new_rules), default=default, closing_comments=closing)


def with_let_rules(let: Let, rules: Mapping[int, Rule]) -> Let:
    """The same for a named value, given the rules that it keeps by their old positions."""
    kept, orphans = _with_orphans([(old, rules.get(at)) for at, old in enumerate(let.rules)])
    comments = replace(let.comments, above=(*let.comments.above, *orphans))
    return replace(let.with_rules(kept), comments=comments)


def _with_orphans(pairs: Sequence[tuple[Rule, Rule | None]]) -> tuple[list[Rule], list[str]]:
    """Given what becomes of each old rule: those that are kept, and the comments left over."""
    found: list[Rule] = []
    orphans: list[str] = []
    for old, kept in pairs:
        if kept is None:
            orphans += parting_comments(old)
            continue
        if orphans and not kept.pinned:
            comments = replace(kept.comments, above=(*orphans, *kept.comments.above))
            kept, orphans = replace(kept, comments=comments), []
        found.append(kept)
    return found, orphans


def name_pruned(before: Sequence[Rule], after: Sequence[Rule], is_edited: bool) -> None:
    """Rules that a person may have written are named even under --quiet."""
    level = logging.WARNING if is_edited else logging.INFO
    kept = {rule.name: rule for rule in after}
    for rule in before:
        if rule.name not in kept:
            log.log(level, f"dropped {rule_text(rule)}; mark a rule PINNED to keep it")
        elif kept[rule.name].conditions != rule.conditions:
            log.log(level, f"shortened {rule_text(rule)} to {rule_text(kept[rule.name])}")


def parting_comments(rule: Rule) -> list[str]:
    lines = [*rule.comments.above, *filter(None, [rule.comments.beside])]
    return [f"On a removed rule, {rule_text(rule)}", *lines] if lines else []


def with_guards(
    rule_base: RuleBase,
    inputs: Sequence[Input],
    outcome: Label | None,
    table: Table,
) -> RuleBase:
    """A pinned rule on top for each input that has none yet.

    A category is known if its input lists it or a rule names it or, with no whole list, it is
    common in the table. The rule would have to name a rare one to let it by.
    """
    by_name = {rule.name: rule for rule in rule_base.rules}
    seen, common = categories_in(table), categories_in(table, only_common=True)
    guards = []
    for declared in inputs:
        guard = _guard(rule_base, declared, outcome, common.get(declared.name, ()))
        existing = by_name.get(guard.name)
        if existing is None:
            guards.append(guard)
            values = seen.get(declared.name, ())
            rare = sum(matches(guard, {declared.name: value}) for value in values)
            if rare and not declared.lists_all:
                log.warning(
                    f"{guard.name} also takes {counted(rare, 'value')} too rare to be named in a "
                    "rule file; add to the rule any that should pass"
                )
        elif label_key(existing.outcome) != label_key(outcome):
            raise OptionError(f"the rule {guard.name} gives another outcome; edit or remove it")
    classes = rule_base.classes
    takes_classes = rule_base.task is Task.CLASSIFICATION and rule_base.positive is None
    if takes_classes and outcome is not None and outcome not in classes:
        classes += (outcome,)
    return replace(rule_base, rules=(*guards, *rule_base.rules), classes=classes)


def _guard(
    rule_base: RuleBase, declared: Input, outcome: Label | None, common: Sequence[str]
) -> Rule:
    name, known = declared.name, []
    if declared.kind is Kind.CATEGORY:
        known = [*(() if declared.lists_all else common), *categories_of(rule_base, declared)]
    unknown = Member(name, tuple(dict.fromkeys(known)), negated=True, or_missing=True)
    reason = f"{name} is missing{' or unknown' if known else ''}"
    test = unknown if known else Missing(name)
    return Rule(f"unknown_{name}", (test,), outcome, reason=reason, pinned=True)
