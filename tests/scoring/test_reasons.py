"""Adverse reasons: what they are, and that every back end gives the same."""

import csv
import io
import subprocess
import sys
from itertools import product

import pytest
from hypothesis import assume, given, settings

import rulegen
from rulegen import emit, parse, predict_reasons
from rulegen.database.node import call_module, find_node
from rulegen.errors import RuleError
from rulegen.formats.adverse_reasons import causes
from tests.backends import python_module
from tests.database.places import Place
from tests.strategies import programs_with_rows

INPUTS = 'INPUT age NUMBER INPUT late NUMBER INPUT job CATEGORY BECAUSE "The job is insecure"'
CARD = parse(f"""PREDICT y CLASSES ("bad", "good") POSITIVE "bad" {INPUTS}
    LET score = POINTS 600 ODDS 0.1 AT 600 HALVE EVERY 20
        IF job = "temp" THEN -10  IF job IN ("temp", "none") THEN -5  IF age > 50 THEN +40
        IF late >= 3 THEN -45 BECAUSE "It's three times late"
    END
    IF age < 18 OR score < 550 THEN "decline"  IF score < 595 THEN "refer"  ELSE "approve" """)
POLICY = parse(f"""PREDICT y {INPUTS}
    IF job = "judge" THEN "approve"  IF age < 18 THEN "decline" BECAUSE "Under age"
    IF late * 2 > age / 10 THEN "refer"  IF age > 50 THEN "approve"  ELSE "decline" """)
CHAINED = parse(f"""PREDICT y {INPUTS}
    LET verdict = IF age > 50 THEN "no" IF late > 0 THEN "yes" IF job = "temp" THEN "yes" ELSE "no"
    ELSE verdict""")
ROWS = [
    {"age": age, "late": late, "job": job}
    for age, late, job in product(
        [17.0, 30.0, 60.0, None], [0.0, 3.0, None], ["temp", "judge", None]
    )
]
every_file = pytest.mark.parametrize("rules", [CARD, POLICY, CHAINED], ids=["card", "list", "let"])


def listed(rules, rows, count=3):
    return [[*filter(None, row)] for row in predict_reasons(rules, rows, count).tolist()]


@pytest.mark.parametrize(
    ("rules", "row", "due"),
    [
        (
            CARD,
            (17, 3, "temp"),
            ["Age is under 18", "It's three times late", "The job is insecure"],
        ),
        (CARD, (60, 0, "temp"), ["The job is insecure"]),
        (CARD, (30, 0, "judge"), []),
        (POLICY, (17, 3, "temp"), ["Under age", "late * 2 > age / 10"]),
        (POLICY, (17, 3, "judge"), []),
        (POLICY, (30, 0, "temp"), ['No rule for "approve" is met']),
        (POLICY, (60, 0, "temp"), []),
        (CHAINED, (30, 3, "temp"), ["Late is over 0", "The job is insecure"]),
        (CHAINED, (60, 3, "temp"), []),
    ],
)
def test_knock_outs_come_first_and_then_the_costliest_points(rules, row, due):
    assert listed(rules, [dict(zip(("age", "late", "job"), row, strict=True))]) == [due]


@pytest.mark.parametrize(
    ("decision", "due"),
    [
        ('IF p > 5 THEN "stop" ELSE "go"', "A is over 0"),
        ('IF p < 5 THEN "stop" ELSE "go"', "B is over 0"),
        ('IF p > 5 THEN "Accept" ELSE "stop"', "B is over 0"),
    ],
)
def test_a_cut_off_tells_which_points_are_adverse(decision, due):
    points = "LET p = POINTS 0 IF a > 0 THEN +9 IF b > 0 THEN -9 END"
    rules = parse(f"PREDICT y INPUT a NUMBER INPUT b NUMBER {points} {decision}")
    assert listed(rules, [{"a": 1, "b": 1}]) == [[due]]


