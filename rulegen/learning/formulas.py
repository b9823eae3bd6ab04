"""A rule's formula, steadied by the rest of the table.

Fitted to its own rows alone, a formula runs wild on a new row outside their range. So all rows
count a little towards its slopes, unless its own rows fit far better than one formula for all.
"""

import math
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
    robust_formula,
    sampling_step,
    short_formula,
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
    ours = _scatter(found.values, targets[own], weights[own])
    others = _scatter(overall, targets[every], weights[every])
    own_error, overall_error = _fit_error(ours, len(own)), _fit_error(others, len(every))
    share = _STEADYING_ROWS * own_error / max(overall_error, own_error, 1e-300)
    # Moved onto the rule's own means, the other rows bear on its slopes alone.
    steadying = np.hstack([others, -others])
    values = np.hstack([found.values, steadying[:-1] + found.means[:, None]])
    both = np.r_[targets[own], steadying[-1] + np.average(targets[own], weights=weights[own])]
    size = steadying.shape[1]
    counted = np.r_[weights[own], np.full(size, share * weights[every].mean() / size)]
    return short_formula(replace(found, values=values), list(range(len(values))), both, counted)


def _scatter(values: Floats, targets: Floats, weights: Floats) -> Floats:
    """A few rows that stand for many in least squares: their mean products are the covariances.

    The shape is (inputs and then the target, at most as many rows).
    """
    lines, shares = np.vstack([values, targets]), weights / weights.sum()
    lines -= np.einsum("ij,j", lines, shares)[:, None]
    root = np.linalg.qr((lines * np.sqrt(shares)).T, "r")
    return np.asarray(root.T * math.sqrt(len(root)))


def _fit_error(scatter: Floats, n_rows: int) -> float:
    """The mean squared error of a least-squares fit, raised for the rows that its terms use up."""
    inputs, targets = scatter[:-1], scatter[-1]
    inputs = inputs / np.maximum(np.abs(inputs).max(axis=1, keepdims=True), 1e-300)
    errors = targets - np.linalg.lstsq(inputs.T, targets)[0] @ inputs
    return float(np.square(errors).mean()) * n_rows / max(n_rows - len(inputs), 1)
