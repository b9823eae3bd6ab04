"""The one tree learner: bin, grow, prune."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import thread_count
from rulegen.data.table import Examples, Target
from rulegen.errors import DataError, OptionError
from rulegen.model import Formula, Task
from rulegen.options.trees import TreeOptions
from rulegen.trees import linear
from rulegen.trees.binning import MOST_BINS, Binned, bin_table
from rulegen.trees.grower import Grower, Grown, Growth
from rulegen.trees.thresholds import short_number
from rulegen.trees.tree import Node, Router, Tree, visit_weights
lazy from rulegen.options.taxonomy import read_taxonomy
lazy from rulegen.trees import pruning
lazy from rulegen.trees.branches import many_branches, shorten_sets, two_branches
lazy from rulegen.trees.multivariate import TEST_TERMS
lazy from rulegen.trees.python_steps import Cut, Fan, Steering
lazy from rulegen.trees.taxonomy_tests import check_taxonomy, with_groups

ROWS_SEARCHED_EXACTLY = 50_000
USUAL_MOST_LEAVES = 10_000
LARGEST_TARGET = 1e150
_USUAL_BINS = 255
_SHARPENING_LEAVES = 24
_MOST_HISTOGRAM_CELLS = 4_000_000
_CELLS_WORTH_THREADS = 1_000_000

Folds = Sequence[tuple[NDArray[np.bool_], NDArray[np.bool_]]]


def learn_tree(
    examples: Examples,
    options: TreeOptions,
    validation: Examples | None = None,
    folds: Folds | None = None,
) -> Tree:
    """Grow a tree on the examples, and prune it.

    Pass held-out rows if `options.needs_validation`. If `options.needs_folds`, pass those or,
    for each fold, a mask of its training rows and one of its held-out rows.

    >>> from rulegen.data.reader import read_examples
    >>> from rulegen.options.data import ReadOptions
    >>> examples = read_examples({"x": [1.5, 2.5, 8.5], "y": ["a", "a", "b"]}, "y", ReadOptions())
    >>> learn_tree(examples, TreeOptions())
    <Tree for 'y' with 2 leaves>
    """
    return TreeLearner(examples, options).learn(validation, folds)


def sharpened(binned: Binned, examples: Examples, rows: NDArray[np.integer[Any]] | None) -> Binned:
    """The same bins, split where a small tree on `rows` finds its cuts among the raw values.

    A sharp boundary inside a bin thereby becomes an edge. `binned` has the rows of `examples`.
    """
    if all(each.is_exact for each in binned.bins):
        return binned
    n_classes = len(examples.target.classes)
    criterion = "entropy" if n_classes else "squared_error"
    growth = Growth(
        criterion=criterion, max_leaves=_SHARPENING_LEAVES, cut_penalty=1.0, set_penalty=1.0
    )
    targets, _, _ = _standardised(examples.target)
    grower = Grower(binned, targets, n_classes, growth, rows, examples.weights)
    steering = Steering(grower, binned, examples.table, growth, max_terms=0)
    columns = grower.run(steering).nodes["column"]
    cuts = ((index, test) for index, test in steering.tests.items() if isinstance(test, Cut))
    return binned.split_at([(columns[index], cut.middle) for index, cut in cuts])


def with_classes(examples: Examples, classes: tuple[Any, ...]) -> Examples:
    """The examples with their labels numbered as in `classes`; other labels follow those."""
    target = examples.target
    if target.task is Task.REGRESSION or target.classes[: len(classes)] == classes:
        return examples
    places = {label: place for place, label in enumerate(dict.fromkeys(classes + target.classes))}
    renumbered = np.array([places[label] for label in target.classes], np.int32)[target.values]
    return replace(examples, target=Target(target.name, target.task, renumbered, tuple(places)))


class TreeLearner:
    """Examples made ready, once, for growing trees on any part of them."""

    def __init__(self, examples: Examples, options: TreeOptions) -> None:
        self.options = options.settled(examples.target.task, examples.n_rows)
        self._weighty: Any = slice(None)
        if examples.weights is not None and not examples.weights.all():
            self._weighty = np.flatnonzero(examples.weights)
            examples = examples.take(self._weighty)
        if not examples.n_rows:
            raise DataError("there are no rows with weight to learn from")
        self.examples, self.n_classes = examples, len(examples.target.classes)
        self.binned = self._binned()
        self._targets, self._centre, self._scale = _standardised(examples.target)

    def learn(self, validation: Examples | None, folds: Folds | None) -> Tree:
        """The grown and pruned tree."""
        method = self.options.tree_pruning
        # Raising moves rows between leaves, so their formulas wait until it is done.
        tree = self.grow(with_formulas=method != "raising")
        if method == "cost_complexity" and folds is not None:
            pruning.prune_by_cost_complexity(tree, self._trials(folds))
        elif method in ("cost_complexity", "reduced_error"):
            if validation is None or not validation.n_rows:
                raise OptionError(f"{method} pruning needs validation rows")
            held_out = with_classes(validation, tree.classes)
            if method == "reduced_error":
                pruning.reduce_error(tree, held_out)
            else:
                pruning.prune_by_cost_complexity(tree, [(tree, held_out)])
        elif method == "pessimistic":
            pruning.Pessimist(tree, self.examples).replace_subtrees()
        elif method == "raising":
            pruning.Pessimist(tree, self.examples).raise_subtrees()
            self._fit_formulas(tree, self.examples)
        if not self.n_classes:
            self._shorten_means(tree)
        shorten_sets(tree, self.binned)
        return tree.compacted()

    @property
    def impurity_unit(self) -> float:
        """What one unit of the grower's impurity is in the target's own."""
        return self._scale**2

    def grower(self, growth: Growth, rows: NDArray[Any] | None) -> Grower:
        """A grower over these examples, with their weights and their columns' costs."""
        costs = [each.column.input.cost for each in self.binned.bins]
        if all(cost is None for cost in costs):
            if self.options.cost_formula or self.options.cost_weight is not None:
                raise OptionError("a cost formula needs the costs of some columns")
            priced = None
        else:
            priced = np.array([1.0 if cost is None else cost for cost in costs])
        weights = self.examples.weights
        return Grower(self.binned, self._targets, self.n_classes, growth, rows, weights, priced)

    def growth(self, n_rows: int) -> Growth:
        """The options as the grower takes them."""
        options, unit = self.options, self.impurity_unit
        named = {each.name: getattr(options, each.name, None) for each in fields(Growth)}
        return replace(
            Growth(**{name: value for name, value in named.items() if value is not None}),
            missing=str(options.missing_method),
            max_leaves=options.max_leaves or (None if options.preset else USUAL_MOST_LEAVES),
            multiway=options.category_tests == "multiway",
            min_split_rows=max(options.min_split_rows, options.min_split_share * n_rows),
            min_impurity=options.min_impurity / unit,
            min_gain=options.min_gain / unit,
        )

    def grow(self, rows: NDArray[Any] | None = None, with_formulas: bool = True) -> Tree:
        """An unpruned tree, on all the examples or on some."""
        examples, options = self.examples, self.options
        growth = self.growth(examples.n_rows if rows is None else len(rows))
        grower = self.grower(growth, rows)
        max_terms = (options.max_terms or TEST_TERMS) if options.multivariate else 0
        steering = Steering(grower, self.binned, examples.table, growth, max_terms)
        is_large = self.binned.codes.size >= _CELLS_WORTH_THREADS
        grown = grower.run(steering, thread_count() if is_large else 1)
        target, inputs = examples.target, (each.input for each in examples.table.columns.values())
        nodes = self._linked(self._nodes(grown), grown, steering.tests)
        tree = Tree(target.name, target.task, target.classes, tuple(inputs), options, nodes)
        if with_formulas and options.leaves == "linear":
            self._fit_formulas(tree, examples if rows is None else examples.take(rows))
        return tree

    def _binned(self) -> Binned:
        table, max_bins = self.examples.table, self.options.max_bins
        if max_bins is None:
            affordable = min(MOST_BINS, _MOST_HISTOGRAM_CELLS // max(self.n_classes, 1))
            max_bins = affordable if table.n_rows <= ROWS_SEARCHED_EXACTLY else _USUAL_BINS
        if self.options.taxonomy is None:
            return bin_table(table, max_bins)
        taxonomy = read_taxonomy(self.options.taxonomy)
        check_taxonomy(taxonomy, table)
        return with_groups(bin_table(table, max_bins), taxonomy)

    def _nodes(self, grown: Grown) -> list[Node]:
        weights = grown.nodes["weight"]
        if self.n_classes:
            estimates = grown.totals / weights[:, None]
            losses = np.maximum(weights - grown.totals.max(axis=1), 0.0)
        else:
            estimates = self._centre + self._scale * grown.totals
            losses = np.maximum(grown.nodes["impurity"], 0.0) * weights * self.impurity_unit
        parts = grown.nodes["rows"].tolist(), weights.tolist(), estimates, losses.tolist()
        return [Node(None, *figures) for figures in zip(*parts, strict=True)]

    def _linked(self, nodes: list[Node], grown: Grown, tests: dict[int, Cut | Fan]) -> list[Node]:
        """The nodes with their conditions and children, and then the leaves that have no rows."""
        halfway = self.options.thresholds == "halfway"
        for index, first in enumerate(grown.nodes["first_child"].tolist()):
            if first < 0:
                continue
            test = tests.get(index)
            if isinstance(test, Fan):
                branches = many_branches(self.binned.bins[grown.nodes["column"][index]], test)
            else:
                conditions = two_branches(grown, index, self.binned, test, halfway)
                branches = [(conditions[0], 0), (conditions[1], 1)]
            for condition, place in branches:
                if place is None:
                    place = len(nodes) - first
                    nodes.append(Node(None, 0.0, 0.0, nodes[index].estimate, 0.0))
                nodes[first + place].condition = condition
                nodes[index].children.append(first + place)
        return nodes

    def _trials(self, folds: Folds) -> Iterator[tuple[Tree, Examples]]:
        for masks in folds:
            training, held_out = (np.flatnonzero(mask[self._weighty]) for mask in masks)
            if len(training):
                yield self.grow(training), self.examples.take(held_out)

    def _fit_formulas(self, tree: Tree, examples: Examples) -> None:
        """Fit inner nodes too, since pruning may make them leaves."""
        if self.options.leaves != "linear":
            return
        columns = linear.summable(examples.table)
        max_terms = self.options.max_terms or linear.LEAF_TERMS
        for visit, _ in Router(tree, examples.table).descend():
            node, targets = tree.nodes[visit.node], examples.target.values[visit.rows]
            weights = visit_weights(examples, visit)
            fitted = linear.fit_formula(columns, visit.rows, targets, weights, max_terms=max_terms)
            if isinstance(fitted, Formula):
                node.formula = fitted
                node.loss = tree.loss(node, examples, visit)

    def _shorten_means(self, tree: Tree) -> None:
        noise = 8 * math.ulp(self._centre)
        for index, _ in tree.walk():
            if (node := tree.nodes[index]).weight:
                mean = short_number(float(node.estimate[0]), noise)
                spread = math.sqrt(node.loss / node.weight)
                node.estimate = np.array([linear.short_mean(mean, spread)])


def refuse_huge_target(target: Target) -> None:
    """Its squared errors would overflow."""
    if not np.abs(target.values).max() <= LARGEST_TARGET:
        raise DataError(f"target {target.name!r} holds a number beyond {LARGEST_TARGET:g}")


def _standardised(target: Target) -> tuple[NDArray[Any], float, float]:
    """A numeric target about its median and in units near its spread, with that centre and unit."""
    if target.task is Task.CLASSIFICATION:
        return target.values, 0.0, 1.0
    refuse_huge_target(target)
    centre = float(np.median(target.values[:: len(target.values) // 1000 + 1]))
    scale = 2.0 ** max(math.frexp(target.values.std())[1], -500)
    return (target.values - centre) / scale, centre, scale
