"""A rule base as text, and back: the rule language, Python and SQL."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager
from json import detect_encoding
from typing import Any

from rulegen.atomic import StrPath, write_text
from rulegen.errors import OptionError, RuleError, suggestion
from rulegen.limits import MAX_RULE_FILE_BYTES
from rulegen.model import RuleBase
from rulegen.outputs import has_content, named_format, require_suffix

READABLE = ("dsl", "python", "sql")
WRITABLE = (*READABLE, "markdown")
_MAY_BE_SQL = ("sql", None)


def format_of(path: StrPath) -> str:
    """The format that a file's suffix stands for; the rule language if it is none of the others.

    >>> format_of("risk.SQL"), format_of("risk.txt")
    ('sql', 'dsl')
    """
    named = named_format(path)
    return named if named in WRITABLE else "dsl"


def emit(
    rules: RuleBase | StrPath, to: str = "dsl", dialect: str | None = None, **sql_options: Any
) -> str:
    """Write a rule base as "dsl", "python", "sql" or "markdown". SQL is SQLite's by default.

    From the path of a .sql file that rulegen wrote, SQL keeps its dialect, form and mapping.

    >>> print(emit(parse('predict y input x number if x > 1.0 then "a" else "b"')))
    PREDICT y CLASSES ("a", "b")
    INPUT x NUMBER
    <BLANKLINE>
    R1: IF x > 1 THEN "a"
    ELSE "b"
    <BLANKLINE>
    FORMAT 1
    <BLANKLINE>
    """
    from rulegen.model.validation import validate

    to = _known_format(to, WRITABLE, sql_options)
    if to != "sql" and sql_options:
        _refuse_statement_options(to, sql_options)
    rule_base = as_rule_base(rules)
    validate(rule_base)
    if to == "sql":
        from rulegen.formats.sql.writer import emit_sql

        sources = [] if isinstance(rules, RuleBase) else [rules]
        options = with_sql_layout(rule_base, {"dialect": dialect, **sql_options}, *sources)
        return emit_sql(rule_base, **options)
    if to == "python":
        from rulegen.formats.python.writer import emit_python

        return emit_python(rule_base)
    if to == "markdown":
        from rulegen.formats.tables import markdown_table

        return markdown_table(rule_base)
    from rulegen.formats.dsl.writer import emit_dsl

    return emit_dsl(rule_base)


def parse(
    text: str, format: str = "dsl", dialect: str | None = None, **sql_options: Any
) -> RuleBase:
    """Read a rule base from "dsl", "python" or "sql" text, which is never executed.

    >>> parse('PREDICT y INPUT x NUMBER R1: IF 0 < x <= 5 THEN "a" ELSE "b"').size
    2
    """
    return _parse(text, format, None, dialect, sql_options)


def load(path: StrPath, dialect: str | None = None, **sql_options: Any) -> RuleBase:
    """Read a .rules, .py or .sql file."""
    return _parse(
        read_text(os.fspath(path)), format_of(path), os.fspath(path), dialect, sql_options
    )


def save(
    rules: RuleBase | StrPath,
    path: StrPath,
    *,
    to: str | None = None,
    force: bool = False,
    **options: Any,
) -> None:
    """Write a rule base to a file, in the format of its suffix unless `to` names one.

    SQL keeps the dialect, form and mapping of the file that it replaces, or else of the one that it
    was loaded from. Only with `force` is anything replaced that a person wrote.
    """
    from rulegen.formats.hand_edits import require_nothing_lost

    if not options.get("template") and not (to and force):  # A template may give any text.
        require_suffix(path, [_known_format(to, WRITABLE, options)] if to else WRITABLE)
    to, rule_base = str(to or format_of(path)).lower(), as_rule_base(rules)
    if to == "sql":
        options = with_sql_layout(rule_base, options, path, rule_base.source)
    text = emit(rule_base, to, **options)
    if not force:
        require_nothing_lost(path, to, rule_base, text)
    write_text(path, text)


def with_sql_layout(
    rule_base: RuleBase, options: dict[str, Any], *paths: StrPath | None
) -> dict[str, Any]:
    """Options for writing SQL, completed from the first of these files that rulegen wrote."""
    files = [os.fspath(p) for p in paths if p and has_content(p) and named_format(p) in _MAY_BE_SQL]
    if not files:
        return options
    from rulegen.formats.sql.layout import kept_options

    return kept_options(rule_base, options, files)


def as_rule_base(rules: RuleBase | StrPath) -> RuleBase:
    """A rule base as it is, or the one in the file at a path."""
    if isinstance(rules, RuleBase):
        return rules
    if not isinstance(rules, str | os.PathLike):
        raise RuleError(f"expected a rule base or the path of one, not {type(rules).__name__}")
    return load(rules)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A parse tree has no cycles, and searching it for them makes a long file twice as slow."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def _parse(
    text: str, format: str, source: str | None, dialect: str | None, sql_options: dict[str, Any]
) -> RuleBase:
    format = _known_format(format, READABLE, sql_options)
    if format == "sql":
        from rulegen.formats.sql.reader import parse_sql

        return parse_sql(text, source, dialect=dialect, **sql_options)
    if format == "python":
        from rulegen.formats.python.reader import parse_python

        return parse_python(text, source)
    from rulegen.formats.dsl.reader import parse_dsl

    return parse_dsl(text, source)


def _known_format(given: str, known: tuple[str, ...], sql_options: dict[str, Any]) -> str:
    name = str(given).lower()
    if name not in known:
        choices = ", ".join(known)
        raise OptionError(f"the format is one of {choices}, not {given!r}{suggestion(name, known)}")
    if name != "sql" and sql_options:
        from rulegen.options.sql import SqlOptions

        SqlOptions.of(sql_options)  # They have no effect here, but a misspelt one is a mistake.
    return name


def _refuse_statement_options(to: str, sql_options: dict[str, Any]) -> None:
    from rulegen.options.sql import SqlOptions, SqlReadOptions

    for name in SqlOptions.of(sql_options).changed():
        if name not in SqlReadOptions.names():
            raise OptionError(f"{name} is for writing SQL, not {to}")


def read_text(path: str) -> str:
    """The text of a UTF-8 or UTF-16 file that is within the limit of size."""
    from rulegen.formats.parsing import Source, too_large

    try:
        with open(path, "rb") as file:
            content = file.read(MAX_RULE_FILE_BYTES + 1)
    except OSError as error:
        raise RuleError(f"cannot read {path}: {error.strerror or error}") from None
    if len(content) > MAX_RULE_FILE_BYTES:
        raise too_large(path)
    encoding = detect_encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        readable = Source(error.object[: error.start].decode(encoding, "replace"), path)
        raise readable.error_at_end("this is not UTF-8 text; save the file as UTF-8") from None
