"""What makes a rule base well formed. Every parser and every emitter holds it to this."""

import re
from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import astuple
from itertools import chain
from typing import assert_never

from rulegen import limits
from rulegen.errors import RuleError, suggestion
from rulegen.model import (
    ELSE,
    Comments,
    Condition,
    Formula,
    Input,
    Kind,
    Let,
    Points,
    Rule,
    RuleBase,
    RuleList,
    StoredTest,
    Task,
    tests_in,
)
from rulegen.model.conditions import present_operands
from rulegen.model.expression_checks import (
    NOUNS,
    Declared,
    Faults,
    condition_faults,
    constant_faults,
    depth_faults,
    is_number,
    operand_faults,
    over,
    value_faults,
)
from rulegen.model.operands import names_in
from rulegen.model.program import outcome_kind
from rulegen.model.rules import kind_of, would_round
from rulegen.model.units import is_unit

_NOT_IN_COMMENTS = re.compile("[\0\r\n\ud800-\udfff]")


class StatementError(RuleError):
    """A fault in one statement, with its line if it came from a file."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


def validate(rule_base: RuleBase) -> None:
    """Raise a RuleError that names the first fault, if there is one.

    >>> rule = Rule("R1", (), Formula("age"))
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
    known = dict(rule_base.inputs_by_name)
    for let in rule_base.lets:
        _validate_let(let, known, rule_base)
        known[let.name] = rule_base.declared[let.name]
    labels = {label_key(label) for label in rule_base.labels}
    sound: set[object] = set()
    for rule in rule_base.all_rules:
        own = _rule_faults(rule, known, (), sound)
        for fault in chain(own, _answer_faults(rule, rule_base, labels)):
            raise StatementError(f"{rule.name}: {fault}", rule.line)
    _refuse_repeated_names(rule_base.tests, "test")
    for test in rule_base.tests:
        for fault in _test_faults(test, rule_base):
            raise StatementError(f"test {test.name!r}: {fault}", test.line)


def _validate_let(let: Let, known: Declared, rule_base: RuleBase) -> None:
    if let.name in known:
        raise StatementError(f"{let.name!r} already names an input or a value", let.line)
    _refuse_repeated_names((rule for rule in let.rules if rule.name), "rule")
    later, sound = rule_base.lets_by_name, set[object]()
    for index, rule in enumerate(let.rules):
        own = _rule_faults(rule, known, later, sound)
        for fault in chain(own, _part_faults(rule, let, rule_base)):
            raise StatementError(f"{let.rule_name(index)}: {fault}", rule.line)
    for fault in _let_faults(let, known, rule_base):
        raise StatementError(f"{let.name}: {fault}", let.line)


def label_key(label: object) -> tuple[bool, object]:
    """Tells labels apart as a rule file does: 2 is 2.0, but TRUE is not 1."""
    return isinstance(label, bool), label


def marker_faults(declared: Input) -> Faults:
    """Rules cannot write these numbers, so as markers they would hold for text but not floats."""
    for marker in declared.missing if declared.kind is Kind.NUMBER else ():
        if str(marker).lower().lstrip("+-") in ("inf", "infinity"):
            yield f"{marker!r} is a number that cannot mark a missing value; make such cells blank"
        elif isinstance(marker, str) and would_round(marker):
            yield (
                f"numbers are compared as doubles, which cannot tell the marker {marker} from its "
                f"neighbours; write {float(marker)!r} to mark them all, or keep it to a column "
                "of categories with missing_in= and categorical="
            )


def undeclared(name: str, known: Iterable[str]) -> str:
    return f"{name!r} is not a declared INPUT{suggestion(name, known)}"


def used_too_soon(name: str) -> str:
    return f"{name!r} is used before its LET; a named value can be read only below it"


def unguarded_inputs(rule: Rule) -> list[str]:
    """The inputs that the rule's linear formula could find missing."""
    present = present_operands(rule.conditions)
    return [term.input for term in rule.terms if term.fill is None and term.input not in present]


