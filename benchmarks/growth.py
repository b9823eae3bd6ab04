"""Time each job at a usual size and at ten times it, on made-up inputs; print a Markdown table.

    python benchmarks/growth.py [--only NAME ...]

Each case runs in a process of its own. Peak MB is what the job adds to that process, except for
`rows` and `file`, where it is the whole process with its table.
"""

import argparse
import logging
import multiprocessing
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import made_up
import programs
import pyarrow.parquet as pq
import table_files
import tables
from measuring import RULEGEN, Cost, call, duration, megabytes, print_heading, print_row, process

import rulegen
from rulegen.data.reader import read_examples

MOST_SECONDS = 200
WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Case:
    """`measure(size)` gives the Cost, whose result is a remark."""

    work: str
    unit: str
    usual: int
    measure: object


def loans(rows):
    return tables.loans(rows).drop_columns("fold")


def learning(make, **options):
    def measure(size):
        cost = call(partial(rulegen.learn, make(size), "target", **options))
        return Cost(cost.seconds, cost.megabytes, f"{cost.result.size:,} conditions")

    return measure


def many_rows(rows):
    table = loans(rows)
    cost = learning(lambda _: table)(rows)
    return beside_arrow(cost.seconds, megabytes("VmHWM"), table.nbytes)


def many_rows_in_a_file(rows):
    with tempfile.TemporaryDirectory() as folder:
        table, file = loans(rows), Path(folder, "loans.parquet")
        pq.write_table(table, file, use_dictionary=list(tables.LOAN_CATEGORIES), compression="none")
        cost = process([RULEGEN, "learn", file, "--target", "target"])
    return beside_arrow(cost.seconds, cost.megabytes, table.nbytes)


def beside_arrow(seconds, peak, arrow_bytes):
    return Cost(seconds, peak, f"peak {peak * 1e6 / arrow_bytes:.2f} times the Arrow size")


def timed(prepare):
    """`prepare(size)` gives a function and its arguments."""

    def measure(size):
        cost = call(partial(*prepare(size)))
        return Cost(cost.seconds, cost.megabytes)

    return measure


def exporting(rules, suffix, **options):
    def measure(size):
        with tempfile.TemporaryDirectory() as folder:
            path, made = Path(folder, f"a.{suffix}"), rules(size)
            return timed(lambda _: (partial(rulegen.save, made, path, **options),))(size)

    return measure


def parsing(rules, suffix, **options):
    def measure(size):
        with tempfile.TemporaryDirectory() as folder:
            rulegen.save(rules(size), path := Path(folder, f"a.{suffix}"), **options)
            return timed(lambda _: (rulegen.load, path))(size)

    return measure


def exporting_again(rules, suffix, **options):
    """The command, onto an earlier output, which it reads to see that no edit would be lost."""

    def measure(size):
        with tempfile.TemporaryDirectory() as folder:
            source, path = Path(folder, "source.rules"), Path(folder, f"a.{suffix}")
            rulegen.save(rules(size), source)
            rulegen.save(rules(size - 2), path, **options)
            return process([RULEGEN, "emit", source, "-o", path])

    return measure


def parsed(write):
    return lambda size: rulegen.parse(write(size))


def on_rows(function):
    return timed(lambda rows: (function, made_up.rules(50), loans(rows)))


def on_rules(function, *more):
    return timed(lambda count: (function, made_up.rules(count), *(make(count) for make in more)))


def edited(count):
    return made_up.edited(made_up.rules(count))


def some_loans(_):
    return loans(10_000)


def on_program(job, write):
    def prepare(size):
        text = write(size)
        rules = rulegen.parse(text)
        rows = programs.rows(rules, 1000)
        more = {
            "diff": [rulegen.parse(programs.edited(text))],
            "explain": [{name: values[0] for name, values in rows.items()}],
            "report": [rows | {"target": ["approve"] * 1000}],
        }
        return getattr(rulegen, job), rules, *more.get(job, ())

    return timed(prepare)


