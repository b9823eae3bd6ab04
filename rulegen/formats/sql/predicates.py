"""SQL's three-valued logic, as conditions that say just where a test is true."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulegen.formats.sql.arithmetic import Number
from rulegen.formats.sql.collations import MOST_PATTERNS, Collations, in_every_case
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.inference import MOMENTS, TESTS
from rulegen.formats.sql.inputs import Names
from rulegen.formats.sql.nodes import NULL, Literal, Node
from rulegen.formats.sql.normal_form import (
    OPPOSITE,
    Junction,
    Logic,
    all_of,
    any_of,
    compared,
    negation,
)
from rulegen.formats.sql.operands import Operands, Term
from rulegen.formats.sql.tokens import Refusal
from rulegen.model import (
    Arithmetic,
    Comparison,
    Kind,
    Member,
    Missing,
    Place,
    Range,
    Substring,
    Value,
)
from rulegen.model.conditions import COMPARISONS, MIRRORED
from rulegen.model.expression_checks import ORDERED_KINDS, Declared
from rulegen.phrases import keyword

_PLACES = {(False, True): Place.START, (True, False): Place.END, (True, True): Place.ANYWHERE}


class Predicates:
    """Tests on inputs for which only NULL is missing. One that rules cannot make is an input."""

    def __init__(
        self, dialect: Dialect, operands: Operands, names: Names, collations: Collations
    ) -> None:
        self._dialect, self._operands, self._names = dialect, operands, names
        self._collations, self._term = collations, operands.term

    def where(self, node: Node, truth: bool = True) -> Logic:
        """Where a condition is TRUE or, if not `truth`, FALSE. It is neither where it is NULL."""
        try:
            return self._exactly(node, truth)
        except Refusal as why:
            return Member(self._names.supply(node, Kind.BOOLEAN, why), (truth,))

    def _exactly(self, node: Node, truth: bool) -> Logic:
        match node:
            case Node("conjunction" | "disjunction" as kind, _, parts):
                is_all = (kind == "conjunction") == truth
                return Junction(is_all, tuple(self.where(part, truth) for part in parts))
            case Node("negated", _, (part,)):
                return self.where(part, not truth)
            case Node("comparison", "<=>", (left, right)):
                return self._same(node, left, right, truth)
            case Node("comparison", sign, (left, right)):
                return self._comparison(node, left, sign if truth else OPPOSITE[sign], right)
            case Node("between", negated, (subject, low, high)):
                inside = truth != negated
                ends = zip((">=", "<=") if inside else "<>", (low, high), strict=True)
                return Junction(inside, tuple(self._comparison(node, subject, *x) for x in ends))
            case Node("among", negated, (subject, *listed)):
                return self._among(node, subject, listed, truth != negated)
            case Node("is", (negated, False), (subject, Node("constant", Literal(bool() as told)))):
                found = self.where(subject, told)
                return found if truth != negated else negation(found)
            case Node("is", (negated, is_distinct), (left, right)):
                if is_distinct or right.kind == "constant" or self._dialect.mixes_types:
                    return self._same(node, left, right, truth != negated)
            case Node("number_test", _, (subject,)) if truth:
                return self._missing(self._term(subject), False)
            case Node("substring", place, (subject, part)):
                return self._substring(node, subject, place, part, not truth)
            case Node(
                "like", ("LIKE", negated), (subject, Node("constant", Literal(str())) as part)
            ):
                return self._like(node, subject, part, negated == truth)
            case Node("like", (name, _)):
                raise node.refusal(f"rules cannot make this {name} test")
        if node.kind in TESTS:
            raise node.refusal("rules cannot make this test")
        # Where a number may stand for a condition, any but 0 is true.
        self._operands.exact_term(node)
        return self._comparison(node, node, "!=" if truth else "=", node.constant(False, "boolean"))

    def _test(self, subject: Term, test: Range | Member | Missing) -> Logic:
        """A test of a term, whose own gaps and the values that NULLIF adds all get one answer."""
        operand, nulled = subject.operand, subject.nulled
        if subject.fill is None and not nulled:
            return test
        if test.accepts(subject.fill):
            return any_of(test, Missing(operand), bool(nulled) and Member(operand, nulled))
        present = Member(operand, nulled, negated=True) if nulled else Missing(operand, True)
        return all_of(test, present)

    def _missing(self, subject: Term, is_missing: bool) -> Logic:
        if subject.literal:
            return subject.is_null == is_missing
        return self._test(subject, Missing(subject.operand, negated=not is_missing))

    def _comparison(self, node: Node, left: Node, sign: str, right: Node) -> Logic:
        for test, other in ((left, right), (right, left)):
            match other:
                case Node("constant", Literal(bool() | 0 | 1 as told)) if sign in ("=", "!="):
                    if test.kind in TESTS:
                        return self.where(test, bool(told) == (sign == "="))
        subject, other_side = self._term(left), self._term(right)
        if subject.literal:
            subject, other_side, sign = other_side, subject, MIRRORED[sign]
        if subject.is_null or other_side.is_null:
            return False
        if subject.literal and other_side.literal:
            if not {subject.kind, other_side.kind} <= {Kind.NUMBER, Kind.BOOLEAN}:
                raise node.refusal("this compares two constants; are the quotes right?")
            return bool(COMPARISONS[sign](subject.literal.value, other_side.literal.value))
        if sign not in ("=", "!=") and subject.kind not in ORDERED_KINDS:
            raise _unordered(node, subject, other_side)
        if not other_side.literal:
            return self._two_operands(node, subject, sign, other_side)
        if (
            other_side.number is Number.DECIMAL
            and isinstance(subject.operand, Arithmetic)
            and subject.number in (Number.UNKNOWN, Number.SHORT_DECIMAL)
        ):
            raise node.refusal(
                "such a fraction suggests DECIMAL columns, whose arithmetic rounds unlike that"
                " of doubles; if they are not,"
                ' give types={"COLUMN": "double"} or types={"COLUMN": "integer"}'
            )
        if sign in ("=", "!="):
            return self._listed(node, subject, [other_side], sign == "!=")
        value = self._operands.value(other_side, subject)
        return self._test(subject, compared(subject.operand, sign, value))

    def _two_operands(self, node: Node, left: Term, sign: str, right: Term) -> Logic:
        if {left.kind, right.kind} == {*MOMENTS}:
            raise node.refusal("this compares a date with what may have a time of day")
        one, other = (self._operands.operand(each, left) for each in (left, right))
        written = left.collation, right.collation
        if left.kind is Kind.CATEGORY and self._collations.ignores_case(node, written, True):
            raise node.refusal("rules cannot compare two columns whatever their case")
        return Comparison(one, sign, other)

    def _listed(self, node: Node, subject: Term, listed: Sequence[Term], negated: bool) -> Logic:
        values = self._operands.values(node, subject, listed)
        return self._test(subject, Member(subject.operand, tuple(values), negated))

    def _among(self, node: Node, subject: Node, listed: Sequence[Node], is_in: bool) -> Logic:
        if any(each.kind in ("opaque", "fragment") for each in listed):
            raise node.refusal("rules cannot know what is in this list")
        term = self._term(subject)
        constants = [each for each in listed if each.kind == "constant" and each.detail != NULL]
        constants = [] if term.literal else constants
        others = [
            each
            for each in listed
            if not constants or each.kind != "constant" or each.detail == NULL
        ]
        tests = [self._comparison(node, subject, "=" if is_in else "!=", each) for each in others]
        if constants:
            tests.insert(0, self._listed(node, term, [*map(self._term, constants)], not is_in))
        return Junction(not is_in, tuple(tests))

    def _same(self, node: Node, left: Node, right: Node, truth: bool) -> Logic:
        """The equality in which NULL is a value like any other."""
        for subject, other in ((left, right), (right, left)):
            if other.detail == NULL:
                return self._missing(self._term(subject), truth)
        equal = self._comparison(node, left, "=", right)
        if "constant" not in (left.kind, right.kind):
            gaps = (self._missing(self._term(side), True) for side in (left, right))
            equal = any_of(equal, all_of(*gaps))
        return equal if truth else negation(equal)

    def _like(self, node: Node, subject: Node, pattern: Node, negated: bool) -> Logic:
        dialect, literal = self._dialect, pattern.detail
        found = re.fullmatch(r"(%*+)([^%_\\]*+)(%*+)", literal.value)
        if not found or ("[" in literal.value and dialect.like_has_sets):
            raise node.refusal("rules can test only how a text starts or ends, or what it contains")
        term, text = self._term(subject), found[2]
        if term.kind is not Kind.CATEGORY or term.literal:
            raise node.refusal("this LIKE is not of a text column")
        if found[1] and not text:
            return not negated and self._missing(term, False)
        texts = [text]
        written = term.collation, literal.collation
        is_column = subject.kind == "column"
        if dialect.like_ignores_case or self._collations.ignores_case(node, written, is_column):
            texts = in_every_case(text, node, MOST_PATTERNS)
        place = _PLACES.get((bool(found[1]), bool(found[3])))
        if place is None:
            return self._test(term, Member(term.operand, tuple(texts), negated))
        # No text that is looked for is in the empty string, which no expression may give.
        bare = replace(term, fill=None) if term.fill == "" else term
        operand = self._operands.operand(bare)
        tests = Junction(negated, tuple(Substring(operand, place, x, negated) for x in texts))
        return any_of(tests, Missing(operand)) if negated and term.fill == "" else tests

    def _substring(
        self, node: Node, subject: Node, place: Place, part: Node, negated: bool
    ) -> Logic:
        term = self._term(subject)
        written = term.collation, part.detail.collation
        if term.kind is not Kind.CATEGORY or self._collations.ignores_case(node, written, True):
            raise node.refusal("rules cannot make this test")
        return Substring(self._operands.operand(term), place, part.detail.value, negated)


def _unordered(node: Node, subject: Term, other: Term) -> Refusal:
    problem = "rules cannot put text in order"
    if isinstance(subject.operand, str) and other.literal and isinstance(other.literal.value, str):
        if re.fullmatch(r"-?[0-9.]+", other.literal.value):
            problem += (
                f"; if it holds numbers, give {keyword('types', {subject.operand: 'number'})}"
            )
        elif other.literal.value[:1].isdigit():
            problem += "; write a date as '2026-01-31'"
    return node.refusal(problem)


def markers_told_apart(logic: Logic, known: Declared) -> Iterator[str]:
    """The inputs for which a test might answer differently on a missing marker than on NULL."""
    reading: dict[str, list[Logic]] = defaultdict(list)
    for part in _conjuncts(logic):
        for name in set(tested_inputs(part)):
            reading[name].append(part)
    for name, found in reading.items():
        if markers := known[name].markers:
            on_null = _given(all_of(*found), name, None)
            if any(_given(all_of(*found), name, marker) != on_null for marker in markers):
                yield name


def _conjuncts(logic: Logic) -> Iterator[Logic]:
    if isinstance(logic, Junction) and logic.is_all:
        for part in logic.parts:
            yield from _conjuncts(part)
    else:
        yield logic


def tested_inputs(logic: Logic) -> Iterator[str]:
    match logic:
        case Junction(_, parts):
            for part in parts:
                yield from tested_inputs(part)
        case Range(str() as name) | Member(str() as name) | Missing(str() as name):
            yield name


def _given(logic: Logic, name: str, value: Value | None) -> Logic:
    """What is left of a test once one input's value is known."""
    match logic:
        case Junction(is_all, inside):
            parts = [_given(part, name, value) for part in inside]
            if any(part is (not is_all) for part in parts):
                return not is_all
            left = tuple(part for part in parts if part is not is_all)
            return Junction(is_all, left) if left else is_all
        case Range(operand) | Member(operand) | Missing(operand) if operand == name:
            return logic.accepts(value)
    return logic
