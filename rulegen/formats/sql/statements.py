"""Finding the expression to read: the whole text, one column of a SELECT, or a CASE elsewhere."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rulegen.errors import suggestion
from rulegen.formats.parsing import Token
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.syntax import CHOOSING, COALESCING
from rulegen.formats.sql.tokens import NAMES, Refusal, closing_brackets, name_of, without_tests
from rulegen.phrases import first_few

log = logging.getLogger("rulegen")

_OPENERS = ("LPAR", "LSQB", "CASE")
_CLOSERS = ("RPAR", "RSQB", "END")
_ALIASES = (*NAMES, "STRING")
_CLAUSES = {"INTO", "WHERE", "GROUP", "ORDER", "LIMIT", "OFFSET", "UNION", "INTERSECT", "EXCEPT"}
_STATEMENTS = {"CREATE", "ALTER", "WITH", "INSERT", "UPDATE", "DELETE", "MERGE", "SET", "RETURN"}
_AGGREGATES = {"sum", "count", "avg", "min", "max"}
_MODIFIERS = re.compile(
    r"(ALL |DISTINCT (ON \( [^()]*\) )?)?(TOP (\d+|\( \S+ \)) (PERCENT )?(WITH TIES )?)?"
)
_MACRO = re.compile(r"\{%-?\s*macro\s+(\w+)")


@dataclass(frozen=True, eq=False)
class Item:
    """An expression's tokens, the name given to it, and where the text after it starts.

    `select` is the index of its SELECT among the file's tokens, and `cte` the name of that query.
    """

    tokens: Sequence[Token]
    alias: str | None
    end: int
    select: int | None = None
    cte: str | None = None

    @property
    def branches(self) -> bool:
        calls = (word for word, after in pairwise(self.tokens) if after.type == "LPAR")
        return any(each.type == "CASE" for each in self.tokens) or any(
            each.lower() in CHOOSING for each in calls
        )

    @property
    def is_column(self) -> bool:
        return all(each.type in (*NAMES, "DOT") for each in self.tokens)

    @property
    def text(self) -> str:
        return self.tokens[0].lines.text[self.tokens[0].start_pos : self.tokens[-1].end_pos]

    def names(self, dialect: Dialect) -> set[str]:
        """Those of all the columns and functions in it."""
        tokens = without_tests({(each.type, each): each for each in self.tokens}.values(), dialect)
        return {name_of(each, dialect) for each in tokens if each.type in NAMES}

    def holds(self, token: Token) -> bool:
        return self.tokens[0].start_pos <= token.start_pos < self.end


def common_tables(tokens: Sequence[Token], dialect: Dialect) -> dict[int, str]:
    """The name of each query of a WITH, by the index of its opening bracket."""
    found = {}
    for at, token in enumerate(tokens):
        if token.type == "AS" and at > 1 and tokens[at - 2].upper() in ("WITH", "RECURSIVE", ","):
            words = [each.upper() for each in tokens[at + 1 : at + 4]]
            for before in ([], ["MATERIALIZED"], ["NOT", "MATERIALIZED"]):
                if words[: len(before) + 1] == [*before, "("]:
                    found[at + 1 + len(before)] = name_of(tokens[at - 1], dialect).lower()
    return found


def find_items(tokens: Sequence[Token], dialect: Dialect) -> list[Item]:
    """The columns of every SELECT, or else the text as one expression."""
    spans: list[tuple[int | None, range]] = [each for each in _selected(tokens) if each[1]]
    if not spans:
        # A column that was cut out of its SELECT may have kept a comma.
        start, stop = int(tokens[0] == ","), len(tokens) - (tokens[-1] in (",", ";"))
        spans = [(None, range(start, stop) or range(len(tokens)))]
    names = common_tables(tokens, dialect)
    items = []
    for select, span in spans:
        end = tokens[span.stop].start_pos if span.stop < len(tokens) else 2**63
        inside, alias = _split_alias(_without_tags(tokens[span.start : span.stop]), dialect)
        items.append(Item(inside, alias, end, select, names.get((select or 0) - 1)))
    return items


def _selected(tokens: Sequence[Token]) -> Iterator[tuple[int, range]]:
    """Each column's SELECT and span. A SELECT inside a column or a CASE is only a part of that."""
    select, start, depth, open_cases = 0, None, 0, 0
    for index, token in enumerate(tokens):
        kind = token.type
        if (
            start is not None
            and index >= start
            and not depth
            and _ends_column(token, tokens[index - 1])
        ):
            yield select, range(start, index)
            start = index + 1 if kind == "COMMA" else None
        if start is None:
            open_cases = max(open_cases + (kind == "CASE") - (kind == "END"), 0)
            if kind == "SELECT" and not open_cases:
                select, start, depth = index, _first_column(tokens, index + 1), 0
        elif index >= start:
            depth = max(depth + (kind in _OPENERS) - (kind in _CLOSERS), 0)
    if start is not None:
        yield select, range(start, len(tokens))


