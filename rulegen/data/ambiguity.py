"""Columns that cannot be read without a decision, so that one run can name them all."""

from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from typing import Any

from rulegen.errors import DataError
from rulegen.phrases import keyword

type Setting = tuple[str, str | tuple[str, str]]
"""An option's keyword and one value for it, or one column and a value for that."""

_MOST_NAMED = 30


class Ambiguity(DataError):
    """An error that some options settle."""

    def __init__(self, message: str, settings: Iterable[Setting] = ()) -> None:
        super().__init__(message)
        self.settings = list(settings)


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
    settings = dict.fromkeys(setting for each in found.values() for setting in each.settings)
    lines = list(found)[:_MOST_NAMED]
    if len(found) > 1:
        more = [f"and {len(found) - len(lines):,} more"] * (len(found) > len(lines))
        lines = [f"{len(found):,} columns need a decision", *(f"  {x}" for x in lines + more)]
    advice = [f"If that is how the table is meant, add: {spelled(settings)}"] * bool(settings)
    raise Ambiguity("\n".join(lines + advice), settings)


def spelled(settings: Iterable[Setting]) -> str:
    """Settings as the keywords of one call.

    >>> spelled([("ignore", "a"), ("decimal", "comma"), ("ignore", "b")])
    'ignore=["a", "b"], decimal="comma"'
    """
    given: dict[str, Any] = {}
    for name, value in settings:
        if isinstance(value, tuple):
            given.setdefault(name, {}).setdefault(value[0], []).append(value[1])
        elif name == "decimal":
            given[name] = value
        else:
            given.setdefault(name, []).append(value)
    return ", ".join(starmap(keyword, given.items()))


def missing_settings(column: str, markers: Sequence[str]) -> list[Setting]:
    """As a flag, `missing_in` has no way to spell a comma in a marker, or some names."""
    if "=" in column or column.startswith("{") or any("," in each for each in markers):
        return [("missing", marker) for marker in markers]
    return [("missing_in", (column, marker)) for marker in markers]
