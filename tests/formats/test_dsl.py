"""The rule language as people type it."""

import json
from dataclasses import replace
from datetime import date, datetime

import pytest

from rulegen.errors import RuleError
from rulegen.formats import emit, load, parse
from rulegen.formats.dsl import rule_text
from rulegen.formats.parsing import ParseError, UnknownInputError
from rulegen.model import Comments, Interval, Member, Missing, Range, Task
from rulegen.model.evidence import class_evidence, first_stale, probability_table, with_evidence

SAMPLE = """\
PREDICT risk
INPUT checking CATEGORY
INPUT duration NUMBER
INPUT score NUMBER

R1: IF checking IN ("none", "high") AND duration <= 30 THEN "good"
R2: IF 24 < duration <= 48 AND (score < 600 OR score IS MISSING) THEN "bad"
ELSE "good"
"""
HEAD = """PREDICT y
INPUT age NUMBER INPUT debt NUMBER INPUT job CATEGORY INPUT ok BOOLEAN INPUT date DATE
INPUT seen TIMESTAMP
"""
COUNTED = emit(with_evidence(parse(SAMPLE), class_evidence([[9, 1], [2, 6], [5, 5]])))


def test_the_sample_means_what_it_says_and_is_written_back_as_typed():
    rule_base = parse(SAMPLE)
    assert [rule.conditions for rule in rule_base.rules] == [
        (Member("checking", ("none", "high")), Range("duration", Interval(high=30.0))),
        (
            Range("duration", Interval(24.0, 48.0)),
            Range("score", Interval(high=600.0, high_closed=False), or_missing=True),
        ),
    ]
    assert [rule.line for rule in rule_base.all_rules] == [6, 7, 8]
    assert SAMPLE.partition("\n")[2] in emit(rule_base)


@pytest.mark.parametrize(
    "retyped",
    [
        "\ufeff" + SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", " "),
        SAMPLE.replace(" ", "\n\t"),
        SAMPLE.replace(" ", "\u00a0"),
        SAMPLE.replace('"', "'"),
        SAMPLE.lower().replace("r1", "R1").replace("r2", "R2"),
        SAMPLE.replace("R1:", "").replace("R2:", ""),
        SAMPLE.rstrip(),
    ],
)
def test_a_file_as_people_save_it_is_the_clean_file(retyped, tmp_path):
    (tmp_path / "a.rules").write_bytes(retyped.encode())
    assert load(tmp_path / "a.rules") == parse(SAMPLE)


