"""Time learn, evaluate, predict and verify on large tables in PostgreSQL and in local Spark.

.ci/servers python -m benchmarks.in_database

The rows are made inside the engine. Each step runs in a new process, whose peak memory is the
client's; Spark's JVM is the engine, and is not counted.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rulegen
from rulegen.cli.app import app

STEPS = ("learn", "evaluate", "predict", "verify")
TABLE = "rulegen_benchmark"
# Three rules decide the class, and one label in twenty is flipped, so the best accuracy is 95%.
# A rare class has one row in 10,000.
INPUTS = """
SELECT id, floor(20000 + 80000 * random()) AS income, CAST(18 + floor(62 * random()) AS INT) AS age,
  random() AS debt_ratio, CAST(floor(5 * random() * random()) AS INT) AS late_payments,
  CASE WHEN random() < 0.9 THEN floor(450 + 400 * random()) END AS score,
  concat('purpose ', floor(8 * random())) AS purpose,
  concat('region ', floor(50 * random())) AS region,
  random() AS signal, random() AS noise, random() < 0.05 AS flipped
FROM {numbers}
"""
ROWS = f"""
SELECT id, income, age, debt_ratio, late_payments, score, purpose, region, signal, noise,
  CASE WHEN signal > 0.9999 THEN 'fraud'
       WHEN ((debt_ratio > 0.7 AND income < 55000) OR COALESCE(score < 600 AND age < 40, FALSE)
             OR (late_payments >= 3 AND purpose IN ('purpose 1', 'purpose 4'))) <> flipped
       THEN 'decline' ELSE 'approve' END AS decision
FROM ({INPUTS}) AS inputs
"""


class PostgreSQL:
    def __init__(self, folder):
        self.folder, self.data = folder, os.environ["RULEGEN_POSTGRESQL_URL"]
        self.rows = {"table": TABLE}

    def _execute(self, *statements):
        import sqlalchemy

        with sqlalchemy.create_engine(self.data, isolation_level="AUTOCOMMIT").connect() as server:
            for statement in statements:
                server.exec_driver_sql(statement)

    def create(self, n_rows):
        rows = ROWS.format(numbers=f"generate_series(1, {n_rows}) AS id")
        table = f"CREATE UNLOGGED TABLE {TABLE} AS {rows}"
        self._execute("SELECT setseed(0)", table, f"VACUUM ANALYZE {TABLE}")

    def drop(self):
        self._execute(f"DROP TABLE IF EXISTS {TABLE}")

    def predict(self, rules):
        output = self.folder / "scored.parquet"
        arguments = ["predict", rules, self.data, "--table", TABLE, "--keep", "id", "-o", output]
        app(list(map(str, arguments)), standalone_mode=False)


class Spark:
    def __init__(self, folder):
        from tests import engines

        self.folder, self.rows, self.session = folder, {}, engines.Spark().session

    @property
    def data(self):
        return self.session.read.parquet(str(self.folder / TABLE))

    def create(self, n_rows):
        rows = self.session.sql(
            ROWS.format(numbers=f"range(0, {n_rows}, 1, {n_rows // 10**6 + 1})")
        )
        rows.write.parquet(str(self.folder / TABLE), "overwrite")

    def drop(self):
        """The files go with the folder."""

    def predict(self, rules):
        scored = rulegen.predict(rules, self.data, keep="id")
        scored.write.parquet(str(self.folder / "scored"), "overwrite")


ENGINES = {"postgresql": PostgreSQL, "spark": Spark}


def take_step(engine, step):
    """Do one step, and say what came of it."""
    rules = engine.folder / "loans.rules"
    if step == "learn":
        learned = rulegen.learn(engine.data, "decision", **engine.rows)
        rulegen.save(learned, rules)
        return f"{len(learned.rules)} rules, {learned.size} conditions"
    if step == "evaluate":
        found = rulegen.evaluate(rules, engine.data, **engine.rows)
        recall = next(each.recall for each in found.classes if each.label == "fraud")
        return f"accuracy {found.accuracy:.2%}, rare class recalled {recall:.0%}"
    if step == "predict":
        return engine.predict(rules) or "to Parquet"
    found = rulegen.verify(rules, db=engine.data, **engine.rows)
    return f"{found.runs[0].differing} of {found.runs[0].rows:,} rows differ"


def measure(name, step, folder):
    engine, start = ENGINES[name](folder), time.perf_counter()
    result = take_step(engine, step)
    megabytes = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    print(json.dumps([time.perf_counter() - start, megabytes, result]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.step:
        return measure(given.engines[0], given.step[0], Path(given.step[1]))
    # Compiling the learner is no part of the figures.
    rulegen.learn({"x": [*range(500)], "y": [n % 7 < 3 for n in range(500)]}, "y")
    print("| Engine | Rows | Step | Seconds | Client's peak, MB | Result |\n" + "|---" * 6 + "|")
    for name in given.engines:
        for n_rows in given.rows:
            with tempfile.TemporaryDirectory() as folder:
                engine = ENGINES[name](Path(folder))
                try:
                    engine.create(n_rows)
                    for step in STEPS:
                        command = ["-m", __spec__.name, "--engines", name, "--step", step, folder]
                        output = subprocess.check_output([sys.executable, *command], text=True)
                        seconds, peak, result = json.loads(output.splitlines()[-1])
                        cells = (name, f"{n_rows:,}", step, f"{seconds:.1f}", f"{peak:.0f}", result)
                        print(f"| {' | '.join(cells)} |", flush=True)
                finally:
                    engine.drop()


if __name__ == "__main__":
    main()
