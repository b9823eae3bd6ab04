"""Spreadsheets."""

import logging
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

lazy from python_calamine import CalamineError, CalamineWorkbook

from rulegen.data.frames import text_of
from rulegen.data.grids import Grid, no_header
from rulegen.data.layout import EDGE_ROWS, Record, find_header, footer_length, names_found
from rulegen.data.source import Cells, listed, shown
from rulegen.errors import DataError, suggestion
from rulegen.options.data import FileOptions

log = logging.getLogger("rulegen")

Rows = list[list[Any]]

_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
# A formula that gave the empty text has no value either, but has the type "str".
_NO_RESULT = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


class Sheet(Grid):
    """The sheet that best fits the expected columns, its cells spelled as in a clean CSV file."""

    line_word = "row"

    def __init__(
        self, path: str, label: str, expected: Sequence[str], options: FileOptions
    ) -> None:
        tables = []
        for name, rows in _sheets(path, label, options.sheet):
            head = list(islice(_spelled(rows), EDGE_ROWS + (options.header_line or 0)))
            header = find_header(head, expected, options)
            if header is not None:
                tables.append((names_found(head[header][1], expected), name, head[header:], rows))
        if not tables:
            raise no_header(label, options)
        best = max(table[0] for table in tables)
        fitting = [table[1:] for table in tables if table[0] == best]
        name, head, self._rows = fitting[0]
        if len(fitting) > 1:
            log.warning(f"{label}: reading the sheet {shown(name)} (sheet= chooses another)")
        super().__init__(label, head, expected, options)
        tail = [cells for _, cells in _spelled(self._rows[self.header_line :][-EDGE_ROWS:])]
        if length := footer_length(tail, len(self.names), options):
            self.note_footer(tail[-length:])
            del self._rows[-length:]
        self._uncalculated = _uncalculated(path, name)

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        for row, position in self._uncalculated:
            if position in positions and self.header_line < row <= len(self._rows):
                raise DataError(
                    f"{self.label}, row {row}, column {shown(self.names[position])}: the formula "
                    "has no saved result; open the workbook in a spreadsheet and save it again"
                )
        return super().batches(positions)

    def records(self) -> Iterator[Record]:
        return islice(_spelled(self._rows), self.header_line, None)


def _spelled(rows: Rows) -> Iterator[Record]:
    """An error cell gives the text that it shows, such as #DIV/0!."""
    for number, row in enumerate(rows, 1):
        yield number, [text_of(getattr(cell, "value", cell)) or "" for cell in row]


def _uncalculated(path: str, sheet: str) -> list[tuple[int, int]]:
    """The row and position of each formula that a script wrote, which would pass for a blank."""
    try:
        with zipfile.ZipFile(path) as book:
            sheets = fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            keys = {each.get("name"): each.get(_LINK, "") for each in sheets}
            links = fromstring(book.read("xl/_rels/workbook.xml.rels"))
            parts = {link.get("Id"): link.get("Target", "") for link in links}
            cells = book.read(posixpath.join("/xl", parts[keys[sheet]])[1:])
    except zipfile.BadZipFile, KeyError, ParseError:  # Another kind of workbook than xlsx.
        return []
    return [
        (int(row), reduce(lambda total, letter: 26 * total + letter - ord("@"), letters, 0) - 1)
        for letters, row in (_NO_RESULT.findall(cells) if b"</f>" in cells else ())
    ]


def _sheets(path: str, label: str, wanted: str | None) -> Iterator[tuple[str, Rows]]:
    try:
        with open(path, "rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        if wanted is not None and wanted not in names:
            hint = suggestion(wanted, names) or f"; its sheets are {listed(names)}"
            raise DataError(f"{label} has no sheet {shown(wanted)}{hint}")
        for name in names if wanted is None else [wanted]:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            yield name, sheet.to_python(skip_empty_area=False, preserve_errors=True)
    except CalamineError as error:
        advice = "; if it is an archive, unpack it" * ("detect" in str(error))
        raise DataError(f"cannot read {label} as a workbook: {error}{advice}") from None
