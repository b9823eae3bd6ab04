"""The files of Weka, C4.5, SAS, SPSS and Stata."""

import sys
from datetime import date, datetime

import pandas as pd
import pyreadstat
import pytest

from rulegen.errors import DataError
from rulegen.model import Kind
from tests.data.support import contents, learned, scored

ARFF = """% made up
@RELATION 'a picnic'

@attribute 'the sky' { clear, 'very, wet', "it's grey" }
@attribute x REAL % in degrees
@attribute day date "dd/MM/yyyy"
@attribute at date
@attribute y {0,1}
@data
'very, wet', 9.5, 01/02/2026, 2026-01-01T10:00:00, 1
% a comment
'it\\'s grey',?,?,?,0
{2 03/04/2026, 4 1}
"""


def test_arff(file):
    path = file(ARFF, "picnic.txt")
    assert contents(learned(path, include="the sky")) == {
        "the sky": ["very, wet", "it's grey", "clear"],
        "x": [9.5, None, 0],
        "day": [date(2026, 2, 1), None, date(2026, 4, 3)],
        "at": [datetime(2026, 1, 1, 10), None, None],
        "y": ["1", "0", "1"],
    }
    assert scored(path, Kind.NUMBER) == [9.5, None, 0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("clear,1,?", "3 values, but there are 5"),
        ("clear,hot,?,?,1", "'hot' is not of the type of 'x'"),
        ("{9 1}", "a sparse row"),
        ("clear,1,?,?,1,{5}", "the row ends in a weight"),
    ],
)
def test_a_faulty_arff_row_is_located(file, row, message):
    with pytest.raises(DataError, match=f"line 14: {message}"):
        learned(file(ARFF + row))


def test_c45(file):
    names = file(
        "| made up\nPlay, Don't Play.\n\nsky: clear,\n  wet\\, cold.\nx: continuous.\n"
        "zone: 1, 2.\nwho: ignore.\n",
        "picnic.names",
    )
    rows = file("clear, 1.5, 1, a, Play.\nwet\\, cold, ?, 2, b, Don't Play | why\n", "picnic.data")
    for path in (names, rows):
        assert contents(learned(path, "class")) == {
            "sky": ["clear", "wet, cold"],
            "x": [1.5, None],
            "zone": ["1", "2"],
            "class": ["Play", "Don't Play"],
        }
    assert scored(file("|1x3\nclear,7,1,a,?\n", "picnic.test"), Kind.NUMBER) == [7]
    with pytest.raises(DataError, match=r"line 1: 2 values, but its .names file has 5"):
        learned(file("clear,1\n", "picnic.data"), "class")


def test_c50(file, caplog):
    file(
        "y. | the target\ny: a, b.\nsize: [ordered] small, big.\nday: date.\nx: continuous.\n"
        "twice := 2 * x.\nattributes excluded: x.\n",
        "t.names",
    )
    examples = learned(file("a,big,2026/01/31,1\nb,small,N/A,2\n", "t.data"))
    assert contents(examples) == {
        "size": ["big", "small"],
        "day": [date(2026, 1, 31), None],
        "y": ["a", "b"],
    }
    assert examples.table.columns["size"].categories == ("small", "big")
    assert "'twice' are not worked out" in caplog.text


def test_a_names_file_of_prose_describes_nothing(file):
    names = file("1. Title: Plants\n\n2. Sources:\n  (a) Creator: a botanist\n", "t.names")
    rows = file("1,a\n2,b\n4,a\n3,b\n", "t.data")
    for path in (names, rows):
        with pytest.raises(DataError, match="header=False"):
            learned(path, "class")
    assert learned(rows, "column2", header=False).n_rows == 4


SURVEY = pd.DataFrame(
    {
        "x": [1.0, 2.0, None, 1.0],
        "age": [30.0, 99.0, 41.0, 52.0],
        "town": ["Köln", "", "Bonn", "Bonn"],
        "day": [date(2026, 1, 31), None, date(2026, 2, 1), date(2026, 2, 1)],
        "y": [0, 1, 0, 1],
    }
)
LABELS = {"x": {1: "own", 2: "rent"}, "age": {99: "refused"}, "y": {0: "good", 1: "bad"}}


@pytest.mark.parametrize("form", ["sav", "dta"])
def test_value_labels_name_the_categories(tmp_path, caplog, form):
    path = str(tmp_path / f"survey.{form}")
    getattr(pyreadstat, f"write_{form}")(SURVEY, path, variable_value_labels=LABELS)
    assert contents(learned(path)) == {
        "x": ["own", "rent", None, "own"],
        "age": [30, 99, 41, 52],
        "town": ["Köln", None, "Bonn", "Bonn"],
        "day": SURVEY["day"].tolist(),
        "y": ["good", "bad", "good", "bad"],
    }
    assert "'99 = refused'" in caplog.text
    assert scored(path, Kind.CATEGORY) == ["own", "rent", None, "own"]
    assert scored(path, Kind.NUMBER) == contents(learned(path, number="x"))["x"] == [1, 2, None, 1]


def test_sas_transport(tmp_path, monkeypatch):
    path = tmp_path / "survey.xpt"
    pyreadstat.write_xport(SURVEY[["x", "y"]], str(path))
    assert contents(learned(path)) == {"x": [1, 2, None, 1], "y": [0, 1, 0, 1]}
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DataError, match="cannot read"):
        learned(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(DataError, match=r"rulegen\[stats\]"):
        learned(path)
