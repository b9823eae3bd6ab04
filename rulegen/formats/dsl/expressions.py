"""Conditions and outcomes from the trees of the rule language."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from lark import Token

from rulegen.formats.comparisons import Comparisons, Side
from rulegen.formats.dsl.literals import Literals
from rulegen.formats.dsl.printer import name_text, quoted
from rulegen.formats.parsing import Branch, Source, UnknownInputError
from rulegen.model import (
    Condition,
    Input,
    Member,
    Missing,
    Range,
    Term,
)
from rulegen.model.validation import undeclared

_TWO_RULES = "write one rule for each side"


class Expressions(Comparisons):
    """Reads the conditions and outcomes of one text, given its inputs."""

    _literals: Literals

    def __init__(self, source: Source, inputs: Mapping[str, Input]) -> None:
        super().__init__(source, Literals(source))
        self._inputs = inputs

    def conditions(self, tree: Branch) -> list[Condition]:
        """The conditions that a test ANDs together."""
        if tree.data == "all":
            return [condition for child in tree.children for condition in self.conditions(child)]
        return getattr(self, f"_{tree.data}")(*tree.children)

    def _either(self, *children: Any) -> list[Condition]:
        """OR, which joins a test with IS MISSING, or lists of values, on one subject."""
        branches, first_or = children[::2], children[1]
        tests: list[Condition] = []
        absent: list[tuple[Term, ...]] = []
        for branch in branches:
            if branch.data == "missing" and branch.children[1] is None:
                absent.append(self._subject(branch.children[0]).terms)
            elif len(found := self.conditions(branch)) == 1:
                tests += found
            else:
                problem = "OR cannot join groups of tests; put brackets round a test and its"
                raise self._error(first_or, f"{problem} OR ... IS MISSING, or {_TWO_RULES}")
        test = self._union(tests, first_or)
        if not absent:
            return [test]
        if not isinstance(test, Member | Range) or not _names_the_subject(absent, test):
            raise self._error(first_or, f"OR cannot join tests on different inputs; {_TWO_RULES}")
        return [replace(test, or_missing=True)]

    def _union(self, tests: list[Condition], where: Token) -> Condition:
        if len({test.inputs for test in tests}) != 1:
            raise self._error(where, f"OR cannot join tests on different inputs; {_TWO_RULES}")
        if len(tests) == 1:
            return tests[0]
        sets = [test for test in tests if isinstance(test, Member) and not test.negated]
        if len(sets) < len(tests):
            raise self._error(where, f"OR can only add IS MISSING or more values; {_TWO_RULES}")
        values = tuple(dict.fromkeys(value for each in sets for value in each.values))
        return Member(sets[0].input, values, or_missing=any(each.or_missing for each in sets))

    def _between(self, subject: Branch, low: Branch, high: Branch) -> list[Condition]:
        ends = [Side(end, (self._literals.signed(end),), ()) for end in (low, high)]
        return [self._compared(self._subject(subject), [(">=", ends[0]), ("<=", ends[1])])]

    def _membership(self, subject: Branch, no: Token | None, listed: Branch) -> list[Member]:
        declared = self._one_input(subject)
        if not listed.children:
            raise self._error(subject, "IN needs at least one value")
        values = self._literals.values_for(declared, listed)
        return [Member(declared.name, values, negated=no is not None)]

    def _missing(self, subject: Branch, no: Token | None, _: Token) -> list[Condition]:
        return [Missing(self._one_input(subject).name, negated=no is not None)]

    def _truth(self, subject: Branch, truth: Token) -> list[Condition]:
        declared = self._one_input(subject)
        value = self._literals.value_for(declared, self._literals.literal(truth), truth)
        return [Member(declared.name, (value,))]

    def _flag(self, no: Token | None, subject: Branch) -> list[Condition]:
        return self._bare_test(subject, no is None)

    def _declared(self, token: Token, may_be_text: bool = False) -> Input:
        name = self._literals.name(token)
        if name in self._inputs:
            return self._inputs[name]
        problem = undeclared(name, self._inputs)
        if "-" in name and all(part in self._inputs for part in name.split("-")):
            problem = f"{undeclared(name, ())}; to subtract, put spaces round the minus sign"
        elif may_be_text and not problem.endswith("?"):
            problem += f"; if it is text, write {quoted(name)}"
        elif not problem.endswith("?"):
            problem += f"; add a line such as INPUT {name_text(name)} NUMBER"
        raise UnknownInputError(*self._error(token, problem).args)


def _names_the_subject(absent: list[tuple[Term, ...]], test: Member | Range) -> bool:
    """Whether these IS MISSING tests together say that the test's subject is missing."""
    terms = test.terms or (Term(1.0, test.input),)
    return {term.input for each in absent for term in each if term.fill is None} == {
        term.input for term in terms if term.fill is None
    }
