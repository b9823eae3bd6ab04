"""The fields of the page's form, and the JavaScript export that scores them."""

from typing import Any

from rulegen.formats.dsl import label_text, value_text
from rulegen.formats.javascript.writer import emit_javascript
from rulegen.model import Input, Kind, Member, Missing, Rule, RuleBase, Value
from rulegen.model.evidence import first_stale
from rulegen.phrases import counted
from rulegen.render.report.figures import Measured
from rulegen.render.report.lists import ListView, RuleView
from rulegen.render.report.terms import number, share
from rulegen.scoring.figures import RuleFigures

_MOST_UNTESTED_CATEGORIES = 200
_MOST_PROBABILITIES = 5


def form_model(rule_base: RuleBase, lists: list[ListView], measured: Measured) -> dict[str, Any]:
    """What the page's script needs. `rules` follows the main list, and `reads` every rule."""
    is_fresh = first_stale(rule_base) is None
    has_chances = is_fresh and not rule_base.scorecard and not rule_base.computes_outcomes
    rules = [
        {
            "name": view.name,
            "computes": view.rule.formula is not None,
            "measured": _measured(view, measured),
            "stored": _stored(view.rule, rule_base) if has_chances else "",
        }
        for view in lists[-1].rules
    ]
    return {
        "fields": _fields(rule_base),
        "rules": rules,
        "reads": [rule.inputs for rule in rule_base.every_rule],
        "lets": [(let.name, let.inputs) for let in rule_base.lets],
        "names": list(rule_base.declared),
        "score": rule_base.points_name,
        "positive": rule_base.classes.index(rule_base.positive) if rule_base.scorecard else None,
    }


def _measured(view: RuleView, measured: Measured) -> str:
    """How the rule did on the report's table."""
    found, own = measured.table, view.figures
    if found is None or not isinstance(own, RuleFigures):
        return ""
    text = f"In this report's table, {view.name} takes {counted(own.rows, 'row')}"
    if own.risk is not None:
        return f"{text}, and {share(own.risk)} are {label_text(found.positive)}."
    if own.precision is not None:
        return f"{text}, and is right on {share(own.precision)}."
    return text + ("." if own.mean is None else f", whose actual mean is {number(own.mean)}.")


def _stored(rule: Rule, rule_base: RuleBase) -> str:
    if not rule.evidence or not (shares := rule.evidence.probabilities):
        return ""
    likeliest = sorted(range(len(shares)), key=lambda at: -shares[at])[:_MOST_PROBABILITIES]
    chances = ", ".join(
        f"{label_text(rule_base.classes[at])}\u00a0{share(shares[at])}" for at in likeliest
    )
    rows = counted(rule.evidence.rows, "row")
    return f"The rule file's chances, from the {rows} that it counted: {chances}."


def _fields(rule_base: RuleBase) -> list[dict[str, Any]]:
    """For each input in use: its name, its kind and, if it is picked from a list, the choices."""
    tested: dict[str, list[Value]] = {declared.name: [] for declared in rule_base.used_inputs}
    # Text that is cut up, compared or handed on can matter whatever it is, so it is typed.
    free = set(rule_base.formula_inputs)
    for test in rule_base.every_test:
        match test:
            case Member(str(name), values) if name in tested:
                tested[name] += values
            case Missing():
                pass
            case _:
                free.update(test.inputs)
    return [_field(each, tested[each.name], each.name in free) for each in rule_base.used_inputs]


def _field(declared: Input, tested: list[Value], is_free: bool) -> dict[str, Any]:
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
        "is_picked": declared.kind is Kind.BOOLEAN
        or (declared.kind is Kind.CATEGORY and not is_free),
        "unit": declared.unit,
        "choices": choices,
        "other": other,
        "captions": [caption(choice) for choice in choices],
    }


def caption(choice: Value) -> str:
    """Without quotes where it reads the same, so that typing its first letters finds it."""
    text = value_text(choice)
    is_plain = isinstance(choice, str) and text[1:-1] == " ".join(choice.split())
    return text[1:-1] if is_plain and text[1] not in '("' else text


def form_script(rule_base: RuleBase) -> str:
    """The module, safe inside a script element. It has these only in strings and comments."""
    module = emit_javascript(rule_base, with_trace=True)
    return module.replace("</", "<\\/").replace("<!--", "<\\!--")
