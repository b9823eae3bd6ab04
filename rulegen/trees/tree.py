"""A learned tree, and the way that rows go down it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples, Table, to_number
from rulegen.errors import RuleError
from rulegen.model import (
    Condition,
    Formula,
    Input,
    Kind,
    Label,
    Outcome,
    Range,
    Task,
    of_type,
)
from rulegen.options.trees import TreeOptions
from rulegen.scoring.evaluator import condition_mask, formula_values, label_array
from rulegen.trees.layout import Floats

MOST_SHARING_BRANCHES = 256  # Copying each gap to more would take quadratic time and memory.
_NO_BRANCH = -1


@dataclass(slots=True)
class Node:
    """One node, and what the training rows that reached it showed.

    `condition` leads here from the parent, and `children` are places in `Tree.nodes`. `estimate`
    holds the class proportions, or the mean alone; a node with no rows has its parent's. `loss`
    is the weight of the errors, or the squared error, that the node would make as a leaf.
    """

    condition: Condition | None
    rows: float
    weight: float
    estimate: Floats
    loss: float
    children: list[int] = field(default_factory=list)
    formula: Formula | None = None


class Visit(NamedTuple):
    """The rows at a node, and the fraction of each that is there."""

    node: int
    rows: NDArray[np.intp]
    shares: Floats


@dataclass(frozen=True, repr=False)
class Tree:
    """Nodes with the root first. A row that no branch accepts gets the root's answer."""

    target: str
    task: Task
    classes: tuple[Label, ...]
    inputs: tuple[Input, ...]
    options: TreeOptions
    nodes: list[Node]

    def __repr__(self) -> str:
        return f"<Tree for {self.target!r} with {self.n_leaves} leaves>"

    @property
    def n_leaves(self) -> int:
        return sum(not self.nodes[index].children for index, _ in self.walk())

    @property
    def depth(self) -> int:
        return max(depth for _, depth in self.walk())

    def walk(self) -> Iterator[tuple[int, int]]:
        """Each node and its depth, in reading order: parents before children."""
        pending = [(0, 0)]
        while pending:
            index, depth = pending.pop()
            yield index, depth
            pending += [(child, depth + 1) for child in reversed(self.nodes[index].children)]

    def compacted(self) -> Tree:
        """The tree without its pruned nodes, numbered in reading order."""
        places = {index: place for place, (index, _) in enumerate(self.walk())}
        nodes = [self.nodes[index] for index in places]
        for node in nodes:
            node.children = [places[child] for child in node.children]
            for child in node.children:
                if not nodes[child].weight:
                    nodes[child].estimate = node.estimate
        return replace(self, nodes=nodes)

    def outcome(self, node: Node) -> Outcome:
        """What a node answers. Of classes that tie, the first wins."""
        if self.task is Task.CLASSIFICATION:
            return self.classes[node.estimate.argmax()]
        return node.formula or float(node.estimate[0])

    def predict(self, table: Table) -> NDArray[Any]:
        """Each row's label or number. A tree with fractional rows blends the leaves reached."""
        blended = self._blend(table)
        if self.task is Task.REGRESSION:
            return blended[:, 0]
        return label_array(self.classes)[blended.argmax(axis=1)]

    def predict_proba(self, table: Table) -> Floats:
        """The class proportions of each row's leaf, shape (rows, classes)."""
        if self.task is Task.REGRESSION:
            raise RuleError("a regression has no class probabilities")
        return self._blend(table)

    def estimates(self, node: Node, table: Table, rows: NDArray[np.intp]) -> Floats:
        """A node's estimate for some rows: one for all, or from a formula a line for each."""
        if node.formula is None:
            return node.estimate
        return formula_values(node.formula, table, rows)[:, None]

    def loss(self, node: Node, examples: Examples, visit: Visit) -> float:
        """What a node, as a leaf, loses on some rows. `examples` has the tree's classes."""
        actual, weights = examples.target.values[visit.rows], visit_weights(examples, visit)
        if self.task is Task.CLASSIFICATION:
            return float(weights[actual != node.estimate.argmax()].sum())
        errors = self.estimates(node, examples.table, visit.rows)[..., 0] - actual
        return float((weights * errors * errors).sum())

    def _blend(self, table: Table) -> Floats:
        blended = np.zeros((table.n_rows, len(self.nodes[0].estimate)))
        for visit, stranded in Router(self, table).descend():
            is_leaf = not self.nodes[visit.node].children
            if answered := visit if is_leaf else stranded:
                estimates = self.estimates(self.nodes[answered.node], table, answered.rows)
                blended[answered.rows] += answered.shares[:, None] * estimates
        return blended


