"""The lines of the speed benchmark. A race takes the Setting and yields a Line for each result."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import tables
from measuring import Cost

import rulegen

LIST_RULES = 50


class Skipped(Exception):
    """Why a race cannot be run on this machine."""


@dataclass(frozen=True)
class Line:
    """`most` is the highest allowed ratio of our time to the peer's. `holds` is all the rest."""

    work: str
    ours: Cost
    peer_name: str = ""
    peer: Cost | None = None
    most: float | None = None
    remarks: str = ""
    holds: bool | None = None


@dataclass
class Setting:
    data: Path
    scratch: Path
    rscript: str
    python: str
    scale: float

    def rows(self, full):
        return max(1000, round(full * self.scale))

    @cached_property
    def loans(self):
        return tables.loans(self.rows(1_000_000))

    @cached_property
    def large(self):
        """The large tables by name."""
        found = {
            name: table if self.scale >= 1 else resampled(table, self.rows(len(table)))
            for name, table in tables.suite(self.data / "large")
        }
        return found | {"loans": self.loans}

    def small(self, name):
        return pq.read_table(self.data / "classification" / f"{name}.parquet")


def resampled(table, rows):
    return table.take(np.random.default_rng(0).choice(len(table), rows, replace=rows > len(table)))


def fifty_rules(training):
    """A list of fixed length, whatever the table needs: one rule for each leaf of a tree."""
    unpenalised = {"cut_penalty": 0, "set_penalty": 0}
    sample = training.slice(0, 100_000)
    return rulegen.learn(sample, "target", pruner="none", max_leaves=LIST_RULES, **unpenalised)


def with_categories(table):
    """A pandas frame whose text columns are categorical, as LightGBM needs."""
    return table.to_pandas(strings_to_categorical=True)


def as_array(frame):
    """The inputs of a frame with categories, as scikit-learn's trees hold them."""
    inputs = frame.drop(columns="target")
    coded = inputs.apply(lambda each: each.cat.codes if each.dtype == "category" else each)
    return np.ascontiguousarray(coded, np.float32)


def accuracy(predicted, test):
    return np.mean(np.asarray(predicted) == np.asarray(test["target"]))
