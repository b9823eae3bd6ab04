"""What going from one rule base to another does to the rows of a table."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.analysis.phrases import answer_text
from rulegen.data.files import column_keys, repeatable
from rulegen.data.reader import read_inputs, read_labelled
from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table, Target
from rulegen.errors import DataError
from rulegen.formats.dsl import label_text
from rulegen.model import Kind, Label, RuleBase, Task
from rulegen.model.risk import printed_risks
from rulegen.model.validation import label_key
from rulegen.options.data import FileOptions
from rulegen.phrases import counted, first_few, text_table
from rulegen.scoring.classification import plain_outcome
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.evaluator import (
    coded_outcomes,
    fired_rules,
    outcomes,
    probabilities,
    with_named_values,
)
from rulegen.scoring.figures import Evaluation
from rulegen.scoring.metrics import ratio
from rulegen.scoring.tally import tally_rows

_MOST_SHOWN = 20
_MOST_CLASSES_SHOWN = 3
_MEASURES = {"accuracy": ("Accuracy", ".2%"), "auc": ("AUC", ".4f"), "rmse": ("RMSE", ".6g")}


@dataclass(frozen=True)
class Flow:
    """The rows that go from one outcome, or risk, to another. A formula is given as its text.

    A scorecard's risk is the mean of these rows. Of those that have a target, `actual` counts each
    class, the commonest first; a regression has their `mean` and the error of both rule bases.
    """

    old: Label | None
    new: Label | None
    rows: int
    old_risk: float | None = None
    new_risk: float | None = None
    actual: Mapping[Label, int] = field(default_factory=dict)
    mean: float | None = None
    old_rmse: float | None = None
    new_rmse: float | None = None

    def __str__(self) -> str:
        was, now = answer_text(self.old, self.old_risk), answer_text(self.new, self.new_risk)
        return f"{self.rows:,} from {was} to {now}"


@dataclass(frozen=True)
class Total:
    """The labelled rows that get an outcome before and after, and the hits among them.

    A hit is a row of the positive class or, if there is none, of the outcome's own class.
    """

    outcome: Label
    old_rows: int
    new_rows: int
    old_hits: int
    new_hits: int


@dataclass(frozen=True)
class Impact:
    """How many rows change and how, the commonest first.

    If the table has the target, `measure` is "accuracy", "auc" or "rmse", with each one's score,
    and `totals` has the outcomes whose rows change.
    """

    rows: int
    changed: int
    flows: tuple[Flow, ...]
    measure: str | None = None
    old_score: float | None = None
    new_score: float | None = None
    totals: tuple[Total, ...] = ()
    positive: Label | None = None

    def __str__(self) -> str:
        return "\n".join(_lines(self))


def _lines(impact: Impact) -> Iterator[str]:
    share = impact.changed / max(impact.rows, 1)
    yield f"{impact.changed:,} of {counted(impact.rows, 'row')} change ({share:.1%})"
    shown = impact.flows[:_MOST_SHOWN]
    yield from (f"  {flow}{_what_happened(flow)}" for flow in shown)
    if rest := impact.changed - sum(flow.rows for flow in shown):
        yield f"  {rest:,} in other ways"
    if impact.totals:
        hits = "right" if impact.positive is None else f"really {label_text(impact.positive)}"
        rows = [
            [
                label_text(each.outcome),
                *_movement(each.old_rows, each.new_rows),
                *_movement(each.old_hits, each.new_hits),
            ]
            for each in impact.totals[:_MOST_SHOWN]
        ]
        yield f"\n{text_table(['outcome', 'rows', '', hits, ''], rows, '<')}\n"
    if impact.measure:
        name, form = _MEASURES[impact.measure]
        yield f"{name} goes from {impact.old_score:{form}} to {impact.new_score:{form}}"


def _movement(old: int, new: int) -> tuple[str, str]:
    return f"{old:,} to {new:,}", f"({new - old:+,})"


def _what_happened(flow: Flow) -> str:
    if flow.actual:
        counts = [f"{rows:,} {label_text(label)}" for label, rows in flow.actual.items()]
        return f": really {first_few(counts, _MOST_CLASSES_SHOWN)}"
    if flow.mean is None:
        return ""
    text = f": really {flow.mean:.6g} on average"
    if flow.old_rmse is None or flow.new_rmse is None:
        return text
    return f"{text}, with an RMSE from {flow.old_rmse:.4g} to {flow.new_rmse:.4g}"


def measure(
    old: RuleBase, new: RuleBase, data: Any, reading: FileOptions, target: str | None
) -> Impact:
    """Each rule base reads the table in its own way, since their missing markers may differ."""
    both, labelled = (old, new), list[Examples]()
    with repeatable(data) as source:
        present = column_keys(source, both, reading)
        target = target or next(
            (each.target for each in (new, old) if name_key(each.target) in present), None
        )
        if target is not None:
            labelled = [read_labelled(source, each, reading, target=target) for each in both]
        tables = [each.table for each in labelled]
        if is_partial := not labelled or any(each.unlabelled for each in labelled):
            reading = replace(reading, empty_rows=reading.empty_rows or "skip")
            tables = [read_inputs(source, each, reading) for each in both]
    if old.task is not new.task or len({each.n_rows for each in labelled}) != 1:
        labelled = []
    known = _flows(both, [each.table for each in labelled], labelled[1].target) if labelled else {}
    flows = known
    if is_partial or not labelled:
        flows = {
            key: replace(
                known.get(key, flow), rows=flow.rows, old_risk=flow.old_risk, new_risk=flow.new_risk
            )
            for key, flow in _flows(both, tables, None).items()
        }
    ordered = tuple(sorted(flows.values(), key=lambda flow: -flow.rows))
    impact = Impact(tables[0].n_rows, sum(flow.rows for flow in ordered), ordered)
    with suppress(DataError):  # Rules whose labels the table lacks have no score, but still differ.
        if labelled:
            before, after = (
                summarise(each, tally_rows(each, read.table, read.target))
                for each, read in zip(both, labelled, strict=True)
            )
            return _with_scores(impact, before, after)
    return impact


def _with_scores(impact: Impact, old: Evaluation, new: Evaluation) -> Impact:
    name = "rmse" if old.task is Task.REGRESSION else "accuracy"
    if old.positive is not None and new.positive is not None:
        name = "auc"  # Tiers often share one label, and so one accuracy.
    scores = getattr(old, name), getattr(new, name)
    if None not in scores:
        impact = replace(impact, measure=name, old_score=scores[0], new_score=scores[1])
    positive = new.positive if old.positive == new.positive else None
    if positive is None and (old.gives_actions or new.gives_actions):
        return impact
    before, after = _hits(old, positive), _hits(new, positive)
    totals = tuple(
        Total(label, was[0], now[0], was[1], now[1])
        for label in after | before
        if (was := before.get(label, (0, 0))) != (now := after.get(label, (0, 0)))
    )
    return replace(impact, totals=totals, positive=positive)


def _hits(found: Evaluation, positive: Label | None) -> dict[Label, tuple[int, int]]:
    if positive is not None:
        return {each.label: (each.rows, each.positives or 0) for each in found.outcomes}
    return {c.label: (c.predicted, found.confusion[at][at]) for at, c in enumerate(found.classes)}


@dataclass(frozen=True)
class _Answers:
    """Each row's index among the `labels`, its number if the rules give numbers, and its risk.

    In a regression, a formula is one label. NaN stands for no risk.
    """

    labels: Sequence[Any]
    codes: NDArray[Any]
    numbers: NDArray[np.float64] | None
    risks: NDArray[np.float64]

    @classmethod
    def of(cls, rule_base: RuleBase, table: Table, has_risk: bool) -> _Answers:
        table = with_named_values(rule_base, table)
        fired, numbers = fired_rules(rule_base, table), None
        if rule_base.task is Task.REGRESSION:
            labels, codes = [*map(plain_outcome, rule_base.all_rules)], fired
        else:
            labels, codes = coded_outcomes(rule_base, table, fired)
        if set(rule_base.outcome_kinds) <= {Kind.NUMBER}:
            numbers = outcomes(rule_base, table, fired).astype(float)
        risks = np.full(table.n_rows, np.nan)
        if has_risk and rule_base.scorecard:
            risks = probabilities(rule_base, table)[:, rule_base.classes.index(rule_base.positive)]
        elif has_risk:
            risks = np.array(printed_risks(rule_base), float)[fired]
        return cls(labels, codes, numbers, risks)


def _flows(
    both: tuple[RuleBase, RuleBase], tables: Sequence[Table], target: Target | None
) -> dict[object, Flow]:
    """Each under a key that is the same in any rows. Risks of different classes do not compare."""
    has_risk = label_key(both[0].positive) == label_key(both[1].positive)
    old, new = (_Answers.of(*pair, has_risk) for pair in zip(both, tables, strict=True))
    places: dict[object, int] = {}
    was, now = (
        np.array([places.setdefault(label_key(x), len(places)) for x in side.labels], int)[
            side.codes
        ]
        for side in (old, new)
    )
    differs = was != now
    if old.numbers is not None and new.numbers is not None:
        differs = _differ(old.numbers, new.numbers)
    changed = np.flatnonzero(differs | _differ(old.risks, new.risks))
    risks = [np.nan_to_num(side.risks, nan=-1) for side in (old, new)]
    if has_scores := any(each.scorecard for each in both):
        # A flow for each pair of scores would say nothing, so they only go up or down.
        risks = [np.sign(risks[1] - risks[0]) * ~differs]
    keys = np.column_stack([each[changed] for each in (was, now, *risks)])
    distinct, flow_of, sizes = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    by_flow = np.split(changed[np.argsort(flow_of.ravel(), kind="stable")], np.cumsum(sizes))
    flows: dict[object, Flow] = {}
    for key, rows in zip(distinct.tolist(), by_flow, strict=False):
        labels = [side.labels[side.codes[rows[0]]] for side in (old, new)]
        shown = [
            ratio(round(side.risks[rows].mean(), 4) if has_scores else side.risks[rows[0]], 1)
            for side in (old, new)
        ]
        flow = Flow(labels[0], labels[1], len(rows), shown[0], shown[1])
        flows[*map(label_key, labels), *key[2:]] = (
            _with_actual(flow, target, rows, old, new) if target else flow
        )
    return flows


def _differ(old: NDArray[np.float64], new: NDArray[np.float64]) -> NDArray[np.bool_]:
    return (old != new) & ~(np.isnan(old) & np.isnan(new))


def _with_actual(flow: Flow, target: Target, rows: NDArray[Any], *sides: _Answers) -> Flow:
    actual = target.values[rows]
    if target.task is Task.CLASSIFICATION:
        counts = np.bincount(actual)
        commonest = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return replace(flow, actual={target.classes[at]: int(counts[at]) for at in commonest})
    with np.errstate(over="ignore"):
        old, new = (
            ratio(np.sqrt(np.mean((side.numbers[rows] - actual) ** 2)), 1)
            for side in sides
            if side.numbers is not None
        )
        return replace(flow, mean=ratio(actual.sum(), len(rows)), old_rmse=old, new_rmse=new)
