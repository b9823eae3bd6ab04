"""Rows inside an engine: their columns, narrower rows made from them, and fetching them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import pyarrow as pa

from rulegen.data.frames import to_arrow
from rulegen.data.source import BATCH_ROWS
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.steps import chained

_BATCH_CELLS = 250_000


class Fetched:
    """Some rows of one column, as the driver gave them."""

    def __init__(self, given: pa.Array | Sequence[Any]) -> None:
        self._given = given

    def __len__(self) -> int:
        return len(self._given)

    def __getitem__(self, row: int) -> Any:
        return self._given[row]

    def to_list(self) -> list[Any]:
        return self._given.to_pylist() if isinstance(self._given, pa.Array) else [*self._given]

    @cached_property
    def values(self) -> pa.Array:
        """In Arrow's form, where values of mixed types become text."""
        return to_arrow(self._given)[0]


Batch = list[Fetched]


class Holds(StrEnum):
    """What a column's type holds."""

    INTEGERS = "integers"
    FLOATS = "floats"
    DECIMALS = "decimals"
    TEXT = "text"
    BOOLEANS = "booleans"
    DATES = "dates"
    TIMESTAMPS = "timestamps"
    ANYTHING = "anything"  # In SQLite each value has a type of its own.
    OTHER = "other"


@dataclass(frozen=True)
class StoredColumn:
    """A column. `read` spells its values as the library should get them; {} is its quoted name.

    A `zoned` column holds instants, which `read` gives in UTC. One that `may_be_boolean` holds 0
    and 1 for want of a boolean type. Where it `lends_collation`, constants put in a UNION with it
    compare as its own values do. `passed` spells it for a file, if `read` will not do.
    `stray` is true of a value that is not what the type says. One with `endless` dates may hold
    infinity or years past 9999. Emitted SQL cannot read one that `needs_conversion`.
    """

    name: str
    type: str
    holds: Holds
    read: str = "{}"
    zoned: bool = False
    may_be_boolean: bool = False
    lends_collation: bool = False
    passed: str | None = None
    stray: str | None = None
    endless: bool = False
    needs_conversion: bool = False
    is_single: bool = False  # A 4-byte float.
    is_strict: bool = False  # SQLite holds a column to its type only in a STRICT table.


class Relation(ABC):
    """Rows that stay in their engine until `batches` fetches them."""

    dialect: Dialect

    @abstractmethod
    def columns(self) -> list[StoredColumn]: ...

    @abstractmethod
    def select(self, expressions: Mapping[str, str], where: str | None = None) -> Relation:
        """Expressions by their names, which must need no quotes."""

    @abstractmethod
    def with_steps(self, steps: Sequence[Mapping[str, str]]) -> Relation:
        """The rows with more columns, by their quoted names, each computed once."""

    @abstractmethod
    def grouped(self, keys: Sequence[str], aggregates: Sequence[str]) -> Relation:
        """The key columns, then the aggregates."""

    @abstractmethod
    def sampled(self, rate: str, seed: int) -> Relation:
        """Each row with the chance that an expression gives it."""

    @abstractmethod
    def sibling(self, query: str, like: Sequence[str] = ()) -> Relation:
        """The rows of a query in the same engine. They may be typed `like` expressions here."""

    @abstractmethod
    def batches(self, limit: int | None = None) -> Iterator[Batch]:
        """The rows, a few at a time. With a `limit` they may be held all at once."""

    def whole(self) -> list[Batch]:
        """Every batch, of rows that are known to fit in memory."""
        return [[Fetched(each.values) for each in batch] for batch in self.batches()]

    def rows(self, limit: int) -> list[tuple[Any, ...]]:
        """The first rows, as plain values."""
        columns = ([each.to_list() for each in batch] for batch in self.batches(limit))
        return [row for batch in columns for row in zip(*batch, strict=True)]


class Connection(ABC):
    """An engine that takes SQL text, open for reading only."""

    dialect: Dialect

    @abstractmethod
    def columns(self, source: str) -> list[StoredColumn]:
        """The columns of what may follow FROM."""

    @abstractmethod
    def fetch(self, query: str, is_small: bool) -> Iterator[Batch]: ...

    @abstractmethod
    def sample(self, source: str, rate: str, seed: int) -> str:
        """A query for a sample, which is the same for the same seed and the same stored rows."""

    @abstractmethod
    def close(self) -> None: ...


class SqlRelation(Relation):
    """A table or a query on a connection."""

    def __init__(self, connection: Connection, query: str, table: str | None = None) -> None:
        self.connection, self.dialect, self._query = connection, connection.dialect, query
        self._source = table or f"({query}) AS rulegen_rows"

    def columns(self) -> list[StoredColumn]:
        return self.connection.columns(self._source)

    def select(self, expressions: Mapping[str, str], where: str | None = None) -> Relation:
        query = f"SELECT {', '.join(named(expressions))} FROM {self._source}"
        return self.sibling(f"{query} WHERE {where}" if where else query)

    def with_steps(self, steps: Sequence[Mapping[str, str]]) -> Relation:
        if not steps:
            return self
        names = [f"rulegen_step{at}" for at in range(len(steps))]
        source = f"({self._query}) AS rulegen_rows"
        chain = chained(steps, names, source, ["rulegen_rows.*"], self.dialect, is_fenced=True)
        return self.sibling(f"{chain} SELECT * FROM {names[-1]}")

    def grouped(self, keys: Sequence[str], aggregates: Sequence[str]) -> Relation:
        query = f"SELECT {', '.join([*keys, *aggregates])} FROM {self._source}"
        return self.sibling(f"{query} GROUP BY {', '.join(keys)}" if keys else query)

    def sampled(self, rate: str, seed: int) -> Relation:
        return self.sibling(self.connection.sample(self._source, rate, seed))

    def sibling(self, query: str, like: Sequence[str] = ()) -> Relation:
        lead = f"SELECT {', '.join(like)} FROM {self._source} WHERE 1 = 0 UNION ALL "
        return SqlRelation(self.connection, lead + query if like else query)

    def batches(self, limit: int | None = None) -> Iterator[Batch]:
        query = self._query if limit is None else f"{self._query} LIMIT {limit}"
        return self.connection.fetch(query, is_small=limit is not None)


def named(expressions: Mapping[str, str]) -> list[str]:
    return [f"{sql} AS {name}" for name, sql in expressions.items()]


def batch_rows(n_columns: int) -> int:
    return min(max(_BATCH_CELLS // n_columns, 100), BATCH_ROWS)


def from_rows(rows: Iterable[Sequence[Any]]) -> Batch:
    return [Fetched(values) for values in zip(*rows, strict=True)]


def from_arrow(batch: pa.RecordBatch) -> Batch:
    return [Fetched(values) for values in batch.columns]
