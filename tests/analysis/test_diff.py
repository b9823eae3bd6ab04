import json
import random
from dataclasses import replace

import pytest
from hypothesis import given

import rulegen
from rulegen import diff
from rulegen.analysis.prover import search, space
from rulegen.model import ELSE, Input, Interval, Kind, Range, Rule, RuleBase, Task
from rulegen.model.algebra import complement
from tests.analysis.worlds import answers, edited, random_rules, rules
from tests.strategies import rule_bases, rule_bases_with_rows


def predicted(rule_base, row):
    (outcome,) = rulegen.predict(rule_base, [row]).tolist()
    return outcome if outcome == outcome else None


def assert_examples_hold(found, old, new):
    for example in found.examples:
        assert predicted(old, example.row) == example.old_outcome
        assert predicted(new, example.row) == example.new_outcome
        assert example.old_outcome != example.new_outcome


def test_the_verdict_is_that_of_trying_every_row():
    verdicts = []
    for seed in range(600):
        old = random_rules(seed)
        new = edited(old, seed)
        found = diff(old, new, examples=2)
        is_same = (answers(old) == answers(new)).all()
        assert found.verdict == ("equivalent" if is_same else "different"), seed
        assert_examples_hold(found, old, new)
        verdicts.append(found.equivalent)
    assert 150 < sum(verdicts) < 450


@given(rule_bases())
def test_any_rule_base_equals_its_own_text(rule_base):
    found = diff(rule_base, rulegen.parse(str(rule_base)))
    assert (found.verdict, found.changes) == ("equivalent", ())


@given(rule_bases_with_rows())
def test_no_verdict_is_a_guess(case):
    old, rows = case
    new = replace(old, rules=old.rules[:0:-1])
    found = diff(old, new)
    assert_examples_hold(found, old, new)
    if found.equivalent:
        assert diff(old, new, rows).impact.changed == 0


@pytest.mark.parametrize(
    ("old", "new", "row"),
    [
        ('IF x > 1 THEN "a" ELSE "b"', 'IF x >= 1 THEN "a" ELSE "b"', {"x": 1.0}),
        ('IF x > 1 THEN "a" ELSE "b"', 'IF x <= 1 THEN "b" ELSE "a"', {"x": None}),
        (
            'IF c = "p" THEN "a" IF c = "q" THEN "b" ELSE "a"',
            'IF c != "p" THEN "b" ELSE "a"',
            {"c": "(other)"},
        ),
        ("IF x > 1 THEN TRUE ELSE NULL", "IF x > 1 THEN 1 ELSE NULL", {"x": 2.0}),
    ],
)
def test_the_one_row_that_differs_is_found(old, new, row):
    assert [example.row for example in diff(rules(old), rules(new)).examples] == [row]


@pytest.mark.parametrize(
    ("old", "new", "test", "value"),
    [
        ("NUMBER", "NUMBER MISSING (-999)", "v < 0", -999.0),
        ("CATEGORY", "CATEGORY KEEP BLANK", 'v != "p"', ""),
    ],
)
def test_inputs_that_are_read_differently_differ(old, new, test, value):
    found = diff(*(rules(f'IF {test} THEN "a" ELSE "b"', f"INPUT v {each}") for each in (old, new)))
    assert found.examples[0].row == {"v": value}
    assert [(change.kind, change.new) for change in found.changes] == [
        ("changed", f"INPUT v {new}")
    ]


def test_an_input_of_another_kind_is_undecided_until_data_shows_a_difference():
    old = rules('IF v = 7 THEN "a" ELSE "b"', "INPUT v NUMBER")
    new = rules('IF v = "7" THEN "a" ELSE "b"', "INPUT v CATEGORY")
    assert "v is a number in one and a category in the other" in str(diff(old, new))
    assert diff(old, new, {"v": ["7", "07"]}).verdict == "different"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (
            'IF x + 2 * y > 3 AND c = "p" THEN "a" IF x > 9 THEN "a" ELSE "b"',
            'IF x > 9 THEN "a" IF c = "p" AND x + 2 * y > 3 THEN "a" ELSE "b"',
            "equivalent",
        ),
        (
            'IF x + y > 3 AND x IS NOT MISSING THEN "a" ELSE "b"',
            'IF x + y > 3 THEN "a" ELSE "b"',
            "equivalent",
        ),
        ('IF x + y > 3 THEN "a" ELSE "b"', 'IF x + y > 3.001 THEN "a" ELSE "b"', "different"),
        ('IF x + y > 3 THEN "a" ELSE "b"', 'IF x + 1.1 * y > 3 THEN "a" ELSE "b"', "different"),
        ('IF x + y > 3 THEN "a" ELSE "b"', 'IF 2 * x + 2 * y > 6 THEN "a" ELSE "b"', "undecided"),
        ('IF x + y > 3 AND x < 0 AND y < 0 THEN "a" ELSE "b"', 'ELSE "b"', "equivalent"),
        ("IF x > 0 THEN 1 + 2 * x ELSE 0.5", "IF x > 0 THEN 2 + 1 * x ELSE 0.5", "different"),
        ("IF x > 0 THEN 1 + 2 * x ELSE 0.5", "IF 0 < x THEN 1 + 2 * x ELSE 0.5", "equivalent"),
        ("ELSE 1 + FILL(x, 0)", "ELSE 1 + FILL(x, 5)", "different"),
        ("ELSE MIN(1 + FILL(x, 0), 900)", "ELSE 1 + FILL(x, 0)", "different"),
        ("ELSE MAX(FILL(x, 0), -900)", "ELSE MAX(FILL(x, 0), -901)", "different"),
        ("ELSE MIN(MAX(FILL(x, 0), 1), 9)", "ELSE MAX(MIN(FILL(x, 0), 9), 1)", "equivalent"),
    ],
)
def test_linear_tests_and_formulas(old, new, verdict):
    found = diff(rules(old), rules(new))
    assert found.verdict == verdict
    assert_examples_hold(found, rules(old), rules(new))


