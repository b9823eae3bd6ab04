"""Parsing the tokens of a SQL expression into nodes."""

import math
import re
from collections.abc import Container, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

from rulegen.formats.grammar import Grammar
from rulegen.formats.parsing import Branch, ParseError, Source, Token
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.nodes import NULL, Literal, Node
from rulegen.formats.sql.opaque import Skimmer
from rulegen.formats.sql.shapes import Shapes
from rulegen.formats.sql.tokens import Refusal, each_test, name_of, opened, text_of, without_tests
from rulegen.limits import MAX_NESTING

COALESCING = ("coalesce", "ifnull", "nvl", "isnull")
CHOOSING = ("if", "iif", "iff")
CONDITIONS = (
    "conjunction",
    "disjunction",
    "negated",
    "comparison",
    "between",
    "among",
    "is",
    "like",
)
MAX_DEPTH = 4 * MAX_NESTING  # One pair of brackets may hold an OR of ANDs of tests of sums.
MOST_PROBLEMS = 20
MOST_BANDS = 20  # Of a CASE that becomes points: each WHEN must rule out all those above it.

_FUNCTIONS = {*COALESCING, *CHOOSING, "nullif", "quote", "date", "any", "all", "array", "abs"}
_FUNCTIONS |= {"floor", "ceil", "ceiling", "least", "greatest", "datediff", "date_diff"}
_SIGNS = {"==": "=", "<>": "!="}
_TYPE_SYNONYMS = {
    **dict.fromkeys(("double precision", "float8", "float64"), "double"),
    **dict.fromkeys(("varchar", "string", "character varying", "nvarchar max"), "text"),
    "timestamp without time zone": "timestamp",
}
_RESPELLINGS = {
    **{"&&": "AND", "||": "OR, or CONCAT to join texts", "!": "NOT", "XOR": "it with AND and OR"},
    **{"ISNULL": "IS NULL", "NOTNULL": "IS NOT NULL"},
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "straight quotes"),
}
# What gives another value each time that it is written.
_VOLATILE = re.compile(r"\?|rand|uuid|newid|nextval")
_SPACE = re.compile(r"""('[^']*'|"[^"]*"|\{\{.*?\}\})|(\s+)|\w+""")


def _hint(previous: Token | None, token: Token, fitting: set[str]) -> str | None:
    if token.type == "JINJA":
        return "Jinja writes the SQL here, so read what `dbt compile` makes of it"
    return f"write {_RESPELLINGS[token.upper()]}" if token.upper() in _RESPELLINGS else None


_GRAMMAR = Grammar(
    "sql.lark",
    {
        **{word: word for word in ("BETWEEN", "CASE", "DISTINCT", "ELSE", "IN", "IS", "NOT")},
        **{"NULL": "NULL", "WHEN": "WHEN", "COMPARISON": "a comparison"},
        **dict.fromkeys(("PLUS", "MINUS", "MULTIPLY", "CONCATENATE", "_DOUBLE_COLON"), ""),
        **dict.fromkeys(("CAST", "COLLATE", "CONVERT", "DOT", "LIKE", "LSQB", "TIGHT_NOT"), ""),
        **dict.fromkeys(("FRAGMENT", "LABEL", "OPAQUE", "OPERATOR", "TEST", "_ESCAPE"), ""),
        **dict.fromkeys(("NAME", "QUOTED"), "a name"),
        **dict.fromkeys(("STRING", "NUMBER", "TRUE", "FALSE"), "a constant"),
    },
    _hint,
)


def parse_expression(
    source: Source, tokens: Sequence[Token], dialect: Dialect, spelt: Container[object] = ()
) -> Node:
    """The tree of one expression, given its tokens in `source`. `spelt` is for `Shapes`."""
    try:
        return _Nodes(source, dialect, spelt).of(_tree(source, tokens, dialect), tokens[0], 0)
    except ParseError as first:
        if any(token.type == "TEST" for token in tokens):  # Advice rests on the tokens around.
            return parse_expression(source, [*without_tests(tokens, dialect)], dialect)
        raise together([first, *_later_mistakes(source, tokens, dialect, first)]) from None


def together(errors: Sequence[ParseError]) -> ParseError:
    """The first error, which goes on to show the others."""
    errors[0].others = tuple(errors[1:MOST_PROBLEMS])
    return errors[0]


def opaque_parts(tokens: Sequence[Token], dialect: Dialect) -> list[Token]:
    """The parts that the grammar passes over, which could do anything if they were run."""
    skimmed = Skimmer(tokens, _functions(dialect.name))
    return [token for token in skimmed if token.type in ("OPAQUE", "FRAGMENT")]


