"""Fitting a scorecard to other rows: a true scale, or fewer rules."""

import math
from dataclasses import replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.formats.default_reasons import default_reason
from rulegen.learning.objective import Aim
from rulegen.learning.points.fitted_rules import FittedRules
from rulegen.learning.points.scorecard import Scorecard, short
from rulegen.model import Rule, RuleBase, Scale
from rulegen.model.algebra import conjoin

_PRICE = 1.0  # Nats that a condition must save, as in Akaike's criterion.
_BEYOND_LUCK = 3.0  # Nats that fitting two numbers saves by chance once in twenty times.
_FLATTEST = 0.01  # A slope below this leaves nothing of the points.


def recalibrated(scorecard: Scorecard, examples: Examples) -> RuleBase:
    """The same points and decisions, with another scale if these rows refute the one it has."""
    scale, stated = scorecard.points.scale, scorecard.likelihood(examples)
    if scale is None or not 0 < stated.mean < 1:
        return scorecard.rule_base
    likelihood = replace(stated, offsets=np.zeros(examples.n_rows))
    score = stated.offsets + (scorecard.points.start - scorecard.origin) / scorecard.points_per_unit
    slope = max(likelihood.slope_for(score), _FLATTEST) if np.ptp(score) else 1.0
    intercept = likelihood.intercept_for(slope * score)
    if likelihood.loss(score) - likelihood.loss(intercept + slope * score) < _BEYOND_LUCK:
        return scorecard.rule_base
    odds = math.exp(intercept + slope * math.log(scale.odds))
    scale = Scale(short(odds), scale.at, short(scale.doubling / slope))
    return scorecard.holding(replace(scorecard.points, scale=scale)).rule_base


def pruned(scorecard: Scorecard, examples: Examples, aim: Aim) -> RuleBase:
    """Without the unpinned rules and conditions that do not pay; the others' points make up.

    The rules must have names of their own, by which they are put back in their order.
    """
    rules, per_unit = scorecard.points.rules, scorecard.points_per_unit
    free, pinned = (
        [r for r in rules if not r.pinned],
        scorecard.with_only(r for r in rules if r.pinned),
    )
    likelihood = pinned.likelihood(examples)
    weights = np.array([0, *(rule.outcome for rule in free)], np.float64) / per_unit
    fitted = FittedRules(free, weights, scorecard.table(examples), likelihood)
    fitted.weights[0] = likelihood.intercept_for(fitted.scores - likelihood.offsets)
    fitted.fit()
    fitted.prune(_PRICE * likelihood.noise(fitted.scores))
    before = {rule.name: rule for rule in rules}
    after = {
        rule.name: _rewritten(before[rule.name], rule, points)
        for rule, weight in zip(fitted.rules, fitted.weights[1:], strict=True)
        if (points := round(weight * per_unit))
    }
    kept = [after.get(rule.name, rule) for rule in rules if rule.pinned or rule.name in after]
    if sum(rule.size for rule in kept) == sum(rule.size for rule in rules):
        return scorecard.rule_base
    return scorecard.with_only(()).with_rules(kept, examples, aim)


def _rewritten(old: Rule, new: Rule, points: int) -> Rule:
    if new.size == old.size:
        return replace(old, outcome=points)
    conditions = conjoin(new.conditions) or new.conditions
    is_default = old.reason == default_reason(old.conditions)
    reason = default_reason(conditions) if is_default else old.reason
    return replace(old, conditions=conditions, outcome=points, reason=reason)
