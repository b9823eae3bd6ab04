"""The best test of all, read off a histogram of what each row gains from a rule."""

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search.layout import (
    ABOVE,
    AMONG,
    AT_MOST,
    BOUND,
    COLUMN,
    FORM,
    MOST_SET_VALUES,
    NOT_AMONG,
    OR_MISSING,
    VALUES,
    Columns,
    Integers,
)
from rulegen.trees.jit import helper

Gains = NDArray[np.float32]

# Each value of a set after the first costs this much of a test: it is read, and it fits noise.
VALUE_PRICE = 0.3


@helper
def price_of_test(columns: Columns, test: Integers) -> float:
    more_values = max(test[BOUND] - 1, 0) if test[FORM] >= AMONG else 0
    return columns.prices[test[COLUMN]] + VALUE_PRICE * more_values


@helper
def copy_test(source: Integers, target: Integers) -> None:
    for field in range(len(source)):
        target[field] = source[field]


@helper
def best_test(
    columns: Columns, gains: Gains, total: float, price: float, floor: float, trials: Integers
) -> float:
    """The most that a test keeps of the gains, less its price, or `floor` if that is more.

    `total` is the gain of all the rows. A test that beats `floor` is written to `trials[0]`.
    """
    best, trial = floor, trials[1]
    for column in range(len(columns.ordered)):
        bins = gains[columns.starts[column] : columns.starts[column + 1]]
        fixed = max(bins[0], 0.0) - price * columns.prices[column]
        if columns.ordered[column]:
            kept = _best_cut(bins, total - bins[0], best - fixed, trial)
        else:
            kept = _best_set(bins, total - bins[0], price * VALUE_PRICE, best - fixed, trial)
        if kept > best - fixed:
            best, trial[COLUMN], trial[OR_MISSING] = kept + fixed, column, bins[0] > 0
            copy_test(trial, trials[0])
    return best


@helper
def _best_cut(bins: Gains, known: float, floor: float, test: Integers) -> float:
    running = highest = lowest = np.float32(0)
    for code in range(1, len(bins)):
        running += bins[code]
        highest, lowest = max(highest, running), min(lowest, running)
    above = known - lowest > highest
    kept = known - float(lowest) if above else float(highest)
    if kept > floor:
        peak, running = lowest if above else highest, np.float32(0)
        first = last = 0
        for code in range(1, len(bins) if peak else 0):
            running += bins[code]
            if running == peak:
                first, last = first or code, code
            elif first:
                break
        # Of equal cuts the middle one leaves the widest margin.
        test[FORM], test[BOUND] = ABOVE if above else AT_MOST, (first + last) // 2
    return kept


@helper
def _best_set(bins: Gains, known: float, price: float, floor: float, test: Integers) -> float:
    among, not_among, highest, lowest = 0.0, known, 0.0, 0.0
    for code in range(1, len(bins)):
        among += max(bins[code] - price, 0.0)
        not_among += max(-bins[code] - price, 0.0)
        highest, lowest = max(highest, bins[code]), min(lowest, bins[code])
    among, not_among = among + min(highest, price), not_among + min(-lowest, price)
    if max(among, not_among) <= floor:
        return floor
    negated = not_among > among + 1e-3 * price
    sign, kept, count = -1.0 if negated else 1.0, known if negated else 0.0, 0
    while count < MOST_SET_VALUES:
        charge = price if count else 0.0
        chosen, most = 0, charge
        for code in range(1, len(bins)):
            if sign * bins[code] > most:
                is_new = True
                for index in range(count):
                    is_new &= test[VALUES + index] != code
                if is_new:
                    chosen, most = code, sign * bins[code]
        if not chosen:
            break
        test[VALUES + count] = chosen
        kept, count = kept + most - charge, count + 1
    test[FORM], test[BOUND] = NOT_AMONG if negated else AMONG, count
    return kept
