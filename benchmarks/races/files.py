"""Reading and writing each kind of table, beside the fastest library that can."""

from functools import partial

import duckdb
import pandas as pd
import polars as pl
import table_files
from measuring import calls

from races import Line
from rulegen.data.output import output_format, write_batches
from rulegen.data.reader import read_examples
from rulegen.data.source import BATCH_ROWS


def _with_duckdb(reader):
    return lambda path: reader(str(path)).to_arrow_table()


_CSV = {
    "polars": partial(pl.read_csv, try_parse_dates=True),
    "DuckDB": _with_duckdb(duckdb.read_csv),
}
READERS = {
    ".csv": _CSV,
    ".gz": _CSV,
    ".parquet": {"polars": pl.read_parquet},
    ".jsonl": {"polars": pl.read_ndjson, "DuckDB": _with_duckdb(duckdb.read_json)},
    ".json": {"polars": pl.read_json, "DuckDB": _with_duckdb(duckdb.read_json)},
    ".xlsx": {"pandas": partial(pd.read_excel, engine="calamine")},
    ".sav": {"pandas": pd.read_spss},
    ".dta": {"pandas": pd.read_stata},
}


def _beside_fastest(work, ours, peers):
    own, *others = calls([ours, *peers.values()], repeats=2)
    named = zip(peers, others, strict=True)
    return Line(work, own, *min(named, key=lambda peer: peer[1].seconds, default=()))


def read(setting):
    """As `learn` reads, so our time includes telling the types and checking the columns."""
    for name, (usual, _) in table_files.FILES.items():
        rows = setting.rows(10 * usual)
        path = table_files.written(name, rows, setting.scratch)
        peers = {peer: partial(f, path) for peer, f in READERS.get(path.suffix, {}).items()}
        ours = partial(read_examples, path, "target")
        yield _beside_fastest(f"reading {name}, {rows:,} rows", ours, peers)
        path.unlink()


def write(setting):
    """As `predict --keep-all` writes."""
    table = table_files.dated_loans(setting.rows(200_000))
    batches = [[*zip(b.column_names, b.columns, strict=True)] for b in table.to_batches(BATCH_ROWS)]
    frame = pl.from_arrow(table)
    writers = {
        "out.csv": frame.write_csv,
        "out.csv.gz": partial(frame.write_csv, compression="gzip"),
        "out.parquet": frame.write_parquet,
        "out.jsonl": frame.write_ndjson,
        "out.json": frame.write_json,
    }
    for name, peer in writers.items():
        path = str(setting.scratch / name)
        ours = partial(write_batches, batches, path, output_format(path, as_json=False))
        work = f"writing {name}, {len(table):,} rows"
        yield _beside_fastest(work, ours, {"polars": partial(peer, path)})
