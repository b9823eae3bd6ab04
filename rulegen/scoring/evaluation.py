"""From a tally to an evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any

from rulegen.errors import OptionError
from rulegen.model import RuleBase, Task
from rulegen.model.evidence import first_stale
from rulegen.scoring.classification import Classifying, CostMatrix, rule_figures
from rulegen.scoring.drift import measure_drift
from rulegen.scoring.figures import Evaluation, GroupFigures, RuleFigures
from rulegen.scoring.metrics import mean_interval, ratio
from rulegen.scoring.tally import Cell, Tally

_FEWEST_IN_REFERENCE = 30  # A handful of rows can have any rate.


def summarise(
    rule_base: RuleBase,
    tally: Tally,
    cost_matrix: CostMatrix | None = None,
    positive: str | None = None,
) -> Evaluation:
    """Every figure, whether the tally was made in memory or by a database.

    `positive` names a class in place of the file's own.
    """
    is_regression = rule_base.task is Task.REGRESSION
    if cost_matrix and (is_regression or not tally.labelled):
        raise OptionError("cost_matrix needs rows that are labelled with classes")
    if is_regression and (positive is not None or tally.weighted):
        raise OptionError("positive and weights are for classes, and these rules give a number")
    is_fresh = first_stale(rule_base) is None
    judge: Classifying | _Regressing = (
        _Regressing(rule_base, tally)
        if is_regression
        else Classifying(rule_base, tally, cost_matrix, positive, is_fresh)
    )
    groups: dict[str | None, list[Cell]] = {group: [] for group in tally.groups}
    for cell in tally.cells if tally.by is not None else ():
        groups[cell.group].append(cell)
    by_group = [GroupFigures(group=g, **judge.scores(own)) for g, own in groups.items() if own]
    found = Evaluation(
        target=rule_base.target,
        task=rule_base.task,
        left_out=tally.left_out,
        rules=judge.rules(),
        by=tally.by,
        groups=tuple(_with_ratios(by_group)),
        **judge.scores(tally.cells),
        **judge.whole(),
    )
    if tally.profile:
        values = tally.profile.values(found.positive if tally.labelled else None)
        found = replace(found, inputs=tally.profile.inputs(), values=values)
    if is_fresh:
        return replace(found, drift=measure_drift(rule_base, found))
    absent = "drift needs" if is_regression or rule_base.scorecard else "AUC and drift need"
    return replace(found, notes=(f"{absent} up-to-date counts in the file; run `rulegen refit`",))


def _with_ratios(groups: Sequence[GroupFigures]) -> Iterator[GroupFigures]:
    """Each outcome's rate is set against that of the group that gets it most."""
    named = [each for each in groups if each.group is not None]
    references = [each for each in named if each.rows >= _FEWEST_IN_REFERENCE] or named or groups
    by_outcome = zip(*(each.outcomes for each in references), strict=True)
    highest = [max(each.rate or 0.0 for each in own) for own in by_outcome]
    for group in groups:
        pairs = zip(group.outcomes, highest, strict=True)
        outcomes = tuple(replace(each, ratio=ratio(each.rate, top)) for each, top in pairs)
        yield replace(group, outcomes=outcomes)


@dataclass(frozen=True)
class _Regressing:
    rule_base: RuleBase
    tally: Tally

    def whole(self) -> dict[str, Any]:
        return {}

    def scores(self, cells: Sequence[Cell]) -> dict[str, Any]:
        return self._scores_and_spread(cells)[0]

    def _scores_and_spread(self, cells: Sequence[Cell]) -> tuple[dict[str, Any], float]:
        answered = [c for c in cells if self.rule_base.all_rules[c.rule].outcome is not None]
        every = sum(cell.rows for cell in cells)
        rows = sum(cell.rows - cell.unanswered for cell in answered)
        predicted = ratio(sum(cell.predicted_sum for cell in answered), rows)
        found = {"rows": every, "unanswered": every - rows, "mean_prediction": predicted}
        if not self.tally.labelled or not rows:
            return found, 0.0
        offset = sum(cell.actual_sum for cell in answered) / rows
        spread = max(0.0, sum(cell.actual_squares for cell in answered) - rows * offset * offset)
        squared = sum(cell.squared_errors for cell in answered)
        mean, unexplained = self.tally.centre + offset, ratio(squared, spread)
        return found | {
            "mean": mean,
            "rmse": ratio(sqrt(squared), sqrt(rows)),
            "mae": ratio(sum(cell.absolute_errors for cell in answered), rows),
            "bias": None if predicted is None else predicted - mean,
            "r2": None if unexplained is None else 1 - unexplained,
        }, spread

    def rules(self) -> tuple[RuleFigures, ...]:
        by_rule: list[list[Cell]] = [[] for _ in self.rule_base.all_rules]
        for cell in self.tally.cells:
            by_rule[cell.rule].append(cell)
        total = sum(cell.rows for cell in self.tally.cells)
        figures = []
        for rule, cells in zip(self.rule_base.all_rules, by_rule, strict=True):
            found, spread = self._scores_and_spread(cells)
            judged = {name: found.get(name) for name in ("mean", "rmse", "mae")}
            if "mean" in found:
                answered = found["rows"] - found["unanswered"]
                judged["interval"] = mean_interval(found["mean"], spread, answered)
            figures.append(rule_figures(rule, found["rows"], total, judged))
        return tuple(figures)
