"""`rulegen report`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.options.analysis import ReportOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.api.report import report
lazy from rulegen.formats import load


@common.command()
@click.argument("file")
@click.argument("data", required=False)
@common.output_option
@click.option("--earlier", metavar="FILE", help="Show what has changed since this rule file.")
@common.option_group(ReportOptions)
@common.option_group(SqlReadOptions)
def command(
    file: str,
    data: str | None,
    earlier: str | None,
    output: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Write one HTML file that shows the rules in FILE to a reviewer.

    With a table, DATA, its rows give the figures; without, the counts in FILE do. Rows without the
    target give rates and drift. The page holds no row of DATA unless you ask for --examples.

    \b
    Examples:
      rulegen report loans.rules -o loans.html
      rulegen report loans.rules march.csv --by region --earlier signed.rules -o loans.html
    """
    files = [file] if earlier is None else [file, earlier]
    for each in files:
        common.refuse_overwriting(output, each)
    common.guard_output(output, "html", force)
    sql = common.sql_options(options, *files, also_used=["dialect"])
    rules, before = load(file, **sql), None if earlier is None else load(earlier, **sql)
    page = report(rules, data, earlier=before, dialect=sql.get("dialect"), **options)
    common.deliver(page, output)
