"""Of lists that score alike, the one that a person would write."""

import numpy as np
import pytest

import rulegen
from rulegen.data.reader import read_labelled
from rulegen.formats.dsl import rule_text
from rulegen.learning.coverage import Coverage
from rulegen.learning.objective import Aim
from rulegen.learning.readability import plainly_written, readable
from rulegen.scoring.evaluator import rule_mask
from tests.learning.tables import accuracy, planted, smooth

HEAD = 'PREDICT y CLASSES ("bad", "good") INPUT x NUMBER INPUT late NUMBER '


def texts(rules):
    return [rule_text(rule).split(": ")[-1] for rule in rules.all_rules]


def edited(body, x, late, bad):
    rules = rulegen.parse(HEAD + body)
    table = {"x": x, "late": late, "y": np.where(bad, "bad", "good")}
    examples = read_labelled(table, rules, inputs=rules.inputs)
    return texts(readable(Coverage(rules, examples, Aim(1 - np.eye(2))), 14).rule_base)


def test_a_rule_that_leans_on_the_one_above_gets_its_other_bound():
    x = np.arange(100)
    body = 'IF x > 30 THEN "good" IF x > 10 AND late < 9 THEN "bad" ELSE "good"'
    assert edited(body, x, x % 10, (x > 10) & (x <= 30) & (x % 10 < 9)) == [
        'IF 10 < x <= 30 AND late < 9 THEN "bad"',
        'ELSE "good"',
    ]


def test_an_exemption_that_exempts_no_one_does_not_lead():
    x, late = np.arange(100), np.arange(100) % 4
    body = 'IF x < 2 THEN "good" IF late > 2 THEN "bad" IF x < 20 THEN "bad" ELSE "good"'
    assert edited(body, x, late, (late > 2) | ((x < 20) & (x >= 2))) == [
        'IF late > 2 THEN "bad"',
        'IF x < 2 THEN "good"',
        'IF x < 20 THEN "bad"',
        'ELSE "good"',
    ]


@pytest.mark.parametrize(("top", "n_rules"), [(12, 1), (30, 2)])
def test_a_zigzag_stays_only_on_good_evidence(top, n_rules):
    x = np.arange(200)
    body = f'IF 10 <= x < {top} THEN "bad" IF x > 100 THEN "bad" ELSE "good"'
    bad = ((x >= 10) & (x < top)) | ((x > 100) & (x % 9 > 0))
    assert len(edited(body, x, x, bad)) == n_rules + 1


@pytest.mark.parametrize(
    ("test", "written"),
    [
        ("late > 2.5", "late >= 3"),
        ("late <= -0.5", "late < 0"),
        ("1.5 < late <= 2.5", "late = 2"),
        ("late > 950", "late > 950"),
        ("x > 2.5", "x > 2.5"),
    ],
)
def test_whole_numbers_are_cut_at_whole_numbers(test, written):
    rules = rulegen.parse(f'{HEAD} IF {test} THEN "bad" ELSE "good"')
    table = read_labelled({"x": [1, 2.2], "late": [2, None], "y": ["bad"] * 2}, rules).table
    assert texts(plainly_written(rules, table))[0] == f'IF {written} THEN "bad"'


def test_check_finds_a_dead_or_missing_and_learn_writes_none():
    body = 'IF x IS MISSING THEN NULL IF (x > 1 OR x IS MISSING) THEN "good" ELSE "bad"'
    rules = rulegen.parse(HEAD + body)
    assert [each.kind for each in rulegen.check(rules).findings] == ["dead-missing"]
    assert texts(rulegen.check(rules, fix=True).rules)[1] == 'IF x > 1 THEN "good"'
    table = {"region": ["n", "s", "w", "e", None] * 20, "y": list("abcde") * 20}
    learned = rulegen.learn(table, "y")
    assert accuracy(learned, table) == 1
    assert rulegen.check(learned, table).passed


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{}, {"objective": "risk"}, {"pruner": "classic"}])
def test_learned_rules_pass_check_on_their_own_table(seed, options):
    table = (planted if seed % 2 else smooth)(900, seed)
    table["a"][np.random.default_rng(seed).random(900) < 0.15] = np.nan
    assert rulegen.check(rulegen.learn(table, "y", **options), table).findings == ()


def test_few_rows_are_a_note_only_while_the_file_shows_them():
    table = {"x": np.arange(600.0), "y": ["rare"] * 4 + ["usual"] * 596}
    rules = rulegen.learn(table, "y", pruner="none")
    assert "little-support" in [each.kind for each in rulegen.check(rules, table).notes]
    assert rulegen.check(rules, table).passed
    assert not rulegen.check(rules, {name: each[1:] for name, each in table.items()}).passed
    assert not rulegen.check(rules, table, min_rows=5).passed


def test_a_rule_s_second_match_is_what_fires_without_it():
    rng = np.random.default_rng(0)
    table = {"x": rng.random(500), "late": rng.random(500), "y": ["bad"] * 500}
    tests = (f"{x} < x <= {x + 0.04} AND late > {late}" for x, late in rng.random((300, 2)))
    rules = rulegen.parse(HEAD + "".join(f'IF {each} THEN "bad" ' for each in tests) + "ELSE NULL")
    rows = read_labelled(table, rules)
    matches = np.array([rule_mask(rule.conditions, rows.table) for rule in rules.all_rules])
    expected = [[*np.flatnonzero(each), 300][:2] for each in matches.T]
    coverage = Coverage(rules, rows, Aim(1 - np.eye(2)))
    assert np.column_stack([coverage.first, coverage.second]).tolist() == expected


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_takes_missing_values_only_if_a_row_with_one_matches(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.random((2, 400))
    is_blank = rng.random(400) < 0.1
    labels = np.where((a > 0.4) & (b < 0.6) & ~is_blank, "p", "q")
    table = {"a": np.where(is_blank, np.nan, a), "b": np.where(is_blank, np.nan, b), "y": labels}
    for rule in rulegen.learn(table, "y", objective="risk", positive="p").rules:
        # The gaps come together, so one test that refuses them makes the others' idle.
        assert len({test.or_missing for test in rule.conditions}) == 1
