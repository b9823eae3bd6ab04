"""The same table gives the same examples, whatever holds it."""

import csv
import gzip
import io
import json
import re
import shutil
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rulegen.api.origin import data_hash
from rulegen.data.files import open_source
from rulegen.data.reader import read_batches, read_inputs
from rulegen.errors import DataError
from rulegen.model import Input, Kind
from rulegen.options.data import FileOptions
from tests.data.support import contents, learned, scored

TABLE = {
    "city": ["Zürich", "a,b", None, "O'Neil", "NA", "Zürich"],
    "code": ["01234", "7", "7", "01234", "7", "7"],
    "amount": [1.5, None, -0.00001, 1234567.125, 0.1, 3.0],
    "visits": [1, 2, 3, 2, 1, 0],
    "member": [True, False, None, True, True, False],
    "since": [date(2024, 1, day) for day in (1, 2, 13, 31, 5)] + [None],
    "seen": [None] + [datetime(2024, 3, 10, hour, 30, 15) for hour in range(5)],
    "y": [2, 7, 7, 2, 2, 7],
}
ROWS = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]


def as_text(path, delimiter=",", opener=open):
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, TABLE, delimiter=delimiter)
        writer.writeheader()
        writer.writerows(ROWS)
    return path


def as_parquet(path):
    pq.write_table(pa.table(TABLE), path, row_group_size=4)
    return path


def as_json_lines(path):
    filled = [{key: value for key, value in row.items() if value is not None} for row in ROWS]
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in filled))
    return path


def as_json_array(path):
    path.write_text(json.dumps(ROWS, default=str, indent=1))
    return path


def as_workbook(path):
    book = openpyxl.Workbook()
    book.active.append(["Exported on Monday"])
    sheet = book.create_sheet("rows")
    for row in [["Members"], [], list(TABLE), *(list(row.values()) for row in ROWS)]:
        sheet.append(row)
    book.save(path)
    return path


