"""What the commands share: their common parameters and their ways of printing."""

import logging
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from os.path import dirname, isdir
from typing import Any
lazy import json

import click
from click.core import ParameterSource

from rulegen.cli.flags import with_flags
from rulegen.cli.parameters import GroupOption, read_config
from rulegen.cli.parameters import option_group as option_group
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.atomic import write_text
lazy from rulegen.data.output import output_format, require_predictions
lazy from rulegen.formats import WRITABLE, format_of
lazy from rulegen.formats.hand_edits import require_nothing_lost
lazy from rulegen.model import RuleBase
lazy from rulegen.output_checks import is_same_file, require_own, require_suffix

FINDING = 1
_HELP_ALL = "rulegen.help_all"

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that holds data or a person's work."
)
value_option = click.option(
    "--set",
    "entries",
    multiple=True,
    metavar="INPUT=VALUE",
    help="The value of an input; with nothing after = it is missing.",
)


def output_option[F: Callable[..., Any]](function: F) -> F:
    """-o, and --force."""
    return click.option(
        "-o", "--output", type=click.Path(dir_okay=False), help="Write to this file, not to stdout."
    )(force_option(function))


class Command(click.Command):
    """A command whose options come in sections, and reach it only if the user gave them."""

    everyday: Collection[str] = ()
    """If it names any options, --help shows only those, and --help-all the rest."""

    def sections(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        found: dict[str, list[click.Option]] = {"Options": []}
        for each in self.get_params(ctx):
            if isinstance(each, click.Option) and not each.hidden:
                found.setdefault(getattr(each, "section", None) or "Options", []).append(each)
        return found

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = self.sections(ctx)
        if self.everyday and not ctx.meta.get(_HELP_ALL):
            by_flag = {each.opts[-1]: each for options in sections.values() for each in options}
            shown = [by_flag[flag] for flag in (*self.everyday, "--help-all")]
            sections = {"Everyday options": shown}
        for heading, options in sections.items():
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
    if is_same_file(output, source):
        raise click.UsageError(f"{output} is being read; name another file for -o")


def guard_output(output: str | None, format: str, force: bool, new: RuleBase | None = None) -> None:
    """Before any long work, refuse a name that misleads or a file that must not be replaced.

    Besides those of `rulegen.output_checks`, the format is "rules", for the `new` ones, or "table".
    """
    if output is None or output == "-":
        return
    if format == "table":
        output_format(output, as_json=False)
        check = partial(require_predictions, output)
    elif format == "rules":
        require_suffix(output, WRITABLE)
        check = partial(require_nothing_lost, output, new=new)
    else:
        require_suffix(output, [format])
        check = partial(require_own, output, format)
    if not force:
        check()


def refuse_rewriting(file: str) -> None:
    """Python and SQL files may hold more than their rules, which writing them anew would lose."""
    if format_of(file) != "dsl":
        raise click.UsageError(f"only a .rules file is changed in place; for {file}, give -o")


def _be_quiet(ctx: click.Context, param: click.Parameter, quiet: bool) -> None:
    if quiet:
        logging.getLogger("rulegen").setLevel(logging.WARNING)


def _help_all(ctx: click.Context, param: click.Parameter, is_asked: bool) -> None:
    if is_asked and not ctx.resilient_parsing:
        ctx.meta[_HELP_ALL] = True
        click.echo(ctx.get_help(), color=ctx.color)
        ctx.exit()


def command(everyday: Collection[str] = ()) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command that also takes --config, --quiet and --help-all."""

    def decorate(function: Callable[..., Any]) -> click.Command:
        made = click.command(cls=Command)(function)
        made.everyday = everyday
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
            click.Option(
                ["--help-all"],
                is_flag=True,
                is_eager=True,
                expose_value=False,
                hidden=not everyday,
                callback=_help_all,
                help="Show every option.",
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
    deliver(json.dumps(result, indent=2, ensure_ascii=False, default=str), output)


def show(result: Any, as_json: bool, has_advice: bool = False) -> None:
    """Print a result that has a text and a `to_json`. Advice in the text names flags."""
    if as_json:
        print_json(result.to_json())
    else:
        deliver(with_flags(str(result)) if has_advice else str(result))


def entered_values(entries: tuple[str, ...], names: list[str]) -> dict[str, str | None]:
    """The values given with --set. An input's name may itself hold "="."""
    values = {}
    for entry in entries:
        if "=" not in entry:
            raise click.UsageError(f"--set takes INPUT=VALUE, not {entry!r}")
        fitting = (name for name in names if entry.startswith(f"{name}="))
        name = max(fitting, key=len, default=entry.partition("=")[0])
        values[name] = entry[len(name) + 1 :] or None
    return values
