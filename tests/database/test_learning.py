"""`learn` in each engine."""

import logging

import pytest

import rulegen
from rulegen.data.reader import read_examples
from rulegen.database.sample import open_sample
from rulegen.errors import DataError, OptionError
from rulegen.model import Input, Kind, Task
from rulegen.model.evidence import first_stale
from rulegen.options.learning import LearnOptions
from tests.database.places import TABLE, Place, counting
from tests.database.support import COLUMNS, some_rows

# Of 10,000 rows, 20 are fraud and 100 have no label. Where x is 50 or more, one in 5 is late.
LARGE = f"""
SELECT n % 100 AS x, n % 7 AS noise, n % 500 AS z, 1 + n % 2 AS weight,
  CASE WHEN n % 500 = 499 THEN 'fraud' WHEN n % 100 = 3 THEN NULL
       WHEN n % 100 < 10 OR (n % 100 >= 50 AND n % 7 = 0) THEN 'late' ELSE 'paid' END AS y,
  CASE WHEN n % 100 < 30 THEN 10 ELSE 5000 END + n / 7e0 AS amount
FROM ({counting(4)}) numbers
"""


def learn(place, target, **options):
    return rulegen.learn(place.data, target, **place.rows, **options)


def rows_of(place):
    names = ("x", "noise", "z", "weight", "y", "amount")
    return [dict(zip(names, row, strict=True)) for row in place.query(f"SELECT * FROM {TABLE}")]


@pytest.mark.parametrize("target", ["risk", "price", "owner"])
def test_a_small_table_gives_the_file_that_the_same_rows_give(place, target):
    rows = some_rows()
    place.load(COLUMNS, rows)
    numbered = [{"rulegen_row": number, **row} for number, row in enumerate(rows)]
    assert str(learn(place, target, missing="-999")) == str(
        rulegen.learn(numbered, target, missing="-999")
    )


def test_a_table_of_imported_text_gives_the_rules_of_its_csv(sqlite, examples, run):
    names, *lines = (
        line.split(",") for line in (examples / "penguins.csv").read_text().splitlines()
    )
    sqlite.load(
        [Input(n, Kind.CATEGORY) for n in names],
        [dict(zip(names, line, strict=True)) for line in lines],
    )
    from_table = run("learn", sqlite.path, "--table", TABLE, "-t", "species")
    assert (
        from_table.stdout == run("learn", examples / "penguins.csv", "-t", "species").stdout != ""
    )


def test_rules_from_a_sample_are_counted_on_all_rows(place, caplog):
    place.create(LARGE)
    options = {"sample_rows": 600, "ignore": ["amount", "weight", "noise"]}
    with caplog.at_level(logging.INFO, "rulegen"):
        found = rulegen.study(place.data, "y", **place.rows, **options)
    assert "has 10,000 rows: learning from a sample of about 600" in caplog.text
    rules = found.rules
    assert (first_stale(rules), found.unlabelled, rules.origin.options["sample_rows"]) == (
        None,
        100,
        600,
    )
    recounted = rulegen.refit(rules, rows_of(place))
    assert [r.evidence for r in rules.all_rules] == [r.evidence for r in recounted.all_rules]
    # Unweighted, the sample would put the usual class at about 70%.
    assert found.estimates[0].baseline == pytest.approx(0.835, abs=0.01)
    assert learn(place, "y", **options) == rules
    assert learn(place, "y", **options, seed=1).origin.data_hash != rules.origin.data_hash


def test_a_scorecard_from_a_sample_has_the_whole_tables_counts_and_rate(place):
    place.create(f"SELECT x, z, CASE WHEN y = 'late' THEN y ELSE 'not' END AS y FROM ({LARGE}) t")
    rules = learn(place, "y", style="points", sample_rows=2_000)
    assert sum(rule.evidence.rows for rule in rules.all_rules) == 10_000
    risks = rulegen.predict_proba(rules, {"x": [*range(100)] * 5, "z": [*range(500)]})
    assert rules.n_rules
    assert risks[:, rules.classes.index("late")].mean() == pytest.approx(0.161, abs=0.02)


def test_a_sample_keeps_every_row_of_a_rare_class_and_weights_for_it(place):
    place.create(LARGE)
    with open_sample(place.data, "y", LearnOptions(), place.rows | {"sample_rows": 600}) as sample:
        examples = sample.weighted(read_examples(sample.table, "y"))
    is_fraud = examples.target.values == examples.target.classes.index("fraud")
    assert (is_fraud.sum(), 450 < examples.n_rows < 700) == (20, True)
    assert examples.weights[is_fraud].sum() / examples.weights.sum() == pytest.approx(20 / 9900)


def test_a_sampled_regression(place):
    place.create(LARGE)
    rules = learn(place, "amount", sample_rows=500, ignore=["y", "z"])
    recounted = rulegen.refit(rules, rows_of(place))
    assert rules.task is Task.REGRESSION
    assert [r.evidence for r in rules.all_rules] == [r.evidence for r in recounted.all_rules]
    assert sum(rule.evidence.rows for rule in rules.all_rules) == 10_000


def test_the_task_is_guessed_as_on_the_whole_table(sqlite):
    sqlite.create(LARGE)
    assert learn(sqlite, "noise", sample_rows=500).classes == tuple(range(7))
    assert learn(sqlite, "x", sample_rows=500).task is Task.REGRESSION


def test_row_weights_set_the_probabilities_of_the_whole_table(database):
    database.create(LARGE)
    rules = learn(database, "y", sample_rows=500, weights="weight", ignore="amount")
    recounted = rulegen.refit(rules, rows_of(database), weights="weight")
    assert [r.evidence for r in rules.all_rules] == [r.evidence for r in recounted.all_rules]
    with pytest.raises(OptionError, match="name of one of its columns"):
        learn(database, "y", sample_rows=500, weights=[1.0] * 10_000)
    database.query(f"UPDATE {TABLE} SET weight = NULL WHERE amount = 10")
    with pytest.raises(DataError, match="a weight must be a number"):
        learn(database, "y", sample_rows=500, weights="weight")


def test_columns_of_other_types_are_left_in_the_database(tmp_path):
    place = Place("duckdb", tmp_path)
    place.create("SELECT [n] AS tags, n::DECIMAL(9, 2) AS x, n > 20 AS y FROM range(50) numbers(n)")
    found = rulegen.study(place.data, "y", **place.rows)
    assert found.ignored == {"tags": "is BIGINT[], which rules cannot test"}
    assert found.rules.size == 1
