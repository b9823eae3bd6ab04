"""Scoring where the rows are: only the rule that fired and the kept columns are fetched."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
lazy from pyspark.sql import functions

from rulegen.data.frames import is_spark_frame
from rulegen.data.source import name_key, shown
from rulegen.database.columns import Scorer
from rulegen.database.connect import open_table
from rulegen.database.profile import inputs_profile
from rulegen.database.relations import Batch, Fetched
from rulegen.database.source import DatabaseTable
from rulegen.errors import OptionError
from rulegen.formats.adverse_reasons import reason_columns, with_reasons
from rulegen.formats.sql.cases import Yields
from rulegen.model import RuleBase, Task
from rulegen.model.evidence import probability_table
from rulegen.options.base import Options, refuse_outside
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.scoring import PredictOptions
from rulegen.scoring.evaluator import label_array, scaled_probabilities, spelt_as_labels
from rulegen.scoring.predictions import (
    PREDICTION,
    Scored,
    columns_by_rule,
    probability_column,
    warn_of_inputs,
    write_scored,
)
lazy from rulegen.database.spark import SparkRelation


def predict_in_database(rule_base: RuleBase, data: Any, given: Mapping[str, Any]) -> Any:
    """`rulegen.predict`: an array for a database, and a wider DataFrame for a Spark one."""
    if is_spark_frame(data):
        return _scored_frame(rule_base, data, given)
    batches = _whole(rule_base, data, given)
    if rule_base.task is Task.REGRESSION:
        return np.concatenate([np.asarray(computed[PREDICTION]) for _, _, computed in batches])
    if rule_base.computes_outcomes:
        values = [each for _, _, computed in batches for each in computed[PREDICTION].to_pylist()]
        return label_array(spelt_as_labels(rule_base, values))
    labels = label_array([rule.outcome for rule in rule_base.all_rules])
    return labels[np.concatenate([fired for _, fired, _ in batches])]


def probabilities_in_database(rule_base: RuleBase, data: Any, given: Mapping[str, Any]) -> Any:
    """`rulegen.predict_proba`, likewise."""
    if is_spark_frame(data):
        return _scored_frame(rule_base, data, {**given, "probabilities": True})
    if rule_base.scorecard:
        points = predict_in_database(rule_base.giving(rule_base.scorecard[0]), data, given)
        return scaled_probabilities(rule_base, points)
    by_rule = np.array(probability_table(rule_base))
    return by_rule[np.concatenate([fired for _, fired, _ in _whole(rule_base, data, given)])]


def reasons_in_database(
    rule_base: RuleBase, data: Any, count: int, given: Mapping[str, Any]
) -> Any:
    """`rulegen.predict_reasons`, likewise."""
    if is_spark_frame(data):
        return _scored_frame(rule_base, data, {**given, "reasons": count})
    rule_base = with_reasons(rule_base, count)
    parts = [
        np.column_stack([computed[name].to_numpy(False) for name in reason_columns(rule_base)])
        for _, _, computed in _whole(rule_base, data, given)
    ]
    return np.concatenate(parts)


def write_predictions(
    output: str | None, rule_base: RuleBase, data: Any, given: Mapping[str, Any]
) -> None:
    """`rulegen predict`: a row for each of the table's, in constant memory."""
    options = PredictOptions.pick(given)
    rule_base = with_reasons(rule_base, options.reasons) if options.reasons else rule_base
    with open_table(data, DatabaseOptions.pick(given), FileOptions.pick(given)) as table:
        write_scored(output, rule_base, _scored(rule_base, table, options), options)


def _refuse_others(given: Mapping[str, Any], *groups: type[Options]) -> None:
    refuse_outside(given, DatabaseOptions, FileOptions, *groups)


def _whole(rule_base: RuleBase, data: Any, given: Mapping[str, Any]) -> list[Scored]:
    _refuse_others(given)
    with open_table(data, DatabaseOptions.pick(given), FileOptions.pick(given)) as table:
        return list(_scored(rule_base, table, PredictOptions()))


