"""Finding the expression to read: the whole text, or one column of a SELECT."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lark import Token

from rulegen.errors import suggestion
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.syntax import CHOOSING
from rulegen.formats.sql.tokens import Refusal, name_of

_OPENERS = ("LPAR", "LSQB", "CASE")
_CLOSERS = ("RPAR", "RSQB", "END")
_NAMES = ("NAME", "QUOTED", "STRING")
_CLAUSES = {"INTO", "WHERE", "GROUP", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT"}
_STATEMENTS = {"CREATE", "ALTER", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE"}
_MODIFIERS = re.compile(
    r"(ALL |DISTINCT (ON \( [^()]*\) )?)?(TOP (\d+|\( \S+ \)) (PERCENT )?(WITH TIES )?)?"
)


@dataclass(frozen=True)
class Item:
    """An expression's tokens, the name given to it, and where the text after it starts."""

    tokens: Sequence[Token]
    alias: str | None
    end: int

    @property
    def branches(self) -> bool:
        return any(each.type == "CASE" or each.lower() in CHOOSING for each in self.tokens)

    def holds(self, token: Token) -> bool:
        return (self.tokens[0].start_pos or 0) <= (token.start_pos or 0) < self.end


def find_items(tokens: Sequence[Token], dialect: Dialect) -> list[Item]:
    """The columns of every SELECT, or else the text as one expression."""
    spans = [span for span in _selected(tokens) if span]
    if not spans:
        if tokens[0].upper() in _STATEMENTS:
            raise Refusal(tokens[0], "this statement has no SELECT; keep only its CASE expression")
        # A column that was cut out of its SELECT may have kept a comma.
        start, stop = int(tokens[0] == ","), len(tokens) - (tokens[-1] in (",", ";"))
        spans = [range(start, stop) or range(len(tokens))]
    items = []
    for span in spans:
        end = tokens[span.stop].start_pos if span.stop < len(tokens) else None
        items.append(Item(*_split_alias(tokens[span.start : span.stop], dialect), end or 2**63))
    return items


def _selected(tokens: Sequence[Token]) -> Iterator[range]:
    """The span of each column. A SELECT inside a column or a CASE is only a part of that."""
    start, depth, open_cases = None, 0, 0
    for index, token in enumerate(tokens):
        kind = token.type
        if start is None:
            open_cases = max(open_cases + (kind == "CASE") - (kind == "END"), 0)
            if kind == "SELECT" and not open_cases:
                start, depth = _first_column(tokens, index + 1), 0
        elif index < start:
            continue
        elif not depth and _ends_column(token, tokens[index - 1]):
            yield range(start, index)
            start = index + 1 if kind == "COMMA" else None
        else:
            depth = max(depth + (kind in _OPENERS) - (kind in _CLOSERS), 0)
    if start is not None:
        yield range(start, len(tokens))


def _first_column(tokens: Sequence[Token], start: int) -> int:
    """The index of the token after the words that may follow SELECT."""
    words = ("_" if " " in token else token.upper() for token in tokens[start : start + 50])
    found = _MODIFIERS.match(" ".join(words) + " ")
    return start + (found[0].count(" ") if found else 0)


def _ends_column(token: Token, previous: Token) -> bool:
    if token.type == "NAME":
        return token.upper() in _CLAUSES and previous.type not in ("AS", "DOT", "MULTIPLY")
    if token.type == "FROM":
        return previous.type != "DISTINCT"
    return token.type in ("COMMA", "RPAR", "SEMICOLON")


def _split_alias(tokens: Sequence[Token], dialect: Dialect) -> tuple[Sequence[Token], str | None]:
    if len(tokens) > 2:
        first, last, before = tokens[0], tokens[-1], tokens[-2].type
        if last.type in _NAMES and (before == "AS" or before in _CLOSERS):
            return tokens[: -2 if before == "AS" else -1], name_of(last, dialect)
        if dialect.assigns_aliases and first.type in _NAMES and tokens[1] == "=":
            return tokens[2:], name_of(first, dialect)
    return tokens, None


def choose_item(items: Sequence[Item], alias: str | None) -> Item:
    """The column of this name or, with no name, the only one that holds a CASE."""
    cases = [item for item in items if item.branches]
    names = [item.alias for item in cases or items if item.alias]
    first = items[0].tokens[0]
    if alias is not None:
        named = [item for item in items if (item.alias or "").lower() == alias.lower()]
        cases = [item for item in named if item.branches] or named
        if not cases:
            raise Refusal(first, f"no column is named {alias!r}{suggestion(alias, names)}")
    if len(cases) > 1:
        choices = f": {', '.join(map(repr, names[:10]))}" if names else ""
        remedy = f"name one with --alias{choices}" if alias is None else "keep one of them"
        raise Refusal(cases[1].tokens[0], f"there are {len(cases)} CASE expressions; {remedy}")
    if not cases and len(items) > 1:
        raise Refusal(first, "no column of this SELECT is a CASE expression")
    return (cases or items)[0]
