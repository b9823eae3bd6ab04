"""How an edit to an emitted statement is noticed where the SQL is not read back as rules."""

import re
import zlib
from collections.abc import Mapping
from typing import NamedTuple

from rulegen.model import RuleBase
from rulegen.model.fingerprints import logic_so_far

_WORD = re.compile(r"'[^']*'|\w+|\S")


class Wording(NamedTuple):
    """A column's SQL, whatever its layout and case: what its own WHENs test, and all the rest.

    >>> Wording.of("CASE WHEN x>1 THEN 'A' END")
    Wording(tests='when x > 1', rest="case then 'A' end")
    """

    tests: str
    rest: str

    @staticmethod
    def of(sql: str) -> Wording:
        tests, rest, depth = list[str](), list[str](), 0
        part = rest
        for written in _WORD.findall(sql):
            word = written if written[0] == "'" else written.lower()
            depth += (word == "case") - (word == "end")
            if depth == 1 and word in ("when", "then"):
                part = tests if word == "when" else rest
            part.append(word)
        return Wording(" ".join(tests), " ".join(rest))


def checksum(column: str, part: str) -> str:
    """That of a part of a column's wording."""
    return f"{zlib.crc32(f'{column.lower()} {part}'.encode(errors='replace')) >> 8:06x}"


def checksums(columns: Mapping[str, str]) -> str:
    """Those of each column's SQL, as the comment holds them."""
    parts = ((name, part) for name, sql in columns.items() for part in Wording.of(sql))
    return " ".join(checksum(name, part) for name, part in parts if part)


def values_digest(rule_base: RuleBase) -> str | None:
    """Shows an edit to a named value, as the digests of the rules do not."""
    return [*logic_so_far(rule_base)][-1].hex()[:6] if rule_base.used_lets else None
