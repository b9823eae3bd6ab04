"""A long text has each distinct test parsed once, and reads just as a short one does."""

import logging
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
        return found, [rule.line for rule in found.every_rule], caplog.messages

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
