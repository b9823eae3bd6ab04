"""Time rulegen beside its fastest peers, and print a Markdown table.

    python benchmarks/speed.py DATA_FOLDER [--only NAME ...] [--rscript PATH]

DATA_FOLDER holds the folders `classification` and `large` of Parquet tables. A ratio is our time
over the peer's, so lower is better. Peak MB is a command's whole peak, or what a call adds to its
process. Where a cell has two figures, ours is the first.
"""

import argparse
import compileall
import logging
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from measuring import duration, print_heading, print_row
from races import Setting, Skipped, boosting, c50, files, learning, scoring, starting

import rulegen

# Each race, and the packages that its peers need.
RACES = {
    "learn": (learning.learn, []),
    "suite": (learning.suite, []),
    "regression": (boosting.regression, ["lightgbm", "sklearn"]),
    "points": (boosting.points, ["lightgbm", "sklearn"]),
    "additive": (boosting.additive, ["imodels", "interpret"]),
    "tree": (learning.tree, ["lightgbm", "sklearn"]),
    "predict": (scoring.predict, ["polars", "sklearn"]),
    "row": (scoring.row, ["sklearn"]),
    "csv": (scoring.csv, []),
    "read": (files.read, ["pyreadstat"]),
    "write": (files.write, []),
    "python": (scoring.python, ["m2cgen", "sklearn"]),
    "start": (starting.start, []),
    "warm": (starting.warm, ["sklearn"]),
    "first": (starting.first, ["pip"]),
}
# It takes minutes, and an environment of its own: imodels 3.0 fails on the latest scikit-learn.
#     pip install -e ".[benchmarks]" && pip install imodels interpret-core six "scikit-learn<1.10"
ONLY_IF_NAMED = {"additive"}
TITLES = ("Work", "rulegen", "Peer", "Its time", "Ratio", "Target", "Met", "Peak MB", "Remarks")


def cells(line):
    costs = [line.ours, line.peer] if line.peer else [line.ours]
    ratio = line.ours.seconds / line.peer.seconds if line.peer and line.peer.seconds else None
    checks = [] if line.holds is None else [line.holds]
    if line.most:
        checks.append(ratio is not None and ratio <= line.most)
    return (
        line.work,
        duration(line.ours.seconds),
        line.peer_name,
        duration(line.peer.seconds) if line.peer else "",
        f"{ratio:.2f}" if ratio else "",
        f"≤ {line.most:.2g}" if line.most else "",
        ("yes" if all(checks) else "**no**") if checks else "",
        " / ".join(f"{cost.megabytes:.0f}" for cost in costs if cost.megabytes is not None),
        line.remarks,
    )


def run(race, needs, setting):
    for package in needs:
        if not find_spec(package):
            raise Skipped(f"{package} is not installed")
    for line in race(setting):
        print_row(*cells(line))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA_FOLDER")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=RACES,
        default=[name for name in RACES if name not in ONLY_IF_NAMED],
    )
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has C50 and Cubist")
    parser.add_argument(
        "--python",
        default=sys.executable,
        help="a Python of this version that an ordinary user may run, if you are root",
    )
    parser.add_argument("--scale", type=float, default=1, help="the share of the rows, for a trial")
    given = parser.parse_args()
    logging.getLogger("rulegen").setLevel(logging.ERROR)
    compileall.compile_dir(Path(rulegen.__file__).parent, quiet=1)  # As an install does.
    skipped = []
    if {"learn", "suite"} & set(given.only) and not c50.is_installed(given.rscript):
        skipped.append(f"Skipped C5.0: {given.rscript} with the C50 package is not installed.")
    if "regression" in given.only and not c50.is_installed(given.rscript, "Cubist"):
        skipped.append(f"Skipped Cubist: {given.rscript} with its package is not installed.")
    print_heading(*TITLES)
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(given.data, Path(scratch), given.rscript, given.python, given.scale)
        for name in given.only:
            try:
                run(*RACES[name], setting)
            except Skipped as reason:
                skipped.append(f"Skipped {name}: {reason}.")
    print("", *skipped, sep="\n")


if __name__ == "__main__":
    main()
