"""Numbers that are written with a unit, such as 9.72%, $3,880, 12 kg and 1:30:05."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data.source import Cells, Source
from rulegen.data.text_values import Reading, flags, matching, read_numbers
from rulegen.model.units import AMOUNT, PERCENT, SECONDS, is_currency, seconds, unit_key

_SAMPLE = 100
# Joined to a number, these make a code or a rank, as in 12A and 4th; or else a time or a date.
_NO_UNIT = re.compile(
    r"[AC-JLN-Z]|[a-cefijn-ru-z]|st|nd|rd|th"
    r"|(?i: ?([ap]m|jan|feb|mar|apr|may|june?|july?|aug|sep|oct|nov|dec|\w+(uary|ber)))"
    r"| ?(March|April|August)"
)


def units_among(texts: pa.Array) -> dict[str, int]:
    """Each unit that the texts have, the commonest first, with the index of a text in it."""
    sample = texts[:_SAMPLE].to_pylist()
    if not any(re.match(AMOUNT, text) or seconds(text) is not None for text in sample):
        return {}
    parts = pc.extract_regex(texts.cast(pa.string()), AMOUNT)
    is_amount = flags(parts.is_valid())
    written = pc.binary_join_element_wise(*map(parts.field, ("before", "space", "after")), "")
    units: dict[str, tuple[str, int]] = {}
    for each, _ in Counter(written.filter(is_amount).to_pylist()).most_common():
        if (unit := "".join(each.split())) and not _NO_UNIT.fullmatch(each):
            units.setdefault(unit_key(unit), (unit, written.index(each).as_py()))
    others = np.flatnonzero(~is_amount & matching(texts, r"\d"))
    spans = [at for at in others[:_SAMPLE] if seconds(texts[at].as_py()) is not None]
    # 12m may as well be metres or millions, so it takes another form to show a duration.
    are_times = all(seconds(f"1 {unit}") for unit, _ in units.values())
    if are_times and (spans or (len(units) > 1 and units.keys() != {"m", "s"})):
        return _duration_units(texts)
    return dict(units.values())


def _duration_units(texts: pa.Array) -> dict[str, int]:
    """Beside 1:02:03, 59:30 may be minutes and seconds."""
    short, long = matching(texts, r"^-?\d+:\d+$"), matching(texts, r":\d+:")
    if (short & ~matching(texts, r":[0-5]\d$")).any():  # Ratios, such as 1:160.
        return {}
    units = {"minutes": int(short.argmax())} if short.any() else {}
    return units | {"seconds": int(long.argmax())} if long.any() or not units else units


def read_amounts(texts: pa.Array, source: Source, unit: str, *, learning: bool) -> Reading:
    """Bare numbers, and those in this unit."""
    parts = pc.extract_regex(pc.replace_substring(texts.cast(pa.string()), "\u2212", "-"), AMOUNT)
    written = pc.binary_join_element_wise(parts.field("before"), parts.field("after"), "")
    alike = [each for each in written.unique().to_pylist() if unit_key(each) == unit_key(unit)]
    is_open = flags(pc.equal(parts.field("open"), "("))
    signs = [flags(pc.equal(parts.field(name), "-")) for name in ("sign", "minus")]
    minuses = np.sum([is_open, *signs], axis=0)
    fits = flags(pc.is_in(written, pa.array(alike, pa.string()))) & (minuses < 2)
    fits &= is_open == flags(pc.equal(parts.field("close"), ")"))
    digits = pc.if_else(fits, parts.field("digits"), texts.cast(pa.string()))
    reading = read_numbers(digits, source, learning=learning, is_money=is_currency(unit))
    values = np.where(fits & (minuses == 1), -reading.values, reading.values)
    if unit in SECONDS:
        unread = np.flatnonzero(np.isnan(values))
        lengths = [seconds(text) for text in texts.take(unread).to_pylist()]
        values[unread] = np.array(lengths, np.float64) / SECONDS[unit]
    return replace(reading, values=values)


def may_be_fractions(values: NDArray[np.float64], cells: Cells, unit: str) -> NDArray[np.bool_]:
    """The bare numbers that could be percentages as spreadsheets hold them: 0.0972 for 9.72%."""
    source = cells.source
    if unit != PERCENT or source.is_engine or source.is_called_number(cells.name):
        return np.zeros(len(values), np.bool_)
    return (values != 0) & (np.abs(values) <= 1)


def fraction_fault(value: float) -> str:
    return (
        f"may be {value:g}% or {100 * value:g}%; write it with its % sign, "
        "or pass number= for this column if its numbers are percentages already"
    )


def is_duration(cells: Cells) -> bool:
    """An engine's intervals are left alone, since the SQL compares numbers."""
    return pa.types.is_duration(cells.values.type) and not cells.source.is_engine


def stored_seconds(cells: Cells) -> NDArray[np.float64]:
    microseconds = cells.values.cast(pa.duration("us"), safe=False).cast(pa.int64())
    return microseconds.to_numpy(zero_copy_only=False) / 1e6
