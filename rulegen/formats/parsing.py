"""Running a lark grammar, and saying in plain words where and why a text does not fit it."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from rulegen import limits
from rulegen.errors import RuleError
from rulegen.formats.folders import cache_folder, shipped_folder
from rulegen.model.validation import StatementError


class Branch(Protocol):
    """A lark tree whose children are as its rule in the grammar says."""

    data: str
    children: list[Any]

    @property
    def meta(self) -> Any: ...


Node = Branch | Token

_EXCERPT_REACH = 60
_MOST_ALTERNATIVES = 8
_DEPTH_STEPS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_comments: ContextVar[list[Token]] = ContextVar("comments")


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
        self.name = name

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
        return self.error_at(token.line or 1, token.column, problem)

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
        if isinstance(found, Tree):
            waiting += reversed(found.children)
    return None


@dataclass(frozen=True)
class Grammar:
    """A LALR grammar in the grammars folder, built at first use and cached between runs.

    `words` says what to call terminals in messages; "" leaves one out, and a terminal that is a
    fixed string needs no entry. An entry for a character that starts no token is advice on it.
    `hint` may give advice, from the token before an unexpected one, that token, and the terminals
    that would have fitted. `options` go to lark. `openers` gives the noun and the limit of what a
    terminal opens, so that too many are refused before the rest is read.
    """

    file: str
    words: Mapping[str, str]
    hint: Callable[[Token | None, Token, set[str]], str | None] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    openers: Mapping[str, tuple[str, int]] = field(default_factory=dict)

    @cached_property
    def _lark(self) -> Lark:
        with open(os.path.join(shipped_folder("grammars"), self.file), encoding="utf-8") as file:
            text = file.read()
        folder = cache_folder()
        key = f"{self.file}.{zlib.crc32(repr(sorted(self.options.items())).encode()):x}.cache"
        return Lark(
            text,
            parser="lalr",
            cache=os.path.join(folder, key) if folder else False,
            lexer_callbacks={"COMMENT": _keep_comment},
            **self.options,
        )

    def parse(
        self,
        source: Source,
        comments: list[Token] | None = None,
        tokens: Iterable[Token] | None = None,
        ends: list[Any] | None = None,
    ) -> Tree[Token]:
        """The tree of a text, or a ParseError. Tokens of the terminal COMMENT go to `comments`.

        `tokens` take the place of the grammar's own lexer. Where each token ends goes to `ends`.
        """
        parser = self._lark.parse_interactive(source.text)
        keeping = _comments.set([] if comments is None else comments)
        previous, depth, opened = None, 0, dict.fromkeys(self.openers, 0)
        try:
            for token in parser.lexer_thread.lex(parser.parser_state) if tokens is None else tokens:
                depth += _DEPTH_STEPS.get(token.value, 0)
                if depth > limits.MAX_NESTING:
                    raise source.error(token, f"brackets nest more than {limits.MAX_NESTING} deep")
                if token.type in opened:
                    opened[token.type] += 1
                    noun, most = self.openers[token.type]
                    if opened[token.type] > most:
                        raise source.error(token, f"{noun} are over the limit of {most:,}")
                parser.feed_token(token)
                previous = token
                if ends is not None:
                    ends.append(token.end_pos)
            return parser.feed_eof(previous)
        except UnexpectedCharacters as error:
            problem = _stray_character(error.char)
            if error.char in self.words:
                problem += f"; {self.words[error.char]}"
            raise source.error_at(error.line, error.column, problem) from None
        except UnexpectedToken as error:
            # Trying each terminal copies the parser, and the trees built so far need not be.
            parser.parser_state.value_stack[:] = [None] * len(parser.parser_state.value_stack)
            raise self._unexpected(source, previous, error.token, parser.accepts()) from None
        finally:
            _comments.reset(keeping)

    def _unexpected(
        self, source: Source, previous: Token | None, token: Token, fitting: set[str]
    ) -> ParseError:
        at_end = token.type == "$END"
        problem = "the text ends too soon" if at_end else f"unexpected {shortened(token)}"
        wanted = sorted({self._word(terminal) for terminal in fitting} - {""})
        advice = self.hint(previous, token, fitting) if self.hint else None
        if advice:
            problem += f"; {advice}"
        elif wanted:
            problem += f"; expected {_alternatives(wanted)}"
        if at_end and previous is not None:
            return source.error_at(previous.end_line or 1, previous.end_column, problem)
        return source.error(token, problem)

    def _word(self, terminal: str) -> str:
        if terminal in self.words or terminal == "$END":
            return self.words.get(terminal, "the end of the text")
        pattern = self._lark.get_terminal(terminal).pattern
        if pattern.type != "str":
            return terminal.strip("_").replace("_", " ").lower()
        return pattern.value if pattern.value.isalpha() else f"'{pattern.value}'"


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


def _keep_comment(token: Token) -> Token:
    _comments.get().append(token)
    return token


def _alternatives(words: list[str]) -> str:
    if len(words) > _MOST_ALTERNATIVES:
        words = [*sorted(words, key=len, reverse=True)[:_MOST_ALTERNATIVES], "the like"]
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _stray_character(character: str) -> str:
    if character in _CURLY_QUOTES:
        return f"{character} is a curly quote; type a straight one"
    if character in "\"'`":
        return "this quote is never closed"
    return f"unexpected character {character!r}"