def _first_column(tokens: Sequence[Token], start: int) -> int:
    """The index of the token after the words that may follow SELECT."""
    words = ("_" if " " in token else token.upper() for token in tokens[start : start + 50])
    found = _MODIFIERS.match(" ".join(words) + " ")
    return start + (found[0].count(" ") if found else 0)


def _ends_column(token: Token, previous: Token) -> bool:
    if token.type == "NAME":
        is_in_place = previous.type not in ("AS", "DOT", "MULTIPLY", "COMMA", "SELECT")
        return is_in_place and (token.upper() in _CLAUSES or token.upper() == "GO")
    if token.type == "FROM":
        return previous.type != "DISTINCT"
    return token.type in ("COMMA", "RPAR", "SEMICOLON", "SELECT", "END")


def _without_tags(tokens: Sequence[Token]) -> Sequence[Token]:
    """An expression without the likes of `{% macro tier() %}` at its ends."""
    kept = [at for at, token in enumerate(tokens) if not token.startswith("{%")]
    return tokens[kept[0] : kept[-1] + 1] if kept else tokens


def _split_alias(tokens: Sequence[Token], dialect: Dialect) -> tuple[Sequence[Token], str | None]:
    if len(tokens) > 1:
        first, last, before = tokens[0], tokens[-1], tokens[-2].type
        if before == "AS" and len(tokens) > 2 and last.type in (*_ALIASES, "JINJA"):
            return tokens[:-2], None if last.type == "JINJA" else name_of(last, dialect)
        if last.type in _ALIASES and before in _CLOSERS:
            return tokens[:-1], name_of(last, dialect)
        if dialect.assigns_aliases and first.type in _ALIASES and tokens[1] == "=" and tokens[2:]:
            return tokens[2:], name_of(first, dialect)
        is_typed = len(tokens) > 2 and tokens[-3].type == "_DOUBLE_COLON"
        if last.type in NAMES and before in (*NAMES, "NUMBER") and not is_typed:
            return (tokens[:-1], name_of(last, dialect)) if _may_end(tokens) else (tokens, None)
    return tokens, None


def _may_end(tokens: Sequence[Token]) -> bool:
    """Whether a last word is an alias, and not as in `INTERVAL 1 DAY` or `OVER w`."""
    words = {each.upper() for each in tokens[-5:-1]}
    return not words & {"INTERVAL", "OVER", "TIME", "DIV", "MOD", "ILIKE", "REGEXP", "RLIKE"}


def _cases_in(tokens: Sequence[Token], dialect: Dialect, items: Sequence[Item]) -> list[Item]:
    """Each CASE ... END that is inside no other, wherever it stands."""
    found, depth, start = [], 0, 0
    macro = None
    selects = {token.start_pos: item.select for item in items for token in item.tokens}
    for at, token in enumerate(tokens):
        macro = named[1] if (named := _MACRO.match(token)) else macro
        if token.type == "CASE" and (depth := depth + 1) == 1:
            start = at
        elif token.type == "END" and depth and not (depth := depth - 1):
            is_set = start > 1 and tokens[start - 1] == "=" and tokens[start - 2].type in NAMES
            alias = name_of(tokens[start - 2], dialect) if is_set else macro
            select = selects.get(token.start_pos)
            found.append(Item(tokens[start : at + 1], alias, token.end_pos, select))
    return found


