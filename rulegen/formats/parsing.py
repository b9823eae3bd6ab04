"""A text to parse, its tokens and trees, and errors that say where in it they are."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import Any

from rulegen import limits
from rulegen.errors import RuleError
from rulegen.model.validation import StatementError

LONG_TEXT = 20_000
"""Characters. From here, to parse one test of each shape saves more than it takes to set up."""

_EXCERPT_REACH = 60


class Lines:
    """The lines of a text. Few tokens are ever asked for theirs, so each is looked up."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]

    def line(self, position: int) -> int:
        return bisect_right(self._starts, position)

    def column(self, position: int) -> int:
        return position - self._starts[self.line(position) - 1] + 1

    def token(self, type: str, start: int, end: int) -> Token:
        token = Token(self.text[start:end])
        token.type, token.start_pos, token.end_pos, token.lines = type, start, end, self
        return token


class Token(str):
    """A piece of a text, with the name of its terminal. `Lines.token` makes one."""

    __slots__ = ("end_pos", "lines", "start_pos", "type")
    type: str
    start_pos: int
    end_pos: int
    lines: Lines

    @property
    def line(self) -> int:
        return self.lines.line(self.start_pos)

    @property
    def column(self) -> int:
        return self.lines.column(self.start_pos)

    @property
    def end_line(self) -> int:
        return self.lines.line(self.end_pos)

    def as_type(self, type: str) -> Token:
        return self.lines.token(type, self.start_pos, self.end_pos)


class Branch:
    """A tree whose children are as its rule in the grammar says, and where all its text is."""

    __slots__ = ("children", "data", "end_pos", "start_pos")
    start_pos: int
    end_pos: int

    def __init__(self, data: str, children: list[Any]) -> None:
        self.data, self.children = data, children


Node = Branch | Token


class ParseError(RuleError):
    """A fault at one place in a text. Lines and columns count from 1. `others` are shown too."""

    others: tuple[ParseError, ...] = ()

    def __init__(self, problem: str, file: str | None, line: int, column: int, text_line: str):
        super().__init__(problem)
        self.args = (problem, file, line, column, text_line)  # Pickling calls the class with these.
        self.problem, self.file, self.line, self.column = problem, file, line, column
        self.text_line = text_line

    def __str__(self) -> str:
        start = max(self.column - 1 - _EXCERPT_REACH, 0)
        excerpt = self.text_line[start : self.column + _EXCERPT_REACH]
        shown = "".join(each if each.isprintable() else " " for each in excerpt).rstrip()
        caret = " " * (self.column - 1 - start) + "^"
        place = f"{self.file or '<text>'}:{self.line}:{self.column}"
        own = f"{place}: {self.problem}\n    {shown}\n    {caret}"
        return "\n".join([own, *map(str, self.others)])


class UnknownInputError(ParseError):
    """A rule reads an input that the file does not declare. `later` has those of later rules."""

    later: tuple[UnknownInputError, ...] = ()


class Source:
    """A text to parse, without its byte-order mark, and the name of its file.

    `same_newlines` turns CRLF and CR into LF, for languages whose strings cannot span lines.

    >>> print(Source("IF x >", "a.rules").error_at(1, 7, "expected a number"))
    a.rules:1:7: expected a number
        IF x >
              ^
    """

    def __init__(self, text: str, name: str | None = None, same_newlines: bool = True) -> None:
        if len(text) > limits.MAX_RULE_FILE_BYTES:
            raise too_large(name)
        text = text.removeprefix("\ufeff")
        self.text = text.replace("\r\n", "\n").replace("\r", "\n") if same_newlines else text
        self.name, self.lines = name, Lines(self.text)

    @property
    def is_long(self) -> bool:
        return len(self.text) >= LONG_TEXT

    def error_at(self, line: int, column: int | None, problem: str) -> ParseError:
        """An error at a line and column; with no column, at the line's first word."""
        lines = self.text.split("\n", line)
        text_line = lines[line - 1] if 0 < line <= len(lines) else ""
        column = column or len(text_line) - len(text_line.lstrip()) + 1
        return ParseError(problem, self.name, line, column, text_line)

    def error(self, node: Node, problem: str) -> ParseError:
        """An error at a token, or at the first token that a tree has kept."""
        token = first_token(node)
        if token is None:
            return self.error_at(1, None, problem)
        return self.error_at(token.line, token.column, problem)

    def error_at_end(self, problem: str) -> ParseError:
        """An error just past the last character."""
        text = self.text.rstrip()
        return self.error_at(text.count("\n") + 1, len(text) - text.rfind("\n"), problem)

    @contextmanager
    def locating(self, line: int = 1) -> Iterator[None]:
        """Place the block's rule errors at their statement's line, or else at `line`."""
        try:
            yield
        except ParseError:
            raise
        except StatementError as error:
            raise self.error_at(error.line or line, None, str(error)) from None
        except RuleError as error:
            raise self.error_at(line, None, str(error)) from None


def token_pattern(kinds: Mapping[str, str], flags: int = 0) -> re.Pattern[str]:
    """Matches any space and then a token, which starts at group 1 and whose kind is `lastgroup`."""
    # With its group at the end, an alternative is passed over at a glance at its first character.
    choice = "|".join(f"(?:{pattern})(?P<{kind}>)" for kind, pattern in kinds.items())
    return re.compile(rf"\s*+()(?:{choice})", flags)


def too_large(name: str | None) -> RuleError:
    return RuleError(
        f"{name or 'the text'} is over the limit of {limits.MAX_RULE_FILE_BYTES >> 20} MiB"
    )


def first_token(node: Node) -> Token | None:
    """The leftmost token under a node."""
    waiting: list[Node | None] = [node]
    while waiting:
        found = waiting.pop()
        if isinstance(found, Token):
            return found
        if isinstance(found, Branch):
            waiting += reversed(found.children)
    return None


def too_many_digits(whole: int) -> str:
    """Why a rule cannot test for a whole number past 2^53."""
    return (
        f"rules compare numbers as doubles, which cannot tell {whole} from its neighbours;"
        f" make the input a CATEGORY and put a code in quotes, or write an amount as {whole:.15g}"
    )


def shortened(text: str) -> str:
    """A piece of the user's text, quoted and cut to fit a message.

    >>> shortened("THEN")
    "'THEN'"
    """
    return repr(str(text) if len(text) <= 40 else f"{text[:37]}...")
