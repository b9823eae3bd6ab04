"""`verify` with no database."""

import json
import math
import subprocess
import sys
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given

import rulegen
from rulegen.database import exports, verify_locally
from rulegen.database.boundary_rows import MAX_MADE_ROWS, made_rows
from rulegen.errors import RuleError
from rulegen.formats import registry
from rulegen.formats.python import writer
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model import Kind
from tests.database.support import REGRESSION, RULES, TEXT, some_rows
from tests.strategies import rule_bases_with_rows


@given(rule_bases_with_rows())
def test_every_export_agrees_on_any_rule_base(case):
    rule_base, rows = case
    found = rulegen.verify(rule_base, rows)
    assert found.passed, f"{found}\n{rule_base}"
    assert found.runs[0].rows == len(rows)


def test_the_command_checks_a_file_and_the_made_rows(run, examples, tmp_path):
    rules, table = tmp_path / "penguins.rules", examples / "penguins.csv"
    rules.write_text(
        'PREDICT species INPUT body_mass_g NUMBER IF body_mass_g > 4500 THEN "a" ELSE "b"'
    )
    result = run("verify", rules, table)
    assert result.exit_code == 0
    for export in ("Python", "SQLite", "DuckDB"):
        assert f"{export} agrees on 344 rows of {table}" in result.stdout
    alone = json.loads(run("verify", rules, "--json").stdout)
    assert alone["passed"]
    assert [(each["source"], each["rules_reached"]) for each in alone["runs"][:3]] == [
        ("the rules", 2)
    ] * 3


def test_made_rows_hold_boundaries_gaps_and_strangers():
    rows = made_rows(RULES)
    amounts, jobs = ({row[name] for row in rows} for name in ("amount", "job"))
    assert {700.5, math.nextafter(700.5, 0), math.nextafter(700.5, 1e3), -999, None} <= amounts
    assert {"cook", "COOK", "cook ", "", "(unseen)", None} <= jobs
    assert {date(2024, 1, day) for day in (19, 20, 21)} <= {row["opened"] for row in rows}
    assert rulegen.verify(RULES).runs[0].rules_reached == 5


def test_made_rows_lie_on_the_bound_of_a_sum():
    rules = rulegen.parse("PREDICT y INPUT a NUMBER INPUT b NUMBER IF 2 * a + b > 7 THEN 1 ELSE 0")
    assert any(
        row["a"] and row["b"] is not None and 2 * row["a"] + row["b"] == 7
        for row in made_rows(rules)
    )


def test_many_rules_make_a_bounded_number_of_rows_that_reach_them_all():
    lines = [
        f'IF x <= {n} AND c IN ("a{n}", "b{n}", "c{n}", "d{n}") THEN {n % 3}' for n in range(700)
    ]
    rules = rulegen.parse(f"PREDICT y INPUT x NUMBER INPUT c CATEGORY {' '.join(lines)} ELSE 0")
    rows = made_rows(rules)
    assert len(rows) <= MAX_MADE_ROWS
    assert {f"a{n}" for n in range(700)} <= {row["c"] for row in rows}


def test_a_fault_in_the_sql_is_found(monkeypatch):
    careless = replace(DIALECTS["duckdb"], reads=dict.fromkeys(Kind, "{}"), shortcuts=())
    monkeypatch.setitem(DIALECTS, "duckdb", careless)
    found = rulegen.verify(RULES)
    assert [run.export for run in found.runs if run.differing] == ["DuckDB"]
    assert math.isnan(found.runs[2].differences[0].values["amount"])
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["passed"] is False


def test_a_fault_in_the_python_is_reported_with_its_rows(monkeypatch, run, tmp_path):
    right = writer.emit_python
    monkeypatch.setattr(registry, "emit_python", lambda r: right(r).replace("x <= 5", "x < 5"))
    (tmp_path / "a.rules").write_text('PREDICT y INPUT x NUMBER IF x <= 5 THEN "a" ELSE "b"')
    (tmp_path / "a.csv").write_text("id,x\nk1,4\nk2,5\nk3,5\n")
    result = run("verify", tmp_path / "a.rules", tmp_path / "a.csv", "--keep", "id", "--show", 1)
    assert result.exit_code == 1
    assert "Python DIFFERS on 2 of 3 rows" in result.stdout
    assert 'row 2: the outcome is "b", but the library gives "a" by R1' in result.stdout
    assert 'id = "k2", x = 5\n  and 1 more' in result.stdout


def test_a_python_file_is_never_executed(tmp_path):
    path, trace = tmp_path / "rules.py", tmp_path / "ran"
    rulegen.save(RULES, path)
    found = rulegen.verify(path)
    assert found.passed
    assert "not run" in found.notes[0]
    path.write_text(path.read_text() + f"\nopen({str(trace)!r}, 'w')\n")
    with pytest.raises(RuleError, match="added or changed"):
        rulegen.verify(path)
    assert not trace.exists()


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("form", ["expression", "select", "view", "dbt"])
def test_each_form_of_sql_file_is_run(dialect, form, tmp_path):
    path, options = tmp_path / "risk.sql", {"table": "t"} if form != "expression" else {}
    rulegen.save(RULES, path, dialect=dialect, form=form, columns={"job": "trade"}, **options)
    found = rulegen.verify(path, some_rows())
    assert found.passed, str(found)
    assert found.runs[1].export == f"{path} on {DIALECTS[dialect].title}"


