"""How far new rows are from those whose counts a rule file stores."""

from collections.abc import Iterator
from math import sqrt
from statistics import NormalDist

import numpy as np

from rulegen.model import Evidence, RuleBase
from rulegen.scoring.figures import ALL_ROWS, Drift, Evaluation, RuleFigures, Shift
from rulegen.scoring.metrics import share_interval, shares_differ, spreads_differ, stability_index

MODERATE_PSI, LARGE_PSI = 0.1, 0.25  # The conventional marks in credit scoring.

# The chance of any false alarm, which the tests share, so that a long list has no more of them.
_FALSE_ALARMS = 0.005
# With enough rows any change is beyond chance, so it must also be large enough to matter.
_LEAST_RATIO = 1.2
_LEAST_PRECISION_CHANGE = 0.02
_LEAST_MEAN_CHANGE = 0.1  # In units of the rule's error.


def measure_drift(rule_base: RuleBase, found: Evaluation) -> Drift | None:
    """The drift of a rule base whose evidence is up to date; None if either side has no rows."""
    stored = [rule.evidence for rule in rule_base.all_rules if rule.evidence]
    before, now = np.array([each.rows for each in stored]), np.array([f.rows for f in found.rules])
    totals = int(before.sum()), int(now.sum())
    if not all(totals):
        return None
    z = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / (2 * len(stored) + 2))
    shifts = [*_overall_shift(rule_base, found, stored, z)]
    for old, new in zip(stored, found.rules, strict=True):
        if _moved(old.rows, totals[0], new.rows, totals[1], z):
            shares = {"stored": old.rows / totals[0], "now": new.rows / totals[1]}
            shifts.append(Shift(rule=new.name, figure="coverage", **shares))
        if old.rows and new.rows:
            shifts += [*_class_shift(rule_base, found, old, new, z), *_mean_shift(old, new, z)]
    psi = stability_index(before, now)
    has_moved = psi >= MODERATE_PSI and spreads_differ(before, now, z)
    inputs = tuple(each.name for each in found.inputs if each.has_drifted)
    return Drift(
        stored_rows=totals[0],
        psi=psi,
        shifts=tuple(shifts),
        spread_has_moved=has_moved,
        inputs=inputs,
        is_material=bool(shifts or has_moved or inputs),
    )


def _moved(old: int, old_all: int, new: int, new_all: int, z: float) -> bool:
    low, high = sorted([old / old_all, new / new_all])
    return high > _LEAST_RATIO * low and shares_differ(old, old_all, new, new_all, z)


def _overall_shift(
    rule_base: RuleBase, found: Evaluation, stored: list[Evidence], z: float
) -> Iterator[Shift]:
    if found.risk is not None and found.positive in rule_base.classes:
        at = rule_base.classes.index(found.positive)
        hits, rows = sum(each.counts[at] for each in stored), sum(each.rows for each in stored)
        if _moved(hits, rows, round(found.risk * found.rows), found.rows, z):
            yield Shift(rule=ALL_ROWS, figure="risk", stored=hits / rows, now=found.risk)


def _class_shift(
    rule_base: RuleBase, found: Evaluation, old: Evidence, new: RuleFigures, z: float
) -> Iterator[Shift]:
    figure, label, hits = "risk", found.positive, new.positives
    if label is None:
        figure, label, hits = "precision", None if new.is_computed else new.outcome, new.correct
    if hits is None or label not in rule_base.classes:
        return
    stored, now = old.counts[rule_base.classes.index(label)], hits / new.rows
    # A rule was chosen for doing well on its own rows, so their share flatters it. It is taken to
    # be as near to the new one as its interval allows.
    low, high = share_interval(stored, old.rows) or (0.0, 1.0)
    nearest = max(low, min(now, high))
    if figure == "risk":  # A rare class's risk can double without moving by a point.
        is_large = max(now, nearest) > _LEAST_RATIO * min(now, nearest)
    else:
        is_large = abs(now - nearest) >= _LEAST_PRECISION_CHANGE
    if is_large and shares_differ(nearest * old.rows, old.rows, hits, new.rows, z):
        yield Shift(rule=new.name, figure=figure, stored=stored / old.rows, now=now)


def _mean_shift(old: Evidence, new: RuleFigures, z: float) -> Iterator[Shift]:
    if old.mean is None or old.rmse is None or new.mean is None or new.interval is None:
        return
    # The target's own spread, by its interval: a formula's error is far less than that.
    error = max((new.interval[1] - new.interval[0]) / 4, old.rmse / sqrt(new.rows))
    old_error = max(error * sqrt(new.rows), new.rmse or 0.0) / sqrt(old.rows)
    chance = z * sqrt(error**2 + old_error**2) + 2 * old_error  # That is for flattery again.
    rounding = 1e-10 * abs(old.mean)
    if abs(new.mean - old.mean) > max(chance, _LEAST_MEAN_CHANGE * old.rmse, rounding):
        yield Shift(rule=new.name, figure="mean", stored=old.mean, now=new.mean)
