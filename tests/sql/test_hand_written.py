"""Analysts' CASE expressions become rules that agree with the engines on every row."""

import random
from dataclasses import replace
from datetime import date, datetime
from itertools import product

import pytest

from rulegen import parse
from rulegen.formats.dsl import condition_text
from rulegen.model import Comments, Input, Kind, Task
from rulegen.model.scalar import score
from tests.backends import python_module
from tests.engines import engine_named
from tests.sql.support import library

VALUES = {
    Input("a", Kind.NUMBER): [None, 0.0, 1.0, 1.5, 2.0, 3.0],
    Input("b", Kind.NUMBER): [None, -1.0, 1.0, 2.0],
    Input("c", Kind.CATEGORY): [None, "", "x", "y", "z"],
    Input("f", Kind.BOOLEAN): [None, True, False],
}
INPUTS = list(VALUES)
ROWS = [dict(zip("abcf", row, strict=True)) for row in product(*VALUES.values())]


class Analyst:
    """Writes random CASE expressions in the SQL that all the engines share."""

    def __init__(self, seed, dialect):
        self.chance = random.Random(seed)
        self.same = "<=>" if dialect in ("mariadb", "mysql") else "IS NOT DISTINCT FROM"

    def pick(self, *choices):
        return self.chance.choice(choices)

    def constant(self, column):
        values = ("'x'", "'y'", "''") if "c" in column else ("1", "2", "1.5", "-1", "0")
        return self.pick(*values * 3, "NULL")

    def subject(self):
        column = self.pick("a", "b", "c", "t.a", "A", "c")
        wrapped = (
            f"{self.pick('COALESCE', 'COALESCE', 'NULLIF')}({column}, {self.constant(column)})"
        )
        return column, self.pick(column, column, wrapped)

    def test(self):
        column, subject = self.subject()
        one, two, no = self.constant(column), self.constant(column), self.pick("", "NOT ")
        sign = self.pick("=", "<>", "!=", *(() if column == "c" else ("<", "<=", ">", ">=")))
        return self.pick(
            f"{subject} {sign} {one}",
            f"{one} {sign} {subject}",
            f"{subject} {no}IN ({one}, {two})",
            f"{subject} IS {no}NULL",
            f"{subject} {self.same} {one}",
            f"{subject} {no}BETWEEN {one} AND {two}" if column != "c" else f"{no}f",
            self.pick(
                "f", "f = FALSE", "f <> TRUE", f"f IS {no}TRUE", "COALESCE(f, TRUE)", "1 = 1"
            ),
        )

    def condition(self, depth):
        if not depth or self.chance.random() < 0.3:
            return self.test()
        left, right = self.condition(depth - 1), self.condition(depth - 1)
        return self.pick(
            f"{left} AND {right}",
            f"{left} OR {right}",
            f"({left} OR {right})",
            f"NOT ({left} AND {right})",
            f"NOT ({left} OR {right})",
            f"({left} AND {right}) IS {self.pick('NOT TRUE', 'FALSE', 'NOT FALSE')}",
        )

    def result(self, depth):
        nests = depth and self.chance.random() < 0.3
        return self.case(depth - 1) if nests else str(self.chance.randrange(50))

    def case(self, depth=2):
        column, subject = self.subject()
        is_simple = self.chance.random() < 0.2
        whens = [
            f"WHEN {self.constant(column) if is_simple else self.condition(depth + 1)}"
            f" THEN {self.result(depth)} -- a note\n"
            for _ in range(self.chance.randint(1, 3))
        ]
        default = self.pick("", f"ELSE {self.result(depth)}")
        return f"CASE {subject if is_simple else ''} {' '.join(whens)} {default} /* end */ END"


def answers_of(sql, dialect):
    base = parse(sql, "sql", dialect, collation="binary")
    rows = [{each.name: row[each.name.lower()] for each in base.inputs} for row in ROWS]
    return [score(base, row)[1] for row in rows]


def test_random_expressions(engine):
    expressions = [Analyst(seed, engine.name).case() for seed in range(100)]
    engine.load("t", INPUTS, ROWS)
    for sql, answers in zip(expressions, engine.evaluate(expressions, "t"), strict=True):
        assert answers_of(sql, engine.name) == answers, sql


