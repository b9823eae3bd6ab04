"""Reading a table for learning, where types are inferred, or for scoring, where they are declared.

A source is a path, "-", a pandas, polars or Arrow frame, a NumPy array, a list of dicts, a dict of
columns, or a Table or Examples that was read before.
"""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rulegen.data import examples as roles
from rulegen.data.ambiguity import Ambiguity, attempt, refuse_ambiguities
from rulegen.data.column_checks import NearMisses, means_total
from rulegen.data.columns import declared_column, to_cells, without_unused
from rulegen.data.files import open_source
from rulegen.data.frames import text_of
from rulegen.data.parallel import map_threads
from rulegen.data.source import Cells, Source, shown
from rulegen.data.table import Column, Examples, Table
from rulegen.errors import OptionError
from rulegen.model import Input, Kind, RuleBase, Task
from rulegen.options.data import FileOptions, ReadOptions
lazy from rulegen.data.targets import declared_target, inferred_target

log = logging.getLogger("rulegen")

_DEFAULTS = ReadOptions()


def read_examples(
    source: Any,
    target: str,
    options: ReadOptions = _DEFAULTS,
    *,
    task: Task | str | None = None,
    weights: Any = None,
    ignore: Sequence[str] = (),
    extras: Sequence[str] = (),
    mentioned_in: str = "",
) -> Examples:
    """Rows to learn from. `weights` is a column's name or an array; `extras` are no inputs.

    A column that `mentioned_in` names is among the extras too, even if it is ignored or set aside.

    >>> table = {"id": [1, 2, 3], "age": [23, 61, 40], "risk": ["high", "low", None]}
    >>> examples = read_examples(table, "risk")
    >>> list(examples.table.columns), examples.ignored, examples.unlabelled
    (['age'], {'id': 'looks like an ID'}, 1)
    """
    if isinstance(source, Examples):
        return source
    if np.ndim(target) and not isinstance(target, tuple):
        raise OptionError("the target is the name of a column; for X and y, see rulegen.sklearn")
    with _open(source, [str(target)], _labelled(options)) as opened:
        wishes = roles.Wishes.of(opened, options)
        beside = _Beside.of(opened, str(target), weights, extras)
        unwanted = {at for name in ignore for at in opened.matches(name, "ignore=")}
        if beside.target in unwanted:
            raise OptionError(f"the target {shown(target)} cannot be ignored")
        roles_only = set(beside.positions) - ({beside.weights} & wishes.included)
        taken = {opened.names[at] for at in (*unwanted, *roles_only)} | {""}
        if mentioned_in:
            beside = beside.with_mentioned(opened, mentioned_in)
        others = [name for name in dict.fromkeys(opened.names) if name not in taken]
        located = [attempt(partial(opened.find, name)) for name in others]
        positions = [at for at in located if isinstance(at, int)]
        n_rows = opened.load(
            [*positions, *beside.positions], {*wishes.ordered, *wishes.categorical}
        )
        if task is None and beside.target in wishes.categorical:
            task = Task.CLASSIFICATION
        cells, markers = opened.column(beside.target), wishes.markers[beside.target]
        labels = attempt(lambda: inferred_target(cells, markers, Task(task) if task else None))
        rows = None if isinstance(labels, Ambiguity) else roles.rows_to_keep(opened, labels)
        parts = attempt(lambda: beside.read(opened, weights, n_rows, rows))

        def read(at: int) -> Column | str | Ambiguity:
            return attempt(lambda: roles.candidate(opened, at, wishes, rows))

        found = map_threads(read, positions, n_rows)
        refuse_ambiguities([*located, labels, parts, *found])
        assert not isinstance(labels, Ambiguity) and not isinstance(parts, Ambiguity)
        named = [(opened.names[at], each) for at, each in zip(positions, found, strict=True)]
        columns = {name: each for name, each in named if isinstance(each, Column)}
        ignored = {name: each for name, each in named if isinstance(each, str)}
        examples = roles.assemble(columns, labels, rows, ignored=ignored, **parts)
        if rows is None or rows[-1] == n_rows - 1:
            roles.refuse_totals(opened, examples, n_rows)
        return examples


def read_inputs(
    source: Any,
    inputs: Sequence[Input] | RuleBase,
    options: FileOptions = _DEFAULTS,
    *,
    also: Sequence[str] = (),
) -> Table:
    """Rows to score, read as the inputs declare. A rule base stands for the inputs that it uses.

    Columns named in `also` are read as categories, unless they are among the inputs.

    >>> read_inputs([{"Age": "61"}], [Input("age", Kind.NUMBER)]).columns["age"].values
    array([61.])
    """
    binding = _Binding(inputs, also=also)
    table = source.table if isinstance(source, Examples) else source
    if isinstance(table, Table) and binding.is_read(table, options):
        return Table({each.name: table.columns[each.name] for each in binding.inputs}, table.n_rows)
    with _open(source, binding.names, options) as opened:
        positions = binding.bind(opened)
        n_rows = opened.load(positions, binding.textual)
        return Table(binding.whole(opened, n_rows), n_rows)


