import json
from dataclasses import replace

import pytest

import rulegen
from rulegen import RulegenError, parse, refit
from rulegen.model.evidence import first_stale
from tests.analysis.worlds import rules

POLICY = """\
# Head
PREDICT t
INPUT x NUMBER  # in euros
INPUT y NUMBER
INPUT c CATEGORY ("p", "q")

# The board's rule
PINNED floor: IF x < 5 AND y > -1 THEN "b" BECAUSE "too low"
high: IF x >= 80 AND y > 2 THEN "a"  # mine
# A hunch
hunch: IF x < 20 AND c = "q" THEN "a"
ELSE "b"
"""
ROWS = [
    {"x": n % 100, "y": n % 7, "c": "pqr"[n % 3], "z": n % 11, "w": 1 + n % 2} for n in range(900)
]
for row in ROWS:
    row["t"] = (
        "a" if row["x"] >= 80 or (row["x"] >= 5 and row["c"] == "r" and row["z"] > 5) else "b"
    )


def uncounted(rule_base):
    *others, default = (replace(rule, evidence=None) for rule in rule_base.all_rules)
    return replace(rule_base, rules=tuple(others), default=default)


def test_recounting_changes_nothing_but_the_counts():
    before = rulegen.parse(POLICY)
    after = rulegen.parse(str(refit(before, ROWS)))
    assert replace(uncounted(after), origin=None) == before
    assert first_stale(after) is None
    evaluated = rulegen.evaluate(after, ROWS).rules
    assert [rule.evidence.rows for rule in after.all_rules] == [rule.rows for rule in evaluated]


def test_a_regression_is_recounted_and_keeps_its_estimates():
    after = refit(rules("IF x > 1 THEN 2 * x ELSE 0.5"), {"x": [0, 2, 4], "t": [1, 4, 8]})
    assert [(r.evidence.rows, r.evidence.mean, r.evidence.rmse) for r in after.all_rules] == [
        (2, 6, 0),
        (1, 1, 0.5),
    ]
    assert after.default.outcome == 0.5


def test_pruning_drops_what_does_not_help_and_keeps_pins_names_and_comments():
    before = rulegen.parse(POLICY)
    after = refit(before, ROWS, prune=True)
    floor, high = uncounted(after).rules
    assert floor == before.rules[0]
    assert (high.name, high.comments.beside, high.inputs) == ("high", "mine", ("x",))
    assert "A hunch" in str(after)


def test_extending_learns_after_the_pinned_rules_from_every_column():
    before = rulegen.parse(POLICY)
    after = rulegen.parse(str(refit(before, ROWS, extend=True)))
    assert uncounted(after).rules[0] == before.rules[0]
    assert "z" in after.inputs_by_name
    assert rulegen.evaluate(after, ROWS).accuracy > 0.97
    assert all(comment in str(after) for comment in ("Head", "in euros", "mine", "A hunch"))
    assert rulegen.check(after).passed


def test_extending_leaves_out_a_column_that_learning_was_told_to_ignore():
    learned = rulegen.learn(ROWS, target="t", ignore=["z", "w"])
    without_w = [{name: row[name] for name in row if name != "w"} for row in ROWS]
    assert "z" not in refit(learned, without_w, extend=True, ignore="y").inputs_by_name
    assert "z" in refit(learned, without_w, extend=True, include="z").inputs_by_name


def test_an_else_that_gets_another_outcome_loses_its_reason_to_a_comment():
    after = refit(rules('ELSE "a" BECAUSE "all is well"'), {"t": ["b"] * 9}, extend=True).default
    assert (after.outcome, after.reason) == ("b", None)
    assert after.comments.above == ('Was: ELSE "a" BECAUSE "all is well"',)


def test_extending_leaves_out_an_ignored_column_that_a_pinned_rule_reads():
    after = refit(rulegen.parse(POLICY), ROWS, extend=True, ignore="x")
    assert not any("x" in rule.inputs for rule in after.rules[1:])


def test_weights_carry_over_so_that_the_same_rows_give_the_same_file():
    learned = rulegen.learn(ROWS, target="t", weights="w", ignore="z")
    assert str(refit(learned, ROWS)) == str(learned)


def test_missing_and_unknown_inputs_go_to_the_chosen_outcome():
    guarded = refit(rulegen.parse(POLICY), ROWS, unknown_to="refer")
    usual = {"x": 90, "y": 3, "c": "p"}
    rows = [usual, usual | {"x": None}, usual | {"y": None}, usual | {"c": ""}, usual | {"c": "r"}]
    assert rulegen.predict(rulegen.parse(str(guarded)), rows).tolist() == ["a", *["refer"] * 4]
    assert [rule.name for rule in guarded.rules[:3]] == ["unknown_x", "unknown_y", "unknown_c"]
    assert refit(guarded, ROWS, unknown_to="refer") == guarded
    with pytest.raises(RulegenError, match="unknown_x gives another outcome"):
        refit(guarded, ROWS, unknown_to="a")


def test_with_no_list_the_data_says_which_categories_are_known():
    before = rules('IF c = "p" AND x > 1 THEN "a" ELSE "b"')
    guarded = refit(before, ROWS, unknown_to="NULL", unknown_in="c")
    rows = {"c": ["r", "new", "p"], "x": [2, 2, None]}
    assert rulegen.predict(guarded, rows).tolist() == ["b", None, "b"]


