import itertools
from dataclasses import replace

import numpy as np
import pytest

import rulegen
from rulegen.learning.search.constants import EFFORTS
from rulegen.model import Formula
from tests.backends import agreed_answers, answers
from tests.learning.tables import accuracy, planted, rows_of, smooth, used


@pytest.mark.parametrize("rows", [600, 4_000, 20_000])
def test_finds_the_planted_rules_and_no_noise(rows):
    rules = rulegen.learn(planted(rows), "y")
    assert used(rules) == {"a", "b", "kind"}
    assert rules.size <= 5
    assert accuracy(rules, planted(5_000, seed=1, noise=0)) > 0.97


@pytest.mark.parametrize("rows", [300, 3_000, 12_000])
def test_pure_noise_gives_only_else(rows):
    rng = np.random.default_rng(rows)
    table = {name: rng.random(rows) for name in "abcde"} | {"y": rng.choice(["p", "q"], rows)}
    assert rulegen.learn(table, "y").size == 0


@pytest.mark.parametrize(("bits", "copies"), [(2, 1), (2, 50), (3, 30), (5, 40)])
def test_learns_parity_though_no_column_helps_alone(bits, copies):
    cells = np.array(list(itertools.product([0, 1], repeat=bits)) * copies)
    table = {f"x{index}": cells[:, index] == 1 for index in range(bits)}
    table["y"] = np.where(cells.sum(axis=1) % 2, "odd", "even")
    assert accuracy(rulegen.learn(table, "y"), table) == 1


@pytest.mark.parametrize("rows", [40, 200, 1_500, 4_000, 30_000])
@pytest.mark.parametrize("cut", [0.137, 0.5, 0.81])
def test_a_sharp_boundary_is_exact(rows, cut):
    x = np.random.default_rng(rows).lognormal(size=rows)
    table = {"x": x, "y": np.where(x > np.quantile(x, cut), "above", "below")}
    rules = rulegen.learn(table, "y")
    assert (rules.size, accuracy(rules, table)) == (1, 1)


def test_a_boundary_is_exact_on_rows_outside_the_sample(monkeypatch):
    small = replace(EFFORTS["brevity"], sample_rows=8_000)
    monkeypatch.setitem(EFFORTS, "brevity", small)
    table = planted(60_000, noise=0)
    rules = rulegen.learn(table, "y")
    assert accuracy(rules, table) == 1
    assert sum(rule.evidence.rows for rule in rules.all_rules) == 60_000


def test_a_spike_narrower_than_a_bin_is_found():
    x = np.random.default_rng(0).random(50_000)
    table = {"x": x, "y": np.where((x > 0.5) & (x < 0.501), "hit", "miss")}
    assert accuracy(rulegen.learn(table, "y"), table) == 1


def test_the_same_rules_whatever_the_thread_count(monkeypatch):
    table = smooth(1_000)
    with_threads = rulegen.learn(table, "y")
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    assert str(rulegen.learn(table, "y")) == str(with_threads)


@pytest.mark.parametrize("table", [planted(800), smooth(2_000), smooth(8_000)])
def test_a_learned_list_has_nothing_to_check(table):
    assert rulegen.check(rulegen.learn(table, "y")).findings == ()


def test_preferring_accuracy_buys_it_with_size():
    table, fresh = smooth(1_500), smooth(20_000, seed=1)
    short, long = rulegen.learn(table, "y"), rulegen.learn(table, "y", prefer="accuracy")
    assert long.size > short.size
    assert accuracy(long, fresh) > accuracy(short, fresh)


def test_sets_stay_short():
    rng = np.random.default_rng(0)
    codes = rng.integers(200, size=20_000)
    table = {"branch": [f"b{code}" for code in codes], "y": np.where(codes % 5, "no", "yes")}
    rules = rulegen.learn(table, "y")
    assert accuracy(rules, table) == 1
    assert max(len(test.values) for rule in rules.rules for test in rule.conditions) <= 12


def test_ordered_categories_are_cut_in_their_order():
    rng = np.random.default_rng(0)
    grades = list("EDCBA")
    grade = rng.integers(5, size=500)
    table = {"grade": np.array(grades)[grade], "y": np.where(grade >= 3, "pass", "fail")}
    (rule,) = rulegen.learn(table, "y", ordered={"grade": grades}).rules
    assert set(rule.conditions[0].values) == {"A", "B"}


def test_steps_are_recovered_as_constants():
    rng = np.random.default_rng(0)
    age, job = rng.integers(20, 60, 900), rng.choice(list("ABC"), 900)
    table = {"age": age, "job": job, "y": np.where(age > 38, 0.8, np.where(job == "A", 0.4, 0.25))}
    rules = rulegen.learn(table, "y", task="regression")
    assert rules.size == 2
    assert agreed_answers(rules, rows_of(table)) == table["y"].tolist()


def test_linear_rules_recover_two_planes_and_agree_everywhere():
    rng = np.random.default_rng(0)
    a, b, u = rng.uniform(0, 10, (3, 2_000))
    exact = np.where(a > 4, 3 * b + 50, -2 * a + b)
    table = {"a": a, "b": b, "u": u, "y": exact + rng.normal(0, 0.1, 2_000)}
    rules = rulegen.learn(table, "y", linear=True)
    assert used(rules) == {"a", "b"}
    assert rules.size == 4
    assert all(isinstance(rule.outcome, Formula) for rule in rules.all_rules)
    assert np.abs(rulegen.predict(rules, table) - exact).max() < 0.05
    rows = [*rows_of(table)[:50], {"a": None, "b": None}, {"a": -1e6, "b": 1e6}]
    found = answers(rules, rows)
    for outcomes in found.values():
        assert outcomes == pytest.approx(found["library"], rel=1e-9)


@pytest.mark.parametrize("step", [27, 32, 40, 43, 48])
def test_one_step_in_few_rows_is_found_exactly(step):
    x = np.arange(20.0, 60.0)
    table = {"x": x, "y": np.where(x < step, 1.5, 4.0)}
    rules = rulegen.learn(table, "y", task="regression")
    assert rules.size == 1
    assert accuracy(rules, table) == 1


def test_a_target_too_large_to_square_is_refused():
    with pytest.raises(rulegen.RulegenError, match="holds a number beyond"):
        rulegen.learn({"x": np.arange(50) % 7, "y": np.arange(50) * 1e180}, "y", task="regression")


@pytest.mark.parametrize("seed", range(3))
def test_fine_detail_in_a_number_is_not_blurred_away(seed):
    hour = np.arange(200) % 10
    table = {
        "hour": hour,
        "u": np.random.default_rng(0).random(200),
        "y": np.char.add("shift", (hour % 5).astype(str)),
    }
    assert accuracy(rulegen.learn(table, "y", seed=seed), table) == 1
