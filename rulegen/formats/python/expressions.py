"""Conditions and outcomes from the trees of emitted Python, meaning what Python makes of them."""

import ast
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from rulegen.errors import suggestion
from rulegen.formats.code_printer import guarded_operands
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.expressions import ExpressionReader, lone_factor
from rulegen.formats.parsing import Branch, Node, Source, Token
from rulegen.formats.python.printer import needs_own_extreme
from rulegen.formats.python.syntax import GRAMMAR
from rulegen.model import (
    AnyOf,
    Call,
    Condition,
    Formula,
    Input,
    Kind,
    Member,
    Missing,
    Operand,
    Outcome,
    Place,
    Range,
    Rule,
    Substring,
    Value,
)
from rulegen.model.conditions import absent_operands, of_type, present_operands
from rulegen.model.expression_checks import described, value_fault
from rulegen.model.validation import unguarded_inputs

BUILT_IN = ("abs", "max", "min")
_HELPERS = ("_days", "_fill", "_floor", "_max", "_min")
_PLACES = {"startswith": Place.START, "endswith": Place.END}

type _Present = frozenset[Operand]
"""What is known not to be missing at some place in a test."""


class PythonLiterals(Literals):
    """Python converts nothing when it compares, so here a literal must be of its input's kind."""

    def name(self, token: Token) -> str:
        if token.type != "TEXT":
            return str(token)
        is_plain = "\\" not in token and not token.startswith('"""')
        return token[1:-1] if is_plain else ast.literal_eval(str(token))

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


def _bracketed_test(tree: Branch) -> Any:
    """What is inside, if a test is nothing but brackets."""
    if tree.data != "flag" or tree.children[0] or tree.children[1].children[0]:
        return None
    group = lone_factor(tree.children[1])
    return group.children[0] if getattr(group, "data", None) == "group" else None


def _has_brackets(tree: Branch) -> bool:
    """Whether a test is in brackets, or any of a run of plain tests is."""
    if tree.data == "plain_tests":
        return any(test[1][0] == "(" for test in GRAMMAR.plain_tests_in(tree.children[0]))
    return _bracketed_test(tree) is not None


def bare_word(tree: Branch) -> Any:
    """The token that is all of a sum, if one is."""
    found = None if tree.children[0] else lone_factor(tree)
    return found if isinstance(found, Token) else None


