"""The dialect, form and mapping of emitted SQL, read from its text so that a rewrite keeps them."""

import re
from ast import literal_eval
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rulegen.errors import RulegenError
from rulegen.formats import read_text
from rulegen.formats.parsing import Source, Token
from rulegen.formats.sql.comment import PATTERN, Description
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.reader import description_of, find_expression
from rulegen.formats.sql.statements import Item, find_items
from rulegen.formats.sql.tokens import Refusal, name_of, tokenise
from rulegen.formats.sql.writer import in_form
from rulegen.model import RuleBase
from rulegen.model.fingerprints import logic_digest
from rulegen.options.sql import SqlOptions

_MARK = re.compile(r"/\* \w+ \*/")  # Of a named value in a bare expression.
_REASON = re.compile(r"(?i)reason_\d+$")
_NAMES = ("NAME", "QUOTED")
_DBT_RELATION = re.compile(r"\{\{\s*(?:ref|source)\((.*)\)\s*\}\}")


@dataclass(frozen=True)
class _Layout:
    """`options` would write it again. `words` are all that stands outside the `results`."""

    description: Description
    options: dict[str, Any]
    words: list[str]
    results: set[str]


def kept_options(
    rule_base: RuleBase, given: Mapping[str, Any], paths: Iterable[str]
) -> dict[str, Any]:
    """The options given, then those of the first of these files that is SQL from rulegen."""
    given = {name: value for name, value in given.items() if value is not None}
    wanted, kept = SqlOptions.of(given), dict[str, Any]()
    for path in paths:
        with suppress(RulegenError):
            if layout := _layout(read_text(path)):
                kept = layout.options
                break
    columns = {k: v for k, v in kept.get("columns", {}).items() if k in rule_base.inputs_by_name}
    outdated: tuple[str, ...] = ()
    if wanted.dialect not in (None, kept.get("dialect")) or wanted.table not in (
        None,
        kept.get("table"),
    ):
        kept.pop("stored", None)  # Those were the types of another table.
    if wanted.template:
        outdated = ("form", "view", "keep", "prefix", "reasons")
    elif wanted.form == "expression":
        outdated = ("table", "view", "keep", "prefix", "reasons")
    elif wanted.form in ("select", "dbt"):
        outdated = ("view",)
    elif wanted.view:
        outdated = ("form",)
    kept = {name: value for name, value in kept.items() if name not in outdated}
    return kept | given | {"columns": columns | dict(wanted.columns)}


def sql_edits(text: str, rule_base: RuleBase, new_text: str) -> tuple[bool, bool]:
    """Whether SQL has more than rulegen wrote around its rules, and whether those were changed."""
    found = _layout(text)
    if found is None:
        return True, True
    written = [new_text]  # A template gives its own surroundings again.
    for flat in (False, True):  # Release 0.1.0 wrote every statement flat.
        with suppress(RulegenError):
            options = SqlOptions.of(found.options)
            written.append(in_form(rule_base, found.description.dialect, options, flat))
    is_plain = any(
        # The probability goes when the counts are stale.
        found.words == each.words and all(n in each.results or "prob" in n for n in found.results)
        for each in filter(None, map(_layout, written))
    )
    digests = tuple(map(logic_digest, rule_base.all_rules))
    return not is_plain, digests != found.description.metadata.digests


def _layout(text: str) -> _Layout | None:
    with suppress(RulegenError, Refusal):
        description = description_of(Source(text, None, same_newlines=False))
        if description:
            return _read(unescape_from_dbt(text) if description.is_dbt else text, description)
    return None


def helper_items(text: str, dialect: Dialect, results: Iterable[Item]) -> dict[str, Item]:
    """The columns that the steps of an emitted statement compute, in their order."""
    tokens = [token for token in tokenise(text, dialect) if token.type != "COMMENT"]
    ends = {item.end for item in results}
    items = (item for item in find_items(tokens, dialect) if item.end not in ends)
    return {item.alias: item for item in items if item.alias and item.alias.startswith("_")}


