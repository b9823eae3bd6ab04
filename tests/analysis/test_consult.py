import json

import numpy as np
import pytest
from hypothesis import given

import rulegen
from rulegen import RulegenError, consult
from tests.analysis.worlds import ROWS, SHAPE, VALUES, fired, random_rules, rules
from tests.strategies import rule_bases_with_rows

CLINIC = """
PREDICT action
INPUT fever BOOLEAN
INPUT scan NUMBER COST 90
INPUT swab CATEGORY ("positive", "negative", "unknown") COST 5
R1: IF scan > 3 AND fever = TRUE THEN "admit"
R2: IF swab = "positive" AND fever = TRUE THEN "treat" BECAUSE "an infection"
ELSE "home"
"""


def test_the_inputs_needed_are_just_those_that_can_still_change_the_rule():
    for seed in range(120):
        rule_base, row = random_rules(seed), ROWS[seed * 37 % len(ROWS)]
        remaining, dialogue = fired(rule_base).reshape(SHAPE), consult(rule_base)
        while True:
            needed = {name for axis, name in enumerate(VALUES) if np.ptp(remaining, axis).any()}
            assert {declared.name for declared in dialogue.needed} == needed, seed
            if dialogue.question is None:
                break
            name = dialogue.question.name
            remaining = remaining.take([VALUES[name].index(row[name])], list(VALUES).index(name))
            dialogue.answer(row[name], verbatim=True)
        assert dialogue.conclusion.index == remaining.flat[0]


@given(rule_bases_with_rows())
def test_the_conclusion_is_what_predict_gives(case):
    rule_base, (row, *_) = case
    dialogue = consult(rule_base)
    while dialogue.question is not None:
        dialogue.answer(row[dialogue.question.name], verbatim=True)
    found = rulegen.explain(rule_base, row)
    assert (dialogue.conclusion.rule, dialogue.conclusion.outcome) == (found.rule, found.outcome)


def test_questions_come_cheapest_first_and_can_be_taken_back():
    dialogue = consult(rulegen.parse(CLINIC))
    assert [dialogue.question.name, dialogue.conclusion] == ["fever", None]
    dialogue.answer("no")
    assert dialogue.conclusion.outcome == "home"
    dialogue.back()
    dialogue.answer(True)
    assert dialogue.question.name == "swab"
    assert "Already true: fever = TRUE" in dialogue.why()
    dialogue.answer("positive")
    dialogue.unknown()
    assert dialogue.conclusion.answers == {"fever": True, "swab": "positive", "scan": None}
    assert dialogue.conclusion.rule.reason == "an infection"


def test_a_bad_answer_changes_nothing():
    dialogue = consult(rulegen.parse(CLINIC), {"fever": "yes"})
    with pytest.raises(RulegenError, match="did you mean 'positive'"):
        dialogue.answer("Positive")
    assert (dialogue.question.name, dialogue.answers) == ("swab", {"fever": True})


def test_a_sum_that_lacks_one_input_needs_no_other():
    dialogue = consult(rules('IF x + y > 1 THEN "a" ELSE "b"'), {"x": None})
    assert dialogue.conclusion.outcome == "b"


def test_the_conclusion_gives_current_evidence_only():
    counted = rulegen.refit(rules('IF x > 1 THEN "a" ELSE "b"'), {"x": [2] * 4, "t": list("aaab")})
    assert 'Evidence: 4 rows: 3 "a" (75%) and 1 "b" (25%)' in str(
        consult(counted, {"x": 2}).conclusion
    )
    stale = consult(rulegen.parse(str(counted).replace("x > 1", "x > 0")), {"x": 2}).conclusion
    assert "out of date" in str(stale)
    assert stale.to_json()["evidence"] is None


def test_the_command_holds_the_dialogue(run, tmp_path):
    path = tmp_path / "a.rules"
    path.write_text(CLINIC)
    typed = 'back\nmaybe\ny\nwhy\nnegative\nback\n\n"unknown"\nlots\nUnknown\n'
    result = run("consult", path, "--json", input=typed)
    assert json.loads(result.stdout)["answers"] == {"fever": True, "swab": "unknown", "scan": None}
    for said in ("no answer to take back", "takes yes or no", "is needed for R2", "takes a number"):
        assert said in result.stderr
    assert run("consult", path, input="y\n").exit_code == 2
    assert run("consult", path, "--set", "fever=no").stdout.startswith('action = "home", by ELSE')
