"""What the commands share: their common parameters and their ways of printing."""

import logging
import sys
from collections.abc import Callable, Collection, Iterable
from os.path import dirname, isdir, isfile, samefile
from typing import Any

import click
from click.core import ParameterSource

from rulegen.atomic import write_text
from rulegen.cli.parameters import GroupOption, read_config
from rulegen.cli.parameters import option_group as option_group
from rulegen.formats import format_of
from rulegen.options.sql import SqlReadOptions

FINDING = 1

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Write to this file, not to stdout."
)


class Command(click.Command):
    """A command whose options come in sections, and reach it only if the user gave them."""

    def sections(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        found: dict[str, list[click.Option]] = {"Options": []}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and not each.hidden:
                found.setdefault(getattr(each, "section", None) or "Options", []).append(each)
        return found

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in self.sections(ctx).items():
            with formatter.section(heading):
                formatter.write_dl([row for each in options if (row := each.get_help_record(ctx))])

    def invoke(self, ctx: click.Context) -> Any:
        for parameter in self.params:
            name = str(parameter.name)
            untouched = ctx.get_parameter_source(name) in (ParameterSource.DEFAULT, None)
            if isinstance(parameter, GroupOption) and untouched:
                ctx.params.pop(name, None)
        output = ctx.params.get("output")
        refuse_overwriting(output, ctx.params.get("data"))
        if output and not isdir(dirname(output) or "."):  # Said before any long work.
            raise click.UsageError(f"cannot write {output}: there is no such folder")
        return super().invoke(ctx)


def refuse_options(names: Iterable[str], reason: str) -> None:
    """An option that would have no effect is a misunderstanding, so name one and say why."""
    if name := min(names, default=None):
        raise click.UsageError(f"--{name.replace('_', '-')} {reason}")


def refuse_overwriting(output: str | None, source: str | None) -> None:
    """A slip of the hand must not replace a file that a command reads."""
    if output and source and isfile(output) and isfile(source) and samefile(output, source):
        raise click.UsageError(f"{output} is being read; name another file for -o")


def refuse_rewriting(file: str) -> None:
    """Python and SQL files may hold more than their rules, which writing them anew would lose."""
    if format_of(file) != "dsl":
        raise click.UsageError(f"only a .rules file is changed in place; for {file}, give -o")


def _be_quiet(ctx: click.Context, param: click.Parameter, quiet: bool) -> None:
    if quiet:
        logging.getLogger("rulegen").setLevel(logging.WARNING)


def command() -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command that also takes --config and --quiet."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(cls=Command)(function)
        for each in made.params:
            if isinstance(each, click.Argument) or each.metavar == "FILE":
                each.type = click.Path(readable=False)  # So that a shell completes file names.
        made.params += [
            click.Option(
                ["--config"],
                type=click.Path(dir_okay=False),
                is_eager=True,
                expose_value=False,
                callback=read_config,
                help="Read options from a YAML file; the command line wins.",
            ),
            click.Option(
                ["-q", "--quiet"],
                is_flag=True,
                expose_value=False,
                callback=_be_quiet,
                help="Print no progress or notes, only warnings.",
            ),
        ]
        return made

    return decorate


def sql_options(
    options: dict[str, Any], *files: str, also_used: Collection[str] = ()
) -> dict[str, Any]:
    """Take out of a command's options those that say how SQL is read.

    Unless one of its rule `files` is SQL, only those that it has another use for may be given.
    """
    taken = {name: options.pop(name) for name in SqlReadOptions.names() if name in options}
    if "sql" not in map(format_of, files):
        refuse_options(taken.keys() - also_used, f"is for reading a .sql file, not {files[0]}")
    return taken


def used_in_writing(output: str | None) -> list[str]:
    """The options for reading SQL that also bear on writing rules to this file."""
    return ["dialect"] if format_of(output or "") == "sql" else []


def deliver(text: str, output: str | None = None) -> None:
    """Write a result to a file, atomically, or else to stdout."""
    ended = text if text.endswith("\n") else text + "\n"
    if output is None or output == "-":
        sys.stdout.write(ended)
    else:
        write_text(output, ended)


def print_json(result: Any, output: str | None = None) -> None:
    """Print plain values as JSON; dates and the like become text."""
    import json

    deliver(json.dumps(result, indent=2, ensure_ascii=False, default=str), output)


def show(result: Any, as_json: bool) -> None:
    """Print a result that has a text and a `to_json`."""
    if as_json:
        print_json(result.to_json())
    else:
        deliver(str(result))
