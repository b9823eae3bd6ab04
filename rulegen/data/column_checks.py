"""Columns that no rule should rest on, and slips that a user should hear of."""

import logging
import re
from collections.abc import Collection, Iterable
from functools import cached_property

import numpy as np

from rulegen.data.ambiguity import missing_settings, spelled
from rulegen.data.source import folded, listed, shown
from rulegen.data.table import MISSING_CODE, Column
from rulegen.model import Input, Kind, RuleBase

log = logging.getLogger("rulegen")

LOOKS_LIKE_ID = "looks like an ID"

_SLIGHTLY = "case, spacing, a final dot or Unicode form"
_FEWEST_ROWS = 6  # Below this, values differ by chance.
_MANY_ROWS = 200
_ID_WORDS = {"id", "uid", "uuid", "guid", "identifier", "key", "pk", "rowid", "rownum", "rownames"}
_SERIAL_WORDS = {"idx", "no", "nr", "num", "number", "#", "seq", "serial", "ref"}
# Not every word that ends so: "paid" and "acid" are measures.
_JOINED_ID = re.compile(
    "(account|case|client|cust|customer|emp|employee|item|loan|member|order|passenger|patient"
    "|person|product|record|transaction|user)(id|no)"
)
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "postal", "plz", "fips", "phone", "account"}
# What surveys and credit bureaus write for "refused" or "no record": -7, -99, 98, 999, 8888.
_SENTINEL = re.compile(r"-[1-9]|-?(9+[5-9]|7{2,}|8{2,})(\.9+)?")
_MOST_SENTINELS = 5
_CODE = re.compile(r'(?:=")?(\d+)(?:\.0+)?"?')
_SERIAL_NAMES = {"index", "row", "record", "case", "obs", "unnamed0", "level0", "indexlevel0"}


def name_words(name: str) -> list[str]:
    """The words of a name, however they are joined.

    >>> name_words("PassengerID"), name_words("row_no.")
    (['passenger', 'id'], ['row', 'no'])
    """
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][a-z]*|\d+|#", name)]


def is_named_as_id(name: str) -> bool:
    words = name_words(name)
    if not words:
        return False
    return (
        words[0] == "id"
        or words[-1] in _ID_WORDS | _SERIAL_WORDS
        or "".join(words) in _SERIAL_NAMES
        or _JOINED_ID.fullmatch(words[-1]) is not None
    )


def is_near_unique(name: str, distinct: int, filled: int) -> bool:
    """Whether text has so many different values that rules on it would only recall rows."""
    if filled < _FEWEST_ROWS:
        return distinct == filled > 2 and is_named_as_id(name)
    return distinct > filled * (0.5 if filled >= _MANY_ROWS else 0.9)


def is_row_number(column: Column, *, is_first: bool) -> bool:
    """Whether whole numbers label rows: by their name, or by counting them in the first column.

    Values alone cannot tell an ID from a year or an amount.
    """
    if column.kind is not Kind.NUMBER or len(column.values) < 3:
        return False
    values = column.values
    if is_first and values[0] in (0, 1) and values[-1] == values[0] + len(values) - 1:
        is_variable = re.fullmatch(r"[^\W\d]\d*", column.name)  # x = 0, 1, 2, ... is a measure.
        if len(values) >= _FEWEST_ROWS and not is_variable and (np.diff(values) == 1).all():
            return True
    if not is_named_as_id(column.name):
        return False
    filled = values[~np.isnan(values)]
    whole = (filled == np.floor(filled)).all()
    return bool(whole) and is_near_unique(column.name, len(np.unique(filled)), len(filled))


def means_total(text: str) -> bool:
    return re.fullmatch(r"(?i)\s*(grand )?(totals?|sum)\W*", text) is not None


def why_useless(column: Column) -> str | None:
    """The reason why no test on the column could tell rows apart, if there is one."""
    values = column.values
    if values[0] != values[-1] and values[0] == values[0]:
        return None
    if column.kind is Kind.CATEGORY:
        empty, constant = values[0] == MISSING_CODE, (values == values[0]).all()
    else:
        empty = values[0] != values[0]
        constant = (np.isnan(values) if empty else values == values[0]).all()
    return ("has no values" if empty else "has only one value") if constant else None


def note_padded(name: str, example: str) -> None:
    """Zeros in front mark a code, unless a program has padded a count."""
    if not is_named_as_id(name) and _CODE_WORDS.isdisjoint(name_words(name)):
        log.warning(
            f"column {shown(name)} is read as codes, since {shown(example)} starts with a zero "
            "(number= reads a column as numbers)"
        )


