"""Named values, expressions and OR in the emitted module: run, read back and edited."""

import math
import subprocess
import sys

import pytest
from hypothesis import given, settings

import rulegen
from rulegen.formats import emit, parse
from rulegen.formats.parsing import ParseError
from rulegen.model.scalar import as_read, score
from tests.backends import python_module
from tests.formats.test_programs import POLICY
from tests.formats.test_robustness import mutants, survives
from tests.strategies import programs, programs_with_rows

CODE = emit(parse(POLICY), "python")
ROWS = [
    {"income": income, "debt": debt, "late": late, "housing": housing}
    for income in (0, 30000, 90000, None)
    for debt in (0, 10000, 20000, math.inf)
    for late in (3, None)
    for housing in ("own", "rent", None)
]


def edited(old, new):
    assert old in CODE
    return CODE.replace(old, new, 1)


@settings(max_examples=150)
@given(programs_with_rows())
def test_the_module_gives_the_answers_and_values_of_the_library(pair):
    program, rows = pair
    module = python_module(program)
    for row in rows:
        index, outcome = score(program, row)
        needed = {each.name: row[each.name] for each in program.used_inputs}
        assert module["decide"](needed) == (program.all_rules[index].name, outcome)
        read = as_read(program, row, everything=True)
        assert module["named_values"](row) == {name: read[name] for name in program.lets_by_name}
    if program.scorecard:
        found = [list(module["predict_proba"](row).values()) for row in rows]
        assert found == rulegen.predict_proba(program, rows).tolist()


@settings(max_examples=150)
@given(programs())
def test_a_program_reads_back_to_the_same_rules_and_bytes(program):
    code = emit(program, "python")
    assert parse(code, "python") == program
    assert emit(parse(code, "python"), "python") == code


@pytest.mark.parametrize(
    "test",
    [
        "a IS MISSING OR a > 1",
        "a + b > 1 OR a IS MISSING OR b IS MISSING",
        "a > 1 OR a IS MISSING OR a IS MISSING",
        "((a != 1 OR a IS MISSING) AND a IS NOT MISSING) OR b > 1",
        "(d IS NOT MISSING AND d > 2026-01-31) OR b > 1",
        "d IS MISSING OR d > 2026-01-31",
        "d IS MISSING OR FILL(d, 2026-01-01) > 2026-01-31",
        "FILL(d, 2026-01-01) IS MISSING OR FILL(d, 2026-01-01) > 2026-01-31",
        "a / 0 > 1 OR a / 0.05 / -(b) / (a * b) > 1",
    ],
)
def test_what_an_author_wrote_is_not_taken_for_a_guard(test):
    program = parse(
        f"PREDICT y INPUT a NUMBER INPUT b NUMBER INPUT d DATE IF {test} THEN 1 ELSE 0 FORMAT 2"
    )
    assert parse(emit(program, "python"), "python") == program


def test_a_scorecard_gives_probabilities_by_its_scale():
    card = parse("""
        PREDICT y CLASSES ("bad", "good") POSITIVE "bad" INPUT late NUMBER INPUT other NUMBER
        LET aside = other * 2
        LET score = POINTS 600 ODDS 0.25 AT 600 HALVE EVERY 20 IF late >= 3 THEN -40 END
        IF score < 580 THEN "bad" ELSE "good" """)
    module = python_module(card)
    assert module["predict_proba"]({"late": 3}) == {"bad": 0.5, "good": 0.5}
    assert module["predict_proba"]({"late": None}) == {"bad": 0.2, "good": 0.8}
    with pytest.raises(KeyError, match="other"):
        module["named_values"]({"late": 3})
    code = emit(card, "python").replace("score < 580.0", "aside < 580.0")
    with pytest.raises(ParseError, match="'other' must be read"):
        parse(code, "python")


def test_a_computed_class_keeps_its_type():
    program = parse("PREDICT y CLASSES (2, 7) INPUT x NUMBER ELSE x")
    predict = python_module(program)["predict"]
    assert [repr(predict({"x": x})) for x in (2.0, 2.5, None)] == ["2", "2.5", "None"]
    assert parse(emit(program, "python"), "python") == program


