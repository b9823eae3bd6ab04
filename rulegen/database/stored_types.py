"""What a table's column types promise, so that emitted SQL can leave out needless guards."""

from typing import Any

from rulegen.database.connect import open_table
from rulegen.database.relations import Holds
from rulegen.database.source import DatabaseTable
from rulegen.formats.sql.literals import string_sql
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.sql import StoredType

# By the engine's name for a type. Enums, padded text and huge integers still need their casts.
_TYPES: dict[str, StoredType] = {
    **dict.fromkeys(("tinyint", "smallint", "int", "integer", "bigint", "an integer"), "integer"),
    **dict.fromkeys(("double", "double precision"), "double"),
    **dict.fromkeys(("text", "varchar", "character varying", "string"), "text"),
    **dict.fromkeys(("timestamp", "timestamp without time zone", "timestamp_ntz"), "timestamp"),
    "datetime": "timestamp",
    "date": "date",
}
_STRICT_SQLITE: dict[str, StoredType] = {"INT": "integer", "INTEGER": "integer", "REAL": "double"}
# A collation that is not exact takes two of these for the same.
_LOOKALIKES = ("a", "A", "a ", "\u00e1", "a\u0301", "a\u200b", "\uff41", "1", "01")


def stored_types(db: Any, table: str | None = None) -> dict[str, StoredType]:
    """The `stored` option of `emit` for a database's table, or for a Spark DataFrame.

    A column is left out if its type promises nothing.
    """
    with open_table(db, DatabaseOptions(table=table), FileOptions()) as opened:
        return types_of(opened)


def types_of(table: DatabaseTable) -> dict[str, StoredType]:
    found = {name: _promised(table, at) for at, name in enumerate(table.names)}
    return {name: kind for name, kind in found.items() if kind}


def _promised(table: DatabaseTable, at: int) -> StoredType | None:
    column, engine = table.stored[at], table.dialect.name
    kind = _TYPES.get(column.type.partition("(")[0].lower())
    if column.holds is Holds.ANYTHING and kind != "text":
        return _STRICT_SQLITE.get(column.type) if column.is_strict else None
    if column.holds is Holds.DECIMALS and not column.needs_conversion:
        return "decimal"
    # Their driver tells neither an enum from text, nor DOUBLE from the rounded DOUBLE(8, 2).
    is_unsure = engine in ("mariadb", "mysql") and kind in ("text", "double")
    if is_unsure or column.zoned or column.holds is Holds.OTHER:
        return None
    return kind if kind != "text" or engine == "spark" or _compares_exactly(table, at) else None


def _compares_exactly(table: DatabaseTable, at: int) -> bool:
    """The engine is asked, by giving the column's collation to some constants."""
    texts = " UNION ALL ".join(f"SELECT {string_sql(each, table.dialect)}" for each in _LOOKALIKES)
    rows = table.relation.sibling(texts, [f"{table.quoted(at)} AS probe"])
    (distinct,) = rows.grouped([], ["COUNT(DISTINCT probe)"]).rows(1)[0]
    return bool(distinct == len(_LOOKALIKES))