def _read(text: str, description: Description) -> _Layout:
    dialect = description.dialect
    everything = [*tokenise(text, dialect)]
    tokens = [token for token in everything if token.type != "COMMENT"]
    prediction, _ = find_expression(
        Source(text, None, same_newlines=False), dialect, description, None
    )
    options: dict[str, Any] = {"dialect": dialect.name, "columns": dict(description.columns)}
    options["stored"] = {
        description.columns.get(name, name): kind for name, kind in description.stored.items()
    }
    kept, results, helpers = list[Item](), [prediction], list[Item]()
    if description.alias:
        kept, results = _outer_select(tokens, find_items(tokens, dialect), prediction)
        helpers = [*helper_items(text, dialect, [*kept, *results]).values()]
        if table := _table(text, tokens, description):
            options |= _statement_options(description, tokens, kept, table)
            reasons = [each for each in results if _REASON.search(each.alias or "")]
            options |= {"reasons": len(reasons)} if reasons else {}
    computed = {
        at for item in (*results, *helpers) for at in _places(tokens, item.tokens[0], item.end)
    }
    words = [
        (name_of(token, dialect) if token.type == "QUOTED" else token).lower()
        for at, token in enumerate(tokens)
        if at not in computed and token not in (";", ",")
    ]
    comments = [each for each in _comments(text, everything) if not _MARK.fullmatch(each)]
    names = {(item.alias or "").lower() for item in results}
    return _Layout(description, options, words + comments, names)


def _places(tokens: Sequence[Token], first: Token, end: int) -> range:
    """The indices of the tokens from one up to a position in the text."""
    start, stop = (
        bisect_left(tokens, at, key=lambda token: token.start_pos) for at in (first.start_pos, end)
    )
    return range(start, stop)


def _outer_select(
    tokens: Sequence[Token], items: Sequence[Item], prediction: Item
) -> tuple[list[Item], list[Item]]:
    """The columns of the prediction's SELECT that come before it, and those from it on."""

    def is_joined(at: int) -> bool:
        """Whether only a comma stands between this item and the one before."""
        before = _places(tokens, items[at - 1].tokens[0], items[at - 1].end)
        return tokens[before.stop] == "," and tokens[before.stop + 1] is items[at].tokens[0]

    start = first = next(at for at, item in enumerate(items) if item.end == prediction.end)
    stop = first + 1
    while start and is_joined(start):
        start -= 1
    while stop < len(items) and is_joined(stop):
        stop += 1
    return [*items[start:first]], [*items[first:stop]]


def _table(text: str, tokens: Sequence[Token], description: Description) -> list[str]:
    """The parts of the name after the first FROM that reads no step."""
    if description.is_dbt:
        return _dbt_relation(text[max(text.rfind("FROM {{"), 0) :])
    triples = zip(tokens, tokens[1:], tokens[2:], strict=False)
    steps = {name.lower() for name, word, then in triples if word.type == "AS" and then == "("}
    for at, token in enumerate(tokens[:-1]):
        if token.type == "FROM" and tokens[at + 1].lower() not in steps:
            return _dotted(tokens[at + 1 :], description.dialect)
    return []


def _statement_options(
    description: Description, opening: Sequence[Token], kept: Sequence[Item], table: list[str]
) -> dict[str, Any]:
    dialect = description.dialect
    is_view = [token.upper() for token in opening[:2]] == ["CREATE", "VIEW"]
    view = _dotted(opening[2:], dialect) if is_view else []
    names = [item.tokens[-1] for item in kept if item.tokens[-1].type in _NAMES]
    return {
        "form": "dbt" if description.is_dbt else "view" if is_view else "select",
        "table": _option_text(table),
        "view": _option_text(view) if view else None,
        "keep": [name_of(token, dialect) for token in names],
        "prefix": str(description.alias)[: -len("prediction")],
    }


def _dotted(tokens: Sequence[Token], dialect: Dialect) -> list[str]:
    """The parts of the name that these tokens start with."""
    parts: list[str] = []
    for at, token in enumerate(tokens):
        if token.type not in (("DOT",) if at % 2 else _NAMES):
            break
        parts += [] if at % 2 else [name_of(token, dialect)]
    return parts


def _dbt_relation(text: str) -> list[str]:
    if found := _DBT_RELATION.search(text):
        with suppress(MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            return [*map(str, literal_eval(f"[{found[1]}]"))]
    return []


def _option_text(parts: Sequence[str]) -> str:
    return ".".join(p if p.isidentifier() else '"' + p.replace('"', '""') + '"' for p in parts)


def _comments(text: str, tokens: Sequence[Token]) -> list[str]:
    """All but rulegen's own. A line comment is no token, so it is what stands between two."""
    found, end = [], 0
    for token in tokens:
        start = token.start_pos
        found += text[end:start].split()
        if token.type == "COMMENT" and not PATTERN.fullmatch(token):
            found.append(str(token))
        end = start + len(token)
    return found + text[end:].split()
