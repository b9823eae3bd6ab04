"""Passing over what the grammar need not look into, such as a subquery or an unknown function.

Each becomes one token: OPAQUE if it has a value that a caller could supply, and FRAGMENT if it has
a meaning only within what surrounds it, as an interval has.
"""

import re
from collections.abc import Container, Iterator, Sequence

from rulegen.formats.parsing import Token
from rulegen.formats.sql.tokens import NAMES, OPERATOR, VARIABLE, closing_brackets

CLOCKS = {"current_date", "current_timestamp", "localtimestamp", "sysdate"}
_NO_COLUMNS = {*CLOCKS, "current_time", "localtime", "current_user", "session_user"}
_DOTTED = {*NAMES, "DOT"}
_QUERIES = ("SELECT", "WITH")
_OPERAND_STARTS = {*NAMES, "CAST", "CONVERT", "LPAR", "LSQB", "JINJA", "OTHER"}
_OPERAND_ENDS = (*NAMES, "STRING", "NUMBER", "RPAR", "RSQB", "END", "OPAQUE", "NULL", "TEST")
_OPERATOR_WORDS = {
    **dict.fromkeys(("ILIKE", "RLIKE", "REGEXP", "GLOB", "MATCH", "SIMILAR TO"), "LIKE"),
    **dict.fromkeys(("~~", "!~~"), "LIKE"),  # As PostgreSQL and DuckDB print it in a view.
    **dict.fromkeys(("DIV", "MOD", "AT TIME ZONE"), "OPERATOR"),
    "ESCAPE": "_ESCAPE",
}
_AFTER_CALL = ("OVER", "FILTER", "WITHIN GROUP", "IGNORE NULLS", "RESPECT NULLS", "AGAINST")
_UNIT = re.compile(r"(?i)(\w+_)?(year|quarter|month|week|day|hour|minute|\w*second)s?|to")
_ODD_NUMBER = re.compile(r"0[xX][0-9A-Fa-f]+|[0-9]+[A-Za-z]{1,2}")


class Skimmer:
    """The tokens of one expression as the grammar takes them. `functions` are those to parse."""

    def __init__(self, tokens: Sequence[Token], functions: Container[str]) -> None:
        self._tokens, self._functions = tokens, functions
        self._closing = closing_brackets(tokens)

    def __iter__(self) -> Iterator[Token]:
        at, follows_operand, in_type = 0, False, False
        while at < len(self._tokens):
            token, joined = self._tokens[at], None
            if follows_operand:
                joined = self._operator(at)
            elif (
                token.type in _OPERAND_STARTS
                and not in_type
                and (not at or self._type(at - 1) != "DOT")
            ):
                joined = self._operand(at)
            if joined:
                token = self._joined(joined[0], at, joined[1])
            yield token
            at = joined[1] if joined else at + 1
            in_type = token.type in ("AS", "_DOUBLE_COLON")
            if token.type != "NOT":
                follows_operand = token.type in _OPERAND_ENDS

    def _type(self, at: int) -> str:
        return self._tokens[at].type if at < len(self._tokens) else ""

    def _after(self, at: int, phrase: str) -> int | None:
        """The index after a phrase, if it starts here."""
        words = phrase.split()
        found = [token.upper() for token in self._tokens[at : at + len(words)]]
        return at + len(words) if found == words else None

    def _joined(self, kind: str, start: int, stop: int) -> Token:
        first, last = self._tokens[start], self._tokens[stop - 1]
        return first.lines.token(kind, first.start_pos, last.end_pos)

    def _operator(self, at: int) -> tuple[str, int] | None:
        token = self._tokens[at]
        if token.type not in ("NAME", "OTHER"):
            return None
        for phrase, kind in _OPERATOR_WORDS.items():
            if stop := self._after(at, phrase):
                return kind, stop
        return ("OPERATOR", at + 1) if OPERATOR.fullmatch(token) else None

    def _operand(self, at: int) -> tuple[str, int] | None:
        token, word = self._tokens[at], self._tokens[at].lower()
        if token.type == "LPAR":
            is_query = at + 1 < len(self._tokens) and self._tokens[at + 1].upper() in _QUERIES
            return ("OPAQUE", self._closing[at] + 1) if is_query and at in self._closing else None
        if token.type == "LSQB" and at in self._closing:
            return "OPAQUE", self._chain_end(self._closing[at] + 1)
        if word == "interval" and (stop := self._interval_end(at + 1)):
            return "FRAGMENT", stop
        if word == "binary" and self._type(at + 1) in (*NAMES, "STRING"):
            return "FRAGMENT", self._chain_end(at + 2)
        is_variable = token.startswith(("{{", "'")) and token.type == "JINJA"
        if token.type == "OTHER":
            is_variable = bool(VARIABLE.fullmatch(token) or _ODD_NUMBER.fullmatch(token))
        if token.type not in (*NAMES, "CAST", "CONVERT") and not is_variable:
            return None
        stop = self._chain_end(at + 1)
        is_dotted = {each.type for each in self._tokens[at:stop]} <= _DOTTED
        if is_dotted and not (word in _NO_COLUMNS and stop == at + 1):
            return None
        if not is_variable and self._is_plain_call(at, stop):
            return None
        return "FRAGMENT" if word in ("any", "all", "some", "row") else "OPAQUE", stop

    def _chain_end(self, at: int) -> int:
        """The index after the fields, arguments, subscripts and windows that follow a name."""
        while at < len(self._tokens):
            token, previous = self._tokens[at], self._tokens[at - 1]
            is_glued = token.start_pos == previous.end_pos and (
                token.startswith("{{")
                or (previous.type == "JINJA" and token.type == "NAME")
                or (token.type == "OTHER" and VARIABLE.fullmatch(token))
            )
            if at in self._closing:
                at = self._closing[at] + 1
            elif token.type == "DOT" and self._type(at + 1) in (*NAMES, "JINJA"):
                at += 2
            elif is_glued or (previous.upper() == "OVER" and token.type in NAMES):
                at += 1
            elif token.type == "NAME" and previous.type in ("RPAR", "NAME"):
                stop = next(filter(None, (self._after(at, each) for each in _AFTER_CALL)), None)
                if stop is None:
                    break
                at = stop
            else:
                break
        return at

    def _is_plain_call(self, at: int, stop: int) -> bool:
        """Whether it is a known function, with nothing but values between its brackets."""
        name = self._tokens[at].lower().strip('"')
        if self._closing.get(at + 1) != stop - 1 or (name == "array") != (
            self._type(at + 1) == "LSQB"
        ):
            return False
        inside, at = set(), at + 2
        while at < stop - 1:
            if self._type(at - 1) not in ("IS", "NOT", "DISTINCT"):
                inside.add(self._tokens[at].upper())
            at = self._closing.get(at, at) + 1
        if name in ("cast", "convert"):
            return "USING" in inside if name == "convert" else "FORMAT" not in inside
        has_clause = inside & {"SELECT", "FROM", "DISTINCT", "AS", "ORDER", "FOR"}
        return name in self._functions and not has_clause and inside != {"*"}

    def _interval_end(self, at: int) -> int | None:
        is_quoted = self._type(at) == "STRING"
        at += self._type(at) == "MINUS"
        stop = amount = self._chain_end(self._closing.get(at, at) + 1)
        while self._type(stop) == "NAME" and _UNIT.fullmatch(self._tokens[stop]):
            stop += 1
        return stop if is_quoted or stop > amount else None