def _kept(table: DatabaseTable, options: PredictOptions) -> list[int]:
    chosen = dict.fromkeys(table.find(name, "keep=") for name in options.keep)
    return [*(range(len(table.names)) if options.keep_all else chosen)]


def _scored(rule_base: RuleBase, table: DatabaseTable, options: PredictOptions) -> Iterator[Scored]:
    kept, yields = _kept(table, options), dict[str, Yields](fired="index")
    if _is_computed(rule_base):
        yields["outcome"] = "outcome"
    if card := options.probabilities and rule_base.scorecard:
        yields["points"] = "points"
    beside = {f"kept{at}": sql for at, sql in zip(kept, table.passed(kept), strict=True)}
    scorer, reasons = Scorer(rule_base, table), reason_columns(rule_base)
    own = len(yields) + len(reasons)

    def unpacked(batch: Batch) -> Scored:
        passed = [table.cells(*pair) for pair in zip(kept, batch[own:], strict=True)]
        fired = batch[0].values.cast(pa.int64()).to_numpy()
        computed = {PREDICTION: scorer.typed(batch[1])} if "outcome" in yields else {}
        if card:
            points = batch[len(yields) - 1].values.cast(pa.float64()).to_numpy()
            by_class = zip(
                rule_base.classes, scaled_probabilities(rule_base, points).T, strict=True
            )
            computed |= {probability_column(label): pa.array(each) for label, each in by_class}
        for name, fetched in zip(reasons, batch[len(yields) : own], strict=True):
            computed[name] = fetched.values.cast(pa.string())
        return [(cells.name, cells.values) for cells in passed], fired, computed

    batches = scorer.scored(yields, beside).batches()
    yield unpacked(next(batches, [Fetched(pa.nulls(0))] * (own + len(kept))))
    yield from map(unpacked, batches)
    warn_of_inputs(inputs_profile(rule_base, table, None))


def _is_computed(rule_base: RuleBase) -> bool:
    return rule_base.task is Task.REGRESSION or rule_base.computes_outcomes


def _scored_frame(rule_base: RuleBase, frame: Any, given: Mapping[str, Any]) -> Any:
    """Nothing runs until the DataFrame is used. All its columns stay unless `keep` names some."""
    _refuse_others(given, PredictOptions)
    options = PredictOptions.pick(given)
    rule_base = with_reasons(rule_base, options.reasons) if options.reasons else rule_base
    with open_table(frame, DatabaseOptions.pick(given), FileOptions.pick(given)) as table:
        scorer = Scorer(rule_base, table)
    kept, cases = _kept(table, options) or range(len(table.names)), scorer.cases
    added = {PREDICTION: functions.expr(cases.yielding("outcome"))}
    for name, values in columns_by_rule(rule_base, options, {}).items():
        by_rule = functions.array(*map(functions.lit, values))
        added.setdefault(name, by_rule[functions.col("rulegen_fired")])
    for label in rule_base.classes if options.probabilities and rule_base.scorecard else ():
        risk = functions.expr(cases.yielding("risk"))
        added[probability_column(label)] = risk if label == rule_base.positive else 1 - risk
    for name, value in reason_columns(rule_base).items():
        added[name] = functions.expr(cases.value(value))
    present = {name_key(table.names[at]) for at in kept}
    for name in added:
        if name_key(options.prefix + name) in present:
            raise OptionError(
                f"the DataFrame has a column {shown(options.prefix + name)} already; "
                "prefix renames the new one"
            )
    last = {"rulegen_fired": cases.yielding("index")}
    steps = [scorer.reads, *cases.steps, last]
    # After a join, two columns may share a name, by which neither could be selected.
    selected = [table.quoted(at) for at in kept] if options.keep else ["*"]
    results = (column.alias(options.prefix + name) for name, column in added.items())
    scored = SparkRelation(frame).with_steps(steps).frame.select(*selected, *results)
    return scored.drop(*(name.strip("`") for step in steps for name in step))
