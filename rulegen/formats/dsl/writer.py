"""A rule base as a .rules file."""

import json

from rulegen.formats.comments import comment_text
from rulegen.formats.dsl.printer import (
    label_text,
    let_opening,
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
from rulegen.model import (
    Evidence,
    Input,
    Let,
    Points,
    Rule,
    RuleBase,
    StoredTest,
    Task,
    Value,
)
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
    if declared.unit:
        parts.append(f"UNIT {value_text(declared.unit)}")
    if declared.missing:
        parts.append(f"MISSING {list_text(map(value_text, declared.missing), SOFT_SPACE)}")
    if declared.keeps_blank:
        parts.append("KEEP BLANK")
    if declared.cost is not None:
        parts.append(f"COST {number_text(declared.cost)}")
    if declared.monotone:
        parts.append(str(declared.monotone))
    if declared.is_fixed:
        parts.append("FIXED")
    if declared.reason:
        parts.append(f"BECAUSE {quoted(declared.reason)}")
    return wrap(SOFT_SPACE.join(parts), _INDENT)


def _logic(rule: Rule, owner: RuleBase | Let, margin: str) -> str:
    """A rule on one line if it fits, or else one clause to a line."""
    if isinstance(owner, Let) and isinstance(owner.definition, Points):
        outcome = f"{rule.outcome:+}"
    elif (
        isinstance(owner, RuleBase)
        and owner.task is Task.CLASSIFICATION
        and not rule.outcome_inputs
    ):
        outcome = label_text(rule.outcome)
    else:
        outcome = outcome_text(rule.outcome, SOFT_SPACE)
    first, *others = rule_clauses(rule, outcome, SOFT_SPACE)
    first = f"{margin}PINNED {first}" if rule.pinned else margin + first
    if len(whole := " ".join([first, *others])) <= WIDTH:
        return unwrapped(whole)
    lines = [first, *(margin + _INDENT + clause for clause in others)]
    return "\n".join(wrap(line, margin + _INDENT * 2) for line in lines)


def _opening(let: Let) -> str:
    return wrap(let_opening(let, SOFT_SPACE), _INDENT)


def _stored_test(test: StoredTest) -> str:
    given, expected = (
        f",{SOFT_SPACE}".join(
            f"{name_text(name)} = {_tested_value(value)}" for name, value in pairs
        )
        for pairs in (test.given, test.expected)
    )
    opening = f"TEST {quoted(test.name)}:" + (SOFT_SPACE + given if given else "")
    return f"{wrap(opening, _INDENT * 2)}\n{wrap(f'{_INDENT}EXPECT {expected}', _INDENT * 2)}"


def _tested_value(value: Value | None) -> str:
    return str(value) if type(value) is int else value_text(value)


def counts_text(found: Evidence, labels: list[str]) -> str:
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
    counts=counts_text,
    declaration=_declaration,
    logic=_logic,
    is_points=lambda let: isinstance(let.definition, Points),
    opening=_opening,
    stored_test=_stored_test,
    origin=lambda origin: json.dumps(origin_json(origin)),
    quoted=quoted,
    target=_target,
)
