"""A database's table as a source like any file, so that the same reader makes sense of it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rulegen.data.frames import text_of
from rulegen.data.source import Cells, Source
from rulegen.database.relations import Fetched, Holds, Relation, StoredColumn
from rulegen.formats.sql.dialect import spell
from rulegen.formats.sql.literals import quote_name
from rulegen.options.data import FileOptions

_ARROW_TYPES = {
    Holds.INTEGERS: pa.int64(),
    Holds.FLOATS: pa.float64(),
    Holds.BOOLEANS: pa.bool_(),
    Holds.DATES: pa.date32(),
    Holds.TIMESTAMPS: pa.timestamp("us"),
}
_MOST_DIGITS = 38
_CALENDAR = {
    Holds.DATES: ("DATE '0001-01-01'", "DATE '9999-12-31'"),
    Holds.TIMESTAMPS: ("TIMESTAMP '0001-01-01 00:00:00'", "TIMESTAMP '9999-12-31 23:59:59.999999'"),
}


class DatabaseTable(Source):
    """The columns of a relation. `relation` may be replaced with some of its rows."""

    is_engine = True

    def __init__(self, relation: Relation, label: str, options: FileOptions) -> None:
        self.relation, self.dialect, self.stored = relation, relation.dialect, relation.columns()
        super().__init__(label, [column.name for column in self.stored], options)
        self._loaded: dict[int, Cells] = {}

    def quoted(self, position: int) -> str:
        return quote_name(self.names[position], self.dialect)

    def read(self, position: int) -> str:
        """The SQL for a column's values as the rules should see them."""
        return spell(self.stored[position].read, self.quoted(position))

    def fetchable(self, position: int) -> str:
        """Likewise for the library, whose dates end with the calendar: infinity is its last day."""
        read = self.read(position)
        if not self.stored[position].endless:
            return read
        first, last = _CALENDAR[self.stored[position].holds]
        ends = f"WHEN {read} < {first} THEN {first} WHEN {read} > {last} THEN {last}"
        return f"CASE {ends} ELSE {read} END"

    def passed(self, positions: Sequence[int]) -> list[str]:
        """The SQL for columns that go unchanged to a file. Only text holds an infinite date."""
        sqls = {
            at: spell(self.stored[at].passed or self.stored[at].read, self.quoted(at))
            for at in positions
        }
        if endless := [at for at in positions if self.stored[at].endless]:
            counts = [f"COUNT(NULLIF({self.read(at)}, {self.fetchable(at)}))" for at in endless]
            for at, count in zip(
                endless, self.relation.grouped([], counts).rows(1)[0], strict=True
            ):
                if count:
                    sqls[at] = f"CAST({self.quoted(at)} AS TEXT)"
        return [sqls[at] for at in positions]

    def cells(self, position: int, fetched: Fetched, first_row: int = 0) -> Cells:
        """Fetched values of a column, with a type that is the same from batch to batch."""
        values = fetched.values
        if pa.types.is_null(values.type):
            values = values.cast(_ARROW_TYPES.get(self.stored[position].holds, pa.string()))
        elif pa.types.is_decimal128(values.type):
            values = values.cast(pa.decimal128(_MOST_DIGITS, values.type.scale))
        if self.stored[position].is_single:
            values = values.cast(pa.float32())
        values = _with_zone(values, self.stored[position])
        return Cells(self, self.names[position], values, first_row=first_row)

    def _selected(self, positions: Sequence[int]) -> Relation:
        reads = {f"value{index}": self.fetchable(at) for index, at in enumerate(positions)}
        return self.relation.select(reads or {"value": "1"})

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        start = 0
        for batch in self._selected(positions).batches():
            n_rows, pairs = len(batch[0]), zip(positions, batch, strict=False)
            yield n_rows, [self.cells(at, fetched, start) for at, fetched in pairs]
            start += n_rows

    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        batches = self._selected(positions).whole()
        for index, at in enumerate(positions):
            self._loaded[at] = self.joined(at, (batch[index] for batch in batches))
        return sum(len(batch[0]) for batch in batches)

    def column(self, position: int) -> Cells:
        return self._loaded[position]

    def joined(self, position: int, parts: Iterable[Fetched]) -> Cells:
        """A column's batches as one. SQLite's text is untyped, as a CSV file's is."""
        stored = self.stored[position]
        values = _with_zone(_joined([part.values for part in parts]), stored)
        is_untyped = stored.holds is not Holds.TEXT
        return Cells(self, stored.name, _as_booleans(values, stored), is_untyped)


def _joined(parts: Sequence[pa.Array]) -> pa.ChunkedArray:
    # By way of text, since a direct cast is not always to the nearest float.
    parts = [
        part.cast(pa.string()).cast(pa.float64()) if pa.types.is_decimal(part.type) else part
        for part in parts
    ]
    types = {part.type for part in parts} - {pa.null()}
    if types == {pa.int64(), pa.float64()}:
        types = {pa.float64()}
    if len(types) > 1:
        texts = [[text_of(value) for value in part.to_pylist()] for part in parts]
        return pa.chunked_array(texts, pa.string())
    shared = types.pop() if types else pa.string()
    return pa.chunked_array([part.cast(shared, safe=False) for part in parts], shared)


def _with_zone(values: Any, stored: StoredColumn) -> Any:
    is_instant = stored.zoned and pa.types.is_timestamp(values.type)
    return values.cast(pa.timestamp("us", "UTC")) if is_instant else values


def _as_booleans(values: pa.ChunkedArray, stored: StoredColumn) -> pa.ChunkedArray:
    may_be = stored.may_be_boolean and pa.types.is_integer(values.type)
    if may_be and {*pc.min_max(values).as_py().values()} <= {0, 1}:
        return values.cast(pa.bool_())
    return values
