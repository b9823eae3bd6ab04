"""Reading a rule file for a table that may be in a database."""

import os
from typing import Any

from rulegen.atomic import StrPath
from rulegen.database.addresses import in_database
from rulegen.formats import as_rule_base, format_of, load
from rulegen.model import RuleBase


def rules_for(rules: RuleBase | StrPath, data: Any, **sql_options: Any) -> RuleBase:
    """Hand-written SQL is taken to be for the engine that holds `data`, unless told otherwise."""
    if not isinstance(rules, str | os.PathLike):
        return as_rule_base(rules)
    if format_of(rules) == "sql" and not sql_options.get("dialect") and in_database(data, {}):
        from rulegen.database.connect import dialect_of

        sql_options["dialect"] = dialect_of(data)
    return load(rules, **sql_options)
