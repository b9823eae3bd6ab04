"""How inputs, values, conditions and outcomes are spelt in emitted Python."""

import keyword
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from rulegen.formats.code_printer import CodePrinter
from rulegen.formats.dsl.printer import label_text, quoted
from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE
from rulegen.model import (
    AnyOf,
    Call,
    Condition,
    Constant,
    Function,
    Input,
    Kind,
    Member,
    Missing,
    Range,
    RuleBase,
)

_RESERVED = {
    *keyword.kwlist,
    *("abs", "all_inputs", "date", "datetime", "decide", "float", "isnan", "max", "min", "nan"),
    *("row", "str", "type", "v", "values"),
}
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


_SPELLINGS = {
    **COMMON_SPELLINGS,
    "OR": f"{{}}{SOFT_SPACE}or {{}}",
    "AND": f"{{}}{SOFT_SPACE}and {{}}",
    "BETWEEN": "{} {} {} {} {}",
    "/": "{} / {}",
    "DIVISOR": "({} or nan)",
    "NAN": "nan",
    "OR NULL": "_or_none({})",
    "=": "{} == {}",
    "!=": "{} != {}",
    "IS": "{} is {}",
    "IS NOT": "{} is not {}",
    "IN": "{} in {{{}}}",
    "NOT IN": "{} not in {{{}}}",
    "IS MISSING": "{} is None",
    "IS NOT MISSING": "{} is not None",
    "IS NAN": "isnan({})",
    "IS NOT NAN": "not isnan({})",
    "STARTS WITH": "{}.startswith({})",
    "NOT STARTS WITH": "not {}.startswith({})",
    "ENDS WITH": "{}.endswith({})",
    "NOT ENDS WITH": "not {}.endswith({})",
    "CONTAINS": "{1} in {0}",
    "NOT CONTAINS": "{1} not in {0}",
    "ABS": "abs({})",
    "FLOOR": "_floor({})",
    "FILL": "_fill({}, {})",
    "DAYS": "_days({}, {})",
    "MIN": "min({})",
    "MAX": "max({})",
}


def needs_own_extreme(call: Call) -> bool:
    """Python's min and max hand on a NaN only if it comes first."""
    may_be_nan = not all(isinstance(each, Constant) for each in call.arguments[1:])
    return call.function in (Function.MIN, Function.MAX) and may_be_nan


class PythonPrinter(CodePrinter):
    def __init__(self, rule_base: RuleBase) -> None:
        spellings = _SPELLINGS | ({"OR NULL": "_as_label({})"} if rule_base.classes else {})
        super().__init__(rule_base, spellings, literal, _RESERVED)

    def reading(self, declared: Input) -> str:
        """The statement that takes an input from the row."""
        name, variable = quoted(declared.name), self.name(declared.name)
        reader, cell, options = f"_{declared.kind}", f"row[{name}]", ""
        if declared.unit:
            reader, options = "_amount", f", unit={quoted(declared.unit)}"
        if declared.missing:
            comma = "," if len(declared.missing) == 1 else ""
            options += f", missing=({_listed(declared.missing)}{comma})"
        if declared.keeps_blank:
            options += ", keep_blank=True"
        if declared.name in self.spare_inputs:
            return f"{variable} = {reader}({cell} if all_inputs else None, {name}{options})"
        if options or declared.kind not in (Kind.NUMBER, Kind.CATEGORY):
            return f"{variable} = {reader}({cell}, {name}{options})"
        # Most values are ready as they are, and a call costs more than a rule does.
        is_ready = "is float" if declared.kind is Kind.NUMBER else "is str and v"
        return f"{variable} = v if type(v := {cell}) {is_ready} else {reader}(v, {name})"

    def call(self, call: Call) -> str:
        return "_" * needs_own_extreme(call) + super().call(call)

    def any_of(self, test: AnyOf) -> str:
        alternatives = test.alternatives
        if all(len(tests) == 1 for tests in alternatives):
            return self.joined("OR", self._kept_apart([tests[0] for tests in alternatives]))
        texts = [self.joined("AND", self._kept_apart(tests)) for tests in alternatives]
        pairs = zip(texts, alternatives, strict=True)
        return self.joined("OR", (f"({text})" if len(tests) > 1 else text for text, tests in pairs))

    def _kept_apart(self, tests: Sequence[Condition]) -> list[str]:
        """Brackets keep an IS MISSING that the author wrote from being read back as a guard."""
        first, *others = tests
        texts = [*map(self.condition, tests)]
        are_like_guards = all(
            isinstance(each, Missing) and set(each.inputs) <= set(first.inputs) for each in others
        )
        if others and are_like_guards and isinstance(first, Range | Member):
            texts[0] = f"({texts[0]})"
        return texts
