"""Scoring with named values and expressions, row by row and all at once."""

import math
from datetime import date, datetime

import pytest
from hypothesis import given

import rulegen
from rulegen.model.scalar import as_read, score
from tests.backends import library_answers
from tests.formats.test_programs import POLICY
from tests.strategies import programs_with_rows

INF = math.inf
CARD = """PREDICT y CLASSES ("good", "bad") POSITIVE "bad" INPUT late NUMBER
LET s = POINTS 600 ODDS 0.25 AT 600 HALVE EVERY 20
    IF late > 0 THEN -20 IF late > 1 THEN -20 IF late > 9 THEN -1000000
END
ELSE "good"
"""


@given(programs_with_rows())
def test_many_rows_score_as_each_does_alone(case):
    program, rows = case
    assert library_answers(program, rows) == [score(program, row)[1] for row in rows]
    for let in program.lets:
        expected = [as_read(program, row, everything=True)[let.name] for row in rows]
        assert library_answers(program, rows, value=let.name) == expected


@pytest.mark.parametrize(
    ("expression", "a", "b", "expected"),
    [
        ("a / b", 7, 2, 3.5),
        ("a / b", 1, 0, None),
        ("a / b", 1, -0.0, None),
        ("a / b", INF, INF, None),
        ("a - b", INF, INF, None),
        ("FILL(a - b, 5)", INF, INF, 5),
        ("a * b", 0, INF, None),
        ("a * b", 0, None, None),
        ("a * b", 1e200, 1e200, INF),
        ("a + b + 1", 1e16, -1e16, 1),
        ("a + (b + 1)", 1e16, -1e16, 0),
        ("a - b * 2 / 4", 1, 6, -2),
        ("MIN(a, b, 3)", 1, None, None),
        ("MAX(a, b, 3)", 1, 2, 3),
        ("FLOOR(a) + ABS(b)", -1.5, -1, -1),
        ("FLOOR(a)", -INF, 0, -INF),
        ("FILL(a, b)", -999, 2, 2),
    ],
)
def test_arithmetic_at_its_edges(expression, a, b, expected):
    rules = rulegen.parse(
        f"PREDICT y INPUT a NUMBER MISSING (-999) INPUT b NUMBER LET v = {expression} ELSE v"
    )
    row = {"a": a, "b": b}
    assert library_answers(rules, [row]) == [score(rules, row)[1]] == [expected]


def test_days_counts_dates_in_any_century():
    rules = rulegen.parse("PREDICT y INPUT a TIMESTAMP INPUT b DATE ELSE DAYS(a, b)")
    rows = [
        {"a": datetime(1969, 12, 31, 23, 59, 59), "b": date(1970, 1, 1)},
        {"a": datetime(9999, 12, 31, 23, 59, 59, 999999), "b": date(9999, 12, 30)},
        {"a": datetime(1, 1, 1), "b": None},
    ]
    assert library_answers(rules, rows) == [score(rules, row)[1] for row in rows] == [1, -1, None]


def test_a_named_value_needs_only_its_own_columns():
    policy = rulegen.parse(POLICY)
    assert library_answers(policy, [{"debt": 1, "income": 2}], value="strain") == ["high"]
    with pytest.raises(rulegen.RulegenError, match="did you mean 'strain'"):
        rulegen.predict(policy, [{}], value="strian")


def test_probabilities_follow_the_scale():
    found = rulegen.predict_proba(rulegen.parse(CARD), {"late": [None, 1, 2, 10]})
    assert found[:, 1].tolist() == pytest.approx([0.2, 1 / 3, 0.5, 1])
    assert found.sum(axis=1).tolist() == pytest.approx([1] * 4)


def test_the_command_writes_values_and_probabilities(run, tmp_path):
    policy, card, table = (tmp_path / name for name in ("p.rules", "c.rules", "t.csv"))
    policy.write_text(POLICY)
    card.write_text(CARD)
    table.write_text("income,debt,late,housing\n100,50,2,rent\n0,5,2,own\n")

    def written(*arguments):
        return run("predict", *arguments, table).stdout.split()

    assert written(policy, "--rule") == ["prediction,rule", "refer,R2", "decline,R1"]
    assert written(policy, "--value", "strain") == ["prediction", "high", "low"]
    assert written(policy, "--value", "dti", "--keep", "debt")[1:] == ["50,0.5", "5,"]
    assert written(card, "--probabilities")[1] == "good,0.5,0.5"


def test_text_handed_on_from_the_table_is_never_written_as_a_formula(run, tmp_path):
    (tmp_path / "a.rules").write_text("PREDICT y INPUT note CATEGORY ELSE note")
    (tmp_path / "a.csv").write_text("note\nfine\n=SUM(A1)\n")
    result = run("predict", tmp_path / "a.rules", tmp_path / "a.csv")
    assert (result.exit_code, "--formulas" in result.stderr) == (2, True)
