"""Of lists that score alike, the one that a person would write."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from rulegen.analysis.data_checks import least_support
from rulegen.analysis.simplify import without_dead_missing
from rulegen.data.table import Examples, Table
from rulegen.learning.coverage import Coverage, Rows, passing
from rulegen.learning.objective import Aim
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.model import Condition, Interval, Kind, Member, Missing, Range, Rule, RuleBase
from rulegen.model.algebra import complement, conjoin, preconditions
from rulegen.scoring.evaluator import rule_mask
from rulegen.trees.layout import Floats

_ALIKE = 1.0  # Two orders score alike if they differ by fewer standard errors than this.
_ZIGZAG_ERRORS = 2.0  # A turn back must save this many standard errors.
_ZIGZAG_BOUNDS = 3  # Two bounds on an input make a band, which reads well.
_SHARE_OF_CLASS = 0.02  # A rule of a few rows still matters if its class has few.
_MOST_GUARDS = 2  # A rule that needs more is harder to read with them than without.
_RULES_FOR_GUARDS = 8  # Those that take the most rows from it; the rest seldom offer a better one.


def readable(rule_base: RuleBase, examples: Examples, aim: Aim, max_tests: int) -> RuleBase:
    """A list of classes in a natural order, less its flukes, with rules that are true alone."""
    for edit in (_grouped_by_class, _without_flukes):
        rule_base = edit(Coverage(rule_base, examples, aim))
    rule_base = with_best_outcomes(rule_base, examples, aim)
    rule_base = _with_last_rule_turned(rule_base, examples, aim)
    coverage = _with_missing_alone(Coverage(rule_base, examples, aim))
    rule_base = coverage.rule_base
    rules = tuple(_true_alone(coverage, at, max_tests) for at in range(len(rule_base.rules)))
    if rules == rule_base.rules:
        return rule_base
    guarded = Coverage(replace(rule_base, rules=rules), examples, aim)
    return with_best_outcomes(_without_flukes(guarded), examples, aim)


def _with_missing_alone(coverage: Coverage) -> Coverage:
    """`x IS MISSING` for `(x < 5 OR x IS MISSING)`, where later rules answer the rest alike."""
    examples = coverage.examples
    for index, rule in enumerate(coverage.rule_base.rules):
        for place, test in enumerate(rule.conditions):
            if isinstance(test, Range | Member) and test.or_missing:
                is_known = ~examples.table.columns[test.input].missing()
                rows = np.flatnonzero((coverage.first == index) & is_known)
                if not coverage.gains(index, rows).any():
                    rules = list(coverage.rule_base.rules)
                    tests = list(rules[index].conditions)
                    tests[place] = Missing(test.operand)
                    rules[index] = replace(rule, conditions=tuple(tests))
                    plainer = replace(coverage.rule_base, rules=tuple(rules))
                    coverage = Coverage(plainer, examples, coverage.aim)
    return coverage


def _is_cut(test: Condition) -> bool:
    return isinstance(test, Range) and isinstance(test.operand, str)


def plainly_written(rule_base: RuleBase, table: Table) -> RuleBase:
    """Whole numbers cut at whole numbers, and no `OR x IS MISSING` that no row can reach."""
    tests = (each for rule in rule_base.rules for each in rule.conditions)
    columns = [table.columns[name] for name in {t.input for t in tests if _is_cut(t)}]
    whole = {
        column.name
        for column in columns
        if column.kind is Kind.NUMBER and not (np.floor(column.values) < column.values).any()
    }

    def written(test: Condition) -> Condition:
        return (
            _at_whole_numbers(test) if isinstance(test, Range) and test.operand in whole else test
        )

    rules = (
        replace(rule, conditions=tuple(map(written, conjoin(rule.conditions) or rule.conditions)))
        for rule in rule_base.rules
    )
    return without_dead_missing(replace(rule_base, rules=tuple(rules)))


def _at_whole_numbers(test: Range) -> Condition:
    """Both sides of a cut name one number, so that a stray fraction still falls on one of them."""
    span = test.interval
    if span.low is not None and span.low % 1:
        span = replace(span, low=math.ceil(span.low) + 0.0, low_closed=True)
    if span.high is not None and span.high % 1:
        span = replace(span, high=math.ceil(span.high) + 0.0, high_closed=False)
    if len(span.bounds) == 2 and span == Interval(span.low, span.low + 1, True, False):
        return Member(test.input, (span.low,), or_missing=test.or_missing)
    return replace(test, interval=span)


def with_shorter_end(
    rule_base: RuleBase, table: Table, max_tests: int, may_move_else: bool
) -> RuleBase:
    """Shorter ways to end a list, which give every training row the same answer.

    Each takes two changes at once, of which neither pays alone, so the search passes them by.
    """
    hoisted = _with_shared_test_hoisted(rule_base, table) if may_move_else else rule_base
    return _with_exemption_folded(hoisted, table, max_tests)


def _with_shared_test_hoisted(rule_base: RuleBase, table: Table) -> RuleBase:
    """Where the last rule is one test that those before it repeat, its opposite goes first."""
    rules, default = rule_base.rules, rule_base.default
    if len(rules) < 2 or _n_tests(rules[-1]) != 1:
        return rule_base
    (shared,), start = rules[-1].conditions, len(rules) - 1
    while start and shared in rules[start - 1].conditions and _n_tests(rules[start - 1]) > 1:
        start -= 1
    if start == len(rules) - 1:
        return rule_base
    exemption = Rule("", (_opposite(shared, table),), default.outcome)
    rest = [
        replace(rule, conditions=tuple(each for each in rule.conditions if each != shared))
        for rule in rules[start:-1]
    ]
    default = replace(default, outcome=rules[-1].outcome)
    return replace(rule_base, rules=(*rules[:start], exemption, *rest), default=default)


def _with_exemption_folded(rule_base: RuleBase, table: Table, max_tests: int) -> RuleBase:
    """A one-test rule that only exempts rows from the last rule, as a test of that rule."""
    while len(rule_base.rules) > 1:
        *earlier, exemption, last = rule_base.rules
        is_exemption = _n_tests(exemption) == 1 and exemption.outcome == rule_base.default.outcome
        if not is_exemption or _n_tests(last) >= max_tests:
            break
        conditions = (*last.conditions, _opposite(exemption.conditions[0], table))
        rule_base = replace(rule_base, rules=(*earlier, replace(last, conditions=conditions)))
    return rule_base


def _n_tests(rule: Rule) -> int:
    return sum(condition.size for condition in rule.conditions)


def _opposite(condition: Condition, table: Table) -> Condition:
    """It speaks of gaps only if the column has some."""
    (test,) = complement(condition)
    if isinstance(test, Member) and test.negated and isinstance(test.values[0], bool):
        test = replace(test, values=(not test.values[0],), negated=False)
    if isinstance(test, Range | Member) and not table.columns[test.input].missing().any():
        return replace(test, or_missing=False)
    return test


def _grouped_by_class(coverage: Coverage) -> RuleBase:
    """Each class's rules together, and those that give the ELSE's class last.

    A rule moves up only past rules that do no better than it on the rows that they share.
    """
    rule_base, first = coverage.rule_base, coverage.first.copy()
    rules, usual = rule_base.rules, rule_base.default.outcome
    places = {label: at for at, label in enumerate(dict.fromkeys(r.outcome for r in rules))}
    ranks = [(rule.outcome == usual, places[rule.outcome]) for rule in rules]
    order: list[int] = []
    for index, rule in enumerate(rules):
        place = len(order)
        if order and ranks[order[-1]] > ranks[index]:
            rows = _matching(rule, coverage.examples)
            rows = rows[first[rows] < index]
            gains = coverage.losses(rows, first[rows])
            gains -= coverage.losses(rows, index)
            saved, squares = (np.bincount(first[rows], each, index) for each in (gains, gains**2))
            is_alike = (saved >= 0) | (-saved < _ALIKE * np.sqrt(squares))
            while place and ranks[order[place - 1]] > ranks[index] and is_alike[order[place - 1]]:
                place -= 1
            first[rows[np.isin(first[rows], order[place:])]] = index
        order.insert(place, index)
    return replace(rule_base, rules=tuple(rules[index] for index in order))


def _without_flukes(coverage: Coverage) -> RuleBase:
    """Less the rules that save nothing, and the zigzags and scraps that may well be chance."""
    rule_base, examples = coverage.rule_base, coverage.examples
    bounds = Counter[tuple[str, ...]]()
    for rule in rule_base.rules:
        if len(rule.inputs) == 1 and isinstance(rule.conditions[0], Range):
            bounds[rule.inputs] += rule.size
    givers = Counter((rule.inputs, rule.outcome) for rule in rule_base.rules)
    class_rows = np.bincount(examples.target.values, minlength=len(examples.target.classes))
    is_noisy = examples.n_rows >= FEWEST_ROWS_TO_VALIDATE and bool(
        coverage.losses(np.arange(examples.n_rows), coverage.first).any()
    )

    def is_fluke(index: int, own: Floats, otherwise: Floats) -> bool:
        rule, gains = rule_base.rules[index], otherwise - own
        turns_back = bounds[rule.inputs] >= _ZIGZAG_BOUNDS and (
            givers[rule.inputs, rule.outcome] > 1 or rule.outcome == rule_base.default.outcome
        )
        is_zigzag = turns_back and gains.sum() <= _ZIGZAG_ERRORS * _standard_error(gains)
        of_class = _SHARE_OF_CLASS * class_rows[examples.target.classes.index(rule.outcome)]
        is_scrap = len(gains) < min(least_support(examples.n_rows), of_class)
        return bool(gains.sum() <= 0 or (is_noisy and (is_zigzag or is_scrap)))

    return replace(rule_base, rules=tuple(rule_base.rules[at] for at in coverage.needed(is_fluke)))


def _with_last_rule_turned(rule_base: RuleBase, examples: Examples, aim: Aim) -> RuleBase:
    """A last rule of one test trades places with the ELSE, if only then it is true alone."""
    if not rule_base.rules or (last := rule_base.rules[-1]).size != 1:
        return rule_base
    turned = Rule("", (_opposite(last.conditions[0], examples.table),), rule_base.default.outcome)
    before, after = (
        _lead(each, _matching(each, examples), examples, aim) for each in (last, turned)
    )
    if not before < 0 <= after:
        return rule_base
    default = replace(rule_base.default, outcome=last.outcome)
    return replace(rule_base, rules=(*rule_base.rules[:-1], turned), default=default)


def _true_alone(coverage: Coverage, index: int, max_tests: int) -> Rule:
    """The rule, with guards if most rows that match it have another class. A guard is the opposite
    of a test in a rule above, which says in the rule what its place in the list left unsaid."""
    examples, aim, rule = coverage.examples, coverage.aim, coverage.rule_base.rules[index]
    rows = _matching(rule, examples)
    if _lead(rule, rows, examples, aim) >= 0:
        return rule
    gains = np.zeros(examples.n_rows)
    own = np.flatnonzero(coverage.first == index)
    gains[own] = coverage.gains(index, own)
    guarded = rule
    for _ in range(_MOST_GUARDS):
        trials = []
        for guard in _guards(coverage, index, rows):
            kept = passing([guard], examples.table, rows)
            trial = replace(rule, conditions=conjoin([*guarded.conditions, guard]) or ())
            if 0 < trial.size <= max_tests and gains[kept].sum() >= gains[rows].sum():
                trials.append((_lead(rule, kept, examples, aim), trial, kept))
        if true := [each for each in trials if each[0] >= 0]:
            # The guard that bars the fewest rows changes the fewest answers on new ones.
            return max(true, key=lambda each: (-each[1].size, len(each[2])))[1]
        if not trials:
            break
        _, guarded, rows = max(trials, key=lambda each: each[0])
    return rule


def _guards(coverage: Coverage, index: int, rows: Rows) -> list[Condition]:
    """The opposite of each test in the rules above that take rows this one would get wrong."""
    taken = rows[coverage.first[rows] < index]
    wrong = taken[coverage.losses(taken, index) > 0]
    takers, counts = np.unique(coverage.first[wrong], return_counts=True)
    chief = takers[np.argsort(-counts, kind="stable")[:_RULES_FOR_GUARDS]]
    tests = (test for at in chief for test in preconditions(coverage.rule_base.rules[at]))
    return [_opposite(test, coverage.examples.table) for test in dict.fromkeys(tests)]


def _lead(rule: Rule, rows: Rows, examples: Examples, aim: Aim) -> float:
    """What the rule's label saves on these rows over the best other label."""
    target, weights = examples.target, None if examples.weights is None else examples.weights[rows]
    losses = np.bincount(target.values[rows], weights, len(target.classes)) @ aim.costs
    own = target.classes.index(rule.outcome)
    return float(np.delete(losses, own).min(initial=np.inf) - losses[own])


def _matching(rule: Rule, examples: Examples) -> Rows:
    return np.flatnonzero(rule_mask(rule.conditions, examples.table))


def _standard_error(gains: Floats) -> float:
    return math.sqrt(np.square(gains).sum())