class Expressions(ExpressionReader):
    """Reads the tests and outcomes of one module, whose top level has the names in `defined`."""

    _grammar = GRAMMAR
    _literals: PythonLiterals

    def __init__(self, source: Source, defined: Container[str], as_written: bool) -> None:
        self.known: dict[str, Input] = {}
        self.variables: dict[str, Input] = {}
        self._defined = defined
        super().__init__(source, PythonLiterals(source), self.known, as_written)

    def logic(self, test: Branch | None, tree: Branch) -> tuple[tuple[Condition, ...], Outcome]:
        """A rule's conditions and outcome."""
        conditions = self.conditions(test) if test else ()
        outcome = None if self.is_nan(tree) else self.outcome(tree)
        is_linear = isinstance(outcome, Formula) and outcome.terms
        if is_linear and (
            unguarded_inputs(Rule("", conditions, outcome)) or _adds_constant_late(tree)
        ):
            return conditions, Formula(self.operand(tree))
        return conditions, outcome

    def result(self, tree: Branch) -> Branch:
        """A returned sum, without its brackets and what turns its NaN to None."""
        while isinstance(found := lone_factor(tree), Branch) and not tree.children[0]:
            first, *others = found.children
            if found.data == "group" and first.data == "flag" and not first.children[0]:
                tree = first.children[1]
            elif first in ("_or_none", "_as_label") and len(others) == 1:
                self._require(first, first)
                tree = others[0]
                if not self._is_number(self.operand(tree)):
                    raise self._error(first, f"{first} takes a number")
            else:
                break
        return tree

    def is_nan(self, tree: Branch) -> bool:
        if (word := bare_word(tree)) != "nan" or "nan" in self.variables:
            return False
        self._require(word, word)
        return True

    def _require(self, where: Node, word: str) -> None:
        if word in self.variables:
            raise self._error(where, f"a variable hides {word}; rename it")
        if word not in self._defined and word not in BUILT_IN:
            problem = f"this module has no {word}; make the edit in the rule file, and emit it anew"
            raise self._error(where, problem)

    def _is_number(self, operand: Operand) -> bool:
        return described(operand, self.known).kind is Kind.NUMBER

    def _call(self, name: Any, *trees: Branch) -> Operand:
        if name not in (*BUILT_IN, *_HELPERS):
            known = ", ".join((*BUILT_IN, *_HELPERS))
            raise self._error(name, f"rulegen cannot read this function; it knows {known}")
        self._require(name, name)
        found = super()._call(name, *trees)
        if name in BUILT_IN and isinstance(found, Call) and needs_own_extreme(found):
            raise self._error(name, f"{name} passes over a missing number; write _{name}")
        return found

    def _product(self, tree: Branch, negative: bool, may_be_text: bool = False) -> Operand:
        children = list(tree.children)
        for at in range(3, len(children), 3):
            if children[at - 2] == "/":
                children[at] = self._divisor(children[at])
        return super()._product(Branch("product", children), negative, may_be_text)

    def _divisor(self, factor: Any) -> Any:
        """A divisor without the `or nan` that keeps a zero from raising."""
        if getattr(factor, "type", None) == "NUMERAL" and float(factor):
            return factor
        if getattr(factor, "data", None) == "group" and factor.children[0].data == "either":
            divisor, _, *others = factor.children[0].children
            last = others[-1]
            is_bare = len(others) == 1 and last.data == "flag" and not last.children[0]
            if is_bare and self.is_nan(last.children[1]):
                return Branch("group", [divisor])
        raise self._error(factor, "this raises on zero; divide by (the divisor or nan)")

    def conditions(self, tree: Branch) -> tuple[Condition, ...]:
        """Those of an `if`. Brackets that only spread it over lines group nothing."""
        inside = _bracketed_test(tree)
        is_spread = inside and "\n" in self._source.text[tree.start_pos : inside.start_pos]
        return tuple(self._test(inside if is_spread else tree, frozenset()))

    def _test(self, tree: Branch, present: _Present) -> list[Condition]:
        """What a test ANDs together."""
        if (inside := _bracketed_test(tree)) is not None:
            return self._group(inside, present)
        if tree.data == "plain_tests":  # None of them needs a guard.
            return self._plain_tests(*tree.children)
        if tree.data == "all":
            return self._all(tree.children, present)
        if tree.data == "either":
            return [self._either(tree.children[::2], tree.children[1], present)]
        found: list[Condition] = getattr(self, f"_{tree.data}")(*tree.children)
        for test in found:
            for operand in set(guarded_operands(test, self.known)) - present:
                kind = described(operand, self.known).kind
                guard = "`not isnan(...)`" if kind is Kind.NUMBER else "that it `is not None`"
                raise self._error(tree, f"this goes wrong on a missing {kind}; test {guard} first")
        return found

    def _all(self, tests: list[Any], present: _Present) -> list[Condition]:
        found: list[Condition] = []
        for test in tests:
            added = self._test(test, present)
            found += added
            present |= present_operands(added)
        return found

    def _group(self, inside: Branch, present: _Present) -> list[Condition]:
        """In brackets, a test and the guards that only Python needs are one."""
        found = self._test(inside, present)
        if inside.data != "all" or len(found) < 2 or any(map(_has_brackets, inside.children)):
            return found
        *guards, last = found
        if guards == [Missing(each, True) for each in guarded_operands(last, self.known)]:
            return [last]
        match found:
            case [Member() as test, Missing(operand, True)] if operand == test.operand:
                return [replace(test, or_missing=False)]
        return found

    def _either(self, branches: list[Any], where: Token, present: _Present) -> Condition:
        alternatives = []
        for branch in branches:
            alternatives.append(tuple(self._test(branch, present)))
            match alternatives[-1]:
                case [Missing(operand, False)]:
                    present |= {operand}
                case []:
                    raise self._error(where, "`or True` holds for every row; write `if True` alone")
        tests = [each[0] for each in alternatives if len(each) == 1]
        is_kept_apart = self._as_written and any(map(_has_brackets, branches))
        merged = len(tests) == len(branches) and not is_kept_apart and self._or_missing(tests)
        return merged or AnyOf(tuple(alternatives))

    def _or_missing(self, tests: Sequence[Condition]) -> Condition | None:
        """The one test that these make, if the others only let its own operand be missing."""
        absent = absent_operands(tests)
        others = [each for each in tests if isinstance(each, Range | Member)]
        if len(others) != 1 or len(absent) != len(tests) - 1:
            return None
        test = others[0]
        if self._is_number(test.operand):
            is_as_emitted = test is tests[0]
        else:
            is_as_emitted = isinstance(test, Range) and test is tests[-1]
        if set(absent) != set(test.needed) or (self._as_written and not is_as_emitted):
            return None
        return replace(test, or_missing=True)

    def _comparison(self, *children: Any) -> list[Condition]:
        found = super()._comparison(*children)
        for place, test in of_type(Member, found).items():
            found[place] = test.with_or_missing(test.negated)
        return found

    def _membership(self, subject: Branch, no: Token | None, listed: Branch) -> list[Member]:
        declared = described(operand := self._subject(subject), self.known)
        written = [(self._literals.signed(value), value) for value in listed.children]
        names_missing = declared.kind is not Kind.NUMBER and any(v is None for v, _ in written)
        values = tuple(
            self._literals.value_for(declared, value, where)
            for value, where in written
            if value is not None or not names_missing
        )
        negated = no is not None
        return [Member(operand, values, negated, or_missing=negated != names_missing)]

    def _contains(self, sought: Branch, no: Token | None, subject: Any) -> list[Condition]:
        if getattr(text := bare_word(sought), "type", None) != "TEXT":
            raise self._error(sought, 'expected text in quotes, as in `"x" in code`')
        operand, written = self._factor(subject, negative=False), self._literals.name(text)
        return [self._valid(Substring(operand, Place.ANYWHERE, written, no is not None), sought)]

    def _affix(self, no: Token | None, subject: Branch, how: Token, text: Token) -> list[Condition]:
        if how not in _PLACES:
            raise self._error(how, "expected startswith or endswith")
        operand, written = self._subject(subject), self._literals.name(text)
        return [self._valid(Substring(operand, _PLACES[how], written, no is not None), subject)]

    def _identity(self, subject: Branch, no: Token | None, constant: Token) -> list[Condition]:
        operand, negated = self._subject(subject), no is not None
        if constant.type == "TRUTH":
            declared = described(operand, self.known)
            value = self._literals.value_for(declared, constant == "True", constant)
            return [Member(operand, (value,), negated, or_missing=negated)]
        if self._is_number(operand):
            raise self._error(constant, "a missing number is NaN, never None; use isnan()")
        return [Missing(operand, negated)]

    def _nan(self, no: Token | None, subject: Branch) -> list[Condition]:
        if not self._is_number(operand := self._subject(subject)):
            raise self._error(subject, "only a missing number is NaN; write `is None`")
        self._require(subject, "isnan")
        return [Missing(operand, negated=no is not None)]

    def _flag(self, no: Token | None, subject: Branch) -> list[Condition]:
        if no:
            raise self._error(no, "`not` holds for a missing value too; write the opposite test")
        return self._bare_test(subject, True)

    def _factor(self, node: Any, negative: bool, may_be_text: bool = False) -> Operand:
        if getattr(node, "type", None) == "MOMENT":
            self._require(node, node.partition("(")[0])
        return super()._factor(node, negative, may_be_text)

    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        if token not in self.variables:
            problem = f"{str(token)!r} is not read from the row, or named above"
            raise self._error(token, problem + suggestion(str(token), self.variables))
        return self.variables[token]


def _adds_constant_late(tree: Branch) -> bool:
    """Python adds from the left, and a linear formula starts with its constant."""
    while getattr(call := lone_factor(tree), "data", None) == "call":
        tree = call.children[1]
    return any(
        len(product.children) == 1 and getattr(product.children[0], "type", "") == "NUMERAL"
        for product in tree.children[4::3]
    )
