"""How names, values and conditions are spelt in FEEL, the expression language of DMN.

A missing value is null, which arithmetic hands on. A test on it is null or false, and so matches
no rule, except for != and not(...), which must name it.
"""

from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from typing import Any, assert_never

from rulegen.errors import RuleError
from rulegen.formats.code_printer import variable_names
from rulegen.formats.printer import COMMON_SPELLINGS, Printer
from rulegen.model import (
    Call,
    ColumnCondition,
    Comparison,
    Function,
    Interval,
    Kind,
    Member,
    Missing,
    Range,
    RuleBase,
)
from rulegen.model.program import operand_kind

# FEEL's keywords, and the words of the functions that are called here: a name may hold spaces.
_RESERVED = {
    *("and", "between", "else", "every", "external", "false", "for", "function", "if", "in"),
    *("instance", "not", "null", "of", "or", "return", "satisfies", "some", "then", "true"),
    *("abs", "contains", "date", "days", "ends", "floor", "max", "min", "starts", "time", "with"),
}
_SPELLINGS = {
    **COMMON_SPELLINGS,
    "AND": "{} and {}",
    "OR": "{} or {}",
    "/": "{} / {}",
    "=": "{} = {}",
    "!=": "{} != {}",
    "IS MISSING": "{} = null",
    "IS NOT MISSING": "{} != null",
    "STARTS WITH": "starts with({}, {})",
    "NOT STARTS WITH": "not(starts with({}, {}))",
    "ENDS WITH": "ends with({}, {})",
    "NOT ENDS WITH": "not(ends with({}, {}))",
    "CONTAINS": "contains({}, {})",
    "NOT CONTAINS": "not(contains({}, {}))",
    "ABS": "abs({})",
    "FLOOR": "floor({})",
    "FILL": "(if {0} = null then {1} else {0})",
    "DAYS": "({1} - {0}).days",
    "MIN": "min({})",
    "MAX": "max({})",
}
# Computes its first operand once, so that the text of nested ones does not double at each level.
_FILL_ONCE = "{{_value: {0}, _filled: if _value = null then {1} else _value}}._filled"


def literal(value: Any) -> str:
    """DMN 1.3 has no exponents, so a number is written out.

    >>> literal(2e-7), literal(date(2026, 1, 31)), literal(None)
    ('0.0000002', 'date("2026-01-31")', 'null')
    """
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return '"' + printable(value.replace("\\", "\\\\").replace('"', '\\"')) + '"'
        case datetime() if value.microsecond % 1000:
            raise RuleError(f"DMN engines keep only milliseconds, so cannot compare with {value}")
        case datetime():
            return f'date and time("{value.isoformat()}Z")'
        case date():
            return f'date("{value.isoformat()}")'
    return f"{Decimal(repr(value + 0)):f}".removesuffix(".0")


def printable(text: str) -> str:
    """Text with escapes for what cannot be seen, which takes in all that XML cannot hold."""
    return "".join(each if each.isprintable() else _escape(ord(each)) for each in text)


def _escape(code: int) -> str:
    return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:06X}"


def _within(span: Interval) -> str:
    if span.high is None:
        return f"{'>=' if span.low_closed else '>'} {literal(span.low)}"
    if span.low is None:
        return f"{'<=' if span.high_closed else '<'} {literal(span.high)}"
    ends = f"{literal(span.low)}..{literal(span.high)}"
    return f"{'[' if span.low_closed else '('}{ends}{']' if span.high_closed else ')'}"


class FeelPrinter(Printer):
    """Spells the logic of one rule base. `variables` has FEEL's name for each of its own."""

    def __init__(self, rule_base: RuleBase) -> None:
        self.known, self._inputs = rule_base.declared, rule_base.inputs_by_name
        self.variables = variable_names(self.known, _RESERVED)
        super().__init__(_SPELLINGS, self._read, literal)

    def further_names(self, names: Iterable[str]) -> list[str]:
        """FEEL's names for results, apart from those of the inputs and named values."""
        return list(variable_names(names, {*_RESERVED, *self.variables.values()}).values())

    def _read(self, name: str) -> str:
        variable = self.variables[name]
        if name in self._inputs and (markers := self._inputs[name].markers):
            marked = " or ".join(f"{variable} = {literal(marker)}" for marker in markers)
            return f"(if {marked} then null else {variable})"
        return variable

    def call(self, call: Call) -> str:
        if call.function is Function.DAYS:
            days = (
                f"date({self.operand(each)})"
                if operand_kind(each, self.known) is Kind.TIMESTAMP
                else self.operand(each)
                for each in call.arguments
            )
            return self.spell("DAYS", *days)
        if call.function is Function.FILL and not isinstance(call.arguments[0], str):
            return _FILL_ONCE.format(*map(self.operand, call.arguments))
        return super().call(call)

    def cell(self, test: ColumnCondition) -> str:
        """A test as the entry in its operand's column of a decision table."""
        is_negated, tests = self._unary_tests(test)
        return f"not({tests})" if is_negated else tests

    def _unary_tests(self, test: ColumnCondition) -> tuple[bool, str]:
        match test:
            case Missing(_, negated):
                return negated, "null"
            case Member(_, values, negated, or_missing):
                return negated, ", ".join(
                    map(literal, [*[None] * (negated != or_missing), *values])
                )
            case Range(_, span, or_missing):
                return False, "null, " * or_missing + _within(span)
            case _:
                assert_never(test)

    def range(self, test: Range) -> str:
        return self._expression(test)

    def member(self, test: Member) -> str:
        return self._expression(test)

    def _expression(self, test: Range | Member) -> str:
        is_negated, tests = self._unary_tests(test)
        return f"{'not' * is_negated}({self.operand(test.operand)} in ({tests}))"

    def comparison(self, test: Comparison) -> str:
        """To FEEL, null equals null and differs from all else."""
        text = super().comparison(test)
        if test.operator not in ("=", "!="):
            return text
        guards = (self.missing(Missing(each, negated=True)) for each in test.operands)
        return f"({self.joined('AND', [*guards, text])})"
