"""What a rule is worth in its place: where its rows would go without it, and at what loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples, Table
from rulegen.learning.objective import Aim
from rulegen.model import Condition, Rule, RuleBase, Task
from rulegen.scoring.evaluator import first_two_rules, numbers, rule_mask
from rulegen.trees.layout import Floats
from rulegen.trees.linear import short_mean, spread
from rulegen.trees.tree import row_weights

Rows = NDArray[np.intp]

TIE = 1e-12  # Losses that differ by less than this share differ by rounding.


def passing(conditions: Sequence[Condition], table: Table, rows: Rows) -> Rows:
    """Those of the rows that pass every condition."""
    for condition in conditions:
        if not len(rows):
            break
        read = Table({name: table.columns[name] for name in condition.inputs}, table.n_rows)
        rows = rows[rule_mask([condition], read.take(rows))]
    return rows


class Coverage:
    """Each row's first and second matching rule, as indices into `all_rules`."""

    def __init__(self, rule_base: RuleBase, examples: Examples, aim: Aim) -> None:
        self.rule_base, self.examples, self.aim = rule_base, examples, aim
        self.first, self.second = first_two_rules(rule_base, examples.table)
        if rule_base.task is Task.CLASSIFICATION:
            self._by_class = _losses_by_class(rule_base, examples, aim, self.first)
        self._rules = rule_base.all_rules

    def losses(self, rows: Rows, deciding: NDArray[Any] | int) -> Floats:
        """Each row's loss under the given rule, which is one for each row or one for all."""
        deciding = np.broadcast_to(deciding, len(rows))
        examples, actual = self.examples, self.examples.target.values[rows]
        if self.rule_base.task is Task.CLASSIFICATION:
            losses = self._by_class[deciding, actual]
        else:
            losses = np.nan_to_num((self._numbers(rows, deciding) - actual) ** 2)
        return losses if examples.weights is None else losses * examples.weights[rows]

    def _numbers(self, rows: Rows, deciding: NDArray[Any]) -> Floats:
        """Only the rules that decide these rows are looked at, however long the list is."""
        used, places = np.unique(deciding, return_inverse=True)
        rules = [self._rules[index] for index in used]
        names = {term.input for rule in rules for term in rule.terms}
        columns = {name: self.examples.table.columns[name].take(rows) for name in names}
        return numbers([rule.outcome for rule in rules], Table(columns, len(rows)), places)

    def gains(self, index: int, rows: Rows) -> Floats:
        """The loss that a rule saves on each of some rows that reach it."""
        first = self.first[rows]
        otherwise = np.where(first == index, self.second[rows], first)
        return self.losses(rows, otherwise) - self.losses(rows, index)

    def needed(self, is_idle: Callable[[int, Floats, Floats], bool]) -> list[int]:
        """The rules that stay when each, from the last up, is set against those that stay below.

        `is_idle` gets a rule's index, and the losses on its rows with it and without it.
        """
        rules, table = self.rule_base.rules, self.examples.table
        kept, below = [], np.full(table.n_rows, len(rules), self.first.dtype)
        for index, rows in reversed(list(enumerate(rows_by_rule(self.first, len(rules))[:-1]))):
            if not is_idle(index, self.losses(rows, index), self.losses(rows, below[rows])):
                kept.append(index)
                below[rule_mask(rules[index].conditions, table)] = index
        return kept[::-1]


def without_idle_rules(
    rule_base: RuleBase, examples: Examples, aim: Aim, price: Callable[[Rule], float] = lambda _: 0
) -> tuple[RuleBase, list[tuple[Rule, str]]]:
    """The list less the rules that save no more than their `price`; and those, with the reason.

    A dropped rule's rows go on to others, so this is repeated, and the ELSE is fitted anew.
    """
    dropped: list[tuple[Rule, str]] = []

    def is_idle(index: int, own: Floats, otherwise: Floats) -> bool:
        rule = rule_base.rules[index]
        if is_fixed(rule) or rule.reason or otherwise.sum() > (own.sum() + price(rule)) * (1 + TIE):
            return False
        dropped.append((rule, "what follows it does as well on its rows"))
        return True

    while True:
        rule_base = _suiting_their_rows(Coverage(rule_base, examples, aim), dropped)
        kept = Coverage(rule_base, examples, aim).needed(is_idle)
        if len(kept) == len(rule_base.rules):
            return rule_base, dropped
        rule_base = replace(rule_base, rules=tuple(rule_base.rules[index] for index in kept))


