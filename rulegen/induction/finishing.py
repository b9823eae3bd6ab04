"""The last steps for any learned list: outcomes from all rows, the budget, names and counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.induction.aims import Aim
from rulegen.induction.standings import class_totals
from rulegen.model import Outcome, Rule, RuleBase, Task
from rulegen.model.algebra import conjoin
from rulegen.model.evidence import class_evidence
from rulegen.scoring.counting import recount
from rulegen.scoring.matching import fired_rules
from rulegen.trees.linear import fit_formula, short_mean, without_needless_fills


def with_best_outcomes(
    rule_base: RuleBase,
    examples: Examples,
    aim: Aim,
    fired: NDArray[Any],
    formula_inputs: Sequence[Sequence[str]],
) -> RuleBase:
    """Each rule with the outcome that loses least on its rows. A label keeps a tie."""
    rules = rule_base.all_rules
    if rule_base.task is Task.CLASSIFICATION:
        classes = examples.target.classes
        losses = class_totals(examples, fired, len(rules)) @ aim.costs
        held = [classes.index(rule.outcome) for rule in rules]  # type: ignore[arg-type]
        is_best = losses[np.arange(len(rules)), held] <= losses.min(axis=1)
        fitted: list[Outcome] = [
            classes[at] for at in np.where(is_best, held, losses.argmin(axis=1))
        ]
    else:
        by_rule = np.argsort(fired.astype(np.min_scalar_type(len(rules))), kind="stable")
        parts = np.split(by_rule, np.bincount(fired, minlength=len(rules)).cumsum()[:-1])
        fitted = [_number(examples, *pair) for pair in zip(parts, formula_inputs, strict=True)]
    *refitted, default = (replace(r, outcome=o) for r, o in zip(rules, fitted, strict=True))
    return replace(rule_base, rules=tuple(refitted), default=default)


def _number(examples: Examples, rows: NDArray[Any], formula_inputs: Sequence[str]) -> Outcome:
    weights = examples.weights
    if not len(rows) or (weights is not None and not weights[rows].any()):
        rows, formula_inputs = np.arange(examples.n_rows), ()
    targets, weights = examples.target.values[rows], None if weights is None else weights[rows]
    if formula_inputs:
        columns = [examples.table.columns[name] for name in formula_inputs]
        return fit_formula(columns, rows, targets, weights, len(columns))
    scale = np.abs(targets).max() or 1.0
    mean = (
        targets[0] if np.ptp(targets) == 0 else np.average(targets / scale, weights=weights) * scale
    )
    return short_mean(float(mean), float((targets / scale).std() * scale))


def misfit(
    rule_base: RuleBase, examples: Examples, aim: Aim, fired: NDArray[Any], min_rows: int
) -> list[int]:
    """The rules that must go next: those with no rows, or else one too small or out of order."""
    n_rules = len(rule_base.rules)
    rows = np.bincount(fired, minlength=n_rules + 1)
    if not rows[:-1].all():
        return np.flatnonzero(rows[:-1] == 0).tolist()
    if n_rules and rows[:-1].min() < min_rows:
        return [int(rows[:-1].argmin())]
    if aim.positive is None or not n_rules:
        return []
    counts = class_totals(replace(examples, weights=None), fired, n_rules + 1)
    evidence = class_evidence(counts.tolist(), class_totals(examples, fired, n_rules + 1).tolist())
    risks = np.array([each.probabilities[aim.positive] for each in evidence])
    rising = np.flatnonzero(np.diff(risks) > 0)
    if not len(rising):
        return []
    upper = int(rising[0])
    return [upper + 1 if upper + 1 < n_rules and rows[upper + 1] < rows[upper] else upper]


def without(rule_base: RuleBase, indices: Sequence[int]) -> RuleBase:
    kept = (rule for index, rule in enumerate(rule_base.rules) if index not in indices)
    return replace(rule_base, rules=tuple(kept))


def within_budget(rule_base: RuleBase, examples: Examples, aim: Aim, min_rows: int) -> RuleBase:
    """The list less the rules that decide too few rows, or that break the order of risk."""
    while dropped := misfit(
        rule_base, examples, aim, fired_rules(rule_base, examples.table), min_rows
    ):
        rule_base = without(rule_base, set(dropped))  # type: ignore[arg-type]
    return rule_base


def presented(rule_base: RuleBase, examples: Examples) -> RuleBase:
    """Tests on a column merged, rules numbered and counted, and only the used inputs declared."""
    rules = tuple(
        without_needless_fills(
            Rule(f"R{number}", conjoin(rule.conditions) or rule.conditions, rule.outcome)
        )
        for number, rule in enumerate(rule_base.rules, 1)
    )
    merged = replace(rule_base, rules=rules)
    return recount(replace(merged, inputs=merged.used_inputs), examples)
