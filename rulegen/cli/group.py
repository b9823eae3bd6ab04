"""The click group: finds a subcommand, and turns messages and errors into lines on stderr."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rulegen.errors import RulegenError, suggestion, without_passwords
from rulegen.version import VERSION
lazy from rulegen.cli import (
    check,
    consult,
    diff,
    emit,
    evaluate,
    explain,
    learn,
    predict,
    refit,
    report,
    tree,
    verify,
)
lazy from rulegen.cli.flags import with_flags
lazy from rulegen.progress import above_bars

BAD_INPUT = 2
INTERRUPTED = 130
PIPE_CLOSED = 141

# Each is behind a lambda, so that only the one that runs is imported, and none for --help.
COMMANDS: dict[str, tuple[Callable[[], click.Command], str]] = {
    "learn": (lambda: learn.command, "Learn rules from a table."),
    "predict": (lambda: predict.command, "Score the rows of a table."),
    "emit": (lambda: emit.command, "Write rules as DSL, code, SQL or Markdown."),
    "evaluate": (lambda: evaluate.command, "Measure rules on labelled rows."),
    "explain": (lambda: explain.command, "Say why a row gets its outcome."),
    "consult": (lambda: consult.command, "Reach an outcome by answering questions."),
    "check": (lambda: check.command, "Find faults in a rule file."),
    "diff": (lambda: diff.command, "Compare two rule files by meaning."),
    "refit": (lambda: refit.command, "Recount, prune or extend rules on data."),
    "report": (lambda: report.command, "Write an HTML report for reviewers."),
    "verify": (lambda: verify.command, "Prove that the exports give the library's answers."),
    "tree": (lambda: tree.command, "Show a decision tree and how it was grown."),
}


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = click.style("warning: ", fg="yellow") if record.levelno >= logging.WARNING else ""
        _say(prefix + with_flags(record.getMessage()))


def _say(line: str) -> None:
    color = False if os.environ.get("NO_COLOR") else None
    with above_bars():
        click.echo(without_passwords(line), err=True, color=color)


def _fail(message: str) -> click.exceptions.Exit:
    _say(click.style("error: ", fg="red") + message)
    return click.exceptions.Exit(BAD_INPUT)


class _App(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:  # The shell is completing a line.
                return None
            ctx.fail(f"unknown command {cmd_name!r}{suggestion(cmd_name, COMMANDS)}")
        command, summary = COMMANDS[cmd_name]
        found = command()
        found.name, found.short_help = cmd_name, summary
        return found

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _reporting():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _reporting():
            return super().invoke(ctx)


@contextmanager
def _reporting() -> Iterator[None]:
    logger, handler = logging.getLogger("rulegen"), _StderrHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError:
        raise
    except click.UsageError as error:
        raise _fail(error.format_message()) from error
    except RulegenError as error:
        raise _fail(with_flags(str(error))) from error
    except KeyboardInterrupt:
        _say("interrupted")
        raise click.exceptions.Exit(INTERRUPTED) from None
    except BrokenPipeError:
        raise click.exceptions.Exit(PIPE_CLOSED) from None
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise _fail(f"{where}{error.strerror or error}") from error
    except MemoryError as error:
        raise _fail("out of memory") from error
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@click.group(
    "rulegen",
    cls=_App,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, message="rulegen %(version)s")
def app() -> None:
    """Learn short IF-THEN rules from a table, and run them as text, Python or SQL.

    \b
    Example:
      rulegen learn loans.csv --target decision -o loans.rules
      rulegen emit loans.rules --to sql --dialect postgresql
    """
