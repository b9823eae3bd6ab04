"""Score and size of the learned rules beside the peers', and how well they read, as Markdown.

    python benchmarks/accuracy.py DATA_FOLDER [--only NAME ...] [--each]

DATA_FOLDER holds the folders `classification` and `regression` of Parquet tables, each with its
inputs, then `target`, then `fold`. Every figure is a mean over shufflings of the rows and folds.
"""

import argparse
import json
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import peers
import pyarrow.compute as pc
import tables
from measuring import print_row
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

import rulegen
from rulegen.data.reader import read_labelled
from rulegen.model import Member
from rulegen.options.data import ReadOptions
from rulegen.scoring.evaluator import rule_mask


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


PEERS = {"C5.0 rules": peers.quinlan, "Cubist": peers.quinlan, "CART": peers.cart}
SETTINGS = {
    "default": Setting("Classes, accuracy", "classification", accuracy, "C5.0 rules"),
    "accuracy": Setting(
        "`--prefer accuracy`", "classification", accuracy, "C5.0 rules", {"prefer": "accuracy"}
    ),
    "risk": Setting(
        "`--objective risk`, AUC", "classification", auc, "CART", {"objective": "risk"}
    ),
    "points": Setting("`--style points`, AUC", "classification", auc, "CART", {"style": "points"}),
    "regression": Setting("Regression, R²", "regression", r_squared, "CART"),
    "linear": Setting("`--linear`, R²", "regression", r_squared, "Cubist", {"linear": True}),
    "points-regression": Setting(
        "`--style points`, R²", "regression", r_squared, "CART", {"style": "points"}
    ),
    "loans": Setting("Loans, 100,000 rows", "classification", accuracy, None),
}


@dataclass
class Fold:
    """One fold of one shuffling of a table. Each list is learned when a measure first needs it."""

    table: object
    shuffling: int
    number: int
    setting: Setting = SETTINGS["default"]

    def learn(self, training, **options):
        return rulegen.learn(
            training, "target", task=self.setting.task, **self.setting.options, **options
        )

    @cached_property
    def rows(self):
        """The training rows and the test rows."""
        return tables.split(tables.shuffled(self.table, self.shuffling), self.number)

    @cached_property
    def rules(self):
        return self.learn(self.rows[0])

    @cached_property
    def with_noise(self):
        """The rules and the test rows when there are ten columns of noise too."""
        table = tables.with_noise(tables.shuffled(self.table, self.shuffling), self.shuffling)
        training, test = tables.split(table, self.number)
        return self.learn(training), test


# Each measure gives a count and what it is out of.


def lost_to_noise(fold):
    return accuracy(fold.rules, fold.rows[1]) - accuracy(*fold.with_noise), 1


def uses_noise(fold):
    return any(each.name.startswith("noise_") for each in fold.with_noise[0].used_inputs), 1


def seeds_agree(fold):
    training, test = fold.rows
    other = fold.learn(training, seed=1)
    return np.mean(rulegen.predict(fold.rules, test) == rulegen.predict(other, test)), 1


def false_alone(fold):
    """The share of a list's rules whose class another outnumbers among the rows that match."""
    examples = read_labelled(fold.rows[0], fold.rules, ReadOptions())
    labels, rules = actual(fold.rows[0]), fold.rules.rules
    votes = [Counter(labels[rule_mask(rule.conditions, examples.table)]) for rule in rules]
    false = sum(each[r.outcome] < max(each.values()) for r, each in zip(rules, votes, strict=True))
    return false / max(len(rules), 1), 1


def fails_check(fold):
    return bool(rulegen.check(fold.rules, fold.rows[0]).findings), 1


MEASURES = {
    "noise-loss": ("Accuracy lost when ten columns of noise are added", lost_to_noise),
    "noise-use": ("Lists that then use a noise column", uses_noise),
    "seeds": ("Predictions that two seeds agree on", seeds_agree),
    "false-alone": ("Rules that are false when read alone", false_alone),
    "check": ("Lists that fail `check` on their own table", fails_check),
}


