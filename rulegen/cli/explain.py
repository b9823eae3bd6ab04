"""`rulegen explain`."""

from dataclasses import replace
from typing import Any

import click

from rulegen.cli import common
from rulegen.options.analysis import ExplainOptions
from rulegen.options.data import FileOptions
from rulegen.options.scoring import PredictOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.analysis.explain import explain, reasons, refuse_steering
lazy from rulegen.analysis.user_input import input_named, typed_value
lazy from rulegen.formats import load
lazy from rulegen.scoring.predictions import predict_to


@common.command()
@click.argument("file")
@click.argument("data", required=False)
@common.value_option
@common.output_option
@common.option_group(PredictOptions, skip=("rule", "reason"))
@common.option_group(ExplainOptions)
@common.option_group(SqlReadOptions)
def command(
    file: str,
    data: str | None,
    entries: tuple[str, ...],
    output: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Say which rule decides a row, why earlier ones do not, and what would change the outcome.

    Give the row with --set, or as --row of DATA. With DATA alone, write CSV with the columns
    prediction, rule, reason and conditions for every row.

    \b
    Examples:
      rulegen explain loans.rules loans.csv --row 3 --fixed age
      rulegen explain loans.rules --set income=30000 --set score=
      rulegen explain loans.rules applications.csv --keep id -o reasons.csv
    """
    settings, columns = ExplainOptions.pick(options), PredictOptions.pick(options)
    if (data is None) != bool(entries) or (entries and settings.row):
        raise click.UsageError("give either DATA or the values of one row with --set")
    if entries:
        idle = FileOptions.pick(options).changed().keys() - {"missing", "missing_in"}
        common.refuse_options(idle, "is for reading DATA, not the values of --set")
    common.refuse_overwriting(output, file)
    rule_base = load(file, **common.sql_options(options, file))
    if data is not None and settings.row is None:
        refuse_steering(settings)
        common.guard_output(output, "table", force)
        predict_to(output, rule_base, data, columns, FileOptions.pick(options), reasons(rule_base))
        return
    if output or columns.changed().keys() - {"json"}:
        raise click.UsageError("-o and the options for columns are for a whole table")
    texts = common.entered_values(entries, list(rule_base.inputs_by_name))
    # Without the lists of categories, only `explain` itself warns of a near miss.
    inputs = {name: replace(input_named(rule_base, name), categories=()) for name in texts}
    row = {declared.name: typed_value(declared, texts[name]) for name, declared in inputs.items()}
    # Read again without its sign, 0.5% would be refused as a fraction.
    row |= {declared.name: texts[name] for name, declared in inputs.items() if declared.unit}
    absent = [each.name for each in rule_base.used_inputs if each.name not in row]
    if entries and absent:
        raise click.UsageError(
            f"--set gives no value for {', '.join(absent)} (end at = for a missing one)"
        )
    common.show(explain(rule_base, data or row, **settings.changed()), columns.json)