def test_tiers_of_one_label_are_reasons_and_species_are_not():
    tiers = 'CLASSES ("a", "good") POSITIVE "a" INPUT x NUMBER IF x > 1 THEN "good" ELSE "good"'
    assert listed(parse(f"PREDICT y {tiers}"), {"x": [2, 0]}) == [["X is over 1"], []]
    with pytest.raises(RuleError, match="give no reasons"):
        listed(parse("PREDICT y INPUT x NUMBER IF x > 1 THEN 1 IF x > 0 THEN 2 ELSE 3"), {"x": [2]})


@settings(max_examples=100)
@given(programs_with_rows())
def test_the_python_of_any_program_gives_the_same_reasons(pair):
    program, rows = pair
    assume(causes(program))
    module = python_module(program)
    assert [module["reasons"](row, 3) for row in rows] == listed(program, rows)


@every_file
@pytest.mark.skipif(not find_node(), reason="Node.js was not run")
def test_javascript_gives_the_same_reasons(rules):
    assert call_module(emit(rules, "javascript"), ["reasons"], ROWS) == [listed(rules, ROWS, 4)]


def test_the_commands_write_the_same_columns(run, tmp_path):
    place, table, module = Place("sqlite", tmp_path), tmp_path / "t.csv", tmp_path / "m.py"
    place.load(CARD.inputs, ROWS)
    due = predict_reasons(CARD, ROWS, 2).tolist()
    assert predict_reasons(CARD, place.data, 2, **place.rows).tolist() == due
    rulegen.save(CARD, module)
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([ROWS[0], *(row.values() for row in ROWS)])
    script = [sys.executable, module, table, "--reasons", "2"]
    for printed in (
        run("predict", module, table, "--reasons", 2).stdout,
        run("predict", module, *place.arguments, "--reasons", 2).stdout,
        subprocess.run(script, capture_output=True, text=True, check=True).stdout,
    ):
        rows = csv.DictReader(io.StringIO(printed))
        assert [[row["reason_1"] or None, row["reason_2"] or None] for row in rows] == due
    module.write_text(module.read_text().replace("late >= 3.0", "late >= 4.0"))
    assert "late >= 4" in emit(rulegen.load(module))
    assert (
        "has been edited"
        in subprocess.run(script, capture_output=True, text=True, check=False).stderr
    )


@pytest.mark.parametrize("to", ["python", "javascript"])
def test_an_export_with_reasons_grows_no_faster_than_its_rules(to):
    def size(count):
        lines = [f'IF x = {n} THEN "{("approve", "decline")[n % 2]}"' for n in range(count)]
        rules = rulegen.parse(f'PREDICT y INPUT x NUMBER {" ".join(lines)} ELSE "approve"')
        return len(rulegen.emit(rules, to))

    assert size(400) < 4.5 * size(100)


def test_a_row_is_told_of_its_value_or_of_its_gap_but_never_of_both():
    rules = parse(f"""PREDICT y {INPUTS} LET p = POINTS 0
        IF (age < 30 OR age IS MISSING) AND (late > 0 OR late IS MISSING) THEN -9
        IF age < 20 OR age IS MISSING THEN -5 BECAUSE "Age is under 20, or is missing"
        IF job = "temp" OR job IS MISSING THEN -3
        IF late > 2 OR late IS MISSING THEN -1 BECAUSE "No clean record"
    END ELSE p""")
    rows = [{"age": 17, "late": 3, "job": "temp"}, {"age": None, "late": 1, "job": None}]
    due = [
        [
            "Age is under 30, and late is over 0",
            "Age is under 20",
            "The job is insecure",
            "No clean record",
        ],
        ["Age is missing, and late is over 0", "Age is missing", "Job is missing"],
    ]
    assert listed(rules, rows, 4) == due
    assert [python_module(rules)["reasons"](row) for row in rows] == due
    assert rulegen.verify(rules, rows).passed
