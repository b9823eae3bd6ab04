"""The report is true of each kind of rule file, and says what a reviewer must not miss."""

import re
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings

import rulegen
from rulegen.render.report.chain import chain
from tests.report.samples import ACTIONS, CHAINED, SCORECARD, TIERS, applicants, counted, words_of
from tests.strategies import programs, programs_with_rows

MARCH = applicants(seed=1)


def test_tiers_show_their_falling_risk():
    rules = counted(TIERS)
    page, found = rulegen.report(rules, MARCH), rulegen.evaluate(rules, MARCH)
    risks = [each.risk for each in found.rules]
    assert risks == sorted(risks, reverse=True)
    for at, rule in enumerate(found.rules):
        assert f"rows {rule.risk:.1%} " in words_of(page, f"rule-{at}")
        assert words_of(page, f"rule-{at}").endswith(f"{rule.lift:.2f}")
    assert "Precision" not in words_of(page, "rules")
    assert 'predict the risk that loan is "bad"' in words_of(page, "summary")
    assert "Findings 0 no fault, drift or data warning" in words_of(page, "summary")


def test_another_positive_class_turns_the_stored_risks_round_too():
    page = rulegen.report(counted(TIERS), MARCH, positive="good")
    stored = rulegen.evaluate(counted(TIERS), applicants(), positive="good").rules[0].risk
    assert f"in the file {stored:.1%}" in words_of(page, "rule-0")


def test_actions_have_a_risk_and_no_accuracy():
    rules = counted(ACTIONS)
    page, refer = rulegen.report(rules, MARCH), rulegen.evaluate(rules, MARCH).outcomes[1]
    assert re.search(rf'"refer" {refer.rows} .* {refer.risk:.1%}', words_of(page, "risk"))
    assert '; "decline" takes ' in words_of(page, "lead")
    assert "Accuracy" not in words_of(page, "summary") and 'id="errors"' not in page


def test_a_scorecard_is_ranked_by_its_scores_and_never_by_the_counts_of_its_cut_off():
    rules = counted(SCORECARD)
    page, found = rulegen.report(rules, MARCH), rulegen.evaluate(rules, MARCH)
    assert f"AUC {found.auc:.3f}" in words_of(page, "summary")
    assert f"-100 {np.mean(MARCH['late'] >= 4):.1%}" in words_of(page, "rule-0-0")
    assert f"{found.bands[0].low} {found.bands[0].rows}" in words_of(page, "risk")
    assert "AUC" not in words_of(rulegen.report(rules), "summary")


def test_the_summary_counts_drift_and_data_warnings():
    jobs = np.where(MARCH["job"] == "partime", "part-time", MARCH["job"]).tolist()
    page = rulegen.report(counted(TIERS), MARCH | {"job": ["ann@example.org", *jobs[1:]]})
    assert re.search(r"\d drift warnings, 1 data warning", words_of(page, "summary"))
    assert '"part-time"; no row has "partime"' in words_of(page, "findings")
    assert "R2: the coverage is 0.0% in this table" in words_of(page, "findings")
    assert "ann@example.org" not in page


def test_a_warning_of_the_reader_is_on_the_page_and_logged_once(tmp_path, caplog):
    path = tmp_path / "march.csv"
    path.write_text("age,late,job,loan\n20,5,clerk,bad\n40,0,clerk,good\nSource: the bank\n")
    page = rulegen.report(counted(TIERS), path, earlier=counted(TIERS))
    assert "march.csv: passed over the footer" in words_of(page, "findings")
    assert str(tmp_path) not in page
    assert caplog.text.count("passed over the footer") == 1


def test_the_first_sentence_has_the_target_the_classes_and_a_baseline():
    rules = rulegen.parse('PREDICT y INPUT x NUMBER IF x > 0 THEN "a" ELSE "b"')
    page = rulegen.report(rules, {"x": [1, 1, 0, 0], "y": ["a", "b", "b", "b"]}, title="March")
    assert (
        'predict y: "a" or "b". They are right on 75.0% of 4 rows, '
        'against 75.0% for always answering "b".'
    ) in words_of(page, "summary")
    rules = rulegen.parse("PREDICT y NUMBER INPUT x NUMBER IF x > 0 THEN 8 ELSE 0")
    rows = {"x": [1, 1, 0, 0], "y": [11, 5, 3, -3]}
    for page in (rulegen.report(rules, rows), rulegen.report(rulegen.refit(rules, rows))):
        assert "error is 3, against 5 for always answering the mean, 4." in words_of(page, "lead")


