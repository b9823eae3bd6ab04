"""Whole processes on small inputs, where starting is most of the work."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet
import tables
from measuring import RULEGEN, process, processes

import rulegen
from races import Line, Skipped, fifty_rules

PROJECT = Path(__file__).resolve().parents[2]
# Root may write anywhere, so it runs the read-only install as nobody.
_ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
_SCRIPT = """
import sys
import pandas
from sklearn.tree import DecisionTreeClassifier
frame = pandas.read_csv(sys.argv[1])
labels = frame.pop("target")
DecisionTreeClassifier().fit(pandas.get_dummies(frame), labels)
"""


def start(setting):
    """The rules on loans hold sets of hundreds of categories, and so make a large file."""
    file = setting.scratch / "fifty.rules"
    commands = {
        "--help": ["--help"],
        **{f"emit --to {to}": ["emit", file, "--to", to] for to in ("dsl", "python", "sql")},
        "check": ["check", file],
    }
    for table in ("flights", "loans"):
        # Free of findings, on which `check` would exit with 1.
        rules = rulegen.check(fifty_rules(tables.split(setting.large[table])[0]), fix=True).rules
        rulegen.save(rules, file)
        ours = [[RULEGEN, *arguments] for arguments in commands.values()]
        peer, *costs = processes([[sys.executable, "-c", "import numpy"], *ours], repeats=9)
        remarks = f"{len(rules.rules)} rules on {table}, {file.stat().st_size / 1000:.0f} kB"
        for name, cost in zip(commands, costs, strict=True):
            yield Line(f"`rulegen {name}`", cost, "`import numpy`", peer, 2, remarks)


def warm(setting):
    file = setting.scratch / "thousand.csv"
    pyarrow.csv.write_csv(tables.loans(1000).drop_columns("fold"), file)
    commands = [
        [RULEGEN, "learn", file, "--target", "target"],
        [sys.executable, "-c", _SCRIPT, file],
    ]
    ours, peer = processes(commands, repeats=5)
    yield Line("`rulegen learn`, 1,000 rows", ours, "pandas and scikit-learn script", peer, 1)


def first(setting):
    """Install the project in a folder of its own, and learn with nothing compiled or cached."""
    if not _can_run(setting.python):
        raise Skipped(f"an ordinary user cannot run {setting.python}; give --python")
    site = setting.scratch / "site"
    install = ["pip", "install", "--quiet", "--no-deps", "--target", site, PROJECT]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    demo = setting.scratch / "penguins.csv"
    demo.write_bytes((PROJECT / "examples" / demo.name).read_bytes())
    large = setting.scratch / "loans.parquet"
    pyarrow.parquet.write_table(setting.loans.drop_columns("fold"), large)
    # Each run finds the read-only install fresh, and can cache only in its own home.
    subprocess.run(["chmod", "-R", "a+rX,a-w", site], check=True)
    subprocess.run(["chmod", "a+rX", setting.scratch, demo, large], check=True)
    [peer] = processes([[sys.executable, "-c", "import pandas, sklearn.tree"]], repeats=3)
    for work, file, target, home in (
        ("first `learn`, the demo's table", demo, "species", _new_home(setting, "demo")),
        ("first `learn`, loans", large, "target", _new_home(setting, "large")),
        ("the demo's table with no writable folder", demo, "species", site),
    ):
        cost = process(
            [setting.python, "-m", "rulegen", "learn", file, "--target", target],
            setting.python,
            env={"PYTHONPATH": f"{site}:{sysconfig.get_path('platlib')}", "HOME": str(home)},
            cwd=site,
            **_ORDINARY_USER,
        )
        assert not any(site.rglob("*.nbi")), "the install was written to"
        most = None if home == site else 4
        yield Line(work, cost, "importing pandas and scikit-learn", peer, most, "read-only install")


def _can_run(python):
    try:
        return not subprocess.run([python, "-c", ""], **_ORDINARY_USER).returncode
    except OSError:
        return False


def _new_home(setting, name):
    home = setting.scratch / name
    home.mkdir()
    home.chmod(0o777)
    return home
