"""Finishing a list so that it keeps its inputs' directions on every possible row."""

from dataclasses import replace
from itertools import filterfalse

import numpy as np

from rulegen.learning.coverage import Coverage
from rulegen.learning.objective import Aim
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.model import Condition, Input, Kind, Member, Rule, RuleBase, Task
from rulegen.model.algebra import conjoin, preconditions
from rulegen.model.monotone import DOWN, UP, leanings, pooled, rule_leanings
from rulegen.trees.linear import short_mean, spread
from rulegen.trees.tree import row_weights


def with_gaps_placed(rule_base: RuleBase) -> RuleBase:
    """Each test on a monotone input sends gaps where they belong, seen in training or not."""

    def placed(rule: Rule) -> Rule:
        tests = [_placed(test, rule_base.declared[test.input]) for test in preconditions(rule)]
        return replace(rule, conditions=conjoin(tests) or tuple(tests))

    return replace(rule_base, rules=tuple(map(placed, rule_base.rules)))


def _placed(test: Condition, declared: Input) -> Condition:
    direction = declared.monotone
    if not direction or not direction.missing:
        return test
    takes_gaps = direction.missing in leanings(test, declared, with_gaps=False)
    match test, declared.kind:
        case Member() as member, Kind.CATEGORY:  # A category that is not listed goes with the gaps.
            listed = (each for each in declared.categories if member.accepts(each) != takes_gaps)
            return Member(member.operand, tuple(listed), takes_gaps, takes_gaps)
        case _:
            return test.with_or_missing(takes_gaps)


def leans_wrongly(rule: Rule, rule_base: RuleBase, aim: Aim) -> bool:
    """A tier must lean up, a label towards its own class, and a number one way only."""
    ways = {way for each in rule_base.inputs if each.monotone for way in rule_leanings(rule, each)}
    if rule_base.task is Task.REGRESSION:
        return len(ways) > 1
    assert aim.rising_class is not None
    is_high = aim.positive is not None or rule.outcome == rule_base.classes[aim.rising_class]
    return (DOWN if is_high else UP) in ways


def monotone(coverage: Coverage) -> Coverage:
    """The list less any rule that leans against its outcome, and with its numbers in order."""

    def is_wrong(rule: Rule) -> bool:
        return leans_wrongly(rule, coverage.rule_base, coverage.aim)

    coverage = coverage.of(with_gaps_placed(coverage.rule_base))
    while True:
        coverage = with_best_outcomes(coverage.with_rules(filterfalse(is_wrong, coverage.rules)))
        if coverage.rule_base.task is Task.REGRESSION:
            return _with_ordered_numbers(coverage)
        if not any(map(is_wrong, coverage.rules)):
            return coverage


def _with_ordered_numbers(coverage: Coverage) -> Coverage:
    weights = row_weights(coverage.examples)
    scatter = spread(coverage.examples.target.values, weights)
    while True:
        rule_base = coverage.rule_base
        own = np.array([rule.outcome for rule in rule_base.all_rules], np.float64).tolist()
        rows = np.bincount(coverage.first, weights, len(own)).tolist()
        means = pooled(rule_base, own, rows)
        short = [mean if mean in own else short_mean(mean, scatter) for mean in means]
        if pooled(rule_base, short, rows) == short:  # Rounding may undo the order.
            means = short
        ordered = coverage.with_outcomes(means)
        shorter = ordered.needed(lambda _, own, otherwise: bool(own.sum() >= otherwise.sum()))
        if shorter is ordered:
            return ordered
        coverage = with_best_outcomes(shorter)
