"""Scoring the one row of a service's request without building a table, which takes far longer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import EXACT_WHOLE
from rulegen.model import Input, Kind, RuleBase, Task
from rulegen.model.scalar import Row, score
from rulegen.scoring.evaluator import label_array


def predict_single_row(rule_base: RuleBase, data: Any) -> NDArray[Any] | None:
    """The answer for a list of one dict, unless a value needs converting or deserves a warning."""
    if type(data) is not list or len(data) != 1 or type(data[0]) is not dict:
        return None
    is_regression = rule_base.task is Task.REGRESSION
    row: Row = data[0]
    if rule_base.computes_outcomes and not is_regression:
        return None
    for declared in rule_base.used_inputs:
        if declared.name not in row or not _is_ready(row[declared.name], declared, rule_base):
            return None
    index, outcome = score(rule_base, row)
    if is_regression:
        return np.array([outcome], float)
    return label_array([rule.outcome for rule in rule_base.all_rules])[[index]]


def _is_ready(value: Any, declared: Input, rule_base: RuleBase) -> bool:
    if value is None:
        return True
    if declared.kind is Kind.CATEGORY:
        tested = rule_base.tested_values.get(declared.name, ())
        return type(value) is str and (value in tested or value in declared.categories)
    if declared.kind is Kind.NUMBER and not declared.unit:
        return type(value) is float or (type(value) is int and abs(value) < EXACT_WHOLE)
    return declared.kind is Kind.BOOLEAN and type(value) is bool
