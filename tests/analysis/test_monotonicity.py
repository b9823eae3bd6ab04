"""`check` proves a direction, or shows two rows that break it."""

import itertools
import random

import pytest

import rulegen
from rulegen.analysis.monotonicity import monotonicity
from rulegen.model.scalar import score

HEAD = 'PREDICT y CLASSES ("bad", "good") POSITIVE "bad" INPUT z NUMBER INPUT x '
CARD = "LET s = POINTS 0 ODDS 1 AT 0 {} EVERY 20 IF x > 5 THEN +10 IF x > 5 AND z > 1 THEN {} END"
BAND = 'CATEGORY ("lo", "mid", "hi") MONOTONE UP MISSING HIGHEST'


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('NUMBER MONOTONE UP IF x > 5 THEN "bad"', "proven"),
        ('NUMBER MONOTONE DOWN IF x > 5 THEN "bad"', "broken"),
        ('NUMBER MONOTONE UP MISSING HIGHEST IF x > 5 THEN "bad"', "broken"),
        ('NUMBER MONOTONE UP MISSING LOWEST IF x > 5 THEN "bad"', "proven"),
        ('NUMBER MONOTONE UP IF 5 < x < 5.5 THEN "bad"', "broken"),
        ('NUMBER MONOTONE UP IF 5 < x <= 7 THEN "bad" IF x > 7 THEN "bad"', "proven"),
        ('NUMBER MONOTONE UP IF x > 5 AND x != 9 THEN "bad"', "broken"),
        ('NUMBER MONOTONE DOWN IF x - z > 5 THEN "bad"', "broken"),
        ('DATE MONOTONE DOWN IF x < 2020-01-01 THEN "bad"', "proven"),
        ('BOOLEAN MONOTONE DOWN IF x THEN "bad"', "broken"),
        (f'{BAND} IF x != "lo" OR x IS MISSING THEN "bad"', "proven"),
        (f'{BAND} IF x = "hi" OR x IS MISSING THEN "bad"', "broken"),
        (f"NUMBER MONOTONE UP {CARD.format('DOUBLE', -10)}", "proven"),
        (f"NUMBER MONOTONE UP {CARD.format('DOUBLE', -11)}", "broken"),
        (f"NUMBER MONOTONE DOWN {CARD.format('HALVE', -10)}", "proven"),
        (f"NUMBER MONOTONE UP {CARD.format('HALVE', -10)}", "broken"),
        (f'NUMBER MONOTONE UP {CARD.format("DOUBLE", 1)} IF x < 0 THEN "bad"', "broken"),
    ],
)
def test_verdicts(text, status):
    [verdict] = monotonicity(rulegen.parse(f'{HEAD}{text} ELSE "good"'))
    assert verdict.status == status, verdict


def test_check_shows_the_two_rows():
    text = (
        f'{HEAD}NUMBER MONOTONE UP IF x > 9 AND z > 1 THEN "good" IF x > 5 THEN "bad" ELSE "good"'
    )
    [finding] = rulegen.check(rulegen.parse(text)).findings
    assert finding.kind == "not-monotone"
    assert '9 gives "bad" but 10 gives "good", where z = ' in finding.message


def test_a_direction_needs_a_positive_class():
    rules = rulegen.parse('PREDICT y INPUT x NUMBER MONOTONE UP IF x > 1 THEN "a" ELSE "b"')
    assert "POSITIVE" in rulegen.check(rules).findings[0].message


@pytest.mark.parametrize("seed", range(40))
def test_the_proof_agrees_with_trying_every_row(seed):
    pick = random.Random(seed)

    def test(name):
        gaps = pick.choice(["", f" OR {name} IS MISSING"])
        return f"({name} {pick.choice(['<', '>', '>', '>='])} {pick.randint(1, 3)}{gaps})"

    rules = " ".join(f"IF {test('x')} AND {test('z')} THEN {pick.randint(1, 4)}" for _ in range(2))
    inputs = "INPUT x NUMBER MONOTONE UP MISSING HIGHEST INPUT z NUMBER"
    rules = rulegen.parse(f"PREDICT y NUMBER {inputs} {rules} ELSE 1")
    values = [*(half / 2 for half in range(9)), None]
    holds = all(
        score(rules, {"x": low, "z": z})[1] <= score(rules, {"x": high, "z": z})[1]
        for z in values
        for low, high in itertools.pairwise(values)
    )
    [verdict] = monotonicity(rules)
    assert verdict.status == ("proven" if holds else "broken")
    assert holds or score(rules, verdict.rows[0])[1] > score(rules, verdict.rows[1])[1]


def test_a_long_scorecard_with_actions_is_proven():
    names = [f"v{number}" for number in range(20)]
    inputs = " ".join(f"INPUT {name} NUMBER" for name in names)
    points = " ".join(f"IF {name} > 1 THEN +{7 + 2 * at}" for at, name in enumerate(names))
    card = f"LET s = POINTS 0 ODDS 1 AT 0 DOUBLE EVERY 20 {points} IF x > 1 THEN +9 END"
    actions = 'IF s >= 300 THEN "no" IF s >= 200 OR v1 IS MISSING THEN "ask" ELSE "yes"'
    origin = 'ORIGIN {"rulegen": "0", "options": {"actions": {"no": 0.5, "ask": 0.2, "yes": 0}}}'
    rules = rulegen.parse(f"{HEAD}NUMBER MONOTONE UP {inputs} {card} {actions} {origin}")
    assert monotonicity(rules)[0].status == "proven"


def test_explain_never_advises_changing_a_fixed_input():
    text = HEAD + 'NUMBER {} IF x > 5 AND z > 1 THEN "bad" ELSE "good"'
    row = {"x": 5.001, "z": 900}
    assert [*rulegen.explain(rulegen.parse(text.format("")), row).change.values] == ["x"]
    assert [*rulegen.explain(rulegen.parse(text.format("FIXED")), row).change.values] == ["z"]
