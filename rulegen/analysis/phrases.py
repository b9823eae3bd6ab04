"""Phrases that the analysis commands share."""

from dataclasses import asdict
from typing import Any

from rulegen.formats.dsl import name_text, number_text, outcome_text, rule_text, value_text
from rulegen.json_values import json_values
from rulegen.model import ELSE, Label, Rule, RuleBase, Value
from rulegen.model.evidence import first_stale
from rulegen.model.scalar import Row
from rulegen.phrases import counted, listing


def rule_name(name: str) -> str:
    return name if name == ELSE else name_text(name)


def value_or_missing(value: Value | None) -> str:
    return "missing" if value is None else value_text(value)


def row_text(row: Row) -> str:
    """Inputs with their values.

    >>> row_text({"age": 30.0, "job": None})
    'age = 30, job is missing'
    """
    return ", ".join(
        f"{name_text(name)} {'is' if value is None else '='} {value_or_missing(value)}"
        for name, value in row.items()
    )


def conclusion_lines(rule_base: RuleBase, index: int, outcome: Any) -> list[str]:
    """A row's outcome and rule, then the rule's reason and evidence where it has them."""
    rule = rule_base.all_rules[index]
    lines = [f"{name_text(rule_base.target)} = {outcome_text(outcome)}, by {rule_name(rule.name)}"]
    if rule.reason:
        lines.append(f"Reason: {rule.reason}")
    if rule.evidence is not None:
        is_current = has_current_counts(rule_base, index)
        figures = _evidence_text(rule, rule_base) if is_current else "out of date; run refit"
        lines.append(f"Evidence: {figures}")
    return lines


def verdict_json(rule_base: RuleBase, index: int, outcome: Any, **more: Any) -> dict[str, Any]:
    """The same as JSON values. Evidence that is absent or out of date is null."""
    rule, evidence = rule_base.all_rules[index], None
    if rule.evidence is not None and has_current_counts(rule_base, index):
        evidence = asdict(rule.evidence) | {"classes": rule_base.classes}
        del evidence["fingerprint"]
    verdict = {"prediction": outcome, "rule": rule.name, "reason": rule.reason}
    return json_values(verdict | {"text": rule_text(rule), "evidence": evidence} | more)


def has_current_counts(rule_base: RuleBase, index: int) -> bool:
    stale = first_stale(rule_base)
    return stale is None or index < stale


def _evidence_text(rule: Rule, rule_base: RuleBase) -> str:
    found = rule.evidence
    assert found is not None
    cells = zip(rule_base.classes, found.counts, strict=False)
    parts = [
        f"{count:,} {outcome_text(label)} ({count / max(found.rows, 1):.0%})"
        for label, count in sorted(cells, key=lambda cell: -cell[1])
        if count
    ]
    figures = {"mean": found.mean, "rmse": found.rmse}
    parts += [f"{name} {number_text(each)}" for name, each in figures.items() if each is not None]
    return counted(found.rows, "row") + (f": {listing(parts)}" if parts else "")


def answer_text(outcome: Label | None, risk: float | None) -> str:
    """An outcome, with its risk if it has one.

    >>> answer_text("good", 0.25)
    '"good" at risk 0.25'
    """
    shown = "" if risk is None else f" at risk {number_text(float(f'{risk:.6g}'))}"
    return outcome_text(outcome) + shown
