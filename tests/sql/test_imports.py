"""Imports that need format 2, each run beside the original on the engines."""

import random
import re
from datetime import date, datetime
from decimal import Decimal

import pytest

from rulegen import emit, parse, verify
from rulegen.errors import RuleError
from rulegen.formats.sql.inputs import SUPPLIED
from rulegen.model import Comments, Input, Kind, Points
from rulegen.model.scalar import score
from tests.engines import ROW

DAYS = [None, date(2026, 1, 1), date(2026, 1, 31), date(2026, 3, 1)]
VALUES = {
    Input("i", Kind.NUMBER): [None, -7.0, 0.0, 3.0, 10.0, 11.0],
    Input("j", Kind.NUMBER): [None, -2.0, 0.0, 3.0, 10.0],
    Input("x", Kind.NUMBER): [None, -1.5, 0.0, 0.1, 0.3, 11.0],
    Input("m", Kind.NUMBER): [None, 0.1, 0.2, 0.3, 32.05, 12.05],
    Input("c", Kind.CATEGORY): [None, "", "ab", "AB", "abc", "cab", "a_b", "ab "],
    Input("e", Kind.CATEGORY): [None, "", "ab", "Ab"],
    Input("d", Kind.DATE): DAYS,
    Input("due_date", Kind.DATE): DAYS,
    Input("seen", Kind.TIMESTAMP): [None, datetime(2026, 1, 1), datetime(2026, 1, 31, 23, 59)],
}
COLUMN_TYPES = {"i": "INTEGER", "j": "INTEGER", "m": "DECIMAL(6, 2)"}
STATED = {"i": "integer", "j": "integer", "x": "double", "m": "decimal"}
_chance = random.Random(0)
ROWS = [{each.name: _chance.choice(some) for each, some in VALUES.items()} for _ in range(150)]


def load(engine):
    engine.load("t", list(VALUES), ROWS, COLUMN_TYPES)


def as_kind(value, kind):
    if value is None or kind is Kind.CATEGORY:
        return value
    if kind in (Kind.DATE, Kind.TIMESTAMP):
        moment = datetime.fromisoformat(str(value))
        return moment.date() if kind is Kind.DATE else moment
    return bool(value) if kind is Kind.BOOLEAN else float(value)


def supplied(base):
    """The SQL of each input that the caller must supply."""
    described = [each for each in base.inputs if SUPPLIED in each.comments.above]
    return {each.name: "\n".join(each.comments.above[1:]).strip() for each in described}


def assert_exact(engine, sql, answers=None, **options):
    """The import gives the engine's answers, once the engine has computed what is supplied."""
    base = parse(sql, "sql", engine.name, **options)
    assert parse(str(base)) == base, sql
    parts = supplied(base)
    given = dict(zip(parts, engine.evaluate([*parts.values()], "t") if parts else (), strict=True))
    found = []
    for at, row in enumerate(ROWS):
        cells = row | {name: values[at] for name, values in given.items()}
        found.append(score(base, {e.name: as_kind(cells[e.name], e.kind) for e in base.inputs})[1])
    answers = engine.evaluate([sql], "t")[0] if answers is None else answers
    assert found == [float(x) if isinstance(x, Decimal) else x for x in answers], f"{sql}\n{base}"
    return base


