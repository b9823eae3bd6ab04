"""An option that could have no effect is refused, with the reason."""

import pytest

IDLE = {
    "emit m.rules --to python --form view": "--form is for writing SQL, not python",
    "emit m.rules -o out.md --table t": "--table is for writing SQL, not markdown",
    "emit m.rules --to python --dialect mysql": "--dialect is for reading a .sql file, not m.rules",
    "emit m.rules --to sql --collation nocase": "--collation is for reading a .sql file",
    "predict m.rules t.csv --dialect mysql": "--dialect is for reading a .sql file",
    "predict m.rules t.csv --json --formulas escape": "--formulas is for CSV and TSV, not json",
    "evaluate m.rules t.csv --types x=number": "--types is for reading a .sql file",
    "explain m.rules t.csv --alias a": "--alias is for reading a .sql file",
    "explain m.rules --set x=1 --decimal comma": "--decimal is for reading DATA",
    "consult m.rules --dialect mysql": "--dialect is for reading a .sql file",
    "check m.rules --dialect mysql": "--dialect is for reading a .sql file",
    "check m.rules --min-rows 3": "min_rows needs a table",
    "diff m.rules m.rules --dialect mysql": "--dialect is for reading a .sql file",
    "diff m.rules m.rules --target y": "target needs a table",
    "refit m.rules t.csv --dialect mysql -o out.py": "--dialect is for reading a .sql file",
    "refit m.rules t.csv --categorical x": "categorical applies only with extend",
    "report m.rules --alias a": "--alias is for reading a .sql file",
    "report m.rules --sheet March": "sheet needs a table",
    "verify m.rules --alias a": "--alias is for reading a .sql file",
    "tree t.csv -t y --json --to svg": "--json does not go with --to svg",
    "tree t.csv -t y --show curve --tree-pruning raising": "no effect on --show curve",
    "tree t.csv -t y --show version-space --preset id3": "no effect on --show version-space",
}


@pytest.mark.parametrize("line", IDLE)
def test_an_idle_option_is_refused(line, run, folder):
    result = run(*line.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert IDLE[line] in result.stderr
    assert not list(folder.glob("out.*"))


@pytest.mark.parametrize("line", ["emit m.rules", "refit m.rules t.csv", "check m.rules --fix"])
def test_a_dialect_is_taken_for_the_sql_that_is_written(line, run, folder):
    assert run(*line.split(), "--dialect", "mysql", "-o", "out.sql").exit_code == 0
    assert "`x`" in (folder / "out.sql").read_text()


def test_a_dialect_is_taken_if_any_of_the_files_is_sql(run, folder):
    (folder / "old.sql").write_text("CASE WHEN `x` > 1 THEN 'high' ELSE 'low' END")
    assert run("diff", "m.rules", "old.sql", "--dialect", "mysql").exit_code == 0
    assert run("check", "m.rules", "old.sql", "--dialect", "mysql").exit_code == 0
    assert "x > 1" in run("emit", "old.sql", "--dialect", "mysql", "--to", "python").stdout
