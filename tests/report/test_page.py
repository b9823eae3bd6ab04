"""What the report holds, without a browser."""

import numpy as np
import pytest

import rulegen
from rulegen.errors import OptionError
from rulegen.render.report.charts import residual_plot
from tests.report.samples import words_of

RULES = """PREDICT risk INPUT age NUMBER INPUT job CATEGORY
R1: IF age < 25 THEN "high"  R2: IF age < 20 THEN "low"  R3: IF job = "none" THEN "high"  ELSE "low"
"""
ROWS = {
    "name": ["Ada", "Bo", "Cy", "Di", "Ed"],
    "age": [19.125, 22.375, 40.625, 61.875, 33.4375],
    "job": ["clerk", "clerk", "none", "astronaut", "clerk"],
    "risk": ["high", "low", "high", "low", "low"],
}


def test_the_figures_are_those_of_evaluate_and_of_the_file():
    counted = rulegen.parse(RULES)
    counted = rulegen.parse(rulegen.emit(rulegen.refit(counted, ROWS)))
    found = rulegen.evaluate(counted, ROWS)
    for page in (rulegen.report(counted, ROWS), rulegen.report(counted)):
        assert f"Accuracy {found.accuracy:.1%}" in words_of(page, "summary")
        for at, rule in enumerate(found.rules):
            assert f"{rule.coverage:.1%} {rule.rows} row" in words_of(page, f"rule-{at}")
        assert "40.0% 2 rows 50.0% 9.5% to 90.5% 1.25" in words_of(page, "rule-0")
        assert '"high" 2 0 "low" 1 2' in words_of(page, "errors")


def test_stale_counts_are_not_shown():
    text = rulegen.emit(rulegen.refit(rulegen.parse(RULES), ROWS))
    page = rulegen.report(rulegen.parse(text.replace("age < 25", "age < 26")))
    assert "no current counts" in words_of(page, "summary")
    assert "%" not in words_of(page, "rule-0")


def test_findings_and_input_usage():
    page = rulegen.report(rulegen.parse(RULES), ROWS)
    assert "R2 can never fire" in words_of(page, "findings")
    assert "R2 can never fire" in words_of(page, "rule-1")
    assert "age number 2 0.0% 40.0% job category 1 0.0% 20.0%" in words_of(page, "inputs")


def test_raw_rows_appear_only_on_request_and_only_in_the_columns_that_rules_read():
    plain = rulegen.report(rulegen.parse(RULES), ROWS)
    assert not [v for v in (*ROWS["age"], "astronaut", "Ada") if str(v) in plain]
    shown = rulegen.report(rulegen.parse(RULES), ROWS, examples=1)
    assert 'age 19.125 actual risk "high"' in words_of(shown, "rule-0")
    assert "22.375" not in shown and "Ada" not in shown
    with pytest.raises(OptionError, match="none was given"):
        rulegen.report(rulegen.parse(RULES), examples=1)


def test_a_regression_with_and_without_data():
    rules = rulegen.parse(
        "PREDICT y INPUT x NUMBER IF x > 0 THEN 1 + 2 * x IF x < 0 THEN NULL ELSE 0"
    )
    rows = {"x": [1, 2, 0, 0, -1], "y": [5, 3, 2, -2, 9]}
    page = rulegen.report(rules, rows, examples=2)
    assert "RMSE 2 " in words_of(page, "summary")
    assert page.count("<circle") == 4
    assert "RMSE 2 " in words_of(rulegen.report(rulegen.refit(rules, rows)), "summary")


@pytest.mark.parametrize(
    "values", [[0.0], [5.0, 5.0], [1e-320, 0], [-1e299, 1e299], [1e16, 1e16 + 2]]
)
def test_every_row_lands_on_the_residual_plot(values):
    plot = residual_plot(np.array(values), np.array(values[::-1]))
    assert sum(dot.rows for dot in plot.dots) == len(values)
    assert all(0 < dot.x < 100 and 0 < dot.y < 100 for dot in plot.dots)
    assert 2 <= len(plot.x_ticks) <= 10


def test_many_classes_list_the_commonest_mistakes():
    rules = rulegen.parse(
        f"PREDICT y CLASSES {tuple(range(40))} INPUT x NUMBER IF x > 0 THEN 1 ELSE 0"
    )
    page = rulegen.report(rules, {"x": [1, 1, 0], "y": [7, 7, 3]})
    assert "Commonest mistakes Actual Predicted Rows 7 1 2 3 0 1" in words_of(page, "errors")


def test_the_command_writes_a_page_that_names_no_folder(tmp_path, run):
    (tmp_path / "risk.rules").write_text(RULES)
    (tmp_path / "rows.csv").write_text("age,job,seen\n19,clerk,high\n")
    options = ["--target", "seen", "--dialect", "postgresql", "--title", "March review"]
    files = [tmp_path / "risk.rules", tmp_path / "rows.csv", "-o", tmp_path / "out.html"]
    assert run("report", *files, *options).exit_code == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert words_of(page, "summary").startswith("March review These rules predict risk")
    assert "risk.rules · Measured on 1 row of rows.csv" in words_of(page, "summary")
    assert "SQL for PostgreSQL" in page
    assert str(tmp_path) not in page
