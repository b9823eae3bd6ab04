"""No edit of emitted SQL is lost to the next export, and the reasons are put right after one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rulegen import emit, load, parse, save
from rulegen.errors import OptionError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model.evidence import class_evidence, with_evidence

STORED = Path(__file__).parents[1] / "formats"
LIST = with_evidence(
    parse("""PREDICT y CLASSES ("no", "yes") INPUT x NUMBER MISSING (4242) INPUT w NUMBER
    R1: IF x > 4.5 THEN "no" BECAUSE "Too large"
    R2: IF w > 8.5 THEN "no" BECAUSE "Too wide"
    ELSE "yes" """),
    class_evidence([[8, 0], [5, 1], [2, 10]]),
)
PROGRAM = parse("""PREDICT y INPUT x NUMBER INPUT w NUMBER
    LET total = x * 6.25 + w
    LET risk = POINTS 100 IF total > 7.5 THEN +45 BECAUSE "Too large" END
    R1: IF risk > 120 THEN "no" ELSE "yes" """)
FORMS = [
    {"dialect": "mariadb", "table": "t"},
    {"dialect": "duckdb", "table": "t", "form": "dbt", "reasons": 2},
    *({"dialect": name, "table": "t", "keep": ["id"]} for name in DIALECTS),
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "v.sql"


def edit(path, old, new, last=False, count=1):
    """In the SQL, and not in the comment after it."""
    sql, mark, comment = path.read_text().partition("/* rulegen")
    assert old in sql
    sql = new.join(sql.rsplit(old, 1)) if last else sql.replace(old, new, count)
    path.write_text(sql + mark + comment)


def is_kept(rules, path, message):
    before = path.read_text()
    with pytest.raises(OptionError, match=message):
        save(rules, path)
    return path.read_text() == before


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize(
    ("old", "new", "column"),
    [
        ("'Too wide'", "'Too  wide'", "reason"),
        ("0.9", "0.8", "probability"),
        ("\nFROM ", ",\n  1 AS my_probability\nFROM ", "my_probability"),
    ],
)
def test_an_edit_beside_the_prediction_is_kept(path, form, old, new, column):
    save(LIST, path, **form)
    edit(path, old, new, last=True)
    assert is_kept(LIST, path, f"column '{column}'")
    edit(path, "4.5", "3.5")
    assert is_kept(path, path, f"column '{column}'")
    save(LIST, path, force=True)
    assert path.read_text() == emit(LIST, "sql", **form)


@pytest.mark.parametrize(
    ("form", "old", "new", "column"),
    [
        ({"dialect": "mariadb"}, "'R2'", "'wide'", "rule"),
        ({"dialect": "mariadb"}, "8.5", "9.5", "reason"),
        ({"reasons": 2}, "'Too wide'", "'Wide'", "_reason_1"),
        ({"reasons": 2}, "8.5", "9.5", "_reason_1"),
    ],
)
def test_an_edit_of_a_copy_of_the_tests_is_kept(path, form, old, new, column):
    save(LIST, path, table="t", **form)
    edit(path, old, new, last="dialect" in form)
    assert is_kept(LIST, path, f"column '{column}'")
    assert is_kept(path, path, f"column '{column}'")


@pytest.mark.parametrize(
    ("rules", "form", "old", "new"),
    [
        (LIST, {"table": "t"}, "'R1'", "'large'"),
        (LIST, {"table": "t"}, "4242", "4243"),
        (PROGRAM, {"table": "t"}, "6.25", "6.75"),
        (PROGRAM, {"table": "t"}, "THEN 45", "THEN 55"),
        (PROGRAM, {}, "6.25", "6.75"),
        (PROGRAM, {}, "(100", "(110"),
    ],
)
def test_an_edit_that_is_read_back_is_kept_too(path, rules, form, old, new):
    save(rules, path, dialect="duckdb", **form)
    edit(path, old, new, count=-1)
    edited = load(path)
    assert edited != rules
    assert is_kept(rules, path, "edited rules")
    save(path, path)
    assert load(path) == edited


@pytest.mark.parametrize("form", FORMS, ids=str)
@pytest.mark.parametrize("count", [1, -1])
def test_columns_that_nobody_edited_are_written_anew(path, form, count):
    save(LIST, path, **form)
    path.write_text(path.read_text().replace("CASE", "case").replace("  WHEN", "\twhen"))
    save(LIST, path)
    edit(path, "4.5", "3.5", count=count, last=count == 1 and "reasons" in form)
    save(path, path)
    assert "4.5" not in path.read_text()


def test_stale_reasons_are_reported_and_put_right(path, caplog):
    def answers():
        with closing(sqlite3.connect(":memory:")) as engine:
            engine.execute("CREATE TABLE t AS SELECT 4.0 AS x, 0.0 AS w")
            cursor = engine.execute(path.read_text())
            row = dict(zip((x[0] for x in cursor.description), cursor.fetchone(), strict=True))
        return row["prediction"], row["reason"], row["reason_1"]

    save(LIST, path, table="t", reasons=1)
    load(path)
    assert not caplog.messages
    edit(path, "4.5", "3.5", last=True)
    assert answers() == ("no", "Too large", None)
    save(path, path)
    assert sum("'reason_1' may not have followed" in each for each in caplog.messages) == 1
    assert answers() == ("no", "Too large", "Too large")


def test_an_export_of_the_first_release_has_no_checksums(path):
    shutil.copy(STORED / "format-1-risk.sql", path)
    edit(path, "0.634", "0.6")
    assert is_kept(path, path, "column 'probability'")
    shutil.copy(STORED / "format-1-risk.sql", path)
    edit(path, "2.5", "3.5", count=-1)
    save(path, path)
    assert load(path).rules[0].conditions[0].constants == (3.5,)
