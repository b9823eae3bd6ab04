"""Messages name Python's keywords, which the command line spells as flags."""

import re
from typing import Any, is_typeddict
lazy import json
lazy import shlex

lazy from rulegen.options import keywords as typed_keywords

# Flags that belong to no option group, or to one that Python has no function for.
_PARAMETERS = ("db", "fix", "force", "formulas", "json")

_TEXT = r'"(?:[^"\\\n]|\\.)*"'
_VALUE = rf"True|False|\d+|{_TEXT}|\[(?:{_TEXT}|[, ])*\]|\{{(?:{_TEXT}|[][:, ])*\}}"
_KEYWORD = rf"([a-z_]+)=({_VALUE}|)"
# The user's own text is in quotes, or on a line that is indented as an excerpt.
_QUOTED = rf"^    .*|(?<![^\s(])(?:{_TEXT}|'(?:[^'\\\n]|\\.)*'|`[^`\n]*`)"
# Keywords that end a line after a colon are there to be pasted, so as flags they take no commas.
_TO_PASTE = rf"(?<=: ){_KEYWORD}(?:, {_KEYWORD})+$"
_WORD_END = r"(?=[,;:.)]*(?!\S))"  # Which a file named seed=3.csv has not reached at its dot.
_PIECE = rf"(?m)(?P<quoted>{_QUOTED})|{_TO_PASTE}|(?<![^\s(]){_KEYWORD}{_WORD_END}"


def with_flags(message: str) -> str:
    """The message with each `keyword=` as its flag. A value is True, False or JSON.

    >>> with_flags('use balanced=True, trim=False, cost_matrix= or objective="risk"')
    'use --balanced, --no-trim, --cost-matrix or --objective risk'
    >>> with_flags('add: ignore=["id", "zip code"], missing_in={"age": ["-1", "?"]}')
    "add: --ignore id --ignore 'zip code' --missing-in 'age=-1,?'"
    >>> with_flags("'a seed= b' is not a number")
    "'a seed= b' is not a number"
    >>> with_flags("cannot read seed=3.csv (give encoding=).")
    'cannot read seed=3.csv (give --encoding).'
    """
    # Most text has no keyword, and the whole pattern takes some milliseconds to compile.
    return re.sub(_PIECE, _respelt, message) if re.search("[a-z]=", message) else message


def _respelt(piece: re.Match[str]) -> str:
    keywords = [] if piece["quoted"] else re.findall(_KEYWORD, piece[0])
    if not keywords or not all(map(_is_option, dict(keywords))):
        return piece[0]
    return shlex.join(word for name, value in keywords for word in _words(name, value))


def _is_option(name: str) -> bool:
    groups = filter(is_typeddict, vars(typed_keywords).values())
    return name in _PARAMETERS or any(name in group.__optional_keys__ for group in groups)


def _words(name: str, written: str) -> list[str]:
    flag = name.replace("_", "-")
    if written in ("", "True", "False"):
        return [f"--no-{flag}" if written == "False" else f"--{flag}"]
    match json.loads(written, strict=False):
        case dict(entries):
            values = [f"{key}={_joined(value)}" for key, value in entries.items()]
        case list(values):
            pass
        case value:
            values = [str(value)]
    return [word for value in values for word in (f"--{flag}", value)]


def _joined(value: Any) -> str:
    return ",".join(value) if isinstance(value, list) else str(value)
