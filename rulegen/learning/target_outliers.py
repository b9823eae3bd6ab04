"""Finding the rows of a regression whose target was mistyped."""

import logging
import math

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.model import Task
from rulegen.options.trees import TreeOptions
from rulegen.trees.layout import Floats
from rulegen.trees.learner import learn_tree
from rulegen.trees.linear import summable
from rulegen.trees.outliers import is_usual, most_outliers

log = logging.getLogger("rulegen")

_FEWEST_ROWS = 30  # A smaller table is often a price list, in which every row is meant.
_MOST_PILOT_ROWS = 20_000  # Among more, only a row far outside the targets' range does harm.
# Leaves of several rows, so that the pilot's errors are not much below those on new rows.
_PILOT = TreeOptions(min_leaf_rows=8, max_leaves=32)
_TAIL_STEPS = 4  # A true tail goes further in about one table of e ** 4, or 55.
_LONGEST_STEP = math.log(50)  # Few values can make any tail look endless.


def without_outlying_targets(examples: Examples) -> Examples:
    """The examples less any whose numeric target is an outlier, which a warning names."""
    target = examples.target
    if target.task is not Task.REGRESSION or examples.n_rows < _FEWEST_ROWS:
        return examples
    usual = is_usual(target.values)
    if usual.all() and examples.n_rows <= _MOST_PILOT_ROWS:
        usual = ~_unlike_similar_rows(examples)
    if not usual.all():
        usual |= _within_tail(target.values, usual)
    if usual.all():
        return examples
    kept, outliers = target.values[usual], target.values[~usual]
    log.warning(
        f"Left out {'the row' if len(outliers) == 1 else f'the {len(outliers)} rows'} where"
        f" {target.name!r} is {' or '.join(f'{each:,.15g}' for each in np.unique(outliers))}, as"
        f" likely mistyped: all the others lie from {kept.min():,.15g} to {kept.max():,.15g}."
    )
    return examples.take(np.flatnonzero(usual))


def _within_tail(targets: Floats, usual: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The targets that a power-law tail, such as that of claims, could well have given."""
    distances = np.abs(targets - np.median(targets))
    tail = np.sort(distances[usual & (distances > 0)])[-max(len(targets) // 20, 4) :]
    if not len(tail):
        return usual
    # Hill's estimator: the mean logarithm of the step from the next greatest to the greatest.
    index = np.log(tail / tail[0]).mean()
    return np.asarray(distances <= tail[-1] * np.exp(min(_TAIL_STEPS * index, _LONGEST_STEP)))


def _unlike_similar_rows(examples: Examples) -> NDArray[np.bool_]:
    """The rows with extreme targets that a small tree, grown on the others, misses wildly.

    A target inside the range is never one: it may only be on the wrong side of a rough cut.
    """
    targets, most = examples.target.values, most_outliers(examples.n_rows)
    low, high = np.sort(targets)[[most, -1 - most]]
    suspects = (targets < low) | (targets > high)
    others = examples.take(np.flatnonzero(~suspects))
    if not suspects.any() or (others.weights is not None and not others.weights.any()):
        return np.zeros_like(suspects)
    pilot = learn_tree(others, _PILOT, None, None)
    tested = {name for node in pilot.nodes if node.condition for name in node.condition.inputs}
    for column in summable(examples.table):
        if column.name in tested:  # An extreme input may explain an extreme target.
            seen = others.table.columns[column.name].values
            suspects &= ~((column.values < np.nanmin(seen)) | (column.values > np.nanmax(seen)))
    return np.asarray(suspects & ~is_usual(targets - pilot.predict(examples.table)))
