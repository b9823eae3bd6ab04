"""`rulegen emit`."""

from typing import Any

import click

from rulegen import formats
from rulegen.cli import common
from rulegen.errors import OptionError
from rulegen.model import RuleBase
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.sql import SqlOptions, SqlReadOptions
lazy from rulegen.database.columns import bind
lazy from rulegen.database.connect import open_table
lazy from rulegen.database.stored_types import types_of
lazy from rulegen.formats.sql.writer import needs_column_names


@common.command()
@click.argument("file")
@click.option(
    "--to",
    type=click.Choice(formats.WRITABLE, case_sensitive=False),
    help="The format to write. By default that of the suffix of -o, sql with SQL options, or dsl.",
)
@common.output_option
@click.option(
    "--db", metavar="URL", help="Read the dialect and the column types of --table from here."
)
@common.option_group(SqlOptions)
def command(
    file: str, to: str | None, output: str | None, db: str | None, force: bool, **options: Any
) -> None:
    """Write rules as a rule file, Python, JavaScript, SQL, Excel, DMN, JSON or Markdown.

    \b
    Examples:
      rulegen emit risk.rules -o risk.py
      rulegen emit risk.rules --to sql --dialect postgresql --table loans
      rulegen emit legacy.sql --dialect mysql -o legacy.rules
    """
    if db is not None and "table" not in options:
        raise OptionError("--db needs the name of a table; give --table")
    asked, to = to, to or _usual_format(file, output, options)
    reading = common.sql_options(options, file, also_used=["dialect"] if to == "sql" else [])
    if to != "sql":
        common.refuse_options(options, f"is for writing SQL, not {to}")
    if to != formats.format_of(file) or "template" in options:
        common.refuse_overwriting(output, file)
    rule_base = formats.load(file, **reading)
    options["dialect"] = reading.get("dialect")
    if db is not None:
        options |= _from_database(rule_base, db, options)
    if output not in (None, "-"):
        formats.save(rule_base, str(output), to=asked, force=force, **options)
        return
    if to == "sql":
        options = formats.with_sql_layout(rule_base, options, file)
    common.deliver(formats.emit(rule_base, to, **options))


def _from_database(rule_base: RuleBase, db: str, options: dict[str, Any]) -> dict[str, Any]:
    with open_table(db, DatabaseOptions(table=options["table"]), FileOptions()) as table:
        dialect, wanted = table.dialect, SqlOptions.of({**options, "dialect": table.dialect.name})
        if options["dialect"] not in (None, dialect.name):
            raise OptionError(f"the database is {dialect.title}, not {options['dialect']}")
        bind(rule_base, table, wanted.columns)  # An absent column is told now.
        found: dict[str, Any] = {"dialect": dialect.name}
        found["stored"] = types_of(table) | dict(wanted.stored)
    if wanted.form == "expression":
        return found | {"table": None}
    if not (wanted.keep or wanted.template) and needs_column_names(rule_base, dialect):
        found["keep"] = table.names
    return found


def _usual_format(file: str, output: str | None, options: dict[str, Any]) -> str:
    """That of the output's suffix; else SQL, if an option is given that reading has no use for."""
    if output not in (None, "-") and "template" not in options:
        return formats.format_of(str(output))
    for_reading = SqlReadOptions.names() if formats.format_of(file) == "sql" else []
    return "sql" if options.keys() - for_reading else "dsl"
