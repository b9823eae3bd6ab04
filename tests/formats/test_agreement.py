"""The text is the model: every back end gives the same answers, and every format reads back."""

import math
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings

import rulegen
from rulegen.errors import RulegenError
from rulegen.formats.dsl import name_text, value_text
from rulegen.model import ELSE, Input, Interval, Kind, Member, Range, Rule, RuleBase, Task
from rulegen.model.evidence import class_evidence, first_stale, with_evidence
from tests.backends import agreed_answers, answers, python_module
from tests.engines import EMBEDDED, engine_named
from tests.strategies import NAMES, TEXTS, rule_bases, rule_bases_with_rows


def rules(text):
    return rulegen.parse(f"PREDICT y {text}", "dsl")


def column(name, *values):
    return [{name: value} for value in values]


def assert_reads_back(rule_base):
    for format in ("dsl", "python", "sql"):
        text = rulegen.emit(rule_base, format)
        assert rulegen.parse(text, format) == rule_base, format


@settings(max_examples=100)
@given(rule_bases_with_rows())
def test_all_back_ends_agree_on_random_rules_and_rows(pair):
    assert len(agreed_answers(*pair)) == len(pair[1])


@given(rule_bases())
def test_the_rule_language_and_python_read_back_to_the_same_rules_and_bytes(rule_base):
    for format in ("dsl", "python"):
        text = rulegen.emit(rule_base, format)
        reread = rulegen.parse(text, format)
        assert reread == rule_base
        assert list(map(type, reread.classes)) == list(map(type, rule_base.classes))
        assert rulegen.emit(reread, format) == text


@given(rule_bases_with_rows(task=Task.CLASSIFICATION))
def test_python_gives_the_probabilities_of_the_library(pair):
    rule_base, rows = pair
    predict_proba = python_module(rule_base)["predict_proba"]
    if first_stale(rule_base) is None:
        expected = rulegen.predict_proba(rule_base, rows).tolist()
        assert [list(predict_proba(row).values()) for row in rows] == expected
    else:
        with pytest.raises(ValueError, match="refit"):
            predict_proba(rows[0])


@pytest.mark.parametrize(
    "cut", [0.00002, 5e-8, 1234567890123456.5, 0.1, math.nextafter(0.1, 1), 67.679589, 1.7e308]
)
def test_a_threshold_and_the_doubles_either_side(cut):
    rule_base = rules(
        f'INPUT x NUMBER IF x < {cut!r} THEN "lt" IF x <= {cut!r} THEN "eq" ELSE "gt"'
    )
    rows = column("x", math.nextafter(cut, 0), cut, math.nextafter(cut, math.inf))
    assert agreed_answers(rule_base, rows) == ["lt", "eq", "gt"]
    assert_reads_back(rule_base)


def test_a_four_byte_float_compares_as_the_double_that_it_is():
    rule_base = rules('INPUT x NUMBER IF x <= 0.1 THEN "low" ELSE "high"')
    stored = np.float32(0.1)
    assert python_module(rule_base)["predict"]({"x": stored}) == "high"
    assert rulegen.predict(rule_base, {"x": np.array([stored])}).tolist() == ["high"]
    assert agreed_answers(rule_base, column("x", float(stored))) == ["high"]


def test_a_missing_value_fails_every_test_but_is_missing():
    rule_base = rules("""
        INPUT x NUMBER INPUT c CATEGORY
        IF x > 0 THEN "more"  IF x != 0 THEN "less"  IF c NOT IN ("a", "b") THEN "other"
        IF x IS MISSING AND c IS MISSING THEN "gaps" ELSE "else" """)
    rows = [{"x": x, "c": c} for x in (None, math.nan) for c in (None, "")]
    assert agreed_answers(rule_base, rows) == ["gaps"] * 4


def test_markers_hold_in_every_back_end_however_they_are_written():
    rule_base = rules("""
        INPUT x NUMBER MISSING ("-999", -1) INPUT c CATEGORY MISSING ("NA")
        IF x IS MISSING THEN "no x"  IF c IS MISSING THEN "no c" ELSE "both" """)
    rows = [{"x": x, "c": c} for x, c in [(-999, "a"), (-1, "a"), (0, "NA"), (0, "None")]]
    assert agreed_answers(rule_base, rows) == ["no x", "no x", "no c", "both"]


def test_a_blank_is_a_category_only_where_it_is_kept():
    text = 'INPUT c CATEGORY {} IF c != "a" THEN 1 ELSE 0'
    assert agreed_answers(rules(text.format("")), column("c", "", None)) == [0, 0]
    assert agreed_answers(rules(text.format("KEEP BLANK")), column("c", "", None)) == [1, 0]


def test_awkward_categories_stay_apart_and_a_new_one_gets_a_label():
    lines = [f"IF c = {value_text(text)} THEN {number}" for number, text in enumerate(TEXTS)]
    rule_base = rules(f"INPUT c CATEGORY {' '.join(lines)} ELSE -1")
    assert agreed_answers(rule_base, column("c", *TEXTS, "new")) == [*range(len(TEXTS)), -1]
    assert_reads_back(rule_base)


def test_awkward_columns_bind_by_name_in_any_order():
    names = [*NAMES, "v", "decide", "isnan", "_number", "\ufb01", "fi"]
    lines = [f"INPUT {name_text(name)} NUMBER" for name in names]
    lines += [f"IF {name_text(name)} > 0 THEN {number}" for number, name in enumerate(names)]
    rule_base = rules(f"{' '.join(lines)} ELSE -1")
    rows = [{name: float(name == lit) for name in reversed(names)} for lit in names]
    assert agreed_answers(rule_base, rows) == list(range(len(names)))
    assert_reads_back(rule_base)


