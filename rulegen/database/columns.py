"""Inputs matched to a table's columns, and whether SQL can read those columns exactly."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import time
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rulegen.data.columns import ARROW_TYPES
from rulegen.data.examples import markers_by_position
from rulegen.data.source import shown
from rulegen.data.text_values import MISSING_WORDS
from rulegen.database.relations import Fetched, Holds, Relation, StoredColumn
from rulegen.database.source import DatabaseTable
from rulegen.errors import DataError
from rulegen.formats.sql.cases import Cases, Yields
from rulegen.formats.sql.dialect import spell
from rulegen.formats.sql.guards import exact_read
from rulegen.formats.sql.literals import string_sql
from rulegen.formats.sql.printer import uses_of_names
from rulegen.formats.sql.steps import Steps
from rulegen.model import Input, Kind, RuleBase

_FRACTIONS = (Holds.FLOATS, Holds.DECIMALS)
# As text, engines spell the float 7 in different ways; and they cut a timestamp to fit a date.
_READABLE = {
    Kind.NUMBER: (Holds.INTEGERS, *_FRACTIONS),
    Kind.CATEGORY: (Holds.TEXT, Holds.INTEGERS, Holds.BOOLEANS),
    Kind.BOOLEAN: (Holds.BOOLEANS,),
    Kind.DATE: (Holds.DATES, Holds.TIMESTAMPS),
    Kind.TIMESTAMP: (Holds.TIMESTAMPS,),
}

Bound = Sequence[tuple[Input, int]]
"""Inputs, each with the position of its column."""


def bind(rule_base: RuleBase, table: DatabaseTable, columns: Mapping[str, str]) -> Bound:
    """The used inputs' columns, which `columns` may name."""
    taken = [columns.get(name, name) for name in rule_base.inputs_by_name]
    return [
        (each, table.find(columns.get(each.name, each.name), taken=taken))
        for each in rule_base.used_inputs
    ]


def type_faults(rule_base: RuleBase, bound: Bound, table: DatabaseTable) -> list[str]:
    """A sentence for each column that SQL would not read as the library does."""
    computed, constants = uses_of_names(rule_base)
    bound = [
        (each, at)
        for each, at in bound
        if each.name in computed
        or not _suits(each, table.stored[at], [*each.markers, *constants.get(each.name, ())])
    ]
    return [*_wrong_types(bound, table), *_wrong_values(bound, table)]


def _suits(declared: Input, column: StoredColumn, constants: Sequence[Any]) -> bool:
    """Whether the rules test an input so little that a column of another type serves as well.

    Hand-written SQL does not tell the type in `closed IS NULL`, or in `opened <= '2026-01-31'`.
    """
    if declared.kind is Kind.TIMESTAMP and column.holds is Holds.DATES:
        return all(moment.time() == time() for moment in constants)
    return declared.kind is Kind.CATEGORY and not constants


def _wrong_types(bound: Bound, table: DatabaseTable) -> Iterator[str]:
    for declared, at in bound:
        column = table.stored[at]
        is_boolean = declared.kind is Kind.BOOLEAN and column.may_be_boolean
        if column.holds not in (Holds.ANYTHING, *_READABLE[declared.kind]) and not is_boolean:
            yield f"column {shown(column.name)} is {column.type}, but must hold a {declared.kind}"


def _wrong_values(bound: Bound, table: DatabaseTable) -> Iterator[str]:
    """Where the type does not say what a column holds, one scan of its values does."""
    tests = [(each, at, test) for each, at in bound if (test := _stray_test(each, at, table))]
    if not tests:
        return
    strays = [f"MAX(CASE WHEN {test} THEN {_as_found(at, table)} END)" for _, at, test in tests]
    found = table.relation.grouped([], strays).rows(1)[0]
    for (declared, at, _), value in zip(tests, found, strict=True):
        if value is not None:
            yield (
                f"column {shown(table.names[at])} holds {shown(value)}, "
                f"which {table.dialect.title} cannot read as a {declared.kind}"
            )


def _as_found(at: int, table: DatabaseTable) -> str:
    return f"CONCAT({table.quoted(at)})" if table.stored[at].stray else table.read(at)


def _stray_test(declared: Input, at: int, table: DatabaseTable) -> str | None:
    column, name = table.stored[at], table.quoted(at)
    if column.stray:
        return spell(column.stray, name)
    if column.holds is not Holds.ANYTHING:
        is_lax = declared.kind is Kind.BOOLEAN and column.may_be_boolean
        return f"{name} NOT IN (0, 1)" if is_lax else None
    if declared.kind is Kind.CATEGORY:
        return f"typeof({name}) IN ('real', 'blob')"
    unread = f"{spell(table.dialect.reads[declared.kind], name)} IS NULL"
    if declared.kind in (Kind.DATE, Kind.TIMESTAMP):  # SQLite takes a number for a Julian day.
        unread = f"({unread} OR trim({name}) NOT GLOB '[0-9][0-9][0-9][0-9]-*')"
    words = ", ".join(string_sql(word, table.dialect) for word in MISSING_WORDS)
    markers = [string_sql(m, table.dialect) for m in declared.missing if isinstance(m, str)]
    is_word = f"lower(trim({name})) IN ({words}) OR trim({name}) IN ({', '.join(markers)})"
    return f"{unread} AND NOT ({is_word})"


