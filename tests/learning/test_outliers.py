"""A formula stays within what its rule saw, and one mistyped row wrecks nothing."""

import numpy as np
import pytest

import rulegen
from rulegen.trees.outliers import is_usual

WAYS = [{}, {"linear": True}, {"leaves": "linear"}]


def houses(n_rows=600, seed=0):
    chance = np.random.default_rng(seed)
    area, age = chance.uniform(30, 200, n_rows).round(1), chance.uniform(0, 80, n_rows).round()
    price = 2000 * area + 60_000 * (age < 20) + chance.normal(0, 9000, n_rows)
    return {"area": area, "age": age, "price": price.round(2)}


def r_squared(predicted, table):
    return 1 - np.mean((predicted - table["price"]) ** 2) / table["price"].var()


@pytest.mark.parametrize("options", WAYS[1:])
def test_a_mistyped_input_gets_an_answer_that_its_rule_saw(options):
    table = houses()
    rules = rulegen.learn(table, "price", **options)
    typed = {"area": [85.0, 8500.0, -8500.0], "age": [50.0] * 3}
    usual, dearest, cheapest = rulegen.predict(rules, typed)
    assert usual == pytest.approx(170_000, rel=0.03)
    assert 0.8 * table["price"].min() < cheapest < usual < dearest < 1.02 * table["price"].max()
    assert "MIN(MAX(" in str(rules)
    assert rulegen.parse(str(rules)) == rules


@pytest.mark.parametrize("options", WAYS)
@pytest.mark.parametrize("column", ["area", "price"])
@pytest.mark.parametrize("factor", [3.5, 1e6, -100])
def test_one_mistyped_row_changes_little(options, column, factor):
    table, new = houses(), houses(seed=1)
    clean = rulegen.learn(table, "price", **options)
    table[column][np.argsort(table["area"])[400]] *= factor
    rules = rulegen.learn(table, "price", **options)
    lost = r_squared(rulegen.predict(clean, new), new) - r_squared(rulegen.predict(rules, new), new)
    assert lost < 0.01
    assert rulegen.predict(rules, {"area": [8500.0], "age": [5.0]})[0] < 500_000


def test_a_slip_within_the_range_of_the_targets_leaves_an_exact_formula_exact():
    x = np.arange(200.0)
    y = 1 + 2 * x
    y[190] = 38.1
    rules = rulegen.tree({"x": x, "y": y}, "y", leaves="linear", max_leaves=1)
    assert rules.predict({"x": [0.0, 100.0, 199.0]}).tolist() == [1.0, 201.0, 399.0]


def test_an_extreme_target_that_an_input_explains_is_kept(caplog):
    x = np.r_[np.arange(99.0), 250.0]
    rules = rulegen.learn({"x": x, "y": 3 * x}, "y", linear=True)
    assert rulegen.predict(rules, {"x": [250.0]})[0] == pytest.approx(750)
    assert "Left out" not in caplog.text


def test_the_greatest_of_a_heavy_tail_is_kept(caplog):
    chance = np.random.default_rng(0)
    claims = np.sort(chance.pareto(1.5, 500))
    claims[-1] = 4 * claims[-2]
    rulegen.learn({"x": chance.normal(size=500), "claim": claims}, "claim")
    assert "Left out" not in caplog.text


def test_a_row_that_is_left_out_is_named(caplog):
    table = houses()
    table["price"][3] = 17_000_000
    rules = rulegen.learn(table, "price")
    assert "Left out the row where 'price' is 17,000,000" in caplog.text
    assert sum(rule.evidence.rows for rule in rules.all_rules) == 599


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).lognormal(0, 1, 5_000),
        np.r_[np.zeros(99), 1e6],
        np.r_[np.arange(100.0), np.full(5, 1e6)],
        np.array([1.0, 2.0, 1e6]),
    ],
    ids=["long tail", "one event", "rare group", "few values"],
)
def test_what_may_be_meant_is_no_outlier(values):
    assert is_usual(values).all()