def _refuse_repeated_names(statements: Iterable[Input | Rule | StoredTest], noun: str) -> None:
    seen = set()
    for statement in statements:
        if statement.name in seen:
            raise StatementError(f"a second {noun} is named {statement.name!r}", statement.line)
        seen.add(statement.name)


def _whole_faults(rule_base: RuleBase) -> Faults:
    yield from over(rule_base.inputs, limits.MAX_COLUMNS, "inputs")
    yield from over(rule_base.every_rule[1:], limits.MAX_RULES, "rules")
    yield from over(rule_base.lets, limits.MAX_NAMED_VALUES, "named values")
    yield from over(rule_base.tests, limits.MAX_TESTS, "tests")
    yield from over(rule_base.classes, limits.MAX_CLASSES, "classes")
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
    yield from value_faults(texts_left_out, declared)
    yield from marker_faults(declared)
    if declared.kind is not Kind.CATEGORY and (declared.categories or declared.keeps_blank):
        yield "only a CATEGORY can list categories or keep blanks"
    if declared.unit and declared.kind is not Kind.NUMBER:
        yield "only a NUMBER can have a unit"
    if not is_unit(declared.unit):
        yield 'a unit is a sign or one word, such as "%", "$" or "kg"'
    yield from over(declared.categories, limits.MAX_CATEGORIES, "categories")
    yield from value_faults(declared.categories, declared)
    if declared.cost is not None and not (is_number(declared.cost) and declared.cost >= 0):
        yield "a cost is a number, zero or more"
    if declared.monotone and declared.kind is Kind.CATEGORY and len(declared.categories) < 2:
        yield "a MONOTONE category must list its values, from the lowest to the highest"
    if declared.reason is not None and not declared.reason.strip():
        yield "an input's BECAUSE needs some words"
    yield from _comment_faults(declared.comments)


def _rule_faults(rule: Rule, known: Declared, later: Container[str], sound: set[object]) -> Faults:
    """Those that a rule can have wherever it stands.

    `sound` gathers the ids and the shapes of the conditions that need no second look.
    """
    computed = [rule.formula.operand] if rule.formula else []
    unseen = [each for each in rule.conditions if id(each) not in sound]
    new = [each for each in unseen if _shape(each) not in sound]
    if new or computed:
        yield from depth_faults([*new, *computed])
    yield from over([*tests_in(rule.conditions)], limits.MAX_CONDITIONS_PER_RULE, "conditions")
    if new or computed:
        read = names_in(*(operand for each in new for operand in each.operands), *computed)
        yield from _name_faults(read, known, later)
    for condition in new:
        yield from condition_faults(condition, known)
        sound.add(_shape(condition))
    sound.update(map(id, unseen))
    for operand in computed:
        yield from operand_faults(operand, known)
    yield from _comment_faults(rule.comments)


def _shape(test: Condition) -> object:
    """The same for plain tests of one column whose constants are of the same kinds."""
    if (column := test.column) and test.is_plain:
        return type(test), column, frozenset(map(kind_of, test.constants))
    return id(test)


def _name_faults(names: Iterable[str], known: Declared, later: Container[str]) -> Faults:
    for name in names:
        if name not in known:
            yield used_too_soon(name) if name in later else undeclared(name, known)


def _answer_faults(rule: Rule, rule_base: RuleBase, labels: set[tuple[bool, object]]) -> Faults:
    """Those of the outcome and the counts of a rule of the main list."""
    outcome = rule.outcome
    kind = outcome_kind(outcome, rule_base.declared)
    if rule_base.task is Task.REGRESSION:
        if outcome is not None and kind is not Kind.NUMBER:
            given = NOUNS[kind] if kind and rule.formula else repr(outcome)
            yield f"a regression's outcome is a finite number, a formula or NULL, not {given}"
        yield from _linear_faults(rule)
    elif rule.formula:
        if kind is Kind.NUMBER and not isinstance(rule.formula.operand, str):
            yield "a formula is the outcome of a regression, but these rules predict classes"
        yield from _mixed_faults(kind, rule_base.outcome_kinds)
    elif outcome is not None and label_key(outcome) not in labels:
        yield f"{outcome!r} is not one of the classes"
    yield from _evidence_faults(rule, len(rule_base.classes))


