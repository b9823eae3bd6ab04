"""Scoring rows with a rule base."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.atomic import StrPath
from rulegen.data.reading import read_inputs
from rulegen.formats import as_rule_base
from rulegen.model import RuleBase
from rulegen.model.evidence import probability_table
from rulegen.options.reading import FileOptions
from rulegen.scoring.matching import fired_rules, outcomes


def predict(rules: RuleBase | StrPath, data: Any, **options: Any) -> NDArray[Any]:
    """Each row's label or number. `data` is a path, a frame, an array or a list of dicts.

    >>> import rulegen
    >>> rules = rulegen.parse(
    ...     'PREDICT risk INPUT age NUMBER R1: IF age < 25 THEN "high" ELSE "low"', "dsl"
    ... )
    >>> rulegen.predict(rules, [{"age": 19}, {"age": 40}, {"age": None}]).tolist()
    ['high', 'low', 'low']
    """
    rule_base = as_rule_base(rules)
    table = read_inputs(data, rule_base, FileOptions.of(options))
    return outcomes(rule_base, table, fired_rules(rule_base, table))


def predict_proba(rules: RuleBase | StrPath, data: Any, **options: Any) -> NDArray[np.float64]:
    """The probabilities printed on each row's rule, shape (rows, classes).

    The columns are in the order of `rules.classes`.
    """
    rule_base = as_rule_base(rules)
    by_rule = np.array(probability_table(rule_base))
    table = read_inputs(data, rule_base, FileOptions.of(options))
    return by_rule[fired_rules(rule_base, table)]
