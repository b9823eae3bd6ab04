"""The names and values that tokens of the rule language stand for."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import repeat
from typing import Any

from rulegen.formats.dsl.printer import ESCAPES
from rulegen.formats.expressions import is_minus
from rulegen.formats.parsing import Branch, Node, Source, Token, shortened, too_many_digits
from rulegen.model import Input, Kind, Value
from rulegen.model.expression_checks import value_fault

_UNESCAPED = {letter: character for character, letter in ESCAPES.items()} | {q: q for q in "\"'`"}
_ESCAPE = r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)"


class Literals:
    """Reads the tokens of one text, and places what is wrong with them."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def name(self, token: Token) -> str:
        """A word as it stands, or what is inside quotes or backticks."""
        if token.type not in ("QUOTED_NAME", "TEXT"):
            return str(token)
        inside = token[1:-1]
        if "\\" not in inside and "''" not in inside:
            return inside
        pattern = f"{_ESCAPE}|''" if token.startswith("'") else _ESCAPE
        text = re.sub(pattern, lambda escape: self._unescaped(escape, token), inside)
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._source.error(token, "this text holds half of a surrogate pair") from None

    def _unescaped(self, escape: re.Match[str], token: Token) -> str:
        code = escape.group(1) or "'"
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if code not in _UNESCAPED:
            column = token.column + 1 + escape.start()
            problem = "this is no escape; write \\\\ for a backslash"
            raise self._source.error_at(token.line, column, problem)
        return _UNESCAPED[code]

    def literal(self, token: Token, negative: bool = False) -> Any:
        """A literal as written: a whole number is an int, and NULL is None."""
        if token.type == "NUMERAL":
            if math.isinf(number := float(token)):
                raise self._source.error(token, "this number is too large")
            if token[0] == "0" and token[1:2].isdigit():
                problem = "a number has no leading zeros or separators; a code goes in quotes"
                raise self._source.error(token, problem)
            if token.isdigit():
                number = int(token)
            elif (whole := token.partition(".")[0]).isdigit() and "e" not in token.lower():
                self._refuse_rounding(int(whole), token)
            return -number if negative else number
        if negative:
            raise self._source.error(token, "only a number can follow a minus sign")
        if token.type == "MOMENT":
            return self._moment(str(token), token)
        if token.type == "TEXT":
            return self.name(token)
        return None if token.type == "NULL" else token.lower() == "true"

    def signed(self, value: Branch) -> Any:
        """The literal of a `value` node."""
        sign, token = value.children
        return self.literal(token, is_minus(sign))

    def listed(self, values: Branch) -> Iterator[tuple[Any, Node]]:
        """Each literal of a `values` node, and where it stands."""
        for child in values.children:
            if isinstance(child, Token):
                yield from zip(child.split('"')[1::2], repeat(child))
            else:
                yield self.signed(child), child

    def values_for(self, declared: Input, values: Branch) -> tuple[Value, ...]:
        """The literals of a `values` node as values of an input's kind."""
        takes_text = declared.kind is Kind.CATEGORY
        return tuple(
            each if takes_text and type(each) is str else self.value_for(declared, each, where)
            for each, where in self.listed(values)
        )

    def number(self, value: Branch) -> float:
        """The literal of a `value` node that must be a number."""
        if value.children[1].type != "NUMERAL":
            raise self._source.error(value, "expected a number")
        return float(self.signed(value))

    def count(self, token: Token) -> int:
        if not isinstance(number := self.literal(token), int):
            raise self._source.error(token, "expected a whole number")
        return number

    def value_for(self, declared: Input, written: Any, where: Node) -> Value:
        """A literal as a value of an input's kind."""
        if written is None:
            raise self._source.error(where, "nothing equals NULL; write IS MISSING")
        value = written
        if type(value) is int:
            if declared.kind is Kind.NUMBER:
                self._refuse_rounding(value, where)
            value = float(value)
        elif declared.kind in (Kind.DATE, Kind.TIMESTAMP) and isinstance(value, str):
            value = self._moment(value, where)
        if declared.kind is Kind.TIMESTAMP and type(value) is date:
            value = datetime(value.year, value.month, value.day)
        if fault := value_fault(value, declared):
            advice = "; put it in quotes" if declared.kind is Kind.CATEGORY else ""
            raise self._source.error(where, fault + advice)
        return value

    def _refuse_rounding(self, whole: int, where: Node) -> None:
        if whole != float(whole):
            raise self._source.error(where, too_many_digits(whole))

    def _moment(self, text: str, where: Node) -> date:
        with suppress(ValueError, OverflowError):
            if len(text) <= len("2026-01-31"):
                return date.fromisoformat(text)
            moment = datetime.fromisoformat(text)
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        problem = f"{shortened(text)} is no date; write 2026-01-31, or 2026-01-31 14:30:00"
        raise self._source.error(where, problem)