@pytest.mark.parametrize(
    ("name", "definition"),
    [
        ("duckdb", "SELECT sql FROM duckdb_views() WHERE view_name = 'legacy'"),
        ("postgresql", "SELECT pg_get_viewdef('legacy')"),
        ("postgresql", "SELECT pg_get_viewdef('legacy', true)"),
        ("mariadb", "SHOW CREATE VIEW legacy"),
        ("mysql", "SHOW CREATE VIEW legacy"),
    ],
)
def test_views_as_the_engine_prints_them(name, definition):
    engine = engine_named(name)
    engine.load("t", INPUTS, ROWS, {"a": "DECIMAL(5, 1)", "b": "INTEGER", "c": "VARCHAR(5)"})
    for seed in range(25):
        sql = Analyst(seed, name).case(depth=1)
        engine.query(f"CREATE VIEW legacy AS SELECT {sql} AS band FROM t")
        printed = max(engine.query(definition)[0], key=len)
        engine.query("DROP VIEW legacy")
        assert answers_of(printed, name) == engine.evaluate([sql], "t")[0], printed


@pytest.mark.parametrize(
    ("name", "sql"),
    [
        ("sqlite", "COALESCE(CASE c WHEN 'x' THEN 'a' WHEN 'y' THEN NULL END, 'other')"),
        ("sqlite", "CASE WHEN b THEN 1 WHEN NOT b THEN 2 WHEN b > 1 THEN 3 END"),
        ("sqlite", "CASE WHEN b = TRUE THEN 1 WHEN b IS TRUE THEN 2 WHEN b = 2 THEN 3 END"),
        ("duckdb", "CAST(CASE WHEN a > 1 THEN IF(f, 'a', 'b') END AS VARCHAR(10))"),
        ("duckdb", "COALESCE(CASE WHEN a > 1 THEN 1 END::INT, 0)"),
        ("duckdb", "CASE TRUE WHEN a > 1 THEN 1 WHEN (b < 2) = FALSE THEN 2 END"),
        ("duckdb", "CASE WHEN f THEN 0.5 * a::DOUBLE ELSE 2 + b::DOUBLE - a::DOUBLE END"),
        ("mariadb", "IF(ISNULL(a), 1, IF(NOT ISNULL(c), 2, 3))"),
    ],
)
def test_idioms(name, sql):
    assert answers_of(sql, name) == engine_named(name).run(sql, INPUTS, ROWS)


def conditions_of(test, dialect="postgresql", **options):
    base = parse(f"CASE WHEN {test} THEN 1 END", "sql", dialect, **options)
    return [" AND ".join(map(condition_text, rule.conditions)) for rule in base.rules]


@pytest.mark.parametrize(
    ("test", "rules"),
    [
        ("x = 1 OR x = 2 OR x IN (3, 1)", ["x IN (1, 2, 3)"]),
        ("x IS NULL OR 5 > x", ["(x < 5 OR x IS MISSING)"]),
        ("COALESCE(x, 0) <= 5", ["(x <= 5 OR x IS MISSING)"]),
        ("COALESCE(x, 9) <= 5", ["x <= 5"]),
        ("x > 1 AND y = 'a' AND x <= 5", ['1 < x <= 5 AND y = "a"']),
        ("x NOT BETWEEN 1 AND 5", ["x < 1", "x > 5"]),
        ("x NOT IN (1, NULL)", []),
        ('s.t.X > 1 AND t."X" < 2', ["x > 1 AND X < 2"]),
        ("x >= '2026-01-01' AND x < DATE '2026-02-01'", ["2026-01-01 <= x < 2026-02-01"]),
        ("x::date = '2026-01-01'", ["x = 2026-01-01"]),
        ("DATE(x) = '2026-01-01'", ["x = 2026-01-01"]),
        ("x = ANY (ARRAY['a'::bpchar, 'b'::bpchar])", ['x IN ("a", "b")']),
        ("NULLIF(x, '')::float8 > 1", ["x > 1"]),
        ("x = E'a\\n' OR x = 'it''s'", ['x IN ("a\\n", "it\'s")']),
        ("0.5 * a::float8 - b::double precision > 3", ["0.5 * a - b > 3"]),
    ],
)
def test_the_rules_are_as_short_as_the_sql(test, rules):
    assert conditions_of(test) == rules


def test_a_date_test_that_a_time_of_day_would_change(engine):
    sql = "CASE WHEN x BETWEEN '2026-01-01' AND '2026-01-31' THEN 1 ELSE 0 END"
    base = parse(sql, "sql", engine.name)
    moments = [{"x": datetime(2026, 1, day, 12)} for day in (1, 30, 31)]
    days = [{"x": date(2026, 1, day)} for day in (1, 31)]
    for kind, rows in ((Kind.TIMESTAMP, moments), (Kind.DATE, days)):
        assert library(base, rows)[1] == engine.run(sql, [Input("x", kind)], rows)
    assert parse(sql, "sql", engine.name, types={"x": "date"}).inputs[0].kind is Kind.DATE


