"""`explain`: why a row gets its outcome, and what would change it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.counterfactuals import SmallestChange, smallest_change
from rulegen.analysis.phrases import (
    conclusion_lines,
    rule_name,
    value_or_missing,
    verdict_json,
)
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.trace import Step, Tracer, Trial, chain_lines
from rulegen.analysis.user_input import input_named, typed_outcome
from rulegen.atomic import StrPath
from rulegen.data.reader import read_batches, read_inputs
from rulegen.errors import DataError, OptionError
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import condition_text, name_text, outcome_text
from rulegen.model import Label, Rule, RuleBase, Value
from rulegen.model.scalar import Row, as_read, score
from rulegen.model.validation import label_key, validate
from rulegen.options.analysis import ExplainOptions
from rulegen.options.data import FileOptions
from rulegen.phrases import counted, listing
from rulegen.scoring.evaluator import fired_rules, outcomes
lazy from rulegen.options.keywords import ExplainKeywords


@dataclass(frozen=True)
class Explanation:
    """One row's outcome, the tests that it `passed` in its rule and `failed` in each earlier one.

    `chain` has the named values that led there, and `formula` is the outcome if it is computed.
    `change` is None if no change gives another outcome or, with a `doubt`, if that is undecided.
    """

    rule_base: RuleBase = field(repr=False)
    row: dict[str, Value | None]
    index: int
    outcome: Label | None
    passed: tuple[Trial, ...]
    failed: dict[str, tuple[Trial, ...]]
    change: SmallestChange | None
    doubt: str | None = None
    chain: tuple[Step, ...] = ()
    formula: Trial | None = None

    @property
    def rule(self) -> Rule:
        return self.rule_base.all_rules[self.index]

    def to_json(self) -> dict[str, Any]:
        return verdict_json(
            self.rule_base,
            self.index,
            self.outcome,
            row=self.row,
            chain=list(map(asdict, self.chain)),
            passed=list(map(asdict, self.passed)),
            failed={name: list(map(asdict, tests)) for name, tests in self.failed.items()},
            change=self.change and asdict(self.change),
            doubt=self.doubt,
        )

    def __str__(self) -> str:
        lines = conclusion_lines(self.rule_base, self.index, self.outcome)
        if self.rule_base.scorecard:
            name, scale = self.rule_base.scorecard
            points: Any = as_read(self.rule_base, self.row)[name]
            positive = outcome_text(self.rule_base.positive)
            lines.append(f"Chance of {positive}: {scale.chance(points):.3g}, at {points:g} points")
        if self.chain:
            lines += ["", "From the inputs:", *chain_lines(self.chain)]
        if self.passed:
            lines += ["", f"{rule_name(self.rule.name)} matched:"]
            lines += [f"  {test}" for test in self.passed]
        if self.formula:
            lines += ["", f"Its formula is {self.formula}"]
        if self.failed:
            lines += ["", "Earlier rules did not match:"]
            lines += [
                f"  {rule_name(name)} needs {test}"
                for name, tests in self.failed.items()
                for test in tests
            ]
        return "\n".join([*lines, "", self._change_text()])

    def _change_text(self) -> str:
        if self.change is None:
            none = "Smallest change: there is none."
            return f"Smallest change: undecided, as {self.doubt}." if self.doubt else none
        steps = [
            f"{name_text(name)} from {value_or_missing(self.row[name])} to {value_or_missing(new)}"
            for name, new in self.change.values.items()
        ]
        result = f"{outcome_text(self.change.outcome)}, by {rule_name(self.change.rule)}"
        found = "" if self.change.is_smallest else " found"
        return f"Smallest change{found}: {' and '.join(steps)} gives {result}."


def explain(
    rules: RuleBase | StrPath, data: Any, **options: Unpack[ExplainKeywords]
) -> Explanation | dict[str, NDArray[Any]]:
    """Explain one row in full, or give reason columns for every row of a table.

    One row is a mapping of values, or a table with `row=N`, where the first is 1. `towards` and
    `fixed` steer its smallest change. The columns are prediction, rule, reason and conditions.

    >>> from rulegen import parse
    >>> rules = parse('PREDICT risk INPUT age NUMBER IF age < 25 THEN "high" ELSE "low"')
    >>> explain(rules, {"age": 19}).change.values
    {'age': 25.0}
    >>> explain(rules, {"age": [19, 40]})["conditions"].tolist()
    ['IF age < 25', 'no rule matched']
    """
    settings, reading = ExplainOptions.of(options), FileOptions.pick(options)
    rule_base = as_rule_base(rules)
    validate(rule_base)
    if _is_one_row(data):
        return _explain_row(rule_base, _row_of([dict(data)], rule_base, reading, 1), settings)
    if settings.row is not None:
        return _explain_row(rule_base, _row_of(data, rule_base, reading, settings.row), settings)
    refuse_steering(settings)
    table = read_inputs(data, rule_base, reading)
    fired = fired_rules(rule_base, table)
    by_rule = {name: np.array(texts, object) for name, texts in reasons(rule_base).items()}
    predictions = {"prediction": outcomes(rule_base, table, fired)}
    return predictions | {name: texts[fired] for name, texts in by_rule.items()}


def refuse_steering(settings: ExplainOptions) -> None:
    if settings.towards is not None or settings.fixed:
        raise OptionError("towards and fixed apply to one row; choose it with row=")


def reasons(rule_base: RuleBase) -> dict[str, list[str]]:
    """The reason columns, with a value for each of `all_rules`."""
    tests = (" AND ".join(map(condition_text, rule.conditions)) for rule in rule_base.rules)
    return {
        "rule": [rule.name for rule in rule_base.all_rules],
        "reason": [rule.reason or "" for rule in rule_base.all_rules],
        "conditions": [*(f"IF {text or 'TRUE'}" for text in tests), "no rule matched"],
    }


def _is_one_row(data: Any) -> bool:
    """A mapping of single values, or one row of a pandas frame."""
    if isinstance(data, Mapping):
        return all(isinstance(v, str | date) or not hasattr(v, "__len__") for v in data.values())
    return hasattr(data, "keys") and getattr(data, "ndim", None) == 1


def _row_of(data: Any, rule_base: RuleBase, reading: FileOptions, number: int) -> Row:
    seen = 0
    for batch in read_batches(data, rule_base, reading):
        if number <= seen + batch.table.n_rows:
            columns = batch.table.columns
            return {name: column.value(number - 1 - seen) for name, column in columns.items()}
        seen += batch.table.n_rows
    raise DataError(f"there is no row {number:,}: the table has {counted(seen, 'row')}")


def _explain_row(rule_base: RuleBase, row: Row, settings: ExplainOptions) -> Explanation:
    index, outcome = score(rule_base, row)
    tracer = Tracer(rule_base, as_read(rule_base, row))
    last = tracer.outcome()
    chain = tracer.chain([last], rule_base.scorecard[:1] if rule_base.scorecard else ())
    names = (rule.name for rule in rule_base.rules[:index])
    failed = dict(zip(names, last.failed.values(), strict=False))
    fixed = {input_named(rule_base, name).name for name in settings.fixed} & row.keys()
    fixed |= {declared.name for declared in rule_base.used_inputs if declared.is_fixed}
    towards = [] if settings.towards is None else [_aim(rule_base, outcome, settings.towards)]
    wanted = sum(1 << each for each in _other_rules(rule_base, index, towards))
    change = doubt = None
    try:
        change = smallest_change(rule_base, row, wanted, fixed, towards)
    except Undecided as limit:
        doubt = str(limit)
    found = index, outcome, last.passed, failed, change, doubt, chain, last.formula
    return Explanation(rule_base, dict(row), *found)


def _aim(rule_base: RuleBase, outcome: Label | None, text: str) -> Label | None:
    wanted = typed_outcome(rule_base, text, "towards")
    given = [rule.outcome for rule in rule_base.all_rules]
    is_open = rule_base.computes_outcomes and not rule_base.is_plain_list
    if not is_open and label_key(wanted) not in map(label_key, given):
        texts = dict.fromkeys(map(outcome_text, given))
        raise OptionError(f"no rule gives {text!r}; they give {listing(list(texts))}")
    if label_key(wanted) == label_key(outcome):
        raise OptionError(f"the row gets {text!r} already")
    return wanted


def _other_rules(rule_base: RuleBase, fired: int, towards: list[Label | None]) -> list[int]:
    """The rules that can give another outcome than the fired one's, or the one asked for.

    Any nudge changes what a linear formula gives, so there the row must reach another one.
    """
    rules = rule_base.all_rules
    keys, is_open = [label_key(rule.outcome) for rule in rules], not rule_base.is_plain_list
    return [
        index
        for index, key in enumerate(keys)
        if (key == label_key(towards[0]) if towards else key != keys[fired])
        or (is_open and rules[index].formula)
    ]
