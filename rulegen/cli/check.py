"""`rulegen check`."""

from os.path import splitext
from typing import Any

import click

from rulegen.cli import common
from rulegen.options.analysis import CheckOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.analysis.check import check, unknown_input
lazy from rulegen.analysis.findings import CheckResult
lazy from rulegen.formats import load, save
lazy from rulegen.formats.parsing import UnknownInputError


@common.command()
@click.argument("paths", nargs=-1, required=True, metavar="FILE... [DATA]")
@click.option("--fix", is_flag=True, help="Make the changes that keep every answer, in FILE.")
@click.option("--add-tests", is_flag=True, help="Add a TEST for each rule and boundary to FILE.")
@click.option("-o", "--output", type=click.Path(dir_okay=False), help="Where to write instead.")
@common.force_option
@common.json_option
@common.option_group(CheckOptions)
@common.option_group(SqlReadOptions)
def command(
    paths: tuple[str, ...],
    fix: bool,
    add_tests: bool,
    output: str | None,
    force: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Run the TESTs, and find dead or needless rules and conditions and misspelt values.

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
    edits = {"fix": fix, "add_tests": add_tests}
    writes = fix or add_tests
    if output is not None and (not writes or len(files) > 1 or output == "-"):
        raise click.UsageError("-o names the file that --fix or --add-tests writes for one FILE")
    common.refuse_overwriting(output, data)
    for file in files if writes and output is None else ():
        common.refuse_rewriting(file)
    sql = common.sql_options(options, *files, also_used=common.used_in_writing(output))
    results = [
        _check(file, data, (output or file) if writes else None, force, sql, options | edits)
        for file in files
    ]
    result = CheckResult.together(results)
    common.show(result, as_json, has_advice=True)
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
    result = check(rule_base, data, **options)
    is_changed = result.fixes or result.tests_added
    if mended is None or result.rules is None or (mended == file and not is_changed):
        return result
    save(result.rules, mended, force=force, dialect=sql.get("dialect"))
    return result.located_in(load(mended))
