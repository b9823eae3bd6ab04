"""A rule base as a Python module."""

import ast
from collections.abc import Iterator
from typing import Any

from rulegen.formats.adverse_reasons import Cause
from rulegen.formats.code_writer import Language, module_context, outcome_kinds
from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import quoted
from rulegen.formats.metadata import to_json
from rulegen.formats.printer import WIDTH, unwrapped
from rulegen.formats.python.checksums import (
    causes_checksum,
    is_docstring,
    source_checksum,
    statement_checksum,
)
from rulegen.formats.python.printer import PythonPrinter, literal
from rulegen.formats.spreadsheets import FORMULA
from rulegen.model import Kind, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale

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
        **module_context(rule_base),
        "printer": printer,
        "padded": padded,
        "is_counted": is_counted,
        "published": f"{{{printer.joined(',', published)}}}",
        "outcome_type": _outcome_type(rule_base),
        "types": _TYPES,
        "longest_chain": _LONGEST_CHAIN,
        "formula": FORMULA,
    }
    rules, functions, script = (
        _PYTHON.render(part, **shape) for part in ("rules", "support", "script")
    )
    helpers = _PYTHON.needed_helpers(rules + functions)
    support = "\n\n".join([functions, *helpers, script])
    head = _PYTHON.render(
        "head", base=rule_base, imports=_imports(_PYTHON.names_in(rules + support))
    )
    statements = [each for each in ast.parse(head + support).body if not is_docstring(each)]
    about = _description(rule_base) | ({"padded": padded} if padded else {})
    about["counted_on" if is_counted else "written_as"] = source_checksum(rules)
    about |= {"as_written": mark} if (mark := causes_checksum(support)) else {}
    about["support"] = [statement_checksum(each) for each in statements]
    return _PYTHON.render("module", head=head, rules=rules, support=support, about=about)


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
    for name, texts in named.items():
        texts += rule_base.tested_values.get(name, ())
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
    return _if(_PYTHON.cause_tests(cause, printer), "if")


def _if_line(rule: Rule, printer: PythonPrinter, keyword: str = "if") -> str:
    return _if(printer.tests(rule.conditions), keyword)


def _if(tests: list[str], keyword: str) -> str:
    if len(line := f"{_INDENT}{keyword} {' and '.join(tests)}:") <= WIDTH:
        return unwrapped(line)
    return f"{_PYTHON.spread(keyword, tests)}:"


def _in_docstring(text: str) -> str:
    return quoted(text[:60])[1:-1]


_PYTHON = Language(
    name="python",
    filters={
        "cause_line": _cause_line,
        "comment": comment_text,
        "if_line": _if_line,
        "in_docstring": _in_docstring,
        "literal": literal,
    },
    indent=_INDENT,
    conjunction="and",
    statement_end="",
    none_found="not _found",
    between_helpers="\n\n\n",
    helper_name=r"def (\w+)",
    used_name=r'(?s)""".*?"""|"(?:[^"\\]++|\\.)*+"|#[^\n]*|\.\w+|(\w+)',
)
