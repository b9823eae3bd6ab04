"""What a learned scorecard promises its reader."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

import rulegen
from rulegen.data.reader import read_examples, read_inputs
from rulegen.errors import DataError, OptionError
from rulegen.learning.objective import Aim
from rulegen.learning.points.learner import Knowledge, PointsLearner
from rulegen.learning.points.scorecard import Scorecard
from rulegen.model import Direction, Range
from rulegen.options.learning import LearnOptions
from rulegen.options.trees import TreeOptions
from rulegen.scoring.evaluator import rule_mask
from rulegen.sklearn import RuleClassifier, RuleRegressor


def applicants(n, seed=0, base=-2.0):
    """Rows whose log odds are a known sum of points, and each row's true chance."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "late": random.poisson(1.5, n),
            "income": random.lognormal(10.5, 0.5, n).round(2),
            "housing": random.choice(["own", "rent", "other"], n),
            "shoe": random.normal(42, 3, n),
        }
    )
    is_strained = (table.late >= 1) & (table.housing == "rent")
    log_odds = base + 1.5 * (table.late >= 3) - 1.2 * (table.income > 50_000) + 1.4 * is_strained
    chance = 1 / (1 + np.exp(-log_odds.to_numpy()))
    return table.assign(y=np.where(random.random(n) < chance, "bad", "good")), chance


def learn(table, **options):
    return rulegen.learn(table, "y", style="points", **options)


def points(rules):
    return rules.lets[0].rules


def risk(rules, table):
    return rulegen.predict_proba(rules, table)[:, rules.classes.index(rules.positive)]


@pytest.fixture(scope="module")
def table():
    return applicants(8_000)[0]


@pytest.fixture(scope="module")
def card(table):
    return learn(table)


def test_the_planted_rules_are_found_with_round_cuts_and_plain_reasons(card):
    found = {rule.reason: rule.outcome for rule in points(card)}
    doubling = card.scorecard[1].doubling / np.log(2)
    assert found == pytest.approx(
        {
            "Late is 3 or more": 1.5 * doubling,
            "Late is 1 or more, and housing is rent": 1.4 * doubling,
            "Income is 50000 or less, or is missing": 1.2 * doubling,
        },
        abs=7,
    )
    assert "IF late >= 3 THEN +" in str(card)
    assert rulegen.parse(str(card)) == card


def test_chances_are_true_of_new_rows_and_labels_follow_them(card):
    new, chance = applicants(5_000, seed=1)
    assert np.abs(risk(card, new) - chance).mean() < 0.015
    assert ((rulegen.predict(card, new) == "bad") == (risk(card, new) >= 0.5)).all()


def test_the_estimate_covers_the_score_on_new_rows():
    found = rulegen.study(applicants(1_500)[0], "y", style="points")
    new = applicants(20_000, seed=1)[0]
    low, high = found.estimates[0].interval
    assert low < roc_auc_score(new.y == "bad", risk(found.rules, new)) < high


def test_a_sampled_rare_class_keeps_its_true_rate():
    rows, chance = applicants(70_000, base=-5.5)
    assert risk(learn(rows), rows).mean() == pytest.approx(chance.mean(), rel=0.1)


def test_a_suppressor_gets_no_points_that_are_false_alone():
    random = np.random.default_rng(0)
    cause = random.normal(size=4_000)
    echo = cause + random.normal(size=4_000) / 2
    rows = pd.DataFrame({"cause": cause, "echo": echo, "y": 3 * cause - echo})
    rules = learn(rows)
    assert len(points(rules)) > 5
    for rule in points(rules):
        matched = rows.y[rule_mask(rule.conditions, read_inputs(rows, rules))]
        assert (matched.mean() - rows.y.mean()) * rule.outcome > 0


def test_noise_gives_no_rules_but_for_a_rare_fluke():
    sizes = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        rows = pd.DataFrame(random.normal(size=(400, 9)), columns=[*"abcdefgh", "y"])
        sizes += [learn(rows).size, learn(rows.assign(y=rows.y > 0.5)).size]
    assert sum(sizes) <= 2


