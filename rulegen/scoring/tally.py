"""The small aggregate that every figure of an evaluation comes from.

It is one GROUP BY over rule, outcome, score, group and actual class, so a database can fill it too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Column, Table, Target
from rulegen.model import Label, RuleBase, Task
from rulegen.scoring.evaluator import coded_outcomes, fired_rules, outcomes, with_named_values
from rulegen.scoring.groups import groups_of
from rulegen.scoring.profile import Profile

type _Key = tuple[Sequence[Any], NDArray[Any]]
"""The values of one of a cell's fields, and each row's index among them."""


@dataclass(frozen=True, slots=True)
class Cell:
    """The rows that share a rule (an index into `all_rules`), a group and an actual `label`.

    They share the `outcome` too where labels are computed, and a scorecard's `score`.
    A regression has no label but sums, which leave out the `unanswered` rows and stay zero without
    a target: of the prediction, of the actual value less the tally's `centre` and of that squared,
    and of the absolute and the squared error.
    """

    rule: int
    rows: int
    label: Label | None = None
    group: str | None = None
    outcome: Label | None = None
    score: float | None = None
    weight: float = 0.0
    unanswered: int = 0
    predicted_sum: float = 0.0
    actual_sum: float = 0.0
    actual_squares: float = 0.0
    absolute_errors: float = 0.0
    squared_errors: float = 0.0


@dataclass(frozen=True)
class Tally:
    """Cells in any order. `by` names the column of the `groups`, whose missing value is None.

    `centre` is any typical value of the target; it keeps the sum of squares precise.
    `left_out` counts the rows without a target, unless the table is not `labelled` at all.
    """

    cells: Sequence[Cell]
    by: str | None = None
    labelled: bool = True
    left_out: int = 0
    centre: float = 0.0
    groups: Sequence[str | None] = ()
    weighted: bool = False
    profile: Profile | None = None


def tally_rows(
    rule_base: RuleBase,
    table: Table,
    target: Target | None,
    by: Column | None = None,
    left_out: int = 0,
    *,
    bands: str | None = None,
    weights: NDArray[np.float64] | None = None,
) -> Tally:
    """The tally of rows in memory."""
    table = with_named_values(rule_base, table)
    fired = fired_rules(rule_base, table)
    keys: dict[str, _Key] = {"rule": (range(len(rule_base.all_rules)), fired)}
    terms: dict[str, NDArray[Any]] = {} if weights is None else {"weight": weights}
    centre = 0.0
    if by:
        keys["group"] = groups_of(by, bands)
    if rule_base.task is Task.REGRESSION:
        centre = float(target.values[len(target.values) // 2]) if target else 0.0
        terms |= _regression_terms(outcomes(rule_base, table, fired), target, centre)
    else:
        if target is not None:
            keys["label"] = target.classes, target.values
        if rule_base.computes_outcomes:
            keys["outcome"] = coded_outcomes(rule_base, table, fired)
        if rule_base.scorecard:
            scores, codes = np.unique(table.columns[rule_base.scorecard[0]].values, False, True)
            keys["score"] = scores.tolist(), codes
    profile = Profile(rule_base)
    profile.add_inputs(table)
    profile.add_named_values(table, target)
    return Tally(
        _cells(keys, terms),
        by.name if by else None,
        target is not None,
        left_out,
        centre,
        keys["group"][0] if by else (),
        weights is not None,
        profile,
    )


def _cells(keys: dict[str, _Key], terms: dict[str, NDArray[Any]]) -> list[Cell]:
    shape = [max(len(values), 1) for values, _ in keys.values()]
    joint = np.ravel_multi_index([codes for _, codes in keys.values()], shape)
    used, cell_of_row = _numbered(joint, int(np.prod(shape)))
    fields = {
        name: [values[code] for code in codes.tolist()]
        for (name, (values, _)), codes in zip(
            keys.items(), np.unravel_index(used, shape), strict=True
        )
    }
    fields["rows"] = np.bincount(cell_of_row).tolist()
    for name, each in terms.items():
        sums = np.bincount(cell_of_row, each)
        fields[name] = (sums.astype(int) if each.dtype == bool else sums).tolist()
    return [
        Cell(**dict(zip(fields, row, strict=True))) for row in zip(*fields.values(), strict=True)
    ]


def _numbered(keys: NDArray[Any], size: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The keys in use, and each row's index among them."""
    if size > len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=size) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _regression_terms(
    predicted: NDArray[np.float64], target: Target | None, centre: float
) -> dict[str, NDArray[Any]]:
    answered = ~np.isnan(predicted)
    terms = {"unanswered": ~answered, "predicted_sum": np.where(answered, predicted, 0.0)}
    if target is not None:
        with np.errstate(over="ignore"):
            actual = np.where(answered, target.values - centre, 0.0)
            errors = np.where(answered, predicted - target.values, 0.0)
            terms |= {"actual_sum": actual, "actual_squares": actual**2}
            terms |= {"absolute_errors": np.abs(errors), "squared_errors": errors**2}
    return terms
