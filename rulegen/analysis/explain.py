"""`explain`: why a row gets its outcome, and what would change it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.counterfactuals import SmallestChange, smallest_change
from rulegen.analysis.prover.search import Undecided
from rulegen.analysis.text import (
    conclusion_lines,
    row_text,
    rule_name,
    value_or_missing,
    verdict_json,
)
from rulegen.analysis.user_input import input_named, typed_outcome
from rulegen.atomic import StrPath
from rulegen.data.reader import read_batches, read_inputs
from rulegen.errors import DataError, OptionError
from rulegen.formats import as_rule_base
from rulegen.formats.dsl import condition_text, name_text, outcome_text
from rulegen.model import Condition, Label, Rule, RuleBase, Value
from rulegen.model.pending import require_plain_list
from rulegen.model.scalar import Row, holds, score, total
from rulegen.model.validation import label_key, validate
from rulegen.options.reading import FileOptions
from rulegen.options.review import ExplainOptions
from rulegen.phrases import counted, listing
from rulegen.scoring.evaluator import fired_rules, outcomes
lazy from rulegen.options.keywords import ExplainKeywords


@dataclass(frozen=True)
class Trial:
    """A condition, the row's values that it read and, for a weighted sum, their total."""

    condition: str
    values: dict[str, Value | None]
    total: float | None = None

    def __str__(self) -> str:
        summed = "" if self.total is None else f", total {self.total:.6g}"
        return f"{self.condition}  [{row_text(self.values)}{summed}]"


@dataclass(frozen=True)
class Explanation:
    """One row's outcome, the tests that it `passed` in its rule and `failed` in each earlier one.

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

    @property
    def rule(self) -> Rule:
        return self.rule_base.all_rules[self.index]

    def to_json(self) -> dict[str, Any]:
        return verdict_json(
            self.rule_base,
            self.index,
            self.outcome,
            row=self.row,
            passed=list(map(asdict, self.passed)),
            failed={name: list(map(asdict, tests)) for name, tests in self.failed.items()},
            change=self.change and asdict(self.change),
            doubt=self.doubt,
        )

    def __str__(self) -> str:
        lines = conclusion_lines(self.rule_base, self.index, self.outcome)
        if self.passed:
            lines += ["", f"{rule_name(self.rule.name)} matched:"]
            lines += [f"  {test}" for test in self.passed]
        if self.rule.terms:
            values = row_text({term.input: self.row[term.input] for term in self.rule.terms})
            lines += ["", f"Its formula is {outcome_text(self.rule.outcome)}  [{values}]"]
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
    require_plain_list(rule_base, "explain")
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
        raise OptionError("towards and fixed apply to one row; choose it with --row")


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
    passed = tuple(_trial(test, row) for test in rule_base.all_rules[index].conditions)
    failed = {
        rule.name: tuple(_trial(test, row) for test in rule.conditions if not holds(test, row))
        for rule in rule_base.rules[:index]
    }
    fixed = {input_named(rule_base, name).name for name in settings.fixed} & row.keys()
    wanted = sum(1 << each for each in _other_rules(rule_base, index, settings.towards))
    change = doubt = None
    try:
        change = smallest_change(rule_base, row, wanted, fixed)
    except Undecided as limit:
        doubt = str(limit)
    return Explanation(rule_base, dict(row), index, outcome, passed, failed, change, doubt)


def _trial(condition: Condition, row: Row) -> Trial:
    summed = total(condition.terms, row) if condition.terms else None
    return Trial(condition_text(condition), {name: row[name] for name in condition.inputs}, summed)


def _other_rules(rule_base: RuleBase, fired: int, towards: str | None) -> list[int]:
    """The rules with another outcome than the fired one's: any other, or the one asked for."""
    keys = [label_key(rule.outcome) for rule in rule_base.all_rules]
    if towards is None:
        return [index for index, key in enumerate(keys) if key != keys[fired]]
    wanted = label_key(typed_outcome(rule_base, towards, "towards"))
    if wanted not in keys:
        given = dict.fromkeys(outcome_text(rule.outcome) for rule in rule_base.all_rules)
        raise OptionError(f"no rule gives {towards!r}; they give {listing(list(given))}")
    if wanted == keys[fired]:
        raise OptionError(f"the row gets {towards!r} already")
    return [index for index, key in enumerate(keys) if key == wanted]
