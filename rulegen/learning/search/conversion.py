"""From a list found on a sample's bins to rules that fit all the rows' raw values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from rulegen.data.table import Examples
from rulegen.learning.coverage import Coverage
from rulegen.learning.objective import Aim
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.learning.postprocess import finished, presented, with_enough_rows
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import (
    ABOVE,
    AMONG,
    BOUND,
    COLUMN,
    FORM,
    NOT_AMONG,
    OR_MISSING,
    VALUES,
)
from rulegen.learning.search.local_search import Found
from rulegen.learning.search.problem import Problem
from rulegen.learning.search.thresholds import with_best_threshold, with_rounder_thresholds
from rulegen.model import (
    ELSE,
    ColumnCondition,
    Formula,
    Missing,
    Outcome,
    Range,
    Rule,
    RuleBase,
    Task,
    Term,
    of_type,
)
from rulegen.trees.binning import Bins
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights


class BinCondition(NamedTuple):
    """A condition with at most one bound. `cut` is the last bin below that bound."""

    condition: ColumnCondition
    bins: Bins
    cut: int


@dataclass(frozen=True)
class Converter:
    """Decodes a list, places its thresholds, and hands it on to be finished."""

    examples: Examples
    problem: Problem
    aim: Aim
    min_rows: int
    max_tests: int
    max_size: int | None

    def rules(self, found: Found, price: float) -> RuleBase:
        tests = decode(found, self.problem)
        coarse = self._coarse(found, tests)
        fine = self._with_best_thresholds(coarse, tests)
        kept = with_enough_rows(fine, self.min_rows)
        if len(kept.rules) < len(fine.rules) and self.min_rows > 1:
            # Moving a threshold by a row or two is not worth the loss of a rule.
            unmoved = with_enough_rows(coarse, self.min_rows)
            kept = max(kept, unmoved, key=lambda each: len(each.rules))
        coverage = finished(
            with_rounder_thresholds(kept),
            min_rows=self.min_rows,
            max_tests=self.max_tests,
            max_size=self.max_size,
            price=self._rule_price(price) if self.problem.copies else None,
        )
        return presented(coverage)

    def _rule_price(self, price: float) -> Callable[[Rule], float]:
        """A rule may have paid only on the noisy copies, or only before its threshold moved."""
        unit = price * row_weights(self.examples).mean()
        if self.examples.target.task is Task.REGRESSION:
            unit *= self.examples.target.values.var()
        names = (bins.column.name for bins in self.problem.binned.bins)
        prices = dict(zip(names, unit * self.problem.columns.prices, strict=True))
        return lambda rule: sum(prices[each.input] for each in rule.conditions)

    def _coarse(self, found: Found, tests: list[list[BinCondition]]) -> Coverage:
        target, columns = self.examples.target, self.examples.table.columns.values()
        *outcomes, otherwise = map(self._outcome, found.outcomes)
        rules = tuple(
            Rule("", tuple(test.condition for test in each), outcome)
            for each, outcome in zip(tests, outcomes, strict=True)
        )
        inputs, default = tuple(column.input for column in columns), Rule(ELSE, (), otherwise)
        coarse = RuleBase(target.name, target.task, inputs, rules, default, target.classes)
        coverage = Coverage(coarse, self.examples, self.aim)
        return with_best_outcomes(coverage) if target.task is Task.REGRESSION else coverage

    def _outcome(self, numbers: Floats) -> Outcome:
        """A label, or else a placeholder that names the inputs of the formula to fit."""
        if classes := self.examples.target.classes:
            return classes[int(numbers[0])]
        slopes = zip(self.problem.formula_inputs, numbers[1:], strict=False)
        terms = tuple(Term(0.0, name) for name, slope in slopes if slope)
        return Formula.linear(0.0, terms) if terms else 0.0

    def _with_best_thresholds(
        self, coverage: Coverage, tests: list[list[BinCondition]]
    ) -> Coverage:
        """Each threshold moves as if no other did, so after jitter those that moved look again."""
        is_jittered = self.problem.copies > 0
        movable = {
            (index, place): test
            for index, rule in enumerate(coverage.rules)
            for place, test in of_type(Range, rule.conditions).items()
            if self._may_move(tests[index][place].bins)
        }
        for _ in range(1 + is_jittered):
            conditions, moved = [list(rule.conditions) for rule in coverage.rules], {}
            for (index, place), test in movable.items():
                _, bins, cut = tests[index][place]
                best = with_best_threshold(coverage, index, test, bins, cut, is_jittered)
                if best != test:
                    conditions[index][place] = moved[index, place] = best
            coverage, movable = coverage.with_conditions(conditions), moved
        return coverage

    def _may_move(self, bins: Bins) -> bool:
        """Whether the search saw less than the column's every value as it is."""
        problem = self.problem
        is_sampled = problem.n_real < self.examples.n_rows
        saw_all = bins.is_exact and not (
            is_sampled and bins.count > constants.BINS_THAT_A_SAMPLE_FILLS
        )
        return problem.copies > 0 or not saw_all


def decode(found: Found, problem: Problem) -> list[list[BinCondition]]:
    """The tests of each rule but the ELSE."""
    known: dict[tuple[int, ...], BinCondition] = {}

    def decoded(test: list[int]) -> BinCondition:
        key = tuple(test[: VALUES + (test[BOUND] if test[FORM] >= AMONG else 0)])
        if key not in known:
            bins = problem.binned.bins[test[COLUMN]]
            known[key] = BinCondition(_condition(key, bins), bins, test[BOUND])
        return known[key]

    rules = zip(found.tests[:-1].tolist(), found.n_tests[:-1], strict=True)
    return [[decoded(test) for test in tests[:count]] for tests, count in rules]


def _condition(test: tuple[int, ...], bins: Bins) -> ColumnCondition:
    or_missing = bool(test[OR_MISSING]) and bins.has_gaps
    if test[FORM] < AMONG:
        first, last = (test[BOUND] + 1, bins.count) if test[FORM] == ABOVE else (1, test[BOUND])
        return bins.span(first, last, or_missing)
    listed, negated = sorted(test[VALUES:]), test[FORM] == NOT_AMONG
    n_others = bins.count - 1 - len(listed)
    if not listed or not n_others:
        return Missing(bins.column.name, negated=bool(listed) != negated)
    if n_others < len(listed) + negated:
        listed, negated = sorted(set(range(1, bins.count)) - set(listed)), not negated
    return bins.member(listed, negated, or_missing)
