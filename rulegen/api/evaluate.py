"""`rulegen.evaluate`: how well a rule base does on labelled rows."""

from dataclasses import replace
from typing import Any, Unpack

from rulegen.api.predict import rules_for
from rulegen.atomic import StrPath
from rulegen.data.reader import read_inputs, read_labelled
from rulegen.data.source import name_key
from rulegen.data.table import Table, Target
from rulegen.database.addresses import in_database
from rulegen.model import Kind, RuleBase
from rulegen.options.base import refuse_outside
from rulegen.options.data import FileOptions
from rulegen.options.scoring import EvaluateOptions
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.figures import Evaluation
from rulegen.scoring.groups import bands_for
from rulegen.scoring.tally import tally_rows
lazy from rulegen.database.aggregate import evaluate_in_database
lazy from rulegen.options.keywords import EvaluateKeywords


def evaluate(
    rules: RuleBase | StrPath, data: Any, **options: Unpack[EvaluateKeywords]
) -> Evaluation:
    """Measure rules on labelled rows: overall, by class, by rule, by group, and against the file.

    Beside the options for reading, it takes `target`, `by`, `bands`, `positive`, `weights`,
    `cost_matrix` and `unlabelled`.
    A Spark DataFrame, or a database's URL with `table` or `query`, is measured in its engine.

    >>> import rulegen
    >>> rules = rulegen.parse(
    ...     'PREDICT risk INPUT age NUMBER R1: IF age < 25 THEN "high" ELSE "low"', "dsl"
    ... )
    >>> rows = {"age": [19, 22, 40, 61], "risk": ["high", "low", "low", "low"]}
    >>> found = rulegen.evaluate(rules, rows)
    >>> found.accuracy, found.confusion, found.rules[0].precision
    (0.75, ((1, 0), (1, 2)), 0.5)
    """
    rule_base = rules_for(rules, data)
    if in_database(data, options):
        return evaluate_in_database(_with_classes(rule_base), data, options)
    refuse_outside(options, EvaluateOptions, FileOptions)
    return evaluate_rows(rule_base, data, EvaluateOptions.pick(options), FileOptions.pick(options))[
        2
    ]


def evaluate_rows(
    rule_base: RuleBase, data: Any, wanted: EvaluateOptions, reading: FileOptions
) -> tuple[Table, Target | None, Evaluation]:
    """The rows of a file or a frame as they were read, and their evaluation."""
    rule_base = _with_classes(rule_base)
    by = [] if wanted.by is None else [wanted.by]
    target, weights, left_out = None, None, 0
    if wanted.unlabelled:
        if by and by[0] not in rule_base.inputs_by_name:
            by = [n for n in rule_base.inputs_by_name if name_key(n) == name_key(by[0])][:1] or by
        table = read_inputs(data, rule_base, reading, also=by)
        groups = table.columns[by[0]] if by else None
    else:
        read = read_labelled(
            data, rule_base, reading, weights=wanted.weights, extras=by, target=wanted.target
        )
        table, target, left_out = read.table, read.target, read.unlabelled
        groups = read.extras[by[0]] if by else None
        weights = None if wanted.weights is None else read.weights
    bands = bands_for(rule_base, wanted)
    tally = tally_rows(rule_base, table, target, groups, left_out, bands=bands, weights=weights)
    return table, target, summarise(rule_base, tally, wanted.cost_matrix, wanted.positive)


def _with_classes(rule_base: RuleBase) -> RuleBase:
    """Rules that only hand on a boolean name no class, yet their target is read as one too."""
    if not rule_base.classes and rule_base.outcome_kinds == (Kind.BOOLEAN,):
        return replace(rule_base, classes=(False, True))
    return rule_base
