"""Rules that catch the most of the positive class within a rate of alerts, or at a precision.

Rules are learned on some of the rows, and cut off where the others say. They are not learned
again on all, since nothing would then vouch for the cut-off.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Examples
from rulegen.errors import DataError, OptionError
from rulegen.learning.actions import with_decision
from rulegen.learning.estimates import Estimate
from rulegen.learning.results import Study
from rulegen.learning.validation import divide, splits_for
from rulegen.model import Interval, Label, Range, Rule, RuleBase, of_type
from rulegen.model.algebra import conjoin
from rulegen.options.learning import OPERATING_POINT, LearnOptions
from rulegen.phrases import counted
from rulegen.scoring.evaluator import fired_rules, with_named_values
from rulegen.scoring.metrics import share_interval
from rulegen.trees.layout import Floats
from rulegen.trees.tree import row_weights
lazy from rulegen.learning.points.cuts import Grid
lazy from rulegen.learning.points.refit import recalibrated
lazy from rulegen.learning.points.scorecard import Scorecard

type Learn = Callable[[Examples, LearnOptions], Study]

_HELD_OUT_SHARE = 0.3  # More than usual, since only its few flagged rows measure a precision.
_FEWEST_FLAGGED = 10  # Held-out rows, for a precision that only just reaches the mark to count.
_LOG_ODDS = (-5.0, 4.0)  # The range in which a list's cut-off is looked for,
_BISECTIONS = 5  # to within a third of its odds.
_KEPT_SHARES = 0.85 ** np.arange(32)  # Of a rule's rows, as a threshold of it is tightened.


def flagged(rule_base: RuleBase, examples: Examples) -> NDArray[np.bool_]:
    """The rows that get the positive class, or any action but the ELSE's."""
    usual, actions = rule_base.default.outcome, rule_base.actions
    outcomes = (rule.outcome for rule in rule_base.all_rules)
    flags = [each == rule_base.positive or (each != usual and each in actions) for each in outcomes]
    return np.array(flags)[fired_rules(rule_base, examples.table)]


@dataclass(frozen=True)
class Catch:
    """What some flags catch. `rate` and `precision` go by rows, and `recall` by weight."""

    n_flagged: int
    rate: float
    precision: float
    recall: float

    @classmethod
    def of(cls, flags: NDArray[np.bool_], examples: Examples, positive: Label | None) -> Catch:
        is_positive, rows = _is_positive(examples, positive), _frequencies(examples)
        values, alerts = row_weights(examples) * is_positive, rows[flags].sum()
        return cls(
            int(flags.sum()),
            float(alerts / rows.sum()),
            float(rows[flags & is_positive].sum() / (alerts or 1)),
            float(values[flags].sum() / (values.sum() or 1)),
        )

    def assurance(self, least: float | None) -> int:
        """2 if the precision beats `least` by half a standard error, 1 if by less, or else 0."""
        if not least:
            return 2
        if self.precision >= least + math.sqrt(least * (1 - least) / (self.n_flagged or 1e-9)) / 2:
            return 2 if least < 1 or self.n_flagged >= _FEWEST_FLAGGED else 0
        return int(self.precision >= least and self.n_flagged >= _FEWEST_FLAGGED)


@dataclass(frozen=True)
class _Trial:
    rules: RuleBase
    held_out: Catch
    is_within_rate: bool
    assurance: int

    @property
    def holds(self) -> bool:
        return self.is_within_rate and self.assurance == 2


