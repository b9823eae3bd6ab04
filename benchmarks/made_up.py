"""Tables and rule lists that are large in one way each."""

import random
from dataclasses import replace

import numpy as np
import pyarrow as pa
from tables import FOLDS, LOAN_CATEGORIES, with_noise, words

from rulegen.model import (
    ELSE,
    Input,
    Interval,
    Kind,
    Let,
    Member,
    Points,
    Range,
    Rule,
    RuleBase,
    Scale,
    Task,
)

SIGNALS = [f"signal_{number}" for number in range(9)]
DECISIONS = ("approve", "decline")
# For the loans, with a column `opened`.
POLICY = """PREDICT target
INPUT income NUMBER  INPUT age NUMBER  INPUT debt_ratio NUMBER  INPUT late_payments NUMBER
INPUT score NUMBER  INPUT housing CATEGORY  INPUT opened DATE
LET debt = income * debt_ratio
LET strain = IF debt > 25000 THEN "high"  IF debt / FILL(score, 600) > 20 THEN "medium"  ELSE "low"
LET risk = POINTS 100
    IF late_payments >= 3 THEN +45
    IF strain = "high" AND housing != "housing_0" THEN +30
    IF score < 600 OR score IS MISSING THEN +25
    IF opened > "2022-01-01" THEN +10
    IF income > 80000 THEN -25
END
IF risk >= 150 OR age < 21 THEN "decline"
ELSE "approve"
"""


def _table(numbers, target, **more):
    return pa.table({f"x{at}": row for at, row in enumerate(numbers)} | more | {"target": target})


def _noisy(chance, truth):
    return words("class", (truth != (chance.random(len(truth)) < 0.1)).astype(int))


def wide(columns, rows=5000):
    chance = np.random.default_rng(0)
    x = chance.normal(size=(columns, rows))
    return _table(x, _noisy(chance, (x[0] > 0.5) | ((x[-1] < 0) & (x[columns // 2] > 0))))


def shops(categories, rows=100_000):
    """One text column, a fifth of whose values matter."""
    chance = np.random.default_rng(0)
    x, shop = chance.normal(size=(5, rows)), chance.integers(categories, size=rows)
    return _table(x, _noisy(chance, (shop % 5 == 0) | (x[0] > 1)), shop=words("shop", shop))


def clusters(classes, rows=50_000):
    chance = np.random.default_rng(0)
    labels, centres = chance.integers(classes, size=rows), chance.normal(0, 3, (10, classes))
    return _table(centres[:, labels] + chance.normal(size=(10, rows)), words("class", labels))


def noise(rows):
    chance = np.random.default_rng(0)
    return _table(chance.normal(size=(20, rows)), words("class", chance.integers(2, size=rows)))


def surface(rows):
    """Friedman's first regression problem: five of the ten inputs matter."""
    chance = np.random.default_rng(0)
    x = chance.random((10, rows))
    height = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return _table(x, height + chance.normal(size=rows))


def mixed_surface(rows):
    """The same with two categories that matter, ten more inputs that do not, and folds."""
    chance, table = np.random.default_rng(1), surface(rows)
    soil, district = chance.integers(6, size=rows), chance.integers(40, size=rows)
    height = table["target"].to_numpy() + chance.normal(0, 1.5, 40)[district]
    height += 4 * (soil < 2) * table["x5"].to_numpy()
    table = table.drop_columns("target")
    more = {"soil": words("soil", soil), "district": words("district", district), "target": height}
    for name, values in (more | {"fold": np.arange(rows) % FOLDS}).items():
        table = table.append_column(name, [values])
    return with_noise(table, seed=0)


def rules(count, digits=2):
    """Overlapping rules on the loans, of three or four conditions. Thresholds have `digits`."""
    chance = random.Random(0)
    inputs = [Input(name, Kind.NUMBER) for name in SIGNALS]
    inputs += [Input(name, Kind.CATEGORY) for name in LOAN_CATEGORIES]
    listed = [
        Rule(
            f"R{number + 1}",
            tuple(
                _condition(chance, x, digits) for x in chance.sample(inputs, chance.randint(3, 4))
            ),
            chance.choice(DECISIONS),
        )
        for number in range(count)
    ]
    default = Rule(ELSE, (), DECISIONS[0])
    return RuleBase("target", Task.CLASSIFICATION, tuple(inputs), tuple(listed), default, DECISIONS)


def scorecard(count):
    """Points on two conditions each, most of them adverse."""
    listed, chance = rules(count), random.Random(1)
    own = tuple(Rule("", r.conditions[:2], chance.randint(-20, 40) or 1) for r in listed.rules)
    card = Let("points", Points(0, own, Scale(0.1, 0, 20)))
    cut_off = Rule("R1", (Range("points", Interval(count / 2)),), DECISIONS[1])
    return replace(listed, lets=(card,), rules=(cut_off,), positive=DECISIONS[1])


def _condition(chance, declared, digits):
    name = declared.name
    if declared.kind is Kind.CATEGORY:
        count = LOAN_CATEGORIES[name]
        codes = chance.sample(range(count), chance.randint(1, min(3, count // 2)))
        return Member(name, tuple(f"{name}_{code}" for code in codes))
    cut = round(chance.uniform(0.5, 2), digits)
    return Range(name, chance.choice([Interval(low=cut), Interval(high=-cut)]))


def edited(rule_base):
    """The same rules, but the middle one has lost a condition."""
    listed = list(rule_base.rules)
    middle = len(listed) // 2
    listed[middle] = replace(listed[middle], conditions=listed[middle].conditions[1:])
    return replace(rule_base, rules=tuple(listed))
