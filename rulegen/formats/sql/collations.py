"""Which texts an engine takes to be equal. Rules compare exactly, so they must list each one."""

import re
from collections.abc import Sequence
from itertools import product

from rulegen.errors import OptionError
from rulegen.formats.sql.dialects import DIALECTS, Dialect
from rulegen.formats.sql.syntax import Node

MAX_SPELLINGS = 4_096

_EXACT = {name for dialect in DIALECTS.values() for name in dialect.exact_collations}
_ADVICE = (
    "give --collation binary if the columns compare exactly or their values are all spelt as here,"
    " or --collation nocase if only the case of A to Z is ignored"
)


def column_collation(given: str | None) -> str | None:
    """The collation option as "binary" or "nocase". Refuses one that rules cannot imitate."""
    if given is None or given.lower() == "nocase":
        return given and "nocase"
    if given.lower() not in _EXACT:
        raise OptionError(f"rules cannot imitate the collation {given!r}; {_ADVICE}")
    return "binary"


def equal_texts(
    node: Node, texts: Sequence[str], written: str | None, assumed: str | None, dialect: Dialect
) -> list[str]:
    """All that equals one of `texts` under the COLLATE that is written, or else the assumed one."""
    if written is None:
        if assumed is None and not dialect.exact_by_default:
            raise node.refusal(
                f"the answer depends on the column's collation, which in {dialect.title} usually"
                f" ignores case, accents or trailing spaces; {_ADVICE}"
            )
        ignores_case = assumed == "nocase"
    else:
        ignores_case = written == dialect.ascii_nocase
        is_exact = written == "binary" or written in dialect.exact_collations
        # A binary collation may still ignore trailing spaces, unless the user vouches for it.
        is_vouched_for = assumed == "binary" and re.search(r"_bin2?$", written)
        if not (ignores_case or is_exact or is_vouched_for):
            raise node.refusal(f"rules cannot imitate the collation {written!r}")
    return [each for text in texts for each in _cases(text, node)] if ignores_case else [*texts]


def _cases(text: str, node: Node) -> list[str]:
    choices = [dict.fromkeys((each, each.swapcase() if each.isascii() else each)) for each in text]
    if 2 ** sum(len(each) - 1 for each in choices) > MAX_SPELLINGS:
        raise node.refusal(
            f"listing this text in every mix of cases would pass the limit of {MAX_SPELLINGS:,}"
        )
    return ["".join(letters) for letters in product(*choices)]
