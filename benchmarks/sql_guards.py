"""Time the emitted CASE and SELECT beside the rules with no guards, on each engine in reach.

The SELECT is timed for two result columns, with and without the table's column types.

RULEGEN_SPARK=1 .ci/servers python -m benchmarks.sql_guards
"""

import argparse
import random
import time
from dataclasses import replace
from itertools import product

import pytest

from rulegen import emit
from rulegen.formats.sql.writer import case_expression
from rulegen.model import ELSE, Input, Interval, Kind, Member, Range, Rule, RuleBase, Task
from tests.engines import ENGINES, engine_named

NUMBERS = [Input(name, Kind.NUMBER) for name in ("amount", "rate", "age", "term")]
CATEGORIES = [Input(name, Kind.CATEGORY) for name in ("job", "purpose")]
INPUTS = {"numbers": NUMBERS, "mixed": NUMBERS + CATEGORIES}
WORDS = ["clerk", "cook", "driver", "nurse", "pilot", "teacher", "unemployed", "welder"]
TYPES = {"age": "INTEGER", "term": "INTEGER", "job": "VARCHAR(20)", "purpose": "VARCHAR(20)"}
STORED = {"age": "integer", "term": "integer", "amount": "double", "rate": "double"}
PLAIN_TEXT = {"word_read": None, "lent_read": None}
SEED_ROWS = 1_000


def random_condition(chance, declared):
    if declared.kind is Kind.CATEGORY:
        return Member(declared.name, tuple(chance.sample(WORDS, chance.randint(1, 3))))
    cut = chance.randint(10, 50) + 0.5
    return Range(declared.name, chance.choice([Interval(high=cut), Interval(low=100 - cut)]))


def random_rules(chance, inputs, count):
    rules = [
        Rule(f"R{n}", tuple(random_condition(chance, each) for each in chance.sample(inputs, 3)), n)
        for n in range(count)
    ]
    default, classes = Rule(ELSE, (), count), tuple(range(count + 1))
    return RuleBase("y", Task.CLASSIFICATION, tuple(inputs), tuple(rules), default, classes)


def unguarded(dialect):
    """The dialect as most exporters see it: each column compared as it stands."""
    return replace(dialect, reads=dict.fromkeys(Kind, "{}"), shortcuts=(), **PLAIN_TEXT)


def create_table(engine, chance, n_rows):
    rows = [
        {"amount": chance.uniform(0, 100), "rate": chance.uniform(0, 100)}
        | {"age": chance.randrange(100), "term": chance.randrange(100)}
        | {each.name: chance.choice(WORDS) for each in CATEGORIES}
        for _ in range(SEED_ROWS)
    ]
    engine.load("guards_seed", NUMBERS + CATEGORIES, rows, TYPES)
    copies = (
        f"SELECT a.* FROM guards_seed a JOIN guards_seed b ON b.rulegen_row < {n_rows // SEED_ROWS}"
    )
    engine.query("DROP TABLE IF EXISTS guards")
    engine.query(f"{'CACHE' if engine.name == 'spark' else 'CREATE'} TABLE guards AS {copies}")


def queries(rules, engine):
    """The unguarded CASE, the emitted one, and the statement without and with the types."""
    plain = unguarded(engine.dialect)
    sums = [f"SELECT SUM({case_expression(rules, d)}) FROM guards" for d in (plain, engine.dialect)]
    stored = STORED | dict.fromkeys(("job", "purpose") * engine.dialect.exact_by_default, "text")
    for types in ({}, stored):
        select = emit(rules, "sql", engine.name, table="guards", stored=types).strip(";\n")
        sums.append(f"SELECT SUM(prediction), MAX({engine.quote('rule')}) FROM ({select}) scored")
    return sums


def best_seconds(engine, expressions, repeats):
    """The least time of each, taking turns so that a busy moment is shared."""
    best, answers = [float("inf")] * len(expressions), set()
    for _ in range(repeats):
        for index, sql in enumerate(expressions):
            start = time.perf_counter()
            answers.add(engine.query(sql)[0][0])
            best[index] = min(best[index], time.perf_counter() - start)
    assert len(answers) == 1, "the guards changed an answer on clean data"
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=ENGINES)
    parser.add_argument("--rows", type=int, default=1_000_000, help="at most 1,000,000")
    parser.add_argument("--rules", nargs="+", type=int, default=[10, 30, 100])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--set", action="append", default=[], metavar="SETTING=VALUE")
    arguments = parser.parse_args()
    print(f"{'engine':<12}{'columns':<9}{'rules':>5}{'unguarded':>10}   CASE SELECT  typed")
    for name in arguments.engines:
        try:
            engine = engine_named(name)
        except pytest.skip.Exception as reason:
            print(reason)
            continue
        for setting in arguments.set:
            engine.query(f"SET {setting}")
        create_table(engine, random.Random(0), arguments.rows)
        for (title, inputs), count in product(INPUTS.items(), arguments.rules):
            rules = random_rules(random.Random(1), inputs, count)
            plain, *others = best_seconds(engine, queries(rules, engine), arguments.repeats)
            times = f"{plain:>9.3f}s" + "".join(f"{each / plain:>7.2f}" for each in others)
            print(f"{name:<12}{title:<9}{count:>5}{times}", flush=True)
        for table in ("guards", "guards_seed"):
            engine.query(f"DROP TABLE {table}")


if __name__ == "__main__":
    main()
