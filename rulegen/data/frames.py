"""Tables that are in memory already: frames, arrays, and Python's lists and dicts."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
import pyarrow as pa

from rulegen.data.source import BATCH_ROWS, Cells, Source, shown
from rulegen.errors import DataError
from rulegen.options.data import FileOptions
lazy from rulegen.data.object_columns import text_dictionary

_MANY_OBJECTS = 5_000  # For fewer, Arrow's own conversion is as quick.


class Frame(Source):
    """Columns that `fetch` gives by position, converted only when they are asked for."""

    def __init__(
        self,
        names: Iterable[Any],
        n_rows: int,
        fetch: Callable[[int], Any],
        options: FileOptions,
        label: str = "the table",
    ) -> None:
        super().__init__(label, [str(name) for name in names], options)
        self.n_rows = n_rows
        self.fetch = fetch
        self._textual: Collection[int] = ()

    def load(self, positions: Sequence[int], as_text: Collection[int] = ()) -> int:
        self._textual = set(as_text)
        return self.n_rows

    def column(self, position: int) -> Cells:
        name, values = self.names[position], self.fetch(position)
        is_plain = str(getattr(values, "dtype", "")) == "object" and not np.ma.isMaskedArray(values)
        if is_plain and position in self._textual and self.n_rows >= _MANY_OBJECTS:
            texts = text_dictionary(np.asarray(values))
            if texts is not None:
                return Cells(self, name, texts)
        return Cells(self, name, *to_arrow(values))

    def batches(self, positions: Sequence[int]) -> Iterator[tuple[int, list[Cells]]]:
        columns = [self.column(position) for position in positions]
        for start in range(0, self.n_rows, BATCH_ROWS):
            size = min(BATCH_ROWS, self.n_rows - start)
            yield (
                size,
                [
                    Cells(self, c.name, c.values.slice(start, size), c.untyped, start)
                    for c in columns
                ],
            )


def open_frame(data: Any, options: FileOptions, expected: Sequence[str] = ()) -> Frame:
    """Any table in memory. A list of no rows has the `expected` columns."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        series = [column for _, column in data.items()]
        return Frame(data.columns.tolist(), len(data), series.__getitem__, options)
    if pandas and isinstance(data, pandas.Series):
        return _from_rows([data.to_dict()], options)
    if polars and isinstance(data, polars.LazyFrame):
        data = data.collect()
    if polars and isinstance(data, polars.DataFrame):
        # Column by column, since Arrow lacks some of its types, such as Int128.
        return Frame(data.columns, len(data), data.to_series, options)
    if is_spark_frame(data):
        raise DataError(
            "only learn, evaluate, predict and verify take a Spark DataFrame, and only as their "
            "table; bring its rows into memory with .toArrow(), after .sample() if they are many"
        )
    if hasattr(data, "__arrow_c_stream__"):
        table = pa.table(data)
        return Frame(table.column_names, table.num_rows, table.column, options)
    if isinstance(data, np.ndarray):
        return _from_array(data, options)
    if isinstance(data, Mapping):
        return _from_columns(data, options)
    rows = list(data) if isinstance(data, Iterable) else [data]
    if not all(isinstance(row, Mapping) for row in rows):
        raise DataError(
            f"cannot read a table from this {type(data).__name__}; give a path, a frame, "
            "a NumPy array, a list of dicts or a dict of columns"
        )
    return _from_rows(rows, options) if rows else Frame(expected, 0, lambda _: [], options)


def _from_rows(rows: Sequence[Mapping[Any, Any]], options: FileOptions) -> Frame:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    return Frame(keys, len(rows), lambda at: [row.get(keys[at]) for row in rows], options)


