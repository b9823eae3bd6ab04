"""The named values and the main list, as the page shows them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rulegen.analysis.findings import Finding
from rulegen.formats.default_reasons import default_reason
from rulegen.formats.dsl import label_text, outcome_text
from rulegen.model import Let, Rule, RuleBase, Task
from rulegen.render.report.figures import Example, Measured
from rulegen.render.report.terms import present
from rulegen.scoring.figures import PartFigures, RuleFigures, ValueFigures

_COLOURS = (
    *("#2a78c2", "#e0762b", "#2b9a6b", "#b455a8", "#c9a100"),
    *("#d04a55", "#3aa7b8", "#7a63c9", "#8a6a44", "#6f9a2b"),
)
_LOW, _HIGH = _COLOURS[:2]
_NO_COLOUR = "#8b93a1"


@dataclass(frozen=True)
class RuleView:
    """`figures` are those of the table, or without one of the file; `stored` stand beside them."""

    id: str
    name: str
    rule: Rule
    outcome: str
    colour: str
    findings: list[Finding]
    figures: RuleFigures | PartFigures | None
    stored: RuleFigures | None = None
    examples: Sequence[Example] = ()

    @property
    def is_self_explained(self) -> bool:
        """Whether its reason only says its conditions again."""
        return self.rule.reason == default_reason(self.rule.conditions)


@dataclass(frozen=True)
class ListView:
    """A named value, or with no `let` the main list. `kind` is "formula", "list" or "points".

    `columns` name the figures that its rules have, and `stored_columns` those only the file has.
    """

    id: str
    name: str
    kind: str
    rules: list[RuleView]
    columns: list[str]
    stored_columns: Sequence[str] = ()
    let: Let | None = None
    figures: ValueFigures | None = None


def list_views(
    rule_base: RuleBase, measured: Measured, faults: Sequence[Finding]
) -> list[ListView]:
    findings = defaultdict(list)
    for finding in faults:
        findings[finding.rule].append(finding)
    lets = _named_values(rule_base, measured, findings)
    return [*lets, _main_list(rule_base, measured, findings)]


def label_colours(rule_base: RuleBase, others: Sequence[Any] = ()) -> dict[Any, str]:
    """Orange is for the positive class, and of actions for the first, which is the most severe."""
    labels: list[Any] = list(dict.fromkeys([*rule_base.labels, *others]))
    colours = {label: _COLOURS[at % len(_COLOURS)] for at, label in enumerate(labels)}
    if rule_base.positive is not None and len(rule_base.classes) == 2:
        colours |= dict.fromkeys(rule_base.classes, _LOW) | {rule_base.positive: _HIGH}
    last = max(len(rule_base.actions) - 1, 1)
    return colours | {each: _between(1 - at / last) for at, each in enumerate(rule_base.actions)}


def _between(height: float) -> str:
    return f"color-mix(in oklch, {_HIGH} {height:.0%}, {_LOW})"


def _named_values(
    rule_base: RuleBase, measured: Measured, findings: defaultdict[Any, list[Finding]]
) -> Iterator[ListView]:
    values = {each.name: each for each in measured.table.values} if measured.table else {}
    for place, let in enumerate(rule_base.lets):
        figures, rules = values.get(let.name), []
        kind = "formula" if let.formula else "points" if let.points else "list"
        for at, rule in enumerate(let.rules):
            outcome, colour = outcome_text(rule.outcome), _NO_COLOUR
            if let.points:
                assert isinstance(rule.outcome, int | float)
                scale = let.points.scale
                is_adverse = rule.outcome * (scale.doubling if scale else 1) > 0
                outcome, colour = f"{rule.outcome:+,.0f}", _HIGH if is_adverse else _LOW
            name, own = let.rule_name(at), figures.rules[at] if figures else None
            rules.append(
                RuleView(f"rule-{place}-{at}", name, rule, outcome, colour, findings[name], own)
            )
        columns = present(["coverage", "risk"], [each.figures for each in rules])
        yield ListView(f"value-{place}", let.name, kind, rules, columns, (), let, figures)


def _main_list(
    rule_base: RuleBase, measured: Measured, findings: defaultdict[Any, list[Finding]]
) -> ListView:
    found, stored = measured.table or measured.stored, measured.table and measured.stored
    is_regression = rule_base.task is Task.REGRESSION
    spell = outcome_text if is_regression else label_text
    colours = _rule_colours(rule_base, found.rules if found else ())
    rules = [
        RuleView(
            f"rule-{at}",
            rule.name,
            rule,
            spell(rule.outcome),
            colours[at],
            findings[rule.name],
            found.rules[at] if found else None,
            stored.rules[at] if stored else None,
            measured.examples[at] if measured.examples else (),
        )
        for at, rule in enumerate(rule_base.all_rules)
    ]
    quality = "risk" if found and found.positive is not None else "precision"
    names = ["coverage", *(["mean", "rmse"] if is_regression else [quality, "lift"])]
    columns = present(names, [each.figures for each in rules])
    only_stored = [] if measured.is_labelled else present(names[1:2], [e.stored for e in rules])
    return ListView("decision", rule_base.target, "list", rules, columns, only_stored)


def _rule_colours(rule_base: RuleBase, figures: Sequence[RuleFigures]) -> list[str]:
    """A colour for each label; in regression, from blue for the lowest outcome to orange."""
    if rule_base.task is Task.CLASSIFICATION:
        by_label = label_colours(rule_base)
        return [by_label.get(rule.outcome, _NO_COLOUR) for rule in rule_base.all_rules]
    means = [each.mean for each in figures] or [None] * len(rule_base.all_rules)
    levels = [
        rule.outcome if isinstance(rule.outcome, int | float) else mean
        for rule, mean in zip(rule_base.all_rules, means, strict=True)
    ]
    known = sorted({level for level in levels if level is not None})
    ranks = {level: at / max(len(known) - 1, 1) for at, level in enumerate(known)}
    return [_NO_COLOUR if level is None else _between(ranks[level]) for level in levels]
