"""The one evaluator: which rows pass a condition, which rule fires, and with what outcome."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_, or_
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Column, Table, to_number
from rulegen.model import (
    AnyOf,
    ColumnCondition,
    Comparison,
    Condition,
    Formula,
    Interval,
    Kind,
    Let,
    Member,
    Missing,
    Outcome,
    Points,
    Range,
    Rule,
    RuleBase,
    RuleList,
    Substring,
    Sum,
    Task,
)
from rulegen.model.conditions import COMPARISONS
lazy from rulegen.model.evidence import probability_table
lazy from rulegen.scoring.operands import column_of, comparable, constant_column, linear_sum

Mask = NDArray[np.bool_]
Bits = NDArray[np.uint8]
_Test = Callable[[slice], Mask]

_BLOCK_ROWS = 524_288
_STAGE_RULES = 127
_ALL = slice(None)


def condition_mask(condition: Condition, table: Table) -> Mask:
    """The rows that pass a condition, shape (rows,)."""
    return _prepared(condition, table)(_ALL)


def rule_mask(conditions: Iterable[Condition], table: Table) -> Mask:
    """The rows that pass every condition, whatever the rules above would do with them."""
    mask = np.ones(table.n_rows, np.bool_)
    for condition in conditions:
        mask &= condition_mask(condition, table)
    return mask


def with_named_values(rule_base: RuleBase, table: Table, everything: bool = False) -> Table:
    """The table with a column for each used named value, or for every one.

    Functions that take a rule base call this themselves; doing so first saves computing twice.
    """
    lets = rule_base.lets if everything else rule_base.used_lets
    if not lets:
        return table
    columns = dict(table.columns)
    table = Table(columns, table.n_rows)
    for let in lets:
        declared = rule_base.declared[let.name]
        if let.name not in columns or columns[let.name].input is not declared:
            found = _named_value(let, declared.kind, table)
            columns[let.name] = Column(declared, found.values, found.categories)
    return table


def _named_value(let: Let, kind: Kind, table: Table) -> Column:
    match let.definition:
        case Formula(operand):
            return column_of(operand, table, _ALL)
        case RuleList(rules):
            return _outcome_column(let.outcomes, kind, table, _first_matches(rules[:-1], table))
        case Points(start, rules):
            return replace(constant_column([], kind), values=_total(start, rules, table))
        case _:
            assert_never(let.definition)


def rows_of_rules(let: Let, table: Table) -> Iterator[Mask]:
    """For each rule of a named value, the rows that it decides or gives its points to."""
    if let.rules and not let.points:
        fired = _first_matches(let.rules[:-1], table)
        return (fired == index for index in range(len(let.rules)))
    matches = (stage.matches(_ALL, table.n_rows) for stage in _stages(let.rules, table))
    return (np.unpackbits(bits, count=table.n_rows).view(bool) for own in matches for bits in own)


def fired_rules(rule_base: RuleBase, table: Table) -> NDArray[np.intp]:
    """For each row, the index in `all_rules` of the first rule that matches."""
    return _first_matches(rule_base.rules, with_named_values(rule_base, table))


def _first_matches(rules: Sequence[Rule], table: Table) -> NDArray[np.intp]:
    stages, fired = _stages(rules, table), np.zeros(table.n_rows, np.intp)

    def score(block: slice) -> None:
        passed = fired[block]
        undecided = np.packbits(np.ones(len(passed), np.bool_))
        for stage in stages:
            left = stage.matches(block, len(passed))
            for after_rule in np.invert(left, out=left):
                after_rule &= undecided
                undecided = after_rule
            passed += _depths(left, len(passed))
            if not undecided.any():
                break

    _by_block(score, table)
    return fired


def _total(start: int, rules: Sequence[Rule], table: Table) -> NDArray[np.float64]:
    """Eight rules' matches make a byte, by which the sum of their points is looked up."""
    stages, total = _stages(rules, table), np.full(table.n_rows, float(start))

    def score(block: slice) -> None:
        own = total[block]
        for stage in stages:
            matches, points = stage.matches(block, len(own)), [r.outcome for r in stage.rules]
            for at in range(0, len(points), 8):
                sums = reduce(np.add.outer, np.array([(0, p) for p in points[at : at + 8]], float))
                masks = np.unpackbits(matches[at : at + 8], axis=1, count=len(own))
                own += sums.take(_as_byte(masks))

    _by_block(score, table)
    return total


