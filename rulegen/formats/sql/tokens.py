"""SQL text as tokens. What is a string, a name or a comment depends on the dialect."""

import re
from collections.abc import Iterator, Sequence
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
OPERATOR = re.compile(r"[-#]>>?|!?~~?\*?|@>|<@|<<|>>|//|\*\*|&&|[&|^]")
VARIABLE = re.compile(r"(?:@@?|[:$])\w+|\$?\{[\w.:]+\}|%\(\w+\)s|\?")
NAMES = ("NAME", "QUOTED")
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
def _pattern(dialect_name: str, has_jinja: bool) -> re.Pattern[str]:
    dialect = DIALECTS[dialect_name]
    backslashes = dialect.strings in ("backslash", "hex")
    strings = [_quoted(q, backslashes, dialect.doubles_quotes) for q in dialect.string_quotes]
    strings = [f"[Nn]?{string}" for string in strings]
    if dialect.strings == "e-string":
        strings.append("[Ee]" + _quoted("'", backslashes=True))
    if dialect.strings == "hex":
        strings.append(r"_utf8mb4\s*(?:[Xx]'[0-9A-Fa-f]*'|" + _quoted("'", backslashes=True) + ")")
    kinds = {
        "SPACE": r"\s+",
        "COMMENT": rf"/\*|{dialect.line_comment}|\{{#.*?(?:#\}}|\Z)",
        # dbt fills in '{{ var('day') }}' before the engine sees any quote.
        "FILLED": r"'[^'\n{]*+\{\{[^{}\n]*+\}\}[^'\n]*+'" if has_jinja else "(?!)",
        "STRING": "|".join(strings),
        "QUOTED": "|".join(map(_quoted, dialect.name_quotes)),
        "NUMBER": r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[Ee][-+]?[0-9]++)?+(?!\w)",
        "NAME": rf"[^\W\d][\w{dialect.signs_in_names}]*",
        "UNCLOSED": f"[{re.escape(dialect.string_quotes + dialect.name_quotes)}]",
        "JINJA": r"\{[{%].*?(?:[}%]\}|\Z)",
        "OTHER": rf"<=>|[<>!=]=|<>|\|\||::|{OPERATOR.pattern}|{VARIABLE.pattern}|\w+|.",
    }
    return re.compile("|".join(f"(?P<{kind}>{each})" for kind, each in kinds.items()), re.DOTALL)


def tokenise(text: str, dialect: Dialect, has_jinja: bool = False) -> Iterator[Token]:
    """Each token with its place, comments included. Strings and names keep their quotes.

    >>> [each.type for each in tokenise('"a" <= 5 -- small', DIALECTS["mariadb"])]
    ['STRING', 'COMPARISON', 'NUMBER', 'COMMENT']
    """
    match = _pattern(dialect.name, has_jinja).match
    position, line, line_start, kind = 0, 1, 0, ""
    while found := match(text, position):
        start, position, column, first_line = position, found.end(), position - line_start + 1, line
        group = str(found.lastgroup)
        if found[0] == "/*":
            position = _comment_end(text, position, dialect.nested_comments) or position
            group = "UNCLOSED" if position == found.end() else group
        word = text[start:position]
        if "\n" in word:
            line, line_start = line + word.count("\n"), start + word.rindex("\n") + 1
        if group == "SPACE":
            continue
        kind, end_column = _kind(group, word, kind, dialect), position - line_start + 1
        token = Token(kind, word, start, first_line, column, line, end_column, position)
        if kind == "UNCLOSED":
            raise Refusal(token, f"this {'comment' if word == '/*' else 'quote'} is never closed")
        yield token


def _kind(group: str, word: str, previous: str, dialect: Dialect) -> str:
    if group == "NAME":
        is_keyword = word.isascii() and word.upper() in _KEYWORDS and previous != "DOT"
        return word.upper() if is_keyword else group
    if group == "COMMENT" and dialect.runs_comments and word.startswith(("/*!", "/*M!")):
        return "OTHER"
    if dialect.c_operators and word in ("!", "&&", "||"):
        return {"!": "TIGHT_NOT", "&&": "AND"}.get(word, "OTHER")
    if group == "FILLED":
        return "JINJA"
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


def closing_brackets(tokens: Sequence[Token]) -> dict[int, int]:
    """For the index of each opening bracket, that of the one that closes it."""
    found, opened = {}, []
    for index, token in enumerate(tokens):
        if token.type in ("LPAR", "LSQB"):
            opened.append(index)
        elif token.type in ("RPAR", "RSQB") and opened:
            found[opened.pop()] = index
    return found


def start_of(token: Token) -> int:
    return token.start_pos or 0


def name_of(token: Token, dialect: Dialect) -> str:
    """The name that the engine looks up for a bare or quoted one."""
    if token.type in ("QUOTED", "STRING"):
        return token[1:-1].replace(token[-1] * 2, token[-1])
    if dialect.bare_names is None:
        return str(token)
    ascii_only = token.encode()  # The engines leave other letters as they are.
    return (ascii_only.lower() if dialect.bare_names == "lower" else ascii_only.upper()).decode()


def text_of(token: Token, dialect: Dialect) -> str | None:
    """The text of a string constant, unless it has an escape that is not known here."""
    mark = token[-1]
    prefix, _, body = token[:-1].partition(mark)

    def unescaped(found: re.Match[str]) -> str:
        escape = found[0][1:]
        is_code = len(escape) > 1 and dialect.strings != "hex"
        return chr(int(escape[1:], 16)) if is_code else _ESCAPES[escape]

    if dialect.strings not in ("backslash", "hex") and prefix not in ("E", "e"):
        return body.replace(mark * 2, mark)
    try:
        if prefix.endswith(("X", "x")):
            return bytes.fromhex(body).decode()
        return re.sub(rf"(?s)\\u(?![Dd][89A-Fa-f])[0-9A-Fa-f]{{4}}|\\.|{mark * 2}", unescaped, body)
    except KeyError, ValueError:
        return None
