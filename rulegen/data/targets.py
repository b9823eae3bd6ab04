"""The column to predict: its task, its classes and the rows that lack it."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data import column_checks
from rulegen.data.ambiguity import Ambiguity
from rulegen.data.columns import (
    Coded,
    category_column,
    declared_column,
    stored_kind,
    without_unused,
)
from rulegen.data.frames import text_of
from rulegen.data.inference import declare, inferred
from rulegen.data.source import Cells, shown
from rulegen.data.table import EXACT_WHOLE, MISSING_CODE, Column, Target, from_number
from rulegen.data.text_values import MISSING_WORDS
from rulegen.errors import DataError
from rulegen.limits import MAX_CLASSES
from rulegen.model import Kind, Label, Task

log = logging.getLogger("rulegen")

_MOST_UNNAMED_CLASSES = 12
_MOST_ONE_ROW_CLASSES = 20  # A small table may well name a class in each row.
_CLASS_WORDS = {"class", "label", "category", "type", "digit", "code", "status", "group", "cluster"}
_AMOUNT_WORDS = {
    *("age", "amount", "cost", "count", "counts", "days", "duration", "hours", "income", "minutes"),
    *("months", "n", "price", "qty", "quantity", "revenue", "salary", "sales", "total", "visits"),
    "years",
}


def labelled_rows(target: Target) -> NDArray[np.bool_]:
    """The rows that have a target, in one that is fresh from this module."""
    if target.task is Task.REGRESSION:
        return ~np.isnan(target.values)
    return target.values != MISSING_CODE


def inferred_target(cells: Cells, markers: Sequence[str], task: Task | None) -> Target:
    """The target for learning, gaps and all. Guesses the task unless it is given."""
    if task is Task.REGRESSION:
        found = inferred(cells, markers)
        is_number = isinstance(found, Column) and found.kind is Kind.NUMBER
        return _amounts(cells, markers, found if isinstance(found, Column) and is_number else None)
    cells = cells.source.labelled(cells, if_all=True)
    try:
        column = inferred(cells, markers, categorical=task is not None)
    except Ambiguity as ambiguity:
        if len(Coded.of(cells.values).texts) <= _MOST_UNNAMED_CLASSES:  # As in 1, 2, 3 and U.
            ambiguity.settings = [("categorical", cells.name)]
        raise
    if isinstance(column, Column) and stored_kind(cells.values.type) is Kind.CATEGORY:
        # Labels such as "36 months" and "Dec-2015" stay as they are written.
        is_few = column.input.unit and len(np.unique(column.values)) <= _MOST_UNNAMED_CLASSES
        if is_few or column.kind in (Kind.DATE, Kind.TIMESTAMP):
            column = Coded.of(cells.values)
    if isinstance(column, Coded):
        distinct, rows = len(column.texts), len(column.codes)
        small = rows <= _MOST_ONE_ROW_CLASSES and not column_checks.is_named_as_id(cells.name)
        if task is None and not small and column_checks.is_near_unique(cells.name, distinct, rows):
            raise _looks_like_id(cells.name, distinct, rows)
        column = category_column(cells, column, declare(cells.name, Kind.CATEGORY, markers))
        if pa.types.is_dictionary(cells.values.type):
            column = without_unused(column)
        _limit_classes(cells.name, len(column.categories))
        column_checks.note_lookalikes(cells.name, column.categories)
        return Target(cells.name, Task.CLASSIFICATION, column.values, column.categories)
    if task is None and column_checks.is_row_number(column, is_first=False):
        raise _looks_like_id(cells.name, len(np.unique(column.values)), len(column.values))
    if task is None and column.kind is Kind.NUMBER and _is_amount(column):
        return _amounts(cells, markers, column)
    return _classes(cells, column)


def declared_target(
    cells: Cells, markers: Sequence[str], task: Task, classes: Sequence[Label]
) -> Target:
    """The target of a rule base, gaps and all. Labels that it does not know follow its own."""
    if task is Task.REGRESSION:
        return _amounts(cells, markers, None)
    by_text = {text_of(label): label for label in classes}
    known = {label for label in classes if isinstance(label, str)}
    column = declared_column(cells, declare(cells.name, Kind.CATEGORY, markers), known)
    column_checks.NearMisses(cells.name, known).note(column.categories)
    labels = [by_text.get(text, _new_label(text, classes)) for text in column.categories]
    every = tuple(dict.fromkeys([*classes, *(label for label in labels if label is not None)]))
    _limit_classes(cells.name, len(every))
    codes = [MISSING_CODE if label is None else every.index(label) for label in labels]
    return Target(
        cells.name, task, np.array([*codes, MISSING_CODE], np.int32)[column.values], every
    )


def _new_label(text: str, classes: Sequence[Label]) -> Label | None:
    """Text as a label of the same type as the classes, where it can be one."""
    if not classes or any(isinstance(label, str) for label in classes):
        return text
    if text.lower() in MISSING_WORDS:
        return None
    if isinstance(classes[0], bool):
        return {"true": True, "false": False, "1": True, "0": False}.get(text.lower(), text)
    with suppress(ValueError):
        number = float({"true": "1", "false": "0"}.get(text.lower(), text))
        return int(number) if number.is_integer() and isinstance(classes[0], int) else number
    return text


def _amounts(cells: Cells, markers: Sequence[str], read: Column | None) -> Target:
    values = (read or measured(cells, markers)).values
    _refuse_infinite(cells, values)
    return Target(cells.name, Task.REGRESSION, values)


def measured(cells: Cells, markers: Sequence[str]) -> Column:
    """Numbers that no INPUT declares, such as a target or weights, in any one unit."""
    try:
        return declared_column(cells, declare(cells.name, Kind.NUMBER, markers))
    except DataError:
        found = inferred(cells, markers)
        if isinstance(found, Column) and found.input.unit:
            return found
        raise


def _classes(cells: Cells, column: Column) -> Target:
    _refuse_infinite(cells, column.values)
    gaps = column.missing()
    distinct = np.unique(column.values[~gaps])
    _limit_classes(cells.name, len(distinct))
    labels: list[Any] = [from_number(number, column.kind) for number in distinct]
    if column.kind is Kind.NUMBER and all(label.is_integer() for label in labels):
        if labels and max(map(abs, labels)) >= EXACT_WHOLE:
            raise DataError(f"the labels in {shown(cells.name)} have too many digits for numbers")
        labels = list(map(int, labels))
    elif column.kind in (Kind.DATE, Kind.TIMESTAMP):
        labels = list(map(str, labels))
    codes = np.searchsorted(distinct, column.values).astype(np.int32)
    codes[gaps] = MISSING_CODE
    return Target(cells.name, Task.CLASSIFICATION, codes, tuple(labels))


def _is_amount(column: Column) -> bool:
    """Whether numbers measure something, rather than name classes."""
    values = column.values[~column.missing()]
    if (values != np.floor(values)).any():
        return True
    distinct, counts = np.unique(values, return_counts=True)
    words = column_checks.name_words(column.name) or [""]
    if len(distinct) <= 2:
        return False
    if words[-1] in _CLASS_WORDS:
        amount = len(distinct) > MAX_CLASSES
    elif _AMOUNT_WORDS.intersection(words) or words[0] in ("num", "number"):
        amount = True
    else:
        seldom_repeats = 2 * len(distinct) > len(values)
        many = len(distinct) > _MOST_UNNAMED_CLASSES
        spread_out = len(distinct) > 5 and np.median(np.diff(distinct)) >= 5
        amount = bool(seldom_repeats or many or spread_out or _tails_off(distinct, counts))
    if len(distinct) <= 2 * _MOST_UNNAMED_CLASSES:
        guess, other = ("amounts", "classification") if amount else ("classes", "regression")
        log.info(
            f"taking the {len(distinct)} values of {shown(column.name)} as {guess}; "
            f'task="{other}" overrides this'
        )
    return amount


def _tails_off(distinct: NDArray[np.float64], counts: NDArray[np.intp]) -> bool:
    """Whether frequencies are those of a count: from zero, one peak, then a thinning tail."""
    peak = int(counts.argmax())
    if len(distinct) < 5 or distinct[0] != 0 or counts[-1] > 0.1 * counts[peak]:
        return False
    noise = 2 * np.sqrt(counts[1:] + counts[:-1])
    steps = np.diff(counts)
    return bool((steps[:peak] > -noise[:peak]).all() and (steps[peak:] < noise[peak:]).all())


def _refuse_infinite(cells: Cells, values: NDArray[np.float64]) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        raise cells.error(int(infinite.argmax()), "the target is infinite")


def _limit_classes(name: str, count: int) -> None:
    if count > MAX_CLASSES:
        raise DataError(
            f"the target {shown(name)} has {count:,} classes, above the limit of {MAX_CLASSES:,}"
        )


def _looks_like_id(name: str, distinct: int, rows: int) -> DataError:
    return DataError(
        f"the target {shown(name)} looks like an ID: it has {distinct:,} different values in "
        f"{rows:,} rows; choose another column, or insist with task="
    )
