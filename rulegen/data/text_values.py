"""Numbers, booleans and dates as files spell them.

Each reader takes an Arrow array of texts. Where a text has two readings, `Reading.doubt` says so.
Only learning lets the other texts of a column settle that: a scored row must stand alone.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, time
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data.ambiguity import Setting
from rulegen.data.source import Source
from rulegen.data.table import DAY, pack_microseconds, to_number
from rulegen.phrases import keyword

MISSING_WORDS = ("", "?", "na", "n/a", "nan", "null")
LEADING_ZERO = r"^[+-]?0\d"

_SPACES = " '\u00a0\u2009\u202f\u2019"
_MARKS = {"point": (".", ","), "comma": (",", ".")}


@dataclass(frozen=True)
class Reading:
    """Each text's value, NaN if it has none.

    `doubt` has the index of a text in doubt, its fault, and any option that settles it.
    """

    values: NDArray[np.float64]
    doubt: tuple[int, str, Setting | None] | None = None


def flags(array: pa.Array) -> NDArray[np.bool_]:
    return array.to_numpy(zero_copy_only=False)


def matching(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return flags(pc.match_substring_regex(texts, pattern))


def means_missing(texts: pa.Array) -> pa.Array:
    return pc.is_in(pc.ascii_lower(texts), pa.array(MISSING_WORDS))


def plain_numbers(texts: pa.Array, source: Source, *, codes_too: bool) -> pa.Array | None:
    """The fast way for numbers as programs write them; None if any text is something else.

    A code such as 01234 is a number only with `codes_too`.
    """
    if source.options.decimal == "comma" or (
        source.suggests_decimal_comma and not source.options.decimal
    ):
        return None
    if not len(texts) or texts.null_count:
        return None
    starts, content = text_bytes(texts)
    if content.min(initial=255) <= ord(" ") and (content == ord(" ")).any():
        texts = pc.ascii_trim_whitespace(texts)
        starts, content = text_bytes(texts)
    lengths = np.diff(starts)
    if not codes_too and len(content):
        zeros = starts[:-1][(content.take(starts[:-1], mode="clip") == ord("0")) & (lengths > 1)]
        if (content[zeros + 1] - np.uint8(ord("0")) < 10).any():
            return None
    # A cast that fails is slow, so the words for a gap go first wherever one may be.
    ends = content.take(starts[1:] - 1, mode="clip") if len(content) else lengths
    if not lengths.all() or (ends > ord("9")).any():
        texts = pc.if_else(means_missing(texts), None, texts)
    with suppress(pa.ArrowInvalid):
        texts[:16].cast(pa.float64())
        return texts.cast(pa.float64())
    return None


def text_bytes(texts: pa.Array) -> tuple[NDArray[Any], NDArray[np.uint8]]:
    """Views of where each text starts, with the end of the last, and of the bytes they index."""
    _, offsets, content = texts.buffers()
    width = np.int64 if pa.types.is_large_string(texts.type) else np.int32
    starts = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[texts.offset :]
    held = np.frombuffer(content or b"", np.uint8)[starts[0] : starts[-1]]
    return (starts - starts[0] if starts[0] else starts), held


def read_numbers(
    texts: pa.Array, source: Source, *, learning: bool, is_money: bool = False
) -> Reading:
    """Numbers with a decimal point or comma, their thousands grouped or not."""
    texts = pc.replace_substring(texts, "\u2212", "-")
    if source.options.decimal:
        return Reading(_numbers_with(source.options.decimal, texts))
    point, comma = _numbers_with("point", texts), _numbers_with("comma", texts)
    only = {"point": np.isnan(comma) > np.isnan(point), "comma": np.isnan(point) > np.isnan(comma)}
    proven = [mark for mark in only if only[mark].any()]
    either = np.where(np.isnan(point), comma, point)
    advice = 'say which mark is decimal with decimal="point" or decimal="comma"'
    if len(proven) == 2:
        odd = min(only.values(), key=np.count_nonzero)
        fault = f"has another decimal mark than the rest; correct it, or {advice}"
        return Reading(either, (int(odd.argmax()), fault, None))
    likely = "comma" if source.suggests_decimal_comma else "point"
    mark = proven[0] if proven and learning else likely
    two_ways = (point != comma) & ~np.isnan(point) & ~np.isnan(comma)
    if is_money and not (proven and learning) and mark == "point":
        # No price is written $1,234 for a dollar and a bit.
        has_comma = two_ways & flags(pc.match_substring(texts, ","))
        comma, two_ways = np.where(has_comma, point, comma), two_ways & ~has_comma
    if not (proven and learning):
        # Unproven, a mark is taken as decimal only where it is the file's usual one. Money seldom
        # has three decimals.
        doubtful = two_ways.copy()
        if proven in ([], [mark]) and not (is_money and (learning or mark == "comma")):
            doubtful &= flags(pc.match_substring(texts, _MARKS[mark][1]))
        if doubtful.any():
            at = int(doubtful.argmax())
            fault = f"may be {point[at]:g} or {comma[at]:g}; {advice}"
            return Reading(
                either, (at, fault, ("decimal", _likelier(texts[at].as_py(), mark, is_money)))
            )
    return Reading(np.where(two_ways, point if mark == "point" else comma, either))


def _likelier(text: str, mark: str, is_money: bool) -> str:
    return ("point" if "," in text else "comma") if is_money else mark


def _numbers_with(mark: str, texts: pa.Array) -> NDArray[np.float64]:
    decimal, other = _MARKS[mark]
    whole = rf"\d+|[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+"
    number = rf"(({whole})([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?"
    valid = pc.match_substring_regex(texts, rf"(?i)^[+-]?({number}|inf|infinity)$")
    bare = pc.replace_substring_regex(pc.if_else(valid, texts, None), f"[{other}{_SPACES}]", "")
    numbers = pc.replace_substring(bare, decimal, ".").cast(pa.float64())
    return numbers.to_numpy(zero_copy_only=False)


def read_booleans(texts: pa.Array, source: Source, *, learning: bool) -> Reading:
    """true and false in any case; for a declared boolean, 1 and 0 as well."""
    words = ["false", "true"] if learning else ["false", "true", "0", "1", "0.0", "1.0"]
    found = pc.index_in(pc.ascii_lower(texts), pa.array(words))
    return Reading(found.cast(pa.float64()).to_numpy(zero_copy_only=False) % 2)


_MICROSECONDS = {"day": DAY, "s": 1_000_000, "ms": 1_000, "us": 1}
_BEYOND_CALENDAR = 2**59  # In microseconds: far enough to be refused, too near to overflow.
_DAY_FORMATS = {
    r"\d{4}-\d\d?-\d\d?": ("%Y-%m-%d",),
    r"\d{4}/\d\d?/\d\d?": ("%Y/%m/%d",),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",),
    r"\d\d?/\d\d?/\d{4}": ("%d/%m/%Y", "%m/%d/%Y"),
    r"\d\d?-\d\d?-\d{4}": ("%d-%m-%Y", "%m-%d-%Y"),
    r"\d\d? [A-Za-z]{3,9} \d{4}": ("%d %b %Y", "%d %B %Y"),
    r"\d\d?-[A-Za-z]{3}-\d{4}": ("%d-%b-%Y",),
    r"[A-Za-z]{3,9} \d\d?, \d{4}": ("%b %d, %Y", "%B %d, %Y"),
    r"\d\d?/\d\d?/\d\d": ("%d/%m/%y", "%m/%d/%y"),
    r"\d\d?-[A-Za-z]{3}-\d\d": ("%d-%b-%y",),
    r"\d\d?\.\d\d?\.\d\d": ("%d.%m.%y",),
    r"\d\d[A-Za-z]{3}\d{4}": ("%d%b%Y",),
    # A month is its first day.
    r"(?:19|20)\d\d[-/Mm]\d\d": ("%Y-%m", "%Y/%m", "%YM%m"),
    r"\d\d?[-/](?:19|20)\d\d": ("%m/%Y", "%m-%Y"),
    r"[A-Za-z]{3,9}[- /]?\d{4}": ("%b-%Y", "%b %Y", "%B %Y", "%B-%Y", "%b/%Y", "%b%Y"),
    r"\d{4}[- ][A-Za-z]{3,9}": ("%Y-%b", "%Y %b", "%Y %B", "%Y-%B"),
    r"[A-Za-z]{3}-\d\d": ("%b-%y",),
}
_CLOCK = r"(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AaPp][Mm])? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?"
_MOMENT = re.compile(rf"(.+?)(?:,?[ T]{_CLOCK})?", re.DOTALL | re.ASCII)
_LOOKS_LIKE_MOMENT = rf"^({'|'.join(_DAY_FORMATS)})(,?[ T]{_CLOCK})?$"


def outside_calendar(moments: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The moments that Python's dates cannot hold."""
    return (moments < to_number(datetime.min)) | (moments > to_number(datetime.max))