class OperatingPoint:
    def __init__(
        self,
        examples: Examples,
        validation: Examples | None,
        options: LearnOptions,
        positive: Label,
        steps: Mapping[str, float],
    ) -> None:
        classes = examples.target.classes
        if len(classes) != 2:
            raise OptionError(
                f"max_rate and min_precision are for two classes, but {examples.target.name!r} "
                f"has {len(classes):,}"
            )
        self.examples, self.options, self.steps = examples, options, steps
        self.positive, self.negative = positive, classes[1 - classes.index(positive)]
        if validation:
            self.training, self.held_out = examples, validation
        elif splits := splits_for(examples, options, None, _HELD_OUT_SHARE):
            self.training, self.held_out = divide(examples, splits[0])
        else:
            raise DataError("there are too few rows to hold any out for an operating point")
        self._trials: list[_Trial] = []

    def study(self, learn: Learn) -> Study:
        """The rules that catch the most. They need counting again."""
        options = replace(
            self.options, max_rate=None, min_precision=None, positive=str(self.positive)
        )
        for rows in self._rankings():
            found = learn(rows, replace(options, objective="risk"))
            if found.rules.scorecard:
                self._try_cuts(found.rules)
            else:
                tiers = tuple(replace(rule, outcome=self.positive) for rule in found.rules.rules)
                default = replace(found.rules.default, outcome=self.negative)
                self._try_beginnings(replace(found.rules, rules=tiers, default=default))
                self._try_costs(learn, rows, options)
        best = self._best()
        return Study(best.rules, self._estimates(best.held_out), notes=found.notes)

    def _rankings(self) -> Iterator[Examples]:
        """The rows, weighted to rank them by the value at stake; a false alert costs one row."""
        training = self.training
        rows, is_positive = _frequencies(training), _is_positive(training, self.positive)
        values = row_weights(training) * is_positive
        if values.any() and not np.array_equal(values, rows * is_positive):
            values *= rows[is_positive].sum() / values.sum()
            yield replace(training, weights=np.where(is_positive, values, rows))
            if not self.options.min_precision:
                return
        yield replace(training, weights=training.frequencies)

    def _try(self, rule_base: RuleBase) -> _Trial:
        held_out, training = (
            Catch.of(flagged(rule_base, rows), rows, self.positive)
            for rows in (self.held_out, self.training)
        )
        return self._record(rule_base, held_out, training)

    def _record(self, rule_base: RuleBase, held_out: Catch, training: Catch) -> _Trial:
        most, least = self.options.max_rate, self.options.min_precision
        is_within_rate = most is None or max(held_out.rate, training.rate) <= most
        # The best of many trials is lucky, so the training rows must bear it out.
        assurance = min(held_out.assurance(least), 2 * (training.precision >= (least or 0)))
        self._trials.append(_Trial(rule_base, held_out, is_within_rate, assurance))
        return self._trials[-1]

    def _try_cuts(self, rule_base: RuleBase) -> None:
        """Each cut-off of a scorecard."""
        if self.examples.weights is not None:
            rule_base = recalibrated(Scorecard.of(rule_base, self.examples), self.examples)
        assert rule_base.scorecard
        (name, scale), pinned = rule_base.scorecard, with_decision(rule_base, [], self.negative)
        sign = math.copysign(1, scale.doubling)
        parts = []
        for rows in (self.held_out, self.training):
            scores = sign * with_named_values(pinned, rows.table).columns[name].values
            is_open = fired_rules(pinned, rows.table) == len(pinned.rules)
            settled = np.where(flagged(pinned, rows), np.inf, -np.inf)
            parts.append((np.where(is_open, scores, settled), rows))
        for cut in np.unique(parts[1][0][np.isfinite(parts[1][0])])[1:].tolist():
            span = Interval(low=cut, low_closed=True) if sign > 0 else Interval(high=-cut)
            rules = [Rule("", (Range(name, span),), self.positive)]
            catches = (Catch.of(scores >= cut, rows, self.positive) for scores, rows in parts)
            self._record(with_decision(pinned, rules, self.negative), *catches)

    def _try_costs(self, learn: Learn, rows: Examples, options: LearnOptions) -> None:
        """Tiers spend their conditions on every level of risk, and a list of labels on one."""
        low, high = _LOG_ODDS
        if not any(column.input.monotone for column in rows.table.columns.values()):
            options = replace(options, positive=None)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            weights = {str(self.positive): math.exp(-middle)}
            found = learn(rows, replace(options, objective="accuracy", class_weights=weights))
            rule_base = replace(found.rules, positive=self.positive)
            whole = self._try(rule_base)
            self._try_beginnings(rule_base)
            has_room = whole.holds or not whole.held_out.n_flagged
            low, high = (low, middle) if has_room else (middle, high)

    def _try_beginnings(self, rule_base: RuleBase) -> None:
        """The list cut short after each rule, and the first rule too many made narrower."""
        default, held = replace(rule_base.default, outcome=self.negative), True
        for index, rule in enumerate(rule_base.rules):
            if rule.outcome != self.positive:
                continue
            above = replace(rule_base, rules=rule_base.rules[:index], default=default)
            holds = self._try(replace(above, rules=(*above.rules, rule))).holds
            for narrower in self._tightened(above, rule) if held and not holds else ():
                self._try(replace(above, rules=(*above.rules, narrower)))
            held = holds

    def _tightened(self, above: RuleBase, rule: Rule) -> Iterator[Rule]:
        table = self.training.table
        own = fired_rules(replace(above, rules=(*above.rules, rule)), table) == len(above.rules)
        for test in of_type(Range, rule.conditions).values():
            column = table.columns[test.input]
            values = column.values[own & np.isfinite(column.values)]
            grid = Grid.of(column, self.steps.get(test.input))
            for is_above, bound in ((True, test.interval.low), (False, test.interval.high)):
                if bound is None or not len(values):
                    continue
                shares = 1 - _KEPT_SHARES if is_above else _KEPT_SHARES
                marks = np.unique(np.quantile(values, shares, method="lower")).tolist()
                for gap in pairwise(marks):
                    if (cut := grid.roundest(*gap)) is not None:
                        tighter = replace(test, interval=grid.interval(cut, is_above))
                        tests = conjoin([*rule.conditions, tighter])
                        yield replace(rule, conditions=tests or rule.conditions)

    def _best(self) -> _Trial:
        """A precision that only just holds will do where the sure ones catch far less."""
        usable = [each for each in self._trials if each.is_within_rate and each.held_out.recall]
        if reached := [each for each in usable if each.assurance]:
            return max(
                reached,
                key=lambda t: (t.held_out.recall * t.assurance, -t.held_out.rate, -t.rules.size),
            )
        asked = self.options.changed()
        wanted = " with ".join(f"{n}={asked[n]:g}" for n in OPERATING_POINT if n in asked)
        ample = [each.held_out for each in usable if each.held_out.n_flagged >= _FEWEST_FLAGGED]
        rates = [each.held_out.rate for each in self._trials if each.held_out.recall]
        if ample:
            best = max(ample, key=lambda each: each.precision)
            why = f"the best precision is {best.precision:.1%}, of {best.n_flagged:,} rows flagged"
        elif rates and not usable:
            why = f"the narrowest rules that catch anything flag {min(rates):.2%}"
        else:
            why = "no rules catch enough of them to tell"
        rows = counted(self.held_out.n_rows, "held-out row")
        raise DataError(f"{wanted} cannot be reached: on {rows}, {why}")

    def _estimates(self, catch: Catch) -> tuple[Estimate, ...]:
        """The baselines are those of flagging as many rows by chance."""
        rows, n_rows = self.held_out, self.held_out.n_rows
        everyone = Catch.of(np.ones(n_rows, np.bool_), rows, self.positive)
        is_positive = _is_positive(rows, self.positive)
        values = row_weights(rows)[is_positive]
        is_valued = not np.array_equal(values, _frequencies(rows)[is_positive])
        n_values = round(values.sum() ** 2 / np.square(values).sum())  # Kish's effective size.
        figures = (
            ("precision", catch.precision, everyone.precision, catch.n_flagged),
            (
                "share of value caught" if is_valued else "recall",
                catch.recall,
                catch.rate,
                n_values,
            ),
            ("rate", catch.rate, None, n_rows),
        )
        return tuple(
            Estimate(name, share, baseline, n_rows, share_interval(share * n, n) or (0.0, 1.0))
            for name, share, baseline, n in figures
        )


def _is_positive(examples: Examples, positive: Label | None) -> NDArray[np.bool_]:
    target = examples.target
    return np.array([label == positive for label in target.classes])[target.values]


def _frequencies(examples: Examples) -> Floats:
    return np.ones(examples.n_rows) if examples.frequencies is None else examples.frequencies
