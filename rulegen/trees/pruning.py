"""Pruning a tree in place: by validation rows, by pessimistic error, or by cost complexity."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulegen.data.table import Examples
from rulegen.model import Task
from rulegen.trees.criteria import pessimistic_error, pessimistic_variance
from rulegen.trees.layout import Floats
from rulegen.trees.tree import Node, Router, Tree, Visit, visit_weights

_SLACK_ERRORS = 0.1  # A smaller tree wins unless it is estimated to be worse by this much.
_TIE = 1e-9


@dataclass(frozen=True)
class Losses:
    """For each node: its loss as a leaf, and as a test the loss on rows that no branch accepts."""

    as_leaf: list[float]
    stranded: list[float]


def losses_on(tree: Tree, examples: Examples) -> Losses:
    """Each node's losses on labelled rows. A fraction of a row counts for that fraction."""
    losses = Losses([0.0] * len(tree.nodes), [0.0] * len(tree.nodes))
    for visit, stranded in Router(tree, examples.table).descend():
        losses.as_leaf[visit.node] = tree.loss(tree.nodes[visit.node], examples, visit)
        if stranded:
            losses.stranded[visit.node] = tree.loss(tree.nodes[0], examples, stranded)
    return losses


def training_losses(tree: Tree) -> Losses:
    return Losses([node.loss for node in tree.nodes], [0.0] * len(tree.nodes))


def reduce_error(tree: Tree, validation: Examples) -> None:
    """Replace the subtree whose leaf helps validation most, until every replacement hurts."""
    losses = losses_on(tree, validation)
    for index, rise in list(_collapses(tree, losses, lambda rise, leaves: rise)):
        if rise > _TIE * losses.as_leaf[index]:
            break
        tree.nodes[index].children = []


def weakest_links(tree: Tree) -> list[tuple[int, float]]:
    """CART's sequence: each node to collapse, and from which price of a leaf per unit of weight."""
    links = _collapses(tree, training_losses(tree), lambda rise, leaves: rise / (leaves - 1))
    price, sequence = 0.0, []
    for index, rise in links:
        if (
            rise / tree.nodes[0].weight > price * (1 + _TIE)
            and rise > _TIE * tree.nodes[index].loss
        ):
            price = rise / tree.nodes[0].weight
        sequence.append((index, price))
    return sequence


def sizes_and_losses(
    tree: Tree, links: list[tuple[int, float]], losses: Losses
) -> tuple[Floats, Floats]:
    """The tree's leaves and its loss before any link is collapsed, and after each."""
    subtrees = _Subtrees(tree, losses)
    steps = [(subtrees.leaves[0], subtrees.loss[0])]
    for index, _ in links:
        subtrees.collapse(index)
        steps.append((subtrees.leaves[0], subtrees.loss[0]))
    leaves, loss = np.array(steps).T
    return leaves, loss


def prune_by_cost_complexity(tree: Tree, trials: Iterable[tuple[Tree, Examples]]) -> None:
    """Prune at the price of a leaf that does best in the trials: trees and their held-out rows."""
    links = weakest_links(tree)
    prices = np.unique([0.0, *(price for _, price in links)])
    typical = np.append(np.sqrt(prices[:-1]) * np.sqrt(prices[1:]), np.inf)
    totals = np.zeros(len(prices))
    for trial, held_out in trials:
        trial_links = weakest_links(trial)
        _, loss = sizes_and_losses(trial, trial_links, losses_on(trial, held_out))
        totals += loss[np.searchsorted([price for _, price in trial_links], typical, "right")]
    best = prices[totals <= totals.min() + _TIE * totals.max()][-1] if totals.any() else 0.0
    for index, price in links:
        if price <= best:
            tree.nodes[index].children = []


class _Subtrees:
    """The leaves and the loss under each node, as subtrees are collapsed."""

    def __init__(self, tree: Tree, losses: Losses) -> None:
        self.as_leaf = losses.as_leaf
        self.loss = list(losses.as_leaf)
        self.leaves = [1] * len(tree.nodes)
        self.parent = [-1] * len(tree.nodes)
        self.inner = [index for index, _ in tree.walk() if tree.nodes[index].children]
        for index in reversed(self.inner):
            children = tree.nodes[index].children
            self.loss[index] = losses.stranded[index] + sum(self.loss[each] for each in children)
            self.leaves[index] = sum(self.leaves[each] for each in children)
            for child in children:
                self.parent[child] = index

    def rise(self, index: int) -> float:
        return self.as_leaf[index] - self.loss[index]

    def collapse(self, index: int) -> None:
        rise, removed = self.rise(index), self.leaves[index] - 1
        while index >= 0:
            self.loss[index] += rise
            self.leaves[index] -= removed
            index = self.parent[index]