def test_tests_that_pay_only_together_are_found():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=[*"abc"])
    rows["y"] = (rows.a > 0) != (rows.b > 0)
    assert (rulegen.predict(learn(rows), rows) == rows.y).mean() > 0.99


def test_a_sharp_boundary_beats_a_round_one():
    x = np.random.default_rng(0).uniform(0, 100, 3_000).round(2)
    rules = learn({"x": x, "y": x > 37.3})
    assert (rulegen.predict(rules, {"x": x}) == (x > 37.3)).all()
    assert rules.n_rules == 1


@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (1e-4, 0), (1e5, 0), (1, 1.7e9)])
def test_a_number_is_whole_points_in_a_round_unit(table, unit, origin):
    amounts = origin + unit * (5 + 10 * (table.late >= 2) - 4 * (table.housing == "own"))
    rules = learn(table.assign(y=amounts)[:1_000], task="regression")
    assert rules.n_rules == 2
    assert r2_score(amounts, rulegen.predict(rules, table)) > 0.9999


def test_a_gap_that_training_never_showed_scores_as_most_rows_do():
    random = np.random.default_rng(0)
    x = random.integers(0, 10, 2_000)
    rules = learn({"x": x, "y": random.random(2_000) < np.where(x >= 3, 0.4, 0.05)})
    blank, usual, safe = risk(rules, {"x": [None, 6, 1]})
    assert blank == usual > safe


@pytest.mark.parametrize(
    ("option", "limit", "measure"),
    [
        ("max_size", 3, lambda rules: rules.size),
        ("max_size", 1, lambda rules: rules.size),
        ("size", 3, lambda rules: rules.size),
        ("max_rules", 2, lambda rules: rules.n_rules),
        ("max_conditions", 1, lambda rules: max(rule.size for rule in points(rules))),
    ],
)
def test_budgets_hold(table, option, limit, measure):
    assert limit - 1 <= measure(learn(table, **{option: limit})) <= limit


def test_every_rule_has_the_fewest_rows(table):
    rules = learn(table, min_rows=2_000)
    inputs = read_inputs(table, rules)
    assert min(rule_mask(rule.conditions, inputs).sum() for rule in points(rules)) >= 2_000


def test_each_size_of_the_tradeoff_can_be_had(table):
    tradeoff = rulegen.study(table, "y", style="points").tradeoff
    assert [point.chosen for point in tradeoff.points].count(True) == 1
    for point in tradeoff.points[1:3]:
        assert learn(table, size=point.size).size == point.size


def test_row_weights_move_the_chances_but_costs_only_the_cut_off(table, card):
    weights = np.where(table.y == "bad", 3.0, 1.0)
    mean = np.average(risk(learn(table, weights=weights), table), weights=weights)
    assert mean == pytest.approx(np.average(table.y == "bad", weights=weights), abs=0.002)
    wary = learn(table, cost_matrix={"bad": {"good": 4}})
    assert wary.lets == card.lets
    assert ((rulegen.predict(wary, table) == "bad") == (risk(wary, table) >= 0.2)).all()


def test_the_users_validation_rows_give_the_estimate(table):
    found = rulegen.study(table, "y", style="points", validation=applicants(900, seed=2)[0])
    assert (found.estimates[0].rows, found.rules.n_rules) == (900, 3)


def test_awkward_columns_are_learned_from():
    random, n = np.random.default_rng(0), 1_500
    days, flag = random.integers(0, 900, n), random.random(n) < 0.3
    rows = pd.DataFrame(
        {
            "day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).date,
            "flag": flag,
            "score": np.where(random.random(n) < 0.2, np.nan, random.normal(size=n) * 1e300),
            "ratio": np.where(random.random(n) < 0.1, np.inf, random.random(n)),
        }
    )
    rows["y"] = 3.0 * (days > 400) + 2 * flag + 5 * rows.score.isna() + 4 * (rows.ratio > 0.5)
    rules = learn(rows, task="regression")
    assert r2_score(rows.y, rulegen.predict(rules, rows)) > 0.999
    assert rulegen.parse(str(rules)) == rules


