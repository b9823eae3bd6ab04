"""How deeply an expression nests, which some engines limit well below the rule language."""

import re

from rulegen.errors import RuleError
from rulegen.formats.sql.dialect import Dialect
from rulegen.limits import MAX_NESTING

_NESTING = re.compile(r"\bCASE\b|\bEND\b|\w?\(|\)")
# The most symbols that SQLite's parser holds for each, and for the query around the expression.
_SYMBOLS = {"CASE": 6, "(": 3}
_CALL, _QUERY = 4, 20


def refuse_deep(sql: str, dialect: Dialect, remedy: str) -> None:
    """Refuse an expression that the engine, or rulegen, could not parse."""
    opening, closing = map(re.escape, dialect.quotes)
    text = r"'(?:\\.|[^'\\])*'" if dialect.strings == "backslash" else "'[^']*'"
    code = re.sub(rf"{text}|{opening}[^{closing}]*{closing}|/\*.*?\*/", "", sql)
    opened: list[str] = []
    symbols = _QUERY
    for mark in _NESTING.findall(code):
        if mark in ("END", ")"):
            symbols -= _SYMBOLS.get(opened.pop(), _CALL)
            continue
        opened.append(mark)
        symbols += _SYMBOLS.get(mark, _CALL)
        is_over = symbols > (dialect.parser_stack or symbols) or len(opened) > MAX_NESTING
        if is_over or opened.count("CASE") > (dialect.most_nested_cases or MAX_NESTING):
            raise RuleError(
                f"the SQL would nest {len(opened)} brackets and CASEs, which is over the limit for"
                f" {dialect.title}; {remedy}"
            )
