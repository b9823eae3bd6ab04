"""A Spark DataFrame as a relation. All that runs there is a native expression."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

lazy from pyspark.errors import PySparkException
lazy from pyspark.sql import functions

from rulegen.database.relations import (
    Batch,
    Holds,
    Relation,
    StoredColumn,
    batch_rows,
    from_arrow,
    from_rows,
    named,
)
from rulegen.errors import DataError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model import Kind

_TYPES = {
    **dict.fromkeys(("byte", "short", "integer", "long"), Holds.INTEGERS),
    **dict.fromkeys(("float", "double"), Holds.FLOATS),
    **dict.fromkeys(("string", "char", "varchar"), Holds.TEXT),
    **dict.fromkeys(("timestamp", "timestamp_ntz"), Holds.TIMESTAMPS),
    **{"decimal": Holds.DECIMALS, "boolean": Holds.BOOLEANS, "date": Holds.DATES},
}
_INSTANT = "timestampadd(MICROSECOND, unix_micros({}), TIMESTAMP_NTZ '1970-01-01 00:00:00')"
_BATCHES_IN_A_PARTITION = 8


@contextmanager
def reporting() -> Iterator[None]:
    try:
        yield
    except PySparkException as error:
        raise DataError(f"Spark: {str(error).strip().splitlines()[0]}") from None


class SparkRelation(Relation):
    dialect = DIALECTS["spark"]

    def __init__(self, frame: Any) -> None:
        self.frame = frame

    def columns(self) -> list[StoredColumn]:
        return [self._column(field.name, field.dataType) for field in self.frame.schema]

    def _column(self, name: str, kind: Any) -> StoredColumn:
        holds = _TYPES.get(kind.typeName(), Holds.OTHER)
        if kind.typeName() == "timestamp":
            return StoredColumn(name, "timestamp", holds, _INSTANT, zoned=True)
        read = self.dialect.reads[Kind.CATEGORY] if holds is Holds.TEXT else "{}"
        return StoredColumn(name, kind.simpleString(), holds, read)

    @reporting()
    def select(self, expressions: Mapping[str, str], where: str | None = None) -> Relation:
        frame = self.frame.where(where) if where else self.frame
        return SparkRelation(frame.selectExpr(*named(expressions)))

    @reporting()
    def with_steps(self, steps: Sequence[Mapping[str, str]]) -> SparkRelation:
        frame = self.frame
        for step in steps:
            frame = frame.selectExpr("*", *named(step))
        return SparkRelation(frame)

    @reporting()
    def grouped(self, keys: Sequence[str], aggregates: Sequence[str]) -> Relation:
        return SparkRelation(self.frame.groupBy(*keys).agg(*map(functions.expr, aggregates)))

    @reporting()
    def sampled(self, rate: str, seed: int) -> Relation:
        return SparkRelation(self.frame.where(f"rand({seed}) < {rate}"))

    @reporting()
    def sibling(self, query: str, like: Sequence[str] = ()) -> Relation:
        return SparkRelation(self.frame.sparkSession.sql(query))

    @reporting()
    def whole(self) -> list[Batch]:
        return [from_arrow(batch) for batch in self.frame.toArrow().to_batches() if len(batch)]

    def batches(self, limit: int | None = None) -> Iterator[Batch]:
        if limit is not None:
            yield from SparkRelation(self.frame.limit(limit)).whole()
            return
        with reporting():
            # The driver holds a whole partition at a time, so each must be small.
            size = batch_rows(len(self.frame.columns))
            parts = self.frame.count() // (size * _BATCHES_IN_A_PARTITION) + 1
            frame = self.frame.repartition(parts) if parts > 1 else self.frame
            # The frame's own iterator leaves each partition on the JVM's heap; Connect has no RDD.
            rows = (frame.rdd if hasattr(frame, "_jdf") else frame).toLocalIterator()
            while batch := [*islice(rows, size)]:
                yield from_rows(batch)
