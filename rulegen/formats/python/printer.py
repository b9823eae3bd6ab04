"""How inputs, values, conditions and outcomes are spelt in emitted Python.

A missing number is NaN, which fails every comparison but !=. Anything else missing is None.
"""

import keyword
import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from itertools import count
from typing import Any

from rulegen.formats.dsl.printer import label_text, quoted
from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE, Printer
from rulegen.model import (
    Input,
    Kind,
    Member,
    Missing,
    Range,
)

TAKEN_NAMES = frozenset(
    {"date", "datetime", "decide", "float", "isnan", "max", "min", "row", "str", "type", "v"}
)
"""What the code of the rules needs for itself, besides names that start with an underscore."""


def literal(value: Any) -> str:
    """A value or a label, or JSON values of any depth.

    >>> literal({"cut": 30.0, "day": date(2026, 1, 31)}).replace(SOFT_SPACE, " ")
    '{"cut": 30.0, "day": date(2026, 1, 31)}'
    """
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, float):
        return label_text(value)
    if isinstance(value, datetime):
        parts = [*value.timetuple()[:6], value.microsecond]
        while len(parts) > 3 and not parts[-1]:
            parts.pop()
        return f"datetime({', '.join(map(str, parts))})"
    if isinstance(value, date):
        return f"date({value.year}, {value.month}, {value.day})"
    if isinstance(value, Mapping):
        entries = (f"{quoted(str(key))}: {literal(item)}" for key, item in value.items())
        return f"{{{f',{SOFT_SPACE}'.join(entries)}}}"
    return f"[{_listed(value)}]" if isinstance(value, list | tuple) else repr(value)


def _listed(values: Iterable[Any]) -> str:
    return f",{SOFT_SPACE}".join(map(literal, values))


def variable_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct local variable for each input.

    >>> variable_names(["a b", "a_b", "class", "1st"])
    {'a b': 'a_b', 'a_b': 'a_b_2', 'class': 'class_', '1st': 'x_1st'}
    """
    variables, taken = {}, set()
    suffixes = count(2)
    for name in names:
        # Python reads names in this normal form, so two that differ only by it would be one.
        letters = re.findall(r"\w+", unicodedata.normalize("NFKC", name))
        word = "_".join(part for part in letters if f"x{part}".isidentifier()).strip("_")[:60]
        if not word.isidentifier():
            word = f"x_{word}".rstrip("_")
        if keyword.iskeyword(word) or word in TAKEN_NAMES:
            word += "_"
        variable = word
        while variable in taken:
            variable = f"{word.rstrip('_')}_{next(suffixes)}"
        taken.add(variable)
        variables[name] = variable
    return variables


_SPELLINGS = {
    **COMMON_SPELLINGS,
    "OR": f"{{}}{SOFT_SPACE}or {{}}",
    "AND": f"{{}}{SOFT_SPACE}and {{}}",
    "BETWEEN": "{} {} {} {} {}",
    "FILL": "_fill({}, {})",
    "MIN": "min({})",  # Both keep a NaN that comes first, as a bounded sum's does.
    "MAX": "max({})",
}


class PythonPrinter(Printer):
    """Spells the logic of rules over these inputs."""

    def __init__(self, inputs: Iterable[Input]) -> None:
        self._kinds = {declared.name: declared.kind for declared in inputs}
        self._variables = variable_names(self._kinds)
        super().__init__(_SPELLINGS, self._variables.__getitem__, literal)

    def reading(self, declared: Input) -> str:
        """The statement that takes an input from the row."""
        name, variable = quoted(declared.name), self._variables[declared.name]
        reader, options = f"_{declared.kind}", ""
        if declared.unit:
            reader, options = "_amount", f", unit={quoted(declared.unit)}"
        if declared.missing:
            comma = "," if len(declared.missing) == 1 else ""
            options += f", missing=({_listed(declared.missing)}{comma})"
        if declared.keeps_blank:
            options += ", keep_blank=True"
        if options or declared.kind not in (Kind.NUMBER, Kind.CATEGORY):
            return f"{variable} = {reader}(row[{name}], {name}{options})"
        # Most values are ready as they are, and a call costs more than a rule does.
        is_ready = "is float" if declared.kind is Kind.NUMBER else "is str and v"
        return f"{variable} = v if type(v := row[{name}]) {is_ready} else {reader}(v, {name})"

    def missing(self, test: Missing) -> str:
        return self._missing(test.input, test.negated)

    def _missing(self, name: str, negated: bool = False) -> str:
        no = "not " if negated else ""
        variable = self._variables[name]
        is_number = self._kinds[name] is Kind.NUMBER
        return f"{no}isnan({variable})" if is_number else f"{variable} is {no}None"

    def member(self, member: Member) -> str:
        variable, kind = self._variables[member.input], self._kinds[member.input]
        # Left alone, a missing value fails `in` and passes `not in`.
        names_missing = member.negated != member.or_missing
        values: list[Any] = list(member.values)
        if names_missing and kind is not Kind.NUMBER:
            values.append(None)
        if len(values) > 1:
            test = f"{variable} {'not in' if member.negated else 'in'} {{{_listed(values)}}}"
        else:
            operators = ("is", "is not") if kind is Kind.BOOLEAN else ("==", "!=")
            test = f"{variable} {operators[member.negated]} {literal(values[0])}"
        if names_missing and kind is Kind.NUMBER:
            joint = "and" if member.negated else "or"
            return f"({test} {joint} {self._missing(member.input, member.negated)})"
        return test

    def range(self, span: Range) -> str:
        if span.terms:
            return super().range(span)
        test = self.within(self._variables[span.input], span.interval)
        if self._kinds[span.input] is Kind.NUMBER:
            return f"({test} or {self._missing(span.input)})" if span.or_missing else test
        guard = self._missing(span.input, negated=not span.or_missing)
        return f"({guard} {'or' if span.or_missing else 'and'}{SOFT_SPACE}{test})"
