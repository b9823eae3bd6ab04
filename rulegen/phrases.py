"""Pieces of the plain text that every layer writes."""

from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import islice
lazy import json


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def keyword(name: str, value: object) -> str:
    """Advice to set an option, as Python spells it. The command line turns it into a flag.

    >>> keyword("types", {"born": "date"})
    'types={"born": "date"}'
    """
    return f"{name}={json.dumps(value, ensure_ascii=False)}"


def listing(items: Sequence[str], last: str = "and", most: int = 6) -> str:
    """Some items in a sentence, with `last` before the last. Past `most`, the rest are counted.

    >>> listing(["R1", "R2", "R5"]), listing(["a", "b", "c", "d"], most=3)
    ('R1, R2 and R5', 'a, b and 2 more')
    """
    if len(items) > most:
        return first_few(items, most - 1, last)
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def first_few[T](
    items: Collection[T], most: int, last: str = "and", text: Callable[[T], str] = str
) -> str:
    """The `text` of up to `most` items, with commas, and a count of the rest.

    >>> first_few("ab", 2), first_few("abcd", 2)
    ('a, b', 'a, b and 2 more')
    """
    rest = len(items) - most
    return ", ".join(map(text, islice(items, most))) + f" {last} {rest:,} more" * (rest > 0)


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "") -> str:
    """Cells in columns. `align` has `<` or `>` for each; the rest are aligned right.

    >>> print(text_table(["rule", "rows"], [["R1", "12"]], "<"))
    rule  rows
    R1      12
    """
    lines = [header, *rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    sides = align.ljust(len(widths), ">")
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)
        ).rstrip()
        for line in lines
    )
