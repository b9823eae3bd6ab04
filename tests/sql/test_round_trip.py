"""Emitted SQL parses back, and a hand edit of it is honoured."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pytest

from rulegen import emit, parse
from rulegen.errors import RuleError
from rulegen.formats.parsing import ParseError
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.tokens import tokenise
from rulegen.formats.sql.writer import case_expression
from rulegen.model import Interval, Member, Range
from rulegen.model.evidence import class_evidence, first_stale, with_evidence
from rulegen.model.scalar import score
from tests.engines import EMBEDDED, engine_named
from tests.sql.support import examples_of, library
from tests.strategies import programs, telling_values

RULES = with_evidence(
    parse("""
        PREDICT risk CLASSES ("bad", "good")
        INPUT checking CATEGORY
        INPUT duration NUMBER
        INPUT score NUMBER MISSING (-999)
        safe: IF checking = "high" THEN "good" BECAUSE "has savings"
        long: IF duration > 48 THEN "bad"
        low: IF score < 600 THEN "bad"
        ELSE "good"
    """),
    class_evidence([[1, 9], [8, 2], [7, 1], [2, 20]]),
)
SQL = emit(RULES, "sql", "duckdb")


def plain_names(base):
    return {each.name: f"c{number}" for number, each in enumerate(base.inputs)}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect(dialect, random_rule_bases):
    for base in random_rule_bases:
        columns = plain_names(base) if dialect == "bigquery" else {}
        assert parse(emit(base, "sql", dialect, columns=columns), "sql") == base


@pytest.mark.parametrize("form", ["select", "view", "dbt"])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_form(dialect, form, random_rule_bases):
    for base in random_rule_bases[::12]:
        sql = emit(base, "sql", dialect, form=form, table="a.b", columns=plain_names(base))
        assert parse(sql, "sql") == base


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_case_alone_holds_the_logic(dialect, random_rule_bases):
    for base in random_rule_bases[::2]:
        columns = plain_names(base)
        types = {columns[each.name]: str(each.kind) for each in base.used_inputs}
        sql = case_expression(base, dialect, "index", columns)
        types = {column: kind for column, kind in types.items() if column in sql}
        back = parse(sql, "sql", dialect, types=types)
        values = {each.name: telling_values(base, each) for each in base.inputs}
        rows = [{n: v[row * 7 % len(v)] for n, v in values.items()} for row in range(30)]
        renamed = [{columns[name]: value for name, value in row.items()} for row in rows]
        assert library(back, renamed)[1] == library(base, rows)[0], sql


@pytest.mark.parametrize(
    "conditions",
    [
        "x > 1 AND x <= 5",
        "x > 5 AND x <= 1",
        "x > 1 AND x > 1",
        "x = 67.679589 AND x > 5e-324",
        'c IN ("a", "", "a") AND c IS NOT MISSING',
        "b != TRUE",
        "b IN (TRUE, FALSE)",
        "TRUE",
    ],
)
def test_rules_that_are_the_same_sql_keep_their_spellings(conditions):
    base = parse(f"""
        PREDICT y INPUT x NUMBER INPUT c CATEGORY INPUT b BOOLEAN
        IF 1 < x <= 5 THEN 1  IF b = FALSE THEN 1  IF {conditions} THEN 1  ELSE 0
    """)
    assert parse(emit(base, "sql"), "sql") == base


def test_the_comment_holds_nothing_that_a_tool_acts_on():
    reason = "*/ /* ${x} %s ? :a ; ' \" ` {{ {% {# &v \\ \r\n é"
    base = replace(RULES, default=replace(RULES.default, reason=reason))
    comment = emit(base, "sql").partition("/* rulegen ")[2].removesuffix("*/\n")
    assert comment.isascii()
    assert not re.search(r"[*$%?;'`#&\r]|\{\{|[^\"]:", comment)
    assert parse(emit(base, "sql"), "sql") == base


def test_a_changed_threshold_makes_the_evidence_stale_from_there():
    back = parse(SQL.replace("> 48", "> 36"), "sql")
    assert back.rules[1].conditions == (Range("duration", Interval(low=36.0)),)
    assert [rule.name for rule in back.rules] == ["safe", "long", "low"]
    assert first_stale(back) == 1


def test_an_added_when_gets_no_other_rules_name_or_counts():
    added = "  WHEN age < 21 THEN 'refer'\n"
    back = parse(SQL.replace("  WHEN NULLIF", added + "  WHEN NULLIF"), "sql")
    assert [rule.name for rule in back.rules] == ["safe", "R2", "long", "low"]
    assert [rule.evidence and rule.evidence.rows for rule in back.rules] == [10, None, 10, 8]
    assert back.classes == ("bad", "good", "refer")
    assert back.inputs[-1].name == "age"
    assert first_stale(back) == 1


def test_a_removed_when_takes_its_name_and_reason_along():
    back = parse(re.sub(r"  WHEN \"checking.*\n", "", SQL), "sql")
    assert [(rule.name, rule.reason) for rule in back.rules] == [("long", None), ("low", None)]
    assert first_stale(back) == 0


@pytest.mark.parametrize("name", EMBEDDED)
@pytest.mark.parametrize("test", ["checking <> 'low'", "score < 0", "score IS NULL"])
def test_an_edit_that_forgets_the_markers_means_what_it_says(name, test, caplog):
    sql = emit(RULES, "sql", name).replace("CASE\n", f"CASE WHEN {test} THEN 'new'\n", 1)
    back = parse(sql, "sql")
    rows = [
        {"checking": checking, "duration": 1.0, "score": score}
        for checking in ("", "low", "high", None)
        for score in (-999.0, -1.0, 700.0, None)
    ]
    assert library(back, rows)[1] == engine_named(name).run(sql, RULES.inputs, rows)
    assert "line 1 does not treat" in caplog.text


def test_the_stored_spelling_never_overrides_the_case():
    base = parse('PREDICT y INPUT c CATEGORY IF c IN ("a", "b") AND c != "b" THEN 1 ELSE 0')
    back = parse(emit(base, "sql").replace("'a'", "'z'"), "sql")
    assert back.rules[0].conditions == (Member("c", ("z",)),)


def test_the_expression_is_found_where_it_was_pasted():
    pasted = f"SELECT id, CASE WHEN a THEN 1 END AS other,\n{SQL} AS risk FROM t"
    assert parse(pasted, "sql") == RULES
    assert parse(pasted, "sql", alias="other").target == "other"


def test_windows_line_ends_and_a_byte_order_mark():
    assert parse("\ufeff" + SQL.replace("\n", "\r\n"), "sql") == RULES


def test_a_damaged_comment_is_located():
    with pytest.raises(ParseError, match=r":\d+:1: rulegen's comment is damaged"):
        parse(SQL.replace('"rules":[', '"rules":'), "sql")
    with pytest.raises(RuleError, match="second rule base"):
        parse(f"SELECT {SQL}, {SQL}", "sql")


@pytest.fixture(scope="module")
def random_programs():
    return examples_of(programs(), 90)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_programs_in_every_form(dialect, random_programs):
    stored = {"number": "double", "category": "text", "date": "date", "timestamp": "timestamp"}
    for number, base in enumerate(random_programs[len(dialect) % 3 :: 3]):
        columns = plain_names(base)
        types = {columns[e.name]: stored[e.kind] for e in base.inputs if e.kind in stored}
        statement = [{"form": "view", "keep": ["id"]}, {"form": "dbt"}, {"stored": types}]
        for options in ({}, {"table": "t", **statement[number % 3]}):
            assert parse(emit(base, "sql", dialect, columns=columns, **options), "sql") == base


PROGRAM = parse("""
    PREDICT decision INPUT income NUMBER INPUT debt NUMBER INPUT late NUMBER MISSING (-1)
    LET dti = debt / income
    LET unused = dti * 2
    LET strain = IF dti > 0.45 THEN "high" ELSE "low"
    LET risk = POINTS 100
        arrears: IF late >= 3 THEN +45 BECAUSE "Late"
        IF strain = "high" THEN +30
    END
    R1: IF risk >= 150 OR debt > 7 * income THEN "decline"
    R2: IF late > 1 AND late <= 2 THEN "refer" BECAUSE "Twice late"
    ELSE "approve"
    TEST "fine": income = 1, debt = 0 EXPECT strain = "low"