def read_labelled(
    source: Any,
    rule_base: RuleBase,
    options: FileOptions = _DEFAULTS,
    *,
    inputs: Sequence[Input] | None = None,
    weights: Any = None,
    extras: Sequence[str] = (),
    target: str | None = None,
) -> Examples:
    """Rows with the rule base's target, or the column `target`, read as the rule base declares."""
    binding = _Binding(rule_base, inputs)
    if isinstance(source, Examples):
        weights = source.weights if weights is None else weights
        target, extras = source.target.name, [*source.extras, *extras]
    target = target or rule_base.target
    with _open(source, [*binding.names, target], _labelled(options)) as opened:
        positions = binding.bind(opened)
        beside = _Beside.of(opened, target, weights, extras, binding.names)
        textual = binding.textual + [beside.target] * (rule_base.task is Task.CLASSIFICATION)
        n_rows = opened.load([*positions, *beside.positions], textual)
        markers = roles.markers_by_position(opened)[beside.target] + target_markers(rule_base)
        labels = declared_target(
            opened.column(beside.target), markers, rule_base.task, rule_base.classes
        )
        rows = roles.rows_to_keep(opened, labels)
        parts = beside.read(opened, weights, n_rows, rows)
        columns = binding.whole(opened, n_rows)
    if isinstance(source, Examples) and binding.is_read(source.table, options):
        columns = {name: source.table.columns[name] for name in columns}
    elif isinstance(options, ReadOptions):
        columns = {name: _as_wished(column, options) for name, column in columns.items()}
    if rows is not None:
        columns = {name: column.take(rows) for name, column in columns.items()}
    return roles.assemble(columns, replace(labels, name=rule_base.target), rows, **parts)


@dataclass(frozen=True)
class Batch:
    """Some rows to score, and in `kept` the columns to pass through as the source has them."""

    table: Table
    kept: list[tuple[str, pa.Array | pa.ChunkedArray]]


def read_batches(
    source: Any,
    inputs: Sequence[Input] | RuleBase,
    options: FileOptions = _DEFAULTS,
    *,
    keep: Sequence[str] = (),
    keep_all: bool = False,
) -> Iterator[Batch]:
    """What `read_inputs` gives, in order and in constant memory. There is always a first batch."""
    binding = _Binding(inputs)
    with _open(source, binding.names, options) as opened:
        positions = binding.bind(opened)
        kept = [at for name in keep for at in opened.matches(name, "keep=")]
        positions += range(len(opened.names)) if keep_all else dict.fromkeys(kept)

        def batch(n_rows: int, cells: list[Cells]) -> Batch:
            columns = [binding.column(index, cells[index]) for index in range(len(binding.inputs))]
            passed = [(each.name, each.values) for each in cells[len(columns) :]]
            return Batch(Table({column.name: column for column in columns}, n_rows), passed)

        is_empty = True
        for n_rows, cells in opened.batches(positions):
            is_empty = False
            yield batch(n_rows, cells)
        if means_total(opened.last_row_label):
            log.warning(f"{opened.label}: the last row seems to hold totals, and is scored too")
        if is_empty:
            nothing = pa.array([], pa.string())
            yield batch(0, [Cells(opened, opened.names[at], nothing) for at in positions])


