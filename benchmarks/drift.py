"""How often `evaluate --fail-on-drift` fails on fresh samples, and on samples that have moved.

python -m benchmarks.drift DATA_FOLDER
"""

import argparse
import logging
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

import rulegen
from benchmarks.tables import suite
from rulegen.data.reader import read_labelled
from rulegen.phrases import text_table
from rulegen.scoring.evaluation import summarise
from rulegen.scoring.tally import tally_rows

TRAINING_ROWS = (500, 2_000)
SAMPLE_ROWS = (50, 200, 1_000, 5_000)
DRAWS = 10
TWO_CLASS_STYLES = ({}, {"objective": "risk"}, {"style": "points"})


def models(folder):
    """Rules learned from part of each large, narrow table, and the rest of its rows."""
    for task in ("classification", "regression"):
        for _, table in suite(Path(folder) / task):
            if len(table) < 4_000 or table.num_columns > 41:
                continue
            order = np.random.default_rng(0).permutation(len(table))
            table = table.drop_columns("fold").take(order)
            styles = TWO_CLASS_STYLES if len(table["target"].unique()) == 2 else [{}]
            for rows, style in product(TRAINING_ROWS, styles):
                rules = rulegen.learn(table[:rows], "target", task=task, **style)
                yield rules, read_labelled(table[rows:], rules)


def with_shuffled_targets(rows, chance):
    return replace(rows, target=replace(rows.target, values=chance.permutation(rows.target.values)))


def with_a_blank_input(rules, rows):
    """The first input of the first rule is missing in every row."""
    columns = dict(rows.table.columns)
    for name in rules.every_rule[0].inputs[:1]:
        blank = -1 if columns[name].categories else np.nan
        columns[name] = replace(columns[name], values=np.full_like(columns[name].values, blank))
    return replace(rows, table=replace(rows.table, columns=columns))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    logging.disable(logging.WARNING)
    chance, fails = np.random.default_rng(1), defaultdict(list)
    for rules, rest in models(parser.parse_args().folder):
        for size, _ in product(SAMPLE_ROWS, range(DRAWS)):
            if size > rest.n_rows:
                continue
            fresh = rest.take(chance.choice(rest.n_rows, size, replace=False))
            moved = (with_shuffled_targets(fresh, chance), with_a_blank_input(rules, fresh))
            found = (
                summarise(rules, tally_rows(rules, r.table, r.target)) for r in (fresh, *moved)
            )
            fails[size].append([each.drift.is_material for each in found])
    lines = [
        [f"{size:,}", str(len(own)), *(f"{share:.1%}" for share in np.mean(own, axis=0))]
        for size, own in fails.items()
    ]
    print(text_table(["rows", "samples", "fresh", "targets shuffled", "an input blank"], lines))


if __name__ == "__main__":
    main()
