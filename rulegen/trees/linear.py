"""Linear fits on a table's columns with short coefficients, for leaves and multivariate tests."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Column, Table
from rulegen.model import Formula, Kind, Rule, Term
from rulegen.model.validation import unguarded_inputs
from rulegen.scoring.evaluator import formula_values
from rulegen.trees.layout import Floats
from rulegen.trees.least_squares import sparse_fit
from rulegen.trees.outliers import is_usual, usual_range
from rulegen.trees.thresholds import short_number

LEAF_TERMS = 8
_MOST_CELLS = 2_000_000  # A fit samples the rows beyond this, but never below the next figure.
_FEWEST_SAMPLED = 2_000
_MOST_SCREENED = 40
_ROUNDING = 0.01  # Of the residual's spread, for each rounded figure.
_LARGEST = 1e150
_NEGLIGIBLE = 1e-3  # Of the targets' range: the errors of an exact fit are only its rounding.
_BOUND_DIGITS = 1.7  # A bound moves by at most a fiftieth of the range.


@dataclass(frozen=True)
class Design:
    """Number columns on some rows with their gaps filled: `values`, shape (columns, rows)."""

    names: list[str]
    values: Floats
    fills: list[float]
    means: Floats
    spreads: Floats

    @property
    def standardised(self) -> Floats:
        return (self.values - self.means[:, None]) / self.spreads[:, None]


def summable(table: Table) -> list[Column]:
    """The columns that a sum may use."""
    return [each for each in table.columns.values() if each.kind is Kind.NUMBER and each.ordered]


def sampling_step(n_rows: int, n_columns: int) -> int:
    """Fit on every so-manyth row."""
    return -(-n_rows // max(_MOST_CELLS // max(n_columns, 1), _FEWEST_SAMPLED)) or 1


def design(columns: Sequence[Column], rows: NDArray[Any], weights: Floats) -> Design:
    """Leaves out columns that are constant on these rows, or too large to square.

    An outlier is moved to the end of its column's usual range, or it alone would set the slope.
    """
    values = np.array([each.values[rows] for each in columns]).reshape(len(columns), len(rows))
    for line in values:
        np.clip(line, *usual_range(line), out=line)
    gaps = np.isnan(values)
    values[gaps] = 0.0
    values[np.abs(values).max(axis=1) > _LARGEST] = 0.0
    known = np.maximum(~gaps @ weights, 1e-300)
    means = values @ weights / known
    spreads = np.sqrt(np.where(gaps, 0.0, values - means[:, None]) ** 2 @ weights / known)
    kept = np.flatnonzero(spreads > 1e-12 * np.abs(means))
    fills = [short_number(means[index], 0.05 * spreads[index]) for index in kept]
    values = np.where(gaps[kept], np.array(fills)[:, None], values[kept])
    names = [columns[index].name for index in kept.tolist()]
    return Design(names, values, fills, values @ weights / weights.sum(), spreads[kept])


def select_terms(standard: Floats, targets: Floats, weights: Floats, max_terms: int) -> list[int]:
    """The columns whose terms save more squared error than the best of them would by chance."""
    size, weights = len(targets), weights / weights.mean()
    centred = targets - np.average(targets, weights=weights)
    correlations = np.abs(standard @ (weights * centred))
    screened = np.argsort(-correlations, kind="stable")[: max(_MOST_SCREENED, max_terms)]
    inputs, price = standard[screened].T, 1e-12 * float(weights @ centred**2)
    intercept, slopes = sparse_fit(inputs, centred, weights, price, 0.0)
    noise = float(weights @ (centred - intercept - inputs @ slopes) ** 2)
    noise /= max(size - int(np.count_nonzero(slopes)) - 1, 1)
    price += noise * math.log(size * max(len(standard), 1))
    _, slopes = sparse_fit(inputs, centred, weights, price)
    largest = np.argsort(-np.abs(slopes), kind="stable")[: min(max_terms, np.count_nonzero(slopes))]
    return sorted(screened[largest].tolist())


def least_squares(standard: Floats, targets: Floats, weights: Floats) -> Floats:
    """The slopes of a weighted fit on centred columns."""
    weighted = standard * weights
    centred = targets - np.average(targets, weights=weights)
    return np.asarray(np.linalg.lstsq(weighted @ standard.T, weighted @ centred, rcond=None)[0])


def fit_formula(
    columns: Sequence[Column],
    rows: NDArray[Any],
    targets: Floats,
    weights: Floats | None = None,
    max_terms: int = LEAF_TERMS,
) -> Formula | float:
    """A short, bounded linear formula for some rows, or their mean if no term pays.

    `columns` come from `summable`. `targets` and `weights` are those of `rows`, of which there is
    at least one with weight. Every term has a fill; `without_needless_fills` removes the idle ones.

    >>> from rulegen.model import Input
    >>> x = Column(Input("x", Kind.NUMBER), np.arange(9.0), ordered=True)
    >>> from rulegen.formats.dsl import outcome_text
    >>> outcome_text(fit_formula([x], np.arange(9), 1 + 2.5 * x.values))
    'MIN(MAX(1 + 2.5 * FILL(x, 4), 1), 21)'
    """
    counted = np.ones(len(rows)) if weights is None else weights
    weighty = np.flatnonzero(counted)

    def fit(places: NDArray[Any]) -> Formula | float:
        sampled = weighty[places][:: sampling_step(len(places), len(columns))]
        found = design(columns, rows[sampled], counted[sampled])
        chosen = select_terms(found.standardised, targets[sampled], counted[sampled], max_terms)
        return short_formula(found, chosen, targets[sampled], counted[sampled])

    return robust_formula(fit, columns, rows[weighty], targets[weighty])


def robust_formula(
    fit: Callable[[NDArray[Any]], Formula | float],
    columns: Sequence[Column],
    rows: NDArray[Any],
    targets: Floats,
) -> Formula | float:
    """A formula fitted without the rows that it misses wildly, and bounded by the others' targets.

    `fit` takes places in `rows`, and `targets` are those of `rows`.
    """
    formula = fit(np.arange(len(rows)))
    if not isinstance(formula, Formula):
        return formula
    table = Table({each.name: each for each in columns}, len(columns[0].values))
    errors = targets - formula_values(formula, table, rows)
    usual = is_usual(errors) | (np.abs(errors) <= _NEGLIGIBLE * np.ptp(targets))
    if usual.any() and not usual.all():
        formula, targets = fit(np.flatnonzero(usual)), targets[usual]
    if not isinstance(formula, Formula) or formula.sum is None:
        return formula
    low, high = _rounded_outwards(float(targets.min()), float(targets.max()))
    return Formula.linear(formula.sum.intercept, formula.terms, low, high)


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Round numbers just around a range, which cross zero only if it does.

    >>> _rounded_outwards(41_873.2, 421_009.5), _rounded_outwards(0.0, 0.3)
    ((41000.0, 422000.0), (0.0, 0.3))
    """
    if low == high:
        return low, high
    step = Fraction(10) ** math.floor(math.log10(high - low) - _BOUND_DIGITS)
    first, last = (Fraction(repr(end)) / step for end in (low, high))
    return float(math.floor(first) * step), float(math.ceil(last) * step)


