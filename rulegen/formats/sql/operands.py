"""What stands either side of a comparison: a constant, a column read in some way, or a sum."""

import re
from dataclasses import dataclass, replace
from typing import Any

from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.literals import SCALE
from rulegen.formats.sql.syntax import COALESCING, Node, unspell
from rulegen.formats.sql.tokens import Refusal
from rulegen.model import Kind

_CASTS = {
    "double": Kind.NUMBER,
    "text": Kind.CATEGORY,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
    **dict.fromkeys(("timestamp", "datetime", "datetime2", "timestamp_ntz"), Kind.TIMESTAMP),
}
_EXACT_TYPE = re.compile(r"(?:(?:tiny|small|big)?int|integer)|(numeric|decimal)( \d+)?( \d+)?")
_TEXT_TYPE = re.compile(r"(?:n?varchar|character varying) (\d+)|bpchar")
NUMBER_TEXT = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]+)?")
_CONSTRUCTS = {
    "array": "an array",
    "case": "a CASE inside another expression",
    "like": "LIKE",
    "product": "this multiplication, division or remainder",
    "sum": "this arithmetic",
    "signed": "this sign",
    "convert": "CONVERT to another character set",
    "collate": "COLLATE on anything but text",
}


@dataclass(frozen=True, slots=True)
class Constant:
    """A value as SQL wrote it; `kind` is the type that a cast gave it."""

    node: Node
    value: Any
    kind: Kind | None = None
    collation: str | None = None

    @property
    def is_number(self) -> bool:
        return type(self.value) in (int, float)


@dataclass(frozen=True, slots=True)
class Read:
    """A column, with the values that NULLIF takes out and the one that COALESCE puts in."""

    node: Node
    kind: Kind | None = None
    collation: str | None = None
    suffix: str = ""
    nulled: tuple[Constant, ...] = ()
    fill: Constant | None = None


@dataclass(frozen=True, slots=True)
class Sum:
    """Coefficients times doubles, added in order, and then held between any bounds.

    `if_null` is what it gives where a column is NULL, which some engines' bounds skip.
    """

    node: Node
    intercept: float | None
    terms: tuple[tuple[float, Read], ...]
    low: float | None = None
    high: float | None = None
    if_null: float | None = None

    @property
    def is_bounded(self) -> bool:
        return (self.low, self.high) != (None, None)

    def negated(self) -> Sum:
        intercept, low, high, if_null = (
            None if each is None else 0.0 - each
            for each in (self.intercept, self.high, self.low, self.if_null)
        )
        terms = tuple((-coefficient, read) for coefficient, read in self.terms)
        return Sum(self.node, intercept, terms, low, high, if_null)


Operand = Constant | Read | Sum


def unsupported(node: Node) -> Refusal:
    """The refusal of a construct, by its name."""
    if node.kind == "call":
        name = f"the function {node.detail.upper()}"
    elif node.kind == "cast":
        name = "INTERVAL" if node.detail == "interval" else f"this cast to {node.detail.upper()}"
    else:
        name = _CONSTRUCTS.get(node.kind, "a condition used as a value")
    return node.refusal(f"{name} cannot become a rule")


def operand(node: Node, dialect: Dialect) -> Operand:
    """What a node stands for, or a refusal."""
    if node.kind == "constant":
        return Constant(node, node.detail)
    if node.kind == "column":
        return Read(node)
    found = _as_emitted(node, dialect)
    if found is None and node.kind in _READERS:
        found = _READERS[node.kind](node, dialect)
    if found is None:
        raise unsupported(node)
    return found


def _as_emitted(node: Node, dialect: Dialect) -> Operand | None:
    """An operand in one of the spellings that make it exact on this engine."""
    if inner := unspell(dialect.nan_guard, node, dialect):
        found = operand(inner, dialect)
        is_double = isinstance(found, Sum) or found.kind is Kind.NUMBER
        return found if is_double else _nulling(found, node.parts[1:], dialect)
    if dialect.lent_read and (inner := unspell(dialect.lent_read, node, dialect)):
        return _typed(operand(inner, dialect), Kind.CATEGORY, node)
    reads = (*dialect.reads.items(), *dialect.other_reads.items())
    for kind, spelling in ((Kind.NUMBER, dialect.double), *reads):
        if inner := unspell(spelling, node, dialect):
            found = _typed(operand(inner, dialect), kind, node)
            if kind is Kind.CATEGORY and isinstance(found, Read):
                return replace(found, collation="binary", suffix=dialect.text_suffix)
            return replace(found, collation="binary") if kind is Kind.CATEGORY else found
    return None


