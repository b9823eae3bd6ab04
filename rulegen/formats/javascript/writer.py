"""A rule base as a JavaScript module."""

from rulegen.formats.adverse_reasons import Cause
from rulegen.formats.code_writer import Language, module_context, outcome_kinds
from rulegen.formats.javascript.printer import JavaScriptPrinter, literal, printable
from rulegen.formats.printer import WIDTH, unwrapped, wrap
from rulegen.model import Kind, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale

_INDENT = " " * 2
_TYPES = {Kind.NUMBER: "number", Kind.BOOLEAN: "boolean"}


def emit_javascript(rule_base: RuleBase, with_trace: bool = False) -> str:
    """The text of a module that exports `predict(row)`.

    `with_trace` adds `trace(row)`, which says of each condition of each rule whether it holds.
    """
    has_classes = rule_base.task is Task.CLASSIFICATION
    kinds = outcome_kinds(rule_base)
    types = {_TYPES.get(kind, "string") if kind else "null" for kind in kinds}
    code = _JAVASCRIPT.render(
        "module",
        **module_context(rule_base),
        printer=JavaScriptPrinter(rule_base, _JAVASCRIPT.helpers),
        outcome_type=" | ".join(sorted(types, key=lambda name: (name == "null", name))),
        is_counted=has_classes and first_stale(rule_base) is None,
        with_trace=with_trace,
    )
    return "\n".join([code, *_JAVASCRIPT.needed_helpers(code)])


def _if_statement(rule: Rule, printer: JavaScriptPrinter, then: str, depth: int = 1) -> str:
    """A rule, given the statement that it leads to; on one line where that fits."""
    return _if(printer.tests(rule.conditions), then, depth)


def _cause_statement(cause: Cause, printer: JavaScriptPrinter) -> str:
    return _if(_JAVASCRIPT.cause_tests(cause, printer), f"_found.add({literal(cause.text)});", 1)


def _if(tests: list[str], then: str, depth: int) -> str:
    margin, inner = _INDENT * depth, _INDENT * (depth + 1)
    opening = unwrapped(f"{margin}if ({' && '.join(tests)})")
    if len(line := f"{opening} {unwrapped(then)}") <= WIDTH:
        return line
    if len(f"{opening} {{") > WIDTH:
        opening = _JAVASCRIPT.spread("if", tests, depth)
    return f"{opening} {{\n{wrap(inner + then, inner + _INDENT)}\n{margin}}}"


def _pattern(pattern: str) -> str:
    """One of Python's regular expressions, which JavaScript reads alike but for these marks."""
    source = literal(pattern.removeprefix("(?i)").replace("(?P<", "(?<").join(("^(?:", ")$")))
    return f"new RegExp({source}{', "i"' * pattern.startswith('(?i)')})"


_JAVASCRIPT = Language(
    name="javascript",
    filters={
        "cause_statement": _cause_statement,
        "if_statement": _if_statement,
        "literal": literal,
        "pattern": _pattern,
        "printable": printable,
    },
    indent=_INDENT,
    conjunction="&&",
    statement_end=";",
    none_found="!_found.size",
    between_helpers="\n\n",
    helper_name=r"(?m)^function (\w+)",
    used_name=r'"(?:[^"\\\n]|\\.)*+"|//.*|\.\w+|(\w+)\(|\w+',
)
