"""Running a lark grammar, and saying in plain words where and why a text does not fit it.

lark builds the tables and parses. Its own tokens, trees and positions take several times the time
and memory that these readers need, so its terminals are matched here, and `parsing` has the types.

Most of a long file is simple tests that differ only in their constants, so there they pass as whole
tokens, and one of each shape is parsed. `test_long_texts.py` holds that to a short file's reading.
"""

import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any

from lark import Lark, UnexpectedToken
from lark.grammar import NonTerminal
from lark.lexer import TerminalDef
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_parser_state import ParserState

from rulegen import limits
from rulegen.formats.folders import cache_folder, shipped_folder
from rulegen.formats.parsing import Branch, ParseError, Source, Token, shortened, token_pattern
from rulegen.phrases import listing

# What `float` or the removal of quotes reads rightly, and no reader refuses for its spelling.
PLAIN_VALUE = r"""(?:(?:-?[1-9][0-9]{0,14}+|0|-0(?=\.))(?:\.[0-9]++)?+|"[^"\\\n]*+")"""

type Builder = Callable[[list[Any]], Any]

_HAND_ON = itemgetter(0)
_MOST_ALTERNATIVES = 8
_DEPTH_STEPS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00ab\u00bb"
_REMEMBERED_WORDS = 4096  # Keywords and the names of inputs recur.


@dataclass(frozen=True)
class PlainTests:
    """Patterns for the commonest tests, which are most of a long file and have few shapes.

    In a long text, where a test may start, a run of them is the one token PLAIN_TESTS. The reader
    has one of each shape parsed. `joint` stands between two, and `follower` after each.
    """

    test: str
    joint: str
    follower: str

    @cached_property
    def run(self) -> re.Pattern[str]:
        test = f"(?:{self.test})(?={self.follower})"
        return token_pattern({"PLAIN_TESTS": f"{test}(?:{self.joint}{test})*+"})

    @cached_property
    def each(self) -> re.Pattern[str]:
        return re.compile(f"({self.test})(?:{self.joint})?")


