"""Inputs, values and outcomes as a person types them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rulegen.analysis.spelling_checks import listed_values, lookalikes
from rulegen.errors import DataError, OptionError, suggestion
from rulegen.formats.dsl import value_text
from rulegen.model import Input, Kind, Label, RuleBase, Task, Value
from rulegen.model.units import PERCENT
from rulegen.model.validation import undeclared
lazy from rulegen.data.frames import text_of
lazy from rulegen.data.reader import read_inputs

FORMS = {
    Kind.NUMBER: "a number, such as 1250.5",
    Kind.CATEGORY: "text",
    Kind.BOOLEAN: "yes or no",
    Kind.DATE: "a date, such as 2026-01-31",
    Kind.TIMESTAMP: "a time in UTC, such as 2026-01-31 14:30",
}
_BOOLEAN_WORDS = {"yes": True, "y": True, "no": False, "n": False}


def input_named(rule_base: RuleBase, name: str) -> Input:
    """The input of this name, or else the only one that has it in another case."""
    declared = rule_base.inputs_by_name
    alike = [name] if name in declared else _in_any_case(str(name), declared)
    if len(alike) != 1:
        raise OptionError(undeclared(str(name), declared))
    return declared[alike[0]]


def _in_any_case(text: str, known: Iterable[object]) -> list[str]:
    return [each for each in known if isinstance(each, str) and each.casefold() == text.casefold()]


def typed_value(declared: Input, given: Any) -> Value | None:
    """A value read just as a table's cell would be, except that a boolean may be yes or no."""
    if declared.kind is Kind.BOOLEAN and isinstance(given, str):
        given = _BOOLEAN_WORDS.get(given.strip().lower(), given)
    try:
        return read_inputs({declared.name: [given]}, [declared]).columns[declared.name].value(0)
    except DataError:
        form = FORMS[declared.kind]
        if declared.unit:
            form = (
                "a percentage, such as 0.5%"
                if declared.unit == PERCENT
                else f"{form}, in {declared.unit}"
            )
        raise DataError(f"{declared.name} takes {form}, not {given!r}") from None


def categories_of(rule_base: RuleBase, declared: Input) -> list[str]:
    """The categories that an input lists, then any others that the rules name."""
    tests = listed_values(test for rule in rule_base.every_rule for test in rule.conditions)
    own = [test for name, test in tests if name == declared.name]
    named = [*declared.categories, *(value for test in own for value in test.values)]
    return [v for v in dict.fromkeys(named) if isinstance(v, str) and v not in declared.markers]


def refuse_unknown_category(rule_base: RuleBase, declared: Input, text: str) -> None:
    """Refuse a category that is outside the input's list or, with no whole list, looks mistyped."""
    known = categories_of(rule_base, declared)
    if text not in known and (declared.lists_all or text in lookalikes([*known, text], set(known))):
        raise DataError(f"{value_text(text)} is not a known category{suggestion(text, known)}")


def typed_outcome(rule_base: RuleBase, text: str, option: str) -> Label | None:
    """The outcome that an option spells: a class, NULL, or a new one of the classes' type."""
    for label in rule_base.labels:
        if text in (text_of(label), str(label)):
            return label
    if text.upper() == "NULL":
        return None
    if len(alike := _in_any_case(text, rule_base.labels)) == 1:
        return alike[0]
    types = {type(label) for label in rule_base.classes} or {float}
    if types == {bool} and text.lower() in ("true", "false"):
        return text.lower() == "true"
    with suppress(ValueError):
        if types <= {int, float} and math.isfinite(number := float(text)):
            return int(number) if types == {int} and number.is_integer() else number
    if rule_base.task is Task.REGRESSION:
        raise OptionError(f"{option} takes a number or NULL in a regression, not {text!r}")
    return text