def _typed(found: Operand, kind: Kind, node: Node) -> Constant | Read:
    if isinstance(found, Sum) or found.kind not in (None, kind):
        raise unsupported(node)
    if isinstance(found, Constant) and found.value is not None:
        if kind is Kind.NUMBER and found.is_number:
            return replace(found, value=float(found.value), kind=kind)
        if not isinstance(found.value, bool if kind is Kind.BOOLEAN else str):
            raise unsupported(node)
    if isinstance(found, Read) and kind is Kind.NUMBER:  # A word is no number in any case.
        found = replace(found, nulled=tuple(each for each in found.nulled if not _is_word(each)))
    return replace(found, kind=kind)


def _is_word(constant: Constant) -> bool:
    return isinstance(constant.value, str) and not NUMBER_TEXT.fullmatch(constant.value)


def _cast(node: Node, dialect: Dialect) -> Operand | None:
    found = operand(node.parts[0], dialect)
    if node.detail == "bit" and isinstance(found, Constant) and found.value in (0, 1):
        return replace(found, value=bool(found.value))
    kind = _CASTS.get(node.detail)
    if kind is None:
        return _unchanged_by_cast(found, node.detail, dialect)
    # SQLite has no date or boolean type, and would cast to a number.
    if kind is not Kind.NUMBER and kind in dialect.lax_kinds:
        return None
    return _typed(found, kind, node)


def _unchanged_by_cast(found: Operand, name: str, dialect: Dialect) -> Operand | None:
    """The operand, if a cast to this type neither rounds nor cuts it."""
    exact, text = _EXACT_TYPE.fullmatch(name), _TEXT_TYPE.fullmatch(name)
    keeps_fraction = exact and exact[1] and not exact[2] and dialect.exact_numeric
    if not isinstance(found, Constant):
        return found if keeps_fraction and isinstance(found, Read) and not found.kind else None
    value = found.value
    if value is None:
        return found
    if text and isinstance(value, str):
        return found if value == (value[: int(text[1])] if text[1] else value.rstrip()) else None
    if not exact or isinstance(value, bool) or _is_word(found):
        return None
    if isinstance(value, str):
        value = float(value) if "." in value else int(value)
    if not keeps_fraction and round(value, int(exact[3] or 0)) != value:
        return None
    return Constant(found.node, value if exact[1] else int(value))


def _collate(node: Node, dialect: Dialect) -> Operand | None:
    found = _typed(operand(node.parts[0], dialect), Kind.CATEGORY, node)
    return replace(found, collation=node.detail)


def _convert(node: Node, dialect: Dialect) -> Operand | None:
    if node.detail != "utf8mb4":
        return None
    return _typed(operand(node.parts[0], dialect), Kind.CATEGORY, node)


def _call(node: Node, dialect: Dialect) -> Operand | None:
    if (code := unspell(dialect.character, node, dialect)) and type(code.detail) is int:
        # Past ASCII, some engines give a byte instead of a character.
        is_character = 0 < code.detail < (0xD800 if dialect.strings == "function" else 0x80)
        return Constant(node, chr(code.detail)) if is_character else None
    if node.detail == "date" and len(node.parts) == 1:
        return _cast(node, dialect)
    if node.detail == "nullif" and len(node.parts) == 2:
        read, other = (operand(part, dialect) for part in node.parts)
        is_null = isinstance(other, Constant) and other.value is None
        return read if is_null else _nulling(read, node.parts[1:], dialect)
    if node.detail.upper() in dialect.extremes and len(node.parts) == 2:
        return _bounded(node, dialect)
    if node.detail not in COALESCING:
        return None
    match [operand(part, dialect) for part in node.parts]:
        case Read() as read, Constant() as fill:
            return read if read.fill or fill.value is None else replace(read, fill=fill)
        case Constant() as first, Constant() as fill:
            return fill if first.value is None else first
    raise node.refusal(f"{node.detail.upper()} can become a rule only of a column and a constant")