def test_a_named_list_of_5000_rules_runs_and_reads_back():
    lines = " ".join(f"IF x < {n} THEN {n}" for n in range(5000))
    program = parse(f"PREDICT y INPUT x NUMBER LET band = {lines} ELSE NULL ELSE band")
    predict = python_module(program)["predict"]
    assert [predict({"x": x}) for x in (-1, 198, 199, 4998, 4999)] == [0, 199, 200, 4999, None]
    assert parse(emit(program, "python"), "python") == program


@pytest.mark.parametrize(
    ("old", "new", "written"),
    [
        ("debt / (income or nan)", "abs(debt) / 12 / (income + 1 or nan)", "/ 12 / (income + 1)"),
        ("dti > 0.3:", "dti > 0.2:", 'PINNED middle: IF dti > 0.2 THEN "medium"'),
        ('strain = "low"', "strain = housing", "ELSE housing"),
        ("risk += 45", "risk -= 5", 'THEN -5\n        BECAUSE "Three'),
        (
            "    if income > 8",
            "    if debt > 1:\n        risk += 20\n    if income > 8",
            "THEN +20",
        ),
        ("risk >= 120.0", 'housing is not None and "n" in housing', 'housing CONTAINS "n"'),
        ("risk >= 120.0", "late > 1 or dti < debt", "IF late > 1 OR dti < debt"),
        ("    dti =", "    half = debt / 2\n    dti =", "LET half = debt / 2"),
    ],
)
def test_an_edit_is_followed(old, new, written):
    code, module = edited(old, new), {"__name__": "edited"}
    exec(code, module)
    reread = parse(code, "python")
    assert written in emit(reread)
    assert [*map(module["predict"], ROWS)] == rulegen.predict(reread, ROWS).tolist()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("(income or nan)", "income", "raises on zero"),
        ("(income or nan)", "(income or 1)", "raises on zero"),
        ("debt / (income or nan)", "min(debt, income)", "write _min"),
        ("debt / (income or nan)", "_floor(debt)", "has no _floor"),
        ("debt / (income or nan)", "risk", "named above"),
        ("risk >= 120.0", "debt != income", "missing number"),
        ("risk >= 120.0", "strain == housing", "missing category"),
        ("risk >= 120.0", 'housing.startswith("r")', "is not None"),
        ("risk >= 120.0", "not (risk > 1)", "opposite"),
        ('strain = "medium"', 'dti = "medium"', "expected strain"),
        ('strain = "medium"', "strain = nan", "anything else None"),
        ("risk += 45", "risk += 4.5", "whole numbers"),
        ("risk += 45", "dti += 45", "expected risk"),
        ("| None = None", "| None = True", "parameters"),
        ('"dti": dti', '"dti": debt', "no named value"),
        ("    dti =", "    abs = 1.0\n    dti =", "plain name"),
        ('    return "ELSE"', '    dti = 1.0\n    return "ELSE"', "go above"),
    ],
)
def test_an_edit_that_python_would_run_otherwise_is_refused(old, new, words):
    with pytest.raises(ParseError) as caught:
        parse(edited(old, new), "python")
    assert words in caught.value.problem


def test_a_damaged_module_gives_rules_or_a_located_error():
    head, rest = CODE.split("def decide(")
    body, tail = rest.split("def predict(")
    texts = (f"{head}def decide({each}def predict({tail}" for each in mutants(body, 200))
    assert False in {survives(text, "python") for text in texts}


def test_only_the_helpers_that_the_rules_call_are_written():
    plain = python_module(parse("PREDICT y INPUT x NUMBER INPUT d DATE IF x > 1 THEN 1.5 ELSE 2"))
    assert "_number" in plain
    assert not {"_fill", "_or_none", "_category", "_date", "date", "zlib"} & plain.keys()


def test_the_script_scores_a_program(tmp_path):
    (tmp_path / "policy.py").write_text(CODE)
    table = "income,debt,late,housing\n30000,20000,3,rent\n0,0,,\n"
    command = [sys.executable, "-I", "-S", tmp_path / "policy.py"]
    done = subprocess.run(command, input=table, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["prediction", "decline", "approve"]
