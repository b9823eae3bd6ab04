"""From a tally to an evaluation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.errors import OptionError
from rulegen.formats.dsl import outcome_text
from rulegen.model import Formula, Label, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale, probability_table
from rulegen.scoring.costs import cost_array
from rulegen.scoring.drift import measure_drift
from rulegen.scoring.figures import ClassFigures, Evaluation, GroupFigures, RuleFigures
from rulegen.scoring.metrics import auc, mean_interval, ratio, share_interval
from rulegen.scoring.tally import Cell, Tally

CostMatrix = Mapping[Any, Mapping[Any, float]]


def summarise(
    rule_base: RuleBase, tally: Tally, cost_matrix: CostMatrix | None = None
) -> Evaluation:
    """Every figure, whether the tally was made in memory or by a database."""
    if cost_matrix and (rule_base.task is Task.REGRESSION or not tally.labelled):
        raise OptionError("cost_matrix needs rows that are labelled with classes")
    is_fresh = first_stale(rule_base) is None
    judge: _Classifying | _Regressing = (
        _Classifying(rule_base, tally, cost_matrix, is_fresh)
        if rule_base.task is Task.CLASSIFICATION
        else _Regressing(rule_base, tally)
    )
    groups: dict[str | None, list[Cell]] = {}
    for cell in tally.cells if tally.by is not None else ():
        groups.setdefault(cell.group, []).append(cell)
    rules = judge.rules()
    absent = "AUC and drift need" if rule_base.task is Task.CLASSIFICATION else "drift needs"
    return Evaluation(
        target=rule_base.target,
        task=rule_base.task,
        left_out=tally.left_out,
        rules=rules,
        by=tally.by,
        groups=tuple(
            GroupFigures(group=group, **judge.scores(groups[group])) for group in _in_order(groups)
        ),
        drift=measure_drift(rule_base, rules) if is_fresh else None,
        notes=() if is_fresh else (f"{absent} up-to-date counts in the file; run `rulegen refit`",),
        **judge.scores(tally.cells),
        **judge.matrix(),
    )


def _in_order(groups: Iterable[str | None]) -> list[str | None]:
    """Numbers by size, text alphabetically, and the missing value last."""
    names = list(groups)
    filled = [name for name in names if name is not None]
    try:
        filled.sort(key=float)
    except ValueError:
        filled.sort()
    return [*filled, *[None] * (None in names)]


def plain_outcome(rule: Rule) -> Label | None:
    """The outcome, with a formula as its text."""
    return outcome_text(rule.outcome) if isinstance(rule.outcome, Formula) else rule.outcome


class _Classifying:
    def __init__(
        self, rule_base: RuleBase, tally: Tally, cost_matrix: CostMatrix | None, is_fresh: bool
    ) -> None:
        self.rule_base, self.tally = rule_base, tally
        new = {cell.label for cell in tally.cells} - {None, *rule_base.classes}
        self.labels: tuple[Any, ...] = (*rule_base.classes, *sorted(new, key=str))
        # NULL, as a prediction or for want of labels, comes after the classes.
        self.index = {label: at for at, label in enumerate((*self.labels, None))}
        self.predicts = np.array([self.index[rule.outcome] for rule in rule_base.all_rules])
        self.probabilities = np.array(probability_table(rule_base)) if is_fresh else None
        self.costs = cost_array(cost_matrix, self.labels) if cost_matrix else None

    def _counts(self, cells: Sequence[Cell]) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """The rules that have rows, and their rows of each class, shape (rules, labels + 1)."""
        rules, row_of = np.unique(np.array([c.rule for c in cells], np.intp), return_inverse=True)
        counts = np.zeros((len(rules), len(self.index)), np.int64)
        actual = np.array([self.index[cell.label] for cell in cells], np.intp)
        np.add.at(counts, (row_of, actual), np.array([cell.rows for cell in cells], np.int64))
        return rules, counts

    def _confusion(self, rules: NDArray[np.intp], counts: NDArray[np.int64]) -> NDArray[np.int64]:
        by_prediction = np.zeros((len(self.index), len(self.index)), np.int64)
        np.add.at(by_prediction, self.predicts[rules], counts)
        return by_prediction.T

    def matrix(self) -> dict[str, Any]:
        confusion = self._confusion(*self._counts(self.tally.cells))[:-1, :-1].tolist()
        rows = tuple(map(tuple, confusion)) if self.tally.labelled else ()
        return {"labels": self.labels, "confusion": rows}

    def scores(self, cells: Sequence[Cell]) -> dict[str, Any]:
        rules, counts = self._counts(cells)
        confusion = self._confusion(rules, counts)
        rows, unanswered = int(counts.sum()), int(confusion[:, -1].sum())
        classes = tuple(
            self._class(at, confusion, rows, rules, counts) for at in range(len(self.labels))
        )
        found = {"rows": rows, "unanswered": unanswered, "classes": classes}
        if not self.tally.labelled:
            return found
        hits = int(confusion.trace())
        recalls = [each.recall for each in classes if each.recall is not None]
        aucs = [each.auc for each in classes if each.auc is not None]
        cost = None if self.costs is None else (self.costs * confusion[:-1, :-1]).sum() + unanswered
        return found | {
            "accuracy": ratio(hits, rows),
            "interval": share_interval(hits, rows),
            "baseline": ratio(confusion.sum(axis=1).max(), rows),
            "balanced_accuracy": ratio(sum(recalls), len(recalls)),
            "auc": ratio(sum(aucs), len(aucs)),
            "cost": ratio(cost, rows),
        }

    def _class(
        self, at: int, confusion: NDArray[Any], rows: int, rules: NDArray[Any], counts: NDArray[Any]
    ) -> ClassFigures:
        hits, actual = confusion[at, at], confusion[at].sum()
        predicted = int(confusion[:, at].sum())
        rate = ratio(predicted, rows)
        if not self.tally.labelled:
            return ClassFigures(label=self.labels[at], rows=None, predicted=predicted, rate=rate)
        area = None
        if self.probabilities is not None and at < self.probabilities.shape[1] and actual:
            others = counts.sum(axis=1) - counts[:, at]
            area = auc(self.probabilities[rules, at], counts[:, at], others)
        return ClassFigures(
            label=self.labels[at],
            rows=int(actual),
            predicted=predicted,
            rate=rate,
            precision=ratio(hits, predicted),
            recall=ratio(hits, actual),
            false_positive_rate=ratio(predicted - hits, rows - actual),
            f1=ratio(2 * hits, actual + predicted),
            lift=ratio(ratio(hits, predicted), ratio(actual, rows)),
            auc=area,
        )

    def rules(self) -> tuple[RuleFigures, ...]:
        reached, found = self._counts(self.tally.cells)
        counts = np.zeros((len(self.predicts), len(self.index)), np.int64)
        counts[reached] = found
        by_class, total = counts.sum(axis=0), counts.sum()
        figures = []
        for rule, own, at in zip(self.rule_base.all_rules, counts, self.predicts, strict=True):
            rows, hits, judged = int(own.sum()), int(own[at]), dict[str, Any]()
            if self.tally.labelled:
                judged["counts"] = tuple(own[:-1].tolist())
            if self.tally.labelled and rule.outcome is not None:
                judged |= {"correct": hits, "precision": ratio(hits, rows)}
                judged["interval"] = share_interval(hits, rows)
                judged["lift"] = ratio(ratio(hits, rows), ratio(by_class[at], total))
            figures.append(_rule_figures(rule, rows, total, judged))
        return tuple(figures)


def _rule_figures(rule: Rule, rows: int, total: Any, judged: dict[str, Any]) -> RuleFigures:
    coverage = ratio(rows, total)
    return RuleFigures(
        name=rule.name, outcome=plain_outcome(rule), rows=rows, coverage=coverage, **judged
    )


@dataclass(frozen=True)
class _Regressing:
    rule_base: RuleBase
    tally: Tally

    def matrix(self) -> dict[str, Any]:
        return {}

    def scores(self, cells: Sequence[Cell]) -> dict[str, Any]:
        return self._scores_and_spread(cells)[0]

    def _scores_and_spread(self, cells: Sequence[Cell]) -> tuple[dict[str, Any], float]:
        answered = [c for c in cells if self.rule_base.all_rules[c.rule].outcome is not None]
        every, rows = sum(cell.rows for cell in cells), sum(cell.rows for cell in answered)
        predicted = ratio(sum(cell.predicted_sum for cell in answered), rows)
        found = {"rows": every, "unanswered": every - rows, "mean_prediction": predicted}
        if not self.tally.labelled or not rows:
            return found, 0.0
        offset = sum(cell.actual_sum for cell in answered) / rows
        spread = max(0.0, sum(cell.actual_squares for cell in answered) - rows * offset * offset)
        squared = sum(cell.squared_errors for cell in answered)
        mean, unexplained = self.tally.centre + offset, ratio(squared, spread)
        return found | {
            "mean": mean,
            "rmse": ratio(sqrt(squared), sqrt(rows)),
            "mae": ratio(sum(cell.absolute_errors for cell in answered), rows),
            "bias": None if predicted is None else predicted - mean,
            "r2": None if unexplained is None else 1 - unexplained,
        }, spread

    def rules(self) -> tuple[RuleFigures, ...]:
        by_rule: list[list[Cell]] = [[] for _ in self.rule_base.all_rules]
        for cell in self.tally.cells:
            by_rule[cell.rule].append(cell)
        total = sum(cell.rows for cell in self.tally.cells)
        figures = []
        for rule, cells in zip(self.rule_base.all_rules, by_rule, strict=True):
            found, spread = self._scores_and_spread(cells)
            judged = {name: found.get(name) for name in ("mean", "rmse", "mae")}
            if "mean" in found:
                judged["interval"] = mean_interval(found["mean"], spread, found["rows"])
            figures.append(_rule_figures(rule, found["rows"], total, judged))
        return tuple(figures)
