"""The rows that a learner searches on: sampled, divided for validation, and binned."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.table import Examples, Table
from rulegen.learning.sampling import sample
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE, PRUNING_FOLDS, Split, splits_for
from rulegen.options.learning import TrainingOptions
from rulegen.trees.binning import Binned, bin_table
from rulegen.trees.learner import sharpened
from rulegen.trees.tree import row_weights

log = logging.getLogger("rulegen")

_HELD_OUT_SHARE = 0.2  # As much as one fold.
_MOST_CELLS = 20_000_000  # A wide table gets fewer rows, which bounds time and memory.
_FEWEST_SAMPLED = 10_000  # But enough to learn from.
_ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS = 16, 32, 255  # Few rows cannot place a cut finely.
# With fewer bins for each class than the first, their boundaries would fall far from any edge.
_FEWEST_BINS_PER_CLASS, _BINS_PER_CLASS = 4, 16
_MOST_BITS = 2**31  # In the index of bins, where each bin takes a bit for every row.


@dataclass(frozen=True)
class Sample:
    """`final` marks the rows for the final model, and `splits` those for validating it.

    In these masks a user's `validation` rows follow the others, and `final` is then the only split
    as well. A very small table has no splits.
    """

    examples: Examples
    validation: Examples | None
    final: Split
    splits: list[Split]


@dataclass(frozen=True)
class BinnedSample:
    """A `Sample` with any validation rows joined to the others."""

    examples: Examples
    binned: Binned
    final: Split
    splits: list[Split]


def draw_sample(
    examples: Examples,
    validation: Examples | None,
    options: TrainingOptions,
    *,
    most_rows: int,
    most_cells: int,
    rows_to_cross_validate: int,
) -> Sample:
    """Take about `most_rows` at most, and validate as the options ask or else as suits the size."""
    affordable = max(most_cells // max(len(examples.table.columns), 1), _FEWEST_SAMPLED)
    most_rows = min(most_rows, affordable)
    kept = sample(examples, most_rows, options.seed)
    if kept.n_rows < examples.n_rows:
        log.info(f"Searching on {kept.n_rows:,} of {examples.n_rows:,} rows.")
    validation = validation and sample(validation, most_rows, options.seed)
    is_ours = np.arange(kept.n_rows + (validation.n_rows if validation else 0)) < kept.n_rows
    final = Split(is_ours, ~is_ours)
    splits = [final] if validation else _splits(kept, options, rows_to_cross_validate)
    return Sample(kept, validation, final, splits)


def binned_sample(
    examples: Examples,
    validation: Examples | None,
    options: TrainingOptions,
    *,
    most_rows: int,
    rows_to_cross_validate: int,
    max_bins: int | None = None,
) -> BinnedSample:
    """A sample in bins of like size, with more edges where the target changes."""
    drawn = draw_sample(
        examples,
        validation,
        options,
        most_rows=most_rows,
        most_cells=_MOST_CELLS,
        rows_to_cross_validate=rows_to_cross_validate,
    )
    kept, splits = drawn.examples, drawn.splits
    binned = bin_table(kept.table, max_bins or _usual_bins(kept))
    # Bins must know nothing of a held-out row's target, and under folds every row is held out.
    if len(splits) <= 1:
        is_divided = splits and not drawn.validation
        binned = sharpened(binned, kept, np.flatnonzero(splits[0].training) if is_divided else None)
    if drawn.validation:
        kept, binned = _joined(kept, drawn.validation), followed_by(binned, drawn.validation.table)
    return BinnedSample(kept, binned, drawn.final, splits)


def followed_by(binned: Binned, table: Table) -> Binned:
    """The same bins, with another table's rows at the end."""
    return Binned(binned.bins, np.hstack([binned.codes, binned.encode(table)]))


def is_validation_asked(options: TrainingOptions) -> bool:
    return bool(options.folds or options.validation_share or options.time)


def _splits(examples: Examples, options: TrainingOptions, most_for_folds: int) -> list[Split]:
    if is_validation_asked(options):
        return splits_for(examples, options, options.folds, _HELD_OUT_SHARE)
    if examples.n_rows < FEWEST_ROWS_TO_VALIDATE and not options.group:
        return []
    folds = PRUNING_FOLDS if examples.n_rows <= most_for_folds else None
    return splits_for(examples, options, folds, _HELD_OUT_SHARE)


def _usual_bins(examples: Examples) -> int:
    n_rows, n_classes = examples.n_rows, len(examples.target.classes)
    if n_rows < FEWEST_ROWS_TO_VALIDATE:
        return FEWEST_ROWS_TO_VALIDATE
    bins = min(max(n_rows // _ROWS_PER_BIN, _FEWEST_BINS), _MOST_BINS)
    if bins < _FEWEST_BINS_PER_CLASS * n_classes:
        bins = _BINS_PER_CLASS * n_classes
    affordable = _MOST_BITS // max(n_rows * len(examples.table.columns), 1)
    return max(min(bins, affordable), _FEWEST_BINS)


def _joined(ours: Examples, validation: Examples) -> Examples:
    parts = ours, validation
    # Categories are read only through the bins, so those of the joined table need not match.
    columns = {
        name: replace(column, values=np.hstack([p.table.columns[name].values for p in parts]))
        for name, column in ours.table.columns.items()
    }
    target = replace(ours.target, values=np.hstack([p.target.values for p in parts]))
    weights = [each / each.mean() for each in map(row_weights, parts)]
    return Examples(Table(columns, len(target.values)), target, np.hstack(weights))
