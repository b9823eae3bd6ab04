"""The one comment that carries all that a CASE expression leaves out."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from rulegen.errors import RuleError
from rulegen.formats.metadata import Metadata, from_json, to_json
from rulegen.formats.sql.checksums import checksums, values_digest
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.dialects import DIALECTS
from rulegen.formats.sql.spellings import Spellings, spellings_json
from rulegen.model import ELSE, Input, Kind, RuleBase

OPENING = "/* rulegen "
PATTERN = re.compile(r"/\* rulegen (\{[^*]*)\*/")

# Besides what ends a comment: what drivers, script runners, Spark and dbt act on even inside one.
_ACTED_ON = re.compile(r"[*$%?:;'`#{&]|\\\"")
_UNIT_WORDS = {
    **{"%": "percent (9.72 for 9.72 percent, never 0.0972)", "$": "dollars", "€": "euros"},
    **{"£": "pounds", "°C": "degrees Celsius", "°F": "degrees Fahrenheit"},
}
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')


@dataclass(frozen=True)
class Description:
    """What the comment says. `alias` names the prediction's column in a SELECT.

    `helpers` has the columns of inputs and named values that are not "_" and their name, and
    `stored` the types that the table was known to have. `gives` is the kind of the outcomes, if
    they are computed, and `declared` has the inputs and then the named values.
    """

    metadata: Metadata
    dialect: Dialect
    columns: Mapping[str, str]
    alias: str | None
    is_dbt: bool
    spellings: Spellings
    helpers: Mapping[str, str]
    stored: Mapping[str, str]
    gives: Kind | None
    declared: Mapping[str, Input]
    checksums: Collection[str]
    values_digest: str | None

    @property
    def lists(self) -> set[str]:
        """The named values that were lists of rules."""
        lets = self.metadata.lets.items()
        return {name for name, let in lets if any(rule.name == ELSE for rule in let.rules)}


def write_comment(
    rule_base: RuleBase,
    dialect: Dialect,
    columns: Mapping[str, str],
    alias: str | None = None,
    is_dbt: bool = False,
    computed: Mapping[str, str] | None = None,
    **more: Mapping[str, str],
) -> str:
    """The comment, in ASCII, with a line for each rule so that a diff stays small.

    `computed` has the SQL of the columns whose edits only a checksum may show.
    """
    own = {"columns": dict(columns), "alias": alias, "dbt": is_dbt, **spellings_json(rule_base)}
    own["gives"] = (
        not rule_base.is_plain_list and rule_base.computes_outcomes and rule_base.outcome_kinds[0]
    )
    own |= {"values": values_digest(rule_base), "checksums": checksums(computed or {})}
    own |= {key: dict(names) for key, names in more.items()}
    whole = {"dialect": dialect.name, **to_json(rule_base), **{k: v for k, v in own.items() if v}}
    rules = ",\n".join(map(_json, whole.pop("rules")))
    notes = [_must_hold(each, columns) for each in rule_base.used_inputs if each.unit]
    must_hold = '\n"must_hold":[\n' + ",\n".join(map(_json, notes)) + "],\n" if notes else ""
    return f'{OPENING}{_json(whole)[:-1]},{must_hold}"rules":[\n{rules}]}} */'


def _must_hold(declared: Input, columns: Mapping[str, str]) -> str:
    """SQL reads no unit, so whoever fills the column must be told."""
    unit = _UNIT_WORDS.get(declared.unit, declared.unit)
    return f"{columns.get(declared.name, declared.name)} must hold a plain number in {unit}"


def _json(value: Any) -> str:
    text = json.dumps(value, separators=(",", ":"), default=str)
    return _STRING.sub(lambda found: f'"{_ACTED_ON.sub(_escaped, found[1])}"', text)


def _escaped(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0][-1]):04x}"


def read_comment(content: str) -> Description:
    """The description in a comment, given the text that PATTERN captures."""
    try:
        whole = json.loads(content)
        metadata = from_json(whole)
        declared = dict(metadata.frame.inputs_by_name)
        for name, let in metadata.lets.items():
            declared[name] = Input(name, let.kind, keeps_blank=let.kind is Kind.CATEGORY)
        spellings = Spellings(whole, declared)
        columns, helpers, stored = (
            {name: str(text) for name, text in whole.get(key, {}).items()}
            for key in ("columns", "helpers", "stored")
        )
        alias = str(whole["alias"]) if "alias" in whole else None
        dialect = DIALECTS[whole["dialect"]]
        is_dbt, gives = "dbt" in whole, Kind(whole["gives"]) if "gives" in whole else None
        marks = {*whole.get("checksums", "").split()}, whole.get("values")
        return Description(
            metadata,
            dialect,
            columns,
            alias,
            is_dbt,
            spellings,
            helpers,
            stored,
            gives,
            declared,
            *marks,
        )
    except RuleError:
        raise
    except Exception:  # The stored logic may be of any shape.
        raise RuleError(
            "rulegen's comment is damaged; restore it, or delete it and give dialect="
        ) from None
