"""How far new rows are from those whose counts a rule file stores."""

from collections.abc import Iterator, Sequence
from math import sqrt

import numpy as np

from rulegen.model import Evidence, RuleBase
from rulegen.scoring.figures import Drift, RuleFigures, Shift
from rulegen.scoring.metrics import shares_differ, stability_index

# With enough rows any change is beyond chance, so it must also be large enough to matter.
_LEAST_COVERAGE_RATIO = 1.2
_LEAST_PRECISION_CHANGE = 0.02
_LEAST_MEAN_CHANGE = 0.1  # In units of the rule's error.


def measure_drift(rule_base: RuleBase, figures: Sequence[RuleFigures]) -> Drift | None:
    """The drift of a rule base whose evidence is up to date; None if either side has no rows."""
    stored = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    before, now = np.array([each.rows for each in stored]), np.array([f.rows for f in figures])
    totals = int(before.sum()), int(now.sum())
    if not all(totals):
        return None
    shifts = [
        shift
        for old, new in zip(stored, figures, strict=True)
        for shift in (*_coverage_shift(old, new, *totals), *_outcome_shift(rule_base, old, new))
    ]
    return Drift(stored_rows=totals[0], psi=stability_index(before, now), shifts=tuple(shifts))


def _coverage_shift(old: Evidence, new: RuleFigures, old_all: int, new_all: int) -> Iterator[Shift]:
    stored, now = old.rows / old_all, new.rows / new_all
    is_large = max(stored, now) > _LEAST_COVERAGE_RATIO * min(stored, now)
    if is_large and shares_differ(old.rows, old_all, new.rows, new_all):
        yield Shift(rule=new.name, figure="coverage", stored=stored, now=now)


def _outcome_shift(rule_base: RuleBase, old: Evidence, new: RuleFigures) -> Iterator[Shift]:
    if not old.rows:
        return
    if new.correct is not None and new.precision is not None and new.outcome is not None:
        hits = old.counts[rule_base.classes.index(new.outcome)]
        is_large = abs(hits / old.rows - new.precision) >= _LEAST_PRECISION_CHANGE
        if is_large and shares_differ(hits, old.rows, new.correct, new.rows):
            yield Shift(
                rule=new.name, figure="precision", stored=hits / old.rows, now=new.precision
            )
    if old.mean is not None and old.rmse is not None and new.mean is not None:
        chance = 3 * sqrt(old.rmse**2 / old.rows + (old.rmse + (new.rmse or 0)) ** 2 / 4 / new.rows)
        rounding = 1e-10 * abs(old.mean)
        if abs(new.mean - old.mean) > max(chance, _LEAST_MEAN_CHANGE * old.rmse, rounding):
            yield Shift(rule=new.name, figure="mean", stored=old.mean, now=new.mean)
