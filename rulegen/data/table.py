"""Typed columns in memory: what every learner and the evaluator work on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.model import Input, Kind, Label, Task, Value

MISSING_CODE = -1
DAY = 86_400_000_000  # In microseconds.
EXACT_WHOLE = 2**53  # Past this, a float skips whole numbers.
_FAR_OFFSET = int(np.float64(EXACT_WHOLE).view(np.int64)) - EXACT_WHOLE
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def pack_microseconds(microseconds: Any) -> NDArray[np.float64]:
    """Microseconds since 1970 as a column holds them: a float for each, in the same order.

    Floats count exactly from the year 1685 to 2255. Beyond, each microsecond takes the next
    float, so comparisons stay exact, but arithmetic needs `unpack_microseconds` first.

    >>> unpack_microseconds(pack_microseconds([5, 2**57 + 1, -(2**55) - 1])).tolist()
    [5, 144115188075855873, -36028797018963969]
    """
    counts = np.asarray(microseconds, np.int64)
    sizes = np.abs(counts)
    if sizes.max(initial=0) <= EXACT_WHOLE:
        return counts.astype(np.float64)
    far = np.asarray(sizes + _FAR_OFFSET).view(np.float64)
    return np.copysign(np.where(sizes > EXACT_WHOLE, far, sizes), counts)


def unpack_microseconds(held: Any) -> NDArray[np.int64]:
    """The inverse of `pack_microseconds`, with 0 for NaN."""
    sizes = np.asarray(np.fmax(np.abs(held), 0.0))
    near = np.minimum(sizes, EXACT_WHOLE).astype(np.int64)
    counts = np.where(sizes > EXACT_WHOLE, sizes.view(np.int64) - _FAR_OFFSET, near)
    return np.where(np.less(held, 0), -counts, counts)


def days_of(timestamps: NDArray[np.float64]) -> NDArray[np.float64]:
    """The date of each, both as a column holds them."""
    return np.where(np.isnan(timestamps), np.nan, unpack_microseconds(timestamps) // DAY)


def to_number(value: Value) -> float:
    """A number, boolean, date or timestamp as a column holds it."""
    if isinstance(value, datetime):
        count = (value - _EPOCH) // _MICROSECOND
        return float(count if abs(count) <= EXACT_WHOLE else pack_microseconds(count))
    if isinstance(value, date):
        return float((value - _EPOCH.date()).days)
    return float(value)


def from_number(number: float, kind: Kind) -> Value:
    """The inverse of `to_number`."""
    if kind is Kind.TIMESTAMP:
        return _EPOCH + int(unpack_microseconds(number)) * _MICROSECOND
    if kind is Kind.DATE:
        return _EPOCH.date() + timedelta(days=int(number))
    return bool(number) if kind is Kind.BOOLEAN else float(number)


@dataclass(frozen=True)
class Column:
    """One input's values, shape (rows,), with its missing markers already applied.

    A category is an int32 index into `categories`, or MISSING_CODE. All else is float64, NaN
    where missing: booleans as 0 and 1, dates as days since 1970, timestamps by `pack_microseconds`.
    `ordered` tells a learner to cut the column at thresholds instead of picking sets of values;
    an ordered category keeps `categories` in that order.
    """

    input: Input
    values: NDArray[Any]
    categories: tuple[str, ...] = ()
    ordered: bool = False

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def kind(self) -> Kind:
        return self.input.kind

    @cached_property
    def codes(self) -> Mapping[Value, int]:
        """Each category's index."""
        return {text: code for code, text in enumerate(self.categories)}

    def missing(self) -> NDArray[np.bool_]:
        return self.values == MISSING_CODE if self.kind is Kind.CATEGORY else np.isnan(self.values)

    def value(self, row: int) -> Value | None:
        held = self.values[row]
        if self.kind is Kind.CATEGORY:
            return None if held == MISSING_CODE else self.categories[held]
        return None if np.isnan(held) else from_number(held, self.kind)

    def take(self, rows: NDArray[Any] | slice) -> Column:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True)
class Table:
    """Columns by name, in the source's order. A table may have rows but no columns."""

    columns: Mapping[str, Column]
    n_rows: int

    def take(self, rows: NDArray[np.integer[Any]] | slice) -> Table:
        count = len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        return Table({name: column.take(rows) for name, column in self.columns.items()}, count)


@dataclass(frozen=True)
class Target:
    """What to predict, shape (rows,), with no gaps: int32 indices into `classes`, or float64."""

    name: str
    task: Task
    values: NDArray[Any]
    classes: tuple[Label, ...] = ()


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows with a known target.

    `extras` holds columns that are no inputs, such as a group or a time. `ignored` gives the
    reason for each column left out, and `unlabelled` counts the rows left out for want of a target.
    In a sample, `frequencies` is the part of `weights` that says how many rows each stands for.
    """

    table: Table
    target: Target
    weights: NDArray[np.float64] | None = None
    extras: Mapping[str, Column] = field(default_factory=dict)
    ignored: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    frequencies: NDArray[np.float64] | None = None

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @property
    def every_column(self) -> Table:
        """The inputs, then the extras."""
        columns = self.table.columns
        return Table({**columns, **self.extras, **columns}, self.n_rows)

    def take(self, rows: NDArray[np.integer[Any]]) -> Examples:
        return replace(
            self,
            table=self.table.take(rows),
            target=replace(self.target, values=self.target.values[rows]),
            weights=None if self.weights is None else self.weights[rows],
            frequencies=None if self.frequencies is None else self.frequencies[rows],
            extras={name: column.take(rows) for name, column in self.extras.items()},
        )
