"""`rulegen refit`."""

from dataclasses import asdict
from typing import Any

import click

from rulegen.cli import common
from rulegen.options.analysis import RefitOptions
from rulegen.options.data import ReadOptions
from rulegen.options.learning import LearnOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen import formats
lazy from rulegen.analysis.changes import changes
lazy from rulegen.api.refit import refit


@common.command()
@click.argument("file")
@click.argument("data")
@common.output_option
@click.option("--in-place", is_flag=True, help="Write the result over FILE.")
@common.json_option
@common.option_group(RefitOptions)
@common.option_group(LearnOptions, skip=("task", "style"))
@common.option_group(ReadOptions)
@common.option_group(SqlReadOptions)
def command(
    file: str,
    data: str,
    output: str | None,
    force: bool,
    in_place: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Count the rules in FILE on DATA again, keeping names, comments and order, and print them.

    The options of `learn` steer --prune and --extend, by default as the rules were learned. A rule
    marked PINNED only ever gets new counts.

    \b
    Examples:
      rulegen refit loans.rules loans.csv --in-place
      rulegen refit loans.rules loans.csv --extend -o next.rules
      rulegen refit loans.rules loans.csv --unknown-to refer --unknown-in score
    """
    if in_place:
        if output is not None:
            raise click.UsageError("give either -o or --in-place")
        common.refuse_rewriting(file)
        output = file
    common.refuse_overwriting(output, options.get("validation"))
    sql = common.sql_options(options, file, also_used=common.used_in_writing(output))
    before = formats.load(file, **sql)
    common.guard_output(output, "rules", force, before)
    after = refit(before, data, **options)
    if output not in (None, "-"):
        formats.save(after, str(output), force=force, dialect=sql.get("dialect"))
    elif not as_json:
        common.deliver(str(after))
    if as_json:
        rows = {rule.name: rule.evidence and rule.evidence.rows for rule in after.all_rules}
        edits = list(map(asdict, changes(before, after)))
        common.print_json({"rows": rows, "changes": edits, "rules": str(after)})
