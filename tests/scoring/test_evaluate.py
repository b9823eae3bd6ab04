import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import rulegen
from rulegen.api.cross_validate import cross_validate
from rulegen.data.reader import read_labelled
from rulegen.errors import OptionError
from rulegen.scoring.counts import recount
from rulegen.scoring.metrics import mean_interval, share_interval

CLASSIFIER = """PREDICT y INPUT x NUMBER
R1: IF x > 1 THEN "high"  R2: IF x > 0.5 THEN "mid"  R3: IF x < -0.5 THEN "low"  ELSE "mid" """
REGRESSOR = "PREDICT z NUMBER INPUT x NUMBER R1: IF x > 0 THEN 1000000000 + 2 * x ELSE 999999999"


def sample(seed=0, shift=0.0, noise=0.5):
    random = np.random.default_rng(seed)
    x = random.normal(shift, 1, 2000)
    noisy = x + random.normal(0, noise, 2000)
    y = np.array(["low", "mid", "high"])[np.digitize(noisy, [-0.5, 1])]
    return pd.DataFrame(
        {"x": x, "y": y, "z": 1e9 + 2 * noisy, "g": random.choice([10, 9, np.nan], 2000)}
    )


def counted(text):
    rules = rulegen.parse(text, "dsl")
    return recount(rules, read_labelled(sample(), rules))


def test_classification_agrees_with_scikit_learn():
    rules, rows = counted(CLASSIFIER), sample(1)
    found, given, labels = (
        rulegen.evaluate(rules, rows),
        rulegen.predict(rules, rows),
        list(rules.classes),
    )
    assert found.accuracy == metrics.accuracy_score(rows.y, given)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(rows.y, given))
    assert np.array_equal(found.confusion, metrics.confusion_matrix(rows.y, given, labels=labels))
    expected = metrics.precision_recall_fscore_support(rows.y, given, labels=labels, average=None)
    assert np.allclose(
        [(c.precision, c.recall, c.f1, c.rows) for c in found.classes], np.transpose(expected)
    )
    for each, shares in zip(found.classes, rulegen.predict_proba(rules, rows).T, strict=True):
        assert each.auc == pytest.approx(metrics.roc_auc_score(rows.y == each.label, shares))
    is_high = rows.y == "high"
    assert found.rules[0].lift == pytest.approx(is_high[rows.x > 1].mean() / is_high.mean())


def test_regression_agrees_with_scikit_learn():
    rules, rows = counted(REGRESSOR), sample(1)
    found, given = rulegen.evaluate(rules, rows), rulegen.predict(rules, rows)
    assert found.r2 == pytest.approx(metrics.r2_score(rows.z, given))
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(rows.z, given))
    assert found.mae == pytest.approx(metrics.mean_absolute_error(rows.z, given))
    assert found.bias == pytest.approx((given - rows.z).mean(), abs=1e-4)


@pytest.mark.parametrize("rows", [2, 3, 4, 10, 1000])
def test_intervals_agree_with_scipy(rows):
    assert share_interval(1, rows) == pytest.approx(
        tuple(stats.binomtest(1, rows).proportion_ci(method="wilson"))
    )
    reach = mean_interval(0.0, rows * (rows - 1), rows)[1]
    assert reach == pytest.approx(stats.t.ppf(0.975, rows - 1), rel=0.003)


def test_counts_equal_those_in_the_file():
    rules = counted(CLASSIFIER)
    found = rulegen.evaluate(rules, sample())
    assert [each.counts for each in found.rules] == [r.evidence.counts for r in rules.all_rules]
    assert (found.drift.psi, found.drift.shifts) == (0, ())


@pytest.mark.parametrize("text", [CLASSIFIER, REGRESSOR])
def test_a_group_has_the_figures_of_its_rows(text):
    rules, rows = counted(text), sample(1)
    groups = rulegen.evaluate(rules, rows, by="g").groups
    assert [each.group for each in groups] == ["9", "10", None]
    alone = rulegen.evaluate(rules, rows[rows.g == 10])
    for name in ("rows", "accuracy", "auc", "r2", "mae"):
        assert getattr(groups[1], name) == pytest.approx(getattr(alone, name))
    rates = rulegen.evaluate(rules, rows[["x", "g"]], by="g", unlabelled=True).groups[1]
    assert [each.rate for each in rates.classes] == [each.rate for each in alone.classes]
    assert (rates.accuracy, rates.r2) == (None, None)


