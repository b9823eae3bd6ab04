"""The SQL that `verify` runs: what rulegen emits, or the very text of a .sql file."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from rulegen.database.verification import ADVERSE, REASONS_COMPARED, STATEMENT_OUTCOME, VALUE_OF
from rulegen.errors import RuleError
from rulegen.formats.adverse_reasons import causes, with_reasons
from rulegen.formats.parsing import Source, Token
from rulegen.formats.sql.companions import companions
from rulegen.formats.sql.dbt import unescape_from_dbt
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.layout import helper_items, needed_helpers
from rulegen.formats.sql.literals import quote_name
from rulegen.formats.sql.reader import description_of, find_expression
from rulegen.formats.sql.statements import Item, find_items
from rulegen.formats.sql.steps import Steps, chained
from rulegen.formats.sql.syntax import opaque_parts
from rulegen.formats.sql.tokens import tokenise
from rulegen.formats.sql.writer import case_expression
from rulegen.limits import MAX_REASONS
from rulegen.model import RuleBase
from rulegen.model.scalar import Row

_CHANCE_CALLS = ("POWER", "LEAST", "GREATEST", "MIN", "MAX")


@dataclass(frozen=True)
class Export:
    """Expressions by what they yield, over the helper columns of any `steps`.

    `columns` names the inputs that they read by other names. `stored` has the column types that
    they rely on.
    """

    title: str
    dialect: Dialect
    expressions: Mapping[str, str]
    columns: Mapping[str, str]
    is_hand_written: bool = False
    steps: Sequence[Mapping[str, str]] = ()
    stored: Mapping[str, str] = field(default_factory=dict)

    def takes(self, row: Row) -> bool:
        """Whether columns of the types that it was written for could hold a row."""
        exact = (
            row.get(name) for name, kind in self.stored.items() if kind in ("integer", "decimal")
        )
        return all(math.isfinite(value) for value in exact if isinstance(value, float))

    def query(self, table: str) -> str:
        names = [f"rulegen_step{at}" for at in range(len(self.steps))]
        chain = names and chained(self.steps, names, table, [f"{table}.*"], self.dialect, True)
        selected = ", ".join(self.expressions.values())
        return f"{chain or ''} SELECT {selected} FROM {[table, *names][-1]}"


def emitted(rule_base: RuleBase, dialect: Dialect, columns: Mapping[str, str]) -> Export:
    """The steps of a statement, and the bare expression if it is within its limits."""
    steps = _steps_with_reasons(rule_base, dialect, columns)
    expressions = {VALUE_OF + let.name: steps.value(let.name) for let in rule_base.used_lets}
    with suppress(RuleError):
        expressions["outcome"] = case_expression(rule_base, dialect, "outcome", columns)
    expressions[STATEMENT_OUTCOME] = steps.yielding("outcome")
    expressions["rule"] = steps.yielding("rule")
    if rule_base.positive is not None:
        expressions["risk"] = steps.yielding("risk")
    if any(rule.reason is not None for rule in rule_base.all_rules):
        expressions["reason"] = steps.yielding("reason")
    for rank, name in enumerate(steps.rule_base.outputs, 1):
        expressions[f"{ADVERSE}{rank}"] = steps.value(name)
    return Export(dialect.title, dialect, expressions, columns, steps=steps.steps)


def _steps_with_reasons(rule_base: RuleBase, dialect: Dialect, columns: Mapping[str, str]) -> Steps:
    """Without them if the rules give none, or the engine's limits leave no room for them."""
    with suppress(RuleError):
        return Steps(with_reasons(rule_base, REASONS_COMPARED), dialect, columns)
    return Steps(rule_base, dialect, columns)


