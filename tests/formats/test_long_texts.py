"""A long text has one test of each shape parsed, and reads just as a short one does."""

import logging
import random
from pathlib import Path

import pytest

from rulegen.errors import RuleError
from rulegen.formats import emit, load, parse, parsing
from rulegen.formats.parsing import UnknownInputError
from rulegen.formats.python.checksums import function_span
from rulegen.formats.python.syntax import has_causes_as_written
from rulegen.formats.sql.dialects import DIALECTS
from tests.formats.test_robustness import mutants

RULES = parse("""
PREDICT y INPUT x NUMBER MISSING (-9) INPUT `a b` NUMBER INPUT job CATEGORY
IF x > 1 AND job IN ("a AND b", "c", "THEN") AND `a b` IS NOT MISSING THEN "p"
IF 1 < x <= 5 AND job != "it's" AND (`a b` <= -2.5 OR `a b` IS MISSING) THEN "q"  # Beside.
IF x > 1 AND x <= 7 AND job NOT IN ("end", "(") THEN "p"
IF job != "it's" AND x > 1 THEN "q"
ELSE "p"
""")
HAND_WRITTEN = """SELECT x + 1 AS z, CASE
  WHEN x > 1 AND (job = 'a' OR job LIKE 'b%' AND NOT w < 2) THEN 'p'  -- Beside.
  WHEN x BETWEEN 1 AND 2 AND (x + w) * 2 > 3 AND upper(job) = 'C' THEN 'q'
  WHEN x > 1 AND t.w IN (SELECT w FROM u WHERE a AND b) OR z > rand() THEN 'q'
  WHEN upper(job) = 'C' AND z > rand() AND CASE job WHEN 'a' THEN 1 END = 1 THEN 'r'
END AS y FROM t"""
# Few values, so that constants often meet each other, a marker, or one of a dialect's spellings.
NUMBERS = ["-9", "-9.5", "-0", "-0.0", "0", "1", "4", "4.0", "4.5", "6", "8.25"]
TEXTS = ["a", "A", "b", "NA", "na", "", "007", "4", "true", "inf%", "2026-01-31", "x 4 y", "\u00e9"]
INPUTS = """PREDICT y INPUT x NUMBER INPUT m NUMBER MISSING (-9) INPUT `a 4` NUMBER INPUT d DATE
INPUT job CATEGORY INPUT k CATEGORY MISSING ("NA") INPUT e CATEGORY KEEP BLANK
"""
SHAPES = [
    *("x > #", "x <= #", "# < x <= #", "x IN (#, #)", "x != #", "`a 4` > #", "m > #", "m <= #"),
    *("(m <= # OR m IS MISSING)", "(# < x <= # OR x IS MISSING)", "m NOT IN (#, #)", "job = $"),
    *("job NOT IN ($, $)", "k IN ($, $)", "(k != $ OR k IS MISSING)", "e != $", 'd > "2026-01-31"'),
]
SQL_SHAPES = [
    *("x > #", "# >= x", "x IN (#, #)", "(x > # AND x <= # OR x IS NULL)", "(x > # AND x > 1)"),
    *("NOT x < #", "COALESCE(w, 1) > #", "COALESCE(w, #) > #", "NULLIF(w, 1) > #", "x > 1 - #"),
    *("(x < # OR x > #)", "(x > # AND x > '5')", "z > #", "x * 2 > #", "(x > # OR # > 1)", "v = #"),
    *("x > CAST(# AS REAL)", "x > CAST(# AS INT)", "x > CAST($ AS DOUBLE)", "k = $ COLLATE NOCASE"),
    *("(x > # OR CASE WHEN w > # THEN w END IS NULL)", "CASE WHEN w > # THEN 2 END > #"),
    *("job = $", "job IN ($, $)", "job COLLATE NOCASE IN ($, $)", "k = $", "k > $", "x = $"),
    *("substr(job, 1, 1) = $", "(job = $ OR x > #)", "NULLIF(job, 'true') <> $", "upper(job) = $"),
]


def rules_of(shapes, seed, rule, quote):
    """Sixty rules of a few shapes, with constants drawn anew for each."""
    chance = random.Random(seed)
    shapes, values = chance.sample(shapes, 4), {"#": NUMBERS, "$": [*map(quote, TEXTS)]}
    tests = (" AND ".join(chance.sample(shapes, chance.randint(1, 2))) for _ in range(60))
    text = "\n".join(rule.format(each, chance.choice("pq")) for each in tests)
    return "".join(chance.choice(values.get(each, [each])) for each in text)


def varied_rules(seed):
    rules = rules_of(SHAPES, seed, 'IF {} THEN "{}"', '"{}"'.format)
    return f'{INPUTS}{rules}\nELSE "p"'


