"""A rule base as a JavaScript module."""

import re
from functools import cache
from typing import Any

from rulegen.formats.adverse_reasons import Cause, causes, names_read, spared_rules
from rulegen.formats.code_printer import needed_helpers, outcome_kinds, statement
from rulegen.formats.javascript.printer import JavaScriptPrinter, literal, printable
from rulegen.formats.printer import WIDTH, unwrapped, wrap
from rulegen.formats.templates import environment
from rulegen.model import Kind, Rule, RuleBase, Task, units
from rulegen.model.evidence import first_stale
from rulegen.model.program import MOST_DOUBLINGS

_INDENT = " " * 2
_TYPES = {Kind.NUMBER: "number", Kind.BOOLEAN: "boolean"}


def emit_javascript(rule_base: RuleBase, with_trace: bool = False) -> str:
    """The text of a module that exports `predict(row)`.

    `with_trace` adds `trace(row)`, which says of each condition of each rule whether it holds.
    """
    has_classes = rule_base.task is Task.CLASSIFICATION
    kinds = outcome_kinds(rule_base)
    types = {_TYPES.get(kind, "string") if kind else "null" for kind in kinds}
    code = _render(
        "module",
        base=rule_base,
        printer=JavaScriptPrinter(rule_base, _helpers()),
        outcome_type=" | ".join(sorted(types, key=lambda name: (name == "null", name))),
        causes=(found := causes(rule_base)),
        spared=spared_rules(rule_base) if any(each.past for each in found) else [],
        causes_read=names_read(found),
        has_classes=has_classes,
        is_counted=has_classes and first_stale(rule_base) is None,
        most=MOST_DOUBLINGS,
        with_trace=with_trace,
    )
    return "\n".join([code, *needed_helpers(code, _helpers(), _names_in)])


def _render(part: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(f"javascript.{part}.j2").render(context)


@cache
def _helpers() -> dict[str, str]:
    texts = _render("helpers", units=units).strip().split("\n\n")
    return {re.findall(r"(?m)^function (\w+)", text)[0]: f"{text}\n" for text in texts}


def _names_in(code: str) -> set[str]:
    """The functions that are called outside strings and comments."""
    return set(re.findall(r'"(?:[^"\\\n]|\\.)*+"|//.*|\.\w+|(\w+)\(|\w+', code))


def _if_statement(rule: Rule, printer: JavaScriptPrinter, then: str, depth: int = 1) -> str:
    """A rule, given the statement that it leads to; on one line where that fits."""
    return _if(printer.tests(rule.conditions), then, depth)


def _cause_statement(cause: Cause, printer: JavaScriptPrinter) -> str:
    tests = ["!_found.size"] * cause.is_fallback + [*map(printer.condition, cause.conditions)]
    tests += [f"_passed >= {cause.past}"] * bool(cause.past)
    return _if(tests or ["true"], f"_found.add({literal(cause.text)});", 1)


def _if(tests: list[str], then: str, depth: int) -> str:
    margin, inner = _INDENT * depth, _INDENT * (depth + 1)
    first, *others = tests
    opening = unwrapped(f"{margin}if ({' && '.join(tests)})")
    if len(line := f"{opening} {unwrapped(then)}") <= WIDTH:
        return line
    if len(f"{opening} {{") > WIDTH:
        clauses = [first, *(f"&& {test}" for test in others)]
        lines = [wrap(inner + clause, inner + _INDENT) for clause in clauses]
        opening = "\n".join([f"{margin}if (", *lines, f"{margin})"])
    return f"{opening} {{\n{wrap(inner + then, inner + _INDENT)}\n{margin}}}"


def _statement(expression: str, opening: str, depth: int = 1) -> str:
    return statement(_INDENT * depth, opening, expression, _INDENT, end=";")


def _pattern(pattern: str) -> str:
    """One of Python's regular expressions, which JavaScript reads alike but for these marks."""
    source = literal(pattern.removeprefix("(?i)").replace("(?P<", "(?<").join(("^(?:", ")$")))
    return f"new RegExp({source}{', "i"' * pattern.startswith('(?i)')})"


_ENVIRONMENT = environment(
    cause_statement=_cause_statement,
    if_statement=_if_statement,
    literal=literal,
    pattern=_pattern,
    printable=printable,
    statement=_statement,
    unwrapped=unwrapped,
    wrap=wrap,
)
