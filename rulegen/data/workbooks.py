"""Spreadsheets."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from rulegen.data.frames import text_of
from rulegen.data.grids import HEAD_ROWS, Grid, Record, find_header, names_found, no_header
from rulegen.data.source import listed, shown
from rulegen.errors import DataError, suggestion
from rulegen.options.reading import FileOptions

log = logging.getLogger("rulegen")

Rows = list[list[Any]]


class Sheet(Grid):
    """The sheet that best fits the expected columns, its cells spelled as in a clean CSV file."""

    line_word = "row"

    def __init__(
        self, path: str, label: str, expected: Sequence[str], options: FileOptions
    ) -> None:
        tables = []
        for name, rows in _sheets(path, label, options.sheet):
            head = list(islice(_spelled(rows), HEAD_ROWS + (options.header_line or 0)))
            header = find_header(head, expected, options.header_line)
            if header is not None:
                tables.append((names_found(head[header][1], expected), name, head[header], rows))
        if not tables:
            raise no_header(label, options)
        best = max(table[0] for table in tables)
        fitting = [table[1:] for table in tables if table[0] == best]
        name, header_row, self._rows = fitting[0]
        if len(fitting) > 1:
            log.warning(f"{label}: reading the sheet {shown(name)} (--sheet chooses another)")
        super().__init__(label, header_row, expected, options)

    def records(self) -> Iterator[Record]:
        return islice(_spelled(self._rows), self.header_line, None)


def _spelled(rows: Rows) -> Iterator[Record]:
    """An error cell gives the text that it shows, such as #DIV/0!."""
    for number, row in enumerate(rows, 1):
        yield number, [text_of(getattr(cell, "value", cell)) or "" for cell in row]


def _sheets(path: str, label: str, wanted: str | None) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook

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
