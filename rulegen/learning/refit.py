"""Learning again around a user's edits: pruning a list in place, or extending its pinned rules."""

import logging
from dataclasses import replace
from itertools import count

import numpy as np

from rulegen.analysis.monotonicity import monotonicity
from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table
from rulegen.errors import DataError, RuleError
from rulegen.formats.dsl import outcome_text
from rulegen.learning.coverage import Coverage
from rulegen.learning.learner import learn_rules
from rulegen.learning.objective import Aim
from rulegen.learning.operating_point import Catch, flagged
from rulegen.model import Rule, RuleBase, Task
from rulegen.model.algebra import conjoin, preconditions
from rulegen.model.rules import UNSEEN
from rulegen.model.validation import unguarded_inputs
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.phrases import counted
from rulegen.scoring.evaluator import fired_rules, with_named_values
lazy from rulegen.learning.points.scorecard import Scorecard

log = logging.getLogger("rulegen")


def relearn(
    rule_base: RuleBase,
    examples: Examples,
    validation: Examples | None,
    options: LearnOptions,
    *,
    extend: bool,
) -> RuleBase:
    """Prune the unpinned rules where they stand or, with `extend`, replace them by learned ones.

    Pinned rules never change. Any `validation` rows judge the pruning.
    """
    judges = examples if extend else validation or examples
    aim, classes = Aim.of(judges, options), judges.target.classes
    at = aim.rising_class if aim.positive is None else aim.positive
    positive = None if at is None else classes[at]
    if aim.positive is None and not extend and any(each.monotone for each in rule_base.inputs):
        positive = rule_base.positive
    rule_base = replace(rule_base, positive=positive)
    if not extend:
        return _pruned(rule_base, judges, aim)
    if positive is not None:  # Another class may be the rarest in the rows that pinned rules leave.
        options = replace(options, positive=str(positive))
    return _extended(rule_base, examples, validation, options)


def learn_aloud(
    examples: Examples,
    validation: Examples | None,
    options: LearnOptions,
    scorecard: Scorecard | None = None,
) -> RuleBase:
    """Learn, and log the notes and the estimate."""
    found = learn_rules(examples, options, TreeOptions(), validation, True, scorecard)
    for note in found.notes:
        log.warning(note)
    for line in found.estimate_lines():
        log.info(line)
    return found.rules


def _left_over(pinned: RuleBase, examples: Examples, options: LearnOptions) -> Examples:
    """The rows that no pinned rule takes, in the columns that new rules may read."""
    left = np.flatnonzero(fired_rules(pinned, examples.table) == len(pinned.rules))
    ignored = set(map(name_key, options.ignore))
    columns = {n: c for n, c in examples.table.columns.items() if name_key(n) not in ignored}
    return replace(examples, table=Table(columns, examples.n_rows)).take(left)


def _within_what_is_left(
    pinned: RuleBase, examples: Examples, options: LearnOptions
) -> LearnOptions:
    """An operating point is for the whole set, so the pinned rules use up some of its rate."""
    if not options.has_operating_point:
        return options
    is_left = fired_rules(pinned, examples.table) == len(pinned.rules)
    caught = Catch.of(flagged(pinned, examples) & ~is_left, examples, pinned.positive)
    if caught.n_flagged:
        log.info(f"The pinned rules flag {caught.rate:.2%}, with precision {caught.precision:.1%}.")
        if caught.precision < (options.min_precision or 0):
            log.warning(
                f"the pinned rules have a precision of only {caught.precision:.1%}, so "
                "min_precision= holds for the new rules but perhaps not for the whole"
            )
    if options.max_rate is None or not is_left.any():
        return options
    if caught.rate >= options.max_rate:
        raise DataError(
            f"max_rate={options.max_rate:g} cannot be reached with more rules: "
            f"the pinned ones flag {caught.rate:.2%}"
        )
    return replace(options, max_rate=min((options.max_rate - caught.rate) / is_left.mean(), 1.0))


