"""CSV text to cells.

Arrow reads every cell. It lets an open quote swallow lines, takes a quote after a space for
content and needs rows of one width, so text that is not plainly regular is first cut into fields.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

type Fields = list[bytes]
"""The fields of a row, in UTF-8 and with their quotes."""

_LONG_TEXT = 2**12  # From about here, NumPy counts faster.
_QUOTED = '"(?:[^"]++|"")*+"'


class Syntax:
    def __init__(self, delimiter: str, trim: bool) -> None:
        self.delimiter = delimiter
        mark, pad = f"\\x{ord(delimiter):02x}", " *+" * (trim and delimiter != " ")
        quoted, bare = f"{pad}({_QUOTED}){pad}", f'(?!{pad}")([^{mark}\\r\\n]*+)'
        field = f"(?:{quoted}|{bare})"
        self._field = re.compile(f"{field}{mark}".encode())
        self._row = re.compile(f"((?:{field}{mark})*+{field})(?:\\r\\n?|\\n|\\Z)".encode())
        plain = f'"(?:[^"]|"")*"| *(?:[^" {mark}\\r\\n][^{mark}\\r\\n]*)?'
        self._plain = f"^(?:(?:{plain})[{mark}\\r\\n])*(?:{plain})$"

    def has_plain_quotes(self, text: bytes) -> bool:
        """Whether every quote that opens a field closes it too, with no space outside."""
        if b'"' not in text or _quotes_pair_up(text, self.delimiter):
            return True
        return pc.match_substring_regex(text, self._plain).as_py()

    def rows(self, text: bytes) -> Iterator[tuple[bytes, Fields]]:
        """Each row as it is written, and its fields, up to the first with a faulty quote."""
        mark, at = self.delimiter.encode(), 0
        while at < len(text) and (row := self._row.match(text, at)):
            at = row.end()
            if b'"' in row[1]:
                yield row[0], [a or b for a, b in self._field.findall(row[1] + mark)]
            else:
                yield row[0], row[1].split(mark) if row[1] else []

    def columns(self, text: bytes, width: int) -> list[pa.Array]:
        """The cells of rows that all have this width. Raises ArrowInvalid for any other."""
        names = [str(position) for position in range(width)]
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(text) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.delimiter, newlines_in_values=True, ignore_empty_lines=width > 1
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        return [each.chunk(0) if each.num_chunks == 1 else each.combine_chunks() for each in table]

    def padded(self, rows: Sequence[Fields], width: int) -> bytes:
        mark = self.delimiter.encode()
        return b"".join(mark.join(row + [b""] * (width - len(row))) + b"\n" for row in rows)

    def cells(self, rows: Sequence[Fields]) -> list[list[str]]:
        """The cells of rows of any widths."""
        if not (width := max(map(len, rows), default=0)):
            return [[] for _ in rows]
        columns = [each.to_pylist() for each in self.columns(self.padded(rows, width), width)]
        return [[each[at] for each in columns[: len(row)]] for at, row in enumerate(rows)]


def _quotes_pair_up(text: bytes, delimiter: str) -> bool:
    """Whether quotes open and close whole fields by turns. It is the usual case, and quick on bits.

    >>> [_quotes_pair_up(text, ",") for text in (b'"a ""b"" c",1', b'"a,"b"', b'5",6"')]
    [True, False, False]
    """
    content, found = np.frombuffer(text, np.uint8), np.zeros(len(text) // 64 * 64 + 64, np.bool_)

    def places(character: str) -> NDArray[np.uint64]:
        np.equal(content, ord(character), out=found[: len(text)])
        return np.packbits(found, bitorder="little").view("<u8")

    quotes = places('"')
    edges = quotes | places(delimiter) | places("\n")
    if b"\r" in text:
        edges |= places("\r")
    edges[len(text) // 64] |= np.uint64(1 << len(text) % 64)
    inside = quotes.copy()  # Each bit becomes the parity of the quotes up to it.
    for shift in (1, 2, 4, 8, 16, 32):
        inside ^= inside << shift
    inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
    after_edge = edges << 1 | np.append(np.uint64(1), edges[:-1] >> 63)
    before_edge = edges >> 1 | np.append(edges[1:] << 63, np.uint64(0))
    strays = quotes & (inside & ~after_edge | ~inside & ~before_edge)
    return not strays.any() and not inside[-1] >> 63


def line_count(text: bytes) -> int:
    """The line ends in a text, of any kind.

    >>> line_count(b"a\\r\\nb\\rc\\n"), line_count(b"a\\r\\nb\\rc\\n" * 1000)
    (3, 3000)
    """
    if len(text) < _LONG_TEXT:
        return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")
    content = np.frombuffer(text, np.uint8)
    ends = content == ord("\n")
    if b"\r" in text:
        ends |= (content == ord("\r")) & ~np.append(ends[1:], False)
    return int(np.count_nonzero(ends))
