import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

import rulegen
from rulegen import check
from rulegen.analysis.logic_checks import sweep_faults
from rulegen.analysis.prover import search
from rulegen.analysis.simplify import simplify
from rulegen.model.evidence import class_evidence, first_stale, with_evidence
from tests.analysis.worlds import answers, fired, random_rules, rules
from tests.strategies import rule_bases_with_rows


def kinds(findings):
    return [(finding.rule, finding.kind) for finding in findings]


def with_rule(rule_base, index, *replacements):
    before = rule_base.rules
    return replace(rule_base, rules=(*before[:index], *replacements, *before[index + 1 :]))


def test_dead_rules_are_those_that_fire_on_no_row():
    for seed in range(300):
        rule_base = random_rules(seed, most=14)
        firing = set(fired(rule_base))
        dead = [rule.name for index, rule in enumerate(rule_base.rules) if index not in firing]
        found = check(rule_base).findings
        assert [f.rule for f in found if f.kind in ("contradiction", "unreachable")] == dead, seed


def test_each_needless_rule_can_go_alone_and_all_fixes_keep_every_answer():
    for seed in range(300):
        rule_base = random_rules(seed)
        expected = answers(rule_base)
        needless = {f.rule for f in check(rule_base).findings if f.kind == "redundant-rule"}
        for index, rule in enumerate(rule_base.rules):
            if rule.name in needless:
                assert (answers(with_rule(rule_base, index)) == expected).all(), seed
        fixed = check(rule_base, fix=True)
        assert (answers(fixed.rules) == expected).all(), seed
        assert not any(finding.fixable for finding in fixed.findings)


def test_simplifying_leaves_nothing_that_could_go():
    for seed in range(200):
        rule_base = random_rules(seed)
        simple, expected = simplify(rule_base), answers(rule_base)
        assert (answers(simple) == expected).all(), seed
        for index, rule in enumerate(simple.rules):
            tests = rule.conditions
            fewer = [tests[:at] + tests[at + 1 :] for at in range(len(tests)) if len(tests) > 1]
            for others in ([], *([replace(rule, conditions=each)] for each in fewer)):
                assert (answers(with_rule(simple, index, *others)) != expected).any(), seed


def test_simplifying_counted_rules_leaves_each_row_with_its_rule_and_the_counts_current():
    for seed in range(100):
        plain = random_rules(seed)
        counted = with_evidence(plain, class_evidence([[1, 2]] * len(plain.all_rules)))
        simple = simplify(counted)
        before, after = (np.array([r.name for r in b.all_rules])[fired(b)] for b in (plain, simple))
        assert (before == after).all()
        assert first_stale(simple) is None


@given(rule_bases_with_rows())
def test_fixing_any_rule_base_keeps_answers_reasons_pins_and_comments(case):
    rule_base, rows = case
    fixed = rulegen.parse(str(check(rule_base, fix=True).rules))
    before, after = rulegen.explain(rule_base, rows), rulegen.explain(fixed, rows)
    for column in ("prediction", "reason"):
        assert list(map(str, before[column])) == list(map(str, after[column]))
    pinned = [
        [replace(rule, evidence=None) for rule in each.rules if rule.pinned]
        for each in (rule_base, fixed)
    ]
    assert pinned[0] == pinned[1]
    for rule in rule_base.rules:
        assert all(
            text in str(fixed) for text in (*rule.comments.above, rule.comments.beside or "")
        )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            'IF x > 5 AND y > 0 AND x < 3 THEN "a"',
            "R1 can never fire: no row has x > 5 AND x < 3",
        ),
        (
            'IF x + y > 1 AND x IS MISSING THEN "a"',
            "R1 can never fire: no row has x + y > 1 AND x IS MISSING",
        ),
        (
            'IF x > 5 THEN "a" IF c = "p" THEN "b" IF x <= 5 THEN "c" IF x < 9 THEN "d"',
            "R4 can never fire: R1 and R3 together take all its rows",
        ),
        (
            'IF x > 5 THEN "a" IF x > 3 THEN "a"',
            "R1 can go: its rows would get the same outcome further down",
        ),
        ('IF x > 5 AND x > 3 THEN "a"', "R1 does not need x > 3: its other conditions imply it"),
        (
            'IF x > 5 THEN "a" IF x <= 5 AND x > 1 THEN "b"',
            "R2 does not need x <= 5: earlier rules take every row that fails it",
        ),
        (
            'IF c = "mortgage" THEN "a" IF c = "morgage" THEN "b"',
            'R2 tests c for "morgage", which looks like "mortgage"',
        ),
        (
            'IF c IN ("", "p") THEN "a"',
            'R1 tests c for "", which counts as missing; use IS MISSING',
        ),
        (
            'IF x > 1 THEN "approve" IF y > 1 THEN "aprove"',
            'R2 gives "aprove", which looks like "approve"',
        ),
    ],
)
def test_each_fault_is_put_in_words(body, message):
    assert [finding.message for finding in check(rules(f'{body} ELSE "z"')).findings] == [message]


