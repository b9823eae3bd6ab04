"""Writing batches of columns as CSV, TSV, JSON or Parquet, in constant memory."""

import gzip
import json
import logging
import re
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from rulegen.atomic import replacing
from rulegen.data.columns import is_text, stored_kind
from rulegen.data.frames import python_values, text_of, to_arrow
from rulegen.data.parallel import map_threads
from rulegen.data.source import listed, shown
from rulegen.data.text_values import flags, text_bytes
from rulegen.errors import DataError, OptionError
from rulegen.formats.spreadsheets import EXPONENT_FORM
from rulegen.output_checks import has_content, named_format, require_suffix, would_lose

log = logging.getLogger("rulegen")

Columns = Sequence[tuple[str, Any]]
"""One batch: each column's name and its values, in an Arrow array, a NumPy array or a list."""

_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet")
_HEADER_BYTES = 2**20
_ESCAPED_IN_JSON = '"\\' + "".join(map(chr, range(32)))
_GZIP_LEVEL = 2  # The usual 6 takes four times as long, to save a tenth of the size.
_encode_json = json.JSONEncoder(ensure_ascii=False, default=text_of).encode
# The column of answers in a header, or as a key of the first JSON object.
_HAS_ANSWERS = re.compile(rb'(\[\r?\n)?[^\r\n]*prediction"?([,\t:\r\n]|$)')


def output_format(output: str | None, as_json: bool) -> str:
    """The format that a file's name stands for; else CSV or, if it is asked for, JSON."""
    unpacked = re.sub(r"(?i)\.gz$", "", output or "")
    require_suffix(unpacked, _FORMATS)
    named = named_format(unpacked)
    if as_json and named not in (None, "json", "jsonl"):
        raise OptionError(f"json=True does not go with a .{named} file")
    return named or ("json" if as_json else "csv")


def require_predictions(path: str) -> None:
    """Refuse to replace a file that has rows, unless it is a table of earlier predictions."""
    if not has_content(path):
        return
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            head = file.read(_HEADER_BYTES)
        if head.startswith(b"PAR1"):
            is_own = any(n.endswith("prediction") for n in pq.read_schema(path).names)
        else:
            has_no_rows = re.fullmatch(rb"\[\]\s*|[\w ,]*\s*", head)
            is_own = bool(has_no_rows or _HAS_ANSWERS.match(head))
    except OSError, EOFError, zlib.error, pa.ArrowException:
        is_own = False
    if not is_own:
        raise would_lose(path, "holds something other than predictions")


def write_batches(
    batches: Iterable[Columns],
    output: str | None,
    form: str,
    escape: str | None = None,
    exact: Collection[str] = (),
) -> None:
    """Write at least one batch, in a form from `output_format`, to stdout or atomically to a file.

    In CSV and TSV, text that matches the pattern `escape` gets an apostrophe before it, so that a
    spreadsheet takes it for text. The columns named in `exact` are left alone.
    """
    tables: Iterable[pa.Table] = map(_table, batches)
    with ExitStack() as stack:
        file: Any = sys.stdout.buffer
        sys.stdout.flush()
        if output not in (None, "-"):
            file = stack.enter_context(open(stack.enter_context(replacing(str(output))), "wb"))
        if (output or "").lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
        if form == "parquet":
            _write_parquet(tables, file)
        elif form in ("json", "jsonl"):
            _write_json(tables, file, as_array=form == "json")
        else:
            tables = _escaped_tables(tables, escape, exact) if escape else tables
            _write_text(tables, file, "\t" if form == "tsv" else ",")


def _table(columns: Columns) -> pa.Table:
    return pa.table([to_arrow(values)[0] for _, values in columns], [name for name, _ in columns])


def _write_parquet(tables: Iterable[pa.Table], file: Any) -> None:
    plain = map(_without_dictionaries, tables)
    first = next(plain)
    with pq.ParquetWriter(file, first.schema) as writer:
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


def _write_json(tables: Iterable[pa.Table], file: Any, as_array: bool) -> None:
    """An object for each row, on a line of its own."""
    before, between, after = ("[\n", ",\n", "\n]\n") if as_array else ("", "\n", "\n")
    is_empty = True
    for table in tables:
        names = table.column_names
        if len(set(names)) < len(names):
            raise DataError("JSON cannot hold two columns of one name; write CSV instead")
        if not table.num_rows:
            continue
        keys = [f", {_encode_json(name)}: " for name in names]
        keys[0] = f"{between}{{{keys[0].removeprefix(', ')}"
        pairs = zip(keys, _each_column(_json_fields, table), strict=True)
        # In 64 bits, since the keys on every line can make a batch very long.
        pieces = [*chain.from_iterable(pairs), "}", ""]
        lines = pc.binary_join_element_wise(*(_large(piece) for piece in pieces))
        file.write(before.encode() * is_empty)
        file.write(text_bytes(lines)[1][len(between) * is_empty :].data)
        is_empty = False
    file.write((("[]\n" if as_array else "") if is_empty else after).encode())


