"""Copies of a small table's rows with their numbers jittered.

A cut fitted to few rows hugs them. Fitted to their blurred copies it keeps a margin, and a column
that separates the classes widely beats one that only just does.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from rulegen.induction.search.layout import Integers
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.compiling import lean_kernel, read_only
from rulegen.trees.layout import Floats

# The noise's standard deviation, as a share of the interquartile range within the row's class.
_WIDTH = 0.22
_FEWEST_BINS = 8
_NOISE_SIZE = 2**12


def can_blur(binned: Binned) -> NDArray[np.bool_]:
    return np.array([each.takes_ranges and each.count > _FEWEST_BINS for each in binned.bins], bool)


def blurred(binned: Binned, classes: Integers, copies: int, seed: int) -> Codes:
    """The codes, then each copy's, shape (columns, rows x (1 + copies))."""
    codes = np.tile(binned.codes, 1 + copies)
    classes = read_only(classes, np.int32)
    counts = np.zeros((classes.max(initial=0) + 1, binned.n_bins.max(initial=1)))
    with np.errstate(invalid="ignore"):
        for column in np.flatnonzero(can_blur(binned)) if copies else ():
            bins = binned.bins[column]
            middles = bins.lows / 2 + bins.highs / 2
            _blur(
                codes[column],
                classes,
                middles,
                _noise(),
                (seed + 977 * int(column)) % 2**31,
                counts,
            )
    return codes


@cache
def _noise() -> Floats:
    return _WIDTH * np.random.default_rng(0).standard_normal(_NOISE_SIZE)


@lean_kernel
def _blur(
    codes: Codes, classes: Integers, middles: Floats, noise: Floats, seed: int, counts: Floats
) -> None:
    """Move each copy to the bin nearest its jittered value. `counts` is zeroed scratch."""
    for row in range(len(classes)):
        counts[classes[row], codes[row]] += 1
    for label in range(len(counts)):
        line, known, seen, low, high = counts[label], 0.0, 0.0, 0, 0
        for code in range(1, len(middles)):
            known += line[code]
        for code in range(1, len(middles)):
            low, high = code if seen <= known / 4 else low, code if seen < 0.75 * known else high
            seen += line[code]
            line[code] = 0
        line[0] = middles[high] - middles[low]
    for start in range(len(classes), len(codes), len(classes)):
        for row in range(len(classes)):
            code = np.int64(codes[row])
            seed = (seed * 1_103_515_245 + 12_345) % 2**31
            value = middles[code] + counts[classes[row], 0] * noise[(seed >> 16) % _NOISE_SIZE]
            while code + 1 < len(middles) and middles[code + 1] - value < value - middles[code]:
                code += 1
            while code > 1 and value - middles[code - 1] < middles[code] - value:
                code -= 1
            codes[start + row] = code
    for label in range(len(counts)):
        counts[label, 0] = 0
