"""The rate of the positive class under each action, and under each rule that gives it."""

from collections.abc import Sequence

from rulegen.formats.dsl import label_text
from rulegen.model import Rule, RuleBase
from rulegen.model.evidence import first_stale
from rulegen.phrases import counted
lazy from rulegen.analysis.phrases import rule_name


def rate_lines(rule_base: RuleBase) -> list[str]:
    """A line for each action, from the counts in the file; none if those are stale."""
    if not rule_base.actions or rule_base.computes_outcomes or first_stale(rule_base) is not None:
        return []
    at, positive = rule_base.classes.index(rule_base.positive), label_text(rule_base.positive)

    def rows(rules: Sequence[Rule]) -> int:
        return sum(rule.evidence.rows for rule in rules if rule.evidence)

    def rate(rules: Sequence[Rule]) -> str:
        hits = sum(rule.evidence.counts[at] for rule in rules if rule.evidence)
        return f"{hits / rows(rules):.1%}" if rows(rules) else "no rows"

    lines = []
    for action in dict.fromkeys(rule.outcome for rule in rule_base.all_rules):
        rules = [rule for rule in rule_base.all_rules if rule.outcome == action]
        line = f"{label_text(action)}: {counted(rows(rules), 'row')}"
        if rows(rules):
            share = rows(rules) / rows(rule_base.all_rules)
            line += f" ({share:.1%}), of which {rate(rules)} are {positive}"
        each = (rule_name(r.name) + f" {rate([r])}" * (len(rules) > 1) for r in rules)
        lines.append(f"{line} ({', '.join(each)}).")
    return lines
