"""A rule base as a table: HTML for a notebook, Markdown for a pull request."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from rulegen.formats.dsl import condition_text, label_text, name_text, outcome_text
from rulegen.formats.dsl.printer import scale_text
from rulegen.formats.templates import environment
from rulegen.model import ELSE, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale

NOTEBOOK_RULES = 100
"""A notebook shows this many rules and the ELSE, so that a long list does not swamp it."""


@dataclass(frozen=True)
class _Line:
    name: str
    conditions: list[str]
    outcome: str
    figures: list[str]
    reason: str


def html_table(rule_base: RuleBase) -> str:
    """The rules as an HTML fragment, with their counts where those are current."""
    return _render("table.html.j2", rule_base, NOTEBOOK_RULES)


def markdown_table(rule_base: RuleBase) -> str:
    """The rules as a GitHub-flavoured Markdown table.

    >>> from rulegen.formats import parse
    >>> print(markdown_table(parse('PREDICT y INPUT x NUMBER IF x > 1 THEN "a" ELSE "b"')))
    | Rule | If | Then y |
    |---|---|---|
    | R1 | `x > 1` | `"a"` |
    | ELSE | otherwise | `"b"` |
    <BLANKLINE>
    """
    return _render("table.md.j2", rule_base, len(rule_base.rules))


def _render(template: str, rule_base: RuleBase, most: int) -> str:
    stale = first_stale(rule_base)
    counted = len(rule_base.all_rules) if stale is None else stale
    quality = "Right" if rule_base.positive is None else "Risk"
    titles = ["Rows", "RMSE" if rule_base.task is Task.REGRESSION else quality] if counted else []
    shown = [*enumerate(rule_base.rules[:most]), (len(rule_base.rules), rule_base.default)]
    lines = [
        _line(rule, rule_base, _figures(rule, rule_base) if place < counted else [""] * len(titles))
        for place, rule in shown
    ]
    return _ENVIRONMENT.get_template(template).render(
        target=rule_base.target,
        titles=titles,
        lines=[*_named_lines(rule_base, [""] * len(titles)), *lines],
        left_out=len(rule_base.all_rules) - len(lines),
        has_reasons=any(line.reason for line in lines)
        or any(rule.reason for let in rule_base.lets for rule in let.rules),
    )


def _line(rule: Rule, rule_base: RuleBase, figures: list[str]) -> _Line:
    spell = outcome_text if rule_base.task is Task.REGRESSION else label_text
    tests = [condition_text(each) for each in rule.conditions]
    conditions = tests if tests or rule.name == ELSE else ["TRUE"]
    return _Line(rule.name, conditions, spell(rule.outcome), figures, rule.reason or "")


def _named_lines(rule_base: RuleBase, figures: list[str]) -> Iterator[_Line]:
    """A line for each expression, start of points and rule of a named value."""
    for let in rule_base.lets:
        name, points = name_text(let.name), let.points
        if let.formula:
            yield _Line(let.name, ["TRUE"], f"{name} = {outcome_text(let.formula)}", figures, "")
        elif points:
            scale = f" {scale_text(points.scale)}" if points.scale else ""
            yield _Line(let.name, ["TRUE"], f"{name} = {points.start}{scale}", figures, "")
        for index, rule in enumerate(let.rules):
            sign = "+=" if points else "="
            gives = f"{name} {sign} {outcome_text(rule.outcome)}"
            yield replace(_line(rule, rule_base, figures), name=let.rule_name(index), outcome=gives)


def _figures(rule: Rule, rule_base: RuleBase) -> list[str]:
    found = rule.evidence
    assert found is not None
    quality = "" if found.rmse is None else f"{found.rmse:.4g}"
    label = rule.outcome if rule_base.positive is None else rule_base.positive
    if found.rows and label in rule_base.classes:
        quality = f"{found.counts[rule_base.classes.index(label)] / found.rows:.1%}"
    return [f"{found.rows:,}", quality]


def _code(text: str) -> str:
    """A Markdown code span that holds any one-line text, inside a table."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padded = f" {text} " if "`" in text else text
    return fence + padded.replace("|", "\\|") + fence


def _prose(text: str) -> str:
    """Text as it stands if it is plain words, or else as code, where no markup or link works."""
    line = " ".join(text.split())
    is_plain = re.fullmatch(r"(?:[^\W_]|(?<=\w)_(?=\w)|[ ,;'\"()%?!/=+-]|[.:](?= |$|\d))*", line)
    return line if is_plain else _code(line)


_ENVIRONMENT = environment(code=_code, prose=_prose)
