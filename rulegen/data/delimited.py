"""CSV and its kin.

Python's reader sets the meaning and locates faults. Arrow's, which is many times faster, does the
work for as long as a file is regular enough for the two to agree.
"""

import codecs
import csv
import gzip
import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv
lazy import chardet

from rulegen.data import text_values
from rulegen.data.grids import HEAD_ROWS, Grid, Record, find_header, names_found, no_header
from rulegen.data.parallel import one_ahead
from rulegen.errors import DataError, OptionError
from rulegen.options.reading import FileOptions

GZIP_MAGIC = b"\x1f\x8b"

_DELIMITERS = (",", ";", "\t", "|")
_SAMPLE_BYTES = 2**20
_BLOCK_BYTES = 2**21
_BLOCK_BYTES_PER_COLUMN = 2**14
_BLOCKS_JOINED = 4  # Each batch has a fixed cost, but Arrow reads dozens of its blocks ahead.
_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le")
_WINDOWS = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949")
_OLDER = ("mac-roman", "cp850")  # Excel's "CSV (Macintosh)" and "CSV (MS-DOS)".
# A pound or yen sign that is in no word is not the Polish letter that shares its byte.
_CURRENCY = re.compile(rb"(?<![A-Za-z\x80-\xff])[\xa3\xa5](?![A-Za-z\x80-\xff])")
# The commonest accented letters of MS-DOS, which Windows-1252 would read as quotes in a word.
_DOS_LETTER = re.compile(rb"[A-Za-z][\x82\x84\x94][a-z]")
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[\d.\s]*\d,\d+\s*")


class TextFile:
    """A file of text, compressed or not."""

    def __init__(self, path: str, label: str, options: FileOptions) -> None:
        self.path, self.label = path, label
        with open(path, "rb") as file:
            self.is_gzip = file.read(2) == GZIP_MAGIC
        self.encoding = _codec(options.encoding or self._encoding())

    def lines(self) -> Iterator[str]:
        with self._open("rt", encoding=self.encoding, newline="") as file:
            try:
                # A program that adds a byte-order mark may not see that there is one.
                yield from (line.lstrip("\ufeff") for line in islice(file, 1))
                yield from file
            except UnicodeError:
                raise self._undecodable("cp1252") from None

    def may_end_in_quotes(self) -> bool:
        """Whether the last line has an odd number of quotes, as that of a file cut short may."""
        with self._open("rb") as file:
            file.seek(0 if self.is_gzip else max(0, os.path.getsize(self.path) - _SAMPLE_BYTES))
            tail = b"".join(deque(iter(lambda: file.read(_SAMPLE_BYTES), b""), 2))
        return tail[max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1 :].count(b'"') % 2 == 1

    def _open(self, mode: str, **settings: Any) -> IO[Any]:
        opener: Any = gzip.open if self.is_gzip else open
        return opener(self.path, mode, **settings)

    def _encoding(self) -> str:
        with self._open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
        found = chardet.detect(
            sample, max_bytes=_SAMPLE_BYTES, include_encodings=_UNICODE + _WINDOWS + _OLDER
        )
        if found["encoding"] is None:
            raise DataError(
                f"{self.label} is not text, Parquet or a workbook; "
                "unpack it if it is compressed, or save it as CSV"
            )
        name = codecs.lookup(found["encoding"]).name
        if name in _UNICODE:
            return "utf-8" if name == "ascii" else name
        # Code pages cannot be told apart for certain, so only the commonest is taken on trust.
        sample = _CURRENCY.sub(b"", sample)
        if sample.decode(name, "replace") != sample.decode("cp1252", "replace"):
            raise self._undecodable(name)
        if _DOS_LETTER.search(sample):
            raise self._undecodable("cp850")
        return "cp1252"

    def _undecodable(self, guess: str) -> DataError:
        usual = "" if guess == "cp1252" else ", or cp1252 if it is from Western European Windows"
        return DataError(
            f"cannot tell the encoding of {self.label}; name it, as in --encoding {guess}{usual}"
        )


def _codec(name: str) -> str:
    try:
        "".encode(name)
        codec = codecs.lookup(name).name
    except LookupError:
        raise OptionError(f"unknown encoding {name!r}") from None
    return "utf-8-sig" if codec == "utf-8" else codec


