"""Rule post-pruning: generalise each rule on its own, then sort the rules by accuracy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Literal, NamedTuple

import numpy as np

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.formats.dsl import condition_text, name_text
from rulegen.induction.judging import Judge
from rulegen.model import Condition, Interval, Range, Rule, RuleBase, Task, WeightedSum
from rulegen.model.algebra import conjoin
from rulegen.model.validation import unguarded_inputs
from rulegen.scoring.counting import recount
from rulegen.scoring.matching import fired_rules
from rulegen.trees.learning import with_classes
from rulegen.trees.linear import short_mean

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
    """Drop conditions that do not help, then duplicate and idle rules; sort, and choose the ELSE.

    A rule loses the condition whose removal helps its accuracy most, while that stays the same or
    rises. Accuracy is measured on `validation`, or estimated pessimistically on `training`, as it
    also is for a rule that matches no validation row. A pinned rule stays as it is, and no rule
    moves past it. Rules keep their names, and are recounted on `training`.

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
    pruned = replace(rule_base, rules=tuple(_distinct(rules, dropped)))
    seen = [training] if validation is None else [training, validation]
    pruned = _without_idle_tail(_reached_with_default(pruned, seen, dropped), dropped)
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


def _reached_with_default(
    rule_base: RuleBase, seen: Sequence[Examples], dropped: list[Dropped]
) -> RuleBase:
    """Keep the rules that some row reaches, and fit the ELSE to the rows that none takes."""
    fired = np.concatenate([fired_rules(rule_base, each.table) for each in seen])
    reached = np.bincount(fired, minlength=len(rule_base.all_rules))
    kept = []
    for rule, rows in zip(rule_base.rules, reached, strict=False):
        if rows or _is_fixed(rule):
            kept.append(rule)
        else:
            dropped.append(Dropped(rule.name, None, "earlier rules take all its rows"))
    default = _fitted_default(rule_base.default, seen, fired == len(rule_base.rules))
    return replace(rule_base, rules=tuple(kept), default=default)


def _fitted_default(default: Rule, seen: Sequence[Examples], left: np.ndarray) -> Rule:
    """The majority or the mean of the rows left, or of all rows if none is."""
    if _is_fixed(default) or default.terms:
        return default
    weights = np.concatenate(
        [np.ones(each.n_rows) if each.weights is None else each.weights for each in seen]
    )
    if weights @ left:
        weights = weights * left
    if seen[0].target.task is Task.REGRESSION:
        actual = np.concatenate([each.target.values for each in seen])
        mean = float(np.average(actual, weights=weights))
        spread = math.sqrt(np.average((actual - mean) ** 2, weights=weights))
        return replace(default, outcome=short_mean(mean, spread))
    classes = tuple(dict.fromkeys(label for each in seen for label in each.target.classes))
    actual = np.concatenate([with_classes(each, classes).target.values for each in seen])
    return replace(default, outcome=classes[np.bincount(actual, weights).argmax()])


def _without_idle_tail(rule_base: RuleBase, dropped: list[Dropped]) -> RuleBase:
    rules, default = list(rule_base.rules), rule_base.default
    while rules and not rules[-1].pinned:
        if (rules[-1].outcome, rules[-1].reason) != (default.outcome, default.reason):
            break
        dropped.append(Dropped(rules.pop().name, None, "the ELSE gives its rows the same outcome"))
    return replace(rule_base, rules=tuple(rules))