@pytest.mark.parametrize(
    "body",
    [
        'IF x > 5 THEN "a" BECAUSE "high" IF x > 3 THEN "a" ELSE "b"',
        'IF x <= 5 THEN "a" IF 5 < x <= 9 THEN "b" ELSE "c"',
        'PINNED IF x > 5 THEN "a" ELSE "a"',
        'IF c IN ("rent", "Rent") THEN "a" IF c = "grade A" THEN "b" ELSE "d"',
        'IF c = "grade A" THEN "b" IF c = "grade B" THEN "c" ELSE "d"',
        'IF c = "male" THEN "a" IF c = "female" THEN "b" ELSE "c"',
        "IF x IS MISSING THEN 0.5 IF x IS NOT MISSING AND y > 1 THEN 2 * x ELSE 1.5",
        'IF x > 1 THEN "a" IF (x <= 1 OR x IS MISSING) THEN "b" ELSE "c"',
    ],
)
def test_what_people_write_on_purpose_passes_and_is_left_alone(body):
    result = check(rules(body), fix=True)
    assert (result.findings, result.fixes, result.rules) == ((), (), rules(body))


def test_a_rule_that_only_refines_probabilities_is_a_note():
    tiers = rulegen.refit(rules('IF x > 1 THEN "a" ELSE "a"'), {"x": [0, 2], "t": ["a", "b"]})
    result = check(tiers, fix=True)
    assert (result.passed, result.rules) == (True, tiers)
    assert ("R1", "redundant-rule") in kinds(result.notes)


def test_notes_say_what_falls_to_else_when_an_input_is_missing():
    body = 'IF x > 1 AND y > 1 THEN "a" IF x < 0 AND (c = "p" OR c IS MISSING) THEN "c" ELSE "b"'
    assert [note.message for note in check(rules(body)).notes] == [
        'if x is missing, every row falls to ELSE "b"',
        'if y is missing, R1 cannot match; rows may fall to ELSE "b"',
    ]


def test_the_notes_on_missing_inputs_are_folded():
    inputs = " ".join(f"INPUT x{n} NUMBER" for n in range(33))
    body = " ".join(f'IF x{n} > 1 THEN "a"' for n in range(33))
    (note,) = check(rules(f'{body} ELSE "b"', inputs)).notes
    assert "x10 or 22 more is missing, some rules cannot match" in note.message


def test_the_text_counts_the_notes_of_a_kind_past_the_first_thirty():
    body = " ".join(f'PINNED IF x = {n} THEN "a"' for n in range(33))
    result = check(rules(f'{body} ELSE "a"', "INPUT x NUMBER"))
    assert len(result.to_json()["notes"]) == 34
    assert str(result).splitlines()[31:] == ["note: the JSON has 3 more notes", "No findings."]


def test_a_risk_tier_is_never_said_to_be_needless():
    text = 'PREDICT t CLASSES ("a", "b") POSITIVE "b" INPUT x NUMBER INPUT y NUMBER '
    edited = rulegen.parse(text + 'IF x > 5 AND y > 1 THEN "a" IF x > 1 THEN "a" ELSE "a"')
    counted = rulegen.refit(edited, {"x": [0, 2, 9], "y": [2, 2, 2], "t": ["a", "a", "b"]})
    for tiers in (edited, counted):
        result = check(tiers, fix=True)
        assert result.rules == tiers
        assert "redundant" not in str(result)


def test_a_pinned_knock_out_may_disagree_with_the_data():
    table = {"x": list(range(100)), "t": ["b"] * 99 + ["a"]}
    result = check(rules('PINNED IF x > 50 THEN "a" ELSE "b"'), table)
    assert result.passed
    assert ("R1", "contradicted") in kinds(result.notes)


def test_the_search_takes_a_few_steps_for_each_rule_of_a_price_list():
    body = " ".join(
        f'IF c = "s{n}" AND x > 0.{n * 37 % 997} THEN "{"ab"[n % 2]}"' for n in range(400)
    )
    found = sweep_faults(rules(f'{body} ELSE "z"')).space.search
    assert search.Search(found.every, found.boxes).steps_left - found.steps_left < 20 * 400


def test_what_cannot_be_decided_is_said_and_not_fixed(monkeypatch):
    impossible = rules('IF x + y > 3 AND x + 2 * y < 3 AND y > 0 THEN "a" ELSE "b"')
    assert ("R1", "undecided") in kinds(check(impossible).notes)
    monkeypatch.setattr(search, "MAX_STEPS", 0)
    monkeypatch.setattr(search, "EXTRA_STEPS_PER_RULE", 0)
    result = check(rules('IF x > 1 THEN "a" IF x > 2 THEN "b" ELSE "c"'), fix=True)
    assert not result.fixes
    assert ("R1", "undecided") in kinds(result.notes)


