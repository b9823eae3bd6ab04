"""Finding the linear sums and formulas of format 1 in numeric expressions.

With `as_written`, only an expression that is just as a `Sum` expands is taken for one.
"""

from dataclasses import replace

from rulegen.model import (
    Arithmetic,
    Call,
    Constant,
    Formula,
    Function,
    Negation,
    Operand,
    Sum,
    Term,
)
from rulegen.model.operands import without_bounds


def as_sum(operand: Operand, as_written: bool, takes_constant: bool = True) -> Sum | None:
    """The sum of terms such as `-2 * x` and `FILL(x, 0)`, and of one number at most.

    >>> as_sum(Arithmetic(("x", Constant(3.0)), "-"), as_written=False).intercept
    -3.0
    """
    signed = [("+", operand)]
    if isinstance(operand, Arithmetic) and not operand.is_product:
        signed = list(zip(f"+{operand.operators}", operand.operands, strict=True))
    found = [_term(part, -1.0 if sign == "-" else 1.0) for sign, part in signed]
    terms = tuple(each for each in found if isinstance(each, Term))
    constants = [each for each in found if isinstance(each, float)]
    if None in found or not terms or len(constants) > takes_constant:
        return None
    total = Sum(terms, sum(constants, 0.0))
    return None if as_written and total.expanded() != operand else total


def as_formula(operand: Operand, as_written: bool) -> Formula | None:
    """A sum, within any bounds."""
    inside, low, high = without_bounds(operand)
    if high is None and not as_written:  # MAX(MIN(sum, high), low) is the same formula.
        inner, second_low, inner_high = without_bounds(inside)
        if second_low is None:
            inside, high = inner, inner_high
    total = as_sum(inside, as_written)
    return Formula.linear(total.intercept, total.terms, low, high) if total else None


def difference(left: Operand, right: Operand) -> Sum | None:
    """`left - right`, which has the sign of their comparison only if `right` is one term."""
    total, moved = as_sum(left, as_written=False, takes_constant=False), _term(right, -1.0)
    return Sum((*total.terms, moved)) if total and isinstance(moved, Term) else None


def _term(operand: Operand, sign: float) -> Term | float | None:
    match operand:
        case Constant(float() as number):
            return sign * number
        case str():
            return Term(sign, operand)
        case Call(Function.FILL, (str() as name, Constant(float() as fill))):
            return Term(sign, name, fill)
        case Negation(str() | Call() as inner):
            return _term(inner, -sign)
        case Arithmetic(
            (Constant(float() as number), str() | Call() | Negation() as other), "*"
        ) | Arithmetic(
            (str() | Call() | Negation() as other, Constant(float() as number)), "*"
        ) if isinstance(term := _term(other, sign), Term):
            return replace(term, coefficient=term.coefficient * number)
    return None
