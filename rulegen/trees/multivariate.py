"""Finding a weighted sum of number columns that splits a node better than any one column."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Column
from rulegen.model import Term
from rulegen.trees import linear
from rulegen.trees.layout import Floats

TEST_TERMS = 4
_CLASSES_TRIED = 3
_NEWTON_STEPS = 12
_RIDGE = 1e-3
_MOST_DIGITS = 3


@dataclass(frozen=True)
class Candidate:
    """Terms, each with a fill, and about how many bits it takes to name them."""

    terms: tuple[Term, ...]
    bits: float


def candidate_sums(
    columns: Sequence[Column],
    rows: NDArray[Any],
    cells: Floats,
    is_regression: bool,
    max_terms: int,
) -> Iterator[Candidate]:
    """Directions that separate the heaviest classes from the rest, or along which the mean moves.

    `cells` are the rows' own. Each direction comes with one, two and three digits.
    """
    step = linear.sampling_step(len(rows), len(columns))
    rows, cells = rows[::step], cells[::step]
    weights = cells[:, 1] / cells[:, 1].mean()
    found = linear.design(columns, rows, weights)
    standard = found.standardised
    totals = cells[:, 2:].sum(axis=0)
    tried = 1 if len(totals) <= 2 else _CLASSES_TRIED
    for channel in np.argsort(-totals, kind="stable")[:tried]:
        targets = cells[:, channel + 2] / cells[:, 1]
        chosen = linear.select_terms(standard, targets, weights, max_terms)
        if len(chosen) > 1:
            fit = linear.least_squares if is_regression else _logistic
            yield from _rounded(found, chosen, fit(standard[chosen], targets, weights))


def _logistic(standard: Floats, targets: Floats, weights: Floats) -> Floats:
    """Unlike least squares, logistic regression follows the boundary and not the far rows."""
    columns = np.vstack([standard, np.ones(len(targets))])
    slopes = np.zeros(len(columns))
    for _ in range(_NEWTON_STEPS):
        chances = 0.5 + 0.5 * np.tanh(slopes @ columns / 2)
        curvature = (columns * (weights * chances * (1 - chances))) @ columns.T
        pull = columns @ (weights * (targets - chances)) - _RIDGE * slopes
        change = np.linalg.solve(curvature + _RIDGE * np.eye(len(slopes)), pull)
        slopes += change
        if np.abs(change).max() < 1e-4 * np.abs(slopes).max():
            break
    return slopes[:-1]


def _rounded(found: linear.Design, chosen: list[int], slopes: Floats) -> Iterator[Candidate]:
    """Each coefficient in turn is set to one, since ratios that are short differ by the unit."""
    raw = slopes / found.spreads[chosen]
    seen = set()
    units = raw[[np.abs(raw).argmin(), np.abs(raw).argmax()]]
    for digits in range(1, _MOST_DIGITS + 1):
        for unit in units[units != 0]:
            scaled = raw / math.copysign(unit, raw[0])
            short = tuple(float(f"{value:.{digits}g}") for value in scaled)
            if short not in seen and all(short) and np.isfinite(short).all():
                seen.add(short)
                terms = tuple(
                    Term(value, found.names[index], found.fills[index])
                    for value, index in zip(short, chosen, strict=True)
                )
                bits = math.log2(len(found.names)) + 1 + digits * math.log2(10)
                yield Candidate(terms, bits * (len(terms) - 1))
