"""Sparse linear fits: a term enters only if it saves more squared error than its price."""

import numpy as np

from rulegen.trees.jit import helper, lean_kernel, read_only
from rulegen.trees.layout import Floats

# Rows' worth of pull towards zero on the coefficient of a standardised input. It keeps a fit
# on few rows, or on a narrow slice of an input, from running wild on new ones.
RIDGE = 0.1
_ROWS_PER_TERM = 4


@helper
def add_row(moments: Floats, inputs: Floats, target: float, weight: float) -> None:
    """Add to the upper triangle of the products of (1, inputs, target), shape (inputs + 2,) * 2."""
    last = len(inputs) + 1
    moments[0, 0] += weight
    moments[0, last] += weight * target
    moments[last, last] += weight * target * target
    for index in range(len(inputs)):
        weighted, line = weight * inputs[index], moments[index + 1]
        moments[0, index + 1] += weighted
        for other in range(len(inputs)):
            line[other + 1] += weighted * inputs[other]
        line[last] += weighted * target


@helper
def choose_terms(moments: Floats, price: float, ridge: float, fitted: Floats) -> None:
    """Stepwise least squares. Consumes `moments`; writes the intercept, then each coefficient."""
    last, weight = len(moments) - 1, moments[0, 0]
    for row in range(last):
        fitted[row] = 0.0
        moments[row, row] += ridge if row else 0.0
        for column in range(row + 1, last + 1):
            moments[column, row] = moments[row, column]
    if weight <= 0:
        return
    _sweep(moments, 0)
    terms = 0
    for _ in range(3 * last):
        best, chosen = 0.0, 0
        for term in range(1, last):
            # Sweeping leaves a negative diagonal, so one ratio prices adding and dropping.
            pivot = moments[term, term]
            worth = moments[term, last] ** 2 / pivot + (price if pivot < 0 else -price)
            has_room = pivot > 1e-9 * weight and weight >= _ROWS_PER_TERM * (terms + 1)
            if (pivot < 0 or has_room) and worth > best:
                best, chosen = worth, term
        if not chosen:
            break
        fitted[chosen] = 1.0 - fitted[chosen]
        terms += 1 if fitted[chosen] else -1
        _sweep(moments, chosen)
    fitted[0] = 1.0
    for row in range(last):
        fitted[row] *= moments[row, last]


@helper
def _sweep(moments: Floats, term: int) -> None:
    """Take a term into the fit, or out of it again."""
    pivot, through = moments[term, term], moments[term]
    for row in range(len(moments)):
        if row != term:
            line = moments[row]
            factor = line[term] / pivot
            for column in range(len(line)):
                line[column] -= factor * through[column]
            line[term] = factor if pivot > 0 else -factor
    for column in range(len(through)):
        through[column] /= abs(pivot)
    through[term] = -1 / pivot


@lean_kernel
def _fit_rows(
    inputs: Floats,
    targets: Floats,
    weights: Floats,
    price: float,
    ridge: float,
    moments: Floats,
    fitted: Floats,
) -> None:
    for row in range(len(targets)):
        add_row(moments, inputs[row], targets[row], weights[row])
    choose_terms(moments, price, ridge, fitted)


def sparse_fit(
    inputs: Floats, targets: Floats, weights: Floats, price: float, ridge: float = RIDGE
) -> tuple[float, Floats]:
    """The intercept and the coefficients, most of them zero, for standardised inputs with no gaps.

    `inputs` has shape (rows, columns), and `price` is in units of weighted squared error.

    >>> x = np.array([[n % 5, n % 3] for n in range(30)], float)
    >>> intercept, slopes = sparse_fit(x, 1 + 2 * x[:, 0], np.ones(30), price=0.1, ridge=0.0)
    >>> round(intercept, 6), slopes.round(6).tolist()
    (1.0, [2.0, 0.0])
    """
    size = inputs.shape[1] + 2
    fitted = np.zeros(size - 1)
    inputs, targets, weights = (read_only(each, np.float64) for each in (inputs, targets, weights))
    _fit_rows(inputs, targets, weights, float(price), float(ridge), np.zeros((size, size)), fitted)
    return float(fitted[0]), fitted[1:] + 0.0
