"""The groups of `--by`: each value of a column, or bands of a number."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, log10
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.frames import text_of
from rulegen.data.source import name_key, shown
from rulegen.data.table import Column
from rulegen.errors import DataError, OptionError
from rulegen.model import Kind, RuleBase
from rulegen.options.scoring import EvaluateOptions

MAX_GROUPS = 1_000
EACH_VALUE = "none"

_MOST_UNBANDED = 20  # Grades, months and the like are read one by one.
_QUINTILES = np.array([0.2, 0.4, 0.6, 0.8])
_LEEWAY = 0.07  # The share of the rows by which a cut may move to reach a round number.


def bands_for(rule_base: RuleBase, options: EvaluateOptions) -> str | None:
    """The option, but that an input declared a category is no number, whatever its codes."""
    coded = {name_key(each.name) for each in rule_base.inputs if each.kind is Kind.CATEGORY}
    return options.bands or (EACH_VALUE if name_key(options.by or "") in coded else None)


def groups_of(
    column: Column, bands: str | None, rows: Sequence[int] | None = None
) -> tuple[list[str | None], NDArray[np.intp]]:
    """The groups' names in their order, and the group of each value, which stands for `rows`.

    `bands` is the option: cuts with commas between, EACH_VALUE, or None to choose.
    """
    _, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    distinct = column.take(firsts)
    numbers = _numbers(distinct)
    if bands not in (None, EACH_VALUE):
        if numbers is None:
            raise OptionError(f"bands needs numbers, and {shown(column.name)} has other values")
        return _banded(numbers, _given_cuts(str(bands)), codes)
    if bands is None and numbers is not None and np.isfinite(numbers).sum() > _MOST_UNBANDED:
        return _banded(numbers, _round_quintiles(numbers, np.bincount(codes, rows)), codes)
    if len(firsts) > MAX_GROUPS:
        name, count = shown(column.name), len(firsts)
        raise DataError(f"by= makes {count:,} groups of {name}; the limit is {MAX_GROUPS:,}")
    texts = [text_of(distinct.value(at)) for at in range(len(firsts))]
    keys: Any = [text or "" for text in texts] if numbers is None else np.nan_to_num(numbers)
    order = sorted(range(len(texts)), key=lambda at: (texts[at] is None, keys[at]))
    return [texts[at] for at in order], np.argsort(order)[codes]


def _numbers(column: Column) -> NDArray[np.float64] | None:
    """The values, if all are numbers. One with a leading zero is a code."""
    if column.kind is not Kind.CATEGORY:
        return column.values if column.kind is Kind.NUMBER else None
    if any(text[:1] == "0" and text[1:2].isdigit() for text in column.categories):
        return None
    try:
        return np.array([*map(float, column.categories), np.nan])[column.values]
    except ValueError:
        return None


def _given_cuts(bands: str) -> list[float]:
    try:
        cuts = sorted({float(cut) for cut in bands.split(",")})
    except ValueError:
        cuts = []
    if not cuts or not np.isfinite(cuts).all():
        raise OptionError(f"bands takes numbers such as 25,62, or {EACH_VALUE}, not {bands!r}")
    return cuts


def _round_quintiles(numbers: NDArray[np.float64], rows: NDArray[Any]) -> list[float]:
    finite = np.isfinite(numbers)
    numbers, rows = numbers[finite], rows[finite]
    lows, highs = (
        np.quantile(numbers, _QUINTILES + side, weights=rows, method="inverted_cdf").tolist()
        for side in (-_LEEWAY, _LEEWAY)
    )
    least = numbers.min()
    # Where most rows have the least value, as with debts of 0, they are a band of their own.
    cuts = {cut for cut in map(_roundest, lows, highs, strict=True) if cut > least}
    return sorted(cuts) or [float(numbers[numbers > least].min())]


def _roundest(low: float, high: float) -> float:
    """A number between these with the fewest digits, ending in 5 rather than another.

    >>> _roundest(27, 33), _roundest(41, 47), _roundest(0.31, 0.34), _roundest(7, 7)
    (30.0, 45.0, 0.31, 7.0)
    """
    if low <= 0 <= high or low == high:
        return 0.0 if low <= 0 <= high else float(low)
    top = floor(log10(max(abs(low), abs(high))))
    for power in range(top, max(top - 15, -300), -1):
        for step in (5, 1):
            if low <= (cut := float(f"{ceil(low / step / 10.0**power) * step}e{power}")) <= high:
                return cut
    return high


def _banded(
    numbers: NDArray[np.float64], cuts: Sequence[float], codes: NDArray[np.intp]
) -> tuple[list[str | None], NDArray[np.intp]]:
    edges = [text_of(cut) for cut in cuts]
    between = (f"{low} to under {high}" for low, high in pairwise(edges))
    names = [f"under {edges[0]}", *between, f"{edges[-1]} or more", None]
    places = np.where(np.isnan(numbers), len(names) - 1, np.searchsorted(cuts, numbers, "right"))
    return names, places[codes]
