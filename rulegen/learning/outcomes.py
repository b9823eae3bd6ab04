"""The outcome that suits each rule's rows best."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.coverage import class_totals, rows_by_rule
from rulegen.learning.formulas import steadied_formula
from rulegen.learning.objective import Aim
from rulegen.model import Outcome, Rule, RuleBase, Task
from rulegen.scoring.evaluator import fired_rules
from rulegen.trees.linear import short_mean


def with_best_outcomes(rule_base: RuleBase, examples: Examples, aim: Aim) -> RuleBase:
    """Each rule with the outcome that loses least on its rows.

    A label keeps a tie, and a formula takes no input that it did not have.
    """
    rules, fired = rule_base.all_rules, fired_rules(rule_base, examples.table)
    if rule_base.task is Task.CLASSIFICATION:
        classes = examples.target.classes
        losses = class_totals(examples, fired, len(rules)) @ aim.costs
        held = [classes.index(rule.outcome) for rule in rules]
        is_best = losses[np.arange(len(rules)), held] <= losses.min(axis=1)
        fitted: list[Outcome] = [
            classes[at] for at in np.where(is_best, held, losses.argmin(axis=1))
        ]
    else:
        parts = rows_by_rule(fired, len(rule_base.rules))
        fitted = [_number(examples, *pair) for pair in zip(parts, rules, strict=True)]
    *refitted, default = (replace(r, outcome=o) for r, o in zip(rules, fitted, strict=True))
    return replace(rule_base, rules=tuple(refitted), default=default)


def _number(examples: Examples, rows: NDArray[Any], rule: Rule) -> Outcome:
    weights, formula_inputs = examples.weights, [term.input for term in rule.terms]
    if not len(rows) or (weights is not None and not weights[rows].any()):
        rows, formula_inputs = np.arange(examples.n_rows), []
    if formula_inputs:
        return steadied_formula(examples, rows, formula_inputs)
    targets, weights = examples.target.values[rows], None if weights is None else weights[rows]
    scale = np.abs(targets).max() or 1.0
    mean = (
        targets[0] if np.ptp(targets) == 0 else np.average(targets / scale, weights=weights) * scale
    )
    return short_mean(float(mean), float((targets / scale).std() * scale))
