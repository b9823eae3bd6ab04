"""A rule base as a Python module."""

import ast
from dataclasses import replace
from typing import Any

from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import quoted
from rulegen.formats.metadata import to_json
from rulegen.formats.printer import SOFT_SPACE, WIDTH, unwrapped, wrap
from rulegen.formats.python.checksums import is_docstring, source_checksum, statement_checksum
from rulegen.formats.python.printer import PythonPrinter, literal
from rulegen.formats.spreadsheets import FORMULA
from rulegen.formats.templates import environment
from rulegen.model import Comments, Kind, Member, Rule, RuleBase, Task, units
from rulegen.model.evidence import first_stale
from rulegen.model.pending import require_plain_list

_INDENT = " " * 4


def emit_python(rule_base: RuleBase) -> str:
    """The text of a module that defines `predict(row)`, and parses back to the same rules."""
    require_plain_list(rule_base, "the Python export")
    shape = {
        "base": rule_base,
        "kinds": {str(declared.kind) for declared in rule_base.used_inputs},
        "has_units": any(declared.unit for declared in rule_base.used_inputs),
        "units": units,
        "has_classes": rule_base.task is Task.CLASSIFICATION,
        "outcome_type": _outcome_type(rule_base),
        "formula": FORMULA,
        "printer": PythonPrinter(rule_base.used_inputs),
    }
    head, rules, support = (
        _ENVIRONMENT.get_template(f"python.{part}.j2").render(shape)
        for part in ("head", "rules", "support")
    )
    statements = [each for each in ast.parse(head + support).body if not is_docstring(each)]
    about = _description(rule_base)
    if padded := _padded_categories(rule_base):
        about["padded"] = padded
    has_probabilities = shape["has_classes"] and first_stale(rule_base) is None
    about["counted_on" if has_probabilities else "written_as"] = source_checksum(rules)
    about["support"] = [statement_checksum(statement) for statement in statements]
    template = _ENVIRONMENT.get_template("python.module.j2")
    return template.render(head=head, rules=rules, support=support, about=about)


def _description(rule_base: RuleBase) -> dict[str, Any]:
    """The metadata, less the rules' comments and hashes: the code has comments and names."""
    *rules, default = (replace(rule, comments=Comments()) for rule in rule_base.all_rules)
    about = to_json(replace(rule_base, rules=tuple(rules), default=default))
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
    for rule in rule_base.rules:
        for condition in rule.conditions:
            if isinstance(condition, Member) and condition.input in named:
                named[condition.input] += condition.values
    padded = {
        name: sorted({text for text in texts if text != text.strip()})
        for name, texts in named.items()
    }
    return {name: texts for name, texts in padded.items() if texts}


def _outcome_type(rule_base: RuleBase) -> str:
    names = sorted({type(label).__name__ for label in rule_base.classes})
    if rule_base.task is Task.REGRESSION:
        names = ["float"]
    if any(rule.outcome is None for rule in rule_base.all_rules):
        names.append("None")
    return " | ".join(names)


def _if_line(rule: Rule, printer: PythonPrinter) -> str:
    tests = [printer.condition(condition) for condition in rule.conditions] or ["True"]
    if len(line := f"{_INDENT}if {' and '.join(tests)}:") <= WIDTH:
        return unwrapped(line)
    clauses = [tests[0], *(f"and {test}" for test in tests[1:])]
    lines = [wrap(_INDENT * 2 + clause, _INDENT * 3) for clause in clauses]
    return "\n".join([f"{_INDENT}if (", *lines, f"{_INDENT}):"])


def _return_line(rule: Rule, printer: PythonPrinter, depth: int) -> str:
    margin, outcome = _INDENT * depth, printer.outcome(rule.outcome)
    opening = f"{margin}return {quoted(rule.name)}, "
    if len(opening + outcome) <= WIDTH or SOFT_SPACE not in outcome:
        return unwrapped(opening + outcome)
    inner = margin + _INDENT
    return f"{opening}(\n{wrap(inner + outcome, inner)}\n{margin})"


def _in_docstring(text: str) -> str:
    return quoted(text[:60])[1:-1]


_ENVIRONMENT = environment(
    comment=comment_text,
    if_line=_if_line,
    in_docstring=_in_docstring,
    literal=literal,
    return_line=_return_line,
    wrap=wrap,
)
