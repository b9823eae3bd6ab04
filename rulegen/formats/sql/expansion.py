"""A tree of ANDs and ORs as the conjunctions that rules are made of."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.sql.normal_form import Conjunction, Inputs, plain
from rulegen.formats.sql.predicates import Junction
from rulegen.model import ColumnCondition, Condition, Member, Missing, Range, Value
from rulegen.model.algebra import conjoin

MAX_EXPANDED_RULES = 10_000
MAX_EXPANDED_CONDITIONS = 200_000


class Expander:
    """Multiplies out trees, and holds all that it adds to the limits."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._rules = self._conditions = 0

    def alternatives(self, tree: Any) -> list[Conjunction]:
        """Conjunctions of which at least one holds just where the tree does."""
        if not isinstance(tree, Junction):
            test = tree if isinstance(tree, bool) else plain(tree, self._inputs)
            return [()] * test if isinstance(test, bool) else [(test,)]
        parts = [self.alternatives(part) for part in _flattened(tree)]
        return self.combined(parts) if tree.is_all else _merged([*chain.from_iterable(parts)])

    def combined(
        self, parts: Sequence[list[Conjunction]], repeats: bool = False
    ) -> list[Conjunction]:
        """The alternatives of an AND. `repeats` says that the first part has been used before."""
        count = math.prod(map(len, parts))
        if not count:
            return []
        sizes = [sum(map(len, part)) for part in parts]
        copies = [count // len(part) - 1 for part in parts]
        copies[0] += repeats
        self._rules += max(count - max(map(len, parts)), 0)
        self._conditions += sum(size * times for size, times in zip(sizes, copies, strict=True))
        if self._rules > MAX_EXPANDED_RULES or self._conditions > MAX_EXPANDED_CONDITIONS:
            raise RuleError(
                "multiplying out the ORs and nested CASEs would pass the limit of"
                f" {MAX_EXPANDED_RULES:,} more rules or {MAX_EXPANDED_CONDITIONS:,} more conditions"
            )
        joined = (conjoin(chain.from_iterable(choice)) for choice in product(*parts))
        return list(dict.fromkeys(each for each in joined if each is not None))


def _flattened(junction: Junction) -> Iterator[Any]:
    for part in junction.parts:
        if isinstance(part, Junction) and part.is_all == junction.is_all:
            yield from _flattened(part)
        else:
            yield part


def _merged(alternatives: list[Conjunction]) -> list[Conjunction]:
    """The same alternatives, with lists joined and each `IS MISSING` put into another test."""
    if () in alternatives:
        return [()]
    alone = [each[0] for each in alternatives if len(each) == 1]
    gaps = {test.input for test in alone if isinstance(test, Missing) and not test.negated}
    lists: dict[str, list[Member]] = defaultdict(list)
    for test in alone:
        if isinstance(test, Member) and not test.negated:
            lists[test.input].append(test)
    unions = {name: _union(tests) for name, tests in lists.items()}
    merged: list[Conjunction] = []
    absorbed: set[str] = set()
    for conjunction in alternatives:
        test = conjunction[0]
        if len(conjunction) > 1 or not isinstance(test, Range | Member):
            merged.append(conjunction)
            continue
        if isinstance(test, Member) and not test.negated:
            if test.input not in unions:
                continue
            test = unions.pop(test.input)
        if (needed := _needed_inputs(test)) and needed <= gaps:
            test = replace(test, or_missing=True)
            absorbed |= needed
        merged.append((test,))
    dropped = {(Missing(name),) for name in absorbed}
    return [each for each in dict.fromkeys(merged) if each not in dropped]


def _union(tests: list[Member]) -> Member:
    values = dict.fromkeys(value for test in tests for value in test.values)
    return Member(tests[0].input, tuple(values), or_missing=any(t.or_missing for t in tests))


def _needed_inputs(test: Condition) -> set[str]:
    if test.terms:
        return {term.input for term in test.terms if term.fill is None}
    return {test.input}


def markers_told_apart(tree: Any, inputs: Inputs) -> Iterator[str]:
    """The inputs for which a tree might answer differently on a missing marker than on NULL."""
    parts = _flattened(tree) if isinstance(tree, Junction) and tree.is_all else [tree]
    reading: dict[str, list[Any]] = defaultdict(list)
    for part in parts:
        for name in set(_tested_inputs(part)):
            reading[name].append(part)
    for name, found in reading.items():
        if markers := inputs[name].markers:
            together = Junction(True, tuple(found))
            on_null = _given(together, name, None)
            if any(_given(together, name, marker) != on_null for marker in markers):
                yield name


def _tested_inputs(tree: Any) -> Iterator[str]:
    if isinstance(tree, Junction):
        for part in tree.parts:
            yield from _tested_inputs(part)
    elif isinstance(tree, ColumnCondition) and not tree.terms:
        yield tree.input


def _given(tree: Any, name: str, value: Value | None) -> Any:
    """What is left of a tree once one input's value is known."""
    if not isinstance(tree, Junction):
        return (
            tree.accepts(value)
            if isinstance(tree, ColumnCondition) and tree.operand == name
            else tree
        )
    parts = [_given(part, name, value) for part in tree.parts]
    if any(part is (not tree.is_all) for part in parts):
        return not tree.is_all
    left = tuple(part for part in parts if part is not tree.is_all)
    return Junction(tree.is_all, left) if left else tree.is_all
