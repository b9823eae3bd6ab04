"""The small aggregate that every figure of an evaluation comes from.

It is one GROUP BY over rule, group and actual class, so a database can fill it as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.frames import text_of
from rulegen.data.source import shown
from rulegen.data.table import Column, Table, Target
from rulegen.errors import DataError
from rulegen.model import Label, RuleBase, Task
from rulegen.model.pending import not_supported
from rulegen.scoring.evaluator import fired_rules, outcomes

MAX_GROUPS = 1_000


@dataclass(frozen=True, slots=True)
class Cell:
    """The rows that share a rule (an index into `all_rules`), a group and an actual `label`.

    A regression has no label but sums, which stay zero where the outcome or the target is absent:
    of the prediction, of the actual value less the tally's `centre` and of that squared, and of
    the absolute and the squared error.
    """

    rule: int
    rows: int
    label: Label | None = None
    group: str | None = None
    predicted_sum: float = 0.0
    actual_sum: float = 0.0
    actual_squares: float = 0.0
    absolute_errors: float = 0.0
    squared_errors: float = 0.0


@dataclass(frozen=True)
class Tally:
    """Cells in any order. `by` names the column of the groups, whose missing value is None.

    `centre` is any typical value of the target; it keeps the sum of squares precise.
    `left_out` counts the rows without a target, unless the table is not `labelled` at all.
    """

    cells: Sequence[Cell]
    by: str | None = None
    labelled: bool = True
    left_out: int = 0
    centre: float = 0.0


def tally_rows(
    rule_base: RuleBase,
    table: Table,
    target: Target | None,
    by: Column | None = None,
    left_out: int = 0,
) -> Tally:
    """The tally of rows in memory."""
    if rule_base.task is Task.CLASSIFICATION and rule_base.computes_outcomes:
        raise not_supported("an outcome that is an input or a named value", "evaluate")
    fired = fired_rules(rule_base, table)
    groups, group_codes = _groups(by) if by else ([None], 0)
    labels: Sequence[Label | None] = [None]
    label_codes: NDArray[Any] | int = 0
    if target is not None and target.task is Task.CLASSIFICATION:
        labels, label_codes = target.classes, target.values
    shape = (len(rule_base.all_rules), len(groups), len(labels))
    keys = (fired * shape[1] + group_codes) * shape[2] + label_codes
    used, cell_of_row = _numbered(keys, int(np.prod(shape)))
    sums, centre = {}, 0.0
    if rule_base.task is Task.REGRESSION:
        centre = float(target.values[len(target.values) // 2]) if target else 0.0
        terms = _regression_terms(outcomes(rule_base, table, fired), target, centre)
        sums = {name: np.bincount(cell_of_row, each).tolist() for name, each in terms.items()}
    places = zip(np.bincount(cell_of_row), *np.unravel_index(used, shape), strict=True)
    cells = [
        Cell(int(rule), int(rows), labels[label], groups[group], **{n: sums[n][at] for n in sums})
        for at, (rows, rule, group, label) in enumerate(places)
    ]
    return Tally(cells, by.name if by else None, target is not None, left_out, centre)


def refuse_many_groups(name: str, count: int) -> None:
    if count > MAX_GROUPS:
        raise DataError(f"--by {shown(name)} makes {count:,} groups; the limit is {MAX_GROUPS:,}")


def _groups(column: Column) -> tuple[list[str | None], NDArray[np.intp]]:
    _, firsts, codes = np.unique(column.values, return_index=True, return_inverse=True)
    refuse_many_groups(column.name, len(firsts))
    return [text_of(column.value(row)) for row in firsts], codes


def _numbered(keys: NDArray[Any], size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The keys in use, and each row's index among them."""
    if size > len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=size) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _regression_terms(
    predicted: NDArray[np.float64], target: Target | None, centre: float
) -> dict[str, NDArray[np.float64]]:
    answered = ~np.isnan(predicted)
    terms = {"predicted_sum": np.where(answered, predicted, 0.0)}
    if target is not None:
        with np.errstate(over="ignore"):
            actual = np.where(answered, target.values - centre, 0.0)
            errors = np.where(answered, predicted - target.values, 0.0)
            terms |= {"actual_sum": actual, "actual_squares": actual**2}
            terms |= {"absolute_errors": np.abs(errors), "squared_errors": errors**2}
    return terms
