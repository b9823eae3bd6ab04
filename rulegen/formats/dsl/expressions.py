"""Conditions and outcomes from the trees of the rule language."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from lark import Token, Tree

from rulegen.formats.comparisons import MIRRORED, interval_of
from rulegen.formats.dsl.literals import Literals, is_minus
from rulegen.formats.dsl.spelling import name_text, quoted
from rulegen.formats.parsing import Source, UnknownInputError
from rulegen.model import (
    Condition,
    Formula,
    Input,
    Kind,
    Member,
    Missing,
    Outcome,
    Range,
    Term,
    WeightedSum,
)
from rulegen.model.validation import ORDERED_KINDS, undeclared

_LITERALS = frozenset({"NUMERAL", "TEXT", "MOMENT", "TRUTH", "NULL"})
_OPERATORS = {"=": "==", "<>": "!=", "\u2260": "!=", "\u2264": "<=", "\u2265": ">="}
_A_SUM = Input("the sum", Kind.NUMBER)
_TWO_RULES = "write one rule for each side"


@dataclass(frozen=True, slots=True)
class _Side:
    """One side of a comparison, or an outcome: a literal, an input alone, or a sum."""

    tree: Tree[Any]
    constants: tuple[Any, ...]
    terms: tuple[Term, ...]
    alone: Input | None = None


class Expressions:
    """Reads the conditions and outcomes of one text, given its inputs."""

    def __init__(self, source: Source, inputs: Mapping[str, Input]) -> None:
        self._error = source.error
        self._literals = Literals(source)
        self._inputs = inputs

    def conditions(self, tree: Tree[Any]) -> list[Condition]:
        """The conditions that a test ANDs together."""
        if tree.data == "all":
            return [condition for child in tree.children for condition in self.conditions(child)]
        return getattr(self, f"_{tree.data}")(*tree.children)

    def outcome(self, tree: Tree[Any]) -> Outcome:
        side = self._side(tree, may_be_text=True)
        if not side.terms:
            if tree.children[1].children[0].type == "MOMENT":
                raise self._error(tree, "a date cannot be an outcome; put it in quotes")
            return side.constants[0]
        self._require_numbers(side)
        return Formula(float(sum(side.constants)), side.terms)

    def _either(self, *children: Any) -> list[Condition]:
        """OR, which joins a test with IS MISSING, or lists of values, on one subject."""
        branches, first_or = children[::2], children[1]
        tests: list[Condition] = []
        absent: list[tuple[Term, ...]] = []
        for branch in branches:
            if branch.data == "missing" and branch.children[1] is None:
                absent.append(self._subject(branch.children[0]).terms)
            elif len(found := self.conditions(branch)) == 1:
                tests += found
            else:
                problem = "OR cannot join groups of tests; put brackets round a test and its"
                raise self._error(first_or, f"{problem} OR ... IS MISSING, or {_TWO_RULES}")
        test = self._union(tests, first_or)
        if not absent:
            return [test]
        if isinstance(test, Missing) or not _names_the_subject(absent, test):
            raise self._error(first_or, f"OR cannot join tests on different inputs; {_TWO_RULES}")
        return [replace(test, or_missing=True)]

    def _union(self, tests: list[Condition], where: Token) -> Condition:
        if len({test.inputs for test in tests}) != 1:
            raise self._error(where, f"OR cannot join tests on different inputs; {_TWO_RULES}")
        if len(tests) == 1:
            return tests[0]
        sets = [test for test in tests if isinstance(test, Member) and not test.negated]
        if len(sets) < len(tests):
            raise self._error(where, f"OR can only add IS MISSING or more values; {_TWO_RULES}")
        values = tuple(dict.fromkeys(value for each in sets for value in each.values))
        return Member(sets[0].input, values, or_missing=any(each.or_missing for each in sets))

    def _comparison(self, *children: Any) -> list[Condition]:
        sides = [
            self._side(child, may_be_text=index > 0) for index, child in enumerate(children[::2])
        ]
        operators = [_OPERATORS.get(token, token.value) for token in children[1::2]]
        if not any(side.terms for side in sides):
            problem = "this compares no input; a name goes bare or in backticks, not in quotes"
            raise self._error(children[0], problem)
        if len(sides) == 2:
            left, right = sides
            if left.terms and right.terms:
                return [self._between_inputs(left, operators[0], right)]
            if left.terms:
                return [self._compared(left, [(operators[0], right)])]
            return [self._compared(right, [(MIRRORED[operators[0]], left)])]
        if len(sides) > 3 or sides[0].terms or sides[2].terms:
            raise self._error(children[3], "a range reads like 24 < x <= 48; join tests with AND")
        bounds = [(MIRRORED[operators[0]], sides[0]), (operators[1], sides[2])]
        return [self._compared(sides[1], bounds)]

    def _between_inputs(self, left: _Side, operator: str, right: _Side) -> Condition:
        """a > b as a - b > 0, which is the same test only if b is one term."""
        for side in (left, right):
            self._require_numbers(side)
        if len(right.terms) > 1 or right.constants:
            raise self._error(right.tree, "put the inputs on one side and a number on the other")
        moved = replace(right.terms[0], coefficient=-right.terms[0].coefficient)
        difference = _Side(left.tree, left.constants, (*left.terms, moved))
        return self._compared(difference, [(operator, _Side(right.tree, (0.0,), ()))])

    def _compared(self, subject: _Side, bounds: list[tuple[str, _Side]]) -> Condition:
        declared = subject.alone or _A_SUM
        is_equality = len(bounds) == 1 and bounds[0][0] in ("==", "!=")
        if not is_equality and declared.kind not in ORDERED_KINDS:
            problem = f"{declared.name!r} is a {declared.kind.name}, which has no order"
            raise self._error(subject.tree, f"{problem}; test it with =, != or IN")
        tests = [
            (operator, self._literals.value_for(declared, side.constants[0], side.tree))
            for operator, side in bounds
        ]
        if subject.alone and is_equality:
            return Member(declared.name, (tests[0][1],), negated=tests[0][0] == "!=")
        interval = interval_of(tests)
        if interval is None:
            problem = "a sum cannot use !=" if is_equality else "a range reads like 24 < x <= 48"
            raise self._error(subject.tree, problem)
        if subject.alone:
            return Range(declared.name, interval)
        if subject.constants:
            raise self._error(subject.tree, "put the inputs on one side and a number on the other")
        self._require_numbers(subject)
        return WeightedSum(subject.terms, interval)

    def _between(self, subject: Tree[Any], low: Tree[Any], high: Tree[Any]) -> list[Condition]:
        ends = [_Side(end, (self._literals.signed(end),), ()) for end in (low, high)]
        return [self._compared(self._subject(subject), [(">=", ends[0]), ("<=", ends[1])])]

    def _membership(self, subject: Tree[Any], no: Token | None, listed: Tree[Any]) -> list[Member]:
        declared = self._one_input(subject)
        if not listed.children:
            raise self._error(subject, "IN needs at least one value")
        values = tuple(
            self._literals.value_for(declared, self._literals.signed(value), value)
            for value in listed.children
        )
        return [Member(declared.name, values, negated=no is not None)]

    def _missing(self, subject: Tree[Any], no: Token | None, _: Token) -> list[Condition]:
        return [Missing(self._one_input(subject).name, negated=no is not None)]

    def _truth(self, subject: Tree[Any], truth: Token) -> list[Condition]:
        declared = self._one_input(subject)
        value = self._literals.value_for(declared, self._literals.literal(truth), truth)
        return [Member(declared.name, (value,))]

    def _flag(self, no: Token | None, subject: Tree[Any]) -> list[Condition]:
        side = self._side(subject)
        if no is None and not side.terms and side.constants[0] is True:
            return []
        if side.alone is None or side.alone.kind is not Kind.BOOLEAN:
            raise self._error(
                subject, "this is not a test; expected a comparison, IN or IS MISSING"
            )
        return [Member(side.alone.name, (no is None,))]

    def _subject(self, tree: Tree[Any]) -> _Side:
        side = self._side(tree)
        if not side.terms:
            raise self._error(tree, "expected an input; its name goes bare or in backticks")
        return side

    def _one_input(self, tree: Tree[Any]) -> Input:
        declared = self._subject(tree).alone
        if declared is None:
            raise self._error(tree, "this test takes one input, not a sum")
        return declared

    def _side(self, tree: Tree[Any], may_be_text: bool = False) -> _Side:
        sign, first, *rest = tree.children
        if not rest and len(first.children) == 1 and isinstance(token := first.children[0], Token):
            if token.type in _LITERALS:
                return _Side(tree, (self._literals.literal(token, is_minus(sign)),), ())
            if sign is None:
                declared = self._declared(token, may_be_text)
                return _Side(tree, (), (Term(1.0, declared.name),), declared)
        parts = [self._product(first, is_minus(sign))]
        for joint, sign, product in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            parts.append(self._product(product, is_minus(joint) != is_minus(sign)))
        constants = tuple(part for part in parts if not isinstance(part, Term))
        if len(constants) > 1:
            raise self._error(tree, "a sum takes one plain number; add these up")
        return _Side(tree, constants, tuple(part for part in parts if isinstance(part, Term)))

    def _product(self, tree: Tree[Any], negative: bool) -> Term | float:
        factors = tree.children[::2]
        if len(factors) == 2:
            negative ^= is_minus(tree.children[1])
        numbers = [each for each in factors if isinstance(each, Token) and each.type in _LITERALS]
        operands = [each for each in factors if not any(each is number for number in numbers)]
        if len(numbers) > 1 or len(operands) > 1 or (numbers and numbers[0].type != "NUMERAL"):
            raise self._error(tree, "a term of a sum is a number, an input, or number * input")
        size = float(self._literals.literal(numbers[0])) if numbers else 1.0
        coefficient = -size if negative else size
        if not operands:
            return coefficient
        if isinstance(operands[0], Token):
            return Term(coefficient, self._declared(operands[0]).name)
        _, name, fill = operands[0].children
        return Term(coefficient, self._declared(name).name, self._literals.number(fill))

    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        name = self._literals.name(token)
        if name in self._inputs:
            return self._inputs[name]
        problem = undeclared(name, self._inputs)
        if "-" in name and all(part in self._inputs for part in name.split("-")):
            problem = f"{undeclared(name, ())}; to subtract, put spaces round the minus sign"
        elif may_be_text and not problem.endswith("?"):
            problem += f"; if it is text, write {quoted(name)}"
        elif not problem.endswith("?"):
            problem += f"; add a line such as INPUT {name_text(name)} NUMBER"
        raise UnknownInputError(*self._error(token, problem).args)

    def _require_numbers(self, side: _Side) -> None:
        for term in side.terms:
            kind = self._inputs[term.input].kind
            if kind is not Kind.NUMBER:
                problem = f"{term.input!r} is a {kind.name}; only numbers can be added up"
                raise self._error(side.tree, f"{problem} or compared with other inputs")


def _names_the_subject(absent: list[tuple[Term, ...]], test: Member | Range | WeightedSum) -> bool:
    """Whether these IS MISSING tests together say that the test's subject is missing."""
    terms = test.terms if isinstance(test, WeightedSum) else (Term(1.0, test.input),)
    return {term.input for each in absent for term in each if term.fill is None} == {
        term.input for term in terms if term.fill is None
    }
