"""What the report's template is given."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup, escape

from rulegen.analysis.findings import CheckResult, Finding
from rulegen.errors import RulegenError
from rulegen.formats import emit
from rulegen.formats.dsl import condition_text, label_text, outcome_text, value_text
from rulegen.formats.sql.dialects import dialect_named
from rulegen.formats.templates import environment
from rulegen.model import Input, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale
from rulegen.render.report.charts import flow_steps
from rulegen.render.report.figures import Measured, Sample, sample_columns
from rulegen.render.report.form import form_model, form_script
from rulegen.scoring.figures import Evaluation, RuleFigures
from rulegen.version import VERSION

_WIDEST_MATRIX = 30
_MOST_PROBABILITIES = 5
_CLASS_COLOURS = (
    *("#2a78c2", "#e0762b", "#2b9a6b", "#b455a8", "#c9a100"),
    *("#d04a55", "#3aa7b8", "#7a63c9", "#8a6a44", "#6f9a2b"),
)
_NO_COLOUR = "#8b93a1"


@dataclass(frozen=True)
class _RuleView:
    rule: Rule
    outcome: str
    colour: str
    figures: RuleFigures | None
    findings: list[Finding]
    probabilities: str
    sample_columns: tuple[str, ...]
    sample: Sample


@dataclass(frozen=True)
class _InputView:
    """`share` is that of the rows whose deciding rule reads the input."""

    input: Input
    rules: int
    share: float


@dataclass(frozen=True)
class _Export:
    title: str
    text: str = ""
    refusal: str = ""


def render_page(
    rule_base: RuleBase,
    measured: Measured,
    checked: CheckResult,
    title: str | None,
    dialect: str | None,
) -> str:
    found = measured.evaluation
    labels = found.labels if found else rule_base.classes
    return _ENVIRONMENT.get_template("report.html.j2").render(
        base=rule_base,
        title=title or f"Rules for {rule_base.target}",
        file=os.path.basename(rule_base.source or ""),
        version=VERSION,
        is_regression=rule_base.task is Task.REGRESSION,
        measured=measured,
        found=found,
        checked=checked,
        classes=[(label_text(label), _class_colour(at)) for at, label in enumerate(labels)],
        rules=_rule_views(rule_base, measured, checked),
        places={rule.name: at for at, rule in enumerate(rule_base.all_rules)},
        steps=flow_steps([each.coverage or 0.0 for each in found.rules]) if found else [],
        mistakes=found.commonest_mistakes() if found and len(labels) > _WIDEST_MATRIX else None,
        inputs=_input_views(rule_base, found),
        exports=_exports(rule_base, dialect),
        form=form_model(rule_base),
        script=form_script(rule_base),
    )


def _rule_views(rule_base: RuleBase, measured: Measured, checked: CheckResult) -> list[_RuleView]:
    by_rule = defaultdict(list)
    for finding in checked.findings:
        by_rule[finding.rule].append(finding)
    spell = outcome_text if rule_base.task is Task.REGRESSION else label_text
    found, is_fresh = measured.evaluation, first_stale(rule_base) is None
    colours, columns = _colours(rule_base, found), sample_columns(rule_base)
    return [
        _RuleView(
            rule,
            spell(rule.outcome),
            colours[at],
            found.rules[at] if found else None,
            by_rule[rule.name],
            _probabilities(rule, rule_base) if is_fresh else "",
            columns[at],
            measured.samples[at] if measured.samples else [],
        )
        for at, rule in enumerate(rule_base.all_rules)
    ]


def _probabilities(rule: Rule, rule_base: RuleBase) -> str:
    shares = rule.evidence.probabilities if rule.evidence else ()
    likeliest = sorted(range(len(shares)), key=lambda at: -shares[at])[:_MOST_PROBABILITIES]
    return ", ".join(
        f"{label_text(rule_base.classes[at])}\u00a0{_share(shares[at])}" for at in likeliest
    )


def _class_colour(index: int) -> str:
    return _CLASS_COLOURS[index % len(_CLASS_COLOURS)]


def _colours(rule_base: RuleBase, found: Evaluation | None) -> list[str]:
    """A colour for each class; in regression, from blue for the lowest outcome to orange."""
    if rule_base.task is Task.CLASSIFICATION:
        by_label: dict[object, str] = {
            label: _class_colour(at) for at, label in enumerate(rule_base.classes)
        }
        return [by_label.get(rule.outcome, _NO_COLOUR) for rule in rule_base.all_rules]
    means = [each.mean for each in found.rules] if found else [None] * len(rule_base.all_rules)
    levels = [
        rule.outcome if isinstance(rule.outcome, int | float) else mean
        for rule, mean in zip(rule_base.all_rules, means, strict=True)
    ]
    known = sorted({level for level in levels if level is not None})
    ranks = {level: at / max(len(known) - 1, 1) for at, level in enumerate(known)}
    low, high = _CLASS_COLOURS[:2]
    return [
        _NO_COLOUR if level is None else f"color-mix(in oklch, {high} {ranks[level]:.0%}, {low})"
        for level in levels
    ]


def _input_views(rule_base: RuleBase, found: Evaluation | None) -> list[_InputView]:
    rules: Counter[str] = Counter()
    shares: dict[str, float] = defaultdict(float)
    for at, rule in enumerate(rule_base.all_rules):
        for name in rule.inputs:
            rules[name] += 1
            shares[name] += (found.rules[at].coverage or 0.0) if found else 0.0
    views = [_InputView(each, rules[each.name], shares[each.name]) for each in rule_base.inputs]
    return sorted(views, key=lambda view: (-view.share, -view.rules))


def _exports(rule_base: RuleBase, dialect: str | None) -> list[_Export]:
    title = f"SQL for {dialect_named(dialect or 'sqlite').title}"
    # A CASE alone has no room for the risk.
    table = None if rule_base.positive is None else "your_table"
    try:
        sql = _Export(title, emit(rule_base, "sql", dialect, table=table))
    except RulegenError as error:
        sql = _Export(title, refusal=str(error))
    return [
        sql,
        _Export("Python", emit(rule_base, "python")),
        _Export("Rule file", emit(rule_base)),
    ]


def _verbatim(text: str) -> Markup:
    """A browser would read a bare carriage return as a line feed, and change the copied code."""
    return escape(text).replace("\r", Markup("&#13;"))


def _number(value: Any, form: str = "") -> str:
    if value is None:
        return "\u2013"
    is_whole = isinstance(value, int) or 1e4 <= abs(value) < 1e15
    return format(value, form or (",.0f" if is_whole else ",.4g"))


def _share(value: float | None) -> str:
    """A percentage that is never rounded to none or to all."""
    if value is not None and 0 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if value is not None and 0.9995 <= value < 1 - 1e-12 else _number(value, ".1%")


_ENVIRONMENT = environment(
    condition=condition_text,
    number=_number,
    share=_share,
    place=lambda percent: f"{percent:.3f}".rstrip("0").rstrip(".") + "%",
    value=value_text,
    verbatim=_verbatim,
)
