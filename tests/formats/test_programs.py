"""Named values, expressions, OR and stored tests in the rule language."""

import json
from dataclasses import replace

import pytest
from hypothesis import given

from rulegen import limits
from rulegen.errors import RuleError
from rulegen.formats import emit, parse
from rulegen.formats.dsl import rule_text
from rulegen.formats.metadata import from_json, to_json
from rulegen.formats.parsing import ParseError
from rulegen.model import Comments, Formula, Points, Scale, Task
from rulegen.model.evidence import class_evidence, first_stale, with_evidence
from rulegen.model.scalar import unmet_expectations
from tests.formats.test_robustness import mutants, survives
from tests.strategies import programs

POLICY = """\
PREDICT decision CLASSES ("decline", "refer", "approve")
INPUT income NUMBER
INPUT debt NUMBER
INPUT late NUMBER
INPUT housing CATEGORY

LET dti = debt / income  # Monthly.

LET strain =
    IF dti > 0.45 THEN "high"
    # Under review.
    PINNED middle: IF dti > 0.3 THEN "medium"
    ELSE "low"

LET risk = POINTS 100
    IF late >= 3 THEN +45
        BECAUSE "Three or more late payments"
    IF strain = "high" AND housing != "own" THEN +30
    IF income > 80000 THEN -25
END  # Of the card.

R1: IF risk >= 150 OR debt > 2 * income THEN "decline"
R2: IF risk >= 120 THEN "refer"
ELSE "approve"

TEST "strained renter": income = 30000, debt = 20000, late = 3, housing = "rent"
    EXPECT decision = "decline", strain = "high"

FORMAT 2
"""
HEAD = "PREDICT y INPUT a NUMBER INPUT b NUMBER INPUT job CATEGORY INPUT day DATE INPUT due DATE\n"


def test_a_policy_is_written_back_as_typed():
    assert emit(parse(POLICY)) == POLICY
    assert emit(parse(POLICY.replace("FORMAT 2", ""))) == POLICY


def test_a_stored_test_says_what_it_got():
    policy = parse(POLICY)
    assert unmet_expectations(policy, policy.tests[0]) == []
    changed = parse(POLICY.replace(", debt = 20000", ""))
    assert unmet_expectations(changed, changed.tests[0]) == [
        ("decision", "decline", "refer"),
        ("strain", "high", "low"),
    ]


@given(programs())
def test_a_program_reads_back_equal(program):
    text = emit(program)
    assert parse(text) == program
    assert emit(parse(text)) == text
    assert emit(program, "markdown").count("\n") >= len(program.every_rule) + 2


@given(programs())
def test_metadata_restores_all_but_the_logic(program):
    def bare(rules):
        return tuple(
            replace(rule, reason=None, pinned=False, comments=Comments(), evidence=None)
            for rule in rules
        )

    def logic(let):
        definition = let.definition
        if not isinstance(definition, Formula):
            definition = replace(definition, rules=bare(let.rules))
        if isinstance(definition, Points):
            definition = replace(definition, scale=None)
        return replace(let, definition=definition, comments=Comments(), closing_comments=Comments())

    stored = from_json(json.loads(json.dumps(to_json(program))))
    assert stored.complete(bare(program.all_rules), lets=[*map(logic, program.lets)]) == program


def test_a_damaged_program_gives_rules_or_a_located_error():
    assert {survives(text, "dsl") for text in mutants(POLICY, 400)} == {True, False}


@pytest.mark.parametrize(
    "test",
    [
        "a * 2 > b",
        "a - (b - 1) / -2 <= -(a + b) * 3",
        "(a + b) + 1 > 3",
        "a / b IN (1, 2)",
        "a >= b AND a + b != 2",
        "day < due AND DAYS(day, FILL(due, 2026-01-31)) > 30",
        'job = "a" OR job = "b" OR (a > 1 AND (b > 1 OR b < 0))',
        "(FLOOR(ABS(a)) > 1 OR FLOOR(ABS(a)) IS MISSING)",
        'job STARTS WITH "a" AND job NOT ENDS WITH "b" AND job CONTAINS "%"',
    ],
)
def test_a_test_keeps_its_authors_form(test):
    assert rule_text(parse(f"{HEAD}IF {test} THEN 1 ELSE 0 FORMAT 2").rules[0]) == (
        f"R1: IF {test} THEN 1"
    )


def test_only_a_file_that_needs_nothing_new_is_rewritten_as_format_1():
    plain = f"{HEAD}IF a > 2 * b THEN 1\nELSE 0"
    assert "IF a - 2 * b > 0 THEN 1\nELSE 0\n\nFORMAT 1" in emit(parse(plain))
    assert "IF a > 2 * b THEN" in emit(parse(plain.replace("ELSE", "IF a / b > 1 THEN 2 ELSE")))


@pytest.mark.parametrize(
    "word",
    [
        *("let", "END", "Test", "expect", "points", "odds", "min", "max", "abs", "floor", "days"),
        *("starts", "ends", "with", "contains", "at", "double", "every"),
    ],
)
def test_the_new_words_still_name_inputs_and_rules_in_format_1(word):
    text = (
        f"PREDICT {word} NUMBER\nINPUT {word} NUMBER\nINPUT x NUMBER\n\n"
        f"R1: IF {word} > 1 THEN 2 + {word}\n{word}: IF x - {word} > 1 THEN 1\nELSE 0\n\nFORMAT 1\n"
    )
    assert emit(parse(text)) == text
    assert parse(text.replace(f"x - {word} > 1", f"3 = {word} -2*x")).format_version == 1


