"""The dialect, form and mapping of emitted SQL, read from its text so that a rewrite keeps them."""

import re
from ast import literal_eval
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from rulegen.errors import RulegenError
from rulegen.formats import read_text
from rulegen.formats.parsing import Source, Token
from rulegen.formats.sql.checksums import Wording
from rulegen.formats.sql.comment import PATTERN, Description
from rulegen.formats.sql.companions import REASON
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.reader import Reader, description_of
from rulegen.formats.sql.statements import Item
from rulegen.formats.sql.tokens import NAMES, Refusal, name_of
from rulegen.model import RuleBase
from rulegen.options.sql import SqlOptions

_MARK = re.compile(r"/\* \w+ \*/")  # Of a named value in a bare expression.
_DBT_RELATION = re.compile(r"\{\{\s*(?:ref|source)\((.*)\)\s*\}\}")


class Unread(NamedTuple):
    """A computed column that is not read back as rules. Its name is in lower case."""

    name: str
    wording: Wording
    item: Item


@dataclass(frozen=True)
class Layout:
    """`options` would write it again. `words` are all that stands outside the computed columns."""

    description: Description
    options: dict[str, Any]
    words: list[str]
    prediction: Wording
    unread: list[Unread]


def kept_options(
    rule_base: RuleBase, given: Mapping[str, Any], paths: Iterable[str]
) -> dict[str, Any]:
    """The options given, then those of the first of these files that is SQL from rulegen."""
    given = {name: value for name, value in given.items() if value is not None}
    wanted, kept = SqlOptions.of(given), dict[str, Any]()
    for path in paths:
        with suppress(RulegenError):
            if layout := layout_of(read_text(path)):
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


def layout_of(text: str) -> Layout | None:
    """None unless it is SQL from rulegen."""
    with suppress(RulegenError, Refusal):
        description = description_of(Source(text, None, same_newlines=False))
        if description:
            return _read(unescape_from_dbt(text) if description.is_dbt else text, description)
    return None


def helper_items(items: Iterable[Item], results: Iterable[Item]) -> dict[str, Item]:
    """The columns that the steps of an emitted statement compute, in their order."""
    ends = {item.end for item in results}
    others = (item for item in items if item.end not in ends)
    return {item.alias: item for item in others if item.alias and item.alias.startswith("_")}


def needed_helpers(
    helpers: Mapping[str, Item], wanted: set[str], dialect: Dialect
) -> dict[str, Item]:
    """The helpers that these names are computed from. Any other is not parsed."""
    for name in reversed([*helpers]):
        if name in wanted:
            wanted |= helpers[name].names(dialect)
    return {name: item for name, item in helpers.items() if name in wanted}


def _read(text: str, description: Description) -> Layout:
    dialect = description.dialect
    reader = Reader(Source(text, None, same_newlines=False), dialect, description, SqlOptions())
    tokens = [token for token in reader.tokens if token.type != "LABEL"]
    options: dict[str, Any] = {"dialect": dialect.name, "columns": dict(description.columns)}
    options["stored"] = {
        description.columns.get(name, name): kind for name, kind in description.stored.items()
    }
    prediction, results, helpers = reader.item, [reader.item], dict[str, Item]()
    read = {description.helpers.get(name, f"_{name}") for name in description.metadata.lets}
    if description.alias:
        kept, results = _outer_select(tokens, reader.items, prediction)
        helpers = helper_items(reader.items, [*kept, *results])
        read |= prediction.names(dialect)
        # Behind json_each, the deciding rule goes by another name.
        read |= {*[*helpers][-1:]} if any(each == "json_each" for each in tokens) else set()
        if table := _table(reader.file.text, tokens, description):
            options |= _statement_options(description, tokens, kept, table)
            reasons = [each for each in results if REASON.search(each.alias or "")]
            options |= {"reasons": len(reasons)} if reasons else {}
    computed = {
        at
        for item in (*results, *helpers.values())
        for at in _places(tokens, item.tokens[0], item.end)
    }
    words = [
        (name_of(token, dialect) if token.type == "QUOTED" else token).lower()
        for at, token in enumerate(tokens)
        if at not in computed and token not in (";", ",")
    ]
    words += [
        str(each)
        for each in reader.everything
        if each.type == "COMMENT" and not (PATTERN.fullmatch(each) or _MARK.fullmatch(each))
    ]
    needed = needed_helpers(helpers, read, dialect)
    unread = [*results[1:], *(item for name, item in helpers.items() if name not in needed)]
    wordings = [Unread((x.alias or "").lower(), Wording.of(x.text), x) for x in unread]
    return Layout(
        description, options, words, Wording.of(prediction.text if unread else ""), wordings
    )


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
    names = [item.tokens[-1] for item in kept if item.tokens[-1].type in NAMES]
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
        if token.type not in (("DOT",) if at % 2 else NAMES):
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
