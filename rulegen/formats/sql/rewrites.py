"""A parsed expression in few forms: names looked up, constants worked out, spellings undone.

Beside the grammar's constructs, these come out:

    read        a cast or a guarded read, whose detail is a Kind
    named       another column's expression or a LET, whose detail is a Definition
    suffixed    text with the dialect's `text_suffix` after it
    scaled      a whole number, which is to be divided by its detail
    nullif      a value, and then those that count as NULL
    coalesce, days, substring, and a call of a model's Function, or of CEIL, LEAST or GREATEST
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import reduce

from rulegen.formats.sql.constants import EXACT_TYPE, calculated, cast_to_kind, cast_to_type
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.nodes import Literal, Node
from rulegen.formats.sql.patterns import may_be_spelt, unspell
from rulegen.formats.sql.shapes import Shape, Variant, is_plain, variant
from rulegen.formats.sql.syntax import COALESCING, CONDITIONS
from rulegen.model import Kind, Place

_CASTS = {
    "double": Kind.NUMBER,
    "text": Kind.CATEGORY,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    **dict.fromkeys(("timestamp", "datetime", "datetime2", "timestamp_ntz"), Kind.TIMESTAMP),
}
_GUARDS = ("cast", "conjunction")  # An export has the same of these in every test of a column.
_CALLS = {"abs": "ABS", "floor": "FLOOR", "ceil": "CEIL", "ceiling": "CEIL"}


@dataclass(frozen=True, eq=False)
class Definition:
    """An expression with a name. `kind` is what rulegen's comment says of it."""

    name: str
    node: Node
    kind: Kind | None = None


