"""The emitted DMN, held to the standard's schema and run on dmn-moddle and feelin."""

import json
import math
import os
import subprocess
from datetime import date, datetime
from pathlib import Path

import pytest
from hypothesis import assume, given, settings
from lxml import etree

import rulegen
from rulegen.database.node import find_node
from rulegen.errors import RuleError
from rulegen.formats.dmn.printer import literal
from rulegen.model.scalar import as_read, score
from tests.formats.test_programs import POLICY
from tests.strategies import programs_with_rows, rule_bases_with_rows

FOLDER = Path(__file__).parent / "dmn"
SCHEMA = FOLDER / "node_modules/dmn-moddle/resources/dmn/xsd/DMN13.xsd"


@pytest.fixture(scope="module")
def decide():
    """For each row, the value of each decision in the document's order."""
    if not (find_node() and SCHEMA.exists()):
        give_up = pytest.fail if os.environ.get("RULEGEN_REQUIRE_ALL") else pytest.skip
        give_up("the DMN was not run: install Node.js 26, and run `make dmn-engine`")
    schema = etree.XMLSchema(etree.parse(SCHEMA))
    command, pipe = [find_node(), FOLDER / "run.js"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, encoding="utf-8") as engine:

        def run(rule_base, rows):
            xml = rulegen.emit(rule_base, "dmn")
            schema.assertValid(etree.fromstring(xml.encode()))
            cells = [{name: literal(value) for name, value in row.items()} for row in rows]
            print(json.dumps({"xml": xml, "rows": cells}), file=engine.stdin, flush=True)
            return json.loads(engine.stdout.readline(), parse_int=float)

        yield run


def is_in_feel(value):
    """FEEL has no NaN or infinity, and its engines keep milliseconds."""
    if isinstance(value, datetime):
        return not value.microsecond % 1000
    return not isinstance(value, float) or (math.isfinite(value) and abs(value) < 1e30)


def as_library(value, like):
    if isinstance(like, datetime) and value:
        return datetime.fromisoformat(value.partition("[")[0]).replace(tzinfo=None)
    return date.fromisoformat(value) if isinstance(like, date) and value else value


@settings(max_examples=150)
@given(pair=programs_with_rows(more_numbers=()) | rule_bases_with_rows())
def test_the_decisions_give_the_answers_of_the_library(decide, pair):
    program, rows = pair
    assume(".250001" not in str(program) and "e308" not in str(program))
    rows = [{name: v if is_in_feel(v) else None for name, v in row.items()} for row in rows]
    for row, decisions in zip(rows, decide(program, rows), strict=True):
        read, (index, outcome) = as_read(program, row, everything=True), score(program, row)
        values, result = decisions[: len(program.lets)], decisions[len(program.lets)]
        for name, value in zip(program.lets_by_name, values, strict=True):
            assert as_library(value, read[name]) == read[name]
        assert as_library(result["outcome"], outcome) == outcome
        rule = program.all_rules[index]
        assert (result["rule"], result.get("reason") or "") == (rule.name, rule.reason or "")


@pytest.mark.parametrize("options", [{"style": "points"}, {"objective": "risk"}])
def test_learned_rules_give_the_chance_of_the_positive_class(decide, examples, options):
    rules = rulegen.learn(examples / "loans.csv", "decision", positive="decline", **options)
    sound = {"income": 7e4, "debt_ratio": 0.2, "score": 700.0, "late_payments": 0.0}
    sound |= {"housing": "rent", "purpose": "holiday", "region": "east", "applied": None}
    rows = [sound, sound | {"score": None}, sound | {"late_payments": 4.0}, dict.fromkeys(sound)]
    last = [decisions[-1] for decisions in decide(rules, rows)]
    chances = last if rules.scorecard else [each["probability_decline"] for each in last]
    assert chances == pytest.approx(rulegen.predict_proba(rules, rows)[:, 1], abs=1e-12, rel=0)


def test_a_very_wide_table_has_one_column_for_its_rarer_tests(decide):
    tests = (
        f'(x > {n} OR job = "j{n}") AND job NOT IN ("a", "b") AND x * {n + 2} != 0'
        for n in range(120)
    )
    lines = "".join(f"IF {test} THEN {n}\n" for n, test in reversed([*enumerate(tests)]))
    rules = rulegen.parse(f"PREDICT y INPUT x NUMBER INPUT job CATEGORY\n{lines}ELSE -1")
    assert rulegen.emit(rules, "dmn").count("<input ") == 21
    rows = [{"x": x, "job": job} for x in (None, 0.0, 50.5) for job in (None, "a", "j70", "z")]
    assert [each[-1]["outcome"] for each in decide(rules, rows)] == [
        score(rules, row)[1] for row in rows
    ]


def test_tests_are_cells_and_points_add_up():
    xml = etree.fromstring(rulegen.emit(rulegen.parse(POLICY), "dmn").encode())
    policies = [table.get("hitPolicy") for table in xml.iter("{*}decisionTable")]
    assert policies == ["FIRST", "COLLECT", "FIRST"]
    cells = {cell.findtext("{*}text") for cell in xml.iter("{*}inputEntry")}
    assert {"> 0.45", ">= 3", '"high"', 'not(null, "own")', "-"} <= cells


def test_a_time_finer_than_engines_keep_is_refused():
    text = 'PREDICT y INPUT t TIMESTAMP IF t > 2026-01-02 12:30:00.000001 THEN "a" ELSE "b"'
    with pytest.raises(RuleError, match="milliseconds"):
        rulegen.emit(rulegen.parse(text), "dmn")
