"""JSON Lines, and one JSON array of objects.

Python's parser says what a file means. Arrow's is quicker, and takes over wherever the lines keep
to the keys and the plain types that Python has found above.
"""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched, islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.json as arrow_json

from rulegen.data.csv_syntax import line_count
from rulegen.data.frames import to_arrow
from rulegen.data.source import BATCH_ROWS, Cells, Source
from rulegen.data.table import EXACT_WHOLE
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError
from rulegen.limits import MAX_COLUMNS
from rulegen.options.data import FileOptions

type Objects = list[dict[str, Any]]
type Block = pa.Table | Objects
type Parts = list[pa.Array | list[Any]]

_BLOCK_BYTES = 2**21
_SAMPLE_LINES = 200
_HELD_ROWS = BATCH_ROWS  # A file of one batch is parsed once; a longer one first for its keys.
_PLAIN_TYPES = (pa.null(), pa.bool_(), pa.int64(), pa.float64(), pa.string())


class JsonLines(Source):
    """One JSON object on each line. A key that a line lacks is a missing value."""

    lacks_dates = True

    def __init__(self, file: TextFile, options: FileOptions) -> None:
        self.file, names, n_rows = file, dict[str, None](), 0
        self._held: list[Block] | None = []
        for block in self._blocks():
            names |= dict.fromkeys(_keys(block))
            n_rows += len(block)
            self._held = self._keeping(block, n_rows)
        super().__init__(file.label, list(names), options)
        self._loaded: dict[int, Parts] = {}

    def _keeping(self, block: Block, n_rows: int) -> list[Block] | None:
        return None if self._held is None or n_rows > _HELD_ROWS else [*self._held, block]

    def _blocks(self) -> Iterator[Block]:
        schema, line = None, 1
        for text in self.file.texts(_BLOCK_BYTES):
            if line == 1:
                sample = text.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
                schema = _widened(pa.schema([]), self._objects(b"\n".join(sample), line))
            if schema and (table := _table(text, schema)) is not None:
                yield table
            else:
                yield (objects := self._objects(text, line))
                schema = schema and _widened(schema, objects)
            line += line_count(text)

    def _objects(self, text: bytes, first_line: int) -> Objects:
        with self.file.decoding():
            lines = [each.decode() for each in text.splitlines()]
        objects = []
        for number, line in enumerate(lines, first_line):
            if line.strip():
                try:
                    row = json.loads(line)
                except ValueError, RecursionError:
                    row = None
                if not isinstance(row, dict):
                    raise DataError(
                        f"{self.file.label}, line {number}: not a whole JSON object; "
                        "write one for each row, each on its own line or all in one array"
                    )
                objects.append(row)
        return objects

    def _parts(self, positions: Sequence[int], most: float) -> Iterator[tuple[int, list[Parts]]]:
        """Runs of about `most` rows: their number, and each column's part of each block."""
        n_rows, parts = 0, [list[Any]() for _ in positions]
        for block in self._blocks() if self._held is None else self._held:
            n_rows += len(block)
            for position, own in zip(positions, parts, strict=True):
                own.append(_values(block, self.names[position]))
            if n_rows >= most:
                yield n_rows, parts
                n_rows, parts = 0, [[] for _ in positions]
        if n_rows:
            yield n_rows, parts

    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        positions = [*dict.fromkeys(positions)]
        n_rows, parts = next(self._parts(positions, float("inf")), (0, [[] for _ in positions]))
        self._loaded = dict(zip(positions, parts, strict=True))
        return n_rows

    def column(self, position: int) -> Cells:
        return Cells(self, self.names[position], *_joined(self._loaded[position]))

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        start = 0
        for size, parts in self._parts(positions, BATCH_ROWS):
            named = zip(positions, parts, strict=True)
            yield size, [Cells(self, self.names[at], *_joined(own), start) for at, own in named]
            start += size

    def place(self, row: int) -> str:
        filled = (number for number, line in enumerate(self.file.lines(), 1) if line.strip())
        return f"line {next(islice(filled, row, None))}"


class JsonArray(JsonLines):
    """One JSON array of objects, which is held in memory."""

    place = Source.place

    def _keeping(self, block: Block, n_rows: int) -> list[Block]:
        return [*(self._held or ()), block]

    def _blocks(self) -> Iterator[Block]:
        try:
            rows = json.loads("".join(self.file.lines()))
        except (ValueError, RecursionError) as error:
            raise DataError(f"{self.file.label} is not JSON: {error}") from None
        if not all(isinstance(row, dict) for row in rows):
            raise DataError(f"{self.file.label}: the array must hold one object for each row")
        return map(list, batched(rows, BATCH_ROWS, strict=False))


def _keys(block: Block) -> Iterable[str]:
    if isinstance(block, pa.Table):
        return list(block.column_names)
    return (key for keys in dict.fromkeys(map(tuple, block)) for key in keys)


def _values(block: Block, name: str) -> pa.Array | list[Any]:
    if isinstance(block, list):
        return [row.get(name) for row in block]
    is_there = block.schema.get_field_index(name) >= 0
    return block[name].combine_chunks() if is_there else pa.nulls(len(block))


def _joined(parts: Parts) -> tuple[Any, bool]:
    """What `to_arrow` gives for all the values together."""
    if any(isinstance(part, pa.Array) for part in parts):
        arrays, are_mixed = zip(*map(to_arrow, parts), strict=True)
        types = {each.type for each in arrays} - {pa.null()} or {pa.null()}
        if len(types) == 1 and not any(are_mixed):
            kind = types.pop()
            return pa.chunked_array([each.cast(kind) for each in arrays]), False
    lists = (part if isinstance(part, list) else part.to_pylist() for part in parts)
    return to_arrow([value for each in lists for value in each])


def _widened(schema: pa.Schema, objects: Objects) -> pa.Schema | None:
    """The schema with room for these objects too, or None if their types are not plain."""
    names = dict.fromkeys(_keys(objects))
    if len(names) + len(schema) > 2 * MAX_COLUMNS or len(names) * len(objects) > _BLOCK_BYTES:
        return None  # Where rows have few of the keys, a table of them all would be huge.
    try:
        found = {name: to_arrow(_values(objects, name)) for name in names}
        if any(is_mixed or array.type not in _PLAIN_TYPES for array, is_mixed in found.values()):
            return None
        own = pa.schema({name: array.type for name, (array, _) in found.items()})
        return pa.unify_schemas([schema, own], promote_options="permissive")
    except pa.ArrowException, DataError, UnicodeError:
        return None


def _table(text: bytes, schema: pa.Schema) -> pa.Table | None:
    """None unless each line is an object that fits the schema."""
    lines = line_count(text) + (not text.endswith(b"\n"))
    if text.count(b"\n{") + text.startswith(b"{") != lines or lines * len(schema) > _BLOCK_BYTES:
        return None
    try:
        table = arrow_json.read_json(
            pa.py_buffer(text),
            arrow_json.ReadOptions(use_threads=False, block_size=len(text) + 1),
            arrow_json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    floats = (column for column in table.columns if column.type == pa.float64())
    has_rounded = any((pc.max(pc.abs(each)).as_py() or 0) >= EXACT_WHOLE for each in floats)
    return table if len(table) == lines and not has_rounded else None
