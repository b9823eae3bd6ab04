"""Score and size of the learned rules on fixed folds, beside the peers'; print a Markdown table.

    python benchmarks/accuracy.py DATA_FOLDER [--only NAME ...] [--each]

DATA_FOLDER holds the folders `classification` and `regression` of Parquet tables, and `peers.csv`
with the columns task, dataset, peer, score and conditions. The risk line runs its peer itself.
"""

import argparse
import csv
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import tables
from measuring import print_row
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import rulegen
from rulegen.model import Member


def actual(table):
    return table["target"].to_numpy()


def accuracy(rules, test):
    return accuracy_score(actual(test), rulegen.predict(rules, test))


def r_squared(rules, test):
    return r2_score(actual(test), rulegen.predict(rules, test))


def auc(rules, test):
    return roc_auc_score(actual(test) == rules.classes[0], rulegen.predict_proba(rules, test)[:, 0])


@dataclass(frozen=True)
class Setting:
    title: str
    task: str
    score: Callable
    peer: str | None
    options: dict = field(default_factory=dict)


SETTINGS = {
    "default": Setting("Classes, accuracy", "classification", accuracy, "c5.0-rules"),
    "accuracy": Setting(
        "`--prefer accuracy`", "classification", accuracy, "c5.0-rules", {"prefer": "accuracy"}
    ),
    "risk": Setting(
        "`--objective risk`, AUC", "classification", auc, "cart-tuned", {"objective": "risk"}
    ),
    "regression": Setting("Regression, R squared", "regression", r_squared, "cart-tuned"),
    "linear": Setting("`--linear`, R squared", "regression", r_squared, "cubist", {"linear": True}),
    "loans": Setting("Loans, 100,000 rows", "classification", accuracy, None),
}
TITLES = (
    "Setting",
    "Score",
    "Size",
    "Values per set",
    "Peer",
    "Its score",
    "Its size",
    "Worst gap",
)


def tables_for(name, data):
    if name == "loans":
        return {"loans": tables.loans(100_000)}
    found = dict(tables.suite(data / SETTINGS[name].task))
    if name == "risk":
        return {key: t for key, t in found.items() if len(pc.unique(t["target"])) == 2}
    return found


def ours(setting, table):
    """The mean score and size over the folds, and the number of values in each set test."""
    figures, set_sizes = [], []
    for training, test in tables.folds(table):
        rules = rulegen.learn(training, "target", task=setting.task, **setting.options)
        figures.append((setting.score(rules, test), rules.size))
        tests = (each for rule in rules.rules for each in rule.conditions)
        set_sizes += [len(each.values) for each in tests if isinstance(each, Member)]
    return np.mean(figures, axis=0), set_sizes


def cart_for_auc(table):
    """One-hot CART whose pruning is tuned for AUC: its AUC, and its size with bounds merged."""
    frame = table.to_pandas()
    inputs = pd.get_dummies(frame.drop(columns=["target", "fold"]), dtype=float).to_numpy()
    labels, figures = (frame.target == frame.target[0]).to_numpy(), []
    for fold in range(tables.FOLDS):
        held_out = (frame.fold == fold).to_numpy()
        search = GridSearchCV(
            DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
            {"ccp_alpha": np.geomspace(3e-2, 0.5 / (~held_out).sum(), 7)},
            scoring="roc_auc",
            cv=StratifiedKFold(3, shuffle=True, random_state=0),
        ).fit(inputs[~held_out], labels[~held_out])
        figures.append(
            (search.score(inputs[held_out], labels[held_out]), size(search.best_estimator_.tree_))
        )
    return np.mean(figures, axis=0)


def size(tree, node=0, bounds=frozenset()):
    if tree.children_left[node] < 0:
        return len(bounds)
    sides = enumerate((tree.children_left[node], tree.children_right[node]))
    return sum(size(tree, child, bounds | {(tree.feature[node], side)}) for side, child in sides)


def recorded(data, setting):
    with open(data / "peers.csv", encoding="utf-8", newline="") as file:
        return {
            row["dataset"]: (float(row["score"]), float(row["conditions"]))
            for row in csv.DictReader(file)
            if (row["task"], row["peer"]) == (setting.task, setting.peer)
        }


def summary(figures):
    """The mean score, and the geometric mean of the sizes."""
    scores, sizes = np.array(list(figures.values())).T
    return f"{scores.mean():.4f}", f"{np.exp(np.log(np.maximum(sizes, 1)).mean()):.1f}"


def print_line(title, found, set_sizes, peer, theirs):
    beside = ["", "", "", ""]
    if peer:
        gap, name = min((found[name][0] - theirs[name][0], name) for name in found)
        beside = [peer, *summary({name: theirs[name] for name in found}), f"{gap:+.3f} ({name})"]
    print_row(title, *summary(found), f"{np.mean(set_sizes):.2f}" if set_sizes else "", *beside)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--each", action="store_true", help="print a line for each table too")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print_row(*TITLES)
    print("|---" * len(TITLES) + "|")
    for name in arguments.only:
        setting, found, all_sets = SETTINGS[name], {}, []
        theirs = recorded(arguments.data, setting)
        for key, table in tables_for(name, arguments.data).items():
            found[key], set_sizes = ours(setting, table)
            all_sets += set_sizes
            if name == "risk":
                theirs[key] = cart_for_auc(table)
            if arguments.each:
                print_line(key, {key: found[key]}, set_sizes, setting.peer, theirs)
        print_line(setting.title, found, all_sets, setting.peer, theirs)


if __name__ == "__main__":
    main()
