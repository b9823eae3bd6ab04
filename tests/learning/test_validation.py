import numpy as np
import pytest

import rulegen
from rulegen.data.reader import read_examples
from rulegen.errors import DataError
from rulegen.learning.validation import make_splits
from tests.learning.tables import accuracy, planted, smooth, used


def customers(count=150, visits=12):
    """Each customer has one label, at random, and a height that all but names them."""
    rng = np.random.default_rng(0)
    height, label = rng.random(count), rng.choice(["p", "q"], count)
    return {
        "customer": np.repeat([f"c{n}" for n in range(count)], visits),
        "height": height.repeat(visits),
        "hour": rng.random(count * visits),
        "y": label.repeat(visits),
    }


@pytest.mark.parametrize("pruner", ["list", "classic"])
def test_groups_do_not_leak_into_the_estimate(pruner):
    leaky = rulegen.study(customers(), "y", ignore="customer", pruner=pruner)
    honest = rulegen.study(customers(), "y", group="customer", pruner=pruner)
    assert honest.estimates[0].score < 0.65 < leaky.estimates[0].score


def test_identical_rows_share_a_fold():
    table = customers(visits=4)
    found = rulegen.study(table, "y", ignore=["customer", "hour"])
    assert found.estimates[0].score < 0.62


@pytest.mark.parametrize("folds", [None, 3])
def test_held_out_rows_are_later_and_of_other_groups(folds):
    rng = np.random.default_rng(0)
    month, who = rng.integers(12, size=400), rng.integers(900, size=400)
    examples = read_examples(planted(400) | {"m": month, "g": who}, "y", extras=["m", "g"])
    splits = make_splits(examples, folds=folds, time="m", group="g")
    assert len(splits) == (folds or 1)
    for training, held_out in splits:
        assert month[training].max() < month[held_out].min()
        assert not set(who[training]) & set(who[held_out])


def test_folds_cover_each_row_once_and_spread_a_rare_class():
    table = {"x": np.random.default_rng(0).random(200), "y": ["rare"] * 10 + ["usual"] * 190}
    held = np.array([split.held_out for split in make_splits(read_examples(table, "y"), folds=5)])
    assert held.sum(axis=0).tolist() == [1] * 200
    assert held[:, :10].sum(axis=1).tolist() == [2] * 5


def test_a_pattern_that_has_ended_shows_in_validation_by_time():
    rng = np.random.default_rng(0)
    day, x = np.arange(2_000) // 10, rng.random(2_000)
    labels = np.where((x > 0.5) ^ ((day >= 160) & (rng.random(2_000) < 0.5)), "p", "q")
    table = {"day": day, "x": x, "y": labels}
    assert rulegen.study(table, "y", time="day").estimates[0].score < 0.6
    assert rulegen.study(table, "y", ignore="day").estimates[0].score > 0.85


def test_a_time_column_must_be_a_time():
    with pytest.raises(DataError, match="must hold dates"):
        rulegen.learn(planted(100), "y", time="kind")


@pytest.mark.parametrize("pruner", ["list", "classic"])
def test_the_users_own_validation_rows_decide_the_pruning(pruner):
    table, own = planted(3_000), planted(3_000, seed=1)
    table["y"] = np.where(table["u"] > 1.5, "bad", table["y"])  # An accident of the training rows.
    rules = rulegen.learn(table, "y", validation=own, pruner=pruner)
    assert accuracy(rules, own) > 0.88
    assert {"a", "b"} <= used(rules)
    assert sum(rule.evidence.rows for rule in rules.all_rules) == 3_000
    assert rules.origin.options["validation"] == "(a table)"


@pytest.mark.parametrize("pruner", ["list", "classic", "none"])
@pytest.mark.parametrize("rows", [1_500, 8_000])
def test_the_estimate_is_near_the_accuracy_on_new_rows(pruner, rows):
    found = rulegen.study(smooth(rows), "y", pruner=pruner)
    (estimate,) = found.estimates
    assert estimate.score == pytest.approx(accuracy(found.rules, smooth(20_000, seed=1)), abs=0.04)
    assert estimate.baseline == pytest.approx(0.5, abs=0.04)
