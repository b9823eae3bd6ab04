"""Rules the classic way: a tree, a rule for each leaf, and perhaps post-pruning rule by rule."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.learning.coverage import Coverage
from rulegen.learning.duplicates import find_duplicates
from rulegen.learning.estimates import Estimate, scored
from rulegen.learning.objective import Aim
from rulegen.learning.outcomes import with_best_outcomes
from rulegen.learning.postprocess import presented, with_enough_rows
from rulegen.learning.readability import plainly_written
from rulegen.learning.results import Study
from rulegen.learning.textbook.conversion import tree_to_rules
from rulegen.learning.textbook.post_pruning import Dropped, Pruned, prune_rules
from rulegen.learning.validation import (
    CLASSIC_SHARE,
    FEWEST_ROWS_TO_VALIDATE,
    PRUNING_FOLDS,
    Split,
    divide,
    splits_for,
)
from rulegen.model import RuleBase
from rulegen.options.learning import LearnOptions, TrainingOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.learner import learn_tree

_TEST_SHARE = 0.25
_ONLY_FOR_LISTS = ("objective", "prefer", "size", "max_size")


def held_out(examples: Examples, options: TrainingOptions) -> tuple[Examples, Examples]:
    """The rows to grow on and the rows to prune by. A small table serves whole as both."""
    splits = _splits(examples, options, options.folds)
    return divide(examples, splits[-1]) if splits else (examples, examples)


def pruning_folds(examples: Examples, options: TrainingOptions) -> list[Split]:
    """The trials that choose the price of a leaf. A small table has none, and keeps its tree."""
    usual = None if options.validation_share else PRUNING_FOLDS
    return _splits(examples, options, options.folds or usual)


def _splits(examples: Examples, options: TrainingOptions, folds: int | None) -> list[Split]:
    is_asked = options.validation_share or options.folds
    if examples.n_rows < FEWEST_ROWS_TO_VALIDATE and not is_asked:
        return []
    return splits_for(examples, options, folds, CLASSIC_SHARE)


@dataclass(frozen=True)
class TreeRules:
    pruner: str
    aim: Aim
    options: LearnOptions
    tree_options: TreeOptions

    def study(self, examples: Examples, validation: Examples | None, explain: bool) -> Study:
        """With `explain`, the estimate comes from a second run that never sees a share of rows."""
        if given := [name for name in _ONLY_FOR_LISTS if name in self.options.changed()]:
            raise OptionError(f"{given[0]} needs the list pruner, not {self.pruner}")
        growing = self._growing()
        if self.pruner == "none":
            growing.refuse_idle_confidence()
        is_validated = self.pruner == "classic" or growing.needs_validation or growing.needs_folds
        if validation is not None and not is_validated:
            raise OptionError(
                "validation needs a pruner, or tree_pruning by reduced_error or cost_complexity"
            )
        rules, dropped = self._learned(examples, validation)
        estimates = self._estimates(examples, validation) if explain else []
        return Study(
            presented(Coverage(rules, examples, self.aim)),
            tuple(estimates),
            dropped=_named(dropped, rules),
        )

    def _learned(self, examples: Examples, validation: Examples | None) -> Pruned:
        options, growing = self.options, self._growing()
        training, is_given = self.aim.weighted(examples), validation is not None
        if validation is not None:
            validation = self.aim.weighted(validation)
        elif self.pruner == "classic" or growing.needs_validation:
            training, validation = held_out(training, options)
        folds = pruning_folds(training, options) if growing.needs_folds and not is_given else None
        pruned = Pruned(tree_to_rules(learn_tree(training, growing, validation, folds)), [])
        if self.pruner != "none":
            judging = validation if self.pruner == "classic" else None
            pruned = prune_rules(
                pruned.rule_base, training, judging, growing.confidence, pooled=not is_given
            )
        longest = options.max_conditions or np.inf
        short = tuple(r for r in pruned.rule_base.rules if r.size - len(r.terms) <= longest)
        rules = replace(pruned.rule_base, rules=short[: options.max_rules])
        coverage = Coverage(rules, examples, self.aim)
        if options.min_rows > 1:
            coverage = with_enough_rows(coverage, options.min_rows)
        if self.pruner != "none" and growing.leaves != "linear":
            # Pruning and the budget have moved rows from one rule to another.
            coverage = with_best_outcomes(coverage)
        rules = coverage.rule_base
        if self.pruner != "none":
            rules = plainly_written(rules, examples.table)
        return Pruned(rules, pruned.dropped)

    def _growing(self) -> TreeOptions:
        """The budget as limits on the tree, so that little is left to cut from its rules."""
        options, growing = self.options, self.tree_options
        leaves = None if options.max_rules is None else max(options.max_rules, 1)
        if self.pruner == "pessimistic" and not (growing.preset or growing.tree_pruning):
            # The estimate trusts the training rows, so alone it keeps much of a full tree's noise.
            growing = replace(growing, tree_pruning="cost_complexity")
        return replace(
            growing,
            max_depth=_least(growing.max_depth, options.max_conditions),
            max_leaves=_least(growing.max_leaves, leaves),
            min_leaf_rows=(
                max(growing.min_leaf_rows or 1, options.min_rows)
                if options.min_rows > 1
                else growing.min_leaf_rows
            ),
            leaves="linear" if options.linear else growing.leaves,
        )

    def _estimates(self, examples: Examples, validation: Examples | None) -> list[Estimate]:
        if examples.n_rows < FEWEST_ROWS_TO_VALIDATE:
            return []
        options = replace(self.options, validation_share=None, seed=self.options.seed + 1)
        for split in splits_for(examples, options, None, _TEST_SHARE):
            training, test = divide(examples, split)
            rules = self._learned(training, validation).rule_base
            return scored(rules, find_duplicates(test).merged(test), self.aim)
        return []


def _named(dropped: list[Dropped], rules: RuleBase) -> tuple[Dropped, ...]:
    """Rule by rule, under the final names. The rules that are gone follow as X1, X2 and so on."""
    names = dict.fromkeys([*(rule.name for rule in rules.rules), *(each.rule for each in dropped)])
    places, kept = {name: place for place, name in enumerate(names, 1)}, len(rules.rules)
    return tuple(
        replace(each, rule=f"R{place}" if place <= kept else f"X{place - kept}")
        for each in sorted(dropped, key=lambda each: places[each.rule])
        for place in [places[each.rule]]
    )


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)
