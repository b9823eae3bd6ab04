"""The scorecard learner from end to end: examples in, rules whose points add up out."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table
from rulegen.errors import DataError
from rulegen.learning.estimates import Estimate, estimate
from rulegen.learning.objective import Aim
from rulegen.learning.points.card import Card
from rulegen.learning.points.cuts import find_cuts, numbered
from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.path import Path, Taste
from rulegen.learning.points.scorecard import Scorecard
from rulegen.learning.points.search import Limits
from rulegen.learning.points.selection import Budget
from rulegen.learning.points.space import Space
from rulegen.learning.points.whole_points import whole_rules
from rulegen.learning.results import Study
from rulegen.learning.sampling import sample
from rulegen.learning.tradeoff import Point, Tradeoff
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, PRUNING_FOLDS, Split, splits_for
from rulegen.model import Direction, Rule, RuleBase
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.binning import Binned, bin_table
from rulegen.trees.grower import Growth

log = logging.getLogger("rulegen")


@dataclass(frozen=True)
class _Effort:
    """A few dozen rules are chosen as well on a sample; their cuts and points use every row."""

    sample_rows: int
    rows_to_cross_validate: int
    for_classes: Taste
    for_numbers: Taste


_EFFORTS = {
    "brevity": _Effort(
        32_000, 6_000, Taste(0.0005, 1e-4, 6e-4, 80), Taste(0.0045, 3e-5, 2e-4, 140)
    ),
    "accuracy": _Effort(200_000, 20_000, Taste(2e-4, 0.0, 2e-4, 250), Taste(0.001, 0.0, 1e-4, 400)),
}
_MOST_CELLS, _FEWEST_SAMPLED = 4_000_000, 10_000  # Of a sample of a wide table.
_HELD_OUT_SHARE = 0.2
_MAX_TESTS, _MAX_TESTS_FOR_NUMBERS = (
    3,
    5,
)  # A longer rule is no reason that a person could be given.
_FEWEST_ROWS = 5  # On each side of a rule, unless the table is tiny.
_SEED_TREE = Growth(max_depth=4, max_leaves=8, min_leaf_rows=2, column_share=0.7)
_SLOPES = (
    0.25,
    4.0,
)  # A slope beyond these says more about the held-out rows than about the rules.
_PARTS = 5


@dataclass(frozen=True)
class Knowledge:
    """What the user knows of the inputs, by their exact names."""

    directions: Mapping[str, Direction] = field(default_factory=dict)
    steps: Mapping[str, float] = field(default_factory=dict)


class PointsLearner:
    """Searches on a sample with rows held out, then finishes the chosen rules on all rows.

    The rules are added to `scorecard`, whose own keep their points.
    """

    def __init__(
        self,
        examples: Examples,
        validation: Examples | None,
        aim: Aim,
        options: LearnOptions,
        growing: TreeOptions,
        knowledge: Knowledge,
        scorecard: Scorecard,
    ) -> None:
        self.examples, self.aim, self.options = examples, aim, options
        self.knowledge, self.scorecard = knowledge, scorecard
        self.effort = effort = _EFFORTS[options.prefer]
        ignored = set(map(name_key, options.ignore))  # Pinned rules may read them.
        names = [name for name in examples.table.columns if name_key(name) not in ignored]
        if not names:
            raise DataError("a scorecard needs a column to learn from, and none is left")
        most_rows = min(effort.sample_rows, max(_MOST_CELLS // len(names), _FEWEST_SAMPLED))
        self.sample = sample(examples, most_rows, options.seed)
        if self.sample is not examples:
            log.info(f"Searching on {self.sample.n_rows:,} of {examples.n_rows:,} rows.")
        most_cuts = growing.max_bins and growing.max_bins - 1
        table = Table({name: self.sample.table.columns[name] for name in names}, self.sample.n_rows)
        self.cuts = find_cuts(table, knowledge.steps, most_cuts)
        most_bins = 1 + max((len(each.values) for each in self.cuts.values()), default=1)
        binned = bin_table(numbered(table, self.cuts), most_bins)
        self.space = Space(binned, self.cuts, knowledge.directions)
        likelihood = scorecard.likelihood(self.sample)
        if validation is None:
            final, splits = self._splits()
        else:
            judges = sample(validation, most_rows, options.seed)
            codes = binned.encode(numbered(judges.table, self.cuts))
            binned = Binned(binned.bins, np.hstack([binned.codes, codes]))
            likelihood = likelihood.followed_by(scorecard.likelihood(judges))
            is_ours = np.arange(binned.n_rows) < self.sample.n_rows
            final = Split(is_ours, ~is_ours)
            splits = [final]
        self._judges = self.sample if validation is None else judges
        self._first_judge = 0 if validation is None else self.sample.n_rows
        taste = effort.for_classes if likelihood.is_logistic else effort.for_numbers
        limits = self._limits(growing, likelihood)
        self.path = Path(self.space, binned, likelihood, final, splits, limits, taste)

    def study(self, explain: bool) -> Study:
        """With `explain`, also work out the estimates and the trade-off."""
        path, size = self.path, self.options.size
        path.run(size)
        chosen = usual = path.best()
        sizes = [self.scorecard.size_with(step.size) for step in path.steps]
        if size is not None:
            fitting = [step for step in range(len(sizes)) if sizes[step] <= size]
            chosen = max(fitting, key=lambda step: (sizes[step], step == usual, step), default=0)
        rules = self._finished(chosen)
        if not explain or not len(path.held_out):
            return Study(rules)
        estimates = self._estimates(self._nested() if size is None else path.answers(chosen))
        points: dict[int, Point] = {}
        for step in [*range(len(sizes)), chosen] if estimates else ():
            shape = sizes[step], len(path.steps[step].rules) - 1
            if step == chosen:
                shape = rules.size, rules.n_rules
            score = self._estimates(path.answers(step))[0].score
            points[shape[0]] = Point(*shape, score, step == chosen)
        in_order = tuple(points[each] for each in sorted(points))
        tradeoff = Tradeoff(estimates[0].measure, in_order) if estimates else None
        return Study(rules, tuple(estimates), tradeoff)

    def _splits(self) -> tuple[Split, list[Split]]:
        """The rows of the search whose rules are written, and the splits that judge it."""
        options, n_rows = self.options, self.sample.n_rows
        everything = Split(np.ones(n_rows, np.bool_), np.zeros(n_rows, np.bool_))
        asked = options.folds or options.validation_share or options.time
        if n_rows < FEWEST_ROWS_TO_VALIDATE and not (asked or options.group):
            return everything, []
        is_small = n_rows <= self.effort.rows_to_cross_validate
        folds = options.folds if asked or not is_small else PRUNING_FOLDS
        splits = splits_for(self.sample, options, folds, _HELD_OUT_SHARE)
        # Where the search sees only a sample anyway, one on a few more rows is not worth its time.
        is_enough = len(splits) == 1 and self.sample is not self.examples and not asked
        return splits[0] if is_enough else everything, splits

    def _limits(self, growing: TreeOptions, likelihood: Likelihood) -> Limits:
        options, n_rows = self.options, self.examples.n_rows
        usual = _MAX_TESTS if likelihood.is_logistic else _MAX_TESTS_FOR_NUMBERS
        max_tests = min(filter(None, [options.max_conditions or usual, growing.max_depth]))
        max_rules = np.inf if options.max_rules is None else options.max_rules
        max_rules -= len(self.scorecard.points.rules)
        max_size = np.inf if options.max_size is None else options.max_size
        budget = Budget(max_rules, max(max_size - self.scorecard.size_with(1) + 1, 0))
        fewest = min(_FEWEST_ROWS, self.sample.n_rows // FEWEST_ROWS_TO_VALIDATE)
        min_share = max(options.min_rows / n_rows, fewest / self.sample.n_rows)
        growth = replace(_SEED_TREE, max_depth=min(max_tests, _SEED_TREE.max_depth or max_tests))
        return Limits(budget, max_tests, min_share, growth, options.seed)

    def _finished(self, index: int) -> RuleBase:
        path, scorecard = self.path, self.scorecard
        step, likelihood = path.steps[index], scorecard.likelihood(self.examples)
        rules = [Rule("", tuple(map(self.space.condition, rule)), 0) for rule in step.rules[1:]]
        card = Card(rules, step.weights, self.examples.table, likelihood)
        # The prior on a weight counts for less, the less noise there is.
        noise = likelihood.noise(card.scores)
        card.likelihood = replace(likelihood, ridge=likelihood.ridge * noise)
        price = step.price * likelihood.baseline
        for _ in range(2):
            card.place_cuts(self.cuts, self.options.min_rows)
            card.drop_untrue(self.options.min_rows)
            card.fit()
            if not card.prune(price / 2):  # A rule may only have made up for a misplaced cut.
                break
        slope = 1.0
        if likelihood.is_logistic and card.rules and len(path.held_out):
            slope = float(np.clip(path.judge.slope_for(step.scores), *_SLOPES))
        directed = [name for name, each in self.knowledge.directions.items() if each.missing]
        written = whole_rules(card, slope * scorecard.points_per_unit, directed)
        return scorecard.with_rules(written, self.examples, self.aim)

    def _nested(self) -> np.ndarray:
        """Each part of the held-out rows is scored at the step that the other parts choose."""
        path = self.path
        parts = path.folds if path.folds.any() else np.arange(len(path.folds)) % _PARTS
        answers = np.empty(len(parts))
        for part in np.unique(parts):
            inside = parts == part
            answers[inside] = path.answers(path.best(~inside))[inside]
        return answers

    def _estimates(self, scores: np.ndarray) -> list[Estimate]:
        judge = self.path.judge
        if not judge.is_logistic:
            scores = ((scores - judge.targets) * self.scorecard.spread) ** 2
        return estimate(self._judges, self.path.held_out - self._first_judge, scores, self.aim)