class Scorer:
    """A rule base's SQL over a table, with the library's answers whatever the session's zone.

    `reads` are expressions over the table, and `cases` work on them. `also` holds further columns
    whose types must be right.
    """

    def __init__(
        self, rule_base: RuleBase, table: DatabaseTable, also: Bound = (), checks_types: bool = True
    ) -> None:
        self.rule_base, self.table = rule_base, table
        markers, bound = markers_by_position(table), bind(rule_base, table, {})
        marked = [(replace(each, missing=each.missing + markers[at]), at) for each, at in bound]
        if checks_types and (faults := type_faults(rule_base, [*marked, *also], table)):
            raise DataError(f"{table.label}: {faults[0]}; convert it in a query or a view")
        self._names = {each.name: f"rulegen_input{at}" for each, at in bound}
        self.reads = {
            self._names[each.name]: self._read(each, at, bool(markers[at])) for each, at in marked
        }

    def _read(self, declared: Input, at: int, has_more_markers: bool) -> str:
        read = self.table.read(at)
        if declared.kind is Kind.CATEGORY and self.table.stored[at].holds in _FRACTIONS:
            declared = Input(declared.name, Kind.NUMBER)  # Only its gaps count, and NaN is one.
        elif not has_more_markers:
            return read
        return f"CASE WHEN {exact_value(declared, at, self.table)} IS NOT NULL THEN {read} END"

    @cached_property
    def cases(self) -> Cases:
        """A plain list needs no steps, which would keep PostgreSQL to one process."""
        if self.rule_base.is_plain_list:
            return Cases(self.rule_base, self.table.dialect, self._names)
        return self._steps

    @cached_property
    def _steps(self) -> Steps:
        return Steps(self.rule_base, self.table.dialect, self._names, taken=self.table.names)

    def scored(self, yields: Mapping[str, Yields], beside: Mapping[str, str]) -> Relation:
        """What the rules yield, their `outputs`, then expressions over the table, each named."""
        cases = {name: self.cases.yielding(each) for name, each in yields.items()}
        for at, name in enumerate(self.rule_base.outputs):
            cases[f"rulegen_output{at}"] = self.cases.value(name)
        return self._over(self.cases, cases, beside)

    def values(self, beside: Mapping[str, str]) -> tuple[Relation, dict[str, str]]:
        """Each used input and named value, NULL where it is missing, and the column of each."""
        columns = {name: f"rulegen_value{at}" for at, name in enumerate(self._steps.values)}
        values = {columns[name]: sql for name, sql in self._steps.values.items()}
        return self._over(self._steps, values, beside), columns

    def _over(self, cases: Cases, own: dict[str, str], beside: Mapping[str, str]) -> Relation:
        rows = self.table.relation.select({**self.reads, **beside} or {"nothing_read": "1"})
        wanted = own | {name: name for name in beside}
        return rows.with_steps(cases.steps).select(wanted or {"nothing_read": "1"})

    def typed(self, outcomes: Fetched) -> pa.Array:
        """Computed outcomes with their kind's type, which an engine may lack. NaN is NULL."""
        kind = (*self.rule_base.outcome_kinds, Kind.NUMBER)[0]
        values = outcomes.values.cast(ARROW_TYPES[kind])
        return pa.array(np.asarray(values), from_pandas=True) if kind is Kind.NUMBER else values


def exact_value(declared: Input, at: int, table: DatabaseTable) -> str:
    """The SQL for a column as an input reads it: NULL wherever it is missing."""
    read = spell(table.dialect.reads[declared.kind], table.stored[at].read)
    dialect = replace(table.dialect, reads={declared.kind: read})
    return exact_read(declared, dialect, table.names[at])


def group_key(table: DatabaseTable, at: int) -> str:
    """The SQL for a column whose values are equal only if the library takes them to be."""
    column = table.stored[at]
    if column.holds is Holds.OTHER:
        raise DataError(f"cannot use column {shown(column.name)}, which is {column.type}")
    if column.holds is Holds.TEXT:
        return spell(table.dialect.reads[Kind.CATEGORY], table.quoted(at))
    return table.fetchable(at) + " COLLATE BINARY" * (column.holds is Holds.ANYTHING)
