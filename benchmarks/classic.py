"""Check the classic methods on a suite of tables, and print Markdown tables.

    python benchmarks/classic.py FOLDER [--only j48 splits pruners] [--weka JAR]

`j48` sets the c4.5 preset beside Weka's J48, `splits` the cart preset beside scikit-learn, and
`pruners` scores the rules of each preset and classic pruner. FOLDER holds the Parquet tables.
"""

import argparse
import logging
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import tables
from measuring import print_heading, print_row
from sklearn.tree import DecisionTreeClassifier

import rulegen
from rulegen.data.reader import read_examples
from rulegen.options.data import ReadOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.learner import learn_tree
from rulegen.trees.tree import Router

QUICK_JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
METHODS = [{"preset": name} for name in ("id3", "c4.5", "cart")]
METHODS += [{"pruner": name} for name in ("none", "classic", "pessimistic")]
METHODS += [{"preset": "c4.5", "pruner": "pessimistic"}]


def as_typed(table):
    """The examples with every column, each as the file types it."""
    inputs = table.drop_columns(["target", "fold"]).schema
    text = [each.name for each in inputs if not pa.types.is_floating(each.type)]
    options = ReadOptions(categorical=text, include=inputs.names)
    return read_examples(table.drop_columns("fold"), "target", options)


def write_arff(examples, path):
    """Plain names and codes, which Weka cannot misread."""

    def listed(values):
        return f"{{{','.join(map(str, range(len(values))))}}}"

    header, cells = ["@relation table"], []
    for number, column in enumerate(examples.table.columns.values()):
        kind = "numeric" if column.ordered else listed(column.categories)
        header.append(f"@attribute x{number} {kind}")
        cells.append(np.where(column.missing(), "?", column.values.astype(str)))
    header.append(f"@attribute y {listed(examples.target.classes)}")
    rows = map(",".join, zip(*cells, examples.target.values.astype(str), strict=True))
    path.write_text("\n".join([*header, "@data", *rows]))


def j48(training, test, jar):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "training.arff"), Path(folder, "test.arff")
        write_arff(training, files[0])
        write_arff(test, files[1])
        weka = ["-cp", jar, "weka.classifiers.trees.J48", "-v", "-t", files[0], "-T", files[1]]
        report = subprocess.check_output([*QUICK_JAVA, *weka], text=True)
    right = re.findall(r"Correctly Classified Instances +(\d+)", report)[-1]
    return int(right) / test.n_rows, int(re.search(r"Number of Leaves\s*:\s*(\d+)", report)[1])


def c45(training, test):
    tree = learn_tree(training, TreeOptions(preset="c4.5"))
    return np.mean(tree.predict_proba(test.table).argmax(1) == test.target.values), tree.n_leaves


def against_j48(given):
    print_heading("Table", "c4.5", "Leaves", "J48", "Leaves")
    figures = []
    for name, table in tables.suite(given.folder):
        examples, folds, results = as_typed(table), table["fold"].to_numpy(), []
        for fold in range(tables.FOLDS):
            parts = [examples.take(np.flatnonzero(mask)) for mask in (folds != fold, folds == fold)]
            results.append([c45(*parts), j48(*parts, given.weka)])
        figures.append(np.mean(results, axis=0))
        print_scores(name, *figures[-1])
    print_scores("all", *map(overall, np.swapaxes(figures, 0, 1)))


def against_scikit_learn(given):
    """At each test of our full tree, ask scikit-learn for its split of the same rows."""
    print_heading("Table", "Same split", "Another, tied", "Ours better", "Ours worse")
    totals = np.zeros(4, int)
    for name, table in tables.suite(given.folder):
        examples, counts = as_typed(table), np.zeros(4, int)
        columns = examples.table.columns.values()
        if not all(column.ordered and not column.missing().any() for column in columns):
            continue
        tree = learn_tree(examples, TreeOptions(preset="cart", tree_pruning="none"))
        inputs = np.column_stack([column.values for column in columns])
        router = Router(tree, examples.table)
        for visit, _ in router.descend():
            if onward := router.step(visit)[0]:
                rows, labels = inputs[visit.rows], examples.target.values[visit.rows]
                stump = DecisionTreeClassifier(max_depth=1, random_state=0).fit(rows, labels)
                ours = np.isin(visit.rows, onward[0].rows)
                counts[verdict(ours, stump.apply(rows) == 1, labels)] += 1
        totals += counts
        print_row(name, *map(str, counts))
    print_row("all", *map(str, totals))


def verdict(ours, theirs, labels):
    if (ours == theirs).all():
        return 0
    purities = [
        sum((np.bincount(labels[side]) ** 2).sum() / max(side.sum(), 1) for side in (mask, ~mask))
        for mask in (ours, theirs)
    ]
    return 1 if np.isclose(*purities, rtol=1e-10) else 2 if purities[0] > purities[1] else 3


def pruners(given):
    print_heading("Options", "Accuracy", "Conditions")
    for options in METHODS:
        figures = [
            np.mean([learned(*parts, options) for parts in tables.folds(table)], axis=0)
            for _, table in tables.suite(given.folder)
        ]
        print_scores(" ".join(f"--{k} {v}" for k, v in options.items()), overall(figures))


def learned(training, test, options):
    rules = rulegen.learn(training, "target", **options)
    return np.mean(rulegen.predict(rules, test) == test["target"].to_numpy()), rules.size


def overall(figures):
    """The mean of the tables' accuracies, and the geometric mean of their sizes."""
    accuracies, sizes = np.transpose(figures)
    return accuracies.mean(), np.exp(np.log(np.maximum(sizes, 1)).mean())


def print_scores(name, *pairs):
    print_row(name, *(cell for right, size in pairs for cell in (f"{right:.4f}", f"{size:.1f}")))


def main():
    parts = {"j48": against_j48, "splits": against_scikit_learn, "pruners": pruners}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--weka", default="/usr/share/java/weka.jar", metavar="JAR")
    given = parser.parse_args()
    logging.getLogger("rulegen").setLevel(logging.ERROR)
    for name in given.only:
        parts[name](given)
        print()


if __name__ == "__main__":
    main()
