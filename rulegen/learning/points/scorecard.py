"""A rule base as a scorecard: its block of points, and what a point stands for."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulegen.data.source import name_key
from rulegen.data.table import Column, Examples, Table
from rulegen.errors import DataError, OptionError, RuleError
from rulegen.learning.objective import Aim
from rulegen.learning.points.likelihood import Likelihood
from rulegen.limits import MAX_POINTS
from rulegen.model import (
    ELSE,
    Arithmetic,
    Constant,
    Formula,
    Interval,
    Let,
    Operand,
    Points,
    Range,
    Rule,
    RuleBase,
    Scale,
    Task,
)
from rulegen.phrases import first_few
from rulegen.scoring.counts import recount
from rulegen.scoring.evaluator import formula_values, with_named_values
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights

DOUBLING = 20.0  # The custom in credit scoring. Rounding to a point moves the odds by under 2%.
_FEWEST_POINTS = 30  # In a standard deviation of a number, so that rounding loses nothing.
_PROBE = 1000.0  # Points either way, to see what one is worth: enough to outweigh any rounding.


@dataclass(frozen=True)
class Scorecard:
    """The points called `name` in a rule base, as a frame for more rules.

    A score is `(points - origin) / points_per_unit`, in log odds or else in the target's `spread`
    about its `centre`. A new scorecard has no decision yet, and its scale is free to move.
    """

    rule_base: RuleBase
    name: str
    points_per_unit: float
    origin: float = 0.0
    centre: float = 0.0
    spread: float = 1.0
    is_new: bool = False

    @classmethod
    def new(cls, examples: Examples, aim: Aim) -> Scorecard:
        target, columns = examples.target, examples.table.columns
        taken, name = {name_key(each) for each in (*columns, target.name)}, "score"
        while name_key(name) in taken:
            name = f"total_{name}"
        inputs = tuple(column.input for column in columns.values())
        frame = RuleBase(target.name, target.task, inputs, (), Rule(ELSE, (), None), target.classes)
        if aim.positive is None:
            centre, spread = _moments(examples)
            default = Rule(ELSE, (), Formula(_in_units(name, centre, spread)))
            frame = replace(frame, default=default, lets=(Let(name, Points(0, ())),))
        else:
            _refuse_unless_two(examples)
            points = Points(0, (), Scale(1.0, 0.0, DOUBLING))
            default = Rule(ELSE, (), target.classes[1 - aim.positive])
            positive = target.classes[aim.positive]
            frame = replace(frame, default=default, positive=positive, lets=(Let(name, points),))
        return replace(cls.of(frame, examples), is_new=True)

    @classmethod
    def of(cls, rule_base: RuleBase, examples: Examples) -> Scorecard:
        """For a rule base that has `points_name`."""
        if rule_base.scorecard:
            _refuse_unless_two(examples)
            name, scale = rule_base.scorecard
            per_unit = scale.doubling / math.log(2)
            return cls(rule_base, name, per_unit, scale.at - per_unit * math.log(scale.odds))
        formula, [name, *_] = rule_base.default.formula, rule_base.default.outcome_inputs
        assert formula
        column = Column(rule_base.declared[name], np.array([0.0, _PROBE, -_PROBE]))
        zero, above, below = formula_values(formula, Table({name: column}, 3), slice(None))
        if above == zero or not math.isclose(above - zero, zero - below, rel_tol=1e-3):
            raise RuleError(f"to fit {name!r}, each of its points must add the same to the ELSE")
        (centre, spread), unit = _moments(examples), float(above - zero) / _PROBE
        return cls(rule_base, name, spread / unit, float(centre - zero) / unit, centre, spread)

    @property
    def points(self) -> Points:
        points = self.rule_base.lets_by_name[self.name].points
        assert points
        return points

    def holding(self, points: Points) -> Scorecard:
        lets = tuple(
            replace(let, definition=points) if let.name == self.name else let
            for let in self.rule_base.lets
        )
        return replace(self, rule_base=replace(self.rule_base, lets=lets))

    def with_only(self, rules: Iterable[Rule]) -> Scorecard:
        return self.holding(replace(self.points, rules=tuple(rules)))

    def size_with(self, conditions: int) -> int:
        """The size of the whole once so many conditions join it. A decision takes one more."""
        is_undecided = self.is_new and self.rule_base.task is Task.CLASSIFICATION
        if self.is_new and not conditions:
            return 0
        return self.rule_base.size + conditions + is_undecided

    def table(self, examples: Examples) -> Table:
        """The columns that the rules of the points can read."""
        return with_named_values(self.rule_base, examples.table)

    def sums(self, examples: Examples) -> Floats:
        """Each row's points, without the start."""
        return self.table(examples).columns[self.name].values - self.points.start

    def likelihood(self, examples: Examples, sums: Floats | None = None) -> Likelihood:
        """The loss of further rules on these rows, whose `sums` may be known."""
        target, is_logistic = examples.target, self.rule_base.task is Task.CLASSIFICATION
        if is_logistic:
            is_positive = [label == self.rule_base.positive for label in target.classes]
            targets = np.array(is_positive, np.float64)[target.values]
        else:
            targets = (target.values - self.centre) / self.spread
        offsets = (self.sums(examples) if sums is None else sums) / self.points_per_unit
        return Likelihood.of(targets, row_weights(examples), is_logistic, offsets)

    def with_rules(self, rules: Sequence[Rule], examples: Examples, aim: Aim) -> RuleBase:
        """The rule base with more rules, right on average on these rows, and counted."""
        points = replace(self.points, rules=(*self.points.rules, *rules))
        sums = self.holding(points).sums(examples)
        intercept = self.likelihood(examples, sums).intercept
        if self.is_new and points.scale:
            points = replace(points, scale=replace(points.scale, odds=short(math.exp(intercept))))
        else:  # The scale stays, so that the cut-offs in the rules below keep their meaning.
            points = replace(points, start=round(self.origin + intercept * self.points_per_unit))
        done = self.holding(points)
        rule_base = done.rule_base
        if self.is_new:
            if points.scale:
                rule_base = done._decided(sums, aim)
            elif not rules:
                mean = Rule(ELSE, (), float(f"{self.centre:.12g}"))
                rule_base = replace(rule_base, default=mean, lets=())
            rule_base = replace(rule_base, inputs=rule_base.used_inputs)
        if declared := rule_base.declared.get(self.name):  # Spares the count adding them up again.
            columns = {**examples.table.columns, self.name: Column(declared, sums + points.start)}
            examples = replace(examples, table=Table(columns, examples.n_rows))
        return recount(rule_base, examples)

    def _decided(self, sums: Floats, aim: Aim) -> RuleBase:
        """With the rule that answers the positive class wherever that costs less."""
        rule_base, scale = self.rule_base, self.points.scale
        assert scale and aim.positive is not None
        missed, false_alarm = np.maximum(aim.stakes[[aim.positive, 1 - aim.positive]], 1e-300)
        cut = math.ceil(scale.doubling * (math.log2(false_alarm / scale.odds) - math.log2(missed)))
        is_reached = sums >= cut
        if is_reached.all():
            return replace(rule_base, default=Rule(ELSE, (), rule_base.positive))
        test = Range(self.name, Interval(low=float(cut), low_closed=True))
        rule = Rule("R1", (test,), rule_base.positive)
        return replace(rule_base, rules=(rule,)) if is_reached.any() else rule_base


