"""The formats that a rule base is written in and read from. A new one is an entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rulegen.model import RuleBase
lazy from rulegen.formats.dmn.writer import emit_dmn
lazy from rulegen.formats.dsl.reader import parse_dsl
lazy from rulegen.formats.dsl.writer import emit_dsl
lazy from rulegen.formats.excel.reader import parse_excel
lazy from rulegen.formats.excel.workbook import is_untouched
lazy from rulegen.formats.excel.writer import emit_excel
lazy from rulegen.formats.javascript.writer import emit_javascript
lazy from rulegen.formats.json_program import emit_json, json_edits, parse_json
lazy from rulegen.formats.python.checksums import python_edits
lazy from rulegen.formats.python.reader import parse_python
lazy from rulegen.formats.python.writer import emit_python
lazy from rulegen.formats.sql.edits import sql_edits
lazy from rulegen.formats.sql.reader import parse_sql
lazy from rulegen.formats.sql.writer import emit_sql
lazy from rulegen.formats.tables import markdown_table

ADDED = "has code or comments that rulegen did not write"


@dataclass(frozen=True, kw_only=True)
class Format:
    """Its functions are behind lambdas, so that only the format in use is imported.

    Content is bytes if `is_binary`, and otherwise text.
    """

    name: str
    suffixes: tuple[str, ...]
    write: Callable[..., Any]
    """Content from a valid rule base."""
    read: Callable[..., RuleBase] | None = None
    """A rule base from content and the name of its file."""
    is_binary: bool = False
    takes_sql_options: bool = False
    """Whether `write` and `read` get `dialect` and the rest as keywords."""
    edits: Callable[[Any, RuleBase, Any], tuple[str, bool]] = lambda old, rules, new: ("", False)
    """What old content has that is not read back, if anything, and whether its rules changed."""
    signature: bytes = b"(?!)"
    """With no `read`: a pattern for the start of rulegen's own output, which may be replaced."""
    stamp: str | None = None
    """In its place, for text that people may edit: the comment that holds a checksum."""


def _worded(has_additions: bool, has_changed_rules: bool) -> tuple[str, bool]:
    return ADDED if has_additions else "", has_changed_rules


FORMATS: dict[str, Format] = {
    each.name: each
    for each in (
        Format(
            name="dsl",
            suffixes=(".rules",),
            write=lambda rules: emit_dsl(rules),
            read=lambda text, source: parse_dsl(text, source),
        ),
        Format(
            name="python",
            suffixes=(".py",),
            write=lambda rules: emit_python(rules),
            read=lambda text, source: parse_python(text, source),
            edits=lambda old, rules, new: _worded(*python_edits(old)),
        ),
        Format(
            name="javascript",
            suffixes=(".js", ".mjs"),
            write=lambda rules: emit_javascript(rules),
            stamp="// {}",
        ),
        Format(
            name="sql",
            suffixes=(".sql",),
            write=lambda rules, **options: emit_sql(rules, **options),
            read=lambda text, source, **options: parse_sql(text, source, **options),
            takes_sql_options=True,
            edits=lambda old, rules, new: sql_edits(old, rules, new),
        ),
        Format(
            name="json",
            suffixes=(".json",),
            write=lambda rules: emit_json(rules),
            read=lambda text, source: parse_json(text, source),
            edits=lambda old, rules, new: _worded(*json_edits(old, rules)),
        ),
        Format(
            name="xlsx",
            suffixes=(".xlsx",),
            write=lambda rules: emit_excel(rules),
            read=lambda content, source: parse_excel(content, source),
            is_binary=True,
            edits=lambda old, rules, new: (
                "" if is_untouched(old) else "has been edited since rulegen wrote it",
                False,
            ),
        ),
        Format(
            name="dmn",
            suffixes=(".dmn",),
            write=lambda rules: emit_dmn(rules),
            stamp="<!-- {} -->",
        ),
        Format(
            name="markdown",
            suffixes=(".md", ".markdown"),
            write=lambda rules: markdown_table(rules),
            signature=rb"\| Rule \| If \|.*(\n\|.*)*\s*\Z",
        ),
    )
}
WRITABLE = tuple(FORMATS)
READABLE = tuple(name for name, each in FORMATS.items() if each.read)