class Rewriter:
    """Rewrites one expression. `look_up` gives what a column or a labelled part stands for."""

    def __init__(self, dialect: Dialect, look_up: Callable[[Node], Node], scope: object) -> None:
        self._dialect, self._look_up, self._scope = dialect, look_up, scope
        self._done: dict[int, tuple[Node, Node]] = {}  # Tests, and the subject of a CASE, recur.
        self._emitted: dict[Node, Node] = {}
        self._shapes: dict[Shape, Shape | None] = {}

    def __call__(self, node: Node) -> Node:
        if done := self._done.get(id(node)):
            return done[1]
        if isinstance(node, Variant):
            self._done[id(node)] = done = node, self._variant(node)
            return done[1]
        match node.kind:
            case "constant":
                return node
            case "column" | "labelled":
                return self._look_up(node)
            case "opaque":
                return node.becomes("opaque", (*node.detail, self._scope))
        found = self._emitted.get(node) if node.kind in _GUARDS else None
        if found is None and (found := self._as_emitted(node)) and node.kind in _GUARDS:
            self._emitted[node] = found
        if found is None:
            found = self._usual(node.becomes(node.kind, node.detail, *map(self, node.parts)))
        self._done[id(node)] = node, found
        return found

    def _variant(self, test: Variant) -> Node:
        if (parsed := test.shape) not in self._shapes:
            # One of its own, or the variants would keep all that this one has seen alive.
            rewrite = Rewriter(self._dialect, self._look_up, self._scope)
            shape = Shape(self(parsed.first), lambda token: rewrite(parsed.read(token)))
            self._shapes[parsed] = shape if is_plain(shape.first) else None
        found = self._shapes[parsed]
        return variant(found, test.detail, test.token) if found else self(test.opened())

    def _spelt(self, spelling: str | None, node: Node) -> list[Node]:
        return [*map(self, unspell(spelling, node, self._dialect))]

    def _as_emitted(self, node: Node) -> Node | None:
        """What a node stands for, if it has one of the spellings that are exact on this engine."""
        dialect = self._dialect
        if not may_be_spelt(node, dialect):
            return None
        reads = [
            (Kind.NUMBER, dialect.double),
            *dialect.reads.items(),
            *dialect.other_reads.items(),
        ]
        for kind, spelling in (*reads, (Kind.TIMESTAMP, dialect.instant)):
            for inner in self._spelt(spelling, node):
                found = self._read(node, kind, inner)
                if kind is not Kind.CATEGORY:
                    return found
                found = self._usual(node.becomes("collate", "binary", found))
                return self._suffixed(node, found) if dialect.text_suffix else found
        for inner in self._spelt(dialect.lent_read, node):
            return self._read(node, Kind.CATEGORY, inner)
        for inner in self._spelt(dialect.nan_guard if node.kind == "case" else None, node):
            return inner
        for inner in self._spelt(dialect.functions["FLOOR"], node):
            floor = node.becomes("call", "FLOOR", inner)
            return self._read(node, Kind.NUMBER, floor) if node.kind != "call" else floor
        for spelling in dialect.day_counts:
            if ends := unspell(spelling, node, dialect):
                return node.becomes("days", dialect.mixes_types, *map(self._day, ends))
        return self._emitted_test(node) or self._emitted_case(node)

    def _day(self, node: Node) -> Node:
        for inner in self._spelt(self._dialect.functions["DATE"], node):
            return self._read(node, Kind.DATE, inner)
        return self(node)

    def _emitted_test(self, node: Node) -> Node | None:
        dialect = self._dialect
        if any(unspell(each, node, dialect) for each in dialect.infinity_tests.values()):
            # The test beside it decides, since rules read such text as a number.
            return node.constant(False, "boolean")
        for inner in self._spelt(dialect.number_test, node):
            return node.becomes("number_test", None, self._read(node, Kind.NUMBER, inner))
        for truth, spelling in (*dialect.truth_tests.items(), *dialect.other_truth_tests.items()):
            for inner in unspell(spelling, node, dialect):
                if inner.kind == "column":
                    read = self._read(node, Kind.BOOLEAN, self(inner))
                    return node.becomes("comparison", "=", read, node.constant(truth, "boolean"))
        for place in Place:
            match self._spelt(dialect.functions[place], node):
                case [subject, Node("constant", Literal(str() as text)) as part, *length] if text:
                    if all(each.detail == Literal(len(text), "integer") for each in length):
                        return node.becomes("substring", place, subject, part)
        return None

    def _emitted_case(self, node: Node) -> Node | None:
        """The CASEs that rulegen writes around a column, or around LEAST or GREATEST."""
        match node:
            case Node("case", _, (Node(_, None, (Node("among", True, (one, *listed)), same)),)):
                return self._without(node, one, listed, same)
            case Node(
                "case", _, (Node(_, None, (Node("comparison", "!=", (one, *listed)), same)),)
            ):
                return self._without(node, one, listed, same) if one != same else None
            case Node("case", _, (Node(_, None, (Node("conjunction", _, tests), same)),)) if all(
                test.detail == "!=" and test.parts[0] == same for test in tests
            ):
                return self._without(node, same, [test.parts[1] for test in tests], same)
            case Node("case", _, (Node(_, None, (test, Node("call", name, arguments))),)):
                guards = test.parts if test.kind == "conjunction" else (test,)
                null = node.constant(None, "null")
                is_guarded = {*guards} <= {
                    node.becomes("is", (True, False), x, null) for x in arguments
                }
                if name in ("least", "greatest") and is_guarded:
                    guarded = {self(guard.parts[0]) for guard in guards}
                    given = [*map(self, arguments)]
                    if all(
                        x in guarded or (x.kind, x) == ("constant", x) != ("constant", null)
                        for x in given
                    ):
                        return node.becomes("call", "MIN" if name == "least" else "MAX", *given)
            case Node(
                "case", _, (Node(_, _, (Node(_, "=", (Node("call", "quote", (of,)), _)), _)), *_)
            ):
                # It gives a number for that number's own text, and so changes nothing.
                *whens, default = node.parts
                read = self(default.parts[1])
                quoted = whens[0].parts[0].parts[0] if whens else None
                for when in whens:
                    value = getattr(self(when.parts[1]).detail, "value", None)
                    text = node.constant(f"'{value!r}'", "string")
                    if quoted is None or when.parts[0] != node.becomes(
                        "comparison", "=", quoted, text
                    ):
                        return None
                return read if default.detail and read.parts == (self(of),) else None
        return None

    def _without(self, node: Node, tested: Node, listed: list[Node], given: Node) -> Node | None:
        """CASE WHEN x NOT IN (...) THEN x END. The second x may lack the first one's suffix."""
        tested, given, listed = self(tested), self(given), [*map(self, listed)]
        if tested == given:
            return node.becomes("nullif", None, tested, *listed)
        if tested.kind != "suffixed" or tested.parts[0].parts != given.parts or not given.parts:
            return None
        suffix, texts = self._dialect.text_suffix, [each.detail for each in listed]
        if not all(
            isinstance(each, Literal) and str(each.value).endswith(suffix) for each in texts
        ):
            return None
        bare = (node.constant(each.value.removesuffix(suffix), "string") for each in texts)
        return node.becomes("nullif", None, given, *bare)

    def _read(self, node: Node, kind: Kind, inner: Node) -> Node:
        if kind is Kind.DATE and inner.detail == Literal("now", "string"):
            return node.becomes("opaque", ("current_date", None, self._scope))
        if inner.kind == "constant" and (literal := cast_to_kind(inner.detail, kind)):
            return node.becomes("constant", literal)
        if inner.kind in CONDITIONS and kind is Kind.BOOLEAN:
            return inner
        inner = self._counted(inner) if kind is Kind.NUMBER else inner
        cast = _on_each_result(inner, lambda result: self._read(node, kind, result))
        return cast or node.becomes("read", kind, inner)

    def _suffixed(self, node: Node, text: Node) -> Node:
        match text:
            case Node("constant", Literal(str() as value) as literal):
                suffixed = replace(literal, value=value + self._dialect.text_suffix)
                return node.becomes("constant", suffixed)
        return node.becomes("suffixed", None, text)

    def _counted(self, node: Node) -> Node:
        """A condition as the 1 or 0 that it is in arithmetic."""
        if node.kind not in CONDITIONS:
            return node
        one, zero = (node.constant(number, "integer") for number in (1, 0))
        return node.as_case((node, one), (node.becomes("negated", "NOT", node), zero))

    def _usual(self, node: Node) -> Node:
        """The usual form of a node whose parts are in theirs."""
        dialect = self._dialect
        if node.kind in CONDITIONS:
            return node
        match node:
            case Node("cast", name, (inner,)):
                return self._cast(node, name, inner)
            case Node("call", name, arguments):
                return self._call(node, name, arguments)
            case Node("convert", "utf8mb4", (inner,)):
                return self._read(node, Kind.CATEGORY, inner)
            case Node("collate", name, (Node("constant", Literal(str()) as literal),)):
                return node.becomes("constant", replace(literal, collation=name))
            case Node("signed", sign, (Node("constant", Literal(value) as literal),)):
                if literal.is_number:
                    return node.constant(-value if sign == "-" else value, literal.type)
            case Node("signed", "-", (Node("call", "GREATEST", (Node("signed", "-", (x,)), y)),)):
                # How rulegen writes an upper bound where LEAST would pass over NaN.
                return node.becomes("call", "LEAST", x, self._usual(y.becomes("signed", "-", y)))
            case Node("sum", ("+",), (text, Node("constant", Literal(str() as end)))) if (
                end == dialect.text_suffix != ""
            ):
                return self._suffixed(node, text)
            case Node("sum" | "product", signs, parts):
                if all(part.kind == "constant" for part in parts):
                    found = reduce(
                        lambda x, step: x and calculated(x, step[0], step[1].detail, dialect),
                        zip(signs, parts[1:], strict=True),
                        parts[0].detail,
                    )
                    return node.becomes("constant", found) if found else node
                node = replace(node, parts=tuple(map(self._counted, parts)))
                return _in_whole_numbers(node) or node
        return node

    def _cast(self, node: Node, name: str, inner: Node) -> Node:
        dialect = self._dialect
        kind = _CASTS.get("double" if name in dialect.other_doubles else name)
        # SQLite has no date or boolean type, and would cast to a number.
        if kind and (kind is Kind.NUMBER or kind not in dialect.lax_kinds):
            return self._read(node, kind, inner)
        if inner.kind == "constant" and (cast := cast_to_type(inner.detail, name, dialect)):
            return node.becomes("constant", cast)
        inner = self._counted(inner) if EXACT_TYPE.fullmatch(name) else inner
        found = _on_each_result(inner, lambda result: self._cast(node, name, result))
        return found or node.becomes("cast", name, inner)

    def _call(self, node: Node, name: str, arguments: tuple[Node, ...]) -> Node:
        dialect, null = self._dialect, Literal(None, "null")
        match name, arguments:
            case _, (Node("constant", Literal(int() as code)),) if f"{name}({{}})" == (
                dialect.character.lower()
            ):
                # Past ASCII, some engines give a byte instead of a character.
                if 0 < code < (0xD800 if dialect.strings == "function" else 0x80):
                    return node.constant(chr(code), "string")
            case "date", (inner,):
                return self._read(node, Kind.DATE, inner)
            case "isnull", (inner,):
                return node.becomes("is", (False, False), inner, node.becomes("constant", null))
            case "nullif", (inner, other):
                return inner if other.detail == null else node.becomes("nullif", None, inner, other)
            case _, (_, _, *_) if name in COALESCING:
                first, *rest = [each for each in arguments if each.detail != null] or arguments[:1]
                if not rest or all(each.kind == "constant" for each in (first, *rest)):
                    return first
                # ISNULL would cut its constant to the length of the results.
                filled = name != "isnull" and _on_each_result(
                    first, lambda result: self._call(node, name, (result, *rest))
                )
                return filled or node.becomes("coalesce", name, first, *rest)
            case _, (_,) if name in _CALLS:
                return node.becomes("call", _CALLS[name], *arguments)
            case _, (_, _, *_) if name.upper() in dialect.extremes:
                names = ("LEAST", "GREATEST") if dialect.extremes_skip_null else ("MIN", "MAX")
                return node.becomes("call", names[dialect.extremes.index(name.upper())], *arguments)
        return node


