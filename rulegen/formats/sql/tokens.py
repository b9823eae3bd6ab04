"""SQL text as tokens. What is a string, a name or a comment depends on the dialect."""

import re
from collections.abc import Iterator
from functools import cache

from lark import Token

from rulegen.errors import RuleError
from rulegen.formats.sql.dialects import DIALECTS, Dialect

_KEYWORDS = {
    *("CASE", "WHEN", "THEN", "ELSE", "END", "AND", "OR", "NOT", "BETWEEN", "IN", "IS", "DISTINCT"),
    *("CAST", "AS", "COLLATE", "CONVERT", "USING", "TRUE", "FALSE", "NULL", "SELECT", "FROM"),
    "LIKE",
}
_SIGNS = {
    **dict.fromkeys(("=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>"), "COMPARISON"),
    **dict.fromkeys("*/%", "MULTIPLY"),
    **{"+": "PLUS", "-": "MINUS", "||": "CONCATENATE", "::": "_DOUBLE_COLON"},
    **{"(": "LPAR", ")": "RPAR", "[": "LSQB", "]": "RSQB"},
    **{",": "COMMA", ".": "DOT", ";": "SEMICOLON"},
}
_ESCAPES = {"\\": "\\", "'": "'", '"': '"', "n": "\n", "r": "\r", "t": "\t"}
_COMMENT_MARK = re.compile(r"/\*|\*/")


class Refusal(RuleError):
    """SQL that cannot become rules, and the token where it goes wrong."""

    def __init__(self, token: Token, problem: str) -> None:
        super().__init__(problem)
        self.token = token


def _quoted(mark: str, backslashes: bool = False, doubling: bool = True) -> str:
    closing = re.escape("]" if mark == "[" else mark)
    choices = [rf"[^{closing}\\]++", r"\\."] if backslashes else [f"[^{closing}]++"]
    return f"{re.escape(mark)}(?:{'|'.join(choices + [closing * 2] * doubling)})*+{closing}"


@cache
def _pattern(dialect_name: str) -> re.Pattern[str]:
    dialect = DIALECTS[dialect_name]
    backslashes = dialect.strings in ("backslash", "hex")
    strings = [_quoted(q, backslashes, dialect.doubles_quotes) for q in dialect.string_quotes]
    strings = [f"[Nn]?{string}" for string in strings]
    if dialect.strings == "e-string":
        strings.append("[Ee]" + _quoted("'", backslashes=True))
    if dialect.strings == "hex":
        strings.append(r"_utf8mb4\s*(?:[Xx]'[0-9A-Fa-f]*'|" + _quoted("'", backslashes=True) + ")")
    kinds = {
        "SPACE": rf"\s+|{dialect.line_comment}",
        "COMMENT": r"/\*",
        "STRING": "|".join(strings),
        "QUOTED": "|".join(map(_quoted, dialect.name_quotes)),
        "NUMBER": r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[Ee][-+]?[0-9]++)?+(?!\w)",
        "NAME": r"[^\W\d][\w$]*",
        "UNCLOSED": f"[{re.escape(dialect.string_quotes + dialect.name_quotes)}]",
        "JINJA": r"\{[{%#].*?(?:[}%#]\}|\Z)",
        "OTHER": r"<=>|[<>!=]=|<>|\|\||::|->>?|&&|\w+|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in kinds.items()), re.DOTALL)


def tokenise(text: str, dialect: Dialect) -> Iterator[Token]:
    """Each token with its place, block comments included. Strings and names keep their quotes.

    >>> [each.type for each in tokenise('"a" <= 5 -- small', DIALECTS["mariadb"])]
    ['STRING', 'COMPARISON', 'NUMBER']
    """
    match = _pattern(dialect.name).match
    position, line, line_start, kind = 0, 1, 0, ""
    while found := match(text, position):
        start, position, column, first_line = position, found.end(), position - line_start + 1, line
        group = str(found.lastgroup)
        if group == "COMMENT":
            position = _comment_end(text, position, dialect.nested_comments) or position
            group = "UNCLOSED" if position == found.end() else group
        word = text[start:position]
        if "\n" in word:
            line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1
        if group == "SPACE":
            continue
        kind = _kind(group, word, kind, dialect)
        token = Token(kind, word, start, first_line, column, line, position - line_start + 1)
        if kind == "UNCLOSED":
            raise Refusal(token, f"this {'comment' if word == '/*' else 'quote'} is never closed")
        yield token


def _kind(group: str, word: str, previous: str, dialect: Dialect) -> str:
    if group == "NAME":
        is_keyword = word.isascii() and word.upper() in _KEYWORDS and previous != "DOT"
        return word.upper() if is_keyword else group
    if group == "COMMENT" and dialect.runs_comments and word.startswith(("/*!", "/*M!")):
        return "OTHER"
    if dialect.c_operators and word in ("!", "||"):
        return "TIGHT_NOT" if word == "!" else "OTHER"
    return _SIGNS.get(word, group) if group == "OTHER" else group


def _comment_end(text: str, position: int, nests: bool) -> int | None:
    if not nests:
        end = text.find("*/", position)
        return None if end < 0 else end + 2
    depth = 1
    for mark in _COMMENT_MARK.finditer(text, position):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    return None


def name_of(token: Token, dialect: Dialect) -> str:
    """The name that the engine looks up for a bare or quoted one."""
    if token.type in ("QUOTED", "STRING"):
        return token[1:-1].replace(token[-1] * 2, token[-1])
    if dialect.bare_names is None:
        return str(token)
    ascii_only = token.encode()  # The engines leave other letters as they are.
    return (ascii_only.lower() if dialect.bare_names == "lower" else ascii_only.upper()).decode()


def text_of(token: Token, dialect: Dialect) -> str:
    """The text of a string constant."""
    mark = token[-1]
    prefix, _, body = token[:-1].partition(mark)
    if prefix.endswith(("X", "x")):
        try:
            return bytes.fromhex(body).decode()
        except ValueError:
            raise Refusal(token, "these bytes are not UTF-8 text") from None
    if dialect.strings not in ("backslash", "hex") and prefix not in ("E", "e"):
        return body.replace(mark * 2, mark)

    def unescaped(found: re.Match[str]) -> str:
        escape = found[0][1:]
        if len(escape) > 1 and dialect.strings != "hex":
            return chr(int(escape[1:], 16))
        if escape not in _ESCAPES:
            raise Refusal(token, f"the escape {found[0]} is not supported")
        return _ESCAPES[escape]

    return re.sub(rf"(?s)\\u(?![Dd][89A-Fa-f])[0-9A-Fa-f]{{4}}|\\.|{mark * 2}", unescaped, body)
