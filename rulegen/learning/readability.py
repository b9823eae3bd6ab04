"""Of lists that score alike, the one that a person would write."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import starmap
from typing import NamedTuple

import numpy as np

from rulegen.analysis.data_checks import least_support
from rulegen.analysis.simplify import without_dead_missing
from rulegen.data.table import Table
from rulegen.learning.coverage import Coverage
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.learning.row_sets import RowSet, RowSets, as_number
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.model import Condition, Interval, Kind, Member, Missing, Range, Rule, RuleBase, of_type
from rulegen.model.algebra import complement, conjoin, preconditions
from rulegen.scoring.metrics import standard_error
from rulegen.trees.layout import Floats

_ALIKE = 1.0  # Two orders score alike if they differ by fewer standard errors than this.
_ZIGZAG_ERRORS = 2.0  # A turn back must save this many standard errors.
_ZIGZAG_BOUNDS = 3  # Two bounds on an input make a band, which reads well.
_SHARE_OF_CLASS = 0.02  # A rule of a few rows still matters if its class has few.
_MOST_GUARDS = 2  # A rule that needs more is harder to read with them than without.
_RULES_FOR_GUARDS = 8  # Those that take the most rows from it; the rest seldom offer a better one.


def readable(coverage: Coverage, max_tests: int) -> Coverage:
    """A list of classes in a natural order, less its flukes, with rules that are true alone."""
    coverage = with_best_outcomes(_without_flukes(_grouped_by_class(coverage)))
    coverage = _with_missing_alone(_with_last_rule_turned(coverage))
    guarded = _true_alone(coverage, max_tests)
    return coverage if guarded is coverage else with_best_outcomes(_without_flukes(guarded))


def _with_missing_alone(coverage: Coverage) -> Coverage:
    """`x IS MISSING` for `(x < 5 OR x IS MISSING)`, where later rules answer the rest alike."""
    sets, tests = coverage.sets, [list(rule.conditions) for rule in coverage.rules]
    for index, own in enumerate(tests):
        for place, test in enumerate(own):
            if test.or_missing:
                known = coverage.reaching(index) & sets.matching(own) & ~sets.gaps(test.input)
                if not coverage.gains(index, sets.indices(known)).any():
                    own[place] = Missing(test.input)
                    coverage = coverage.with_conditions(tests)
    return coverage


def without_unfounded_gaps(coverage: Coverage) -> Coverage:
    """No `OR x IS MISSING` in a rule that no row with that gap matches."""
    sets = coverage.sets

    def founded(rule: Rule) -> Iterator[Condition]:
        for test in rule.conditions:
            is_idle = test.or_missing and not sets.matching(rule.conditions) & sets.gaps(test.input)
            yield test.with_or_missing(False) if is_idle else test

    return coverage.with_conditions(map(founded, coverage.rules))


def plainly_written(rule_base: RuleBase, table: Table) -> RuleBase:
    """Whole numbers cut at whole numbers, and no `OR x IS MISSING` that no row can reach."""

    @cache
    def is_whole(name: str) -> bool:
        column = table.columns[name]
        return column.kind is Kind.NUMBER and not (np.floor(column.values) < column.values).any()

    def written(rule: Rule) -> Rule:
        tests = list(conjoin(rule.conditions) or rule.conditions)
        for place, test in of_type(Range, tests).items():
            if test.column is not None and is_whole(test.column):
                tests[place] = _at_whole_numbers(test)
        return replace(rule, conditions=tuple(tests))

    return without_dead_missing(replace(rule_base, rules=tuple(map(written, rule_base.rules))))


def _at_whole_numbers(test: Range) -> Condition:
    """Both sides of a cut name one number, so that a stray fraction still falls on one of them."""
    span = test.interval
    low, high, low_closed, high_closed = span.low, span.high, span.low_closed, span.high_closed
    if low is not None and low % 1:
        low, low_closed = math.ceil(low) + 0.0, True
    if high is not None and high % 1:
        high, high_closed = math.ceil(high) + 0.0, False
    if low_closed and not high_closed and high == low + 1:
        return Member(test.input, (low,), or_missing=test.or_missing)
    return Range(test.operand, Interval(low, high, low_closed, high_closed), test.or_missing)


def with_shorter_end(coverage: Coverage, max_tests: int, may_move_else: bool) -> Coverage:
    """Shorter ways to end a list, which give every training row the same answer.

    Each takes two changes at once, of which neither pays alone, so the search passes them by.
    """
    hoisted = _with_shared_test_hoisted(coverage) if may_move_else else coverage
    return _with_exemption_folded(hoisted, max_tests)


def _with_shared_test_hoisted(coverage: Coverage) -> Coverage:
    """Where the last rule is one test that those before it repeat, its opposite goes first."""
    rules, default = coverage.rules, coverage.rule_base.default
    if len(rules) < 2 or _n_tests(rules[-1]) != 1:
        return coverage
    (shared,), start = rules[-1].conditions, len(rules) - 1
    while start and shared in rules[start - 1].conditions and _n_tests(rules[start - 1]) > 1:
        start -= 1
    if start == len(rules) - 1:
        return coverage
    exemption = Rule("", (_opposite(shared, coverage.sets),), default.outcome)
    rest = [
        replace(rule, conditions=tuple(each for each in rule.conditions if each != shared))
        for rule in rules[start:-1]
    ]
    default = replace(default, outcome=rules[-1].outcome)
    return coverage.with_rules((*rules[:start], exemption, *rest), default)


def _with_exemption_folded(coverage: Coverage, max_tests: int) -> Coverage:
    """A one-test rule that only exempts rows from the last rule, as a test of that rule."""
    usual = coverage.rule_base.default.outcome
    while len(coverage.rules) > 1:
        *earlier, exemption, last = coverage.rules
        if _n_tests(exemption) != 1 or exemption.outcome != usual or _n_tests(last) >= max_tests:
            break
        conditions = (*last.conditions, _opposite(exemption.conditions[0], coverage.sets))
        coverage = coverage.with_rules((*earlier, replace(last, conditions=conditions)))
    return coverage


def _n_tests(rule: Rule) -> int:
    return sum(condition.size for condition in rule.conditions)


def _opposite(condition: Condition, sets: RowSets) -> Condition:
    """It speaks of gaps only if the column has some."""
    (test,) = complement(condition)
    match test:
        case Member(values=(bool(flag), *_), negated=True):
            test = replace(test, values=(not flag,), negated=False)
    return test if sets.gaps(test.input) else test.with_or_missing(False)


def _grouped_by_class(coverage: Coverage) -> Coverage:
    """Each class's rules together, and those that give the ELSE's class last.

    A rule moves up only past rules that do no better than it on the rows that they share.
    """
    sets, first = coverage.sets, coverage.first.copy()
    rules, usual = coverage.rules, coverage.rule_base.default.outcome
    places = {label: at for at, label in enumerate(dict.fromkeys(r.outcome for r in rules))}
    ranks = [(rule.outcome == usual, places[rule.outcome]) for rule in rules]
    order: list[int] = []
    for index, rule in enumerate(rules):
        place = len(order)
        if order and ranks[order[-1]] > ranks[index]:
            rows = sets.indices(sets.matching(rule.conditions) & ~coverage.reaching(index))
            takers = first[rows]
            gains = coverage.losses(rows, takers) - coverage.losses(rows, index)
            saved, squares = (np.bincount(takers, each, index) for each in (gains, gains**2))
            is_alike = (saved >= 0) | (-saved < _ALIKE * np.sqrt(squares))
            while place and ranks[order[place - 1]] > ranks[index] and is_alike[order[place - 1]]:
                place -= 1
            is_passed = np.zeros(index, np.bool_)
            is_passed[order[place:]] = True
            first[rows[is_passed.take(takers)]] = index
        order.insert(place, index)
    return coverage.keeping(order)


def _without_flukes(coverage: Coverage) -> Coverage:
    """Less the rules that save nothing, and the zigzags and scraps that may well be chance."""
    rule_base, examples = coverage.rule_base, coverage.examples
    inputs, bounds = [rule.inputs for rule in coverage.rules], Counter[tuple[str, ...]]()
    for rule, names in zip(coverage.rules, inputs, strict=True):
        if len(names) == 1 and 0 in of_type(Range, rule.conditions):
            bounds[names] += rule.size
    givers = Counter(zip(inputs, (rule.outcome for rule in coverage.rules), strict=True))
    class_rows = np.bincount(examples.target.values, minlength=len(examples.target.classes))
    is_noisy = examples.n_rows >= FEWEST_ROWS_TO_VALIDATE and bool(
        (coverage.class_totals * coverage.losses_by_class).any()
    )
    support = least_support(examples.n_rows)

    def is_fluke(index: int, own: Floats, otherwise: Floats) -> bool:
        names, outcome, gains = inputs[index], coverage.rules[index].outcome, otherwise - own
        turns_back = bounds[names] >= _ZIGZAG_BOUNDS and (
            givers[names, outcome] > 1 or outcome == rule_base.default.outcome
        )
        is_zigzag = turns_back and gains.sum() <= _ZIGZAG_ERRORS * standard_error(gains)
        of_class = _SHARE_OF_CLASS * class_rows[examples.target.classes.index(outcome)]
        is_scrap = len(gains) < min(support, of_class)
        return bool(gains.sum() <= 0 or (is_noisy and (is_zigzag or is_scrap)))

    return coverage.needed(is_fluke)


def _with_last_rule_turned(coverage: Coverage) -> Coverage:
    """A last rule of one test trades places with the ELSE, if only then it is true alone."""
    if not coverage.rules or (last := coverage.rules[-1]).size != 1:
        return coverage
    sets, default = coverage.sets, coverage.rule_base.default
    turned = Rule("", (_opposite(last.conditions[0], sets),), default.outcome)
    before, after = (
        _lead(coverage, rule, sets.matching(rule.conditions)) for rule in (last, turned)
    )
    if not before < 0 <= after:
        return coverage
    return coverage.with_rules(
        (*coverage.rules[:-1], turned), replace(default, outcome=last.outcome)
    )


def _true_alone(coverage: Coverage, max_tests: int) -> Coverage:
    """Each rule with guards if most rows that match it have another class. A guard is the opposite
    of a test in a rule above, which says in the rule what its place in the list left unsaid."""
    sets = coverage.sets

    @cache
    def guards_from(index: int) -> list[Condition]:
        return [_opposite(test, sets) for test in preconditions(coverage.rules[index])]

    def guarded(index: int, rule: Rule) -> tuple[Condition, ...]:
        conditions, rows = rule.conditions, sets.matching(rule.conditions)
        if _lead(coverage, rule, rows) >= 0:
            return conditions
        own = coverage.rows[index]
        gains = np.zeros(coverage.examples.n_rows)
        gains[own] = coverage.gains(index, own)
        helped, harmed = as_number(gains > 0), as_number(gains < 0)
        for _ in range(_MOST_GUARDS):
            trials = []
            offered = (guard for at in _takers(coverage, index, rows) for guard in guards_from(at))
            for guard in dict.fromkeys(offered):
                kept = rows & sets.passing(guard)
                barred = rows ^ kept
                if barred & helped and (
                    not barred & harmed or gains[sets.indices(barred)].sum() > 0
                ):
                    continue
                tests = conjoin([*conditions, guard]) or ()
                if 0 < (size := sum(test.size for test in tests)) <= max_tests:
                    trials.append(_Trial(tests, size, kept, _lead(coverage, rule, kept)))
            if true := [each for each in trials if each.lead >= 0]:
                # The guard that bars the fewest rows changes the fewest answers on new ones.
                return max(true, key=lambda each: (-each.size, each.rows.bit_count())).conditions
            if not trials:
                break
            conditions, _, rows, _ = max(trials, key=lambda each: each.lead)
        return rule.conditions

    return coverage.with_conditions(starmap(guarded, enumerate(coverage.rules)))


class _Trial(NamedTuple):
    conditions: tuple[Condition, ...]
    size: int
    rows: RowSet
    lead: float


def _takers(coverage: Coverage, index: int, rows: RowSet) -> list[int]:
    """The rules above that take the most of the rows that this one would get wrong."""
    taken = coverage.sets.indices(rows & ~coverage.reaching(index))
    counts = np.bincount(coverage.first[taken[coverage.losses(taken, index) > 0]])
    return [
        at for at in np.argsort(-counts, kind="stable")[:_RULES_FOR_GUARDS].tolist() if counts[at]
    ]


def _lead(coverage: Coverage, rule: Rule, rows: RowSet) -> float:
    """What the rule's label saves on these rows over the best other label."""
    target, weights, at = (
        coverage.examples.target,
        coverage.examples.weights,
        coverage.sets.indices(rows),
    )
    totals = np.bincount(
        target.values[at], None if weights is None else weights[at], len(target.classes)
    )
    others: list[float] = (totals @ coverage.aim.costs).tolist()
    own = others.pop(target.classes.index(rule.outcome))
    return min(others, default=math.inf) - own
