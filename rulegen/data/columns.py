"""Cells to a typed column, for an input whose kind is known."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulegen.data import amounts, text_values
from rulegen.data.ambiguity import Setting
from rulegen.data.frames import python_values, text_of
from rulegen.data.source import Cells, shown
from rulegen.data.table import MISSING_CODE, Column, days_of, to_number, unpack_microseconds
from rulegen.errors import DataError
from rulegen.model import Input, Kind, Value
from rulegen.model.units import SECONDS
from rulegen.model.validation import marker_faults

ARROW_TYPES = {
    Kind.NUMBER: pa.float64(),
    Kind.CATEGORY: pa.string(),
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIMESTAMP: pa.timestamp("us"),
}
READERS = {
    Kind.NUMBER: text_values.read_numbers,
    Kind.BOOLEAN: text_values.read_booleans,
    Kind.DATE: text_values.read_moments,
    Kind.TIMESTAMP: text_values.read_moments,
}


@dataclass(frozen=True)
class Coded:
    """A column as its distinct texts and each row's index among them; len(texts) is a null."""

    texts: pa.Array
    codes: NDArray[Any]

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray) -> Coded:
        if pa.types.is_null(values.type) or not len(values):
            values = pa.nulls(len(values), pa.string())
        is_decimal = pa.types.is_decimal(values.type)
        if is_decimal:
            values = values.cast(pa.string())
        elif pa.types.is_floating(values.type):
            values = pa.array(_floats(values), from_pandas=True)
        encoded = values if pa.types.is_dictionary(values.type) else values.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.chunk(0) if encoded.num_chunks == 1 else encoded.combine_chunks()
        texts, codes = encoded.dictionary, encoded.indices
        if is_decimal:
            texts = pa.array(map(_decimal_text, texts.to_pylist()), pa.string())
        elif not is_text(texts.type):
            texts = pa.array([text_of(value) for value in python_values(texts)], pa.string())
        elif pa.types.is_string_view(texts.type):
            texts = texts.cast(pa.large_string())
        if codes.null_count or not pa.types.is_signed_integer(codes.type):
            codes = codes.cast(pa.int32()).fill_null(len(texts))
        return cls(texts.fill_null("") if texts.null_count else texts, codes.to_numpy())

    def trimmed(self) -> Coded:
        return replace(self, texts=pc.utf8_trim_whitespace(self.texts))

    def counts(self) -> NDArray[np.intp]:
        """The rows of each text."""
        return np.bincount(self.codes, minlength=len(self.texts) + 1)[:-1]

    def spread(self, by_text: Any, null: Any, dtype: type = np.float64) -> NDArray[Any]:
        """Each row's value, given each text's."""
        lookup: NDArray[Any] = np.empty(len(self.texts) + 1, dtype)
        lookup[:-1], lookup[-1] = by_text, null
        # NumPy's own `take` would first copy the codes to 64 bits.
        return pc.take(lookup, self.codes, boundscheck=False).to_numpy(zero_copy_only=False)

    def error(
        self, cells: Cells, index: int, problem: str, settings: Sequence[Setting] = ()
    ) -> DataError:
        """An error at the first row that holds a text."""
        row = int(np.argmax(self.codes == index))
        return cells.error(row, f"{shown(self.texts[index].as_py())} {problem}", settings)


def is_text(kind: pa.DataType) -> bool:
    types = pa.types
    return types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind)


def type_name(kind: pa.DataType) -> str:
    """For a message: a nested type without its members, which may be thousands."""
    return str(kind).partition("<")[0]


def stored_kind(kind: pa.DataType) -> Kind | None:
    """The kind of input that an Arrow type holds, or None for lists, bytes and the like."""
    types = pa.types
    if types.is_floating(kind) or types.is_integer(kind) or types.is_decimal(kind):
        return Kind.NUMBER
    if is_text(kind) or types.is_null(kind):
        return Kind.CATEGORY
    if types.is_dictionary(kind):
        return stored_kind(kind.value_type)
    if types.is_boolean(kind):
        return Kind.BOOLEAN
    if types.is_date(kind):
        return Kind.DATE
    return Kind.TIMESTAMP if types.is_timestamp(kind) else None