FORMS = {
    "csv": lambda folder: as_text(folder / "t.csv"),
    "tsv.gz": lambda folder: as_text(folder / "t.tsv.gz", "\t", gzip.open),
    "parquet": lambda folder: as_parquet(folder / "t.parquet"),
    "jsonl": lambda folder: as_json_lines(folder / "t.jsonl"),
    "json": lambda folder: as_json_array(folder / "t"),
    "xlsx": lambda folder: as_workbook(folder / "t.xlsx"),
    "pandas": lambda _: pd.DataFrame(TABLE),
    "pandas objects": lambda _: pd.DataFrame(TABLE, dtype=object),
    "pandas nullable": lambda _: pd.DataFrame(TABLE).convert_dtypes(),
    "pandas typed": lambda _: pd.DataFrame(TABLE).astype({"city": "category", "since": "M8[ns]"}),
    "polars": lambda _: pl.DataFrame(TABLE),
    "polars lazy": lambda _: pl.LazyFrame(TABLE).cast({"city": pl.Categorical}),
    "arrow chunks": lambda _: pa.Table.from_batches(pa.table(TABLE).to_batches(4)),
    "dicts": lambda _: ROWS,
    "reversed columns": lambda _: dict(reversed(TABLE.items())),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_examples(form, tmp_path):
    source = FORMS[form](tmp_path)
    examples = learned(source)
    assert contents(examples) == TABLE
    assert [type(label) for label in examples.target.classes] == [int, int]
    assert examples.table.columns["city"].categories == ("NA", "O'Neil", "Zürich", "a,b")
    assert data_hash(examples) == data_hash(learned(TABLE))

    inputs = [column.input for column in examples.table.columns.values()]
    (batch, *_), whole = list(read_batches(source, inputs)), read_inputs(source, inputs)
    for name, column in examples.table.columns.items():
        assert np.array_equal(whole.columns[name].values, column.values, equal_nan=True)
        assert batch.table.columns[name].value(1) == column.value(1)


def test_the_hash_sees_any_change():
    changes = [
        {},
        {"visits": [1, 2, 3, 2, 1, 1]},
        {"y": [2, 7, 7, 2, 7, 7]},
        {"code": list("abbabb")},
    ]
    assert len({data_hash(learned(TABLE | change)) for change in changes}) == len(changes)


def test_an_array_has_numbered_columns():
    array = np.array([[1.0, 5.0, 0], [2.0, np.nan, 1]], np.float32)
    assert contents(learned(array, "x2")) == {"x0": [1, 2], "x1": [5, None], "x2": [0, 1]}


def test_floats_are_not_copied():
    frame = pd.DataFrame({"x": [1.5, np.nan, 2.5], "y": list("aba")})
    assert np.shares_memory(learned(frame).table.columns["x"].values, frame["x"].to_numpy())


def test_digits_in_a_frames_text_stay_text():
    assert contents(learned({"x": ["1", "2"], "y": ["01", "1"]})) == {
        "x": ["1", "2"],
        "y": ["01", "1"],
    }


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (np.float32([0.1]), Kind.NUMBER, [float(np.float32(0.1))]),
        ([np.float32(0.1), 0.1], Kind.NUMBER, [float(np.float32(0.1)), 0.1]),
        ([Decimal("1.640000000000000000"), None], Kind.NUMBER, [1.64, None]),
        ([2**53 + 1, 10**30], Kind.NUMBER, [2.0**53, 1e30]),
        ([1, "2.5", "NA", pd.NA, True], Kind.CATEGORY, ["1", "2.5", "NA", None, "true"]),
        ([7.0, 0.5, np.nan], Kind.CATEGORY, ["7", "0.5", None]),
        ([1, " 2.5", "n/a", pd.NA], Kind.NUMBER, [1, 2.5, None, None]),
        ([1, 0, None], Kind.BOOLEAN, [True, False, None]),
        ([True, 0, "TRUE"], Kind.BOOLEAN, [True, False, True]),
        ([np.nan, np.nan], Kind.DATE, [None, None]),
        (
            [datetime(1969, 12, 31, 23), date(2024, 1, 2)],
            Kind.DATE,
            [date(1969, 12, 31), date(2024, 1, 2)],
        ),
        (
            [date(2024, 1, 2), datetime(2024, 1, 2, 3)],
            Kind.TIMESTAMP,
            [datetime(2024, 1, 2), datetime(2024, 1, 2, 3)],
        ),
        (
            [datetime(2024, 1, 2, tzinfo=timezone(timedelta(hours=2)))],
            Kind.TIMESTAMP,
            [datetime(2024, 1, 1, 22)],
        ),
        (
            np.array(["2024-01-02T00:00:00.000001999", "NaT"], "M8[ns]"),
            Kind.TIMESTAMP,
            [datetime(2024, 1, 2, microsecond=1), None],
        ),
        (np.array(["2024-01-02", "NaT"], "M8[D]"), Kind.DATE, [date(2024, 1, 2), None]),
        (np.ma.masked_array([1.0, 2.0], [False, True]), Kind.NUMBER, [1, None]),
        (pl.Series([], dtype=pl.String), Kind.CATEGORY, []),
        (pd.Categorical([3, None, 5]), Kind.NUMBER, [3, None, 5]),
    ],
)
def test_declared_kinds_read_any_fitting_values(cells, kind, expected):
    assert scored({"x": cells}, kind) == expected


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["1", "many"], Kind.NUMBER, "row 2, column 'x': 'many' is not a number"),
        ([0, 2], Kind.BOOLEAN, "row 2, column 'x': 2 is not a boolean"),
        ([45324], Kind.DATE, "holds int64, but the rules need a date"),
        ([[1]], Kind.CATEGORY, "holds list"),
    ],
)
def test_values_that_do_not_fit_are_refused(cells, kind, message):
    with pytest.raises(DataError, match=message):
        scored({"x": cells}, kind)


