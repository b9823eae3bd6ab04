"""A rule base as a file, and back, in any format of the registry."""

import gc
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from json import detect_encoding
from typing import Any, Unpack

from rulegen.atomic import StrPath, replacing, write_text
from rulegen.errors import OptionError, RuleError, suggestion
from rulegen.formats.registry import FORMATS, READABLE, WRITABLE, Format
from rulegen.formats.stamps import stamped
from rulegen.limits import MAX_RULE_FILE_BYTES
from rulegen.model import RuleBase
lazy from rulegen.formats.hand_edits import require_nothing_lost
lazy from rulegen.formats.parsing import Source, too_large
lazy from rulegen.formats.sql.layout import kept_options
lazy from rulegen.model.validation import validate
lazy from rulegen.options.keywords import SqlKeywords, SqlReadKeywords
lazy from rulegen.options.sql import SqlOptions, SqlReadOptions
lazy from rulegen.output_checks import has_content, named_format, require_suffix

__all__ = [
    "READABLE",
    "WRITABLE",
    "as_rule_base",
    "emit",
    "format_of",
    "load",
    "parse",
    "read_content",
    "read_text",
    "save",
    "with_sql_layout",
]

_MAY_BE_SQL = ("sql", None)


def format_of(path: StrPath) -> str:
    """The format that a file's suffix stands for; the rule language if it is none of the others.

    >>> format_of("risk.SQL"), format_of("risk.txt")
    ('sql', 'dsl')
    """
    named = named_format(path)
    return named if named in WRITABLE else "dsl"


def emit(
    rules: RuleBase | StrPath,
    to: str = "dsl",
    dialect: str | None = None,
    **sql_options: Unpack[SqlKeywords],
) -> str:
    """Write a rule base as "dsl", "python", "javascript", "sql", "dmn", "json" or "markdown".

    SQL is SQLite's by default. From the path of a .sql file that rulegen wrote, it keeps its
    dialect, form and mapping.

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
    is_own_target = to == "dsl" and sql_options.get("template")
    format = _known_format("sql" if is_own_target else to, WRITABLE, sql_options)
    if format.is_binary:
        raise OptionError(f"{format.name} is not text; write it to a {format.suffixes[0]} file")
    return _written(rules, format, dialect, **sql_options)


def _written(
    rules: RuleBase | StrPath, format: Format, /, dialect: str | None = None, **sql_options: Any
) -> Any:
    if sql_options and not format.takes_sql_options:
        _refuse_statement_options(format.name, sql_options)
    rule_base = as_rule_base(rules)
    validate(rule_base)
    if not format.takes_sql_options:
        content = format.write(rule_base)
        return stamped(content, format.stamp) if format.stamp else content
    sources = [] if isinstance(rules, RuleBase) else [rules]
    options = with_sql_layout(rule_base, {"dialect": dialect, **sql_options}, *sources)
    return format.write(rule_base, **options)


def parse(
    text: str | bytes,
    format: str = "dsl",
    dialect: str | None = None,
    **sql_options: Unpack[SqlReadKeywords],
) -> RuleBase:
    """Read a rule base from "dsl", "python", "sql" or "json" text, which is never executed.

    >>> parse('PREDICT y INPUT x NUMBER R1: IF 0 < x <= 5 THEN "a" ELSE "b"').size
    2
    """
    return _parse(text, format, None, dialect, sql_options)


def load(
    path: StrPath, dialect: str | None = None, **sql_options: Unpack[SqlReadKeywords]
) -> RuleBase:
    """Read a .rules, .py, .sql, .json or .xlsx file."""
    source, format = os.fspath(path), format_of(path)
    return _parse(read_content(source, format), format, source, dialect, sql_options)


def save(
    rules: RuleBase | StrPath,
    path: StrPath,
    *,
    to: str | None = None,
    force: bool = False,
    dialect: str | None = None,
    **sql_options: Unpack[SqlKeywords],
) -> None:
    """Write a rule base to a file, in the format of its suffix unless `to` names one.

    SQL keeps the dialect, form and mapping of the file that it replaces, or else of the one that it
    was loaded from. Only with `force` is anything replaced that a person wrote.
    """
    options: dict[str, Any] = {**sql_options, "dialect": dialect}
    if options.get("template"):  # It may give any text, under any name.
        to = to or "sql"
    elif not (to and force):
        require_suffix(path, [_known_format(to, WRITABLE, options).name] if to else WRITABLE)
    format, rule_base = _known_format(to or format_of(path), WRITABLE, options), as_rule_base(rules)
    if format.takes_sql_options:
        options = with_sql_layout(rule_base, options, path, rule_base.source)
    content = _written(rule_base, format, **options)
    if not force:
        require_nothing_lost(path, format.name, rule_base, content)
    if not format.is_binary:
        return write_text(path, content)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        file.write(content)
    return None


def with_sql_layout(
    rule_base: RuleBase, options: dict[str, Any], *paths: StrPath | None
) -> dict[str, Any]:
    """Options for writing SQL, completed from the first of these files that rulegen wrote."""
    files = [os.fspath(p) for p in paths if p and has_content(p) and named_format(p) in _MAY_BE_SQL]
    return kept_options(rule_base, options, files) if files else options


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
    if was_running := gc.isenabled():  # If not, another thread may be just about to restart it.
        gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def _parse(
    content: Any, name: str, source: str | None, dialect: str | None, sql_options: Mapping[str, Any]
) -> RuleBase:
    format = _known_format(name, READABLE, sql_options)
    assert format.read is not None
    options = {"dialect": dialect, **sql_options} if format.takes_sql_options else {}
    return format.read(content, source, **options)


def _known_format(given: str, known: tuple[str, ...], sql_options: Mapping[str, Any]) -> Format:
    name = str(given).lower()
    if name not in known:
        choices = ", ".join(known)
        raise OptionError(f"the format is one of {choices}, not {given!r}{suggestion(name, known)}")
    if sql_options and not FORMATS[name].takes_sql_options:
        # They have no effect here, but a misspelt one is a mistake.
        SqlOptions.of({key: value for key, value in sql_options.items() if key != "dialect"})
    return FORMATS[name]


def _refuse_statement_options(to: str, sql_options: Mapping[str, Any]) -> None:
    for name in SqlOptions.of(sql_options).changed():
        if name not in SqlReadOptions.names():
            raise OptionError(f"{name} is for writing SQL, not {to}")


def read_content(path: str, format: str) -> str | bytes:
    return _read_bytes(path) if FORMATS[format].is_binary else read_text(path)


def _read_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_RULE_FILE_BYTES + 1)
    except OSError as error:
        raise RuleError(f"cannot read {path}: {error.strerror or error}") from None
    if len(content) > MAX_RULE_FILE_BYTES:
        raise too_large(path)
    return content


def read_text(path: str) -> str:
    """The text of a UTF-8 or UTF-16 file that is within the limit of size."""
    content = _read_bytes(path)
    encoding = detect_encoding(content)
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        readable = Source(error.object[: error.start].decode(encoding, "replace"), path)
        raise readable.error_at_end("this is not UTF-8 text; save the file as UTF-8") from None
