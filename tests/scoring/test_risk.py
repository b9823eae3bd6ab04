"""The figures of scorecards, actions and named values."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import rulegen
from rulegen.analysis.impact import measure
from rulegen.data.reader import read_labelled
from rulegen.errors import DataError, OptionError
from rulegen.options.data import FileOptions
from rulegen.scoring.counts import recount

HEAD = """PREDICT y CLASSES ("bad", "good") POSITIVE "bad"
INPUT debt NUMBER INPUT income NUMBER INPUT late NUMBER INPUT job CATEGORY ("clerk", "partime")
"""
CARD = f"""{HEAD} LET dti = debt / income
LET strain = IF dti > 1 THEN "high" IF dti > 0.5 THEN "mid" ELSE "low"
LET score = POINTS 600 ODDS 0.1 AT 600 HALVE EVERY 20
    arrears: IF late >= 2 THEN -31  IF late >= 1 THEN -12  IF strain = "high" THEN -17
    IF job = "partime" THEN -23  IF income > 60 THEN +8
END
IF score < 560 THEN "decline" IF score < 580 THEN "refer" ELSE "approve" """
TIERS = f"""{HEAD} IF late >= 2 THEN "good" IF job = "partime" THEN "good" ELSE "good" """
CHAINED = """PREDICT y INPUT late NUMBER
LET verdict = IF late >= 2 THEN "bad" IF late >= 0 THEN "good" ELSE NULL ELSE verdict"""
RATIO = "PREDICT amount NUMBER INPUT debt NUMBER INPUT income NUMBER LET d = debt / income ELSE d"


def sample(seed=0, size=3000):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "debt": random.integers(0, 80, size).astype(float),
            "income": random.integers(0, 100, size).astype(float),
            "late": np.where(random.random(size) < 0.05, np.nan, random.poisson(0.6, size)),
            "job": random.choice(["clerk", "partime"], size, p=[0.8, 0.2]),
            "age": random.integers(18, 80, size),
            "amount": random.integers(1, 1000, size).astype(float),
        }
    )
    odds = 0.08 * 2 ** (rows.late.fillna(0) + (rows.job == "partime") + (rows.debt > rows.income))
    return rows.assign(y=np.where(random.random(size) < odds / (1 + odds), "bad", "good"))


def counted(text):
    rules = rulegen.parse(text, "dsl")
    return recount(rules, read_labelled(sample(), rules))


def test_a_scorecard_is_judged_by_its_scores_and_needs_no_counts():
    rules, rows = rulegen.parse(CARD), sample(1)
    found, is_bad = rulegen.evaluate(rules, rows), rows.y == "bad"
    risks = rulegen.predict_proba(rules, rows)[:, 0]
    assert found.auc == pytest.approx(metrics.roc_auc_score(is_bad, risks))
    assert found.log_loss == pytest.approx(metrics.log_loss(is_bad, risks))
    assert found.ks == pytest.approx(stats.ks_2samp(risks[is_bad], risks[~is_bad]).statistic)
    assert (found.risk, found.expected_risk) == pytest.approx((is_bad.mean(), risks.mean()))
    scores = rulegen.predict(rules, rows, value="score")
    for band in found.bands:
        own = (band.low <= scores) & (scores <= band.high)
        assert (band.risk, band.expected_risk) == pytest.approx(
            (is_bad[own].mean(), risks[own].mean())
        )
        assert band.precision == pytest.approx(is_bad[scores <= band.high].mean())
    assert (found.bands[-1].alerts, found.bands[-1].recall) == (len(rows), 1)


def test_actions_have_a_risk_and_no_accuracy():
    rules, rows = counted(CARD), sample(1)
    assert (rules.classes, rules.actions) == (("bad", "good"), ("decline", "refer", "approve"))
    assert rulegen.parse(rulegen.emit(rules)) == rules
    found, given = rulegen.evaluate(rules, rows, weights="amount"), rulegen.predict(rules, rows)
    assert (found.accuracy, found.confusion, found.rules[0].precision) == (None, (), None)
    assert "accuracy" not in str(found)
    for action, rule in zip(found.outcomes, found.rules, strict=True):
        own = rows[given == action.label]
        assert action.risk == rule.risk == (own.y == "bad").mean()
        assert action.value == own.amount[own.y == "bad"].sum()


def test_a_policy_is_held_against_a_class_that_it_does_not_give():
    policy = rulegen.parse('PREDICT d INPUT late NUMBER IF late >= 2 THEN "decline" ELSE "approve"')
    rows = sample()
    with pytest.raises(DataError, match=r"no label in the table .* positive="):
        rulegen.evaluate(policy, rows, target="y")
    found = rulegen.evaluate(policy, rows, target="y", positive="bad")
    assert found.outcomes[0].risk == (rows.y[rows.late >= 2] == "bad").mean()


@pytest.mark.parametrize("respelt", [{"good": "Good"}, {"good": "GOOD", "bad": "BAD"}])
def test_labels_in_another_spelling_are_refused(respelt):
    with pytest.raises(DataError, match="where the rules have"):
        rulegen.evaluate(counted(TIERS), sample().replace({"y": respelt}))


def test_a_tier_has_the_lift_of_the_positive_class_and_the_value_adds_up():
    rows = sample(1)
    found, is_bad = rulegen.evaluate(counted(TIERS), rows, weights="amount"), rows.y == "bad"
    lift = is_bad[rows.late >= 2].mean() / is_bad.mean()
    assert found.rules[0].lift == found.bands[0].lift == pytest.approx(lift) and lift > 2
    caught = is_bad & ((rows.late >= 2) | (rows.job == "partime"))
    assert (found.bands[1].caught, found.bands[1].value) == (
        caught.sum(),
        rows.amount[caught].sum(),
    )


def test_named_values_have_their_gaps_ranges_and_rules():
    rows = sample(1)
    dti, strain, score = rulegen.evaluate(rulegen.parse(CARD), rows).values
    ratios = (rows.debt / rows.income)[rows.income > 0]
    assert (dti.missing, dti.low, dti.high) == ((rows.income == 0).sum(), 0, ratios.max())
    assert strain.rules[1].rows == ((ratios > 0.5) & (ratios <= 1)).sum()
    arrears = score.rules[0]
    assert (arrears.name, arrears.outcome) == ("score.arrears", "-31")
    assert arrears.risk == (rows.y[rows.late >= 2] == "bad").mean()


def test_computed_outcomes_are_scored_row_by_row():
    rows = sample(1)
    found = rulegen.evaluate(counted(CHAINED), rows)
    assert found.accuracy == (rulegen.predict(rulegen.parse(CHAINED), rows) == rows.y).mean()
    assert (found.unanswered, found.auc) == (rows.late.isna().sum(), None)
    found, known = rulegen.evaluate(counted(RATIO), rows), rows[rows.income > 0]
    assert found.unanswered == len(rows) - len(known)
    assert found.r2 == pytest.approx(metrics.r2_score(known.amount, known.debt / known.income))


def test_groups_of_a_number_are_bands_with_ratios():
    rules, rows = counted(CARD), sample(1)
    assert [each.group for each in rulegen.evaluate(rules, rows, by="age").groups] == [
        *("under 30", "30 to under 40", "40 to under 50", "50 to under 70", "70 or more")
    ]
    assert len(rulegen.evaluate(rules, rows, by="age", bands="none").groups) == 62
    young, old = rulegen.evaluate(rules, rows, by="age", bands="62").groups
    assert (young.rows, old.group) == ((rows.age < 62).sum(), "62 or more")
    clerks, others = (each.outcomes[2] for each in rulegen.evaluate(rules, rows, by="job").groups)
    assert (clerks.ratio, others.ratio) == (1, others.rate / clerks.rate)
    assert others.rate_interval[0] < others.rate < others.rate_interval[1]
    with pytest.raises(OptionError, match="bands needs numbers"):
        rulegen.evaluate(rules, rows, by="job", bands="3")


@pytest.mark.parametrize("declared", ['("clerk", "partime")', '("clerk", "partime", ...)', ""])
def test_a_renamed_category_is_named(declared):
    rules = counted(TIERS.replace('("clerk", "partime")', declared))
    rows = sample(1).replace({"job": {"partime": "part-time"}})
    found = rulegen.evaluate(rules, rows)
    late, job = found.inputs
    assert late.missing_rate == rows.late.isna().mean()
    assert job.new_values == {"part-time": (rows.job == "part-time").sum()}
    assert (job.absent_values, found.drift.inputs) == (("partime",), ("job",))
    assert '"part-time"; no row has "partime"' in str(found)


def test_the_gate_fails_on_drift_alone(run, tmp_path):
    def status(rows, *more, rules=None):
        rulegen.save(rules or counted(CARD), tmp_path / "m.rules")
        rows.to_csv(tmp_path / "t.csv", index=False)
        files = (tmp_path / "m.rules", tmp_path / "t.csv")
        return run("evaluate", *files, "--fail-on-drift", *more).exit_code

    rows = sample(1)
    assert status(rows) == status(rows, "--unlabelled") == 0
    assert status(rows.assign(late=rows.late + 1), "--unlabelled") == 1
    assert status(rows.assign(debt=None), "--unlabelled") == 1
    assert status(rows.assign(y=rows.y.to_numpy()[::-1])) == 1
    assert status(rows, rules=rulegen.parse(CARD)) == 2


@pytest.mark.parametrize("size", [30, 300, 3000])
def test_fresh_samples_raise_no_alarm(size):
    rules = counted(TIERS)
    assert not any(rulegen.evaluate(rules, sample(n, size)).drift.is_material for n in range(1, 21))


def test_cross_validation_ranks_by_a_scorecards_scores():
    rows = sample(size=900).drop(columns=["age", "amount"])
    found = rulegen.cross_validate(rows, "y", cv=2, style="points", positive="bad")
    assert found.mean["auc"] > 0.65 and 0 < found.mean["log_loss"] < 0.55
    assert all(len(fold.bands) > 2 for fold in found.folds)


def test_predict_warns_of_new_values_and_gaps(run, tmp_path, caplog):
    rules, rows = counted(CARD), sample(1, 200)
    rulegen.predict(rules, rows)
    assert not caplog.text
    rows = rows.replace({"job": {"partime": "part-time"}}).assign(debt=np.nan)
    rulegen.predict(rules, rows)
    said = caplog.messages
    assert "debt is missing in 100.0%" in said[0] and '"part-time"; no row has "partime"' in said[1]
    rulegen.save(rules, tmp_path / "m.rules")
    rows.to_csv(tmp_path / "t.csv", index=False)
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        rows.to_sql("loans", connection, index=False)
    for data in ([tmp_path / "t.csv"], [tmp_path / "t.db", "--table", "loans"]):
        printed = run("predict", tmp_path / "m.rules", *data).stderr
        assert all(each in printed for each in said)


def test_a_diff_says_what_became_of_the_rows_that_change():
    old, new = counted(CARD), counted(CARD.replace("score < 560", "score < 570"))
    rows = sample(1)
    rows.loc[:99, "y"] = None
    moved = rows[rulegen.predict(old, rows) != rulegen.predict(new, rows)]
    impact = measure(old, new, rows, FileOptions(), None)
    [flow] = impact.flows
    assert (flow.old, flow.new, flow.rows) == ("refer", "decline", len(moved))
    assert flow.actual == moved.y.value_counts().to_dict()
    declined = impact.totals[0]
    assert declined.new_hits - declined.old_hits == flow.actual["bad"]
    assert f"(+{flow.actual['bad']})" in str(impact) and 'really "bad"' in str(impact)
