"""Headers that are absent, footers, and columns that come twice."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rulegen.errors import DataError
from rulegen.model import Kind
from tests.data.support import contents, learned, scored

BODY = "7,1.5,a\n9,2.5,b\n7,4,a\n8,3,b\n"
TABLE = "n,x,y\n" + BODY
EXPECTED = {"n": [7, 9, 7, 8], "x": [1.5, 2.5, 4, 3], "y": list("abab")}


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (BODY, "a"),
        (BODY, "column3"),
        ("1,2,0\n" + "5,3,1\n" * 3, "0"),
        ("low,high,no\nlow,low,no\nhigh,low,yes\nhigh,high,yes\n", "no"),
    ],
)
def test_a_first_row_of_data_is_no_header(file, text, target):
    with pytest.raises(DataError, match=r"no header: line 1 .*header=False"):
        learned(file(text), target)
    assert learned(file(text), "column3", header=False).n_rows == 4


def test_columns_without_a_header_are_numbered(file):
    read = contents(learned(file("\n,,b\n" + BODY), "column3", header=False))
    assert read["column2"] == [None, *EXPECTED["x"]]
    assert scored(file(BODY), Kind.NUMBER, "column2", header=False) == EXPECTED["x"]
    assert learned(file(BODY), "a", header_line=1).n_rows == 3


@pytest.mark.parametrize(("header", "target"), [("2023,2024,y", "y"), ("0,1,2", "2")])
def test_numbers_may_name_columns(file, header, target):
    assert learned(file(f"{header}\n{BODY}"), target).n_rows == 4


@pytest.mark.parametrize(
    "footer",
    [
        "\nSum of all amounts: 30000\n",
        "(4 rows)\n\n",
        "Source: the ledger, 2024",
        ",,\r\nSource: the ledger,,\r\n* estimated,,\r\n,,\r\n",
        "\nNotes:\nConfidential\n",
        "\nMade on May 5, 2024, by a script, for you\n",
        "\nTotal,11\n",
    ],
)
@pytest.mark.parametrize("pack", [str.encode, lambda t: t.encode("utf-16"), "gzip"])
def test_a_footer_is_passed_over(file, caplog, footer, pack):
    text = TABLE + footer
    path = file(gzip.compress(text.encode()) if pack == "gzip" else pack(text))
    assert contents(learned(path)) == EXPECTED
    assert "passed over the footer" in caplog.text
    assert scored(path, Kind.NUMBER) == EXPECTED["x"]


def test_a_sheet_may_have_a_footer(tmp_path):
    book = openpyxl.Workbook()
    for row in [list(EXPECTED), *zip(*EXPECTED.values(), strict=True), [], ["Source: the ledger"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert scored(tmp_path / "t.xlsx", Kind.NUMBER) == EXPECTED["x"]


def test_a_last_row_of_data_is_no_footer(file):
    people = "who,x,y\nAnn Lee,1,a\nBo Chan,2,b\n"
    assert scored(file(people + "Source: the ledger\n"), Kind.NUMBER) == [1, 2]
    assert scored(file(people + "Cy Dunn,,\n"), Kind.NUMBER) == [1, 2, None]
    assert scored(file(people + 'Cy,3,"two\n\nmore lines"\n'), Kind.NUMBER) == [1, 2, 3]
    assert scored(file(TABLE + "9,,\n"), Kind.NUMBER) == [*EXPECTED["x"], None]
    for cut_short in (people + "Cy Dunn,3", TABLE + "\n9,2"):
        with pytest.raises(DataError, match="2 fields"):
            learned(file(cut_short))


def test_identical_columns_of_one_name_are_one(file, tmp_path):
    table = pa.table([[1.0, np.nan], ["a", "b"], [1.0, np.nan], ["a", "b"]], list("xyxy"))
    pq.write_table(table, tmp_path / "t.parquet")
    frame = pd.DataFrame([[1, "a", 1, "a"], [None, "b", None, "b"]], columns=list("xyxy"))
    for source in (file("x,y,x,y\n1,a,1,a\n,b,,b\n"), table, frame, tmp_path / "t.parquet"):
        assert contents(learned(source)) == {"x": [1, None], "y": ["a", "b"]}
        assert scored(source, Kind.NUMBER) == [1, None]
    pq.write_table(table.set_column(2, "x", [[1.0, 2.0]]), tmp_path / "t.parquet")
    with pytest.raises(DataError, match="both named 'x'"):
        learned(tmp_path / "t.parquet")
