"""What can become neither rules nor an input gets an error that names it and points at it."""

import random
import re
from functools import reduce

import pytest

from rulegen import emit, parse
from rulegen.errors import OptionError
from rulegen.formats.parsing import ParseError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.tokens import tokenise
from rulegen.model import RuleBase


@pytest.mark.parametrize(
    ("marked", "problem"),
    [
        ("x ^NOTNULL", "write IS NOT NULL"),
        ("x = ^\u2018a\u2019", "write straight quotes"),
        ("x ^{% if a %} > 1", "`dbt compile`"),
        ("x > ^1e999", "too large"),
        ("x > 1 ^y", "unexpected 'y'; expected"),
        ("x = ^'open", "never closed"),
        ("x = 1 ^/* open", "never closed"),
        ("x = 1 THEN 'a' WHEN z THEN ^2 WHEN z", "differ in type"),
    ],
)
def test_a_construct_is_named_and_located(marked, problem):
    with pytest.raises(ParseError) as caught:
        parse(f"CASE\nWHEN {marked.replace('^', '')} THEN 1 END", "sql", "postgresql")
    assert problem in caught.value.problem
    assert (caught.value.line, caught.value.column) == (2, marked.index("^") + 6)


@pytest.mark.parametrize(
    ("sql", "problem"),
    [
        ("-- nothing", "no SQL here"),
        ("SELECT a, b FROM t", "no column of this statement is a CASE"),
        ("SELECT ROUND(CASE WHEN a THEN b END) FROM t", 'alias="1:14" reads the CASE inside'),
        ("UPDATE t SET a = 1", "no column of this statement"),
        ("CASE WHEN a THEN 1", "ends too soon"),
        ("CASE WHEN " + "(" * 5000 + "a" + ")" * 5000 + " THEN 1 END", "more than 100 deep"),
        ("CASE WHEN " + "NOT " * 5000 + "a THEN 1 END", "more than 400 deep"),
        ("CASE WHEN a THEN " * 5000 + "1" + " END" * 5000, "more than 400 deep"),
        ("CASE WHEN a" + "::text" * 5000 + " = 'a' THEN 1 END", "more than 400 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_a_statement_is_refused(sql, problem):
    with pytest.raises(ParseError, match=problem):
        parse(sql, "sql", "duckdb")


def test_hand_written_sql_needs_its_dialect():
    with pytest.raises(ParseError, match="dialect=: sqlite, duckdb"):
        parse("CASE WHEN a THEN 1 END", "sql")
    with pytest.raises(OptionError, match="no column 'agee'; did you mean 'age'"):
        parse("CASE WHEN age > 1 THEN 1 END", "sql", "sqlite", types={"agee": "number"})


def test_all_mistakes_are_listed_in_one_run():
    sql = "CASE\nWHEN a > THEN 1\nWHEN b THEN 2\nWHEN c IN () THEN 3\nWHEN d d THEN 4\nEND"
    with pytest.raises(ParseError) as caught:
        parse(sql, "sql", "sqlite")
    assert re.findall(r"<text>:(\d)", str(caught.value)) == ["2", "4", "5"]


def test_ors_are_not_multiplied_out():
    pairs = " AND ".join(f"(a{n} = 1 OR b{n} = 1)" for n in range(60))
    assert parse(f"CASE WHEN {pairs} THEN 1 END", "sql", "sqlite").size == 120


def test_nested_cases_have_a_limit():
    tests = " AND ".join(f"a{n} = 1" for n in range(900))
    whens = " ".join(f"WHEN b = {n} THEN 1" for n in range(230))
    with pytest.raises(ParseError, match="limit of 200,000"):
        parse(f"CASE WHEN {tests} THEN CASE {whens} END END", "sql", "sqlite")


PIECES = [
    *("CASE", "WHEN", "THEN", "ELSE", "END", "AND", "OR", "NOT", "IN", "IS", "NULL", "BETWEEN"),
    *("[", "]", "LIKE", "any(", "date(", "isnull(", "::numeric", "::int", "TOP", "DISTINCT"),
    *("(", ")", ",", "=", "<", "+", "-", "*", "/", "||", "::", ".", ";", "AS", "SELECT", "FROM"),
    *("'a'", "''", "'2026-01-01'", "1", "0.5", "1e308", "9" * 30, "TRUE", "x", "DATE", "COLLATE"),
    *(
        "'",
        '"',
        "`",
        "/*",
        "--",
        "\\",
        "\0",
        "\ud800",
        "é",
        "{{",
        "coalesce(",
        "nullif(",
        "if(",
    ),
]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_any_text_gives_rules_or_a_located_error(dialect, random_rule_bases):
    chance, parsed = random.Random(dialect), 0
    for base in random_rule_bases * 2:
        columns = {each.name: f"c{number}" for number, each in enumerate(base.inputs)}
        words = [*tokenise(emit(base, "sql", dialect, columns=columns), DIALECTS[dialect])]
        words = words[: chance.choice([None, -1])]
        for _ in range(chance.randint(1, 2)):
            place = chance.randrange(len(words) + 1)
            words[place : place + chance.randrange(3)] = chance.sample([*PIECES, *words], 1)
        try:
            parsed += isinstance(parse(" ".join(words), "sql", dialect), RuleBase)
        except ParseError as error:
            assert error.line >= 1 and error.column >= 1
    assert parsed


HAND_WRITTEN = """WITH a AS (SELECT *, i - j AS gap, x AS r FROM t), b AS (SELECT a.*,
    CASE WHEN gap > 2 THEN 1.5 ELSE 0 END + IF(c LIKE 'a%', 1, 0) AS band -- why
    FROM a LEFT JOIN (SELECT 1 k) z ON k)
    SELECT CASE WHEN COALESCE(band, NULLIF(r, 0)) = ANY (ARRAY[1, 2]) THEN gap / 2
    WHEN LEAST(r, 2)::int > DATE '2020-01-01' - d OR f(x) OVER () IN (SELECT 1) THEN 0 END
    AS y FROM b"""


@pytest.mark.parametrize("dialect", DIALECTS)
def test_whatever_imports_can_be_saved_and_opened(dialect):
    chance, parsed = random.Random(dialect), 0
    for _ in range(120):
        words = re.findall(r"'[^']*'|[\w.]+|::|--.*\n|\S", HAND_WRITTEN)
        words[chance.randrange(len(words))] = chance.choice([*PIECES, *words])
        try:
            base, parsed = parse(" ".join(words), "sql", dialect), parsed + 1
        except ParseError:
            continue
        assert parse(str(base)) == base
    assert parsed


def test_half_a_surrogate_pair_names_no_table():
    with pytest.raises(ParseError, match="surrogate"):
        parse("SELECT CASE WHEN \ud800.x > b.x THEN 1 END", "sql", "sqlite")


@pytest.mark.parametrize(
    "step",
    ["LEAST({}, a, b)", "({} BETWEEN 1 AND 2)::int", "CASE {} WHEN 1 THEN 2 WHEN 2 THEN 1 END"],
)
def test_what_repeats_its_operand_does_not_multiply(step):
    tower = reduce(lambda inner, _: step.format(inner), range(40), "x")
    assert parse(f"CASE WHEN {tower} = z THEN 1 END", "sql", "postgresql").size < 400


def test_the_deepest_bare_expression_parses_back():
    lets = " ".join(f"LET v{n + 1} = v{n} * 2 + 1" for n in range(95))
    base = parse(f"PREDICT y INPUT v0 NUMBER {lets} IF v95 > 1 THEN 1 ELSE 0")
    assert parse(emit(base, "sql", "duckdb"), "sql") == base


@pytest.mark.parametrize("damage", ['{"Range":["x",5]}', '{"open":[]}', "[[]]"])
def test_damaged_logic_in_the_comment_is_refused(damage):
    sql = emit(
        parse("PREDICT y INPUT x NUMBER LET u = IF x IS MISSING THEN 1 ELSE 0 ELSE 0"), "sql"
    )
    with pytest.raises(ParseError, match="comment is damaged"):
        parse(sql.replace('{"Missing":["x",false]}', damage), "sql")