def declared_column(cells: Cells, declared: Input, known: Collection[str] = ()) -> Column:
    """The cells as the declared kind, whatever they look like. `known` texts are never trimmed."""
    if amounts.is_duration(cells) and declared.unit in SECONDS:
        return value_column(amounts.stored_seconds(cells) / SECONDS[declared.unit], declared)
    stored = stored_kind(cells.values.type)
    if stored is None:
        raise _wrong_type(cells, declared.kind)
    if declared.kind is Kind.CATEGORY:
        cells = cells.source.labelled(cells)
        return category_column(cells, Coded.of(cells.values), declared, known)
    if stored is Kind.CATEGORY:
        return value_column(_spelled_values(cells, declared), declared)
    values = stored_values(cells)
    if _is_moment(stored) != _is_moment(declared.kind) and not np.isnan(values).all():
        raise _wrong_type(cells, declared.kind)
    column = value_column(values, declared)
    if declared.unit:
        for row in np.flatnonzero(amounts.may_be_fractions(column.values, cells, declared.unit)):
            fault = f"{values[row]:g} {amounts.fraction_fault(values[row])}"
            raise cells.error(int(row), fault)
    if declared.kind is Kind.BOOLEAN:
        odd = (column.values != 0) & (column.values != 1) & ~column.missing()
        if odd.any():
            raise cells.error(int(odd.argmax()), f"{values[odd][0]:g} is not a boolean")
    return column


def value_column(values: NDArray[np.float64], declared: Input) -> Column:
    """A column of any kind but category, with its markers applied. Dates come as timestamps."""
    if declared.kind is Kind.DATE:
        values = days_of(values)
    for fault in marker_faults(declared):
        raise DataError(f"column {shown(declared.name)}: {fault}")
    if declared.missing:
        typed = [to_number(each) for each in declared.missing if not isinstance(each, str)]
        marked = np.isin(values, typed)
        values = np.where(marked, np.nan, values) if marked.any() else values
    return Column(declared, values, ordered=declared.kind is not Kind.BOOLEAN)


def category_column(
    cells: Cells, coded: Coded, declared: Input, known: Collection[str] = ()
) -> Column:
    """A column whose categories are the distinct texts, sorted."""
    texts = coded.texts.to_pylist()
    keeps_blank = declared.keeps_blank and not cells.source.lacks_nulls
    absent = {None, *declared.missing} if keeps_blank else {None, "", *declared.missing}
    if cells.source.pads_cells:
        texts = [text if text in known or text in absent else text.strip() for text in texts]
    categories = sorted(set(texts) - absent)
    code_of = {category: code for code, category in enumerate(categories)}
    codes = coded.spread(
        [code_of.get(text, MISSING_CODE) for text in texts], MISSING_CODE, np.int32
    )
    return Column(declared, codes, tuple(categories))


def recoded(column: Column, categories: Sequence[str]) -> Column:
    """The same values as indices into other categories, which must hold all that are in use."""
    code_of = {category: code for code, category in enumerate(categories)}
    lookup = [code_of.get(category, MISSING_CODE) for category in column.categories]
    values = np.array([*lookup, MISSING_CODE], np.int32)[column.values]
    return replace(column, values=values, categories=tuple(categories))


def category_rows(column: Column) -> NDArray[np.intp]:
    """How many rows have each category."""
    return np.bincount(column.values + 1, minlength=len(column.categories) + 1)[1:]


def without_unused(column: Column) -> Column:
    """The column with only the categories that some row has."""
    used = category_rows(column)
    if used.all():
        return column
    return recoded(column, [column.categories[code] for code in np.flatnonzero(used)])


def stored_values(cells: Cells) -> NDArray[np.float64]:
    """Numbers and booleans as floats, and moments in UTC as a column holds timestamps."""
    values = cells.values
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if not pa.types.is_date(values.type) and not pa.types.is_timestamp(values.type):
        return _floats(values)
    moments = text_values.stored_moments(values)
    outside = text_values.outside_calendar(moments)
    if outside.any():
        raise cells.error(int(outside.argmax()), "the date is outside the years 1 to 9999")
    return moments


