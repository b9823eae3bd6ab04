"""`rulegen.tree`: a decision tree, with the ways to show it and to see why it grew as it did."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from rulegen.api.learn import read_training, warn_of_ignored
from rulegen.data.reader import read_inputs
from rulegen.data.table import Examples, Table
from rulegen.errors import DataError, OptionError, suggestion
from rulegen.learning.target_outliers import without_outlying_targets
from rulegen.learning.textbook.candidate_elimination import VersionSpace, eliminate_candidates
from rulegen.learning.textbook.conversion import tree_to_rules
from rulegen.learning.textbook.tree_rules import held_out, pruning_folds
from rulegen.model import Label, RuleBase
from rulegen.options.base import refuse_outside
from rulegen.options.data import ReadOptions
from rulegen.options.learning import TrainingOptions
from rulegen.options.trees import TreeOptions
from rulegen.progress import progress
from rulegen.render import tree_drawing
from rulegen.render.charts import line_chart
from rulegen.render.decision_regions import regions_svg
from rulegen.scoring.counts import recount
from rulegen.trees.curve import CurvePoint, size_curve
from rulegen.trees.learner import TreeLearner
from rulegen.trees.linear import summable
from rulegen.trees.trace import NodeTrace, trace
from rulegen.trees.tree import Tree
lazy from rulegen.options.keywords import TreeKeywords


def tree(data: Any, target: str, **options: Unpack[TreeKeywords]) -> TreeStudy:
    """Learn a decision tree. The options are those of `rulegen tree` for growing and reading.

    >>> table = {"sky": ["sun", "sun", "rain"], "play": ["yes", "yes", "no"]}
    >>> print(tree(table, target="play", preset="id3"))
    sky = "rain": "no" (1 row)
    sky = "sun": "yes" (2 rows)
    """
    refuse_outside(options, TreeOptions, TrainingOptions, ReadOptions)
    growing, training = TreeOptions.pick(options), TrainingOptions.pick(options)
    reading = ReadOptions.pick(options)
    examples, validation = read_training(data, target, reading, training)
    growing.settled(examples.target.task)  # Refuses senseless options now, not at the first use.
    growing.refuse_idle_confidence()
    examples = without_outlying_targets(examples)
    validation = validation and without_outlying_targets(validation)
    warn_of_ignored(examples.ignored)
    return TreeStudy(examples, validation, growing, training, reading)


class TreeStudy:
    """A tree and the rows behind it. Each part is worked out when it is first asked for."""

    def __init__(
        self,
        examples: Examples,
        validation: Examples | None,
        options: TreeOptions,
        training: TrainingOptions,
        reading: ReadOptions,
    ) -> None:
        self._examples, self._validation = examples, validation
        self._options, self._training, self._reading = options, training, reading

    @cached_property
    def tree(self) -> Tree:
        """The grown and pruned tree."""
        needs_folds = self._options.needs_folds and self._validation is None
        folds = pruning_folds(self._examples, self._training) if needs_folds else None
        with progress("Growing the tree"):
            return self._learner.learn(self._parts[1], folds)

    @cached_property
    def rules(self) -> RuleBase:
        """A rule for each leaf, counted on the rows that the tree was grown on."""
        return recount(tree_to_rules(self.tree), self._learner.examples)

    def predict(self, data: Any) -> np.ndarray:
        """The tree's own answers, which for fractional rows may differ from those of its rules."""
        return self.tree.predict(self._read(data))

    def predict_proba(self, data: Any) -> np.ndarray:
        """The class proportions at each row's leaves, in the order of `tree.classes`."""
        return self.tree.predict_proba(self._read(data))

    def dot(self) -> str:
        """The tree for Graphviz."""
        return tree_drawing.tree_dot(self.tree)

    def svg(self) -> str:
        """The tree as a picture."""
        return tree_drawing.tree_svg(self.tree)

    def trace(self) -> list[NodeTrace]:
        """The root and each test's node, with every column's gain and gain ratio there."""
        return trace(self._learner, self.tree)

    def curve(self) -> list[CurvePoint]:
        """Training and validation scores of the unpruned tree's best subtree of each size."""
        training, validation = self._examples, self._validation
        if validation is None:
            training, validation = held_out(training, self._training)
        if validation is training:
            raise DataError("there are too few rows to hold some out; set validation_share")
        return size_curve(TreeLearner(training, self._options).grow(), training, validation)

    def curve_svg(self) -> str:
        """The curve as a chart, marked where validation is best."""
        points = self.curve()
        lines = {
            "training": [(point.leaves, point.training) for point in points],
            "validation": [(point.leaves, point.validation) for point in points],
        }
        score = "accuracy" if self._examples.target.classes else "R squared"
        best = max(points, key=lambda point: point.validation)
        return line_chart(lines, "leaves", score, log_x=True, marked=best.leaves)

    def regions_svg(self, columns: Sequence[str] = ()) -> str:
        """The decision regions of a tree learned from two number columns alone.

        Name the columns unless the table has just two.
        """
        numbers = {column.name: column for column in summable(self._examples.table)}
        names = list(columns or numbers)
        for name in names:
            if name not in numbers:
                raise OptionError(f"{name!r} is not a number input{suggestion(name, numbers)}")
        if len(set(names)) != 2:
            raise OptionError("decision regions need two number columns; name them with columns")
        table = Table({name: numbers[name] for name in names}, self._examples.n_rows)
        examples, options = (
            replace(self._examples, table=table),
            replace(self._options, taxonomy=None),
        )
        narrow = TreeStudy(examples, self._validation, options, self._training, self._reading)
        return regions_svg(narrow.tree, examples)

    def version_space(self, positive: Label | None = None) -> VersionSpace:
        """Instead of a tree, the single conjunctions that describe one class exactly."""
        return eliminate_candidates(self._examples, positive, self._options.taxonomy)

    def __str__(self) -> str:
        return tree_drawing.tree_text(self.tree)

    def _repr_svg_(self) -> str:
        return self.svg()

    @cached_property
    def _learner(self) -> TreeLearner:
        return TreeLearner(self._parts[0], self._options)

    @cached_property
    def _parts(self) -> tuple[Examples, Examples | None]:
        """The rows to grow on, and any to prune by."""
        if self._validation is None and self._options.needs_validation:
            return held_out(self._examples, self._training)
        return self._examples, self._validation

    def _read(self, data: Any) -> Table:
        conditions = (node.condition for node in self.tree.nodes if node.condition)
        formulas = (node.formula for node in self.tree.nodes if node.formula)
        used = {name for condition in conditions for name in condition.inputs}
        used |= {term.input for formula in formulas for term in formula.terms}
        inputs = [each for each in self.tree.inputs if each.name in used]
        return read_inputs(data, inputs, self._reading)
