"""Deciding the kind of a column that nothing declares."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data import amounts, text_values
from rulegen.data.ambiguity import Setting, missing_settings
from rulegen.data.bands import band_order
from rulegen.data.column_checks import means_total, note_padded
from rulegen.data.columns import (
    READERS,
    Coded,
    gaps_among,
    stored_kind,
    stored_values,
    type_name,
    value_column,
)
from rulegen.data.source import Cells, listed, shown
from rulegen.data.table import DAY, EXACT_WHOLE, Column, unpack_microseconds
from rulegen.errors import DataError
from rulegen.model import Input, Kind
from rulegen.model.rules import typed_marker, would_round
from rulegen.model.units import SECONDS, is_currency

log = logging.getLogger("rulegen")

_RARE_SHARE = 0.05
_MANY_VALUES = 10
_FEW_WORDS = 5
_MOST_MARKERS = 12
_WITH_ZONE = r":\d\d.*(Z|UTC|[-+]\d\d(:?\d\d)?)$"
_MOST_UNITS = 5  # With more, they are words, as in "12 Main" and "7 High".


def inferred(cells: Cells, markers: Sequence[str], *, categorical: bool = False) -> Column | Coded:
    """The cells as numbers, booleans or dates if that is what they hold; else their texts.

    Stray text among such values is an error, unless the user calls the column `categorical`.
    """
    is_number = cells.source.is_called_number(cells.name)
    if amounts.is_duration(cells):
        lengths = amounts.stored_seconds(cells)
        unit = "seconds" if np.nansum(lengths % SECONDS["days"]) else "days"
        return _column(cells.name, Kind.NUMBER, lengths / SECONDS[unit], markers, False, unit)
    kind = stored_kind(cells.values.type)
    if kind is None:
        held = type_name(cells.values.type)
        raise DataError(f"cannot use column {shown(cells.name)}, which holds {held}")
    if kind is not Kind.CATEGORY:
        is_zoned = bool(getattr(cells.values.type, "tz", None))
        values = stored_values(cells)
        has_digits = kind is Kind.NUMBER and not pa.types.is_floating(cells.values.type)
        if categorical and has_digits and _are_long_codes(values, markers):
            return Coded.of(cells.values)
        return _column(cells.name, kind, values, markers, is_zoned)
    coded = Coded.of(cells.values)
    if is_number:
        kinds = [Kind.NUMBER]
    elif cells.untyped:
        kinds = [Kind.NUMBER, Kind.BOOLEAN, Kind.TIMESTAMP]
    elif cells.source.lacks_dates:
        kinds = [Kind.NUMBER, Kind.TIMESTAMP]
    else:
        return coded
    return _spelled(cells, coded.trimmed(), kinds, markers, categorical) or coded


def declare(name: str, kind: Kind, markers: Sequence[str]) -> Input:
    """An input with the user's markers of a missing value, each in the input's own kind."""
    typed = (typed_marker(marker, kind) for marker in markers if marker)
    return Input(name, kind, tuple(dict.fromkeys(typed)))


def _column(
    name: str,
    kind: Kind,
    values: NDArray[np.float64],
    markers: Sequence[str],
    is_zoned: bool,
    unit: str = "",
) -> Column:
    # A database takes the date of a zoned timestamp in the session's zone, so it stays a timestamp.
    is_local = kind is Kind.TIMESTAMP and not is_zoned
    if is_local and not (unpack_microseconds(values) % DAY).any():
        kind = Kind.DATE  # Frames and sheets hold dates as midnights.
    return value_column(values, replace(declare(name, kind, markers), unit=unit))


def _spelled(
    cells: Cells, coded: Coded, kinds: Sequence[Kind], markers: Sequence[str], categorical: bool
) -> Column | None:
    filled = np.flatnonzero(~gaps_among(coded.texts, markers))
    texts, counts = coded.texts.take(filled), coded.counts()[filled]
    is_number = cells.source.is_called_number(cells.name)
    for kind in kinds:
        reading = READERS[kind](texts, cells.source, learning=True)
        unit = ""
        if kind is Kind.NUMBER and not categorical and not cells.source.is_engine:
            unit = _steady_unit(cells, coded, filled, reading.values)
        if unit:
            reading = amounts.read_amounts(texts, cells.source, unit, learning=True)
        elif kind is Kind.NUMBER and not (cells.untyped or is_number):
            continue  # JSON has a way to hold a bare number.
        read = ~np.isnan(reading.values)
        if not is_number and (not read.any() or 2 * counts[read].sum() < counts.sum()):
            continue
        if kind is Kind.NUMBER and not is_number and not unit:
            padded = text_values.matching(texts, text_values.LEADING_ZERO) & read
            if padded.any():
                if not categorical:
                    note_padded(cells.name, texts[int(padded.argmax())].as_py())
                return None
        if categorical and (reading.doubt or not read.all()):
            return None
        if categorical and kind is Kind.NUMBER and _are_long_codes(reading.values, markers):
            return None
        settling = [reading.doubt[2] or ("ignore", cells.name)] if reading.doubt else []
        if not read.all():
            if is_number or _are_slips(cells, coded, kind, filled, counts, read):
                raise _stray(cells, coded, kind, filled[~read], settling)
            return None
        if reading.doubt:
            raise coded.error(cells, filled[reading.doubt[0]], reading.doubt[1], settling)
        by_text = np.full(len(coded.texts), np.nan)
        by_text[filled] = reading.values
        is_zoned = kind is Kind.TIMESTAMP and bool(text_values.matching(texts, _WITH_ZONE).any())
        return _column(cells.name, kind, coded.spread(by_text, np.nan), markers, is_zoned, unit)
    return None


def _steady_unit(
    cells: Cells, coded: Coded, filled: NDArray[np.intp], bare: NDArray[np.float64]
) -> str:
    """The one unit of the texts that are no `bare` numbers, or "". Mixed units are refused."""
    others = filled[np.isnan(bare)]
    units = amounts.units_among(coded.texts.take(others))
    if not 0 < len(units) <= _MOST_UNITS:
        return ""
    (unit, first), *rest = units.items()
    has_bare = bool(np.nansum(np.abs(bare)))
    is_number = cells.source.is_called_number(cells.name)
    if not rest and (is_number or is_currency(unit) or not has_bare):
        return unit
    texts, counts = coded.texts.take(filled), coded.counts()[filled]
    readings = [amounts.read_amounts(texts, cells.source, each, learning=True) for each in units]
    read = ~np.isnan([each.values for each in readings]).all(axis=0)
    if 2 * counts[read].sum() < counts.sum() or band_order(texts.to_pylist()):
        return ""
    if len(texts) <= _MANY_VALUES and not is_number:
        if rest:
            log.warning(f"column {shown(cells.name)} mixes the units {listed(units)}, so is text")
        return ""
    if rest:
        fault = f"has another unit than {shown(coded.texts[others[first]].as_py())}; convert the "
        fault += "column to one unit, or pass categorical= or ignore= for it"
        raise coded.error(cells, others[rest[0][1]], fault, [("ignore", cells.name)])
    fault = f"has a unit that other cells lack; if all are in {shown(unit)}, pass number= for it"
    raise coded.error(cells, others[first], fault, [("number", cells.name)])


def _are_long_codes(numbers: NDArray[np.float64], markers: Sequence[str]) -> bool:
    """Whether floats could take two of these for one."""
    are_long = np.isfinite(numbers) & (np.abs(numbers) >= EXACT_WHOLE)
    return bool(are_long.any()) or any(map(would_round, markers))


def _are_slips(
    cells: Cells,
    coded: Coded,
    kind: Kind,
    filled: NDArray[np.intp],
    counts: NDArray[np.intp],
    read: NDArray[np.bool_],
) -> bool:
    """Whether the unread texts are slips or markers, and not categories as in 1, 2 and "more"."""
    strays = filled[~read]
    if means_total(cells.source.last_row_label) and means_total(coded.texts[strays[0]].as_py()):
        raise coded.error(cells, strays[0], "starts a row of totals; remove the row")
    if band_order(coded.texts.take(filled).to_pylist()):
        return False
    rare = counts[~read].sum() <= max(1, _RARE_SHARE * counts.sum()) < counts[read].sum()
    if rare or (read.sum() > _MANY_VALUES and len(strays) <= _FEW_WORDS):
        return True
    others = listed(coded.texts.take(strays[:3]).to_pylist())
    log.warning(
        f"column {shown(cells.name)} is read as categories: beside {_noun(kind)}s it holds "
        f"{others} (missing= names the markers of a missing value)"
    )
    return False


def _stray(
    cells: Cells, coded: Coded, kind: Kind, strays: NDArray[np.intp], more: Sequence[Setting]
) -> DataError:
    markers = list(dict.fromkeys(coded.texts.take(strays).to_pylist()))
    settings = [*missing_settings(cells.name, markers), *more]
    return coded.error(
        cells,
        strays[0],
        f"is not a {_noun(kind)}, as the rest are; correct it, name it with missing= if it means "
        "a missing value, or pass categorical= or ignore= for this column",
        settings if len(markers) <= _MOST_MARKERS else [("ignore", cells.name)],
    )


def _noun(kind: Kind) -> str:
    return "date" if kind is Kind.TIMESTAMP else kind
