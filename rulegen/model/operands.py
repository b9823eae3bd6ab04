"""What a condition tests and a formula computes. A plain string names an input or a named value.

Numbers are float64, computed in the written order. A result is missing if an operand is, on
division by zero, and where it would be NaN.
"""

from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import assert_never

Value = float | str | bool | date | datetime
"""A value of an input. Numbers are finite floats; timestamps are naive and in UTC."""


@dataclass(frozen=True, slots=True)
class Constant:
    value: Value


@dataclass(frozen=True, slots=True)
class Negation:
    operand: Operand


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """Operands combined from left to right: `a - b + c` is Arithmetic(("a", "b", "c"), "-+").

    The operators are all of + and -, or all of * and /.
    """

    operands: tuple[Operand, ...]
    operators: str

    @property
    def is_product(self) -> bool:
        return self.operators[:1] in "*/"


class Function(StrEnum):
    """FILL(a, b) is `a` unless that is missing, and takes any kind.

    DAYS(from, to) counts calendar days, and takes a timestamp's date in UTC.
    docs/architecture.md lists the places that a new function needs.
    """

    ABS = "ABS"
    DAYS = "DAYS"
    FILL = "FILL"
    FLOOR = "FLOOR"
    MAX = "MAX"
    MIN = "MIN"


@dataclass(frozen=True, slots=True)
class Call:
    function: Function
    arguments: tuple[Operand, ...]


@dataclass(frozen=True, slots=True)
class Term:
    """A coefficient times a named number; `fill`, if given, stands in for a missing value."""

    coefficient: float
    input: str
    fill: float | None = None


@dataclass(frozen=True, slots=True)
class Sum:
    """The intercept, then each of at least one term added in its order.

    This is the only arithmetic that learners fit and that format 1 holds. It stands as the
    operand of a range, with no intercept, or in a linear formula.
    """

    terms: tuple[Term, ...]
    intercept: float = 0.0

    @property
    def unfilled(self) -> tuple[str, ...]:
        """The names that leave the sum missing when they are."""
        return tuple(dict.fromkeys(term.input for term in self.terms if term.fill is None))

    def expanded(self) -> Operand:
        """The same value as plain arithmetic, in the form in which it is written.

        >>> Sum((Term(1.0, "a"), Term(-1.0, "b"))).expanded()
        Arithmetic(operands=('a', 'b'), operators='-')
        """
        operands: list[Operand] = [Constant(self.intercept)] if self.intercept else []
        operators = ""
        # Without its coefficient a lone input would not read as a sum.
        is_lone = len(self.terms) == 1 and not operands
        for term in self.terms:
            read: Operand = term.input
            if term.fill is not None:
                read = Call(Function.FILL, (read, Constant(term.fill)))
            factor = abs(term.coefficient) if operands else term.coefficient
            if abs(factor) != 1 or is_lone:
                read = Arithmetic((Constant(factor), read), "*")
            elif factor < 0:
                read = Negation(read)
            if operands:
                operators += "-" if term.coefficient < 0 else "+"
            operands.append(read)
        return Arithmetic(tuple(operands), operators) if operators else operands[0]


Operand = str | Constant | Negation | Arithmetic | Call | Sum


def parts(operand: Operand) -> tuple[Operand, ...]:
    """The operands directly inside one."""
    match operand:
        case str() | Constant():
            return ()
        case Negation(inner):
            return (inner,)
        case Arithmetic(inside) | Call(_, inside):
            return inside
        case Sum(terms):
            return tuple(term.input for term in terms)
        case _:
            assert_never(operand)


def names_in(*operands: Operand) -> tuple[str, ...]:
    """The names that operands read, in the written order, with repeats."""
    names, waiting = [], list(reversed(operands))
    while waiting:
        operand = waiting.pop()
        if isinstance(operand, str):
            names.append(operand)
        else:
            waiting += reversed(parts(operand))
    return tuple(names)


@dataclass(frozen=True, slots=True)
class Formula:
    """An outcome that is computed: an input, a named value or an expression.

    >>> Formula.linear(3.0, (Term(2.0, "age"),), high=150.0).bounds
    ((<Function.MIN: 'MIN'>, 150.0),)
    """

    operand: Operand

    @staticmethod
    def linear(
        intercept: float,
        terms: tuple[Term, ...],
        low: float | None = None,
        high: float | None = None,
    ) -> Formula:
        """A sum, raised to any `low` and then lowered to any `high`."""
        operand: Operand = Sum(terms, intercept)
        for function, bound in ((Function.MAX, low), (Function.MIN, high)):
            if bound is not None:
                operand = Call(function, (operand, Constant(bound)))
        return Formula(operand)

    @property
    def sum(self) -> Sum | None:
        """The sum inside the bounds, if the formula is as `linear` makes it."""
        inside = without_bounds(self.operand)[0]
        return inside if isinstance(inside, Sum) else None

    @property
    def terms(self) -> tuple[Term, ...]:
        """Those of a linear formula; any other has none."""
        return total.terms if (total := self.sum) else ()

    @property
    def bounds(self) -> tuple[tuple[Function, float], ...]:
        """Each bound, with the function that applies it, innermost first."""
        _, low, high = without_bounds(self.operand)
        both = ((Function.MAX, low), (Function.MIN, high))
        return tuple((function, bound) for function, bound in both if bound is not None)

    def with_terms(self, terms: tuple[Term, ...]) -> Formula:
        """A linear formula with other terms."""
        inside, low, high = without_bounds(self.operand)
        assert isinstance(inside, Sum)
        return Formula.linear(inside.intercept, terms, low, high)


def without_bounds(operand: Operand) -> tuple[Operand, float | None, float | None]:
    """`inside`, `low` and `high` of MIN(MAX(inside, low), high). Either call may be absent."""
    bounds: dict[Function, float] = {}
    for wanted in (Function.MIN, Function.MAX):
        match operand:
            case Call(function, (inside, Constant(float() | int() as bound))) if function == wanted:
                operand, bounds[wanted] = inside, bound
    return operand, bounds.get(Function.MAX), bounds.get(Function.MIN)
