"""Conditions and outcomes from the trees of emitted Python, meaning what Python makes of them."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from lark import Token

from rulegen.errors import suggestion
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.expressions import ExpressionReader, lone_factor
from rulegen.formats.parsing import Branch, Node, Source
from rulegen.model import (
    ColumnCondition,
    Condition,
    Formula,
    Input,
    Kind,
    Member,
    Missing,
    Operand,
    Outcome,
    Range,
    Value,
)
from rulegen.model.conditions import is_plain
from rulegen.model.kinds import value_fault

_NOT_PLAIN = "here rulegen reads only inputs and sums of them, compared with constants"


class PythonLiterals(Literals):
    """Python converts nothing when it compares, so here a literal must be of its input's kind."""

    def name(self, token: Token) -> str:
        if token.type != "TEXT":
            return token.value
        is_plain = "\\" not in token and not token.startswith('"""')
        return token[1:-1] if is_plain else ast.literal_eval(token.value)

    def value_for(self, declared: Input, written: Any, where: Node) -> Value:
        if written is None:
            raise self._source.error(where, "None cannot stand here; write `is None`")
        if type(written) is int:
            self._refuse_rounding(written, where)
            written = float(written)
        if fault := value_fault(written, declared):
            raise self._source.error(where, fault)
        return written

    def _moment(self, text: str, where: Node) -> date:
        maker, _, arguments = text.rstrip(")").partition("(")
        try:
            parts: list[Any] = [int(part) for part in arguments.replace(",", " ").split()]
            return date(*parts) if maker == "date" else datetime(*parts)
        except OverflowError, TypeError, ValueError:
            raise self._source.error(where, "there is no such date") from None


class Expressions(ExpressionReader):
    """Reads the tests and outcomes of one module, given the input that each variable holds."""

    _literals: PythonLiterals

    def __init__(self, source: Source, variables: Mapping[str, Input]) -> None:
        known = {declared.name: declared for declared in variables.values()}
        super().__init__(source, PythonLiterals(source), known, as_written=False)
        self._variables = variables

    def outcome(self, tree: Branch) -> Outcome:
        found = super().outcome(tree)
        if isinstance(found, Formula) and found.sum is None:
            raise self._error(tree, _NOT_PLAIN)
        while getattr(call := lone_factor(tree), "data", None) == "call":
            tree = call.children[1]
        # Python adds from the left, and a formula starts with its constant.
        for product in tree.children[7::3]:
            if len(product.children) == 1 and getattr(product.children[0], "type", "") == "NUMERAL":
                raise self._error(product, "write the constant first in a formula")
        return found

    def _call(self, name: Any, *trees: Branch) -> Operand:
        if name in self._variables:
            raise self._error(name, f"a variable hides the function {name}; rename it")
        return super()._call(name, *trees)

    def _one_input(self, tree: Branch) -> Input:
        if not isinstance(operand := self._subject(tree), str):
            raise self._error(tree, "this test takes one input, not a sum")
        return self._known[operand]

    def conditions(self, tree: Branch) -> tuple[Condition, ...]:
        """The conditions of an `if`. Brackets that only spread it over lines group nothing."""
        is_spread = tree.data == "group" and tree.children[0].meta.line > tree.meta.line
        return tuple(self._test(tree.children[0] if is_spread else tree, frozenset()))

    def _test(self, tree: Branch, guarded: frozenset[str]) -> list[Condition]:
        """What a test ANDs together. The `guarded` inputs are known not to be None there."""
        if tree.data == "all":
            return self._all(tree.children, guarded)
        if tree.data == "group":
            return self._group(tree.children[0], guarded)
        if tree.data == "either":
            return [self._either(tree.children[::2], tree.children[1], guarded)]
        found = getattr(self, f"_{tree.data}")(*tree.children)
        for condition in found:
            if not is_plain(condition):
                raise self._error(tree, _NOT_PLAIN)
            is_of_dates = isinstance(condition, Range) and isinstance(
                condition.interval.bounds[0], date
            )
            if is_of_dates and condition.input not in guarded:
                problem = "this fails on a missing date; test that it `is not None` first"
                raise self._error(tree, problem)
        return found

    def _all(self, tests: list[Any], guarded: frozenset[str]) -> list[Condition]:
        found: list[Condition] = []
        for test in tests:
            added = self._test(test, guarded)
            found += added
            for each in added:
                if isinstance(each, ColumnCondition) and not each.terms and not each.accepts(None):
                    guarded |= {each.input}
        return found

    def _group(self, inside: Branch, guarded: frozenset[str]) -> list[Condition]:
        """In brackets, a test and the guard that only Python needs are one."""
        found = self._test(inside, guarded)
        if len(found) != 2:
            return found
        first, second = found
        if isinstance(second, Range) and first == Missing(second.operand, negated=True):
            return found if self._known[second.input].kind is Kind.NUMBER else [second]
        if isinstance(first, Member) and second == Missing(first.input, negated=True):
            return [replace(first, or_missing=False)]
        return found

    def _either(self, branches: list[Any], where: Token, guarded: frozenset[str]) -> Condition:
        absent: set[str] = set()
        tests: list[list[Condition]] = []
        for branch in branches:
            found = self._test(branch, guarded | absent)
            if len(found) == 1 and isinstance(found[0], Missing) and not found[0].negated:
                absent.add(found[0].input)
            else:
                tests.append(found)
        if [len(each) for each in tests] == [1] and isinstance(test := tests[0][0], Range | Member):
            terms = test.terms
            if absent == ({t.input for t in terms if t.fill is None} if terms else {*test.inputs}):
                return replace(test, or_missing=True)
        problem = "`or` can only let a test's own input be missing; write one rule for each side"
        raise self._error(where, problem)

    def _comparison(self, *children: Any) -> list[Condition]:
        found = super()._comparison(*children)
        return [replace(t, or_missing=t.negated) if isinstance(t, Member) else t for t in found]

    def _membership(self, subject: Branch, no: Token | None, listed: Branch) -> list[Member]:
        declared = self._one_input(subject)
        written = [(self._literals.signed(value), value) for value in listed.children]
        names_missing = declared.kind is not Kind.NUMBER and any(v is None for v, _ in written)
        values = tuple(
            self._literals.value_for(declared, value, where)
            for value, where in written
            if value is not None or not names_missing
        )
        negated = no is not None
        return [Member(declared.name, values, negated, or_missing=negated != names_missing)]

    def _identity(self, subject: Branch, no: Token | None, constant: Token) -> list[Condition]:
        declared, negated = self._one_input(subject), no is not None
        if constant.type == "TRUTH":
            value = self._literals.value_for(declared, constant == "True", constant)
            return [Member(declared.name, (value,), negated, or_missing=negated)]
        if declared.kind is Kind.NUMBER:
            raise self._error(constant, "a missing number is NaN, never None; use isnan()")
        return [Missing(declared.name, negated)]

    def _nan(self, no: Token | None, variable: Token) -> list[Condition]:
        declared = self._declared(variable)
        if declared.kind is not Kind.NUMBER:
            raise self._error(variable, "only a missing number is NaN; write `is None`")
        return [Missing(declared.name, negated=no is not None)]

    def _flag(self, subject: Branch) -> list[Condition]:
        return self._bare_test(subject, True)

    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        if token not in self._variables:
            problem = f"{token.value!r} is not read from the row"
            raise self._error(token, problem + suggestion(token.value, self._variables))
        return self._variables[token]
