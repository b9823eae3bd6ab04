"""Inputs, named values and rules from the statements of an emitted module's `decide`."""

import ast
import unicodedata
from collections import deque
from dataclasses import replace
from typing import Any

from rulegen import limits
from rulegen.formats.comments import CommentQueue
from rulegen.formats.metadata import Metadata
from rulegen.formats.parsing import Branch, Source, Token
from rulegen.formats.python.checksums import is_docstring
from rulegen.formats.python.expressions import BUILT_IN, Expressions, PythonLiterals, bare_word
from rulegen.formats.python.syntax import GRAMMAR, SHAPE
from rulegen.model import (
    ELSE,
    Comments,
    Condition,
    Formula,
    Input,
    Kind,
    Let,
    Outcome,
    Points,
    Rule,
    RuleBase,
    RuleList,
)

_PARAMETERS = ["values=None", "all_inputs=False"]
_LIST = "a list reads `name: type`, then `if test: name = value`, any `elif`, and `else`"
_READERS = {f"_{kind}": kind for kind in Kind} | {"_amount": Kind.NUMBER}


def read_decide(
    whole: Source, decide: ast.FunctionDef, defined: set[str], metadata: Metadata, format: int
) -> RuleBase:
    """The rule base, given the names that the rest of the module defines."""
    # Blank lines stand in for what comes before, so that places stay true.
    lines = whole.text.split("\n")[decide.lineno - 1 : decide.end_lineno]
    source = Source("\n" * (decide.lineno - 1) + "\n".join(lines), whole.name)
    comments: list[Token] = []
    tree = GRAMMAR.parse(source, comments)
    statements: list[Any] = [child for child in tree.children if isinstance(child, Branch)]
    _check_layout(source, statements, decide)
    parameters = _parameters(source, decide)

    def read(as_written: bool) -> RuleBase:
        reader = _Reader(source, CommentQueue(comments, source.text), defined, as_written)
        return reader.read(statements, parameters, metadata)

    # Format 1 rewrites sums, so it serves only while no edit needs more.
    return plain if format == 1 and (plain := read(False)).is_plain_list else read(True)


def _check_layout(source: Source, statements: list[Branch], decide: ast.FunctionDef) -> None:
    """The grammar skips line ends and indentation, so it must find what Python finds."""
    body = [each for each in decide.body if not is_docstring(each)]
    line = source.lines.line
    for index, tree in enumerate(statements):
        found = body[index] if index < len(body) else None
        if (found and (found.lineno, found.end_lineno)) != (
            line(tree.start_pos),
            line(tree.end_pos),
        ):
            raise source.error(tree, f"check the indentation and line ends; {SHAPE}")


def _parameters(source: Source, decide: ast.FunctionDef) -> list[str]:
    """Those after `row`."""
    names = [each.arg for each in decide.args.args[1:]]
    pairs = zip(names, decide.args.defaults, strict=True)
    if [f"{name}={ast.unparse(default)}" for name, default in pairs] != _PARAMETERS[: len(names)]:
        raise source.error_at(decide.lineno, None, "leave the parameters of `decide` as they were")
    return names


