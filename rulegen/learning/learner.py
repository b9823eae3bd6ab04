"""From examples to rules, by whichever pruner the options ask for."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rulegen.data.table import Examples
from rulegen.errors import DataError, OptionError
from rulegen.learning.advice import advice, scorecard_hint, unused_actions
from rulegen.learning.duplicates import Duplicates, find_duplicates
from rulegen.learning.estimates import scored
from rulegen.learning.first_run import compile_on_two_cores
from rulegen.learning.knowledge import (
    directions_in,
    from_steps,
    in_steps,
    steps_in,
    with_directions,
    without_directions,
)
from rulegen.learning.objective import Aim
from rulegen.learning.postprocess import recounted
from rulegen.learning.results import Study
from rulegen.learning.search.learner import ListLearner
from rulegen.learning.target_outliers import without_outlying_targets
from rulegen.model.categories import with_named_categories
from rulegen.model.monotone import with_monotone_risks
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.progress import progress
from rulegen.scoring.counts import recount
from rulegen.trees.learner import refuse_huge_target
lazy from rulegen.learning.actions import with_actions
lazy from rulegen.learning.operating_point import OperatingPoint
lazy from rulegen.learning.points.learner import Knowledge, PointsLearner
lazy from rulegen.learning.points.scorecard import Scorecard
lazy from rulegen.learning.textbook.tree_rules import TreeRules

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
_PRUNED = {
    "classic": "each pruned on validation rows",
    "pessimistic": "each pruned by a pessimistic estimate",
    "none": "one for each leaf",
}


def learn_rules(
    examples: Examples,
    options: LearnOptions,
    tree_options: TreeOptions,
    validation: Examples | None = None,
    explain: bool = False,
    scorecard: Scorecard | None = None,
) -> Study:
    """Learn a rule base. With `explain`, also estimate its score and the trade-off.

    In the points style, the rules join those of any `scorecard`.
    """
    refuse_huge_target(examples.target)
    examples = without_outlying_targets(examples)
    validation = validation and without_outlying_targets(validation)
    examples = with_directions(examples, options)
    learn = partial(_decided, options=options, growing=tree_options, validation=validation)
    found = learn(examples, explain=explain, scorecard=scorecard)
    if not (explain and found.estimates and directions_in(examples.table)):
        return found
    aim = Aim.of(examples, options)
    is_for_labels = aim.positive is None
    free = replace(options, monotone={}, positive=None if is_for_labels else options.positive)
    try:
        other = learn(without_directions(examples), options=free, explain=True, scorecard=scorecard)
    except DataError:  # Directions can be what brings an operating point within reach.
        return found
    return replace(found, unconstrained=next(iter(other.estimates), None))


def _decided(
    examples: Examples,
    options: LearnOptions,
    growing: TreeOptions,
    validation: Examples | None,
    explain: bool,
    scorecard: Scorecard | None,
) -> Study:
    """The rules with the outcomes that were asked for: classes, actions or flags."""
    aim = Aim.of(examples, options)
    if options.has_operating_point:
        assert aim.positive is not None
        positive, steps = examples.target.classes[aim.positive], steps_in(examples, options)
        found = OperatingPoint(examples, validation, options, positive, steps).study(
            lambda rows, asked: _study(rows, asked, growing, None, False, scorecard)
        )
        rules = found.rules if scorecard else replace(found.rules, inputs=found.rules.used_inputs)
        return replace(found, rules=with_monotone_risks(recount(rules, examples)))
    if options.actions and options.max_rules and options.style == "list":
        options = replace(options, max_rules=options.max_rules - 1)  # Room for the guard.
    found = _study(examples, options, growing, validation, explain, scorecard)
    if not options.actions:
        return found
    rules = recounted(with_actions(found.rules, options.actions, examples), examples, aim)
    return replace(
        found, rules=rules, notes=(*found.notes, *unused_actions(rules, options.actions))
    )


def _study(
    examples: Examples,
    options: LearnOptions,
    tree_options: TreeOptions,
    validation: Examples | None,
    explain: bool,
    scorecard: Scorecard | None,
) -> Study:
    aim = Aim.of(examples, options)
    asked = tree_options.changed()
    directions, steps = directions_in(examples.table), steps_in(examples, options)
    usual, cause = _usual_pruner(asked)
    pruner = options.pruner or usual
    duplicates = find_duplicates(examples)
    cases = examples if pruner == "none" else duplicates.merged(examples)
    if directions or steps:
        _refuse_for_knowledge("monotone" if directions else "step", options, pruner, cause)
    if options.style == "points":
        _refuse_for_points(options, asked)
        scorecard = scorecard or Scorecard.new(cases, aim)
        learner = PointsLearner(
            cases, validation, aim, options, tree_options, Knowledge(directions, steps), scorecard
        )
        found = learner.study(explain)
    elif pruner != "list":
        with progress("Growing and pruning"):
            found = TreeRules(pruner, aim, options, tree_options).study(cases, validation, explain)
        cause = "pruner" if options.pruner else cause
        method = f"Because of {cause}=, these are a tree's rules, {_PRUNED[pruner]}"
        found = replace(found, method=f"{method}; the default search did not run.")
    elif unused := [name for name in asked if name not in _FOR_SEED_TREES]:
        raise OptionError(f"{unused[0]} needs the classic or pessimistic pruner, or none")
    else:
        stepped = in_steps(cases, steps), validation and in_steps(validation, steps)
        compile_on_two_cores()
        found = ListLearner(*stepped, aim, options, tree_options).study(explain)
        found = replace(found, rules=from_steps(found.rules, steps))
    every = {name: column.categories for name, column in examples.table.columns.items()}
    rules = with_named_categories(found.rules, every)
    if (positive := aim.rising_class if aim.positive is None else aim.positive) is not None:
        rules = replace(rules, positive=examples.target.classes[positive])
    if cases is not examples or directions or steps:
        rules = recounted(rules, examples, aim)
    is_divided = bool(validation or options.group or options.time)
    found = _with_note_on(duplicates, replace(found, rules=rules), examples.n_rows, is_divided)
    found = _beside_fit(found, cases, aim, may_lower=not (validation or options.time))
    if options.style == "list" and found.estimates:
        found = replace(found, hint=scorecard_hint(found.estimates[-1], examples))
    return replace(found, notes=(*found.notes, *advice(rules, examples, aim)))


def _refuse_for_knowledge(name: str, options: LearnOptions, pruner: str, cause: str | None) -> None:
    if options.style == "list" and (options.linear or pruner != "list"):
        other = "linear" if options.linear else "pruner" if options.pruner else cause
        raise OptionError(f"{name} is for scorecards and default lists, and not with {other}")


def _refuse_for_points(options: LearnOptions, asked: Mapping[str, Any]) -> None:
    for_lists = options.changed().keys() & {"pruner", "linear"}
    if name := min(for_lists | (asked.keys() - {"max_bins", "max_depth"}), default=None):
        raise OptionError(f"{name} is for lists, and does not apply to the points style")


def _with_note_on(duplicates: Duplicates, found: Study, n_rows: int, is_divided: bool) -> Study:
    """A user who has divided the rows has settled any doubt about what new rows are like."""
    note = duplicates.note(n_rows)
    if note is None or (is_divided and (duplicates.are_ambiguous or duplicates.situations)):
        return found
    if duplicates.are_ambiguous:
        why = "it would depend on whether the repeated rows are copies"
        found = replace(found, estimates=(), no_estimate=why)
    return replace(found, notes=(note,))


def _beside_fit(found: Study, examples: Examples, aim: Aim, may_lower: bool) -> Study:
    """The estimates come from other lists than the one written, so its own score is set by them.

    Unless `may_lower`, the held-out rows are of another time or source, and may well be easier.
    """
    if not found.estimates:
        return found
    fits = scored(found.rules, examples, aim)
    estimates = [replace(e, fit=fit.score) for e, fit in zip(found.estimates, fits, strict=True)]
    chief, notes = estimates[0], list(found.notes)
    fit, score = chief.figure(fits[0].score), chief.figure(chief.score)
    if chief.exceeds_fit and may_lower:
        estimates = [replace(each, fit=each.score) for each in fits]
        notes.append(
            f"the rules score {fit} on their own rows, where lists learned in validation scored "
            f"{score}, so the estimate is their own score; another seed= may find better rules"
        )
    elif chief.is_overfitted:
        notes.append(
            f"the rules score {fit} on their own rows but {score} on others, "
            "so the counts and probabilities in them are too good"
        )
    return replace(found, estimates=tuple(estimates), notes=tuple(notes))


def _usual_pruner(asked: Mapping[str, Any]) -> tuple[str, str | None]:
    """The list pruner or, with the option's name, one that keeps the kind of tree asked for."""
    for name in ("preset", "tree_pruning"):
        if name in asked:
            return "none", name
    cause = next((name for name in asked if name not in _FOR_SEED_TREES), None)
    return "pessimistic" if cause else "list", cause
