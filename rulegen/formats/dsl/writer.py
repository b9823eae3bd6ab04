"""A rule base as a .rules file."""

import json

from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import (
    label_text,
    list_text,
    name_text,
    number_text,
    outcome_text,
    quoted,
    rule_clauses,
    value_text,
)
from rulegen.formats.metadata import origin_json
from rulegen.formats.printer import SOFT_SPACE, WIDTH, unwrapped, wrap
from rulegen.formats.templates import environment
from rulegen.model import Evidence, Input, Rule, RuleBase, Task
from rulegen.model.evidence import split_by_rows

_INDENT = " " * 4


def emit_dsl(rule_base: RuleBase) -> str:
    """The text of the rule base, which parses back to an equal one."""
    labels = [label_text(label) for label in rule_base.classes]
    template = _ENVIRONMENT.get_template("dsl.rules.j2")
    return template.render(base=rule_base, labels=labels)


def _target(rule_base: RuleBase, labels: list[str]) -> str:
    is_regression = rule_base.task is Task.REGRESSION
    task = "NUMBER" if is_regression else f"CLASSES {list_text(labels, SOFT_SPACE)}"
    if rule_base.positive is not None:
        task += f"{SOFT_SPACE}POSITIVE {label_text(rule_base.positive)}"
    return wrap(f"PREDICT {name_text(rule_base.target)} {task}", _INDENT)


def _declaration(declared: Input) -> str:
    parts = [f"INPUT {name_text(declared.name)} {declared.kind.name}"]
    if declared.categories:
        listed = [*map(value_text, declared.categories), *["..."] * declared.has_unlisted]
        parts[0] += " " + list_text(listed, SOFT_SPACE)
    if declared.missing:
        parts.append(f"MISSING {list_text(map(value_text, declared.missing), SOFT_SPACE)}")
    if declared.keeps_blank:
        parts.append("KEEP BLANK")
    if declared.cost is not None:
        parts.append(f"COST {number_text(declared.cost)}")
    return wrap(SOFT_SPACE.join(parts), _INDENT)


def _logic(rule: Rule, task: Task) -> str:
    """A rule on one line if it fits, or else one clause to a line."""
    if task is Task.REGRESSION:
        outcome = outcome_text(rule.outcome, SOFT_SPACE)
    else:
        outcome = label_text(rule.outcome)
    first, *others = rule_clauses(rule, outcome, SOFT_SPACE)
    if rule.pinned:
        first = f"PINNED {first}"
    if len(whole := " ".join([first, *others])) <= WIDTH:
        return unwrapped(whole)
    lines = [first, *(_INDENT + clause for clause in others)]
    return "\n".join(wrap(line, _INDENT * 2) for line in lines)


def _counts(found: Evidence, labels: list[str]) -> str:
    listed, others = split_by_rows(found)
    figures = [f"{found.rows} {'row' if found.rows == 1 else 'rows'}"]
    figures += [
        f"{labels[index]}: {found.counts[index]} p={number_text(found.probabilities[index])}"
        for index in sorted(listed, key=lambda index: -found.counts[index])
    ]
    named = {"others p": others, "mean": found.mean, "rmse": found.rmse}
    figures += [f"{key}={number_text(value)}" for key, value in named.items() if value is not None]
    if found.fingerprint:
        figures.append(f"@{found.fingerprint}")
    return wrap(f"{_INDENT}[{f' |{SOFT_SPACE}'.join(figures)}]", f"{_INDENT} ")


_ENVIRONMENT = environment(
    comment=comment_text,
    counts=_counts,
    declaration=_declaration,
    logic=_logic,
    origin=lambda origin: json.dumps(origin_json(origin)),
    quoted=quoted,
    target=_target,
)
