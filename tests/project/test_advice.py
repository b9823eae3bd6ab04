"""Advice names a keyword in Python, and the same option's flag on the command line."""

import ast
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import rulegen
from rulegen.cli.app import app
from rulegen.cli.flags import with_flags

PACKAGE = Path(rulegen.__file__).parent
# The command line, the help of its flags, and the arguments of Node.js.
MAY_NAME_FLAGS = ("cli/", "options/", "database/node.py")


def messages():
    """Each piece of text in the library that is no docstring, less any `command` in it."""
    for path in PACKAGE.rglob("*.py"):
        if not path.relative_to(PACKAGE).as_posix().startswith(MAY_NAME_FLAGS):
            nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.Constant) and node not in docstrings:
                    yield path.name, re.sub("`rulegen [^`]*`", "", str(node.value))


def test_the_library_names_no_flag():
    assert [each for each in messages() if re.search(r"(?<![^ (])--[a-z]", each[1])] == []


def test_the_keywords_that_python_is_told_to_add_settle_a_table(tmp_path):
    path = tmp_path / "t.csv"
    rows = (f"{n if n else 'none yet'},0{n % 9 + 1}/02/2020,{'ab'[n % 2]}\n" for n in range(60))
    path.write_text("the age,day,y\n" + "".join(rows))
    with pytest.raises(rulegen.RulegenError) as refused:
        rulegen.learn(path, "y")
    advice = str(refused.value).rpartition("add: ")[2]
    call = ast.parse(f"learn({advice})", mode="eval").body
    given = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
    assert given == {"missing_in": {"the age": ["none yet"]}, "date_format": ["%d/%m/%Y"]}
    assert rulegen.learn(path, "y", **given).classes == ("a", "b")
    told = CliRunner().invoke(app, ["learn", str(path), "-t", "y"]).stderr
    assert told.endswith("add: --missing-in 'the age=none yet' --date-format %d/%m/%Y\n")


@pytest.mark.parametrize(
    "text",
    ["no column 'a seed= b'", 'R1 tests x for "a table= b"', "a.sql:1:1: x\n    by= 3", "x= 1"],
)
def test_the_users_own_text_is_not_respelt(text):
    assert with_flags(text) == text
