"""A SQL expression as a tree of nodes, which compare equal whatever their spelling and place."""

from dataclasses import dataclass, field
from typing import Any

from rulegen.formats.parsing import Token
from rulegen.formats.sql.tokens import Refusal


# Neither is ever changed, but a frozen class takes five times as long to make.
@dataclass(slots=True, unsafe_hash=True)
class Literal:
    """A constant. Its `type` is "integer", "decimal", "double", "string" if it is only in quotes,
    "null", or the kind that a cast gave it."""

    value: Any
    type: str
    collation: str | None = None

    @property
    def is_number(self) -> bool:
        return self.type in ("integer", "decimal", "double")


NULL = Literal(None, "null")


@dataclass(slots=True)
class Node:
    """A construct named as in the grammar, what sets it apart (an operator, say), and its parts.

    A constant has a `Literal` as its detail, and a column its name and then its table. A CASE has
    a "when" of a condition and a result for each WHEN, and one whose detail is "else".
    `spans` are where its text is, which is in one piece unless it is a test of a simple CASE.
    """

    kind: str
    detail: Any
    parts: tuple[Node, ...]
    token: Token = field(compare=False)
    spans: tuple[slice, ...] = field(compare=False, default=())
    _hash: int = field(compare=False, init=False, repr=False)

    def __post_init__(self) -> None:
        self._hash = hash((self.kind, self.detail, self.parts))

    def __hash__(self) -> int:
        return self._hash

    def becomes(self, kind: str, detail: Any = None, *parts: Node) -> Node:
        """Another construct in the same place."""
        return Node(kind, detail, parts, self.token, self.spans)

    def constant(self, value: Any, type: str, collation: str | None = None) -> Node:
        return self.becomes("constant", Literal(value, type, collation))

    def as_case(self, *branches: tuple[Node | None, Node]) -> Node:
        """A CASE of conditions and results in the same place. The ELSE has no condition."""
        true = self.constant(True, "boolean")
        whens = (self.becomes("when", None if c else "else", c or true, r) for c, r in branches)
        return self.becomes("case", None, *whens)

    def text(self, whole: str) -> str:
        return " = ".join(whole[span] for span in self.spans)

    def refusal(self, problem: str) -> Refusal:
        return Refusal(self.token, problem)
