"""Shorter ways to write the end of a list, which give every training row the same answer.

Each takes two changes at once, of which neither pays alone, so the search passes them by.
"""

from dataclasses import replace

from rulegen.data.table import Table
from rulegen.model import Condition, Member, Range, Rule, RuleBase
from rulegen.model.algebra import complement


def with_shared_test_hoisted(rule_base: RuleBase, table: Table) -> RuleBase:
    """Where the last rule is one test that those before it repeat, its opposite goes first."""
    rules, default = rule_base.rules, rule_base.default
    if len(rules) < 2 or _size(rules[-1]) != 1:
        return rule_base
    (shared,), start = rules[-1].conditions, len(rules) - 1
    while start and shared in rules[start - 1].conditions and _size(rules[start - 1]) > 1:
        start -= 1
    if start == len(rules) - 1:
        return rule_base
    exemption = Rule("", (opposite(shared, table),), default.outcome)
    rest = [
        replace(rule, conditions=tuple(each for each in rule.conditions if each != shared))
        for rule in rules[start:-1]
    ]
    default = replace(default, outcome=rules[-1].outcome)
    return replace(rule_base, rules=(*rules[:start], exemption, *rest), default=default)


def with_exemption_folded(rule_base: RuleBase, table: Table, max_tests: int) -> RuleBase:
    """A one-test rule that only exempts rows from the last rule, as a test of that rule."""
    while len(rule_base.rules) > 1:
        *earlier, exemption, last = rule_base.rules
        is_exemption = _size(exemption) == 1 and exemption.outcome == rule_base.default.outcome
        if not is_exemption or _size(last) >= max_tests:
            break
        conditions = (*last.conditions, opposite(exemption.conditions[0], table))
        rule_base = replace(rule_base, rules=(*earlier, replace(last, conditions=conditions)))
    return rule_base


def _size(rule: Rule) -> int:
    return sum(condition.size for condition in rule.conditions)


def opposite(condition: Condition, table: Table) -> Condition:
    """It speaks of gaps only if the column has some."""
    (test,) = complement(condition)
    if isinstance(test, Member) and test.negated and isinstance(test.values[0], bool):
        test = replace(test, values=(not test.values[0],), negated=False)
    if isinstance(test, Range | Member) and not table.columns[test.input].missing().any():
        return replace(test, or_missing=False)
    return test
