"""What a rule is worth in its place: where its rows would go without it, and at what loss."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.learning.row_sets import Rows, RowSet, RowSets, as_number
from rulegen.model import Condition, Outcome, Rule, RuleBase, Task
from rulegen.scoring.evaluator import formula_values
from rulegen.trees.layout import Floats
from rulegen.trees.linear import short_mean, spread
from rulegen.trees.tree import row_weights

TIE = 1e-12  # Losses that differ by less than this share differ by rounding.
_LARGEST = np.finfo(np.float64).max


class Coverage:
    """A list on some examples, whose table has a column for each named value.

    Figures are worked out when first asked for. Rules go by their indices in `all_rules`.
    """

    def __init__(
        self, rule_base: RuleBase, examples: Examples, aim: Aim, sets: RowSets | None = None
    ) -> None:
        self.rule_base, self.examples, self.aim = rule_base, examples, aim
        self.rules, self.sets = rule_base.rules, sets or RowSets(examples.table)

    def of(self, rule_base: RuleBase) -> Coverage:
        """That of another list on the same examples, which need not test a condition again."""
        if rule_base == self.rule_base:
            return self
        return Coverage(rule_base, self.examples, self.aim, self.sets)

    def with_rules(self, rules: Iterable[Rule], default: Rule | None = None) -> Coverage:
        default = default or self.rule_base.default
        return self.of(replace(self.rule_base, rules=tuple(rules), default=default))

    def with_outcomes(self, outcomes: Iterable[Outcome]) -> Coverage:
        """With one for each rule, and one for the ELSE."""
        *rules, default = (
            rule if outcome == rule.outcome else replace(rule, outcome=outcome)
            for rule, outcome in zip(self.rule_base.all_rules, outcomes, strict=True)
        )
        return self.with_rules(rules, default)

    def with_conditions(self, conditions: Iterable[Iterable[Condition]]) -> Coverage:
        """With some for each rule."""
        return self.with_rules(
            rule if own == rule.conditions else replace(rule, conditions=own)
            for rule, own in zip(self.rules, map(tuple, conditions), strict=True)
        )

    def keeping(self, indices: Iterable[int]) -> Coverage:
        """With only these rules, in this order."""
        return self.with_rules(self.rules[index] for index in indices)

    @cached_property
    def first(self) -> NDArray[Any]:
        """The rule that fires on each row."""
        return self._first_among(self.sets.matching(rule.conditions) for rule in self.rules)

    @cached_property
    def second(self) -> NDArray[Any]:
        """The rule that would fire on each row without the first."""

        def shared() -> Iterable[RowSet]:
            taken = 0
            for rule in self.rules:
                rows = self.sets.matching(rule.conditions)
                yield rows & taken
                taken |= rows

        return self._first_among(shared())

    def _first_among(self, matches: Iterable[RowSet]) -> NDArray[Any]:
        """Only the binary digits of the rows' indices are unpacked, each gathered as a set."""
        last, left = len(self.rules), self.sets.every
        digits = [0] * last.bit_length()
        for index, rows in enumerate(chain(matches, [left])):
            taken = rows & left
            left ^= taken
            for place in range(index.bit_length()):
                if index >> place & 1:
                    digits[place] |= taken
        found = np.zeros(self.examples.n_rows, np.min_scalar_type(last))
        for digit in reversed(digits):
            found += found
            found += self.sets.mask(digit).view(np.uint8)
        return found

    def reaching(self, index: int) -> RowSet:
        """The rows that the rules above leave."""
        return as_number(self.first >= index)

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many rows each rule decides."""
        return np.bincount(self.first, minlength=len(self.rules) + 1)

    @cached_property
    def rows(self) -> list[Rows]:
        """The rows that each rule decides, ascending."""
        by_rule = self.first.argsort(kind="stable")
        return [by_rule[start:end] for start, end in pairwise([0, *self.counts.cumsum().tolist()])]

    @cached_property
    def class_totals(self) -> Floats:
        """The weight of each class under each rule, shape (rules, classes)."""
        target, n_rules = self.examples.target, len(self.rules) + 1
        cells = self.first.astype(np.intp) * len(target.classes) + target.values
        totals = np.bincount(cells, self.examples.weights, n_rules * len(target.classes))
        return totals.reshape(n_rules, -1).astype(np.float64)

    @cached_property
    def losses_by_class(self) -> Floats:
        """What a row of each class loses under each rule, shape (rules, classes)."""
        aim, classes = self.aim, self.examples.target.classes
        if aim.positive is None:
            # An outcome that is no class, such as NULL, is a mistake on every row.
            costs = np.vstack([aim.costs.T, aim.stakes])
            places: dict[Any, int] = {label: place for place, label in enumerate(classes)}
            return costs[[places.get(rule.outcome, -1) for rule in self.rule_base.all_rules]]
        totals = self.class_totals
        risks = ((totals[:, aim.positive] + 0.25) / (totals.sum(axis=1) + 0.5))[:, None]
        return -np.log(np.where(np.arange(len(classes)) == aim.positive, risks, 1 - risks))

    def losses(self, rows: Rows, deciding: NDArray[Any] | int) -> Floats:
        """Each row's loss under the given rule, which is one for each row or one for all."""
        examples, actual = self.examples, self.examples.target.values[rows]
        if self.rule_base.task is Task.CLASSIFICATION:
            by_class = self.losses_by_class
            losses = by_class.take(deciding * np.intp(by_class.shape[1]) + actual)
        else:
            # A NULL loses nothing, and an overflow no more than a float can hold.
            losses = np.fmax((self._numbers(rows, deciding) - actual) ** 2, 0).clip(max=_LARGEST)
        return losses if examples.weights is None else losses * examples.weights[rows]

    def _numbers(self, rows: Rows, deciding: NDArray[Any] | int) -> Floats:
        """Only the rules that decide these rows are looked at, however long the list is."""
        if not self.rule_base.computes_outcomes:
            return self._constants.take(deciding)
        deciding = np.full(len(rows), deciding)
        found = self._constants.take(deciding)
        for index in np.flatnonzero(np.bincount(deciding)):
            if formula := self.rule_base.all_rules[index].formula:
                is_own = deciding == index
                found[is_own] = formula_values(formula, self.examples.table, rows[is_own])
        return found

    @cached_property
    def _constants(self) -> Floats:
        return np.array([rule.label for rule in self.rule_base.all_rules], np.float64)

    def without(self, index: int, rows: Rows) -> NDArray[Any]:
        """The rule that would fire on each of some rows without this one."""
        first = self.first[rows]
        return np.where(first == index, self.second[rows], first)

    def gains(self, index: int, rows: Rows) -> Floats:
        """The loss that a rule saves on each of some rows that reach it."""
        return self.losses(rows, self.without(index, rows)) - self.losses(rows, index)

    def needed(self, is_idle: Callable[[int, Floats, Floats], bool]) -> Coverage:
        """The rules that stay when each, from the last up, is set against those that stay below.

        `is_idle` gets a rule's index, and the losses on its rows with it and without it.
        """
        kept, below = [], np.full_like(self.first, len(self.rules))
        for index in reversed(range(len(self.rules))):
            rows = self.rows[index]
            if not is_idle(index, self.losses(rows, index), self.losses(rows, below[rows])):
                kept.append(index)
                # Many times faster than assigning through a scattered mask.
                matches = self.sets.mask(self.sets.matching(self.rules[index].conditions))
                below -= (below - index) * matches.view(np.uint8)
        return self.keeping(reversed(kept))


