"""The made-up loans, with a date and a street, in each kind of file that rulegen reads."""

import gzip
import json
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import tables


def dated_loans(rows):
    chance = np.random.default_rng(1)
    opened = np.datetime64("2018-01-01") + chance.integers(3000, size=rows)
    streets = tables.words("Rue de l'Église", chance.integers(200, size=rows))
    loans = tables.loans(rows).drop_columns("fold")
    return loans.add_column(0, "opened", [opened]).add_column(1, "street", [streets])


def _csv(table, path, quoting="none"):
    with (gzip.open if path.suffix == ".gz" else open)(path, "wb") as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(quoting_style=quoting))


def _json_lines(table):
    return (json.dumps(row, default=str) for row in table.to_pylist())


def _workbook(table, path):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (table.column_names, *(row.values() for row in table.to_pylist())):
        sheet.append([*row])
    book.save(path)


def _lines(table, quote):
    for row in table.to_pylist():
        cells = (quote(v) if isinstance(v, str) else "?" if v is None else v for v in row.values())
        yield ",".join(map(str, cells)) + "\n"


def _arff(table, path):
    kinds = {pa.string(): "string", pa.date32(): "date yyyy-MM-dd"}
    head = [f"@attribute {each.name} {kinds.get(each.type, 'numeric')}\n" for each in table.schema]
    rows = _lines(table, lambda text: f'"{text}"' if " " in text else text)
    path.write_text("".join(["@relation loans\n", *head, "@data\n", *rows]))


def _cases(table, path):
    kinds = {pa.string(): "discrete 500", pa.date32(): "date"}
    names = [f"{each.name}: {kinds.get(each.type, 'continuous')}.\n" for each in table.schema]
    path.with_suffix(".names").write_text("".join(["target.\n", *names]))
    path.write_text("".join(_lines(table, str)))


def _statistical(table, path):
    import pyreadstat

    getattr(pyreadstat, f"write_{path.suffix[1:]}")(table.to_pandas(), path)


# By a file's name: its usual number of rows, and what writes it.
FILES = {
    "plain.csv": (50_000, _csv),
    "quoted.csv": (50_000, partial(_csv, quoting="all_valid")),
    "plain.csv.gz": (10_000, _csv),
    "plain.parquet": (100_000, pq.write_table),
    "plain.jsonl": (10_000, lambda table, path: path.write_text("\n".join(_json_lines(table)))),
    "plain.json": (
        10_000,
        lambda table, path: path.write_text(f"[{','.join(_json_lines(table))}]"),
    ),
    "plain.xlsx": (3_000, _workbook),
    "plain.arff": (5_000, _arff),
    "plain.data": (5_000, _cases),
    "plain.sav": (5_000, _statistical),
    "plain.dta": (5_000, _statistical),
}


def written(name, rows, folder):
    FILES[name][1](dated_loans(rows), folder / name)
    return folder / name
