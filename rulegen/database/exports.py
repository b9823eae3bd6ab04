"""The SQL that `verify` runs: what rulegen emits, or the very text of a .sql file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from lark import Token

from rulegen.formats.parsing import Source
from rulegen.formats.sql.cases import Yields
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.dialects import DIALECTS, Dialect
from rulegen.formats.sql.reader import companions, description_of, find_expression
from rulegen.formats.sql.statements import Item
from rulegen.formats.sql.writer import case_expression
from rulegen.model import RuleBase


@dataclass(frozen=True)
class Export:
    """Expressions by what they yield. `columns` names the inputs that they read by other names."""

    title: str
    dialect: Dialect
    expressions: Mapping[Yields, str]
    columns: Mapping[str, str]
    is_hand_written: bool = False


def emitted(rule_base: RuleBase, dialect: Dialect, columns: Mapping[str, str]) -> Export:
    yields: tuple[Yields, ...] = ("outcome", "rule")
    if rule_base.positive is not None:
        yields += ("risk",)
    expressions = {each: case_expression(rule_base, dialect, each, columns) for each in yields}
    return Export(dialect.title, dialect, expressions, columns)


def written(rule_base: RuleBase, file: Source, dialect: str | None, alias: str | None) -> Export:
    """The expressions in a file that parsed as `rule_base`. No statement around them is run."""
    description = description_of(file)
    facts = description.dialect if description else DIALECTS[str(dialect)]
    if description and description.is_dbt:
        file = Source(unescape_from_dbt(file.text), file.name, same_newlines=False)
    item, is_described = find_expression(file, facts, description, alias)
    title = f"{file.name} on {facts.title}"
    expressions: dict[Yields, str] = {"outcome": _text(item.tokens, file.text)}
    if description is None or not is_described:
        return Export(title, facts, expressions, {}, is_hand_written=True)
    for yields, companion in companions(file, description, rule_base).items():
        _refuse_other_calls(companion, item, file)
        expressions[yields] = _text(companion.tokens, file.text)
    return Export(title, facts, expressions, description.columns)


def _refuse_other_calls(companion: Item, prediction: Item, file: Source) -> None:
    """Only the prediction was parsed, so what runs beside it may do no more than it does."""
    known = {"CHR", "CHAR", *(token.upper() for token in _calls(prediction))}
    for token in _calls(companion):
        if token.upper() not in known:
            problem = f"{companion.alias} uses {token}, and the prediction does not; emit it anew"
            raise file.error(token, problem)


def _calls(item: Item) -> Iterator[Token]:
    for token, following in pairwise(item.tokens):
        is_call = token.type in ("NAME", "QUOTED") and following.type == "LPAR"
        if is_call or token.type in ("SELECT", "FROM", "SEMICOLON", "OTHER"):
            yield token


def _text(tokens: Sequence[Token], whole: str) -> str:
    """The tokens as they stand in the file, less the names of tables before columns."""
    pieces, end = [], tokens[0].start_pos or 0
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        start = token.start_pos or 0
        is_qualifier = "DOT" in (token.type, following and following.type)
        pieces.append(whole[end:start] + ("" if is_qualifier else token))
        end = start + len(token)
    return "".join(pieces)