def _stages(rules: Sequence[Rule], table: Table) -> list[_Stage]:
    starts = range(0, len(rules), _STAGE_RULES)
    return [_Stage(rules[start : start + _STAGE_RULES], table) for start in starts]


def _by_block(work: Callable[[slice], None], table: Table) -> None:
    starts = range(0, table.n_rows, _BLOCK_ROWS)
    map_threads(work, [slice(start, start + _BLOCK_ROWS) for start in starts], table.n_rows)


def outcomes(rule_base: RuleBase, table: Table, fired: NDArray[Any]) -> NDArray[Any]:
    """Each row's label or number. NULL is None among labels and NaN among numbers."""
    given = [rule.outcome for rule in rule_base.all_rules]
    table = with_named_values(rule_base, table) if rule_base.computes_outcomes else table
    if rule_base.task is Task.REGRESSION:
        return numbers(given, table, fired)
    labels, places = coded_outcomes(rule_base, table, fired)
    return label_array(labels).take(places)


def coded_outcomes(
    rule_base: RuleBase, table: Table, fired: NDArray[Any]
) -> tuple[list[Any], NDArray[Any]]:
    """Labels, and each row's index among them. `table` has the named values already."""
    given = [rule.outcome for rule in rule_base.all_rules]
    if not rule_base.computes_outcomes:
        return given, fired
    column = _outcome_column(given, rule_base.outcome_kinds[0], table, fired)
    _, first_rows, places = np.unique(column.values, return_index=True, return_inverse=True)
    return spelt_as_labels(rule_base, map(column.value, first_rows)), places


def output_texts(rule_base: RuleBase, table: Table) -> NDArray[np.object_]:
    """The `outputs`, such as reasons, each a text or None; shape (rows, outputs)."""
    columns = map(with_named_values(rule_base, table).columns.__getitem__, rule_base.outputs)
    return np.column_stack([np.array([*c.categories, None], object)[c.values] for c in columns])


def probabilities(rule_base: RuleBase, table: Table) -> NDArray[np.float64]:
    """Shape (rows, classes): by a scorecard's scale, or else as printed on each row's rule."""
    if rule_base.scorecard is None:
        return np.array(probability_table(rule_base))[fired_rules(rule_base, table)]
    points = with_named_values(rule_base, table).columns[rule_base.scorecard[0]].values
    return scaled_probabilities(rule_base, points)


def scaled_probabilities(rule_base: RuleBase, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Those of a scorecard at these points."""
    assert rule_base.scorecard is not None
    scale = rule_base.scorecard[1]
    scores, places = np.unique(points, return_inverse=True)
    risks = np.array([scale.chance(score) for score in scores.tolist()]).take(places)
    return np.column_stack(by_class(rule_base, risks))


def by_class(rule_base: RuleBase, risk: Any) -> list[Any]:
    """The probability of each of a scorecard's classes, given the positive one's."""
    return [risk if label == rule_base.positive else 1 - risk for label in rule_base.classes]


def spelt_as_labels(rule_base: RuleBase, values: Iterable[Any]) -> list[Any]:
    """Computed outcomes as the file spells them: the class 2 is not given as 2.0."""
    spelt = {label: label for label in rule_base.labels}
    return [spelt.get(value, value) for value in values]


def numbers(given: Sequence[Outcome], table: Table, fired: NDArray[Any]) -> NDArray[np.float64]:
    """Each row's number, by the outcome of a regression that `fired` picks for it."""
    return _outcome_column(given, Kind.NUMBER, table, fired).values


def _outcome_column(
    given: Sequence[Outcome], kind: Kind, table: Table, fired: NDArray[Any]
) -> Column:
    """Each row's value, by the one of these outcomes of one kind that `fired` picks for it."""
    formulas = {at: each for at, each in enumerate(given) if isinstance(each, Formula)}
    constants: list[Any] = [None if at in formulas else each for at, each in enumerate(given)]
    column = constant_column(constants, kind).take(fired)
    if not formulas:
        return column
    by_rule = np.argsort(fired.astype(np.min_scalar_type(len(given))), kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(fired, minlength=len(given)))])
    rows = [by_rule[starts[index] : starts[index + 1]] for index in formulas]
    computed = [
        column_of(each.operand, table, own)
        for each, own in zip(formulas.values(), rows, strict=True)
    ]
    (found, *parts), categories = comparable([column, *computed])
    for own, part in zip(rows, parts, strict=True):
        found[own] = part
    return Column(column.input, found, categories)


