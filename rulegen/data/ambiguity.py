"""Columns that cannot be read without a decision, so that one run can name them all."""

import shlex
from collections.abc import Callable, Iterable, Sequence

from rulegen.errors import DataError

type Flag = tuple[str, str]
"""An option of the command line, and its value."""

_MOST_NAMED = 30


class Ambiguity(DataError):
    """An error that some options settle."""

    def __init__(self, message: str, flags: Iterable[Flag] = ()) -> None:
        super().__init__(message)
        self.flags = list(flags)


def attempt[Result](read: Callable[[], Result]) -> Result | Ambiguity:
    try:
        return read()
    except Ambiguity as ambiguity:
        return ambiguity


def refuse_ambiguities(results: Iterable[object]) -> None:
    """One error for all the attempts that failed, with the options that settle them all."""
    found = {str(each): each for each in results if isinstance(each, Ambiguity)}
    if not found:
        return
    flags = dict.fromkeys(flag for each in found.values() for flag in each.flags)
    lines = list(found)[:_MOST_NAMED]
    if len(found) > 1:
        more = [f"and {len(found) - len(lines):,} more"] * (len(found) > len(lines))
        lines = [f"{len(found):,} columns need a decision", *(f"  {x}" for x in lines + more)]
    advice = [f"If that is how the table is meant, add: {spelled(flags)}"] * bool(flags)
    raise Ambiguity("\n".join(lines + advice), flags)


def spelled(flags: Iterable[Flag]) -> str:
    return shlex.join(word for flag in flags for word in flag)


def missing_flags(column: str, markers: Sequence[str]) -> list[Flag]:
    """--missing-in has no way to spell a comma in a marker, or some names."""
    if "=" in column or column.startswith("{") or any("," in each for each in markers):
        return [("--missing", marker) for marker in markers]
    return [("--missing-in", f"{column}={','.join(markers)}")]