def _from_columns(columns: Mapping[Any, Any], options: FileOptions) -> Frame:
    values = list(columns.values())
    lengths = [len(v) if hasattr(v, "__len__") and not isinstance(v, str) else None for v in values]
    if all(length is None for length in lengths):
        return _from_rows([columns], options)
    for name, length in zip(columns, lengths, strict=True):
        if length is None or length != lengths[0]:
            raise DataError(f"column {shown(name)} is not a list as long as the others")
    return Frame(columns, lengths[0] or 0, values.__getitem__, options)


def _from_array(array: Any, options: FileOptions) -> Frame:
    if array.dtype.names and array.ndim == 1:
        return _from_columns({name: array[name] for name in array.dtype.names}, options)
    if array.ndim != 2:
        raise DataError(f"an array must have rows and columns, not the shape {array.shape}")
    plain = array if np.ma.isMaskedArray(array) else np.asarray(array)
    return Frame(array_names(array.shape[1]), len(array), lambda at: plain[:, at], options)


def array_names(count: int) -> list[str]:
    """The names of the columns of an array, which has none of its own."""
    return [f"x{position}" for position in range(count)]


def to_arrow(values: Any) -> tuple[pa.Array | pa.ChunkedArray, bool]:
    """A column in Arrow's form, and whether its values were of mixed types and so became text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values, False
    dtype = getattr(values, "dtype", None)
    with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            # NaN stays NaN instead of becoming a null, which saves a copy.
            return pa.array(values if isinstance(values, np.ndarray) else values.to_numpy()), False
        if hasattr(values, "to_arrow"):
            return values.to_arrow(), False
        if str(dtype) == "category":
            return _dictionary(getattr(values, "array", values)), False
        if str(dtype).startswith("interval"):
            return pa.array(map(text_of, values), pa.string()), False
        if str(dtype).startswith("period"):
            values = getattr(values, "array", values).to_timestamp()
        converted = pa.array(values, from_pandas=True)
        is_typed = dtype is not None and str(dtype) != "object"
        if is_typed or pa.types.is_string(converted.type) or _of_one_type(values):
            return converted, False
    try:
        return pa.array([text_of(value) for value in values], pa.large_string()), True
    except UnicodeError as error:
        raise DataError(f"a value is not valid Unicode: {error}") from None


def _dictionary(categorical: Any) -> pa.Array:
    """Arrow's own conversion masks and checks every code, which takes longer than scoring them."""
    codes = categorical.codes
    gaps = codes < 0 if codes.min(initial=0) < 0 else None
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, mask=gaps),
        to_arrow(categorical.categories)[0],
        ordered=categorical.ordered,
        safe=False,
    )


def _of_one_type(values: Iterable[Any]) -> bool:
    """False for the mixtures that Arrow would take, but only by changing some of the values."""
    types = set(map(type, values))
    if date in types and any(issubclass(each, datetime) for each in types):
        return False
    if types & {bool, np.bool_} and types - {bool, np.bool_, type(None)}:
        return False
    return not types & {np.float32, np.float16, np.datetime64} or len(types) == 1


def text_of(value: Any) -> str | None:
    """A value as a clean file would spell it, or None if it is missing.

    >>> [text_of(value) for value in (7.0, 0.5, True, date(2024, 1, 31), float("nan"))]
    ['7', '0.5', 'true', '2024-01-31', None]
    """
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, (float, np.floating)):
        number = float(value)
        return None if number != number else repr(number + 0.0).removesuffix(".0")
    if isinstance(value, (bool, np.bool_)):
        return "true" if value else "false"
    text = str(value)
    return None if text in ("<NA>", "NaT", "NaN") else text


def python_values(array: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Without pandas, Arrow has no Python value for a time finer than a microsecond."""
    zone = getattr(array.type, "tz", None)
    for kind in (pa.duration, pa.time64, lambda unit: pa.timestamp(unit, zone)):
        if array.type == kind("ns"):
            return array.cast(kind("us"), safe=False).to_pylist()
    return array.to_pylist()


def is_spark_frame(data: Any) -> bool:
    spark = sys.modules.get("pyspark.sql")
    return spark is not None and isinstance(data, spark.DataFrame)