def test_points_is_a_keyword_only_before_its_number():
    head = "PREDICT y INPUT points NUMBER LET s = "
    assert isinstance(parse(f"{head}points - 10 ELSE s").lets[0].definition, Formula)
    assert parse(f"{head}points -10 END ELSE s").lets[0].definition == Points(-10, ())


def test_a_scale_is_read_and_written():
    text = (
        'PREDICT y CLASSES ("bad", "good") POSITIVE "bad"\n\n'
        'LET s = POINTS 600 ODDS 0.02 AT 600 HALVE EVERY 20\nEND\n\nELSE "good"\n\nFORMAT 2\n'
    )
    assert parse(text).scorecard == ("s", Scale(0.02, 600, -20))
    assert emit(parse(text)) == text


def test_a_named_outcome_brings_its_classes():
    rules = parse(f'{HEAD}LET band = IF a > 1 THEN "high" ELSE "low" IF b > 1 THEN "x" ELSE band')
    assert (rules.task, rules.classes) == (Task.CLASSIFICATION, ("x", "high", "low"))
    assert parse(f"{HEAD}ELSE a").task is Task.REGRESSION


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("LET c = ^d + 1 LET d = a", "'d' is used before its LET"),
        ("LET c = ^c + 1", "before its LET"),
        ("IF ^c > 1 THEN 1 LET c = a", "before its LET"),
        ("LET ^a = b", "already names"),
        ("LET c = a / ^job", "only numbers"),
        ("LET c = ^due - day", "DAYS(from, to)"),
        ("LET c = ^DAYS(a, day)", "takes dates"),
        ("LET c = ^ABS(a, b)", "takes one value"),
        ("LET c = ^FILL(a, job)", "two of one kind"),
        ("LET c = SQRT^(a)", "the functions are"),
        ("LET c = a + ^NULL", "no part of an expression"),
        ("LET c = a ^> 1", "THEN TRUE"),
        ("LET c = 2 * ^(a > 1)", "a test has no value"),
        ("LET c ^> 1", "expected '='"),
        ("IF ^a = job THEN 1", "one kind"),
        ("IF ^job < job THEN 1", "no order"),
        ('IF ^a CONTAINS "1" THEN 1', "only text"),
        ('IF ^job CONTAINS "" THEN 1', "one character"),
        ("IF ^1 + 2 > 3 * 4 THEN 1", "expected an input"),
        ('^LET c = IF a > 1 THEN 1 ELSE "x"', "another rule gives a number"),
        ('^LET c = IF a > 1 THEN "" ELSE "x"', "empty string"),
        ("^LET c = ELSE NULL", "no rule gives it a value"),
        ("LET c = IF a > 1 THEN 1 LET ^d = 2", "ends with ELSE"),
        ("LET c = POINTS 0 IF a > 1 THEN 1 ^ELSE 2", "END of these POINTS"),
        ("^LET c = POINTS 0 IF a > 1 THEN 1.5 END", "whole number"),
        ("^LET c = POINTS 0.5 END", "whole number"),
        ("^LET c = POINTS 0 ODDS 1 AT 0 DOUBLE EVERY 20 END", "POSITIVE"),
        ("LET c = POINTS 0 IF a > 1 THEN 1 [^3 rows] END", "main list"),
        ('TEST "t": ^aa = 1 EXPECT y = 0', "did you mean 'a'"),
        ('TEST "t": a = ^"1" EXPECT y = 0', "takes a number"),
        ('TEST "t": EXPECT ^a = 0', "the target or a LET"),
        ('^TEST "t": a = 1, a = 2 EXPECT y = 0', "given twice"),
        ("^LET c = " + "ABS(" * 60 + "a" + ")" * 60, "more than 50 deep"),
        ("^IF " + "a > 1 OR (" * 99 + "b > 1" + ")" * 99 + " THEN 1", "more than 50 deep"),
        ("^LET c = " + "1 + 2 * -MIN(a, " * 99 + "a" + ")" * 99, "more than 50 deep"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_placed_and_explained(marked, words):
    with pytest.raises(ParseError) as caught:
        parse(f"{HEAD}{marked.replace('^', '')}\nELSE 0")
    assert words in caught.value.problem
    assert (caught.value.line, caught.value.column) == (2, marked.index("^") + 1)


def test_a_list_that_takes_the_last_else_is_named():
    with pytest.raises(ParseError, match="belongs to LET c"):
        parse(f"{HEAD}LET c = IF a > 1 THEN 1 IF b > 1 THEN 2 ELSE 0")


def test_the_longest_chain_of_named_values_is_read_and_one_more_is_refused():
    def chain(count):
        lets = (f"LET v{n + 1} = v{n} + v{n}\n" for n in range(count))
        return f"PREDICT y INPUT v0 NUMBER {''.join(lets)} ELSE v{count}"

    assert first_stale(parse(chain(limits.MAX_NAMED_VALUES))) == 0
    with pytest.raises(RuleError, match="named values are over the limit"):
        parse(chain(limits.MAX_NAMED_VALUES + 1))


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("debt / income", "debt / (income + 1)", 0),
        ("dti > 0.45", "dti > 0.5", 0),
        ("+45", "+40", 0),
        ("late NUMBER", "late NUMBER MISSING (99)", 0),
        ("risk >= 120", "risk >= 121", 1),
        ("PINNED middle:", "", None),
        ("late = 3", "late = 4", None),
        ("LET dti", "LET spare = late + 1 LET dti", None),
    ],
)
def test_an_edit_upstream_makes_counts_stale(old, new, stale):
    counted = emit(with_evidence(parse(POLICY), class_evidence([[5, 1, 0], [1, 4, 1], [0, 1, 9]])))
    assert old in counted
    assert first_stale(parse(counted.replace(old, new))) == stale
