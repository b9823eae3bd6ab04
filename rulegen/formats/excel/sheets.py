"""The rows of a workbook as a person has left it, each cell under its heading."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter

from rulegen.errors import RuleError
from rulegen.formats.excel.cells import shown
from rulegen.formats.excel.layout import FIGURES, HEADINGS
from rulegen.formats.parsing import too_large
from rulegen.limits import MAX_RULE_FILE_BYTES
from rulegen.process_settings import WARNINGS_IGNORED

_MOST_UNPACKED = 4 * MAX_RULE_FILE_BYTES  # A sheet's XML is wordier than the rule language.
_TRUTH_FORMULAS = {"=TRUE()": True, "=FALSE()": False}  # As LibreOffice saves a boolean.


@dataclass(frozen=True, slots=True)
class Cell:
    """`value` is None if it is empty. With no `column` it stands for its whole row."""

    source: str
    sheet: str
    row: int
    column: int | None = None
    value: Any = None

    def error(self, problem: str) -> RuleError:
        place = f"cell {get_column_letter(self.column)}" if self.column else "row "
        return RuleError(f"{self.source}, sheet {self.sheet}, {place}{self.row}: {problem}")

    def read[T](self, meaning: Callable[[Any], T]) -> T:
        try:
            return meaning(self.value)
        except RuleError as error:
            raise self.error(str(error)) from None


@dataclass
class Row:
    """The cells that are not empty. `named` has those under inputs, each after its heading."""

    whole: Cell
    positions: dict[str, int]
    own: dict[str, Cell] = field(default_factory=dict)
    named: list[tuple[Cell, Cell]] = field(default_factory=list)

    def __getitem__(self, key: str) -> Cell:
        at = self.whole
        return self.own.get(key) or Cell(at.source, at.sheet, at.row, self.positions.get(key))


class Book:
    def __init__(self, content: bytes, source: str) -> None:
        self.source = source
        try:
            with ZipFile(BytesIO(content)) as archive:
                if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED:
                    raise too_large(source)
            with WARNINGS_IGNORED:  # On features that it would not keep.
                book = load_workbook(BytesIO(content), keep_links=False)
        except RuleError:
            raise
        except Exception:  # A damaged file raises whatever zip, XML or openpyxl does.
            raise RuleError(f"{source} is not an .xlsx workbook, or is damaged or locked") from None
        self._pages = {page.title.strip().capitalize(): page for page in book.worksheets}

    def rows(self, title: str, is_needed: bool = True) -> Iterator[Row]:
        """Those below the headings that hold anything."""
        if title not in self._pages:
            others = [name for name in self._pages if name not in HEADINGS]
            if not (is_needed or others):
                return
            if not is_needed:  # To pass over a renamed sheet would lose its rows in silence.
                raise RuleError(
                    f"{self.source} has no sheet {title}; if {others[0]!r} was that sheet, "
                    f"name it {title} again, or else add one with just its headings"
                )
            raise RuleError(
                f"{self.source} has no sheet {title}, so it holds no rules; "
                "start from a workbook that `rulegen emit` writes"
            )
        own, lines = HEADINGS[title], self._lines(title)
        for number, line in lines:
            headings = {
                at: Cell(self.source, title, number, at, _text(found.value))
                for at, found in line.items()
            }
            keys = {at: shown(cell.value).capitalize() for at, cell in headings.items()}
            if own[0] in keys.values() and len(keys) > 1:
                break
        else:
            raise RuleError(f"{self.source}, sheet {title}: no row has the heading {own[0]}")
        positions: dict[str, int] = {}
        for at, key in keys.items():
            if key in own and positions.setdefault(key, at) != at:
                raise headings[at].error(f"there are two columns {key}")
        for number, line in lines:
            row = Row(Cell(self.source, title, number), positions)
            for at, found in line.items():
                if keys.get(at) in FIGURES and keys[at] in own:
                    continue
                cell = Cell(self.source, title, number, at, found)
                cell = Cell(self.source, title, number, at, cell.read(_content))
                if at not in keys:
                    raise cell.error("this column has no heading; a remark goes under Comment")
                if keys[at] in own:
                    row.own[keys[at]] = cell
                else:
                    row.named.append((headings[at], cell))
            if row.own or row.named:
                yield row

    def _lines(self, title: str) -> Iterator[tuple[int, dict[int, Any]]]:
        """A merged cell is in every row that it spans."""
        page = self._pages[title]
        # iter_rows would make a cell for every gap, and formatting can reach a million rows down.
        cells = {at: cell for at, cell in page._cells.items() if shown(cell.value)}
        for span in page.merged_cells.ranges:
            if first := cells.get((span.min_row, span.min_col)):
                cells |= dict.fromkeys(span.left, first)
        lines: dict[int, dict[int, Any]] = {}
        for (row, column), cell in sorted(cells.items()):
            lines.setdefault(row, {})[column] = cell
        return iter(lines.items())


def _text(value: Any) -> Any:
    """Without the file's escapes of a carriage return and an underscore, which openpyxl leaves."""
    return re.sub("_x000D_|(_)x005F_", r"\1", value).strip() if isinstance(value, str) else value


def _content(cell: Any) -> Any:
    """What the cell shows, where that is beyond doubt."""
    if cell.data_type == "f" and str(cell.value) in _TRUTH_FORMULAS:
        return _TRUTH_FORMULAS[cell.value]
    if cell.data_type in ("f", "e"):
        raise RuleError("this is a formula or its error; type the value itself, with no =")
    if cell.font.strike:
        raise RuleError("this is struck through; delete it, or take the line off")
    if cell.data_type == "n" and "%" in cell.number_format:
        return f"{cell.value * 100:.15g}%"
    return _text(cell.value)
