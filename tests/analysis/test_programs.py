"""`check`, `diff`, `explain` and `consult` on named values, expressions and tests."""

import json
import random
from datetime import date

import pytest

import rulegen
from rulegen import check, consult, diff, explain
from rulegen.analysis.prover import search
from rulegen.analysis.simplify import Sweep
from rulegen.model.evidence import first_stale
from tests.analysis.worlds import rules

INPUTS = (
    """INPUT x NUMBER INPUT y NUMBER INPUT c CATEGORY INPUT k CATEGORY INPUT d DATE INPUT e DATE"""
)
LOANS = """PREDICT decision
INPUT income NUMBER INPUT debt NUMBER INPUT late NUMBER
LET dti = debt / income
LET strain = IF dti > 0.45 THEN "high" ELSE "low"
LET risk = POINTS 100
    arrears: IF late >= 3 THEN +45 BECAUSE "Late payments"
    IF strain = "high" THEN +30
END
IF risk >= 150 THEN "decline"
ELSE "approve"
TEST "strained": income = 30000, debt = 20000, late = 3 EXPECT decision = "decline"
"""
CARD = """PREDICT t CLASSES ("bad", "good") POSITIVE "bad" INPUT x NUMBER
LET s = POINTS 0 ODDS 1 AT 0 DOUBLE EVERY 20 IF x > 1 THEN +10 IF x > 2 THEN +10 END ELSE "good"
"""


def when(test, lets=""):
    return rules(f'{lets} IF {test} THEN "a" ELSE "b"', INPUTS)


def test_a_failed_test_comes_with_its_chain():
    (finding,) = check(rulegen.parse(LOANS.replace("0.45", "0.7"))).findings
    assert finding.message == 'TEST "strained": decision = "approve", not "decline"'
    assert "not strain.1, which needs dti > 0.7" in str(finding)
    assert (finding.line, finding.test) == (11, "strained")


def test_conclusions_that_are_unused_or_never_reached_are_found():
    lets = 'LET spare = x + 1 LET size = IF x > 5 THEN "large" IF x > 6 THEN "huge" ELSE "small"'
    result = check(when('size = "lrage"', lets), fix=True)
    assert [fix.rule for fix in result.fixes] == ["size.2"]
    assert [f.kind for f in result.findings] == ["unused-value", "contradiction", "never-concluded"]
    assert "did you mean 'large'?" in result.findings[-1].message
    assert "unused-conclusion" in [note.kind for note in result.notes]


def test_a_fix_upstream_keeps_the_counts_current():
    program = when('size = "big"', 'LET size = IF x > 5 AND x > 1 THEN "big" ELSE "small"')
    fixed = check(rulegen.refit(program, {"x": [0, 9], "t": ["b", "a"]}), fix=True)
    assert (len(fixed.fixes), first_stale(fixed.rules)) == (1, None)


@pytest.mark.parametrize("edit", [("> 0.45", ">= 0.45"), ("late >= 3", "late > 3"), ("+30", "+29")])
def test_starting_tests_are_added_once_and_catch_an_edit(run, tmp_path, edit):
    path = tmp_path / "a.rules"
    path.write_text(LOANS)
    added = [json.loads(run("check", path, "--add-tests", "--json").stdout) for _ in range(2)]
    assert [(each["passed"], each["tests_added"] > 0) for each in added] == [
        (True, True),
        (True, False),
    ]
    path.write_text(path.read_text().replace(*edit, 1))
    assert "[failed-test]" in run("check", path).stdout


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (("x > y",), ("y < x",), "equivalent"),
        (("x > y", "LET unused = 1"), ("y < x",), "equivalent"),
        (("x >= y OR c = k",), ("k = c OR y <= x",), "equivalent"),
        (("r > 0.4", "LET r = x / y"), ("x / y > 0.4",), "equivalent"),
        (("ABS(x) > 5",), ("x > 5 OR x < -5",), "equivalent"),
        (("DAYS(d, e) > 29",), ("DAYS(d, e) >= 30",), "equivalent"),
        (('c STARTS WITH "ab" AND c CONTAINS "b"',), ('c STARTS WITH "ab"',), "equivalent"),
        (("x / y > 0.4",), ("x / y > 0.41",), "different"),
        (("x / y > 0.4",), ("x > 0.4 * y",), "different"),
        (("DAYS(d, e) > 30",), ("DAYS(d, e) >= 30",), "different"),
        (("d > e",), ("d >= e",), "different"),
        (("c != k",), ("c IS NOT MISSING AND k IS NOT MISSING",), "different"),
        (('c CONTAINS "a" AND c CONTAINS "b"',), ('c CONTAINS "ab"',), "different"),
    ],
)
def test_diff_sees_through_names_and_spellings(old, new, verdict):
    assert diff(when(*old), when(*new)).verdict == verdict