def _extended(
    rule_base: RuleBase, examples: Examples, validation: Examples | None, options: LearnOptions
) -> RuleBase:
    pinned = replace(rule_base, rules=tuple(rule for rule in rule_base.rules if rule.pinned))
    options = _within_what_is_left(pinned, validation or examples, options)
    examples = _left_over(pinned, examples, options)
    if not examples.n_rows:
        return pinned
    validation = validation and _left_over(pinned, validation, options)
    if validation and not validation.n_rows:
        raise DataError("the pinned rules leave no row of the validation table to validate on")
    if pinned.rules:
        log.info(f"The pinned rules leave {counted(examples.n_rows, 'row')}. For those:")
    learned = learn_aloud(examples, validation, options)
    # A name that an old rule had would lend the new one its comments.
    taken = {rule.name for rule in rule_base.rules}
    names = (name for number in count(1) if (name := f"R{number}") not in taken)
    rules = [
        rule if rule.name == UNSEEN and UNSEEN not in taken else replace(rule, name=next(names))
        for rule in learned.rules
    ]
    default = rule_base.default
    if not default.pinned:
        default = replace(default, outcome=learned.default.outcome)
    elif default.outcome != learned.default.outcome:
        raise RuleError(
            f"the rules learned need ELSE {outcome_text(learned.default.outcome)}, but ELSE is "
            "pinned to another outcome; unpin it"
        )
    new_inputs = [each for each in learned.inputs if each.name not in rule_base.declared]
    return replace(
        pinned,
        inputs=(*rule_base.inputs, *new_inputs),
        rules=(*pinned.rules, *rules),
        default=default,
        classes=tuple(dict.fromkeys(rule_base.classes + learned.classes)),
    )


def _pruned(rule_base: RuleBase, examples: Examples, aim: Aim) -> RuleBase:
    """Go up the list, cutting whatever saves no more than half of one mistake, until none does."""
    everyone = np.arange(examples.n_rows)
    examples = replace(examples, table=with_named_values(rule_base, examples.table))
    coverage = Coverage(rule_base, examples, aim)
    weight = 1.0 if examples.weights is None else examples.weights.mean()
    is_regression = rule_base.task is Task.REGRESSION
    price = 2 * coverage.losses(everyone, coverage.first).mean() if is_regression else weight / 2
    size = None
    while size != rule_base.size:
        size = rule_base.size
        for index in reversed(range(len(rule_base.rules))):
            rules = rule_base.rules
            while not rules[index].pinned and rules[index].name != UNSEEN:
                shorter = _shorter(coverage, index, price)
                if shorter == [rules[index]]:
                    break
                rules = (*rules[:index], *shorter, *rules[index + 1 :])
                if _proven(replace(rule_base, rules=rules)) < _proven(rule_base):
                    break
                rule_base = replace(rule_base, rules=rules)
                coverage = coverage.of(rule_base)
                if not shorter:
                    break
    return rule_base


def _proven(rule_base: RuleBase) -> int:
    """How many directions hold. A rule may rely on one above it to take the gaps."""
    return sum(verdict.status == "proven" for verdict in monotonicity(rule_base))


def _shorter(coverage: Coverage, index: int, price: float) -> list[Rule]:
    """The best of: no rule, the rule less one test, and the rule as it is."""
    rule, sets = coverage.rules[index], coverage.sets
    reach = np.flatnonzero(coverage.first >= index)
    gains = coverage.gains(index, reach)
    pinned_below = any(each.pinned for each in coverage.rule_base.all_rules[index + 1 :])
    if pinned_below:  # A rule may not grow into the rows of a pinned one.
        is_pinned = np.array([each.pinned for each in coverage.rule_base.all_rules])
        gains[is_pinned[coverage.first[reach]]] = -np.inf
    tests = list(preconditions(rule))
    others = [tests[:place] + tests[place + 1 :] for place in range(len(tests))]
    candidates = [rule, *(replace(rule, conditions=conjoin(each) or ()) for each in others if each)]
    candidates = [
        each
        for each in candidates
        if each is rule or (each.conditions and not unguarded_inputs(each))
    ]
    worths = [
        gains[sets.mask(sets.matching(each.conditions))[reach]].sum() - price * each.size
        for each in candidates
    ]
    best = int(np.argmax(worths))
    return [candidates[best]] if worths[best] > 0 else []