@dataclass(frozen=True)
class Grammar:
    """A LALR grammar in the grammars folder, built at first use and cached between runs.

    `words` says what to call terminals in messages; "" leaves one out, and a terminal that is a
    fixed string needs no entry. An entry for a character that starts no token is advice on it.
    `hint` may give advice, from the token before an unexpected one, that token, and the terminals
    that would have fitted. `openers` gives the noun and the limit of what a terminal opens, so that
    too many are refused before the rest is read.
    """

    file: str
    words: Mapping[str, str]
    hint: Callable[[Token | None, Token, set[str]], str | None]
    openers: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    plain_tests: PlainTests | None = None

    @cached_property
    def _lark(self) -> Lark:
        with open(os.path.join(shipped_folder("grammars"), self.file), encoding="utf-8") as file:
            text = file.read()
        folder, key = cache_folder(), f"{self.file}.{zlib.crc32(text.encode()):x}.cache"
        built = Lark(
            text,
            parser="lalr",
            lexer="basic",
            start=["start", "test"] if self.plain_tests else ["start"],
            cache=os.path.join(folder, key) if folder else False,
        )
        # Each build numbers its states anew, so threads that built at once all take the first.
        return vars(self).setdefault("_lark", built)

    @cached_property
    def _tables(self) -> dict[str, Any]:
        """What lark's parser runs on, for each start symbol."""
        tables: dict[str, Any] = {
            start: self._lark.parse_interactive("", start).parser_state.parse_conf
            for start in self._lark.options.start
        }
        rules = {rule: _builder(rule) for rule in self._lark.rules}
        states, builders = tables["start"].states, dict[_Reduction, Builder]()
        rows = {state: _Row(state, states, rules, builders) for state in states}
        for table in tables.values():
            table.states, table.callbacks = rows, builders
        return tables

    @cached_property
    def _lexer(self) -> _Lexer:
        return _Lexer(self._lark, self.words, self.plain_tests)

    def parse(self, source: Source, comments: list[Token]) -> Branch:
        """The tree of a text, or a ParseError. Tokens of the terminal COMMENT go to `comments`."""
        parser: Any = ParserState(self._tables["start"], None)  # type: ignore[arg-type]
        tokens = self._lexer.tokens(source, 0, len(source.text), comments, parser)
        return self._fed(parser, source, self._within_limits(source, tokens))

    def parse_test(self, source: Source, start: int, end: int) -> Branch:
        """The tree of one of the plain tests."""
        parser: Any = ParserState(self._tables["test"], None)  # type: ignore[arg-type]
        return self._fed(parser, source, self._lexer.tokens(source, start, end, []))

    def plain_tests_in(self, run: Token) -> Iterator[re.Match[str]]:
        """Each test of a PLAIN_TESTS, as the first group of a match on the whole text."""
        assert self.plain_tests
        return self.plain_tests.each.finditer(run.lines.text, run.start_pos, run.end_pos)

    def parse_tokens(self, source: Source, tokens: Iterable[Token]) -> Branch:
        """The tree of tokens that another lexer made."""
        parser: Any = ParserState(self._tables["start"], None)  # type: ignore[arg-type]
        return self._fed(parser, source, self._within_limits(source, tokens))

    def _within_limits(self, source: Source, tokens: Iterable[Token]) -> Iterator[Token]:
        depth, opened = 0, dict.fromkeys(self.openers, 0)
        for token in tokens:
            if (
                token in _DEPTH_STEPS
                and (depth := depth + _DEPTH_STEPS[token]) > limits.MAX_NESTING
            ):
                raise source.error(token, f"brackets nest more than {limits.MAX_NESTING} deep")
            if token.type in opened:
                opened[token.type] += 1
                noun, most = self.openers[token.type]
                if opened[token.type] > most:
                    raise source.error(token, f"{noun} are over the limit of {most:,}")
            yield token

    def _fed(self, parser: Any, source: Source, tokens: Iterable[Token]) -> Branch:
        previous, feed = None, parser.feed_token
        try:
            for token in tokens:
                feed(token)
                previous = token
            end = previous.end_pos if previous is not None else 0
            token = source.lines.token("$END", end, end)
            return feed(token, True)
        except UnexpectedToken:
            raise self._unexpected(source, previous, token, parser) from None

    def _unexpected(
        self, source: Source, previous: Token | None, token: Token, parser: Any
    ) -> ParseError:
        trial = self._lark.parse_interactive("", parser.parse_conf.start)
        trial.parser_state.state_stack = parser.state_stack
        fitting = trial.accepts() - {"PLAIN_TESTS"}
        at_end = token.type == "$END"
        problem = "the text ends too soon" if at_end else f"unexpected {shortened(token)}"
        wanted = sorted({self._word(terminal) for terminal in fitting} - {""})
        if advice := self.hint(previous, token, fitting):
            problem += f"; {advice}"
        elif wanted:
            problem += f"; expected {_alternatives(wanted)}"
        return source.error(token, problem)

    def _word(self, terminal: str) -> str:
        if terminal in self.words or terminal == "$END":
            return self.words.get(terminal, "the end of the text")
        pattern = self._lark.get_terminal(terminal).pattern
        if pattern.type != "str":
            return terminal.strip("_").replace("_", " ").lower()
        return pattern.value if pattern.value.isalpha() else f"'{pattern.value}'"


class _Reduction:
    """What lark's parser reads of a rule. The name that it looks up has the token ahead too."""

    def __init__(self, rule: Any, ahead: str) -> None:
        self.origin, self.expansion = NonTerminal(f"{rule.origin.name} {ahead}"), rule.expansion


class _Row(dict[str, Any]):
    """One state of lark's table, filled in as it is asked, less the steps that build nothing.

    A constant would otherwise rise through every level of precedence, one reduction at a time.
    """

    def __init__(
        self,
        state: int,
        states: Any,
        rules: dict[Any, Builder],
        builders: dict[_Reduction, Builder],
    ) -> None:
        self.own, self._states, self._rules, self._builders = states[state], states, rules, builders

    def __missing__(self, key: str) -> tuple[Any, Any]:
        symbol, _, ahead = key.partition(" ")
        action, target = self.own[symbol]
        if action is not Shift:
            rule, target = target, _Reduction(target, symbol)
            self._builders[target] = self._rules[rule]
        while ahead and (following := self._states[target].get(ahead)):
            if self._rules.get(following[1]) is not _HAND_ON:
                break
            _, target = self.own[following[1].origin.name]
        self[key] = action, target
        return action, target


