"""Reading the one row of a service's request as Python values. Arrow takes long over so little.

Nothing here refuses a row. One that is faulty or unusual is left to the reader of tables, and so
is the meaning of all but the plainest text.
"""

import re
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from rulegen.data.column_checks import NearMisses
from rulegen.data.columns import declared_column
from rulegen.data.examples import markers_by_position
from rulegen.data.frames import Frame, open_frame, text_of
from rulegen.data.text_values import sure_moment
from rulegen.errors import DataError
from rulegen.limits import MAX_COLUMNS
from rulegen.model import Input, Kind, RuleBase, Value
from rulegen.model.units import PERCENT, SECONDS
from rulegen.model.validation import marker_faults
from rulegen.options.data import FileOptions

type Request = Mapping[Any, Any]
type Unseen = list[tuple[str, str]]
"""Each input whose value is a category that the file does not name, with that value."""

_REMEMBERED = 1_024  # Answers of the reader of tables, for each input.
_REMEMBERED_KEYS = 256
_NUMBER = r"(?:\d++|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d++)?(?:e[+-]\d\d?)?"
_DIGITS = re.compile(rf"[^\d.,]*+({_NUMBER})[^\d.,]*+", re.ASCII)
_ALL_TWOS = str.maketrans("0123456789", "2" * 10)
_AS_IS = {Kind.NUMBER: float, Kind.BOOLEAN: bool, Kind.DATE: date}


class NeedsTable(Exception):
    """Only the reader of tables can say what a row holds, or what is wrong with it."""


def only_row(data: Any) -> Request | None:
    """The row of a list of one dict, of a dict of single values, or of a pandas frame or Series."""
    if type(data) is list:
        return data[0] if len(data) == 1 and type(data[0]) is dict else None
    if type(data) is dict:
        return data if all(map(_is_single, set(map(type, data.values())))) else None
    if pandas := sys.modules.get("pandas"):
        if isinstance(data, pandas.Series):
            return dict(data.to_dict())
        if isinstance(data, pandas.DataFrame) and len(data) == 1 and data.columns.is_unique:
            return dict(zip(data.columns.tolist(), data.to_numpy(object)[0].tolist(), strict=True))
    return None


@lru_cache
def _is_single(kind: type) -> bool:
    return issubclass(kind, str) or not hasattr(kind, "__len__")


class RowReader:
    """What `read_inputs` gives, for one row at a time."""

    def __init__(self, rule_base: RuleBase, options: FileOptions) -> None:
        self._options, self._inputs = options, rule_base.used_inputs
        self._names = [each.name for each in rule_base.inputs]
        self.near_misses = {each.name: NearMisses.of(each, rule_base) for each in self._inputs}
        self._fields: dict[Input, _Field] = {}
        self._bound = lru_cache(_REMEMBERED_KEYS)(self._bind)

    def read(self, row: Request) -> tuple[dict[str, Value | None], Unseen]:
        """The used inputs, with None for each that is missing. Raises NeedsTable."""
        values: dict[str, Value | None] = {}
        unseen: Unseen = []
        try:
            for key, name, as_is, convert, markers, known in self._bound(tuple(row)):
                value = row[key]
                if type(value) is not as_is and value is not None:
                    value = convert(value)
                if value != value or value in markers:
                    value = None
                elif known and value is not None and value not in known:
                    unseen.append((name, value))
                values[name] = value
        except DataError, ValueError, OverflowError, NotImplementedError:
            raise NeedsTable from None
        return values, unseen

    def _bind(self, keys: tuple[Any, ...]) -> list[tuple[Any, ...]]:
        """For each input, its key and how it is read; in tuples, since this is the inner loop."""
        if len(keys) > MAX_COLUMNS:
            raise NeedsTable
        source = Frame(keys, 0, lambda _: [], self._options)
        more, bound = markers_by_position(source), []
        for each in self._inputs:
            at, *others = source.matches(each.name, taken=self._names)
            if others:
                raise NeedsTable
            marked = each.with_markers(more[at])
            if marked not in self._fields:
                self._fields[marked] = _Field(marked, self._options)
            field, markers = self._fields[marked], frozenset(marked.markers)
            known = self.near_misses[each.name].known if each.kind is Kind.CATEGORY else None
            bound.append((keys[at], each.name, field.as_is, field.convert, markers, known))
        return bound


class _Field:
    """One input. A value of the type `as_is` needs no converting."""

    def __init__(self, declared: Input, options: FileOptions) -> None:
        self._declared, self._options = declared, options
        self._is_percent = declared.unit == PERCENT
        self.as_is = None if self._is_percent else _AS_IS.get(declared.kind)
        self._as_in_table = lru_cache(_REMEMBERED, typed=True)(self._read_in_table)
        self._sign_of = lru_cache(_REMEMBERED)(self._read_sign)
        self.convert: Callable[[Any], Value | None] = {
            Kind.NUMBER: self._number,
            Kind.CATEGORY: self._category,
            Kind.BOOLEAN: self._other,
            Kind.DATE: self._moment,
            Kind.TIMESTAMP: self._moment,
        }[declared.kind]
        if any(marker_faults(declared)):
            raise NeedsTable

    def _number(self, value: Any) -> Value | None:
        if type(value) is int or type(value) is float or type(value) is Decimal:
            number = float(value)
        elif (
            type(value) is str
            and (found := _DIGITS.fullmatch(value))
            and (sign := self._sign_of(value.translate(_ALL_TWOS)))
            and value.strip() not in self._declared.missing
        ):
            number = sign * float(found[1].replace(",", ""))
        else:
            return self._other(value)
        return self._other(value) if self._is_percent and abs(number) <= 1 else number

    def _read_sign(self, text: str) -> int:
        """1 or -1 if, in a table, text with this layout is its digits or their negative; else 0."""
        found = _DIGITS.fullmatch(text)
        if not found or (self._declared.unit in SECONDS and text != found[1]):
            return 0
        digits = float(found[1].replace(",", ""))
        try:
            return {digits: 1, -digits: -1}.get(self._read_in_table(text), 0)
        except DataError:
            return 0

    def _category(self, value: Any) -> Value | None:
        if type(value) is str:
            value.encode()  # A lone surrogate is an error.
            return value
        return text_of(value) if type(value) in (int, float, bool) else self._other(value)

    def _moment(self, value: Any) -> Value | None:
        if type(value) is str and value not in self._declared.missing:
            value = sure_moment(value, self._options.date_format) or value
        if type(value) is date:
            value = datetime.combine(value, time())
        if not isinstance(value, datetime) or value != value:
            return self._other(value)
        moment = value.astimezone(UTC) if value.tzinfo else value
        day = moment.date()
        return day if self._declared.kind is Kind.DATE else datetime.combine(day, moment.time())

    def _other(self, value: Any) -> Value | None:
        if type(value) in (str, int, float, bool):
            return self._as_in_table(value) if value == value else None
        if isinstance(value, str):  # Such as a member of an enumeration.
            return self.convert(str.__str__(value))
        if isinstance(value, np.generic) and value.dtype.char in "?bBhHiIlLqQfd":
            return self.convert(value.item())
        raise NeedsTable

    def _read_in_table(self, value: Any) -> Any:
        cells = open_frame({self._declared.name: [value]}, self._options).column(0)
        return declared_column(cells, self._declared).value(0)