def note_sentinels(column: Column) -> None:
    """Warn of codes such as -9 or 999 that lie apart from a clean range of numbers."""
    values = column.values
    if not _is_sentinel(np.fmin.reduce(values)) and not _is_sentinel(np.fmax.reduce(values)):
        return
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    start = int(np.searchsorted(distinct, 0))
    if start > _MOST_SENTINELS or not all(map(_is_sentinel, distinct[:start])):
        start = int(distinct[0] <= -99 and _is_sentinel(distinct[0]))
    end = len(distinct)
    while end > start and distinct[end - 1] > 50 and _is_sentinel(distinct[end - 1]):
        end -= 1
    clean = distinct[start:end]
    if len(clean) < 3:
        return
    below, above = distinct[:start], distinct[end:]
    if len(below) and clean[0] < 0:
        is_apart = below[-1] < 2 * clean[0]
    else:  # Small negatives may be part of a scale, as in -2 to 2, unless they are a lone peak.
        is_peak = start == 1 and len(clean) > 20 and counts[0] > 5 * np.median(counts)
        is_apart = start > 0 and (below[-1] <= -3 or is_peak)
    codes = list(below) if is_apart else []
    widest_gap = np.diff(clean).max()
    is_chance = counts[end:].sum() < 2 and distinct[-1] < 100  # One 99 may be a true outlier.
    if (
        len(above)
        and not is_chance
        and above[0] - clean[-1] > max(3 * widest_gap, (clean[-1] - clean[0]) / 4)
    ):
        codes += list(above)
    if markers := [f"{code:.15g}" for code in codes]:
        option = spelled(missing_settings(column.name, markers))
        log.warning(
            f"column {shown(column.name)} has {', '.join(markers)} beside values from "
            f"{clean[0]:g} to {clean[-1]:g}; if these are codes for a missing value, give {option}"
        )


def _is_sentinel(number: float) -> bool:
    return _SENTINEL.fullmatch(f"{number:.15g}") is not None


def note_lookalikes(name: str, categories: Collection[str]) -> None:
    """Warn of categories that differ only by case or spacing."""
    groups: dict[str, list[str]] = {}
    for category in categories:
        groups.setdefault(folded(category), []).append(category)
    if len(groups) < len(categories):
        alike = [category for group in groups.values() if len(group) > 1 for category in group]
        log.warning(
            f"column {shown(name)} has values that differ only by {_SLIGHTLY}, "
            f"and count as different: {listed(alike)}"
        )


def note_trimmed(name: str, texts: Collection[str]) -> None:
    """Warn where a file has one category with and without spaces around it."""
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(text.strip(), []).append(text)
    alike = [text for bare, group in groups.items() if bare and len(group) > 1 for text in group]
    if alike:
        log.warning(
            f"column {shown(name)} has values that differ only by the spaces around them, "
            f"and count as one (trim=False keeps them apart): {listed(alike)}"
        )


class NearMisses:
    """Warns of scored categories that are a known one but for their spelling."""

    def __init__(self, name: str, known: Collection[str]) -> None:
        self.name = name
        self.known = known
        self._noted: set[str] = set()

    @classmethod
    def of(cls, declared: Input, rule_base: RuleBase | None) -> NearMisses:
        tested = rule_base.tested_values.get(declared.name, ()) if rule_base else ()
        return cls(declared.name, {*declared.categories, *tested})

    @cached_property
    def _by_likeness(self) -> dict[str, str]:
        return {_likeness(category): category for category in self.known}

    def note(self, categories: Iterable[str]) -> None:
        """Warn once for each known category."""
        for category in categories if self.known else ():
            if (meant := self.meant(category)) and meant not in self._noted:
                self._noted.add(meant)
                log.warning(self.warning(category))

    def meant(self, category: str) -> str | None:
        return None if category in self.known else self._by_likeness.get(_likeness(category))

    def warning(self, category: str) -> str | None:
        if not (meant := self.meant(category)):
            return None
        how = _SLIGHTLY if folded(category) == folded(meant) else "how a number is written"
        return (
            f"column {shown(self.name)} has {shown(category)}, which differs from "
            f"{shown(meant)} only by {how}, and does not match it"
        )


def _likeness(category: str) -> str:
    """Spreadsheets drop a code's zeros or guard them with ="...", and pandas adds ".0".

    >>> {_likeness(code) for code in ("0123", "123", "123.0", '="0123"')}
    {'123'}
    """
    plain = folded(category)
    code = _CODE.fullmatch(plain)
    return (code[1].lstrip("0") or "0") if code else plain
