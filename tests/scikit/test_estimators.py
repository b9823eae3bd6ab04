import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import rulegen
from rulegen.sklearn import RuleClassifier, RuleRegressor


@parametrize_with_checks([RuleClassifier(), RuleRegressor()])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("RuleClassifier", RuleClassifier())


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "noise": random.random(300),
            "home": random.choice(np.array(["own", "rent", None]), 300),
            "debt": np.where(random.random(300) < 0.1, np.nan, random.random(300)),
        }
    )
    risky = (X.home == "rent") & ~(X.debt < 0.4)
    return X, pd.Series(np.where(risky, "bad", "good"), name="risk")


def test_a_frame_with_text_and_gaps_gives_the_rules_of_learn(loans):
    X, y = loans
    model = RuleClassifier().fit(X, y)
    assert model.rules_.all_rules == rulegen.learn(X.assign(risk=y), target="risk").all_rules
    assert (model.rules_.target, list(model.feature_names_in_)) == ("risk", list(X))
    assert model.score(pl.from_pandas(X), y) == 1
    assert np.array_equal(model.predict_proba(X), rulegen.predict_proba(model.rules_, X))
    assert model.feature_importances_[0] == 0
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert pickle.loads(pickle.dumps(model)).rules_ == model.rules_


def test_grid_search_over_a_pipeline(loans):
    pipeline = make_pipeline(FunctionTransformer(), RuleClassifier())
    search = GridSearchCV(pipeline, {"ruleclassifier__max_rules": [0, 3]}, cv=2).fit(*loans)
    assert search.best_params_ == {"ruleclassifier__max_rules": 3}


@pytest.mark.parametrize("heavy", [9, 9.5])
def test_weights_decide_a_conflict(heavy):
    X, y = np.zeros((12, 1)), [1.0] * 9 + [2.0] * 3
    model = RuleClassifier().fit(X, y, sample_weight=[1] * 9 + [heavy] * 3)
    assert repr(model.predict(X[:1]).tolist()) == "[2.0]"


def test_options_reach_the_learner():
    X = np.random.default_rng(0).random((200, 2))
    model = clone(RuleRegressor(linear=True)).fit(X, 3 * X[:, 1] + 1)
    assert model.predict([[0, 0.5]]) == pytest.approx([2.5], abs=0.05)
    with pytest.raises(rulegen.RulegenError, match="did you mean 'max_rules'"):
        RuleRegressor(max_rule=1)


def test_no_row_is_dropped_for_a_blank_label():
    with pytest.raises(ValueError, match="blank or missing in 1 of its rows"):
        RuleClassifier().fit([[1], [2], [3]], ["a", "", "b"])
