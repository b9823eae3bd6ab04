"""What text files and sheets share: rows of untyped cells, under a header that must be found."""

import logging
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data import text_values
from rulegen.data.layout import Record, is_data, names_found
from rulegen.data.source import BATCH_ROWS, Cells, Source, listed
from rulegen.errors import DataError
from rulegen.options.data import FileOptions
from rulegen.phrases import counted

log = logging.getLogger("rulegen")

_BATCH_CELLS = 500_000


class Grid(Source):
    """Rows of text. A subclass gives them one at a time, and perhaps faster in blocks."""

    line_word = "line"
    lacks_nulls = True

    def __init__(
        self, label: str, head: Sequence[Record], expected: Collection[str], options: FileOptions
    ) -> None:
        """`head` holds the first rows, from the header down."""
        line, names = head[0]
        place = f"{self.line_word} {line}"
        self.header_line = line if options.header else line - 1
        if not options.header:
            names = [f"column{position + 1}" for position in range(len(names))]
        elif not options.header_line and is_data(names, (row for _, row in head[1:]), expected):
            raise DataError(
                f"{label} seems to have no header: {place} holds {listed(names)}, like the rows "
                f"below; header=False names the columns column1 to column{len(names)}, and "
                f"header_line={line} takes these for names"
            )
        super().__init__(label, [name.strip() if options.trim else name for name in names], options)
        self.pads_cells = options.trim
        # Skipping a row would shift every later answer. Spreadsheets leave blank rows at the end,
        # and with an ID or a target beside the inputs, those cannot be real ones.
        self.keeps_empty = options.empty_rows != "skip"
        only_inputs = names_found(self.names, expected) == len(self.names)
        self._trims_end = not options.empty_rows and not only_inputs
        self._loaded: dict[int, list[pa.Array]] = {}
        self._header = names
        self._noted_empty = self._noted_header = False
        if line > 1 and options.header_line is None:
            first = "header" if options.header else "first row"
            log.info(f"{label}: the {first} is on {place} (header_line= chooses another)")

    def note_footer(self, rows: Iterable[Sequence[str]]) -> None:
        if notes := [text for cells in rows if (text := " ".join(cells).strip(" ,;|\t\r\n"))]:
            log.warning(f"{self.label}: passed over the footer {listed(notes)}")

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """The rows below the header, each with a cell for every column."""

    def blocks(self) -> Iterator[list[pa.Array]]:
        """The same rows as an array of text for each column."""
        records = self.records()
        size = min(BATCH_ROWS, max(1000, _BATCH_CELLS // len(self.names)))
        while rows := [cells for _, cells in islice(records, size)]:
            yield [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        start = empty = 0
        for block in _without_blank_end(self.blocks()) if self._trims_end else self.blocks():
            self._note_repeated_header(block)
            blank = _blank_rows(block)
            empty += len(blank)
            size, arrays = len(block[0]), [block[position] for position in positions]
            if len(blank) and not self.keeps_empty:
                rows = np.delete(np.arange(size), blank)
                size, arrays = len(rows), [array.take(rows) for array in arrays]
            if size:
                named = zip(positions, arrays, strict=True)
                yield size, [Cells(self, self.names[at], array, True, start) for at, array in named]
            start += size
            self._note_last_row(block, blank)
        if empty and not self._noted_empty and not self.options.empty_rows:
            self._noted_empty = True
            log.warning(f'{self.label}: kept {counted(empty, "empty row")} (see empty_rows="skip")')

    def _note_repeated_header(self, block: Sequence[pa.Array]) -> None:
        """Files joined end to end leave one. It stays a row, as cells may hold columns' names."""
        if self._noted_header or len(block) < 2:
            return
        rows = np.flatnonzero(text_values.flags(pc.ends_with(block[-1], self._header[-1])))
        for texts, name in zip(block, self._header, strict=True):
            if not len(rows):
                return
            bare = pc.utf8_trim(texts.take(rows), " \ufeff")
            rows = rows[text_values.flags(pc.equal(bare, name.strip()))]
        if len(rows):
            self._noted_header = True
            log.warning(f"{self.label}: a row repeats the header; remove it unless it is data")

    def _note_last_row(self, block: Sequence[pa.Array], blank: NDArray[np.intp]) -> None:
        filled = np.delete(np.arange(len(block[0])), blank)
        if len(filled):
            self.last_row_label = block[0][filled[-1]].as_py()

    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        """Holds plain numbers as floats and all else as dictionaries, never the file's text."""
        textual, late, n_rows = set(as_text), set(), 0
        positions = list(dict.fromkeys(positions))
        self._loaded.update({position: [] for position in positions})
        for size, batch in self.batches(positions):
            for position, cells in zip(positions, batch, strict=True):
                chunks = self._loaded[position]
                if position not in textual:
                    numbers = text_values.plain_numbers(cells.values, self, codes_too=False)
                    if numbers is not None:
                        chunks.append(numbers.fill_null(np.nan) if numbers.null_count else numbers)
                        continue
                    textual.add(position)
                    if chunks:
                        late.add(position)
                if position not in late:
                    chunks.append(cells.values.dictionary_encode())
            n_rows += size
        if late:  # These columns began as numbers, whose spelling is needed after all.
            self.load(sorted(late), late)
        return n_rows

    def column(self, position: int) -> Cells:
        chunks = self._loaded[position] or [pa.array([], pa.string())]
        if len(chunks) > 1:  # The parts are let go, so that the table is never held twice.
            self._loaded[position] = chunks = [pa.chunked_array(chunks).combine_chunks()]
        return Cells(self, self.names[position], chunks[0], untyped=True)

    def place(self, row: int) -> str:
        lines = (n for n, cells in self.records() if self.keeps_empty or "".join(cells).strip())
        return f"{self.line_word} {next(islice(lines, row, None))}"


def no_header(label: str, options: FileOptions) -> DataError:
    if options.header_line is None:
        return DataError(f"{label} is empty")
    return DataError(f"{label} has no row that starts on line {options.header_line}")


def _without_blank_end(blocks: Iterable[list[pa.Array]]) -> Iterator[list[pa.Array]]:
    """Blank rows wait until a filled one follows them."""
    waiting: list[list[pa.Array]] = []
    for block in blocks:
        filled = np.delete(np.arange(len(block[0])), _blank_rows(block))
        end = int(filled[-1]) + 1 if len(filled) else 0
        if end:
            yield from waiting
            yield [texts[:end] for texts in block]
            waiting = []
        if end < len(block[0]):
            waiting.append([texts[end:] for texts in block])


def _blank_rows(block: Sequence[pa.Array]) -> NDArray[np.intp]:
    rows = np.arange(len(block[0]))
    for texts in block:
        rest = texts if len(rows) == len(texts) else texts.take(rows)
        rows = rows[pc.binary_length(pc.utf8_trim_whitespace(rest)).to_numpy() == 0]
        if not len(rows):
            break
    return rows
