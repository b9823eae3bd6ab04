"""What a rule base means, for one row and in plain Python. `scoring` does it for many."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from operator import add, mul, sub
from typing import Any, assert_never

from rulegen.model import (
    AnyOf,
    Arithmetic,
    Call,
    Comparison,
    Condition,
    Constant,
    Formula,
    Function,
    Let,
    Member,
    Missing,
    Negation,
    Operand,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    StoredTest,
    Substring,
    Sum,
    Term,
    Value,
)
from rulegen.model.conditions import COMPARISONS

Row = Mapping[str, Value | None]

_OPERATIONS = {"+": add, "-": sub, "*": mul, "/": lambda a, b: a / b if b else math.nan}
_FUNCTIONS: dict[Function, Any] = {
    Function.ABS: abs,
    Function.DAYS: lambda start, end: float(date.toordinal(end) - date.toordinal(start)),
    Function.FLOOR: lambda number: float(math.floor(number)) if math.isfinite(number) else number,
    Function.MAX: max,
    Function.MIN: min,
}


def as_read(rule_base: RuleBase, row: Row, everything: bool = False) -> dict[str, Value | None]:
    """The used inputs, with None for each that is missing, and then the used named values.

    `everything` adds those that the answer does not depend on.
    """
    read: dict[str, Value | None] = {}
    for declared in rule_base.inputs if everything else rule_base.used_inputs:
        value = row[declared.name]
        read[declared.name] = None if value != value or value in declared.markers else value
    for let in rule_base.lets if everything else rule_base.used_lets:
        read[let.name] = named_value(let, read)
    return read


def score(rule_base: RuleBase, row: Row) -> tuple[int, Any]:
    """The index in `all_rules` of the rule that fires, and its outcome for the row."""
    read = as_read(rule_base, row)
    index = first_match(rule_base.all_rules, read)
    return index, outcome_for(rule_base.all_rules[index], read)


def unmet_expectations(
    rule_base: RuleBase, test: StoredTest
) -> list[tuple[str, Value | None, Value | None]]:
    """Each name that a stored test gets wrong, with what it expects and what comes out."""
    row = dict.fromkeys(rule_base.inputs_by_name) | dict(test.given)
    found = as_read(rule_base, row, everything=True) | {rule_base.target: score(rule_base, row)[1]}
    return [(name, wanted, found[name]) for name, wanted in test.expected if wanted != found[name]]


# What follows takes a row that has been read.


def named_value(let: Let, row: Row, matched: Iterator[Rule] | None = None) -> Value | None:
    """`matched` gives its rules that match, in order, if the caller has a quicker way to them."""
    matched = matched or (rule for rule in let.rules if matches(rule, row))
    match let.definition:
        case Formula(operand):
            return value_of(operand, row)
        case RuleList():
            return outcome_for(next(matched), row)
        case Points(start):
            return float(start + sum(outcome_for(rule, row) for rule in matched))
        case _:
            assert_never(let.definition)


def first_match(rules: Sequence[Rule], row: Row) -> int:
    """The index of the rule that decides, among rules that end with an ELSE."""
    return next(index for index, rule in enumerate(rules) if matches(rule, row))


def matches(rule: Rule, row: Row) -> bool:
    return all(holds(condition, row) for condition in rule.conditions)


def outcome_for(rule: Rule, row: Row) -> Any:
    """What a rule gives. A formula that is missing gives NULL."""
    return value_of(formula.operand, row) if (formula := rule.formula) else rule.outcome


def holds(condition: Condition, row: Row) -> bool:
    match condition:
        case Range(Sum(terms, intercept)):  # Its NaN is not missing, and fails the test.
            return condition.accepts(total(terms, row, intercept))
        case Range(operand) | Member(operand) | Missing(operand) | Substring(operand):
            return condition.accepts(value_of(operand, row))
        case Comparison(left, operator, right):
            sides: list[Any] = [value_of(left, row), value_of(right, row)]
            return None not in sides and COMPARISONS[operator](*sides)
        case AnyOf(alternatives):
            return any(all(holds(test, row) for test in tests) for tests in alternatives)
        case _:
            assert_never(condition)


def value_of(operand: Operand, row: Row) -> Value | None:
    found: Any
    match operand:
        case str():
            return row[operand]
        case Constant(value):
            return value
        case Negation(inner):
            return value_of(Arithmetic((Constant(0.0), inner), "-"), row)
        case Arithmetic(operands, operators):
            found, *others = (value_of(each, row) for each in operands)
            if found is None or None in others:
                return None
            for operator, other in zip(operators, others, strict=True):
                found = _OPERATIONS[operator](float(found), other)
        case Call(function, arguments):
            values = [value_of(each, row) for each in arguments]
            if function == Function.FILL:
                return values[1] if values[0] is None else values[0]
            found = None if None in values else _FUNCTIONS[function](*values)
        case Sum(terms, intercept):
            found = total(terms, row, intercept)
        case _:
            assert_never(operand)
    return None if found is None or found != found else float(found)


def total(terms: Iterable[Term], row: Row, start: float = 0.0) -> float | None:
    """The terms added in their order, or None if one is missing and has no fill. It may be NaN."""
    for term in terms:
        value = term.fill if row[term.input] is None else row[term.input]
        if not isinstance(value, int | float):
            return None
        start += term.coefficient * value
    return start
