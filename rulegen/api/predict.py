"""`rulegen.predict`, `predict_proba` and `predict_reasons`: scoring rows with a rule base."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rulegen.atomic import StrPath
from rulegen.data.reader import read_inputs
from rulegen.data.table import Table
from rulegen.database.addresses import in_database
from rulegen.formats import as_rule_base, format_of, load
from rulegen.formats.adverse_reasons import with_reasons
from rulegen.model import RuleBase
from rulegen.options.data import FileOptions
from rulegen.options.scoring import PredictOptions
from rulegen.scoring.evaluator import (
    fired_rules,
    outcomes,
    output_texts,
    probabilities,
    with_named_values,
)
from rulegen.scoring.predictions import warn_of_inputs
from rulegen.scoring.profile import Profile
lazy from rulegen.database.connect import dialect_of
lazy from rulegen.database.predict import (
    predict_in_database,
    probabilities_in_database,
    reasons_in_database,
)
lazy from rulegen.options.keywords import PredictKeywords, PredictProbaKeywords
lazy from rulegen.scoring.single_row import single_row

_READING = frozenset(FileOptions.names())
_WITH_VALUE = _READING | {"value"}


def predict(
    rules: RuleBase | StrPath, data: Any, **options: Unpack[PredictKeywords]
) -> NDArray[Any]:
    """Each row's label or number. `data` is a path, a frame, an array or a list of dicts.

    It may also be a database's URL, with `table` or `query`. A Spark DataFrame is given back as
    one, with a `prediction` column. `value` names a LET to give in place of the outcome.

    >>> import rulegen
    >>> rules = rulegen.parse(
    ...     'PREDICT risk INPUT age NUMBER R1: IF age < 25 THEN "high" ELSE "low"', "dsl"
    ... )
    >>> rulegen.predict(rules, [{"age": 19}, {"age": 40}, {"age": None}]).tolist()
    ['high', 'low', 'low']
    """
    rule_base = rules_for(rules, data)
    if options.keys() <= _WITH_VALUE and (single := single_row(rule_base, data, options)):
        return single[0].outcomes(single[1])
    if (value := PredictOptions.pick(options).value) is not None:
        rule_base = rule_base.giving(value)
    options.pop("value", None)
    if in_database(data, options):
        return predict_in_database(rule_base, data, options)
    table = with_named_values(rule_base, _read(rule_base, data, options))
    return outcomes(rule_base, table, fired_rules(rule_base, table))


def predict_proba(
    rules: RuleBase | StrPath, data: Any, **options: Unpack[PredictProbaKeywords]
) -> NDArray[np.float64]:
    """The probabilities printed on each row's rule, or a scorecard's; shape (rows, classes).

    The columns are in the order of `rules.classes`.
    """
    rule_base = rules_for(rules, data)
    if options.keys() <= _READING and (single := single_row(rule_base, data, options)):
        return single[0].probabilities(single[1])
    if in_database(data, options):
        return probabilities_in_database(rule_base, data, options)
    return probabilities(rule_base, _read(rule_base, data, options))


def predict_reasons(
    rules: RuleBase | StrPath, data: Any, reasons: int = 4, **options: Unpack[PredictProbaKeywords]
) -> NDArray[Any]:
    """Each row's main adverse reasons, and then None; shape (rows, reasons).

    They are the knock-outs that it fails, and then the rules that cost it the most points.

    >>> import rulegen
    >>> rules = rulegen.parse(
    ...     'PREDICT loan INPUT age NUMBER IF age < 18 THEN "decline" ELSE "approve"'
    ... )
    >>> rulegen.predict_reasons(rules, {"age": [17, 40]}, 2).tolist()
    [['Age is under 18', None], [None, None]]
    """
    rule_base, asked = rules_for(rules, data), {**options, "reasons": reasons}
    if reasons and options.keys() <= _READING and (single := single_row(rule_base, data, asked)):
        return single[0].outputs(single[1])
    count = PredictOptions(reasons=reasons).reasons or 1
    if in_database(data, options):
        return reasons_in_database(rule_base, data, count, options)
    return output_texts(with_reasons(rule_base, count), _read(rule_base, data, options))


def _read(rule_base: RuleBase, data: Any, options: Mapping[str, Any]) -> Table:
    table, profile = read_inputs(data, rule_base, FileOptions.of(options)), Profile(rule_base)
    if profile.may_warn_of(table):
        profile.add_inputs(table)
        warn_of_inputs(profile)
    return table


def rules_for(rules: RuleBase | StrPath, data: Any, **sql_options: Any) -> RuleBase:
    """Hand-written SQL is taken to be for the engine that holds `data`, unless told otherwise."""
    if not isinstance(rules, str | os.PathLike):
        return as_rule_base(rules)
    if format_of(rules) == "sql" and not sql_options.get("dialect") and in_database(data, {}):
        sql_options["dialect"] = dialect_of(data)
    return load(rules, **sql_options)