class _Binding:
    """Declared inputs, matched to a source's columns."""

    def __init__(
        self,
        declared: Sequence[Input] | RuleBase,
        inputs: Sequence[Input] | None = None,
        also: Sequence[str] = (),
    ) -> None:
        every = declared.inputs if isinstance(declared, RuleBase) else declared
        used = declared.used_inputs if isinstance(declared, RuleBase) else declared
        self.inputs = list(used if inputs is None else inputs)
        read = {each.name for each in self.inputs}
        self.inputs += [Input(name, Kind.CATEGORY) for name in also if name not in read]
        self.names = list(dict.fromkeys(each.name for each in (*every, *self.inputs)))
        rule_base = declared if isinstance(declared, RuleBase) else None
        self._misses = [NearMisses.of(each, rule_base) for each in self.inputs]

    def is_read(self, table: Table, options: FileOptions) -> bool:
        """Whether the table's columns were read just as these inputs would read them."""
        held = [table.columns.get(each.name) for each in self.inputs]
        return not (options.missing or options.missing_in) and all(
            column and column.kind is each.kind and set(each.missing) <= set(column.input.missing)
            for column, each in zip(held, self.inputs, strict=True)
        )

    def bind(self, source: Source) -> list[int]:
        self._positions = [source.find(each.name, taken=self.names) for each in self.inputs]
        self._markers = roles.markers_by_position(source)
        bound = zip(self._positions, self.inputs, strict=True)
        self.textual = [at for at, each in bound if each.kind is not Kind.NUMBER]
        return list(self._positions)

    def column(self, index: int, cells: Cells) -> Column:
        declared, misses = self.inputs[index], self._misses[index]
        more = self._markers[self._positions[index]]
        column = declared_column(cells, declared.with_markers(more), misses.known)
        if misses.known and any(map(misses.meant, column.categories)):
            misses.note(without_unused(column).categories)  # A frame may list some that no row has.
        return replace(column, input=declared) if more else column

    def whole(self, source: Source, n_rows: int) -> dict[str, Column]:
        def read(index: int) -> Column:
            return self.column(index, source.column(self._positions[index]))

        return {each.name: each for each in map_threads(read, range(len(self.inputs)), n_rows)}


@dataclass(frozen=True)
class _Beside:
    """The positions of the columns that are read beside the inputs."""

    target: int
    weights: int | None
    extras: dict[str, int]

    @classmethod
    def of(
        cls,
        source: Source,
        target: str,
        weights: Any,
        extras: Sequence[str],
        inputs: Sequence[str] = (),
    ) -> _Beside:
        return cls(
            source.find(target, "the target", inputs),
            source.find(weights, "the weights") if isinstance(weights, str) else None,
            {name: source.find(name) for name in extras},
        )

    def with_mentioned(self, source: Source, text: str) -> _Beside:
        mentioned = {
            name: at
            for at, name in enumerate(source.names)
            if name and at != self.target and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text)
        }
        return replace(self, extras=mentioned | self.extras)

    @property
    def positions(self) -> list[int]:
        return [at for at in (self.target, self.weights, *self.extras.values()) if at is not None]

    def read(
        self, source: Source, weights: Any, n_rows: int, rows: NDArray[np.intp] | None
    ) -> dict[str, Any]:
        """The weights and the extras of the `rows` that are kept."""
        if self.weights is not None:
            weights = source.column(self.weights)
        markers = roles.markers_by_position(source)
        extras = {
            name: roles.extra_column(source.column(at), markers[at])
            for name, at in self.extras.items()
        }
        return {
            "weights": None
            if weights is None
            else roles.read_weights(source, weights, n_rows, rows),
            "extras": {
                name: each if rows is None else each.take(rows) for name, each in extras.items()
            },
        }


def _open(
    source: Any, expected: Sequence[str], options: FileOptions
) -> AbstractContextManager[Source]:
    if isinstance(source, Table | Examples):
        columns = (source if isinstance(source, Table) else source.table).columns
        in_units = [name for name, column in columns.items() if column.input.unit]
        source, options = _as_arrow(source), replace(options, number=(*options.number, *in_units))
    return open_source(source, expected, options)


def _labelled(options: FileOptions) -> FileOptions:
    """An empty row has no target, so there is no doubt that it is no example."""
    return replace(options, empty_rows="skip")


def _as_arrow(read: Table | Examples) -> pa.Table:
    table = read if isinstance(read, Table) else read.table
    columns = {**table.columns, **(read.extras if isinstance(read, Examples) else {})}
    arrays = {name: to_cells(column) for name, column in columns.items()}
    if isinstance(read, Examples):
        target = read.target
        arrays[target.name] = pa.array(target.values)
        if target.task is Task.CLASSIFICATION:
            labels = pa.array([text_of(label) for label in target.classes], pa.string())
            arrays[target.name] = pa.DictionaryArray.from_arrays(arrays[target.name], labels)
    return pa.table(arrays or {"": pa.nulls(table.n_rows)})


def target_markers(rule_base: RuleBase) -> tuple[str, ...]:
    """The markers that learning applied to the target, so that the same rows count again."""
    used = rule_base.origin.options if rule_base.origin else {}
    stored = FileOptions.pick({name: used.get(name) for name in ("missing", "missing_in")})
    return stored.missing + stored.missing_in.get(rule_base.target, ())


def _as_wished(column: Column, options: ReadOptions) -> Column:
    if column.name in options.ordered and column.kind is Kind.CATEGORY:
        return roles.in_order(column, options.ordered[column.name])
    if column.name in options.categorical:
        return replace(column, ordered=False)
    return replace(roles.with_bands_in_order(column), input=column.input)