def test_diff_names_an_upstream_edit_and_finds_its_row():
    found = diff(rulegen.parse(LOANS), rulegen.parse(LOANS.replace("0.45", "0.5")))
    assert [(change.kind, change.name) for change in found.changes] == [("changed", "strain.1")]
    row = found.examples[0].row
    assert 0.45 < row["debt"] / row["income"] <= 0.5


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        (
            ("x > 1 THEN +10 IF x > 2 THEN +10", "1 < x <= 2 THEN +10 IF x > 2 THEN +20"),
            "equivalent",
        ),
        (("x > 2 THEN +10", "x > 2 THEN +11"), "different"),
        (("EVERY 20", "EVERY 30"), "different"),
    ],
)
def test_diff_compares_the_risks_of_scorecards(edit, verdict):
    assert diff(rulegen.parse(CARD), rulegen.parse(CARD.replace(*edit))).verdict == verdict


def chain(first, length=30):
    """Each list hands on the one before it by either of two rules, so the paths double."""
    inputs = " ".join(f"INPUT b{n} BOOLEAN" for n in range(length))
    lets = " ".join(
        f'LET v{n + 1} = IF v{n} = "u" AND b{n} THEN "u" IF v{n} = "u" THEN "u" ELSE "v"'
        for n in range(length)
    )
    body = f'LET v0 = IF {first} THEN "u" ELSE "v" {lets} IF v{length} = "u" THEN "a" ELSE "b"'
    return rules(body, f"INPUT x NUMBER {inputs}")


def test_the_steps_do_not_grow_with_the_paths(monkeypatch):
    monkeypatch.setattr(search, "MAX_STEPS", 100_000)
    assert diff(chain("x > 1"), when("x > 1")).equivalent
    assert diff(chain("x > 1"), chain("x > 1 AND x > 0")).equivalent
    assert diff(chain("x > 1"), chain("x >= 1")).examples[0].row["x"] == 1
    doubled = " ".join(f"LET v{n + 1} = v{n} + v{n}" for n in range(200))
    assert check(when("v200 > 1", f"LET v0 = x {doubled}")).passed


def steps_to_check(rule_base, cuts):
    sweep = Sweep(rule_base, lambda cut: True)
    assert (len(sweep.made), sweep.undecided) == (cuts, [])
    given = search.MAX_STEPS + search.EXTRA_STEPS_PER_RULE * len(sweep.space.boxes)
    return given - sweep.space.search.steps_left


def test_checking_a_chain_takes_steps_in_proportion_to_its_length():
    assert steps_to_check(chain("x > 1", 100), 100) < 8 * steps_to_check(chain("x > 1", 20), 20)


