"""Help, the version and shell completion."""

import doctest
import re
import shlex
from importlib.metadata import version

import click
import pytest
from click.testing import CliRunner

import rulegen
from rulegen.cli.group import COMMANDS, app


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
        ("rulegen learn t.csv --max-ru", ["plain,--max-rules"]),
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


def test_learn_shows_the_everyday_options_until_all_are_asked_for(run):
    brief, whole = (
        set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run("learn", flag).stdout))
        for flag in ("--help", "--help-all")
    )
    command = app.get_command(click.Context(app), "learn")
    assert {"--target", "--max-rules", "--help-all"} < brief < whole
    assert len(brief) <= 30
    assert whole > {each.opts[-1] for each in command.params if isinstance(each, click.Option)}


def test_other_commands_show_all_their_options_either_way(run):
    assert run("predict", "--help-all").stdout == run("predict", "--help").stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--preset cart", ["Because of --preset, these are a tree's rules, one for each leaf"]),
        (
            "--max-depth 3 --multivariate",
            [
                "Because of --multivariate, these are a tree's rules, "
                "each pruned by a pessimistic estimate"
            ],
        ),
        ("--max-depth 3", []),
    ],
)
def test_the_summary_names_an_option_that_changed_the_learner(run, folder, options, said):
    summary = run("learn", "t.csv", "--target", "y", *options.split()).stderr
    assert re.findall("Because of [^;]*", summary) == said
