"""The manual stays true to the product."""

import re
import shlex
from pathlib import Path

import pytest

import rulegen
from rulegen import limits
from tests.project.reference import PAGE, anchor, current_page

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf-8") == current_page(), "run python -m tests.project.reference"


def test_the_reference_names_each_environment_variable():
    code = "".join(path.read_text("utf-8") for path in ROOT.glob("rulegen/**/*.py"))
    read = set(re.findall(r'(?:environ\.get\(|environ\[|getenv\()"(\w+)"', code))
    assert "NO_COLOR" in read
    assert [name for name in read if f"`{name}`" not in PAGE.read_text("utf-8")] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    without_code = re.sub(r"`[^`\n]*`", "", prose(page))
    for path, heading in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", without_code):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            assert heading in map(anchor, re.findall(r"(?m)^#+ (.*)", prose(target))), path


def test_the_limits_are_stated_or_linked():
    text = (ROOT / "docs" / "limits.md").read_text("utf-8")
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            figure = f"{value >> 20} MiB" if name.endswith("BYTES") else f"{value:,}"
            assert f"| {figure} | `{name}` |" in text
    for page in ROOT.glob("docs/*.md"):
        assert "\n## Limits\n" not in prose(page) or f"({page.name}#limits)" in text


def test_the_language_page_holds_rules_and_code_that_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "language.md").read_text("utf-8")
    (_, first), *others = re.findall(r"(?ms)^```(\w*)\n(.*?)^```", text)
    assert rulegen.parse(first).size == 5
    whole_files = [code for _, code in others if code.startswith("PREDICT")]
    assert [len(rulegen.parse(code).lets) for code in whole_files] == [3, 1]
    exec(next(code for language, code in others if language == "python"), {})
    assert (tmp_path / "y.py").exists()


@pytest.mark.parametrize("name", ["README.md", "docs/learning.md", "docs/scorecards.md"])
def test_the_commands_print_what_the_page_shows(name, run, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / name).read_text("utf-8")
    (session,) = re.findall(r"(?ms)^```console\n(.*?)^```", text)
    for step in re.split(r"(?m)^\$ ", session)[1:]:
        command, _, shown = step.partition("\n")
        program, *arguments = shlex.split(command)
        output = Path(*arguments).read_text() if program == "cat" else run(*arguments).output
        output = re.sub(r"(?m)^(Compiling|Searching).*\n", "", output)
        assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), output, re.DOTALL)
    exec("".join(re.findall(r"(?ms)^```python\n(.*?)^```", text)), {})
