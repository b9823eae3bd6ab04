"""Numbers with a unit mean the same in learning, in the library and in every export."""

from datetime import timedelta

import pandas as pd
import pytest
from click.testing import CliRunner

import rulegen
from rulegen.cli.app import app
from rulegen.data.reader import read_inputs
from rulegen.errors import DataError, RuleError
from rulegen.model import Input, Kind
from tests.backends import python_module
from tests.data.support import contents, learned, values, with_column

RATE = 'PREDICT y INPUT x NUMBER UNIT "%" MISSING (-1) IF x > 0.5 THEN "high" ELSE "low"'


def both_readings(cell, unit):
    """What the library and the Python export make of a cell."""
    rules = rulegen.parse(f'PREDICT y NUMBER INPUT x NUMBER UNIT "{unit}" ELSE 0 + 1 * FILL(x, 0)')
    for read in (lambda row: rulegen.predict(rules, [row])[0], python_module(rules)["predict"]):
        try:
            yield read({"x": cell})
        except ValueError:
            yield "refused"


@pytest.mark.parametrize(
    ("cells", "unit", "numbers"),
    [
        (["9.72%", "0.5 %", "-3%", "0"], "%", [9.72, 0.5, -3, 0]),
        (["$3,880", "-$5.50", "($1,200.25)", "$-2", "7"], "$", [3880, -5.5, -1200.25, -2, 7]),
        (["$3,880", "$16,191"], "$", [3880, 16191]),
        (["12 kg", "1.5kg", "3 Kg"], "kg", [12, 1.5, 3]),
        (["2 years", "3 years", "1 year"], "years", [2, 3, 1]),
        (["USD 5", "USD 6.5"], "USD", [5, 6.5]),
        (["36.6 °C", "\u22122 °C"], "°C", [36.6, -2]),
        (["1:02:03", "0 days 00:00:01.5", "2 days, 0:00:00"], "seconds", [3723, 1.5, 172800]),
        (["1h 30m", "PT5S", "2 min"], "seconds", [5400, 5, 120]),
        (["90 min", "2 hours"], "seconds", [5400, 7200]),
        (["1:30", "00:05"], "minutes", [90, 5]),
    ],
)
def test_one_steady_unit_makes_a_number(file, cells, unit, numbers):
    path = file(with_column([f'"{cell}"' for cell in cells]))
    column = learned(path).table.columns["x"]
    assert (column.input.unit, values(column)) == (unit, numbers)
    assert values(read_inputs(path, [column.input]).columns["x"]) == numbers
    assert [[*both_readings(cell, unit)] for cell in cells] == [[n, n] for n in numbers]


def test_a_frames_text_with_a_unit_is_read_without_a_fault():
    frame = pd.DataFrame({"x": [f"{i % 50}%" for i in range(200)], "y": ["a", "b"] * 100})
    assert rulegen.learn(frame, "y").target == "y"


def test_a_unit_may_follow_a_decimal_comma(file):
    path = file(with_column(["1.234,50 €", "7,25 €", "2.000 €"], ";"))
    assert contents(learned(path))["x"] == [1234.5, 7.25, 2000]


def test_money_with_three_last_digits(file):
    assert contents(learned(file(with_column(["$2,967", "$950"], ";"))))["x"] == [2967, 950]
    with pytest.raises(DataError, match='add: decimal="comma"'):
        learned(file(with_column(["€2.967", "€950"])))


@pytest.mark.parametrize(
    "cells", [["1A", "2A"], ["4th", "5th"], ["1:20", "1:40", "1:160"], ["1 week", "2 months"]]
)
def test_codes_and_a_few_mixed_units_are_categories(file, cells):
    assert contents(learned(file(with_column(cells * 3))))["x"] == cells * 3


@pytest.mark.parametrize(
    ("usual", "odd", "message"),
    [
        ("{} kg", "30 lb", "'30 lb' has another unit than '1 kg'"),
        ("${}", "€5", "another unit"),
        ("${}K", "$1.2M", "another unit"),
        ("1:00:{:02}", "59:30", "another unit"),
        ("{}%", "0.0972", "has a unit that other cells lack"),
        ("{} kg", "unknown", r'add: missing_in={"x": \["unknown"]}'),
    ],
)
def test_mixed_units_get_a_message(file, usual, odd, message):
    with pytest.raises(DataError, match=message):
        learned(file(with_column([*map(usual.format, range(1, 20)), odd])))


