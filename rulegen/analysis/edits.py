"""Changing a rule base's rules without losing what the user wrote."""

from collections.abc import Sequence
from dataclasses import replace

from rulegen.formats.dsl import rule_text
from rulegen.model import Rule, RuleBase


def with_rules(rule_base: RuleBase, rules: Sequence[Rule]) -> RuleBase:
    """The rule base with these rules. A dropped rule's comments move to the next one kept.

    They pass over pinned rules, which never change, and reach the file's end if they must.
    """
    by_name = {rule.name: rule for rule in (*rules, rule_base.default)}
    orphans: list[str] = []
    for old in rule_base.all_rules:
        kept = by_name.get(old.name)
        if kept is None:
            orphans += _parting_comments(old)
        elif orphans and not kept.pinned:
            comments = replace(kept.comments, above=(*orphans, *kept.comments.above))
            by_name[old.name], orphans = replace(kept, comments=comments), []
    *new_rules, default = by_name.values()
    closing = (*orphans, *rule_base.closing_comments)
    return replace(rule_base, rules=tuple(new_rules), default=default, closing_comments=closing)


def _parting_comments(rule: Rule) -> list[str]:
    lines = [*rule.comments.above, *filter(None, [rule.comments.beside])]
    return [f"On a removed rule, {rule_text(rule)}", *lines] if lines else []
