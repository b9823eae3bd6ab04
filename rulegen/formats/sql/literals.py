"""Names and values as each dialect spells them. Whatever a user wrote stays text."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime
lazy from fractions import Fraction

from rulegen.errors import OptionError, RuleError
from rulegen.formats.sql.dialect import Dialect, spell
from rulegen.model import Label, Outcome, Value
from rulegen.model.rules import kind_of

SCALE = 2.0**900
"""SQLite misreads the very smallest numbers, which are therefore written as `larger / SCALE`."""

_TINY = 1e-280
_CONTROL = "\x01-\x1f\x7f-\x9f\u2028\u2029"
_UNSAFE = re.compile(rf"[{_CONTROL}\\]")
UNWRITABLE = re.compile("[\x00\ud800-\udfff]")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_TABLE_PART = r'"(?:[^"]|"")+"|[^."][^.]*'


def quote_name(name: str, dialect: Dialect) -> str:
    """A column's name in quotes. Refuses one that the engine cannot hold.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> quote_name("order", DIALECTS["sqlite"]), quote_name('5" nail', DIALECTS["duckdb"])
    ('`order`', '"5"" nail"')
    """
    if fault := fault_in_name(name, dialect):
        raise RuleError(
            f"{dialect.title} cannot have a column or table named {name!r}: {fault};"
            ' give an input\'s column another name with columns={"INPUT": "COLUMN"}'
        )
    opening, closing = dialect.quotes[0], dialect.quotes[1]
    return opening + name.replace(closing, closing * 2) + closing


def fault_in_name(name: str, dialect: Dialect) -> str | None:
    barred = UNWRITABLE.search(name) or re.search(dialect.barred_in_names or "(?!)", name)
    if barred:
        return f"{barred[0]!r} is not allowed there"
    if dialect.name_bytes and len(name.encode()) > dialect.name_bytes:
        return f"names are cut at {dialect.name_bytes} bytes"
    if dialect.name_length and len(name) > dialect.name_length:
        return f"names have at most {dialect.name_length} characters"
    return None if name else "it is empty"


def result_name(name: str, dialect: Dialect) -> str:
    """The name for a new column, in the case that lets a query name it without quotes."""
    return name.upper() if dialect.bare_names == "upper" else name


def table_parts(table: str) -> list[str]:
    """The parts of a dotted name. A part that holds a dot goes in double quotes.

    >>> table_parts('sales."2026.q1"')
    ['sales', '2026.q1']
    """
    if not re.fullmatch(rf"(?:{_TABLE_PART})(?:\.(?:{_TABLE_PART}))*", table):
        raise OptionError(f"{table!r} is not a table's name, such as loans or sales.loans")
    parts = re.findall(_TABLE_PART, table)
    return [part[1:-1].replace('""', '"') if part[0] == '"' else part for part in parts]


def quote_table(table: str, dialect: Dialect) -> str:
    """A table's name, with its schema if it has one, in quotes."""
    return ".".join(quote_name(part, dialect) for part in table_parts(table))


def string_sql(text: str, dialect: Dialect) -> str:
    r"""Text as a constant that means the same under every setting of the engine.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> print(string_sql("O'Neil\n", DIALECTS["sqlite"]), string_sql("O'Neil", DIALECTS["spark"]))
    'O''Neil' || char(10) 'O\'Neil'
    """
    if barred := UNWRITABLE.search(text):
        raise RuleError(f"SQL cannot hold the character {barred[0]!r} in {text!r}")
    return _STRINGS[dialect.strings](text, dialect)


