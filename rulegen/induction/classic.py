"""Rule post-pruning: generalise each rule on its own, then sort the rules by accuracy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.formats.dsl import condition_text, name_text
from rulegen.induction.judging import Judge, rows_in
from rulegen.model import Condition, Interval, Range, Rule, RuleBase, Task, WeightedSum
from rulegen.model.algebra import conjoin
from rulegen.model.validation import unguarded_inputs
from rulegen.scoring.counting import recount
from rulegen.trees.learning import with_classes
from rulegen.trees.linear import short_mean, spread
from rulegen.trees.tree import row_weights

_TIE = 1e-12


@dataclass(frozen=True, slots=True)
class Dropped:
    """A condition of a rule, or the whole rule if `condition` is None, and why it went.

    `rule` is the name that the rule had before pruning.
    """

    rule: str
    condition: Condition | None
    reason: str

    def __str__(self) -> str:
        what = "the rule" if self.condition is None else condition_text(self.condition)
        return f"{name_text(self.rule)}: dropped {what}: {self.reason}"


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
    estimate: Literal["validation", "pessimistic"] = "validation",
    *,
    confidence: float = 0.25,
) -> Pruned:
    """Drop conditions that do not help, sort the rules, drop the idle and choose the ELSE.

    A rule loses the condition whose removal helps its accuracy most, while that stays the same or
    rises. Accuracy is measured on `validation`, or estimated pessimistically on `training`, as it
    also is for a rule that matches no validation row. A pinned rule stays as it is, and no rule
    moves past it. Once sorted, a rule that is wrong for most rows that reach it is dropped.
    Rules keep their names, and are recounted on `training`.

    >>> import rulegen
    >>> from rulegen.data.reading import read_examples
    >>> from rulegen.options.reading import ReadOptions
    >>> rows = read_examples({"x": [1, 2, 3] * 9, "y": ["a", "a", "b"] * 9}, "y", ReadOptions())
    >>> text = 'PREDICT y INPUT x NUMBER R1: IF 2 < x <= 7 THEN "b" ELSE "a"'
    >>> print(*prune_rules(rulegen.parse(text, "dsl"), rows, rows).dropped)
    R1: dropped x <= 7: validation accuracy 100.0% -> 100.0%
    """
    if estimate not in ("validation", "pessimistic"):
        raise OptionError(f"estimate must be validation or pessimistic, not {estimate!r}")
    if estimate == "validation" and validation is None:
        raise OptionError("pruning by validation accuracy needs validation rows")
    judges = [Judge(training, confidence)]
    if estimate == "validation" and validation is not None:
        judges.insert(0, Judge(validation))
    dropped: list[Dropped] = []
    rules: list[Rule] = []
    for is_fixed, run in groupby(rule_base.rules, _is_fixed):
        if is_fixed:
            rules += run
        else:
            judged = filter(None, (_generalised(rule, judges, dropped) for rule in run))
            rules += [each.rule for each in sorted(judged, key=lambda j: (j.error, -j.rows))]
    undecided, kept = _Undecided(judges), []
    for rule in _distinct(rules, dropped):
        if objection := undecided.objection(rule):
            dropped.append(Dropped(rule.name, None, objection))
        else:
            kept.append(rule)
    pruned = replace(rule_base, rules=tuple(kept), default=undecided.fitted(rule_base.default))
    pruned = _without_idle_tail(pruned, dropped)
    return Pruned(recount(pruned, training), dropped)


def _is_fixed(rule: Rule) -> bool:
    """A rule that abstains has no accuracy to judge it by."""
    return rule.pinned or rule.outcome is None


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
        dropped.append(Dropped(rule.name, None, "no row matches it"))
        return None
    before = len(kept)
    while kept:
        errors[_guards(rule, kept)] = np.inf
        place = len(kept) - 1 - int(errors[-2::-1].argmin())  # Of equals, the deepest test.
        if not errors[place] <= errors[-1] * (1 + _TIE) < np.inf:
            break
        change = _change(judge, errors[-1], errors[place])
        dropped.append(Dropped(rule.name, kept.pop(place), change))
        bits = np.delete(bits, place, axis=0)
        errors, rows = judge.errors(bits, answers, len(rule.terms))
    if not kept:
        dropped.append(Dropped(rule.name, None, "it has no condition left"))
        return None
    if len(kept) < before:
        rule = replace(rule, conditions=conjoin(kept) or tuple(kept))
    return _Judged(rule, float(errors[-1]), rows)


def _guards(rule: Rule, conditions: list[Condition]) -> list[int]:
    """The places of the conditions that alone keep a missing input from the rule's formula."""
    return [
        place
        for place in range(len(conditions) if rule.terms else 0)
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
            dropped.append(Dropped(rule.name, None, f"it has the conditions of {first.name}"))


class _Undecided:
    """The training and validation rows that the rules so far have not taken."""

    def __init__(self, judges: Sequence[Judge]) -> None:
        parts = [judge.examples for judge in judges]
        self._judges, self._left = judges, [judge.weighty.copy() for judge in judges]
        self._starts = np.cumsum([0, *(part.n_rows for part in parts)])
        self._classes = tuple(dict.fromkeys(label for p in parts for label in p.target.classes))
        self._actual = np.concatenate([with_classes(p, self._classes).target.values for p in parts])
        self._weights = np.concatenate([row_weights(part) for part in parts])
        self._mean = np.average(self._actual, weights=self._weights)

    def objection(self, rule: Rule) -> str | None:
        """Why the rule should not come next; if nothing speaks against it, it takes its rows."""
        matched = [
            np.bitwise_and.reduce(judge.bits(rule.conditions)) & left
            for judge, left in zip(self._judges, self._left, strict=True)
        ]
        if not _is_fixed(rule):
            rows = [rows_in(bits) for bits in matched]
            if not any(map(len, rows)):
                return "earlier rules take all its rows"
            if not self._suits(rule, rows):
                return "it is wrong for the rows that earlier rules leave it"
        for left, bits in zip(self._left, matched, strict=True):
            left ^= bits
        return None

    def fitted(self, default: Rule) -> Rule:
        """The ELSE with the majority or the mean of the rows left, or of all rows if none is."""
        if _is_fixed(default) or default.terms:
            return default
        left = self._joined([rows_in(bits) for bits in self._left])
        rows = left if len(left) else slice(None)
        actual, weights = self._actual[rows], self._weights[rows]
        if self._classes:
            return replace(default, outcome=self._classes[np.bincount(actual, weights).argmax()])
        mean = float(np.average(actual, weights=weights))
        return replace(default, outcome=short_mean(mean, spread(actual, weights)))

    def _suits(self, rule: Rule, rows: list[NDArray[np.intp]]) -> bool:
        """Whether its class is the heaviest in the rows, or its number beats the overall mean."""
        joined = self._joined(rows)
        actual, weights = self._actual[joined], self._weights[joined]
        if self._classes:
            mass = np.bincount(actual, weights)
            heaviest = np.flatnonzero(mass >= mass.max() * (1 - _TIE))
            return rule.outcome in [self._classes[place] for place in heaviest]
        answers = np.concatenate(
            [
                np.broadcast_to(judge.answers(rule, own), len(own))
                for judge, own in zip(self._judges, rows, strict=True)
            ]
        )
        return bool(weights @ ((actual - answers) ** 2 - (actual - self._mean) ** 2) <= 0)

    def _joined(self, rows: list[NDArray[np.intp]]) -> NDArray[np.intp]:
        return np.concatenate([own + start for own, start in zip(rows, self._starts, strict=False)])


def _without_idle_tail(rule_base: RuleBase, dropped: list[Dropped]) -> RuleBase:
    rules, default = list(rule_base.rules), rule_base.default
    while rules and not rules[-1].pinned:
        if (rules[-1].outcome, rules[-1].reason) != (default.outcome, default.reason):
            break
        dropped.append(Dropped(rules.pop().name, None, "the ELSE gives its rows the same outcome"))
    return replace(rule_base, rules=tuple(rules))
