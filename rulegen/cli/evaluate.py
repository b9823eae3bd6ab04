"""`rulegen evaluate`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.options.reading import FileOptions
from rulegen.options.scoring import EvaluateOptions
from rulegen.options.sql import SqlReadOptions


@common.command()
@common.rule_file()
@click.argument("data")
@common.option_group(EvaluateOptions)
@common.json_option
@common.option_group(FileOptions)
@common.option_group(SqlReadOptions)
def command(file: str, data: str, as_json: bool, **options: Any) -> None:
    """Measure the rules in FILE on the labelled rows of DATA.

    \b
    Example:
      rulegen evaluate loans.rules march.csv --by region --cost-matrix decline:approve=5
    """
    from rulegen.api.scoring import evaluate
    from rulegen.cli.evaluation_text import evaluation_text
    from rulegen.formats import load

    sql = {name: options.pop(name) for name in SqlReadOptions.names() if name in options}
    found = evaluate(load(file, **sql), data, **options)
    if as_json:
        common.print_json(found.to_json())
    else:
        common.deliver(evaluation_text(found))
