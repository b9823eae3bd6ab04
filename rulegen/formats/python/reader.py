"""A rule base from an emitted Python module, which is read and never run.

The logic comes from the code of `decide`, so an edit there is honoured. An edit anywhere else
could change answers unseen, and is refused.
"""

import ast
import unicodedata
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from rulegen.formats.comments import CommentQueue
from rulegen.formats.metadata import Metadata, from_json
from rulegen.formats.parsing import Branch, Grammar, Source
from rulegen.formats.python.checksums import is_docstring, lazy_field_checksum, statement_checksum
from rulegen.formats.python.expressions import Expressions, PythonLiterals
from rulegen.model import ELSE, Input, Kind, Rule, RuleBase

_MAIN_GUARD = statement_checksum(ast.parse('if __name__ == "__main__": main()').body[0])
_READERS = {f"_{kind}": kind for kind in Kind} | {"_amount": Kind.NUMBER}
_SHAPE = 'a rule here reads `if test and test: return "name", outcome`'
_GRAMMAR = Grammar(
    "python.lark",
    {},
    lambda previous, token, fitting: f"rulegen cannot read this as a rule; {_SHAPE}",
    {"lexer": "basic", "propagate_positions": True},
)


def parse_python(text: str, source: str | None = None) -> RuleBase:
    """The rule base in a module that rulegen wrote, with any edits made to its rules."""
    located = Source(text, source)
    with warnings.catch_warnings(action="ignore"):  # Python remarks on odd escapes as it parses.
        statements = [each for each in _module(located).body if not is_docstring(each)]
        about, metadata = _metadata(located, statements)
        decide = _checked_support(located, statements, about)
        defined = {each.name for each in statements if isinstance(each, ast.FunctionDef)}
        with located.locating(decide.lineno):
            return _DecideReader(located, decide, defined).read(metadata)


def _module(source: Source) -> ast.Module:
    try:
        return ast.parse(source.text)
    except SyntaxError as error:
        problem = f"this is not valid Python: {error.msg}"
        raise source.error_at(error.lineno or 1, max(error.offset or 1, 1), problem) from None
    except MemoryError, RecursionError:
        raise source.error_at(1, 1, "this code nests too deeply for Python") from None
    except ValueError as error:
        raise source.error_at(1, 1, f"this is not valid Python: {error}") from None


def _is_about(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.AnnAssign) and getattr(statement.target, "id", "") == "ABOUT"


def _metadata(source: Source, statements: list[Any]) -> tuple[dict[str, Any], Metadata]:
    assignment = next(filter(_is_about, statements), None)
    if assignment is None:
        raise source.error_at(1, None, "rulegen reads only Python that it wrote; this has no ABOUT")
    try:
        about = ast.literal_eval(assignment.value)
    except OverflowError, RecursionError, TypeError, ValueError:
        raise source.error_at(assignment.lineno, None, "ABOUT must hold plain values") from None
    with source.locating(assignment.lineno):
        return about, from_json(about)


def _checked_support(
    source: Source, statements: list[ast.stmt], about: dict[str, Any]
) -> ast.FunctionDef:
    """The function `decide`, once all other code is known to be as it was written."""
    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    decide = next((f for f in functions if f.name == "decide" and not f.decorator_list), None)
    description = next(filter(_is_about, statements))
    stored = about.get("support")
    expected = Counter(map(str, [*stored, _MAIN_GUARD] if isinstance(stored, list) else []))
    for statement in statements:
        if statement is not decide and statement is not description:
            checksum = statement_checksum(statement)
            if not expected[checksum]:
                checksum = lazy_field_checksum(statement)
            expected[checksum] -= 1
            if expected[checksum] < 0:
                problem = "this code was added or changed; rulegen follows edits only in `decide`"
                raise source.error_at(statement.lineno, None, problem)
    if decide is None or set(+expected) - {_MAIN_GUARD}:
        raise source.error_at_end("code that rulegen wrote has been removed from this file")
    return decide