def _in_whole_numbers(total: Node) -> Node | None:
    """A sum of CASEs of decimal constants, which doubles add exactly once they are made whole."""
    leaves, waiting = [], [total]
    while waiting:
        match waiting.pop():
            case Node("sum", signs, parts) if {*signs} <= {"+", "-"}:
                waiting += parts
            case Node("case", _, whens):
                waiting += (when.parts[1] for when in whens)
            case Node("constant", Literal(_, "integer" | "decimal" | "null") as literal):
                leaves.append(Decimal(repr(literal.value or 0)))
            case _:
                return None
    scale = next(
        (10**n for n in range(7) if not any(x * 10**n != int(x * 10**n) for x in leaves)), 1
    )

    def scaled(node: Node) -> Node:
        if node.kind == "when":
            return replace(node, parts=(node.parts[0], scaled(node.parts[1])))
        if node.kind == "constant" and node.detail.is_number:
            return node.constant(int(Decimal(repr(node.detail.value)) * scale), "integer")
        return replace(node, parts=tuple(map(scaled, node.parts)))

    return total.becomes("scaled", scale, scaled(total)) if scale > 1 else None


def _on_each_result(case: Node, change: Callable[[Node], Node]) -> Node | None:
    """A CASE of constants with a cast or a COALESCE done on each, if that leaves constants."""
    if case.kind != "case":
        return None
    whens = []
    for when in with_else(case):
        test, result = when.parts
        changed = change(result) if result.kind in ("constant", "case") else result.becomes("")
        if changed.kind not in ("constant", "case"):
            return None
        whens.append(replace(when, parts=(test, changed)))
    return replace(case, parts=tuple(whens))


def with_else(case: Node) -> tuple[Node, ...]:
    """The WHENs of a CASE and its ELSE, which gives NULL unless it is written."""
    if case.parts[-1].detail == "else":
        return case.parts
    return *case.parts, *case.as_case((None, case.constant(None, "null"))).parts