def _tree(source: Source, tokens: Sequence[Token], dialect: Dialect) -> Any:
    return _GRAMMAR.parse_tokens(source, Skimmer(tokens, _functions(dialect.name)))


def _later_mistakes(
    source: Source, tokens: Sequence[Token], dialect: Dialect, first: ParseError
) -> Iterator[ParseError]:
    """Those of the WHENs after the one that failed, each parsed as a CASE of its own."""
    starts, depth, found = [], 0, 0
    for at, token in enumerate(tokens):
        if depth == 1 and token.type in ("WHEN", "ELSE", "END"):
            starts.append(at)
        depth += (token.type == "CASE") - (token.type == "END")
    for start, stop in pairwise(starts):
        when = tokens[start]
        if when.type == "WHEN" and (when.line, when.column) > (first.line, first.column):
            case, end = when.as_type("CASE"), tokens[stop].as_type("END")
            try:
                _tree(source, [case, *tokens[start:stop], end], dialect)
            except ParseError as error:
                yield error
                if (found := found + 1) == MOST_PROBLEMS:
                    return


@cache
def _functions(dialect_name: str) -> set[str]:
    """Those that rules can compute, and those that rulegen writes for this engine."""
    spelt = re.findall(r"(\w+)\(", repr(DIALECTS[dialect_name]).lower())
    return {*_FUNCTIONS, *spelt, *map(str.lower, DIALECTS[dialect_name].extremes)}


class _Nodes:
    """Makes the nodes of one expression. Tests of the same text are one node, at the first.

    A CASE that is too long for points can only become rules, so what its WHENs join with AND may
    be variants.
    """

    def __init__(self, source: Source, dialect: Dialect, spelt: Container[object]) -> None:
        self._source, self._dialect = source, dialect
        self._tests: dict[str, Node] = {}
        self._conjuncts: dict[str, Node] = {}
        self._shapes = Shapes(self._parsed, spelt)

    def of(self, tree: Branch, near: Token, depth: int, may_vary: bool = False) -> Node:
        if depth > MAX_DEPTH:
            raise Refusal(near, f"the expression nests more than {MAX_DEPTH} deep")
        kind, children, dialect = tree.data, tree.children, self._dialect
        if kind == "literal":
            return _literal(children[0], dialect)
        if kind == "bracketed":
            return self.of(children[0], near, depth)
        spans = (slice(tree.start_pos, tree.end_pos),)
        if kind in ("test", "conjunction"):
            tests = [*self._joined([tree] if kind == "test" else children, near, depth, may_vary)]
            if len(tests) == 1:
                return tests[0]
            return Node("conjunction", None, tuple(tests), tests[0].token, spans)
        if kind == "column":
            table = name_of(children[-2], dialect).lower() if len(children) > 1 else None
            return Node("column", (name_of(children[-1], dialect), table), (), children[0], spans)
        token, detail, operands = _take_apart(kind, children, dialect)
        depth += kind not in ("when", "otherwise")
        if kind != "when":
            may_vary = kind == "case" and children[1] is None and len(operands) > MOST_BANDS
        result = operands[1] if kind == "when" else None
        parts = [
            _literal(each, dialect)
            if isinstance(each, Token)
            else self.of(each, token or near, depth, may_vary and each is not result)
            for each in operands
        ]
        return _in_usual_form(Node(kind, detail, tuple(parts), token or parts[0].token, spans))

    def _joined(
        self, trees: list[Branch], near: Token, depth: int, may_vary: bool
    ) -> Iterator[Node]:
        """What AND joins, where a TEST may hold several."""
        for tree in trees:
            if tree.data == "test":
                for test in each_test(tree.children[0], self._dialect):
                    yield self._test(test[1], test.start(), depth, may_vary)
            else:
                yield self.of(tree, near, depth + 1)

    def _test(self, text: str, start: int, depth: int, may_vary: bool) -> Node:
        known = self._conjuncts if may_vary else self._tests
        # A variant is parsed late, when a test of it may be known from further down.
        if (node := known.get(text)) and node.token.start_pos < start:
            return node
        test = self._source.lines.token("TEST", start, start + len(text))
        node = self._shapes.node(test) if may_vary else self._parsed(test, depth)
        if not _VOLATILE.search(text.lower()):
            known[test] = node
        return node

    def _parsed(self, test: Token, depth: int = 0) -> Node:
        tree = _tree(self._source, [*opened(test, self._dialect)], self._dialect)
        return self.of(tree, test, depth)


