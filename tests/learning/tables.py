"""Made-up tables whose right rules are known."""

import numpy as np

import rulegen


def planted(rows, seed=0, noise=0.05):
    """Two rules of two conditions each decide `y`; `u` and `shade` are irrelevant."""
    rng = np.random.default_rng(seed)
    table = {
        "a": rng.random(rows).round(4),
        "b": rng.normal(50, 10, rows).round(2),
        "u": rng.normal(size=rows),
        "kind": rng.choice(list("pqrst"), rows),
        "shade": rng.choice(["dark", "light"], rows),
    }
    bad = ((table["a"] > 0.7) & (table["b"] < 55)) | ((table["kind"] == "q") & (table["a"] < 0.4))
    return table | {"y": np.where(bad ^ (rng.random(rows) < noise), "bad", "good")}


def smooth(rows, seed=0):
    """A diagonal boundary, which every further rule fits a little better."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.random((3, rows))
    return {"a": a, "b": b, "c": c, "y": np.where(a + b + c > 1.5, "high", "low")}


def rare(rows, seed=0):
    """Fraud has a chance of 30%, 10% or 1%, so it is never the likelier class."""
    rng = np.random.default_rng(seed)
    amount, night = rng.random(rows), rng.random(rows) < 0.3
    chance = np.where(amount > 0.9, 0.3, np.where(night & (amount > 0.5), 0.1, 0.01))
    labels = np.where(rng.random(rows) < chance, "fraud", "fine")
    return {"amount": amount, "night": night, "u": rng.random(rows), "y": labels}


def accuracy(rules, table):
    return np.mean(rulegen.predict(rules, table) == np.asarray(table[rules.target]))


def used(rules):
    return {declared.name for declared in rules.inputs}


def rows_of(table):
    columns = [np.asarray(values, object).tolist() for values in table.values()]
    return [dict(zip(table, cells, strict=True)) for cells in zip(*columns, strict=True)]
