"""What makes a rule base well formed. Every parser and every emitter holds it to this."""

import re
import sys
from collections.abc import Iterable, Iterator, Sized
from datetime import date, datetime

from rulegen import limits
from rulegen.errors import RuleError, suggestion
from rulegen.model.conditions import Condition, Interval, Member, Range, Term, WeightedSum
from rulegen.model.rules import ELSE, Comments, Formula, Input, Kind, Rule, RuleBase, Task

ORDERED_KINDS = frozenset({Kind.NUMBER, Kind.DATE, Kind.TIMESTAMP})

_NOT_IN_COMMENTS = re.compile("[\0\r\n\ud800-\udfff]")
_NOUNS = {
    Kind.NUMBER: "a number",
    Kind.CATEGORY: "text",
    Kind.BOOLEAN: "TRUE or FALSE",
    Kind.DATE: "a date",
    Kind.TIMESTAMP: "a timestamp",
}

Faults = Iterator[str]


class StatementError(RuleError):
    """A fault in one input or rule, with its line if it came from a file."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def validate(rule_base: RuleBase) -> None:
    """Raise a RuleError that names the first fault, if there is one.

    >>> rule = Rule("R1", (Member("age", (30.0,)),), None)
    >>> validate(RuleBase("y", Task.REGRESSION, (), (rule,), Rule(ELSE, (), 0.0)))
    Traceback (most recent call last):
    rulegen.model.validation.StatementError: R1: 'age' is not a declared INPUT
    """
    for fault in _whole_faults(rule_base):
        raise StatementError(fault)
    _refuse_repeated_names(rule_base.inputs, "input")
    _refuse_repeated_names(rule_base.all_rules, "rule")
    for declared in rule_base.inputs:
        for fault in _input_faults(declared):
            raise StatementError(f"input {declared.name!r}: {fault}", declared.line)
    labels = {label_key(label) for label in rule_base.classes}
    for rule in rule_base.all_rules:
        for fault in _rule_faults(rule, rule_base, labels):
            raise StatementError(f"{rule.name}: {fault}", rule.line)


def label_key(label: object) -> tuple[bool, object]:
    """Tells labels apart as a rule file does: 2 is 2.0, but TRUE is not 1."""
    return isinstance(label, bool), label


def kind_of(value: object) -> Kind | None:
    """The kind of input that can hold a value, if any can."""
    if isinstance(value, str):
        return Kind.CATEGORY
    if isinstance(value, bool):
        return Kind.BOOLEAN
    if isinstance(value, int | float):
        return Kind.NUMBER if abs(value) <= sys.float_info.max else None
    if isinstance(value, datetime):
        return Kind.TIMESTAMP if value.tzinfo is None else None
    return Kind.DATE if isinstance(value, date) else None


def value_fault(value: object, declared: Input) -> str | None:
    """Why a value cannot be compared with an input, if it cannot."""
    found = kind_of(value)
    if found is declared.kind:
        return None
    given = repr(value) if found is None else _NOUNS[found]
    wanted = _NOUNS[declared.kind]
    return f"{declared.name!r} is a {declared.kind.name} and takes {wanted}, not {given}"


def marker_faults(declared: Input) -> Faults:
    """Rules cannot write an infinity, so as a marker it would hold for text but not for a float."""
    for marker in declared.missing if declared.kind is Kind.NUMBER else ():
        if str(marker).lower().lstrip("+-") in ("inf", "infinity"):
            yield f"{marker!r} is a number that cannot mark a missing value; make such cells blank"


def undeclared(name: str, known: Iterable[str]) -> str:
    return f"{name!r} is not a declared INPUT{suggestion(name, known)}"


def unguarded_inputs(rule: Rule) -> list[str]:
    """The inputs that the rule's formula could find missing."""
    present: set[str] = set()
    for condition in rule.conditions:
        if not isinstance(condition, WeightedSum):
            present.update(() if condition.accepts(None) else condition.inputs)
        elif not condition.or_missing:
            present.update(term.input for term in condition.terms if term.fill is None)
    return [term.input for term in rule.terms if term.fill is None and term.input not in present]


def _is_number(value: object) -> bool:
    return kind_of(value) is Kind.NUMBER


def _over(items: Sized, limit: int, noun: str) -> Faults:
    if len(items) > limit:
        yield f"{len(items):,} {noun} are over the limit of {limit:,}"


def _refuse_repeated_names(statements: Iterable[Input | Rule], noun: str) -> None:
    seen = set()
    for statement in statements:
        if statement.name in seen:
            raise StatementError(f"a second {noun} is named {statement.name!r}", statement.line)
        seen.add(statement.name)


def _whole_faults(rule_base: RuleBase) -> Faults:
    yield from _over(rule_base.inputs, limits.MAX_COLUMNS, "inputs")
    yield from _over(rule_base.rules, limits.MAX_RULES, "rules")
    yield from _over(rule_base.classes, limits.MAX_CLASSES, "classes")
    if rule_base.default.name != ELSE or rule_base.default.conditions:
        yield "the last rule must be named ELSE and have no conditions"
    if rule_base.task is Task.REGRESSION and rule_base.classes:
        yield "a regression has no classes"
    for label in rule_base.classes:
        if kind_of(label) not in (Kind.CATEGORY, Kind.BOOLEAN, Kind.NUMBER):
            yield f"the class {label!r} is not text, a finite number, TRUE or FALSE"
    if len(set(rule_base.classes)) < len(rule_base.classes):
        yield "a class is listed twice (TRUE counts as 1, and FALSE as 0)"
    positive = rule_base.positive
    if positive is not None and label_key(positive) not in map(label_key, rule_base.classes):
        yield f"the POSITIVE class {positive!r} is not one of the classes"
    yield from _comment_faults(rule_base.comments)
    yield from _comment_faults(Comments(rule_base.closing_comments))