def label_array(labels: Sequence[Outcome]) -> NDArray[Any]:
    """Labels in an array that keeps their type: objects, unless all are one kind of number."""
    types = set(map(type, labels))
    return np.array(labels, None if types in ({bool}, {int}, {float}) else object)


class _Stage:
    """A run of rules. It makes each distinct test once, and holds rows as bits."""

    def __init__(self, rules: Sequence[Rule], table: Table) -> None:
        users: dict[Condition, list[int]] = {}
        for index, rule in enumerate(rules):
            for condition in rule.conditions:
                users.setdefault(condition, []).append(index)
        # All the tests on a column are made while it is in the processor's cache.
        groups: dict[tuple[tuple[str, ...], bool], list[Condition]] = {}
        for condition in users:
            name = condition.column
            by_code = name is not None and table.columns[name].kind is Kind.CATEGORY
            groups.setdefault((condition.inputs, by_code), []).append(condition)
        self._runs = [
            (_together(run, table, by_code), [users[condition] for condition in run])
            for (_, by_code), group in groups.items()
            for run in (group[start : start + 8] for start in range(0, len(group), 8))
        ]
        self.rules = rules

    def matches(self, block: slice, n_rows: int) -> Bits:
        """The rows of a block that each rule matches, shape (rules, bytes)."""
        matches = np.full((len(self.rules), (n_rows + 7) // 8), 255, np.uint8)
        by_rule = list(matches)
        for tests, users in self._runs:
            for passing, indices in zip(tests(block), users, strict=True):
                for index in indices:
                    by_rule[index] &= passing
        return matches


def _together(run: Sequence[Any], table: Table, by_code: bool) -> Callable[[slice], list[Bits]]:
    """Up to eight tests. Those on one column's categories share a look-up, a bit each."""
    if not by_code:
        tests = [_prepared(condition, table) for condition in run]
        return lambda rows: [np.packbits(test(rows)) for test in tests]
    column = table.columns[run[0].input]
    passing = _as_byte(_passing_codes(condition, column) for condition in reversed(run))

    def look_up(rows: slice) -> list[Bits]:
        found = passing.take(column.values[rows])
        return [np.packbits(found & (1 << bit)) for bit in range(len(run))]

    return look_up


def _as_byte(masks: Iterable[NDArray[Any]]) -> NDArray[np.uint8]:
    """Up to eight masks as bits, the last lowest. `packbits` is slow along the first axis."""
    bits: Iterator[Any] = (mask.view(np.uint8) for mask in masks)
    return reduce(lambda byte, bit: byte + byte + bit, bits)


def _depths(left: Bits, n_rows: int) -> NDArray[np.uint8]:
    """For each row, the number of rules that left it undecided.

    A row's bits are ones and then zeros, so every second bit's parity is the count's second digit,
    every fourth bit's the third, and so on.
    """
    depths = np.zeros(n_rows, np.uint8)
    for digit in reversed(range(len(left).bit_length())):
        step = 1 << digit
        depths += depths
        depths += np.unpackbits(np.bitwise_xor.reduce(left[step - 1 :: step]), count=n_rows)
    return depths


def _prepared(condition: Condition, table: Table) -> _Test:
    match condition:
        case Range(Sum()):
            return lambda rows: _sum_within(condition, table, rows)
        case Range(operand) | Member(operand) | Missing(operand) | Substring(operand):
            if isinstance(operand, str):
                return _on_column(condition, table.columns[operand])
            return lambda rows: _on_column(condition, column_of(operand, table, rows))(_ALL)
        case Comparison():
            return lambda rows: _compared(condition, table, rows)
        case AnyOf(alternatives):
            tests = [[_prepared(each, table) for each in own] for own in alternatives]
            return lambda rows: reduce(or_, (reduce(and_, (t(rows) for t in own)) for own in tests))
        case _:
            assert_never(condition)


def _on_column(condition: ColumnCondition | Substring, column: Column) -> _Test:
    if column.kind is Kind.CATEGORY:
        by_code = _passing_codes(condition, column)
        return lambda rows: by_code.take(column.values[rows])
    match condition:
        case Missing(_, negated):
            return lambda rows: np.isnan(column.values[rows]) ^ negated
        case Member():
            return _membership(condition, column)
        case Range(_, interval, or_missing):
            return lambda rows: _within(column.values[rows], interval, or_missing)
        case Substring():
            raise TypeError(f"{condition} needs text")
        case _:
            assert_never(condition)


def _compared(condition: Comparison, table: Table, rows: slice) -> Mask:
    left, right = sides = [column_of(side, table, rows) for side in condition.operands]
    passing: Mask = COMPARISONS[condition.operator](*comparable(sides)[0])
    return passing & ~left.missing() & ~right.missing()


def _membership(condition: Member, column: Column) -> _Test:
    numbers = [to_number(value) for value in condition.values]

    def test(rows: slice) -> Mask:
        values = column.values[rows]
        mask = np.isin(values, numbers, invert=condition.negated)
        return mask if condition.negated == condition.or_missing else mask ^ np.isnan(values)

    return test


def _passing_codes(condition: ColumnCondition | Substring, column: Column) -> Mask:
    """Whether each category passes; and last, where its code of -1 points, a missing value."""
    size = len(column.categories) + 1
    match condition:
        case Member(_, values, negated):  # A column may have far more categories than it names.
            passing, codes = np.full(size, negated), column.codes
            passing[[codes[each] for each in values if each in codes]] = not negated
        case Missing(_, negated):
            passing = np.full(size, negated)
        case Substring() | Range():
            passing = np.array([*map(condition.accepts, column.categories), False])
        case _:
            assert_never(condition)
    passing[-1] = condition.accepts(None)
    return passing


def _within(values: NDArray[np.float64], span: Interval, or_missing: bool) -> Mask:
    """NaN fails every comparison, so `or_missing` is the negation of being outside."""
    sides = []
    if span.low is not None:
        low = to_number(span.low)
        closed = span.low_closed
        sides.append(_below(values, low, not closed) if or_missing else _below(low, values, closed))
    if span.high is not None:
        top = to_number(span.high)
        closed = span.high_closed
        sides.append(_below(top, values, not closed) if or_missing else _below(values, top, closed))
    return ~reduce(or_, sides) if or_missing else reduce(and_, sides)


def _below(lower: Any, upper: Any, or_equal: bool) -> Mask:
    return lower <= upper if or_equal else lower < upper


def _sum_within(condition: Range, table: Table, rows: slice) -> Mask:
    mask = _within(linear_sum(0.0, condition.terms, table, rows), condition.interval, False)
    if condition.or_missing:
        for term in condition.terms:
            if term.fill is None:
                mask |= np.isnan(table.columns[term.input].values[rows])
    return mask


def formula_values(formula: Formula, table: Table, rows: Any) -> NDArray[np.float64]:
    """What a numeric formula gives in the rows that an index or a slice picks."""
    return column_of(formula.operand, table, rows).values
