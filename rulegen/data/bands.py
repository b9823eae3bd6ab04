"""Categories that name ranges of a number, such as "680-689", "under 18" and "(19, 35]"."""

import re
from collections.abc import Collection, Sequence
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
_WHOLE_RANGE = re.compile(r"(\D*)(\d+)(\D+)(\d+)(\D*)")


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


def without_gaps(bands: Sequence[str]) -> list[str]:
    """Ordered bands, with those that an even series skips. A later table may well have them.

    >>> without_gaps(["<10", "10-14", "15-19", "30-34"])
    ['<10', '10-14', '15-19', '20-24', '25-29', '30-34']
    """
    ranges = {band: parts for band in bands if (parts := _WHOLE_RANGE.fullmatch(band))}
    shapes = {(p[1], p[3], p[5], int(p[4]) - int(p[2])) for p in ranges.values()}
    starts = [int(parts[2]) for parts in ranges.values()]
    if len(shapes) != 1 or len(starts) < 3:
        return list(bands)
    before, between, after, width = shapes.pop()
    step = min(b - a for a, b in pairwise(starts))
    is_even = (
        step > 0 and step - width in (0, 1) and not any((s - starts[0]) % step for s in starts)
    )
    if not is_even or (starts[-1] - starts[0]) // step > _MOST_BANDS:
        return list(bands)
    every = range(starts[0], starts[-1] + 1, step)
    spelled = {start: f"{before}{start}{between}{start + width}{after}" for start in every}
    spelled |= dict(zip(starts, ranges, strict=True))
    return band_order({*bands, *spelled.values()}) or list(bands)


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
