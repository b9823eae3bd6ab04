"""The credit tutorial, run as a reader would run it.

Its table is not ours to ship. GERMAN_CREDIT may name a copy, and the output is then compared with
the page; otherwise the steps run on made-up loans, and must end as the page says.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

TABLE = os.environ.get("GERMAN_CREDIT")


def made_up_loans(n=1_000):
    random = np.random.default_rng(0)
    years, jobs = random.integers(0, 5, n), ["unemployed", "<1", "1<=X<4", "4<=X<7", ">=7"]
    table = pd.DataFrame(
        {
            "checking_status": random.choice(["0<=X<200", "<0", ">=200", "no checking"], n),
            "savings_status": random.choice(["<100", "no known savings"], n),
            "duration": random.integers(4, 60, n),
            "credit_amount": random.integers(5, 140, n) * 100,
            "installment_commitment": random.integers(1, 5, n),
            "employment": np.array(jobs)[years],
        }
    )
    for name in ("personal_status", "age", "foreign_worker", "own_telephone", "credit_history"):
        table[name] = random.choice(["a", "b"], n)
    risk = table.duration / 20 + table.credit_amount / 5000 - years / 2 - 4.5
    risk += 1.5 * (table.checking_status == "<0") + 1.5 * (table.savings_status == "<100")
    table["risk"] = np.where(random.logistic(size=n) < risk, "bad", "good")
    table.loc[4] = table.loc[risk.idxmax()]  # The applicant whose decline is explained.
    return table


def without_figures(text):
    """Figures shift with the learner, and the words around them should not."""
    return re.sub(r"\d[\d,.]*", "N", text)


def apply_edit(block):
    """Replace the text marked - by that marked +."""
    old, new = (
        "\n".join(line[1:] for line in block.splitlines() if line.startswith(sign)) for sign in "-+"
    )
    text = Path("policy.rules").read_text()
    assert old.strip() in text
    Path("policy.rules").write_text(text.replace(old.strip(), new.strip(), 1))


def execute(run, command):
    program, *arguments = shlex.split(command)
    if program == "cp":
        shutil.copy(*arguments)
        return 0, ""
    if program == "cat":
        return 0, Path(*arguments).read_text()
    assert program == "rulegen"
    result = run(*arguments)
    return result.exit_code, result.output


def test_each_command_gives_what_the_tutorial_shows(run, examples, tmp_path, monkeypatch):
    tutorial = (examples.parent / "docs" / "credit-tutorial.md").read_text()
    if TABLE:
        shutil.copy(TABLE, tmp_path / "credit.csv")
    else:
        made_up_loans().to_csv(tmp_path / "credit.csv", index=False)
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE):
        if language == "diff":
            apply_edit(block)
        elif language == "yaml":
            Path("policy.yaml").write_text(block)
        for step in re.split(r"^\$ (?!echo)", block, flags=re.MULTILINE)[1:]:
            shown, _, status = step.partition("$ echo $?\n")
            command, *lines = shown.splitlines()
            exit_code, output = execute(run, command)
            assert exit_code == int(status or 0), output
            for line in lines if TABLE else ():
                assert without_figures(line.removesuffix("...")) in without_figures(output), command
    assert "No account and no known savings" in Path("policy.html").read_text()
    assert "CREATE" in Path("policy.sql").read_text()
