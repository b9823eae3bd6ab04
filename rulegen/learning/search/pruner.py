"""The list pruner from end to end: examples in, a short and accurate list out."""

import logging
import math
from dataclasses import replace

import numpy as np

from rulegen.data.table import Examples, Table
from rulegen.learning.objective import Aim
from rulegen.learning.results import Study
from rulegen.learning.sampling import sample
from rulegen.learning.search.blurring import Blur
from rulegen.learning.search.completing import Completion
from rulegen.learning.search.descent import Descent, winner
from rulegen.learning.search.layout import MOST_TESTS, UNLIMITED, Budget
from rulegen.learning.search.plan import EFFORTS, bins_for, fewest_rows
from rulegen.learning.search.problem import Problem, make_problem
from rulegen.learning.search.searcher import Searcher
from rulegen.learning.search.seeding import seed_growth
from rulegen.learning.search.validating import Validation
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, Split, splits_for
from rulegen.model import RuleBase, Task
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.binning import Binned, bin_table
from rulegen.trees.learner import sharpened
from rulegen.trees.tree import row_weights

log = logging.getLogger("rulegen")

_HELD_OUT_SHARE = 0.2
_ROWS_TO_FINISH_EVERY_STEP = 5_000


class ListLearner:
    """Searches on a sample with rows held out, then finishes the chosen list on all rows."""

    def __init__(
        self,
        examples: Examples,
        validation: Examples | None,
        aim: Aim,
        options: LearnOptions,
        growing: TreeOptions,
    ) -> None:
        self.examples, self.aim, self.options = examples, aim, options
        self._lists: dict[tuple[Descent, int], RuleBase] = {}
        self.effort = EFFORTS[options.prefer]
        self.sample = sample(examples, self.effort.sample_size(examples), options.seed)
        n_rows = self.sample.n_rows
        if n_rows < examples.n_rows:
            log.info(f"Searching on {n_rows:,} of {examples.n_rows:,} rows.")
        self.growth = seed_growth(growing, examples.target.task, n_rows)
        limits = [options.max_conditions, self.growth.max_depth, MOST_TESTS]
        self.max_tests = min(filter(None, limits))
        self.everything = Split(np.ones(n_rows, np.bool_), np.zeros(n_rows, np.bool_))
        self.splits = self._splits() if validation is None else []
        bins = bins_for(n_rows, len(examples.table.columns), len(examples.target.classes))
        self.binned = self._binned(growing.max_bins or bins)
        if validation is not None:
            self._append(sample(validation, self.effort.sample_rows, options.seed))

    def study(self, explain: bool) -> Study:
        """With `explain`, also work out the estimates and the trade-off."""
        descents, size = self._descents(), self.options.size
        descent = winner(descents)
        chosen = usual = descent.best()
        if size is not None:
            descent.run(size)
            sizes = [each for each, _ in self._shapes(descent, usual)]
            fitting = [step for step in range(len(sizes)) if sizes[step] <= size]
            chosen = max(fitting, key=lambda step: (sizes[step], step == usual), default=0)
        rules = self._finished(descent, chosen)
        if not explain or not self.splits:
            return Study(rules)
        validation = Validation(descents, self.sample, self.aim)
        estimates = validation.estimates() if size is None else validation.at(descent, chosen)
        tradeoff = validation.tradeoff(descent, chosen, self._shapes(descent, chosen))
        return Study(rules, tuple(estimates), tradeoff)

    def _descents(self) -> list[Descent]:
        """One on the rows as they are, since a blur can wipe out fine detail; then the blurred."""
        descent = self._descend(Blur())
        blurs = self.effort.blurs_for(self.binned, self.aim) if self.splits else []
        if blurs and self.examples.target.task is Task.REGRESSION:
            rules = self._finished(descent, descent.best()).all_rules
            if not any(rule.evidence and rule.evidence.rmse for rule in rules):
                return [descent]  # An exact fit leaves a blur nothing to steady.
        return [descent, *(self._descend(blur, descent) for blur in blurs)]

    def _finished(self, descent: Descent, index: int) -> RuleBase:
        if (descent, index) not in self._lists:
            step, min_rows = descent.steps[index], self.options.min_rows
            completion = Completion(
                self.examples,
                descent.problem,
                self.aim,
                min_rows,
                self.max_tests,
                self.options.max_size,
            )
            self._lists[descent, index] = completion.rules(step.found, step.price)
        return self._lists[descent, index]

    def _shapes(self, descent: Descent, chosen: int) -> list[tuple[int, int]]:
        """Each step's size and rules. Finishing seldom alters them on a large table."""
        shapes = [(step.found.size, len(step.found.n_tests) - 1) for step in descent.steps]
        is_small = self.examples.n_rows <= _ROWS_TO_FINISH_EVERY_STEP
        for step in range(len(shapes)) if is_small else [chosen]:
            rules = self._finished(descent, step)
            shapes[step] = rules.size, len(rules.rules)
        return shapes

    def _descend(self, blur: Blur, plain: Descent | None = None) -> Descent:
        problem = make_problem(self.sample, self.binned, self.aim, blur, self.splits)
        final = self._searcher(problem, self.everything)
        twins = [final if s is self.everything else self._searcher(problem, s) for s in self.splits]
        if plain:
            for ours, theirs in zip([final, *twins], [plain.final, *plain.twins], strict=True):
                ours.relevance = theirs.relevance
        descent = Descent(final, twins, self.effort.pace_for(self.examples, self.aim.linear))
        descent.run()
        return descent

    def _splits(self) -> list[Split]:
        options, n_rows = self.options, self.sample.n_rows
        asked = options.folds or options.validation_share or options.group or options.time
        if n_rows < FEWEST_ROWS_TO_VALIDATE and not asked:
            return []
        return splits_for(self.sample, options, self.effort.folds(n_rows, options), _HELD_OUT_SHARE)

    def _binned(self, max_bins: int) -> Binned:
        """Bins know nothing of a held-out row's target, so under folds they are not sharpened."""
        binned = bin_table(self.sample.table, max_bins)
        if len(self.splits) > 1:
            return binned
        rows = np.flatnonzero(self.splits[0].training) if self.splits else None
        return sharpened(binned, self.sample, rows)

    def _append(self, validation: Examples) -> None:
        """Put the user's validation rows after the sample's, as the one split's held-out rows."""
        parts = ours, _ = self.sample, validation
        is_ours = np.arange(ours.n_rows + validation.n_rows) < ours.n_rows
        self.everything = Split(is_ours, ~is_ours)
        self.splits = [self.everything]
        # Only formulas read the joined table, so its categories need not match.
        columns = {
            name: replace(column, values=np.hstack([p.table.columns[name].values for p in parts]))
            for name, column in ours.table.columns.items()
        }
        target = replace(ours.target, values=np.hstack([p.target.values for p in parts]))
        weights = [each / each.mean() for each in map(row_weights, parts)]
        self.sample = Examples(Table(columns, len(is_ours)), target, np.hstack(weights))
        codes = np.hstack([self.binned.codes, self.binned.encode(validation.table)])
        self.binned = Binned(self.binned.bins, codes)

    def _searcher(self, problem: Problem, split: Split) -> Searcher:
        options, effort = self.options, self.effort
        min_rows = math.ceil(
            fewest_rows(self.examples, options) * int(split.training.sum()) / self.examples.n_rows
        )
        limits = [options.max_rules, options.max_size]
        max_rules, max_size = (
            UNLIMITED if each is None else min(each, UNLIMITED) for each in limits
        )
        budget = Budget(np.inf, self.max_tests, max_rules, max_size, min(min_rows, UNLIMITED))
        leaf_rows = max(self.growth.min_leaf_rows, min_rows) * (1 + problem.copies / 2)
        growth = replace(self.growth, min_leaf_rows=leaf_rows)
        # A budget leaves no room to undo an early choice, so it gets more trees and fresh starts.
        is_tight = limits != [None, None] or options.max_conditions is not None
        trees = effort.trees + 2 * is_tight
        return Searcher(problem, split, budget, growth, trees, is_tight, options.seed)