def _in_usual_form(node: Node) -> Node:
    """One form for each CASE and IF, and as an IN what PostgreSQL stores in a view for one."""
    match node:
        case Node("typed_constant", name, parts):
            return node.becomes("cast", name, *parts)
        case Node("otherwise", _, (result,)):
            return node.becomes("when", "else", node.constant(True, "boolean"), result)
        case Node("case", _, (subject, *whens)) if subject.kind != "when":
            return node.becomes("case", None, *(_searched(subject, when) for when in whens))
        case Node("call", name, (condition, one, other)) if name in CHOOSING:
            return node.as_case((condition, one), (None, other))
        case Node("cast", name, (Node("array", _, listed),)):
            return node.becomes("array", None, *(x.becomes("cast", name, x) for x in listed))
        case Node("comparison", sign, (subject, Node("call", ("any" | "all") as name, inside))):
            if (sign, name) in (("=", "any"), ("!=", "all")) and inside[0].kind == "array":
                return node.becomes("among", name == "all", subject, *inside[0].parts)
        case Node("call", "any" | "all", ()) | Node("row"):
            return node.becomes("fragment", node.spans[0].start)
    return node


def _searched(subject: Node, when: Node) -> Node:
    if when.detail == "else":
        return when
    value, result = when.parts
    test = Node("comparison", "=", (subject, value), value.token, subject.spans + value.spans)
    return when.becomes("when", None, test, result)


def _take_apart(kind: str, children: list[Any], dialect: Dialect) -> tuple[Any, Any, list[Any]]:
    """A construct's own token if it has one, its detail, and its operands."""
    match kind, children:
        case (("negated" | "signed"), [operator, operand]):
            return operator, operator.upper(), [operand]
        case "comparison", [left, sign, right]:
            return sign, _SIGNS.get(sign, str(sign)), [left, right]
        case (("sum" | "product"), _):
            return children[1], tuple(map(str, children[1::2])), children[::2]
        case "between", [subject, negation, word, low, high]:
            return word, negation is not None, [subject, low, high]
        case "like", [subject, negation, word, pattern, escape]:
            name = "LIKE" if word.endswith("~~") else word.upper()
            is_negated = (negation is not None) != word.startswith("!")
            return word, (name, is_negated), [subject, pattern, *filter(None, [escape])]
        case "among", [subject, negation, word, listed]:
            return word, negation is not None, [subject, *getattr(listed, "children", [listed])]
        case "is", [subject, word, negation, distinct, other]:
            is_negated = (negation is None) != (distinct is None)
            return word, (is_negated, bool(distinct)), [subject, other]
        case "cast", [operand, Branch(children=words)]:
            name = " ".join(map(str, words)).lower()
            return None, _TYPE_SYNONYMS.get(name, name), [operand]
        case (("typed_constant" | "labelled"), [name, inside]):
            return name, name.lower() if kind == "typed_constant" else str(name), [inside]
        case (("collate" | "convert"), [operand, name]):
            return None, name_of(name, dialect).lower(), [operand]
        case (("call" | "array"), [name, arguments]):
            return name, name_of(name, dialect).lower(), arguments.children if arguments else []
        case (("case" | "when" | "otherwise"), [word, *rest]):
            return word, None, [each for each in rest if each is not None]
    return None, None, children


def _literal(token: Token, dialect: Dialect) -> Node:
    spans = (slice(token.start_pos, token.end_pos),)
    found: Literal | None = None
    if token.type == "STRING":
        text = text_of(token, dialect)
        found = None if text is None else Literal(text, "string")
    elif token.type == "NUMBER":
        found = _number(token, dialect)
    elif token.type in ("TRUE", "FALSE"):
        found = Literal(token.type == "TRUE", "boolean")
    elif token.type == "NULL":
        found = NULL
    if found:
        return Node("constant", found, (), token, spans)
    words = _SPACE.sub(lambda each: each[1] or (" " if each[2] else each[0].lower()), token)
    detail = words, token.start_pos if _VOLATILE.search(token.lower()) else None
    return Node("fragment" if token.type == "FRAGMENT" else "opaque", detail, (), token, spans)


def _number(token: Token, dialect: Dialect) -> Literal:
    if math.isinf(float(token)):
        raise Refusal(token, "this number is too large for a double")
    if token.isdigit():
        return Literal(int(token.lstrip("0") or 0), "integer")
    is_decimal = dialect.has_decimal_literals and "e" not in token.lower()
    return Literal(float(token), "decimal" if is_decimal else "double")
