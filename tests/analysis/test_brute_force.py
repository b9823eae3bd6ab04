"""The prover on random programs, against trying every row of a grid."""

import json

import pytest
from hypothesis import given, settings

import rulegen
from rulegen import check, consult, diff, explain, simplify
from rulegen.analysis.prover import definitions, search
from rulegen.analysis.statements import statements
from rulegen.model import Points
from rulegen.model.scalar import as_read, first_match, matches, score
from tests.analysis.programs import GRID, ROWS, edited_program, random_program, readings, scored
from tests.strategies import programs_with_rows

SEEDS = range(16)
both_kinds = pytest.mark.parametrize("computes", [False, True])


@pytest.fixture(autouse=True, params=["as small", "as large"])
def either_search(request, monkeypatch):
    """These programs are too small to be searched as large ones are, unless they are made to."""
    if request.param == "as large":
        monkeypatch.setattr(definitions, "FEW_DEFINITIONS", 0)
        monkeypatch.setattr(search, "_MANY_AXES", 0)


def outcomes(rule_base):
    return [outcome for _, outcome in scored(rule_base)]


def firing(rule_base):
    """The names of the rules, of any list, that take some row."""
    found, rows = set(), readings(rule_base)
    for each in statements(rule_base):
        rules = each.let.rules if each.let else rule_base.all_rules
        if each.let and isinstance(each.let.definition, Points):
            fires = any(matches(each.rule, row) for row in rows)
        else:
            fires = any(first_match(rules, row) == each.position for row in rows)
        found |= {each.name} if fires else set()
    return found


@both_kinds
def test_a_dead_rule_takes_no_row_and_without_arithmetic_all_are_found(computes):
    for seed in SEEDS:
        program = random_program(seed, computes)
        result, kinds = check(program), ("contradiction", "unreachable", "unreachable-else")
        dead = {each.rule for each in (*result.findings, *result.notes) if each.kind in kinds}
        idle = {each.name for each in statements(program)} - firing(program)
        assert dead <= idle if computes else dead == idle, seed


@both_kinds
def test_simplifying_keeps_every_outcome_and_named_value(computes):
    for seed in SEEDS:
        program = random_program(seed, computes)
        simple = rulegen.parse(str(simplify(program)))
        assert outcomes(simple) == outcomes(program), seed
        assert readings(simple) == readings(program), seed


@both_kinds
def test_the_verdict_is_that_of_trying_every_row(computes):
    verdicts = []
    for seed in range(2 * len(SEEDS)):
        old, new = random_program(seed, computes), edited_program(seed, computes)
        found, is_same = diff(old, new, examples=2), outcomes(old) == outcomes(new)
        for example in found.examples:
            was, now = (score(each, example.row)[1] for each in (old, new))
            assert (example.old_outcome, example.new_outcome) == (was, now) != (now, was), seed
        assert is_same or found.verdict == "different", seed
        assert computes or found.equivalent == is_same, seed
        verdicts.append(found.verdict)
    assert verdicts.count("equivalent") > len(verdicts) / 4 > 4 * verdicts.count("undecided")


@both_kinds
def test_consulting_reaches_the_outcome_by_questions_that_matter(computes):
    for seed in SEEDS:
        program, row = random_program(seed, computes), ROWS[seed * 37 % len(ROWS)]
        left, dialogue = list(zip(ROWS, scored(program), strict=True)), consult(program)
        while dialogue.question is not None:
            name, others = dialogue.question.name, {}
            for each, answer in left:
                others.setdefault(tuple(each[n] for n in GRID if n != name), set()).add(answer)
            assert computes or max(map(len, others.values())) > 1, seed
            assert name in dialogue.why()
            left = [each for each in left if each[0][name] == row[name]]
            dialogue.answer(row[name], verbatim=True)
        found = dialogue.conclusion
        assert {answer for _, answer in left} == {(found.index, found.outcome)}, seed


@both_kinds
def test_the_change_is_real_and_has_no_more_inputs_than_any_on_the_grid(computes):
    for seed in SEEDS:
        program, row = random_program(seed, computes), ROWS[seed * 37 % len(ROWS)]
        found = explain(program, row)
        others = [r for r, o in zip(ROWS, outcomes(program), strict=True) if o != found.outcome]
        if found.change is None:
            assert not others, seed
            continue
        assert score(program, row | found.change.values)[1] == found.change.outcome != found.outcome
        changes = [{n: v for n, v in each.items() if v != row[n]} for each in others]
        usual = [each for each in changes if None not in each.values() and each.get("y") != 2]
        assert all(len(found.change.values) <= len(each) for each in usual), seed


def test_starting_tests_pass_and_reach_every_rule_that_can_fire():
    for seed in SEEDS:
        program = random_program(seed)
        tested = rulegen.parse(str(check(program, add_tests=True).rules))
        assert "failed-test" not in str(check(tested))
        rows = [as_read(tested, dict.fromkeys(GRID) | dict(t.given)) for t in tested.tests]
        reached = {tested.all_rules[first_match(tested.all_rules, row)].name for row in rows}
        assert reached == {name for name in firing(program) if "." not in name}, seed


@settings(max_examples=25)
@given(programs_with_rows())
def test_every_command_takes_every_program(case):
    program, rows = case
    row = {name: value if value == value else None for name, value in rows[0].items()}
    fixed = rulegen.parse(str(check(program, fix=True, add_tests=True).rules))
    assert [score(fixed, each)[1] for each in rows] == [score(program, each)[1] for each in rows]
    assert not diff(program, fixed).examples
    assert diff(program, rulegen.parse(str(program))).equivalent
    found, dialogue = explain(program, row), consult(program)
    while dialogue.question is not None:
        dialogue.answer(row[dialogue.question.name], verbatim=True)
    assert dialogue.conclusion.outcome == found.outcome
    for result in (found, dialogue.conclusion):
        assert str(result) and json.dumps(result.to_json(), allow_nan=False)
