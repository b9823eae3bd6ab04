"""`evaluate` and `predict` in each engine give what they give on the same rows in memory."""

import json

import numpy as np
import pyarrow.parquet
import pytest

import rulegen
from rulegen.database.relations import SqlRelation
from rulegen.errors import DataError, OptionError
from rulegen.model import Input, Kind
from tests.database.places import TABLE, Place, counting
from tests.database.support import COLUMNS, REGRESSION, RULES, some_rows

ROWS = some_rows()


def roughly(value):
    """JSON values whose numbers may differ by the order of their sums."""
    if isinstance(value, dict):
        return {key: roughly(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(roughly, value))
    return pytest.approx(value, rel=1e-9, abs=1e-5) if isinstance(value, float) else value


@pytest.mark.parametrize("rules", [RULES, REGRESSION], ids=["classes", "numbers"])
def test_evaluate_gives_the_figures_of_the_same_rows_in_memory(place, rules):
    place.load(COLUMNS, ROWS)
    choices = [{"by": "job"}, {"unlabelled": True}, {"by": "opened", "missing": ["cook", "High"]}]
    for options in choices:
        found = rulegen.evaluate(rules, place.data, **place.rows, **options)
        assert found.to_json() == roughly(rulegen.evaluate(rules, ROWS, **options).to_json())


def test_evaluate_fetches_only_aggregates(tmp_path, monkeypatch):
    place, fetched, batches = Place("duckdb", tmp_path), [], SqlRelation.batches
    place.load(COLUMNS, ROWS)
    monkeypatch.setattr(
        SqlRelation, "batches", lambda *a: fetched.append(list(batches(*a))) or fetched[-1]
    )
    assert rulegen.evaluate(RULES, place.data, **place.rows).rows > 150
    assert len(fetched) == 3  # The scores, the gaps, and the one category's values.
    assert len(fetched[0][0][0]) <= 25


@pytest.mark.parametrize(("kind", "labels"), [(Kind.BOOLEAN, (True, False)), (Kind.NUMBER, (2, 7))])
def test_labels_keep_their_type(place, kind, labels):
    rules = rulegen.parse("PREDICT y INPUT x NUMBER IF x > 1 THEN {} ELSE {}".format(*labels))
    rows = [
        {"x": x, "y": y}
        for x, y in zip((2.0, 0.0, 0.0, 0.0), (*labels, labels[0], None), strict=True)
    ]
    place.load([*rules.inputs, Input("y", kind)], rows)
    found = rulegen.evaluate(rules, place.data, **place.rows)
    assert found.to_json() == rulegen.evaluate(rules, rows).to_json()


def test_evaluate_refuses_what_it_cannot_measure(database):
    rules = rulegen.parse("PREDICT y INPUT n NUMBER IF n > 1 THEN 1 ELSE 0")
    database.create(f"SELECT n, n AS id, 1 AS y, 'a' AS word FROM ({counting(4)}) numbers")
    for options, message in [
        ({"table": TABLE, "by": "id", "bands": "none"}, "10,000 groups"),
        ({"query": f"SELECT * FROM {TABLE} WHERE n < 0"}, "the query has no rows"),
        ({"query": f"SELECT word AS n, y FROM {TABLE}"}, "column 'n' .* a number"),
        ({"table": "absent"}, "absent"),
    ]:
        with pytest.raises(DataError, match=message):
            rulegen.evaluate(rules, database.url, **options)


@pytest.mark.parametrize("rules", [RULES, REGRESSION], ids=["classes", "numbers"])
def test_predict_follows_the_order_of_a_query(database, rules):
    database.load(COLUMNS, ROWS)
    query = f"SELECT * FROM {TABLE} WHERE 'a%' LIKE '%' ORDER BY rulegen_row DESC; -- last first"
    found, expected = (
        rulegen.predict(rules, database.url, query=query),
        rulegen.predict(rules, ROWS),
    )
    np.testing.assert_array_equal(found, expected[::-1])
    assert found.dtype == expected.dtype


def test_probabilities_and_rules_that_read_nothing(database):
    database.load(COLUMNS, ROWS)
    counted = rulegen.refit(RULES, ROWS)
    found = rulegen.predict_proba(counted, database.url, table=TABLE)
    np.testing.assert_array_equal(found, rulegen.predict_proba(counted, ROWS))
    constant = rulegen.parse('PREDICT risk ELSE "low"')
    assert rulegen.predict(constant, database.url, table=TABLE).tolist() == ["low"] * 200
    assert rulegen.evaluate(constant, database.url, table=TABLE, unlabelled=True).rows == 200


def test_the_commands(database, run, tmp_path):
    database.load(COLUMNS, ROWS)
    rules, output = tmp_path / "risk.rules", tmp_path / "scored.parquet"
    rulegen.save(RULES, rules)
    labels = rulegen.predict(RULES, ROWS).tolist()
    lines = run("predict", rules, *database.arguments, "--keep", "rulegen_row").stdout.splitlines()
    assert lines == ["rulegen_row,prediction", *(f"{n},{label}" for n, label in enumerate(labels))]
    run("predict", rules, *database.arguments, "--keep-all", "--rule", "-o", output)
    written = pyarrow.parquet.read_table(output).to_pydict()
    assert (written["prediction"], written["job"]) == (labels, [row["job"] for row in ROWS])
    nothing = run("predict", rules, database.url, "--query", f"SELECT * FROM {TABLE} WHERE 1 = 0")
    assert nothing.stdout == "prediction\n"
    figures = json.loads(run("evaluate", rules, *database.arguments, "--json").stdout)
    assert figures["accuracy"] == rulegen.evaluate(RULES, ROWS).accuracy


def test_kept_columns_pass_as_the_server_spells_them(tmp_path, run):
    rules = tmp_path / "one.rules"
    rules.write_text("PREDICT y ELSE 1")
    query = """SELECT 1.50 + 0 AS d, '{"a": null}'::jsonb AS j,
        '2024-01-02 01:00+01'::timestamptz AS t"""
    result = run(
        "predict", rules, Place("postgresql", tmp_path).url, "--query", query, "--keep-all"
    )
    assert result.stdout.splitlines()[1] == '1.50,"{""a"": null}",2024-01-02 00:00:00.000000Z,1'


def test_spark_is_scored_by_a_native_expression(tmp_path):
    place = Place("spark", tmp_path)
    place.load(COLUMNS, ROWS)
    counted = rulegen.refit(RULES, ROWS)
    scored = rulegen.predict(counted, place.data, rule=True, probabilities=True)
    assert scored.columns[: len(place.data.columns)] == place.data.columns
    plan = scored._jdf.queryExecution().analyzed().toString()
    assert "CASE WHEN" in plan
    assert "UDF" not in plan
    found = scored.orderBy("rulegen_row").toArrow().to_pydict()
    assert found["prediction"] == rulegen.predict(counted, ROWS).tolist()
    assert found["probability_low"] == rulegen.predict_proba(counted, ROWS)[:, 0].tolist()
    assert rulegen.predict(REGRESSION, place.data, keep="job").columns == ["job", "prediction"]
    twice = place.data.select("*", "price")
    assert rulegen.predict(RULES, twice).columns == [*twice.columns, "prediction"]
    with pytest.raises(OptionError, match="'prediction' already"):
        rulegen.predict(RULES, scored)


def test_hand_written_sql_is_read_in_the_dialect_of_the_database(place, tmp_path, run):
    place.create("SELECT 1 AS x, 'low' AS band UNION ALL SELECT 9, 'high'")
    legacy = tmp_path / "legacy.sql"
    legacy.write_text("SELECT CASE WHEN x > 5 THEN 'high' ELSE 'low' END AS band FROM t")
    assert rulegen.evaluate(legacy, place.data, **place.rows).accuracy == 1
    if place.url:
        assert "100.0%" in run("evaluate", legacy, *place.arguments).stdout
        scored = run("predict", legacy, *place.arguments, "--sheet", "March")
        assert scored.stdout.split() == ["prediction", "low", "high"]
        assert "--sheet has no effect" in scored.stderr


def test_a_spark_frame_is_refused_where_rows_must_be_in_memory(tmp_path):
    place = Place("spark", tmp_path)
    place.load(COLUMNS, some_rows(30))
    for function in (rulegen.refit, rulegen.check, rulegen.report, rulegen.explain):
        with pytest.raises(rulegen.RulegenError, match="toArrow"):
            function(RULES, place.data)
    assert rulegen.refit(RULES, place.data.toArrow())
