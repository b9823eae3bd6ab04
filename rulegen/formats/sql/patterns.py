"""Recognising a dialect's spellings in a parsed expression."""

import re
from functools import cache
from itertools import repeat

from rulegen.formats.parsing import Source
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.nodes import Node
from rulegen.formats.sql.syntax import parse_expression
from rulegen.formats.sql.tokens import tokenise


def may_be_spelt(node: Node, dialect: Dialect) -> bool:
    """Whether it is a CASE, or has any of the spellings. Few nodes have, so this is asked first."""
    alike = _patterns(dialect.name).get((node.kind, node.detail), ())
    return node.kind == "case" or any(_fits(pattern, node, {}) for pattern in alike)


def unspell(spelling: str | None, node: Node, dialect: Dialect) -> list[Node]:
    """What stands in the places of a dialect's spelling, if `node` is spelt that way.

    The places are `{}`, or else `{0}`, `{1}` and so on.
    """
    found: dict[str, Node] = {}
    if spelling in (None, "{}", "{0}") or not _fits(_pattern(spelling, dialect.name), node, found):
        return []
    return [found[name] for name in sorted(found)]


@cache
def spelt_constants(dialect_name: str) -> set[object]:
    """Those of the dialect's spellings, and the two that may stand for TRUE and FALSE."""
    nodes = [node for alike in _patterns(dialect_name).values() for node in alike]
    for node in nodes:
        nodes += node.parts
    collations = (node.detail for node in nodes if node.kind == "collate")
    return {0, 1, *collations, *(node.detail.value for node in nodes if node.kind == "constant")}


@cache
def _patterns(dialect_name: str) -> dict[tuple[str, object], list[Node]]:
    """The spellings, by the kind and the detail of the outermost node."""
    dialect = DIALECTS[dialect_name]
    tables = (dialect.reads, dialect.other_reads, dialect.truth_tests, dialect.other_truth_tests)
    spellings = [each for table in (*tables, dialect.infinity_tests) for each in table.values()]
    spellings += [*dialect.functions.values(), *dialect.day_counts, dialect.double]
    others = (dialect.instant, dialect.lent_read, dialect.number_test)
    found: dict[tuple[str, object], list[Node]] = {}
    for node in (_pattern(each, dialect_name) for each in (*spellings, *others) if each):
        found.setdefault((node.kind, node.detail), []).append(node)
    return found


@cache
def _pattern(spelling: str, dialect_name: str) -> Node:
    dialect, source = DIALECTS[dialect_name], Source(re.sub(r"\{(\d?)\}", r"hole_\1", spelling))
    return parse_expression(source, list(tokenise(source.text, dialect)), dialect)


def _fits(pattern: Node, given: Node, found: dict[str, Node]) -> bool:
    """Whether a node has a pattern's form. What stands in its holes goes to `found`."""
    if pattern.kind == "column":
        name = pattern.detail[0].lower()
        if name.startswith("hole_"):
            return found.setdefault(name, given) is given or found[name] == given
        return given.kind == "column" and given.detail[0].lower() == name
    return (
        pattern.kind == given.kind
        and pattern.detail == given.detail
        and len(pattern.parts) == len(given.parts)
        and all(map(_fits, pattern.parts, given.parts, repeat(found), strict=False))
    )
