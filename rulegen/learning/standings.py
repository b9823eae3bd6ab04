"""What a rule is worth in its place: where its rows would go without it, and at what loss."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples, Table
from rulegen.learning.objective import Aim
from rulegen.model import Condition, RuleBase, Task
from rulegen.scoring.evaluator import numbers, rule_mask
from rulegen.trees.layout import Floats

Rows = NDArray[np.intp]


def passing(conditions: Sequence[Condition], table: Table, rows: Rows) -> Rows:
    """Those of the rows that pass every condition."""
    for condition in conditions:
        read = Table({name: table.columns[name] for name in condition.inputs}, table.n_rows)
        rows = rows[rule_mask([condition], read.take(rows))]
    return rows


class Standings:
    """Each row's first and second matching rule, as indices into `all_rules`."""

    def __init__(self, rule_base: RuleBase, examples: Examples, aim: Aim) -> None:
        self.rule_base, self.examples, self.aim = rule_base, examples, aim
        n_rules = len(rule_base.rules)
        self.first = np.full(examples.n_rows, n_rules, np.min_scalar_type(n_rules))
        self.second = self.first.copy()
        for index in reversed(range(n_rules)):
            rows = np.flatnonzero(rule_mask(rule_base.rules[index].conditions, examples.table))
            self.second[rows], self.first[rows] = self.first[rows], index
        if rule_base.task is Task.CLASSIFICATION:
            self._by_class = _losses_by_class(rule_base, examples, aim, self.first)
        self._rules = rule_base.all_rules

    def losses(self, rows: Rows, deciding: NDArray[Any]) -> Floats:
        """Each row's loss under the given rule."""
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
        return self.losses(rows, otherwise) - self.losses(rows, np.full(len(rows), index))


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
