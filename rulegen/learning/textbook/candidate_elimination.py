"""Candidate elimination: the single conjunctions that agree with every example."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rulegen.data.table import Column, Examples
from rulegen.errors import DataError, OptionError, RuleError
from rulegen.formats.dsl import label_text, name_text, rule_text, value_text
from rulegen.model import Kind, Label, Member, Rule, Task, Value
from rulegen.model.scalar import Row
from rulegen.options.taxonomy import Groups, read_taxonomy
from rulegen.scoring.costs import class_index
from rulegen.trees.taxonomy_tests import check_taxonomy

MOST_GENERAL = 2_000
MOST_HYPOTHESES = 2**22
_USUALLY_POSITIVE = ("+", "yes", "true", "1", "positive")

Path = tuple[Any, ...]
"""The steps down a column's taxonomy, from any value (no step) to a single one."""
Hypothesis = tuple[Path, ...]


class VersionSpace:
    """The most specific (S) and most general (G) conjunctions that fit the examples so far.

    `values` lists each column's values, and `taxonomy` gives steps between one value and any.

    >>> space = VersionSpace({"shape": ["ball", "cube"], "size": ["large", "small"]}, "+")
    >>> space.add({"shape": "ball", "size": "large"}, positive=True)
    >>> space.add({"shape": "cube", "size": "small"}, positive=False)
    >>> print(space)
    S: IF shape = "ball" AND size = "large" THEN "+"
    G1: IF shape = "ball" THEN "+"
    G2: IF size = "large" THEN "+"
    Most informative next example: shape = "cube", size = "large"
    """

    def __init__(
        self, values: Mapping[str, Any], label: Label, taxonomy: Mapping[str, Groups] | None = None
    ) -> None:
        self.label = label
        self._paths = {
            name: _paths(listed, (taxonomy or {}).get(name, {})) for name, listed in values.items()
        }
        self._specific: Hypothesis | None = None
        self._general: list[Hypothesis] = [((),) * len(values)]

    def add(self, row: Row, positive: bool) -> None:
        """Take in one example. Raises DataError if no conjunction is left."""
        example = tuple(paths.get(row[name], ()) for name, paths in self._paths.items())
        specific = self._specific
        if positive:
            specific = tuple(map(_shared, specific or example, example, strict=True))
            general = [each for each in self._general if _covers(each, specific)]
        else:
            general = self._excluding(example)
        if not general:
            shown = _row_text(row)
            raise DataError(
                f"no single conjunction fits the examples of {label_text(self.label)}: "
                f"each that covers them all also covers a counter-example, given ({shown}); "
                "a tree can learn alternatives and noise"
            )
        self._specific, self._general = specific, general

    @property
    def specific(self) -> Rule | None:
        """S, which is None until there is a positive example."""
        return None if self._specific is None else self._rule("S", self._specific)

    @property
    def general(self) -> tuple[Rule, ...]:
        """G, with tests on earlier columns first."""
        ordered = sorted(self._general, key=lambda each: [-len(path) for path in each])
        return tuple(self._rule(f"G{number}", each) for number, each in enumerate(ordered, 1))

    @property
    def has_converged(self) -> bool:
        return self._general == [self._specific]

    def most_informative(self) -> dict[str, Value] | None:
        """The row on which the remaining hypotheses split most evenly.

        None if they all agree, if there is no positive example yet, or if they are too many.
        """
        if self._specific is None:
            return None
        open_columns = [at for at, path in enumerate(self._specific) if path]
        shape = [len(self._specific[at]) + 1 for at in open_columns]
        if math.prod(shape) > MOST_HYPOTHESES:
            return None
        # A hypothesis is how far it goes down each of S's paths. It covers the rows that go as far.
        covering = np.zeros(shape, np.int32)
        for each in self._general:
            covering[tuple(slice(len(each[at]), None) for at in open_columns)] = 1
        total = covering.sum()
        for axis in range(len(shape)):
            covering = covering.cumsum(axis, np.int32)
        by_depth = [
            {len(_shared(path, own)): value for value, path in reversed(paths.items())}
            for paths, own in zip(self._paths.values(), self._specific, strict=True)
        ]
        depths = [sorted(by_depth[at]) for at in open_columns]
        imbalance = np.abs(2 * covering[np.ix_(*depths)] - total)
        if imbalance.min() == total:
            return None
        best = np.unravel_index(imbalance.argmin(), imbalance.shape)
        picked = {
            at: each[place] for at, each, place in zip(open_columns, depths, best, strict=True)
        }
        return {name: by_depth[at][picked.get(at, 0)] for at, name in enumerate(self._paths)}

    def __str__(self) -> str:
        lines = [rule_text(rule) for rule in (self.specific, *self.general) if rule]
        if self.has_converged:
            lines.append("S and G meet: one conjunction fits.")
        elif row := self.most_informative():
            lines.append(f"Most informative next example: {_row_text(row)}")
        return "\n".join(lines)

    def _excluding(self, example: Hypothesis) -> list[Hypothesis]:
        kept = [each for each in self._general if not _covers(each, example)]
        narrowed = dict.fromkeys(
            new
            for each in self._general
            if _covers(each, example)
            for new in self._narrower(each, example)
        )
        for new in sorted(narrowed, key=lambda each: sum(map(len, each))):
            if not any(_covers(each, new) for each in kept):
                kept.append(new)
            if len(kept) > MOST_GENERAL:
                raise RuleError(f"the general boundary has over {MOST_GENERAL:,} conjunctions")
        return kept

    def _narrower(self, general: Hypothesis, example: Hypothesis) -> Iterator[Hypothesis]:
        """The least changes that exclude an example and still cover S."""
        for at, paths in enumerate(self._paths.values()):
            towards = paths.values() if self._specific is None else [self._specific[at]]
            for path in towards:
                depth = len(_shared(path, example[at]))
                if len(general[at]) <= depth < len(path):
                    yield (*general[:at], path[: depth + 1], *general[at + 1 :])

    def _rule(self, name: str, hypothesis: Hypothesis) -> Rule:
        conditions = tuple(
            Member(column, tuple(v for v, path in paths.items() if path[: len(own)] == own))
            for (column, paths), own in zip(self._paths.items(), hypothesis, strict=True)
            if own
        )
        return Rule(name, conditions, self.label)


