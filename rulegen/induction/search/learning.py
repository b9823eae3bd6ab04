"""The list pruner from end to end: examples in, the shortest accurate list out."""

import logging
from dataclasses import replace

import numpy as np

from rulegen.data.table import Examples, Table
from rulegen.induction.aims import Aim
from rulegen.induction.estimates import Estimate, estimate
from rulegen.induction.finishing import presented, with_best_outcomes, within_budget
from rulegen.induction.results import Study
from rulegen.induction.sampling import sample
from rulegen.induction.search.blurring import can_blur
from rulegen.induction.search.decoding import decode
from rulegen.induction.search.descent import Descent
from rulegen.induction.search.layout import MOST_TESTS, NUMBERS, UNLIMITED, Budget
from rulegen.induction.search.plan import EFFORTS, FEWEST_ROWS_TO_VALIDATE, bins_for
from rulegen.induction.search.problem import Problem, make_problem
from rulegen.induction.search.searcher import Found, Searcher
from rulegen.induction.search.seeding import seed_growth
from rulegen.induction.search.sharpening import sharpened_test
from rulegen.induction.standings import Standings
from rulegen.induction.tradeoff import Point, Tradeoff
from rulegen.induction.validation import Split, splits_for
from rulegen.model import ELSE, Rule, RuleBase
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.scoring.matching import fired_rules
from rulegen.trees.binning import Binned, bin_table
from rulegen.trees.layout import Floats
from rulegen.trees.learning import sharpened

log = logging.getLogger("rulegen")

_HELD_OUT_SHARE = 0.2
_ROWS_PER_BIN_TO_SHARPEN = 16