def with_knowledge(table, **knowledge):
    examples, options = read_examples(table, "y"), LearnOptions(style="points")
    aim = Aim.of(examples, options)
    frame, known = Scorecard.new(examples, aim), Knowledge(**knowledge)
    learner = PointsLearner(examples, None, aim, options, TreeOptions(), known, frame)
    return learner.study(False).rules


@pytest.mark.parametrize("has_gaps", [False, True])
def test_a_direction_holds_against_the_data_and_for_gaps(has_gaps):
    random, n = np.random.default_rng(0), 5_000
    income, kind = random.uniform(0, 100, n), random.choice(["a", "b"], n)
    is_blank = (random.random(n) < 0.2) & has_gaps
    log_odds = 1.5 - income / 20 + 2 * ((income > 80) & (kind == "a")) - 3 * is_blank
    rows = {"income": np.where(is_blank, np.nan, income), "kind": kind}
    rows["y"] = random.logistic(size=n) < log_odds
    rules = with_knowledge(rows, directions={"income": Direction(-1)})
    for each in "ab":
        risks = risk(rules, {"income": [None, *range(-5, 110)], "kind": [each] * 116})
        assert (np.diff(risks) <= 0).all()
        assert risks[0] > risks[-1]


@pytest.mark.parametrize("step", [7_000, 0.25])
def test_cuts_are_multiples_of_the_step(table, step):
    rules = with_knowledge(table, steps={"income": step})
    tests = [test for rule in points(rules) for test in rule.conditions if isinstance(test, Range)]
    cuts = [cut for test in tests if test.input == "income" for cut in test.interval.bounds]
    assert {cut % step for cut in cuts} == {0}


def test_what_a_scorecard_cannot_do_is_refused(table):
    with pytest.raises(OptionError, match="two classes or a number, but 'housing' has 3"):
        rulegen.learn(table, "housing", style="points")
    with pytest.raises(DataError, match="has only one"):
        learn(table.assign(y="good"))
    with pytest.raises(OptionError, match="pruner is for lists"):
        learn(table, pruner="classic")


def test_long_sets_are_shared_among_rules():
    codes = np.arange(4_000) % 200
    rows = {"code": [f"k{code}" for code in codes], "y": codes % 5 < 2}
    assert (rulegen.predict(learn(rows), rows) == rows["y"]).all()


def test_a_value_seen_once_is_never_named():
    random = np.random.default_rng(0)
    shops = random.choice([f"shop{at}" for at in range(12)], 3_000).astype(object)
    is_fraud = random.random(3_000) < np.where(shops == "shop3", 0.6, 0.003)
    for row in np.flatnonzero(is_fraud & (shops != "shop3")):
        shops[row] = f"person{row}@example.com"
    text = str(learn({"shop": shops.tolist(), "y": is_fraud}))
    assert 'shop = "shop3"' in text
    assert "person" not in text


def test_a_tiny_table_is_fitted_as_it_is():
    rows = {"wage": [18, 20, 21, 24, 40, 45], "y": ["no"] * 3 + ["yes"] * 3}
    assert rulegen.predict(learn(rows), rows).tolist() == rows["y"]


def test_the_estimators_agree_with_the_library(table, card):
    x = table.drop(columns="y")
    fitted = RuleClassifier(style="points").fit(x, table.y)
    assert np.array_equal(fitted.predict_proba(x)[:, 0], risk(card, table))
    assert (fitted.feature_importances_ > 0).tolist() == [True, True, True, False]
    assert RuleRegressor(style="points").fit(x, x.late * 2.5).score(x, x.late * 2.5) > 0.95


def test_the_command_replaces_its_own_card_and_a_weak_list_points_to_it(run, tmp_path, table):
    table.to_csv(data := tmp_path / "rows.csv", index=False)
    assert "--style points learns a scorecard" in run("learn", data, "-t", "y").stderr
    for more in ([], ["--max-rules", 1]):
        done = run("learn", data, "-t", "y", "--style", "points", "-o", tmp_path / "a.rules", *more)
        assert f"Learned {'1 rule' if more else '3 rules'} with" in done.stderr
        assert "learns a scorecard" not in done.stderr