def without_idle_rules(
    coverage: Coverage, price: Callable[[Rule], float] = lambda _: 0
) -> tuple[Coverage, list[tuple[Rule, str]]]:
    """The list less the rules that save no more than their `price`; and those, with the reason.

    A dropped rule's rows go on to others, so this is repeated, and the ELSE is fitted anew.
    """
    dropped: list[tuple[Rule, str]] = []

    def is_idle(index: int, own: Floats, otherwise: Floats) -> bool:
        rule = suited.rules[index]
        if is_fixed(rule) or rule.reason or otherwise.sum() > (own.sum() + price(rule)) * (1 + TIE):
            return False
        dropped.append((rule, "what follows it does as well on its rows"))
        return True

    while True:
        suited = _suiting_their_rows(coverage, dropped)
        if (coverage := suited.needed(is_idle)) is suited:
            return coverage, dropped


def is_fixed(rule: Rule) -> bool:
    """A rule that abstains has no accuracy to judge it by."""
    return rule.pinned or rule.outcome is None


def _suiting_their_rows(coverage: Coverage, dropped: list[tuple[Rule, str]]) -> Coverage:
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

    sets, kept = coverage.sets, []
    unmatched = sets.every
    for index, rule in enumerate(rule_base.rules):
        taken = unmatched & sets.matching(rule.conditions)
        rows = sets.indices(taken)
        if is_fixed(rule) or (taken and coverage.losses(rows, index).sum() <= least_loss(rows)):
            kept.append(rule)
            unmatched ^= taken
        elif taken:
            dropped.append((rule, "it is wrong for the rows that earlier rules leave it"))
        else:
            dropped.append((rule, "earlier rules take all its rows"))
    default = rule_base.default
    rows = sets.indices(unmatched or sets.every)
    if target.classes and not is_fixed(default):
        default = replace(default, outcome=target.classes[by_label(rows).argmin()])
    elif not is_fixed(default) and not default.terms:
        actual, own = target.values[rows], weights[rows]
        outcome = short_mean(float(np.average(actual, weights=own)), spread(actual, own))
        default = replace(default, outcome=outcome)
    return coverage.with_rules(kept, default)
