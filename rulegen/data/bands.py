"""Categories that name ranges of a number, such as "680-689", "under 18" and "(19, 35]"."""

import re
from collections.abc import Collection
from itertools import pairwise
from math import inf

_MOST_BANDS = 200
_MOST_SINGLES = 12  # With more, as in a lab's "<0.5" among its results, the column is a number.
_UNKNOWN = {"?", "-", "na", "n/a", "null", "unknown", "missing", "other", "not stated", "refused"}

_END = r"[$€£¥]?(-?(?:inf|\d{1,3}(?:,\d{3})+|\d*\.?\d+(?:e[-+]?\d+)?)(?:[km]\b)?) ?%?"
_LABEL = r"(?:(?:\d\d?|[a-z])[.:)] |(?:ages?|aged|from) )?"  # As in "3. 25-34", to sort by.
_UNIT = r"(?: ?[a-z/]+(?: old)?)?"
_RANGE = rf"[\[(]?{_END} ?(?:[-\u2013\u2014]|to|\.\.|<=? ?[a-z]* ?<=?) ?{_END}[\])]?{_UNIT}"
_INTERVAL = rf"[\[(\]]{_END}[,;] ?{_END}[\])\[]"
_BELOW = (
    rf"(?:[a-z]? ?(?:<=?|≤)|under|below|less than|up to) ?{_END}{_UNIT}"
    rf"|{_END}{_UNIT} (?:or|and) (?:less|under|below|fewer|younger)"
)
_ABOVE = (
    rf"(?:[a-z]? ?(?:>=?|≥)|over|above|more than|at least) ?{_END}{_UNIT}"
    rf"|{_END}{_UNIT}(?: ?\+{_UNIT}| (?:or|and|&) (?:more|over|above|older|up){_UNIT})"
)


def band_order(categories: Collection[str]) -> list[str] | None:
    """The categories by their numbers, if they are bands that do not overlap. "Unknown" is last.

    >>> band_order(["10+ years", "< 1 year", "2 years", "n/a"]), band_order(["1-0", "2-1", "0-3"])
    (['< 1 year', '2 years', '10+ years', 'n/a'], None)
    """
    if len(categories) > _MOST_BANDS:
        return None
    unknown = sorted(each for each in categories if each.lower() in _UNKNOWN)
    spans = {}
    for category in set(categories).difference(unknown):
        if not (span := _span(category.lower())):
            return None
        spans[category] = span
    singles = sum(low == high for low, high in spans.values())
    if len(spans) < 2 or singles == len(spans) or singles > _MOST_SINGLES:
        return None
    order = sorted(spans, key=lambda category: (spans[category], category))
    overlap = any(spans[a][1] > spans[b][0] for a, b in pairwise(order))
    return None if overlap else order + unknown


def _span(text: str) -> tuple[float, float] | None:
    if years := re.fullmatch(r"((?:19|20)\d\d)[-/](\d\d)", text):  # A season or a tax year.
        first = int(years[1])
        return (first, first + 1) if (first + 1) % 100 == int(years[2]) else None
    if ends := _ends(_INTERVAL, text) or _ends(_RANGE, text):
        return (ends[0], ends[1]) if ends[0] <= ends[1] else None
    if ends := _ends(_BELOW, text):
        return -inf, ends[0]
    if ends := _ends(_ABOVE, text):
        return ends[0], inf
    return (ends[0], ends[0]) if (ends := _ends(_END + _UNIT, text)) else None


def _ends(pattern: str, text: str) -> list[float]:
    found = re.fullmatch(f"{_LABEL}(?:{pattern})", text)
    return [
        float(end.replace(",", "").rstrip("km")) * {"k": 1e3, "m": 1e6}.get(end[-1], 1)
        for end in (found.groups() if found else ())
        if end
    ]
