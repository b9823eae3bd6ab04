"""Help, the version and shell completion."""

import doctest
import shlex
from importlib.metadata import version

import click
import pytest
from click.testing import CliRunner

import rulegen
from rulegen.cli.app import COMMANDS, app


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_help_has_examples_that_parse(run, name):
    text = run(*name.split(), "--help").stdout
    lines = [line for line in text.splitlines() if line.startswith(f"    rulegen {name}")]
    assert lines
    for line in lines:
        _, command, *arguments = shlex.split(line)
        app.get_command(click.Context(app), command).make_context(command, arguments)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_a_function_with_an_example(name):
    assert doctest.DocTestParser().get_examples(getattr(rulegen, name).__doc__)


def test_the_version(run):
    assert run("--version").stdout == f"rulegen {version('rulegen')}\n"


def completed(instruction, line=""):
    words = line.split()
    env = {"_RULEGEN_COMPLETE": instruction, "COMP_WORDS": line, "COMP_CWORD": str(len(words) - 1)}
    result = CliRunner().invoke(app, env=env, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("rulegen le", ["plain,learn"]),
        ("rulegen learn t.csv --max-r", ["plain,--max-rules"]),
        ("rulegen emit m.rules --dialect p", ["plain,postgresql"]),
        ("rulegen learn loa", ["file,loa"]),
        ("rulegen check a.rules b", ["file,b"]),
        ("rulegen learn --config absent.yaml --validation v", ["file,v"]),
    ],
)
def test_completion(line, offers):
    assert completed("bash_complete", line).split() == offers


def test_completion_after_a_mistyped_command_is_quiet():
    assert not completed("bash_complete", "rulegen lern --t").strip()


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_has_a_script(shell):
    assert f"_RULEGEN_COMPLETE={shell}_complete" in completed(f"{shell}_source")