def stored_moments(values: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    """Arrow's dates or timestamps as a column holds timestamps."""
    if pa.types.is_date32(values.type):
        values, unit = values.cast(pa.int32()), "day"
    else:
        unit = getattr(values.type, "unit", "ms")
    ticks = values.cast(pa.int64()).fill_null(0).to_numpy()
    if unit == "ns":
        microseconds = ticks // 1000
    else:
        most = _BEYOND_CALENDAR // _MICROSECONDS[unit]
        microseconds = ticks.clip(-most, most) * _MICROSECONDS[unit]
    moments = pack_microseconds(microseconds)
    return np.where(flags(values.is_null()), np.nan, moments) if values.null_count else moments


def plain_moments(texts: pa.Array) -> NDArray[np.float64] | None:
    """The fast way for ISO dates and timestamps; None if any text is something else."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            texts[:16].cast(kind)
            moments = stored_moments(texts.cast(kind))
            return None if outside_calendar(moments).any() else moments
    return None


def read_moments(texts: pa.Array, source: Source, *, learning: bool) -> Reading:
    """Dates and timestamps in UTC, as a column holds timestamps."""
    given = source.options.date_format
    reading = _read_moments(texts, given, learning)
    if given and learning and np.isnan(reading.values).any():  # The format is another column's.
        own = _read_moments(texts, (), learning)
        if not np.isnan(own.values).any():
            return own
    return reading


def _read_moments(texts: pa.Array, given: tuple[str, ...], learning: bool) -> Reading:
    if not given and (plain := plain_moments(texts)) is not None:
        return Reading(plain)
    values = np.full(len(texts), np.nan)
    candidates = np.flatnonzero(matching(texts, r"\d" if given else _LOOKS_LIKE_MOMENT))
    found = [_moments(text, given) for text in texts.take(candidates).to_pylist()]
    proven = {next(iter(readings)) for readings in found if len(readings) == 1}
    doubt = None
    for index, readings in zip(candidates, found, strict=True):
        if not readings:
            continue
        settled = [form for form in readings if form in proven] if learning else []
        forms = settled or list(readings)
        values[index] = to_number(readings[forms[0]])
        if not doubt and _is_ambiguous({form: readings[form] for form in forms}, given):
            choices = " or ".join(keyword("date_format", form) for form in forms)
            fault = f"is an ambiguous date; say how to read it with {choices}"
            doubt = (int(index), fault, ("date_format", forms[0]))
    return Reading(values, doubt)


@lru_cache(maxsize=4_096)
def sure_moment(text: str, given: tuple[str, ...]) -> datetime | None:
    """The moment in UTC that one text spells, if that is beyond doubt."""
    is_bare = text.isascii() and text == text.strip() and re.search(r"\d", text)
    readings = _moments(text, given) if is_bare else {}
    return None if not readings or _is_ambiguous(readings, given) else next(iter(readings.values()))


def _is_ambiguous(readings: Mapping[str, datetime], given: tuple[str, ...]) -> bool:
    has_two_digit_year = not given and "%y" in next(iter(readings))
    return has_two_digit_year or len(set(readings.values())) > 1


def mostly(reader: Callable[..., Reading], texts: pa.Array, source: Source) -> bool:
    """Whether one of these readers understands most of the first texts."""
    values = reader(texts[:100], source, learning=True).values
    return 2 * int(np.isnan(values).sum()) < len(values)


def _moments(text: str, given: tuple[str, ...]) -> dict[str, datetime]:
    """The moment that the text spells in each format that fits it."""
    for form in given:
        if whole := _parsed(text, form):
            return {form: _in_utc(whole)}
    parts = _MOMENT.fullmatch(text)
    with suppress(ValueError, OverflowError):
        if parts:
            clock = _clock(*parts.groups()[1:]) if parts[2] else time()
            days = _days(parts[1], given)
            return {form: _in_utc(datetime.combine(day, clock)) for form, day in days}
    return {}


def _clock(hour: str, rest: str, half: str | None, zone: str | None) -> time:
    hours = int(hour) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hour)
    return time.fromisoformat(f"{hours:02}{rest}{'Z' if zone == 'UTC' else zone or ''}")


@lru_cache(maxsize=50_000)
def _days(text: str, given: tuple[str, ...]) -> tuple[tuple[str, datetime], ...]:
    for form in given:
        if day := _parsed(text, form):
            return ((form, day),)
    forms = next((forms for shape, forms in _DAY_FORMATS.items() if re.fullmatch(shape, text)), ())
    if given:  # Only those that no format could be at odds with.
        forms = tuple(form for form in forms if not re.search("%y|%d.%m|^%m.%d", form))
    return tuple((form, day) for form in forms if (day := _parsed(text, form)))


def _parsed(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form)
    except ValueError, re.error:
        return None


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