@pytest.mark.parametrize(
    ("cell", "unit", "expected"),
    [
        (9.72, "%", 9.72),
        ("9.72", "%", 9.72),
        (0.0972, "%", "refused"),
        ("0.0972", "%", "refused"),
        (1, "%", "refused"),
        ("12 lb", "kg", "refused"),
        ("€5", "$", "refused"),
        ("(-$5)", "$", "refused"),
        ("1,234 kg", "kg", "refused"),
        (timedelta(hours=36), "days", 1.5),
        ("12:00:00", "days", 0.5),
        (timedelta(1), "kg", "refused"),
    ],
)
def test_the_library_and_the_export_read_alike(cell, unit, expected):
    assert [*both_readings(cell, unit)] == [expected, expected]


def test_small_percentages_can_be_scored(file):
    rules, table = rulegen.parse(RATE), {"x": [0.7, 0.2, -1]}
    with pytest.raises(DataError, match=r"row 1, column 'x': 0\.7 may be 0\.7% or 70%"):
        rulegen.predict(rules, table)
    assert rulegen.predict(rules, table, number="x").tolist() == ["high", "low", "low"]
    assert rulegen.predict(rules, {"x": ["0.7%", "-1"]}).tolist() == ["high", "low"]
    path, rows = str(file(RATE, "t.rules")), str(file("x,y\n0.7%,high\n0.2%,low\n"))
    for command in (
        ["verify", path, rows],
        ["check", path, rows],
        ["refit", path, rows, "-o", "-"],
        ["explain", path, "--set", "x=0.7%"],
        ["explain", path, rows, "--row", "1"],
        ["consult", path, "--set", "x=0.7%"],
    ):
        result = CliRunner().invoke(app, command)
        assert result.exit_code == 0, (command, result.output)


def test_the_unit_is_part_of_the_rules(file):
    path = file(with_column([f"{10 * (row % 2) + row / 100}%" for row in range(60)]))
    rules = rulegen.learn(path, "y")
    assert (rules.inputs[0].unit, rules.format_version) == ("%", 2)
    for form in ("dsl", "python", "sql"):
        assert rulegen.parse(rulegen.emit(rules, form), form) == rules
    assert "x must hold a plain number in percent" in rulegen.emit(rules, "sql")
    edited = rulegen.parse(str(rules).replace('UNIT "%"', 'UNIT "kg"'))
    with pytest.raises(RuleError, match="refit"):
        rulegen.predict_proba(edited, {"x": [5]})


@pytest.mark.parametrize("declaration", ['CATEGORY UNIT "%"', 'NUMBER UNIT "*/ 1"'])
def test_a_unit_is_checked(declaration):
    with pytest.raises(RuleError, match="unit"):
        rulegen.parse(f"PREDICT y INPUT x {declaration} ELSE 1")


def test_an_input_without_a_unit_reads_none():
    with pytest.raises(DataError, match='UNIT "%"'):
        read_inputs({"x": ["5%"]}, [Input("x", Kind.NUMBER)])


@pytest.mark.parametrize(
    ("texts", "unit", "numbers"),
    [(["1D", None, "3D"], "days", [1, None, 3]), (["1s", "2min", None], "seconds", [1, 120, None])],
)
def test_a_frames_durations_are_numbers(texts, unit, numbers):
    frame = pd.DataFrame({"x": pd.to_timedelta(texts), "y": list("aba")})
    column = learned(frame).table.columns["x"]
    assert (column.input.unit, values(column)) == (unit, numbers)
    assert values(read_inputs(frame, [column.input]).columns["x"]) == numbers


def test_a_frames_text_becomes_amounts_when_asked(caplog):
    table = {"x": [f"{row}%" for row in range(12)] * 3, "y": ["a", "b"] * 18}
    assert learned(table).table.columns["x"].kind is Kind.CATEGORY
    assert "holds numbers as text (see number=)" in caplog.text
    assert contents(learned(table, number="x"))["x"] == [*range(12)] * 3


def test_a_target_may_have_a_unit(file):
    prices = file(with_column([f"${row}.50" for row in range(20)]))
    assert rulegen.evaluate(rulegen.learn(prices, "x"), prices).rows == 20
    terms = file(with_column(["36 months", "60 months"]))
    assert learned(terms, "x").target.classes == ("36 months", "60 months")
