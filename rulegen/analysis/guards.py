"""Leading rules that send rows with missing or unknown inputs to one outcome."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from rulegen.analysis.data_checks import categories_in
from rulegen.analysis.entries import categories_of
from rulegen.data.table import Table
from rulegen.errors import OptionError
from rulegen.model import Input, Kind, Label, Member, Missing, Rule, RuleBase, Task
from rulegen.model.validation import label_key
from rulegen.phrases import counted

log = logging.getLogger("rulegen")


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
            test = guard.conditions[0]
            values = seen.get(declared.name, ())
            rare = sum(map(test.accepts, values)) if isinstance(test, Member) else 0
            if rare and not declared.lists_all:
                log.warning(
                    f"{guard.name} also takes {counted(rare, 'value')} too rare to be named in a "
                    "rule file; add to the rule any that should pass"
                )
        elif label_key(existing.outcome) != label_key(outcome):
            raise OptionError(f"the rule {guard.name} gives another outcome; edit or remove it")
    classes = rule_base.classes
    if rule_base.task is Task.CLASSIFICATION and outcome is not None and outcome not in classes:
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
