"""A rule's formula, steadied by the rest of the table.

Fitted to its own rows alone, a formula runs wild on a new row outside their range. So all rows
count a little towards its slopes, unless its own rows fit far better than one formula for all.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Column, Examples
from rulegen.model import Formula
from rulegen.trees.layout import Floats
from rulegen.trees.linear import (
    design,
    least_squares,
    robust_formula,
    sampling_step,
    short_formula,
    spread,
)
from rulegen.trees.tree import row_weights

_STEADYING_ROWS = 15
_MOST_SAMPLED = 5_000


def steadied_formula(
    examples: Examples, rows: NDArray[Any], names: Sequence[str]
) -> Formula | float:
    """A bounded formula in the named inputs for some rows, of which at least one has weight."""
    columns = [examples.table.columns[name] for name in names]
    rows = rows[row_weights(examples)[rows] > 0]
    return robust_formula(
        lambda places: _fitted(examples, rows[places], columns),
        columns,
        rows,
        examples.target.values[rows],
    )


def _fitted(examples: Examples, rows: NDArray[Any], columns: list[Column]) -> Formula | float:
    weights, targets = row_weights(examples), examples.target.values
    own = rows[:: sampling_step(len(rows), len(columns))]
    every = np.flatnonzero(weights)[:: -(-np.count_nonzero(weights) // _MOST_SAMPLED)]
    whole = design(columns, every, weights[every])
    found = design([examples.table.columns[name] for name in whole.names], own, weights[own])
    overall = whole.values[[whole.names.index(name) for name in found.names]]
    parts = [(found.values, targets[own], weights[own]), (overall, targets[every], weights[every])]
    own_error, overall_error = (_fit_error(*part) for part in parts)
    share = _STEADYING_ROWS * own_error / max(overall_error, own_error, 1e-300) / len(every)
    # Moved onto the rule's own means, the other rows bear on its slopes alone.
    values = np.hstack([found.values, _centred(overall, weights[every]) + found.means[:, None]])
    mean = np.average(targets[own], weights=weights[own])
    both = np.concatenate([targets[own], _centred(targets[every], weights[every]) + mean])
    counted = np.concatenate([weights[own], share * weights[every]])
    return short_formula(replace(found, values=values), list(range(len(values))), both, counted)


def _fit_error(values: Floats, targets: Floats, weights: Floats) -> float:
    """The mean squared error of a least-squares fit, raised for the rows that its terms use up."""
    centred = _centred(values, weights)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    error = spread(targets - least_squares(centred, targets, weights) @ centred, weights) ** 2
    return error * len(targets) / max(len(targets) - len(values), 1)


def _centred(values: Floats, weights: Floats) -> Floats:
    return values - np.average(values, axis=-1, weights=weights, keepdims=True)
