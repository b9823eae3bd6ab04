import csv
import io
import json
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import rulegen
from rulegen import RulegenError, explain
from tests.analysis.worlds import ROWS, SHAPE, VALUES, answers, random_rules, rules
from tests.strategies import rule_bases_with_rows

POLICY = """
R1: IF x > 10 AND c = "p" THEN "decline" BECAUSE "too high"
R2: IF y <= 2.5 AND c != "p" THEN "refer"
ELSE "approve" BECAUSE "nothing against"
"""


def test_the_fired_rule_and_each_earlier_one_come_with_the_row_s_values():
    found = explain(rules(POLICY), {"x": 3, "y": 1, "c": "q"})
    assert (found.outcome, found.rule.name) == ("refer", "R2")
    assert list(map(str, found.passed)) == ["y <= 2.5  [y = 1]", 'c != "p"  [c = "q"]']
    assert list(map(str, found.failed["R1"])) == ["x > 10  [x = 3]", 'c = "p"  [c = "q"]']
    assert 'Smallest change: y from 1 to 3 gives "approve", by ELSE.' in str(found)


def test_the_change_has_the_fewest_inputs_of_all_rows_with_another_outcome():
    positions = np.indices(SHAPE).reshape(len(SHAPE), -1).T
    for seed in range(250):
        rule_base, at = random_rules(seed), seed * 37 % len(ROWS)
        found, outcomes = explain(rule_base, ROWS[at]), answers(rule_base)
        differs = positions != positions[at]
        becomes_missing = np.zeros(len(ROWS), bool)
        for axis, declared in enumerate(rule_base.inputs):
            is_gap = np.array([v is None or v in declared.markers for v in VALUES[declared.name]])
            becomes_missing |= differs[:, axis] & is_gap[positions[:, axis]]
        others = outcomes != outcomes[at]
        if not others.any():
            assert (found.change, found.doubt) == (None, None)
            continue
        preferred = others & ~becomes_missing if (others & ~becomes_missing).any() else others
        assert len(found.change.values) == differs[preferred].sum(axis=1).min(), seed


@given(rule_bases_with_rows())
def test_the_outcome_and_the_change_are_what_predict_gives(case):
    rule_base, (row, *_) = case
    found = explain(rule_base, row)
    changed = row | found.change.values if found.change else row
    before, after = (v if v == v else None for v in rulegen.predict(rule_base, [row, changed]))
    assert found.outcome == before
    if found.change:
        assert found.change.outcome == after != before
    json.dumps(found.to_json(), allow_nan=False)


@pytest.mark.parametrize(
    ("body", "row", "values"),
    [
        ('IF x > 100 THEN "a" IF y > 11 THEN "a" ELSE "b"', {"x": 50, "y": 10}, {"y": 12}),
        ('IF x > 1 THEN "b" IF y > 1 THEN "a" ELSE "b"', {"x": 5, "y": 0}, {"x": 1, "y": 2}),
        ('IF x IS MISSING THEN "a" ELSE "b"', {"x": 5}, {"x": None}),
        ('IF x + 2 * y >= 30 THEN "a" ELSE "b"', {"x": 10, "y": 9}, {"y": 10}),
        ('IF x + y >= 30 THEN "a" ELSE "b"', {"x": 10, "y": None}, {"y": 20}),
        ("IF x > 10 THEN 2 * x ELSE 0.5", {"x": 3}, {"x": 11}),
    ],
)
def test_the_smallest_change(body, row, values):
    assert explain(rules(body), row).change.values == values


def test_a_date_moves_by_whole_days():
    rule_base = rules('IF d > 2026-01-31 THEN "a" ELSE "b"', "INPUT d DATE")
    assert explain(rule_base, {"d": "2026-01-01"}).change.values == {"d": date(2026, 2, 1)}


def test_the_change_can_be_steered():
    row = {"x": 3, "y": 9, "c": "q"}
    assert explain(rules(POLICY), row, towards="decline").change.values == {"x": 11, "c": "p"}
    assert explain(rules(POLICY), row, fixed="y").change.outcome == "decline"
    assert explain(rules(POLICY), row, fixed=["y", "c"]).change is None
    for options in ({"towards": "aprove"}, {"towards": "approve"}, {"fixed": "z"}):
        with pytest.raises(RulegenError):
            explain(rules(POLICY), row, **options)


def test_a_frame_gives_reason_columns_and_one_of_its_rows_an_explanation():
    frame = pd.DataFrame({"x": [11, 0], "y": [None, 9], "c": ["p", "q"]})
    assert {name: list(values) for name, values in explain(rules(POLICY), frame).items()} == {
        "prediction": ["decline", "approve"],
        "rule": ["R1", "ELSE"],
        "reason": ["too high", "nothing against"],
        "conditions": ['IF x > 10 AND c = "p"', "no rule matched"],
    }
    assert explain(rules(POLICY), frame.iloc[1]) == explain(rules(POLICY), frame, row=2)


@pytest.fixture
def files(tmp_path):
    rulegen.save(rules(POLICY), tmp_path / "a.rules")
    (tmp_path / "a.csv").write_text("id,x,y,c\n007,11,,p\n008,0,9,q\n")
    return tmp_path / "a.rules", tmp_path / "a.csv"


def test_the_command_writes_reason_columns(run, files):
    first, second = csv.DictReader(io.StringIO(run("explain", *files, "--keep", "id").stdout))
    assert list(first) == ["id", "prediction", "rule", "reason", "conditions"]
    assert list(first.values()) == ["007", "decline", "R1", "too high", 'IF x > 10 AND c = "p"']
    assert second["reason"] == "nothing against"


def test_the_command_takes_a_row_from_the_table_or_as_typed(run, files):
    typed = run("explain", files[0], "--set", "x=11", "--set", "y=", "--set", "c=p", "--json")
    assert typed.stdout == run("explain", *files, "--row", 1, "--json").stdout
    assert json.loads(typed.stdout)["reason"] == "too high"
    assert json.loads(run("explain", *files, "--json").stdout)[0]["reason"] == "too high"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "give either DATA"),
        (("--set", "x=1"), "no value for y, c"),
        (("--set", "x=many"), "x takes a number"),
        (("--set", "xx=1"), "did you mean 'x'?"),
        (("DATA", "--row", 3), "the table has 2 rows"),
        (("DATA", "--json", "-o", "out.csv"), "--json does not go with a .csv file"),
    ],
)
def test_the_command_names_what_is_wrong(run, files, arguments, message):
    result = run("explain", files[0], *(files[1] if each == "DATA" else each for each in arguments))
    assert result.exit_code == 2
    assert message in result.stderr
