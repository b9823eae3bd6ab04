"""The test of a WHEN as a rule's conditions. What recurs in a long list is worked out once."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from rulegen.formats.sql.inputs import Names
from rulegen.formats.sql.nodes import Node
from rulegen.formats.sql.normal_form import (
    NEVER,
    Conjunction,
    Junction,
    Logic,
    all_of,
    normal_conditions,
)
from rulegen.formats.sql.predicates import Predicates, markers_told_apart, tested_inputs
from rulegen.formats.sql.shapes import Shape, Variant
from rulegen.model import Member, Range
from rulegen.model.algebra import conjoin
from rulegen.model.conditions import sole_test_of


class _Conjunct(NamedTuple):
    """A test that a WHEN joins with AND, and its normal form.

    If it `stands_alone`, it can hold, and it treats each missing marker as NULL.
    """

    logic: Logic
    conditions: Conjunction
    stands_alone: bool


class _Likeness:
    """What the variants of a shape share: their constants meet only each other and the `others`.

    So two whose constants stand alike among those have one normal form, but for the constants.
    """

    def __init__(self, others: list[Any]) -> None:
        self._numbers = [each for each in others if type(each) is float]
        self._texts = {each.lower() for each in others if type(each) is str}
        self.firsts: dict[object, Range | Member | None] = {}

    def standing(self, constants: tuple[Any, ...]) -> object:
        """None if a constant equals another, or might where case is ignored."""
        if type(constants[0]) is str:
            return () if len({*map(str.lower, constants)} - self._texts) == len(constants) else None
        if len({*constants}.difference(self._numbers)) < len(constants):
            return None
        sides = [own < other for own in constants for other in self._numbers]
        return constants[0] <= constants[-1], *sides


class Conjunctions:
    """Notes in `names` each input whose missing markers a test does not treat as NULL."""

    def __init__(self, predicates: Predicates, names: Names) -> None:
        self._where, self._names = predicates.where, names
        self._conjuncts: dict[Node, _Conjunct] = {}
        self._variants: dict[Node, Conjunction] = {}
        self._shapes: dict[Shape, _Likeness] = {}

    def logic(self, test: Node) -> Logic:
        return self._checked(self._where(test), test)

    def normal(self, logic: Logic) -> Conjunction:
        return normal_conditions(logic, self._names.declared)

    def conditions(self, test: Node, around: Conjunction) -> Conjunction:
        """The normal form of a WHEN, inside others whose conditions are `around`."""
        tests = test.parts if test.kind == "conjunction" else (test,)
        parts = [None if around else self._alone(each) for each in tests]
        if None in parts:
            logic = all_of(*(self._conjunct(each).logic for each in tests))
            return self.normal(all_of(*around, self._checked(logic, test)))
        joined = conjoin(chain.from_iterable(filter(None, parts)))
        return NEVER if joined is None else joined

    def _checked(self, logic: Logic, test: Node) -> Logic:
        for name in markers_told_apart(logic, self._names.declared):
            self._names.unmarked.setdefault(name, test)
        return logic

    def _alone(self, test: Node) -> Conjunction | None:
        """The normal form of a test that stands alone."""
        if isinstance(test, Variant) and (found := self._variants.get(test) or self._like(test)):
            return found
        conjunct = self._conjunct(test)
        return conjunct.conditions if conjunct.stands_alone else None

    def _like(self, test: Variant) -> Conjunction | None:
        """The form of the first variant that is like it, with its own constants."""
        constants = test.detail
        if (alike := self._shapes.get(test.shape)) is None:
            logic = self._conjunct(test).logic
            others = [*_constants(logic)]
            for each in filter(others.__contains__, constants):
                others.remove(each)
            for name in tested_inputs(logic):
                others += self._names.declared[name].markers
            alike = self._shapes[test.shape] = _Likeness(others)
        if (standing := alike.standing(constants)) is None:
            return None
        if standing not in alike.firsts:
            _, conditions, stands_alone = self._conjunct(test)
            alike.firsts[standing] = sole_test_of(constants, conditions) if stands_alone else None
        if (first := alike.firsts[standing]) is None:
            return None
        found = self._variants[test] = (first.with_constants(constants),)
        return found

    def _conjunct(self, test: Node) -> _Conjunct:
        if (found := self._conjuncts.get(test)) is None:
            logic = self._where(test.opened() if isinstance(test, Variant) else test)
            conditions = self.normal(all_of(logic))
            is_told_apart = any(True for _ in markers_told_apart(logic, self._names.declared))
            stands_alone = conditions != NEVER and not is_told_apart
            found = self._conjuncts[test] = _Conjunct(logic, conditions, stands_alone)
        return found


def _constants(logic: Logic) -> Iterator[Any]:
    match logic:
        case bool():
            pass
        case Junction(_, parts):
            yield from chain.from_iterable(map(_constants, parts))
        case _:
            yield from logic.constants