class _DecideReader:
    def __init__(self, source: Source, decide: ast.FunctionDef, defined: set[str]) -> None:
        # Blank lines stand in for what comes before, so that places stay true.
        lines = source.text.split("\n")[decide.lineno - 1 : decide.end_lineno]
        self._source = Source("\n" * (decide.lineno - 1) + "\n".join(lines), source.name)
        self._literals = PythonLiterals(self._source)
        self._defined = defined
        tokens: list[Token] = []
        tree = _GRAMMAR.parse(self._source, tokens)
        self._comments = CommentQueue(tokens, self._source.text)
        self._statements: list[Any] = [child for child in tree.children if isinstance(child, Tree)]
        self._check_layout([each for each in decide.body if not is_docstring(each)])

    def _check_layout(self, body: list[ast.stmt]) -> None:
        """The grammar skips line ends and indentation, so it must find what Python finds."""
        for index, tree in enumerate(self._statements):
            found = body[index] if index < len(body) else None
            lines = found and (found.lineno, found.end_lineno)
            if lines != (tree.meta.line, tree.meta.end_line):
                raise self._source.error(tree, f"check the indentation and line ends; {_SHAPE}")

    def read(self, metadata: Metadata) -> RuleBase:
        inputs = dict(metadata.frame.inputs_by_name)
        variables: dict[str, Input] = {}
        readings = [tree for tree in self._statements if tree.data == "reading"]
        seen = set()
        for tree in readings:
            variable, declared = tree.children[0], self._input(tree.children[1], inputs)
            if variable in variables or declared.name in seen:
                raise self._source.error(tree, "each input is read once, into its own variable")
            if variable.startswith("_") or not unicodedata.is_normalized("NFKC", variable):
                raise self._source.error(tree, "give this variable a plain name")
            seen.add(declared.name)
            variables[variable.value] = inputs[declared.name] = declared
        expressions = Expressions(self._source, variables)
        rules = [self._rule(tree, expressions) for tree in self._statements[len(readings) :]]
        frame = replace(metadata.frame, inputs=tuple(inputs.values()))
        return replace(metadata, frame=frame).complete(rules, self._source.name)

    def _input(self, tree: Branch, stored: dict[str, Input]) -> Input:
        """An input as the code reads it, with the notes that are stored on it."""
        if tree.data == "quick":
            column, ready, reader, _ = tree.children
            options = []
            if reader != {"float": "_number", "str": "_category"}[ready]:
                raise self._source.error(reader, f"{reader} does not give a {ready}")
        else:
            reader, column, _, *options = tree.children
        if reader not in _READERS or reader not in self._defined:
            known = ", ".join(name for name in _READERS if name in self._defined)
            raise self._source.error(reader, f"this file can read inputs with: {known or 'none'}")
        declared = Input(self._literals.name(column), _READERS[reader], line=column.line)
        for option in options:
            declared = self._with_option(declared, *option.children)
        if (reader == "_amount") != bool(declared.unit):
            raise self._source.error(reader, "_amount, and no other reader, takes a unit")
        notes = stored.get(declared.name, declared)
        categories = notes.categories if declared.kind is Kind.CATEGORY else ()
        listed = replace(declared, categories=categories, has_unlisted=notes.has_unlisted)
        return replace(listed, cost=notes.cost, comments=notes.comments)

    def _with_option(self, declared: Input, name: Token, given: Any) -> Input:
        if name == "unit" and isinstance(given, Token) and given.type == "TEXT":
            return replace(declared, unit=self._literals.literal(given))
        if name == "keep_blank" and isinstance(given, Token) and declared.kind is Kind.CATEGORY:
            return replace(declared, keeps_blank=given == "True")
        if name != "missing" or isinstance(given, Token):
            raise self._source.error(name, 'expected missing=(...), unit="..." or keep_blank=True')
        written = [(self._literals.signed(value), value) for value in given.children]
        markers = tuple(
            value if isinstance(value, str) else self._literals.value_for(declared, value, where)
            for value, where in written
        )
        marked = replace(declared, missing=markers)
        if marked.missing != markers:
            raise self._source.error(given, f"write a marker that is a {declared.kind} unquoted")
        return marked

    def _rule(self, tree: Branch, expressions: Expressions) -> Rule:
        is_default = tree.data == "outcome"
        _, label, outcome = (tree if is_default else tree.children[2]).children
        name = self._literals.name(label)
        if not name or (name == ELSE) != is_default:
            raise self._source.error(label, 'each rule has a name, and only the last is "ELSE"')
        conditions = () if is_default else expressions.conditions(tree.children[1])
        comments = self._comments.take(tree.meta.start_pos, tree.meta.end_pos)
        return Rule(
            name, conditions, expressions.outcome(outcome), comments=comments, line=tree.meta.line
        )
