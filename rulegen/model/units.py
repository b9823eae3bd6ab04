"""How a number is written with its unit. The library and the Python export share these patterns.

A number stays as it is written: 9.72% is 9.72, in the unit "%".
"""

import re

PERCENT = "%"
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86400}
"""The units in which a duration can be read."""

_SIGNS = "$€£¥₹₩₽₺"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
_SPACE = "[ \u00a0\u202f]*"
CURRENCY = f"[A-Z]{{0,2}}[{_SIGNS}]|{_CODES}"
_UNIT = f"[{_SIGNS}%‰°µA-Za-z][{_SIGNS}A-Za-zµé²³/]*[23]?"
AMOUNT = (
    rf"^(?P<open>\(?)(?P<sign>[-+]?)(?P<before>{CURRENCY}|){_SPACE}(?P<minus>-?)"
    "(?P<digits>[0-9.](?:[0-9.,' \u00a0\u202f]*[0-9])?(?:[eE][-+]?[0-9]+)?)"
    rf"(?P<space>{_SPACE})(?P<after>{_UNIT}|)\.?(?P<close>\)?)$"
)
"""In both Python's and Arrow's syntax. Brackets are the minus of accounts."""

_PART = r"([0-9]+(?:\.[0-9]+)?) ?"
_CLOCK = r"([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
_WORDS = f"(?:{_PART}h(?:rs?|ours?)? ?)?(?:{_PART}m(?:ins?|inutes?)? ?)?"
DURATION = (
    f"(?i)(-?)P?(?:{_PART}d(?:ays?)?[, ]*)?(?:{_CLOCK}|T?{_WORDS}(?:{_PART}s(?:ecs?|econds?)?)?)"
)
"""Such as 1:30:05, "2 days, 1:30:05", "1h 30m" and PT1H30M."""


def unit_key(unit: str) -> str:
    """What two spellings of a unit share.

    >>> unit_key("Years"), unit_key("lbs"), unit_key("ms")
    ('year', 'lb', 'ms')
    """
    return unit.lower().removesuffix("s") if len(unit) > 2 else unit.lower()


def is_currency(unit: str) -> bool:
    return re.fullmatch(CURRENCY, unit) is not None


def is_unit(unit: str) -> bool:
    return len(unit) <= 30 and re.fullmatch(f"(?:{CURRENCY})?(?:{_UNIT})?", unit) is not None


def seconds(text: str) -> float | None:
    """The length of a duration. As in a spreadsheet, 1:30 is an hour and a half.

    >>> seconds("1:30"), seconds("1 day, 0:00:05"), seconds("2h 1m"), seconds("P1M")
    (5400.0, 86405.0, 7260.0, None)
    """
    found = re.fullmatch(DURATION, text)
    if not found or not any(found.groups()[1:]) or re.fullmatch("(?i)-?P[^T]*M.*", text):
        return None
    parts = zip(found.groups()[1:], (86400, 3600, 60, 1, 3600, 60, 1), strict=True)
    total = 0.0
    for part, size in parts:
        total += float(part or 0) * size
    return -total if found[1] else total
