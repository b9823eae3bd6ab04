"""CSV and its kin.

Python's reader sets the meaning and locates faults. Arrow's, which is many times faster, does the
work for as long as a file is regular enough for the two to agree.
"""

import csv
import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from rulegen.data import text_values
from rulegen.data.grids import Grid, no_header
from rulegen.data.layout import EDGE_ROWS, Record, find_header, footer_length, names_found
from rulegen.data.parallel import one_ahead
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError, OptionError
from rulegen.options.reading import FileOptions

_DELIMITERS = (",", ";", "\t", "|")
_BLOCK_BYTES = 2**21
_BLOCK_BYTES_PER_COLUMN = 2**14
_BLOCKS_JOINED = 4  # Each batch has a fixed cost, but Arrow reads dozens of its blocks ahead.
_DECIMAL_COMMA = re.compile(r"\s*[+-]?[$€£]?[\d.\s]*\d,\d+\s*([%€$£]|[A-Za-z]{1,3})?\s*")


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
        super().__init__(file.label, head, expected, options)
        self._footer = self._find_footer()
        self.note_footer([[line] for line in self._footer])
        self.suggests_decimal_comma = self.delimiter == ";" and any(
            _DECIMAL_COMMA.fullmatch(cell) for _, cells in head[1:] for cell in cells
        )

    def _layout(
        self, delimiter: str, expected: Collection[str]
    ) -> tuple[tuple[float, ...], str, list[Record]]:
        """How well a delimiter fits, and the first rows that it gives, from the header down."""
        head: list[Record] = []
        count = EDGE_ROWS + (self.options.header_line or 0)
        with suppress(_Malformed):
            head.extend(islice(self._records(delimiter), count))
        header = find_header(head, expected, self.options)
        if header is None or not head[header][1]:
            return (-1,), delimiter, []
        names, rows = head[header][1], [cells for _, cells in head[header:] if cells]
        regular = sum(len(cells) == len(names) for cells in rows) / len(rows)
        merit = (names_found(names, expected), len(names) > 1, regular, len(names))
        return merit, delimiter, head[header:]

    def _find_footer(self) -> list[str]:
        lines = self.file.last_lines[self.header_line :][-EDGE_ROWS:]
        # A line with an odd quote may end a field that began above it.
        start = max((at + 1 for at, line in enumerate(lines) if line.count('"') % 2), default=0)
        with suppress(csv.Error):
            rows = [next(csv.reader([line], delimiter=self.delimiter)) for line in lines[start:]]
            return lines[len(lines) - footer_length(rows, len(self.names), self.options) :]
        return []

    def _records(
        self, delimiter: str, padded_quotes: bool = True, footer_lines: int = 0
    ) -> Iterator[Record]:
        skips_spaces = padded_quotes and self.options.trim and delimiter != " "
        lines = _all_but_last(self.file.lines(), footer_lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skips_spaces, strict=True)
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
        for line, cells in self._records(self.delimiter, padded_quotes, len(self._footer)):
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
        above = f"header on line {self.header_line}" if self.options.header else "first row"
        raise DataError(
            f"{self.label}, line {line}: {len(cells)} field{'s' * (len(cells) != 1)}, but the "
            f"{above} has {width}; {advice}"
        )

    def blocks(self) -> Iterator[list[pa.Array]]:
        done = 0
        if self.file.is_utf8 and not re.search("[\r\n]", "".join(self.names)):
            with suppress(pa.ArrowInvalid):
                for block in one_ahead(self._regular_blocks()):
                    yield block
                    done += len(block[0])
                return
        yield from self.blocks_of(islice(self.records(), done, None))

    def _regular_blocks(self) -> Iterator[list[pa.Array]]:
        if self.file.last_lines[-1].count('"') % 2 or (self._footer and self.file.is_gzip):
            raise pa.ArrowInvalid("only the strict reader finds where the rows end")
        stream = pa.input_stream(self.file.path, "gzip" if self.file.is_gzip else None)
        if self._footer:
            footer = "".join(self._footer).encode()
            stream = stream.get_stream(0, os.path.getsize(self.file.path) - len(footer))
        names = [str(position) for position in range(len(self.names))]
        reader = pyarrow.csv.open_csv(
            stream,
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


def _all_but_last(lines: Iterator[str], count: int) -> Iterator[str]:
    waiting = deque(islice(lines, count))
    for line in lines:
        waiting.append(line)
        yield waiting.popleft()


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