class _Reader:
    def __init__(
        self, source: Source, comments: CommentQueue, defined: set[str], as_written: bool
    ) -> None:
        self._source, self._comments, self._defined = source, comments, defined
        self._literals = PythonLiterals(source)
        self._expressions = Expressions(source, defined, as_written)
        self._waiting: deque[Branch] = deque()

    def read(self, statements: list[Branch], parameters: list[str], metadata: Metadata) -> RuleBase:
        inputs, lets, spare = dict(metadata.frame.inputs_by_name), [], {}
        self._waiting += statements
        names = self._published([tree for tree in statements if tree.data == "publication"])
        while (tree := self._waiting[0]).data not in ("publication", "rule", "outcome"):
            variable = self._waiting.popleft().children[0]
            if tree.data == "reading":
                declared = self._input(conversion := tree.children[1], inputs)
                inputs[declared.name] = declared
                if conversion.data == "full" and conversion.children[2]:
                    spare[declared.name] = conversion.children[2].children[1]
            else:
                lets.append(self._let(tree, names))
                declared = lets[-1].as_input(self._expressions.known)
            self._add(variable, declared, parameters)
        for variable in names:
            raise self._source.error(variable, f"{str(variable)!r} is no named value")
        if self._next("publication") and not parameters:
            raise self._source.error(tree, "this `decide` has no parameter `values`")
        rules = [*map(self._rule, self._waiting)]
        frame = replace(metadata.frame, inputs=tuple(inputs.values()))
        rule_base = replace(metadata, frame=frame).complete(rules, self._source.name, lets)
        used = {each.name for each in rule_base.used_inputs}
        for name, switch in spare.items():
            if name in used or [switch] != parameters[1:]:
                raise self._source.error(switch, f"{name!r} must be read whatever this is")
        return rule_base

    def _next(self, shape: str) -> Branch | None:
        return self._waiting.popleft() if self._waiting[0].data == shape else None

    def _line(self, tree: Branch) -> int:
        return self._source.lines.line(tree.start_pos)

    def _comments_of(self, tree: Branch) -> Comments:
        return self._comments.take(tree.start_pos, tree.end_pos)

    def _add(self, variable: Token, declared: Input, parameters: list[str]) -> None:
        expressions = self._expressions
        if variable in expressions.variables or declared.name in expressions.known:
            problem = "each input is read once, and each value named once, in its own variable"
            raise self._source.error(variable, problem)
        # A variable is local to all of a function, so it hides these from earlier lines too.
        is_taken = variable in parameters or (bool(parameters) and variable in (*BUILT_IN, "nan"))
        if is_taken or variable.startswith("_") or not unicodedata.is_normalized("NFKC", variable):
            raise self._source.error(variable, "give this variable a plain name of its own")
        expressions.variables[str(variable)] = expressions.known[declared.name] = declared

    def _published(self, publications: list[Branch]) -> dict[Token, str]:
        """By variable, the names under which `decide` hands out its values."""
        if not publications:
            return {}
        _, test, target, *entries = publications[0].children
        written = self._source.text[test.start_pos : test.end_pos]
        if written.split() != ["values", "is", "not", "None"] or target != "values":
            raise self._source.error(test, "expected `if values is not None: values |= {...}`")
        return dict(zip(entries[1::2], map(self._literals.name, entries[::2]), strict=True))

    def _let(self, tree: Branch, names: dict[Token, str]) -> Let:
        if tree.data not in ("assignment", "declaration", "points"):
            problem = _LIST if tree.data == "chain" else "points start with `name: float = 0.0`"
            raise self._source.error(tree, problem)
        variable, comments = tree.children[0], self._comments_of(tree)
        name, line = names.pop(variable, str(variable)), self._line(tree)
        if tree.data == "declaration":
            return self._list(Let(name, RuleList(()), comments, line=line), variable)
        if tree.data == "points" or self._waiting[0].data == "addition":
            return Let(name, self._points(variable, tree.children[-1]), comments, line=line)
        return Let(name, Formula(self._expressions.operand(tree.children[1])), comments, line=line)

    def _points(self, variable: Token, start: Branch) -> Points:
        rules = []
        while tree := self._next("addition"):
            _, test, target, step, amount = tree.children
            if target != variable:
                raise self._source.error(target, f"expected {variable}, whose points these are")
            points = self._whole(self._literals.literal(amount, step == "-="), amount)
            rules.append(self._placed(tree, "", self._expressions.conditions(test), points))
        return Points(self._whole(self._expressions.outcome(start), start), tuple(rules))

    def _whole(self, points: Any, where: Branch | Token) -> int:
        if type(points) not in (int, float) or abs(points) > limits.MAX_POINTS or points % 1:
            problem = f"points are whole numbers, of {limits.MAX_POINTS:,} at most"
            raise self._source.error(where, problem)
        return int(points)

    def _list(self, let: Let, variable: Token) -> Let:
        rules, assigned = [], []
        for tree in self._branches(variable):
            target, value = (tree if tree.data == "assignment" else tree.children[-1]).children
            if target != variable:
                raise self._source.error(target, f"expected {variable}; {_LIST}")
            test = tree.children[1] if tree.data in ("branch", "further") else None
            rules.append(
                self._placed(tree, "" if test else ELSE, *self._expressions.logic(test, value))
            )
            assigned.append(value)
        let = replace(let, definition=RuleList(tuple(rules)))
        is_number = let.as_input(self._expressions.known).kind is Kind.NUMBER
        for rule, value in zip(rules, assigned, strict=True):
            if rule.outcome is None and self._expressions.is_nan(value) != is_number:
                raise self._source.error(value, "a missing number is nan, and anything else None")
        return let

    def _branches(self, variable: Token) -> list[Branch]:
        if only := self._next("assignment"):
            return [only]
        branches: list[Branch] = []
        while chain := self._next("chain"):
            first, *middle, last = chain.children
            if first.data != ("decided" if branches else "branch"):
                break
            if branches and bare_word(first.children[1]) != variable:
                break
            branches += middle if branches else [first, *middle]
            if last.data == "otherwise":
                return [*branches, last]
            if last.children[1] != variable:
                break
        raise self._source.error(variable, _LIST)

    def _input(self, tree: Branch, stored: dict[str, Input]) -> Input:
        """An input as the code reads it, with the notes that are stored on it."""
        if tree.data == "quick":
            column, ready, reader, _ = tree.children
            options = []
            if reader != {"float": "_number", "str": "_category"}[ready]:
                raise self._source.error(reader, f"{reader} does not give a {ready}")
        else:
            reader, column, _, _, *options = tree.children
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
        return replace(listed, cost=notes.cost, comments=notes.comments, **notes.knowledge)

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

    def _rule(self, tree: Branch) -> Rule:
        if tree.data not in ("rule", "outcome"):
            raise self._source.error(tree, "inputs and named values go above `if values` and rules")
        is_default = tree.data == "outcome"
        _, label, outcome = (tree if is_default else tree.children[2]).children
        name = self._literals.name(label)
        if not name or (name == ELSE) != is_default:
            raise self._source.error(label, 'each rule has a name, and only the last is "ELSE"')
        test = None if is_default else tree.children[1]
        return self._placed(
            tree, name, *self._expressions.logic(test, self._expressions.result(outcome))
        )

    def _placed(
        self, tree: Branch, name: str, conditions: tuple[Condition, ...], outcome: Outcome
    ) -> Rule:
        comments = self._comments_of(tree)
        return Rule(name, conditions, outcome, comments=comments, line=self._line(tree))
