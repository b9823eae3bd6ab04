"""The errors that bad input raises. The command line prints them and exits with status 2."""

import re
from collections.abc import Iterable
lazy from difflib import get_close_matches

# In each, the first group is what comes before a password.
_PASSWORDS = (
    r"(:/+[^\s:/]*:).{0,1000}(?<! )(?=@)",  # A URL, which a Path leaves with one slash.
    r"(://[^\s:/@\[]*:)(?!\d+/)[^\s/@]+(?=/)",  # With no host, what is no port.
    r"((?<![^\s'\"(])[\w.-]+:)(?![/\\])\S{1,1000}(?=@)",  # USER:PASSWORD@HOST
    r"(?i)([?&]\w*passw(?:or)?d=)[^&\s]*",
    # The settings of libpq, ODBC and JDBC.
    r"(?i)((?<![?&\w])(?:ssl|pg)?(?:passw(?:or)?d|pwd) *= *)(?:\\?'.*'|\{.*\}|\S+)",
)


class RulegenError(ValueError):
    """The root of every error that a user can put right."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class OptionError(RulegenError):
    """An option is unknown, out of range or at odds with another."""


class DataError(RulegenError):
    """A table cannot be read, or not without guessing."""


class RuleError(RulegenError):
    """A rule base is invalid, or cannot do what was asked of it."""


def without_passwords(text: str) -> str:
    """Messages quote what the user typed, which may be a database URL in the wrong place.

    >>> without_passwords("cannot read mysql://ann:secret@db/loans")
    'cannot read mysql://ann:***@db/loans'
    >>> without_passwords("host=db password='two words' user=ann")
    'host=db password=*** user=ann'
    """
    for password in _PASSWORDS:
        text = re.sub(password, r"\1***", text)
    return text


def suggestion(name: str, known: Iterable[str]) -> str:
    """A tail for a message that points at the nearest known name, or "" if none is near.

    >>> suggestion("Incom", ["age", "income"])
    "; did you mean 'income'?"
    """
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
