"""From fitted weights to what is read: whole points, their order and their reasons."""

import math
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from rulegen.data.table import Table, to_number
from rulegen.formats.default_reasons import default_reason
from rulegen.learning.points.fitted_rules import FittedRules
from rulegen.learning.points.kernels import row_counts
from rulegen.model import Condition, Kind, Member, Range, Rule, of_type
from rulegen.model.algebra import complement, conjoin

# A rule of one test is written from the side that raises the risk, so that it can be given as a
# reason. But nobody is refused for being like more than this share of the rows.
_MOST_BLAMED = 0.75


def whole_rules(
    fitted: FittedRules, points_per_unit: float, directed: Collection[str]
) -> list[Rule]:
    """The fitted rules as they are written. Their sum is the score, but for a constant."""
    shares = row_counts(fitted.rows(fitted.rules)[1:]) / fitted.table.n_rows
    merged: Counter[tuple[Condition, ...]] = Counter()
    importance: Counter[str] = Counter()
    for rule, weight, share in zip(fitted.rules, fitted.weights[1:], shares, strict=True):
        points, conditions = round(weight * points_per_unit), rule.conditions
        most = 0.5
        if fitted.likelihood.is_logistic:
            most = _MOST_BLAMED if weight > 0 else 1 - _MOST_BLAMED
        if len(conditions) == 1:
            is_turned = share > most
            test = _one_side(conditions[0], is_turned, share, fitted.table, directed)
            points, conditions = -points if is_turned else points, (test,)
        merged[conjoin(conditions) or conditions] += points
        for name in rule.inputs:
            importance[name] += abs(points) * math.sqrt(share * (1 - share)) / len(rule.inputs)
    ranks = {name: rank for rank, (name, _) in enumerate(importance.most_common())}
    rules = [
        Rule("", tuple(sorted(tests, key=lambda test: ranks[test.input])), points)
        for tests, points in merged.items()
        if points
    ]
    rules.sort(key=lambda rule: _place(rule, ranks))
    return [replace(rule, reason=default_reason(rule.conditions)) for rule in rules]


def _one_side(
    test: Condition, is_turned: bool, share: float, table: Table, directed: Collection[str]
) -> Condition:
    """The test or its opposite. Gaps that training never showed go with most of the rows."""
    [side] = complement(test) if is_turned else [test]
    column = table.columns[side.input]
    if side.input in directed:
        return side
    if not column.missing().any():
        side = side.with_or_missing(bool((share > 0.5) != is_turned))
    if (member := of_type(Member, [side]).get(0)) and member.negated:
        listed = column.input.categories if column.input.lists_all else ()
        known = (False, True) if column.kind is Kind.BOOLEAN else listed
        others = tuple(value for value in known if value not in member.values)
        if others and len(others) <= len(member.values):
            return replace(member, values=others, negated=False)
    return side


def _place(rule: Rule, ranks: dict[str, int]) -> tuple[float, ...]:
    """By input, the weightiest first; in each, the lone tests from low to high, then the rest."""
    first = rule.conditions[0]
    cut = to_number(first.constants[0]) if of_type(Range, [first]) else np.inf
    assert isinstance(rule.outcome, int)
    return ranks[first.input], len(rule.conditions) > 1, cut, -rule.outcome
