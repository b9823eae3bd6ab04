"""Turning a source's columns into examples: the roles of columns, and the rows that count."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data import amounts, column_checks, text_values
from rulegen.data.ambiguity import Ambiguity
from rulegen.data.columns import (
    Coded,
    category_column,
    category_rows,
    recoded,
    stored_kind,
    type_name,
    without_unused,
)
from rulegen.data.frames import to_arrow
from rulegen.data.source import Cells, Source, listed, shown
from rulegen.data.table import Column, Examples, Table, Target
from rulegen.errors import DataError, OptionError, suggestion
from rulegen.limits import MAX_CATEGORIES
from rulegen.model import Kind
from rulegen.model.categories import MOST_LISTED_CATEGORIES, common_rows
from rulegen.options.data import ReadOptions
lazy from rulegen.data.bands import band_order, without_gaps
lazy from rulegen.data.inference import declare, inferred
lazy from rulegen.data.targets import labelled_rows, measured

log = logging.getLogger("rulegen")

_FEW_AMOUNTS = 10  # So few, such as "36 months" and "60 months", serve well as categories.


def markers_by_position(source: Source) -> list[tuple[str, ...]]:
    """The markers of a missing value that the options give to each column."""
    markers = [source.options.missing] * len(source.names)
    for name, own in source.options.missing_in.items():
        for position in source.matches(name, "missing_in="):
            markers[position] += own
    return markers


@dataclass(frozen=True)
class Wishes:
    """What the user has said about columns, by their positions."""

    markers: Sequence[tuple[str, ...]]
    categorical: set[int]
    ordered: Mapping[int, tuple[str, ...]]
    included: set[int]

    @classmethod
    def of(cls, source: Source, options: ReadOptions) -> Wishes:
        categorical = {source.find(name, "categorical=") for name in options.categorical}
        ordered = {source.find(name, "ordered="): each for name, each in options.ordered.items()}
        included = {source.find(name, "include=") for name in options.include}
        numbers = {source.find(name, "number=") for name in options.number}
        if both := numbers & {*categorical, *ordered}:
            raise OptionError(f"{shown(source.names[min(both)])} cannot be numbers and categories")
        included |= {*categorical, *ordered, *numbers}
        return cls(markers_by_position(source), categorical, ordered, included)


def candidate(
    source: Source, position: int, wishes: Wishes, rows: NDArray[np.intp] | None
) -> Column | str:
    """A column to learn from in the given rows, or the reason to set it aside."""
    cells, markers = source.labelled(source.column(position), if_all=True), wishes.markers[position]
    if stored_kind(cells.values.type) is None and not amounts.is_duration(cells):
        return f"holds {type_name(cells.values.type)}, which rules cannot test"
    screened = position not in wishes.included
    order = wishes.ordered.get(position)
    categorical = position in wishes.categorical
    found = (
        inferred(cells, markers, categorical=categorical)
        if order is None
        else Coded.of(cells.values)
    )
    if isinstance(found, Coded):
        if screened and _is_near_unique(cells.name, found):
            return _why_unique(cells, found)
        column = _categories(cells, found, markers, order, rows)
        if screened and len(found.texts) > _FEW_AMOUNTS and _holds_amounts(cells, found):
            log.warning(f"column {shown(cells.name)} holds numbers as text (see number=)")
        column = column if categorical else with_bands_in_order(column)
    else:
        is_first = position == 0 and len(source.names) > 2
        if screened and column_checks.is_row_number(found, is_first=is_first):
            return column_checks.LOOKS_LIKE_ID
        column = found if rows is None else found.take(rows)
        if categorical or _is_factor(cells):
            _limit_categories(cells.name, len(np.unique(column.values)))
            column = replace(column, ordered=False)
        elif column.kind is Kind.NUMBER:
            column_checks.note_sentinels(column)
    return column_checks.why_useless(column) or column


def _is_factor(cells: Cells) -> bool:
    """Whether a frame calls the values unordered categories."""
    return not cells.untyped and getattr(cells.values.type, "ordered", None) is False


def with_bands_in_order(column: Column) -> Column:
    if column.ordered or not (order := band_order(column.categories)):
        return column
    known = tuple(band for band in order if band in column.input.categories)
    return replace(
        in_order(column, without_gaps(order)), input=replace(column.input, categories=known)
    )


def _is_near_unique(name: str, coded: Coded) -> bool:
    n_texts = len(coded.texts)
    has_blank = coded.texts.index("").as_py() >= 0
    if n_texts < 3 or (not has_blank and np.count_nonzero(coded.codes < n_texts) > 2 * n_texts):
        return False
    counts = coded.counts()
    blank = coded.texts.index("").as_py() if 2 * np.sum(counts == 1) > len(counts) else -1
    filled = counts if blank < 0 else np.delete(counts, blank)
    return column_checks.is_near_unique(name, int(np.count_nonzero(filled)), int(filled.sum()))


def _holds_amounts(cells: Cells, coded: Coded) -> bool:
    """Whether a frame's text is what a file's reader would take for numbers in one unit."""
    if cells.untyped or cells.source.is_engine:
        return False
    units = amounts.units_among(coded.texts[:100])
    reader = partial(amounts.read_amounts, unit=min(units, default=""))
    return len(units) == 1 and text_values.mostly(reader, coded.texts, cells.source)


def _why_unique(cells: Cells, coded: Coded) -> str:
    """Measures that a frame holds as text would be lost without a word, if taken for IDs."""
    if cells.untyped or column_checks.is_named_as_id(cells.name):
        return column_checks.LOOKS_LIKE_ID
    if _holds_amounts(cells, coded):
        log.warning(f"column {shown(cells.name)} holds numbers as text (see number=)")
        return "holds numbers as text"
    for noun, reader in (
        ("numbers", text_values.read_numbers),
        ("dates", text_values.read_moments),
    ):
        if text_values.mostly(reader, coded.texts, cells.source):
            log.warning(f"column {shown(cells.name)} holds {noun} as text; convert it to use it")
            return f"holds {noun} as text"
    return column_checks.LOOKS_LIKE_ID


def _categories(
    cells: Cells,
    coded: Coded,
    markers: Sequence[str],
    order: Sequence[str] | None,
    rows: NDArray[np.intp] | None,
) -> Column:
    name = cells.name
    _limit_categories(name, len(coded.texts))
    column = category_column(cells, coded, declare(name, Kind.CATEGORY, markers))
    if rows is not None:
        column = column.take(rows)
    counts = dict(zip(column.categories, category_rows(column).tolist(), strict=True))
    if not all(counts.values()) and (rows is not None or hasattr(cells.values.type, "ordered")):
        column = without_unused(column)
    if cells.source.pads_cells:
        column_checks.note_trimmed(name, coded.texts.to_pylist())
    column_checks.note_lookalikes(name, column.categories)
    typed = order or ()  # These are the user's own words, and the file's ORIGIN has them.
    if order is None and getattr(cells.values.type, "ordered", False):
        order = [text for text in coded.texts.to_pylist() if text in set(column.categories)]
    if order is not None:
        column = in_order(column, order)
    known: tuple[str, ...] = ()
    if len(column.categories) <= MOST_LISTED_CATEGORIES:
        least = common_rows(len(column.values))
        known = tuple(typed or (each for each in column.categories if counts.get(each, 0) >= least))
    is_partial = len(known) < len(column.categories)
    declared = replace(column.input, categories=known, has_unlisted=is_partial)
    return Column(declared, column.values, column.categories, column.ordered)


def seen_categories(column: Column, least: int = 1) -> list[str]:
    """The categories that at least so many rows have."""
    return [column.categories[code] for code in np.flatnonzero(category_rows(column) >= least)]


def in_order(column: Column, order: Sequence[str]) -> Column:
    """A column of categories, to be cut at points in the given order."""
    if len(set(order)) < len(order):
        raise OptionError(f"ordered= names a category of {shown(column.name)} twice")
    if unlisted := sorted(set(column.categories) - set(order)):
        hint = suggestion(unlisted[0], set(order) - set(column.categories))
        raise OptionError(f"ordered= leaves out {listed(unlisted)} of {shown(column.name)}{hint}")
    return replace(recoded(column, order), ordered=True)


def _limit_categories(name: str, count: int) -> None:
    if count > MAX_CATEGORIES:
        raise Ambiguity(
            f"column {shown(name)} has {count:,} categories, above the limit of "
            f"{MAX_CATEGORIES:,}; leave it out with ignore=",
            [("ignore", name)],
        )


def extra_column(cells: Cells, markers: Sequence[str]) -> Column:
    """A column that is no input, such as a group or a time."""
    found = inferred(cells, markers, categorical=True)
    if isinstance(found, Coded) and text_values.mostly(
        text_values.read_moments, found.texts, cells.source
    ):
        found = inferred(replace(cells, untyped=True), markers)  # A time must be read as one.
    if isinstance(found, Column):
        return found
    return category_column(cells, found, declare(cells.name, Kind.CATEGORY, markers))


def rows_to_keep(source: Source, target: Target) -> NDArray[np.intp] | None:
    """The rows that have a target, or None if all do."""
    labelled = labelled_rows(target)
    if not len(labelled):
        raise DataError(f"{source.label} has no rows")
    if not labelled.any():
        raise DataError(f"{source.label}: the target {shown(target.name)} has no values")
    return None if labelled.all() else np.flatnonzero(labelled)


def read_weights(source: Source, weights: Any, n_rows: int, rows: Any) -> NDArray[np.float64]:
    """Row weights from cells or from an array, for the `rows` that are kept."""
    if not isinstance(weights, Cells):
        if np.ndim(weights) != 1 or len(weights) != n_rows:
            raise DataError(f"weights must be a column's name, or {n_rows:,} numbers")
        weights = Cells(source, "weights", *to_arrow(weights))
    values = measured(weights, ()).values
    kept = values if rows is None else values[rows]
    faulty = ~(np.isfinite(kept) & (kept >= 0))
    if faulty.any():
        row = faulty.argmax() if rows is None else rows[faulty.argmax()]
        raise weights.error(int(row), "a weight must be a number, zero or above")
    if not kept.any():
        raise DataError("every weight is zero")
    return kept


def assemble(
    columns: Mapping[str, Column], target: Target, rows: NDArray[np.intp] | None, **parts: Any
) -> Examples:
    """Examples from columns that hold only the kept `rows`, and a target that holds all."""
    values = target.values if rows is None else target.values[rows]
    table = Table(columns, len(values))
    unlabelled = len(target.values) - len(values)
    return Examples(table, replace(target, values=values), unlabelled=unlabelled, **parts)


def refuse_totals(source: Source, examples: Examples, n_rows: int) -> None:
    """A sheet's closing row of totals would otherwise be learned from as a huge outlier."""
    if not column_checks.means_total(source.last_row_label):
        return
    amounts = [c.values for c in examples.table.columns.values() if c.kind is Kind.NUMBER]
    for values in (*amounts, examples.target.values):
        if len(values) > 3 and values[-1] and np.isclose(np.nansum(values[:-1]), values[-1]):
            raise DataError(
                f"{source.label}, {source.place(n_rows - 1)}: remove this row of totals"
            )
