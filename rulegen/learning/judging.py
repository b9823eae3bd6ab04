"""How well a rule does on labelled rows, as it stands and without each of its conditions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.learning.search.bitsets import lowest_bit, pack
from rulegen.learning.search.layout import Bits
from rulegen.model import Condition, Formula, Rule, Task
from rulegen.scoring.evaluator import condition_mask, formula_values
from rulegen.trees.criteria import pessimistic_error, pessimistic_variance
from rulegen.trees.jit import lean_kernel, read_only
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights

TIE = 1e-12
_CACHED_BYTES = 128 * 2**20


class Judge:
    """Estimates a rule's error rate, or its mean squared error, whatever its place in a list.

    With a `confidence` the estimate is the pessimistic one, which suits the training rows.
    """

    def __init__(self, examples: Examples, confidence: float | None = None) -> None:
        self.examples, self.confidence = examples, confidence
        self._is_regression = examples.target.task is Task.REGRESSION
        self._actual = read_only(examples.target.values, np.float64)
        weights = row_weights(examples)
        self._weights = read_only(weights, np.float64)
        self.weighty = pack(weights > 0)
        self._variance = float(self._actual.var()) if examples.n_rows else 0.0
        self._places: dict[Any, int] = {
            label: place for place, label in enumerate(examples.target.classes)
        }
        room = _CACHED_BYTES // (self.weighty.nbytes + 200) + 1
        self._passing = lru_cache(room)(self._rows_passing)

    def bits(self, conditions: Sequence[Condition]) -> Bits:
        """The rows that pass each condition, shape (conditions, words)."""
        passing = [self._passing(condition) for condition in conditions]
        return np.array(passing, np.uint64).reshape(len(conditions), len(self.weighty))

    def answers(self, rule: Rule, rows: Any = slice(None)) -> Floats:
        """The rule's answer as the target holds it: one for each row, or one for all."""
        if isinstance(rule.outcome, Formula):
            return formula_values(rule.outcome, self.examples.table, rows)
        held: Any = rule.outcome if self._is_regression else self._places.get(rule.outcome, -1)
        return np.array([held], np.float64)

    def errors(self, bits: Bits, answers: Floats, n_terms: int) -> tuple[Floats, float]:
        """The estimate without each condition and, last, with them all; and the rows then matched.

        An estimate from no rows is infinite.
        """
        sums = np.zeros((len(bits) + 1, 3))
        _tally(bits, self.weighty, self._actual, answers, self._weights, self._is_regression, sums)
        sums[:-1] += sums[-1]
        rows, weight, loss = sums.T
        rates, some = loss / np.maximum(weight, 1e-300), np.maximum(rows, 1.0)
        if self.confidence is not None and self._is_regression:
            rates = pessimistic_variance(rates, some, n_terms + 1, self.confidence, self._variance)
        elif self.confidence is not None:
            rates = pessimistic_error(rates * rows, some, self.confidence)
        return np.where((rows > 0) & (rates == rates), rates, np.inf), float(rows[-1])

    def _rows_passing(self, condition: Condition) -> Bits:
        return pack(condition_mask(condition, self.examples.table))


def rows_in(bits: Bits) -> NDArray[np.intp]:
    """The rows of a bitset, ascending."""
    words = bits.nonzero()[0]
    places = np.unpackbits(bits[words].view(np.uint8), bitorder="little").nonzero()[0]
    return words[places >> 6] * 64 + (places & 63)


@lean_kernel
def _tally(
    bits: Bits,
    weighty: Bits,
    actual: Floats,
    answers: Floats,
    weights: Floats,
    squared: bool,
    sums: Floats,
) -> None:
    """Sum rows, weight and loss of those that fail only each condition and, last, none."""
    for word in range(len(weighty)):
        fail_none, fail_one = weighty[word], np.uint64(0)
        for index in range(len(bits)):
            fail_one = (fail_one & bits[index, word]) | (fail_none & ~bits[index, word])
            fail_none &= bits[index, word]
        for index in range(len(bits) + 1 if fail_none | fail_one else 0):
            left = fail_one & ~bits[index, word] if index < len(bits) else fail_none
            while left:
                row = word * 64 + lowest_bit(left)
                left &= left - np.uint64(1)
                error = answers[min(row, len(answers) - 1)] - actual[row]
                sums[index, 0] += 1.0
                sums[index, 1] += weights[row]
                sums[index, 2] += weights[row] * (error * error if squared else error != 0)