""")


@pytest.mark.parametrize("options", [{}, {"table": "t"}])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_edit_of_a_program_is_the_same_edit_of_its_rule_file(dialect, options):
    sql, text = emit(PROGRAM, "sql", dialect, **options), str(PROGRAM)
    logic, mark, comment = sql.partition("/* rulegen")
    for old, new in [("0.45", "0.6"), ("150", "140"), ("30", "35"), ("7", "8"), ("100", "90")]:
        edit = partial(re.sub, rf"(?<![\w.]){old}(?=\b|e0)", new)
        assert parse(edit(logic) + mark + comment, "sql") == parse(edit(text))


def test_any_edit_of_a_number_or_sign_is_followed_or_refused():
    engine, followed = engine_named("duckdb"), 0
    rows = [
        {"income": income, "debt": debt, "late": late}
        for income in (None, 0.0, 1.0, 10.0)
        for debt in (0.0, 5.0, 80.0)
        for late in (None, -1.0, 2.0, 4.0)
    ]
    engine.load("t", PROGRAM.inputs, rows)
    sql = emit(PROGRAM, "sql", "duckdb", table="t", keep=["late"])
    swaps = {">": "<", ">=": "=", "<=": "<>", "/": "*", "+": "-", "AND": "OR", "OR": "AND"}
    swaps |= {"'R1'": "'R2'", "'R2'": "'new'", "'high'": "'low'", '"_debt"': '"_late"'}
    for token in tokenise(sql, DIALECTS["duckdb"]):
        if new := "2" if token.type == "NUMBER" else swaps.get(token):
            edited = sql[: token.start_pos] + new + sql[token.end_pos :]
            with suppress(ParseError):
                back, followed = parse(edited, "sql"), followed + 1
                answers = [row[1] for row in engine.query(edited.strip(";\n"))]
                assert [score(back, row)[1] for row in rows] == answers, edited
    assert followed > 25


def test_the_copies_of_a_named_value_must_agree():
    twice = parse("PREDICT y INPUT x NUMBER LET a = x + 7 IF a > 1 THEN 1 IF a < 0 THEN 2 ELSE 0")
    with pytest.raises(ParseError, match="this copy of 'a' differs"):
        parse(emit(twice, "sql", "duckdb").replace("7", "8", 1), "sql")


def test_edits_that_rules_cannot_follow_are_all_refused():
    added = "CASE WHEN upper(checking) = 'A' THEN 'bad'\nWHEN f(score) THEN 'bad'\n"
    with pytest.raises(ParseError, match=r"(?s)upper\(checking\).*:2:6: .*f\(score\)"):
        parse(SQL.replace("CASE\n", added, 1), "sql")


def test_a_scorecards_risk_must_follow_its_scale():
    card = parse("""
        PREDICT y CLASSES ("bad", "good") POSITIVE "bad" INPUT x NUMBER
        LET s = POINTS 600 ODDS 0.02 AT 600 HALVE EVERY 20 IF x > 1 THEN -45 END
        IF s < 560 THEN "bad" ELSE "good"
    """)
    sql = emit(card, "sql", "duckdb", table="t")
    assert parse(sql, "sql") == card
    with pytest.raises(ParseError, match="not the risk that the ODDS of 's' give"):
        parse(sql.replace("0.02", "0.03", 1), "sql")
