"""SQL text as tokens. What is a string, a name or a comment depends on the dialect."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.parsing import Lines, Token, token_pattern
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS

_KEYWORDS = {
    word: word
    for word in (
        *("CASE", "WHEN", "THEN", "ELSE", "END", "AND", "OR", "NOT", "BETWEEN", "IN", "IS", "LIKE"),
        *("DISTINCT", "CAST", "AS", "COLLATE", "CONVERT", "USING", "TRUE", "FALSE", "NULL"),
        *("SELECT", "FROM"),
    )
}
_BEFORE_TESTS = ("WHEN", "AND", "OR", "LPAR")
_AMONG_TESTS = ("AND", "OR", "LPAR", "RPAR", "TEST")
# Statements are split at these words. A pattern that starts with \b is searched for more slowly.
_STRUCTURE = re.compile("|".join(rf"{x}\b(?<!\w{x})" for x in ("CASE", "END", "SELECT", "FROM")))
_DEEPEST_TEST = 4  # In brackets, which is as deep as the guards that rulegen writes.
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
    return token_pattern(kinds, re.DOTALL)


@cache
def _test_patterns(dialect_name: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One for a run of tests that AND joins, and one for each of them.

    A test ends at AND, OR, THEN or a bracket, and has no comment, table's name or Jinja.
    Nor has it an escape, on which the end of a string depends. A constant starts none, as it may
    be a value of a simple CASE.
    """
    dialect = DIALECTS[dialect_name]
    marks = dict.fromkeys(dialect.string_quotes + dialect.name_quotes)
    closings = {mark: re.escape("]" if mark == "[" else mark) for mark in marks}
    quoted = "|".join(rf"{re.escape(mark)}[^{end}\\{{]*+{end}" for mark, end in closings.items())
    signs = r"\*|-(?!-)|/(?![*/])|\.(?=[0-9])"
    brackets = "(?!)"
    for _ in range(_DEEPEST_TEST):
        brackets = rf"\((?:[\w\s,<>=!:+]++|{quoted}|{signs}|{brackets})*+\)"
    part = rf"{brackets}|{quoted}|(?!(?i:AND|OR|THEN|BETWEEN)\b)\w++|[<>=!:+]++|{signs}"
    test = rf"(?![-+.'0-9]|[Nn]')(?:\s*+(?:{part}))++(?=\s+(?i:AND|OR|THEN)\s|\s*\))"
    joint = r"\s++(?i:AND)\s++"
    run = token_pattern({"TEST": f"{test}(?:{joint}{test})*+"})
    return run, re.compile(f"({test})(?:{joint})?")


def tokenise(
    text: str, dialect: Dialect, has_jinja: bool = False, whole_tests: bool = False
) -> Iterator[Token]:
    """Each token with its place, comments included. Strings and names keep their quotes.

    With `whole_tests`, each run of tests after a WHEN is one TEST, up to the first that cannot be.

    >>> [each.type for each in tokenise('"a" <= 5 -- small', DIALECTS["mariadb"])]
    ['STRING', 'COMPARISON', 'NUMBER', 'COMMENT']
    """
    return _tokens(Lines(text), 0, len(text), dialect, has_jinja, whole_tests)


def each_test(run: Token, dialect: Dialect) -> Iterator[re.Match[str]]:
    """Each test of a TEST, as the first group of a match on the whole text."""
    for found in _test_patterns(dialect.name)[1].finditer(run.lines.text, run.start_pos):
        yield found
        if found.end() >= run.end_pos:
            return


def opened(test: Token, dialect: Dialect) -> Iterator[Token]:
    """The tokens of one test. If it is ANDs and ORs in brackets, their parts are TESTs in turn."""
    return _tokens(test.lines, test.start_pos, test.end_pos, dialect, False, test[0] == "(", "TEST")


def without_tests(tokens: Iterable[Token], dialect: Dialect) -> Iterator[Token]:
    """The same tokens, with those of each TEST in its place."""
    for token in tokens:
        if token.type == "TEST":
            yield from _tokens(token.lines, token.start_pos, token.end_pos, dialect, False, False)
        else:
            yield token


def _tokens(
    lines: Lines,
    at: int,
    end: int,
    dialect: Dialect,
    has_jinja: bool,
    whole_tests: bool,
    kind: str = "",
) -> Iterator[Token]:
    text, following = lines.text, _pattern(dialect.name, has_jinja).match
    among_tests = whole_tests and kind == "TEST"
    whole_test: Any = whole_tests and _test_patterns(dialect.name)[0].match
    cases = 0
    while True:
        found = among_tests and kind in _BEFORE_TESTS and whole_test(text, at, end)
        if not found or _shows_structure(found[0], cases > 0):
            found = following(text, at, end)
        if not found:
            return
        group, start, at = str(found.lastgroup), found.end(1), found.end()
        word = text[start:at]
        if word == "/*":
            closed = _comment_end(text, at, dialect.nested_comments)
            at, group = closed or at, group if closed else "UNCLOSED"
            word = text[start:at]
        kind = _kind(group, word, kind, dialect)
        token = Token(word)  # This is `Lines.token`, without the call.
        token.type, token.start_pos, token.end_pos, token.lines = kind, start, at, lines
        if kind == "UNCLOSED":
            raise Refusal(token, f"this {'comment' if word == '/*' else 'quote'} is never closed")
        among_tests = (among_tests and kind in _AMONG_TESTS) or (whole_tests and kind == "WHEN")
        cases += (kind == "CASE") - (kind == "END")
        yield token


def _shows_structure(tests: str, is_in_case: bool) -> bool:
    """A whole CASE inside another does not, and some guards are one."""
    words = _STRUCTURE.findall(tests.upper())
    return words != ["CASE", "END"] * (len(words) // 2 * is_in_case)


def _kind(group: str, word: str, previous: str, dialect: Dialect) -> str:
    if group == "NAME":
        upper = word.upper()
        return _KEYWORDS.get(upper, group) if word.isascii() and previous != "DOT" else group
    if group == "OTHER":
        if dialect.c_operators and word in ("!", "&&", "||"):
            return {"!": "TIGHT_NOT", "&&": "AND"}.get(word, "OTHER")
        return _SIGNS.get(word, group)
    if group == "COMMENT" and dialect.runs_comments and word.startswith(("/*!", "/*M!")):
        return "OTHER"
    return "JINJA" if group == "FILLED" else group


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
    found, waiting = {}, []
    for index, token in enumerate(tokens):
        if token.type in ("LPAR", "LSQB"):
            waiting.append(index)
        elif token.type in ("RPAR", "RSQB") and waiting:
            found[waiting.pop()] = index
    return found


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
