"""Small random programs, and a grid of rows that has one in every cell of their inputs."""

import random
from itertools import product

import rulegen
from rulegen.model.scalar import as_read, score

INPUTS = "INPUT x NUMBER INPUT y NUMBER MISSING (2) INPUT c CATEGORY INPUT b BOOLEAN"
GRID = {
    "x": [0.0, 1.0, 1.5, 2.0, 3.0, None],
    "y": [0.0, 1.0, 1.5, 2.0, 3.0, None],
    "c": ["p", "pq", "qp", "p-", "-p", "p-p", "pq-p", "p-q", "q-p", "q", "z", None],
    "b": [True, False, None],
}
ROWS = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]


class Author:
    """With `computes` the programs have arithmetic, and the grid no longer shows all they do."""

    def __init__(self, seed, computes):
        self.dice, self.computes = random.Random(seed), computes
        self.numbers, self.texts, self.scores = ["x", "y"], [], []

    def number(self, depth=1):
        pick = self.dice.choice
        if not self.computes or not depth or self.dice.random() < 0.4:
            return pick(self.numbers)
        one, other = self.number(depth - 1), pick([self.number(depth - 1), "2", "0.5"])
        two = ["({} + {})", "({} - {})", "({} * {})", "({} / {})", "MIN({}, {})", "FILL({}, {})"]
        return pick([*two, "ABS({} - {})", "FLOOR({} * {})", "MAX(-{}, {})"]).format(one, other)

    def test(self, depth=1):
        pick, sign = self.dice.choice, self.dice.choice(["<", "<=", ">", ">=", "=", "!="])
        tests = [
            f"{self.number()} {sign} {pick('12')}",
            f"{self.number()} {sign} {pick('12')}",
            f"{self.number()} IS {pick(['', 'NOT '])}MISSING",
            f"b = {pick(['TRUE', 'FALSE'])}",
            f'c {pick(["=", "!=", "STARTS WITH", "NOT ENDS WITH", "ENDS WITH"])} "p"',
            pick(['c CONTAINS "q"', 'c NOT CONTAINS "q"', 'c = "pq"']),
        ]
        tests += [f'{name} {pick(["=", "!="])} "{pick("uv")}"' for name in self.texts] * 3
        tests += [f"{name} {sign} {self.dice.randint(-2, 6)}" for name in self.scores] * 3
        tests += [f"{self.number()} {sign} {self.number()}"] * 2 * self.computes
        if depth and self.dice.random() < 0.25:
            return f"({self.tests(0)} OR {self.tests(0)})"
        return pick(tests)

    def tests(self, depth=1):
        return " AND ".join(self.test(depth) for _ in range(self.dice.choice([1, 1, 2])))

    def rules(self, outcomes):
        count = self.dice.randint(1, 3)
        return [f"IF {self.tests()} THEN {self.dice.choice(outcomes)}" for _ in range(count)]

    def lines(self):
        lines, pick = [], self.dice.choice
        for name in ("v0", "v1", "v2")[: self.dice.randint(1, 3)]:
            shape = pick(["text", "text", "number", "points", "formula"])
            if shape == "points":
                lines += [f"LET {name} = POINTS 1", *self.rules(["+1", "+3", "-2"]), "END"]
                (self.numbers if self.computes else []).append(name)
                self.scores.append(name)
            elif shape == "text":
                given = ['"u"', '"v"', *self.texts]
                lines += [f"LET {name} =", *self.rules([*given, "NULL"]), f"ELSE {pick(given)}"]
                self.texts.append(name)
            else:
                given = ["1", "3", self.number()]
                own = [*self.rules(given), f"ELSE {pick(given)}"]
                lines += [f"LET {name} =", *(own if shape == "number" else [self.number(2)])]
                self.numbers.append(name)
        given = ['"u"', '"v"', *self.texts]
        return [*lines, *self.rules(given), *self.rules(given), f"ELSE {pick(given)}"]


def parsed(lines):
    return rulegen.parse("\n".join([f"PREDICT t {INPUTS}", *lines, "FORMAT 2"]))


def random_program(seed, computes=False):
    return parsed(Author(seed, computes).lines())


def edited_program(seed, computes=False):
    """The same program after one small edit, which often changes no answer."""
    lines, dice = Author(seed, computes).lines(), random.Random(seed)
    at = dice.choice([index for index, line in enumerate(lines) if line.startswith("IF")])
    line, edit = lines[at], dice.randrange(4)
    if edit == 0 and lines[at - 1].startswith("IF"):
        lines[at - 1 : at + 1] = line, lines[at - 1]
    elif edit == 1:
        lines[at] = line.replace("<=", "<").replace("> ", ">= ").replace("+3", "+2")
    elif edit == 2:
        lines[at] = line.replace("IF ", f"IF {Author(seed + 1, computes).test()} AND ")
    else:
        del lines[at]
    return parsed(lines)


def scored(rule_base):
    """The rule and the outcome for each of ROWS."""
    return [score(rule_base, row) for row in ROWS]


def readings(rule_base):
    return [as_read(rule_base, row, everything=True) for row in ROWS]