def _builder(rule: Any) -> Builder:
    """What makes a rule's tree, shaped as lark would shape it, and notes where its text is."""
    options, name = rule.options, str(rule.alias or rule.origin.name)
    symbols = iter(enumerate(rule.expansion))
    steps: list[tuple[int | None, bool]] = []  # A child's place or None, and whether it is inlined.
    for is_absent in options.empty_indices or [False] * len(rule.expansion):
        at, symbol = (None, None) if is_absent else next(symbols)
        if not (symbol and symbol.is_term and symbol.filter_out) or options.keep_all_tokens:
            steps.append((at, bool(symbol and not symbol.is_term and symbol.name[0] == "_")))
    may_hand_on = options.expand1 and not rule.alias
    if may_hand_on and steps == [(0, False)]:
        return _HAND_ON

    def build(parsed: list[Any]) -> Any:
        children: list[Any] = []
        for at, is_inlined in steps:
            if at is None or not is_inlined:
                children.append(None if at is None else parsed[at])
            elif children:
                children += parsed[at].children
            else:  # A long repetition is not copied at each step.
                children = parsed[at].children
        if may_hand_on and len(children) == 1:
            return children[0]
        tree = Branch(name, children)
        if parsed:
            tree.start_pos, tree.end_pos = parsed[0].start_pos, parsed[-1].end_pos
        return tree

    return build


class _Lexer:
    """Matches a grammar's terminals as lark would. One that is a fixed word is a kind of WORD."""

    def __init__(self, lark: Lark, advice: Mapping[str, str], plain: PlainTests | None) -> None:
        spaces = {*lark.lexer_conf.ignore} - {"COMMENT"}
        terminals = [each for each in lark.terminals if each.name not in spaces]
        terminals.sort(
            key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name)
        )
        keywords = [t for t in terminals if t.pattern.type == "str" and t.pattern.value.isalpha()]
        others = _patterns(each for each in terminals if each not in keywords)
        self._next = token_pattern(others | {"STRAY": "."}).match
        keyword: Any = token_pattern(_patterns(keywords) | {"WORD": ".*"}).fullmatch
        self._word_type: Callable[[str], str] = lru_cache(_REMEMBERED_WORDS)(
            lambda word: keyword(word).lastgroup
        )
        self._advice, self._plain = advice, plain

    def tokens(
        self, source: Source, at: int, end: int, comments: list[Token], parser: Any = None
    ) -> Iterator[Token]:
        """Those from one place to another. Given the `parser` that they go to, with PLAIN_TESTS."""
        text, lines, following, word_type = source.text, source.lines, self._next, self._word_type
        plain: Any = self._plain.run.match if parser and self._plain and source.is_long else None
        rows, stack = (parser.parse_conf.states, parser.state_stack) if parser else ({}, [])
        while True:
            may_be_plain = plain and "PLAIN_TESTS" in rows[stack[-1]].own
            found: Any = (may_be_plain and plain(text, at, end)) or following(text, at, end)
            if not found:
                return
            kind, start, at = found.lastgroup, found.end(1), found.end()
            # This is `Lines.token`, without the call.
            token = Token(word := text[start:at])
            token.type, token.lines = (
                word_type(word) if kind == "WORD" and word.isalpha() else kind,
                lines,
            )
            token.start_pos, token.end_pos = start, at
            if kind == "COMMENT":
                comments.append(token)
            elif kind == "STRAY":
                advice = f"; {self._advice[word]}" if word in self._advice else ""
                raise source.error(token, _stray_character(word) + advice)
            else:
                yield token


def _patterns(terminals: Iterable[TerminalDef]) -> dict[str, str]:
    return {each.name: each.pattern.to_regexp() for each in terminals}


def _alternatives(words: list[str]) -> str:
    if len(words) > _MOST_ALTERNATIVES:
        words = [*sorted(words, key=len, reverse=True)[:_MOST_ALTERNATIVES], "the like"]
    return listing(words, "or", most=len(words))


def _stray_character(character: str) -> str:
    if character in _CURLY_QUOTES:
        return f"{character} is a curly quote; type a straight one"
    if character in "\"'`":
        return "this quote is never closed"
    return f"unexpected character {character!r}"