def _bounded(node: Node, dialect: Dialect) -> Sum | None:
    match [operand(part, dialect) for part in node.parts]:
        case (Sum() as total, Constant() as bound) | (Constant() as bound, Sum() as total) if (
            bound.is_number
        ):
            value, is_low = float(bound.value), node.detail.upper() == dialect.extremes[1]
        case _:
            return None
    if (total.low if is_low else total.high) is not None:
        return None
    if dialect.extremes_skip_null and total.if_null is None:
        total = replace(total, if_null=value)
    return replace(total, low=value) if is_low else replace(total, high=value)


def _nulling(read: Operand, values: tuple[Node, ...], dialect: Dialect) -> Read | None:
    nulled = [operand(value, dialect) for value in values]
    constants = [each for each in nulled if isinstance(each, Constant) and each.value is not None]
    if not isinstance(read, Read) or read.fill or not nulled or len(constants) < len(nulled):
        return None
    return replace(read, nulled=(*read.nulled, *constants))


def _case(node: Node, dialect: Dialect) -> Operand | None:
    """The two CASEs that rulegen writes around a column."""
    first, second = node.parts[:2]
    if (first.kind, first.detail, node.detail) == ("call", "quote", (True, True)):
        # It gives a number for that number's own text, and so changes nothing.
        *listed, read = (operand(part, dialect) for part in node.parts[1:])
        values = [each.value if isinstance(each, Constant) else None for each in listed]
        is_same = values[::2] == [f"'{value!r}'" for value in values[1::2]]
        return read if is_same and first.parts == (read.node,) else None
    lists_markers = len(node.parts) == 2 and (first.kind, first.detail) == ("among", True)
    if lists_markers and first.parts[0] == second:
        return _nulling(operand(second, dialect), first.parts[1:], dialect)
    return None


def _signed(node: Node, dialect: Dialect) -> Operand | None:
    found, sign = operand(node.parts[0], dialect), -1 if node.detail == "-" else 1
    if isinstance(found, Constant):
        return replace(found, node=node, value=sign * found.value) if found.is_number else None
    if isinstance(found, Sum):
        return found.negated() if sign < 0 else found
    return Sum(node, None, ((float(sign), _double(found)),))


def _double(read: Read) -> Read:
    if read.kind is not Kind.NUMBER:
        raise read.node.refusal(
            "arithmetic cannot become a rule, as it depends on the column's type;"
            " cast each column to a double first"
        )
    return read


def _product(node: Node, dialect: Dialect) -> Operand | None:
    if len(node.parts) != 2:
        return None
    left, right = (operand(part, dialect) for part in node.parts)
    match node.detail[0], left, right:
        case "/", Constant(value=float(value)), Constant(value=scale) if scale == SCALE:
            return Constant(node, value / SCALE)
        case ("*", Constant() as factor, Read() as read) | (
            "*",
            Read() as read,
            Constant() as factor,
        ):
            if factor.is_number:
                return Sum(node, None, ((float(factor.value), _double(read)),))
    return None


def _sum(node: Node, dialect: Dialect) -> Operand | None:
    parts = [operand(part, dialect) for part in node.parts]
    texts = [p.value for p in parts if isinstance(p, Constant) and not p.collation]
    is_text = len(texts) == len(parts) and all(isinstance(text, str) for text in texts)
    if is_text and set(node.detail) == {dialect.concatenation}:
        return Constant(node, "".join(texts))
    if "||" in node.detail:
        raise node.refusal("|| cannot become a rule")
    if any(isinstance(part, Sum) and part.is_bounded for part in parts):
        return None
    intercept, terms = None, []
    for place, (operator, part) in enumerate(zip(("+", *node.detail), parts, strict=True)):
        sign = -1.0 if operator == "-" else 1.0
        if isinstance(part, Read):
            terms.append((sign, _double(part)))
        elif isinstance(part, Sum) and len(part.terms) == 1 and part.intercept is None:
            terms.append((sign * part.terms[0][0], part.terms[0][1]))
        # Only the first two summands can change places without changing a rounding.
        elif isinstance(part, Constant) and part.is_number and intercept is None and place < 2:
            intercept = sign * part.value
        else:
            return None
    return Sum(node, intercept, tuple(terms))


_READERS = {
    "call": _call,
    "case": _case,
    "cast": _cast,
    "collate": _collate,
    "convert": _convert,
    "product": _product,
    "signed": _signed,
    "sum": _sum,
}