def test_checking_values_side_by_side_takes_steps_in_proportion_to_their_number():
    def policy(count):
        chance = random.Random(0)
        lets = " ".join(
            f"LET r{n} = x{a} / (x{b} + {n}) "
            f'LET t{n} = IF x{c} > 1 AND x{d} > 1 THEN "high" ELSE "low"'
            for n in range(count)
            for a, b, c, d in [chance.sample(range(20), 4)]
        )
        body = " ".join(f'IF r{n} > 1 AND t{n} = "high" THEN "k{n}"' for n in range(count))
        inputs = " ".join(f"INPUT x{n} NUMBER" for n in range(20))
        return rules(f'{lets} {body} ELSE "none"', inputs)

    assert steps_to_check(policy(100), 0) < 7 * steps_to_check(policy(20), 0)


@pytest.mark.parametrize("seed", range(3))
def test_an_edit_to_a_long_scorecard_is_shown_at_each_cut_off(monkeypatch, seed):
    def card(edge):
        chance = random.Random(seed)

        def test():
            return f"x{chance.randrange(20)} {chance.choice('<>')} {chance.randint(5, 95)}"

        points = " ".join(
            f"IF {' AND '.join(test() for _ in range(1 + n % 2))} "
            f"THEN {chance.choice([-1, 1]) * chance.randint(1, 20):+}"
            for n in range(200)
        )
        body = f"LET s = POINTS 0 {points} IF x0 > {edge} THEN +3 END"
        inputs = " ".join(f"INPUT x{n} NUMBER" for n in range(20))
        return rules(f'{body} IF s >= 40 THEN "a" IF s >= 10 THEN "b" ELSE "c"', inputs)

    monkeypatch.setattr(search, "MAX_STEPS", 20_000)
    examples = diff(card(50), card(51)).examples
    assert [(each.old_outcome, each.new_outcome) for each in examples] == [("a", "b"), ("b", "c")]


def test_an_edit_to_one_threshold_of_a_scorecard_is_found_in_few_steps(monkeypatch):
    def card(edge):
        points = " ".join(f"IF x{n} > 50 THEN {n % 7 * 3 - 10:+}" for n in range(1, 30))
        body = f"LET s = POINTS 0 {points} IF x0 > {edge} THEN +2 END"
        inputs = " ".join(f"INPUT x{n} NUMBER" for n in range(30))
        return rules(f'{body} IF s >= 40 THEN "a" IF s >= 10 THEN "b" ELSE "c"', inputs)

    monkeypatch.setattr(search, "MAX_STEPS", 20_000)
    examples = diff(card(50), card(51)).examples
    assert [(each.old_outcome, each.new_outcome) for each in examples] == [("a", "b"), ("b", "c")]


def test_explain_shows_the_chain_and_a_change_to_a_raw_input():
    found = explain(rulegen.parse(LOANS), {"income": 40000, "debt": 20000, "late": 9})
    assert [(step.name, step.value) for step in found.chain] == [
        ("dti", 0.5),
        ("strain", "high"),
        ("risk", 175),
    ]
    assert "+45 by risk.arrears: Late payments" in str(found)
    assert found.change.values == {"debt": 18000}


def test_explain_moves_a_date_and_steers_to_a_computed_outcome():
    row = {"d": "2026-01-01", "e": "2026-01-11"}
    change = explain(when("DAYS(d, e) > 30"), row, fixed="d").change
    assert change.values == {"e": date(2026, 2, 1)}
    sizes = rules('LET s = IF x > 9 THEN "big" IF x > 5 THEN "mid" ELSE "small" ELSE s')
    assert explain(sizes, {"x": 0}, towards="big").change.values == {"x": 10}


def test_consult_spares_what_cannot_matter_and_names_what_went_untested():
    assert consult(rulegen.parse(LOANS), {"late": 0}).conclusion.outcome == "approve"
    dialogue = consult(rulegen.parse(LOANS), {"late": 4})
    assert dialogue.why().splitlines()[:2] == [
        "debt is needed for LET dti = debt / income",
        'dti is needed for strain.1: IF dti > 0.45 THEN "high"',
    ]
    dialogue.unknown()
    assert dialogue.conclusion.untested == ("strain.1", "risk.2", "R1")
    assert "risk = 145, from 100 points" in dialogue.how()
