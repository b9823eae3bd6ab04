"""The example rule files are what their tables give today."""

import runpy
from pathlib import Path

import rulegen
from rulegen.model.scalar import unmet_expectations

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_rule_files_are_current():
    current = runpy.run_path(str(EXAMPLES / "relearn.py"))["current_files"]()
    stored = {name: (EXAMPLES / name).read_text(encoding="utf-8") for name in current}
    assert stored == current, "run `make examples`"
    assert {path.relative_to(EXAMPLES).as_posix() for path in EXAMPLES.rglob("*.rules")} <= {
        *stored,
        "zoo.rules",  # Written by hand.
    }


def test_the_configuration_runs(run, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    result = run("learn", "--config", "examples/loans.yaml")
    assert 0 < len(rulegen.parse(result.stdout, "dsl").rules) <= 5


def test_the_loan_policy_reads_as_it_was_made():
    policy = rulegen.load(EXAMPLES / "loan-policy.rules")
    assert 'IF score IS MISSING AND purpose IN ("business", "holiday")' in str(policy)
    assert any("dti" in rule.inputs for rule in policy.rules if not rule.pinned)
    assert not any(unmet_expectations(policy, test) for test in policy.tests)


def test_every_stored_test_of_the_zoo_passes():
    result = rulegen.check(EXAMPLES / "zoo.rules")
    assert (result.findings, result.tests_run) == ((), 9)
