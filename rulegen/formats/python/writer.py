"""A rule base as a Python module."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from rulegen.formats.adverse_reasons import Cause, causes, names_read, spared_rules
from rulegen.formats.code_printer import needed_helpers, outcome_kinds, statement
from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import quoted
from rulegen.formats.metadata import to_json
from rulegen.formats.printer import WIDTH, unwrapped, wrap
from rulegen.formats.python.checksums import is_docstring, source_checksum, statement_checksum
from rulegen.formats.python.printer import PythonPrinter, literal
from rulegen.formats.spreadsheets import FORMULA
from rulegen.formats.templates import environment
from rulegen.model import Kind, Member, Rule, RuleBase, Task, tests_in, units
from rulegen.model.evidence import first_stale
from rulegen.model.program import MOST_DOUBLINGS

_INDENT = " " * 4
_LONGEST_CHAIN = 200  # Python compiles each `elif` inside the last, and runs out of stack.
_TYPES = {
    Kind.NUMBER: "float",
    Kind.CATEGORY: "str",
    Kind.BOOLEAN: "bool",
    Kind.DATE: "date",
    Kind.TIMESTAMP: "datetime",
}
_MODULES = ("argparse", "csv", "re", "sys", "zlib")
_IMPORTS = {
    "collections": ("defaultdict",),
    "collections.abc": ("Iterator", "Mapping"),
    "datetime": ("date", "datetime", "timezone"),
    "functools": ("cache",),
    "math": ("isinf", "isnan", "nan"),
    "numbers": ("Integral", "Number"),
    "typing": ("Any", "TextIO"),
}


def emit_python(rule_base: RuleBase) -> str:
    """The text of a module that defines `predict(row)`, and parses back to the same rules."""
    printer, padded = PythonPrinter(rule_base), _padded_categories(rule_base)
    has_classes = rule_base.task is Task.CLASSIFICATION
    is_counted = has_classes and not rule_base.scorecard and first_stale(rule_base) is None
    published = (f"{quoted(let.name)}: {printer.name(let.name)}" for let in rule_base.lets)
    shape = {
        "base": rule_base,
        "printer": printer,
        "padded": padded,
        "causes": (found := causes(rule_base)),
        "spared": spared_rules(rule_base) if any(each.past for each in found) else [],
        "causes_read": names_read(found),
        "has_classes": has_classes,
        "is_counted": is_counted,
        "published": f"{{{printer.joined(',', published)}}}",
        "outcome_type": _outcome_type(rule_base),
        "types": _TYPES,
        "longest_chain": _LONGEST_CHAIN,
        "most": MOST_DOUBLINGS,
        "formula": FORMULA,
    }
    rules, functions, script = (_render(part, **shape) for part in ("rules", "support", "script"))
    helpers = needed_helpers(rules + functions, _helpers(), _names_in)
    support = "\n\n".join([functions, *helpers, script])
    head = _render("head", base=rule_base, imports=_imports(_names_in(rules + support)))
    statements = [each for each in ast.parse(head + support).body if not is_docstring(each)]
    about = _description(rule_base) | ({"padded": padded} if padded else {})
    about["counted_on" if is_counted else "written_as"] = source_checksum(rules)
    about["support"] = [statement_checksum(each) for each in statements]
    return _render("module", head=head, rules=rules, support=support, about=about)


def _render(part: str, **context: Any) -> str:
    return _ENVIRONMENT.get_template(f"python.{part}.j2").render(context)


@cache
def _helpers() -> dict[str, str]:
    texts = _render("helpers", units=units).strip().split("\n\n\n")
    return {re.findall(r"def (\w+)", text)[0]: f"{text}\n" for text in texts}


def _names_in(code: str) -> set[str]:
    """The words outside strings and comments, but for attributes."""
    return set(re.findall(r'(?s)""".*?"""|"(?:[^"\\]++|\\.)*+"|#[^\n]*|\.\w+|(\w+)', code))


def _imports(names: set[str]) -> Iterator[str]:
    if "nan" in names:
        names.add("isnan")  # An edit may well need it.
    yield from (f"import {module}" for module in _MODULES if module in names)
    for module, offered in _IMPORTS.items():
        if wanted := [name for name in offered if name in names]:
            yield f"from {module} import {', '.join(wanted)}"


def _description(rule_base: RuleBase) -> dict[str, Any]:
    """The metadata, less what the code has: comments, and names that tell the main rules apart."""
    about = to_json(rule_base)
    lets = about.get("lets", [])
    for entry in [*about["rules"], *lets, *(rule for let in lets for rule in let.get("rules", ()))]:
        entry.pop("comments", None)
        entry.pop("remark", None)
    for entry in about["rules"]:
        del entry["logic"]
    return about


def _padded_categories(rule_base: RuleBase) -> dict[str, list[str]]:
    """By input, the named texts whose outer spaces must survive the reading of a CSV cell."""
    named: dict[str, list[Any]] = {
        declared.name: [*declared.categories, *declared.missing]
        for declared in rule_base.used_inputs
        if declared.kind is Kind.CATEGORY
    }
    for test in tests_in(test for rule in rule_base.every_rule for test in rule.conditions):
        if isinstance(test, Member) and test.operand in named:
            named[test.input] += test.values
    padded = {
        name: sorted({text for text in texts if text != text.strip()})
        for name, texts in named.items()
    }
    return {name: texts for name, texts in padded.items() if texts}


def _outcome_type(rule_base: RuleBase) -> str:
    names = {type(label).__name__ for label in rule_base.labels}
    if rule_base.computes_outcomes:
        names |= {_TYPES[kind] for kind in rule_base.outcome_kinds}
    if rule_base.task is Task.REGRESSION:
        names = {"float"}
    return " | ".join([*sorted(names), *["None"] * (None in outcome_kinds(rule_base))])


def _cause_line(cause: Cause, printer: PythonPrinter) -> str:
    tests = ["not _found"] * cause.is_fallback + [*map(printer.condition, cause.conditions)]
    tests += [f"_passed >= {cause.past}"] * bool(cause.past)
    return _if(tests or ["True"], "if")


def _if_line(rule: Rule, printer: PythonPrinter, keyword: str = "if") -> str:
    return _if(printer.tests(rule.conditions), keyword)


def _if(tests: list[str], keyword: str) -> str:
    first, *others = tests
    if len(line := f"{_INDENT}{keyword} {' and '.join(tests)}:") <= WIDTH:
        return unwrapped(line)
    clauses = [first, *(f"and {test}" for test in others)]
    lines = [wrap(_INDENT * 2 + clause, _INDENT * 3) for clause in clauses]
    return "\n".join([f"{_INDENT}{keyword} (", *lines, f"{_INDENT}):"])


def _statement(expression: str, opening: str, depth: int = 1) -> str:
    return statement(_INDENT * depth, opening, expression, _INDENT)


def _in_docstring(text: str) -> str:
    return quoted(text[:60])[1:-1]


_ENVIRONMENT = environment(
    cause_line=_cause_line,
    comment=comment_text,
    if_line=_if_line,
    in_docstring=_in_docstring,
    literal=literal,
    statement=_statement,
    wrap=wrap,
)