@pytest.mark.parametrize("text", [TIERS, ACTIONS, SCORECARD, CHAINED])
def test_rows_without_a_target_give_rates_by_group(text):
    rules, rows = counted(text), {name: MARCH[name] for name in ("age", "late", "job")}
    page = rulegen.report(rules, rows, by="age", bands="30", examples=1)
    young = rulegen.evaluate(rules, rows, by="age", bands="30", unlabelled=True).groups[0]
    assert f"under 30 {young.outcomes[0].rows} {young.outcomes[0].rate:.1%}" in words_of(
        page, "groups"
    )
    assert "do not give the actual loan" in words_of(page, "summary")
    assert " in the file" in words_of(page, "rules") and 'id="errors"' not in page


def test_the_command_shows_what_changed_since_an_earlier_file(tmp_path, run):
    text = 'PREDICT y INPUT x NUMBER IF x > {} THEN "a" ELSE "b"'
    files = {"new.rules": text.format(1), "signed.rules": text.format(3)}
    for name, content in (files | {"rows.csv": "x,y\n0,b\n2,a\n3,a\n4,a\n"}).items():
        (tmp_path / name).write_text(content)
    new, signed, rows = (tmp_path / name for name in (*files, "rows.csv"))
    changes = words_of(run("report", new, rows, "--earlier", signed).stdout, "changes")
    assert "since signed.rules" in changes and "x > 3" in changes and "x > 1" in changes
    assert '"b" → "a" 2 2 "a"' in changes and "from 50.0% to 100.0%" in changes
    assert run("report", new, "--earlier", signed, "-o", signed).exit_code == 2


def test_a_chained_file_shows_its_values_its_tests_and_a_picture():
    page = rulegen.report(rulegen.parse(CHAINED), MARCH, examples=1)
    assert "pace = late / age In the table it runs from 0 to 0.2222" in words_of(page, "rules")
    assert f'"poor" {np.mean(MARCH["late"] / MARCH["age"] > 0.1):.1%}' in words_of(page, "rule-1-0")
    assert re.search(r'age \d+ .* pace \S+ record "\w+" actual loan', words_of(page, "rule-0"))
    assert "Tests 1 of 2" in words_of(page, "summary") and "2 faults" in words_of(page, "summary")
    assert re.search(
        'failed mistaken .* give loan = "good".* passed young', words_of(page, "tests")
    )
    assert {"age", "pace", "record", "loan"} <= {*words_of(page, "chain").split()}
    assert "line " not in words_of(page, "findings")


def test_each_direction_is_shown_as_proven_or_broken():
    text = SCORECARD.replace("NUMBER", "NUMBER MONOTONE UP")
    page = rulegen.report(rulegen.parse(text))
    assert "Directions 1 of 2 proven" in words_of(page, "summary")
    assert re.search("broken .*age.* proven .*late", words_of(page, "tests"))


@settings(max_examples=40)
@given(programs())
def test_the_picture_has_an_arrow_for_each_reading_and_no_box_over_another(rule_base):
    if picture := chain(rule_base):
        read = {name for rule in rule_base.all_rules for name in rule.inputs}
        assert len(picture.arrows) == len(read) + sum(len(e.inputs) for e in rule_base.used_lets)
        for one, other in combinations(picture.boxes, 2):
            assert one.x != other.x or abs(one.y - other.y) >= 24


@settings(max_examples=20)
@given(programs_with_rows())
def test_any_program_has_a_report_with_every_rule(pair):
    rule_base, rows = pair
    for page in (rulegen.report(rule_base), rulegen.report(rule_base, rows, examples=1)):
        assert page.count('class="rule"') == len(rule_base.every_rule)


def test_a_handed_on_boolean_is_held_against_the_text_of_a_file(tmp_path):
    (tmp_path / "rows.csv").write_text("b,y\ntrue,TRUE\nfalse,FALSE\n")
    rules = rulegen.parse("PREDICT y INPUT b BOOLEAN ELSE b")
    assert "right on 100.0%" in words_of(rulegen.report(rules, tmp_path / "rows.csv"), "lead")


def test_the_commonest_mistake_is_the_darkest_cell():
    rules = rulegen.parse('PREDICT y INPUT x NUMBER IF x > 0 THEN "a" ELSE "b"')
    rows = {"x": [0] * 2 + [0] * 90 + [1] * 9, "y": ["a"] * 2 + ["b"] * 99}
    cells = re.findall(r'--heat: ([\d.]+)%">(\d+)<', rulegen.report(rules, rows))
    assert [rows for _, rows in sorted(cells, key=lambda cell: float(cell[0]))] == ["2", "9"]
