"""One row is scored without a table, and gets the answers, errors and warnings of a table."""

import gc
import pickle
import weakref
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import StrEnum
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulegen
from rulegen.scoring.single_row import single_row
from rulegen.sklearn import RuleClassifier, RuleRegressor
from tests.strategies import programs_with_rows, rule_bases_with_rows

Housing = StrEnum("Housing", ["own"])
NUMBERS = [
    *(0, 1, 7, -9, 2**53 + 1, 10**30, 10**400, 0.5, -0.0, 7.0, np.nan, np.inf, True, None),
    *(Decimal("1.10"), Decimal("NaN"), np.float32(0.1), np.int8(7), np.True_, np.float64(2.5)),
]
TEXTS = [
    *("", " ", "?", "NA", "none", "own", "Own", "own ", "rent", "é", "\ud800", "007", "7", "-9"),
    *("true", "FALSE", "1", "0.5", "1e3", "inf", " 12 ", "+3.25", "\u22124", "1,234", "1,234.5"),
    *("1,5", "1.234", "0,123", "9.72%", "0.5%", "-1 %", "$3,880", "($5.50)", "-$1.234", "12 kg"),
    *(
        "1:30",
        "90 s",
        "1e-05",
        "2 minutes",
        "\u0667",
        "0x10",
        "2026-01-31",
        "2026-02-30",
        "0000-01-01",
    ),
    *("2026-01-31T23:30:00-02:00", "2026-01-31 13:05:30.25", "2026-01-31T24:00", "31/01/2026"),
    *("01/02/2026", "1/1/26", "Jan-2026", " 2026-01-31", "0001-01-01T00:00+01:00", "1900-01-01"),
    *(Housing.own, np.str_("own")),
]
MOMENTS = [
    *(date(2026, 1, 31), date(1900, 1, 1), datetime(1969, 12, 31, 23, 59), datetime.max),
    datetime(2026, 1, 31, 23, tzinfo=timezone(timedelta(hours=-2))),
    *(pd.Timestamp("1969-01-31 00:00:00.000000999"), pd.Timestamp(2026, 1, 31, tzinfo=UTC)),
]
OTHERS = [pd.NaT, pd.NA, timedelta(days=1), np.datetime64("2026-01-31"), b"own", [1], {"a": 1}]
DECLARATIONS = [
    *("NUMBER", 'NUMBER MISSING (-9, "none")', 'NUMBER UNIT "%" MISSING ("9.72%")'),
    *('NUMBER UNIT "$"', 'NUMBER UNIT "kg"', 'NUMBER UNIT "seconds"', "BOOLEAN", "TIMESTAMP"),
    *('DATE MISSING ("1900-01-01")', 'CATEGORY MISSING ("?")', 'CATEGORY ("own", "7")'),
]


def result(caplog, call):
    caplog.clear()
    try:
        found = call()
    except rulegen.RulegenError as error:
        return type(error), str(error), caplog.messages
    cells = [each + 0.0 if type(each) is float else each for each in found.ravel().tolist()]
    return found.dtype, found.shape, repr(cells), caplog.messages


def assert_as_in_a_table(caplog, function, rules, data, **options):
    call = partial(function, rules, data, **options)
    with patch("rulegen.api.predict.single_row", return_value=None):
        due = result(caplog, call)
    assert result(caplog, call) == due, data


def echo(declaration):
    return rulegen.parse(f"PREDICT y INPUT x {declaration} LET same = x ELSE same")


@pytest.mark.parametrize("declaration", DECLARATIONS)
@pytest.mark.parametrize(
    "options", [{}, {"decimal": "comma", "date_format": "%d/%m/%Y", "missing": ["7", "rent"]}]
)
def test_any_value_is_read_as_in_a_table(caplog, declaration, options):
    rules = echo(declaration)
    for value in (*NUMBERS, *TEXTS, *MOMENTS, *OTHERS):
        assert_as_in_a_table(caplog, rulegen.predict, rules, [{"x": value}], **options)


@given(st.sampled_from(DECLARATIONS[:6]), st.text("0019.,-$% (k)ge", max_size=7))
def test_any_amount_is_read_as_in_a_table(caplog, declaration, text):
    assert_as_in_a_table(caplog, rulegen.predict, echo(declaration), [{"x": text}])


@given(programs_with_rows() | rule_bases_with_rows())
def test_any_rules_give_what_they_do_in_a_table(caplog, case):
    rules, rows = case
    for row in rows[:6]:
        assert single_row(rules, [row], {})
        for function in (rulegen.predict, rulegen.predict_proba, rulegen.predict_reasons):
            assert_as_in_a_table(caplog, function, rules, [row])
        for let in rules.lets[-1:]:
            assert_as_in_a_table(caplog, rulegen.predict, rules, [row], value=let.name)


RULES = rulegen.parse("""PREDICT y INPUT x NUMBER INPUT c CATEGORY ("own", "rent") INPUT d DATE
    IF x > 1 AND c = "own" AND d > "2026-01-01" THEN "a" ELSE "b" """)
ROW = {"x": "2.5", "c": "Own", "d": "2026-01-31"}


@pytest.mark.parametrize(
    ("data", "is_quick"),
    [
        *((each, True) for each in ([ROW], ROW, pd.Series(ROW), pd.DataFrame([ROW]))),
        ([{"X": 2, "c": "own", "D": date(2026, 2, 1), "other": [1]}], True),
        (pd.DataFrame([ROW]).astype({"x": "float32", "d": "datetime64[ns]"}), True),
        (
            pd.DataFrame(ROW | {"c": pd.Categorical(["own"], ["own", "OWN"])}),
            True,
        ),
        ([{"x": 2, "c": "Own"}], False),
        ([{"X": 2, "x ": 3, "c": "own", "d": None}], False),
        ([ROW | {"d": "soon"}], False),
        (ROW | {"other": [1]}, False),
    ],
)
def test_any_form_of_a_row_gives_what_a_table_does(caplog, data, is_quick):
    assert bool(single_row(RULES, data, {})) is is_quick
    assert_as_in_a_table(caplog, rulegen.predict, RULES, data)


def test_an_unseen_category_is_warned_of_each_time(caplog):
    assert [rulegen.predict(RULES, ROW).item() for _ in range(2)] == ["b", "b"]
    assert ["'Own'" in each or '"Own"' in each for each in caplog.messages] == [True] * 4


def test_rules_that_have_scored_can_be_pickled_and_freed():
    rules = echo("NUMBER")
    assert rulegen.predict(rules, {"x": "3"}) == 3
    assert pickle.loads(pickle.dumps(rules)) == rules
    alive = weakref.ref(rules)
    del rules
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("form", [lambda X: X, pd.DataFrame.to_numpy, lambda X: X.values.tolist()])
def test_the_estimators_give_a_row_what_they_give_it_among_others(form):
    frame = pd.DataFrame({"x": np.arange(60) % 20 / 2, "c": ["own", "rent", "free"] * 20})
    X, y = form(frame), ((frame.x > 4) & (frame.c != "own")).astype(np.int8)
    classifier, regressor = RuleClassifier().fit(X, y), RuleRegressor().fit(X, y)
    for call in (classifier.predict, classifier.predict_proba, regressor.predict):
        alone = np.concatenate([call(X[at : at + 1]) for at in range(60)])
        np.testing.assert_array_equal(alone, call(X), strict=True)
    with pytest.raises(ValueError, match="feature"):
        classifier.predict(form(frame.iloc[:1, :1]))
