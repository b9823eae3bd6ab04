"""The emitted JavaScript, run in Node.js."""

import json
import os
import subprocess
from datetime import date

import pytest
from hypothesis import given, settings

import rulegen
from rulegen.database import verify_locally
from rulegen.database.node import call_module, find_node
from rulegen.errors import OptionError
from rulegen.formats.dsl import name_text, value_text
from rulegen.model.evidence import first_stale
from rulegen.model.scalar import as_read, score
from tests.backends import python_module
from tests.formats.test_programs import POLICY
from tests.formats.test_python import RULES
from tests.strategies import NAMES, programs_with_rows, rule_bases_with_rows


@pytest.fixture(autouse=True, scope="module")
def node():
    if not find_node():
        give_up = pytest.fail if os.environ.get("RULEGEN_REQUIRE_ALL") else pytest.skip
        give_up("the JavaScript was not run: install Node.js 26")


def called(rule_base, rows, *functions):
    return call_module(rulegen.emit(rule_base, "javascript"), functions, rows)


def evaluated(rule_base, *expressions):
    """The value of each expression beside the module, or the message of its error."""
    calls = "".join(f"() => {each}," for each in expressions)
    code = f"""{rulegen.emit(rule_base, "javascript")}
        const attempt = (call) => {{ try {{ return call(); }} catch (e) {{ return e.message; }} }};
        console.log(JSON.stringify([{calls}].map(attempt)));"""
    command, zone = [find_node(), "--input-type=module"], os.environ | {"TZ": "Asia/Tokyo"}
    return json.loads(subprocess.check_output(command, input=code.encode(), env=zone))


def as_given(value):
    return value_text(value) if isinstance(value, date) else value


@settings(max_examples=100)
@given(programs_with_rows() | rule_bases_with_rows())
def test_the_module_gives_the_answers_of_the_library(pair):
    program, rows = pair
    has_chances = program.classes and (program.scorecard or first_stale(program) is None)
    functions = ["decide", "reason"]
    functions += ["namedValues"] * bool(program.lets) + ["predictProba"] * bool(has_chances)
    found = dict(zip(functions, called(program, rows, *functions), strict=True))
    for at, row in enumerate(rows):
        index, outcome = score(program, row)
        assert found["decide"][at] == [program.all_rules[index].name, as_given(outcome)]
        assert found["reason"][at] == program.all_rules[index].reason
        if program.lets:
            read = as_read(program, row, everything=True)
            assert found["namedValues"][at] == {n: as_given(read[n]) for n in program.lets_by_name}
    if has_chances:
        expected = rulegen.predict_proba(program, rows)
        assert found["predictProba"] == pytest.approx(expected, abs=1e-12, rel=0)


@pytest.mark.parametrize(
    ("kind", "value", "same", "refused"),
    [
        ("NUMBER", "7", ["7", "7n", '" 7.0 "', '"+70e-1"'], ['"0x7"', "[]", "{}", '"7 kg"']),
        ("NUMBER", "0", ["-0", "false", '"0"'], ['"1,5"', "new Date(0)"]),
        ("CATEGORY", '"7"', ['"7"', "7", "7n"], ["2 ** 53 + 2", "{}", "[7]"]),
        ("CATEGORY", '"1e-05"', ["0.00001"], []),
        ("CATEGORY", '"true"', ["true"], []),
        ("BOOLEAN", "FALSE", ["false", "0", '"False"', '"0"'], ['"no"', "2"]),
        (
            "DATE",
            "2026-01-31",
            ['"2026-01-31"', '"2026-02-01T01:00+02:00"', 'new Date("2026-01-31T23:00Z")'],
            ['"2026-02-30"', '"01/31/2026"', "20260131", "new Date(NaN)"],
        ),
        ("DATE", "2026-01-31", ['Temporal.PlainDate.from("2026-01-31")'], []),
        (
            "TIMESTAMP",
            "2026-01-31 10:00:00.5",
            ['"2026-01-31 10:00:00.5"', '"2026-01-31T12:00:00.500+0200"'],
            ['"2026-01-31 25:00"'],
        ),
    ],
)
def test_raw_values_are_read_as_the_library_reads_them(kind, value, same, refused):
    rules = rulegen.parse(
        f"PREDICT y INPUT x {kind} IF x = {value} THEN 1 IF x IS MISSING THEN 2 ELSE 3"
    )
    gaps = ["null", "undefined", "NaN", '""', *['" "', '"?"', '"N/A"'] * (kind != "CATEGORY")]
    found = evaluated(rules, *(f"predict({{x: {each}}})" for each in same + gaps + refused))
    assert found[: len(same + gaps)] == [1] * len(same) + [2] * len(gaps)
    assert all(str(each).startswith('column "x" holds') for each in found[len(same + gaps) :])


