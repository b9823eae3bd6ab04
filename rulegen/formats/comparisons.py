"""Comparisons as the rule language and Python write them, turned into intervals."""

from collections.abc import Sequence
from typing import Any

from rulegen.model import Interval

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
"""The operator that says the same with its sides swapped."""


def interval_of(comparisons: Sequence[tuple[str, Any]]) -> Interval | None:
    """The values of x that pass each (operator, bound); None unless that is one bound a side.

    >>> interval_of([(">", 24.0), ("<=", 48.0)]) == Interval(24.0, 48.0)
    True
    """
    lows = [(bound, "=" in how) for how, bound in comparisons if how in (">", ">=", "==")]
    highs = [(bound, "=" in how) for how, bound in comparisons if how in ("<", "<=", "==")]
    if len(lows) > 1 or len(highs) > 1 or any(how == "!=" for how, _ in comparisons):
        return None
    (low, low_closed), (high, high_closed) = (
        (lows or [(None, False)])[0],
        (highs or [(None, True)])[0],
    )
    return Interval(low, high, low_closed, high_closed)
