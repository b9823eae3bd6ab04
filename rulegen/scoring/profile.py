"""What the inputs and the named values hold in some rows, and what is amiss in the inputs."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
lazy from difflib import get_close_matches

import numpy as np

from rulegen.data.table import Column, Table, Target
from rulegen.formats.dsl import outcome_text
from rulegen.model import (
    Input,
    Kind,
    Label,
    Let,
    Missing,
    RuleBase,
    Task,
    of_type,
)
from rulegen.model.categories import common_rows
from rulegen.scoring.evaluator import rows_of_rules
from rulegen.scoring.input_figures import InputFigures
from rulegen.scoring.metrics import ratio, share_interval, shares_differ
lazy from rulegen.scoring.figures import PartFigures, ValueFigures

_MOST_COUNTED = 1_000  # Of a column's unknown values, so that memory stays bounded.
_MOST_NAMED = 10
_MOST_COMPARED = 100  # Values on each side of the search for a renamed one.
_ALIKE = 0.85  # "partime" and "part-time" are 0.88 alike, and "male" and "female" 0.8.
_ENOUGH_ROWS = 30  # In fewer, a gap or an absent value means nothing.
_ENOUGH_FOR_ALL = 100  # An input that is known in 1 row of 20 is rarely blank in so many.
_LEAST_UNSEEN = 0.01


@dataclass
class Summary:
    """One input or named value. Rows are added to it, a batch or a group at a time.

    `counts` has a category's values. Only a named value has the range of its numbers, and `fires`,
    which counts rows by a rule's index and their actual class.
    """

    missing: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    low: float = np.inf
    high: float = -np.inf
    fires: Counter[tuple[int, Label | None]] = field(default_factory=Counter)


class Profile:
    """The summaries of all that a rule base reads, over `rows` rows."""

    def __init__(self, rule_base: RuleBase) -> None:
        self.rule_base, self.rows = rule_base, 0
        self.summaries: defaultdict[str, Summary] = defaultdict(Summary)
        self._known: dict[str, set[str]] = {}

    def known(self, declared: Input) -> set[str]:
        """The categories that the file names. Without any, an input's values are not counted."""
        if declared.name not in self._known:
            self._known[declared.name] = {*declared.categories, *self._tested(declared)}
        return self._known[declared.name]

    def may_warn_of(self, table: Table) -> bool:
        """A quick look at a whole table, which spares most calls of `predict` the counting."""
        for declared in self.rule_base.used_inputs:
            column, known = table.columns[declared.name], self.known(declared)
            if known and not known.issuperset(column.categories):
                return True
            if np.count_nonzero(column.missing()) > table.n_rows / 2:
                return True
        return False

    def add_inputs(self, table: Table) -> None:
        self.rows += table.n_rows
        for declared in self.rule_base.used_inputs:
            column = table.columns[declared.name]
            self.summaries[declared.name].missing += int(np.count_nonzero(column.missing()))
            if self.known(declared):
                self.add_counts(declared, _counts(column))

    def add_counts(self, declared: Input, more: Mapping[str, int]) -> None:
        counts, known = self.summaries[declared.name].counts, self.known(declared)
        counts.update(more)
        if len(counts) > len(known) + _MOST_COUNTED:
            others = [value for value, _ in counts.most_common() if value not in known]
            for value in others[_MOST_COUNTED:]:
                del counts[value]

    def add_named_values(self, table: Table, target: Target | None) -> None:
        """`table` has their columns already."""
        for let in self.rule_base.used_lets:
            column, summary = table.columns[let.name], self.summaries[let.name]
            summary.missing += int(np.count_nonzero(column.missing()))
            if column.kind is Kind.NUMBER:
                summary.low = float(np.fmin.reduce(column.values, initial=summary.low))
                summary.high = float(np.fmax.reduce(column.values, initial=summary.high))
            for index, rows in enumerate(rows_of_rules(let, table)):
                if target is None or target.task is Task.REGRESSION:
                    summary.fires[index, None] += int(np.count_nonzero(rows))
                    continue
                by_class = np.bincount(target.values.compress(rows)).tolist()
                for label, count in zip(target.classes, by_class, strict=False):
                    summary.fires[index, label] += count

    def inputs(self) -> tuple[InputFigures, ...]:
        inputs = self.rule_base.used_inputs
        return tuple(self._input(each, self.summaries[each.name], self.rows) for each in inputs)

    def of_one_row(self, name: str, category: str) -> InputFigures:
        """An input's figures, if a row with this category were the only one."""
        return self._input(self.rule_base.declared[name], Summary(counts=Counter({category: 1})), 1)

    def values(self, positive: Label | None) -> tuple[ValueFigures, ...]:
        """With `positive`, each rule has the rate of that class among its rows."""
        return tuple(self._value(let, positive) for let in self.rule_base.used_lets)

    def _tested(self, declared: Input) -> Mapping[str, None]:
        """The categories that the rules name."""
        is_category = declared.kind is Kind.CATEGORY
        return self.rule_base.tested_values.get(declared.name, {}) if is_category else {}

    @cached_property
    def _with_gaps(self) -> set[str]:
        """The inputs that the file expects to be missing at times."""
        tests = [*self.rule_base.every_test]
        aware = [*of_type(Missing, tests).values(), *(test for test in tests if test.or_missing)]
        marked = {each.name for each in self.rule_base.inputs if each.missing}
        return marked.union(*(test.inputs for test in aware))

    @cached_property
    def _stored_rows(self) -> int:
        return sum(rule.evidence.rows for rule in self.rule_base.all_rules if rule.evidence)

    def _input(self, declared: Input, summary: Summary, rows: int) -> InputFigures:
        known, tested = self.known(declared), self._tested(declared) if rows >= _ENOUGH_ROWS else ()
        absent = [value for value in tested if not summary.counts[value]]
        others = {
            value: count
            for value, count in sorted(summary.counts.items(), key=lambda each: (-each[1], each[0]))
            if value not in known
        }
        renamed = dict(_lookalikes(absent, [*others]))
        if declared.lists_all:
            new = others
            unseen = rows - summary.missing - (summary.counts.total() - sum(new.values()))
        else:  # The file does not name every old value, so only some can be told to be new.
            new = {
                value: count
                for value, count in others.items()
                if value in renamed or self._is_common(declared, count, rows)
            }
            unseen = sum(new.values())
        is_blank = summary.missing == rows >= _ENOUGH_FOR_ALL
        is_sparse = summary.missing > rows / 2 and declared.name not in self._with_gaps
        is_beyond_chance = not self._stored_rows or shares_differ(
            0, self._stored_rows, unseen, rows
        )
        is_much = bool(renamed) or unseen >= _LEAST_UNSEEN * rows
        can_tell = bool(declared.categories or unseen)
        return InputFigures(
            name=declared.name,
            missing=summary.missing,
            missing_rate=ratio(summary.missing, rows),
            unseen=unseen if can_tell else None,
            unseen_rate=ratio(unseen, rows) if can_tell else None,
            new_values=dict([*new.items()][:_MOST_NAMED]),
            absent_values=tuple(sorted(absent, key=lambda v: v not in renamed.values()))
            if unseen
            else (),
            is_mostly_missing=is_blank or (is_sparse and rows >= _ENOUGH_ROWS),
            has_drifted=is_blank or (unseen > 0 and is_beyond_chance and is_much),
        )

    def _is_common(self, declared: Input, count: int, rows: int) -> bool:
        """Whether a value is too common to be one of the rare that the list leaves out."""
        stored, rare = self._stored_rows, common_rows(self._stored_rows)
        is_commoner = declared.has_unlisted and count * stored > rare * rows
        return is_commoner and shares_differ(rare, stored, count, rows)

    def _value(self, let: Let, positive: Label | None) -> ValueFigures:
        summary, totals = self.summaries[let.name], Counter[int]()
        for (index, _), count in summary.fires.items():
            totals[index] += count
        parts = []
        for index, rule in enumerate(let.rules):
            rows = totals[index]
            hits = None if positive is None else summary.fires[index, positive]
            parts.append(
                PartFigures(
                    name=let.rule_name(index),
                    outcome=f"{rule.outcome:+}" if let.points else outcome_text(rule.outcome),
                    rows=rows,
                    coverage=ratio(rows, self.rows),
                    risk=ratio(hits, rows),
                    risk_interval=None if hits is None else share_interval(hits, rows),
                )
            )
        low, high = (summary.low, summary.high) if summary.low <= summary.high else (None, None)
        return ValueFigures(
            name=let.name,
            missing=summary.missing,
            missing_rate=ratio(summary.missing, self.rows),
            low=low,
            high=high,
            rules=tuple(parts),
        )


def _counts(column: Column) -> dict[str, int]:
    rows = np.bincount(column.values + 1)[1:]
    return {column.categories[code]: int(rows[code]) for code in np.flatnonzero(rows)}


def _lookalikes(absent: list[str], others: list[str]) -> Iterator[tuple[str, str]]:
    """Each value that looks like an absent one respelt, with that one. Other digits are no slip."""
    spelt = {value.casefold(): value for value in others[:_MOST_COMPARED]}
    for old in absent[:_MOST_COMPARED]:
        for match in get_close_matches(old.casefold(), spelt, cutoff=_ALIKE):
            if re.findall(r"\d", match) == re.findall(r"\d", old):
                yield spelt[match], old