def test_a_category_is_held_to_the_input_s_list_or_to_the_data():
    body = 'IF c = "rnt" THEN "a" ELSE "b"'
    listed = check(rules(body, 'INPUT c CATEGORY ("own", "rent")'))
    assert "not a known category; did you mean 'rent'?" in listed.findings[0].message
    seen = check(rules(body), {"c": ["rent"] * 2, "t": ["b"] * 2}, min_rows=0)
    assert "not in the data; did you mean 'rent'?" in seen.findings[0].message


def test_data_shows_rules_with_little_support_and_outcomes_that_it_contradicts():
    body = 'IF x > 997 THEN "a" IF x > 900 THEN "b" IF x < 9 THEN "c" IF x > 500 THEN "a" ELSE "b"'
    table = {"x": list(range(1000)), "t": ["a" if x > 500 else "b" for x in range(1000)]}
    assert kinds(check(rules(body), table).findings) == [
        ("R1", "little-support"),
        ("R2", "contradicted"),
    ]
    assert kinds(check(rules(body), table, min_rows=2).findings) == [("R2", "contradicted")]


def test_data_contradicts_a_biased_estimate():
    table = {"x": list(range(100)), "t": [2.0 * x + x % 3 for x in range(100)]}
    found = check(rules("IF x > 49 THEN 1 + 2 * x ELSE 150.5"), table).findings
    assert [f.message for f in found] == ["ELSE is 100.5 too high on average over its 50 rows"]


FAULTY = """\
PREDICT t
INPUT x NUMBER
INPUT c CATEGORY ("own", "rent")

R1: IF x > 1 AND x > 0 THEN "a"  # Agreed in May
# Asked for by audit
R2: IF x > 2 THEN "b"
PINNED R3: IF x > 3 THEN "b"
ELSE "c"
"""


def test_the_command_gives_file_and_line_and_fixes_in_place(run, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(FAULTY)
    result = run("check", path)
    assert result.exit_code == 1
    assert f"{path}:7: R2 can never fire: R1 takes all its rows [unreachable]" in result.stdout
    found = json.loads(run("check", path, "--fix", "--json").stdout)
    text = path.read_text()
    assert all(kept in text for kept in ("Agreed in May", "Asked for by audit", "PINNED R3"))
    assert [len(found[part]) for part in ("fixes", "findings")] == [2, 1]
    assert "R3" in text.splitlines()[found["findings"][0]["line"] - 1]


def test_a_clean_file_passes_and_is_not_rewritten(run, tmp_path):
    text = 'predict t input x number if x > 1 then "a" else "b"'
    paths = [tmp_path / "a.rules", tmp_path / "b.rules"]
    for path in paths:
        path.write_text(text)
    assert run("check", *paths, "--fix").exit_code == 0
    assert paths[0].read_text() == text
    (tmp_path / "rows.csv").write_text("x,t\n0,b\n")
    assert "R1 takes 0 rows of 1" in run("check", paths[0], tmp_path / "rows.csv").stdout


def test_an_undeclared_input_is_a_finding_and_bad_syntax_an_error(run, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text("PREDICT t\nINPUT income NUMBER\nIF incom > 1 THEN 1\nIF z > 1 THEN 2\nELSE 3")
    result = run("check", path)
    assert result.exit_code == 1
    assert f"{path}:4: 'z' is not a declared INPUT" in result.stdout
    assert f"{path}:3: 'incom' is not a declared INPUT; did you mean 'income'?" in result.stdout
    assert check(path).findings[0].kind == "unknown-input"
    path.write_text("PREDICT t IF")
    assert run("check", path).exit_code == 2


def test_imported_sql_is_checked_but_never_rewritten(run, tmp_path):
    path, text = tmp_path / "a.sql", "CASE WHEN x > 1 THEN 'a'\nWHEN x > 2 THEN 'b' END"
    path.write_text(text)
    assert f"{path}:2: R2 can never fire" in run("check", path, "--dialect", "duckdb").stdout
    assert run("check", path, "--dialect", "duckdb", "--fix").exit_code == 2
    mended = tmp_path / "a.rules"
    assert run("check", path, "--dialect", "duckdb", "--fix", "-o", mended).exit_code == 0
    assert (path.read_text(), len(rulegen.load(mended).rules)) == (text, 1)


def test_check_and_diff_without_data_load_no_array_library(tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(FAULTY)
    script = (
        "import sys, rulegen, rulegen.cli.check, rulegen.cli.diff;"
        "rulegen.check(sys.argv[1]); rulegen.diff(sys.argv[1], sys.argv[1]);"
        "print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "False\n"