def is_fixed(rule: Rule) -> bool:
    """A rule that abstains has no accuracy to judge it by."""
    return rule.pinned or rule.outcome is None


def _suiting_their_rows(coverage: Coverage, dropped: list[tuple[Rule, str]]) -> RuleBase:
    """The rules that are right for the rows left to them, and the ELSE for the rest.

    A label must be the best one, and a number must beat the mean of all rows.
    """
    rule_base, examples, aim = coverage.rule_base, coverage.examples, coverage.aim
    target, weights = examples.target, row_weights(examples)
    mean = np.average(target.values, weights=weights)

    def by_label(rows: Rows) -> Floats:
        return np.bincount(target.values[rows], weights[rows], len(target.classes)) @ aim.costs

    def least_loss(rows: Rows) -> float:
        if target.classes:
            return float(by_label(rows).min() + TIE * weights[rows].sum())
        return float((weights[rows] * (target.values[rows] - mean) ** 2).sum())

    *taken, left = rows_by_rule(coverage.first, len(rule_base.rules))
    kept, passed_on = [], np.empty(0, np.intp)
    for index, rule in enumerate(rule_base.rules):
        gained = passing(rule.conditions, examples.table, passed_on)
        rows = np.sort(np.r_[taken[index], gained])
        if is_fixed(rule) or (len(rows) and coverage.losses(rows, index).sum() <= least_loss(rows)):
            kept.append(rule)
            passed_on = np.setdiff1d(passed_on, gained, assume_unique=True)
        elif len(rows):
            dropped.append((rule, "it is wrong for the rows that earlier rules leave it"))
            passed_on = np.r_[passed_on, taken[index]]
        else:
            dropped.append((rule, "earlier rules take all its rows"))
    default, left = rule_base.default, np.sort(np.r_[left, passed_on])
    rows = left if len(left) else np.arange(examples.n_rows)
    if target.classes and not is_fixed(default):
        default = replace(default, outcome=target.classes[by_label(rows).argmin()])
    elif not is_fixed(default) and not default.terms:
        actual, own = target.values[rows], weights[rows]
        outcome = short_mean(float(np.average(actual, weights=own)), spread(actual, own))
        default = replace(default, outcome=outcome)
    return replace(rule_base, rules=tuple(kept), default=default)


def rows_by_rule(fired: NDArray[Any], n_rules: int) -> list[Rows]:
    """The rows of each rule and then of the ELSE, ascending."""
    by_rule = np.argsort(fired.astype(np.min_scalar_type(n_rules)), kind="stable")
    return np.split(by_rule, np.bincount(fired, minlength=n_rules + 1).cumsum()[:-1])


def class_totals(examples: Examples, fired: NDArray[Any], n_rules: int) -> Floats:
    """The weight of each class under each rule, shape (n_rules, classes)."""
    target = examples.target
    cells = fired.astype(np.intp) * len(target.classes) + target.values
    totals = np.bincount(cells, examples.weights, n_rules * len(target.classes))
    return totals.reshape(n_rules, -1).astype(np.float64)


def _losses_by_class(
    rule_base: RuleBase, examples: Examples, aim: Aim, fired: NDArray[Any]
) -> Floats:
    classes, rules = examples.target.classes, rule_base.all_rules
    if aim.positive is None:
        # An outcome that is no class, such as NULL, is a mistake on every row.
        costs = np.column_stack([aim.costs, aim.stakes])
        places = {label: place for place, label in enumerate(classes)}
        return costs.T[[places.get(rule.outcome, -1) for rule in rules]]  # type: ignore[arg-type]
    totals = class_totals(examples, fired, len(rules))
    risks = ((totals[:, aim.positive] + 0.25) / (totals.sum(axis=1) + 0.5))[:, None]
    return -np.log(np.where(np.arange(len(classes)) == aim.positive, risks, 1 - risks))
