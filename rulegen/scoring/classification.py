"""The figures of rules that give classes or actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.frames import text_of
from rulegen.data.source import folded, listed, shown
from rulegen.errors import DataError, OptionError
from rulegen.formats.dsl import outcome_text
from rulegen.limits import MAX_CLASSES
from rulegen.model import Label, Rule, RuleBase
from rulegen.model.evidence import probability_table
from rulegen.scoring.costs import class_index, cost_array
from rulegen.scoring.figures import ClassFigures, OutcomeFigures, RuleFigures
from rulegen.scoring.metrics import auc, ks, log_loss, ratio, share_interval
from rulegen.scoring.ranking import Ranking, calibration_error
from rulegen.scoring.tally import Cell, Tally

CostMatrix = Mapping[Any, Mapping[Any, float]]


def plain_outcome(rule: Rule) -> Label | None:
    """The outcome, with a formula as its text."""
    return outcome_text(rule.outcome) if rule.formula else rule.label


def rule_figures(rule: Rule, rows: int, total: Any, judged: dict[str, Any]) -> RuleFigures:
    return RuleFigures(
        name=rule.name,
        outcome=plain_outcome(rule),
        rows=rows,
        coverage=ratio(rows, total),
        is_computed=rule.formula is not None,
        **judged,
    )


@dataclass(frozen=True)
class _Rows:
    """Cells as arrays, each (cells,). `actual` and `given` are indices of labels."""

    rule: NDArray[np.intp]
    actual: NDArray[np.intp]
    given: NDArray[np.intp]
    score: NDArray[np.float64]
    count: NDArray[np.int64]
    weight: NDArray[np.float64]

    def by(self, keys: NDArray[Any], size: int, where: Any = True) -> NDArray[np.int64]:
        return np.bincount(keys, self.count * where, size).astype(np.int64)


class Classifying:
    """`labels` are the classes, the file's and then the table's. `given` are the outcomes."""

    def __init__(
        self,
        rule_base: RuleBase,
        tally: Tally,
        cost_matrix: CostMatrix | None,
        positive: str | None,
        is_fresh: bool,
    ) -> None:
        self.rule_base, self.tally = rule_base, tally
        actual = {cell.label for cell in tally.cells if cell.label is not None}
        computed = {self._outcome(cell) for cell in tally.cells} - {None, *rule_base.labels}
        if len(computed) > MAX_CLASSES:
            raise DataError(f"the rules give over {MAX_CLASSES:,} labels, which is the limit")
        given = [*rule_base.labels, *sorted(computed, key=str)]
        classes = [*rule_base.classes, *sorted(actual - {*rule_base.classes}, key=str)]
        self.positive = self._positive(positive, classes)
        is_foreign = self.positive in actual and actual.isdisjoint(given)
        self.gives_actions = bool(rule_base.actions) or is_foreign
        if is_foreign:  # A policy, held against what became of its cases.
            classes = sorted(actual, key=str)
        elif self.gives_actions and not rule_base.computes_outcomes:
            given = [each for each in given if any(r.outcome == each for r in rule_base.all_rules)]
        if not is_foreign:
            _refuse_other_labels(actual, [*rule_base.classes, *given], rule_base.target)
        self.labels = tuple(dict.fromkeys(classes if self.gives_actions else [*classes, *given]))
        self.given = tuple(given)
        # The labels, the actions, and then NULL, as an outcome or for want of a target.
        every = dict.fromkeys([*self.labels, *given, None])
        self.index: dict[Any, int] = {label: at for at, label in enumerate(every)}
        if cost_matrix and self.gives_actions:
            raise OptionError("cost_matrix is for rules that give classes, and these give actions")
        self.costs = cost_array(cost_matrix, self.labels) if cost_matrix else None
        # A rule that hands on a named value has one probability for rows that get different labels.
        has_chances = is_fresh and not rule_base.computes_outcomes
        self.by_rule = np.array(probability_table(rule_base)) if has_chances else None
        self.all = self._rows(tally.cells)

    def _outcome(self, cell: Cell) -> Any:
        if not self.rule_base.computes_outcomes:
            return self.rule_base.all_rules[cell.rule].outcome
        outcome: Any = cell.outcome
        return text_of(outcome) if isinstance(outcome, date) else outcome

    def _positive(self, name: str | None, classes: Sequence[Label]) -> Label | None:
        if name is not None:
            return classes[class_index(name, classes, "positive")]
        if self.rule_base.positive is None and self.tally.weighted:
            raise OptionError("weights gives the value of a class's rows; name it with positive=")
        return self.rule_base.positive

    def _rows(self, cells: Sequence[Cell]) -> _Rows:
        return _Rows(
            np.array([cell.rule for cell in cells], np.intp),
            np.array([self.index[cell.label] for cell in cells], np.intp),
            np.array([self.index[self._outcome(cell)] for cell in cells], np.intp),
            np.array([cell.score or 0.0 for cell in cells]),
            np.array([cell.rows for cell in cells], np.int64),
            np.array([cell.weight for cell in cells]),
        )

    def _chances(self, rows: _Rows, label: Label | None) -> NDArray[np.float64] | None:
        """The chance of a class in each cell, if the file gives it."""
        if label not in self.rule_base.classes:
            return None
        if self.rule_base.scorecard:
            risks = np.array([*map(self.rule_base.scorecard[1].chance, rows.score.tolist())])
            return risks if label == self.rule_base.positive else 1 - risks
        at = self.rule_base.classes.index(label)
        return None if self.by_rule is None else self.by_rule[rows.rule, at]

    def _ranks(self, rows: _Rows, label: Label | None) -> NDArray[np.float64] | None:
        """What orders the cells by that chance. Far from the middle, scores share a chance."""
        if self.rule_base.scorecard and label in self.rule_base.classes:
            rises = (self.rule_base.scorecard[1].doubling > 0) == (label == self.rule_base.positive)
            return rows.score if rises else -rows.score
        return self._chances(rows, label)

    def _split(self, rows: _Rows, label: Label | None) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each cell's rows of a class, and its other rows."""
        own = rows.count * (rows.actual == self.index[label])
        return own, rows.count - own

    def _auc(self, rows: _Rows, label: Label | None) -> float | None:
        ranks = self._ranks(rows, label)
        return None if ranks is None else auc(ranks, *self._split(rows, label))

    def whole(self) -> dict[str, Any]:
        """The figures that a group does not have."""
        found = {
            "labels": self.labels,
            "positive": self.positive,
            "gives_actions": self.gives_actions,
        }
        if self.tally.labelled and not self.gives_actions:
            size = len(self.index)
            cells = self.all.by(self.all.actual * size + self.all.given, size * size)
            found["confusion"] = tuple(map(tuple, cells.reshape(size, size)[:-1, :-1].tolist()))
        if self.positive is not None and (self.rule_base.scorecard or self.rule_base.rules):
            bands = self._ranking().bands()
            found |= {"bands": bands, "calibration_error": calibration_error(bands)}
        return found

    def _ranking(self) -> Ranking:
        """By score, or by the rules' risk or, if the file gives none, in the order of the list."""
        rows, labelled = self.all, self.tally.labelled
        ranks, chances = self._ranks(rows, self.positive), self._chances(rows, self.positive)
        by_score = ranks is not None and self.rule_base.scorecard is not None
        keys: Any = rows.score if by_score else rows.rule
        steps, firsts, step_of = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(steps if ranks is None else -ranks[firsts], kind="stable")
        is_positive = rows.actual == self.index[self.positive]
        values = np.bincount(step_of, rows.weight * is_positive)
        return Ranking(
            None if by_score else [self.rule_base.all_rules[at].name for at in steps[order]],
            steps[order] if by_score else None,
            rows.by(step_of, len(steps))[order],
            rows.by(step_of, len(steps), is_positive)[order] if labelled else None,
            None if chances is None else chances[firsts][order],
            values[order] if self.tally.weighted else None,
        )

    def scores(self, cells: Sequence[Cell]) -> dict[str, Any]:
        rows = self._rows(cells)
        total, given = int(rows.count.sum()), rows.by(rows.given, len(self.index))
        found = {"rows": total, "unanswered": int(given[-1]), "outcomes": self._outcomes(rows)}
        if not self.gives_actions:
            found |= self._class_scores(rows, total, given)
        if self.positive is not None:
            found |= self._risk_scores(rows, total)
        return found

    def _class_scores(self, rows: _Rows, total: int, given: NDArray[np.int64]) -> dict[str, Any]:
        size, labelled = len(self.index), self.tally.labelled
        actual, hits = (
            rows.by(rows.actual, size),
            rows.by(rows.actual, size, rows.actual == rows.given),
        )
        classes = []
        for at, label in enumerate(self.labels):
            own, right, predicted = int(actual[at]), hits[at], int(given[at])
            judged: dict[str, Any] = {"rows": None}
            if labelled:
                judged = {
                    "rows": own,
                    "precision": ratio(right, predicted),
                    "recall": ratio(right, own),
                    "false_positive_rate": ratio(predicted - right, total - own),
                    "f1": ratio(2 * right, own + predicted),
                    "lift": ratio(ratio(right, predicted), ratio(own, total)),
                    "auc": self._auc(rows, label) if own else None,
                }
            rate = ratio(predicted, total)
            classes.append(ClassFigures(label=label, predicted=predicted, rate=rate, **judged))
        if not labelled:
            return {"classes": tuple(classes)}
        recalls = [each.recall for each in classes if each.recall is not None]
        aucs = [each.auc for each in classes if each.auc is not None]
        cost = None
        if self.costs is not None:
            with_null = np.pad(self.costs, (0, 1), constant_values=1.0)
            cost = with_null[rows.actual, rows.given] @ rows.count
        return {
            "classes": tuple(classes),
            "accuracy": ratio(hits.sum(), total),
            "interval": share_interval(int(hits.sum()), total),
            "baseline": ratio(actual.max(), total),
            "balanced_accuracy": ratio(sum(recalls), len(recalls)),
            "auc": ratio(sum(aucs), len(aucs)),
            "cost": ratio(cost, total),
        }

    def _risk_scores(self, rows: _Rows, total: int) -> dict[str, Any]:
        ranks, chances = self._ranks(rows, self.positive), self._chances(rows, self.positive)
        found = {"expected_risk": None if chances is None else ratio(chances @ rows.count, total)}
        if self.tally.labelled:
            split = self._split(rows, self.positive)
            found["risk"] = ratio(split[0].sum(), total)
            if ranks is not None and chances is not None:
                found |= {"auc": auc(ranks, *split), "ks": ks(ranks, *split)}
                found["log_loss"] = log_loss(chances, *split)
        return found

    def _risks(self, rows: _Rows, keys: NDArray[np.intp], size: int) -> list[dict[str, Any]]:
        """The figures of the positive class among the rows of each key."""
        if self.positive is None or not self.tally.labelled:
            return [{} for _ in range(size)]
        counts, hits = (
            rows.by(keys, size),
            rows.by(keys, size, rows.actual == self.index[self.positive]),
        )
        overall = ratio(hits.sum(), counts.sum())
        return [
            {
                "positives": own,
                "risk": ratio(own, count),
                "risk_interval": share_interval(own, count),
                "lift": ratio(ratio(own, count), overall),
            }
            for own, count in zip(hits.tolist(), counts.tolist(), strict=True)
        ]

    def _outcomes(self, rows: _Rows) -> tuple[OutcomeFigures, ...]:
        size, total = len(self.index), int(rows.count.sum())
        counts, risks = rows.by(rows.given, size).tolist(), self._risks(rows, rows.given, size)
        positives = sum(each.get("positives", 0) for each in risks)
        values = np.bincount(
            rows.given, rows.weight * (rows.actual == self.index[self.positive]), size
        )
        return tuple(
            OutcomeFigures(
                label=label,
                rows=counts[at],
                rate=ratio(counts[at], total),
                rate_interval=share_interval(counts[at], total),
                recall=ratio(risks[at].get("positives"), positives),
                value=float(values[at]) if self.tally.weighted else None,
                **risks[at],
            )
            for label in self.given
            for at in [self.index[label]]
        )

    def rules(self) -> tuple[RuleFigures, ...]:
        rows, size, width = self.all, len(self.rule_base.all_rules), len(self.index)
        counts = rows.by(rows.rule * width + rows.actual, size * width).reshape(size, width)
        right = rows.by(rows.rule, size, rows.actual == rows.given).tolist()
        by_class, total = counts.sum(axis=0), counts.sum()
        risks, figures = self._risks(rows, rows.rule, size), []
        for rule, own, hits, risk in zip(
            self.rule_base.all_rules, counts, right, risks, strict=True
        ):
            count, judged = int(own.sum()), dict[str, Any]()
            if self.tally.labelled:
                judged["counts"] = tuple(own[: len(self.labels)].tolist())
            if self.tally.labelled and rule.outcome is not None and not self.gives_actions:
                judged |= {"correct": hits, "precision": ratio(hits, count)}
                judged["interval"] = share_interval(hits, count)
                if rule.label is not None:
                    share = ratio(by_class[self.index[rule.label]], total)
                    judged["lift"] = ratio(ratio(hits, count), share)
            figures.append(rule_figures(rule, count, total, judged | risk))
        return tuple(figures)


def _refuse_other_labels(actual: set[Label], known: Sequence[Label], target: str) -> None:
    """Every figure would be wrong if the table spelt its classes in another way."""
    absent = {folded(str(label)): label for label in known if label not in actual}
    for label in sorted(actual - {*known}, key=str):
        if (meant := absent.get(folded(str(label)))) is not None:
            raise DataError(
                f"the table's {shown(target)} has {shown(str(label))} where the rules have "
                f"{shown(str(meant))}; spell them alike"
            )
    if actual and known and actual.isdisjoint(known):
        theirs, ours = (
            listed(sorted({str(text_of(label)) for label in each})) for each in (actual, known)
        )
        raise DataError(
            f"no label in the table ({theirs}) is one of the rules' ({ours}); spell them alike "
            "or, if the rules give actions, name a class of the table with positive="
        )
