"""`rulegen predict`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.database.addresses import database_file, in_database
from rulegen.options.data import FileOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.scoring import PredictOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.api.predict import rules_for
lazy from rulegen.database.predict import write_predictions
lazy from rulegen.scoring.predictions import predict_to


@common.command()
@click.argument("file")
@click.argument("data")
@common.output_option
@common.option_group(PredictOptions)
@common.option_group(DatabaseOptions)
@common.option_group(FileOptions)
@common.option_group(SqlReadOptions)
def command(file: str, data: str, output: str | None, force: bool, **options: Any) -> None:
    """Score each row of DATA with the rules in FILE, and write CSV with a `prediction` column.

    DATA is a table of any size, a database's URL, or - for standard input. An output named .tsv,
    .json, .jsonl, .parquet or .gz gets that format.

    \b
    Example:
      rulegen predict loans.rules applications.csv --keep id --rule -o decisions.csv
      rulegen predict loans.rules postgresql://ann@host/bank --table applications --keep id
    """
    common.refuse_overwriting(output, file)
    common.refuse_overwriting(output, database_file(data))
    common.guard_output(output, "table", force)
    rule_base = rules_for(file, data, **common.sql_options(options, file))
    if (value := PredictOptions.pick(options).value) is not None:
        rule_base = rule_base.giving(value)
    if in_database(data, options):
        write_predictions(output, rule_base, data, options)
    else:
        predict_to(output, rule_base, data, PredictOptions.pick(options), FileOptions.pick(options))
