"""Tests that differ only in the constants that they compare with, which makes them of one shape.

A long CASE has few shapes, so one test of each is parsed, rewritten and converted for all.
"""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from rulegen.formats.parsing import Token
from rulegen.formats.sql.nodes import Node

# A number that a double holds, or text that is no date and has a letter to show if case counts.
_CONSTANT = re.compile(
    r"([\s(,<>=])(-?[0-9]{1,15}+(?:\.[0-9]++)?+(?:[eE]-?[0-9]{1,2}+)?+"
    r"|'(?:[0-9]{1,15}+|(?![0-9]{4}-)[^'A-Za-z]*+[A-Za-z][^']*+)')"
)
_JUNCTIONS = ("conjunction", "disjunction", "negated")
# With any other construct, such as COALESCE, what a test means can depend on its constants.
_PLAIN = {*_JUNCTIONS, "comparison", "among", "is", "number_test", "constant", "column"}
_PLAIN |= {"read", "collate", "nullif"}


@dataclass(frozen=True, eq=False)
class Shape:
    """The node of its `first` test, and how to `read` that of any other."""

    first: Node
    read: Callable[[Token], Node]


@dataclass(slots=True, eq=False)
class Variant(Node):
    """A test that has not been parsed. Its detail is its constants."""

    shape: Shape = field(kw_only=True)

    def opened(self) -> Node:
        return self.shape.read(self.token)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Variant) and self.shape.first == other.shape.first:
            return bool(self.detail == other.detail)
        return self.opened() == (other.opened() if isinstance(other, Variant) else other)

    __hash__ = Node.__hash__


def variant(shape: Shape, constants: tuple[Any, ...], test: Token) -> Variant:
    return Variant("variant", constants, (shape.first,), test, shape=shape)


class Shapes:
    """Those of one expression. The `spelt` constants have a meaning of their own, so they stay."""

    def __init__(self, read: Callable[[Token], Node], spelt: Container[object]) -> None:
        self._read, self._spelt = read, spelt
        self._shapes: dict[object, Shape] = {}

    def node(self, test: Token) -> Node:
        """That of a TEST: a variant, if it compares with numbers alone or with texts alone."""
        pieces, constants, places = _CONSTANT.split(test), list[Any](), []
        key: list[object] = [*pieces]
        for at in range(2, len(pieces), 3):
            written = pieces[at]
            value = written[1:-1] if written[0] == "'" else float(written)
            if value not in self._spelt:
                # A number, digits and a word each give their own clue to the column's kind.
                key[at] = value.isdigit() if isinstance(value, str) else float
                constants.append(value)
                places.append(at)
        if shape := self._shapes.get(tuple(key)):
            return variant(shape, tuple(constants), test)
        first, starts = self._read(test), [*accumulate(map(len, pieces), initial=test.start_pos)]
        spans = {slice(starts[at], starts[at + 1]) for at in places}
        if not spans.issubset(_compared(first)) or len({*map(type, constants)}) != 1:
            return first
        shape = self._shapes[tuple(key)] = Shape(first, self._read)
        return variant(shape, tuple(constants), test)


def _compared(test: Node) -> Iterator[slice]:
    """Where the operands of its comparisons and lists are."""
    for part in test.parts:
        if test.kind in _JUNCTIONS:
            yield from _compared(part)
        elif test.kind in ("comparison", "among"):
            yield from _unwrapped(part).spans


def _unwrapped(operand: Node) -> Node:
    """Without what dialects put around a constant, which treats every constant alike."""
    match operand:
        case Node("collate" | "convert", _, (inner,)):
            return _unwrapped(inner)
        case Node("cast", "double" | "real" | "float", (inner,)) if inner.token.type != "STRING":
            return inner
    return operand


def is_plain(rewritten: Node) -> bool:
    return rewritten.kind in _PLAIN and all(map(is_plain, rewritten.parts))
