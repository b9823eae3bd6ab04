"""From examples to rules, by whichever pruner the options ask for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulegen.data.table import Examples
from rulegen.errors import OptionError
from rulegen.learning.advice import advice
from rulegen.learning.from_trees import TreeRules
from rulegen.learning.objective import Aim
from rulegen.learning.results import Study
from rulegen.learning.search.pruner import ListLearner
from rulegen.learning.target_outliers import without_outlying_targets
from rulegen.model.categories import with_named_categories
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.learner import refuse_huge_target

# The search reshapes every test and outcome, so what other tree options ask of them would be lost.
_FOR_SEED_TREES = frozenset(
    (
        "preset",
        "criterion",
        "cut_penalty",
        "set_penalty",
        "max_bins",
        "max_depth",
        "max_leaves",
        "min_leaf_rows",
        "min_split_rows",
    )
)


def learn_rules(
    examples: Examples,
    options: LearnOptions,
    tree_options: TreeOptions,
    validation: Examples | None = None,
    explain: bool = False,
) -> Study:
    """Learn a rule base. With `explain`, also estimate its score and the trade-off."""
    refuse_huge_target(examples.target)
    examples = without_outlying_targets(examples)
    validation = validation and without_outlying_targets(validation)
    aim = Aim.of(examples, options)
    asked = tree_options.changed()
    pruner = options.pruner or _usual_pruner(asked)
    if pruner != "list":
        found = TreeRules(pruner, aim, options, tree_options).study(examples, validation, explain)
    elif unused := [name for name in asked if name not in _FOR_SEED_TREES]:
        raise OptionError(f"{unused[0]} needs the classic or pessimistic pruner, or none")
    else:
        found = ListLearner(examples, validation, aim, options, tree_options).study(explain)
    every = {name: column.categories for name, column in examples.table.columns.items()}
    rules = with_named_categories(found.rules, every)
    if aim.positive is not None:
        rules = replace(rules, positive=examples.target.classes[aim.positive])
    return replace(found, rules=rules, notes=tuple(advice(rules, examples, aim)))


def _usual_pruner(asked: Mapping[str, Any]) -> str:
    """The list pruner, unless the user has asked for a kind of tree that it would not keep."""
    if "preset" in asked or "tree_pruning" in asked:
        return "none"
    return "list" if asked.keys() <= _FOR_SEED_TREES else "pessimistic"
