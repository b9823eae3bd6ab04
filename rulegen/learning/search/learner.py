"""The list learner from end to end: examples in, a short and accurate list out."""

import math
from dataclasses import replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.learning.binned_sample import binned_sample
from rulegen.learning.estimates import Estimate, estimate
from rulegen.learning.objective import Aim
from rulegen.learning.results import Study
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import NUMBERS, UNLIMITED, Budget
from rulegen.learning.search.augmentation import useful_augmentations
from rulegen.learning.search.candidates import candidate_growth
from rulegen.learning.search.constants import Augmentation, Effort
from rulegen.learning.search.conversion import Converter
from rulegen.learning.search.local_search import LocalSearch
from rulegen.learning.search.price_path import PricePath, best_path
from rulegen.learning.search.problem import Problem, make_problem
from rulegen.learning.tradeoff import Point, Tradeoff
from rulegen.learning.validation import Split
from rulegen.model import RuleBase, Task
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.layout import Floats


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
        self.effort = _effort(examples, options)
        self.sample = binned_sample(
            examples,
            validation,
            options,
            most_rows=self.effort.sample_rows,
            rows_to_cross_validate=self.effort.rows_to_cross_validate,
            max_bins=growing.max_bins,
        )
        n_rows = int(self.sample.final.training.sum())
        self.growth = candidate_growth(growing, examples.target, n_rows)
        limits = [options.max_conditions, self.growth.max_depth, constants.MOST_TESTS]
        self.max_tests = min(filter(None, limits))
        self._finished: dict[tuple[PricePath, int], RuleBase] = {}

    def study(self, explain: bool) -> Study:
        """Learn the rules and, with `explain`, work out the estimates and the trade-off."""
        paths, size = self._paths(), self.options.size
        path = best_path(paths)
        chosen = usual = path.best()
        if size is not None:
            path.run(size)
            sizes = [each for each, _ in self._shapes(path, usual)]
            fitting = [step for step in range(len(sizes)) if sizes[step] <= size]
            chosen = max(fitting, key=lambda step: (sizes[step], step == usual), default=0)
        rules = self._rules(path, chosen)
        if not explain or not self.sample.splits:
            return Study(rules)
        answers = self._nested_answers(paths) if size is None else self._answers(path, chosen)
        return Study(rules, tuple(self._scored(path, answers)), self._tradeoff(path, chosen))

    def _paths(self) -> list[PricePath]:
        """One on the rows as they are, since noise can wipe out fine detail; then the augmented."""
        plain = self._path(Augmentation())
        augmentations = useful_augmentations(self.sample.binned, self.aim, self.effort)
        if not augmentations or not self.sample.splits:
            return [plain]
        if self.examples.target.task is Task.REGRESSION:
            rules = self._rules(plain, plain.best()).all_rules
            if not any(rule.evidence and rule.evidence.rmse for rule in rules):
                return [plain]  # An exact fit leaves nothing to steady.
        return [plain, *(self._path(each, plain) for each in augmentations)]

    def _path(self, augmentation: Augmentation, plain: PricePath | None = None) -> PricePath:
        sample = self.sample
        problem = make_problem(
            sample.examples, sample.binned, self.aim, augmentation, sample.splits
        )
        final = self._search(problem, sample.final)
        folds = [final if s is sample.final else self._search(problem, s) for s in sample.splits]
        if plain:  # Among copies of its rows, any column would seem to matter.
            for ours, theirs in zip([final, *folds], [plain.final, *plain.folds], strict=True):
                ours.relevance = theirs.relevance
        path = PricePath(final, folds, self.effort)
        path.run()
        return path

    def _search(self, problem: Problem, split: Split) -> LocalSearch:
        options, n_training = self.options, int(split.training.sum())
        min_rows = math.ceil(self._fewest_rows() * n_training / self.examples.n_rows)
        max_rules, max_size, least = (
            UNLIMITED if each is None else min(each, UNLIMITED)
            for each in (options.max_rules, options.max_size, min_rows)
        )
        budget = Budget(np.inf, self.max_tests, max_rules, max_size, least)
        leaf_rows = max(self.growth.min_leaf_rows, min_rows) * (1 + problem.copies / 2)
        limits = options.max_rules, options.max_size, options.max_conditions
        is_tight = any(each is not None for each in limits)
        return LocalSearch(
            problem,
            split,
            budget,
            replace(self.growth, min_leaf_rows=leaf_rows),
            n_trees=self.effort.trees + constants.TREES_UNDER_A_BUDGET * is_tight,
            restarts=is_tight,
            seed=options.seed,
        )

    def _fewest_rows(self) -> int:
        """That a rule must decide, of all the examples."""
        if self.examples.target.task is Task.CLASSIFICATION:
            return self.options.min_rows
        rows, share = constants.FEWEST_MEAN_ROWS, constants.MOST_MEAN_SHARE
        if self.options.linear:
            rows, share = constants.FEWEST_FORMULA_ROWS, constants.MOST_FORMULA_SHARE
        return max(self.options.min_rows, min(rows, int(share * self.examples.n_rows)))

    def _rules(self, path: PricePath, index: int) -> RuleBase:
        """A step's list, finished on all the examples."""
        if (path, index) not in self._finished:
            converter = Converter(
                self.examples,
                path.problem,
                self.aim,
                min_rows=self.options.min_rows,
                max_tests=self.max_tests,
                max_size=self.options.max_size,
            )
            step = path.steps[index]
            self._finished[path, index] = converter.rules(step.found, step.price)
        return self._finished[path, index]

    def _shapes(self, path: PricePath, chosen: int) -> list[tuple[int, int]]:
        """Each step's size and number of rules."""
        shapes = [(step.found.size, len(step.found.n_tests) - 1) for step in path.steps]
        is_small = self.examples.n_rows <= constants.ROWS_TO_FINISH_EVERY_STEP
        for step in range(len(shapes)) if is_small else [chosen]:
            rules = self._rules(path, step)
            shapes[step] = rules.size, len(rules.rules)
        return shapes

    def _tradeoff(self, path: PricePath, chosen: int) -> Tradeoff | None:
        shapes = self._shapes(path, chosen)
        points: dict[int, Point] = {}
        for index in [*reversed(range(len(shapes))), chosen]:
            if not (scores := self._scored(path, self._answers(path, index))):
                return None
            points[shapes[index][0]] = Point(*shapes[index], scores[0].score, index == chosen)
        return Tradeoff(scores[0].measure, tuple(points[size] for size in sorted(points)))

    def _scored(self, path: PricePath, answers: Floats) -> list[Estimate]:
        return estimate(self.sample.examples, path.held_out, answers, self.aim)

    def _nested_answers(self, paths: list[PricePath]) -> Floats:
        """Each fold's answers at the step that the other folds choose: its own would flatter it."""
        sizes = [len(fold.held_out) for fold in paths[0].folds]
        parts = np.arange(len(sizes)).repeat(sizes)
        if len(sizes) == 1:
            parts = np.arange(len(parts)) % constants.ESTIMATE_PARTS
        answers = np.empty(len(parts))
        for part in np.unique(parts):
            inside = parts == part
            path = best_path(paths, ~inside)
            answers[inside] = self._answers(path, path.best(~inside))[inside]
        return answers

    def _answers(self, path: PricePath, index: int) -> Floats:
        """Each held-out row's label or risk at a step or, in a regression, its squared error."""
        step, goal = path.steps[index], path.problem.goal
        if goal.kind != NUMBERS:
            return step.answers
        weights = np.maximum(goal.weights[path.held_out] / path.problem.real_share, 1e-300)
        return step.losses / weights * self.sample.examples.target.values.var()


def _effort(examples: Examples, options: LearnOptions) -> Effort:
    """What `prefer` asks for, with the charge for size that suits the table."""
    effort = constants.EFFORTS[options.prefer]
    scale = min(constants.ROWS_AT_FULL_BREVITY / examples.n_rows, 1.0)
    if examples.target.task is Task.REGRESSION:
        scale *= constants.FORMULA_BREVITY if options.linear else constants.MEAN_BREVITY
    return replace(effort, brevity=effort.brevity * scale)