def large_pair(size=200):
    """A list over 30 inputs, and the same with every rule split in two."""
    dice = random.Random(1)
    inputs = tuple(Input(f"x{number}", Kind.NUMBER) for number in range(30))

    def test():
        bounds = dice.sample([None, float(dice.randrange(100))], 2)
        return Range(dice.choice(inputs).name, Interval(*bounds), dice.random() < 0.5)

    whole = [Rule(f"R{n}", (test(), test(), test()), dice.choice("ab")) for n in range(size)]
    halves = [
        Rule(f"{rule.name}_{number}", (*rule.conditions, side), rule.outcome)
        for rule, cut in zip(whole, iter(test, None), strict=False)
        for number, side in enumerate((cut, *complement(cut)))
    ]
    return [
        RuleBase("t", Task.CLASSIFICATION, inputs, tuple(each), Rule(ELSE, (), "a"), ("a", "b"))
        for each in (whole, halves)
    ]


def test_a_large_restructured_list_is_proven_equivalent():
    whole, halves = large_pair()
    assert diff(whole, halves).equivalent
    assert diff(halves, whole).equivalent


@pytest.mark.parametrize(
    ("module", "limits"),
    [(search, {"MAX_STEPS": 20, "EXTRA_STEPS_PER_RULE": 0}), (space, {"MAX_CELLS_TIMES_RULES": 9})],
)
def test_past_a_limit_the_verdict_is_undecided(monkeypatch, module, limits):
    for name, value in limits.items():
        monkeypatch.setattr(module, name, value)
    found = diff(*large_pair(30))
    assert (found.verdict, found.examples) == ("undecided", ())


def test_rules_added_removed_moved_changed_and_renamed():
    old = rules(
        'IF x > 1 THEN "a" IF x < 0 THEN "b" IF y > 5 THEN "b" gone: IF c = "z" THEN "b"'
        ' IF c IN ("p", "q") THEN "a" IF x + y > 0 THEN "a" ELSE "b"'
    )
    new = rules(
        'IF y IS MISSING THEN "c" IF c IN ("q", "p") THEN "a" IF x > 1 THEN "a" IF x < 0 THEN "b"'
        ' IF y > 6 THEN "b" both: IF x + y > 0 THEN "a" ELSE "b" BECAUSE "why not"'
    )
    assert [(change.kind, change.name) for change in diff(old, new).changes] == [
        ("removed", "gone"),
        ("added", "R1"),
        ("moved", "R2"),
        ("changed", "R5"),
        ("renamed", "both"),
        ("changed", "ELSE"),
    ]


def test_data_gives_the_flows_and_with_a_target_the_accuracy():
    old, new = (
        rules('IF x > 1 THEN "a" ELSE "b"'),
        rules('IF x > 3 THEN "a" IF x < 0 THEN NULL ELSE "b"'),
    )
    table = {"x": [-1, 0, 2, 2, 4], "t": ["b", "b", "b", None, "b"]}
    impact = diff(old, new, table).impact
    assert [(f.old, f.new, f.rows) for f in impact.flows] == [("a", "b", 2), ("b", None, 1)]
    assert (impact.rows, impact.changed, impact.old_score, impact.new_score) == (5, 3, 0.5, 0.5)
    unlabelled = diff(old, new, {"x": table["x"]}).impact
    assert unlabelled.flows == tuple(replace(flow, actual={}) for flow in impact.flows)
    assert (unlabelled.changed, unlabelled.measure, unlabelled.totals) == (3, None, ())


def test_data_gives_a_regression_its_errors():
    old, new = rules("IF x > 0 THEN 2 * x ELSE 0.5"), rules("IF x > 0 THEN 2.0 ELSE 0.5")
    impact = diff(old, new, {"x": [1, 3], "t": [2, 6]}).impact
    assert (impact.changed, impact.measure, impact.old_score) == (1, "rmse", 0)
    assert impact.new_score == pytest.approx(8**0.5)


@pytest.mark.parametrize("suffix", [".py", ".sql"])
def test_the_command_compares_across_formats(run, tmp_path, suffix):
    old, new = tmp_path / "old.rules", tmp_path / f"new{suffix}"
    rulegen.save(rules('IF x > 1 AND c != "p" THEN "a" ELSE "b"'), old)
    rulegen.save(old, new)
    assert run("diff", old, new).exit_code == 0
    rulegen.save(rules('IF x > 2 AND c != "p" THEN "a" ELSE "b"'), new)
    result = run("diff", old, new, "-", "--json", input="x,c,t\n2,q,b\n3,q,a\n")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["verdict"]) == (1, "different")
    assert (found["impact"]["old_score"], found["impact"]["new_score"]) == (0.5, 1.0)


def test_the_command_reads_hand_written_sql(run, tmp_path):
    (tmp_path / "old.sql").write_text("CASE WHEN NOT (x <= 1 OR y <= 1) THEN 'a' ELSE 'b' END")
    rulegen.save(rules('IF y > 1 AND x > 1 THEN "a" ELSE "b"'), tmp_path / "new.rules")
    result = run("diff", tmp_path / "old.sql", tmp_path / "new.rules", "--dialect", "duckdb")
    assert (result.exit_code, result.stdout.split(":")[0]) == (0, "Equivalent")
