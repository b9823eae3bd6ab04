"""Scoring a table of any size from a file to a file."""

import logging
import re
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data.columns import ARROW_TYPES
from rulegen.data.frames import text_of, to_arrow
from rulegen.data.output import Columns, output_format, write_batches
from rulegen.data.reader import Batch, read_batches
from rulegen.data.source import shown
from rulegen.errors import OptionError
from rulegen.formats.adverse_reasons import reason_columns, with_reasons
from rulegen.formats.spreadsheets import CALCULATED, FORMULA, NOT_SHOWN_AS_TEXT
from rulegen.model import Kind, Label, RuleBase, Task
from rulegen.model.evidence import probability_table
from rulegen.options.data import FileOptions
from rulegen.options.scoring import PredictOptions
from rulegen.progress import Progress, progress
from rulegen.scoring.evaluator import fired_rules, outcomes, probabilities, with_named_values
from rulegen.scoring.profile import Profile
from rulegen.scoring.text import input_warnings

log = logging.getLogger("rulegen")

PREDICTION = "prediction"

Scored = tuple[Columns, NDArray[Any], dict[str, pa.Array]]
"""A batch's kept columns, the rule that each row fired, and the columns computed by row."""


def predict_to(
    output: str | None,
    rule_base: RuleBase,
    data: Any,
    options: PredictOptions,
    reading: FileOptions,
    more: Mapping[str, list[Any]] | None = None,
) -> None:
    """Write a row for each row of `data`, in order, to a file or else to stdout.

    `more` holds further columns to add, each with a value for every rule.
    """
    batches = read_batches(data, rule_base, reading, keep=options.keep, keep_all=options.keep_all)
    profile = Profile(rule_base)
    rule_base = with_reasons(rule_base, options.reasons) if options.reasons else rule_base

    def scored(batch: Batch) -> Scored:
        profile.add_inputs(batch.table)
        return _score(rule_base, batch, options)

    write_scored(output, rule_base, map(scored, batches), options, more)
    warn_of_inputs(profile)


def warn_of_inputs(profile: Profile) -> None:
    """Say which inputs are mostly missing, or have values that the rules have not seen."""
    for found in profile.inputs():
        for warning in input_warnings(found):
            log.warning(warning)


def write_scored(
    output: str | None,
    rule_base: RuleBase,
    scored: Iterable[Scored],
    options: PredictOptions,
    more: Mapping[str, list[Any]] | None = None,
) -> None:
    """Write at least one batch that is scored already, with the columns that the options add."""
    by_rule = columns_by_rule(rule_base, options, more or {})
    form = output_format(output, options.json)
    is_delimited = form in ("csv", "tsv")
    if options.formulas and not is_delimited:
        raise OptionError(f"formulas= is for CSV and TSV, not {form}")
    if is_delimited and not options.formulas:
        _refuse_formulas([options.prefix, *(value for each in by_rule.values() for value in each)])
        scored = map(_without_formulas, scored)
    arrays = {name: to_arrow(values)[0] for name, values in by_rule.items()}

    def completed(bar: Progress, batch: Scored) -> Columns:
        bar.done += len(batch[1])
        return _with_added(batch, arrays, options.prefix)

    escape = {"escape": NOT_SHOWN_AS_TEXT, "keep": None, None: CALCULATED}[options.formulas]
    # An answer is never changed unasked.
    answers = (PREDICTION, *arrays, *reason_columns(rule_base))
    exact = [] if options.formulas else [options.prefix + name for name in answers]
    # Rows on stdout may be bound for the same terminal, even through a pager.
    with nullcontext(Progress()) if output in (None, "-") else progress("Scoring", "rows") as bar:
        write_batches(map(partial(completed, bar), scored), output, form, escape, exact)


def _without_formulas(batch: Scored) -> Scored:
    for computed in batch[2].values():
        if computed.type == pa.string():
            _refuse_formulas(computed.unique().to_pylist())
    return batch


def _refuse_formulas(values: Iterable[object]) -> None:
    """Such text can be exact or be safe to open, but not both, so the user must choose."""
    for value in values:
        if isinstance(value, str) and re.match(FORMULA, value):
            raise OptionError(
                f"a spreadsheet would run {shown(value)} as a formula; "
                'pass formulas="escape" or formulas="keep"'
            )


def columns_by_rule(
    rule_base: RuleBase, options: PredictOptions, more: Mapping[str, list[Any]]
) -> dict[str, list[Any]]:
    """The added columns whose value depends only on the rule that fired."""
    rules, columns = rule_base.all_rules, dict[str, list[Any]]()
    if rule_base.task is Task.CLASSIFICATION and not rule_base.computes_outcomes:
        columns[PREDICTION] = [rule.outcome for rule in rules]
    if options.rule:
        columns["rule"] = [rule.name for rule in rules]
    if options.reason:
        columns["reason"] = [rule.reason or "" for rule in rules]
    columns.update(more)
    if options.probabilities and not rule_base.scorecard:
        by_class = zip(*probability_table(rule_base), strict=True)
        for label, shares in zip(rule_base.classes, by_class, strict=True):
            columns[probability_column(label)] = list(shares)
    return columns


def _score(rule_base: RuleBase, batch: Batch, options: PredictOptions) -> Scored:
    table = with_named_values(rule_base, batch.table)
    fired, computed = fired_rules(rule_base, table), {}
    if rule_base.task is Task.REGRESSION or rule_base.computes_outcomes:
        held_as = ARROW_TYPES[(*rule_base.outcome_kinds, Kind.NUMBER)[0]]
        computed[PREDICTION] = pa.array(
            outcomes(rule_base, table, fired), held_as, from_pandas=True
        )
    if options.probabilities and rule_base.scorecard:
        for label, shares in zip(rule_base.classes, probabilities(rule_base, table).T, strict=True):
            computed[probability_column(label)] = pa.array(shares)
    for name, value in reason_columns(rule_base).items():
        column = table.columns[value]
        codes = pa.array(column.values, mask=column.missing())
        computed[name] = pa.array(column.categories, pa.string()).take(codes)
    return batch.kept, fired, computed


def probability_column(label: Label) -> str:
    return f"probability_{text_of(label)}"


def _with_added(batch: Scored, by_rule: Mapping[str, pa.Array], prefix: str) -> Columns:
    kept, fired, computed = batch
    added = {PREDICTION: computed.get(PREDICTION)}  # It comes first, whichever gives it.
    added |= {name: pa.DictionaryArray.from_arrays(fired, each) for name, each in by_rule.items()}
    added |= computed
    named = {prefix + name: values for name, values in added.items()}
    for name, _ in kept:
        if name in named:
            raise OptionError(
                f"the table has a column {shown(name)} already; prefix= renames the new one"
            )
    return [*kept, *named.items()]
