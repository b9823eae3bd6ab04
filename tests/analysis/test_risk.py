"""Rules with a positive class: their risk is part of the answer, in every command and format."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import rulegen
from rulegen import diff, emit, load, parse, refit, verify
from rulegen.errors import RuleError

STORED = Path(__file__).parents[1] / "formats"
TIERS = """PREDICT y CLASSES ("bad", "good") POSITIVE "bad"
INPUT late NUMBER
R1: IF late > 2.5 THEN "good"
ELSE "good"
"""
ROWS = {
    "late": [0, 1, 2, 3, 4] * 20,
    "y": ["good", "good", "good", "bad", "good"] * 16 + ["good"] * 20,
}


@pytest.fixture
def tiers():
    return refit(parse(TIERS), ROWS)


def edited(rules):
    return parse(str(rules).replace("> 2.5", "> 25"))


@pytest.mark.parametrize("label", ['"bad"', "FALSE", "0", "-1.5"])
@pytest.mark.parametrize("form", ["dsl", "python", "sql"])
def test_every_format_carries_the_positive_class(label, form):
    rules = parse(f"PREDICT y CLASSES ({label}) POSITIVE {label} ELSE {label}")
    assert rules.positive is not None
    assert parse(emit(rules, form), form) == rules


def test_only_a_file_that_needs_it_is_format_2(tiers):
    assert "\nFORMAT 2\n" in str(tiers)
    assert "\nFORMAT 1\n" in str(replace(tiers, positive=None))


def test_the_positive_class_is_one_of_the_classes():
    with pytest.raises(RuleError, match="POSITIVE class 'bda'"):
        parse(TIERS.replace('POSITIVE "bad"', 'POSITIVE "bda"'))


def test_positive_is_still_a_name():
    rules = parse('PREDICT positive positive: IF positive THEN "a" INPUT positive BOOLEAN ELSE "b"')
    assert (rules.positive, rules.rules[0].name) == (None, "positive")


def test_one_label_does_not_make_two_models_equivalent(tiers):
    other = refit(parse(TIERS.replace("> 2.5", "= 3")), ROWS)
    found = diff(tiers, other, ROWS)
    assert found.verdict == "different"
    assert all(each.old_risk != each.new_risk for each in found.examples)
    assert (found.impact.changed, found.impact.measure) == (100, "auc")
    assert found.impact.old_score < found.impact.new_score
    assert diff(tiers, parse(str(tiers)), ROWS).equivalent


def test_an_edit_that_makes_the_risk_stale_fails_diff_and_verify(tiers):
    found = diff(tiers, edited(tiers))
    assert "R1 has counts from before an edit" in str(found)
    assert 2.5 < found.examples[0].row["late"] <= 25
    assert verify(tiers, ROWS).passed
    assert not verify(edited(tiers), ROWS).passed
    same_rows = parse(str(tiers).replace("> 2.5", "> 2.5 AND late > 1"))
    assert diff(tiers, same_rows).verdict == "different"


def test_files_that_give_no_risk_prove_nothing_of_it(tiers):
    assert diff(parse(TIERS), edited(TIERS)).verdict == "undecided"
    assert diff(tiers, replace(tiers, positive=None)).verdict == "different"
    assert diff(tiers, replace(tiers, positive="good")).verdict == "different"


def test_sql_ranks_the_riskiest_rows_first(tiers):
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript("CREATE TABLE t (late REAL); INSERT INTO t VALUES (0), (4);")
        db.executescript(emit(tiers, "sql", "sqlite", table="t", form="view"))
        found = db.execute("SELECT * FROM t_scored ORDER BY probability_bad DESC").fetchall()
    chances = rulegen.predict_proba(tiers, {"late": [4, 0]})[:, 0]
    assert found == [(4, "good", "R1", chances[0]), (0, "good", "ELSE", chances[1])]


def test_a_class_that_cannot_name_a_column():
    label = "b" * 70
    rows = ROWS | {"y": [each.replace("bad", label) for each in ROWS["y"]]}
    rules = refit(parse(TIERS.replace("bad", label)), rows)
    assert '"probability_positive"' in emit(rules, "sql", "postgresql", table="t")


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "snowflake"])
@pytest.mark.parametrize("edit", [("2.5", "25"), ("0.389", "0.1")])
def test_an_edit_to_the_risk_column_alone_is_found(tiers, tmp_path, dialect, edit):
    path = tmp_path / "risk.sql"
    sql = emit(tiers, "sql", dialect, table="t", prefix="m_")
    path.write_text(sql)
    assert diff(tiers, path).equivalent
    assert verify(path).passed
    statement, opening, comment = sql.partition("/* rulegen")
    assert edit[0] in statement
    path.write_text(edit[1].join(statement.rsplit(edit[0], 1)) + opening + comment)
    assert diff(tiers, path).verdict == "different"
    assert not verify(path).passed


@pytest.mark.parametrize("name", ["format-1-risk.rules", "format-1-risk.sql"])
def test_risk_files_of_format_1_are_protected(name, tmp_path):
    path = tmp_path / name
    path.write_text((STORED / name).read_text().replace("2.5", "25"))
    assert load(STORED / name).positive == "bad"
    assert verify(STORED / name).passed
    assert diff(STORED / name, path).verdict == "different"
    assert not verify(path).passed


@pytest.mark.parametrize(("named", "positive"), [("true", True), ("False", False), ("2", 2.0)])
def test_format_1_names_its_positive_class_as_text(named, positive):
    origin = f'{{"rulegen": "0.1.0", "options": {{"objective": "risk", "positive": "{named}"}}}}'
    rules = parse(f"PREDICT y CLASSES (2.0, TRUE, FALSE) ELSE TRUE\nORIGIN {origin}")
    assert rules.positive == positive


def test_learning_records_the_class_and_refit_keeps_it():
    random = np.random.default_rng(0)
    late = random.integers(0, 6, 600)
    rows = {"late": late, "y": np.where(random.random(600) < 0.02 + 0.35 * (late > 2), 1, 0)}
    rules = rulegen.learn(rows, "y", objective="risk")
    assert rules.positive == 1
    assert rulegen.learn(rows, "y").positive is None
    by_hand = replace(rules, origin=None)
    for options in ({}, {"prune": True}, {"extend": True}):
        after = parse(str(refit(by_hand, rows, **options)))
        assert (after.positive, len(after.rules)) == (1, len(rules.rules))
    assert parse(str(refit(rules, rows, extend=True, objective="accuracy"))).positive is None
