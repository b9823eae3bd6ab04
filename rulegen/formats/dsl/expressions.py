"""Conditions and outcomes from the trees of the rule language."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from rulegen.formats.dsl.literals import Literals
from rulegen.formats.dsl.printer import name_text, quoted
from rulegen.formats.dsl.syntax import GRAMMAR
from rulegen.formats.expressions import ExpressionReader, lone_factor
from rulegen.formats.parsing import Branch, Source, Token, UnknownInputError
from rulegen.model import (
    AnyOf,
    Condition,
    Formula,
    Input,
    Member,
    Missing,
    Operand,
    Outcome,
    Place,
    Range,
    Rule,
    Substring,
    Sum,
)
from rulegen.model.conditions import absent_operands, of_type
from rulegen.model.expression_checks import Declared, described
from rulegen.model.linear import as_sum
from rulegen.model.validation import undeclared, unguarded_inputs, used_too_soon

_PLACES = {"STARTS": Place.START, "ENDS": Place.END, "CONTAINS": Place.ANYWHERE}


class Expressions(ExpressionReader):
    """Reads the logic of one text. `known` grows with each LET, and `named` holds them all."""

    _grammar = GRAMMAR
    _literals: Literals

    def __init__(
        self, source: Source, known: Declared, named: Container[str] = (), as_written: bool = True
    ) -> None:
        super().__init__(source, Literals(source), known, as_written)
        self._named = named

    def logic(self, test: Branch | None, tree: Branch) -> tuple[tuple[Condition, ...], Outcome]:
        """A rule's conditions and outcome."""
        conditions, outcome = tuple(self.conditions(test)) if test else (), self.outcome(tree)
        if isinstance(outcome, Formula) and unguarded_inputs(Rule("", conditions, outcome)):
            # Unlike format 1's formulas, an expression may be missing.
            written = self.operand(tree)
            if self._as_written or isinstance(written, str):
                return conditions, Formula(written)
        return conditions, outcome

    def conditions(self, tree: Branch) -> list[Condition]:
        if tree.data == "all":
            return [condition for child in tree.children for condition in self.conditions(child)]
        return getattr(self, f"_{tree.data}")(*tree.children)

    def _either(self, *children: Any) -> list[Condition]:
        found = AnyOf(tuple(tuple(self.conditions(branch)) for branch in children[::2]))
        if not all(found.alternatives):
            raise self._error(children[1], "OR TRUE holds for every row; write IF TRUE alone")
        if any(len(tests) > 1 for tests in found.alternatives):
            return [found]
        tests = [tests[0] for tests in found.alternatives]
        return [_or_missing(tests) or (not self._as_written and _merged(tests)) or found]

    def _between(self, subject: Branch, low: Branch, high: Branch) -> list[Condition]:
        ends = (">=", self._side(low)), ("<=", self._side(high))
        return self._between_ends(self._side(subject), *ends)

    def _membership(self, subject: Branch, no: Token | None, listed: Branch) -> list[Member]:
        operand = self._subject(subject)
        if not listed.children:
            raise self._error(subject, "IN needs at least one value")
        values = self._literals.values_for(described(operand, self._known), listed)
        return [Member(operand, values, negated=no is not None)]

    def _substring(self, subject: Branch, no: Token | None, *words: Token) -> list[Condition]:
        verb, *rest, text = words
        if rest and rest[0].upper() != "WITH":
            raise self._error(rest[0], "expected WITH")
        place, negated = _PLACES[verb.type], no is not None
        found = Substring(self._subject(subject), place, self._literals.name(text), negated)
        return [self._valid(found, subject)]

    def _missing(self, subject: Branch, no: Token | None, _: Token) -> list[Condition]:
        return [Missing(self._subject(subject), negated=no is not None)]

    def _truth(self, subject: Branch, truth: Token) -> list[Condition]:
        operand = self._subject(subject)
        written = self._literals.literal(truth)
        value = self._literals.value_for(described(operand, self._known), written, truth)
        return [Member(operand, (value,))]

    def _flag(self, no: Token | None, subject: Branch) -> list[Condition]:
        group = lone_factor(subject)
        if getattr(group, "data", None) != "group" or subject.children[0]:
            return self._bare_test(subject, no is None)
        if no:
            raise self._error(group, "NOT cannot go before brackets; write the opposite test")
        return self.conditions(group.children[1])

    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        name = self._literals.name(token)
        if name in self._known:
            return self._known[name]
        if name in self._named:
            raise self._error(token, used_too_soon(name))
        problem = undeclared(name, self._known)
        if "-" in name and all(part in self._known for part in name.split("-")):
            problem = f"{undeclared(name, ())}; to subtract, put spaces round the minus sign"
        elif may_be_text and not problem.endswith("?"):
            problem += f"; if it is text, write {quoted(name)}"
        elif not problem.endswith("?"):
            problem += f"; add a line such as INPUT {name_text(name)} NUMBER"
        raise UnknownInputError(*self._error(token, problem).args)


def _or_missing(tests: list[Condition]) -> Condition | None:
    """The one test that is written `test OR its operand IS MISSING`."""
    match tests:
        case [Range(or_missing=False) | Member(or_missing=False) as test, Missing(absent, False)]:
            operand = test.operand
            if absent == (operand.expanded() if isinstance(operand, Sum) else operand):
                return replace(test, or_missing=True)
    return None


def _merged(tests: list[Condition]) -> Condition | None:
    """The one test that format 1 makes of lists of values and IS MISSING, on one subject."""
    absent = absent_operands(tests)
    others = [test for test in tests if isinstance(test, Range | Member)]
    if len(absent) + len(others) < len(tests) or len({test.operand for test in others}) != 1:
        return None
    found = others[0]
    if len(others) > 1:
        sets = [test for test in of_type(Member, others).values() if not test.negated]
        if len(sets) < len(others):
            return None
        values = tuple(dict.fromkeys(value for each in sets for value in each.values))
        found = Member(found.operand, values, or_missing=any(each.or_missing for each in sets))
    if absent and set().union(*map(_needed, absent)) != _needed(found.operand):
        return None
    return replace(found, or_missing=True) if absent else found


def _needed(operand: Operand) -> set[Operand]:
    """What is missing just when one of these is."""
    total = operand if isinstance(operand, Sum) else as_sum(operand, as_written=False)
    return set(total.unfilled) if total else {operand}
