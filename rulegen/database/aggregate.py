"""One aggregate query for the scores that `evaluate` reports, and for the counts in a rule file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isfinite, nan, sqrt
from typing import Any

import numpy as np

from rulegen.data.columns import declared_column
from rulegen.data.examples import markers_by_position
from rulegen.data.inference import declare
from rulegen.data.reader import target_markers
from rulegen.data.source import Cells, shown
from rulegen.data.table import MISSING_CODE, Column
from rulegen.data.targets import declared_target
from rulegen.database.columns import Scorer, exact_value, group_key
from rulegen.database.connect import open_table
from rulegen.database.profile import Actual, profile_of
from rulegen.database.relations import Fetched, Relation
from rulegen.database.source import DatabaseTable
from rulegen.errors import DataError, OptionError
from rulegen.formats.sql.cases import Yields
from rulegen.formats.sql.dialect import spell
from rulegen.formats.sql.literals import number_sql
from rulegen.model import Evidence, Input, Kind, Label, RuleBase, Task
from rulegen.model.evidence import class_evidence, with_evidence
from rulegen.options.base import refuse_outside
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.scoring import EvaluateOptions
from rulegen.scoring.counts import regression_evidence
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.evaluator import spelt_as_labels
from rulegen.scoring.figures import Evaluation
from rulegen.scoring.groups import bands_for, groups_of
from rulegen.scoring.tally import Cell, Tally

MAX_CELLS = 1_000_000


def evaluate_in_database(rule_base: RuleBase, data: Any, given: Mapping[str, Any]) -> Evaluation:
    """`rulegen.evaluate` on a URL, a database file or a Spark DataFrame."""
    refuse_outside(given, EvaluateOptions, FileOptions, DatabaseOptions)
    wanted = EvaluateOptions.pick(given)
    target = None if wanted.unlabelled else wanted.target or rule_base.target
    with open_table(data, DatabaseOptions.pick(given), FileOptions.pick(given)) as table:
        if not isinstance(wanted.weights, str | None):
            raise OptionError("in a database, weights is the name of a column")
        aggregate = _Aggregate(rule_base, table, target, wanted.by, wanted.weights)
        tally = aggregate.run(bands_for(rule_base, wanted))
        tally = replace(tally, profile=profile_of(rule_base, table, aggregate.actual()))
    return summarise(rule_base, tally, wanted.cost_matrix, wanted.positive)


def recount_in_database(
    rule_base: RuleBase, table: DatabaseTable, weights: str | None
) -> tuple[RuleBase, int]:
    """The rule base with evidence from the whole table, and how many rows had no target."""
    tally = _Aggregate(rule_base, table, rule_base.target, weights=weights).run()
    if rule_base.task is Task.REGRESSION:
        return with_evidence(rule_base, _figures(rule_base, tally)), tally.left_out
    cells = tally.cells
    labels = [cell.label for cell in cells if cell.label is not None]
    classes = tuple(dict.fromkeys([*rule_base.classes, *sorted(labels, key=str)]))
    place: dict[Label | None, int] = {label: at for at, label in enumerate(classes)}

    def by_rule(amounts: Sequence[Any]) -> list[list[Any]]:
        totals = [[0] * len(classes) for _ in rule_base.all_rules]
        for cell, amount in zip(cells, amounts, strict=True):
            totals[cell.rule][place[cell.label]] += amount
        return totals

    counts = by_rule([cell.rows for cell in cells])
    weighted = by_rule([cell.weight for cell in cells]) if weights else None
    evidence = class_evidence(counts, weighted)
    return with_evidence(replace(rule_base, classes=classes), evidence), tally.left_out


def _figures(rule_base: RuleBase, tally: Tally) -> list[Evidence]:
    evidence = [regression_evidence(0, nan, nan)] * len(rule_base.all_rules)
    for cell in tally.cells:
        answered = cell.rows - cell.unanswered or nan
        mean, rmse = cell.actual_sum / answered, sqrt(cell.squared_errors / answered)
        evidence[cell.rule] = regression_evidence(cell.rows, tally.centre + mean, rmse)
    return evidence


def labels_of(cells: Cells, markers: Sequence[str], classes: Sequence[Label]) -> list[Label | None]:
    """The label that each cell spells, or None."""
    read = declared_target(cells, markers, Task.CLASSIFICATION, classes)
    return [None if code == MISSING_CODE else read.classes[code] for code in read.values.tolist()]


class _Aggregate:
    """Rows grouped by rule, by group, and by label or, in a regression, by having a target."""

    def __init__(
        self,
        rule_base: RuleBase,
        table: DatabaseTable,
        target: str | None,
        by: str | None = None,
        weights: str | None = None,
    ) -> None:
        self.rule_base, self.table = rule_base, table
        self.is_regression = rule_base.task is Task.REGRESSION
        self.markers = markers_by_position(table)
        self.at: dict[str, int] = {}
        self._labels: dict[Any, Label | None] = {}
        if target is not None:
            self.at["actual"] = table.find(target, "the target", rule_base.inputs_by_name)
            self.markers[self.at["actual"]] += target_markers(rule_base)
        if by is not None:
            self.at["grouped_by"] = table.find(by)
        if weights is not None:
            self.at["weight"] = table.find(weights, "the weights")
        numbers = {
            name: (self._declared(name, Kind.NUMBER), at)
            for name, at in self.at.items()
            if name == "weight" or (name == "actual" and self.is_regression)
        }
        self.scorer = Scorer(rule_base, table, [*numbers.values()])
        self.beside = {
            name: exact_value(*numbers[name], table) if name in numbers else group_key(table, at)
            for name, at in self.at.items()
        }
        self.centre = self._centre() if self.is_regression and target is not None else 0.0

    def _declared(self, name: str, kind: Kind) -> Input:
        return declare(self.table.names[self.at[name]], kind, self.markers[self.at[name]])

    def _centre(self) -> float:
        """A number near the target's values: from the rules if they have one, else from a row."""
        rules = self.rule_base.all_rules
        counted = [rule.evidence for rule in rules if rule.evidence]
        known = [each.mean for each in sorted(counted, key=lambda each: -each.rows)]
        known += [rule.outcome for rule in reversed(rules) if isinstance(rule.outcome, float)]
        if all(number is None for number in known):
            actual = self.beside["actual"]
            rows = self.table.relation.select({"actual": actual}, f"{actual} IS NOT NULL").rows(1)
            known = [number for (number,) in rows]
        return next((number for number in known if number is not None and isfinite(number)), 0.0)

    def _query(self) -> tuple[Relation, list[str]]:
        """The aggregate, and the names of its columns."""
        keys = ["fired", *(name for name in ("grouped_by", "actual") if name in self.at)]
        sums = {"rows": "COUNT(*)"}
        if "weight" in self.at:
            sums["weight"] = "SUM(weight)"
            sums["weighed"] = "COUNT(CASE WHEN weight >= 0 THEN 1 END)"
        if not self.is_regression:
            yields = dict[str, Yields](fired="index")
            if self.rule_base.computes_outcomes:
                yields["outcome"] = "outcome"
            if self.rule_base.scorecard:
                yields["score"] = "points"
            keys[:1], rows = yields, self.scorer.scored(yields, self.beside)
            return rows.grouped(keys, [*sums.values()]), [*keys, *sums]
        rows = self.scorer.scored({"fired": "index", "outcome": "outcome"}, self.beside)
        dialect = self.table.dialect
        terms = {name: name for name in ("fired", *self.beside)}
        terms["predicted"] = spell(dialect.reads[Kind.NUMBER], "outcome")
        sums |= {"predicted_sum": "SUM(predicted)", "unanswered": "COUNT(*) - COUNT(predicted)"}
        if "actual" in self.at:
            keys[-1], terms["has_target"] = (
                "has_target",
                "CASE WHEN actual IS NULL THEN 0 ELSE 1 END",
            )
            centre = number_sql(self.centre, dialect)
            offset = f"CASE WHEN predicted IS NOT NULL THEN actual - ({centre}) END"
            sums |= {
                "actual_sum": f"SUM({offset})",
                "actual_squares": f"SUM({offset} * {offset})",
                "absolute_errors": "SUM(ABS(predicted - actual))",
                "squared_errors": "SUM((predicted - actual) * (predicted - actual))",
                "largest": "MAX(ABS(actual))",
            }
        return rows.select(terms).grouped(keys, [*sums.values()]), [*keys, *sums]

    def actual(self) -> Actual | None:
        """After `run`, how other queries tell a row's class, and leave out the same rows."""
        if "actual" not in self.at:
            return None
        if not self.is_regression:
            return Actual(
                self.beside["actual"], lambda part: [*map(self._labels.get, part.to_list())]
            )
        has_target = f"CASE WHEN {self.beside['actual']} IS NOT NULL THEN 1 END"
        return Actual(has_target, Fetched.to_list)

    def run(self, bands: str | None = None) -> Tally:
        query, names = self._query()
        batches = list(query.batches(MAX_CELLS + 1))
        parts = {name: [batch[at] for batch in batches] for at, name in enumerate(names)}
        found = {
            name: [value for part in parts[name] for value in part.to_list()] for name in names
        }
        if "actual" in parts:
            at = self.at["actual"]
            cells = self.table.joined(at, parts["actual"])
            found["label"] = labels_of(cells, self.markers[at], self.rule_base.classes)
            self._labels = dict(zip(found["actual"], found["label"], strict=True))
        if "outcome" in parts:
            given = (
                each for part in parts["outcome"] for each in self.scorer.typed(part).to_pylist()
            )
            found["outcome"] = spelt_as_labels(self.rule_base, given)
        if len(found["rows"]) > MAX_CELLS:
            raise DataError(f"rules, groups and classes make over {MAX_CELLS:,} combinations")
        rows = [dict(zip(found, row, strict=True)) for row in zip(*found.values(), strict=True)]
        places = [
            at
            for at, row in enumerate(rows)
            if row.get("has_target", 1) and row.get("label", 1) is not None
        ]
        kept, groups = [rows[at] for at in places], list[str | None]()
        self._refuse_faulty(rows, kept)
        if "grouped_by" in parts and kept:
            column = self._by(parts["grouped_by"]).take(np.array(places))
            groups, codes = groups_of(column, bands, [row["rows"] for row in kept])
            for row, code in zip(kept, codes.tolist(), strict=True):
                row["group"] = groups[code]
        return replace(self._tally(rows, kept), groups=groups)

    def _by(self, parts: list[Fetched]) -> Column:
        cells = self.table.joined(self.at["grouped_by"], parts)
        used = {each.name: each for each in self.rule_base.used_inputs}
        declared = used.get(cells.name) or self._declared("grouped_by", Kind.CATEGORY)
        return declared_column(cells, declared)

    def _tally(self, rows: Sequence[Mapping[str, Any]], kept: Sequence[Mapping[str, Any]]) -> Tally:
        sums = (
            "weight",
            "predicted_sum",
            "actual_sum",
            "actual_squares",
            "absolute_errors",
            "squared_errors",
        )
        cells = [
            Cell(
                int(row["fired"]),
                row["rows"],
                row.get("label"),
                row.get("group"),
                outcome=row.get("outcome"),
                score=row.get("score"),
                unanswered=row.get("unanswered", 0),
                **{name: float(row.get(name) or 0.0) for name in sums},
            )
            for row in kept
        ]
        left_out = sum(row["rows"] for row in rows) - sum(cell.rows for cell in cells)
        by = self.table.names[self.at["grouped_by"]] if "grouped_by" in self.at else None
        labelled, weighted = "actual" in self.at, "weight" in self.at
        return Tally(cells, by, labelled, left_out, self.centre, weighted=weighted)

    def _refuse_faulty(
        self, rows: Sequence[Mapping[str, Any]], kept: Sequence[Mapping[str, Any]]
    ) -> None:
        if "actual" not in self.at:
            return
        label, target = self.table.label, shown(self.table.names[self.at["actual"]])
        if not rows:
            raise DataError(f"{label} has no rows")
        if not kept:
            raise DataError(f"{label}: the target {target} has no values")
        if not all(isfinite(row.get("largest", 0.0)) for row in kept):
            raise DataError(f"{label}: the target {target} is infinite in some rows")
        if "weight" in self.at and not all(
            row["weighed"] == row["rows"] and isfinite(row["weight"]) for row in kept
        ):
            raise DataError(f"{label}: a weight must be a number, zero or above")
