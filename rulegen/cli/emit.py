"""`rulegen emit`."""

from typing import Any

import click

from rulegen import formats
from rulegen.cli import common
from rulegen.options.sql import SqlOptions, SqlReadOptions


@common.command()
@click.argument("file")
@click.option(
    "--to",
    type=click.Choice(formats.WRITABLE, case_sensitive=False),
    help="The format to write. By default that of the suffix of -o, sql with SQL options, or dsl.",
)
@common.output_option
@common.option_group(SqlOptions)
def command(file: str, to: str | None, output: str | None, **options: Any) -> None:
    """Write rules in the rule language, or as Python, SQL or a Markdown table.

    \b
    Examples:
      rulegen emit risk.rules -o risk.py
      rulegen emit risk.rules --to sql --dialect postgresql --table loans
      rulegen emit legacy.sql --dialect mysql -o legacy.rules
    """
    reading = {name: options[name] for name in SqlReadOptions.names() if name in options}
    rule_base = formats.load(file, **reading)
    if to is None and output is not None and output != "-":
        to = formats.format_of(output)
    elif to is None:
        are_spent = formats.format_of(file) == "sql" and options == reading
        to = "sql" if options and not are_spent else "dsl"
    if to != formats.format_of(file) or "template" in options:
        common.refuse_overwriting(output, file)
    common.deliver(formats.emit(rule_base, to, **options), output)