def _mixed_faults(kind: Kind | None, others: Iterable[Kind]) -> Faults:
    for other in others:
        if kind and other is not kind:
            yield f"this gives {NOUNS[kind]}, but another rule gives {NOUNS[other]}"


def _linear_faults(rule: Rule) -> Faults:
    if not (rule.formula and rule.terms):
        return
    bounds = [bound for _, bound in rule.formula.bounds]
    if bounds != sorted(bounds):
        yield "a formula's bounds must be finite, with low <= high in MIN(MAX(sum, low), high)"
    for name in unguarded_inputs(rule):
        yield (
            f"the formula has no value when {name!r} is missing; test that it IS NOT MISSING"
            " in this rule, or give a stand-in with FILL(input, value)"
        )


def _part_faults(rule: Rule, let: Let, rule_base: RuleBase) -> Faults:
    """Those of a rule of a named value."""
    if rule.evidence:
        yield "only the rules of the main list have counts"
    is_else = isinstance(let.definition, RuleList) and rule is let.rules[-1]
    if (rule.name == ELSE) != is_else or (is_else and rule.conditions):
        yield "a list of rules ends with an ELSE, and points have none"
    if let.points:
        yield from _points_faults(rule.outcome)
        return
    if rule.label is not None:
        yield from constant_faults(rule.label)
    kind = outcome_kind(rule.outcome, rule_base.declared)
    yield from _mixed_faults(kind, [rule_base.declared[let.name].kind])


def _points_faults(points: object) -> Faults:
    if type(points) is not int or abs(points) > limits.MAX_POINTS:
        yield f"points are a whole number, at most {limits.MAX_POINTS:,} either way"


def _let_faults(let: Let, known: Declared, rule_base: RuleBase) -> Faults:
    match let.definition:
        case Formula() as formula:
            yield from _rule_faults(Rule("", (), formula), known, rule_base.lets_by_name, set())
        case RuleList(rules):
            if all(rule.outcome is None for rule in rules):
                yield "no rule gives it a value"
        case Points(start, _, scale):
            yield from _points_faults(start)
            if scale and (rule_base.positive is None or len(rule_base.classes) != 2):
                yield "ODDS needs two CLASSES after PREDICT, and one of them named POSITIVE"
            if scale and rule_base.scorecard and rule_base.scorecard[0] != let.name:
                yield f"{rule_base.scorecard[0]!r} gives the ODDS already"
            if scale and not (all(map(is_number, astuple(scale))) and scale.odds > 0):
                yield "the ODDS must be a number above zero"
            if scale and not scale.doubling:
                yield "the odds cannot double every 0 points"
        case _:
            assert_never(let.definition)
    yield from _comment_faults(let.comments)
    yield from _comment_faults(let.closing_comments)


def _test_faults(test: StoredTest, rule_base: RuleBase) -> Faults:
    for pairs in (test.given, test.expected):
        for name, count in Counter(name for name, _ in pairs).items():
            if count > 1:
                yield f"{name!r} is given twice"
    if not test.expected:
        yield "it expects nothing"
    for name, value in test.given:
        if name not in rule_base.inputs_by_name:
            yield undeclared(name, rule_base.inputs_by_name)
        elif value is not None:
            yield from value_faults([value], rule_base.declared[name])
    for name, value in test.expected:
        if name == rule_base.target:
            if value is not None and kind_of(value) not in (rule_base.outcome_kinds or Kind):
                yield f"no rule gives {name!r} such a value as {value!r}"
        elif name not in rule_base.lets_by_name:
            known = [rule_base.target, *rule_base.lets_by_name]
            yield f"EXPECT takes the target or a LET, not {name!r}{suggestion(name, known)}"
        elif value is not None:
            yield from value_faults([value], rule_base.declared[name])
    yield from _comment_faults(test.comments)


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
    if not all(figure is None or is_number(figure) for figure in (found.mean, found.rmse)):
        yield "its mean and rmse must be finite numbers"
    if not re.fullmatch("[0-9a-f]*", found.fingerprint):
        yield "its fingerprint is not hexadecimal"