class Delimited(Grid):
    """A delimited text file. Its delimiter is the one that sets the expected names apart."""

    def __init__(self, file: TextFile, expected: Collection[str], options: FileOptions) -> None:
        self.file, self.options = file, options
        given = _given_delimiter(options.delimiter)
        layouts = [self._layout(each, expected) for each in ([given] if given else _DELIMITERS)]
        _, self.delimiter, head = max(layouts, key=lambda layout: layout[0])
        if not head:
            next(self._records(self.delimiter), None)  # A fault in the first row has its message.
            raise no_header(file.label, options)
        super().__init__(file.label, head[0], expected, options)
        self.suggests_decimal_comma = self.delimiter == ";" and any(
            _DECIMAL_COMMA.fullmatch(cell) for _, cells in head[1:] for cell in cells
        )

    def _layout(
        self, delimiter: str, expected: Collection[str]
    ) -> tuple[tuple[float, ...], str, list[Record]]:
        """How well a delimiter fits, and the first rows that it gives, from the header down."""
        head: list[Record] = []
        count = HEAD_ROWS + (self.options.header_line or 0)
        with suppress(_Malformed):
            head.extend(islice(self._records(delimiter), count))
        header = find_header(head, expected, self.options.header_line)
        if header is None or not head[header][1]:
            return (-1,), delimiter, []
        names, rows = head[header][1], [cells for _, cells in head[header:] if cells]
        regular = sum(len(cells) == len(names) for cells in rows) / len(rows)
        merit = (names_found(names, expected), len(names) > 1, regular, len(names))
        return merit, delimiter, head[header:]

    def _records(self, delimiter: str, padded_quotes: bool = True) -> Iterator[Record]:
        skips_spaces = padded_quotes and self.options.trim and delimiter != " "
        reader = csv.reader(
            self.file.lines(), delimiter=delimiter, skipinitialspace=skips_spaces, strict=True
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise _Malformed(
                f"{self.file.label}, line {line}: a quote is left open or misplaced, "
                f"or a field is too long ({error})"
            ) from None

    def records(self) -> Iterator[Record]:
        width = len(self.names)
        # Only where it must does the reader skip spaces, which a kept column would lose.
        padded = re.compile(f'(^|{re.escape(self.delimiter)}) +"')
        padded_quotes = any(' "' in line and padded.search(line) for line in self.file.lines())
        for line, cells in self._records(self.delimiter, padded_quotes):
            if line <= self.header_line:
                continue
            if len(cells) == width:
                yield line, cells
            elif width == 1 and not cells:
                yield line, [""]
            elif "".join(cells).strip():
                yield line, self._fitted(line, cells)

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        width = len(self.names)
        if len(cells) < width and self.options.short_lines == "pad":
            return cells + [""] * (width - len(cells))
        advice = f"put quotes around a value that holds {self.delimiter!r}, or "
        if len(cells) < width:
            advice = "correct the line, or pass --short-lines pad to end it in blanks"
        elif len(cells) == width + 1 and not cells[-1].strip():
            advice += f"if every row ends in {self.delimiter!r}, end the header in one too"
        else:
            advice += "check the header, --delimiter and --header-line"
        raise DataError(
            f"{self.label}, line {line}: {len(cells)} field{'s' * (len(cells) != 1)}, but the "
            f"header on line {self.header_line} has {width}; {advice}"
        )

    def blocks(self) -> Iterator[list[pa.Array]]:
        done = 0
        if self.file.encoding == "utf-8-sig" and not re.search("[\r\n]", "".join(self.names)):
            with suppress(pa.ArrowInvalid):
                for block in one_ahead(self._regular_blocks()):
                    yield block
                    done += len(block[0])
                return
        yield from self.blocks_of(islice(self.records(), done, None))

    def _regular_blocks(self) -> Iterator[list[pa.Array]]:
        if self.file.may_end_in_quotes():
            raise pa.ArrowInvalid("only the strict reader sees that the last quote is left open")
        names = [str(position) for position in range(len(self.names))]
        reader = pyarrow.csv.open_csv(
            pa.input_stream(self.file.path, "gzip" if self.file.is_gzip else None),
            pyarrow.csv.ReadOptions(
                column_names=names,
                skip_rows=self.header_line,
                block_size=max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * len(names)),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=len(names) > 1
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        with reader:
            while parts := [batch.columns for batch in islice(reader, _BLOCKS_JOINED)]:
                columns = [pa.concat_arrays(each) for each in zip(*parts, strict=True)]
                if any(map(_has_doubtful_quotes, columns)):
                    raise pa.ArrowInvalid("the quotes need the strict reader")
                yield columns


class _Malformed(DataError):
    """Text that no row can be made of."""


def _has_doubtful_quotes(texts: pa.Array) -> bool:
    """Arrow lets an open quote swallow lines, and takes a quote after a space for content."""
    content = text_values.text_bytes(texts)[1].tobytes()
    if b"\n" in content or b"\r" in content:
        return True
    return b'"' in content and bool(text_values.matching(texts, '^ +"').any())


def _given_delimiter(option: str | None) -> str | None:
    delimiter = "\t" if option in ("tab", "\\t") else option
    if delimiter and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
        raise OptionError(f"delimiter takes one ASCII character or 'tab', not {option!r}")
    return delimiter
