"""Expressions, comparisons and outcomes, whose trees the rule language and Python share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from rulegen.formats.grammar import PLAIN_VALUE, Grammar
from rulegen.formats.parsing import Branch, Node, Source, Token
from rulegen.model import (
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Input,
    Interval,
    Kind,
    Member,
    Negation,
    Operand,
    Outcome,
    Range,
    Sum,
    Value,
)
from rulegen.model.conditions import MIRRORED, sole_test_of
from rulegen.model.expression_checks import (
    ORDERED_KINDS,
    Declared,
    condition_faults,
    described,
    own_faults,
)
from rulegen.model.linear import as_formula, as_sum, difference
from rulegen.model.operands import names_in, parts
from rulegen.model.program import operand_kind

_LITERALS = frozenset({"NUMERAL", "TEXT", "MOMENT", "TRUTH", "NULL"})
_OPERATORS = {"==": "=", "<>": "!=", "\u2260": "!=", "\u2264": "<=", "\u2265": ">="}
_CONSTANT = re.compile(rf"(?<!\w)({PLAIN_VALUE})")
_RANGE = "a range reads like 24 < x <= 48"


class LiteralReader(Protocol):
    def literal(self, token: Token, negative: bool = False) -> Any: ...
    def value_for(self, declared: Input, written: Any, where: Node) -> Value: ...


def is_minus(sign: Token | None) -> bool:
    return sign is not None and sign != "+"


def lone_factor(tree: Branch) -> Any:
    """The token, call or group that is all of a `sum` but for a sign, if there is one."""
    _, first, *rest = tree.children
    return first.children[0] if not rest and len(first.children) == 1 else None


@dataclass(frozen=True, slots=True)
class Side:
    """One side of a comparison, or an outcome: an operand, or else a literal as written."""

    tree: Branch
    operand: Operand | None
    literal: Any = None


class ExpressionReader(ABC):
    """Reads the `sum` and `comparison` trees of one text, given all that its names can mean.

    Format 1 rewrites what is linear: `a > 2 * b` is `a - 2 * b > 0`, and a formula's constant comes
    first. With `as_written` nothing is rewritten, and a `Sum` is only what prints as one.
    """

    _grammar: Grammar

    def __init__(
        self, source: Source, literals: LiteralReader, known: Declared, as_written: bool
    ) -> None:
        self._source, self._error = source, source.error
        self._plain: dict[str, Sequence[Condition]] = {}
        self._shapes: dict[object, Range | Member | None] = {}
        self._literals, self._known, self._as_written = literals, known, as_written

    @abstractmethod
    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        """The input that a name stands for. `may_be_text` if quotes may have been forgotten."""

    @abstractmethod
    def conditions(self, tree: Branch) -> Sequence[Condition]:
        """The conditions that a test ANDs together."""

    def _plain_tests(self, run: Token) -> list[Condition]:
        """A name never changes its meaning, so the same text is the same test."""
        found: list[Condition] = []
        for test in self._grammar.plain_tests_in(run):
            if (text := test[1]) not in self._plain:
                self._plain[text] = self._plain_test(text, test.start())
            found += self._plain[text]
        return found

    def _plain_test(self, text: str, start: int) -> Sequence[Condition]:
        """Tests of one shape differ only in constants, which may pass into the rule as they are."""
        pieces = _CONSTANT.split(text)
        values = tuple([each[1:-1] if each[0] == '"' else float(each) for each in pieces[1::2]])
        shape = *pieces[::2], *map(type, values)
        if first := self._shapes.get(shape):
            return (first.with_constants(values),)
        found = self.conditions(self._grammar.parse_test(self._source, start, start + len(text)))
        self._shapes[shape] = sole_test_of(values, found)
        return found

    def outcome(self, tree: Branch) -> Outcome:
        side = self._side(tree, may_be_text=True)
        if side.operand is None:
            is_date = not isinstance(side.literal, str | int | float | None)
            return Formula(Constant(side.literal)) if is_date else side.literal
        is_number = operand_kind(side.operand, self._known) is Kind.NUMBER
        linear = as_formula(side.operand, self._as_written) if is_number else None
        return linear or Formula(side.operand)

    def operand(self, tree: Branch, may_be_text: bool = False) -> Operand:
        """A `sum` tree, just as it is written."""
        sign, first, *rest = tree.children
        operands = [self._product(first, is_minus(sign), may_be_text and not rest)]
        for sign, product in zip(rest[1::3], rest[2::3], strict=True):
            operands.append(self._product(product, is_minus(sign)))
        if not rest:
            return operands[0]
        operators = "".join("-" if is_minus(joint) else "+" for joint in rest[::3])
        return self._checked(Arithmetic(tuple(operands), operators), [first, *rest[2::3]])

    def _product(self, tree: Branch, negative: bool, may_be_text: bool = False) -> Operand:
        first, *rest = tree.children
        operands = [self._factor(first, negative, may_be_text and not rest)]
        for sign, factor in zip(rest[1::3], rest[2::3], strict=True):
            operands.append(self._factor(factor, is_minus(sign)))
        if not rest:
            return operands[0]
        return self._checked(Arithmetic(tuple(operands), "".join(rest[::3])), [first, *rest[2::3]])

    def _factor(self, node: Any, negative: bool, may_be_text: bool = False) -> Operand:
        found: Operand
        if not isinstance(node, Token):
            found = self._call(*node.children) if node.data == "call" else self._bracketed(node)
        elif node.type not in _LITERALS:
            found = self._declared(node, may_be_text).name
        elif (value := self._literals.literal(node, negative)) is None:
            raise self._error(node, "NULL can be a whole outcome, but no part of an expression")
        else:
            return self._checked(Constant(float(value) if type(value) is int else value), [node])
        return self._checked(Negation(found), [node]) if negative else found

    def _bracketed(self, group: Branch) -> Operand:
        inside = group.children[-1]
        if inside.data != "flag" or inside.children[0] is not None:
            raise self._error(group, "a test has no value; name one with LET x = IF ... ELSE ...")
        return self.operand(inside.children[1])

    def _call(self, name: Any, *trees: Branch) -> Operand:
        function = Function(name.upper().strip("_"))
        arguments = [self.operand(tree, may_be_text=function is Function.FILL) for tree in trees]
        match function, arguments:
            case Function.FILL, [first, Constant(value)]:
                subject = described(first, self._known)
                arguments[1] = Constant(self._literals.value_for(subject, value, trees[1]))
        return self._checked(Call(function, tuple(arguments)), [name])

    def _checked(self, operand: Operand, places: Sequence[Node]) -> Operand:
        """A fault is placed at the first part that is no number, or else at the first."""
        for fault in own_faults(operand, self._known):
            kinds = (operand_kind(part, self._known) for part in parts(operand))
            odd = (at for at, kind in zip(places, kinds, strict=False) if kind is not Kind.NUMBER)
            raise self._error(next(odd, places[0]), fault)
        return operand

    def _side(self, tree: Branch, may_be_text: bool = False) -> Side:
        if getattr(token := lone_factor(tree), "type", None) in _LITERALS:
            return Side(tree, None, self._literals.literal(token, is_minus(tree.children[0])))
        operand = self.operand(tree, may_be_text)
        if isinstance(operand, Constant):
            return Side(tree, None, operand.value)
        return Side(tree, operand)

    def _subject(self, tree: Branch) -> Operand:
        operand = self._side(tree).operand
        if operand is None or not names_in(operand):
            raise self._error(tree, "expected an input; its name goes bare or in backticks")
        return operand

    def _valid(self, condition: Condition, where: Node) -> Condition:
        for fault in condition_faults(condition, self._known):
            raise self._error(where, fault)
        return condition

    def _comparison(self, *children: Any) -> list[Condition]:
        sides = [self._side(tree, may_be_text=at > 0) for at, tree in enumerate(children[::2])]
        operators = [_OPERATORS.get(token, str(token)) for token in children[1::2]]
        if len(sides) == 2:
            return [self._pair(sides[0], operators[0], sides[1])]
        if len(sides) > 3 or {operator[0] for operator in operators} not in ({"<"}, {">"}):
            raise self._error(children[3], f"{_RANGE}; join tests with AND")
        return self._between_ends(
            sides[1], (MIRRORED[operators[0]], sides[0]), (operators[1], sides[2])
        )

    def _between_ends(self, subject: Side, *ends: tuple[str, Side]) -> list[Condition]:
        if all(end.operand is None for _, end in ends):
            return [self._with_literals(subject, ends)]
        return [self._pair(subject, operator, end) for operator, end in ends]

    def _pair(self, left: Side, operator: str, right: Side) -> Condition:
        if right.operand is None:
            return self._with_literals(left, [(operator, right)])
        if left.operand is None:
            return self._with_literals(right, [(MIRRORED[operator], left)])
        found = self._valid(Comparison(left.operand, operator, right.operand), left.tree)
        if not found.inputs:
            self._subject(left.tree)
        is_of_numbers = operand_kind(left.operand, self._known) is Kind.NUMBER
        may_move = is_of_numbers and operator != "!=" and not self._as_written
        if may_move and (moved := difference(left.operand, right.operand)):
            return Range(moved, interval_of([(operator, 0.0)]))
        return found

    def _with_literals(self, side: Side, bounds: Sequence[tuple[str, Side]]) -> Condition:
        if side.operand is None or not names_in(side.operand):
            problem = "this compares no input; a name goes bare or in backticks, not in quotes"
            raise self._error(side.tree, problem)
        subject, operator = described(side.operand, self._known), bounds[0][0]
        is_equality = operator in ("=", "!=")
        if not is_equality and subject.kind not in ORDERED_KINDS:
            problem = f"{subject.name!r} is a {subject.kind.name}, which has no order"
            raise self._error(side.tree, f"{problem}; test it with =, != or IN")
        tests = [
            (how, self._literals.value_for(subject, bound.literal, bound.tree))
            for how, bound in bounds
        ]
        total: Sum | None = None
        if subject.kind is Kind.NUMBER and not isinstance(side.operand, str):
            total = as_sum(side.operand, self._as_written, takes_constant=False)
        if is_equality and (total is None or operator == "!=" or self._as_written):
            return Member(side.operand, (tests[0][1],), negated=operator == "!=")
        return Range(total or side.operand, interval_of(tests))

    def _bare_test(self, tree: Branch, wanted: bool) -> list[Condition]:
        """A boolean standing alone, or the constant truth that tests nothing."""
        side = self._side(tree)
        if wanted and side.literal is True:
            return []
        if side.operand is None or operand_kind(side.operand, self._known) is not Kind.BOOLEAN:
            raise self._error(tree, "this is not a test; compare it with something")
        return [Member(side.operand, (wanted,))]


def interval_of(comparisons: Sequence[tuple[str, Any]]) -> Interval:
    """The values of x that pass each (operator, bound), of which there is one a side at most."""
    lows = ((bound, "=" in how) for how, bound in comparisons if how in (">", ">=", "="))
    highs = ((bound, "=" in how) for how, bound in comparisons if how in ("<", "<=", "="))
    (low, low_closed), (high, high_closed) = next(lows, (None, False)), next(highs, (None, True))
    return Interval(low, high, low_closed, high_closed)
