"""The errors that bad input raises. The command line prints them and exits with status 2."""

import re
from collections.abc import Iterable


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
    """
    text = re.sub(r"(://[^\s:/]*:)\S{0,1000}@", r"\1***@", text)
    return re.sub(r"(?i)([?&]\w*passw(?:or)?d=)[^&\s]*", r"\1***", text)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A tail for a message that points at the nearest known name, or "" if none is near.

    >>> suggestion("Incom", ["age", "income"])
    "; did you mean 'income'?"
    """
    from difflib import get_close_matches

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
