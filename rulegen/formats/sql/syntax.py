"""A SQL expression as a tree of nodes, which compare equal whatever their spelling and place."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from lark import Token, Tree

from rulegen.formats.parsing import Grammar, Source
from rulegen.formats.sql.dialects import DIALECTS, Dialect, spell
from rulegen.formats.sql.tokens import Refusal, name_of, text_of, tokenise
from rulegen.limits import MAX_NESTING

COALESCING = ("coalesce", "ifnull", "nvl", "isnull")
CHOOSING = ("if", "iif", "iff")

_FUNCTIONS = {*COALESCING, *CHOOSING, "nullif", "quote", "date", "any", "all"}
_AS_LISTS = {(("=",), "any"): False, (("<>",), "all"): True, (("!=",), "all"): True}
_TYPE_SYNONYMS = {
    **dict.fromkeys(("double precision", "float8", "float64"), "double"),
    **dict.fromkeys(("varchar", "string", "character varying", "nvarchar max"), "text"),
    "timestamp without time zone": "timestamp",
}
_CLOCKS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_NO_COLUMNS = {*_CLOCKS, "sysdate", "current_user", "session_user"}
_CONSTRUCTS = {
    "SELECT": "a subquery",
    "EXISTS": "a subquery",
    "OVER": "a window function",
    **dict.fromkeys(("->", "->>"), "a JSON path"),
    "?": "a parameter",
    ":": "a parameter",
    "@": "a variable",
    "~": "a regular expression",
    "AT": "AT TIME ZONE",
    **{word: word for word in ("ILIKE", "RLIKE", "REGEXP", "GLOB", "SIMILAR", "ESCAPE")},
    **{word: word for word in ("INTERVAL", "XOR", "DIV", "MOD", "BINARY", "SYMMETRIC")},
}
_RESPELLINGS = {
    **{"&&": "AND", "||": "OR", "!": "NOT", "ISNULL": "IS NULL", "NOTNULL": "IS NOT NULL"},
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "straight quotes"),
}


def _construct(previous: Token | None, token: Token, fitting: set[str]) -> str | None:
    if token.type == "JINJA":
        return "Jinja cannot become a rule; read the compiled SQL"
    if token.upper() in _RESPELLINGS:
        return f"write {_RESPELLINGS[token.upper()]}"
    if token.type == "COMMA" and "USING" in fitting:
        return "CONVERT to a type cannot become a rule"
    words = (each.upper() for each in (token, previous) if each is not None)
    named = next((_CONSTRUCTS[word] for word in words if word in _CONSTRUCTS), None)
    return named and f"{named} cannot become a rule"


_GRAMMAR = Grammar(
    "sql.lark",
    {
        **{
            word: word
            for word in ("BETWEEN", "CASE", "DISTINCT", "IN", "IS", "NOT", "NULL", "WHEN")
        },
        **dict.fromkeys(("PLUS", "MINUS", "MULTIPLY", "CONCATENATE", "_DOUBLE_COLON"), ""),
        **dict.fromkeys(("CAST", "COLLATE", "CONVERT", "DOT", "LIKE", "LSQB", "TIGHT_NOT"), ""),
        **dict.fromkeys(("NAME", "QUOTED"), "a name"),
        **dict.fromkeys(("STRING", "NUMBER", "TRUE", "FALSE"), "a constant"),
        "COMPARISON": "a comparison",
    },
    _construct,
)


@dataclass(frozen=True, slots=True)
class Node:
    """A construct named as in the grammar, what sets it apart (an operator, say), and its parts.

    A constant has its value as `detail`, and a column its name and then its qualifier.
    """

    kind: str
    detail: Any
    parts: tuple[Node, ...]
    token: Token = field(compare=False)

    def refusal(self, problem: str) -> Refusal:
        return Refusal(self.token, problem)


def parse_expression(source: Source, tokens: Sequence[Token], dialect: Dialect) -> Node:
    """The tree of one expression, given its tokens in `source`."""
    tree = _GRAMMAR.parse(source, tokens=_refusing_functions(tokens, dialect))
    return _node(tree, dialect, tokens[0], 0)


def _refusing_functions(tokens: Sequence[Token], dialect: Dialect) -> Iterator[Token]:
    """The tokens up to an unknown function, whose arguments may have a syntax of their own."""
    spellings = [*dialect.reads.values(), dialect.nan_guard, dialect.character]
    spellings += [dialect.lent_read or "", *dialect.infinity_tests.values()]
    known = {*_FUNCTIONS, *re.findall(r"(\w+)\(", " ".join(spellings).lower())}
    known.update(map(str.lower, dialect.extremes))
    for index, token in enumerate(tokens):
        if token.type == "NAME" and token.lower() not in known:
            is_type = index and tokens[index - 1].type in ("AS", "_DOUBLE_COLON")
            if not is_type and index + 1 < len(tokens) and tokens[index + 1].type == "LPAR":
                name = _CONSTRUCTS.get(token.upper(), f"the function {token.upper()}")
                raise Refusal(token, f"{name} cannot become a rule")
        yield token


def _node(tree: Any, dialect: Dialect, near: Token, depth: int) -> Node:
    if isinstance(tree, Token):
        return Node("constant", _constant(tree, dialect), (), tree)
    kind, children = str(tree.data), tree.children
    if depth > MAX_NESTING:
        raise Refusal(near, f"the expression nests more than {MAX_NESTING} deep")
    if kind == "column":
        return _column(children, dialect)
    token, detail, operands = _take_apart(kind, children, dialect)
    parts = tuple(_node(each, dialect, token or near, depth + 1) for each in operands)
    node = Node(kind.replace("typed_constant", "cast"), detail, parts, token or parts[0].token)
    return _in_usual_form(node)


def _in_usual_form(node: Node) -> Node:
    """IF as a CASE, and as an IN the ANY or ALL that PostgreSQL stores in a view for one."""
    if node.kind == "call" and node.detail in CHOOSING and len(node.parts) == 3:
        return replace(node, kind="case", detail=(False, True))
    if node.kind == "cast" and (array := node.parts[0]).kind == "array":
        return replace(array, parts=tuple(replace(node, parts=(each,)) for each in array.parts))
    if node.kind == "comparison" and (call := node.parts[1]).kind == "call":
        negated = _AS_LISTS.get((node.detail, call.detail))
        if negated is not None and [(p.kind, p.detail) for p in call.parts] == [("array", "array")]:
            return Node("among", negated, (node.parts[0], *call.parts[0].parts), node.token)
    return node


def _take_apart(kind: str, children: list[Any], dialect: Dialect) -> tuple[Any, Any, list[Any]]:
    """A construct's own token if it has one, its detail, and its operands."""
    match kind, children:
        case (("disjunction" | "conjunction"), _):
            return None, None, children
        case (("negated" | "signed"), [operator, operand]):
            return operator, operator.upper(), [operand]
        case (("comparison" | "sum" | "product"), _):
            return children[1], tuple(map(str, children[1::2])), children[::2]
        case "between", [subject, negation, word, low, high]:
            return word, negation is not None, [subject, low, high]
        case "like", [subject, negation, word, pattern]:
            return word, negation is not None, [subject, pattern]
        case "among", [subject, negation, word, listed]:
            return word, negation is not None, [subject, *listed.children]
        case "is", [subject, word, negation, distinct, other]:
            return (
                word,
                ((negation is None) != (distinct is None), bool(distinct)),
                [subject, other],
            )
        case "cast", [operand, Tree(children=words)]:
            name = " ".join(map(str, words)).lower()
            return None, _TYPE_SYNONYMS.get(name, name), [operand]
        case "typed_constant", [name, text]:
            return name, name.lower(), [text]
        case (("collate" | "convert"), [operand, name]):
            return None, name_of(name, dialect).lower(), [operand]
        case (("call" | "array"), [name, arguments]):
            return name, name_of(name, dialect).lower(), arguments.children if arguments else []
    word, subject, *whens, default = children
    operands = [subject, *(each for when in whens for each in when.children[1:]), default]
    shape = (subject is not None, default is not None)
    return word, shape, [each for each in operands if each is not None]


