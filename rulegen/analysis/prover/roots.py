"""Solving for one input: the nearest round values that bring a computed number into a span."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from typing import Any

_STRIDES = [10.0**power for power in (*range(-2, 10), 12, 16, 30, 100, 300)]
_HALVINGS = 120  # Enough to come to neighbouring floats, except beside zero.

type _Span = tuple[Any, Any]


def solutions(
    value_at: Callable[[Any], Any], start: Any, allowed: Sequence[_Span], wanted: _Span
) -> Iterator[Any]:
    """Values within the `allowed` spans at which a function is in the `wanted` one.

    There is one at most on each side of the start. The function may give None.

    >>> list(solutions(lambda x: x / 50, 10.0, [(0.0, 100.0)], (0.41, math.inf)))
    [21.0]
    """
    if isinstance(start, date):
        spans = [(_days(start, first), _days(start, last)) for first, last in allowed]
        found = solutions(lambda days: value_at(_after(start, days)), 0.0, spans, wanted)
        yield from (_after(start, days) for days in found)
        return

    def side(value: float) -> int | None:
        is_allowed = any(first <= value <= last for first, last in allowed)
        result = value_at(value) if is_allowed else None
        return None if result is None else (result > wanted[1]) - (result < wanted[0])

    if side(start) == 0:
        yield start
        return
    origin = start if math.isfinite(start) else 0.0
    size = abs(origin) or 1.0
    probes = {0.0, origin, *(end for span in allowed for end in span)}
    for stride in _STRIDES:
        probes.update((origin + size * stride, origin - size * stride, size / stride))
    for direction in (1, -1):
        onward = sorted(
            (p for p in probes if direction * p > direction * start), reverse=direction < 0
        )
        if (edge := _crossing(side, start, onward)) is not None:
            yield next(v for v in (*_round_values(edge, direction, start), edge) if side(v) == 0)


def _days(start: date, moment: date) -> float:
    return (moment - start) / timedelta(days=1)


def _after(start: date, days: float) -> date:
    try:
        return start + timedelta(days if isinstance(start, datetime) else round(days))
    except OverflowError:
        return start.max if days > 0 else start.min


def _crossing(side: Callable[[float], int | None], at: float, probes: list[float]) -> float | None:
    """The first value on the way along the probes whose side is 0, found by bisection."""
    was = side(at)
    for probe in probes:
        if (now := side(probe)) is not None and now != was:
            near, far = at, probe
            for _ in range(_HALVINGS):
                if not min(near, far) < (middle := near / 2 + far / 2) < max(near, far):
                    break
                near, far = (middle, far) if side(middle) in (was, None) else (near, middle)
            if side(far) == 0 or now == 0:
                return far if side(far) == 0 else probe
        at, was = probe, now
    return None


def _round_values(edge: float, direction: int, start: float) -> Iterator[float]:
    """Values at an edge or just past it: whole if that suits, then of three figures or more."""
    if not abs(edge) < 1e15:
        return
    is_whole = start % 1 == 0 and (abs(edge) >= 1 or round(edge, 9) % 1 == 0)
    coarsest = 0 if is_whole or abs(edge) < 1e-30 else 2 - math.floor(math.log10(abs(edge)))
    for digits in range(max(coarsest, 0), max(coarsest, 0) + 16):
        yield round(edge, digits) + 0.0
        yield round(round(edge, digits) + direction * 10.0**-digits, digits) + 0.0
