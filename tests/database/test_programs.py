"""Programs are scored, counted and verified in each engine as they are in memory."""

from datetime import date
from itertools import product

import numpy as np
import pytest

import rulegen
from rulegen.database.boundary_rows import made_rows
from rulegen.database.exports import emitted
from rulegen.model import Input, Kind
from tests.database.places import TABLE, Place
from tests.database.test_scoring import roughly
from tests.sql.support import examples_of
from tests.strategies import programs

INPUTS = "INPUT debt NUMBER INPUT income NUMBER INPUT job CATEGORY INPUT opened DATE"
VALUES = """
    LET dti = debt / income
    LET band = IF dti > 0.4 THEN "bad" IF job STARTS WITH "c" THEN job ELSE "good"
    LET since = FILL(opened, 2020-01-01)
    LET owes = IF debt > 0 THEN TRUE ELSE FALSE
    LET score = POINTS 600 {}
        IF band = "bad" OR NOT owes THEN -45  IF DAYS(since, 2026-01-01) > 400 THEN 30
    END"""
LABELS = rulegen.parse(
    f'PREDICT y {INPUTS} {VALUES.format("")} IF score > 620 THEN "good" ELSE band'
)
CARD = rulegen.parse(
    f'PREDICT y CLASSES ("bad", "good") POSITIVE "bad" {INPUTS}'
    f'{VALUES.format("ODDS 0.2 AT 600 HALVE EVERY 20")} IF score < 590 THEN "bad" ELSE "good"'
)
NUMBERS = rulegen.parse(f"PREDICT size NUMBER {INPUTS} {VALUES.format('')} ELSE score * dti")
COLUMNS = [*LABELS.inputs, Input("y", Kind.CATEGORY), Input("size", Kind.NUMBER)]
CELLS = product(
    [0.0, 5.0, None], [0.0, 7.0, 30.0], ["cook", "Cook", None], [date(2025, 6, 1), None]
)
ROWS = [
    dict(
        zip(
            [c.name for c in COLUMNS],
            (*row, "bad" if at % 5 < 2 else "good", 1.5 * at),
            strict=True,
        )
    )
    for at, row in enumerate(CELLS)
]
EVERY = pytest.mark.parametrize("rules", [LABELS, CARD, NUMBERS], ids=["labels", "card", "numbers"])


@pytest.mark.parametrize("value", [None, "dti", "band", "since", "owes", "score"])
def test_predict_gives_outcomes_and_named_values(database, value):
    database.load(COLUMNS, ROWS)
    found = rulegen.predict(LABELS, database.data, **database.rows, value=value)
    np.testing.assert_array_equal(found, rulegen.predict(LABELS, ROWS, value=value), strict=True)


def test_a_scorecards_probabilities_follow_its_points(place):
    place.load(COLUMNS, ROWS)
    found = rulegen.predict_proba(CARD, place.data, **place.rows)
    if place.name == "spark":
        added = ["prediction", "probability_bad", "probability_good"]
        assert found.columns == [*place.data.columns, *added]
        found = [row[-2:] for row in found.collect()]
    np.testing.assert_allclose(found, rulegen.predict_proba(CARD, ROWS), rtol=1e-12)


@EVERY
def test_evaluate_gives_the_figures_of_the_same_rows_in_memory(place, rules):
    place.load(COLUMNS, ROWS)
    found = rulegen.evaluate(rules, place.data, **place.rows, by="job")
    assert found.to_json() == roughly(rulegen.evaluate(rules, ROWS, by="job").to_json())


@EVERY
def test_verify_in_the_engine(place, rules):
    place.load(COLUMNS, ROWS)
    found = rulegen.verify(rules, place.data, **place.rows)
    assert found.passed, found
    assert found.runs[1].rules_reached == len(rules.all_rules)


def test_random_programs_are_verified():
    for rules in examples_of(programs(), 15):
        found = rulegen.verify(rules)
        assert found.passed, f"{found}\n{rules}"


def test_a_wrong_named_value_is_found_though_the_outcome_is_right(monkeypatch):
    def with_a_slip(*arguments):
        export = emitted(*arguments)
        export.expressions["value of dti"] += " + 1e-9"
        return export

    monkeypatch.setattr("rulegen.database.verify.emitted", with_a_slip)
    found = rulegen.verify(LABELS)
    assert not found.passed
    assert "the value of dti is" in str(found)


@EVERY
@pytest.mark.parametrize("form", ["expression", "view"])
def test_a_sql_file_is_verified_as_it_is_written(database, rules, form, tmp_path, run):
    database.load(COLUMNS, ROWS)
    source, path = tmp_path / "a.rules", tmp_path / "a.sql"
    rulegen.save(rules, source)
    run("emit", source, "--db", *database.arguments, "--form", form, "-o", path)
    found = rulegen.verify(path, db=database.url, table=TABLE)
    assert found.passed, found
    text = path.read_text("utf-8")
    rulegen.save(rulegen.load(path), path)
    assert path.read_text("utf-8") == text


def test_sql_that_relies_on_a_type_is_not_verified_on_another(tmp_path):
    place = Place("duckdb", tmp_path)
    place.load(COLUMNS, ROWS)
    rulegen.save(CARD, tmp_path / "a.sql", dialect="duckdb", stored={"debt": "integer"})
    assert rulegen.verify(tmp_path / "a.sql").passed
    found = rulegen.verify(tmp_path / "a.sql", db=place.url, table=TABLE)
    assert not found.passed
    assert "no guards for column 'debt'" in str(found)


def test_made_rows_lie_on_the_bounds_of_named_values():
    rules = rulegen.parse(
        "PREDICT y INPUT a NUMBER INPUT b NUMBER LET v = a / b - 7 "
        "LET band = IF v > 1234.5 THEN 1 ELSE 0  IF band = 1 AND b > 50 THEN 1 ELSE 0"
    )
    found = rulegen.predict(rules, made_rows(rules), value="v")
    assert 1234.5 in found
    assert any(1234.5 < each < 1234.5 + 1e-9 for each in found)
