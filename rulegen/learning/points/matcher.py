"""The rows of a binned table that rules match."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from rulegen.learning.points.space import Conjunction, Test
from rulegen.trees.binning import Binned
from rulegen.trees.bitsets import Bits, pack


def matching[T](rules: Sequence[Iterable[T]], passing: Callable[[T], Bits], every: Bits) -> Bits:
    """Those of `every` row that pass all of a rule's tests: shape (rules, words)."""
    found = np.tile(every, (len(rules), 1))
    for line, rule in zip(found, rules, strict=True):
        for test in rule:
            line &= passing(test)
    return found


class Matcher:
    """Each test's rows are kept, since the same tests come up in every round."""

    def __init__(self, binned: Binned) -> None:
        self.binned = binned
        self._passing = cache(self._find_passing)
        self._from_bin = cache(lambda column, first: pack(binned.codes[column] >= first))

    def __call__(self, rules: Sequence[Conjunction]) -> Bits:
        return matching(rules, self._passing, self._from_bin(0, 0))

    def _find_passing(self, test: Test) -> Bits:
        """Wherever the answer changes from one bin to the next, turn it for all higher bins."""
        found, changes = np.zeros_like(self._from_bin(0, 0)), test.bins ^ test.bins << 1
        while changes:
            last = changes.bit_length() - 1
            found ^= self._from_bin(test.column, last)
            changes ^= 1 << last
        return found
