"""Scoring the one row of a service's request without building a table, which takes far longer."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any
from weakref import finalize

import numpy as np
from numpy.typing import NDArray

from rulegen.data.single_row import NeedsTable, Request, RowReader, only_row
from rulegen.formats.adverse_reasons import with_reasons
from rulegen.model import Condition, Rule, RuleBase, Task
from rulegen.model.evidence import probability_table
from rulegen.model.scalar import Row, holds, named_value, outcome_for
from rulegen.options.data import FileOptions
from rulegen.options.scoring import PredictOptions
from rulegen.scoring.evaluator import by_class, label_array, spelt_as_labels
from rulegen.scoring.profile import Profile
from rulegen.scoring.text import input_warnings

log = logging.getLogger("rulegen")

_REMEMBERED_WARNINGS = 4_096
_MOST_VARIANTS = 32  # Of one rule base, by the options that it is called with.
# The types of option that repr tells apart.
_LITERALS = {str, int, float, bool, tuple, list, dict, type(None)}
_scorers: dict[int, dict[str, RowScorer]] = {}


def single_row(
    rule_base: RuleBase, data: Any, options: Mapping[str, Any], *, warns_of_inputs: bool = True
) -> tuple[RowScorer, Row] | None:
    """A scorer and what it has read, if `data` is one row that can do without a table.

    Beside those of reading, the options may have `value` or `reasons`.
    """
    request = only_row(data)
    if request is None or not _LITERALS.issuperset(map(type, options.values())):
        return None
    scorer = _scorer(rule_base, options)
    row = scorer.read(request, warns_of_inputs)
    return None if row is None else (scorer, row)


def _scorer(rule_base: RuleBase, options: Mapping[str, Any]) -> RowScorer:
    """It is kept for as long as the rules are; by their identity, since they are slow to hash."""
    if (own := _scorers.get(id(rule_base))) is None:
        own = _scorers[id(rule_base)] = {}
        finalize(rule_base, _scorers.pop, id(rule_base), None)
    if (scorer := own.get(key := repr(options))) is None:
        if len(own) >= _MOST_VARIANTS:
            own.clear()
        wanted = PredictOptions.pick(options)
        # A copy, or the scorer would keep the rule base alive.
        rules = replace(rule_base) if wanted.value is None else rule_base.giving(wanted.value)
        rules = with_reasons(rules, wanted.reasons) if wanted.reasons else rules
        scorer = own[key] = RowScorer(rules, FileOptions.pick(options))
    return scorer


class RowScorer:
    """What the evaluator gives for a table of one row."""

    def __init__(self, rule_base: RuleBase, options: FileOptions) -> None:
        self.rule_base, self._reader = rule_base, RowReader(rule_base, options)
        self._lets = [(let, _RuleIndex(let.rules)) for let in rule_base.used_lets]
        self._index, self._profile = _RuleIndex(rule_base.all_rules), Profile(rule_base)
        self._labels = label_array([rule.label for rule in rule_base.all_rules])
        self._novelty = lru_cache(_REMEMBERED_WARNINGS)(self._warnings_of)

    def read(self, request: Request, warns_of_inputs: bool) -> Row | None:
        """The inputs and the named values, or None if the row must be read as a table."""
        try:
            row, unseen = self._reader.read(request)
        except NeedsTable:
            return None
        for name, category in unseen:
            if warning := self._reader.near_misses[name].warning(category):
                log.warning(warning)
        for name, category in unseen if warns_of_inputs else ():
            for warning in self._novelty(name, category):
                log.warning(warning)
        for let, index in self._lets:
            row[let.name] = named_value(let, row, map(let.rules.__getitem__, index.matches(row)))
        return row

    def _warnings_of(self, name: str, category: str) -> list[str]:
        return [*input_warnings(self._profile.of_one_row(name, category))]

    def fired_rule(self, row: Row) -> int:
        return next(self._index.matches(row))

    def outcomes(self, row: Row) -> NDArray[Any]:
        rule_base, fired = self.rule_base, self.fired_rule(row)
        if rule_base.task is Task.CLASSIFICATION and not rule_base.computes_outcomes:
            return self._labels[fired : fired + 1].copy()
        outcome = outcome_for(rule_base.all_rules[fired], row)
        if rule_base.task is Task.REGRESSION:
            return np.array([outcome], float)
        return label_array(spelt_as_labels(rule_base, [outcome]))

    def probabilities(self, row: Row) -> NDArray[np.float64]:
        if (card := self.rule_base.scorecard) is None:
            return np.array([self._probability_table[self.fired_rule(row)]])
        points: Any = row[card[0]]
        return np.array([by_class(self.rule_base, card[1].chance(points))])

    @cached_property
    def _probability_table(self) -> list[tuple[float, ...]]:
        return probability_table(self.rule_base)

    def outputs(self, row: Row) -> NDArray[np.object_]:
        return np.array([[row[name] for name in self.rule_base.outputs]], object)


class _RuleIndex:
    """Finds the rules that a row matches, in a time that hardly grows with their number.

    The constants in a column's tests cut its values into cells, within which those tests all give
    the same. The first value in a cell tries them, and leaves the rules that pass as a set of bits.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._every_rule = (1 << len(rules)) - 1
        self._other_tests: list[list[Condition]] = [[] for _ in rules]
        by_column: dict[str, list[tuple[int, Condition]]] = {}
        for index, rule in enumerate(rules):
            for test in rule.conditions:
                if test.is_plain and test.column is not None:
                    by_column.setdefault(test.column, []).append((index, test))
                else:
                    self._other_tests[index].append(test)
        self._columns: list[tuple[str, list[Any], dict[int, int], list[tuple[int, Condition]]]] = [
            (name, sorted({each for _, test in tests for each in test.constants}), {}, tests)
            for name, tests in by_column.items()
        ]

    def matches(self, row: Row) -> Iterator[int]:
        """The index of each rule that matches, in order."""
        left = self._every_rule
        for name, cuts, by_cell, tests in self._columns:
            value = row[name]
            cell = -1 if value is None else bisect_left(cuts, value) + bisect_right(cuts, value)
            if (passing := by_cell.get(cell)) is None:
                failing = {index for index, test in tests if not holds(test, row)}
                passing = by_cell[cell] = ~sum(1 << index for index in failing)
            left &= passing
        while left:
            index = (left & -left).bit_length() - 1
            left &= left - 1
            if not (others := self._other_tests[index]) or all(holds(t, row) for t in others):
                yield index
