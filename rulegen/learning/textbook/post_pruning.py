"""Rule post-pruning: generalise each rule on its own, then sort the rules by accuracy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from rulegen.data.columns import recoded
from rulegen.data.table import Examples, Table
from rulegen.formats.dsl import condition_text, name_text, rule_text
from rulegen.learning.coverage import TIE, Coverage, is_fixed, without_idle_rules
from rulegen.learning.objective import Aim
from rulegen.model import (
    Condition,
    Kind,
    Rule,
    RuleBase,
    Task,
)
from rulegen.model.algebra import conjoin, preconditions
from rulegen.model.validation import unguarded_inputs
from rulegen.scoring.counts import recount
from rulegen.scoring.evaluator import condition_mask, formula_values
from rulegen.trees.bitsets import Bits, lowest_bit, pack
from rulegen.trees.criteria import pessimistic_error, pessimistic_variance
from rulegen.trees.jit import lean_kernel, read_only
from rulegen.trees.layout import Floats
from rulegen.trees.learner import with_classes
from rulegen.trees.tree import row_weights

_CACHED_BYTES = 128 * 2**20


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
    >>> from rulegen.options.data import ReadOptions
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
    pruned = replace(rule_base, rules=tuple(_distinct(rules, dropped)))
    parts = [judge.examples for judge in judges]
    # The last pass has the rows that are counted, so that no count contradicts its rule.
    for each in [parts] if pooled or validation is None else [parts, parts[1:]]:
        rows = _pooled(each, rule_base)
        aim = Aim(1 - np.eye(len(rows.target.classes)))  # Any costs are in the rows' weights.
        coverage, idle = without_idle_rules(Coverage(pruned, rows, aim))
        pruned = coverage.rule_base
        dropped += [Dropped(rule.name, rule, why) for rule, why in idle]
    return Pruned(recount(pruned, training), dropped)


def _pooled(parts: Sequence[Examples], rule_base: RuleBase) -> Examples:
    """The rows that have weight, of one part after another, in the columns that the rules read."""
    labels = tuple(dict.fromkeys(label for part in parts for label in part.target.classes))
    parts = [with_classes(part, labels) for part in parts]
    columns = {}
    for declared in rule_base.used_inputs:
        own = [part.table.columns[declared.name] for part in parts]
        if declared.kind is Kind.CATEGORY:
            categories = [*dict.fromkeys(each for column in own for each in column.categories)]
            own = [recoded(column, categories) for column in own]
        columns[declared.name] = replace(own[0], values=np.hstack([each.values for each in own]))
    target = replace(parts[0].target, values=np.hstack([part.target.values for part in parts]))
    weights = np.hstack([row_weights(part) for part in parts])
    every = Examples(Table(columns, len(weights)), target, weights)
    return every if weights.all() else every.take(np.flatnonzero(weights))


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


class Judge:
    """Estimates a rule's error rate, or its mean squared error, whatever its place in a list.

    With a `confidence` the estimate is the pessimistic one, which suits the training rows.
    """

    def __init__(self, examples: Examples, confidence: float | None = None) -> None:
        self.examples, self.confidence = examples, confidence
        self._is_regression = examples.target.task is Task.REGRESSION
        self._actual = read_only(examples.target.values, np.float64)
        weights = row_weights(examples)
        self._weights = read_only(weights, np.float64)
        self.weighty = pack(weights > 0)
        self._variance = float(self._actual.var()) if examples.n_rows else 0.0
        self._places: dict[Any, int] = {
            label: place for place, label in enumerate(examples.target.classes)
        }
        room = _CACHED_BYTES // (self.weighty.nbytes + 200) + 1
        self._passing = lru_cache(room)(self._rows_passing)

    def bits(self, conditions: Sequence[Condition]) -> Bits:
        """The rows that pass each condition, shape (conditions, words)."""
        passing = [self._passing(condition) for condition in conditions]
        return np.array(passing, np.uint64).reshape(len(conditions), len(self.weighty))

    def answers(self, rule: Rule, rows: Any = slice(None)) -> Floats:
        """The rule's answer as the target holds it: one for each row, or one for all."""
        if rule.formula:
            return formula_values(rule.formula, self.examples.table, rows)
        held: Any = rule.outcome if self._is_regression else self._places.get(rule.outcome, -1)
        return np.array([held], np.float64)

    def errors(self, bits: Bits, answers: Floats, n_terms: int) -> tuple[Floats, float]:
        """The estimate without each condition and, last, with them all; and the rows then matched.

        An estimate from no rows is infinite.
        """
        sums = np.zeros((len(bits) + 1, 3))
        _tally(bits, self.weighty, self._actual, answers, self._weights, self._is_regression, sums)
        sums[:-1] += sums[-1]
        rows, weight, loss = sums.T
        rates, some = loss / np.maximum(weight, 1e-300), np.maximum(rows, 1.0)
        if self.confidence is not None and self._is_regression:
            rates = pessimistic_variance(rates, some, n_terms + 1, self.confidence, self._variance)
        elif self.confidence is not None:
            rates = pessimistic_error(rates * rows, some, self.confidence)
        return np.where((rows > 0) & (rates == rates), rates, np.inf), float(rows[-1])

    def _rows_passing(self, condition: Condition) -> Bits:
        return pack(condition_mask(condition, self.examples.table))


@lean_kernel
def _tally(
    bits: Bits,
    weighty: Bits,
    actual: Floats,
    answers: Floats,
    weights: Floats,
    squared: bool,
    sums: Floats,
) -> None:
    """Sum rows, weight and loss of those that fail only each condition and, last, none."""
    for word in range(len(weighty)):
        fail_none, fail_one = weighty[word], np.uint64(0)
        for index in range(len(bits)):
            fail_one = (fail_one & bits[index, word]) | (fail_none & ~bits[index, word])
            fail_none &= bits[index, word]
        for index in range(len(bits) + 1 if fail_none | fail_one else 0):
            left = fail_one & ~bits[index, word] if index < len(bits) else fail_none
            while left:
                row = word * 64 + lowest_bit(left)
                left &= left - np.uint64(1)
                error = answers[min(row, len(answers) - 1)] - actual[row]
                sums[index, 0] += 1.0
                sums[index, 1] += weights[row]
                sums[index, 2] += weights[row] * (error * error if squared else error != 0)