def place_of(token: Token) -> str:
    return f"{token.line}:{token.column}"


def _names(item: Item) -> list[str]:
    """What --alias takes for an item, the plainest first."""
    alias, line = item.alias, str(item.tokens[0].line)
    named = [alias, item.cte and f"{item.cte}.{alias}"] if alias else []
    others = [line, place_of(item.tokens[0]), item.cte, alias and f"{alias}:{line}"]
    return [each for each in (*named, *others) if each]


def choose_item(
    tokens: Sequence[Token], items: Sequence[Item], alias: str | None, dialect: Dialect
) -> Item:
    """The expression that `alias` names or, with no name, the only one that holds a CASE."""
    is_statement = items[0].select is None and (
        tokens[0].upper() in _STATEMENTS or any(map(_MACRO.match, tokens))
    )
    spans = _cases_in(tokens, dialect, items)
    items = [] if is_statement and spans else items
    choices = [item for item in items if item.branches] or spans
    cases = choices
    if alias is not None:
        for among in (choices, items, spans):
            if cases := [each for each in among if alias.lower() in map(str.lower, _names(each))]:
                break
        else:
            hint = suggestion(alias, [item.alias for item in choices or items if item.alias])
            raise Refusal(tokens[0], f"no column is named {alias!r}{hint}")
        cases = [item for item in cases if (item.alias or "").lower() == alias.lower()] or cases
    elif len(cases) > 1:
        inside_out = sorted(items, key=lambda item: -(item.select or 0))
        cases = _total(items, dialect) or _total(inside_out, dialect) or cases
    if len(cases) > 1:
        uses = Counter(name.lower() for item in choices for name in set(_names(item)))
        names = [next(n for n in _names(item) if uses[n.lower()] <= 1) for item in cases]
        problem = f"there are {len(cases)} CASE expressions; name one with alias="
        raise Refusal(cases[1].tokens[0], f"{problem}: {first_few(names, 20, 'or', repr)}")
    if not cases and (len(items) > 1 or is_statement):
        raise Refusal(tokens[0], "no column of this statement is a CASE expression")
    return _without_aggregate((cases or items)[0])


def _total(items: Sequence[Item], dialect: Dialect) -> list[Item]:
    """The column, if any, that all the CASEs lead up to, as the parts of a score do."""
    ends: dict[str, Item] = {}
    known: set[str] = set()
    for place, item in enumerate(items):
        tokens = [*without_tests(item.tokens, dialect)]
        read = {name_of(each, dialect).lower() for each in tokens if each.type in NAMES} & known
        calls = {w.lower() for w, then in pairwise(tokens) if w.type == "NAME" and then == "("}
        if item.branches or (read and not item.is_column and calls <= {*COALESCING}):
            name = (item.alias or "").lower()
            ends = {each: end for each, end in ends.items() if each not in read}
            ends[f"{place}" if name in ends else name] = item
            known.add(name)
    return [*ends.values()] if len(ends) == 1 else []


def _without_aggregate(item: Item) -> Item:
    """What SUM(CASE ... END) adds up, since rules give an answer for each row."""
    tokens = item.tokens
    is_call = closing_brackets(tokens).get(1) == len(tokens) - 1
    if not is_call or tokens[0].lower() not in _AGGREGATES or not item.branches:
        return item
    inside = tokens[2 + (tokens[2].type == "DISTINCT") : -1]
    if inside[0].type != "CASE" or inside[-1].type != "END":
        return item
    name = tokens[0].upper()
    log.warning(f"line {tokens[0].line}: the rules give each row's value, not the {name} of them")
    return replace(item, tokens=inside)
