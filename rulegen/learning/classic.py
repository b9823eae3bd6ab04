"""Rule post-pruning: generalise each rule on its own, then sort the rules by accuracy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rulegen.data.table import Examples
from rulegen.formats.dsl import condition_text, name_text, rule_text
from rulegen.learning.judging import TIE, Judge
from rulegen.learning.placing import Sieve, is_fixed
from rulegen.model import Condition, Interval, Range, Rule, RuleBase, Task, WeightedSum
from rulegen.model.algebra import conjoin
from rulegen.model.validation import unguarded_inputs
from rulegen.scoring.counting import recount


@dataclass(frozen=True, slots=True)
class Dropped:
    """A condition of the rule so named, or the rule as it then stood, and why it went."""

    rule: str
    part: Condition | Rule
    reason: str

    def __str__(self) -> str:
        if isinstance(self.part, Rule):
            return f"{rule_text(replace(self.part, name=self.rule))}: dropped, as {self.reason}"
        return f"{name_text(self.rule)}: dropped {condition_text(self.part)}: {self.reason}"


class Pruned(NamedTuple):
    rule_base: RuleBase
    dropped: list[Dropped]


class _Judged(NamedTuple):
    rule: Rule
    error: float
    rows: float


def prune_rules(
    rule_base: RuleBase,
    training: Examples,
    validation: Examples | None = None,
    confidence: float = 0.25,
    *,
    pooled: bool = False,
) -> Pruned:
    """Drop conditions that do not help, sort the rules, drop the idle and choose the ELSE.

    A rule loses the condition whose removal helps its accuracy most, while that stays the same or
    rises. Accuracy is measured on `validation`; for a rule that matches no such row it is estimated
    pessimistically on `training`. A pinned rule stays as it is, and no rule moves past it.

    Once sorted, a rule goes if it is wrong for the rows that reach it, or if what follows does as
    well on them. Rules keep their names, and are recounted on `training`; pass `pooled` if you
    will count them on the validation rows too.

    >>> import rulegen
    >>> from rulegen.data.reader import read_examples
    >>> from rulegen.options.reading import ReadOptions
    >>> rows = read_examples({"x": [1, 2, 3] * 9, "y": ["a", "a", "b"] * 9}, "y", ReadOptions())
    >>> text = 'PREDICT y INPUT x NUMBER R1: IF 2 < x <= 7 THEN "b" ELSE "a"'
    >>> print(*prune_rules(rulegen.parse(text, "dsl"), rows, rows).dropped)
    R1: dropped x <= 7: validation accuracy 100.0% -> 100.0%
    """
    judges = [Judge(training, confidence)]
    if validation is not None:
        judges.insert(0, Judge(validation))
    dropped: list[Dropped] = []
    rules: list[Rule] = []
    for stays, run in groupby(rule_base.rules, is_fixed):
        if stays:
            rules += run
        else:
            judged = filter(None, (_generalised(rule, judges, dropped) for rule in run))
            rules += [each.rule for each in sorted(judged, key=lambda j: (j.error, -j.rows))]
    rules, default = list(_distinct(rules, dropped)), rule_base.default
    # The last sieve has the rows that are counted, so that no count contradicts its rule.
    for rows in [judges] if pooled or validation is None else [judges, judges[1:]]:
        sieve = Sieve(rows, lambda rule, why: dropped.append(Dropped(rule.name, rule, why)))
        rules, default = sieve.sifted(rules, default)
    pruned = replace(rule_base, rules=tuple(rules), default=default)
    return Pruned(recount(pruned, training), dropped)


def preconditions(rule: Rule) -> Iterator[Condition]:
    """The rule's conditions, with each bound of a range apart."""
    for condition in rule.conditions:
        if isinstance(condition, Range | WeightedSum) and len(condition.interval.bounds) == 2:
            span = condition.interval
            yield replace(condition, interval=Interval(low=span.low, low_closed=span.low_closed))
            yield replace(
                condition, interval=Interval(high=span.high, high_closed=span.high_closed)
            )
        else:
            yield condition


def _generalised(rule: Rule, judges: Sequence[Judge], dropped: list[Dropped]) -> _Judged | None:
    """The rule with only the conditions that help it, or None if none does."""
    kept = list(preconditions(rule))
    for judge in judges:
        bits, answers = judge.bits(kept), judge.answers(rule)
        errors, rows = judge.errors(bits, answers, len(rule.terms))
        if rows:
            break
    else:
        dropped.append(Dropped(rule.name, rule, "no row matches it"))
        return None
    before = len(kept)
    while kept:
        if rule.terms:
            errors[_guards(rule, kept)] = np.inf
        place = len(kept) - 1 - int(errors[-2::-1].argmin())  # Of equals, the deepest test.
        if not errors[place] <= errors[-1] * (1 + TIE) < np.inf:
            break
        change = _change(judge, errors[-1], errors[place])
        dropped.append(Dropped(rule.name, kept.pop(place), change))
        bits[place:-1] = bits[place + 1 :]
        bits = bits[:-1]
        errors, rows = judge.errors(bits, answers, len(rule.terms))
    if not kept:
        dropped.append(Dropped(rule.name, rule, "none of its conditions helps"))
        return None
    if len(kept) < before:
        rule = replace(rule, conditions=conjoin(kept) or tuple(kept))
    return _Judged(rule, float(errors[-1]), rows)


def _guards(rule: Rule, conditions: list[Condition]) -> list[int]:
    """The places of the conditions that alone keep a missing input from the rule's formula."""
    return [
        place
        for place in range(len(conditions))
        if unguarded_inputs(
            replace(rule, conditions=(*conditions[:place], *conditions[place + 1 :]))
        )
    ]


def _change(judge: Judge, before: float, after: float) -> str:
    source = "validation" if judge.confidence is None else "pessimistic"
    if judge.examples.target.task is Task.REGRESSION:
        return f"{source} RMSE {math.sqrt(before):.4g} -> {math.sqrt(after):.4g}"
    return f"{source} accuracy {1 - before:.1%} -> {1 - after:.1%}"


def _distinct(rules: list[Rule], dropped: list[Dropped]) -> Iterator[Rule]:
    first_with: dict[frozenset[Condition], Rule] = {}
    for rule in rules:
        first = first_with.setdefault(frozenset(rule.conditions), rule)
        if first is rule or rule.pinned:
            yield rule
        else:
            dropped.append(Dropped(rule.name, rule, "an earlier rule has its conditions"))