def short_formula(
    found: Design, chosen: list[int], targets: Floats, weights: Floats
) -> Formula | float:
    """The least-squares formula on the chosen columns, with no more digits than it deserves."""
    standard = found.standardised
    fitted = least_squares(standard[chosen], targets, weights) @ standard[chosen] if chosen else 0.0
    tolerance = _ROUNDING * spread(targets - fitted, weights) + 1e-12 * spread(targets, weights)
    terms, rest = [], targets
    for place, index in enumerate(chosen):
        # The later terms are fitted again, and so absorb what rounding this one leaves.
        slope = least_squares(standard[chosen[place:]], rest, weights)[0] / found.spreads[index]
        if coefficient := short_number(slope, tolerance / found.spreads[index]):
            terms.append(Term(coefficient, found.names[index], found.fills[index]))
            rest = rest - coefficient * found.values[index]
    intercept = short_mean(float(np.average(rest, weights=weights)), tolerance / _ROUNDING)
    return Formula.linear(intercept, tuple(terms)) if terms else intercept


def short_mean(mean: float, scatter: float) -> float:
    """A mean with no more digits than the spread about it deserves.

    >>> short_mean(22.53281, 9.2)
    22.5
    """
    return short_number(mean, _ROUNDING * scatter + 8 * math.ulp(mean))


def without_needless_fills(rule: Rule) -> Rule:
    """The rule with no fill, in its formula, for an input that its conditions guarantee."""
    if rule.formula is None:
        return rule
    bare = tuple(replace(term, fill=None) for term in rule.terms)
    exposed = unguarded_inputs(replace(rule, outcome=rule.formula.with_terms(bare)))
    pairs = zip(rule.terms, bare, strict=True)
    terms = tuple(filled if filled.input in exposed else plain for filled, plain in pairs)
    return replace(rule, outcome=rule.formula.with_terms(terms))


def spread(values: Floats, weights: Floats) -> float:
    """The weighted standard deviation."""
    centred = values - np.average(values, weights=weights)
    return math.sqrt(np.average(centred * centred, weights=weights))