def test_sqlites_midnights_get_a_warning(caplog):
    conditions_of("x >= '2026-01-01'", "sqlite")
    assert not caplog.text
    conditions_of("x <= '2026-01-31'", "sqlite")
    assert "where 'x' is stored with 00:00:00" in caplog.text


CASE = "CASE WHEN l.age < 30 THEN 'young' ELSE 'old' END"


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("sqlite", f"{CASE} AS band;"),
        ("sqlite", f"{CASE} AS band,"),
        ("sqlite", f", {CASE} band"),
        ("postgresql", f"SELECT DISTINCT ON (a, l.b) {CASE} AS band, ARRAY[1, 2] FROM l"),
        ("sqlserver", f"CREATE VIEW v AS SELECT TOP (100) PERCENT {CASE} AS band FROM l\nGO"),
        ("bigquery", f"SELECT * EXCEPT (a), {CASE} AS band FROM `p.d.l`"),
        ("snowflake", "SELECT IFF(\"age\" < 30, 'young', 'old') AS \"band\" FROM l"),
        (
            "duckdb",
            f"select distinct id, count(*) over (), ({CASE}) band from loans l where a = 'END'",
        ),
        (
            "postgresql",
            f"CREATE OR REPLACE VIEW v (a, b) AS /* a /* b */ */ SELECT *, {CASE} AS Band",
        ),
        ("postgresql", f"WITH s AS (SELECT {CASE} AS band FROM l) SELECT band FROM s"),
        ("mariadb", f"# it's old\nSELECT {CASE} 'band' FROM l ORDER BY CASE WHEN a THEN 1 END"),
        ("mysql", 'SELECT IF(age < 30, "young", "old") AS `band`'),
        ("sqlserver", f"SELECT TOP 5 [band] = {CASE.replace('l.age', '[l].[age]')} FROM l"),
        ("duckdb", f"{{# it's dbt #}} SELECT {CASE} AS band FROM {{{{ ref('loans') }}}}"),
    ],
)
def test_the_case_is_found_in_a_statement(dialect, sql):
    expected = 'PREDICT band INPUT age NUMBER IF age < 30 THEN "young" ELSE "old"'
    assert replace(parse(sql, "sql", dialect), comments=Comments()) == parse(expected)


def test_one_of_several_cases_is_chosen_by_name():
    sql = f"SELECT {CASE} AS band, CASE WHEN b THEN 1 ELSE 0.5 END AS weight FROM l"
    assert parse(sql, "sql", "sqlite", alias="WEIGHT").task is Task.REGRESSION
    with pytest.raises(ValueError, match="name one with alias=: 'band', 'weight'"):
        parse(sql, "sql", "sqlite")


def test_whole_numbers_are_classes_unless_said_otherwise():
    sql = "CASE WHEN a > 1 THEN 10 ELSE 0 END AS points"
    assert parse(sql, "sql", "duckdb").classes == (10, 0)
    assert parse(sql, "sql", "duckdb", types={"points": "number"}).task is Task.REGRESSION


@pytest.mark.parametrize("dialect", ["mariadb", "mysql", "sqlserver"])
def test_the_collation_is_asked_for_only_where_text_is_compared(dialect, caplog):
    assert conditions_of("x > 1 AND y IS NULL", dialect) == ["x > 1 AND y IS MISSING"]
    assert conditions_of("y = 'a'", dialect, collation="binary") == ['y = "a"']
    assert not caplog.text
    assert conditions_of("y = 'a'", dialect) == ["y_is_a = TRUE"]
    assert 'give collation="binary"' in caplog.messages[-1]
    assert conditions_of("y = 'a'", dialect, collation="utf8mb4_general_ci") == ["y_is_a = TRUE"]


def test_nocase_lists_every_spelling():
    sql = "CASE WHEN x IN ('ab', 'é1') THEN 1 WHEN x <> 'Z' THEN 2 END"
    rows = [{"x": text} for text in ("ab", "Ab", "aB", "AB", "É1", "é1", "z", "ab ", None)]
    inputs, types = [Input("x", Kind.CATEGORY)], {"x": "TEXT COLLATE NOCASE"}
    answers = engine_named("sqlite").run(sql, inputs, rows, types)
    assert library(parse(sql, "sql", "sqlite", collation="nocase"), rows)[1] == answers
    assert conditions_of("x = 'a' COLLATE NOCASE", "sqlite") == ['x IN ("a", "A")']


def test_old_logic_runs_as_python():
    sql = "CASE grade WHEN '' THEN 'blank' WHEN 'A' THEN 'top' END"
    module = python_module(parse(sql, "sql", "duckdb"))
    assert [module["predict"]({"grade": v}) for v in ("", "A", None)] == ["blank", "top", None]