@pytest.mark.parametrize(
    ("typed", "canonical"),
    [
        ("30 >= age", "age <= 30"),
        ("48 >= age > 24", "24 < age <= 48"),
        ("age \u2264 \u22123.50", "age <= -3.5"),
        ("age between 1 and 2", "1 <= age <= 2"),
        ("age == 1e3", "age = 1000"),
        ("job <> 'O''Neil'", 'job != "O\'Neil"'),
        ("'a' = job", 'job = "a"'),
        ('job = "a" OR job IN ("b", "c",)', 'job IN ("a", "b", "c")'),
        ('job = "\\ud83d\\ude00"', 'job = "😀"'),
        ("age IS NULL OR age > 3", "(age > 3 OR age IS MISSING)"),
        ("((age > 1) AND (ok))", "age > 1 AND ok = TRUE"),
        ("NOT ok AND ok IS true", "ok = FALSE AND ok = TRUE"),
        ('date > "2026-01-31"', "date > 2026-01-31"),
        ("seen < 2026-01-31", "seen < 2026-01-31 00:00:00"),
        ("seen < 2026-01-31T12:00+02:00", "seen < 2026-01-31 10:00:00"),
        ("debt > age * 0.4", "debt - 0.4 * age > 0"),
        ("-age > 1", "-1 * age > 1"),
        (
            "age + debt > 1 OR age IS MISSING OR debt IS MISSING",
            "(age + debt > 1 OR age + debt IS MISSING)",
        ),
    ],
)
def test_other_spellings_of_a_test(typed, canonical):
    rule = parse(f"{HEAD}IF {typed} THEN 1 ELSE 0").rules[0]
    assert rule_text(rule) == f"R1: IF {canonical} THEN 1"


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("IF job = ^\u201ca\u201d THEN 1", "curly quote"),
        ("IF ^agee > 3 THEN 1", "did you mean 'age'"),
        ("IF ^income > 3 THEN 1", "INPUT income NUMBER"),
        ("IF ^age-debt > 3 THEN 1", "spaces round the minus"),
        ('IF age > ^"3" THEN 1', "takes a number, not text"),
        ("IF job = ^3 THEN 1", "put it in quotes"),
        ('IF ^job > "a" THEN 1', "no order"),
        ("IF job IN (^a, b) THEN 1", "text goes in quotes"),
        ("IF ok THEN ^good", 'write "good"'),
        ("IF age > 3 ^THNE 1", "THEN"),
        ("IF age > ^THEN 1", "name or a value"),
        ("IF (age > 3 ^THEN 1", "expected ')'"),
        ("IF age =^> 3 THEN 1", "<, <=, >, >="),
        ("IF age > 1^,5 THEN 1", "decimal point"),
        ("IF age IN (1,^000) THEN 1", "separators"),
        ("IF age > ^1e999 THEN 1", "too large"),
        ("IF age = ^NULL THEN 1", "IS MISSING"),
        ('IF NOT job ^IN ("a") THEN 1', "job NOT IN"),
        ("IF ok THEN y ^= 1", "only the outcome"),
        ("IF age > ^\u20133 THEN 1", "plain minus"),
        ('IF job = "a AND job = "^b" THEN 1', "left open"),
        ("IF age > 3 ^&& ok THEN 1", "AND"),
        ("IF date > ^2026-02-30 THEN 1", "no date"),
        ("IF date > ^2026-02-03 10:00 THEN 1", "takes a date, not a timestamp"),
        ('IF ok THEN ^"x', "never closed"),
        ('IF job = "C:^\\data" THEN 1', "backslash"),
        ('IF ^"age" > 3 THEN 1', "backticks"),
        ("IF loan ^amount > 3 THEN 1", "backticks"),
        ("IF NOT ^(age > 3) THEN 1", "opposite test"),
        ("IF ok THEN 2 * ^job", "only numbers"),
        ("^IF ok THEN 2 * age", "FILL"),
        ("R1 ^IF ok THEN 1", "colon"),
        ("^A: IF ok THEN 1 A: IF ok THEN 2", "a second rule is named 'A'"),
        ("ELSE 1 ^IF ok THEN 2", "after the ELSE"),
        ("INPUT z ^NUMBR", "NUMBER, CATEGORY"),
        ("^INPUT age NUMBER", "a second input"),
        ("^INPUT z NUMBER KEEP BLANK", "only a CATEGORY"),
        ("^PREDICT z", "only one PREDICT"),
        ("IF ok THEN 1 [3 ^rws]", "rows"),
    ],
)
def test_a_typing_mistake_is_placed_and_explained(marked, words):
    with pytest.raises(ParseError) as caught:
        parse(f"{HEAD}{marked.replace('^', '')}\nELSE 0")
    assert (caught.value.line, caught.value.column) == (4, marked.index("^") + 1)
    assert words in caught.value.problem


def test_an_error_shows_the_file_the_line_and_a_caret(tmp_path, run):
    path = tmp_path / "risk.rules"
    path.write_text(SAMPLE.replace("duration <= 30", "durashun <= 30"))
    with pytest.raises(UnknownInputError):
        load(path)
    result = run("emit", path)
    first, excerpt, caret = result.stderr.splitlines()
    assert result.exit_code == 2
    assert f"{path}:6:41: 'durashun' is not a declared INPUT" in first
    assert excerpt[caret.index("^") :].startswith("durashun")


@pytest.mark.parametrize("comma", [", ", ",\n  ", " , ", ", # note\n"])
def test_a_long_list_of_texts_reads_the_same_however_it_is_spaced(comma):
    texts = ("a", "", "b, c", "#", "it's", 'say "d"', "e", "(f", "g\\")
    listed = f"({comma.join(map(json.dumps, texts))})"
    read = parse(
        f"PREDICT y CLASSES {listed} INPUT c CATEGORY {listed} INPUT n NUMBER MISSING {listed}\n"
        f'IF c IN {listed} THEN "a" ELSE "e"'
    )
    assert read.classes == read.inputs[0].categories == read.inputs[1].missing == texts
    assert read.rules[0].conditions[0].values == texts
    with pytest.raises(ParseError, match="takes a number, not text"):
        parse(f"PREDICT y INPUT n NUMBER IF n IN (1, {listed[1:]} THEN 1 ELSE 2")


def test_no_else_is_an_error_at_the_end():
    with pytest.raises(ParseError, match=r":7:76: the rules must end with ELSE"):
        parse(SAMPLE.replace('ELSE "good"', ""))


def test_a_file_that_powershell_redirected_is_read(tmp_path):
    (tmp_path / "a.rules").write_text(SAMPLE, encoding="utf-16")
    assert load(tmp_path / "a.rules") == parse(SAMPLE)