def test_an_absent_column_is_an_error_even_if_an_earlier_rule_decides():
    rule_base = rules("INPUT a NUMBER INPUT gone NUMBER IF a > 0 THEN 1 IF gone > 0 THEN 2 ELSE 3")
    rows = column("a", 1.0)
    with pytest.raises(RulegenError, match="gone"):
        rulegen.predict(rule_base, rows)
    with pytest.raises(KeyError, match="gone"):
        python_module(rule_base)["predict"](rows[0])
    for name in EMBEDDED:
        sql = rulegen.emit(rule_base, "sql", dialect=name)
        with pytest.raises(Exception, match="gone"):
            engine_named(name).run(sql, rule_base.inputs[:1], rows)


@pytest.mark.parametrize("labels", [(2, 7), ("01", "1"), (True, False), ("yes", "no")])
def test_labels_come_back_as_given(labels):
    first, second = map(value_text, labels)
    rule_base = rules(f"INPUT x NUMBER IF x > 0 THEN {first} ELSE {second}")
    found = agreed_answers(rule_base, column("x", 1.0, 0.0))
    assert rule_base.task is Task.CLASSIFICATION
    assert [(type(label), label) for label in found] == [(type(label), label) for label in labels]


def test_a_rule_base_of_just_else():
    rule_base = rules('INPUT x NUMBER ELSE "only"')
    assert agreed_answers(rule_base, column("x", 1.0, None)) == ["only", "only"]
    assert_reads_back(rule_base)


def test_an_even_rule_gives_the_outcome_that_is_written():
    rule_base = rules('CLASSES ("a", "b") INPUT x NUMBER IF x > 0 THEN "b" ELSE "a"')
    even = with_evidence(rule_base, class_evidence([[5, 5], [5, 5]]))
    assert agreed_answers(even, column("x", 1.0, 0.0)) == ["b", "a"]


def test_1500_rules_and_a_rule_of_120_conditions_run():
    long = Rule("long", tuple(Member("x", (-n - 0.5,), negated=True) for n in range(120)), -1.0)
    steps = [Rule(f"R{n}", (Range("x", Interval(high=n + 0.5)),), float(n)) for n in range(1500)]
    inputs, default = (Input("x", Kind.NUMBER),), Rule(ELSE, (), -2.0)
    rule_base = RuleBase("y", Task.REGRESSION, inputs, (*steps, long), default)
    assert agreed_answers(rule_base, column("x", 0.0, 1499.0, 2000.0, None)) == [0, 1499, -1, -2]


def test_the_textbook_regression():
    rule_base = rules("""
        INPUT age NUMBER  INPUT years-in-job NUMBER  INPUT job-type CATEGORY
        R1: IF age > 38.5 AND years-in-job > 2.5 THEN 0.8
        R2: IF age > 38.5 THEN 0.6
        R3: IF job-type = "A" THEN 0.4
        R4: IF job-type = "B" THEN 0.3
        ELSE 0.2""")
    cases = [(39, 3, "A"), (39, 2.5, "A"), (38.5, 9, "A"), (20, 1, "B"), (20, 1, "C")]
    rows = [dict(zip(("age", "years-in-job", "job-type"), case, strict=True)) for case in cases]
    assert rule_base.task is Task.REGRESSION
    assert agreed_answers(rule_base, rows) == [0.8, 0.6, 0.4, 0.3, 0.2]
    assert_reads_back(rule_base)


def test_a_formula_gives_what_a_hand_would_at_any_range():
    rule_base = rules("""
        INPUT a NUMBER INPUT b NUMBER IF a > 0 THEN 0.1 + 0.2 * a - 3 * FILL(b, 7) ELSE NULL""")
    rows = [{"a": 1.0, "b": 0.3}, {"a": 1e12, "b": None}, {"a": None, "b": 1.0}]
    by_hand = [0.1 + 0.2 * 1.0 - 3 * 0.3, 0.1 + 0.2 * 1e12 - 3 * 7, None]
    assert agreed_answers(rule_base, rows) == by_hand


def test_a_bounded_formula_stays_within_its_bounds_unless_infinities_cancel():
    rule_base = rules("""
        INPUT min NUMBER INPUT max NUMBER ELSE MIN(MAX(1 + FILL(min, 0) - FILL(max, 0), -5), 9)""")
    inf = float("inf")
    pairs = [(2.0, 1.0), (99.0, None), (None, 99.0), (inf, 0.0), (0.0, inf)]
    rows = [{"min": first, "max": second} for first, second in pairs]
    assert agreed_answers(rule_base, rows) == [2.0, 9.0, -5.0, 9.0, -5.0]
    for name, (found,) in answers(rule_base, [{"min": inf, "max": inf}]).items():
        assert found is None, name
    assert_reads_back(rule_base)
    assert rule_base.format_version == 2


def test_dates_on_and_beside_a_bound():
    rule_base = rules(
        'INPUT d DATE IF d <= 2026-01-31 THEN "old" IF d > 2026-01-31 THEN "new" ELSE "?"'
    )
    rows = column("d", date(2026, 1, 31), date(2026, 2, 1), None)
    assert agreed_answers(rule_base, rows) == ["old", "new", "?"]