def scoring(job, rules, rows):
    """`rules(size)` and `rows(size)` make what a function of rulegen's scores."""
    return timed(lambda size: (getattr(rulegen, job), rules(size), rows(size)))


def counted_policy(_):
    """With counts, so that `evaluate` measures drift."""
    return rulegen.refit(rulegen.parse(made_up.POLICY), table_files.dated_loans(5000))


def reading(name):
    def measure(rows):
        with tempfile.TemporaryDirectory() as folder:
            path = table_files.written(name, rows, Path(folder))
            return timed(lambda _: (read_examples, path, "target"))(rows)

    return measure


def predicting(source, output, *more):
    def measure(rows):
        with tempfile.TemporaryDirectory() as folder:
            rules, path = Path(folder, "a.rules"), table_files.written(source, rows, Path(folder))
            rules.write_text(made_up.POLICY)
            return process([RULEGEN, "predict", rules, path, "-o", Path(folder, output), *more])

    return measure


SCORING = ("predict", "predict_reasons", "evaluate")
OUTPUTS = ("csv", "csv.gz", "parquet", "jsonl")
PROGRAMS = {
    "chain": ("lists in a chain", 10, programs.chain),
    "overrides": ("overrides in a chain", 10, programs.overrides),
    "values": ("named values", 20, programs.named_values),
    "points": ("rules of a scorecard", 20, programs.scorecard),
    "tests": ("TESTs", 100, programs.tests),
}
PRESETS, PRUNERS = ("id3", "c4.5", "cart"), ("list", "classic", "pessimistic", "none")
FORMATS = {
    "dsl": ("rules", {}),
    "python": ("py", {}),
    "sql": ("sql", {}),
    "postgresql": ("sql", {"dialect": "postgresql", "table": "t"}),
    "duckdb": ("sql", {"dialect": "duckdb", "table": "t"}),
    "json": ("json", {}),
    "xlsx": ("xlsx", {}),
    "javascript": ("js", {}),
    "dmn": ("dmn", {}),
}
EXPORTED = {
    "": ("rules", 1000, made_up.rules),
    "-distinct": ("rules, no two thresholds alike", 1000, partial(made_up.rules, digits=8)),
    "-reasons": ("rules, no two tests alike, with reasons", 200, parsed(programs.with_reasons)),
    "-values": ("named values", 100, parsed(programs.named_values)),
    "-chain": ("lists in a chain", 15, parsed(programs.chain)),
    "-points": ("rules of a scorecard", 200, parsed(programs.scorecard)),
    "-tests": ("TESTs", 100, parsed(programs.tests)),
}
FILE_JOBS = {
    "emit": ("`save`", exporting),
    "parse": ("`load`", parsing),
    "replace": ("`rulegen emit`, over an earlier output", exporting_again),
}
CASES = {
    "rows": Case("`learn`, loans in memory", "rows", 1_000_000, many_rows),
    "file": Case("`rulegen learn`, loans in Parquet", "rows", 1_000_000, many_rows_in_a_file),
    "columns": Case("`learn`, 5,000 rows", "columns", 200, learning(made_up.wide)),
    "categories": Case("`learn`, 100,000 rows", "categories", 1000, learning(made_up.shops)),
    "classes": Case("`learn`, 50,000 rows", "classes", 10, learning(made_up.clusters)),
    "noise": Case("`learn`, a target of pure noise", "rows", 20_000, learning(made_up.noise)),
    "regression": Case("`learn`, regression", "rows", 20_000, learning(made_up.surface)),
    **{
        f"points-{unit}": Case(
            f"`learn --style points`{rows}", unit, size, learning(make, style="points")
        )
        for unit, rows, size, make in (
            ("rows", "", 40_000, made_up.surface),
            ("columns", ", 5,000 rows", 20, made_up.wide),
            ("categories", ", 100,000 rows", 500, made_up.shops),
        )
    },
    "linear": Case("`learn --linear`", "rows", 20_000, learning(made_up.surface, linear=True)),
    **{
        name: Case(f"`learn --{option} {name}`", "rows", 10_000, learning(loans, **{option: name}))
        for option, names in (("preset", PRESETS), ("pruner", PRUNERS))
        for name in names
    },
    **{
        f"{job}-{to}{shape}": Case(f"{work}, {to}", unit, usual, measure(rules, suffix, **options))
        for job, (work, measure) in FILE_JOBS.items()
        for to, (suffix, options) in FORMATS.items()
        for shape, (unit, usual, rules) in EXPORTED.items()
        if job != "parse" or to not in ("javascript", "dmn")
        if (to, shape) != ("sql", "-chain")  # One expression would repeat each list too often.
    },
    "check": Case("`check`", "rules", 100, on_rules(rulegen.check)),
    "check-rows": Case("`check`, 50 rules", "rows", 100_000, on_rows(rulegen.check)),
    "diff": Case("`diff`, one rule edited", "rules", 100, on_rules(rulegen.diff, edited)),
    "explain": Case("`explain`, 10,000 rows", "rules", 100, on_rules(rulegen.explain, some_loans)),
    "explain-rows": Case("`explain`, 50 rules", "rows", 100_000, on_rows(rulegen.explain)),
    "report": Case("`report`, 10,000 rows", "rules", 100, on_rules(rulegen.report, some_loans)),
    "report-rows": Case("`report`, 50 rules", "rows", 100_000, on_rows(rulegen.report)),
    **{
        f"{job}-{name}": Case(f"`{job}`", unit, usual, on_program(job, write))
        for name, (unit, usual, write) in PROGRAMS.items()
        for job in ("check", "diff", "explain", "simplify", "report")
    },
    **{
        f"{job}-skus": Case(
            f"`{job}`", "rules, one for each SKU", 1000, on_program(job, programs.with_reasons)
        )
        for job in ("check", "report")
    },
    **{
        f"{job}-{name}": Case(f"`{job}`, {words}", unit, usual, scoring(job, *makers))
        for name, words, unit, usual, *makers in (
            ("policy", "named values", "rows", 100_000, counted_policy, table_files.dated_loans),
            ("list", "10,000 rows", "rules", 100, made_up.rules, some_loans),
            ("card", "10,000 rows", "rules of a scorecard", 100, made_up.scorecard, some_loans),
        )
        for job in SCORING
    },
    **{
        f"read-{name}": Case(f"reading {name}", "rows", usual, reading(name))
        for name, (usual, _) in table_files.FILES.items()
    },
    **{
        f"write-{suffix}": Case(
            f"`rulegen predict --keep-all --reasons 4`, to {suffix}",
            "rows",
            50_000,
            predicting("plain.parquet", f"out.{suffix}", "--keep-all", "--reasons", 4),
        )
        for suffix in OUTPUTS
    },
}


