"""`verify` on a table in each real engine."""

import json
from datetime import date, datetime

import pytest

import rulegen
from rulegen.errors import DataError, OptionError, RuleError
from rulegen.model import Input, Kind
from tests.database.places import TABLE, Place, counting
from tests.database.support import COLUMNS, REGRESSION, RULES, some_rows
from tests.sql.support import examples_of
from tests.strategies import rule_bases_with_rows

CUT = rulegen.parse('PREDICT y INPUT x NUMBER IF x <= 0.1 THEN "a" ELSE "b"')


def verify(rules, place, **options):
    return rulegen.verify(rules, db=place.data, **place.rows, **options)


@pytest.mark.parametrize("rules", [RULES, REGRESSION], ids=["classes", "numbers"])
def test_the_table_and_the_made_rows_agree(place, rules):
    place.load(COLUMNS, some_rows())
    found = verify(rules, place)
    assert found.passed, str(found)
    on_table, on_made = found.runs
    assert (on_table.rows, on_made.rules_reached) == (200, len(rules.all_rules))


@pytest.fixture(scope="module")
def random_cases():
    return examples_of(rule_bases_with_rows(), 25)


def test_random_rule_bases_agree(place, random_cases):
    verified = 0
    for rule_base, rows in random_cases[: 6 if place.name == "spark" else None]:
        try:
            rulegen.emit(rule_base, "sql", dialect=place.name)
            place.load(rule_base.used_inputs, [row for row in rows if place.engine.can_hold(row)])
        except RuleError:
            continue  # The engine cannot have such a name or such classes.
        found = verify(rule_base, place)
        assert found.passed, f"{found}\n{rule_base}"
        verified += 1
    assert verified >= 3


@pytest.mark.parametrize("kind", ["FLOAT4", "DECIMAL(20, 18)", "INTEGER"])
def test_numbers_are_read_as_they_are_stored(place, kind):
    kind = "FLOAT" if (kind, place.name) == ("FLOAT4", "spark") else kind
    place.load(CUT.inputs, [{"x": 0.1}, {"x": 1.64}, {"x": None}], {"x": kind})
    assert verify(CUT, place).passed


def test_wrong_column_types_stop_the_run(place):
    rules = rulegen.parse(
        'PREDICT y INPUT x NUMBER INPUT c CATEGORY IF x > 1 AND c = "7" THEN 1 ELSE 0'
    )
    place.load([Input("x", Kind.CATEGORY), Input("c", Kind.NUMBER)], [{"x": "many", "c": 7.0}])
    found = verify(rules, place)
    assert (found.passed, found.runs) == (False, ())
    assert ["column 'x'" in found.faults[0], "column 'c'" in found.faults[1]] == [True, True]


def test_hand_written_sql_that_does_not_tell_a_columns_type(place, tmp_path):
    sql = """CASE WHEN closed IS NOT NULL THEN 1 WHEN fee IS NULL THEN 2
        WHEN opened BETWEEN '2024-01-02' AND '2024-01-03' THEN 3 ELSE 4 END"""
    columns = [
        Input("closed", Kind.TIMESTAMP),
        Input("fee", Kind.NUMBER),
        Input("opened", Kind.DATE),
    ]
    rows = [{"closed": None, "fee": 0.5, "opened": date(2024, 1, day)} for day in range(1, 5)]
    rows += [rows[0] | {"fee": None}, rows[0] | {"closed": datetime(2024, 1, 1, 12)}]
    place.load(columns, rows)
    (tmp_path / "old.sql").write_text(sql)
    on_table, on_made = verify(tmp_path / "old.sql", place).runs
    # SQLite does not say that the column holds no times, and compares them as text.
    assert (on_table.differing, on_made.differing > 0) == (0, place.name == "sqlite")
    rules = rulegen.parse(sql, "sql", place.name)
    assert verify(rules, place).passed
    found = rulegen.evaluate(rules, place.data, **place.rows, unlabelled=True)
    assert found == rulegen.evaluate(rules, rows, unlabelled=True)
    if place.name != "sqlite":
        timed = rulegen.parse(sql.replace("01-02", "01-02 10:00"), "sql", place.name)
        assert "must hold a timestamp" in verify(timed, place).faults[0]


@pytest.mark.parametrize("database", ["duckdb", "postgresql"], indirect=True)
def test_hand_written_sql_differs_on_nan_only_if_the_table_has_one(database, tmp_path):
    (tmp_path / "old.sql").write_text("CASE WHEN x > 1 THEN 1 ELSE 0 END")
    database.load(CUT.inputs, [{"x": 2.0}, {"x": float("nan")}])
    found = verify(tmp_path / "old.sql", database)
    assert [run.differing for run in found.runs] == [1, 0]
    assert ("x = nan" in str(found), "NaN was not tried" in str(found)) == (True, True)


def test_a_column_of_another_name(place):
    place.load([Input("ex", Kind.NUMBER)], [{"ex": 1.0}])
    with pytest.raises(DataError, match="has no column 'x'"):
        verify(CUT, place)
    assert verify(CUT, place, columns={"x": "ex"}).passed


def test_a_column_in_another_case_is_a_fault_where_the_sql_would_fail(database):
    database.load([Input("X", Kind.NUMBER)], [{"X": 1.0}])
    assert verify(CUT, database).passed == (database.name != "postgresql")