class ListLearner:
    """Searches on a sample with rows held out, then finishes the chosen list on all rows."""

    def __init__(
        self,
        examples: Examples,
        validation: Examples | None,
        aim: Aim,
        options: LearnOptions,
        growing: TreeOptions,
    ) -> None:
        self.examples, self.aim, self.options = examples, aim, options
        self.growth = seed_growth(growing, examples.target.task)
        self.effort = EFFORTS[options.prefer]
        self.sample = sample(examples, self.effort.sample_size(examples), options.seed)
        self.is_sampled = self.sample is not examples
        if self.is_sampled:
            log.info(f"Searching on {self.sample.n_rows:,} of {examples.n_rows:,} rows.")
        n_rows = self.sample.n_rows
        binned = bin_table(
            self.sample.table, growing.max_bins or bins_for(n_rows, len(examples.table.columns))
        )
        self.splits = self._splits() if validation is None else []
        if len(self.splits) < 2 and n_rows > _ROWS_PER_BIN_TO_SHARPEN * binned.n_bins.max(
            initial=1
        ):
            rows = np.flatnonzero(self.splits[0].training) if self.splits else None
            binned = sharpened(binned, self.sample, rows)
        self.everything = Split(np.ones(n_rows, np.bool_), np.zeros(n_rows, np.bool_))
        copies = self.effort.copies(n_rows) if can_blur(binned).any() else 0
        if validation is not None:
            binned = self._append(binned, sample(validation, self.effort.sample_rows, options.seed))
        self.problem: Problem = make_problem(self.sample, binned, aim, copies, options.seed)

    def study(self, explain: bool) -> Study:
        """With `explain`, also work out the estimates and the trade-off."""
        twins = [self._searcher(split) for split in self.splits]
        final = (
            twins[0]
            if self.splits and self.splits[0] is self.everything
            else self._searcher(self.everything)
        )
        descent = Descent(final, twins, self.effort.pace)
        descent.run(self.options.size or 0)
        step = self._chosen(descent)
        rules = self._finished(descent.lists[step])
        if not explain or not twins:
            return Study(rules)
        return Study(
            rules, tuple(self._estimates(descent, step)), self._tradeoff(descent, step, rules)
        )

    def _splits(self) -> list[Split]:
        options, n_rows = self.options, self.sample.n_rows
        asked = options.folds or options.validation_share or options.group or options.time
        if n_rows < FEWEST_ROWS_TO_VALIDATE and not asked:
            return []
        return splits_for(self.sample, options, self.effort.folds(n_rows, options), _HELD_OUT_SHARE)

    def _append(self, binned: Binned, validation: Examples) -> Binned:
        """Put the user's validation rows after the sample's, as the one split's held-out rows."""
        ours = self.sample
        is_ours = np.arange(ours.n_rows + validation.n_rows) < ours.n_rows
        self.everything = Split(is_ours, ~is_ours)
        self.splits = [self.everything]
        # Only formulas read the joined table, and they read only numbers.
        columns = {
            name: replace(
                column, values=np.r_[column.values, validation.table.columns[name].values]
            )
            for name, column in ours.table.columns.items()
        }
        weights = [
            np.ones(e.n_rows) if e.weights is None else e.weights / e.weights.mean()
            for e in (ours, validation)
        ]
        target = replace(ours.target, values=np.r_[ours.target.values, validation.target.values])
        self.sample = Examples(Table(columns, len(is_ours)), target, np.concatenate(weights))
        return Binned(binned.bins, np.hstack([binned.codes, binned.encode(validation.table)]))

    def _searcher(self, split: Split) -> Searcher:
        options, share = self.options, split.training.sum() / self.examples.n_rows
        min_rows = max(int(np.ceil(options.min_rows * share - 1e-9)), 1)
        budget = Budget(
            np.inf,
            min(
                options.max_conditions or MOST_TESTS,
                self.growth.max_depth or MOST_TESTS,
                MOST_TESTS,
            ),
            UNLIMITED if options.max_rules is None else min(options.max_rules, UNLIMITED),
            UNLIMITED if options.max_size is None else min(options.max_size, UNLIMITED),
            min_rows,
        )
        leaf_rows = max(self.growth.min_leaf_rows, min_rows) * (1 + self.problem.copies / 2)
        growth = replace(self.growth, min_leaf_rows=leaf_rows)
        return Searcher(self.problem, split, budget, growth, self.effort.trees, options.seed)

    def _chosen(self, descent: Descent) -> int:
        if self.options.size is None:
            return descent.best()
        sizes = np.array([found.size for found in descent.lists])
        return int(np.where(sizes <= self.options.size, sizes, -1).argmax())

    def _finished(self, found: Found) -> RuleBase:
        examples, aim, target = self.examples, self.aim, self.examples.target
        tests = decode(found, self.problem)
        names = self.problem.formula_inputs
        formula_inputs = [
            [n for n, c in zip(names, o[1:], strict=False) if c] for o in found.outcomes
        ]
        labels = [target.classes[int(o[0])] if target.classes else 0.0 for o in found.outcomes]
        rules = (
            Rule("", tuple(t.condition for t in each), label)
            for each, label in zip(tests, labels, strict=False)
        )
        inputs = tuple(column.input for column in examples.table.columns.values())
        coarse = RuleBase(
            target.name,
            target.task,
            inputs,
            tuple(rules),
            Rule(ELSE, (), labels[-1]),
            target.classes,
        )

        def refitted(rule_base: RuleBase) -> RuleBase:
            fired = fired_rules(rule_base, examples.table)
            wanted = [
                formula_inputs[places[id(r.conditions)]] for r in rule_base.rules
            ] + formula_inputs[-1:]
            return with_best_outcomes(rule_base, examples, aim, fired, wanted)

        places = {id(rule.conditions): place for place, rule in enumerate(coarse.rules)}
        if not target.classes:
            coarse = refitted(coarse)
        fine = self._sharpened(coarse, tests)
        places |= {id(rule.conditions): place for place, rule in enumerate(fine.rules)}
        kept = within_budget(fine, examples, aim, self.options.min_rows)
        if len(kept.rules) < len(fine.rules) and (
            self.options.min_rows > 1 or aim.positive is not None
        ):
            unmoved = within_budget(coarse, examples, aim, self.options.min_rows)
            kept = max(kept, unmoved, key=lambda each: len(each.rules))
        return presented(refitted(kept), examples)

    def _sharpened(self, rule_base: RuleBase, tests: list) -> RuleBase:
        is_blurred = self.problem.copies > 0

        def may_move(test) -> bool:
            is_settled = (
                test.bins.is_exact
                and not is_blurred
                and (not self.is_sampled or test.bins.count < 64)
            )
            return test.bins.takes_ranges and not is_settled

        if not any(may_move(test) for each in tests for test in each):
            return rule_base
        standings = Standings(rule_base, self.examples, self.aim)
        rules = []
        for index, (rule, each) in enumerate(zip(rule_base.rules, tests, strict=True)):
            conditions = (
                sharpened_test(standings, index, each, place, is_blurred)
                if may_move(test)
                else test.condition
                for place, test in enumerate(each)
            )
            rules.append(replace(rule, conditions=tuple(conditions)))
        return replace(rule_base, rules=tuple(rules))

    def _answers(self, descent: Descent, step: int) -> Floats:
        found = descent.held_out(step)
        if self.problem.goal.kind != NUMBERS:
            return np.concatenate([each.answers for each in found])
        weights = self.problem.goal.weights[self._held_rows()]
        losses = np.concatenate([each.losses for each in found])
        return losses / np.maximum(weights, 1e-300) * self.sample.target.values.var()

    def _held_rows(self) -> np.ndarray:
        return np.concatenate([np.flatnonzero(split.held_out) for split in self.splits])

    def _estimates(self, descent: Descent, chosen: int) -> list[Estimate]:
        """Each part of the held-out rows is scored at the step that the other parts choose."""
        rows, steps = self._held_rows(), range(len(descent.steps))
        if self.options.size is not None:
            return estimate(self.sample, rows, self._answers(descent, chosen), self.aim)
        counts = [split.held_out.sum() for split in self.splits]
        parts = (
            np.repeat(np.arange(len(counts)), counts)
            if len(counts) > 1
            else np.arange(len(rows)) * 5 // len(rows)
        )
        losses = np.array(
            [np.concatenate([f.losses for f in descent.held_out(step)]) for step in steps]
        )
        answers = np.empty(len(rows))
        for part in np.unique(parts):
            step = descent.best(losses[:, parts != part].sum(axis=1))
            answers[parts == part] = self._answers(descent, step)[parts == part]
        return estimate(self.sample, rows, answers, self.aim)

    def _tradeoff(self, descent: Descent, chosen: int, rules: RuleBase) -> Tradeoff | None:
        rows, points, measure = self._held_rows(), {}, ""
        for step, found in enumerate(descent.lists):
            for first in estimate(self.sample, rows, self._answers(descent, step), self.aim)[:1]:
                measure = first.measure
                if step == chosen or found.size not in points:
                    points[found.size] = Point(
                        found.size, len(found.n_tests) - 1, first.score, step == chosen
                    )
        return Tradeoff(measure, tuple(points[size] for size in sorted(points))) if points else None