def measure_both(name, usual):
    logging.getLogger("rulegen").setLevel(logging.ERROR)
    measure = CASES[name].measure
    measure(max(2, round(usual * WARM_UP_SHARE)))  # Imports and compiled code are no part of it.
    return measure(usual), measure(usual * 10)


def cells(name, scale):
    case = CASES[name]
    usual = max(2, round(case.usual * scale))
    sizes = f"{usual:,} → {usual * 10:,} {case.unit}"
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            small, large = pool.apply_async(measure_both, (name, usual)).get(MOST_SECONDS)
        except multiprocessing.TimeoutError:
            return case.work, sizes, "", "", f"stopped after {MOST_SECONDS} s", ""
    return (
        case.work,
        sizes,
        f"{duration(small.seconds)} → {duration(large.seconds)}",
        f"{large.seconds / small.seconds:.1f}",
        f"{small.megabytes:.0f} → {large.megabytes:.0f}",
        f"{small.result} → {large.result}" if small.result else "",
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scale", type=float, default=1, help="a share of each size, for a trial")
    given = parser.parse_args()
    print_heading("Work", "Size", "Time", "Times as long", "Peak MB", "Remarks")
    for name in given.only:
        print_row(*cells(name, given.scale))


if __name__ == "__main__":
    main()