def _plain(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escaped(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[0]) or f"\\u{ord(found[0]):04x}"


def _with_function(text: str, dialect: Dialect) -> str:
    if text.isprintable() and "$(" not in text:
        return dialect.string_prefix + _plain(text)
    # sqlcmd would substitute $(name) even in a string.
    pieces = re.split(rf"([{_CONTROL}]|\$(?=\())", text)
    parts = [
        spell(dialect.character, str(ord(piece)))
        if index % 2
        else dialect.string_prefix + _plain(piece)
        for index, piece in enumerate(pieces)
        if piece
    ]
    return f" {dialect.concatenation} ".join(parts)


def _with_backslashes(text: str, dialect: Dialect) -> str:
    escaped = f"{_UNSAFE.pattern}|'|{dialect.substituted or '(?!)'}"
    return "'" + re.sub(escaped, _escaped, text) + "'"


def _as_e_string(text: str, _: Dialect) -> str:
    return "E" + _plain(_UNSAFE.sub(_escaped, text)) if _UNSAFE.search(text) else _plain(text)


def _as_hex(text: str, _: Dialect) -> str:
    if _UNSAFE.search(text):
        return f"_utf8mb4 X'{text.encode().hex()}'"
    return _plain(text) if text.isascii() else "_utf8mb4" + _plain(text)


_STRINGS: Mapping[str, Callable[[str, Dialect], str]] = {
    "function": _with_function,
    "backslash": _with_backslashes,
    "e-string": _as_e_string,
    "hex": _as_hex,
}


def number_sql(number: float, dialect: Dialect) -> str:
    """The shortest constant that the engine turns into this very double.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> [number_sql(number, DIALECTS["duckdb"]) for number in (30.0, 0.1, 0.1 + 0.2)]
    ['30', '0.1', '0.30000000000000004e0']
    """
    number = float(number) + 0.0
    if 0 < abs(number) < dialect.smallest_number:
        raise RuleError(f"{dialect.title} would read {number!r} as 0")
    if may_be_misread(number, dialect):
        is_tiny = abs(number) < _TINY
        return f"({number * SCALE:.17e} / {SCALE:.17e})" if is_tiny else f"{number:.17e}"
    digits, _, exponent = repr(number).partition("e")
    digits = digits.removesuffix(".0")
    if exponent:
        return f"{digits}e{int(exponent)}"
    # Without an exponent it is a DECIMAL, and only a short one is sure to convert exactly.
    return digits if sum(map(str.isdigit, digits)) <= 15 else f"{digits}e0"


def may_be_misread(number: float, dialect: Dialect) -> bool:
    """Whether the shortest decimal is so near the next double that two roundings may reach it."""
    if not dialect.rounds_literals_twice or (abs(number) < 1e12 and round(number, 3) == number):
        return False
    if abs(number) < _TINY:
        return True
    error = Fraction(repr(number)) - Fraction(number)
    gap = abs(math.nextafter(number, math.inf if error > 0 else -math.inf) - number)
    return abs(error) > gap * (0.499 if 1e-9 < abs(number) < 1e22 else 0.48)


def value_sql(value: Value, dialect: Dialect) -> str:
    """A constant to compare with the read of a column."""
    if isinstance(value, str):
        return string_sql(value + dialect.text_suffix, dialect)
    if isinstance(value, bool):
        return dialect.truths[value]
    if isinstance(value, datetime):
        text = value.isoformat(" ", dialect.fraction) + dialect.zone
        return spell(dialect.timestamp, _plain(text))
    return _plain(value.isoformat()) if isinstance(value, date) else number_sql(value, dialect)


def result_sql(value: Label | None, dialect: Dialect) -> str:
    """A constant that the engine returns with the value's own type.

    >>> from rulegen.formats.sql.dialects import DIALECTS
    >>> [result_sql(value, DIALECTS["mariadb"]) for value in (2, 2.0, "2", True, None)]
    ['2', '2e0', "'2'", 'TRUE', 'NULL']
    """
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return string_sql(value, dialect)
    if isinstance(value, bool):
        return spell(dialect.truth_result, dialect.truths[value])
    if isinstance(value, int):
        if abs(value) >= 2**63:
            raise RuleError(f"SQL cannot return the label {value}: it does not fit 64 bits")
        return str(value)
    text = number_sql(value, dialect)
    if dialect.double_result is None:
        return text if "e" in text else f"{text}e0"
    if dialect.double_result == "{}" and text.lstrip("-").isdigit():
        text += ".0"
    return spell(dialect.double_result, text)


def mixed_results(values: Sequence[Outcome], dialect: Dialect) -> list[Outcome]:
    """Two of the values, if one expression cannot return them both with their own types."""
    firsts: dict[object, Outcome] = {}
    for value in values:
        firsts.setdefault(kind_of(value), value)
    samples = [value for value in firsts.values() if value is not None]
    is_apart = dialect.mixes_types and not any(isinstance(value, bool) for value in samples)
    return [*samples[:2]] if len(samples) > 1 and not is_apart else []
