"""Results as values that strict JSON can hold."""

from collections.abc import Mapping
from math import isfinite, isnan
from typing import Any


def json_values(value: Any, nan: str | None = None) -> Any:
    """Infinities, dates and all else that JSON lacks become text. NaN becomes `nan`.

    >>> json_values({"x": (1.5, float("nan"), float("-inf"))})
    {'x': [1.5, None, '-inf']}
    """
    match value:
        case float() if not isfinite(value):
            return nan if isnan(value) else str(value)
        case str() | int() | float() | None:
            return value
        case Mapping():
            return {str(key): json_values(item, nan) for key, item in value.items()}
        case list() | tuple():
            return [json_values(item, nan) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else str(value)