class Analyst:
    """Writes random arithmetic on columns of these names, and tests on text."""

    def __init__(self, seed, dialect, columns):
        self.chance, self.columns = random.Random(seed), columns
        self.least = "MIN" if dialect == "sqlite" else "LEAST"

    def pick(self, *choices):
        return self.chance.choice(choices)

    def number(self, depth=2):
        column = self.pick(*self.columns)
        if not depth:
            return column
        one, two = self.number(depth - 1), self.number(self.chance.randrange(depth))
        constant = self.pick("2", "3", "0.5", "1.1", "0.1", "1.0", "(7 / 2)", "2 * 3")
        return self.pick(
            *(f"{one} {sign} {self.pick(two, constant)}" for sign in "+-*"),
            *(f"({one}) / NULLIF({two}, 0)", f"{one} / {constant}", f"-({one})", column),
            *(f"ABS({one})", f"FLOOR({one})", f"CEIL({one})", f"{self.least}({one}, {two})"),
            *(f"COALESCE({one}, {two})", f"COALESCE(NULLIF({one}, 3), 1)", f"ROUND({column})"),
            f"{self.least}({one}, 4)",
            f"CASE WHEN {self.test(0)} THEN {one} ELSE {constant} END",
        )

    def test(self, depth=2):
        no, sign = self.pick("", "NOT "), self.pick("<", "<=", "=", "<>", ">=", ">")
        one, two = self.number(depth), self.number(max(depth - 1, 0))
        pattern = self.pick("ab%", "%ab", "%b%", "a_b", "ab", "%", "a%c")
        return self.pick(
            *[f"{one} {sign} {self.pick(two, '3', '0.3', '11')}"] * 4,
            f"{one} {no}BETWEEN {two} AND 10",
            f"{one} {no}IN (3, {self.pick(*self.columns)})",
            f"({one} {sign} {two}) IS {no}TRUE",
            f"{one} IS {no}NULL",
            self.pick("c", "COALESCE(c, e)", "COALESCE(c, '')") + f" {no}LIKE '{pattern}'",
            self.pick("c = e", "c <> e", "UPPER(c) = 'AB'", "c < 'b'", "NULLIF(c, '') = e"),
            self.pick("d < due_date", "seen > d", "seen >= '2026-01-31' OR d = due_date"),
        )

    def case(self):
        first = f"{self.test()} {self.pick('AND', 'OR', 'OR NOT')} {self.test(1)}"
        return f"CASE WHEN {first} THEN 1 WHEN {self.test()} THEN 2 END"

    def total(self):
        return " + ".join(
            f"CASE WHEN {self.test(0)} THEN 2 {self.pick('', 'WHEN i > 0 THEN 1')} ELSE"
            f" {self.pick(0, 0, 0, 5, 0.1, 'NULL')} END"
            for _ in range(3)
        )


@pytest.mark.parametrize("knows_types", [False, True])
def test_random_expressions(engine, knows_types):
    load(engine)
    for seed in range(15 if engine.name == "spark" else 120):
        analyst = Analyst(seed, engine.name, "ijxm" if knows_types else "ijx")
        sql = analyst.case() if seed % 5 else analyst.total()
        if engine.name == "sqlite":  # There a date is text, and before its own midnight.
            sql = sql.replace("seen > d", "d > due_date")
        types = {name: kind for name, kind in STATED.items() if re.search(rf"\b{name}\b", sql)}
        moments = {"d": "date"} if re.search(r"\bd\b", sql) else {}
        assert_exact(engine, sql, types=moments | (types if knows_types else {}))


DATE_DIFFERENCES = {
    "sqlite": "julianday(date(seen)) - julianday(date(d))",
    "duckdb": "datediff('day', d, seen) + (due_date - d)",
    "postgresql": "(seen::date - d) + (due_date - d)",
    **dict.fromkeys(("mariadb", "mysql", "spark"), "DATEDIFF(seen, d)"),
}


def test_what_needs_no_supplied_input(engine):
    load(engine)
    exact = "" if engine.name not in ("mariadb", "mysql") else " COLLATE utf8mb4_bin"
    for test in [
        "i > j",
        "i - j * 2 < (2 * 3)",
        "ABS(i - j) >= 0.5 * i",
        "COALESCE(i, j, 0) > NULLIF(j, 3)",
        f"c{exact} LIKE 'ab%' OR c{exact} NOT LIKE '%b'",
        f"{DATE_DIFFERENCES[engine.name]} >= 30",
    ]:
        sql = f"CASE WHEN {test} THEN i ELSE -1 END"
        assert not supplied(assert_exact(engine, sql, collation="binary"))


@pytest.mark.parametrize(
    "test", ["i / NULLIF(j, 0) > 1", "i >= 1.1 * j", "m + m + m > 0.3", "i / 4 = 2"]
)
def test_what_depends_on_types_is_supplied_until_they_are_given(engine, test):
    load(engine)
    sql = f"CASE WHEN {test} THEN 1 ELSE 2 END"
    assert_exact(engine, sql)
    types = {name: kind for name, kind in STATED.items() if re.search(rf"\b{name}\b", sql)}
    typed = assert_exact(engine, sql, types=types)
    if engine.name in ("sqlite", "postgresql") and "m" not in test:
        assert not supplied(typed)