# PostgreSQL has no built-in collation that ignores case.
@pytest.mark.parametrize("database", ["sqlite", "duckdb", "mariadb", "mysql"], indirect=True)
def test_a_collation_that_changes_hand_written_sql_is_found(database, run, tmp_path):
    is_server = database.name in ("mariadb", "mysql")
    kind = "TEXT COLLATE " + ("utf8mb4_general_ci" if is_server else "NOCASE")
    database.load([Input("job", Kind.CATEGORY)], [{"job": "cook"}, {"job": "Cook"}], {"job": kind})
    path = tmp_path / "old.sql"
    path.write_text("CASE WHEN job = 'cook' THEN 1 ELSE 0 END")
    options = ["--collation", "binary", "--keep", "rulegen_row", "--json"]
    result = run("verify", path, "--db", *database.arguments, *options)
    on_table, on_made = json.loads(result.stdout)["runs"]
    assert result.exit_code == 1
    assert [each["values"] for each in on_table["differences"]] == [
        {"rulegen_row": 1, "job": "Cook"}
    ]
    assert {"job": "COOK"} in [each["values"] for each in on_made["differences"]]
    assert verify(rulegen.load(path, database.name, collation="binary"), database).passed


@pytest.mark.parametrize("database", ["mariadb", "mysql"], indirect=True)
@pytest.mark.parametrize("kind", ["DATE", "DATETIME", "TIMESTAMP NULL"])
def test_a_zero_date_is_not_scored_as_an_early_one(database, kind):
    rules = rulegen.parse("PREDICT y INPUT at DATE IF at < 2024-01-02 THEN 1 ELSE 0")
    database.load(rules.inputs, [{"at": "2024-01-05"}], {"at": kind})
    database.query(f"UPDATE IGNORE {TABLE} SET at = '0000-00-00'")
    assert "holds '0000-00-00" in verify(rules, database).faults[0]
    with pytest.raises(DataError, match="holds '0000-00-00"):
        rulegen.predict(rules, database.url, table=TABLE)


@pytest.mark.parametrize("database", ["mariadb", "mysql"], indirect=True)
def test_zerofill_is_found_and_scoring_is_not_misled(database):
    rules = rulegen.parse('PREDICT y INPUT zip CATEGORY IF zip = "123" THEN 1 ELSE 0')
    database.load(rules.inputs, [{"zip": 123}], {"zip": "INT(5) ZEROFILL"})
    assert verify(rules, database).runs[0].differing == 1
    assert rulegen.predict(rules, database.url, table=TABLE).tolist() == [1]


def test_sql_for_another_engine_is_refused(sqlite, tmp_path):
    sqlite.load(CUT.inputs, [])
    rulegen.save(CUT, tmp_path / "cut.sql", dialect="postgresql")
    with pytest.raises(OptionError, match="for PostgreSQL, but the database is SQLite"):
        verify(tmp_path / "cut.sql", sqlite)


def test_text_that_was_imported_into_sqlite(sqlite):
    texts = [{"x": text} for text in ("0.1", "9", "", "NA", "inf", "-Infinity")]
    sqlite.load([Input("x", Kind.CATEGORY)], texts)
    assert verify(CUT, sqlite).passed
    sqlite.query(f"INSERT INTO {TABLE} VALUES (9, '1,200')")
    assert "holds '1,200', which SQLite cannot read as a number" in verify(CUT, sqlite).faults[0]


def test_a_session_in_another_zone_is_found_and_scoring_is_not_misled(tmp_path):
    place = Place("postgresql", tmp_path)
    rules = rulegen.parse("PREDICT y INPUT at DATE IF at >= 2024-01-02 THEN 1 ELSE 0")
    place.load(rules.inputs, [{"at": "2024-01-02 01:00+00"}], {"at": "TIMESTAMPTZ"})
    place.url += "&" if "?" in place.url else "?"
    place.url += "options=-c%20timezone%3DAmerica/New_York"
    found = verify(rules, place)
    assert (found.runs[0].differing, "time zone" in found.notes[0]) == (1, True)
    assert rulegen.predict(rules, place.data, **place.rows).tolist() == [1]


def test_zoned_timestamps_are_read_in_utc(place):
    kind = "TIMESTAMPTZ" if place.name in ("duckdb", "postgresql") else "TIMESTAMP"
    rules = rulegen.parse("PREDICT y INPUT at TIMESTAMP IF at > 2024-01-02T03:00:00 THEN 1 ELSE 0")
    moments = [datetime(2024, 1, 2, 3, 0, second) for second in (0, 1)]
    zone = "" if place.name in ("mariadb", "mysql") else "+00:00"
    place.load(rules.inputs, [{"at": f"{moment}{zone}"} for moment in moments], {"at": kind})
    assert [run.differing for run in verify(rules, place).runs] == [0, 0]


def test_rows_are_streamed_in_batches(database, monkeypatch):
    monkeypatch.setattr("rulegen.database.relations._BATCH_CELLS", 300)
    monkeypatch.setattr("rulegen.database.embedded.BATCH_ROWS", 100)
    database.create(f"SELECT n AS x FROM ({counting(3)}) numbers")
    found = verify(CUT, database)
    assert (found.passed, found.runs[0].rows) == (True, 1000)