def written(rule_base: RuleBase, file: Source, dialect: str | None, alias: str | None) -> Export:
    """The expressions in a file that parsed as `rule_base`. No statement around them is run."""
    description = description_of(file)
    facts = description.dialect if description else DIALECTS[str(dialect)]
    if description and description.is_dbt:
        file = Source(unescape_from_dbt(file.text), file.name, same_newlines=False)
    item, is_described = find_expression(file, facts, description, alias)
    title = f"{file.name} on {facts.title}"
    if description is None or not is_described:
        _refuse_unless_alone(rule_base, item, facts, file)
        return Export(title, facts, {"outcome": _text(item.tokens, file.text)}, {}, True)
    tokens = [token for token in tokenise(file.text, facts) if token.type != "COMMENT"]
    items = find_items(tokens, facts)
    beside = companions(items, description, rule_base)
    reasons = _reason_items(items, item, description.alias) if causes(rule_base) else {}
    helpers = every_helper = helper_items(items, [item, *beside.values()])
    rule = quote_name([*helpers][-1], facts) if helpers else ""
    named = {
        let.name: description.helpers.get(let.name, f"_{let.name}") for let in rule_base.used_lets
    }
    named = {name: helper for name, helper in named.items() if helper in helpers}
    helpers = needed_helpers(
        helpers, {*item.names(facts), *named.values(), *[*helpers][-1:]}, facts
    )
    known = {token.upper() for each in (item, *helpers.values()) for token in _calls(each.tokens)}
    if reasons:  # These were not parsed either, so they may do no more than rulegen's own do.
        read = {name for each in reasons.values() for name in each.names(facts)}
        helpers = needed_helpers(every_helper, {*helpers, *read}, facts)
        allowed = known | _calls_in(_steps_with_reasons(rule_base, facts, description.columns))
        for each in (*reasons.values(), *helpers.values()):
            _refuse_other_calls(each, allowed, file)
    for each in (item, *helpers.values()):
        for token in opaque_parts(each.tokens, facts):
            raise file.error(token, "rulegen did not write this, and will not run it; emit it anew")
    expressions = {VALUE_OF + name: quote_name(own, facts) for name, own in named.items()}
    expressions["outcome"] = _text(item.tokens, file.text, rule)
    for yields, companion in beside.items():
        _refuse_other_calls(companion, known, file)
        expressions[yields] = _text(companion.tokens, file.text, rule)
    expressions |= {yields: _text(each.tokens, file.text) for yields, each in reasons.items()}
    steps: list[dict[str, str]] = []
    for name, helper in helpers.items():
        if not steps or any(
            quote_name(n, facts) in steps[-1] for n in helper.names(facts) & {*helpers}
        ):
            steps.append({})
        steps[-1][quote_name(name, facts)] = _text(helper.tokens, file.text)
    return Export(title, facts, expressions, description.columns, False, steps, description.stored)


def _reason_items(items: Sequence[Item], prediction: Item, alias: str | None) -> dict[str, Item]:
    """The columns of adverse reasons after the prediction, by what they yield."""
    prefix = (alias or "")[: -len("prediction")]
    ranks = {f"{prefix}reason_{rank}".upper(): rank for rank in range(1, MAX_REASONS + 1)}
    later = {(each.alias or "").upper(): each for each in items if each.end > prediction.end}
    return {f"{ADVERSE}{rank}": later[name] for name, rank in ranks.items() if name in later}


def _refuse_unless_alone(rule_base: RuleBase, item: Item, dialect: Dialect, file: Source) -> None:
    """Only the expression is run, on a table of the inputs."""
    named = {name.lower() for name in item.names(dialect)}
    inputs = {each.name.lower() for each in rule_base.inputs}
    reads_aliases = named & {let.name.lower() for let in rule_base.lets}
    opaque = opaque_parts(item.tokens, dialect)
    if opaque or reads_aliases or not inputs <= named:
        raise file.error(
            (opaque or item.tokens)[0],
            "this needs more than a table of its inputs, so it cannot be run alone; verify the"
            " rule file that `rulegen emit FILE -o FILE.rules` makes of it",
        )


def _refuse_other_calls(companion: Item, known: set[str], file: Source) -> None:
    """Only the prediction was parsed, so what runs beside it may do no more than it does."""
    for token in _calls(companion.tokens):
        if token.upper() not in known and token.upper() not in ("CHR", "CHAR", *_CHANCE_CALLS):
            problem = f"{companion.alias} uses {token}, and the prediction does not; emit it anew"
            raise file.error(token, problem)


def _calls_in(steps: Steps) -> set[str]:
    text = " ".join(sql for step in steps.steps for sql in step.values())
    return {token.upper() for token in _calls([*tokenise(text, steps.dialect)])}


def _calls(tokens: Sequence[Token]) -> Iterator[Token]:
    for token, following in pairwise(tokens):
        is_call = token.type in ("NAME", "QUOTED") and following.type == "LPAR"
        if is_call or token.type in ("SELECT", "FROM", "SEMICOLON", "OTHER"):
            yield token


def _text(tokens: Sequence[Token], whole: str, rule: str = "") -> str:
    """The tokens as they stand in the file, less the names of tables before columns.

    `rule` is the column that takes the place of json_each's value.
    """
    pieces, end = list[str](), tokens[0].start_pos
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        start = token.start_pos
        is_qualifier = "DOT" in (token.type, following and following.type)
        is_rule = rule and token == "value" and whole[start - 1] == "."
        pieces.append(whole[end:start] + ("" if is_qualifier else rule if is_rule else token))
        end = start + len(token)
    return "".join(pieces)
