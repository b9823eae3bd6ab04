"""The names in imported SQL: columns, parts that the caller must supply, and named values."""

import logging
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from itertools import count

from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.inference import Kinds
from rulegen.formats.sql.literals import UNWRITABLE
from rulegen.formats.sql.nodes import Node
from rulegen.formats.sql.scopes import Column
from rulegen.formats.sql.tokens import Refusal
from rulegen.model import Comments, Input, Kind, Let
from rulegen.phrases import listing

log = logging.getLogger("rulegen")

SUPPLIED = "The caller supplies this, as the SQL computes it:"

_LONGEST_NAME = 40  # Every engine holds such a name, and a rule with it still reads well.
_WORDS = {
    **{"+": "plus", "-": "minus", "*": "times", "/": "per", "%": "mod", "=": "is", "<>": "is_not"},
    **{"!=": "is_not", "<": "below", "<=": "up_to", ">": "above", ">=": "from", "?": "parameter"},
}


def name_for(sql: str) -> str:
    """A name made of an expression's words.

    >>> name_for("UPPER(a.home)"), name_for("{{ var('limit') }}"), name_for("a.debt / a.income")
    ('upper_home', 'limit', 'debt_per_income')
    """
    sql = re.sub(r"(?i)\{\{\s*var\(|\(\s*\*|->|%(?=')|(?<=')%|\b[^\W\d]\w*\.", " ", sql[:500])
    words = re.findall(r"[^\W_]+|<>|[<>!]=|[-+*/%=<>?]", re.sub(r"(?is)\(\s*select\b", " ", sql))
    name = ""
    for word in (_WORDS.get(each, each.lower()) for each in words):
        if name and len(name) + len(word) >= _LONGEST_NAME:
            break
        name = f"{name}_{word}" if name else word[:_LONGEST_NAME]
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")


def comment_lines(text: str) -> list[str]:
    return [line.strip() for line in UNWRITABLE.sub("\ufffd", text).splitlines() if line.strip()]


def column_names(columns: Iterable[Column]) -> dict[Column, str]:
    """Each column's own name or, where two tables have it, that with its table's."""
    columns = list(columns)
    uses, names, taken = Counter(column.name for column in columns), {}, set[str]()
    for column in columns:
        name, table = column.name, column.table[0]
        names[column] = _free(f"{table}.{name}" if uses[name] > 1 and table else name, taken)
    return names


def _free(name: str, taken: set[str], folds: bool = False) -> str:
    options = (name if number == 1 else f"{name}_{number}" for number in count(1))
    found = next(each for each in options if (each.lower() if folds else each) not in taken)
    taken.add(found.lower() if folds else found)
    return found


class Names:
    """All that rules can name, as the SQL comes to need it.

    `declared` starts with the inputs and named values of rulegen's comment, and `lists` has those
    of them that were lists of rules.
    """

    def __init__(
        self,
        text: str,
        columns: Mapping[Column, str],
        kinds: Kinds,
        declared: Mapping[str, Input],
        lists: Container[str],
    ) -> None:
        self._text, self._columns, self._kinds = text, columns, kinds
        self.declared, self.lists = dict(declared), lists
        self.lets: dict[str, Let] = {}
        self.supplied: dict[str, Refusal] = {}
        self.unmarked: dict[str, Node] = {}
        self.assumed_exact: dict[str, None] = {}
        self.at_midnight: dict[str, Node] = {}
        self._guessed: list[str] = []
        self._supplied: dict[tuple[Node, Kind], str] = {}
        self._taken = {name.lower() for name in (*columns.values(), *declared)}

    def column(self, node: Node) -> Input:
        name = self._columns[node.detail]
        if name not in self.declared:
            self._declare(name, self._kinds.of(node), node)
            self._guessed += [name] * self._kinds.is_doubtful(node)
            self.at_midnight |= {name: node} if self._kinds.meets_midnight(node) else {}
        return self.declared[name]

    def _declare(self, name: str, kind: Kind, node: Node, *comments: str) -> None:
        """Only NULL is missing in SQL."""
        declared = Input(name, kind, keeps_blank=kind is Kind.CATEGORY, line=node.token.line)
        self.declared[name] = replace(declared, comments=Comments(comments))

    def supply(self, node: Node, kind: Kind, why: Refusal, name: str | None = None) -> str:
        """The input that stands for a part which rules cannot compute."""
        if (node, kind) not in self._supplied:
            text = node.text(self._text)
            name = self._supplied[node, kind] = self.new(name or name_for(text))
            self._declare(name, kind, node, SUPPLIED, *(f"  {x}" for x in comment_lines(text)))
            self.supplied[name] = why
        return self._supplied[node, kind]

    def new(self, wanted: str) -> str:
        return _free(wanted, self._taken, folds=True)

    def define(self, let: Let, kind: Kind) -> None:
        self.lets[let.name] = let
        self.declared[let.name] = Input(let.name, kind, keeps_blank=kind is Kind.CATEGORY)

    def without_markers(self) -> dict[str, Input]:
        """The inputs whose markers the SQL does not always skip, with those as ordinary values."""
        found = {}
        for name, node in self.unmarked.items():
            declared = self.declared[name]
            log.warning(
                "line %s does not treat %s as missing in %r, so the rules now test for that",
                *(node.token.line, " or ".join(map(repr, declared.markers)), name),
            )
            texts = tuple(each for each in declared.missing if each not in declared.markers)
            is_text = declared.kind is Kind.CATEGORY
            found[name] = replace(declared, missing=texts, keeps_blank=is_text)
        return found

    def log_notes(self, used: Container[str], dialect: Dialect) -> None:
        """Say what the caller must supply, and what was taken for granted."""
        for name, why in self.supplied.items():
            if name in used:
                log.warning(f"line {why.token.line}: the caller must supply {name!r}, since {why}")
        for kind in Kind:
            guessed = [n for n in self._guessed if n in used and self.declared[n].kind is kind]
            if guessed:
                log.warning(
                    f"nothing shows the type of {listing([*map(repr, guessed)])}, and {kind} is"
                    ' taken; if that is wrong, give types={"COLUMN": "TYPE"},'
                    " or put text in 'quotes'"
                )
        for name, node in self.at_midnight.items() if dialect.mixes_types else ():
            log.warning(
                f"line {node.token.line}: {dialect.title} compares dates as text, so it differs"
                f" from the rules where {name!r} is stored with 00:00:00"
            )
        if assumed := [repr(name) for name in self.assumed_exact if name in used]:
            log.warning(
                f"arithmetic takes {listing(assumed)} for integers or doubles; for a DECIMAL with"
                ' a fraction, give types={"COLUMN": "decimal"}'
            )
