"""Rows written as a query of constants, so that an engine can score them without storing them."""

import math
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from rulegen.analysis.scalar import Row
from rulegen.database.relations import Relation
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.literals import quote_name, string_sql, value_sql
from rulegen.model import Input, Kind

_CELLS_PER_QUERY = 10_000
_USUAL = {
    Kind.NUMBER: "DOUBLE",
    Kind.CATEGORY: "TEXT",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP",
}
_MYSQL = {Kind.CATEGORY: "", Kind.BOOLEAN: "SIGNED", Kind.TIMESTAMP: "DATETIME(6)"}
_TYPES = {
    "sqlite": {Kind.NUMBER: "REAL", Kind.DATE: "TEXT", Kind.TIMESTAMP: "TEXT"},
    "postgresql": {Kind.NUMBER: "float8"},
    "mariadb": _MYSQL,
    "mysql": _MYSQL,
    "spark": {Kind.CATEGORY: "STRING", Kind.TIMESTAMP: "TIMESTAMP_NTZ"},
}


def type_for(kind: Kind, dialect: Dialect) -> str:
    """The engine's usual type for a kind of input; "" where a constant needs none."""
    return _TYPES.get(dialect.name, {}).get(kind, _USUAL[kind])


def as_relations(
    rows: Sequence[Row],
    columns: Sequence[tuple[Input, str, str | None]],
    beside: Relation,
) -> Iterator[Relation]:
    """The rows, a few thousand values at a time, in the engine of another relation.

    Each input comes with its column's name, and perhaps an expression over that relation whose
    collation it should have.
    """
    dialect = beside.dialect
    names = ", ".join(f"value{at}" for at in range(len(columns) + 1))
    row_word = "ROW" if dialect.name == "mysql" else ""
    selected, like = ["value0"], ["0 AS rulegen_row"]
    for at, (declared, name, lender) in enumerate(columns, 1):
        quoted = quote_name(name, dialect)
        selected.append(f"{_cast(f'value{at}', declared.kind, dialect)} AS {quoted}")
        like.append(f"{lender or _cast('NULL', declared.kind, dialect)} AS {quoted}")
    is_lent = any(lender for _, _, lender in columns)
    size = max(_CELLS_PER_QUERY // len(selected), 1)
    for start in range(0, len(rows), size):
        listed = ",\n".join(
            f"{row_word}({_constants(row, [each for each, _, _ in columns], dialect)})"
            for row in rows[start : start + size]
        )
        values = f"(WITH made ({names}) AS (VALUES {listed}) SELECT * FROM made) AS rulegen_made"
        yield beside.sibling(f"SELECT {', '.join(selected)} FROM {values}", like * is_lent)


def _constants(row: Row, inputs: Sequence[Input], dialect: Dialect) -> str:
    cells = (_cast(_constant(row[each.name], dialect), each.kind, dialect) for each in inputs)
    return ", ".join(["0", *cells])


def _cast(sql: str, kind: Kind, dialect: Dialect) -> str:
    return f"CAST({sql} AS {name})" if (name := type_for(kind, dialect)) else sql


def _constant(value: Any, dialect: Dialect) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, date):
        return string_sql(str(value), dialect)
    if isinstance(value, float) and not math.isfinite(value):
        infinity = "9e999" if dialect.name == "sqlite" else "Infinity"
        return f"'{repr(value).replace('inf', infinity).replace('nan', 'NaN')}'"
    return value_sql(value, dialect)
