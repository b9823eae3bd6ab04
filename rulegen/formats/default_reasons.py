"""The reason that a learned rule of a scorecard carries: its conditions in plain words."""

from collections.abc import Sequence

from rulegen.formats.dsl import value_text
from rulegen.model import Condition, Member, Missing, Range, Value
from rulegen.phrases import listing


def default_reason(conditions: Sequence[Condition]) -> str | None:
    """None unless each condition is a range, a set or a test for gaps on a bare name.

    >>> from rulegen.model import Interval
    >>> default_reason([Range("late_payments", Interval(3.0, low_closed=True)), Missing("income")])
    'Late payments is 3 or more, and income is missing'
    """
    clauses = []
    for test in conditions:
        if not isinstance(test, Range | Member | Missing) or not isinstance(test.operand, str):
            return None
        clauses.append(f"{test.operand.replace('_', ' ')} is {_state(test)}")
    text = " ".join(", and ".join(clauses).split())
    return text[0].upper() + text[1:] if text.partition(" ")[0].islower() else text


def _state(test: Range | Member | Missing) -> str:
    if isinstance(test, Missing):
        return "known" if test.negated else "missing"
    if isinstance(test, Member):
        values = [_shown(value) for value in test.values]
        state = "not " * test.negated + listing(values, "or", len(values))
    else:
        span = test.interval
        if isinstance(span.bounds[0], int | float):
            low = "{} or more" if span.low_closed else "over {}"
            high = "{} or less" if span.high_closed else "under {}"
        else:
            low = "{} or later" if span.low_closed else "after {}"
            high = "{} or earlier" if span.high_closed else "before {}"
        sides = [(low, span.low), (high, span.high)]
        state = " but ".join(words.format(_shown(at)) for words, at in sides if at is not None)
    return state + ", or is missing" * test.or_missing


def _shown(value: Value) -> str:
    return value_text(value).lower() if isinstance(value, int | float) else str(value)