def _comment_faults(comments: Comments) -> Faults:
    for comment in (*comments.above, comments.beside or ""):
        if found := _NOT_IN_COMMENTS.search(comment):
            yield f"a comment cannot hold {found.group()!r}"


def _input_faults(declared: Input) -> Faults:
    texts_left_out = (marker for marker in declared.missing if not isinstance(marker, str))
    yield from _value_faults(texts_left_out, declared)
    yield from marker_faults(declared)
    if declared.kind is not Kind.CATEGORY and (declared.categories or declared.keeps_blank):
        yield "only a CATEGORY can list categories or keep blanks"
    yield from _over(declared.categories, limits.MAX_CATEGORIES, "categories")
    yield from _value_faults(declared.categories, declared)
    if declared.cost is not None and not (_is_number(declared.cost) and declared.cost >= 0):
        yield "a cost is a number, zero or more"
    yield from _comment_faults(declared.comments)


def _value_faults(values: Iterable[object], declared: Input) -> Faults:
    if declared.kind is Kind.CATEGORY:  # Sets of text can be long.
        values = [value for value in values if type(value) is not str]
    return filter(None, (value_fault(value, declared) for value in values))


def _rule_faults(rule: Rule, rule_base: RuleBase, labels: set[tuple[bool, object]]) -> Faults:
    yield from _over(rule.conditions, limits.MAX_CONDITIONS_PER_RULE, "conditions")
    for name in rule.inputs:
        if name not in rule_base.inputs_by_name:
            yield undeclared(name, rule_base.inputs_by_name)
    for condition in rule.conditions:
        yield from _condition_faults(condition, rule_base)
    if rule_base.task is Task.REGRESSION:
        yield from _estimate_faults(rule, rule_base)
    elif isinstance(rule.outcome, Formula):
        yield "a formula is the outcome of a regression, but these rules predict classes"
    elif rule.outcome is not None and label_key(rule.outcome) not in labels:
        yield f"{rule.outcome!r} is not one of the classes"
    yield from _evidence_faults(rule, len(labels))
    yield from _comment_faults(rule.comments)


def _condition_faults(condition: Condition, rule_base: RuleBase) -> Faults:
    if isinstance(condition, WeightedSum):
        yield from _term_faults(condition.terms, rule_base)
        yield from _interval_faults(condition.interval, Input("the sum", Kind.NUMBER))
        return
    declared = rule_base.inputs_by_name[condition.input]
    if isinstance(condition, Member):
        if not condition.values:
            yield f"the list of values for {declared.name!r} is empty"
        yield from _value_faults(condition.values, declared)
    elif isinstance(condition, Range):
        if declared.kind not in ORDERED_KINDS:
            yield f"{declared.name!r} is a {declared.kind.name}, which has no order"
        yield from _interval_faults(condition.interval, declared)


def _interval_faults(interval: Interval, declared: Input) -> Faults:
    if not interval.bounds:
        yield f"the range of {declared.name!r} has no bound"
    yield from _value_faults(interval.bounds, declared)


def _term_faults(terms: tuple[Term, ...], rule_base: RuleBase) -> Faults:
    if not terms:
        yield "a sum has no terms"
    yield from _over(terms, limits.MAX_TERMS, "terms")
    for term in terms:
        kind = rule_base.inputs_by_name[term.input].kind
        if kind is not Kind.NUMBER:
            yield f"{term.input!r} is a {kind.name}, and only numbers can be added up"
        if not _is_number(term.coefficient) or not (term.fill is None or _is_number(term.fill)):
            yield f"the coefficient and fill of {term.input!r} must be finite numbers"


def _estimate_faults(rule: Rule, rule_base: RuleBase) -> Faults:
    constant = rule.outcome.intercept if isinstance(rule.outcome, Formula) else rule.outcome
    if rule.outcome is not None and not _is_number(constant):
        yield f"a regression's outcome is a finite number, a formula or NULL, not {constant!r}"
    if isinstance(rule.outcome, Formula):
        yield from _term_faults(rule.terms, rule_base)
        bounds = [bound for _, bound in rule.outcome.bounds]
        if not all(map(_is_number, bounds)) or bounds != sorted(bounds):
            yield "a formula's bounds must be finite, with low <= high in MIN(MAX(sum, low), high)"
        for name in unguarded_inputs(rule):
            yield (
                f"the formula has no value when {name!r} is missing; test that it IS NOT MISSING"
                " in this rule, or give a stand-in with FILL(input, value)"
            )


def _evidence_faults(rule: Rule, n_classes: int) -> Faults:
    found = rule.evidence
    if found is None:
        return
    if {len(found.counts), len(found.probabilities)} != {n_classes}:
        yield "its counts do not match the classes"
    if min((found.rows, *found.counts)) < 0 or max((found.rows, *found.counts)) >= 2**63:
        yield "a count is out of range"
    if not all(0 <= probability <= 1 for probability in found.probabilities):
        yield "a probability is not between 0 and 1"
    if not all(figure is None or _is_number(figure) for figure in (found.mean, found.rmse)):
        yield "its mean and rmse must be finite numbers"
    if not re.fullmatch("[0-9a-f]*", found.fingerprint):
        yield "its fingerprint is not hexadecimal"
