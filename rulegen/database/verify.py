"""`rulegen.verify`: run the exports beside the library, and report the rows that differ."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from rulegen.atomic import StrPath
from rulegen.database.addresses import in_database
from rulegen.database.boundary_rows import made_rows, without_nan
from rulegen.database.connect import open_table
from rulegen.database.exports import Export, emitted, written
from rulegen.database.verification import MADE, Verification
from rulegen.database.verify_in_engine import engine_runs
from rulegen.database.verify_locally import (
    EMBEDDED,
    Batches,
    data_batches,
    local_runs,
    made_batches,
)
from rulegen.errors import OptionError, RuleError
from rulegen.formats import as_rule_base, format_of, load, read_text
from rulegen.formats.parsing import Source
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.model import RuleBase
from rulegen.model.risk import risk_fault
from rulegen.model.validation import validate
from rulegen.options.base import refuse_outside
from rulegen.options.data import FileOptions
from rulegen.options.database import VerifyOptions
from rulegen.options.sql import SqlReadOptions
from rulegen.progress import progress
lazy from rulegen.options.keywords import VerifyKeywords


def verify(
    rules: RuleBase | StrPath,
    data: Any = None,
    *,
    db: StrPath | None = None,
    **options: Unpack[VerifyKeywords],
) -> Verification:
    """Check that the exports give the library's answers, on `data` and on rows made from the rules.

    With a database as `db` and a `table` or `query`, or with a Spark DataFrame, the SQL runs there.
    Otherwise the emitted Python, SQLite and DuckDB are run, and the JavaScript if Node.js is there.
    A .sql file's own text is what runs.

    >>> import rulegen
    >>> rules = rulegen.parse('PREDICT risk INPUT age NUMBER IF age < 25 THEN "high" ELSE "low"')
    >>> found = rulegen.verify(rules, {"age": [19, 25, None]})
    >>> found.passed, [(run.export, run.rows) for run in found.runs[:3]]
    (True, [('Python', 3), ('SQLite', 3), ('DuckDB', 3)])
    """
    refuse_outside(options, VerifyOptions, FileOptions, SqlReadOptions)
    wanted, reading = VerifyOptions.pick(options), FileOptions.pick(options)
    sql = SqlReadOptions.pick(options)
    if db is not None and data is not None:
        raise OptionError("give either a table or db=")
    if db is None and not in_database(data, options):
        if data is None and (idle := [*reading.changed(), *["keep"] * bool(wanted.keep)]):
            raise OptionError(f"{idle[0]} needs a table; give DATA")
        with progress("Verifying"):
            return _locally(rules, data, wanted, reading, sql)
    if db is None and data is None:
        raise OptionError("table= and query= need a database; give its URL with db=")
    if unused := [*reading.changed()]:
        raise OptionError(f"{unused[0]} is for files: the SQL reads the table as it is")
    with progress("Verifying"):
        return _in_engine(rules, data if db is None else db, wanted, sql)


def _read(
    rules: RuleBase | StrPath, columns: Mapping[str, str], sql: SqlReadOptions
) -> tuple[RuleBase, Export | None]:
    """The rule base, and the text that it was read from if that is SQL."""
    if not isinstance(rules, str | os.PathLike) or format_of(rules) != "sql":
        rule_base = as_rule_base(rules)
        validate(rule_base)
        return rule_base, None
    if columns:
        raise OptionError("a .sql file names its own columns, so it does not go with columns=")
    path = os.fspath(rules)
    rule_base, file = (
        load(path, **sql.changed()),
        Source(read_text(path), path, same_newlines=False),
    )
    return rule_base, written(rule_base, file, sql.dialect, sql.alias)


def _in_engine(
    rules: RuleBase | StrPath, database: Any, wanted: VerifyOptions, sql: SqlReadOptions
) -> Verification:
    with open_table(database, wanted, FileOptions()) as table:
        dialect = table.dialect
        sql = SqlReadOptions.of({"dialect": dialect.name} | sql.changed())
        rule_base, export = _read(rules, wanted.columns, sql)
        if stale := risk_fault(rule_base):
            return Verification(stale=stale)
        export = export or emitted(rule_base, DIALECTS[str(sql.dialect)], wanted.columns)
        if export.dialect is not dialect:
            raise OptionError(
                f"the SQL is for {export.dialect.title}, but the database is {dialect.title}"
            )
        made = [*filter(export.takes, made_rows(rule_base))]
        return engine_runs(rule_base, export, table, made, wanted)


def _locally(
    rules: RuleBase | StrPath,
    data: Any,
    wanted: VerifyOptions,
    reading: FileOptions,
    sql: SqlReadOptions,
) -> Verification:
    rule_base, own = _read(rules, wanted.columns, sql)
    if stale := risk_fault(rule_base):
        return Verification(stale=stale)
    exports, notes = _embedded_exports(rule_base, own, wanted.columns, sql.dialect)
    made = [row for row in made_rows(rule_base) if not own or own.takes(row)]
    if own and own.is_hand_written:
        made = without_nan(rule_base, made)
    sources: dict[str, Batches] = {}
    if data is not None:
        sources[_label(data)] = data_batches(rule_base, data, reading, wanted.keep)
    sources[MADE] = made_batches(rule_base, made)
    ignores_case = (sql.collation or "").lower() == "nocase"
    found = Verification(tuple(local_runs(rule_base, exports, sources, wanted.show, ignores_case)))
    if isinstance(rules, str | os.PathLike) and format_of(rules) == "python":
        notes.append(f"{os.fspath(rules)} was parsed, not run; the Python was emitted from it anew")
    return replace(found, notes=tuple(notes))


def _embedded_exports(
    rule_base: RuleBase, own: Export | None, columns: Mapping[str, str], dialect: str | None
) -> tuple[list[Export], list[str]]:
    """The SQL that can run without a database, and a note on any that cannot."""
    if own and own.dialect.name in EMBEDDED:
        return [own], []
    exports, notes = [], []
    if (asked := own.dialect.name if own else dialect) not in (None, *EMBEDDED):
        notes.append(f"the SQL for {DIALECTS[str(asked)].title} was NOT run: that takes its engine")
    for name in EMBEDDED:
        try:
            exports.append(emitted(rule_base, DIALECTS[name], columns))
        except RuleError as refusal:
            notes.append(f"there is no SQL for {DIALECTS[name].title} to run: {refusal}")
    return exports, notes


def _label(data: Any) -> str:
    if not isinstance(data, str | os.PathLike):
        return "the table"
    return "standard input" if data == "-" else os.fspath(data)
