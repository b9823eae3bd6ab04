"""The kind of each column and expression, from what the SQL does with it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache

from rulegen.formats.sql.constants import DAY, EXACT_TYPE, is_word, moment_in
from rulegen.formats.sql.nodes import NULL, Literal, Node
from rulegen.formats.sql.opaque import CLOCKS
from rulegen.formats.sql.syntax import CONDITIONS
from rulegen.model import Kind
from rulegen.model.conditions import MIRRORED

MOMENTS = (Kind.DATE, Kind.TIMESTAMP)
TESTS = {*CONDITIONS, "substring", "number_test", "variant"}

_WEAK_CLUES = {"ordered", "time", "date name", "result"}
_NUMBER_CALL = re.compile(r"(count|sum|avg|round|len|length|extract|year|month|date_?diff) ?\(")
_TEXT_CALL = re.compile(r"(upper|lower|[lr]?trim|concat|replace|substr|substring|to_char) ?\(")
_EXTREMES = ("MIN", "MAX", "LEAST", "GREATEST")
_CLOCK = re.compile(
    rf"({'|'.join(CLOCKS)}|now|getdate|getutcdate|sysdatetime|curdate|today)(\(\))?"
)
_DATE_NAME = re.compile(
    r"(?i:(^|_)(date|dt|dob|timestamp)(_|$)|_(at|on)$|time$)|[a-z]Date|^Date[A-Z]"
)


def is_today(node: Node) -> bool:
    return node.kind == "opaque" and node.detail[0].rstrip("()") in ("current_date", "curdate")


def _alternatives(node: Node) -> tuple[Node, ...]:
    """The parts of which a node gives one."""
    match node:
        case Node("coalesce", _, parts):
            return parts
        case Node("call", name, parts) if name in _EXTREMES:
            return parts
        case Node("nullif" | "collate" | "suffixed", _, (first, *_)):
            return (first,)
        case Node("case", _, whens):
            return tuple(when.parts[1] for when in whens)
        case Node("named", definition) if definition.kind is None:
            return (definition.node,)
    return ()


class Kinds:
    """What is compared, or given by one CASE, is of one kind, which its clues settle.

    `given` knows the kinds that the user or rulegen's comment states.
    """

    def __init__(
        self, named: Iterable[Node], root: Node, given: Callable[[Node], Kind | None]
    ) -> None:
        self._given = given
        self._parents: dict[Node, Node] = {}
        self._clues: dict[Node, set[str]] = defaultdict(set)
        self._seen: set[Node] = set()
        self._sums: list[Node] = []
        self._fixed = cache(self._fixed_kind)
        for node in (*named, root):
            self._visit(node)
        self._clue(root, "result")
        differences = [total for total in self._sums if self._settle_sum(total)]
        for total in differences:  # Between timestamps lies an interval, which is no number.
            is_number = self._clues_of(total) & {"count", "number", "cast to number"}
            for part in total.parts:
                self._clue(part, "date" if is_number else "timestamp")
            self._clue(total, "count")

    def of(self, node: Node) -> Kind:
        if node.kind == "constant":
            return _literal_kind(node.detail)
        return self._fixed(node) or _kind_from(self._clues_of(node))

    def is_guess(self, node: Node) -> bool:
        return not self._fixed(node) and self._clues_of(node) <= _WEAK_CLUES

    def is_doubtful(self, node: Node) -> bool:
        """Whether its kind is a guess that matters, as it does not to a test for NULL."""
        return self.is_guess(node) and bool(self._clues_of(node) - {"date name"})

    def meets_midnight(self, node: Node) -> bool:
        """Whether it may have a time of day, and is compared with nothing but dates in quotes."""
        return self._clues_of(node) - {"ordered", "date name"} == {"date text", "time"}

    def _fixed_kind(self, node: Node) -> Kind | None:
        match node:
            case Node("read", kind):
                return Kind(kind)
            case Node("named", definition) if definition.kind:
                return Kind(definition.kind)
            case Node("product" | "signed" | "days" | "scaled") | Node(
                "call", "ABS" | "FLOOR" | "CEIL"
            ):
                return Kind.NUMBER
        if node.kind in TESTS:
            return Kind.BOOLEAN
        return self._given(node) or next(filter(None, map(self._fixed, _alternatives(node))), None)

    def _root(self, node: Node) -> Node:
        path = []
        while node in self._parents:
            path.append(node)
            node = self._parents[node]
        self._parents.update(dict.fromkeys(path, node))
        return node

    def _clues_of(self, node: Node) -> set[str]:
        if node.kind == "constant":
            return _literal_clues(node.detail)
        if kind := self._fixed(node):
            return {"count" if kind is Kind.NUMBER else str(kind)}
        return self._clues[self._root(node)]

    def _is_settled(self, node: Node) -> bool:
        """Whether no clue can change its kind."""
        return node.kind == "constant" or node.kind in TESTS or self._fixed(node) is not None

    def _clue(self, node: Node, *clues: str) -> None:
        if not self._is_settled(node):
            self._clues[self._root(node)].update(clues)

    def _alike(self, one: Node, other: Node) -> None:
        if self._is_settled(other):
            if not self._is_settled(one):
                self._clue(one, *self._clues_of(other))
        elif self._is_settled(one):
            self._clue(other, *self._clues_of(one))
        elif (root := self._root(one)) != (joined := self._root(other)):
            self._clues[root] |= self._clues.pop(joined, set())
            self._parents[joined] = root

    def _compared(self, left: Node, sign: str, right: Node) -> None:
        for one, how, other in ((left, sign, right), (right, MIRRORED.get(sign, sign), left)):
            if self._is_settled(one):
                continue
            self._alike(one, other)
            self._clue(one, *["ordered"] * (how in ("<", "<=", ">", ">=")))
            # Only these give a timestamp the answer that its date gets.
            is_day = other.kind == "constant" or self._fixed(other) or is_today(other)
            if not (is_day and how in (">=", "<")) and not is_today(one):
                self._clue(one, "time")

    def _visit(self, node: Node) -> None:
        if node.kind == "variant":  # Its constants give the same clues as those of the first.
            node = node.parts[0]
        if node.kind == "constant" or node in self._seen:
            return
        self._seen.add(node)
        for part in node.parts:
            self._visit(part)
        for part in dict.fromkeys(_alternatives(node)):  # A long list repeats its results.
            self._alike(node, part)
        match node:
            case Node("conjunction" | "disjunction" | "negated", _, tests):
                for test in tests:
                    self._clue(test, "boolean")
            case Node("when", _, (test, _)):
                self._clue(test, "boolean")
            case Node("column", column) if _DATE_NAME.search(column.name):
                self._clue(node, "date name")
            case Node("opaque", (text, *_)) if _CLOCK.fullmatch(text):
                self._clue(node, "date" if is_today(node) else "timestamp")
            case Node("opaque", (text, *_)) if _NUMBER_CALL.match(text) or _TEXT_CALL.match(text):
                self._clue(node, "count" if _NUMBER_CALL.match(text) else "digits")
            case Node("comparison", sign, (left, right)):
                self._compared(left, sign, right)
            case Node("between", _, (subject, low, high)):
                self._compared(subject, ">=", low)
                self._compared(subject, "<=", high)
            case Node("among" | "is", _, (subject, *listed)):
                for other in listed:
                    if other.detail != NULL:
                        self._compared(subject, "=", other)
            case Node("nullif", _, (subject, *listed)):
                for other in listed:  # A word may be taken out of a column that is then cast.
                    if other.kind != "constant" or not is_word(other.detail):
                        self._compared(subject, "=", other)
            case Node("like" | "substring" | "collate", _, (subject, *_)):
                self._clue(subject, "word")
            case Node("read", kind, (inner,)):
                self._clue(inner, f"cast to {kind}")
            case Node("cast", name, (inner,)) if EXACT_TYPE.fullmatch(name):
                self._clue(inner, "cast to number")
                self._clue(node, "count")
            case Node("days", has_fraction, ends):
                for end in ends:
                    self._clue(
                        end, "cast to date", *["time"] * (has_fraction and not is_today(end))
                    )
            case Node("sum"):
                self._sums.append(node)
            case Node("product" | "signed", _, parts) | Node(
                "call", "ABS" | "FLOOR" | "CEIL", parts
            ):
                for part in parts:
                    self._clue(part, "count")
            case Node("call", name) if name in _EXTREMES:
                self._clue(node, "ordered", "time")

    def _settle_sum(self, total: Node) -> bool:
        """It adds numbers, unless it joins texts or has to do with dates. True for date - date."""
        kinds = [self.of(part) for part in total.parts]
        for at, part in enumerate(total.parts):
            if self.is_guess(part):
                kinds[at] = Kind.DATE if "date name" in self._clues_of(part) else Kind.CATEGORY
        has_moment, signs = any(kind in MOMENTS for kind in kinds), {*map(str.upper, total.detail)}
        has_text = any(p.kind == "constant" and is_word(p.detail) for p in total.parts)
        if "||" in signs or (has_text and not has_moment and signs == {"+"}):
            self._clue(total, "word")
        elif not signs <= {"+", "-"}:
            self._clue(total, *["count"] * (signs <= {*"+-&|", "DIV", "MOD", "//"}))
        elif any(part.kind == "fragment" for part in total.parts):
            self._clue(total, "timestamp")
        elif has_moment and total.detail == ("-",) and kinds[1] is not Kind.NUMBER:
            return True
        elif has_moment:
            self._clue(total, "timestamp")
        else:
            for part in (total, *total.parts):
                self._clue(part, "count")
        return False


@lru_cache(4096)  # A long list repeats its constants.
def _literal_kind(literal: Literal) -> Kind:
    return _kind_from(_literal_clues(literal))


def _literal_clues(literal: Literal) -> set[str]:
    if literal.is_number:
        return {"number" if literal.value in (0, 1) else "count"}
    if literal.type in ("boolean", *MOMENTS):
        return {literal.type}
    if literal.type == "string" and moment_in(literal.value):
        return {"date text" if DAY.fullmatch(literal.value) else "timestamp text"}
    return set() if literal.value is None else {"word" if is_word(literal) else "digits"}


def _kind_from(clues: set[str]) -> Kind:
    has_time = bool(clues & {"time", "timestamp", "timestamp text", "cast to timestamp"})
    moment = Kind.TIMESTAMP if has_time else Kind.DATE
    if clues & {"count", "number", "boolean", "cast to boolean"}:
        is_truth = clues & {"boolean", "cast to boolean"} and not clues & {"count", "ordered"}
        return Kind.BOOLEAN if is_truth and "cast to number" not in clues else Kind.NUMBER
    if clues & {"date", "timestamp"}:
        return moment
    if clues & {"word", "category"}:
        return Kind.CATEGORY
    if "cast to number" in clues:
        return Kind.NUMBER
    if clues & {"cast to date", "cast to timestamp"}:
        return moment
    if clues & {"digits", "cast to category"}:
        return Kind.CATEGORY
    if clues & {"date text", "timestamp text"} or clues >= {"date name", "time"}:
        return moment
    return Kind.NUMBER if "ordered" in clues else Kind.CATEGORY
