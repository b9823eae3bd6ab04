"""Options that say how a table is read."""

from collections.abc import Mapping
from typing import Literal

from rulegen.options.base import Options, option


class FileOptions(Options):
    """What every command that reads a table takes. Most of these settle an ambiguous file."""

    missing: tuple[str, ...] = option(
        (), "Text or a number that means a missing value, in any column.", metavar="MARKER"
    )
    missing_in: Mapping[str, tuple[str, ...]] = option(
        {}, "Markers of a missing value in one column.", metavar="COLUMN=MARKER,..."
    )
    encoding: str | None = option(
        None, "The text encoding, if not UTF-8, UTF-16 or Windows-1252.", metavar="NAME"
    )
    delimiter: str | None = option(
        None, "The character between fields, or 'tab'.", metavar="CHARACTER"
    )
    decimal: Literal["point", "comma"] | None = option(
        None, "The decimal mark; the other one may group thousands."
    )
    date_format: tuple[str, ...] = option(
        (), "How dates are written, such as %d/%m/%Y.", metavar="FORMAT"
    )
    number: tuple[str, ...] = option(
        (),
        "A column of numbers, though 007 looks like a code, or 0.5 (%) like a fraction.",
        metavar="COLUMN",
    )
    header: bool = option(True, "Whether a row names the columns. If not, they are column1, ...")
    header_line: int | None = option(
        None, "The line or sheet row that holds the column names.", metavar="N", least=1
    )
    sheet: str | None = option(None, "The sheet of a workbook.", metavar="NAME")
    trim: bool = option(True, "Drop the spaces around the cells of a text file or a sheet.")
    short_lines: Literal["refuse", "pad"] = option(
        "refuse", "Whether a line with too few fields is an error or ends in blanks."
    )
    empty_rows: Literal["skip", "keep"] | None = option(
        None, "Whether a row of blank cells is a row. By default, in scoring, unless at the end."
    )


class ReadOptions(FileOptions):
    """The same, and what learning needs to know about columns."""

    categorical: tuple[str, ...] = option(
        (),
        "A column whose values are categories, even if they look like numbers.",
        metavar="COLUMN",
    )
    ordered: Mapping[str, tuple[str, ...]] = option(
        {}, "A column's categories, lowest first.", metavar="COLUMN=A,B,..."
    )
    include: tuple[str, ...] = option(
        (), "A column to learn from even if it looks like an ID.", metavar="COLUMN"
    )
