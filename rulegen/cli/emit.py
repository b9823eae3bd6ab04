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
def command(file: str, to: str | None, output: str | None, force: bool, **options: Any) -> None:
    """Write rules in the rule language, or as Python, JavaScript, SQL or a Markdown table.

    \b
    Examples:
      rulegen emit risk.rules -o risk.py
      rulegen emit risk.rules --to sql --dialect postgresql --table loans
      rulegen emit legacy.sql --dialect mysql -o legacy.rules
    """
    asked, to = to, to or _usual_format(file, output, options)
    reading = common.sql_options(options, file, also_used=["dialect"] if to == "sql" else [])
    if to != "sql":
        common.refuse_options(options, f"is for writing SQL, not {to}")
    if to != formats.format_of(file) or "template" in options:
        common.refuse_overwriting(output, file)
    rule_base = formats.load(file, **reading)
    options["dialect"] = reading.get("dialect")
    if output not in (None, "-"):
        formats.save(rule_base, str(output), to=asked, force=force, **options)
        return
    if to == "sql":
        options = formats.with_sql_layout(rule_base, options, file)
    common.deliver(formats.emit(rule_base, to, **options))


def _usual_format(file: str, output: str | None, options: dict[str, Any]) -> str:
    """That of the output's suffix; else SQL, if an option is given that reading has no use for."""
    if output not in (None, "-"):
        return formats.format_of(str(output))
    for_reading = SqlReadOptions.names() if formats.format_of(file) == "sql" else []
    return "sql" if options.keys() - for_reading else "dsl"