@pytest.mark.parametrize(
    ("sql", "lets"),
    [
        (
            "WITH a AS (SELECT *, i - j AS gap, x AS renamed FROM t), b AS (SELECT a.*,"
            " CASE WHEN gap > 2 THEN 'wide' ELSE 'narrow' END AS band FROM a)"
            " SELECT {row}, CASE WHEN band = 'wide' AND renamed > 0 THEN gap END AS y FROM b",
            ["gap", "band"],
        ),
        (
            "SELECT {row}, COALESCE(s.p, 0) + q AS y FROM (SELECT {row}, CASE WHEN i > 3 THEN 2 END"
            " AS p, CASE WHEN j > 0 THEN 1 ELSE 0 END q FROM t) s",
            ["p", "q"],
        ),
        (
            "WITH s AS (SELECT {row}, i + 1 AS i FROM t) SELECT {row},"
            " CASE WHEN i > 3 THEN 1 ELSE 0 END AS y FROM s",
            ["i_2"],
        ),
    ],
)
def test_aliases_are_followed(engine, sql, lets):
    load(engine)
    sql = sql.format(row=engine.quote(ROW))
    answers = [row[1] for row in sorted(engine.query(sql), key=lambda row: row[0])]
    base = assert_exact(engine, sql, answers, collation="binary")
    assert (base.target, [let.name for let in base.lets]) == ("y", lets)


def names_in(sql, dialect="duckdb", **options):
    base = parse(sql, "sql", dialect, **options)
    return [each.name for each in base.inputs], [let.name for let in base.lets]


def test_an_alias_of_the_same_select_counts_where_the_engine_reads_it():
    sql = "SELECT CASE WHEN a > 1 THEN 1 END AS b, CASE WHEN b = 1 THEN 2 END AS c FROM t"
    assert names_in(sql, alias="c") == (["a"], ["b"])
    assert names_in(sql, "postgresql", alias="c") == (["b"], [])
    assert names_in(sql.replace("a > 1", "b > 1"), alias="c") == (["b"], [])


@pytest.mark.parametrize(
    "source",
    [
        "u LEFT JOIN ({}) s ON TRUE",
        "({}) s FULL OUTER JOIN u ON TRUE",
        "({} UNION ALL SELECT 5) s",
        "({} GROUP BY ROLLUP (1)) s",
    ],
)
def test_an_alias_that_may_hold_other_values_is_an_input(source):
    inner = "SELECT CASE WHEN a > 1 THEN 1 ELSE 0 END AS p FROM t"
    sql = f"SELECT CASE WHEN p IS NULL THEN 1 END AS y FROM {source.format(inner)}"
    assert names_in(sql, alias="y") == (["p"], [])


def test_added_cases_are_points():
    sql = """SELECT CASE WHEN age >= 75 THEN 2 WHEN age >= 65 THEN 1 ELSE 0 END -- A2
        + (CASE WHEN stroke THEN 2 ELSE 0 END) + IF(sex = 'F', 1, 0) AS chads FROM patients"""
    base = parse(sql, "sql", "duckdb")
    assert isinstance(base.lets[0].definition, Points)
    assert [rule.outcome for rule in base.lets[0].rules] == [2, 1, 2, 1]
    assert "IF 65 <= age < 75 THEN +1" in str(base)
    assert "A2" in str(base)


@pytest.mark.parametrize(
    ("dialect", "test", "parts"),
    [
        ("postgresql", "id IN (SELECT id FROM staff)", ["id IN (SELECT id FROM staff)"]),
        ("postgresql", "NOT EXISTS (SELECT 1)", ["EXISTS (SELECT 1)"]),
        ("postgresql", "a > ALL (SELECT b)", ["a > ALL (SELECT b)"]),
        ("postgresql", "a = ANY (list)", ["a = ANY (list)"]),
        ("postgresql", "a > (SELECT avg(b) FROM u)", ["(SELECT avg(b) FROM u)"]),
        ("postgresql", "rank() OVER w = 1 OR RANK() over w = 2", ["rank() OVER w"]),
        ("postgresql", "count(*) FILTER (WHERE a) > 1", ["count(*) FILTER (WHERE a)"]),
        ("postgresql", "EXTRACT(YEAR FROM d) = 2026", ["EXTRACT(YEAR FROM d)"]),
        ("postgresql", "d > now() - INTERVAL '1 day'", ["now() - INTERVAL '1 day'"]),
        ("postgresql", "a - b > INTERVAL '1' DAY", ["a - b > INTERVAL '1' DAY"]),
        ("postgresql", "x->>'a' = 'b' AND c !~* 'z'", ["x->>'a'", "c !~* 'z'"]),
        ("postgresql", "c NOT ILIKE 'a%' OR x[1] = 2", ["c NOT ILIKE 'a%'", "x[1]"]),
        ("postgresql", "(a, b) IN ((1, 2))", ["(a, b) IN ((1, 2))"]),
        ("postgresql", "a IN (:ids) AND b > $1", ["a IN (:ids)", "$1"]),
        ("postgresql", "a::int = 1 AND b % 2 = 0", ["a::int", "b % 2"]),
        ("postgresql", "id = 9007199254740993", ["id = 9007199254740993"]),
        ("postgresql", "c COLLATE \"en_US\" = 'a'", ["c COLLATE \"en_US\" = 'a'"]),
        ("postgresql", "f IS UNKNOWN", ["f IS UNKNOWN"]),
        ("postgresql", "random() < 0.5 OR random() > 0.7", ["random()", "random()"]),
        ("duckdb", "a / b > 1", ["a / b"]),
        ("duckdb", "a > {{ var('most') }}", ["{{ var('most') }}"]),
        ("duckdb", "d >= '{{ var('day') }}'", ["'{{ var('day') }}'"]),
        ("mysql", "a DIV 2 = @half && b = 1", ["a DIV 2", "@half"]),
        ("mysql", "BINARY c = 'a'", ["BINARY c = 'a'"]),
        ("snowflake", "v:a.b::int > 1", ["v:a.b::int"]),
        ("sqlserver", "DATEDIFF(day, due#on, GETDATE()) <= 30", ["GETDATE()"]),
        ("sqlserver", "CONVERT(int, a) > dbo.f(b)", ["CONVERT(int, a)", "dbo.f(b)"]),
        ("sqlite", "julianday(a) - julianday(b) > 1", ["julianday(a) - julianday(b)"]),
    ],
)
def test_the_rest_is_an_input_with_its_text_and_a_note(dialect, test, parts, caplog):
    base = parse(f"CASE\nWHEN {test} THEN 1 END", "sql", dialect)
    assert [*supplied(base).values()] == parts
    assert all(f"line 2: the caller must supply {name!r}" in caplog.text for name in supplied(base))
    assert parse(emit(base, "sql", dialect), "sql") == base


