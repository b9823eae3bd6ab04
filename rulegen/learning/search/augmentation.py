"""Noisy copies of a small table's rows.

A cut fitted to few rows hugs them. Fitted to jittered copies it keeps a margin, and a column that
separates the classes widely beats one that only just does. Swapping values between rows of a class
likewise weakens the combinations that are accidents. The noise is the same whatever the user's
seed, which would only add chance to the rules.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.objective import Aim
from rulegen.learning.search import constants
from rulegen.learning.search.arrays import Integers
from rulegen.learning.search.constants import Augmentation, Effort
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, Split
from rulegen.trees.binning import Binned, Codes
from rulegen.trees.jit import lean_kernel, read_only
from rulegen.trees.layout import Floats

_NOISE_SIZE = 2**12


def useful_augmentations(binned: Binned, aim: Aim, effort: Effort) -> list[Augmentation]:
    """Those that do something to this table."""
    if binned.n_rows < FEWEST_ROWS_TO_VALIDATE or aim.linear:  # Formulas read the real values.
        return []
    if len({each.column.input.cost for each in binned.bins}) > 1:
        return []  # Luck in the noise would buy a dear column where a cheap one does as well.
    first, *others = effort.augmentations
    if aim.positive is not None:
        first = constants.FOR_RISK
    elif len(aim.costs) >= constants.MANY_CLASSES and not count_copies(binned, first):
        first = constants.FOR_MANY_CLASSES
    return [each for each in (first, *others) if count_copies(binned, each)]


def count_copies(binned: Binned, augmentation: Augmentation) -> int:
    """None if they would all be alike, or if there is room for only one."""
    copies = min(augmentation.most_rows // binned.n_rows - 1, augmentation.most_copies)
    differ = augmentation.swapped_share or _jittered_columns(binned, augmentation)
    return copies if copies > 1 and differ else 0


def augmented(
    binned: Binned, augmentation: Augmentation, classes: Integers, splits: Sequence[Split]
) -> Binned:
    """The real rows, then each copy of them."""
    copies = count_copies(binned, augmentation)
    codes = np.tile(binned.codes, 1 + copies)
    if augmentation.swapped_share:
        # Rows swap only with those that every split treats alike, so that nothing leaks.
        sides = np.zeros(binned.n_rows, np.int64)
        for split in splits:
            sides = np.unique(2 * sides + split.training, return_inverse=True)[1]
        _swap(codes, sides * (classes.max() + 1) + classes, augmentation.swapped_share)
    classes, noise = read_only(classes, np.int32), augmentation.width * _noise(copies)
    counts = np.zeros((classes.max() + 1, binned.n_bins.max(initial=1)))
    with np.errstate(invalid="ignore"):
        for column in _jittered_columns(binned, augmentation):
            middles = binned.bins[column].lows / 2 + binned.bins[column].highs / 2
            _jitter(codes[column], classes, middles, noise, 977 * column, counts)
    return Binned(binned.bins, codes)


def _jittered_columns(binned: Binned, augmentation: Augmentation) -> list[int]:
    fewest = augmentation.fewest_values
    return [at for at, each in enumerate(binned.bins) if each.takes_ranges and each.count > fewest]


def _swap(codes: Codes, keys: NDArray[Any], share: float) -> None:
    """Give a share of the copies' cells the value of another real row that has the same key."""
    rng = np.random.default_rng(0)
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
        line[0] = middles[high] - middles[low]  # The class's interquartile range.
    for row in range(len(classes)):
        seed = (seed * 1_103_515_245 + 12_345) % 2**31  # A linear congruential generator.
        for copy, draw in enumerate(noise[(seed >> 16) % _NOISE_SIZE]):
            start = (1 + copy) * len(classes)
            code = np.int64(codes[start + row])  # type: ignore[assignment]
            # The missing bin's middle is NaN, which fails both comparisons, so its rows stay.
            value = middles[code] + counts[classes[row], 0] * draw
            while code + 1 < len(middles) and middles[code + 1] - value < value - middles[code]:
                code += 1
            while code > 1 and value - middles[code - 1] < middles[code] - value:
                code -= 1
            codes[start + row] = code
    for label in range(len(counts)):
        counts[label, 0] = 0
