"""Findings that need labelled rows: little support, and outcomes that the rows contradict."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rulegen.data.examples import seen_categories
from rulegen.data.table import Examples, Table
from rulegen.formats.dsl import outcome_text
from rulegen.formats.hand_edits import has_edited_rules
from rulegen.model import Kind, Rule, RuleBase, Task
from rulegen.model.categories import common_rows
from rulegen.phrases import counted
from rulegen.scoring.counts import recount
from rulegen.scoring.evaluator import fired_rules, outcomes
lazy from rulegen.analysis.findings import Finding, about

MIN_ROWS = 5
_STANDARD_ERRORS = 3.0
_SHARE_OF_SPREAD = 0.5
_WEIGHING = frozenset({"balanced", "class_weights", "cost_matrix", "objective", "weights"})


def categories_in(table: Table, only_common: bool = False) -> dict[str, list[str]]:
    """The categories that occur in each category column. Only the common may be written down."""
    least = common_rows(table.n_rows) if only_common else 1
    return {
        name: seen_categories(column, least)
        for name, column in table.columns.items()
        if column.kind is Kind.CATEGORY
    }


def least_support(n_rows: int) -> int:
    """The rows that a rule should take: MIN_ROWS, or 1% of a table too small for that."""
    return max(1, min(MIN_ROWS, n_rows // 100))


def data_findings(
    rule_base: RuleBase, examples: Examples, min_rows: int | None
) -> Iterator[Finding]:
    """`min_rows` is by default `least_support`."""
    least = least_support(examples.n_rows) if min_rows is None else min_rows
    is_as_learned = min_rows is None and not has_edited_rules(rule_base)
    fresh = recount(rule_base, examples)
    rows = [rule.evidence.rows if rule.evidence else 0 for rule in fresh.all_rules]
    for rule, count in zip(rule_base.rules, rows, strict=False):
        if count < least:
            message = f"takes {counted(count, 'row')} of {examples.n_rows:,}"
            is_policy = rule.pinned or rule.outcome is None
            # The learner kept it, as for a rare class or a tree's branch, and its counts say so.
            is_known = bool(is_as_learned and rule.evidence and rule.evidence.rows == count)
            yield about(rule, rule_base, "little-support", message, is_note=is_policy or is_known)
    enough = [index for index, count in enumerate(rows) if count >= max(least, 1)]
    if rule_base.task is Task.REGRESSION:
        yield from _biased(rule_base, examples, enough)
    else:
        yield from _outvoted(rule_base, fresh, examples, enough)


def _outvoted(
    rule_base: RuleBase, fresh: RuleBase, examples: Examples, indices: list[int]
) -> Iterator[Finding]:
    """Rules whose outcome is a class of the data, but not the commonest among their rows."""
    present = {examples.target.classes[code] for code in np.unique(examples.target.values)}
    for index in indices:
        rule, votes = rule_base.all_rules[index], _votes(fresh.all_rules[index], fresh)
        winner = max(votes, key=votes.__getitem__)
        if rule.outcome in present and votes[winner] > votes[rule.outcome]:
            share = f"{votes[winner]:,} of its {counted(sum(votes.values()), 'row')}"
            message = f"gives {outcome_text(rule.outcome)}, but {share} have {outcome_text(winner)}"
            is_meant = rule.pinned or _weighs_classes(rule, rule_base)
            yield about(rule, rule_base, "contradicted", message, is_note=is_meant)


def _votes(rule: Rule, rule_base: RuleBase) -> dict[Any, int]:
    counts = rule.evidence.counts if rule.evidence else ()
    return dict(zip(rule_base.classes, counts, strict=False))


def _weighs_classes(rule: Rule, rule_base: RuleBase) -> bool:
    """Whether the learner was told to favour some rows, and gave this rule a minority for it."""
    options = rule_base.origin.options if rule_base.origin else {}
    votes = _votes(rule, rule_base)
    is_minority = bool(votes) and votes[rule.outcome] < max(votes.values())
    return is_minority and not _WEIGHING.isdisjoint(options)


def _biased(rule_base: RuleBase, examples: Examples, indices: list[int]) -> Iterator[Finding]:
    """Rules whose mean error is both beyond chance and large beside the target's spread."""
    actual, size = examples.target.values, len(rule_base.all_rules)
    fired = fired_rules(rule_base, examples.table)
    with np.errstate(all="ignore"):
        errors = outcomes(rule_base, examples.table, fired) - actual
        rows = np.bincount(fired, minlength=size)
        bias = np.bincount(fired, errors, size) / rows
        variance = np.bincount(fired, (errors - bias[fired]) ** 2, size) / (rows - 1)
        chance = _STANDARD_ERRORS * np.sqrt(variance / rows)
        is_biased = np.abs(bias) > np.maximum(chance, _SHARE_OF_SPREAD * actual.std())
    for index in indices:
        if is_biased[index]:
            error = f"{abs(bias[index]):.4g} too {'high' if bias[index] > 0 else 'low'}"
            message = f"is {error} on average over its {counted(rows[index], 'row')}"
            rule = rule_base.all_rules[index]
            yield about(rule, rule_base, "contradicted", message, is_note=rule.pinned)
