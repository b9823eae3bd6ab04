"""Learning rules beside C5.0, and one tree beside LightGBM and scikit-learn."""

from functools import partial

import numpy as np
import tables
from measuring import Cost, call, calls

import rulegen
from races import Line, accuracy, as_array, c50, with_categories

LEAVES = 255


def learn(setting):
    theirs = _c50(setting, list(setting.large.values()), folds=1)
    for at, (name, table) in enumerate(setting.large.items()):
        training, test = tables.split(table)
        (ours,) = calls([partial(rulegen.learn, training.to_pandas(), "target")], repeats=3)
        right, size = accuracy(rulegen.predict(ours.result, test), test), ours.result.size
        work = f"`learn`, {name}, {len(training):,} rows"
        if theirs is None:
            yield Line(work, ours, remarks=f"accuracy {right:.4f}, {size} conditions")
            continue
        peer = {figure: values[at, 0] for figure, values in theirs.items()}
        holds = right >= peer["score"] - 0.001 and size <= peer["conditions"] / 2
        remarks = _quality(right, size, peer["score"], peer["conditions"])
        yield Line(work, ours, "C5.0, own clock", Cost(peer["reported"]), 0.05, remarks, holds)


def suite(setting):
    """Every fold of every table. Times are for one pass over the suite: the mean of the folds."""
    found = [table for _, table in tables.suite(setting.data / "classification")]
    folds = max(1, round(tables.FOLDS * min(setting.scale, 1)))
    _learned(found[0], 0)  # Loads the compiled code.
    results = np.array([[_learned(table, fold) for fold in range(folds)] for table in found])
    seconds, megabytes, right, sizes = results.transpose(2, 0, 1)
    ours = Cost(seconds.sum() / folds, megabytes.max())
    work = f"`learn`, {len(found)} tables in all"
    if (theirs := _c50(setting, found, folds)) is None:
        yield Line(work, ours, remarks=f"accuracy {right.mean():.4f}, size {_typical(sizes):.1f}")
        return
    remarks = _quality(
        right.mean(), _typical(sizes), theirs["score"].mean(), _typical(theirs["conditions"])
    )
    yield Line(work, ours, "C5.0, fit call", Cost(theirs["call"].sum() / folds), 0.5, remarks)
    own = Cost(theirs["reported"].sum() / folds)
    yield Line(work, ours, "C5.0, own clock", own, remarks="it rounds each fit to 0.1 s")


def _c50(setting, found, folds):
    return c50.measure(setting, found, folds) if c50.is_installed(setting.rscript) else None


def _learned(table, fold):
    training, test = tables.split(table, fold)
    cost = call(partial(rulegen.learn, training.to_pandas(), "target"))
    right = accuracy(rulegen.predict(cost.result, test), test)
    return cost.seconds, cost.megabytes, right, cost.result.size


def _typical(sizes):
    """The geometric mean over the tables of the mean over the folds."""
    return np.exp(np.log(np.maximum(sizes.mean(axis=1), 1)).mean())


def _quality(right, size, peer_right, peer_size):
    return f"accuracy {right:.4f} / {peer_right:.4f}, conditions {size:.4g} / {peer_size:.4g}"


def tree(setting):
    for name, table in setting.large.items():
        frame = with_categories(table)
        held_out = frame.pop("fold") == 0
        training, test = frame[~held_out], frame[held_out]
        ours, boosted = calls([partial(grow, training) for grow in (_tree, _lightgbm)], repeats=5)
        plain = call(partial(_scikit_learn, training))
        is_loans = name == "loans"
        for peer_name, peer, most in (
            ("LightGBM", boosted, 0.5),
            ("scikit-learn", plain, 0.1 if is_loans else None),
        ):
            scores = [accuracy(each.result(test), test) for each in (ours, peer) if each.result]
            remarks = "accuracy " + " / ".join(f"{score:.4f}" for score in scores)
            yield Line(f"tree of {LEAVES} leaves, {name}", ours, peer_name, peer, most, remarks)


def _tree(frame):
    study = rulegen.tree(frame, "target", max_leaves=LEAVES, cut_penalty=0, set_penalty=0)
    return study.tree and study.predict  # A study grows its tree when it is first asked for.


def _lightgbm(frame):
    """One tree in all: with many classes it tells the commonest from the rest, and has no score."""
    import lightgbm

    classes = frame.target.value_counts().index.to_numpy()
    settings = {"objective": "binary", "num_leaves": LEAVES, "learning_rate": 1, "verbose": -1}
    data = lightgbm.Dataset(frame.drop(columns="target"), frame.target == classes[0])
    booster = lightgbm.train(settings, data, num_boost_round=1)
    if len(classes) == 2:
        return lambda test: classes[(booster.predict(test.drop(columns="target")) < 0.5) * 1]


def _scikit_learn(frame):
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(max_leaf_nodes=LEAVES, random_state=0)
    model.fit(as_array(frame), frame.target.cat.codes)
    return lambda test: frame.target.cat.categories[model.predict(as_array(test))]
