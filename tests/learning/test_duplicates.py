"""Copies of one case against situations that recur, and estimates that stay true of the rules."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rulegen
from rulegen.data.reader import read_examples
from rulegen.learning.duplicates import distinct, find_duplicates
from rulegen.learning.search.learner import ListLearner
from tests.learning.tables import accuracy, planted, rare, smooth


def noise(rows, columns=6, share=0.5):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("c")
    return frame.assign(y=rng.permutation(rows) < share * rows)


def oversampled(frame, label=True, times=30):
    return pd.concat([frame[frame.y != label], *[frame[frame.y == label]] * times])


def lookup(**more):
    product = np.arange(800) % 40
    columns = {name: make(product) for name, make in more.items()}
    return {"product": [f"p{each}" for each in product], "y": product % 2 == 0} | columns


@pytest.mark.parametrize("columns", [1, 2, 6])
def test_oversampled_noise_gets_no_rule(columns):
    table = oversampled(noise(1_500, columns, 0.03))
    found = rulegen.study(table, "y")
    assert not found.rules.rules
    assert found.estimates[0].score < 0.62
    assert "copies of" in found.notes[0]
    assert found.rules.default.evidence.rows == len(table)


@pytest.mark.parametrize(
    "stamp",
    [
        lambda row: pd.Timestamp("2026-01-01") + pd.to_timedelta(row, unit="min"),
        lambda row: np.random.default_rng(0).permutation(row) + 1_700_000_000,
        lambda row: [f"load {each // 300}" for each in row],
    ],
)
def test_rows_reloaded_under_a_new_stamp_are_copies(stamp):
    table = pd.concat([noise(300)] * 3).assign(loaded=stamp(np.arange(900)))
    found = rulegen.study(table, "y")
    assert not found.rules.rules
    assert "copies of 300 cases, apart from loaded" in found.notes[0]
    assert rulegen.cross_validate(table, "y").mean["accuracy"] < 0.6


@pytest.mark.parametrize("pruner", ["list", "classic", "none"])
def test_the_estimate_of_an_oversampled_table_holds_on_new_rows(pruner):
    table, new = (
        oversampled(pd.DataFrame(rare(rows, seed)), "fraud", 18)
        for rows, seed in [(2_000, 0), (20_000, 1)]
    )
    found = rulegen.study(table, "y", pruner=pruner)
    low, high = found.estimates[0].interval
    assert low - 0.02 < accuracy(found.rules, new) < high + 0.02


def test_a_lookup_table_is_learned():
    found = rulegen.study(lookup(), "y")
    assert accuracy(found.rules, lookup()) == found.estimates[0].score == 1
    assert "situations that recur" in found.notes[0]
    assert rulegen.cross_validate(lookup(), "y").mean["accuracy"] == 1


def test_a_table_that_could_be_either_gets_no_figure(caplog):
    table = lookup(price=lambda product: np.sin(product * 7.0).round(2))
    found = rulegen.study(table, "y")
    assert accuracy(found.rules, table) == 1
    assert found.estimates == ()
    assert "nothing shows whether" in found.notes[0]
    rulegen.cross_validate(table, "y")
    assert "these scores are for cases that are new" in caplog.text
    assert (
        rulegen.study(table | {"order": range(800)}, "y", group="order").estimates[0].score > 0.95
    )


def test_rows_that_are_alike_by_nature_are_no_copies():
    rng = np.random.default_rng(0)
    a, b = rng.integers(6, size=(2, 2_000))
    discrete = {"a": a, "twice": 2 * a, "b": b, "y": (a > b) ^ (rng.random(2_000) < 0.1)}
    at_rest = pd.DataFrame(planted(1_000))
    at_rest = pd.concat([at_rest, at_rest.iloc[[0] * 600]])
    assert rulegen.study(discrete, "y").notes == rulegen.study(at_rest, "y").notes == ()


def test_an_estimate_above_the_rules_own_fit_is_lowered(monkeypatch):
    study, no_rules = ListLearner.study, rulegen.learn(smooth(600), "y", max_rules=0)
    monkeypatch.setattr(ListLearner, "study", lambda *given: replace(study(*given), rules=no_rules))
    found = rulegen.study(smooth(600), "y")
    assert found.estimates[0].score == accuracy(found.rules, smooth(600))
    assert "on their own rows" in found.notes[0]


def test_rules_that_only_recall_their_rows_are_named():
    assert "too good" in rulegen.study(noise(300), "y", pruner="none").notes[0]


@pytest.mark.parametrize(
    "options", [{}, {"objective": "risk"}, {"balanced": True}, {"task": "regression"}]
)
def test_an_interval_holds_the_estimate_and_narrows_with_more_rows(options):
    widths = []
    for rows in (300, 4_800):
        table = planted(rows, noise=0.1)
        table["y"] = (table["y"] == "bad").astype(int)
        found = rulegen.study(table, "y", **options).estimates[0]
        assert found.interval[0] < found.score < found.interval[1]
        assert found.fit == pytest.approx(found.score, abs=0.2)
        widths.append(found.interval[1] - found.interval[0])
    assert 2.5 < widths[0] / widths[1] < 6.5


@pytest.mark.parametrize("share", [0.0001, 0.5])
def test_a_large_table_s_copies_are_seen_however_rare_their_class(share):
    table = noise(200_000, 4, share)
    assert find_duplicates(read_examples(table, "y")).cases is None
    assert find_duplicates(read_examples(oversampled(table, times=2), "y")).are_many


@pytest.mark.parametrize("step", [1, 2**54 + 1])
def test_hashes_are_told_apart_by_any_of_their_bits(step):
    hashes = np.random.default_rng(0).integers(700, size=1_000, dtype=np.uint64) * np.uint64(step)
    _, firsts, places, counts = np.unique(hashes, True, True, True)
    assert all(map(np.array_equal, distinct(hashes), (firsts, counts, places), strict=True))
