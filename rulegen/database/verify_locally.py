"""Verifying with no database: the emitted code, and SQL in SQLite and DuckDB in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import date, datetime
from itertools import product
from typing import Any

import pyarrow as pa

from rulegen.data.columns import ARROW_TYPES, declared_column, to_cells
from rulegen.data.frames import open_frame
from rulegen.data.reader import read_batches
from rulegen.data.table import Table
from rulegen.database.boundary_rows import type_for
from rulegen.database.embedded import DuckDB, Embedded, SQLite
from rulegen.database.exports import Export
from rulegen.database.node import call_module, find_node
from rulegen.database.verification import ADVERSE, REASONS_COMPARED, Answers, Expected, Judge, Run
from rulegen.formats import emit
from rulegen.formats.adverse_reasons import causes
from rulegen.formats.sql.literals import quote_name
from rulegen.model import Kind, RuleBase
from rulegen.model.scalar import Row
from rulegen.model.units import PERCENT
from rulegen.options.data import FileOptions

EMBEDDED: Mapping[str, type[SQLite | DuckDB]] = {"sqlite": SQLite, "duckdb": DuckDB}

_ROW = "rulegen_row"

Batches = Iterable[tuple[pa.Table, Expected]]
"""Each batch's row numbers and then its used inputs, and the library's answers for them."""


def made_batches(rule_base: RuleBase, rows: Sequence[Row]) -> Batches:
    inputs = {
        each.name: pa.array([row[each.name] for row in rows], ARROW_TYPES[each.kind])
        for each in rule_base.used_inputs
    }
    cells = open_frame(inputs, FileOptions(number=tuple(inputs)))
    columns = {
        each.name: declared_column(cells.column(at), each)
        for at, each in enumerate(rule_base.used_inputs)
    }
    return [(_numbered(inputs, len(rows)), Expected(rule_base, Table(columns, len(rows)), inputs))]


def data_batches(
    rule_base: RuleBase, data: Any, reading: FileOptions, keep: Sequence[str]
) -> Batches:
    for batch in read_batches(data, rule_base, reading, keep=keep):
        inputs = {
            name: to_cells(column).cast(ARROW_TYPES[column.kind])
            for name, column in batch.table.columns.items()
        }
        expected = Expected(rule_base, batch.table, dict(batch.kept) | inputs)
        yield _numbered(inputs, batch.table.n_rows), expected


def _numbered(inputs: Mapping[str, pa.Array], n_rows: int) -> pa.Table:
    return pa.table([pa.array(range(n_rows), pa.int64()), *inputs.values()], [_ROW, *inputs])


def local_runs(
    rule_base: RuleBase,
    exports: Sequence[Export],
    sources: Mapping[str, Batches],
    most_shown: int,
    ignores_case: bool,
) -> Iterator[Run]:
    """Each source is read once, for the emitted code and for every export."""
    with ExitStack() as stack:
        runners: list[_Python | _JavaScript | _Sql] = [_Python(rule_base)]
        for export in exports:
            engine = stack.enter_context(closing(EMBEDDED[export.dialect.name]()))
            runners.append(_Sql(rule_base, export, engine, ignores_case))
        if find_node():
            runners.append(_JavaScript(rule_base))
        for label, batches in sources.items():
            judges = [Judge(runner.title, label, most_shown) for runner in runners]
            for rows, expected in batches:
                for runner, judge in zip(runners, judges, strict=True):
                    judge.compare(expected, runner.answers(rows))
            yield from (judge.run() for judge in judges)


def _listed(rows: pa.Table, rule_base: RuleBase) -> list[dict[str, Any]]:
    listed = rows.to_pylist()
    percentages = [each.name for each in rule_base.used_inputs if each.unit == PERCENT]
    for row, name in product(listed, percentages):
        if row[name] and abs(row[name]) <= 1:  # Bare, it could be a fraction.
            row[name] = f"{row[name]!r}%"
    return listed


def _wanted(rule_base: RuleBase) -> list[str]:
    """The functions of emitted code that give these rules' answers, by their names in Python."""
    gives = {
        "predict_proba": rule_base.positive is not None,
        "reason": any(rule.reason is not None for rule in rule_base.all_rules),
        "reasons": bool(causes(rule_base)),
    }
    return ["decide", *(name for name in gives if gives[name])]


def _answers(returned: Mapping[str, list[Any]], positive: Any) -> dict[str, list[Any]]:
    """From what each function gave for each row. `positive` finds the risk among the chances."""
    decided = returned["decide"]
    found = {"outcome": [each[1] for each in decided], "rule": [each[0] for each in decided]}
    if "predict_proba" in returned:
        found["risk"] = [chances[positive] for chances in returned["predict_proba"]]
    if "reason" in returned:
        found["reason"] = returned["reason"]
    for at in range(REASONS_COMPARED if "reasons" in returned else 0):
        found[f"{ADVERSE}{at + 1}"] = [r[at] if at < len(r) else None for r in returned["reasons"]]
    return found


class _Python:
    title = "Python"

    def __init__(self, rule_base: RuleBase) -> None:
        names: dict[str, Any] = {"__name__": "emitted"}
        exec(emit(rule_base, "python"), names)  # Only ever what was just emitted, never a file.
        self._functions = {name: names[name] for name in _wanted(rule_base)}
        self._rule_base = rule_base

    def answers(self, rows: pa.Table) -> Answers:
        listed = _listed(rows, self._rule_base)
        returned = {name: [*map(function, listed)] for name, function in self._functions.items()}
        return _answers(returned, self._rule_base.positive)


class _JavaScript:
    title = "JavaScript"

    def __init__(self, rule_base: RuleBase) -> None:
        self._rule_base, self._code = rule_base, emit(rule_base, "javascript")
        self._functions = {name: name.replace("_proba", "Proba") for name in _wanted(rule_base)}

    def answers(self, rows: pa.Table) -> Answers:
        rule_base, positive = self._rule_base, self._rule_base.positive
        returned = call_module(self._code, [*self._functions.values()], _listed(rows, rule_base))
        at = None if positive is None else rule_base.classes.index(positive)
        found = _answers(dict(zip(self._functions, returned, strict=True)), at)
        for kind, moment in ((Kind.DATE, date), (Kind.TIMESTAMP, datetime)):
            if kind in rule_base.outcome_kinds:
                found["outcome"] = [t and moment.fromisoformat(t) for t in found["outcome"]]
        return found


class _Sql:
    def __init__(
        self, rule_base: RuleBase, export: Export, engine: Embedded, ignores_case: bool
    ) -> None:
        self.title, self._export, self._engine = export.title, export, engine
        declarations = [f"{_ROW} INTEGER"]
        for each in rule_base.used_inputs:
            name = quote_name(export.columns.get(each.name, each.name), export.dialect)
            collation = " COLLATE NOCASE" * (ignores_case and each.kind is Kind.CATEGORY)
            declarations.append(f"{name} {type_for(each.kind, export.dialect)}{collation}")
        self._declarations = ", ".join(declarations)

    def answers(self, rows: pa.Table) -> Answers:
        self._engine.fill("scratch", self._declarations, rows)
        expressions = self._export.expressions
        query = f"{self._export.query('scratch')} ORDER BY {_ROW}"
        answers: Answers = {yields: [] for yields in expressions}
        for batch in self._engine.fetch(query, is_small=True):
            for found, fetched in zip(answers.values(), batch, strict=True):
                found += fetched.to_list()
        return answers
