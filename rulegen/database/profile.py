"""The profile of the inputs and the named values, counted inside an engine."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Any

from rulegen.data.columns import declared_column
from rulegen.data.examples import markers_by_position
from rulegen.database.columns import Bound, Scorer, bind, group_key
from rulegen.database.relations import Fetched
from rulegen.database.source import DatabaseTable
from rulegen.model import ELSE, Input, Kind, Let, Missing, Points, Rule, RuleBase, RuleList, Task
from rulegen.scoring.profile import Profile

_AT_ONCE = 300  # Names or rules to a query: PostgreSQL selects at most 1,664 columns.
_MOST_COMBINATIONS = 5_000  # Each is a row to fetch and read.
_KEPT = True


@dataclass(frozen=True)
class Actual:
    """The target's SQL, and the class of each value of it: None leaves its rows out."""

    sql: str
    labels: Callable[[Fetched], Sequence[Any]]


def profile_of(rule_base: RuleBase, table: DatabaseTable, actual: Actual | None) -> Profile:
    """A scan for gaps and ranges, one for the named values' rules, and a few for categories."""
    profile = inputs_profile(rule_base, table, actual, rule_base.used_lets)
    parts = [(let, index) for let in rule_base.used_lets for index in range(len(let.rules))]
    for some in batched(parts, _AT_ONCE, strict=False):
        probes = [_probe(let, index) for let, index in some]
        asked = [
            (probe.name, f"COUNT(CASE WHEN {{}} = {mark} THEN 1 END)") for probe, mark in probes
        ]
        added = {probe.name: probe for probe, _ in probes}.values()
        probed = replace(rule_base, lets=(*rule_base.lets, *added))
        for label, counts in _aggregates(probed, table, actual, asked):
            key = None if actual is None or rule_base.task is Task.REGRESSION else label
            for (let, index), count in zip(some, counts[1:], strict=True):
                profile.summaries[let.name].fires[index, key] += count
    return profile


def inputs_profile(
    rule_base: RuleBase, table: DatabaseTable, actual: Actual | None, lets: Sequence[Let] = ()
) -> Profile:
    """That of the inputs, with the gaps and ranges of `lets`."""
    profile = Profile(rule_base)
    names = [each.name for each in rule_base.used_inputs] + [let.name for let in lets]
    numbers = {let.name for let in lets if rule_base.declared[let.name].kind is Kind.NUMBER}
    for some in [*batched(names, _AT_ONCE, strict=False)] or [()]:
        asked = [(name, "COUNT({})") for name in some]
        asked += [(name, end) for name in some if name in numbers for end in ("MIN({})", "MAX({})")]
        profile.rows = 0
        for _, (rows, *found) in _aggregates(rule_base, table, actual, asked):
            profile.rows += rows
            for (name, form), value in zip(asked, found, strict=True):
                summary = profile.summaries[name]
                if form == "COUNT({})":
                    summary.missing += rows - value
                elif value is not None:
                    summary.low = min(summary.low, float(value))
                    summary.high = max(summary.high, float(value))
    counted = [(each, at) for each, at in bind(rule_base, table, {}) if profile.known(each)]
    for bound in _together(counted):
        _count_categories(profile, table, bound, actual)
    return profile


def _together(bound: Bound) -> Iterator[Bound]:
    """Categories share a scan while their listed values make few combinations."""
    some: list[tuple[Input, int]] = []
    combinations = 1
    for declared, at in bound:
        values = len(declared.categories) + 1 if declared.lists_all else _MOST_COMBINATIONS
        if some and combinations * values > _MOST_COMBINATIONS:
            yield some
            some, combinations = [], 1
        some.append((declared, at))
        combinations *= values
    if some:
        yield some


def _count_categories(
    profile: Profile, table: DatabaseTable, bound: Bound, actual: Actual | None
) -> None:
    keys = {f"category{at}": group_key(table, at) for _, at in bound}
    keys |= {"actual": actual.sql} if actual else {}
    markers = markers_by_position(table)
    for batch in table.relation.select(keys).grouped([*keys], ["COUNT(*)"]).batches():
        labels = actual.labels(batch[-2]) if actual else [_KEPT] * len(batch[0])
        for (declared, at), fetched in zip(bound, batch, strict=False):
            marked = replace(declared, missing=declared.missing + markers[at])
            column = declared_column(table.joined(at, [fetched]), marked, profile.known(declared))
            counts = Counter[str]()
            for row, (label, rows) in enumerate(zip(labels, batch[-1].to_list(), strict=True)):
                if label is not None and (value := column.value(row)) is not None:
                    counts[str(value)] += rows
            profile.add_counts(declared, counts)


def _probe(let: Let, index: int) -> tuple[Let, int]:
    """A named value that tells where one of this one's rules fires, and what it is there."""
    if let.points:
        alone = replace(let.rules[index], outcome=1)
        return Let(f"rulegen {index} of {let.name}", Points(0, (alone,))), 1
    numbered = (replace(rule, outcome=float(at)) for at, rule in enumerate(let.rules))
    return Let(f"rulegen rule of {let.name}", RuleList(tuple(numbered))), index


def _aggregates(
    rule_base: RuleBase,
    table: DatabaseTable,
    actual: Actual | None,
    asked: Sequence[tuple[str, str]],
) -> Iterator[tuple[Any, list[Any]]]:
    """For each class, its rows and then each aggregate, whose {} is the named column."""
    reading = [Rule(name, (Missing(name),), None) for name in dict(asked)]
    reader = replace(rule_base, rules=tuple(reading), default=Rule(ELSE, (), None))
    beside = {"actual": actual.sql} if actual else {}
    rows, columns = Scorer(reader, table, checks_types=False).values(beside)
    aggregates = ["COUNT(*)", *(form.format(columns[name]) for name, form in asked)]
    for batch in rows.grouped([*beside], aggregates).batches():
        labels = actual.labels(batch[0]) if actual else [_KEPT]
        values = zip(*(each.to_list() for each in batch[len(beside) :]), strict=True)
        for label, row in zip(labels, values, strict=True):
            if label is not None:
                yield label, [*row]
