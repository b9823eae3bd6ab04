"""Opening a database: only to read, with clear refusals, and with no password in any output."""

import gc
import logging
import subprocess
import sys
import traceback
from pathlib import Path

import pytest

import rulegen
from rulegen.database.connect import connect
from rulegen.errors import DataError, RulegenError
from tests.database.places import TABLE, Place, counting
from tests.database.support import COLUMNS, RULES, some_rows
from tests.engines import EMBEDDED, SERVERS

SECRET = "hunter2"


@pytest.fixture
def rules(tmp_path):
    rulegen.save(RULES, tmp_path / "risk.rules")
    return tmp_path / "risk.rules"


def test_a_connection_cannot_write(database):
    database.load(COLUMNS, some_rows(3))
    connection = connect(database.url)
    with pytest.raises(DataError, match=r"(?i)read.?only"):
        list(connection.fetch(f"DELETE FROM {TABLE}", is_small=True))
    connection.close()
    assert database.query(f"SELECT COUNT(*) FROM {TABLE}") == [(3,)]


@pytest.mark.filterwarnings("error")
def test_a_result_can_be_abandoned(database):
    database.load([], [])
    connection = connect(database.url)
    batches = connection.fetch(counting(5), is_small=False)
    assert len(next(batches)[0]) < 100_000
    connection.close()
    del batches, connection
    gc.collect()


@pytest.mark.parametrize("name", EMBEDDED)
def test_a_file_is_neither_made_nor_changed(name, tmp_path, run, rules):
    place = Place(name, tmp_path)
    absent = run("verify", rules, "--db", *place.arguments)
    assert (absent.exit_code, "No such file" in absent.stderr, place.path.exists()) == (
        2,
        True,
        False,
    )
    place.load(COLUMNS, some_rows())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert run("verify", rules, "--db", *place.arguments).exit_code == 0
    assert run("predict", rules, *place.arguments, "-o", place.path).exit_code == 2
    assert run("learn", *place.arguments, "-t", "risk", "-o", place.path).exit_code == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("name", SERVERS)
def test_a_plain_url_finds_its_driver(name, tmp_path):
    place = Place(name, tmp_path)
    place.load(COLUMNS, some_rows(3))
    rest = place.url.partition("://")[2]
    for scheme in ("postgresql", "postgres") if name == "postgresql" else ("mysql", "mariadb"):
        found = rulegen.verify(RULES, db=f"{scheme}://{rest}", table=TABLE)
        assert (found.passed, found.runs[0].export) == (True, place.engine.dialect.title)


@pytest.fixture
def collects_garbage():
    yield
    gc.collect()


# PyMySQL does not close a Unix socket that fails to connect.
@pytest.mark.filterwarnings("ignore:unclosed <socket.socket:ResourceWarning")
@pytest.mark.usefixtures("collects_garbage")
# Each leads, if anywhere, to a socket in the test's own empty folder.
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:{secret}@/bank?host={folder}",
        "postgresql://ann@/bank?host={folder}&password={secret}",
        "postgresql://ann:x@{secret}@/bank?host={folder}",
        "postgresql://ann:{secret}/bank?host={folder}",
        "mysql://ann:{secret}@/bank?unix_socket={folder}/none.sock",
        "mysql://ann:{secret}@/bank?unix_socket={folder}/none.sock&colour=red",
        "unheard://ann:{secret}@/bank",
        "postgresql:/ann:{secret}@/bank?host={folder}",
        "host={folder} password={secret}",
        "host={folder} password = 'the {secret}'",
        "Server={folder};Pwd={{a;{secret}}};Uid=ann",
        "ann:{secret}@{folder}",
        "postgresql:/ann:the {secret}@/bank?host={folder}",
    ],
)
def test_a_failure_never_shows_the_password(url, tmp_path, run, rules, caplog):
    url = url.format(secret=SECRET, folder=tmp_path)
    with caplog.at_level(logging.DEBUG), pytest.raises(RulegenError) as caught:
        rulegen.verify(RULES, db=url, table="loans")
    assert SECRET not in "".join(traceback.format_exception(caught.value)) + caplog.text
    for arguments in [
        ("verify", rules, "--db", url, "--table", "loans"),
        ("learn", url, "--table", "loans", "-t", "y"),
        ("predict", rules, url, "--query", "SELECT 1"),
        ("learn", url, "-t", "y"),
        ("predict", url, rules),
        ("check", rules, url),
        ("emit", rules, url),
    ]:
        result = run(*arguments)
        assert (result.exit_code, SECRET in result.output) == (2, False)


def test_a_url_in_the_wrong_place_is_in_no_traceback(tmp_path):
    url = f"postgresql://ann:{SECRET}@/bank?host={tmp_path}"
    for call in (lambda: rulegen.load(url), lambda: rulegen.learn(Path(url), "y")):
        with pytest.raises(RulegenError) as caught:
            call()
        assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_rule_file_holds_neither_the_url_nor_the_query(sqlite):
    sqlite.load(COLUMNS, some_rows())
    text = str(rulegen.learn(sqlite.url, "risk", query=f"SELECT * FROM {TABLE}", sample_rows=150))
    assert ("sample_rows" in text, "bank" in text, TABLE in text) == (True, False, False)


def test_a_missing_extra_is_named(tmp_path):
    """In a new process, since a lazy import is made only once."""
    script = f"""import sys; sys.modules["sqlalchemy"] = None
from rulegen.database.connect import connect
connect("postgresql:///bank?host={tmp_path}")"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "needs sqlalchemy; run: pip install 'rulegen[postgresql]'" in done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "with table= or query="),
        ({"table": "a", "query": "SELECT 1"}, "give one"),
        ({"query": "DELETE FROM loans"}, "one SELECT"),
        ({"query": "SELECT 1; SELECT 2"}, "one SELECT"),
        ({"query": "SELECT 'a"}, "never closed"),
        ({"table": "a; DROP TABLE b"}, "no such table: a; DROP TABLE b"),
        ({"table": TABLE, "tabel": 1}, "unknown option"),
    ],
)
def test_the_rows_must_be_named_properly(sqlite, options, message):
    sqlite.load(COLUMNS, [])
    with pytest.raises(RulegenError, match=message):
        rulegen.predict(RULES, sqlite.url, **options)


def test_text_that_is_not_utf8_is_named(sqlite):
    sqlite.create("SELECT CAST(x'636166e9' AS TEXT) AS x, 1 AS y")
    with pytest.raises(DataError, match=r"the text 'caf.' is not UTF-8"):
        rulegen.learn(sqlite.url, "y", table=TABLE)


def test_a_table_needs_a_database(examples):
    for data, message in [
        (examples / "penguins.csv", "is no SQLite or DuckDB"),
        ([], "not this list"),
    ]:
        with pytest.raises(RulegenError, match=message):
            rulegen.predict(RULES, data, table="loans")
