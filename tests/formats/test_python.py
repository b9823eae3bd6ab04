"""The emitted module: called, run as a script, and edited by hand."""

import ast
import csv
import runpy
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.formats import emit, load, parse, save
from rulegen.formats.dsl import rule_text
from rulegen.formats.parsing import ParseError
from rulegen.model.evidence import class_evidence, first_stale, with_evidence
from tests.backends import python_module

RULES = with_evidence(
    parse("""
        PREDICT risk
        INPUT job CATEGORY MISSING ("?")
        INPUT age NUMBER
        INPUT score NUMBER MISSING (-999, "unknown")
        R1: IF job IN ("clerk", "a, b") AND age <= 30 THEN "good" BECAUSE "Young, and in work"
        R2: IF (score < 600 OR score IS MISSING) AND job != "chef" THEN "bad"
        ELSE "good"
    """),
    class_evidence([[9, 1], [2, 6], [5, 5]]),
)
CODE = emit(RULES, "python")
ROW = {"job": "clerk", "age": 30, "score": 700}
EVERYTHING = load(Path(__file__).parent / "format-1.rules")


def edited(old, new, code=CODE):
    assert old in code
    return code.replace(old, new, 1)


def run_script(folder, table, *options, code=CODE):
    (folder / "rules.py").write_text(code, encoding="utf-8")
    (folder / "rows.csv").write_bytes(table.encode())
    command = [sys.executable, "-I", "-S", "rules.py", "rows.csv", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_rule_its_reason_and_its_probabilities():
    module = python_module(RULES)
    assert module["decide"](ROW) == ("R1", "good")
    assert (module["fired_rule"](ROW), module["reason"](ROW)) == ("R1", "Young, and in work")
    assert module["reason"](ROW | {"age": 31}) is None
    assert tuple(module["predict_proba"](ROW).values()) == RULES.rules[0].evidence.probabilities


def test_only_the_standard_library_is_imported():
    nodes = list(ast.walk(ast.parse(emit(EVERYTHING, "python"))))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {node.names[0].name for node in nodes if isinstance(node, ast.Import)}
    assert {name.split(".")[0] for name in imported} <= sys.stdlib_module_names


EAST = timezone(timedelta(hours=2))
GAPS = [None, float("nan"), np.float32("nan"), pd.NA, pd.NaT, Decimal("NaN"), ""]


@pytest.mark.parametrize(
    ("kind", "value", "spellings"),
    [
        ("NUMBER", "7", [7, 7.0, "7", " 7.0 ", Decimal(7), np.int8(7), np.float32(7)]),
        ("NUMBER", "9007199254740992", [2**53 + 1]),
        ("CATEGORY", '"7"', ["7", 7, 7.0, np.int64(7), np.str_("7"), Decimal("7.00")]),
        ("CATEGORY", '"9007199254740993"', [2**53 + 1, Decimal("9007199254740993.0")]),
        ("CATEGORY", '"0"', [-0.0]),
        ("CATEGORY", '"true"', [True, np.True_]),
        ("BOOLEAN", "TRUE", [True, np.True_, 1, 1.0, "1", "True", " TRUE"]),
        (
            "DATE",
            "2026-01-31",
            [date(2026, 1, 31), "2026-01-31", datetime(2026, 2, 1, 1, tzinfo=EAST)],
        ),
        (
            "TIMESTAMP",
            "2026-01-31 10:00",
            [
                *(
                    "2026-01-31T10:00:00Z",
                    "2026-01-31 12:00+02:00",
                    pd.Timestamp("2026-01-31 10:00"),
                ),
                *(datetime(2026, 1, 31, 10, tzinfo=UTC), np.datetime64("2026-01-31T10:00:00")),
            ],
        ),
    ],
)
def test_raw_values_are_read_as_the_library_reads_them(kind, value, spellings):
    rule_base = parse(
        f"PREDICT y INPUT x {kind} IF x = {value} THEN 1 IF x IS MISSING THEN 2 ELSE 3"
    )
    predict = python_module(rule_base)["predict"]
    words = [] if kind == "CATEGORY" else ["?", "NA", "n/a", "NaN", "null"]
    for expected, values in ((1, spellings), (2, GAPS + words)):
        for raw in values:
            library = rulegen.predict(rule_base, [{"x": raw}]).tolist()
            assert [predict({"x": raw})] == library == [expected], raw


@pytest.mark.parametrize("kind", ["NUMBER", "BOOLEAN", "DATE", "TIMESTAMP"])
def test_stray_text_is_an_error_that_names_the_column(kind):
    rule_base = parse(f"PREDICT y INPUT x {kind} IF x IS MISSING THEN 1 ELSE 0")
    with pytest.raises(ValueError, match="column 'x' holds 'soon'"):
        python_module(rule_base)["predict"]({"x": "soon"})


@pytest.mark.parametrize(
    "table",
    [
        'id, job, age, score\n1, clerk, 30, 700\n2, ?, NA, 1\n3, "a, b", 2, ?\n4, x, , unknown\n\n',
        "\ufeffScore,AGE,Job,note\r\n-999,50,cook,\r\n,,,\r\n600.0,?,clerk ,\r\n599,1e1,NA,x",
        "job,age,score\nclerk,1,1\n,,\n\ncook,1,N/A\n",
        "id,job,age,score\n1,clerk,1,1\n,,,\n\n , ,,\n2,cook,1,N/A\n,,,\n",
    ],
)
def test_the_script_gives_the_answers_of_the_library(table, tmp_path):
    result = run_script(tmp_path, table)
    expected = rulegen.predict(RULES, tmp_path / "rows.csv").tolist()
    assert result.stdout.split() == ["prediction", *expected]
    assert {"good", "bad"} <= set(expected)


def test_the_script_keeps_spaces_that_a_rule_names(tmp_path):
    rule_base = parse('PREDICT y INPUT c CATEGORY IF c = "a " THEN 1 IF c = "a" THEN 2 ELSE 3')
    result = run_script(tmp_path, "c\na \na  \n\na\n", code=emit(rule_base, "python"))
    assert result.stdout.split()[1:] == ["1", "2", "3", "2"]
    assert rulegen.predict(rule_base, tmp_path / "rows.csv").tolist() == [1, 2, 3, 2]


@pytest.mark.parametrize(("old", "options"), [("good", ()), ("Young, and in work", ("--explain",))])
def test_the_script_writes_a_formula_only_when_told_to(old, options, tmp_path):
    table, code = "job,age,score\nclerk,1,1\n", CODE.replace(old, "=SUM(A:A)")
    refused = run_script(tmp_path, table, *options, code=code)
    assert (refused.returncode, "=SUM" in refused.stdout) == (2, False)
    assert "--formulas keep" in refused.stderr
    assert "=SUM" in run_script(tmp_path, table, *options, "--formulas", "keep", code=code).stdout


def test_an_empty_cell_is_missing_though_blanks_are_kept(tmp_path):
    rule_base = parse("PREDICT y INPUT c CATEGORY KEEP BLANK IF c IS MISSING THEN 1 ELSE 2")
    result = run_script(tmp_path, 'id,c\n1,\n2,""\n3, \n4,a\n', code=emit(rule_base, "python"))
    assert result.stdout.split()[1:] == ["1", "1", "1", "2"]
    assert rulegen.predict(rule_base, tmp_path / "rows.csv").tolist() == [1, 1, 1, 2]


def test_the_script_explains(tmp_path):
    result = run_script(tmp_path, "job;age;score\nclerk;1;1\n", "--explain", "--delimiter", ";")
    assert list(csv.DictReader(result.stdout.splitlines())) == [
        {"prediction": "good", "rule": "R1", "reason": "Young, and in work"}
    ]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("job,age\n", "no column is named 'score'"),
        ("job;age;score\n", "--delimiter"),
        ("job,age,age,score\n", "more than one column is named 'age'"),
        ("job,age,score\na,1\n", "line 2: 2 fields"),
        ("job,age,score\na,old,1\n", "column 'age' holds 'old'"),
    ],
)
def test_the_script_refuses_a_bad_file_in_one_line(table, words, tmp_path):
    result = run_script(tmp_path, table)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert words in result.stderr


