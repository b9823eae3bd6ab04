"""Verifying in the user's database: each row comes back with the engine's answers beside it."""

import math
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from rulegen.data.columns import declared_column
from rulegen.data.source import Cells, shown
from rulegen.data.table import Table
from rulegen.database.boundary_rows import as_relations, without_nan
from rulegen.database.columns import Bound, bind, type_faults
from rulegen.database.exports import Export
from rulegen.database.relations import Holds, Relation
from rulegen.database.source import DatabaseTable
from rulegen.database.stored_types import types_of
from rulegen.database.verification import MADE, Expected, Judge, Verification
from rulegen.formats.sql.literals import quote_name
from rulegen.model import Input, Kind, RuleBase
from rulegen.model.scalar import Row
from rulegen.options.database import VerifyOptions
from rulegen.phrases import keyword


def engine_runs(
    rule_base: RuleBase,
    export: Export,
    table: DatabaseTable,
    made: Sequence[Row],
    options: VerifyOptions,
) -> Verification:
    """Check the columns, then compare the table's rows and the made ones."""
    bound = bind(rule_base, table, export.columns)
    kept = [table.find(name, "keep=") for name in options.keep]
    faults = [*_misnamed(bound, table, export), *type_faults(rule_base, bound, table)]
    faults += _retyped(bound, table, export)
    if faults := faults or [*_unconverted(bound, table, export)]:
        return Verification(faults=tuple(f"{table.label}: {fault}" for fault in faults))
    on_table, on_made = (Judge(export.title, rows, options.show) for rows in (table.label, MADE))
    reads = {table.names[at]: table.fetchable(at) for at in kept}
    reads |= {each.name: _value(at, table) for each, at in bound}
    _compare(rule_base, export, table.relation, reads, table, on_table)
    columns = [(each, table.names[at], _lender(each, at, table)) for each, at in bound]
    reads = {each.name: quote_name(name, table.dialect) for each, name, _ in columns}
    made, notes = _storable(made, bound, table), [*_zone_notes(bound, table)]
    if export.is_hand_written:  # Unlike ours, it need not be right for any type of column.
        stored = {each.name: table.stored[at].holds for each, at in bound}
        usual = without_nan(rule_base, made)
        if len(usual) < len(made):
            notes.append(
                f"NaN was not tried: rules count it as missing, and {table.dialect.title} puts it"
                " above every number"
            )
        made = [{name: _whole(value, stored[name]) for name, value in row.items()} for row in usual]
    for relation in as_relations(made, columns, table.relation):
        _compare(rule_base, export, relation, reads, table, on_made)
    return Verification((on_table.run(), on_made.run()), notes=tuple(notes))


def _compare(
    rule_base: RuleBase,
    export: Export,
    relation: Relation,
    reads: dict[str, str],
    table: DatabaseTable,
    judge: Judge,
) -> None:
    """The library scores the values as the engine holds them, so a misread constant shows."""
    expressions = [*reads.values(), *export.expressions.values()]
    start = 0
    named = {f"rulegen{n}": sql for n, sql in enumerate(expressions)}
    for batch in relation.with_steps(export.steps).select(named).batches():
        fetched, n_rows = dict(zip(reads, batch, strict=False)), len(batch[0])
        columns = {
            each.name: declared_column(
                Cells(table, each.name, fetched[each.name].values, False, start), each
            )
            for each in rule_base.used_inputs
        }
        answers = zip(export.expressions, batch[len(reads) :], strict=True)
        judge.compare(
            Expected(rule_base, Table(columns, n_rows), fetched),
            {yields: each.to_list() for yields, each in answers},
        )
        start += n_rows


def _value(at: int, table: DatabaseTable) -> str:
    """Of a type that rules cannot test, such as JSON, they can only ask whether it is NULL."""
    if table.stored[at].holds is Holds.OTHER:
        return f"CASE WHEN {table.quoted(at)} IS NOT NULL THEN '(a value)' END"
    return table.fetchable(at)


def _misnamed(bound: Bound, table: DatabaseTable, export: Export) -> Iterator[str]:
    """The library finds a column in another case, and so do most engines."""
    for declared, at in bound:
        wanted, found = export.columns.get(declared.name, declared.name), table.names[at]
        if wanted != found and (table.dialect.names_keep_case or wanted.lower() != found.lower()):
            yield (
                f"the SQL reads {shown(wanted)}, but the column is {shown(found)}; "
                f"emit and verify with {keyword('columns', {declared.name: found})}"
            )


def _retyped(bound: Bound, table: DatabaseTable, export: Export) -> Iterator[str]:
    actual = types_of(table) if export.stored else {}
    for declared, at in bound:
        relied_on = export.stored.get(declared.name)
        if relied_on and relied_on != actual.get(table.names[at]):
            yield (
                f"the SQL has no guards for column {shown(table.names[at])}, which it takes for"
                f" plain {relied_on}; the table does not promise that, so emit it anew"
                " with `rulegen emit --db`"
            )


def _unconverted(bound: Bound, table: DatabaseTable, export: Export) -> Iterator[str]:
    """Types that rulegen converts when it reads them itself, and an export cannot know of."""
    for declared, at in () if export.is_hand_written else bound:
        column = table.stored[at]
        if column.needs_conversion and declared.kind is not Kind.CATEGORY:
            yield (
                f"column {shown(column.name)} is {column.type}, which the SQL cannot read as a "
                f"{declared.kind}; run it on a view or a query that selects {table.read(at)}"
            )


def _lender(declared: Input, at: int, table: DatabaseTable) -> str | None:
    is_lent = declared.kind is Kind.CATEGORY and table.stored[at].lends_collation
    return table.read(at) if is_lent else None


def _whole(value: Any, holds: Holds) -> Any:
    """What is just beside a whole number or a midnight goes on to the next one that way."""
    if holds is Holds.INTEGERS and isinstance(value, float) and math.isfinite(value):
        return float(math.ceil(value) if value % 1 < 0.5 else math.floor(value))
    if holds is Holds.DATES and isinstance(value, datetime):
        goes_on = time() < value.time() < time(12) and value.date() < date.max
        return datetime.combine(value.date() + timedelta(days=goes_on), time())
    return value


def _storable(rows: Sequence[Row], bound: Bound, table: DatabaseTable) -> list[Row]:
    """The rows with no NaN or infinity where the table's column could not hold one."""
    engine = table.dialect.name

    def holds(at: int, value: object) -> bool:
        if not isinstance(value, float) or math.isfinite(value):
            return True
        if engine == "sqlite":
            return math.isinf(value)
        kinds = (Holds.FLOATS, Holds.DECIMALS) if engine == "postgresql" else (Holds.FLOATS,)
        return engine not in ("mariadb", "mysql") and table.stored[at].holds in kinds

    return [row for row in rows if all(holds(at, row[each.name]) for each, at in bound)]


def _zone_notes(bound: Bound, table: DatabaseTable) -> Iterator[str]:
    compares_local_time = table.dialect.name in ("mariadb", "mysql")
    for declared, at in bound:
        if table.stored[at].zoned and (declared.kind is Kind.DATE or compares_local_time):
            yield (
                f"the SQL reads column {shown(table.names[at])} in the session's time zone; "
                "run it only where that is UTC"
            )
