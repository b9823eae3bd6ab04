"""The reason that a learned rule of a scorecard carries: its conditions in plain words."""

from collections.abc import Sequence
from typing import assert_never

from rulegen.formats.dsl import value_text
from rulegen.model import (
    AnyOf,
    Comparison,
    Condition,
    Interval,
    Member,
    Missing,
    Range,
    Substring,
    Value,
)
from rulegen.phrases import listing


def default_reason(conditions: Sequence[Condition]) -> str | None:
    """None unless each condition is a range, a set or a test for gaps on a bare name.

    >>> default_reason([Range("late_payments", Interval(3.0, low_closed=True)), Missing("income")])
    'Late payments is 3 or more, and income is missing'
    """
    clauses = []
    for test in conditions:
        if test.column is None or (state := _state(test)) is None:
            return None
        gaps = ", or is missing" * test.or_missing
        clauses.append(f"{test.column.replace('_', ' ')} is {state}{gaps}")
    text = " ".join(", and ".join(clauses).split())
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _state(test: Condition) -> str | None:
    match test:
        case Missing(_, negated):
            return "known" if negated else "missing"
        case Member(_, values, negated):
            return "not " * negated + listing([*map(_shown, values)], "or", len(values))
        case Range(_, span):
            return _within(span)
        case Substring() | Comparison() | AnyOf():
            return None
        case _:
            assert_never(test)


def _within(span: Interval) -> str:
    if isinstance(span.bounds[0], int | float):
        low = "{} or more" if span.low_closed else "over {}"
        high = "{} or less" if span.high_closed else "under {}"
    else:
        low = "{} or later" if span.low_closed else "after {}"
        high = "{} or earlier" if span.high_closed else "before {}"
    sides = [(low, span.low), (high, span.high)]
    return " but ".join(words.format(_shown(at)) for words, at in sides if at is not None)


def _shown(value: Value) -> str:
    return value_text(value).lower() if isinstance(value, int | float) else str(value)
