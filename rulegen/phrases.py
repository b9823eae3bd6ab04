"""Pieces of the plain text that every layer writes."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
