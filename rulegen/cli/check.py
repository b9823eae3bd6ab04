"""`rulegen check`."""

from os.path import splitext
from typing import Any

import click

from rulegen.cli import common
from rulegen.options.review import CheckOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.analysis.check import check, unknown_input
lazy from rulegen.analysis.findings import CheckResult
lazy from rulegen.formats import load, save
lazy from rulegen.formats.parsing import UnknownInputError


@common.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE... [DATA]")
@click.option("--fix", is_flag=True, help="Make the changes that keep every answer, in FILE.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Where --fix writes instead.")
@common.force_option
@common.json_option
@common.option_group(CheckOptions)
@common.option_group(SqlReadOptions)
def command(
    paths: tuple[str, ...],
    fix: bool,
    output: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find rules that cannot fire or can go, needless conditions and misspelt values.

    With DATA, a table that has the target, also find rules with little support and outcomes that
    the rows contradict. The exit status is 1 if a finding stands; notes do not count.

    \b
    Examples:
      rulegen check loans.rules
      rulegen check loans.rules loans.csv --min-rows 20
      rulegen check policies/*.rules --fix
    """
    has_data = len(paths) > 1 and splitext(paths[-1])[1].lower() not in (".rules", ".py", ".sql")
    files, data = (paths[:-1], paths[-1]) if has_data else (paths, None)
    if output is not None and (not fix or len(files) > 1 or output == "-"):
        raise click.UsageError("-o names the file that --fix writes for one FILE")
    common.refuse_overwriting(output, data)
    for file in files if fix and output is None else ():
        common.refuse_rewriting(file)
    sql = common.sql_options(options, *files, also_used=common.used_in_writing(output))
    results = [_check(f, data, (output or f) if fix else None, force, sql, options) for f in files]
    result = CheckResult.together(results)
    common.show(result, as_json)
    if not result.passed:
        raise click.exceptions.Exit(common.FINDING)


def _check(
    file: str,
    data: str | None,
    mended: str | None,
    force: bool,
    sql: dict[str, Any],
    options: dict[str, Any],
) -> CheckResult:
    try:
        rule_base = load(file, **sql)
    except UnknownInputError as error:
        return unknown_input(error)
    result = check(rule_base, data, fix=mended is not None, **options)
    if mended is None or result.rules is None or (mended == file and not result.fixes):
        return result
    save(result.rules, mended, force=force, dialect=sql.get("dialect"))
    return result.located_in(load(mended))