def short(number: float) -> float:
    """Four digits are more than any table can vouch for."""
    return float(f"{number:.4g}")


def _moments(examples: Examples) -> tuple[float, float]:
    values, weights = examples.target.values, row_weights(examples)
    centre = float(np.average(values, weights=weights))
    return centre, math.sqrt(np.average((values - centre) ** 2, weights=weights)) or 1.0


def _in_units(name: str, centre: float, spread: float) -> Operand:
    """The target from its points, each worth a power of ten."""
    power = math.floor(math.log10(spread / _FEWEST_POINTS))
    factor = Constant(float(10 ** abs(power)))
    value = Arithmetic((name, factor), "*" if power > 0 else "/") if power else name
    if abs(centre) < 10.0**power * MAX_POINTS / 2:
        return value
    return Arithmetic((Constant(round(centre, -power)), value), "+")


def _refuse_unless_two(examples: Examples) -> None:
    target = examples.target
    if len(target.classes) > 2:
        raise OptionError(
            f"a scorecard is for two classes or a number, but {target.name!r} has "
            f"{len(target.classes):,} classes ({first_few(target.classes, 4)}); learn a list, "
            "or make a column that says whether each row is of the class that matters"
        )
    if len(target.classes) < 2:
        raise DataError(f"a scorecard needs two classes, but {target.name!r} has only one")
