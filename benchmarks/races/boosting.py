"""Regression lists and scorecards beside LightGBM's 100 trees and other ensembles."""

from functools import partial

import made_up
import numpy as np
import pyarrow.compute as pc
import tables
from measuring import Cost, call_within, calls

import rulegen
from races import Line, as_array, c50, resampled, with_categories

TREES = 100
LIST_ROWS, SCORECARD_ROWS = 45_000, 400_000
TIMES_AS_FAST = 20
ADDITIVE_TABLES = ("loans", "flights", "flights' delay")


def regression(setting):
    """Cubist takes minutes on the surface."""
    rows = _with_test_rows(setting.rows(LIST_ROWS))
    found = {
        "surface": made_up.mixed_surface(rows),
        "flights' delay": _of_size(tables.with_target(setting.large["flights"], "dep_delay"), rows),
    }
    for name, table in found.items():
        line = _beside_lightgbm(f"regression list, {name}", table, most=3)
        yield line
        if c50.is_installed(setting.rscript, "Cubist"):
            peer = {key: each.item() for key, each in c50.measure(setting, [table], 1).items()}
            remarks = f"its R² {peer['score']:.4f}, {peer['conditions']:.0f} conditions"
            yield Line(line.work, line.ours, "Cubist, fit call", Cost(peer["call"]), 0.5, remarks)


def points(setting):
    for name, table in _for_scorecards(setting):
        yield _beside_lightgbm(f"scorecard, {name}", table, most=0.5, style="points")


def additive(setting):
    """A peer is stopped once it has taken so long that the target is met."""
    for name, table in _for_scorecards(setting):
        if name not in ADDITIVE_TABLES:
            continue
        training = with_categories(tables.split(table)[0])
        (ours,) = calls([partial(rulegen.learn, training, "target", style="points")], repeats=3)
        work = f"scorecard, {name}, {len(training):,} rows"
        for peer, prepare in (("RuleFit", _rulefit), ("EBM", _ebm)):
            cost = call_within(TIMES_AS_FAST * ours.seconds, partial(prepare, training))
            remarks = "" if cost.result else "the peer was stopped unfinished"
            yield Line(work, ours, peer, cost, 1 / TIMES_AS_FAST, remarks)


def _rulefit(frame):
    """Without its search for a penalty, and with categories as codes, which favours it."""
    from imodels import RuleFitClassifier, RuleFitRegressor

    learner = RuleFitClassifier if _has_classes(frame) else RuleFitRegressor
    model = learner(max_rules=30, include_linear=False, cv=False, random_state=0)
    return partial(model.fit, np.nan_to_num(as_array(frame)), _targets(frame).to_numpy() * 1)


def _ebm(frame):
    """Without pairs and with a bag for each core, which is far quicker than by default."""
    from interpret import glassbox
    from joblib import parallel_config

    parallel_config(backend="threading")  # So that stopping one process stops all its work.
    kind = "Classifier" if _has_classes(frame) else "Regressor"
    model = getattr(glassbox, f"ExplainableBoosting{kind}")(
        interactions=0, outer_bags=2, max_rounds=1500, learning_rate=0.04, n_jobs=2
    )
    return partial(model.fit, frame.drop(columns="target"), _targets(frame) * 1)


def _for_scorecards(setting):
    """Two classes, and then numbers. A real table is as large as it is: copies would flatter."""
    rows, flights = _with_test_rows(setting.rows(SCORECARD_ROWS)), setting.large["flights"]
    yield "loans", tables.loans(rows)
    yield "flights", flights
    surface = made_up.mixed_surface(rows)
    is_high = pc.greater(surface["target"], pc.quantile(surface["target"], 0.9)[0])
    labels = pc.if_else(is_high, "high", "low")
    yield "surface's top tenth", surface.set_column(surface.num_columns - 2, "target", labels)
    yield "surface", surface
    yield "flights' delay", tables.with_target(flights, "dep_delay")


def _with_test_rows(training_rows):
    return training_rows * tables.FOLDS // (tables.FOLDS - 1)


def _of_size(table, rows):
    return resampled(table, min(rows, len(table)))


def _beside_lightgbm(work, table, most, **options):
    """Both learn from the same frame, on all cores."""
    training, test = map(with_categories, tables.split(table))
    learn = partial(rulegen.learn, training, "target", **options)
    ours, peer = calls([learn, partial(_lightgbm, training)], repeats=3)
    theirs = peer.result.predict(test.drop(columns="target"))
    measure, peer_score = _score(test, theirs)
    _, score = _score(test, _answers(ours.result, test))
    remarks = f"{measure} {score:.4f} / {peer_score:.4f}, {ours.result.size} conditions"
    work = f"{work}, {len(training):,} rows"
    return Line(work, ours, f"LightGBM, {TREES} trees", peer, most, remarks)


def _lightgbm(frame):
    import lightgbm

    settings = {"objective": "binary" if _has_classes(frame) else "regression", "verbose": -1}
    data = lightgbm.Dataset(frame.drop(columns="target"), _targets(frame))
    return lightgbm.train(settings, data, num_boost_round=TREES)


def _has_classes(frame):
    return frame.target.dtype == "category"


def _targets(frame):
    """The numbers, or whether each row is of the first class in order of name."""
    return frame.target == min(frame.target.cat.categories) if _has_classes(frame) else frame.target


def _answers(rules, test):
    if not _has_classes(test):
        return np.asarray(rulegen.predict(rules, test), float)
    first = rules.classes.index(min(rules.classes))
    return np.asarray(rulegen.predict_proba(rules, test))[:, first]


def _score(test, answers):
    from sklearn.metrics import r2_score, roc_auc_score

    measure, score = ("AUC", roc_auc_score) if _has_classes(test) else ("R²", r2_score)
    return measure, score(_targets(test), answers)
