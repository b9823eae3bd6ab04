"""Whatever cannot become rules gets an error that names it and points at it."""

import random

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
        ("name ^LIKE 'a%'", "LIKE cannot become a rule"),
        ("name NOT ^ILIKE 'a%'", "ILIKE cannot become a rule"),
        ("^upper(name) = 'A'", "the function UPPER cannot"),
        ("^EXTRACT(YEAR FROM d) = 2026", "the function EXTRACT cannot"),
        ("^count(*) > 1", "the function COUNT cannot"),
        ("x IN (^SELECT 1)", "a subquery cannot"),
        ("^EXISTS (SELECT 1)", "a subquery cannot"),
        ("x ^> y", "a comparison of two columns"),
        ('x ^= "gold"', "text takes single quotes"),
        ("x ^/ y > 2", "division or remainder cannot"),
        ("^x + y > 2", "cast each column to a double"),
        ("x > ^:limit", "a parameter cannot"),
        ("x > ^{{ var('a') }}", "Jinja cannot"),
        ("d > ^CURRENT_DATE", "changes between runs"),
        ("d > ^INTERVAL '1 day'", "INTERVAL cannot"),
        ("^COALESCE(x, y) > 1", "a column and a constant"),
        ("x IN (1, ^y)", "a list of constants"),
        ("^CASE WHEN a THEN 1 END = 1", "a CASE inside another expression"),
        ("CAST(^x AS INTEGER) = 1", "cast to INTEGER"),
        ("x::float8 > ^0.1::real", "cast to REAL"),
        ("name ^< 'M'", "cannot order 'name'"),
        ("x = 1 OR x = ^'a'", "'x' is a number, and 'a' is not one"),
        ("id = ^9007199254740993", "cannot tell 9007199254740993 from its neighbours"),
        ("a.x = 1 AND ^b.x = 2", "both a and b have a column 'x'"),
        ("x COLLATE \"en_US\" = ^'a'", "cannot imitate the collation 'en_us'"),
        ("d > TIMESTAMP ^'2026-01-01 10:00+02'", "in ISO form and UTC"),
        ("d::date > '2026-01-01' AND d ^<= '2026-03-01'", "--types d=date"),
        ("x > ^1.5::integer", "cast to INTEGER"),
        ("x > ^1.25::numeric(5, 1)", "cast to NUMERIC"),
        ("^x::numeric(5) > 1", "cast to NUMERIC"),
        ("x = ^'abc'::varchar(2)", "cast to VARCHAR"),
        ("x > ^ANY (ARRAY[1, 2])", "the function ANY"),
        ("^x[1] = 2", "an array cannot"),
        ("x^->>'a' = 'b'", "a JSON path cannot"),
        ("x ^NOTNULL", "write IS NOT NULL"),
        ("x = ^\u2018a\u2019", "write straight quotes"),
        ("^COALESCE(x, y, 0) > 1", "a column and a constant"),
        ("d ^>= '01/02/2026'", "write a date as '2026-01-31'"),
        ("x > ^1e999", "too large"),
        ("x > 1 ^y", "unexpected 'y'; expected"),
        ("x = ^'open", "never closed"),
        ("x = 1 ^/* open", "never closed"),
        ("x = 1 THEN ^y WHEN z", "a column cannot be a rule's outcome"),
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
        ("SELECT a, b FROM t", "no column of this SELECT is a CASE"),
        ("SELECT SUM(CASE WHEN a THEN 1 END) FROM t", "the function SUM"),
        ("SELECT CASE WHEN a THEN 1 END + 1 FROM t", "a CASE inside"),
        ("UPDATE t SET a = CASE WHEN b THEN 1 END", "has no SELECT"),
        ("CASE WHEN a THEN 1", "ends too soon"),
        ("CASE WHEN " + "(" * 5000 + "a" + ")" * 5000 + " THEN 1 END", "more than 100 deep"),
        ("CASE WHEN " + "NOT " * 5000 + "a THEN 1 END", "more than 100 deep"),
        ("CASE WHEN a THEN " * 5000 + "1" + " END" * 5000, "more than 100 deep"),
        ("CASE WHEN a" + "::text" * 5000 + " = 'a' THEN 1 END", "more than 100 deep"),
    ],
    ids=lambda text: text[:30],
)
def test_a_statement_is_refused(sql, problem):
    with pytest.raises(ParseError, match=problem):
        parse(sql, "sql", "duckdb")


def test_hand_written_sql_needs_its_dialect():
    with pytest.raises(ParseError, match="--dialect sqlite"):
        parse("CASE WHEN a THEN 1 END", "sql")
    with pytest.raises(OptionError, match="no column 'agee'; did you mean 'age'"):
        parse("CASE WHEN age > 1 THEN 1 END", "sql", "sqlite", types={"agee": "number"})


def pairs(count):
    return " AND ".join(f"(a{n} = 1 OR b{n} = 1)" for n in range(count))


def test_expansion_has_a_limit():
    assert len(parse(f"CASE WHEN {pairs(8)} THEN 1 END", "sql", "sqlite").rules) == 256
    with pytest.raises(ParseError, match=r"2:\d+: multiplying out.*limit of 10,000"):
        parse(f"CASE WHEN x THEN 0\nWHEN {pairs(60)} THEN 1 END", "sql", "sqlite")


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
