"""What going from one rule base to another does to the rows of a table."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.equivalence import risks_to_compare
from rulegen.analysis.text import answer_text
from rulegen.data.files import column_keys, repeatable
from rulegen.data.reader import read_inputs, read_labelled
from rulegen.data.source import name_key
from rulegen.data.table import Table
from rulegen.model import Label, RuleBase, Task
from rulegen.model.validation import label_key
from rulegen.options.reading import FileOptions
from rulegen.phrases import counted
from rulegen.scoring.classification import plain_outcome
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.evaluator import fired_rules, outcomes
from rulegen.scoring.tally import tally_rows

_MOST_FLOWS_SHOWN = 20
_MEASURES = {"accuracy": ("Accuracy", ".2%"), "auc": ("AUC", ".4f"), "rmse": ("RMSE", ".6g")}


@dataclass(frozen=True)
class Flow:
    """The rows that go from one outcome, or risk, to another. A formula is given as its text."""

    old: Label | None
    new: Label | None
    rows: int
    old_risk: float | None = None
    new_risk: float | None = None

    def __str__(self) -> str:
        was, now = answer_text(self.old, self.old_risk), answer_text(self.new, self.new_risk)
        return f"{self.rows:,} from {was} to {now}"


@dataclass(frozen=True)
class Impact:
    """How many rows change and how, the commonest first.

    If the table has the target, `measure` is "accuracy", "auc" or "rmse", with each one's score.
    """

    rows: int
    changed: int
    flows: tuple[Flow, ...]
    measure: str | None = None
    old_score: float | None = None
    new_score: float | None = None

    def __str__(self) -> str:
        share = self.changed / max(self.rows, 1)
        lines = [f"{self.changed:,} of {counted(self.rows, 'row')} change ({share:.1%})"]
        shown = self.flows[:_MOST_FLOWS_SHOWN]
        lines += [f"  {flow}" for flow in shown]
        if rest := self.changed - sum(flow.rows for flow in shown):
            lines.append(f"  {rest:,} in other ways")
        if self.measure:
            name, form = _MEASURES[self.measure]
            lines.append(f"{name} goes from {self.old_score:{form}} to {self.new_score:{form}}")
        return "\n".join(lines)


def measure(
    old: RuleBase, new: RuleBase, data: Any, reading: FileOptions, target: str | None
) -> Impact:
    """Each rule base reads the table in its own way, since their missing markers may differ."""
    name = "rmse" if old.task is Task.REGRESSION else "accuracy"
    if old.positive is not None and new.positive is not None:
        name = "auc"  # Tiers often share one label, and so one accuracy.
    with repeatable(data) as source:
        present = column_keys(source, [old, new], reading)
        target = target or next(
            (each.target for each in (new, old) if name_key(each.target) in present), None
        )
        (old_table, old_score), (new_table, new_score) = (
            _read(rule_base, source, target, reading, name) for rule_base in (old, new)
        )
    before, after = fired_rules(old, old_table), fired_rules(new, new_table)
    if _gives_numbers(old) and _gives_numbers(new):
        was = outcomes(old, old_table, before).astype(float)
        now = outcomes(new, new_table, after).astype(float)
        changed = (was != now) & ~(np.isnan(was) & np.isnan(now))
    else:
        codes: dict[object, int] = {}
        changed = _coded(old, codes)[before] != _coded(new, codes)[after]
    old_risks, new_risks = (np.array(each, object) for each in risks_to_compare(old, new))
    if old.positive is not None:
        changed |= old_risks[before] != new_risks[after]
    flows = _flows(old, new, before[changed], after[changed])
    if old_score is None or new_score is None or old.task is not new.task:
        return Impact(len(changed), int(changed.sum()), flows)
    return Impact(len(changed), int(changed.sum()), flows, name, old_score, new_score)


def _read(
    rule_base: RuleBase, data: Any, target: str | None, reading: FileOptions, measure: str
) -> tuple[Table, float | None]:
    """Every row, and the score on those that have the target."""
    score = None
    if target is not None:
        examples = read_labelled(data, rule_base, reading, target=target)
        found = summarise(rule_base, tally_rows(rule_base, examples.table, examples.target))
        score = getattr(found, measure)
        if not examples.unlabelled:
            return examples.table, score
    reading = replace(reading, empty_rows=reading.empty_rows or "skip")
    return read_inputs(data, rule_base, reading), score


def _gives_numbers(rule_base: RuleBase) -> bool:
    return not any(isinstance(rule.outcome, str | bool) for rule in rule_base.all_rules)


def _coded(rule_base: RuleBase, codes: dict[object, int]) -> NDArray[np.intp]:
    keys = (label_key(rule.outcome) for rule in rule_base.all_rules)
    return np.array([codes.setdefault(key, len(codes)) for key in keys])


def _flows(
    old: RuleBase, new: RuleBase, before: NDArray[np.intp], after: NDArray[np.intp]
) -> tuple[Flow, ...]:
    width = len(new.all_rules)
    old_risks, new_risks = risks_to_compare(old, new)
    totals: Counter[Any] = Counter()
    for pair, rows in zip(*np.unique(before * width + after, return_counts=True), strict=True):
        first, second = divmod(pair, width)
        rules = old.all_rules[first], new.all_rules[second]
        labels = (label_key(plain_outcome(rule)) for rule in rules)
        totals[*labels, old_risks[first], new_risks[second]] += int(rows)
    return tuple(
        Flow(was, now, rows, *risks) for ((_, was), (_, now), *risks), rows in totals.most_common()
    )
