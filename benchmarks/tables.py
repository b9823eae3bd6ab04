"""The tables that the benchmarks run on: suites in a folder, and made-up loans of any size.

Every table has its inputs, then `target`, then `fold` from 0 to 4.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

FOLDS = 5
LOAN_CATEGORIES = {"purpose": 8, "region": 50, "housing": 3, "channel": 4, "branch": 400, "job": 20}


def suite(folder):
    """The name and the table of each Parquet file in a folder, in order of name."""
    for path in sorted(Path(folder).glob("*.parquet")):
        yield path.stem, pq.read_table(path)


def split(table, fold=0):
    """The training rows and the test rows of one fold, without the `fold` column."""
    held_out, rest = pc.equal(table["fold"], fold), table.drop_columns("fold")
    return rest.filter(pc.invert(held_out)), rest.filter(held_out)


def folds(table):
    """Each fold's training rows and test rows."""
    return (split(table, fold) for fold in range(FOLDS))


def shuffled(table, seed):
    """The rows in another order and other folds, each fold with its share of every class."""
    table = table.take(np.random.default_rng(seed).permutation(len(table)))
    is_number = pa.types.is_floating(table["target"].type)
    line = np.arange(len(table)) if is_number else pc.sort_indices(table["target"]).to_numpy()
    return table.drop_columns("fold").append_column("fold", [np.argsort(line) % FOLDS])


def with_target(table, name):
    """The table with one of its inputs in place of the target."""
    values = table[name].cast(pa.float64())
    table = table.drop_columns(name)
    return table.set_column(table.num_columns - 2, "target", values)


def with_noise(table, seed):
    """Ten more inputs, named noise_0 and so on: seven normal numbers and three categories."""
    chance = np.random.default_rng([seed, len(table)])
    columns = [*chance.normal(size=(7, len(table))).round(3)]
    columns += [words("value", chance.integers(count, size=len(table))) for count in (2, 5, 10)]
    for number, values in enumerate(columns):
        table = table.add_column(table.num_columns - 2, f"noise_{number}", [values])
    return table


def words(prefix, codes):
    """A text column such as region_0, region_1, from whole numbers."""
    return pa.array([f"{prefix}_{code}" for code in range(codes.max() + 1)]).take(codes)


def loans(rows, seed=0):
    """14 numeric and 6 text inputs, most of them irrelevant.

    Five rules decide the class and 8% of the labels are flipped, so the best accuracy is 0.92.
    """
    chance = np.random.default_rng(seed)
    inputs = {
        "income": chance.lognormal(10.8, 0.5, rows).round(2),
        "age": chance.integers(18, 80, rows),
        "debt_ratio": chance.beta(2, 5, rows),
        "late_payments": chance.poisson(0.8, rows),
        "score": np.where(chance.random(rows) < 0.1, np.nan, chance.normal(680, 70, rows).round()),
    }
    codes = {name: chance.integers(count, size=rows) for name, count in LOAN_CATEGORIES.items()}
    declined = _is_risky(**inputs, **codes) != (chance.random(rows) < 0.08)
    inputs |= {f"signal_{number}": chance.normal(size=rows) for number in range(9)}
    columns = {name: pa.array(values, from_pandas=True) for name, values in inputs.items()}
    columns |= {name: words(name, values) for name, values in codes.items()}
    columns["target"] = pa.array(["approve", "decline"]).take(declined.astype(np.int8))
    return pa.table(columns | {"fold": chance.integers(FOLDS, size=rows)})


def _is_risky(
    income, age, debt_ratio, late_payments, score, purpose, region, housing, channel, **_
):
    rules = [
        (debt_ratio > 0.45) & (income < 55_000),
        (late_payments >= 3) & (housing != 0),
        (score < 600) & (age < 40),
        np.isnan(score) & np.isin(purpose, (1, 4, 6)),
        (region % 7 == 0) & (debt_ratio > 0.3) & (channel == 2),
    ]
    return np.any(rules, axis=0)