@pytest.mark.parametrize(
    ("unit", "cells"),
    [
        ("%", ["9.72%", "0.5 %", 9.72, "\u22123%", 0, None]),
        ("$", ["$3,880.50", "($12)", "-$4", "12", "?"]),
        ("minutes", ["1:30", "2h 1m", "PT90S", "36 Minutes", 5]),
    ],
)
def test_a_unit_is_read_as_in_python(unit, cells):
    rules = rulegen.parse(f'PREDICT y INPUT x NUMBER UNIT "{unit}" ELSE x')
    rows = [{"x": cell} for cell in cells]
    assert called(rules, rows, "predict") == [[*map(python_module(rules)["predict"], rows)]]
    assert "not a number" in evaluated(rules, 'predict({x: "3 kg"})')[0]


def test_decide_can_be_mapped_over_rows():
    rules = rulegen.parse("PREDICT y INPUT x NUMBER INPUT z NUMBER LET aside = z ELSE x")
    assert evaluated(rules, "[{x: 1}, {x: 2}].map(decide)") == [[["ELSE", 1], ["ELSE", 2]]]


def test_verify_runs_the_module_only_where_node_is(monkeypatch):
    found = rulegen.verify(RULES, {"job": ["clerk"], "age": [float("inf")], "score": [None]})
    assert found.passed
    assert [run.rows > 0 for run in found.runs if run.export == "JavaScript"] == [True, True]
    monkeypatch.setattr(verify_locally, "find_node", lambda: None)
    without = rulegen.verify(RULES)
    assert without.passed
    assert "JavaScript" not in [run.export for run in without.runs]


@pytest.mark.parametrize(
    "text",
    [
        "INPUT d DATE IF d > 2026-01-31 THEN d ELSE NULL",
        "INPUT t TIMESTAMP ELSE FILL(t, 2026-01-31 10:00:00.25)",
        'INPUT x NUMBER UNIT "%" IF x > 0.5 THEN x * 1e300 * 1e300 ELSE x * 1e20',
        """CLASSES (0, 1) POSITIVE 1 INPUT x NUMBER
           LET s = POINTS 7 ODDS 0.3 AT 0 DOUBLE EVERY 3 IF x > 1 THEN -90 END ELSE "go" """,
    ],
)
def test_verify_compares_outcomes_of_every_kind_and_risks(text):
    last = rulegen.verify(rulegen.parse(f"PREDICT y {text}")).runs[-1]
    assert (last.export, last.differences) == ("JavaScript", ())


def test_a_bare_fraction_is_no_percentage():
    rules = rulegen.parse('PREDICT y INPUT x NUMBER UNIT "%" ELSE x')
    assert "% sign" in evaluated(rules, "predict({x: 0.25})")[0]


def test_any_name_is_a_column_and_an_absent_one_an_error():
    names = [*NAMES, "__proto__", "constructor", "NaN", "Math", "fill", "readNumber", "await"]
    lines = [f"INPUT {name_text(name)} NUMBER" for name in names]
    lines += [f"IF FILL({name_text(name)}, 0) > 0 THEN {at}" for at, name in enumerate(names)]
    rules = rulegen.parse(f"PREDICT y {' '.join(lines)} ELSE -1")
    rows = [{name: float(name == lit) for name in names} for lit in names]
    assert called(rules, rows, "predict") == [list(range(len(names)))]
    rules = rulegen.parse(
        "PREDICT y INPUT toString CATEGORY LET __proto__ = toString ELSE __proto__"
    )
    calls = ["predict({})", 'predict(new Map([["toString", "a"]]))', 'namedValues({toString: "b"})']
    assert evaluated(rules, *calls) == ['the row has no column "toString"', "a", {"__proto__": "b"}]


def test_users_text_stays_text():
    text = "*/ \\u2028 ${x} `"
    rules = rulegen.parse(f"""PREDICT `a\\u2028throw 1` INPUT x CATEGORY
        IF x = "{text}" THEN "{text}" BECAUSE "{text}"  # \u200b */ \\u
        ELSE "b" """)
    given = rules.rules[0].reason
    assert called(rules, [{"x": given}], "predict", "reason") == [[given], [given]]


def test_probabilities_need_fresh_counts():
    row = '{job: "clerk", age: 30, score: 700}'
    shares = dict(zip(RULES.classes, RULES.rules[0].evidence.probabilities, strict=True))
    assert evaluated(RULES, f"Object.fromEntries(predictProba({row}))") == [shares]
    stale = rulegen.parse(rulegen.emit(RULES).replace("age <= 30", "age <= 31"))
    assert "refit" in evaluated(stale, f"predictProba({row})")[0]


def test_a_named_list_of_5000_rules_runs():
    lines = " ".join(f"IF x < {n} THEN {n}" for n in range(5000))
    program = rulegen.parse(f"PREDICT y INPUT x NUMBER LET band = {lines} ELSE NULL ELSE band")
    assert called(program, [{"x": 4998}, {"x": 4999}], "predict") == [[4999, None]]


def test_a_module_replaces_only_its_like(tmp_path):
    path = tmp_path / "policy.mjs"
    rulegen.save(RULES, path)
    rulegen.save(rulegen.parse(POLICY), path)
    assert "namedValues" in path.read_text()
    assert "readDate" not in path.read_text()
    path.write_text("export const mine = 1;\n")
    with pytest.raises(OptionError, match="force=True"):
        rulegen.save(RULES, path)