def test_a_column_is_not_taken_for_an_input_of_another_case():
    with pytest.raises(DataError, match="no column 'A'"):
        read_inputs({"a": [1]}, [Input("a", Kind.NUMBER), Input("A", Kind.NUMBER)])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "t.csv", "is empty"),
        (b"x,y\n", "t.csv", "has no rows"),
        (b"x,y\n1,\n", "t.csv", "'y' has no values"),
        (gzip.compress(b"x,y\n1,a\n" * 99)[:-12], "t.csv.gz", "cannot read"),
        (b"PAR1 cut short", "t.parquet", "cannot read"),
        (b"PK\x03\x04 cut short", "t.xlsx", "as a workbook"),
        (bytes(range(256)) * 9, "t.bin", "is not text"),
        (b'{"x": 1, "y": 2}\n{"x": \n', "t.jsonl", "line 2: not a whole JSON object"),
        (b'{"y": ' + b"[" * 100_000, "t.jsonl", "line 1: not a whole JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files_get_a_message(file, content, name, message):
    with pytest.raises(DataError, match=message):
        learned(file(content, name))


@pytest.mark.parametrize(
    "source", [7, [[1, 2]], np.zeros(3), {"x": [1], "y": [1, 2]}, "absent.csv"]
)
def test_what_is_no_table_is_refused(source):
    with pytest.raises(DataError):
        learned(source)


def test_a_url_is_not_repeated():
    with pytest.raises(DataError, match="a URL is no file") as caught:
        learned("engine://user:secret@/table")
    assert "secret" not in str(caught.value)


def test_an_error_cell_is_no_blank(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in [["x", "y"], [1, "a"], [2, "b"], ["#DIV/0!", "a"], [4, "b"]]:
        book.active.append(row)
    book.save(path)
    assert book.active["A4"].data_type == "e"
    with pytest.raises(DataError, match="row 4, column 'x': '#DIV/0!' is not a number"):
        scored(path, Kind.NUMBER)
    assert scored(path, Kind.NUMBER, missing="#DIV/0!") == [1, 2, None, 4]


def test_a_formula_that_was_never_calculated_is_no_blank(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["=1"])
    sheet = book.create_sheet("loans")
    for row in [["x", *[None] * 26, "twice"], [1], [2, *[None] * 26, "=2*A3"]]:
        sheet.append(row)
    book.save(path)
    assert scored(path, Kind.NUMBER) == [1, 2]
    with pytest.raises(DataError, match="row 3, column 'twice': the formula has no saved result"):
        scored(path, Kind.NUMBER, "twice")


def test_piped_parquet_is_closed_before_its_copy_is_removed(monkeypatch):
    content = io.BytesIO()
    pq.write_table(pa.table({"x": [1, 2]}), content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.getvalue())))
    closed_at_removal, remove = [], shutil.rmtree

    def removing(*arguments, **settings):
        closed_at_removal.append(reader.closed)
        remove(*arguments, **settings)

    monkeypatch.setattr(shutil, "rmtree", removing)
    with open_source("-", ["x"], FileOptions()) as source:
        reader = source._file
        next(source.batches([0]))
    assert closed_at_removal == [True]


@pytest.mark.parametrize("is_shared", [True, False])
@pytest.mark.parametrize("odd", [None, np.nan, pd.NA, "", "é\0", 7, 7.5, True, b"a", ("a",)])
@pytest.mark.parametrize("distinct", [3, 300])
def test_a_long_column_of_objects_reads_as_a_short_one_does(is_shared, odd, distinct):
    texts = [f"text {at % distinct}" for at in range(3 * 2048)]
    cells = [*(map(sys.intern, texts) if is_shared else texts), odd]
    frame, inputs = pd.DataFrame({"x": pd.Series(cells, dtype=object)}), [Input("x", Kind.CATEGORY)]
    try:
        due = read_inputs({"x": cells}, inputs).columns["x"]
    except DataError as error:
        with pytest.raises(DataError, match=re.escape(str(error))):
            read_inputs(frame, inputs)
        return
    found = read_inputs(frame, inputs).columns["x"]
    assert (found.categories, found.values.tolist()) == (due.categories, due.values.tolist())
