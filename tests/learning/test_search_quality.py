"""Kinds of table that mislead a greedy search, or tempt it to fit noise."""

import numpy as np
import pytest

import rulegen
from tests.learning.tables import accuracy, planted, smooth, used


@pytest.mark.parametrize("seed", range(4))
def test_the_list_is_as_good_as_its_estimate_on_parity_among_noise(seed):
    values = np.random.default_rng(seed).normal(size=(20, 1_000))
    table = {f"c{index}": column for index, column in enumerate(values)}
    table["y"] = np.where((values[0] > 0) ^ (values[1] > 0), "odd", "even")
    found = rulegen.study(table, "y")
    assert accuracy(found.rules, table) >= found.estimates[0].score - 0.02


@pytest.mark.parametrize(("codes", "rows_each"), [(200, 20), (100, 12), (60, 30), (300, 15)])
def test_codes_of_even_size_are_all_learned(codes, rows_each):
    rng = np.random.default_rng(codes)
    code = np.arange(codes * rows_each) % codes
    table = {"code": np.char.add("k", code.astype(str)), "z": rng.integers(999, size=len(code))}
    table["y"] = np.where(code % 5 < 2, "a", "b")
    assert accuracy(rulegen.learn(table, "y"), table) == 1


@pytest.mark.parametrize(("classes", "rows"), [(25, 500), (300, 6_000)])
def test_many_separable_classes(classes, rows):
    x = np.random.default_rng(0).random(rows)
    table = {"x": x, "y": np.char.add("k", (x * classes).astype(int).astype(str))}
    assert accuracy(rulegen.learn(table, "y"), table) >= 0.99


@pytest.mark.parametrize("rows", [30, 100])
@pytest.mark.parametrize("options", [{}, {"objective": "risk"}, {"task": "regression"}])
def test_noise_seldom_gets_rules(rows, options):
    with_rules = 0
    for seed in range(20):
        rng = np.random.default_rng([rows, seed])
        table = {name: rng.normal(size=rows) for name in "abcde"}
        table["y"] = rng.normal(size=rows) if "task" in options else rng.choice(["p", "q"], rows)
        with_rules += rulegen.learn(table, "y", **options).size > 0
    assert with_rules <= 1


def test_a_real_rule_in_few_noisy_rows_is_kept():
    found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        table = {name: rng.normal(size=50) for name in "abcde"}
        table["y"] = np.where((table["a"] > 0) ^ (rng.random(50) < 0.1), "p", "q")
        found += used(rulegen.learn(table, "y")) == {"a"}
    assert found >= 9


@pytest.mark.parametrize("table", [planted(400, noise=0.15), smooth(600), smooth(3_000)])
def test_columns_of_noise_stay_out_of_the_list(table):
    noise = np.random.default_rng(5).normal(size=(10, len(table["y"])))
    added = {f"noise{index}": column for index, column in enumerate(noise)}
    assert not used(rulegen.learn(table | added, "y")) & set(added)


def test_the_seed_can_change_the_size_but_seldom_the_list_of_a_size():
    lists = [rulegen.learn(smooth(600), "y", seed=seed) for seed in range(10)]
    sizes = {rules.size for rules in lists}
    # A search that takes over a fold's list can reach a size by another way.
    assert len({rules.rules for rules in lists}) <= len(sizes) + 1 < 9


def test_an_almost_exact_regression_on_many_rows_keeps_its_steps():
    rng = np.random.default_rng(0)
    a, b = rng.integers(10, size=(2, 100_000))
    y = np.where(a > 4, 10.0, np.where(b > 2, 5.0, 0.0)) + rng.normal(0, 1e-6, len(a))
    table = {"a": a, "b": b, "y": y}
    rules = rulegen.learn(table, "y")
    assert rulegen.predict(rules, table) == pytest.approx(y, abs=1e-4)
    assert rules.size == 2
