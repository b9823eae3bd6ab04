"""Examples in the form that the kernels work on: binned, augmented, scaled and indexed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import LABELS, NUMBERS, RISK, Columns, Goal, Integers
from rulegen.learning.search.augmentation import augmented, count_copies
from rulegen.learning.search.constants import Augmentation
from rulegen.learning.validation import Split
from rulegen.model import Task
from rulegen.trees.binning import Binned
from rulegen.trees.bitsets import index_bins
from rulegen.trees.layout import Floats
from rulegen.trees.linear import design, summable
from rulegen.trees.tree import row_weights


@dataclass(frozen=True)
class Problem:
    """Rows run through the real ones first, then through each noisy copy of them.

    `tree_weights` is None if all rows count alike. `formula_inputs` names the design's columns.
    """

    binned: Binned
    goal: Goal
    columns: Columns
    n_real: int
    copies: int
    real_share: float
    tree_weights: Floats | None
    formula_inputs: tuple[str, ...]

    def with_copies(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask of real rows, extended to their copies."""
        return np.tile(mask, 1 + self.copies)

    def without_copies(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """A mask of real rows, extended with none of the copies."""
        return np.concatenate([mask, np.zeros(self.n_real * self.copies, np.bool_)])


def make_problem(
    examples: Examples,
    binned: Binned,
    aim: Aim,
    augmentation: Augmentation,
    splits: Sequence[Split],
) -> Problem:
    """`binned` holds the same rows as `examples`."""
    copies = count_copies(binned, augmentation)
    real_share = augmentation.real_share if copies else 1.0
    goal, formula_inputs = _goal(examples, aim)
    tree_weights = goal.weights * aim.stakes[goal.classes] if goal.kind == LABELS else goal.weights
    tree_weights = tree_weights / (tree_weights.mean() or 1)
    is_even = tree_weights.max() <= constants.EVEN_WEIGHTS * tree_weights.min()
    if copies:
        binned = augmented(binned, augmentation, target_strata(goal), splits)
        shares = np.r_[real_share, np.full(copies, (1 - real_share) / copies)]
        tree_weights = np.tile(tree_weights, 1 + copies)
        goal = goal._replace(
            classes=np.tile(goal.classes, 1 + copies),
            numbers=np.tile(goal.numbers, 1 + copies),
            weights=np.outer(shares, goal.weights).ravel(),
            design=np.tile(goal.design, (1 + copies, 1)),
        )
    directions = [bins.column.input.monotone or (0, 0) for bins in binned.bins]
    rising, missing = np.array(directions, np.int32).reshape(-1, 2).T.copy()
    return Problem(
        binned,
        goal._replace(rising_label=aim.rising_class or 0),
        Columns(*index_bins(binned), binned.prices, rising, missing, bool(rising.any())),
        examples.n_rows,
        copies,
        real_share,
        None if is_even else tree_weights,
        formula_inputs,
    )


def target_strata(goal: Goal) -> Integers:
    """Each row's class or, in a regression, which fifth of the targets it is in."""
    if goal.kind != NUMBERS:
        return goal.classes
    ranks = np.searchsorted(np.sort(goal.numbers), goal.numbers)
    return (ranks * constants.TARGET_STRATA // len(ranks)).astype(np.int32)


def _goal(examples: Examples, aim: Aim) -> tuple[Goal, tuple[str, ...]]:
    target, n_rows = examples.target, examples.n_rows
    weights = row_weights(examples)
    blank = Goal(
        LABELS,
        np.empty(0, np.int32),
        np.empty(0),
        weights / weights.mean(),
        np.empty((0, 0)),
        np.empty((n_rows, 0)),
    )
    if target.task is Task.REGRESSION:
        scaled = target.values / (np.abs(target.values).max() or 1.0)
        numbers = (scaled - scaled.mean()) / (scaled.std() or 1.0)
        goal = blank._replace(kind=NUMBERS, numbers=numbers)
        return _with_design(goal, examples) if aim.linear else (goal, ())
    if aim.positive is not None:
        classes = (target.values == aim.positive).astype(np.int32)
        return blank._replace(kind=RISK, classes=classes, costs=np.zeros((2, 2))), ()
    # One unit of loss is one mistake on a usual row, and a right answer loses nothing.
    regrets = aim.costs - aim.costs.min(axis=1, keepdims=True)
    unit = np.average(aim.stakes[target.values], weights=blank.weights) or 1.0
    return blank._replace(classes=np.array(target.values, np.int32), costs=regrets / unit), ()


def _with_design(goal: Goal, examples: Examples) -> tuple[Goal, tuple[str, ...]]:
    """Offer formulas the number columns, or those of many that follow the target most closely."""
    found = design(summable(examples.table), np.arange(examples.n_rows), goal.weights)
    standard = found.standardised
    closeness = np.abs(np.einsum("ij,j", standard, goal.weights * goal.numbers))
    kept = np.sort(np.argsort(-closeness, kind="stable")[: constants.MOST_FORMULA_INPUTS])
    names = tuple(found.names[index] for index in kept)
    return goal._replace(design=np.ascontiguousarray(standard[kept].T)), names
