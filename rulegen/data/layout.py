"""Where the table lies among the rows of a text file or a sheet: its header, and its footer."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from rulegen.data.source import name_key
from rulegen.data.text_values import MISSING_WORDS
from rulegen.options.data import FileOptions

EDGE_ROWS = 100
"""How many rows at each end are looked at."""

Record = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""

_NUMBER = re.compile(r"[-+]?[$€£¥]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?|\d{4}-\d\d-\d\d.*")
# A colon, a footnote's mark, a ruled line, or the end mark of MS-DOS.
_MARKED = re.compile(r"(?=.*[^\W\d]:).*|[*#†©(].*|[-=_`]{3,}|\x1a")
_NOTE = re.compile(rf"{_MARKED.pattern}|(?=.* )(?=.*[^\W\d]).*|(?i:totals?|end)")
_FEWEST_ROWS = 3  # Fewer cannot show what a column holds.


def names_found(cells: Iterable[str], expected: Collection[str]) -> int:
    return len(set(map(name_key, cells)).intersection(map(name_key, expected)))


def find_header(
    head: Sequence[Record], expected: Collection[str], options: FileOptions
) -> int | None:
    """The index of the header, or of the first row if there is none. A title is narrower."""
    if (line := options.header_line) is not None:
        return next((index for index, record in enumerate(head) if record[0] == line), None)
    filled = [_filled(cells) for _, cells in head]
    widest = max(map(len, filled), default=0)
    if not widest:
        return None
    if not options.header:  # A row of data may be mostly blank, so only its fields count.
        lengths = [len(cells) if any(cells) else 0 for _, cells in head]
        usual = Counter(filter(None, lengths)).most_common(1)[0][0]
        return next(index for index, length in enumerate(lengths) if 2 * length > usual)
    wide = next(index for index, cells in enumerate(filled) if 2 * len(cells) > widest)
    # A row with gaps or repeats may only name groups of columns, or be part of a title.
    last = wide
    while last + 1 < len(head) and len(set(filled[last])) < widest and last < wide + 10:
        last += 1

    def merit(index: int) -> tuple[int, int, int]:
        found = names_found(filled[index], expected)
        return found, len(filled[index]) if found else index == wide, -index

    return max(range(last + 1), key=merit)


def is_data(first: Sequence[str], below: Iterable[Sequence[str]], wanted: Collection[str]) -> bool:
    """Whether the row that was taken for a header is like the rows below it.

    >>> rows = [["F", "0.4"], ["M", "0.9"], ["F", "0.1"]]
    >>> is_data(["M", "0.5"], rows, ["M"]), is_data(["sex", "2024"], rows, ["sex"])
    (True, False)
    """
    # Files that were joined end to end repeat their header, perhaps after a byte-order mark.
    rows = [row for row in below if len(row) == len(first)]
    rows = [row for row in rows if [row[0].lstrip("\ufeff"), *row[1:]] != first]
    if len(rows) < _FEWEST_ROWS:
        return False
    numbers, alike, unlike = [], 0, 0
    for padded, column in zip(first, zip(*rows, strict=True), strict=True):
        name = padded.strip()
        cells = [cell for cell in _filled(column) if cell.lower() not in MISSING_WORDS]
        if not cells or name.lower() in MISSING_WORDS:
            continue
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            if not _NUMBER.fullmatch(name):
                return False
            numbers.append(name)
        elif name in cells:
            alike += 1
        elif names_found([name], wanted):
            return False
        else:
            unlike += 2 * len(set(cells)) <= len(cells)
    return alike + len(numbers) > unlike and not _is_series(numbers)


def _is_series(numbers: Sequence[str]) -> bool:
    """Whether numbers could name columns, as years and pandas' 0, 1, 2 do."""
    if len(numbers) < 2 or not all(each.isdecimal() and len(each) <= 4 for each in numbers):
        return False
    counts_up = all(int(b) - int(a) == 1 for a, b in pairwise(numbers))
    return counts_up and (numbers[0] == "0" or len(numbers) > 2 or len(numbers[0]) == 4)


def footer_length(tail: Sequence[Sequence[str]], width: int, options: FileOptions) -> int:
    """How many of the last rows are notes below the table.

    A footer is set off by a blank row, or starts with words where the table has none.

    >>> footer_length([["7", "a"], ["8", "b"], [], ["Source: the ledger"]], 2, FileOptions())
    1
    """
    start = len(tail)
    if width < 2:
        return 0
    for at in range(len(tail) - 1, 0, -1):
        filled = _filled(tail[at])
        if not filled:
            continue
        is_set_off = not _filled(tail[at - 1])
        is_short = len(tail[at]) < width and (is_set_off or options.short_lines != "pad")
        is_narrow = is_short or len(filled) == 1 or (is_set_off and 2 * len(filled) <= width)
        if len(tail[at]) == width and not is_narrow:
            break
        if not _NOTE.fullmatch(tail[at][0].strip()):
            if is_narrow and not _NUMBER.fullmatch(filled[0]):
                continue  # Perhaps a later line of a footer.
            break
        above = [row[0].strip() for row in tail[:at] if len(row) == width and len(_filled(row)) > 1]
        sign = _MARKED if _MARKED.fullmatch(filled[0]) else _NOTE
        stands_out = not any(map(sign.fullmatch, above))
        if above and ((is_set_off and is_narrow and filled[0] not in above) or stands_out):
            start = at
    return len(tail) - start


def _filled(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if (text := cell.strip())]
