"""Blurred copies of a small table's rows.

A cut fitted to few rows hugs them. Fitted to jittered copies it keeps a margin, and a column that
separates the classes widely beats one that only just does. Trading values between rows of a class
likewise weakens the combinations that are accidents.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.search.layout import Integers
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.jit import lean_kernel, read_only
from rulegen.trees.layout import Floats

_NOISE_SIZE = 2**12


@dataclass(frozen=True)
class Blur:
    """`width` is the jitter's standard deviation over the interquartile range of the row's class.

    The real rows keep `real_share` of the weight, so that a sharp boundary stays where it is.
    """

    most_copies: int = 0
    most_rows: int = 0
    width: float = 0.0
    fewest_values: int = 0  # In a column to jitter.
    traded_share: float = 0.0
    real_share: float = 1.0

    def copies(self, binned: Binned) -> int:
        copies = min(self.most_rows // binned.n_rows - 1, self.most_copies)
        return copies if copies > 1 and (self.traded_share or self.jittered(binned)) else 0

    def jittered(self, binned: Binned) -> list[int]:
        columns = enumerate(binned.bins)
        return [at for at, each in columns if each.takes_ranges and each.count > self.fewest_values]

    def codes(self, binned: Binned, classes: Integers, sides: NDArray[Any]) -> Codes:
        """The codes, then each copy's, shape (columns, rows x (1 + copies)).

        Rows trade only with those on the same `sides` of validation, so that nothing leaks. The
        noise is the same whatever the user's seed, which would only add chance to the rules.
        """
        codes = np.tile(binned.codes, 1 + self.copies(binned))
        if self.traded_share:
            _trade(codes, sides + classes, self.traded_share, np.random.default_rng(0))
        classes, noise = read_only(classes, np.int32), self.width * _noise(self.copies(binned))
        counts = np.zeros((classes.max() + 1, binned.n_bins.max(initial=1)))
        with np.errstate(invalid="ignore"):
            for column in self.jittered(binned):
                middles = binned.bins[column].lows / 2 + binned.bins[column].highs / 2
                _jitter(codes[column], classes, middles, noise, 977 * column, counts)
        return codes


def _trade(codes: Codes, keys: NDArray[Any], share: float, rng: np.random.Generator) -> None:
    """Give a share of the copies' cells the value of another real row that has the same key."""
    n_real, by_key = len(keys), np.argsort(keys, kind="stable")
    firsts, ends = keys[by_key].searchsorted(keys), keys[by_key].searchsorted(keys, "right")
    count = int(share * len(codes) * (codes.shape[1] - n_real))
    columns, rows = (
        rng.integers(len(codes) or 1, size=count),
        rng.integers(n_real, codes.shape[1], count),
    )
    donors = by_key[rng.integers(firsts[rows % n_real], ends[rows % n_real])]
    codes[columns, rows] = codes[columns, donors]


@cache
def _noise(copies: int) -> Floats:
    """Lines of normal draws, one from each of `copies` equal shares, so that none is lopsided."""
    rng = np.random.default_rng(0)
    draws = np.sort(rng.standard_normal(copies * _NOISE_SIZE)).reshape(copies, -1)
    return np.ascontiguousarray(rng.permuted(rng.permuted(draws, axis=1), axis=0).T)


@lean_kernel
def _jitter(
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
    for row in range(len(classes)):
        seed = (seed * 1_103_515_245 + 12_345) % 2**31
        for copy, draw in enumerate(noise[(seed >> 16) % _NOISE_SIZE]):
            start = (1 + copy) * len(classes)
            code = np.int64(codes[start + row])  # type: ignore[assignment]
            # A gap's middle is NaN, which fails both comparisons, so a gap stays one.
            value = middles[code] + counts[classes[row], 0] * draw
            while code + 1 < len(middles) and middles[code + 1] - value < value - middles[code]:
                code += 1
            while code > 1 and value - middles[code - 1] < middles[code] - value:
                code -= 1
            codes[start + row] = code
    for label in range(len(counts)):
        counts[label, 0] = 0
