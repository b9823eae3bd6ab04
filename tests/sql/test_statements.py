"""A statement cleans each input once, and selects no more than it did when it was flat."""

import math
import random
import sqlite3
from contextlib import closing

import pytest

from rulegen import emit, parse
from tests.engines import ROW, engine_named
from tests.sql.support import library, load_side_by_side, typed
from tests.strategies import telling_values

STAIRS = " ".join(f'IF price > {30 - n} AND job != "cook" THEN {n}' for n in range(30))
RULES = parse(f"PREDICT y INPUT price NUMBER INPUT job CATEGORY {STAIRS} ELSE -1")


def test_random_lists(engine, random_rule_bases):
    chance, height = random.Random(2), 30
    chosen = random_rule_bases[:: 8 if engine.name == "spark" else 1]
    for start in range(0, len(chosen), 30):
        pairs = []
        for base in chosen[start : start + 30]:
            values = {each.name: telling_values(base, each) for each in base.inputs}
            rows = [{n: chance.choice(v) for n, v in values.items()} for _ in range(height)]
            pairs.append((base, rows))
        mappings = load_side_by_side(engine, "wide", pairs, height)
        for (base, rows), columns in zip(pairs, mappings, strict=True):
            sql = emit(base, "sql", engine.name, table="wide", keep=[ROW], columns=columns)
            found = sorted(engine.query(sql), key=lambda row: row[0])
            fired, expected = library(base, rows)
            assert typed([row[1] for row in found], engine) == typed(expected, engine), sql
            assert [row[2] for row in found] == [base.all_rules[at].name for at in fired], sql


def test_no_helper_column_is_selected(engine):
    engine.load("loans", RULES.inputs, [{"price": 29.5, "job": "chef"}])
    sql = emit(RULES, "sql", engine.name, table="loans")
    assert engine.query(sql) == [(0, 29.5, "chef", 1, "R2")]


def test_the_case_is_as_plain_as_the_rules():
    sql = emit(RULES, "sql", table="loans")
    assert "WHEN `_price` > 30 AND `_job` <> 'cook' THEN 'R1'" in sql
    assert sql.count("'infinity'") == sql.count("COLLATE") == 1


def test_sqlites_imported_text_is_cleaned():
    rules = parse("PREDICT y INPUT x NUMBER IF x = 67.679589 THEN 1 IF x > 20 THEN 2 ELSE 3")
    cells = {"67.679589": 1, "9": 3, " 21 ": 2, "inf": 2, "-Infinity": 3, "": 3, "99+": 3}
    engine = engine_named("sqlite")
    engine.load("loans", rules.inputs, [{"x": cell} for cell in cells], {"x": "TEXT"})
    found = engine.query(emit(rules, "sql", table="loans", keep=[ROW]))
    assert [row[1] for row in found] == [*cells.values()]


@pytest.mark.parametrize("keep", [[], ["id"]])
def test_a_sqlite_view_still_finds_a_row_by_its_key(keep):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE loans (id INTEGER PRIMARY KEY, price, job, value)")
        db.execute("INSERT INTO loans VALUES (1, ?, 'chef', 7)", [math.inf])
        db.execute(emit(RULES, "sql", form="view", table="loans", keep=keep))
        query = "SELECT prediction FROM loans_scored WHERE id = 1"
        assert db.execute(query).fetchall() == [(0,)]
        assert "SEARCH loans" in str(db.execute(f"EXPLAIN QUERY PLAN {query}").fetchall())
