"""Dividing rows into those that are learned from and those that judge the result."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.data.source import name_key
from rulegen.data.table import Column, Examples
from rulegen.errors import DataError
from rulegen.learning.duplicates import distinct, find_duplicates, mixed, row_hashes
from rulegen.model import Kind, Task
from rulegen.options.learning import TrainingOptions

# Below this, held-out rows say too little to prune by, and the rules fit the table as it is.
FEWEST_ROWS_TO_VALIDATE = 30
PRUNING_FOLDS = 5
CLASSIC_SHARE = 1 / 3  # The classic half for training and quarter for validation.


class Split(NamedTuple):
    """Two masks of shape (rows,). With a time or group column some rows may be in neither."""

    training: NDArray[np.bool_]
    held_out: NDArray[np.bool_]


def make_splits(
    examples: Examples,
    *,
    folds: int | None = None,
    share: float = 0.25,
    group: str | None = None,
    time: str | None = None,
    seed: int = 0,
    strict: bool = False,
) -> list[Split]:
    """A split for each of `folds`, or else one that holds out `share` of the rows.

    Classes are spread evenly, and a group or the copies of a case stay together. With `time`
    the held-out rows are later than all training rows. `group` and `time` name `examples.extras`.
    A table too small to divide gives fewer splits, or none. If `strict`, rows that may be copies
    stay together too.
    """
    groups = None if group is None else _group_numbers(_extra(examples, group))
    if time is not None:
        splits = _by_time(_extra(examples, time), folds, share)
        if groups is not None:
            splits = [Split(early & ~np.isin(groups, groups[late]), late) for early, late in splits]
    else:
        places = _places(examples, groups, seed, strict)
        if folds:
            dealt = places % folds
            held = [dealt == fold for fold in range(folds)]
        else:
            held = [np.floor((places + 1) * share) > np.floor(places * share)]
        splits = [Split(~mask, mask) for mask in held]
    usable = [split for split in splits if split.training.any() and split.held_out.any()]
    if not usable and (time or group):
        names = " and ".join(repr(name) for name in (time, group) if name)
        raise DataError(f"validating by {names} leaves no rows on one side")
    return usable


def splits_for(
    examples: Examples, options: TrainingOptions, folds: int | None, share: float
) -> list[Split]:
    """Splits by the user's group, time and seed, and by their share if they gave one."""
    return make_splits(
        examples,
        folds=folds,
        share=options.validation_share or share,
        group=options.group,
        time=options.time,
        seed=options.seed,
    )


def divide(examples: Examples, split: Split) -> tuple[Examples, Examples]:
    """The training examples and the held-out ones."""
    return examples.take(np.flatnonzero(split.training)), examples.take(
        np.flatnonzero(split.held_out)
    )


def _extra(examples: Examples, name: str) -> Column:
    """The reader has matched the name to the header already, whatever its letter case."""
    by_folded = {name_key(key): column for key, column in examples.extras.items()}
    return examples.extras.get(name) or by_folded[name_key(name)]


def _group_numbers(column: Column) -> NDArray[np.int64]:
    """A number for each group; a row with no group is one of its own."""
    numbers = np.unique(column.values, return_inverse=True)[1].astype(np.int64)
    return np.where(column.missing(), len(numbers) + np.arange(len(numbers)), numbers)


def _by_time(column: Column, folds: int | None, share: float) -> list[Split]:
    if column.kind is Kind.CATEGORY and not column.ordered:
        raise DataError(f"the time column {column.name!r} must hold dates, timestamps or numbers")
    if column.missing().any():
        raise DataError(f"the time column {column.name!r} has gaps; every row needs a time")
    times = column.values
    starts = np.linspace(0, 1, folds + 2)[1:-1] if folds else [1 - share]
    ascending = np.sort(times)
    # A period that begins at the very first time would leave nothing to learn from.
    second = ascending[min(np.searchsorted(ascending, ascending[0], "right"), len(times) - 1)]
    edges = np.unique([max(ascending[int(start * len(times))], second) for start in starts])
    return [
        Split(times < edge, (times >= edge) & (period == index + 1))
        for period in [np.searchsorted(edges, times, "right")]
        for index, edge in enumerate(edges)
    ]


def _places(
    examples: Examples, groups: NDArray[np.int64] | None, seed: int, strict: bool
) -> NDArray[np.int64]:
    """Each row's place in a shuffled line sorted by target; rows that belong together share one."""
    cases: NDArray[Any] | None = groups
    if groups is None:
        found = find_duplicates(examples)
        cases = np.arange(examples.n_rows) if found.are_ambiguous and not strict else found.cases
    if cases is None:
        keys = row_hashes(list(examples.table.columns.values()), examples.n_rows, seed)
    else:
        keys = mixed(cases, np.uint64(seed % 2**64))
    firsts, _, units = distinct(keys)
    strata = examples.target.values[firsts]
    if examples.target.task is Task.REGRESSION:
        # Tenths by rank, in which equal targets all have the lowest of their ranks.
        tops = np.sort(strata)[-(-np.arange(1, 10) * len(strata) // 10) - 1]
        strata = np.searchsorted(tops, strata)
    places = np.empty(len(firsts), np.int64)
    places[np.argsort(strata.astype(np.uint16), kind="stable")] = np.arange(len(firsts))
    return places[units]
