"""What an expert knows of the columns, put where the learners find it: directions and steps."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal

import numpy as np

from rulegen.data.columns import recoded
from rulegen.data.source import name_key
from rulegen.data.table import EXACT_WHOLE, Column, Examples, Table
from rulegen.errors import OptionError, suggestion
from rulegen.model import (
    Condition,
    Direction,
    Interval,
    Kind,
    Member,
    Range,
    Rule,
    RuleBase,
    Task,
    of_type,
)
from rulegen.model.rules import MISSING_RANKS, RISING
from rulegen.options.learning import LearnOptions


def by_column[T](
    given: Mapping[str, T], option: str, examples: Examples, ignore: Iterable[str]
) -> dict[str, T]:
    """An option's entries under their columns' exact names, less those of columns set aside."""
    columns = examples.table.columns
    spellings = {name_key(name): name for name in columns}
    set_aside = {name_key(name) for name in (*examples.ignored, *ignore)}
    found = {}
    for typed, value in given.items():
        name = typed if typed in columns else spellings.get(name_key(typed), typed)
        if name in columns:
            found[name] = value
        elif name_key(name) not in set_aside:
            problem = f"{option} names {name!r}, which is no input{suggestion(name, columns)}"
            raise OptionError(problem)
    return found


def with_directions(examples: Examples, options: LearnOptions) -> Examples:
    """The examples with the options' directions on their inputs, and those columns in order."""
    ways = by_column(options.monotone, "monotone", examples, options.ignore)
    ranks = by_column(options.missing_rank, "missing_rank", examples, options.ignore)
    # A risk is worse for being high. Whether a number is, only the user can say.
    usual = int(examples.target.task is Task.CLASSIFICATION)
    columns = dict(examples.table.columns)
    for name, column in columns.items():
        direction = column.input.monotone
        if name in ways:
            direction = Direction(RISING[ways[name]], direction.missing if direction else usual)
        if name in ranks:
            if not direction:
                raise OptionError(f"missing_rank names {name!r}, which monotone does not")
            direction = direction._replace(missing=MISSING_RANKS.get(ranks[name], 0))
        if direction:
            columns[name] = _directed(column, direction)
    return replace(examples, table=Table(columns, examples.n_rows))


def _directed(column: Column, direction: Direction) -> Column:
    declared = column.input
    if column.kind is Kind.CATEGORY and declared.monotone:
        column = recoded(column, declared.categories)
    elif column.kind is Kind.CATEGORY:
        if not column.ordered:
            raise OptionError(
                f"monotone needs the order of the categories of {column.name!r}; "
                "give it with ordered="
            )
        declared = replace(declared, categories=column.categories, has_unlisted=False)
    return replace(column, input=replace(declared, monotone=direction), ordered=True)


def declaring_directions(rule_base: RuleBase, table: Table) -> RuleBase:
    """The rule base with each column's direction, and the order that it needs, on its INPUT."""
    directed = {name_key(name): table.columns[name].input for name in directions_in(table)}
    inputs = (
        replace(each, monotone=new.monotone, categories=new.categories, has_unlisted=False)
        if (new := directed.get(name_key(each.name))) and new.monotone != each.monotone
        else each
        for each in rule_base.inputs
    )
    return replace(rule_base, inputs=tuple(inputs))


def refuse_derived(program: RuleBase, directed: Iterable[str]) -> None:
    """A rule on debt / income could go either way in debt, by the sign of income."""
    keys = set(map(name_key, directed))
    for let in program.lets:
        if source := next((name for name in let.inputs if name_key(name) in keys), None):
            raise OptionError(
                f"monotone cannot hold for {source!r} in rules that may read {let.name!r}, which "
                f"is computed from it; give {let.name!r} the direction, or leave it out"
            )


def directions_in(table: Table) -> dict[str, Direction]:
    return {n: each.input.monotone for n, each in table.columns.items() if each.input.monotone}


def without_directions(examples: Examples) -> Examples:
    columns = {
        name: replace(column, input=replace(column.input, monotone=None))
        for name, column in examples.table.columns.items()
    }
    return replace(examples, table=Table(columns, examples.n_rows))


def steps_in(examples: Examples, options: LearnOptions) -> dict[str, float]:
    steps = by_column(options.step, "step", examples, options.ignore)
    for name, step in steps.items():
        column = examples.table.columns[name]
        if column.kind is not Kind.NUMBER:
            raise OptionError(f"step is for numbers, and {name!r} is a {column.kind}")
        largest = float(np.abs(column.values[np.isfinite(column.values)]).max(initial=0))
        if largest >= step * EXACT_WHOLE / 2:
            raise OptionError(f"a step of {step:g} is too fine for the numbers of {name!r}")
    return steps


def in_steps(examples: Examples, steps: Mapping[str, float]) -> Examples:
    """The examples with some columns counted in whole steps, so that no cut falls within one."""
    if not steps:
        return examples
    columns = dict(examples.table.columns)
    for name, step in steps.items():
        values = columns[name].values
        # 0.3 / 0.1 is just below 3, so each value is set against the multiple as it is written.
        nearest, places = np.unique(np.round(values / step), return_inverse=True)
        multiples = np.array([_multiple(count, step) for count in nearest.tolist()])
        counts = nearest[places] - (values < multiples[places])
        columns[name] = replace(columns[name], values=counts, ordered=True)
    return replace(examples, table=Table(columns, examples.n_rows))


def from_steps(rule_base: RuleBase, steps: Mapping[str, float]) -> RuleBase:
    """A list learned `in_steps`, as it reads on the columns themselves."""

    def unscaled(test: Condition, span: Interval) -> Range:
        low = None if span.low is None else math.floor(span.low)
        high = None if span.high is None else math.floor(span.high)
        ends = (
            None if low is None else _multiple(low + (low not in span), steps[test.input]),
            None if high is None else _multiple(high + (high in span), steps[test.input]),
        )
        return Range(test.input, Interval(*ends, True, False), test.or_missing)

    def on_columns(rule: Rule) -> Rule:
        tests = list(rule.conditions)
        for place, test in of_type(Range, rule.conditions).items():
            if test.input in steps:
                tests[place] = unscaled(test, test.interval)
        for place, single in of_type(Member, rule.conditions).items():
            if single.input in steps:
                [count] = single.values
                tests[place] = unscaled(single, Interval(count, count, low_closed=True))
        return replace(rule, conditions=tuple(tests))

    return replace(rule_base, rules=tuple(map(on_columns, rule_base.rules)))


def _multiple(count: float, step: float) -> float:
    return float(Decimal(count) * Decimal(repr(step)))