def test_comments_are_kept():
    sql = """/* Credit policy
              * Owner: risk */
        WITH s AS (
          SELECT id, -- not ours
            -- POL-7
            debt - assets AS net
          FROM t)
        SELECT
          CASE
            -- POL-114
            WHEN net > 5 -- a lot
              THEN 'no' -- always
            WHEN id = 1 THEN 'maybe' /* POL-115 */
            ELSE 'yes' -- by default
          END AS decision
        FROM s"""
    base = parse(sql, "sql", "duckdb")
    assert base.comments.above == ("Credit policy", "Owner: risk")
    assert base.lets[0].comments.above == ("POL-7",)
    assert [rule.comments for rule in base.all_rules] == [
        Comments(("POL-114", "a lot"), "always"),
        Comments((), "POL-115"),
        Comments((), "by default"),
    ]
    assert parse(str(base)) == base


def test_equal_aliases_are_chosen_by_cte_or_line():
    sql = """WITH lows AS (SELECT CASE WHEN low < 50 THEN 1 ELSE 0 END AS points FROM visits),
        highs AS (SELECT CASE WHEN high > 120 THEN 1 ELSE 0 END AS points FROM visits)
        SELECT * FROM lows UNION ALL SELECT * FROM highs"""
    for alias in (None, "points"):
        with pytest.raises(RuleError, match=r"alias=: 'lows\.points', 'highs\.points'"):
            parse(sql, "sql", "postgresql", alias=alias)
    for alias in ("highs.points", "highs", "2", "points:2", "2:26"):
        assert names_in(sql, alias=alias) == (["high"], [])


@pytest.mark.parametrize(
    "around",
    [
        "{% macro tier() %}\n_\n{% endmacro %}",
        "UPDATE t SET tier = _ WHERE a",
        "SELECT SUM(_) AS tier FROM t",
        "SELECT a, {% if x %} _ AS tier {% endif %} FROM t",
    ],
)
def test_the_case_is_found_outside_a_plain_column(around):
    sql = around.replace("_", "CASE WHEN spend > 500 THEN 1 ELSE 0 END")
    due = parse("PREDICT tier INPUT spend NUMBER IF spend > 500 THEN 1 ELSE 0")
    assert parse(sql, "sql", "postgresql") == due


def test_one_name_in_two_tables_is_two_inputs():
    sql = "SELECT CASE WHEN a.n > b.n AND a.k > 1 AND k < 5 THEN 1 END FROM a JOIN b USING (id)"
    assert names_in(sql) == (["a.n", "b.n", "k"], [])


def test_verify_runs_nothing_that_was_not_read(tmp_path):
    path = tmp_path / "old.sql"
    path.write_text("CASE WHEN version() = 'a' THEN 1 END")
    with pytest.raises(RuleError, match="cannot be run alone"):
        verify(path, dialect="duckdb")
    path.write_text("CASE WHEN a - b > 1 THEN a END")
    assert verify(path, dialect="duckdb").passed