def _column(names: list[Token], dialect: Dialect) -> Node:
    *qualifier, last = names
    if not qualifier and last.lower() in _NO_COLUMNS:
        raise Refusal(last, f"{last.upper()} cannot become a rule: it changes between runs")
    table = name_of(qualifier[-1], dialect).lower() if qualifier else None
    return Node("column", (name_of(last, dialect), table), (), names[0])


def _constant(token: Token, dialect: Dialect) -> str | int | float | bool | None:
    if token.type == "STRING":
        return text_of(token, dialect)
    if token.type != "NUMBER":
        return {"TRUE": True, "FALSE": False, "NULL": None}[token.type]
    if math.isinf(float(token)):
        raise Refusal(token, "this number is too large for a double")
    return int(token.lstrip("0") or 0) if token.isdigit() else float(token)


@cache
def _template(spelling: str, dialect_name: str) -> Node:
    dialect, source = DIALECTS[dialect_name], Source(spell(spelling, "hole"))
    return parse_expression(source, list(tokenise(source.text, dialect)), dialect)


def unspell(spelling: str, node: Node, dialect: Dialect) -> Node | None:
    """What stands in the places of a dialect's spelling, if `node` is spelt that way."""
    found: list[Node] = []

    def fits(pattern: Node, given: Node) -> bool:
        if pattern.kind == "column":
            found.append(given)
            return given is found[0] or given == found[0]
        return (
            pattern.kind == given.kind
            and pattern.detail == given.detail
            and len(pattern.parts) == len(given.parts)
            and all(map(fits, pattern.parts, given.parts, strict=False))
        )

    return found[0] if spelling != "{}" and fits(_template(spelling, dialect.name), node) else None