def to_cells(column: Column) -> pa.Array:
    """A column back in Arrow's form."""
    gaps = column.missing()
    if column.kind is Kind.CATEGORY:
        codes = pa.array(column.values, mask=gaps)
        return pa.DictionaryArray.from_arrays(codes, pa.array(column.categories, pa.string()))
    if column.kind is Kind.TIMESTAMP:
        return pa.array(unpack_microseconds(column.values), pa.timestamp("us"), mask=gaps)
    values = pa.array(column.values, mask=gaps)
    if column.kind is Kind.DATE:
        return values.cast(pa.int32()).cast(pa.date32())
    return values.cast(pa.bool_()) if column.kind is Kind.BOOLEAN else values


def gaps_among(texts: pa.Array, markers: Sequence[Value]) -> NDArray[np.bool_]:
    """The texts that mean a missing number, boolean or date."""
    gaps = text_values.flags(text_values.means_missing(texts))
    named = [marker for marker in markers if isinstance(marker, str)]
    return gaps | text_values.flags(pc.is_in(texts, pa.array(named))) if named else gaps


def _decimal_text(digits: str) -> str | None:
    """A whole number keeps every digit, which a long code needs and a float would round."""
    number = Decimal(digits)
    return text_of(int(number) if number == int(number) else float(number))


def _floats(values: pa.Array | pa.ChunkedArray) -> NDArray[np.float64]:
    if pa.types.is_decimal(values.type):
        values = values.cast(pa.string())  # A direct cast is not always the nearest float.
    if values.type != pa.float64():
        values = values.cast(pa.float64(), safe=False)
    if isinstance(values, pa.ChunkedArray) and values.num_chunks == 1:
        values = values.chunk(0)
    return values.to_numpy(zero_copy_only=False)


def _spelled_values(cells: Cells, declared: Input) -> NDArray[np.float64]:
    is_plain = declared.kind is Kind.NUMBER and not declared.unit
    if is_plain and pa.types.is_string(cells.values.type):
        is_whole = isinstance(cells.values, pa.Array)
        texts = cells.values if is_whole else cells.values.combine_chunks()
        plain = text_values.plain_numbers(texts, cells.source, codes_too=True)
        if plain is not None:
            return _floats(plain)
    coded = Coded.of(cells.values).trimmed()
    # A dictionary may hold texts that no row does.
    filled = np.flatnonzero(~gaps_among(coded.texts, declared.missing) & (coded.counts() > 0))
    texts = coded.texts.take(filled)
    if declared.unit:
        reading = amounts.read_amounts(texts, cells.source, declared.unit, learning=False)
    else:
        reading = READERS[declared.kind](texts, cells.source, learning=False)
    unread = np.isnan(reading.values)
    if unread.any():
        advice = "; if it means a missing value, name it with missing="
        if _is_moment(declared.kind):
            advice += ", or else give date_format="
        elif declared.kind is Kind.BOOLEAN:
            advice = f" (true, false, 1 or 0){advice}"
        elif declared.unit:
            advice = f" in {shown(declared.unit)}{advice}"
        elif units := amounts.units_among(texts.filter(unread)[:1]):
            advice = f'; if the rules are in that unit, give the INPUT a UNIT "{min(units)}"'
        raise coded.error(cells, filled[unread][0], f"is not a {declared.kind}{advice}")
    if reading.doubt:
        raise coded.error(cells, filled[reading.doubt[0]], reading.doubt[1])
    if declared.unit:
        bare = value_column(reading.values, declared).values
        doubtful = amounts.may_be_fractions(bare, cells, declared.unit)
        for at in np.flatnonzero(doubtful & ~text_values.matching(texts, "%")):
            raise coded.error(cells, filled[at], amounts.fraction_fault(bare[at]))
    by_text = np.full(len(coded.texts), np.nan)
    by_text[filled] = reading.values
    return coded.spread(by_text, np.nan)


def _is_moment(kind: Kind) -> bool:
    return kind in (Kind.DATE, Kind.TIMESTAMP)


def _wrong_type(cells: Cells, wanted: Kind) -> DataError:
    column = f"{cells.source.label}: column {shown(cells.name)}"
    return DataError(
        f"{column} holds {type_name(cells.values.type)}, but the rules need a {wanted}"
    )
