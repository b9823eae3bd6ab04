"""Actions, and operating points that hold on new rows."""

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.data.reader import read_labelled
from rulegen.errors import DataError, OptionError
from rulegen.scoring.counts import recount

ACTIONS = {"decline": 0.3, "refer": 0.1, "approve": 0}
STYLES = ["list", "points"]


def payments(n=20_000, seed=0):
    random = np.random.default_rng(seed)
    speed, age = random.exponential(1, n), random.uniform(0, 10, n)
    channel = random.choice(["web", "shop", "phone"], n)
    risk = -5 + 1.4 * speed + 1.5 * (channel == "web") - 0.2 * age
    return pd.DataFrame(
        {
            "speed": speed,
            "age": age,
            "channel": channel,
            "amount": random.lognormal(4, 1.2, n).round(2),
            "y": np.where(random.logistic(size=n) < risk, "fraud", "fine"),
        }
    )


def caught(rules):
    """The rate, the precision and the share of value on new rows."""
    rows = payments(100_000, seed=1)
    flags, is_fraud = np.asarray(rulegen.predict(rules, rows)) == "fraud", rows.y == "fraud"
    value = rows.amount[flags & is_fraud].sum() / rows.amount[is_fraud].sum()
    return flags.mean(), is_fraud[flags].mean(), value


@pytest.mark.parametrize("style", STYLES)
def test_the_outcome_is_the_first_action_whose_chance_is_reached(style):
    table = payments(6_000)
    rules = rulegen.learn(table, "y", style=style, actions=ACTIONS)
    assert rules.positive == "fraud"
    assert rulegen.parse(str(rules)) == rules
    chances = np.asarray(rulegen.predict_proba(rules, table))[:, rules.classes.index("fraud")]
    due = np.select([chances >= 0.3, chances >= 0.1], ["decline", "refer"], "approve")
    assert list(rulegen.predict(rules, table)) == list(due)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("refit", [{}, {"prune": True}, {"extend": True}])
def test_what_training_never_showed_is_not_approved_and_escapes_no_decline(style, refit):
    rules = rulegen.learn(payments(), "y", style=style, actions=ACTIONS)
    rules = rulegen.refit(rules, payments(seed=2), **refit)
    assert "channel" in {declared.name for declared in rules.inputs}
    rows = {
        "speed": [0.1, None, 0.1, 0.1, None, 9],
        "age": [9, 9, 9, 9, None, 1],
        "channel": ["shop", "shop", "post", None, None, "post"],
        "amount": [50] * 6,
    }
    assert list(rulegen.predict(rules, rows)) == ["approve", *["refer"] * 4, "decline"]


def test_learn_and_refit_give_the_rate_of_each_action(run, tmp_path):
    table, data, path = payments(6_000), tmp_path / "t.csv", tmp_path / "t.rules"
    table.to_csv(data, index=False)
    actions = "decline=0.3,refer=0.1,approve=0"
    said = [
        run("learn", data, "-t", "y", "--actions", actions, "-o", path),
        run("refit", path, data),
    ]
    declined = table.y[np.asarray(rulegen.predict(path, table)) == "decline"]
    for each in said:
        assert f'of which {(declined == "fraud").mean():.1%} are "fraud"' in each.stderr


@pytest.mark.parametrize("style", STYLES)
def test_an_operating_point_holds_on_new_rows(style):
    table = payments()
    rate, precision, _ = caught(rulegen.learn(table, "y", style=style, max_rate=0.01))
    assert 0.006 < rate < 0.0115
    assert precision > 0.8
    rate, precision, _ = caught(rulegen.learn(table, "y", style=style, min_precision=0.8))
    assert 0.77 < precision < 0.92
    assert rate > 0.011  # More than the 1% above, though an unlucky seed can fall short.


@pytest.mark.parametrize("style", STYLES)
def test_weights_catch_more_value_at_the_same_rate(style):
    table, options = payments(), {"style": style, "max_rate": 0.02}
    rate, _, value = caught(rulegen.learn(table, "y", weights="amount", **options))
    assert rate < 0.023
    assert value > caught(rulegen.learn(table, "y", **options))[2] + 0.05


@pytest.mark.parametrize("style", STYLES)
def test_a_point_out_of_reach_is_said_to_be(style):
    table = payments(3_000).drop(columns="speed")
    with pytest.raises(DataError, match=r"min_precision=0\.9 cannot be reached"):
        rulegen.learn(table, "y", style=style, min_precision=0.9)


def test_a_live_set_is_extended_within_its_rate():
    live = rulegen.parse(
        'PREDICT y INPUT speed NUMBER PINNED fast: IF speed > 5 THEN "fraud" ELSE "fine"'
    )
    rules = rulegen.refit(live, payments(), extend=True, max_rate=0.015)
    assert rules.rules[0].name == "fast"
    assert 0.011 < caught(rules)[0] < 0.017
    with pytest.raises(DataError, match="the pinned ones flag 0"):
        rulegen.refit(live, payments(), extend=True, max_rate=0.001)


def test_a_scorecard_is_extended_to_another_operating_point():
    rules = rulegen.learn(payments(6_000), "y", style="points", actions=ACTIONS)
    assert 0.01 < caught(rulegen.refit(rules, payments(), extend=True, max_rate=0.02))[0] < 0.023


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": {"decline": 0.3, "refer": 0.1}}, "one of them at 0"),
        ({"actions": {"decline": 30, "approve": 0}}, "at most 1"),
        ({"actions": ACTIONS, "max_rate": 0.1}, "both set the cut-off"),
        ({"balanced": True, "min_precision": 0.5}, "both set the cut-off"),
        ({"target": "channel", "max_rate": 0.1}, "for two classes"),
        ({"target": "age", "actions": ACTIONS}, "is for classes"),
    ],
)
def test_options_at_odds_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        rulegen.learn(payments(200), **{"target": "y"} | options)


def test_adding_a_rule_leaves_the_scale_alone_on_the_training_rows():
    table = payments(600)
    rules = rulegen.learn(table, "y", style="points", actions=ACTIONS)
    # A scale as flat as held-out rows may ask for, which the training rows would refute.
    flat = rulegen.parse(str(rules).replace("DOUBLE EVERY 20", "DOUBLE EVERY 60"))
    flat = recount(flat, read_labelled(table, flat))
    edited = rulegen.parse(str(flat).replace("R1:", 'old: IF speed > 4 THEN "refer" R1:'))
    assert rulegen.refit(edited, table).scorecard == flat.scorecard
    assert rulegen.refit(edited, payments(3_000, seed=4)).scorecard != flat.scorecard


@pytest.mark.parametrize("style", STYLES)
def test_a_learned_policy_passes_its_check(style):
    table, ways = payments(6_000), {"speed": "up", "age": "down"}
    rules = rulegen.learn(table, "y", style=style, actions=ACTIONS, monotone=ways)
    found = rulegen.check(rules, table)
    assert not found.findings
    assert {"monotone", "action-rate"} <= {note.kind for note in found.notes}
