"""`rulegen evaluate`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.errors import RuleError
from rulegen.options.data import FileOptions, ReadOptions
from rulegen.options.database import DatabaseOptions
from rulegen.options.learning import LearnOptions
from rulegen.options.scoring import EvaluateOptions
from rulegen.options.sql import SqlReadOptions
from rulegen.options.trees import TreeOptions
lazy from rulegen.api.cross_validate import cross_validate
lazy from rulegen.api.evaluate import evaluate
lazy from rulegen.api.predict import rules_for

_SHARED = ("target", "cost_matrix", "positive", "weights", *FileOptions.names())
_FOR_LEARNING = {*LearnOptions.names(), *TreeOptions.names(), *ReadOptions.names()} - {*_SHARED}


@common.command()
@click.argument("file", required=False)
@click.argument("data", required=False)
@common.option_group(EvaluateOptions)
@click.option("--cross-validate", type=int, metavar="N", help="Learn and score in N folds.")
@click.option("--fail-on-drift", is_flag=True, help="Exit with status 1 if the drift is material.")
@common.json_option
@common.option_group(DatabaseOptions)
@common.option_group(ReadOptions)
@common.option_group(SqlReadOptions)
@common.option_group(LearnOptions, skip=_SHARED)
@common.option_group(TreeOptions)
def command(
    file: str | None,
    data: str | None,
    cross_validate: int | None,
    fail_on_drift: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure the rules in FILE on the labelled rows of DATA, a table or a database's URL.

    With --cross-validate, give only DATA, --target and any options of `rulegen learn`.

    \b
    Example:
      rulegen evaluate loans.rules march.csv --by region --cost-matrix decline:approve=5
      rulegen evaluate loans.rules postgresql://ann@host/bank --table loans --fail-on-drift
      rulegen evaluate loans.csv --cross-validate 5 --target decision --max-rules 8
    """
    if cross_validate is None:
        found = _evaluated(file, data, options)
    elif fail_on_drift:
        raise click.UsageError("--fail-on-drift does not go with --cross-validate")
    elif (file is None) == (data is None) or "target" not in options:
        raise click.UsageError("--cross-validate takes one table and --target, and no rule file")
    else:
        found = _cross_validated(file or data, cross_validate, options)
    if fail_on_drift and found.drift is None:
        cause = "up-to-date counts in the file; run `rulegen refit`" if found.rows else "some rows"
        raise RuleError(f"--fail-on-drift needs {cause}")
    common.show(found, as_json)
    if fail_on_drift and found.drift.is_material:
        raise click.exceptions.Exit(common.FINDING)


for _parameter in command.params:  # `rulegen learn --help-all` explains these.
    if isinstance(_parameter, click.Option) and _parameter.name in _FOR_LEARNING:
        _parameter.hidden = True


def _evaluated(file: str | None, data: str | None, options: dict[str, Any]) -> Any:
    common.refuse_options(_FOR_LEARNING & set(options), "needs --cross-validate")
    if file is None or data is None:
        raise click.UsageError("give a rule file and a table, or a table and --cross-validate")
    sql = common.sql_options(options, file)
    return evaluate(rules_for(file, data, **sql), data, **options)


def _cross_validated(data: str | None, folds: int, options: dict[str, Any]) -> Any:
    common.refuse_options(
        set(options) - _FOR_LEARNING - {*_SHARED}, "does not go with --cross-validate"
    )
    return cross_validate(data, cv=folds, **options)
