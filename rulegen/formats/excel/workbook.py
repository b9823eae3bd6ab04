"""Sheets of text as the bytes of an .xlsx file, laid out to be edited and printed."""

import re
from dataclasses import dataclass
from hashlib import blake2s
from io import BytesIO
from math import ceil
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from openpyxl import Workbook
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from rulegen.errors import RuleError
from rulegen.formats.excel.layout import EXPECT, FIGURES, HIDDEN
from rulegen.limits import MAX_TABLE_COLUMNS

_MOST_CHARACTERS, _MOST_COLUMNS = 32_767, 16_384  # Excel's own limits.
_NARROWEST, _WIDEST, _WIDEST_SETTING = 9, 32, 110  # In characters.
_LINE_POINTS, _MOST_POINTS = 15, 409
_SPARE_ROWS = 200  # Below the last, these have drop-downs too.
_PROPERTIES = "docProps/core.xml"
_UNSEALED = "rulegen checksum"


@dataclass
class Sheet:
    """Each row has its cells by heading. `choices` are the drop-downs, likewise."""

    title: str
    headings: list[str]
    rows: list[dict[str, str]]
    choices: dict[str, list[str]]


def workbook_bytes(sheets: list[Sheet]) -> bytes:
    book = Workbook()
    lists = book.active
    lists.title, lists.sheet_state = "Choices", "hidden"
    for style in _styles():
        book.add_named_style(style)
    ranges: dict[tuple[str, ...], str] = {}
    for index, sheet in enumerate(sheets):
        page = book.create_sheet(sheet.title, index)
        _fill(page, sheet)
        _set_up_printing(page)
        for position, key in enumerate(sheet.headings, 1):
            if choices := tuple(sheet.choices.get(key, ())):
                if choices not in ranges:
                    ranges[choices] = _list_range(lists, len(ranges) + 1, choices)
                # It only suggests, since a cell may also hold several values, or a new one.
                drop_down = DataValidation("list", ranges[choices], allow_blank=True)
                letter = get_column_letter(position)
                drop_down.add(f"{letter}2:{letter}{len(sheet.rows) + _SPARE_ROWS}")
                page.add_data_validation(drop_down)
    book.active = 0
    lists.sheet_view.tabSelected = False
    book.properties.creator, book.properties.identifier = "rulegen", _UNSEALED
    book.save(saved := BytesIO())
    return _sealed(saved)


def is_untouched(content: bytes) -> bool:
    """Whether nobody has saved the workbook since rulegen did. A colour is an edit too."""
    with ZipFile(BytesIO(content)) as book:
        return _PROPERTIES in book.namelist() and _checksum(book) in book.read(_PROPERTIES)


def _checksum(book: ZipFile) -> bytes:
    parts = (book.read(name) for name in sorted(book.namelist()) if name != _PROPERTIES)
    return f"{_UNSEALED} {blake2s(b''.join(parts), digest_size=8).hexdigest()}".encode()


def _sealed(saved: BytesIO) -> bytes:
    """With a checksum and no times, so that the same rules give the same bytes."""
    with ZipFile(saved) as book, ZipFile(sealed := BytesIO(), "w") as copy:
        for name in book.namelist():
            part = book.read(name)
            if name == _PROPERTIES:
                part = re.sub(rb"<dcterms:(\w+).*?</dcterms:\1>", b"", part)
                part = part.replace(_UNSEALED.encode(), _checksum(book))
            copy.writestr(ZipInfo(name), part, ZIP_DEFLATED)
    return sealed.getvalue()


def _styles() -> list[NamedStyle]:
    """All are of the text format, in which a spreadsheet leaves 007 and 1-2 as they are typed."""
    line = Side("thin", color="BFC5CC")

    def style(name: str, fill: str = "", side: str = "left", **font: Any) -> NamedStyle:
        return NamedStyle(
            name,
            Font("Calibri", 11, **font),
            PatternFill("solid", fgColor=fill) if fill else PatternFill(),
            Border(line, line, line, line),
            Alignment(side, "top", wrap_text=name != "Hidden"),  # Or it would heighten its row.
            "@",
        )

    return [
        style("Column heading", "1F3A5F", bold=True, color="FFFFFF"),
        style("Entry"),
        style("Hidden"),
        style("Row heading", "F2F4F7", bold=True),
        style("Outcome", "E6F0FA", bold=True),
        style("Figure", side="right", color="666666"),
    ]


def _style_of(key: str, position: int) -> str:
    if key in HIDDEN:
        return "Hidden"
    if key == "Then" or key.startswith(EXPECT):
        return "Outcome"
    return "Figure" if key in FIGURES else "Row heading" if position == 1 else "Entry"


def _fill(page: Any, sheet: Sheet) -> None:
    if len(sheet.headings) > _MOST_COLUMNS:
        raise RuleError(f"{sheet.title} needs more than a sheet's {_MOST_COLUMNS:,} columns")
    heights: dict[int, int] = {}
    blanks = range(len(sheet.rows) + 1 if len(sheet.headings) <= MAX_TABLE_COLUMNS else 0)
    columns = {key: dict.fromkeys(blanks, "") | {0: key} for key in sheet.headings}
    for index, row in enumerate(sheet.rows, 1):
        for key in filter(columns.__contains__, row):
            columns[key][index] = row[key]
    for position, key in enumerate(sheet.headings, 1):
        texts = columns[key]
        longest = max(len(line) for text in texts.values() for line in text.split("\n"))
        widest = _WIDEST_SETTING if sheet.headings == ["Setting", "Value"] else _WIDEST
        column = page.column_dimensions[get_column_letter(position)]
        column.width = min(max(longest + 3, _NARROWEST), widest)
        column.hidden, column.number_format = key in HIDDEN, "@"
        style = _style_of(key, position)
        for index, text in texts.items():
            _put(page.cell(index + 1, position), text).style = style if index else "Column heading"
            lines = sum(ceil(len(line) / (column.width - 3)) for line in text.split("\n"))
            if lines > heights.get(index + 1, 1) and key not in HIDDEN:
                heights[index + 1] = lines
    for number, lines in heights.items():  # LibreOffice would show only the first line of each.
        page.row_dimensions[number].height = min(lines * _LINE_POINTS, _MOST_POINTS)
    page.freeze_panes = "B2"


def _put(cell: Any, text: str) -> Any:
    text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)  # The file format's own escape.
    if len(text) > _MOST_CHARACTERS:
        place = f"{cell.parent.title}!{cell.coordinate}"
        raise RuleError(f"{place} needs more than a cell's {_MOST_CHARACTERS:,} characters")
    if text:
        cell.value = text
        cell.data_type = "s"  # Never a formula, whatever it starts with.
    return cell


def _list_range(lists: Any, position: int, choices: tuple[str, ...]) -> str:
    for row, choice in enumerate(choices, 1):
        _put(lists.cell(row, position), choice).number_format = "@"
    letter = get_column_letter(position)
    return f"{lists.title}!${letter}$1:${letter}${len(choices)}"


def _set_up_printing(page: Any) -> None:
    page.page_setup.orientation, page.page_setup.fitToHeight = "landscape", 0
    page.sheet_properties.pageSetUpPr.fitToPage = True
    page.page_margins.left = page.page_margins.right = 0.4
    page.print_title_rows = "1:1"
    page.oddHeader.left.text, page.oddFooter.right.text = "&F: &A", "&P / &N"