@pytest.fixture
def read_both_ways(monkeypatch, caplog):
    def read(length, text, *format):
        monkeypatch.setattr(parsing, "LONG_TEXT", length)
        caplog.clear()
        try:
            with caplog.at_level(logging.WARNING, "rulegen"):
                found = parse(text, *format)
        except RuleError as error:
            return error.__dict__.get("line")
        return found, emit(found), [rule.line for rule in found.every_rule], caplog.messages

    def check(texts, *format):
        pairs = [(read(0, text, *format), read(10**9, text, *format)) for text in texts]
        assert isinstance(pairs[0][0], tuple)
        for text, (long, short) in zip(texts, pairs, strict=True):
            assert long == short, text

    return check


def test_the_rule_language(read_both_ways):
    stored = emit(load(Path(__file__).with_name("format-1-every-test.rules")))
    read_both_ways([emit(RULES), stored, *mutants(emit(RULES), 150)], "dsl")


def test_python(read_both_ways):
    text = emit(RULES, "python")
    start, end = function_span(text, "decide")
    rules = slice(text.index("\n    if ", start), end)
    read_both_ways([text, *mutants(text, 60, rules)], "python")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_emitted_sql(read_both_ways, dialect):
    text = emit(RULES, "sql", dialect)
    edited = mutants(text, 10, slice(0, text.index("/* rulegen")))
    read_both_ways([text, emit(RULES, "sql", dialect, table="t"), *edited], "sql")


@pytest.mark.parametrize("seed", range(len(DIALECTS)))
def test_tests_that_differ_only_in_constants(read_both_ways, seed):
    text, dialect = varied_rules(seed), [*DIALECTS][seed % len(DIALECTS)]
    read_both_ways([text, text.replace(" 8.25", " 08"), text.replace(" 6", " " + "7" * 17)], "dsl")
    rules = parse(text)
    read_both_ways([emit(rules, "python")], "python")
    for sql in (emit(rules, "sql", dialect), emit(rules, "sql", dialect, table="t")):
        read_both_ways([sql, *mutants(sql, 2, slice(0, sql.index("/* rulegen")))], "sql")


@pytest.mark.parametrize("seed", range(20))
def test_hand_written_tests_that_differ_only_in_constants(read_both_ways, seed):
    whens = rules_of(SQL_SHAPES, seed, "WHEN {} THEN '{}'", "'{}'".format)
    text = f"SELECT x + 1 AS z, CASE {whens} END AS y FROM t"
    read_both_ways([text], "sql", ("sqlite", "duckdb")[seed % 2])


def test_brackets_in_python_keep_tests_apart(read_both_ways):
    text = emit(
        parse(f'{INPUTS}IF x > 4 THEN "p" IF x > m OR job = "a" THEN "p" ELSE "q"'), "python"
    )
    either = "(x > 4 or isnan(x))"
    tests = [f"isnan(x) or {either}", "((x == 4 or isnan(x)) and not isnan(x))", f"({either})"]
    read_both_ways([text.replace("if x > 4.0:", f"if {each}:") for each in tests], "python")
    assert "if x > 4.0:" in text


def test_a_comment_in_one_copy_of_a_long_list_is_no_edit(read_both_ways):
    lines = "".join(f"IF x > {n}.5 THEN {n}\n" for n in range(30, 0, -1))
    rules = parse(f"PREDICT y INPUT x NUMBER LET v = {lines}ELSE 0 IF v > 4 THEN v ELSE 2.5")
    text = emit(rules, "sql", "mariadb")
    assert text.count("> 17.5") > 1
    read_both_ways([text.replace("> 17.5", "> /**/ 17.5", 1), text.replace("17.5", "9", 1)], "sql")


def test_an_edit_of_long_reasons_in_python_is_noticed():
    lines = "".join(f'IF x > {n} THEN "no" BECAUSE "Over {n}"\n' for n in range(600, 0, -1))
    rules = parse(f'PREDICT y INPUT x NUMBER\n{lines}ELSE "yes"')
    text = emit(rules, "python")
    assert has_causes_as_written(parsing.Source(text))
    assert parse(text, "python") == rules
    assert parse(text.replace('append("Over 7")', "append( 'Over 7' )"), "python") == rules
    with pytest.raises(RuleError, match="added or changed"):
        parse(text.replace('append("Over 7")', 'append("Above 7")'), "python")


def test_hand_written_sql(read_both_ways):
    read_both_ways([HAND_WRITTEN, *mutants(HAND_WRITTEN, 100)], "sql", "duckdb")


def test_a_test_that_recurs_is_built_once_and_refused_at_each_place():
    rules = "".join(f"IF x > 1 AND w > {number} THEN 1\n" for number in range(1000))
    first, *_, last = parse(f"PREDICT y INPUT x NUMBER INPUT w NUMBER\n{rules}ELSE 2").rules
    assert first.conditions[0] is last.conditions[0]
    with pytest.raises(UnknownInputError) as caught:
        parse(f"PREDICT y INPUT w NUMBER\n{rules}ELSE 2")
    errors = [caught.value, *caught.value.later[:2]]
    assert [(each.line, each.column) for each in errors] == [(2, 4), (3, 4), (4, 4)]