def _large(text: str | pa.Array) -> Any:
    return (pa.scalar(text) if isinstance(text, str) else text).cast(pa.large_string())


def _each_column(spell: Callable[[pa.Array], pa.Array], table: pa.Table) -> list[pa.Array]:
    """Spelling a cell is several times the work of scoring a row, so few rows repay threads."""
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table]
    return map_threads(spell, columns, table.num_rows * (table.num_columns - 1))


def _json_fields(column: pa.Array) -> pa.Array:
    column = _as_typed(column.cast(pa.float64()) if column.type == pa.float16() else column)
    if pa.types.is_dictionary(column.type):
        texts = _json_fields(column.dictionary).take(column.indices)
    elif pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        texts = column.cast(pa.string())
    elif column.type == pa.float64():
        texts, numbers = column.cast(pa.string()), column.to_numpy(zero_copy_only=False)
        if (whole := numbers == np.floor(numbers)).any():  # Readers take a bare 3 for an integer.
            whole &= ~flags(pc.match_substring(texts, "e").fill_null(True))
            texts = pc.binary_join_element_wise(texts, pc.if_else(whole, ".0", ""), "")
        if not (finite := np.isfinite(numbers)).all():
            odd = pa.array(['"inf"', '"-inf"', "null"]).take((numbers < 0) + 2 * np.isnan(numbers))
            texts = pc.if_else(finite, texts, odd)
    elif is_text(column.type) and not _has_any(plain := column.cast(pa.string()), _ESCAPED_IN_JSON):
        texts = pc.binary_join_element_wise('"', plain, '"', "")
    elif pa.types.is_date(column.type):
        texts = pc.binary_join_element_wise('"', column.cast(pa.string()), '"', "")
    else:
        texts = pa.array(map(_encode_json, python_values(column)), pa.string())
    return texts.fill_null("null")


def _has_any(texts: pa.Array, characters: str) -> bool:
    content = text_bytes(texts)[1].tobytes()
    return any(byte in content for byte in characters.encode())


def _as_typed(column: Any) -> Any:
    """A 4-byte float as its shortest decimal: widened as it is, 0.8 is 0.800000011920929."""
    return column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column


def _escaped_tables(
    tables: Iterable[pa.Table], pattern: str, exact: Collection[str]
) -> Iterator[pa.Table]:
    changed: dict[str, None] = {}

    def escaped(name: str, texts: Any) -> Any:
        stored = texts.type.value_type if pa.types.is_dictionary(texts.type) else texts.type
        if name in exact or not is_text(stored):
            return texts
        texts = texts.cast(pa.string())
        found = pc.match_substring_regex(texts, pattern)
        if pc.any(found).as_py():
            found = pc.and_not(found, pc.match_substring_regex(texts, EXPONENT_FORM))
        if not pc.any(found).as_py():
            return texts
        changed[name] = None
        return pc.if_else(found, pc.binary_join_element_wise("'", texts, ""), texts)

    for table in tables:
        names = [escaped(name, pa.array([name]))[0].as_py() for name in table.column_names]
        yield pa.table([*map(escaped, table.column_names, table.columns, strict=True)], names)
    if changed:
        log.info(
            f'put an apostrophe before formulas in {listed(changed)} (formulas="keep" does not)'
        )


def _write_text(tables: Iterable[pa.Table], file: Any, delimiter: str) -> None:
    for index, table in enumerate(tables):
        if not index:
            names = table.column_names
            file.write(_lines(pa.table([[name] for name in names], names), delimiter))
        if table.num_rows:
            file.write(_lines(table, delimiter))


def _lines(table: pa.Table, delimiter: str) -> memoryview:
    """Arrow's own CSV writer quotes either every text or none."""
    fields = _each_column(partial(_fields, delimiter=delimiter), table)
    if len(fields) == 1:  # Readers skip a line with nothing on it.
        fields[0] = pc.if_else(pc.equal(fields[0], ""), '""', fields[0])
    fields[-1] = pc.binary_join_element_wise(fields[-1], "", "\n")
    lines = pc.binary_join_element_wise(*fields, delimiter) if len(fields) > 1 else fields[0]
    return text_bytes(lines)[1].data


def _fields(column: pa.Array, delimiter: str) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        return _fields(column.dictionary, delimiter).take(column.indices).fill_null("")
    if stored_kind(column.type) is None:
        column = pa.array([text_of(value) for value in python_values(column)], pa.string())
    if pa.types.is_floating(column.type):
        numbers = _as_typed(column).to_numpy(zero_copy_only=False)
        column = pa.array(numbers.astype(np.float64), from_pandas=True)
    texts = column.cast(pa.string()).fill_null("")
    if not is_text(column.type):
        return texts
    special = f'"\r\n{delimiter}'
    if not _has_any(texts, special):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{special}]"), quoted, texts)
