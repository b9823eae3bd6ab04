"""The last steps of every parser: naming rules, settling the task and classes, validating."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count

from rulegen.errors import RuleError
from rulegen.limits import MAX_CLASSES
from rulegen.model import Formula, Kind, Label, Let, Outcome, Rule, RuleBase, Task
from rulegen.model.expression_checks import Declared
from rulegen.model.program import constant_outcomes, outcome_kind
from rulegen.model.risk import are_risk_tiers, with_positive_from_origin
from rulegen.model.validation import label_key, validate
from rulegen.version import FORMAT_VERSION


def require_known_format(version: int) -> None:
    """Refuse a file in a format that this version does not know."""
    if not 1 <= version <= FORMAT_VERSION:
        raise RuleError(
            f"this file is in format {version}, and this rulegen reads format {FORMAT_VERSION};"
            " upgrade rulegen to open it"
        )


def infer_task(outcomes: Iterable[Outcome], known: Declared | None = None) -> Task:
    """Regression if a number is computed, or if all are numbers and one has a decimal point.

    >>> infer_task([2, 7]).name, infer_task([2, 7.5, None]).name
    ('CLASSIFICATION', 'REGRESSION')
    """
    types = set()
    for outcome in outcomes:
        is_number = outcome_kind(outcome, known or {}) in (Kind.NUMBER, None)
        types.add(str if isinstance(outcome, Formula) and not is_number else type(outcome))
    is_regression = Formula in types or (float in types and not types & {str, bool})
    return Task.REGRESSION if is_regression else Task.CLASSIFICATION


def distinct_labels(labels: Iterable[Outcome]) -> tuple[Label, ...]:
    """Each label once, as first spelt; NULL and formulas are no labels."""
    found: dict[object, Label] = {}
    for label in labels:
        if label is not None and not isinstance(label, Formula):
            found.setdefault(label_key(label), label)
    if len(found) > MAX_CLASSES:
        raise RuleError(f"{len(found):,} classes are over the limit of {MAX_CLASSES:,}")
    return tuple(found.values())


def assemble(frame: RuleBase, rules: Sequence[Rule]) -> RuleBase:
    """`frame` with `rules` in it, the ELSE last, and validated.

    A rule named "" gets a name from its place, and a label that is new becomes a class,
    unless it is an action.
    """
    rules, frame = _named(rules), replace(frame, lets=tuple(map(_with_floats, frame.lets)))
    classes = frame.classes
    if frame.task is Task.REGRESSION:
        rules = [_as_estimate(rule) for rule in rules]
    else:
        given = constant_outcomes((rule.outcome for rule in rules), frame.lets)
        labels = distinct_labels([*classes, *given])
        classes = classes if _allows_actions(frame) else labels
        spellings = {label_key(label): label for label in labels}
        rules = [_as_class(rule, spellings, len(classes) - len(frame.classes)) for rule in rules]
    rule_base = replace(frame, rules=tuple(rules[:-1]), default=rules[-1], classes=classes)
    validate(rule_base)
    return with_positive_from_origin(rule_base)


def _allows_actions(frame: RuleBase) -> bool:
    """Whether the rules give the risk of one of several listed classes."""
    has_risk = frame.positive in frame.classes or are_risk_tiers(frame.origin)
    return has_risk and len(frame.classes) > 1


def _named(rules: Sequence[Rule]) -> list[Rule]:
    taken = {rule.name for rule in rules}
    named, number = [], 0
    for place, rule in enumerate(rules, start=1):
        if not rule.name:
            number = next(n for n in count(max(place, number + 1)) if f"R{n}" not in taken)
            rule = replace(rule, name=f"R{number}")
        named.append(rule)
    return named


def _as_estimate(rule: Rule) -> Rule:
    return replace(rule, outcome=float(rule.outcome)) if type(rule.outcome) is int else rule


def _with_floats(let: Let) -> Let:
    return let if let.points else let.with_rules(map(_as_estimate, let.rules))


def _as_class(rule: Rule, spellings: dict[tuple[bool, object], Label], added: int) -> Rule:
    if (found := rule.evidence) is not None and added > 0:
        counts, shares = found.counts + (0,) * added, found.probabilities + (0.0,) * added
        rule = replace(rule, evidence=replace(found, counts=counts, probabilities=shares))
    if isinstance(rule.label, int | float):  # Only a number has two spellings, as 2 and 2.0.
        return replace(rule, outcome=spellings.get(label_key(rule.label), rule.label))
    return rule