def test_the_very_text_of_a_sql_file_is_what_runs(tmp_path):
    path, sql = tmp_path / "risk.sql", rulegen.emit(RULES, "sql", dialect="duckdb", table="t")
    path.write_text(sql.replace('"_rule" AS "rule"', """'R1' AS "rule" """))
    differences = rulegen.verify(path).runs[1].differences
    assert {each.yields for each in differences} == {"rule"}
    path.write_text(sql.replace('"_rule" AS "rule"', 'version() AS "rule"'))
    with pytest.raises(RuleError, match="rule uses version"):
        rulegen.verify(path)


def test_hand_written_sql_is_run_without_its_statement(tmp_path):
    path = tmp_path / "old.sql"
    path.write_text(
        "CREATE VIEW v AS SELECT CASE WHEN l.age > 30 AND NOT p.job = 'cook' THEN 0.1 -- why\n"
        "ELSE 2.5 END AS rate FROM loans l JOIN people p ON l.id = p.id"
    )
    assert rulegen.verify(path, dialect="duckdb").passed
    assert rulegen.verify(path, dialect="sqlite", collation="nocase").passed
    assert "PostgreSQL was NOT run" in rulegen.verify(path, dialect="postgresql").notes[0]


def test_sql_that_cannot_be_emitted_is_noted():
    found = rulegen.verify(rulegen.parse('PREDICT y INPUT x NUMBER IF x > 1 THEN 0 ELSE "refer"'))
    assert found.passed
    assert {run.export for run in found.runs} - {"JavaScript"} == {"Python", "SQLite"}
    assert "no SQL for DuckDB" in found.notes[0]


def test_a_database_file_needs_its_table_named(sqlite):
    sqlite.load(RULES.inputs, [])
    with pytest.raises(ValueError, match="with table= or query="):
        rulegen.verify(RULES, sqlite.path)


def test_formulas_and_null_outcomes_are_compared():
    runs = rulegen.verify(REGRESSION).runs
    assert {(run.rules_reached, run.differing) for run in runs} == {(3, 0)}


def test_files_and_embedded_engines_need_no_sqlalchemy_or_spark(sqlite, tmp_path):
    sqlite.load(RULES.inputs, some_rows(5))
    script = f"""
import sys, rulegen, rulegen.api.learn
rules = rulegen.parse({TEXT!r})
assert rulegen.verify(rules).passed
assert len(rulegen.predict(rules, {sqlite.url!r}, **{sqlite.rows!r})) == 5
print(sorted({{"sqlalchemy", "pyspark"}} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr


def test_options_that_would_do_nothing_are_refused():
    with pytest.raises(rulegen.RulegenError, match="keep needs a table"):
        rulegen.verify(RULES, keep="id")
    with pytest.raises(rulegen.RulegenError, match="form is for writing SQL"):
        rulegen.emit(RULES, "python", form="view")
    with pytest.raises(rulegen.RulegenError, match="the SQL has no column 'absent'"):
        rulegen.parse(rulegen.emit(RULES, "sql"), "sql", types={"absent": "number"})
    with pytest.raises(rulegen.RulegenError, match="unlabelled rows have no outcomes"):
        rulegen.evaluate(RULES, [], unlabelled=True, target="risk")


def test_an_empty_table_verifies_nothing(run, tmp_path, examples):
    header = (examples / "loans.csv").read_text().partition("\n")[0]
    (tmp_path / "empty.csv").write_text(header + "\n")
    result = run("verify", examples / "loans.rules", tmp_path / "empty.csv")
    assert result.exit_code == 1
    assert result.stdout.endswith(f"Not verified: {tmp_path / 'empty.csv'} has no rows.\n")


EXPLAINED = rulegen.parse("""PREDICT y INPUT x NUMBER INPUT job CATEGORY
    IF x > 5 THEN "decline" BECAUSE "Too much"  IF job = "none" THEN "decline"  ELSE "approve" """)


def differing(found):
    return {(run.export, each.yields) for run in found.runs for each in run.differences}


@pytest.mark.parametrize(
    ("text", "yields"),
    [("Too much", {"reason"}), ("Job is none", {"adverse reason 1", "adverse reason 2"})],
)
def test_a_wrong_reason_is_found_in_every_export(monkeypatch, text, yields):
    code, steps = verify_locally.emit, exports.Steps.__init__

    def reworded(self, *given):
        steps(self, *given)
        self.steps = [{n: sql.replace(text, "Oops") for n, sql in s.items()} for s in self.steps]

    monkeypatch.setattr(verify_locally, "emit", lambda *given: code(*given).replace(text, "Oops"))
    monkeypatch.setattr(exports.Steps, "__init__", reworded)
    found = rulegen.verify(EXPLAINED, show=1000)
    assert all(run.differing for run in found.runs)
    assert {each for export, each in differing(found) if export == "Python"} == yields


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb"])
@pytest.mark.parametrize("keep", [(), ("job",)])
def test_the_reasons_in_a_sql_file_are_run(tmp_path, dialect, keep):
    path, options = tmp_path / "a.sql", {"table": "t", "reasons": 5, "prefix": "p_", "keep": keep}
    sql = rulegen.emit(EXPLAINED, "sql", dialect=dialect, **options)
    path.write_text(sql)
    assert rulegen.verify(path).passed
    path.write_text(sql.replace("THEN 'Job is none'", "THEN 'Oops'", 1))
    assert {each for _, each in differing(rulegen.verify(path))} == {"adverse reason 1"}
    path.write_text(sql.replace("THEN 'Job is none'", "THEN random()", 1))
    with pytest.raises(RuleError, match="uses random"):
        rulegen.verify(path)
