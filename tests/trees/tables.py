"""Small builders that the tree tests share."""

import numpy as np

from rulegen.data.table import Column, Examples, Table, Target
from rulegen.formats.dsl import rule_text
from rulegen.model import Input, Kind, Task


def number(name, values, kind=Kind.NUMBER, ordered=True):
    return Column(Input(name, kind), np.array(values, float), ordered=ordered)


def category(name, codes, count, ordered=False):
    names = tuple(f"{name}{code}" for code in range(count))
    return Column(Input(name, Kind.CATEGORY), np.array(codes, np.int32), names, ordered)


def labelled(columns, target, weights=None):
    """A float target makes a regression; any other holds class numbers."""
    target = np.asarray(target)
    if target.dtype.kind == "f":
        held = Target("y", Task.REGRESSION, target)
    else:
        held = Target(
            "y", Task.CLASSIFICATION, target.astype(np.int32), tuple(range(int(target.max()) + 1))
        )
    return Examples(Table({each.name: each for each in columns}, len(target)), held, weights)


def mixed(rows, seed, classes=3, gaps=0.1, unseen=0):
    """Every kind of column, and a noisy target that depends on most. No classes: a regression."""
    random = np.random.default_rng(seed)

    def gappy(values, missing=np.nan):
        return np.where(random.random(rows) < gaps, missing, values)

    x, z, day = random.normal(size=rows), random.normal(size=rows), random.integers(0, 90, rows)
    colour, grade = random.integers(0, 6 + unseen, rows), random.integers(0, 4 + unseen, rows)
    flag, code = random.integers(0, 2, rows), random.integers(0, 5 + unseen, rows)
    signal = (
        x
        + z
        + colour % 2
        + grade / 2
        + flag
        + (code == 3)
        + day / 60
        + random.normal(size=rows) / 2
    )
    columns = [
        number("x", gappy(x)),
        number("z", z),
        number("day", gappy(day), Kind.DATE),
        number("flag", gappy(flag), Kind.BOOLEAN),
        number("code", gappy(code), ordered=False),
        category("colour", gappy(colour, -1), 6 + unseen),
        category("grade", grade, 4 + unseen, ordered=True),
    ]
    edges = np.linspace(0.5, 4.5, classes + 1)[1:-1]
    return labelled(columns, edges.searchsorted(signal) if classes else signal)


def spelled(rule_base):
    """Each rule's text without its name."""
    return [rule_text(rule).partition(": ")[2] for rule in rule_base.rules]
