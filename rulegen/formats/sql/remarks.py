"""The comments in hand-written SQL, each given to the WHEN or the column that it is on."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from rulegen.formats.parsing import Token
from rulegen.formats.sql.inputs import comment_lines
from rulegen.formats.sql.statements import Item
from rulegen.model import Comments

_START = attrgetter("start_pos")
_MARKS = re.compile(r"\A(?:-{2,}|//|#+|/\*+|\{#-?)|(?:\*+/|-?#\})\Z|(?m:^\s*\*(?!/))")


def _lines(comment: Token) -> list[str]:
    return comment_lines(_MARKS.sub("", comment))


def opening_comments(tokens: Sequence[Token], item: Item) -> list[str]:
    """Those at the head of the file, unless they stand just above the item."""
    head = next(at for at, token in enumerate(tokens) if token.type != "COMMENT")
    is_apart = tokens[head].start_pos != item.tokens[0].start_pos
    return [line for comment in tokens[: head * is_apart] for line in _lines(comment)]


def comments_in(tokens: Sequence[Token], item: Item) -> tuple[list[str], dict[int, Comments]]:
    """The comments on an item as a whole, and those on each WHEN and ELSE by its place."""
    start = first = bisect_left(tokens, item.tokens[0].start_pos, key=_START)
    stop = bisect_left(tokens, item.end, key=_START)
    while start and tokens[start - 1].type == "COMMENT":
        start -= 1
    if 0 < start < first and tokens[start].line == tokens[start - 1].end_line:
        start += 1  # It is on the column before.
    after = tokens[stop : stop + 2]
    if [each.type for each in after] == ["COMMA", "COMMENT"] and after[0].line == after[1].line:
        stop += 2
    whole = [line for comment in tokens[start:first] for line in _lines(comment)]
    above, beside = defaultdict[int, list[str]](list), defaultdict[int, list[str]](list)
    waiting: list[str] = []
    clause = None
    for at in range(first, stop):
        token = tokens[at]
        if token.type in ("WHEN", "ELSE"):
            above[clause := token.start_pos], waiting = waiting, []
        elif token.type == "THEN" and clause is not None:
            above[clause], waiting = above[clause] + waiting, []
        elif token.type == "END" and token.line != tokens[at - 1].end_line:
            clause = None
        elif token.type == "COMMENT":
            is_beside = clause is not None and token.line == tokens[at - 1].end_line
            (beside[clause or 0] if is_beside else waiting).extend(_lines(token))
    clauses = {
        place: Comments((*lines, *beside[place][:-1]), next(reversed(beside[place]), None))
        for place, lines in above.items()
    }
    return whole + waiting, clauses
