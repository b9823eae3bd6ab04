"""Comparing an export's answers with the library's, a batch at a time."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data.table import Table
from rulegen.database.relations import Fetched
from rulegen.database.verification import Difference, Run
from rulegen.formats.sql.cases import Yields, yielded_values
from rulegen.model import RuleBase
from rulegen.scoring.evaluator import fired_rules, outcomes

Answers = Mapping[Yields, list[Any]]


class Expected:
    """Some rows with the library's answers. `shown` holds the columns to report them by."""

    def __init__(
        self, rule_base: RuleBase, table: Table, shown: Mapping[str, pa.Array | Fetched]
    ) -> None:
        self.rule_base, self.shown, self.n_rows = rule_base, shown, table.n_rows
        self.fired = fired_rules(rule_base, table)
        self._outcomes = _objects(outcomes(rule_base, table, self.fired).tolist())

    def yielded(self, yields: Yields) -> NDArray[np.object_]:
        if yields == "outcome":
            return self._outcomes
        return _objects([*yielded_values(self.rule_base, yields)])[self.fired]


class Judge:
    """Gathers one run, and keeps the first `most_shown` rows that differ."""

    def __init__(self, export: str, source: str, most_shown: int) -> None:
        self._export, self._source, self._most_shown = export, source, most_shown
        self._rows = self._differing = 0
        self._reached: set[int] = set()
        self._differences: list[Difference] = []

    def compare(self, expected: Expected, answers: Answers) -> None:
        pairs = {name: (expected.yielded(name), _objects(each)) for name, each in answers.items()}
        unequal = {name: due != found for name, (due, found) in pairs.items()}
        differing = np.flatnonzero(np.any([*unequal.values()], axis=0))
        for row in differing[: self._most_shown - len(self._differences)].tolist():
            yields = next(name for name in unequal if unequal[name][row])
            values = {name: _cell(column, row) for name, column in expected.shown.items()}
            rule = expected.rule_base.all_rules[expected.fired[row]].name
            due, found = (side[row] for side in pairs[yields])
            self._differences.append(
                Difference(self._rows + row + 1, values, rule, yields, due, found)
            )
        self._rows += expected.n_rows
        self._differing += len(differing)
        self._reached.update(np.unique(expected.fired).tolist())

    def run(self) -> Run:
        counts = (self._rows, self._differing, len(self._reached))
        return Run(self._export, self._source, *counts, tuple(self._differences))


def _cell(column: pa.Array | Fetched, row: int) -> Any:
    """As it was fetched, where NaN is not yet NULL."""
    value = column[row]
    return value.as_py() if isinstance(value, pa.Scalar) else value


def _objects(values: list[Any]) -> NDArray[np.object_]:
    """Answers in a form to compare: NaN is NULL, and hand-written SQL's DECIMAL is a double."""
    types = set(map(type, values))
    if Decimal in types:
        values = [float(value) if isinstance(value, Decimal) else value for value in values]
    held = np.fromiter(values, object, len(values))
    if types & {float, Decimal}:
        held[held != held] = None
    return held