def eliminate_candidates(
    examples: Examples, positive: Label | None = None, taxonomy: Any = None
) -> VersionSpace:
    """The version space of one class. `taxonomy` is a YAML file or its mapping.

    `positive` may be left out if a class is named +, yes, true, 1 or positive.
    """
    if examples.target.task is Task.REGRESSION:
        raise OptionError("candidate elimination needs classes, not a numeric target")
    groups = {} if taxonomy is None else read_taxonomy(taxonomy)
    check_taxonomy(groups, examples.table)
    columns, wanted = examples.table.columns, _positive_class(examples.target.classes, positive)
    values = {name: _values(column) for name, column in columns.items()}
    space = VersionSpace(values, examples.target.classes[wanted], groups)
    is_positive = examples.target.values == wanted
    held = np.nan_to_num([is_positive, *(each.values for each in columns.values())], nan=np.inf)
    _, distinct = np.unique(held, axis=1, return_index=True)
    # The result is the same in any order, and G stays small if the positive examples come first.
    for row in sorted(distinct, key=lambda row: (not is_positive[row], row)):
        space.add({name: each.value(row) for name, each in columns.items()}, is_positive[row])
    return space


def _positive_class(classes: tuple[Label, ...], positive: Label | None) -> int:
    if positive is not None:
        return class_index(positive, classes, "positive")
    usual = [at for at, label in enumerate(classes) if str(label).lower() in _USUALLY_POSITIVE]
    if len(usual) != 1:
        listed = ", ".join(map(label_text, classes[:5]))
        raise OptionError(f"name the class to describe with positive; the classes include {listed}")
    return usual[0]


def _values(column: Column) -> list[Any]:
    if column.kind is Kind.CATEGORY:
        return list(column.categories)
    if column.ordered and column.kind is not Kind.BOOLEAN:
        raise OptionError(
            f"candidate elimination tests categories, and {column.name!r} is a {column.kind} "
            "column; name it as categorical, or ignore it"
        )
    numbers, rows = np.unique(column.values, return_index=True)
    return [column.value(row) for row in rows[np.isfinite(numbers)]]


def _paths(values: Any, groups: Groups) -> dict[Any, Path]:
    above: dict[Any, Path] = dict.fromkeys(values, ())
    for name, members in groups.items():  # A group comes before those inside it.
        for value in members:
            above[value] = (*above.get(value, ()), ("group", name))
    return {value: (*steps, value) for value, steps in above.items()}


def _shared(path: Path, other: Path) -> Path:
    differing = (at for at, (a, b) in enumerate(zip(path, other, strict=False)) if a != b)
    return path[: next(differing, len(other))]


def _covers(general: Hypothesis, specific: Hypothesis) -> bool:
    return all(a == b[: len(a)] for a, b in zip(general, specific, strict=True) if a)


def _row_text(row: Row) -> str:
    return ", ".join(f"{name_text(name)} = {value_text(value)}" for name, value in row.items())
