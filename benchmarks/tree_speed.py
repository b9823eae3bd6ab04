"""Time one tree of 255 leaves, from a pandas frame, beside LightGBM and scikit-learn.

    python benchmarks/tree_speed.py TABLE.parquet ...

Each table has inputs, `target`, and `fold` from 0 to 4; fold 0 is the test set.
"""

import argparse
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import rulegen

LEAVES = 255
REPEATS = 5


def with_rulegen(frame):
    study = rulegen.tree(frame, "target", max_leaves=LEAVES, cut_penalty=0, set_penalty=0)
    assert study.tree.n_leaves == LEAVES
    return study.predict


def with_lightgbm(frame):
    """One tree in all: with many classes it tells the commonest from the rest."""
    is_commonest = frame.target == frame.target.mode()[0]
    settings = {"objective": "binary", "num_leaves": LEAVES, "learning_rate": 1, "verbose": -1}
    data = lightgbm.Dataset(frame.drop(columns="target"), is_commonest)
    booster = lightgbm.train(settings, data, num_boost_round=1)
    classes = frame.target.value_counts().index.to_numpy()
    if len(classes) == 2:
        return lambda test: classes[(booster.predict(test.drop(columns="target")) < 0.5) * 1]


def with_scikit_learn(frame):
    def coded(part):
        inputs = part.drop(columns="target")
        return inputs.apply(lambda each: each.cat.codes if each.dtype == "category" else each)

    model = DecisionTreeClassifier(max_leaf_nodes=LEAVES, random_state=0)
    model.fit(coded(frame), frame.target.cat.codes)
    return lambda test: frame.target.cat.categories[model.predict(coded(test))]


def measure(learn, training, test, repeats):
    """The least seconds on the clock and of the processors, and the accuracy."""
    times = []
    for _ in range(repeats):
        start = np.array([time.perf_counter(), time.process_time()])
        predict = learn(training)
        times.append([time.perf_counter(), time.process_time()] - start)
    right = np.asarray(predict(test)) == test.target.to_numpy() if predict else np.nan
    return *np.min(times, axis=0), np.mean(right)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=Path, nargs="+")
    print(f"{'table':10}{'learner':14}{'seconds':>9}{'CPU':>9}{'accuracy':>10}{'ratio':>8}")
    for path in parser.parse_args().tables:
        frame = pd.read_parquet(path)
        text = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
        frame = frame.astype(dict.fromkeys(text, "category"))
        is_test = frame.pop("fold") == 0
        parts = frame[~is_test], frame[is_test]
        results = {
            "rulegen": measure(with_rulegen, *parts, REPEATS),
            "LightGBM": measure(with_lightgbm, *parts, REPEATS),
            "scikit-learn": measure(with_scikit_learn, *parts, 1),
        }
        for name, (seconds, processor, accuracy) in results.items():
            ratio = seconds / results["rulegen"][0]
            print(
                f"{path.stem:10}{name:14}{seconds:9.3f}{processor:9.3f}{accuracy:10.4f}{ratio:8.2f}"
            )


if __name__ == "__main__":
    main()
