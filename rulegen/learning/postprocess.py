"""From a list that the search found to the one that is written, judged on all rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.coverage import Coverage, without_idle_rules
from rulegen.learning.objective import Aim
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.learning.readability import (
    plainly_written,
    readable,
    with_shorter_end,
    without_unfounded_gaps,
)
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.model import Evidence, Kind, Member, Missing, Rule, RuleBase, Task, of_type
from rulegen.model.algebra import conjoin
from rulegen.model.evidence import with_evidence
from rulegen.model.monotone import with_monotone_risks, with_risk
from rulegen.model.rules import UNSEEN
from rulegen.scoring.counts import recount
from rulegen.trees.linear import without_needless_fills
lazy from rulegen.learning.monotone_lists import monotone, with_gaps_placed

_MOST_SORTS = 5  # Tiers that have not settled by then go round in a circle.


def finished(
    coverage: Coverage,
    *,
    min_rows: int,
    max_tests: int,
    max_size: int | None,
    price: Callable[[Rule], float] | None,
) -> Coverage:
    """The list with its outcomes, order and wording, within the budget.

    With a `price`, a rule goes unless it saves more than that.
    """
    rule_base, aim = coverage.rule_base, coverage.aim
    if (general := _without_lone_values(coverage)) is not coverage:
        coverage = with_enough_rows(general, min_rows)
    is_directed = any(declared.monotone for declared in rule_base.inputs)
    if is_directed:
        coverage = coverage.of(with_gaps_placed(coverage.rule_base))
    if aim.positive is not None:
        coverage = _in_order_of_risk(coverage, aim.positive, min_rows)
    coverage = with_best_outcomes(coverage)
    if price and aim.is_plain:
        coverage = with_best_outcomes(without_idle_rules(coverage, price)[0])
    if aim.positive is None:
        # Where the ELSE becomes a rule, it may have too few rows for one.
        coverage = with_shorter_end(coverage, max_tests, min_rows == 1)
    if aim.positive is None and rule_base.task is Task.CLASSIFICATION:
        edited = readable(coverage, max_tests)
        kept = with_enough_rows(edited, min_rows)
        is_short = max_size is None or kept.rule_base.size <= max_size
        if is_short and (kept is edited or min_rows == 1):
            coverage = kept
    if is_directed:
        coverage = with_enough_rows(monotone(coverage), min_rows)
    else:
        coverage = without_unfounded_gaps(coverage)
    return coverage.of(plainly_written(coverage.rule_base, coverage.examples.table))


def _without_lone_values(coverage: Coverage) -> Coverage:
    """Sets less the categories that one row alone has.

    Such a value can help on no held-out row, and may be somebody's name or address.
    """
    examples = coverage.examples
    if examples.n_rows < FEWEST_ROWS_TO_VALIDATE:
        return coverage
    counted = None if examples.weights is None else np.maximum(examples.weights, 1)

    @cache
    def lone_values(name: str) -> set[str]:
        column = examples.table.columns[name]
        if column.kind is not Kind.CATEGORY or column.ordered:
            return set()
        rows = np.bincount(column.values + 1, counted, len(column.categories) + 1)[1:]
        return {column.categories[code] for code in np.flatnonzero(rows < 2)}

    def general(rule: Rule) -> Rule | None:
        tests = dict(enumerate(rule.conditions))
        for place, test in of_type(Member, rule.conditions).items():
            if values := tuple(v for v in test.values if v not in lone_values(test.input)):
                tests[place] = test if values == test.values else replace(test, values=values)
            elif test.negated != test.or_missing:
                tests[place] = Missing(test.input, test.negated)
            elif test.negated:
                del tests[place]
            else:
                return None
        kept = tuple(tests.values())
        return rule if kept in ((), rule.conditions) else replace(rule, conditions=kept)

    return coverage.with_rules(filter(None, map(general, coverage.rules)))


def with_enough_rows(coverage: Coverage, min_rows: int) -> Coverage:
    """The list less the rules that decide no rows, or too few."""
    while coverage.rules and (rows := coverage.counts[:-1]).min() < min_rows:
        # Rows pass from a dropped rule to later ones, which may then have enough.
        kept = np.flatnonzero(rows)
        coverage = coverage.keeping(np.delete(kept, rows.argmin()) if rows.min() else kept)
    return coverage


def presented(coverage: Coverage) -> RuleBase:
    """Tests on a column merged, rules numbered and counted, and only the used inputs declared."""
    rules = tuple(
        without_needless_fills(
            Rule(f"R{number}", conjoin(rule.conditions) or rule.conditions, rule.outcome)
        )
        for number, rule in enumerate(coverage.rules, 1)
    )
    merged = replace(coverage.rule_base, rules=rules)
    merged = replace(merged, inputs=merged.used_inputs)
    return recounted(merged, coverage.examples, coverage.aim, coverage.first)


def recounted(
    rule_base: RuleBase, examples: Examples, aim: Aim, fired: NDArray[Any] | None = None
) -> RuleBase:
    """A finished list with the counts of other rows; tiers of risk still fall."""
    counted = recount(rule_base, examples, fired)
    if aim.positive is not None:
        counted = _with_falling_risks(counted, aim.positive)
    return with_monotone_risks(counted)


def _in_order_of_risk(coverage: Coverage, positive: int, min_rows: int) -> Coverage:
    """The rules sorted by risk, less those that are no riskier than the ELSE.

    Sorting moves rows between rules that overlap, so it is repeated, and it may not settle.
    """
    sorts_left = _MOST_SORTS
    while rules := coverage.rules:
        evidence = _evidence(recount(coverage.rule_base, coverage.examples, coverage.first))
        risks = np.array([e.probabilities[positive] * (e.counts[positive] > 0) for e in evidence])
        order = np.argsort(-risks[:-1], kind="stable")
        if risks[order[-1]] <= risks[-1]:
            order = np.delete(np.arange(len(rules)), order[-1])
        elif sorts_left and (np.diff(risks) > 0).any():
            sorts_left -= 1
        else:
            break
        coverage = with_enough_rows(coverage.keeping(order), min_rows)
    return coverage


def _with_falling_risks(rule_base: RuleBase, positive: int) -> RuleBase:
    """No tier's probability above that of the tier before it, where sorting left one so."""
    evidence, ceiling = _evidence(rule_base), 1.0
    for index, found in enumerate(evidence[:-1]):
        risk = min(ceiling, found.probabilities[positive])
        evidence[index] = with_risk(found, positive, risk)
        if rule_base.rules[index].name != UNSEEN:  # It has too few rows to speak for others.
            ceiling = risk
    return with_evidence(rule_base, evidence)


def _evidence(rule_base: RuleBase) -> list[Evidence]:
    return [rule.evidence for rule in rule_base.all_rules if rule.evidence]