@pytest.mark.parametrize(
    ("body", "given", "outcome"),
    [("IF x > 1 THEN 1 ELSE 0", 9, 9), ("IF x > 1 THEN 1.5 ELSE 0.5", "-1", -1.0)],
)
def test_the_chosen_outcome_takes_the_type_of_the_others(body, given, outcome):
    found = refit(rules(body), {"x": [0, 2], "t": [0, 1]}, unknown_to=given).rules[0].outcome
    assert (found, type(found)) == (outcome, type(outcome))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_rules": 3}, "max_rules applies only with extend"),
        ({"balanced": True}, "balanced applies only with prune or extend"),
        ({"unknown_in": "x"}, "only with unknown_to"),
        ({"unknown_to": "refer"}, "takes a number or NULL in a regression"),
        ({"prune": True, "extend": True}, "give one"),
        ({"prun": True}, "did you mean 'prune'"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, message):
    with pytest.raises(RulegenError, match=message):
        refit(rules("IF x > 1 THEN 1.5 ELSE 0.5"), {"x": [0], "t": [0]}, **options)


def test_the_command_changes_the_file_only_when_asked_and_when_it_succeeds(run, tmp_path):
    path, table = tmp_path / "a.rules", "x,y,c,t\n1,1,p,b\n90,3,q,a\n"
    path.write_text(POLICY)
    printed = run("refit", path, "-", input=table).stdout
    assert run("refit", path, "-", "--in-place", input="x,t\n1,b\n").exit_code == 2
    assert path.read_text() == POLICY
    result = run("refit", path, "-", "--in-place", "--json", input=table)
    assert path.read_text() == printed
    assert json.loads(result.stdout)["rows"] == {"floor": 1, "high": 1, "hunch": 0, "ELSE": 0}
    assert "no row reaches and matches hunch" in result.stderr


def test_validation_rows_judge_the_pruning_and_the_table_gives_the_counts():
    before = rules('IF x >= 80 THEN "a" IF c = "r" AND x >= 5 AND y > 5 THEN "a" ELSE "b"')
    then = [row | {"y": row["z"]} for row in ROWS]
    now = [row | {"t": "ba"[row["x"] >= 80]} for row in then[:300]]
    assert len(refit(before, then, prune=True).rules) == 2
    after = refit(before, then, prune=True, validation=now)
    assert [rule.evidence.rows for rule in after.all_rules] == [180, 720]


def test_extending_keeps_only_what_the_validation_rows_bear_out():
    now = [row | {"t": "b"} for row in ROWS]
    before = rulegen.parse(POLICY)
    assert "z" in refit(before, ROWS, extend=True).inputs_by_name
    assert "z" not in refit(before, ROWS, extend=True, validation=now).inputs_by_name


def test_the_outcomes_may_be_in_a_column_of_another_name():
    before = rulegen.parse(POLICY)
    renamed = [row | {"truth": row["t"], "t": row["t"].upper()} for row in ROWS]
    found = refit(before, renamed, target="truth", extend=True)
    assert found.all_rules == refit(before, ROWS, extend=True).all_rules
    assert rulegen.check(before, renamed, target="truth") == rulegen.check(before, ROWS)
    assert rulegen.diff(before, before, renamed, target="truth") == rulegen.diff(
        before, before, ROWS
    )


def test_names_and_outcomes_may_be_typed_in_another_case():
    before = rulegen.parse(POLICY)
    typed = refit(before, ROWS, unknown_to="B", unknown_in="X")
    assert typed.all_rules == refit(before, ROWS, unknown_to="b", unknown_in="x").all_rules
    ignoring = refit(before, ROWS, extend=True, ignore="X")
    assert ignoring.all_rules == refit(before, ROWS, extend=True, ignore="x").all_rules
    assert len(rulegen.evaluate(before, ROWS, by="C", unlabelled=True).groups) == 3


def test_an_ignored_column_stays_out_of_every_later_run():
    rows = {"race": ["p", "q"] * 30, "x": [*range(60)], "y": ["a", "b"] * 30}
    lacking = {name: rows[name] for name in ("x", "y")}
    rules = parse('PREDICT y INPUT x NUMBER IF x > 5 THEN "a" ELSE "b"')
    rules = refit(rules, rows, extend=True, ignore="race")
    assert rules.origin.options == {"extend": True, "ignore": ["race"]}
    for table, options in [(rows, {}), (lacking, {"extend": True}), (rows, {"prune": True})]:
        rules = parse(str(refit(rules, table, **options)))
    assert "race" not in refit(rules, rows, extend=True).inputs_by_name
    included = refit(rules, rows, extend=True, include="race")
    assert [each.name for each in refit(included, rows, extend=True).used_inputs] == ["race"]


def test_the_origin_follows_the_data():
    rules = parse('PREDICT y INPUT x NUMBER IF x > 1 THEN "a" ELSE "b"')
    first = refit(rules, {"x": [1, 2], "y": ["b", "a"]})
    second = refit(first, {"x": [1, 2, 3], "y": ["b", "a", "a"]})
    assert first.origin.data_hash != second.origin.data_hash


def test_pruning_warns_of_each_hand_written_rule_that_it_drops(caplog):
    rows = {"x": [*range(20)], "y": ["b"] * 10 + ["a"] * 10}
    rules = parse("""PREDICT y INPUT x NUMBER
        fraud: IF x > 99 THEN "b" IF x < -5 THEN "a" high: IF x > 9 THEN "a" ELSE "b" """)
    counted = refit(rules, rows)
    caplog.clear()
    refit(counted, rows, prune=True)
    warnings = [each.message for each in caplog.records if each.levelname == "WARNING"]
    assert len(warnings) == 2
    assert warnings[0].startswith('dropped fraud: IF x > 99 THEN "b"')
    assert "IF x < -5" in warnings[1]
