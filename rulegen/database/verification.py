"""What `verify` finds, by comparing an export's answers with the library's a batch at a time."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data.table import Table
from rulegen.database.relations import Fetched
from rulegen.formats.adverse_reasons import with_reasons
from rulegen.formats.dsl import name_text, value_text
from rulegen.formats.sql.cases import yielded_values
from rulegen.json_values import json_values
from rulegen.limits import MAX_REASONS
from rulegen.model import RuleBase
from rulegen.phrases import counted
from rulegen.scoring.evaluator import (
    fired_rules,
    outcomes,
    output_texts,
    probabilities,
    with_named_values,
)

MADE = "the rules"
VALUE_OF, STATEMENT_OUTCOME = "value of ", "statement's outcome"
ADVERSE, REASONS_COMPARED = "adverse reason ", 4  # As many as the exports give by default.
Answers = Mapping[str, list[Any]]
"""By what an export yields: that of a CASE, STATEMENT_OUTCOME, VALUE_OF and a name, or ADVERSE
and a number."""

# Engines round a power differently.
_SCORECARD_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Difference:
    """A row, counted from 1 as it was read, for which an export `yields` something else."""

    row: int
    values: Mapping[str, Any]
    rule: str
    yields: str
    expected: Any
    found: Any

    def __str__(self) -> str:
        values = ", ".join(f"{name_text(n)} = {_shown(v)}" for n, v in self.values.items())
        return (
            f"row {self.row:,}: the {self.yields} is {_shown(self.found)}, but the library gives "
            f"{_shown(self.expected)} by {self.rule}\n    {values}"
        )


@dataclass(frozen=True)
class Run:
    """One export on the rows of one `source`. `differences` has the first that are `differing`."""

    export: str
    source: str
    rows: int
    differing: int
    rules_reached: int
    differences: tuple[Difference, ...]

    def lines(self) -> Iterator[str]:
        rows = f"{counted(self.rows, 'row')} {'made from' if self.source == MADE else 'of'}"
        verdict = f"DIFFERS on {self.differing:,} of" if self.differing else "agrees on"
        yield f"{self.export} {verdict} {rows} {self.source}"
        yield from (f"  {difference}" for difference in self.differences)
        if self.differences and self.differing > len(self.differences):
            yield f"  and {self.differing - len(self.differences):,} more"


@dataclass(frozen=True)
class Verification:
    """The runs; or else the `faults` in a table's columns, for which no row was compared.

    `stale` says why rules with a positive class give no risk, which leaves nothing to verify.
    """

    runs: tuple[Run, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    stale: str | None = None

    @property
    def passed(self) -> bool:
        differs = any(run.differing for run in self.runs)
        return not (self.faults or self.stale or self._empty or differs)

    @property
    def _empty(self) -> str | None:
        """A table with no rows, on which agreement proves nothing."""
        return next((run.source for run in self.runs if not run.rows and run.source != MADE), None)

    def to_json(self) -> dict[str, Any]:
        # An engine may answer NaN where NULL is due, so the two must look different.
        return {"passed": self.passed, **json_values(asdict(self), nan="nan")}

    def __str__(self) -> str:
        lines = [*self.faults, *(line for run in self.runs for line in run.lines())]
        lines += (f"note: {note}" for note in self.notes)
        if self.faults:
            return "\n".join([*lines, "Not verified: the columns do not suit the SQL."])
        if self.stale:
            return f"Not verified: the risks do not hold: {self.stale}."
        if self._empty:
            return "\n".join([*lines, f"Not verified: {self._empty} has no rows."])
        verdict = "Verified: every answer is" if self.passed else "Not verified: some are not"
        return "\n".join([*lines, f"{verdict} the library's."])


def _shown(value: Any) -> str:
    if value is None:
        return "NULL"
    is_plain = isinstance(value, str | bool) or (isinstance(value, float) and math.isfinite(value))
    return value_text(value) if is_plain else str(value)


class Expected:
    """Some rows with the library's answers. `shown` holds the columns to report them by."""

    def __init__(
        self, rule_base: RuleBase, table: Table, shown: Mapping[str, pa.Array | Fetched]
    ) -> None:
        self.rule_base, self.shown, self.n_rows = rule_base, shown, table.n_rows
        self._table = table = with_named_values(rule_base, table)
        self.fired = fired_rules(rule_base, table)
        self._reasons: list[NDArray[np.object_]] = []
        self._outcomes = _objects(outcomes(rule_base, table, self.fired).tolist())

    def yielded(self, yields: str) -> NDArray[np.object_]:
        rule_base = self.rule_base
        if yields in ("outcome", STATEMENT_OUTCOME):
            return self._outcomes
        if rule_base.scorecard and yields == "risk":
            by_class = probabilities(rule_base, self._table)
            return _objects(by_class[:, rule_base.classes.index(rule_base.positive)].tolist())
        if rule_base.scorecard and yields == "points":
            yields = VALUE_OF + rule_base.scorecard[0]
        if yields.startswith(VALUE_OF):
            column = self._table.columns[yields.removeprefix(VALUE_OF)]
            _, firsts, places = np.unique(column.values, return_index=True, return_inverse=True)
            return _objects([*map(column.value, firsts)])[places]
        if yields.startswith(ADVERSE):
            if (rank := int(yields.removeprefix(ADVERSE))) > len(self._reasons):
                count = REASONS_COMPARED if rank <= REASONS_COMPARED else MAX_REASONS
                self._reasons = [*output_texts(with_reasons(rule_base, count), self._table).T]
            return self._reasons[rank - 1]
        return _objects([*yielded_values(rule_base, yields)])[self.fired]

    def unequal(self, yields: str, due: NDArray[Any], found: NDArray[Any]) -> NDArray[np.bool_]:
        if self.rule_base.scorecard and yields == "risk":
            return ~np.isclose(found.astype(float), due.astype(float), _SCORECARD_TOLERANCE, 0)
        differs: NDArray[np.bool_] = due != found
        for row in np.flatnonzero(differs).tolist():  # SQLite gives dates and times as text.
            if isinstance(due[row], date) and isinstance(found[row], str):
                differs[row] = str(due[row]) != found[row].removesuffix(".000000")
        return differs


class Judge:
    """Gathers one run, and keeps the first `most_shown` rows that differ."""

    def __init__(self, export: str, source: str, most_shown: int) -> None:
        self._export, self._source, self._most_shown = export, source, most_shown
        self._rows = self._differing = 0
        self._reached: set[int] = set()
        self._differences: list[Difference] = []

    def compare(self, expected: Expected, answers: Answers) -> None:
        pairs = {name: (expected.yielded(name), _objects(each)) for name, each in answers.items()}
        unequal = {name: expected.unequal(name, *pair) for name, pair in pairs.items()}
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
