"""What every kind of file and frame offers: named columns of cells, whole or in batches."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from rulegen.data.ambiguity import Ambiguity, Setting
from rulegen.errors import DataError, suggestion
from rulegen.options.data import FileOptions
from rulegen.phrases import first_few

BATCH_ROWS = 65_536
_LONGEST_SHOWN = 60
_MOST_LISTED = 8


def folded(text: str) -> str:
    """Text without what people overlook: case, spacing, a final dot, how accents are stored."""
    plain = text if text.isascii() else unicodedata.normalize("NFKC", text)
    return "".join(plain.casefold().split()).removesuffix(".")


def shown(text: object) -> str:
    """A user's text, quoted and cut short for a message."""
    is_odd = isinstance(text, str) and not unicodedata.is_normalized("NFC", text)
    quoted = ascii(text) if is_odd else repr(text)  # Else it would look like its composed twin.
    return quoted if len(quoted) <= _LONGEST_SHOWN else quoted[:_LONGEST_SHOWN] + "..."


def listed(texts: Collection[object]) -> str:
    """The first few of some texts, for a message."""
    return first_few(texts, _MOST_LISTED, text=shown)


@dataclass(frozen=True)
class Cells:
    """Some rows of one column as an Arrow array. `untyped` text may spell numbers or dates."""

    source: Source
    name: str
    values: pa.Array | pa.ChunkedArray
    untyped: bool = False
    first_row: int = 0

    def error(self, row: int, problem: str, settings: Sequence[Setting] = ()) -> DataError:
        """An error at a row, which the `settings` would settle."""
        place = self.source.place(self.first_row + row)
        message = f"{self.source.label}, {place}, column {shown(self.name)}: {problem}"
        return Ambiguity(message, settings) if settings else DataError(message)


class Source(ABC):
    """An open table. Columns go by position, since a name may be blank or repeated."""

    pads_cells = False
    """Whether spaces around a cell are layout rather than content."""
    suggests_decimal_comma = False
    lacks_dates = False
    """Whether text is the format's only way to hold a date."""
    lacks_nulls = False
    """Whether an empty cell is the format's only way to hold a NULL."""
    is_engine = False
    """Whether the rules may run on it as SQL, which takes numbers as they are and reads no unit."""
    last_row_label = ""
    """The first cell of the last row that was read, in a file that people lay out by hand."""

    def __init__(self, label: str, names: Sequence[str], options: FileOptions) -> None:
        self.label = label
        self.names = list(names)
        self.options = options

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        """Each batch's number of rows, and its cells in the given columns."""

    @abstractmethod
    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        """Make these columns ready for `column`, and count the rows.

        Only the columns in `as_text` are sure to keep the spelling of their numbers.
        """

    @abstractmethod
    def column(self, position: int) -> Cells:
        """All the cells of a loaded column."""

    def is_called_number(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.options.number)

    def labelled(self, cells: Cells, *, if_all: bool = False) -> Cells:
        """The cells with each code as its label, in a format that has value labels."""
        return cells

    def place(self, row: int) -> str:
        """Where a user would look for the row with this index."""
        return f"row {row + 1}"

    def find(self, name: str, role: str = "", taken: Collection[str] = ()) -> int:
        """The position of the column of this name, for which see `matches`. Copies are one."""
        found = self.matches(name, role, taken)
        if len(found) > 1 and not self._copies.issuperset(found[1:]):
            numbers = " and ".join(str(position + 1) for position in found[:2])
            raise Ambiguity(
                f"{self.label}: columns {numbers} are both named {shown(name)}; "
                "rename one, or leave both out with ignore=",
                [("ignore", name)] * (not role),
            )
        return found[0]

    def matches(self, name: str, role: str = "", taken: Collection[str] = ()) -> list[int]:
        """The columns with this very name, or else with it in another case, `taken` ones aside."""
        alike = self._positions.get(name_key(name), [])
        found = [at for at in alike if self.names[at] == name] or [
            at for at in alike if self.names[at] not in taken
        ]
        if not found:
            hint = suggestion(name, self.names) or f"; its columns are {listed(self.names)}"
            hint += " (is delimiter= right?)" * (self.pads_cells and len(self.names) == 1)
            purpose = f" for {role}" if role else ""
            raise DataError(f"{self.label} has no column {shown(name)}{purpose}{hint}")
        return found

    @cached_property
    def _copies(self) -> set[int]:
        """The columns that repeat, cell for cell, the first of their name."""
        groups = [group for key, group in self._positions.items() if key and len(group) > 1]
        first_of = {at: group[0] for group in groups for at in group[1:]}
        positions = [at for group in groups for at in group]
        copies = set(first_of)
        for _, batch in self.batches(positions):
            held = {at: cells.values for at, cells in zip(positions, batch, strict=True)}
            copies = {at for at in copies if _same(held[at], held[first_of[at]])}
        return copies

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions


def _same(one: pa.Array, other: pa.Array) -> bool:
    if one.type == other.type and pa.types.is_floating(one.type):
        return np.array_equal(np.asarray(one), np.asarray(other), equal_nan=True)
    return one.equals(other)


def name_key(name: str) -> str:
    """What two spellings of one column name share."""
    return unicodedata.normalize("NFC", name).strip().casefold()
