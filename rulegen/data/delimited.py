"""CSV and its kin."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import batched, islice

import pyarrow as pa

from rulegen.data.csv_syntax import Fields, Syntax, line_count
from rulegen.data.grids import Grid, no_header
from rulegen.data.layout import EDGE_ROWS, Record, find_header, footer_length, names_found
from rulegen.data.parallel import one_ahead
from rulegen.data.text_file import TextFile
from rulegen.errors import DataError, OptionError
from rulegen.options.data import FileOptions
from rulegen.phrases import counted

_DELIMITERS = (",", ";", "\t", "|")
_HEAD_BYTES = 2**19
_BLOCK_BYTES = 2**22
_BLOCK_BYTES_PER_COLUMN = 2**16  # Each column of a block has a fixed cost.
_LONGEST_ROW = 2**24
# With a unit, three digits show nothing: $2,967 is thousands.
_DECIMAL_COMMA = re.compile(
    r"\s*[+-]?([\d.\s]*\d,\d+|[$€£]?[\d.\s]*\d,\d\d?\s*([%€$£]|[A-Za-z]{1,3})?)\s*"
)


class Delimited(Grid):
    """A delimited text file. Its delimiter is the one that sets the expected names apart."""

    def __init__(self, file: TextFile, expected: Collection[str], options: FileOptions) -> None:
        self.file, self.options = file, options
        given = _given_delimiter(options.delimiter)
        syntaxes = [Syntax(each, options.trim) for each in ([given] if given else _DELIMITERS)]
        layouts = [self._layout(each, expected) for each in syntaxes]
        _, self.syntax, head = max(layouts, key=lambda layout: layout[0])
        self.delimiter = self.syntax.delimiter
        if not head:
            next(self._rows(self.syntax), None)  # A fault in the first row has its message.
            raise no_header(file.label, options)
        super().__init__(file.label, head, expected, options)
        self._footer = self._find_footer()
        self.note_footer([[line] for line in self._footer.decode().splitlines()])
        self.suggests_decimal_comma = self.delimiter == ";" and any(
            _DECIMAL_COMMA.fullmatch(cell) for _, cells in head[1:] for cell in cells
        )

    def _layout(
        self, syntax: Syntax, expected: Collection[str]
    ) -> tuple[tuple[float, ...], Syntax, list[Record]]:
        """How well a delimiter fits, and the first rows that it gives, from the header down."""
        first: list[tuple[int, Fields]] = []
        with suppress(_Malformed):
            first.extend(islice(self._rows(syntax), EDGE_ROWS + (self.options.header_line or 0)))
        head = self._cells(syntax, first)
        header = find_header(head, expected, self.options)
        if header is None or not head[header][1]:
            return (-1,), syntax, []
        names, rows = head[header][1], [cells for _, cells in head[header:] if cells]
        regular = sum(len(cells) == len(names) for cells in rows) / len(rows)
        merit = (names_found(names, expected), len(names) > 1, regular, len(names))
        return merit, syntax, head[header:]

    def _find_footer(self) -> bytes:
        lines = self.file.last_lines()[self.header_line :][-EDGE_ROWS:]
        while (text := b"".join(lines)).count(b'"') % 2:  # It would start inside a field.
            del lines[0]
        tail = list(self.syntax.rows(text))
        if sum(len(written) for written, _ in tail) < len(text):
            return b""
        with self.file.decoding():
            rows = self.syntax.cells([fields for _, fields in tail])
        length = footer_length(rows, len(self.names), self.options)
        return b"".join(written for written, _ in tail[len(tail) - length :])

    def _cells(self, syntax: Syntax, rows: Collection[tuple[int, Fields]]) -> list[Record]:
        with self.file.decoding():
            cells = syntax.cells([fields for _, fields in rows])
        return [(line, each) for (line, _), each in zip(rows, cells, strict=True)]

    def _rows(self, syntax: Syntax, footer: bytes = b"") -> Iterator[tuple[int, Fields]]:
        """Every row, with the line on which it starts."""
        place = _Place(self.file.label)
        for text in self.file.texts(_HEAD_BYTES, len(footer)):
            yield from place.rows(syntax, text)
        place.end()

    def _fitting(self, rows: Iterator[tuple[int, Fields]]) -> Iterator[tuple[int, Fields]]:
        """The rows of the table, without empty lines."""
        width = len(self.names)
        for line, fields in rows:
            if line <= self.header_line:
                continue
            if len(fields) == width:
                yield line, fields
            elif width == 1 and not fields:
                yield line, [b""]
            elif b"".join(fields).replace(b'"', b"").strip():
                if len(fields) > width or self.options.short_lines != "pad":
                    raise self._misfit(line, fields)
                yield line, fields + [b""] * (width - len(fields))

    def _misfit(self, line: int, fields: Fields) -> DataError:
        width = len(self.names)
        advice = f"put quotes around a value that holds {self.delimiter!r}, or "
        if len(fields) < width:
            advice = 'correct the line, or pass short_lines="pad" to end it in blanks'
        elif len(fields) == width + 1 and not fields[-1].strip():
            advice += f"if every row ends in {self.delimiter!r}, end the header in one too"
        else:
            advice += "check the header, delimiter= and header_line="
        above = f"header on line {self.header_line}" if self.options.header else "first row"
        return DataError(
            f"{self.label}, line {line}: {counted(len(fields), 'field')}, but the "
            f"{above} has {width}; {advice}"
        )

    def records(self) -> Iterator[Record]:
        rows = self._fitting(self._rows(self.syntax, self._footer))
        for some in batched(rows, 10 * EDGE_ROWS, strict=False):
            yield from self._cells(self.syntax, some)

    def blocks(self) -> Iterator[list[pa.Array]]:
        return one_ahead(self._blocks())

    def _blocks(self) -> Iterator[list[pa.Array]]:
        place, width = _Place(self.label), len(self.names)
        size = max(_BLOCK_BYTES, _BLOCK_BYTES_PER_COLUMN * width)
        for text in self.file.texts(size, len(self._footer)):
            if place.line <= self.header_line:
                text = place.below(self.syntax, text, self.header_line)
            if not text:
                continue
            block = None
            if not place.rest and self.syntax.has_plain_quotes(text):
                with suppress(pa.ArrowInvalid):
                    block = self.syntax.columns(text, width)
                    place.line += line_count(text)
            if block is None:
                rows = [fields for _, fields in self._fitting(place.rows(self.syntax, text))]
                with self.file.decoding():
                    block = (
                        self.syntax.columns(self.syntax.padded(rows, width), width) if rows else []
                    )
            if block and len(block[0]):
                yield block
        place.end()


class _Malformed(DataError):
    """Text that no row can be made of."""


class _Place:
    """How far a file has been read: the next row's line, and what has come of that row so far."""

    def __init__(self, label: str) -> None:
        self.label, self.line, self.rest = label, 1, b""

    def rows(self, syntax: Syntax, more: bytes) -> Iterator[tuple[int, Fields]]:
        text, done = self.rest + more, 0
        for written, fields in syntax.rows(text):
            yield self.line, fields
            self.line += line_count(written)
            done += len(written)
        self.rest = text[done:]
        is_open = next(syntax.rows(self.rest + b'"'), None)  # A later line may close the quote.
        if not is_open or len(self.rest) > _LONGEST_ROW:
            self.end()

    def below(self, syntax: Syntax, more: bytes, line: int) -> bytes:
        """What follows the rows that start on or above a line."""
        text, done = self.rest + more, 0
        for written, _ in syntax.rows(text):
            self.line += line_count(written) or 1
            done += len(written)
            if self.line > line:
                self.rest = b""
                return text[done:]
        self.rest = text[done:]
        return b""

    def end(self) -> None:
        if self.rest:
            raise _Malformed(
                f"{self.label}, line {self.line}: a quote is left open or misplaced, "
                "or a field is too long"
            )


def _given_delimiter(option: str | None) -> str | None:
    delimiter = "\t" if option in ("tab", "\\t") else option
    if delimiter and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
        raise OptionError(f"delimiter takes one ASCII character or 'tab', not {option!r}")
    return delimiter
