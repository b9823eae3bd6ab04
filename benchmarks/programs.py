"""Rule files with named values, points and TESTs that are large in one way each, as text."""

import random
import re

import numpy as np

INPUTS = [f"x{number}" for number in range(20)]
TIERS = ('"low"', '"medium"', '"high"')


def _program(lines, names=INPUTS):
    return "\n".join(["PREDICT target", *(f"INPUT {name} NUMBER" for name in names), *lines])


def _test(chance):
    return f"{chance.choice(INPUTS)} {chance.choice('<>')} {chance.randint(5, 95)}"


def chain(levels):
    """Each named list moves the tier of the one before it up or down, by an input of its own."""
    lines = ['LET tier0 = IF x0 > 70 THEN "high" IF x0 > 30 THEN "medium" ELSE "low"']
    for level in range(1, levels + 1):
        before, own = f"tier{level - 1}", f"x{level}"
        lines += [
            f"LET tier{level} =",
            f'IF {before} = "high" AND {own} > 10 THEN "high"',
            f'IF {before} = "medium" AND {own} > 80 THEN "high"',
            f'IF {before} = "low" AND {own} < 90 THEN "low"',
            'ELSE "medium"',
        ]
    last = f"tier{levels}"
    lines += [f'IF {last} = "high" THEN "decline" IF {last} = "medium" THEN "refer" ELSE "approve"']
    return _program(lines, [f"x{level}" for level in range(levels + 1)])


def overrides(levels):
    """Each named list overrides the one before it on some rows, and hands it on for the rest."""
    chance = random.Random(0)
    lines = ['LET tier0 = IF x0 > 70 THEN "high" IF x0 > 30 THEN "medium" ELSE "low"']
    for level in range(1, levels + 1):
        rule = f"IF x{level} > 90 AND {_test(chance)} THEN {chance.choice(TIERS)}"
        lines.append(f"LET tier{level} = {rule} ELSE tier{level - 1}")
    lines.append(f'IF tier{levels} = "high" THEN "decline" ELSE "approve"')
    return _program(lines, [f"x{level}" for level in range(max(levels + 1, len(INPUTS)))])


def named_values(count):
    """Ratios and short lists side by side, and a rule on each pair of them."""
    chance, lets, rules = random.Random(0), [], []
    for number in range(count // 2):
        top, bottom = chance.sample(INPUTS, 2)
        lets += [
            f"LET ratio{number} = {top} / ({bottom} + {number + 1})",
            f'LET band{number} = IF {_test(chance)} AND {_test(chance)} THEN "high" ELSE "low"',
        ]
        tests = f'ratio{number} > {chance.randint(2, 9) / 4} AND band{number} = "high"'
        rules.append(f'IF {tests} THEN "{chance.choice(["decline", "refer"])}"')
    return _program([*lets, *rules, 'ELSE "approve"'])


def scorecard(count):
    """Points for one or two tests each, and two cut-offs."""
    chance, lines = random.Random(0), ["LET score = POINTS 0"]
    for _ in range(count):
        tests = " AND ".join(_test(chance) for _ in range(chance.choice([1, 1, 2])))
        lines.append(f"IF {tests} THEN {chance.choice([-1, 1]) * chance.randint(1, 20):+}")
    lines.append('END IF score >= 40 THEN "decline" IF score >= 10 THEN "refer" ELSE "approve"')
    return _program(lines)


def with_reasons(count):
    """A list in which no test recurs, and each rule has words of its own."""
    chance, lines = random.Random(0), ["INPUT sku CATEGORY"]
    for number in range(count):
        tests = f'sku = "s{number}" AND {chance.choice(INPUTS)} > {chance.random():.6f}'
        lines.append(f'IF {tests} THEN "decline" BECAUSE "Reason {number}"')
    return _program([*lines, 'ELSE "approve"'])


def tests(count):
    """Twenty named values, and TESTs of which some fail."""
    chance, lines = random.Random(0), [named_values(20)]
    for number in range(count):
        row = ", ".join(f"{name} = {chance.randint(0, 100)}" for name in INPUTS)
        lines.append(f'TEST "case {number}": {row} EXPECT target = "approve"')
    return "\n".join(lines)


def edited(text):
    """The first threshold of the middle line that has one, raised a little."""
    lines = text.splitlines()
    tested = [at for at, line in enumerate(lines) if " > " in line]
    middle = tested[len(tested) // 2]
    lines[middle] = re.sub(r"(?<= > )\d+", lambda old: str(int(old[0]) + 1), lines[middle], count=1)
    return "\n".join(lines)


def rows(rule_base, count):
    chance = np.random.default_rng(0)
    found = {each.name: chance.integers(0, 100, count) * 1.0 for each in rule_base.inputs}
    if "sku" in found:
        found["sku"] = [f"s{number}" for number in chance.integers(0, len(rule_base.rules), count)]
    return found
