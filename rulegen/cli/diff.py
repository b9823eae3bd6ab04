"""`rulegen diff`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.options.analysis import DiffOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.analysis.diff import diff
lazy from rulegen.formats import load


@common.command()
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@common.json_option
@common.option_group(DiffOptions)
@common.option_group(SqlReadOptions)
def command(old: str, new: str, data: str | None, as_json: bool, **options: Any) -> None:
    """Prove that OLD and NEW give every possible row the same outcome, or show rows that differ.

    With DATA, also count the rows that change, and compare accuracy if it has the target. Files
    with a POSITIVE class must also agree on its chance. The exit status is 0 only when
    equivalence is proven.

    \b
    Examples:
      rulegen diff approved.rules proposed.rules loans.csv
      rulegen diff loans.rules legacy.sql --dialect postgresql
    """
    sql = common.sql_options(options, old, new)
    comparison = diff(load(old, **sql), load(new, **sql), data, **options)
    common.show(comparison, as_json, has_advice=True)
    if not comparison.equivalent:
        raise click.exceptions.Exit(common.FINDING)