def test_a_class_that_no_row_has_leaves_the_probabilities_short():
    assert class_evidence([[8, 0, 0], [2, 10, 0]])[1].probabilities == (0.214, 0.786, 0.0)


def test_a_file_that_is_not_utf8_is_refused_at_the_place(tmp_path):
    (tmp_path / "a.rules").write_bytes(SAMPLE.replace("high", "élevé").encode("cp1252"))
    with pytest.raises(ParseError, match=r":6:30: .* save the file as UTF-8"):
        load(tmp_path / "a.rules")


def test_a_later_format_is_refused_whatever_its_syntax():
    with pytest.raises(RuleError, match=r"format 3.*upgrade"):
        parse("$ something new $\nFORMAT 3\n")


@pytest.mark.parametrize(
    ("stated", "outcomes", "task", "expected"),
    [
        ("", ("2", "7"), Task.CLASSIFICATION, [2, 7]),
        ("", ("2", "2.5"), Task.REGRESSION, [2.0, 2.5]),
        ("", ('"2"', "2"), Task.CLASSIFICATION, ["2", 2]),
        ("", ("TRUE", "NULL"), Task.CLASSIFICATION, [True, None]),
        ("NUMBER", ("2", "7"), Task.REGRESSION, [2.0, 7.0]),
        ("CLASSES (2, 2.5)", ("2.0", "2.5"), Task.CLASSIFICATION, [2, 2.5]),
        ("CLASSES (1.0)", ("1", '"new"'), Task.CLASSIFICATION, [1.0, "new"]),
    ],
)
def test_the_task_and_the_types_of_outcomes(stated, outcomes, task, expected):
    typed = parse("PREDICT y {} INPUT x NUMBER IF x > 0 THEN {} ELSE {}".format(stated, *outcomes))
    for rule_base in (typed, parse(emit(typed))):
        assert rule_base.task is task
        assert [repr(rule.outcome) for rule in rule_base.all_rules] == list(map(repr, expected))


def test_a_comment_after_every_word_is_kept():
    words = COUNTED.replace("FORMAT 1", "FORMAT 1 ").split()
    text = "# first\n" + "".join(f"{word} # note {n}.\n" for n, word in enumerate(words))
    once = emit(parse(text))
    assert all(f"# note {n}." in once for n in range(len(words)))
    assert once.startswith("# first\n")
    assert emit(parse(once)) == once


def test_comments_stay_with_their_rule():
    text = SAMPLE.replace("R2:", "#### Fraud\n#  see 4.2\nR2:").replace('"bad"', '"bad" #why')
    assert parse(text).rules[1].comments == Comments(("### Fraud", " see 4.2"), "why")


@pytest.mark.parametrize(
    ("old", "new", "stale"),
    [
        ("R2:", "# A remark.\nPINNED fraud:", None),
        ('("none", "high")', '("high", "none")', None),
        ("<= 48", "<= 47", 1),
        ('THEN "bad"', 'THEN "refer"', 1),
        ('"good": 9', '"good": 8', 0),
        ("score NUMBER", "score NUMBER MISSING (0)", 1),
    ],
)
def test_an_edit_makes_counts_stale_from_that_rule_down(old, new, stale):
    assert old in COUNTED
    assert first_stale(parse(COUNTED.replace(old, new))) == stale


def test_classes_with_no_rows_share_one_printed_probability():
    rule_base = replace(parse(SAMPLE), classes=("good", "bad", *"abcdefgh"))
    counts = [[9] + [0] * 9, [0, 4] + [0] * 8, [1] * 10]
    text = emit(with_evidence(rule_base, class_evidence(counts)))
    assert '[9 rows | "good": 9 p=0.901 | others p=0.011 | @' in text
    assert sum(probability_table(parse(text))[0]) == pytest.approx(1)
    assert first_stale(parse(text.replace("others p=0.011", "others p=0.5"))) == 0


def test_a_long_rule_takes_a_line_for_each_clause():
    values = ", ".join(f'"category {n}"' for n in range(30))
    text = emit(parse(f"{HEAD}IF age > 3 AND job IN ({values}) THEN 1 ELSE 0"))
    assert "R1: IF age > 3\n    AND job IN (" in text
    assert max(map(len, text.splitlines())) <= 100


def test_dates_and_missing_tests_are_model_values():
    rule = parse(
        f"{HEAD}IF date = 2026-01-31 AND seen > 2026-01-31 AND ok IS NOT NULL THEN 1 ELSE 0"
    )
    assert rule.rules[0].conditions == (
        Member("date", (date(2026, 1, 31),)),
        Range("seen", Interval(datetime(2026, 1, 31))),
        Missing("ok", negated=True),
    )
