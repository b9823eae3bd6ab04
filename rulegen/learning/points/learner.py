"""The scorecard learner from end to end: examples in, rules whose points add up out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table
from rulegen.errors import DataError
from rulegen.learning.binned_sample import draw_sample, followed_by, is_validation_asked
from rulegen.learning.estimates import Estimate, estimate
from rulegen.learning.objective import Aim
from rulegen.learning.points.cut_placement import place_cuts
from rulegen.learning.points.cuts import find_cuts, numbered
from rulegen.learning.points.fitted_rules import FittedRules
from rulegen.learning.points.likelihood import Likelihood
from rulegen.learning.points.price_path import Parsimony, PricePath
from rulegen.learning.points.scorecard import Scorecard
from rulegen.learning.points.search import Limits
from rulegen.learning.points.space import Space
from rulegen.learning.points.stepwise import Budget
from rulegen.learning.points.whole_points import whole_rules
from rulegen.learning.results import Study
from rulegen.learning.tradeoff import Point, Tradeoff
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, PRUNING_FOLDS
from rulegen.model import Direction, Rule, RuleBase
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.binning import bin_table


@dataclass(frozen=True, kw_only=True)
class _Effort:
    """A few dozen rules are chosen as well on a sample; their cuts and points use every row."""

    sample_rows: int
    rows_to_cross_validate: int  # With more, one held-out fifth is steady enough.
    for_classes: Parsimony
    for_numbers: Parsimony


# The gains were set with `benchmarks/accuracy.py`. R squared rises further with size than AUC does,
# since a slope takes many steps, so a number is allowed more conditions and asked for more gain.
_EFFORTS = {
    "brevity": _Effort(
        sample_rows=32_000,
        rows_to_cross_validate=6_000,
        for_classes=Parsimony(
            per_doubling=5e-4, per_condition=1e-4, least_share=6e-4, most_size=80
        ),
        for_numbers=Parsimony(
            per_doubling=45e-4, per_condition=3e-5, least_share=2e-4, most_size=125
        ),
    ),
    "accuracy": _Effort(
        sample_rows=200_000,
        rows_to_cross_validate=20_000,
        for_classes=Parsimony(per_doubling=2e-4, per_condition=0, least_share=2e-4, most_size=250),
        for_numbers=Parsimony(per_doubling=1e-3, per_condition=0, least_share=1e-4, most_size=400),
    ),
}
_MOST_CELLS = 4_000_000  # Each round sums the sample for every rule, so a wide one gets fewer rows.
_MAX_TESTS = 3  # A longer rule is no reason that a person could be given.
_MAX_TESTS_FOR_NUMBERS = 5  # A number gives no reasons, and its interactions run deeper.
_FEWEST_ROWS = 5  # On each side of a rule, unless the table is tiny. Fewer are an anecdote.
_PRUNING_SHARE = 0.5  # Of the search's price. Only what clearly fails on all rows should go.
# A calibration slope beyond these says more about the held-out rows than about the rules.
_SLOPES = (0.25, 4.0)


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
        effort = _EFFORTS[options.prefer]
        ignored = set(map(name_key, options.ignore))  # Pinned rules may read them.
        names = [name for name in examples.table.columns if name_key(name) not in ignored]
        if not names:
            raise DataError("a scorecard needs a column to learn from, and none is left")
        self.sample = sample = draw_sample(
            examples,
            validation,
            options,
            most_rows=effort.sample_rows,
            most_cells=_MOST_CELLS,
            rows_to_cross_validate=effort.rows_to_cross_validate,
        )
        kept, final = sample.examples, sample.final
        table = Table({name: kept.table.columns[name] for name in names}, kept.n_rows)
        self.cuts = find_cuts(table, knowledge.steps, growing.max_bins and growing.max_bins - 1)
        most_bins = 1 + max((len(each.values) for each in self.cuts.values()), default=1)
        binned = bin_table(numbered(table, self.cuts), most_bins)
        self.space = Space(binned, self.cuts, knowledge.directions)
        likelihood = scorecard.likelihood(kept)
        if sample.validation:
            binned = followed_by(binned, numbered(sample.validation.table, self.cuts))
            likelihood = likelihood.followed_by(scorecard.likelihood(sample.validation))
        elif len(sample.splits) == 1 and kept is not examples and not is_validation_asked(options):
            final = sample.splits[0]  # A second search, on a slightly larger sample, adds nothing.
        parsimony = effort.for_classes if likelihood.is_logistic else effort.for_numbers
        limits = self._limits(growing, likelihood)
        self.path = PricePath(
            self.space, binned, likelihood, final, sample.splits, limits, parsimony
        )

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

    def _limits(self, growing: TreeOptions, likelihood: Likelihood) -> Limits:
        options, n_sampled = self.options, self.sample.examples.n_rows
        usual = _MAX_TESTS if likelihood.is_logistic else _MAX_TESTS_FOR_NUMBERS
        max_tests = min(filter(None, [options.max_conditions or usual, growing.max_depth]))
        max_rules = np.inf if options.max_rules is None else options.max_rules
        max_rules -= len(self.scorecard.points.rules)
        max_size = np.inf if options.max_size is None else options.max_size
        budget = Budget(max_rules, max(max_size - self.scorecard.size_with(1) + 1, 0))
        fewest = min(_FEWEST_ROWS, n_sampled // FEWEST_ROWS_TO_VALIDATE)
        min_share = max(options.min_rows / self.examples.n_rows, fewest / n_sampled)
        return Limits(budget, max_tests, min_share, options.seed)

    def _finished(self, index: int) -> RuleBase:
        path, scorecard, min_rows = self.path, self.scorecard, self.options.min_rows
        step, likelihood = path.steps[index], scorecard.likelihood(self.examples)
        rules = [Rule("", tuple(map(self.space.condition, rule)), 0) for rule in step.rules[1:]]
        fitted = FittedRules(rules, step.weights, self.examples.table, likelihood)
        if not likelihood.is_logistic:  # The prior counts for less, the less noise there is.
            ridge = likelihood.ridge * likelihood.noise(fitted.scores)
            fitted.likelihood = replace(likelihood, ridge=ridge)
        place = partial(
            place_cuts, fitted, self.cuts, baseline=likelihood.baseline, min_rows=min_rows
        )
        price = _PRUNING_SHARE * step.price * likelihood.baseline
        place(fitted.conditions)
        dropped = fitted.settle(price, min_rows)
        if place(dropped):  # What went may have held a cut beside it in the wrong place.
            fitted.settle(price, min_rows)
        slope = 1.0
        if likelihood.is_logistic and fitted.rules and len(path.held_out):
            slope = float(np.clip(path.validation.slope_for(step.scores), *_SLOPES))
        directed = [name for name, each in self.knowledge.directions.items() if each.missing]
        written = whole_rules(fitted, slope * scorecard.points_per_unit, directed)
        return scorecard.with_rules(written, self.examples, self.aim)

    def _nested(self) -> np.ndarray:
        """Each part of the held-out rows is scored at the step that the other parts choose."""
        path = self.path
        parts = path.folds if path.folds.any() else np.arange(len(path.folds)) % PRUNING_FOLDS
        answers = np.empty(len(parts))
        for part in np.unique(parts):
            inside = parts == part
            answers[inside] = path.answers(path.best(~inside))[inside]
        return answers

    def _estimates(self, scores: np.ndarray) -> list[Estimate]:
        validation = self.path.validation
        if not validation.is_logistic:
            scores = ((scores - validation.targets) * self.scorecard.spread) ** 2
        examples, rows = self.sample.examples, self.path.held_out
        if self.sample.validation:
            examples, rows = self.sample.validation, rows - examples.n_rows
        return estimate(examples, rows, scores, self.aim)
