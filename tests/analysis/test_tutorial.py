"""The tutorials, run as a reader would run them."""

import re
import shlex
import shutil
from pathlib import Path

LEARNED_RULE = re.compile(r"\bR\d+\b|\bELSE\b")


def without_figures(text):
    """Figures shift with the learner, and the words around them should not."""
    return re.sub(r"\d[\d,.]*", "N", text)


def apply_edit(block):
    """Replace the lines marked -, or else put the lines marked + above the first learned rule."""
    old, new = (
        "".join(line[1:] for line in block.splitlines(keepends=True) if line.startswith(sign))
        for sign in "-+"
    )
    text = Path("policy.rules").read_text()
    assert (old or "R1:") in text
    Path("policy.rules").write_text(text.replace(old or "R1:", new if old else f"{new}R1:", 1))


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
    shutil.copy(examples / "loans.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE):
        if language == "diff":
            apply_edit(block)
            continue
        for step in re.split(r"^\$ (?!echo)", block, flags=re.MULTILINE)[1:]:
            shown, _, status = step.partition("$ echo $?\n")
            command, *lines = shown.splitlines()
            exit_code, output = execute(run, command)
            assert exit_code == int(status or 0), output
            for line in lines:
                if line != "..." and not LEARNED_RULE.search(line):
                    assert without_figures(line) in without_figures(output), command
    assert "Debts are over 70% of income" in Path("policy.html").read_text()
    assert "CREATE" in Path("policy.sql").read_text()


def test_the_zoo_tutorial_shows_what_its_commands_print(run, examples, tmp_path, monkeypatch):
    tutorial = (examples.parent / "docs" / "zoo-tutorial.md").read_text()
    path = Path(shutil.copy(examples / "zoo.rules", tmp_path))
    monkeypatch.chdir(tmp_path)
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", tutorial, re.DOTALL | re.MULTILINE):
        if language == "diff":
            added, kept = (line[1:] for line in block.splitlines())
            path.write_text(path.read_text().replace(kept, f"{added}\n{kept}"))
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *lines = step.splitlines()
            typed = "".join(re.findall(r"^\w+ \(.*\): (.*\n)", step, re.MULTILINE))
            output = (
                run(*command.split()[1:], input=typed).output if typed else execute(run, command)[1]
            )
            assert set(lines) <= {"...", *output.splitlines()}, output
