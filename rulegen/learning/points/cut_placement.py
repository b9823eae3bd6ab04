"""Moving each cut to the roundest place nearby that fits all rows about as well as any."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from rulegen.data.parallel import map_threads
from rulegen.data.table import to_number
from rulegen.learning.points.cuts import Cuts
from rulegen.learning.points.fitted_rules import FittedRules
from rulegen.model import Condition, Range, of_type
from rulegen.trees.layout import Floats
from rulegen.trees.thresholds import threshold

# Nats by which another cut must beat the one that the search chose, for it to be more than luck.
_CLEARLY_BETTER = 3.0
_ALIKE = 1.0  # Nats that a rounder cut may lose: the rows cannot tell the two apart.
_MOST_LOST = 0.01  # But of the loss with no rules, which in a tiny table is only a few nats.
_NEARBY_CUTS = 2  # On either side. The search, on its sample, is seldom further out.
_HUGE = np.finfo(np.float64).max


def place_cuts(
    fitted: FittedRules,
    cuts: Mapping[str, Cuts],
    near: Iterable[Condition],
    baseline: float,
    min_rows: int,
) -> bool:
    """Place the cuts that lie `near` those of some conditions, and say whether any moved.

    `baseline` is the loss with no rules. A rule that would become untrue stays as it is.
    Cuts on one column make up for each other, so they move in turn; columns are taken apart.
    """
    wanted = {
        (test.input, _position(test, cuts[test.input]) + shift)
        for test in of_type(Range, tuple(near)).values()
        for shift in range(-_NEARBY_CUTS, _NEARBY_CUTS + 1)
    }
    places: dict[str, list[tuple[int, int]]] = {}
    for index, rule in enumerate(fitted.rules):
        for place, test in of_type(Range, rule.conditions).items():
            if (test.input, _position(test, cuts[test.input])) in wanted:
                places.setdefault(test.input, []).append((index, place))
    if not places:
        return False
    score = fitted.scores
    noise = fitted.likelihood.noise(score)
    slack = min(_ALIKE * noise, _MOST_LOST * baseline)

    def placed(name: str) -> list[list[Condition]]:
        placer = _Placer(fitted, cuts[name], score.copy(), _CLEARLY_BETTER * noise, slack)
        rules = [list(rule.conditions) for rule in fitted.rules]
        for index, place in places[name]:
            tests, weight = rules[index], fitted.weights[index + 1]
            test = of_type(Range, tests)[place]
            tests[place] = placer.moved(test, tests[:place] + tests[place + 1 :], weight)
        return rules

    moved = [list(rule.conditions) for rule in fitted.rules]
    for name, found in zip(places, map_threads(placed, places, len(score)), strict=True):
        for index, place in places[name]:
            moved[index][place] = found[index][place]
    before, are_true = fitted.rules, fitted.true_signs(moved, min_rows) == fitted.signs[1:]
    fitted.rules = [
        replace(rule, conditions=tuple(tests)) if is_true else rule
        for rule, tests, is_true in zip(fitted.rules, moved, are_true, strict=True)
    ]
    return fitted.rules != before


def _position(test: Range, cuts: Cuts) -> int:
    """The number of the column's cuts below the test's."""
    return int(cuts.values.searchsorted(to_number(test.interval.bounds[0])))


class _Placer:
    """Moves cuts on one column, and keeps `score` current."""

    def __init__(
        self, fitted: FittedRules, cuts: Cuts, score: Floats, margin: float, slack: float
    ) -> None:
        self.fitted, self.cuts, self.score = fitted, cuts, score
        self.margin, self.slack = margin, slack
        self.edges = np.r_[[-_HUGE] * _NEARBY_CUTS, cuts.values, [_HUGE] * (_NEARBY_CUTS + 1)]

    def moved(self, test: Range, others: list[Condition], weight: float) -> Range:
        """The test at its best cut, in a rule with these other conditions and this weight."""
        column, grid = self.fitted.table.columns[test.input].values, self.cuts.grid
        now, is_above = to_number(test.interval.bounds[0]), test.interval.high is None
        at = _position(test, self.cuts)
        low, high = self.edges[at], self.edges[at + 2 * _NEARBY_CUTS]
        rows = np.flatnonzero((column >= low) & (column <= high) & self.fitted.mask(others))
        values = column[rows]
        without = self.score[rows] - weight * (grid.is_above(values, now) == is_above)
        order = values.argsort()
        ascending = values[order]
        below = int(grid.rows_below(ascending, now))
        if not 0 < below < len(rows):
            return test
        ends = np.flatnonzero(ascending[1:] != ascending[:-1])
        savings = self.fitted.likelihood.savings(rows, without, weight)
        losses = savings[order].cumsum()[ends] * (1 if is_above else -1)
        first, last = self._plateau(losses, int(ends.searchsorted(below - 1)))
        cut = grid.roundest(float(ascending[ends[first]]), float(ascending[ends[last] + 1]))
        cut = now if cut is None else cut if grid.step else _clear_of_singles(cut, ascending)
        if cut != now:
            self.score[rows] = without + weight * (grid.is_above(values, cut) == is_above)
        return replace(test, interval=grid.interval(cut, is_above))

    def _plateau(self, losses: Floats, start: int) -> tuple[int, int]:
        """The run of places as good as `start`, or as the best if that is clearly better."""
        if losses[start] > losses.min() + self.margin:
            start = int(losses.argmin())
        worse = np.flatnonzero(losses > losses[start] + self.slack)
        after = int(worse.searchsorted(start))
        first = worse[after - 1] + 1 if after else 0
        return first, (worse[after] if after < len(worse) else len(losses)) - 1


def _clear_of_singles(cut: float, ascending: Floats) -> float:
    """A cut at 0.3 would put a 4-byte 0.3 on either side, by how an engine widens it."""
    with np.errstate(over="ignore"):
        single = float(np.float32(cut))
    if single == cut or single not in ascending:
        return cut
    above = int(ascending.searchsorted(cut, "right"))
    return to_number(threshold(ascending[above - 1], ascending[above]))
