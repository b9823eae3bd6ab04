"""Months, bands, padded counts and codes for a missing value; and all decisions in one run."""

import shlex
from datetime import date

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import rulegen
from rulegen.cli.app import app
from rulegen.cli.flags import with_flags
from rulegen.data.bands import band_order
from rulegen.errors import DataError
from rulegen.model import Kind
from tests.backends import python_module
from tests.data.support import contents, learned, scored, with_column


@pytest.mark.parametrize("form", ["%b-%Y", "%Y-%m", "%B %Y", "%m/%Y", "%b %Y", "%YM%m", "%Y-%b"])
def test_a_month_is_its_first_day(file, form):
    months = [date(2015, 12, 1), date(2016, 5, 1), date(2011, 12, 1)]
    path = file(with_column([month.strftime(form) for month in months]))
    assert contents(learned(path))["x"] == months
    assert scored(path, Kind.DATE) == scored(path, Kind.DATE, date_format="%d/%m/%Y") == months
    rules = rulegen.parse("PREDICT y INPUT x DATE IF x = 2015-12-01 THEN 1 ELSE 0")
    names = python_module(rules)
    assert [names["predict"]({"x": month.strftime(form)}) for month in months] == [1, 0, 0]


def test_periods_are_dates():
    table = {"x": pd.period_range("2015-12", periods=2, freq="M"), "y": ["a", "b"]}
    assert contents(learned(pd.DataFrame(table)))["x"] == [date(2015, 12, 1), date(2016, 1, 1)]


@pytest.mark.parametrize(
    "bands",
    [
        ["<600", "600-649", "650\u2013699", "1000+"],
        ["Under 18", "18 to 24", "25 to 64 years", "65 and over", "Unknown"],
        ["Less than $9,999", "$10,000 - $19,999", "$100,000 or more"],
        ["(-inf, -2.5]", "(-2.5, 10.0]", "(10.0, inf]"],
        ["<0", "0<=X<200", ">=200"],
        ["0", "1", "2", "3+"],
        ["5k-10k", "10k-1m", "1m+"],
        ["[0-10)", "[20-100)", "[100-110)"],
        ["2010-11", "2011-12", "2012-13"],
    ],
)
def test_bands_are_ordered(file, bands):
    cells = [f'"{band}"' for band in reversed(bands)] * 5
    column = learned(file(with_column(cells))).table.columns["x"]
    assert (column.ordered, column.categories) == (True, tuple(bands))
    assert column.input.categories == tuple(bands)
    assert not learned(file(with_column(cells)), categorical="x").table.columns["x"].ordered


@pytest.mark.parametrize("texts", [["1-5", "3-9"], ["1-5", "red"], ["1a", "2b"], ["2-1", "3-4"]])
def test_other_text_is_no_band(texts):
    assert band_order(texts) is None


def test_a_band_that_no_row_has_goes_with_its_neighbours():
    starts = [start for start in range(600, 700, 10) if start not in (620, 680)] * 10
    table = {"x": [f"{n}-{n + 9}" for n in starts], "y": [n < 650 for n in starts]}
    rules = rulegen.learn(table, "y")
    assert rulegen.predict(rules, {"x": ["620-629", "680-689"]}).tolist() == [True, False]


def test_a_cut_column_is_ordered():
    age = pd.Series(np.arange(120) % 60 + 5)
    frame = pd.DataFrame({"band": pd.cut(age, [4, 9, 50, 80]), "y": age > 50})
    for table in (frame, frame.astype({"band": "interval[int64]"})):
        band = learned(table).table.columns["band"]
        assert (band.ordered, band.categories) == (True, ("(4, 9]", "(9, 50]", "(50, 80]"))
    assert rulegen.predict(rulegen.learn(frame, "y"), frame).tolist() == frame["y"].tolist()
    assert len(learned(frame, "band").target.classes) == 3


def test_padded_counts_get_a_note_and_a_way_out(file, caplog):
    path = file(with_column(["00", "04", "11", "04"]))
    assert contents(learned(path, number="x"))["x"] == [0, 4, 11, 4]
    assert not caplog.text
    assert contents(learned(path))["x"] == ["00", "04", "11", "04"]
    assert "'00' starts with a zero (number=" in caplog.text
    assert contents(learned({"x": ["07", "1"], "y": ["a", "b"]}, number="x"))["x"] == [7, 1]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*range(25), -7, -8, -9], "-9,-8,-7"),
        ([*range(18, 90), 999], "999"),
        ([1, 2, 3, 4, 5, 98, 99], "98,99"),
        ([*range(-20, 40), -999], "-999"),
        ([*range(1, 60), *[-1] * 30], "-1"),
        (range(-9, 10), None),
        (range(-2, 9), None),
        (range(100), None),
        ([199, 299, 499, 799, 999], None),
    ],
)
def test_codes_beside_a_clean_range_get_a_note(caplog, values, codes):
    learned({"x": list(values), "y": ["a"] * len(values)})
    assert f"--missing-in x={codes}\n" in with_flags(caplog.text) if codes else not caplog.text


def test_an_odd_class_is_not_advised_away(file):
    with pytest.raises(DataError, match=r'add: categorical=\["x"]$'):
        learned(file(with_column(["1", "2"] * 20 + ["U"])), "x")


def test_one_run_names_every_decision_and_the_options_that_settle_them(file):
    rows = [
        f'{n if n else "-"},0{n % 9 + 1}/02/2026,Jan-{10 + n},"1,{200 + n}",{n},{-n},'
        f"{'n.d.' if n == 3 else n / 2},Dec-{2000 + n},{'ab'[n % 2]}"
        for n in range(14)
    ]
    path = file("\n".join(["a,b,c,d,e,e,my f,g,y", *rows]))
    arguments = ["learn", str(path), "-t", "y"]
    refused = CliRunner().invoke(app, arguments)
    assert "6 columns need a decision" in refused.stderr
    options = shlex.split(refused.stderr.rpartition("add: ")[2])
    settled = CliRunner().invoke(app, arguments + options)
    assert settled.exit_code == 0, settled.stderr
    given = rulegen.parse(settled.stdout).origin.options
    columns = learned(path, **given).table.columns.values()
    assert [each.kind for each in columns] == ["number", "date", "date", "number", "number", "date"]
