"""The rows that `learn` fetches: a whole table, or a sample drawn in its engine."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from rulegen.data.examples import Wishes
from rulegen.data.source import Cells
from rulegen.data.table import Examples
from rulegen.data.targets import inferred_target
from rulegen.database.aggregate import labels_of, recount_in_database
from rulegen.database.columns import group_key
from rulegen.database.connect import open_table
from rulegen.database.relations import Holds
from rulegen.database.source import DatabaseTable
from rulegen.errors import OptionError
from rulegen.formats.sql.dialect import spell
from rulegen.formats.sql.literals import string_sql
from rulegen.learning.results import Study
from rulegen.learning.sampling import sampling_rates
from rulegen.limits import MAX_CLASSES
from rulegen.model import Kind, Label, Task
from rulegen.options.data import ReadOptions
from rulegen.options.database import SampleOptions
from rulegen.options.learning import TrainingOptions

log = logging.getLogger("rulegen")

SAMPLE_ROWS = 500_000
SAMPLE_CELLS = 20_000_000
FEWEST_SAMPLE_ROWS = 10_000
_PILOT_ROWS = 20_000


@contextmanager
def open_sample(
    data: Any, target: str, options: TrainingOptions, given: Mapping[str, Any]
) -> Iterator[Sample]:
    """What to learn from, for a URL, a database file or a Spark DataFrame."""
    chosen, reading = SampleOptions.pick(given), ReadOptions.pick(given)
    with open_table(data, chosen, reading) as table:
        yield Sample(table, str(target), options, reading, chosen.sample_rows)


class Sample:
    """Read `table` with `options`, learn from the `weighted` examples, and have them `counted`."""

    def __init__(
        self,
        table: DatabaseTable,
        target: str,
        options: TrainingOptions,
        reading: ReadOptions,
        sample_rows: int | None,
    ) -> None:
        self.table, self._whole = table, table.relation
        self._target = table.find(target, "the target")
        self._wishes = Wishes.of(table, reading)
        self._key = group_key(table, self._target)
        self._untestable = self._of_other_types(options)
        self.options = replace(options, ignore=(*options.ignore, *self._untestable))
        affordable = max(SAMPLE_CELLS // len(table.names), FEWEST_SAMPLE_ROWS)
        self._size = sample_rows or min(SAMPLE_ROWS, affordable)
        counts = ["COUNT(*)", f"COUNT({table.quoted(self._target)})"]
        self._rows, labelled = self._whole.grouped([], counts).rows(1)[0]
        self._class_rows: dict[Label | None, int] = {}
        self._is_whole = self._rows <= self._size
        if not self._is_whole:
            self._draw(labelled)

    def _of_other_types(self, options: TrainingOptions) -> dict[str, str]:
        """The columns that are not worth fetching, with the reason."""
        return {
            column.name: f"is {column.type}, which rules cannot test"
            for column in self.table.stored
            if column.holds is Holds.OTHER and column.name not in options.ignore
        }

    def _draw(self, labelled: int) -> None:
        if not isinstance(self.options.weights, str | None):
            raise OptionError("to sample a table, weights must be the name of one of its columns")
        rate = self._rate_by_class()
        by_class = ", keeping rare classes and weighting for it" if rate else ""
        if rate is None:
            share = self._size / max(labelled, 1)
            rate = f"CASE WHEN {self._key} IS NOT NULL THEN {share:.6e} ELSE 0 END"
        log.info(
            f"{self.table.label} has {self._rows:,} rows: learning from a sample of about "
            f"{self._size:,} drawn in {self.table.dialect.title}{by_class}; "
            "the rules are then counted on all rows"
        )
        self.table.relation = self._whole.sampled(rate, self.options.seed % 2**31)

    def _rate_by_class(self) -> str | None:
        """The SQL for a row's chance to be drawn, if the target holds classes."""
        dialect = self.table.dialect
        text = spell(dialect.reads[Kind.CATEGORY], f"({self._key})")
        if self.options.task == "regression" or self._has_many_values():
            return None
        values = self._whole.select(
            {"actual": self._key, "spelled": text}, f"{self._key} IS NOT NULL"
        )
        batches = list(values.grouped(["actual", "spelled"], ["COUNT(*)"]).batches(2 * MAX_CLASSES))
        texts, rows = ([v for batch in batches for v in batch[at].to_list()] for at in (1, 2))
        if not 0 < len(rows) < 2 * MAX_CLASSES:
            return None
        cells = self.table.joined(self._target, (batch[0] for batch in batches))
        labels = self._labels(cells, rows)
        for label, count in zip(labels, rows, strict=False):
            if label is not None:
                self._class_rows[label] = self._class_rows.get(label, 0) + count
        if not self._class_rows:
            return None
        rates = sampling_rates(np.array([*self._class_rows.values()]), self._size).tolist()
        rate_of = dict(zip(self._class_rows, rates, strict=True))
        whens = {
            f"WHEN {string_sql(spelled, dialect)} THEN {rate_of[label]:.6e}"
            for spelled, label in zip(texts, labels, strict=True)
            if label is not None
        }
        return f"CASE {text} {' '.join(sorted(whens))} ELSE 0 END"

    def _has_many_values(self) -> bool:
        """A look at the first rows spares an amount the GROUP BY on all of them."""
        first = self._whole.select({"actual": self._key}).rows(_PILOT_ROWS)
        return len(set(first)) > 2 * MAX_CLASSES

    def _labels(self, cells: Cells, rows: list[int]) -> list[Label | None]:
        """Settles the task, on the target's true proportions. A regression has no labels."""
        markers, given = self._wishes.markers[self._target], self.options.task
        task = Task.CLASSIFICATION if self._target in self._wishes.categorical else None
        repeats = np.ceil(np.array(rows) * min(SAMPLE_ROWS / sum(rows), 1.0)).astype(np.intp)
        scaled = replace(cells, values=cells.values.take(np.repeat(range(len(rows)), repeats)))
        target = inferred_target(scaled, markers, Task(given) if given else task)
        self.options = replace(self.options, task=target.task.value)
        return labels_of(cells, markers, target.classes) if target.classes else []

    def weighted(self, examples: Examples) -> Examples:
        """The examples with weights that give each class its share of the whole table."""
        examples = replace(examples, ignored={**examples.ignored, **self._untestable})
        if not self._class_rows:
            return examples
        target = examples.target
        drawn = np.bincount(target.values, minlength=len(target.classes))
        whole = np.array([self._class_rows.get(label, 0) for label in target.classes])
        weights = (np.maximum(whole, drawn) / np.maximum(drawn, 1))[target.values]
        weights *= (
            1 / weights.mean() if examples.weights is None else examples.weights / weights.mean()
        )
        return replace(examples, weights=weights)

    def counted(self, found: Study) -> Study:
        """The study with the counts of the whole table, and the sample's size in its origin."""
        if self._is_whole:
            return found
        self.table.relation = self._whole
        rules, unlabelled = recount_in_database(found.rules, self.table, self.options.weights)
        if rules.origin:
            options = {**rules.origin.options, "sample_rows": self._size}
            rules = replace(rules, origin=replace(rules.origin, options=options))
        return replace(found, rules=rules, unlabelled=unlabelled)
