"""Writing batches of columns as CSV, TSV or Parquet, in constant memory."""

import gzip
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulegen.atomic import replacing
from rulegen.data.columns import is_text, stored_kind
from rulegen.data.frames import text_of, to_arrow
from rulegen.data.source import shown
from rulegen.data.spelling import text_bytes
from rulegen.errors import DataError, OptionError

Columns = Sequence[tuple[str, Any]]
"""One batch: each column's name and its values, in an Arrow array, a NumPy array or a list."""

# What a spreadsheet would run. Labels such as "+", "-1" and "=" are harmless.
FORMULA = r"(?s)^\s*(=.|[-+@].*(\w\(|\|))"
_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson")


def write_batches(
    batches: Iterable[Columns], output: str | None = None, *, escape_formulas: bool = False
) -> None:
    """Write at least one batch to stdout as CSV, or atomically to a file, as its name says.

    `escape_formulas` puts an apostrophe before text that a spreadsheet would run.
    """
    name = (output or "").lower()
    if name.removesuffix(".gz").endswith(_NOT_WRITTEN):
        raise OptionError(f"cannot write {output}: name a .csv, .tsv, .csv.gz or .parquet file")
    tables = map(_table, batches)
    delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
    if output is None or output == "-":
        sys.stdout.flush()
        _write_text(tables, sys.stdout.buffer, delimiter, escape_formulas)
        return
    with replacing(output) as scratch, open(scratch, "wb") as file:
        if name.endswith(".parquet"):
            _write_parquet(tables, file)
        elif name.endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                _write_text(tables, packed, delimiter, escape_formulas)
        else:
            _write_text(tables, file, delimiter, escape_formulas)


def _table(columns: Columns) -> pa.Table:
    return pa.table([to_arrow(values)[0] for _, values in columns], [name for name, _ in columns])


def _write_parquet(tables: Iterable[pa.Table], file: Any) -> None:
    import pyarrow.parquet

    plain = map(_without_dictionaries, tables)
    first = next(plain)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], plain):
            for field, wanted in zip(table.schema, first.schema, strict=True):
                if field.type != wanted.type and not pa.types.is_null(field.type):
                    raise DataError(f"column {shown(field.name)} changes type; write CSV instead")
            writer.write_table(table.cast(first.schema))


def _without_dictionaries(table: pa.Table) -> pa.Table:
    columns = [
        column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.columns
    ]
    return pa.table(columns, table.column_names)


def _write_text(tables: Iterable[pa.Table], file: Any, delimiter: str, escape: bool) -> None:
    for index, table in enumerate(tables):
        if not index:
            file.write(_lines([pa.array([name]) for name in table.column_names], delimiter, escape))
        if table.num_rows:
            columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table]
            file.write(_lines(columns, delimiter, escape))


def _lines(columns: Sequence[pa.Array], delimiter: str, escape: bool) -> memoryview:
    """Arrow's own CSV writer quotes either every text or none."""
    fields = [_fields(column, delimiter, escape) for column in columns]
    if len(fields) == 1:  # Readers skip a line with nothing on it.
        fields[0] = pc.if_else(pc.equal(fields[0], ""), '""', fields[0])
    fields[-1] = pc.binary_join_element_wise(fields[-1], "", "\n")
    lines = pc.binary_join_element_wise(*fields, delimiter) if len(fields) > 1 else fields[0]
    return text_bytes(lines)[1].data


def _fields(column: pa.Array, delimiter: str, escape: bool) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _fields(column.dictionary, delimiter, escape).take(column.indices).fill_null("")
    if stored_kind(column.type) is None:
        column = pa.array([text_of(value) for value in column.to_pylist()], pa.string())
    if pa.types.is_floating(column.type):
        column = pa.array(
            column.to_numpy(zero_copy_only=False).astype(np.float64), from_pandas=True
        )
    texts = column.cast(pa.string()).fill_null("")
    if not is_text(column.type):
        return texts
    if escape:
        escaped = pc.binary_join_element_wise("'", texts, "")
        texts = pc.if_else(pc.match_substring_regex(texts, FORMULA), escaped, texts)
    special, content = f'"\r\n{delimiter}', text_bytes(texts)[1].tobytes()
    if not any(byte in content for byte in special.encode()):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)
