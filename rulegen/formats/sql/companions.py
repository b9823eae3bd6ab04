"""The columns beside an emitted prediction. An edit of the risk is an edit of the answer."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from rulegen.formats.parsing import Source
from rulegen.formats.printer import unwrapped
from rulegen.formats.sql.cases import Yields, risk_column, yielded_values
from rulegen.formats.sql.checksums import Wording, values_digest
from rulegen.formats.sql.comment import Description
from rulegen.formats.sql.definitions import Emitted
from rulegen.formats.sql.literals import quote_name
from rulegen.formats.sql.nodes import Node
from rulegen.formats.sql.rewrites import with_else
from rulegen.formats.sql.statements import Item
from rulegen.formats.sql.steps import Steps
from rulegen.formats.sql.tokens import Refusal, tokenise
from rulegen.model import RuleBase
from rulegen.model.evidence import first_stale
from rulegen.model.fingerprints import logic_digests
from rulegen.phrases import listing

log = logging.getLogger("rulegen")

REASON = re.compile(r"(?i)reason_\d+$")
_OF_RULE = re.compile(r"(?i)(rule|reason)$|probability")


def companions(
    items: Sequence[Item], description: Description, rule_base: RuleBase
) -> dict[Yields, Item]:
    """The columns whose values the rules still give."""
    if description.alias is None:
        return {}
    dialect, prefix = description.dialect, description.alias[: -len("prediction")]
    names: dict[Yields, str] = {"rule": f"{prefix}rule", "reason": f"{prefix}reason"}
    is_counted = first_stale(rule_base) is None
    if is_counted and not rule_base.scorecard:
        names["probability"] = f"{prefix}probability"
    if rule_base.positive is not None and (is_counted or rule_base.scorecard):
        names["risk"] = risk_column(rule_base.positive, dialect, prefix)
    # Snowflake's are in upper case, but in lower case in exports of release 0.1.0.
    named = {(each.alias or "").upper(): each for each in items}
    return {yields: named[name.upper()] for yields, name in names.items() if name.upper() in named}


def has_edited_rules(rule_base: RuleBase, description: Description) -> bool:
    """Whether the rules that were read differ from those that the comment was written for."""
    stored, rules = description.metadata, rule_base.all_rules
    return (
        [rule.name for rule in rules] != [rule.name for rule in stored.frame.all_rules]
        or rule_base.inputs != stored.frame.inputs
        or values_digest(rule_base) != description.values_digest
        or tuple(logic_digests(rules)) != stored.digests
    )


def warn_of_stale_columns(
    rule_base: RuleBase, description: Description, items: Sequence[Item], prediction: Item
) -> None:
    """Reasons have tests of their own, and so has each column of a statement with no steps."""
    beside = [x for x in items if x.select == prediction.select and x.end > prediction.end]
    if not (description.alias and beside and has_edited_rules(rule_base, description)):
        return
    tests = Wording.of(prediction.text).tests
    stale = [
        repr(each.alias)
        for each in beside
        if REASON.search(each.alias or "")
        or (_OF_RULE.search(each.alias or "") and Wording.of(each.text).tests not in ("", tests))
    ]
    if stale:
        log.warning(
            f"the rules were edited, and {listing(stale)} may not have followed;"
            " emit the file onto itself to write them anew"
        )


def with_risk_checked(
    rule_base: RuleBase,
    description: Description,
    items: Sequence[Item],
    definitions: Emitted,
    prediction: Node,
) -> RuleBase:
    """The rules, with counts that are stale from the first whose risk the SQL states otherwise."""
    if rule_base.positive is None:
        return rule_base
    for yields, column in companions(items, description, rule_base).items():
        if yields == "risk" and rule_base.scorecard:
            _refuse_other_scale(rule_base, description, column)
        elif yields in ("probability", "risk"):
            stated = [
                (test, getattr(result.detail, "value", result))
                for test, result in _branches(definitions.by_rule(column))
            ]
            tests = [test for test, _ in _branches(prediction)]
            for index, share in enumerate(yielded_values(rule_base, yields)):
                if stated[index : index + 1] != [
                    (test, share) for test in tests[index : index + 1]
                ]:
                    return _stale_at(rule_base, index)
    return rule_base


def stated_results(column: Item, description: Description) -> list[object]:
    """The constant that each WHEN of a column gives, and its ELSE."""
    file = Source(column.tokens[0].lines.text, same_newlines=False)
    node = Emitted(file, description, column.tokens, [], column).node(column)
    return [getattr(result.detail, "value", result) for _, result in _branches(node)]


def _branches(node: Node) -> list[tuple[Node, ...]]:
    case = node if node.kind == "case" else node.as_case((None, node))
    return [when.parts for when in with_else(case)]


def _refuse_other_scale(rule_base: RuleBase, description: Description, column: Item) -> None:
    assert rule_base.scorecard
    (name, scale), dialect = rule_base.scorecard, description.dialect
    printer = Steps(rule_base, dialect, description.columns)
    printer.values[name] = quote_name(description.helpers.get(name, f"_{name}"), dialect)
    due = tokenise(unwrapped(printer.chance(name, scale)), dialect)
    if [*map(str.lower, due)] != [*map(str.lower, column.tokens)]:
        raise Refusal(
            column.tokens[0],
            f"this is not the risk that the ODDS of {name!r} give; change those in the rule file",
        )


def _stale_at(rule_base: RuleBase, index: int) -> RuleBase:
    rules = list(rule_base.all_rules)
    if found := rules[index].evidence:
        rules[index] = replace(rules[index], evidence=replace(found, fingerprint=""))
    return replace(rule_base, rules=tuple(rules[:-1]), default=rules[-1])
