"""Rendering a user's own Jinja template, in a sandbox, against plain values."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, meta
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rulegen.errors import OptionError
from rulegen.formats import read_text
from rulegen.formats.json_program import program_json
from rulegen.formats.printer import unwrapped
from rulegen.formats.sql.cases import Cases
from rulegen.formats.sql.dbt import escape_for_dbt
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.guards import exact_read
from rulegen.formats.sql.literals import quote_name, quote_table, result_sql
from rulegen.limits import MAX_RULE_FILE_BYTES
from rulegen.model import RuleBase
from rulegen.options.sql import SqlOptions

_TOO_LARGE = f"the result is over the limit of {MAX_RULE_FILE_BYTES >> 20} MiB"


class _Sandbox(ImmutableSandboxedEnvironment):
    """Jinja's sandbox, which also refuses to build a huge value in one step."""

    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if operator == "**":
            return float(left) ** right
        for items, times in ((left, right), (right, left)):
            if isinstance(items, str | list | tuple) and len(items) * times > MAX_RULE_FILE_BYTES:
                raise SecurityError(_TOO_LARGE)
        return left * right


def render_template(path: str, rule_base: RuleBase, dialect: Dialect, options: SqlOptions) -> str:
    """The text of a template. It can reach no file, module or object beyond its context."""
    sandbox = _Sandbox(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    sandbox.filters.update(
        literal=partial(result_sql, dialect=dialect),
        identifier=partial(quote_name, dialect=dialect),
        dbt=escape_for_dbt,
    )
    source = read_text(path).removeprefix("\ufeff")
    context = {
        "plain": program_json(rule_base),
        "task": str(rule_base.task),
        "dialect": dialect.name,
    }
    with _located(path):
        asked = meta.find_undeclared_variables(sandbox.parse(source))
    if asked - context.keys():  # What SQL cannot say need not stop a template for another target.
        context |= _sql_context(Cases(rule_base, dialect, options.columns, options.stored), options)
    pieces, size = [], 0
    with _located(path):
        for piece in sandbox.from_string(source).generate(context):
            pieces.append(piece)
            size += len(piece)
            if size > MAX_RULE_FILE_BYTES:
                raise SecurityError(_TOO_LARGE)
    return "".join(pieces)


@contextmanager
def _located(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A template can raise whatever Python can.
        raise OptionError(f"{path}{_line_of(error)}: {error}") from None


def _line_of(error: Exception) -> str:
    if isinstance(error, TemplateSyntaxError):
        return f":{error.lineno}"
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
    return f":{lines[-1]}" if lines else ""


def _sql_context(cases: Cases, options: SqlOptions) -> dict[str, Any]:
    """What docs/sql.md lists as ready to stand in SQL."""
    rule_base, dialect, columns = cases.rule_base, cases.dialect, cases.names
    has_probabilities, has_risks = cases.gives("probability"), cases.gives("risk")
    nulls = ["NULL"] * len(rule_base.all_rules)
    fields = {
        "when": [*(unwrapped(" AND ".join(tests)) for tests in cases.whens), None],
        "outcome": [*map(unwrapped, cases.results("outcome"))],
        "name": cases.results("rule"),
        "reason": cases.results("reason"),
        "probability": cases.results("probability") if has_probabilities else nulls,
        "risk": [*map(unwrapped, cases.results("risk"))] if has_risks else nulls,
    }
    *rules, default = (
        dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)
    )
    return {
        "case": cases.yielding("outcome"),
        "rule_case": cases.yielding("rule"),
        "reason_case": cases.yielding("reason"),
        "probability_case": cases.yielding("probability") if has_probabilities else "NULL",
        "risk_case": cases.yielding("risk") if has_risks else "NULL",
        "comment": cases.comment(),
        "rules": rules,
        "default": default,
        "inputs": [
            {
                "column": quote_name(columns[each.name], dialect),
                "read": exact_read(each, dialect, columns[each.name]),
                "kind": str(each.kind),
            }
            for each in rule_base.used_inputs
        ],
        **({"table": quote_table(options.table, dialect)} if options.table else {}),
    }
