"""`rulegen verify`."""

from typing import Any

import click

from rulegen.cli import common
from rulegen.options.data import FileOptions
from rulegen.options.database import VerifyOptions
from rulegen.options.sql import SqlReadOptions
lazy from rulegen.database.verify import verify


@common.command()
@click.argument("file")
@click.argument("data", required=False)
@click.option("--db", metavar="URL", help="Run the SQL in this database, which is only read.")
@common.option_group(VerifyOptions)
@common.json_option
@common.option_group(FileOptions)
@common.option_group(SqlReadOptions)
def command(file: str, data: str | None, db: str | None, as_json: bool, **options: Any) -> None:
    """Run the exports of FILE beside the library, and report each row on which they differ.

    The rows are those of DATA or of a database's table, and boundary, missing and unseen values
    made from the rules. With no database, the emitted Python, SQLite and DuckDB are run, and the
    JavaScript if Node.js is there. If FILE is SQL, its own text is run. The exit status is 1 if a
    row differs or a column has a wrong type.

    \b
    Examples:
      rulegen verify loans.rules loans.csv
      rulegen verify loans.sql --db postgresql://ann@host/bank --table loans --keep id
    """
    sql = common.sql_options(options, file, also_used=["dialect", "collation"])
    found = verify(file, data, db=db, **sql, **options)
    common.show(found, as_json, has_advice=True)
    if not found.passed:
        raise click.exceptions.Exit(common.FINDING)
