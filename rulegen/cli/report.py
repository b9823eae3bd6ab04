"""`rulegen report`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.options.review import ReportOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.api.report import report
lazy from rulegen.formats import load


@common.command()
@click.argument("file")
@click.argument("data", required=False)
@common.output_option
@common.option_group(ReportOptions)
@common.option_group(SqlReadOptions)
def command(file: str, data: str | None, output: str | None, force: bool, **options: Any) -> None:
    """Write one HTML file that shows the rules in FILE to a reviewer.

    With DATA, a table that has the target, its rows give the figures; without, the counts in FILE
    do. The page holds no row of DATA unless you ask for --examples.

    \b
    Examples:
      rulegen report loans.rules -o loans.html
      rulegen report loans.rules march.csv --examples 3 --dialect postgresql -o loans.html
    """
    common.refuse_overwriting(output, file)
    common.guard_output(output, "html", force)
    sql = common.sql_options(options, file, also_used=["dialect"])
    common.deliver(report(load(file, **sql), data, dialect=sql.get("dialect"), **options), output)