@pytest.mark.parametrize(
    ("old", "new", "first_rule"),
    [
        ("age <= 30.0", "18 <= age < 25", 'job IN ("clerk", "a, b") AND 18 <= age < 25'),
        ('in {"clerk", "a, b"} and age <= 30.0', "!= 'x'", '(job != "x" OR job IS MISSING)'),
        (
            'job in {"clerk", "a, b"} and age <= 30.0',
            "job in ['x', None]",
            '(job = "x" OR job IS MISSING)',
        ),
        ('job in {"clerk", "a, b"} and age <= 30.0', "age > 2 * score", "age - 2 * score > 0"),
    ],
)
def test_an_edit_to_a_rule_is_honoured(old, new, first_rule):
    code = edited(old, new)
    reread = parse(code, "python")
    assert rule_text(reread.rules[0]) == f'R1: IF {first_rule} THEN "good"'
    assert first_stale(reread) == 0
    module = {"__name__": "edited"}
    exec(code, module)
    cells = [(j, a, s) for j in ("x", "clerk", None) for a in (20, None) for s in (1, 700, None)]
    rows = [dict(zip(ROW, row, strict=True)) for row in cells]
    assert [module["predict"](row) for row in rows] == rulegen.predict(reread, rows).tolist()


def test_a_new_input_rule_label_and_comment_are_read_back():
    added = """    debt = _number(row["the debt"], "the debt", missing=(0,))
    # Too much.
    if debt > 9:
        return "R0", "refer"
    if job in"""
    reread = parse(edited("    if job in", added), "python")
    assert rule_text(reread.rules[0]) == 'R0: IF `the debt` > 9 THEN "refer"'
    assert reread.rules[0].comments.above == ("Too much.",)
    assert (reread.inputs[-1].missing, reread.classes[-1]) == ((0.0,), "refer")
    assert reread.rules[1].reason == "Young, and in work"


