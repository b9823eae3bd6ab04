"""From the search's tests on bins to conditions on values."""

from typing import NamedTuple

from rulegen.learning.search.layout import (
    ABOVE,
    AMONG,
    BOUND,
    COLUMN,
    FORM,
    NOT_AMONG,
    OR_MISSING,
    VALUES,
)
from rulegen.learning.search.problem import Problem
from rulegen.learning.search.searcher import Found
from rulegen.model import ColumnCondition, Missing
from rulegen.trees.binning import Bins


class Test(NamedTuple):
    """A condition with at most one bound. `cut` is the last bin below that bound."""

    condition: ColumnCondition
    bins: Bins
    cut: int


def decode(found: Found, problem: Problem) -> list[list[Test]]:
    """The tests of each rule but the ELSE."""
    known: dict[tuple[int, ...], Test] = {}

    def decoded(test: list[int]) -> Test:
        key = tuple(test[: VALUES + (test[BOUND] if test[FORM] >= AMONG else 0)])
        if key not in known:
            bins = problem.binned.bins[test[COLUMN]]
            known[key] = Test(_condition(key, bins), bins, test[BOUND])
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
