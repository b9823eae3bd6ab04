"""Opening a table, whatever holds it; and the reader of Parquet."""

import logging
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import get_ident
from typing import Any

import pyarrow as pa
lazy import pyarrow.parquet as pq

from rulegen.data.arff import is_arff, read_arff
from rulegen.data.c45 import read_cases
from rulegen.data.delimited import Delimited
from rulegen.data.frames import Frame, open_frame
from rulegen.data.grids import Grid
from rulegen.data.source import BATCH_ROWS, Cells, Source, name_key
from rulegen.data.stat_files import StatFile, stat_format
from rulegen.data.table import Examples, Table
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError
from rulegen.limits import MAX_COLUMNS
from rulegen.model import RuleBase
from rulegen.options.data import FileOptions
lazy from rulegen.data.json_files import JsonArray, JsonLines
lazy from rulegen.data.workbooks import Sheet

log = logging.getLogger("rulegen")

_PARQUET_MAGIC = b"PAR1"
_DATABASE_MAGIC = re.compile(rb"SQLite format 3\0|.{8}DUCK.\0", re.DOTALL)
_FOR_DATABASES = "works only as the table of learn, evaluate, predict and verify"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@contextmanager
def open_source(data: Any, expected: Sequence[str], options: FileOptions) -> Iterator[Source]:
    """A path, "-" or a table in memory. The `expected` column names help to find a header."""
    if not isinstance(data, str | os.PathLike):
        yield _within_limit(
            data if isinstance(data, Source) else open_frame(data, options, expected)
        )
        return
    path = os.fspath(data)
    label = "standard input" if path == "-" else path
    try:
        with ExitStack() as stack:
            source = _open_file(rereadable(path, stack), label, expected, options)
            stack.callback(pa.default_memory_pool().release_unused)
            if isinstance(source, Parquet):  # Windows cannot remove a pipe's copy while it is open.
                stack.callback(source.close)
            note_idle_options(source)
            yield _within_limit(source)
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(f"cannot read {label}: {reason}") from None


def _within_limit(source: Source) -> Source:
    if len(source.names) > MAX_COLUMNS:
        raise DataError(
            f"{source.label} has {len(source.names):,} columns, above the limit of {MAX_COLUMNS:,}"
        )
    return source


def note_idle_options(source: Source) -> None:
    """No error, since a command's options also serve its other table, such as --validation."""
    options = source.options
    idle = {
        "sheet=": options.sheet and not isinstance(source, Sheet),
        "delimiter=": options.delimiter and not isinstance(source, Delimited),
        "encoding=": options.encoding and not isinstance(source, Delimited | JsonLines | Frame),
        "header=False": not options.header and not isinstance(source, Grid),
    }
    for name, is_idle in idle.items():
        if is_idle:
            log.warning(f"{name} has no effect on {source.label}")


def rereadable(path: str, stack: ExitStack) -> str:
    """The path itself, or that of a private copy of a pipe, which could be read only once."""
    if path != "-" and os.path.isfile(path):
        return path
    if re.match(r"[\w+]+://", path):  # Never repeated, since it may hold a password.
        raise DataError(f"a URL is no file; a database's {_FOR_DATABASES}")
    pipe = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rulegen-"))
    with open(os.path.join(folder, "table"), "wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return copy.name


def _open_file(path: str, label: str, expected: Sequence[str], options: FileOptions) -> Source:
    with open(path, "rb") as file:
        opening = file.read(16)
        file.seek(max(0, os.path.getsize(path) - 4))
        ending = file.read()
    if _DATABASE_MAGIC.match(opening):
        raise DataError(f"{label} is a database, which {_FOR_DATABASES}, with table= or query=")
    magic = opening[:4]
    if magic == _PARQUET_MAGIC and (ending == magic or label.lower().endswith(".parquet")):
        return Parquet(path, label, options)
    if magic in _WORKBOOK_MAGIC:
        return Sheet(path, label, expected, options)
    if form := stat_format(opening):
        return StatFile(path, label, form, options)
    if options.header and (cases := read_cases(path, options)):
        return cases
    text = TextFile(path, label, options)
    if is_arff(text):
        return read_arff(text, options)
    start = next((line for line in text.lines() if line.strip()), "").lstrip()
    if re.match(r"(?i)<(\?xml|!doctype|html|table)\b", start):  # Often under the name .xls.
        raise DataError(
            f"{label} is HTML or XML; open it in a spreadsheet and save it as xlsx or CSV"
        )
    is_named_json = label.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    if re.match(r'(\[\s*)?\{\s*"|\[\s*$', start) or (is_named_json and start):
        return (JsonArray if start.startswith("[") else JsonLines)(text, options)
    return Delimited(text, expected, options)


class Parquet(Source):
    """A Parquet file, read a column or a batch at a time."""

    def __init__(self, path: str, label: str, options: FileOptions) -> None:
        self._path = path
        self._by_thread: dict[int, Any] = {}
        super().__init__(label, self._file.schema_arrow.names, options)

    @property
    def _file(self) -> Any:
        """This thread's own reader. Opening one takes time for every column of the file."""
        if get_ident() not in self._by_thread:
            self._by_thread[get_ident()] = pq.ParquetFile(
                self._path, pre_buffer=False, buffer_size=2**20
            )
        return self._by_thread[get_ident()]

    def close(self) -> None:
        while self._by_thread:
            self._by_thread.popitem()[1].close()

    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        return self._file.metadata.num_rows

    def column(self, position: int) -> Cells:
        name = self.names[position]
        return Cells(self, name, self._file.read([name], use_threads=False).column(0))

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        names, start = [self.names[position] for position in positions], 0
        # A name brings all the columns that have it.
        nth = [self.names[:at].count(self.names[at]) for at in positions]
        for batch in self._file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(names))):
            found = map(batch.schema.get_all_field_indices, names)
            arrays = [batch[sorted(each)[n]] for each, n in zip(found, nth, strict=True)]
            named = zip(names, arrays, strict=True)
            yield len(batch), [Cells(self, name, array, False, start) for name, array in named]
            start += len(batch)


@contextmanager
def repeatable(data: Any) -> Iterator[Any]:
    """The source itself or, for a pipe, a copy that lasts as long as the block."""
    is_path = isinstance(data, str | os.PathLike)
    with ExitStack() as stack:
        may_be_pipe = is_path and (
            data == "-" or (os.path.exists(data) and not os.path.isdir(data))
        )
        yield rereadable(os.fspath(data), stack) if may_be_pipe else data


def column_keys(data: Any, rule_bases: Sequence[RuleBase], reading: FileOptions) -> set[str]:
    """The `name_key` of each of a table's columns."""
    if isinstance(data, Examples):
        return set(map(name_key, [*data.table.columns, *data.extras, data.target.name]))
    if isinstance(data, Table):
        return set(map(name_key, data.columns))
    expected = [declared.name for each in rule_bases for declared in each.inputs]
    with open_source(data, expected, reading) as source:
        return set(map(name_key, source.names))
