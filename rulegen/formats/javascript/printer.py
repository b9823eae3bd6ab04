"""How inputs, values, conditions and outcomes are spelt in emitted JavaScript.

A date or a timestamp is text, as the rule language writes it: that sorts in the order of time,
and holds the microseconds that a Date would lose.
"""

import json
from collections.abc import Iterable
from datetime import date
from typing import Any

from rulegen.formats.code_printer import CodePrinter
from rulegen.formats.dsl.printer import number_text, value_text
from rulegen.formats.printer import COMMON_SPELLINGS, SOFT_SPACE
from rulegen.model import Input, RuleBase

_RESERVED = {
    *("arguments", "await", "break", "case", "catch", "class", "const", "continue", "debugger"),
    *("default", "delete", "do", "else", "enum", "eval", "export", "extends", "false", "finally"),
    *("for", "function", "if", "implements", "import", "in", "instanceof", "interface", "let"),
    *("new", "null", "package", "private", "protected", "public", "return", "static", "super"),
    *("switch", "this", "throw", "true", "try", "typeof", "undefined", "var", "void", "while"),
    *("with", "yield", "Infinity", "Math", "NaN", "Number", "allInputs", "row", "values"),
    *("Map", "Set", "decide"),
}
_SPELLINGS = {
    **COMMON_SPELLINGS,
    "OR": f"{{}}{SOFT_SPACE}|| {{}}",
    "AND": f"{{}}{SOFT_SPACE}&& {{}}",
    "BETWEEN": "{0} {1} {2} && {2} {3} {4}",
    "/": "{} / {}",
    "DIVISOR": "({} || NaN)",
    "NAN": "NaN",
    "OR NULL": "orNull({})",
    **dict.fromkeys(("=", "IS"), "{} === {}"),
    **dict.fromkeys(("!=", "IS NOT"), "{} !== {}"),
    "IN": "isIn({}, [{}])",
    "NOT IN": "!isIn({}, [{}])",
    "IS MISSING": "{} === null",
    "IS NOT MISSING": "{} !== null",
    "IS NAN": "Number.isNaN({})",
    "IS NOT NAN": "!Number.isNaN({})",
    "STARTS WITH": "{}.startsWith({})",
    "NOT STARTS WITH": "!{}.startsWith({})",
    "ENDS WITH": "{}.endsWith({})",
    "NOT ENDS WITH": "!{}.endsWith({})",
    "CONTAINS": "{}.includes({})",
    "NOT CONTAINS": "!{}.includes({})",
    "ABS": "Math.abs({})",
    "FLOOR": "Math.floor({})",
    "FILL": "fill({}, {})",
    "DAYS": "daysBetween({}, {})",
    "MIN": "Math.min({})",
    "MAX": "Math.max({})",
}


def printable(text: str) -> str:
    """Text with escapes for what cannot be seen, which takes in all that ends a line."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else f"\\u{{{ord(each):x}}}" for each in text)


def literal(value: Any) -> str:
    """A value, a label, or a list of them.

    >>> literal([30.0, None, date(2026, 1, 31)]).replace(SOFT_SPACE, " ")
    '[30, null, "2026-01-31"]'
    """
    if isinstance(value, list | tuple):
        return f"[{f',{SOFT_SPACE}'.join(map(literal, value))}]"
    if isinstance(value, float):
        return number_text(value)
    written = value_text(value) if isinstance(value, date) else value
    return printable(json.dumps(written, ensure_ascii=False))


class JavaScriptPrinter(CodePrinter):
    def __init__(self, rule_base: RuleBase, helpers: Iterable[str]) -> None:
        super().__init__(rule_base, _SPELLINGS, literal, _RESERVED.union(helpers))

    def reading(self, declared: Input) -> str:
        """The expression that takes an input from the row."""
        reader, arguments = f"read{declared.kind.title()}", [literal(declared.name)]
        if declared.unit:
            reader, arguments = "readAmount", [*arguments, literal(declared.unit)]
        if declared.missing or declared.keeps_blank:
            arguments += [literal(declared.missing), *["true"] * declared.keeps_blank]
        call = f"{reader}(row, {', '.join(arguments)})"
        if declared.name not in self.spare_inputs:
            return call
        return f"allInputs ? {call} : {'NaN' if self.is_number(declared.name) else 'null'}"