def tables_for(name, arguments):
    if name == "loans":
        return {"loans": tables.loans(100_000)}
    return {
        key: table
        for key, table in tables.suite(arguments.data / SETTINGS[name].task)
        if len(table) <= arguments.max_rows
        and (SETTINGS[name].score is not auc or len(pc.unique(table["target"])) == 2)
    }


def folds_of(table, setting, arguments):
    for shuffling in range(arguments.shufflings):
        for number in range(arguments.folds):
            yield Fold(table, shuffling, number, setting)


def peer_figures(setting, name, table, arguments):
    """The peer's mean score and size. They are slow to get, so they are kept in a file."""
    path, figures = arguments.peers, []
    known = json.loads(path.read_text()) if path.exists() else {}
    for shuffling in range(arguments.shufflings):
        key = f"{setting.peer}/{setting.task}/{name}/{shuffling}"
        if key not in known:
            known[key] = PEERS[setting.peer](tables.shuffled(table, shuffling)).tolist()
            path.write_text(json.dumps(known, indent=1))
        figures.append(known[key])
    return np.mean(figures, axis=0)


def summary(figures):
    """The mean score, and the geometric mean of the sizes."""
    scores, sizes = np.array(list(figures.values())).T
    return f"{scores.mean():.4f}", f"{np.exp(np.log(np.maximum(sizes, 1)).mean()):.1f}"


def print_line(title, found, set_sizes, peer, theirs):
    beside = ["", "", "", ""]
    if theirs:
        gap, name = min((found[name][0] - theirs[name][0], name) for name in found)
        beside = [peer, *summary({name: theirs[name] for name in found}), f"{gap:+.3f} ({name})"]
    print_row(title, *summary(found), f"{np.mean(set_sizes):.2f}" if set_sizes else "", *beside)


def print_titles(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def print_setting(name, arguments):
    setting, found, theirs, all_sets = SETTINGS[name], {}, {}, []
    for key, table in tables_for(name, arguments).items():
        figures, set_sizes = [], []
        for fold in folds_of(table, setting, arguments):
            figures.append((setting.score(fold.rules, fold.rows[1]), fold.rules.size))
            tests = (each for rule in fold.rules.every_rule for each in rule.conditions)
            set_sizes += [len(each.values) for each in tests if isinstance(each, Member)]
        found[key] = np.mean(figures, axis=0)
        all_sets += set_sizes
        if setting.peer and arguments.peers:
            theirs[key] = peer_figures(setting, key, table, arguments)
        if arguments.each:
            print_line(key, {key: found[key]}, set_sizes, setting.peer, theirs)
    print_line(setting.title, found, all_sets, setting.peer, theirs)


def print_measures(names, arguments):
    totals = np.zeros((len(names), 2))
    for key, table in tables_for("default", arguments).items():
        folds = folds_of(table, SETTINGS["default"], arguments)
        counts = np.sum([[MEASURES[name][1](fold) for name in names] for fold in folds], axis=0)
        totals += counts
        if arguments.each:
            print_row(key, ", ".join(f"{count:.3g} of {whole:g}" for count, whole in counts))
    for name, (count, whole) in zip(names, totals, strict=True):
        print_row(MEASURES[name][0], f"{count / whole:.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = [*SETTINGS, *MEASURES]
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--each", action="store_true", help="print a line for each table too")
    parser.add_argument("--shufflings", type=int, default=3)
    parser.add_argument("--folds", type=int, default=tables.FOLDS, help="score only so many folds")
    parser.add_argument("--max-rows", type=float, default=np.inf, help="skip larger tables")
    parser.add_argument("--peers", type=Path, help="run the peers too, and keep their figures here")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if settings := [name for name in arguments.only if name in SETTINGS]:
        ours = "Setting", "Score", "Size", "Values per set"
        print_titles(*ours, "Peer", "Its score", "Its size", "Worst gap")
        for name in settings:
            print_setting(name, arguments)
    if measures := [name for name in arguments.only if name in MEASURES]:
        print_titles("Measure", "Result")
        print_measures(measures, arguments)


if __name__ == "__main__":
    main()
