"""A sample of a large table that keeps its rare classes, with weights that undo the bias."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.model import Task
from rulegen.trees.layout import Floats

_EVEN_SHARE = 0.25
# Any number. Without it, a column that was made up with the same seed would pick the sample.
_SALT = 7_919


def sampling_rates(class_rows: NDArray[Any], most_rows: int) -> Floats:
    """The share of each class to keep, for about `most_rows` in all.

    A quarter of the sample is shared evenly among the classes, and the rest by their size.

    >>> sampling_rates(np.array([999_900, 100]), 10_000).round(4).tolist()
    [0.0088, 1.0]
    """
    rows = np.maximum(class_rows, 1)
    shares = (1 - _EVEN_SHARE) * rows / rows.sum() + _EVEN_SHARE / len(rows)
    return np.minimum(most_rows * shares / rows, 1.0)


def sample(examples: Examples, most_rows: int, seed: int) -> Examples:
    """The examples themselves if they are few enough."""
    if examples.n_rows <= most_rows:
        return examples
    target = examples.target
    is_regression = target.task is Task.REGRESSION
    classes = np.zeros(examples.n_rows, np.uint8) if is_regression else target.values
    rates = sampling_rates(np.bincount(classes), most_rows).astype(np.float32)
    draws = np.random.default_rng([seed, _SALT]).random(examples.n_rows, np.float32)
    rows = np.flatnonzero(draws < rates[classes])
    kept = examples.take(rows)
    weights = 1.0 / rates[classes[rows]].astype(np.float64)
    return replace(kept, weights=weights if kept.weights is None else weights * kept.weights)
