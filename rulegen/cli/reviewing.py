"""What the commands that review and edit rules share."""

from typing import Any

import click

from rulegen.cli import common

value_option = click.option(
    "--set",
    "entries",
    multiple=True,
    metavar="INPUT=VALUE",
    help="The value of an input; with nothing after = it is missing.",
)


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


def show(result: Any, as_json: bool) -> None:
    if as_json:
        common.print_json(result.to_json())
    else:
        common.deliver(str(result))


def refuse_rewriting(file: str) -> None:
    """Python and SQL files may hold more than their rules, which writing them anew would lose."""
    from rulegen.formats import format_of

    if format_of(file) != "dsl":
        raise click.UsageError(f"only a .rules file is changed in place; for {file}, give -o")
