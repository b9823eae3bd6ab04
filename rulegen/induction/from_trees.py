"""Rules the classic way: a tree, a rule for each leaf, and perhaps post-pruning rule by rule."""

from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.induction.aims import Aim
from rulegen.induction.classic import Pruned, prune_rules
from rulegen.induction.conversion import tree_to_rules
from rulegen.induction.estimates import Estimate, estimate
from rulegen.induction.finishing import presented, within_budget
from rulegen.induction.results import Study
from rulegen.induction.validation import (
    CLASSIC_SHARE,
    FEWEST_ROWS_TO_VALIDATE,
    PRUNING_FOLDS,
    divide,
    splits_for,
)
from rulegen.model import Task
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.scoring.matching import fired_rules, outcomes
from rulegen.trees.learning import learn_tree

_TEST_SHARE = 0.25
_ONLY_FOR_LISTS = ("objective", "prefer", "size", "max_size")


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
        rules, dropped = self._learned(examples, validation)
        estimates = self._estimates(examples, validation) if explain else []
        return Study(presented(rules, examples), tuple(estimates), dropped=tuple(dropped))

    def _learned(self, examples: Examples, validation: Examples | None) -> Pruned:
        options, growing = self.options, self._growing()
        training = self.aim.weighted(examples)
        if validation is not None:
            validation = self.aim.weighted(validation)
        elif self.pruner == "classic" or growing.needs_validation:
            splits = splits_for(training, options, options.folds, CLASSIC_SHARE)
            if splits and (examples.n_rows >= FEWEST_ROWS_TO_VALIDATE or options.validation_share):
                training, validation = divide(training, splits[-1])
            else:
                validation = training
        folds = None
        if growing.needs_folds:
            folds = splits_for(training, options, options.folds or PRUNING_FOLDS, CLASSIC_SHARE)
        pruned = Pruned(tree_to_rules(learn_tree(training, growing, validation, folds)), [])
        if self.pruner != "none":
            judged_by = "validation" if self.pruner == "classic" else "pessimistic"
            pruned = prune_rules(
                pruned.rule_base,
                training,
                validation,
                judged_by,
                confidence=growing.confidence,  # type: ignore[arg-type]
            )
        longest = options.max_conditions or np.inf
        short = tuple(r for r in pruned.rule_base.rules if r.size - len(r.terms) <= longest)
        rules = replace(pruned.rule_base, rules=short[: options.max_rules])
        if options.min_rows > 1:
            rules = within_budget(rules, examples, options.min_rows)
        return Pruned(rules, pruned.dropped)

    def _growing(self) -> TreeOptions:
        """The budget as limits on the tree, so that little is left to cut from its rules."""
        options, growing = self.options, self.tree_options
        leaves = None if options.max_rules is None else max(options.max_rules, 1)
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
            fired = fired_rules(rules, test.table)
            if rules.task is Task.REGRESSION:
                answers = (outcomes(rules, test.table, fired) - test.target.values) ** 2
            else:
                labels = [test.target.classes.index(rule.outcome) for rule in rules.all_rules]  # type: ignore[arg-type]
                answers = np.array(labels, float)[fired]
            return estimate(test, np.arange(test.n_rows), answers, self.aim)
        return []


def _least(*limits: int | None) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)
