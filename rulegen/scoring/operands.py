"""The values of inputs, named values and expressions, for many rows at once."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import MISSING_CODE, Column, Table, days_of, to_number
from rulegen.model import (
    Arithmetic,
    Call,
    Constant,
    Function,
    Input,
    Kind,
    Negation,
    Operand,
    Sum,
    Term,
    Value,
)
from rulegen.model.rules import kind_of

Floats = NDArray[np.float64]

_OPERATIONS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: np.where(b == 0, np.nan, a / b),
}
_OF_ONE = {Function.ABS: np.abs, Function.FLOOR: np.floor}
_OF_MANY = {Function.MAX: np.maximum, Function.MIN: np.minimum}  # Both keep a NaN.


def column_of(operand: Operand, table: Table, rows: Any) -> Column:
    """An operand in the rows that a slice or an array of indices picks."""
    match operand:
        case str():
            return table.columns[operand].take(rows)
        case Constant(value):
            column = constant_column([value], kind_of(value) or Kind.NUMBER)
            count = len(range(table.n_rows)[rows] if isinstance(rows, slice) else rows)
            return Column(column.input, np.broadcast_to(column.values, count), column.categories)
        case Negation(inner):
            return _numbers(0.0 - column_of(inner, table, rows).values)
        case Arithmetic(operands, operators):
            found = column_of(operands[0], table, rows).values
            with np.errstate(all="ignore"):
                for operator, other in zip(operators, operands[1:], strict=True):
                    found = _OPERATIONS[operator](found, column_of(other, table, rows).values)
            return _numbers(found)
        case Call(function, arguments):
            return _called(function, [column_of(each, table, rows) for each in arguments])
        case Sum(terms, intercept):
            return _numbers(linear_sum(intercept, terms, table, rows))
        case _:
            assert_never(operand)


def constant_column(values: Sequence[Value | None], kind: Kind) -> Column:
    """Values of one kind as a column holds them."""
    if kind is not Kind.CATEGORY:
        held = [np.nan if value is None else to_number(value) for value in values]
        return Column(Input("", kind), np.array(held, np.float64))
    codes: dict[str, int] = {}
    held = [MISSING_CODE if v is None else codes.setdefault(str(v), len(codes)) for v in values]
    return Column(Input("", kind), np.array(held, np.int32), tuple(codes))


def comparable(columns: Sequence[Column]) -> tuple[list[NDArray[Any]], tuple[str, ...]]:
    """The values of columns of one kind, and the categories that they now share."""
    if columns[0].kind is not Kind.CATEGORY:
        return [column.values for column in columns], ()
    codes: dict[str, int] = {}
    recoded = []
    for column in columns:
        by_code = [codes.setdefault(text, len(codes)) for text in column.categories]
        recoded.append(np.array([*by_code, MISSING_CODE], np.int32).take(column.values))
    return recoded, tuple(codes)


def linear_sum(start: float, terms: Sequence[Term], table: Table, rows: Any) -> Floats:
    """`start`, then each term added in its order, in the rows that an index or a slice picks."""
    total: Any = start
    with np.errstate(over="ignore", invalid="ignore"):
        for term in terms:
            values = table.columns[term.input].values[rows]
            if term.fill is not None:
                values = np.where(np.isnan(values), term.fill, values)
            total = total + term.coefficient * values
    return total


def _numbers(values: Floats) -> Column:
    return Column(Input("", Kind.NUMBER), values)


def _called(function: Function, arguments: list[Column]) -> Column:
    first = arguments[0]
    match function:
        case Function.FILL:
            (own, stand_in), categories = comparable(arguments)
            return Column(first.input, np.where(first.missing(), stand_in, own), categories)
        case Function.DAYS:
            return _numbers(_day(arguments[1]) - _day(first))
        case Function.ABS | Function.FLOOR:
            return _numbers(_OF_ONE[function](first.values))
        case Function.MIN | Function.MAX:
            return _numbers(reduce(_OF_MANY[function], (each.values for each in arguments)))
        case _:
            assert_never(function)


def _day(column: Column) -> Floats:
    return column.values if column.kind is Kind.DATE else days_of(column.values)