def test_drift_is_found_only_where_there_is_some():
    def shifts(text, **change):
        found = rulegen.evaluate(counted(text), sample(1, **change)).drift.shifts
        return {(each.rule, each.figure) for each in found}

    assert shifts(CLASSIFIER) == shifts(REGRESSOR) == set()
    assert ("R1", "coverage") in shifts(CLASSIFIER, shift=0.5)
    assert {figure for _, figure in shifts(CLASSIFIER, noise=2)} == {"precision"}
    assert ("R1", "mean") in shifts(REGRESSOR, shift=1)


def test_cost_null_and_unknown_classes():
    rules = rulegen.parse(
        "PREDICT y INPUT x NUMBER R1: IF x > 1 THEN 7 R2: IF x > 0 THEN 2 ELSE NULL", "dsl"
    )
    rows = {"x": [2, 2, 1, 1, 0, 0], "truth": [7, 2, 7, 9, 7, None]}
    found = rulegen.evaluate(rules, rows, target="truth", cost_matrix={7: {2: 10}})
    assert (found.rows, found.left_out, found.unanswered, found.labels) == (5, 1, 1, (7, 2, 9))
    assert (found.accuracy, found.cost, found.auc, found.drift) == (0.2, 13 / 5, None, None)
    with pytest.raises(OptionError, match="'8', which is not a class"):
        rulegen.evaluate(rules, rows, target="truth", cost_matrix={8: {2: 10}})


@pytest.mark.parametrize(
    ("text", "name", "title"),
    [(CLASSIFIER, "accuracy", "accuracy"), (REGRESSOR, "r2", "R squared")],
)
def test_the_command_prints_text_and_json(run, tmp_path, text, name, title):
    rulegen.save(counted(text), tmp_path / "m.rules")
    sample(1).to_csv(tmp_path / "t.csv", index=False)
    arguments = ["evaluate", tmp_path / "m.rules", tmp_path / "t.csv", "--by", "g"]
    expected = getattr(rulegen.evaluate(counted(text), sample(1)), name)
    assert json.loads(run(*arguments, "--json").stdout)[name] == pytest.approx(expected)
    printed = run(*arguments).stdout
    assert all(part in printed for part in (title, "95% interval", "(missing)", "PSI"))
    assert title not in run(*arguments, "--unlabelled").stdout


def test_cross_validation_scores_rows_that_were_not_learned_from():
    random = np.random.default_rng(0)
    customer = np.arange(300) // 5
    x, y = random.random(60)[customer], random.choice(["a", "b"], 60)[customer]
    table = {"customer": customer, "x": x + random.random(300) * 1e-6, "y": y}
    options = {"cv": 3, "pruner": "none", "preset": "cart", "tree_pruning": "none"}
    leaky = cross_validate(table, "y", ignore=["customer"], **options)
    honest = cross_validate(table, "y", group="customer", **options)
    assert sum(fold.rows for fold in honest.folds) == 300
    assert leaky.mean["accuracy"] > 0.85 > 0.7 > honest.mean["accuracy"]


def test_the_command_cross_validates_a_configuration(run, tmp_path):
    sample()[:300].to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "run.yaml").write_text("target: y\nignore: [z]\nmax_rules: 1\n")
    arguments = ["evaluate", tmp_path / "t.csv", "--config", tmp_path / "run.yaml"]
    found = json.loads(run(*arguments, "--cross-validate", 3, "--json").stdout)
    assert (len(found["folds"]), found["mean"]["rules"]) == (3, 1)
    assert f"{found['mean']['accuracy']:.1%}" in run(*arguments, "--cross-validate", 3).stdout
    assert "needs --cross-validate" in run(*arguments).stderr
