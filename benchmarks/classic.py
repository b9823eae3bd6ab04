"""Compare the c4.5 preset with Weka's J48, and the cart preset with scikit-learn.

    python benchmarks/classic.py FOLDER [--weka /usr/share/java/weka.jar]

FOLDER holds Parquet tables with inputs, `target`, and `fold` from 0 to 4.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from rulegen.data.reading import read_examples
from rulegen.model import Kind
from rulegen.options.reading import ReadOptions
from rulegen.options.trees import TreeOptions
from rulegen.trees.learning import learn_tree
from rulegen.trees.tree import Router, Visit

FOLDS = 5


def read_table(path):
    """The examples, each column as the file types it, and each row's fold."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.read_table(path)
    inputs = table.drop_columns(["target", "fold"]).schema
    text = [each.name for each in inputs if not pa.types.is_floating(each.type)]
    options = ReadOptions(categorical=text, include=inputs.names)
    return read_examples(table.drop_columns("fold"), "target", options), table["fold"].to_numpy()


def write_arff(examples, path):
    """Plain names and codes, which Weka cannot misread."""
    header, cells = ["@relation table"], []
    for number, column in enumerate(examples.table.columns.values()):
        if column.ordered:
            kind, values = "numeric", column.values
        elif column.kind is Kind.CATEGORY:
            kind, values = f"{{{','.join(map(str, range(len(column.categories))))}}}", column.values
        else:
            raise ValueError(f"{column.name} is neither a number nor text")
        header.append(f"@attribute x{number} {kind}")
        cells.append(np.where(column.missing(), "?", values.astype(str)))
    header.append(f"@attribute y {{{','.join(map(str, range(len(examples.target.classes))))}}}")
    rows = map(",".join, zip(*cells, examples.target.values.astype(str), strict=True))
    path.write_text("\n".join([*header, "@data", *rows]))


def j48(training, test, jar):
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "training.arff"), Path(folder, "test.arff")
        write_arff(training, files[0])
        write_arff(test, files[1])
        command = ["java", "-cp", jar, "weka.classifiers.trees.J48", "-t", files[0], "-T", files[1]]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    right = re.findall(r"Correctly Classified Instances +(\d+)", report)[-1]
    return int(right) / test.n_rows, int(re.search(r"Number of Leaves\s*:\s*(\d+)", report)[1])


def c45(training, test):
    tree = learn_tree(training, TreeOptions(preset="c4.5"))
    return np.mean(tree.predict_proba(test.table).argmax(1) == test.target.values), tree.n_leaves


def against_j48(examples, folds, jar):
    """Accuracy and leaves, ours and then J48's, as means over the folds."""
    results = []
    for fold in range(FOLDS):
        parts = [examples.take(np.flatnonzero(mask)) for mask in (folds != fold, folds == fold)]
        results.append([*c45(*parts), *j48(*parts, jar)])
    return np.mean(results, axis=0)


def against_scikit_learn(examples):
    """At each test of our full tree, ask scikit-learn for its split of the same rows.

    Returns how many splits are the same, differ but tie, are better than its own, and are worse.
    """
    tree = learn_tree(examples, TreeOptions(preset="cart", tree_pruning="none"))
    inputs = np.column_stack([column.values for column in examples.table.columns.values()])
    labels, router = examples.target.values, Router(tree, examples.table)
    counts = np.zeros(4, int)
    for visit, _ in router.descend():
        if onward := router.step(visit)[0]:
            stump = DecisionTreeClassifier(max_depth=1, random_state=0)
            stump.fit(inputs[visit.rows], labels[visit.rows])
            counts[verdict(visit, onward[0], stump.apply(inputs[visit.rows]) == 1, labels)] += 1
    return counts


def verdict(node: Visit, left: Visit, theirs, labels):
    ours, labels = np.isin(node.rows, left.rows), labels[node.rows]
    if (ours == theirs).all():
        return 0
    purities = [
        sum((np.bincount(labels[side]) ** 2).sum() / max(side.sum(), 1) for side in (mask, ~mask))
        for mask in (ours, theirs)
    ]
    return 1 if np.isclose(*purities, rtol=1e-10) else 2 if purities[0] > purities[1] else 3


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--weka", default="/usr/share/java/weka.jar")
    arguments = parser.parse_args()
    figures, splits = [], []
    print(f"{'table':16}{'c4.5':>8}{'leaves':>8}{'J48':>8}{'leaves':>8}  same, tied, better, worse")
    line = "{:16}{:8.4f}{:8.1f}{:8.4f}{:8.1f}  {}"
    for path in sorted(arguments.folder.glob("*.parquet")):
        examples, folds = read_table(path)
        figures.append(against_j48(examples, folds, arguments.weka))
        columns = examples.table.columns.values()
        is_numeric = all(column.ordered and not column.missing().any() for column in columns)
        if is_numeric:
            splits.append(against_scikit_learn(examples))
        print(line.format(path.stem, *figures[-1], splits[-1] if is_numeric else ""), flush=True)
    means = np.mean(figures, axis=0)
    print(line.format("mean", *means, np.sum(splits, axis=0)))
    means[[1, 3]] = np.exp(np.log(figures).mean(axis=0))[[1, 3]]
    print(line.format("geometric leaves", *means, f"on {len(splits)} numeric tables"))


if __name__ == "__main__":
    main()
