"""The fields of the page's form, and the JavaScript export that scores them."""

from typing import Any

from rulegen.formats.dsl import value_text
from rulegen.formats.javascript.writer import emit_javascript
from rulegen.model import Formula, Input, Kind, Member, RuleBase, Value, tests_in

_MOST_UNTESTED_CATEGORIES = 200


def form_model(rule_base: RuleBase) -> dict[str, Any]:
    """What the page's script needs: the fields, each rule's name, and whether it has a formula."""
    return {
        "fields": _fields(rule_base),
        "rules": [rule.name for rule in rule_base.all_rules],
        "computes": [isinstance(rule.outcome, Formula) for rule in rule_base.all_rules],
    }


def _fields(rule_base: RuleBase) -> list[dict[str, Any]]:
    """For each input in use: its name, its kind and, if it is picked from a list, the choices."""
    tested: dict[str, list[Value]] = {declared.name: [] for declared in rule_base.used_inputs}
    for test in tests_in(test for rule in rule_base.every_rule for test in rule.conditions):
        if isinstance(test, Member) and test.operand in tested:
            tested[test.input] += test.values
    return [_field(declared, tested[declared.name]) for declared in rule_base.used_inputs]


def _field(declared: Input, tested: list[Value]) -> dict[str, Any]:
    choices: list[Value] = [True, False] if declared.kind is Kind.BOOLEAN else []
    if declared.kind is Kind.CATEGORY:
        listed = declared.categories[:_MOST_UNTESTED_CATEGORIES]
        choices = list(dict.fromkeys([*listed, *sorted(tested, key=str), *declared.missing]))
    other = "any other value"
    while other in choices:
        other += "'"
    return {
        "name": declared.name,
        "kind": str(declared.kind),
        "unit": declared.unit,
        "choices": choices,
        "other": other,
        "captions": [value_text(choice) for choice in choices],
    }


def form_script(rule_base: RuleBase) -> str:
    """The module, safe inside a script element. It has these only in strings and comments."""
    module = emit_javascript(rule_base, with_trace=True)
    return module.replace("</", "<\\/").replace("<!--", "<\\!--")
