"""What a name stands for: a table's column, or an expression that another column is named for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from rulegen.formats.parsing import Token
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.statements import Item, common_tables
from rulegen.formats.sql.tokens import NAMES, closing_brackets, name_of
from rulegen.limits import MAX_NESTING

_AFTER_TABLES = {"WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "QUALIFY", "WINDOW", "SELECT"}
_AFTER_TABLES |= {"UNION", "INTERSECT", "EXCEPT", "MINUS", ")", ";"}
_JOIN_WORDS = {"ON", "USING", "JOIN", "LEFT", "RIGHT", "FULL", "INNER", "CROSS", "OUTER", "NATURAL"}
# With any of these, a query's columns are not just what its SELECT says of each row.
_RESHAPING = {"UNION", "INTERSECT", "EXCEPT", "MINUS", "ROLLUP", "CUBE", "GROUPING", "PIVOT"}


@dataclass(frozen=True, slots=True)
class Column:
    """A column that the caller supplies. `table` tells it from others of its name."""

    name: str
    table: tuple[str, int | None]


@dataclass(frozen=True, slots=True)
class _Table:
    """One part of a FROM. `select` is its query, if that says what each of its rows holds."""

    name: str
    at: int
    select: int | None


class Scopes:
    """The SELECTs of one file, each known by the index of that word among the tokens."""

    def __init__(self, tokens: Sequence[Token], items: Sequence[Item], dialect: Dialect) -> None:
        self._tokens, self._dialect = tokens, dialect
        self._closing = closing_brackets(tokens)
        self._common = common_tables(tokens, dialect)
        self._items: dict[int | None, list[Item]] = defaultdict(list)
        for item in items:
            self._items[item.select].append(item)
        self._outer: dict[int, int] = {}  # For a lateral query, the one whose FROM it is in.
        self._tables = cache(self._tables_of)
        self._qualifiers = cache(self._qualifiers_of)
        self._aliases = cache(self._aliases_of)

    def _key(self, name: str) -> str:
        return name if self._dialect.names_keep_case else name.lower()

    def resolve(self, name: str, qualifier: str | None, reader: Item) -> Column | Item:
        """What a column means where `reader` names it."""
        if self._dialect.reads_own_aliases and qualifier is None:
            item = self._aliases(reader.select).get(self._key(name))
            # A table's column goes first, and an alias that reads its own name shows there is one.
            if item and item.end < reader.end and not self._mentions(item, name):
                found = self._in_query(name, None, reader.select, 0)
                return found if isinstance(found, Item) else item
        return self._in_query(name, qualifier, reader.select, 0)

    def _mentions(self, item: Item, name: str) -> bool:
        return self._key(name) in map(self._key, item.names(self._dialect))

    def _in_query(
        self, name: str, qualifier: str | None, select: int | None, depth: int
    ) -> Column | Item:
        qualifier = qualifier or self._qualifiers(select).get(self._key(name))
        tables = [each for each in self._tables(select) if qualifier in (None, each.name)]
        if not tables and select in self._outer and depth < MAX_NESTING:
            return self._in_query(name, qualifier, self._outer[select], depth + 1)
        for table in tables if depth < MAX_NESTING else ():
            if table.select is None:
                continue
            if item := self._aliases(table.select).get(self._key(name)):
                return item
            stars = [each for each in self._items[table.select] if "*" in each.tokens[:3:2]]
            if len(tables) == len(stars) == 1 and stars[0].tokens[-1] == "*":
                *owner, _ = stars[0].tokens
                inner = name_of(owner[0], self._dialect).lower() if owner else None
                return self._in_query(name, inner, table.select, depth + 1)
        if len(tables) == 1:
            return Column(name, (tables[0].name, tables[0].at))
        return Column(name, (qualifier or "", select))

    def _aliases_of(self, select: int | None) -> dict[str, Item]:
        found = {}
        for item in self._items[select] if select is not None else ():
            last = name_of(item.tokens[-1], self._dialect) if item.is_column else None
            if name := item.alias or last:
                found[self._key(name)] = item
        return found

    def _qualifiers_of(self, select: int | None) -> dict[str, str]:
        """The table of each name that has just one in this query, since `x` is then `t.x`."""
        found = defaultdict(set)
        for tokens in (item.tokens for item in self._items[select]):
            at = 0
            while at < len(tokens) - 2:
                table, dot, name = tokens[at : at + 3]
                if table.type == "SELECT":  # A subquery has tables of its own.
                    break
                if dot.type == "DOT" and table.type in NAMES and name.type in NAMES:
                    owner = name_of(table, self._dialect).lower()
                    found[self._key(name_of(name, self._dialect))].add(owner)
                at += 1
        return {name: owners.pop() for name, owners in found.items() if len(owners) == 1}

    def _outermost(self, at: int) -> Iterator[tuple[int, str]]:
        """The index and word of each token from here on that is in no further brackets."""
        while at < len(self._tokens):
            yield at, self._tokens[at].upper()
            at = self._closing.get(at, at) + 1

    def _tables_of(self, select: int | None) -> list[_Table]:
        tables: list[_Table] = []
        in_from, join, previous = False, "", ""
        for at, word in self._outermost(select + 1) if select is not None else ():
            if word in (")", ";", "SELECT") or (in_from and word in _AFTER_TABLES):
                break
            in_from = in_from or (word == "FROM" and previous != "DISTINCT")
            if word in ("LEFT", "RIGHT", "FULL", "OUTER") and self._word(at + 1) != "(":
                join = join or word
            if in_from and word in ("FROM", ",", "JOIN", "APPLY") and previous != "DISTINCT":
                # An outer join makes NULL of a column, whatever its expression would give.
                if join in ("RIGHT", "FULL"):
                    tables = [replace(each, select=None) for each in tables]
                table = self._table(at + 1, select)
                tables.append(table if join in ("", "RIGHT") else replace(table, select=None))
                join = ""
            previous = word
        return tables

    def _word(self, at: int) -> str:
        return self._tokens[at].upper() if at < len(self._tokens) else ";"

    def _table(self, start: int, outer: int | None) -> _Table:
        at = start = start + (self._word(start) == "LATERAL")
        while self._word(at + 1) == ".":
            at += 2
        name = name_of(self._tokens[at], self._dialect).lower() if self._word(at) != ";" else ""
        bracket = at if at in self._closing else self._defined(name, at) if at == start else None
        select = None if bracket is None else self._query(bracket)
        if select is not None and outer is not None and bracket == at:
            self._outer[select] = outer
        at = self._closing.get(at, at) + 1
        at += self._word(at) == "AS"
        if self._word(at) not in _AFTER_TABLES | _JOIN_WORDS and self._tokens[at].type in NAMES:
            name, at = name_of(self._tokens[at], self._dialect).lower(), at + 1
        is_renamed = self._word(at) in ("(", "PIVOT", "UNPIVOT")
        return _Table(name, start, None if is_renamed else select)

    def _defined(self, name: str, at: int) -> int | None:
        """The bracket of the query that a WITH of this statement has given the name."""
        named = [b for b, each in self._common.items() if each == name]
        for bracket in reversed([b for b in named if self._closing.get(b, at) < at]):
            for reached, word in self._outermost(bracket):
                if word in (")", ";") and reached < at:
                    break
                if reached >= at or self._closing.get(reached, 0) > at:
                    return bracket
        return None

    def _query(self, bracket: int) -> int | None:
        selects = []
        for at, word in self._outermost(bracket + 1):
            if word == ")":
                break
            if word in _RESHAPING:
                return None
            selects += [at] * (word == "SELECT")
        return selects[0] if len(selects) == 1 else None
