"""Sums, comparisons and outcomes, whose trees the rule language and Python have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from lark import Token

from rulegen.formats.parsing import Branch, Node, Source
from rulegen.model import (
    Condition,
    Formula,
    Input,
    Interval,
    Kind,
    Member,
    Outcome,
    Range,
    Sum,
    Term,
    Value,
)
from rulegen.model.kinds import ORDERED_KINDS
from rulegen.model.operands import without_bounds

_LITERALS = frozenset({"NUMERAL", "TEXT", "MOMENT", "TRUTH", "NULL"})
_OPERATORS = {"=": "==", "<>": "!=", "\u2260": "!=", "\u2264": "<=", "\u2265": ">="}
_A_SUM = Input("the sum", Kind.NUMBER)
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class LiteralReader(Protocol):
    def literal(self, token: Token, negative: bool = False) -> Any: ...
    def number(self, value: Branch) -> float: ...
    def value_for(self, declared: Input, written: Any, where: Node) -> Value: ...


def is_minus(sign: Token | None) -> bool:
    return sign is not None and sign != "+"


@dataclass(frozen=True, slots=True)
class Side:
    """One side of a comparison, or an outcome: a literal, an input alone, or a sum."""

    tree: Branch
    constants: tuple[Any, ...]
    terms: tuple[Term, ...]
    alone: Input | None = None


class Comparisons(ABC):
    """Reads the `sum` and `comparison` trees of one text."""

    def __init__(self, source: Source, literals: LiteralReader) -> None:
        self._error = source.error
        self._literals = literals

    @abstractmethod
    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        """The input that a name stands for. `may_be_text` if quotes may have been forgotten."""

    def outcome(self, tree: Branch) -> Outcome:
        if tree.data == "bounded":
            return self._bounded(*tree.children)
        side = self._side(tree, may_be_text=True)
        if not side.terms:
            if tree.children[1].children[0].type == "MOMENT":
                raise self._error(tree, "a date cannot be an outcome; put it in quotes")
            return side.constants[0]
        if side.alone:
            self._number_input(tree.children[1].children[0])
        return Formula.linear(float(sum(side.constants)), side.terms)

    def _bounded(self, function: Any, inside: Any, bound: Any) -> Formula:
        formula, is_low = self.outcome(inside), function.upper() == "MAX"
        if not isinstance(formula, Formula) or function.upper() in dict(formula.bounds):
            problem = f"{function} bounds a formula once, as in MIN(MAX(formula, low), high)"
            raise self._error(function, problem)
        number = self._literals.number(bound)
        total, low, high = without_bounds(formula.operand)
        assert isinstance(total, Sum)
        low, high = (number, high) if is_low else (low, number)
        return Formula.linear(total.intercept, total.terms, low, high)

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
            return [self._compared(right, [(_MIRRORED[operators[0]], left)])]
        if len(sides) > 3 or sides[0].terms or sides[2].terms:
            raise self._error(children[3], "a range reads like 24 < x <= 48; join tests with AND")
        bounds = [(_MIRRORED[operators[0]], sides[0]), (operators[1], sides[2])]
        return [self._compared(sides[1], bounds)]

    def _between_inputs(self, left: Side, operator: str, right: Side) -> Condition:
        """a > b as a - b > 0, which is the same test only if b is one term."""
        for side in (left, right):
            if side.alone and side.alone.kind is not Kind.NUMBER:
                raise self._error(side.tree, "only NUMBER inputs can be compared with each other")
        if len(right.terms) > 1 or right.constants:
            raise self._error(right.tree, "put the inputs on one side and a number on the other")
        moved = replace(right.terms[0], coefficient=-right.terms[0].coefficient)
        difference = Side(left.tree, left.constants, (*left.terms, moved))
        return self._compared(difference, [(operator, Side(right.tree, (0.0,), ()))])

    def _compared(self, subject: Side, bounds: list[tuple[str, Side]]) -> Condition:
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
        interval = _interval_of(tests)
        if interval is None:
            problem = "a sum cannot use !=" if is_equality else "a range reads like 24 < x <= 48"
            raise self._error(subject.tree, problem)
        if subject.alone:
            return Range(declared.name, interval)
        if subject.constants:
            raise self._error(subject.tree, "put the inputs on one side and a number on the other")
        return Range(Sum(subject.terms), interval)

    def _bare_test(self, tree: Branch, wanted: bool) -> list[Condition]:
        """A boolean input standing alone, or the constant truth that tests nothing."""
        side = self._side(tree)
        if wanted and not side.terms and side.constants[0] is True:
            return []
        if side.alone is None or side.alone.kind is not Kind.BOOLEAN:
            raise self._error(tree, "this is not a test; compare it with something")
        return [Member(side.alone.name, (wanted,))]

    def _subject(self, tree: Branch) -> Side:
        side = self._side(tree)
        if not side.terms:
            raise self._error(tree, "expected an input; its name goes bare or in backticks")
        return side

    def _one_input(self, tree: Branch) -> Input:
        declared = self._subject(tree).alone
        if declared is None:
            raise self._error(tree, "this test takes one input, not a sum")
        return declared

    def _side(self, tree: Branch, may_be_text: bool = False) -> Side:
        sign, first, *rest = tree.children
        if not rest and len(first.children) == 1 and isinstance(token := first.children[0], Token):
            if token.type in _LITERALS:
                return Side(tree, (self._literals.literal(token, is_minus(sign)),), ())
            if sign is None:
                declared = self._declared(token, may_be_text)
                return Side(tree, (), (Term(1.0, declared.name),), declared)
        parts = [self._product(first, is_minus(sign))]
        for joint, sign, product in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            parts.append(self._product(product, is_minus(joint) != is_minus(sign)))
        constants = tuple(part for part in parts if not isinstance(part, Term))
        if len(constants) > 1:
            raise self._error(tree, "a sum takes one plain number; add these up")
        return Side(tree, constants, tuple(part for part in parts if isinstance(part, Term)))

    def _product(self, tree: Branch, negative: bool) -> Term | float:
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
            return Term(coefficient, self._number_input(operands[0]))
        _, name, fill = operands[0].children
        return Term(coefficient, self._number_input(name), self._literals.number(fill))

    def _number_input(self, token: Token) -> str:
        declared = self._declared(token)
        if declared.kind is not Kind.NUMBER:
            problem = f"{declared.name!r} is a {declared.kind.name}; only numbers can be added up"
            raise self._error(token, problem)
        return declared.name


def _interval_of(comparisons: Sequence[tuple[str, Any]]) -> Interval | None:
    """The values of x that pass each (operator, bound); None unless that is one bound a side."""
    lows = [(bound, "=" in how) for how, bound in comparisons if how in (">", ">=", "==")]
    highs = [(bound, "=" in how) for how, bound in comparisons if how in ("<", "<=", "==")]
    if len(lows) > 1 or len(highs) > 1 or any(how == "!=" for how, _ in comparisons):
        return None
    low, low_closed = lows[0] if lows else (None, False)
    high, high_closed = highs[0] if highs else (None, True)
    return Interval(low, high, low_closed, high_closed)
