"""Which texts an engine takes to be equal. Rules compare exactly, so they must list each one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.nodes import Node

MOST_SPELLINGS = 4_096
MOST_PATTERNS = 64  # Each is a condition of its own.

_EXACT = {name for dialect in DIALECTS.values() for name in dialect.exact_collations}


@dataclass(frozen=True)
class Collations:
    """`given` is what the user says of text columns. `is_emitted` if rulegen wrote the SQL."""

    dialect: Dialect
    given: str | None
    is_emitted: bool

    def named(self, name: str | None) -> str | None:
        """A collation's name, which is binary for all that compare exactly."""
        # A binary collation may still ignore trailing spaces, unless someone vouches for it.
        is_vouched_for = self.is_emitted or (self.given or "?").lower() in _EXACT
        is_binary = is_vouched_for and re.search("_bin2?$", name or "")
        return "binary" if is_binary or name in self.dialect.exact_collations else name

    def ignores_case(self, node: Node, written: Iterable[str | None], is_column: bool) -> bool:
        """Whether a comparison ignores the case of A to Z. Refuses one that ignores more."""
        dialect, names = self.dialect, {*map(self.named, written)} - {None}
        given = self.given and self.given.lower()
        if len(names) > 1:
            raise node.refusal("this comparison has two collations")
        for name in names:
            if name not in ("binary", dialect.ascii_nocase):
                raise node.refusal(f"rules cannot imitate the collation {name!r}")
            return name != "binary"
        if given is None and not dialect.exact_by_default:
            raise node.refusal(
                f"text in {dialect.title} usually compares whatever its case, accents or trailing"
                ' spaces; give collation="binary" if it compares exactly, or is all spelt as here'
            )
        if given == "nocase" and not is_column:
            raise node.refusal("a computed text may not keep the collation nocase")
        if given not in (None, "nocase", *_EXACT):
            raise node.refusal(f"rules cannot imitate the collation {given!r}")
        return given == "nocase"


def in_every_case(text: str, node: Node, most: int = MOST_SPELLINGS) -> list[str]:
    choices = [dict.fromkeys((each, each.swapcase() if each.isascii() else each)) for each in text]
    if 2 ** sum(len(each) - 1 for each in choices) > most:
        raise node.refusal(f"case is ignored here, and this text has more than {most:,} spellings")
    return ["".join(letters) for letters in product(*choices)]