def _collapses(
    tree: Tree, losses: Losses, key: Callable[[float, int], float]
) -> Iterator[tuple[int, float]]:
    """Collapse the node with the least key again and again; yield each with its key.

    A collapse only raises the keys above it, so a stale entry is simply queued again.
    """
    subtrees = _Subtrees(tree, losses)
    queue = [(key(subtrees.rise(each), subtrees.leaves[each]), -each) for each in subtrees.inner]
    heapq.heapify(queue)
    gone = [False] * len(tree.nodes)
    while queue:
        queued, negated = heapq.heappop(queue)
        if gone[index := -negated]:
            continue
        if (current := key(subtrees.rise(index), subtrees.leaves[index])) > queued:
            heapq.heappush(queue, (current, negated))
            continue
        yield index, current
        subtrees.collapse(index)
        pending = [index]
        while pending:
            if not gone[below := pending.pop()]:
                gone[below] = True
                pending += tree.nodes[below].children


class Pessimist:
    """Prunes from the bottom up by an upper confidence limit on the training loss."""

    def __init__(self, tree: Tree, training: Examples) -> None:
        self.tree, self.training, self.nodes = tree, training, tree.nodes
        self.router = Router(tree, training.table)
        root = tree.nodes[0]
        self._variance = root.loss / root.weight
        self._slack = _SLACK_ERRORS * root.weight / root.rows if tree.classes else 0.0
        self._as_leaf = self._limits(tree.nodes).tolist()
        self._best = list(self._as_leaf)

    def replace_subtrees(self) -> None:
        for index, _ in reversed(list(self.tree.walk())):
            self._keep_or_replace(index, np.inf)

    def raise_subtrees(self) -> None:
        """Also weigh sending all of a node's rows down its most populous child's subtree."""
        pending = [(self.router.at_root(), False)]
        while pending:
            visit, children_done = pending.pop()
            node, (onward, _) = self.nodes[visit.node], self.router.step(visit)
            if not node.children:
                continue
            if not children_done:
                pending += [(visit, True), *((each, False) for each in onward)]
                continue
            largest = max(node.children, key=lambda child: self.nodes[child].weight)
            raised = self._if_raised(largest, [each for each in onward if each.node != largest])
            limits = dict(zip(raised, self._limits(list(raised.values())), strict=True))
            leaves = (index for index in raised if not self.nodes[index].children)
            rise = sum(limits[index] - self._as_leaf[index] for index in leaves)
            if self._keep_or_replace(visit.node, self._best[largest] + rise if raised else np.inf):
                for index, new in raised.items():
                    self.nodes[index] = new
                    self._as_leaf[index] = self._best[index] = limits[index]
                node.children = self.nodes[largest].children
                pending.append((visit, False))

    def _keep_or_replace(self, index: int, if_raised: float) -> bool:
        """Make the node a leaf if that is as good as all else; say whether raising is best."""
        node = self.nodes[index]
        kept = sum(self._best[child] for child in node.children) if node.children else np.inf
        if self._as_leaf[index] <= min(kept, if_raised) + self._slack:
            node.children, self._best[index] = [], self._as_leaf[index]
            return False
        self._best[index] = kept
        return bool(if_raised <= kept + self._slack)

    def _if_raised(self, largest: int, others: list[Visit]) -> dict[int, Node]:
        """The nodes of a subtree that its siblings' rows would reach, with those rows added."""
        if not self.nodes[largest].children or not others:
            return {}
        rows = np.concatenate([each.rows for each in others])
        start = Visit(largest, rows, np.concatenate([each.shares for each in others]))
        return {visit.node: self._with_rows(visit) for visit, _ in self.router.descend(start)}

    def _with_rows(self, visit: Visit) -> Node:
        old, weights = self.nodes[visit.node], visit_weights(self.training, visit)
        actual, weight = self.training.target.values[visit.rows], old.weight + float(weights.sum())
        if self.tree.task is Task.CLASSIFICATION:
            totals = old.estimate * old.weight + np.bincount(actual, weights, len(old.estimate))
            estimate, loss = totals / weight, weight - totals.max()
        else:
            estimate = (old.estimate * old.weight + (weights * actual).sum()) / weight
            shift = old.weight * (old.estimate[0] - estimate[0]) ** 2
            loss = old.loss + shift + (weights * (actual - estimate[0]) ** 2).sum()
        rows = old.rows + float(visit.shares.sum())
        return Node(old.condition, rows, weight, estimate, max(float(loss), 0.0), old.children)

    def _limits(self, nodes: list[Node]) -> Any:
        figures = [(each.rows, each.weight, each.loss) for each in nodes]
        rows, weight, loss = np.array(figures).reshape(-1, 3).T
        rows, rate = np.maximum(rows, 1e-9), loss / np.maximum(weight, 1e-300)
        confidence = self.tree.options.confidence
        if self.tree.task is Task.CLASSIFICATION:
            return weight * pessimistic_error(rate * rows, rows, confidence)
        fitted = np.array([1 + len(each.formula.terms) if each.formula else 1 for each in nodes])
        return weight * pessimistic_variance(rate, rows, fitted, confidence, self._variance)