def test_reformatting_changes_nothing():
    assert parse(ast.unparse(ast.parse(CODE)), "python") == RULES
    assert parse("\ufeff" + CODE.replace("\n", "\r\n"), "python") == RULES


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("return decide(row)[1]", 'return "good"', "only in `decide`"),
        ("def predict(", "decide = print\ndef predict(", "only in `decide`"),
        ("def decide(", "@cache\ndef decide(", "only in `decide`"),
        ('"n/a", ', "", "only in `decide`"),
        ("import zlib\n", "", "removed"),
        ("age <= 30.0", "round(age) <= 30.0", "cannot read this"),
        ("age <= 30.0", "age is None", "isnan"),
        ("age <= 30.0", "agee <= 30.0", "did you mean 'age'"),
        ("age <= 30.0", 'age <= "30"', "takes a number"),
        ("age <= 30.0", "age <= 9007199254740993", "CATEGORY"),
        ("age <= 30.0", "age <= ", "not valid Python"),
        ('{"clerk", "a, b"}', '("clerk")', "cannot read this"),
        ('    return "ELSE"', '        return "ELSE"', "indentation"),
        ('return "R2"', 'return "R1"', "a second rule"),
        ("is float else", "is str and v else", "does not give"),
        ('"format": 1', '"format": 3', "upgrade"),
        ('"rows": 10', '"rows": "many"', "damaged"),
    ],
)
def test_an_edit_that_cannot_be_honoured_is_refused(old, new, words):
    with pytest.raises(ParseError) as caught:
        parse(edited(old, new), "python")
    assert words in caught.value.problem


def test_a_date_compared_without_its_guard_is_refused():
    code = edited("opened is not None and ", "", emit(EVERYTHING, "python"))
    with pytest.raises(ParseError, match="missing date"):
        parse(code, "python")


def test_parsing_runs_nothing(tmp_path):
    marker = tmp_path / "ran"
    call = f"open({str(marker)!r}, 'w')"
    for code in (f"{CODE}\n{call}\n", edited('"format": 1', f'"format": {call}'), call):
        with pytest.raises(ParseError):
            parse(code, "python")
    assert not marker.exists()


def test_a_module_edited_on_disk_refuses_its_probabilities(tmp_path):
    save(RULES, tmp_path / "fresh.py")
    assert runpy.run_path(str(tmp_path / "fresh.py"))["predict_proba"](ROW)["good"] > 0.8
    (tmp_path / "stale.py").write_text(edited("age <= 30.0", "age <= 31.0"))
    stale = runpy.run_path(str(tmp_path / "stale.py"))
    assert stale["predict"](ROW | {"age": 31}) == "good"
    with pytest.raises(ValueError, match="refit"):
        stale["predict_proba"](ROW)