def row_weights(examples: Examples) -> Floats:
    return np.ones(examples.n_rows) if examples.weights is None else examples.weights


def visit_weights(examples: Examples, visit: Visit) -> Floats:
    return visit.shares if examples.weights is None else visit.shares * examples.weights[visit.rows]


class Router:
    """Sends the rows of one table down a tree."""

    def __init__(self, tree: Tree, table: Table) -> None:
        self.tree, self.table = tree, table
        self._codes: dict[str, dict[Any, int]] = {}

    def at_root(self) -> Visit:
        return Visit(0, np.arange(self.table.n_rows), np.ones(self.table.n_rows))

    def descend(self, start: Visit | None = None) -> Iterator[tuple[Visit, Visit | None]]:
        """Each node that rows reach, in reading order, with any rows that go back to the root."""
        pending = [start or self.at_root()]
        while pending:
            visit = pending.pop()
            onward, stranded = self.step(visit)
            yield visit, stranded
            pending += reversed(onward)

    def step(self, visit: Visit) -> tuple[list[Visit], Visit | None]:
        """The children that get some of a node's rows, and the rows that no branch accepts."""
        children = self.tree.nodes[visit.node].children
        if not children:
            return [], None
        conditions: list[Any] = [self.tree.nodes[child].condition for child in children]
        branches = self._branches(conditions, visit.rows)
        shared = self._shared(conditions, visit.rows)
        if len(shared):
            branches[shared] = len(children)
        order = branches.argsort(kind="stable")
        ends = np.bincount(branches + 1, minlength=len(children) + 1).cumsum().tolist()
        rows, shares = visit.rows[order], visit.shares[order]
        weight = sum(self.tree.nodes[child].weight for child in children) if len(shared) else 0
        onward = []
        for child, start, end in zip(children, ends, ends[1:], strict=False):
            part = Visit(child, rows[start:end], shares[start:end])
            if weight and (fraction := self.tree.nodes[child].weight / weight):
                more = np.concatenate([part.shares, visit.shares[shared] * fraction])
                part = Visit(child, np.concatenate([part.rows, visit.rows[shared]]), more)
            if len(part.rows):
                onward.append(part)
        return onward, Visit(0, rows[: ends[0]], shares[: ends[0]]) if ends[0] else None

    def _shared(self, conditions: list[Condition], rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """The places of the rows that go down every branch."""
        first, is_fractional = conditions[0], self.tree.options.missing_method == "fractional"
        if not is_fractional or first.terms or len(conditions) > MOST_SHARING_BRANCHES:
            return rows[:0]
        return np.flatnonzero(self.table.columns[first.input].take(rows).missing())

    def _branches(self, conditions: list[Condition], rows: NDArray[np.intp]) -> NDArray[np.int32]:
        if not of_type(Range, conditions):
            return self._branches_by_value(conditions, rows)
        columns = {name: self.table.columns[name].take(rows) for name in conditions[0].inputs}
        branches = np.full(len(rows), _NO_BRANCH, np.int32)
        for branch, condition in enumerate(conditions):
            branches[condition_mask(condition, Table(columns, len(rows)))] = branch
        return branches

    def _branches_by_value(self, conditions: list[Any], rows: NDArray[np.intp]) -> NDArray[Any]:
        """One look-up for all the branches, since a test may have thousands."""
        column = self.table.columns[conditions[0].input].take(rows)
        is_category = column.kind is Kind.CATEGORY
        if is_category and column.name not in self._codes:
            self._codes[column.name] = {name: code for code, name in enumerate(column.categories)}
        held_as: Any = self._codes[column.name].get if is_category else to_number
        listed: dict[Any, int] = {}
        unlisted = missing = _NO_BRANCH
        for branch, condition in enumerate(conditions):
            missing = branch if condition.accepts(None) else missing
            unlisted = branch if condition.negated else unlisted
            for key in map(held_as, condition.constants):
                listed[key] = listed.get(key, _NO_BRANCH) if condition.negated else branch
        listed.pop(None, None)
        keys = np.array([*sorted(listed), np.inf])
        by_key = np.array([listed.get(key, unlisted) for key in keys.tolist()], np.int32)
        places = keys[:-1].searchsorted(column.values)
        branches = np.where(keys[places] == column.values, by_key[places], unlisted)
        branches[column.missing()] = missing
        return branches
