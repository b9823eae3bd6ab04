"""`rulegen.learn`: a table in, a rule base out."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from rulegen.api.origin import origin, recorded
from rulegen.data.reader import read_examples, read_labelled
from rulegen.data.table import Examples, Table
from rulegen.database.addresses import in_database
from rulegen.learning.advice import ignored_text
from rulegen.learning.knowledge import by_column, refuse_derived
from rulegen.learning.learner import learn_rules
from rulegen.learning.results import Study
from rulegen.model import ELSE, Origin, Rule, RuleBase
from rulegen.model.monotone import with_monotone_risks
from rulegen.options.base import refuse_unknown
from rulegen.options.data import ReadOptions
from rulegen.options.database import SampleOptions
from rulegen.options.learning import LearnOptions, TrainingOptions
from rulegen.options.trees import TreeOptions
lazy from rulegen.database.sample import open_sample
lazy from rulegen.learning.named_values import with_columns, with_definitions, with_lets
lazy from rulegen.options.keywords import LearnKeywords

log = logging.getLogger("rulegen")

OPTION_GROUPS = (LearnOptions, TreeOptions, ReadOptions)


def learn(data: Any, target: str, **options: Unpack[LearnKeywords]) -> RuleBase:
    """Learn rules that predict a column of a table: a path, or a pandas, polars or Arrow frame.

    A Spark DataFrame, or a database's URL with `table` or `query`, is sampled if it is large.
    The options are those of `rulegen learn`, with underscores for dashes.

    >>> table = {"wage": [18, 20, 24, 40], "loan": ["no", "no", "yes", "yes"]}
    >>> learn(table, target="loan").size
    1
    """
    return _told(quiet_study(data, target, options, explain=False)).rules


def study(data: Any, target: str, **options: Unpack[LearnKeywords]) -> Study:
    """As `learn`, but the rules come with their estimated score, the trade-off and any notes.

    >>> table = {"x": list(range(50)) * 2, "y": ["a"] * 20 + ["b"] * 30 + ["a"] * 20 + ["b"] * 30}
    >>> found = study(table, target="y")
    >>> found.rules.size, found.estimates[0].measure, found.estimates[0].baseline
    (1, 'accuracy', 0.6)
    """
    return _told(quiet_study(data, target, options, explain=True))


def _told(found: Study) -> Study:
    warn_of_ignored(found.ignored)
    for note in found.notes:
        log.warning(note)
    return found


def warn_of_ignored(ignored: Mapping[str, str]) -> None:
    """No column is set aside in silence."""
    if ignored:
        log.warning(ignored_text(ignored))


def quiet_study(data: Any, target: str, given: Mapping[str, Any], explain: bool) -> Study:
    """A study whose notes and ignored columns are the caller's to pass on."""
    refuse_unknown(
        given, [name for group in (*OPTION_GROUPS, SampleOptions) for name in group.names()]
    )
    options, reading = LearnOptions.pick(given), ReadOptions.pick(given)
    groups = (options, TreeOptions.pick(given), reading)
    if not in_database(data, given):
        examples, validation = read_training(data, target, reading, options)
        return _learned(examples, validation, *groups, explain)
    with open_sample(data, target, options, given) as sample:
        examples, validation = read_training(sample.table, target, reading, sample.options)
        frequencies = sample.weighted(replace(examples, weights=None)).weights
        examples = replace(sample.weighted(examples), frequencies=frequencies)
        found = sample.counted(_learned(examples, validation, *groups, explain))
        return replace(found, rules=with_monotone_risks(found.rules))


def _learned(
    examples: Examples,
    validation: Examples | None,
    options: LearnOptions,
    growing: TreeOptions,
    reading: ReadOptions,
    explain: bool,
) -> Study:
    if options.let:
        program = with_definitions(_frame(examples), options.let)
        refuse_derived(program, options.monotone)
        offered = with_columns(examples, program), validation and with_columns(validation, program)
        found = learn_rules(offered[0], options, growing, offered[1], explain)
        found = replace(found, rules=with_lets(found.rules, program))
    else:
        found = learn_rules(examples, options, growing, validation, explain)
    rules = replace(
        found.rules, origin=origin(found.rules, examples, recorded(options), growing, reading)
    )
    return replace(found, rules=rules, ignored=examples.ignored, unlabelled=examples.unlabelled)


def _frame(examples: Examples) -> RuleBase:
    """A rule base with no rules that declares the examples' target and columns."""
    labels = examples.target
    inputs = tuple(each.input for each in examples.every_column.columns.values())
    return RuleBase(labels.name, labels.task, inputs, (), Rule(ELSE, (), None), labels.classes)


def read_training(
    data: Any, target: str, reading: ReadOptions, options: TrainingOptions
) -> tuple[Examples, Examples | None]:
    """The rows to learn from, and the user's own validation rows if they gave any."""
    examples = read_by_roles(data, target, reading, options)
    if options.input_costs:
        examples = _with_costs(examples, options)
    return with_validation(examples, reading, options)


def read_by_roles(
    data: Any, target: str, reading: ReadOptions, options: TrainingOptions
) -> Examples:
    """A table's examples, with each column in the role that the options give it."""
    is_valued = isinstance(options, LearnOptions) and options.has_operating_point
    if is_valued and isinstance(options.weights, str):  # Rules that catch value must see it.
        reading = replace(reading, include=(*reading.include, options.weights))
    return read_examples(
        data,
        target,
        reading,
        task=options.task,
        weights=options.weights,
        ignore=options.ignore,
        extras=options.extra_columns,
        mentioned_in=" ".join(options.let.values()) if isinstance(options, LearnOptions) else "",
    )


def with_validation(
    examples: Examples,
    reading: ReadOptions,
    options: TrainingOptions,
    earlier: Origin | None = None,
    target: str | None = None,
) -> tuple[Examples, Examples | None]:
    """The examples, and any validation table read as they are. Both then have the same classes.

    For rules learned before, `earlier` has the target's markers and `target` its name in the table.
    """
    if options.validation is None:
        return examples, None
    labels, frame = examples.target, replace(_frame(examples), origin=earlier)
    weights = options.weights if isinstance(options.weights, str) else None
    validation = read_labelled(
        options.validation, frame, reading, inputs=frame.inputs, weights=weights, target=target
    )
    return replace(examples, target=replace(labels, classes=validation.target.classes)), validation


def _with_costs(examples: Examples, options: TrainingOptions) -> Examples:
    columns = dict(examples.table.columns)
    costs = by_column(options.input_costs, "input_costs", examples, options.ignore)
    for name, cost in costs.items():
        columns[name] = replace(columns[name], input=replace(columns[name].input, cost=cost))
    return replace(examples, table=Table(columns, examples.n_rows))
