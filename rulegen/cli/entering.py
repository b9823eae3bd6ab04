"""The values of a row, as `explain` and `consult` take them with --set."""

import click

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
