"""A rule base as a CASE expression, alone or inside a statement."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rulegen.errors import OptionError
from rulegen.formats.sql.cases import TEMPLATES, Cases, Yields, risk_column
from rulegen.formats.sql.dbt import escape_for_dbt, relation
from rulegen.formats.sql.dialects import Dialect, dialect_named
from rulegen.formats.sql.literals import quote_name, quote_table, result_name, table_parts
from rulegen.formats.sql.printer import refuse_same_names
from rulegen.model import Label, RuleBase
from rulegen.options.sql import SqlOptions
lazy from rulegen.formats.sql.user_templates import render_template

log = logging.getLogger("rulegen")


def case_expression(
    rule_base: RuleBase,
    dialect: str | Dialect = "sqlite",
    yields: Yields | Sequence[Label | None] = "outcome",
    columns: Mapping[str, str] | None = None,
) -> str:
    """The CASE expression alone, with no comment. `columns` maps inputs to other column names.

    For the rule that fires it yields the outcome, the index in `all_rules`, the name, the reason,
    the outcome's probability or the risk; or else the rule's entry in a list of constants.

    >>> from rulegen.formats import parse
    >>> rules = parse('PREDICT y INPUT age NUMBER IF age <= 30 THEN "young" ELSE "old"')
    >>> print(case_expression(rules, "duckdb", yields="rule"))
    CASE
      WHEN "age"::DOUBLE <= 30 THEN 'R1'
      ELSE 'ELSE'
    END
    """
    return Cases(rule_base, dialect_named(dialect), columns or {}).yielding(yields)


def emit_sql(rule_base: RuleBase, **sql_options: Any) -> str:
    """The SQL of a valid rule base, followed by the comment that lets it be read back whole."""
    options = SqlOptions.of(sql_options)
    if options.form == "dbt" and options.dialect is None:
        raise OptionError("a dbt model is SQL for one engine; name it with --dialect")
    cases = Cases(rule_base, dialect_named(options.dialect or "sqlite"), options.columns)
    if options.template is not None:
        if options.form or options.view or options.keep or options.prefix:
            raise OptionError("a template takes the place of form, view, keep and prefix")
        return render_template(options.template, cases, options)
    text = in_form(cases, options)
    is_counted = rule_base.classes and any(rule.evidence for rule in rule_base.all_rules)
    if options.table and is_counted and not cases.has_probabilities:
        log.warning("the counts are from before an edit, so probabilities need `rulegen refit`")
    if not options.table and rule_base.positive is not None:
        column = risk_column(rule_base.positive, cases.dialect)
        log.warning(f"a CASE alone gives only the label; --table adds the risk, as {column}")
    return text


def in_form(cases: Cases, options: SqlOptions) -> str:
    """The expression, or the statement that the options ask for."""
    form = options.form or ("view" if options.view else "select" if options.table else "expression")
    if form != "expression":
        return _statement(cases, form, options)
    if options.table or options.view or options.keep or options.prefix:
        raise OptionError("table, view, keep and prefix need the form select, view or dbt")
    return f"{cases.yielding('outcome')}\n{cases.comment()}\n"


@dataclass(frozen=True)
class _Column:
    name: str
    expression: str


def _statement(cases: Cases, form: str, options: SqlOptions) -> str:
    dialect = cases.dialect
    if options.table is None:
        raise OptionError(f"the form {form} needs the name of a table; give --table")
    if options.view and form != "view":
        raise OptionError(f"view names the view to create, and does not go with the form {form}")
    prefix, positive = options.prefix, cases.rule_base.positive
    wanted: dict[str, Yields] = {f"{prefix}prediction": "outcome", f"{prefix}rule": "rule"}
    if cases.has_probabilities and positive is not None:
        # The label's own probability is left out: it is highest for the safest rows.
        wanted[risk_column(positive, dialect, prefix)] = "risk"
    elif cases.has_probabilities:
        wanted[f"{prefix}probability"] = "probability"
    if any(rule.reason is not None for rule in cases.rule_base.all_rules):
        wanted[f"{prefix}reason"] = "reason"
    names = [result_name(name, dialect) for name in wanted]
    beside = options.keep or cases.printer.names.values()
    refuse_same_names([*beside, *names], dialect, "rename the results with --prefix")
    escape = escape_for_dbt if form == "dbt" else str
    table = relation(options.table) if form == "dbt" else quote_table(options.table, dialect)
    alias = _alias(options.table, [*options.keep, *cases.printer.names.values()], dialect)
    return TEMPLATES.get_template("sql_statement.sql.j2").render(
        form=form,
        view=_view_name(options.table, options.view, dialect) if form == "view" else None,
        kept=[escape(quote_name(name, dialect)) for name in options.keep],
        results=[
            _Column(escape(quote_name(name, dialect)), escape(cases.yielding(yields, "  ")))
            for name, yields in zip(names, wanted.values(), strict=True)
        ],
        table=f"{table} AS {quote_name(alias, dialect)}" if alias else table,
        comment=cases.comment(names[0], form == "dbt"),
    )


def _view_name(table: str, view: str | None, dialect: Dialect) -> str:
    parts = table_parts(table if view is None else view)
    allowed = parts[-(dialect.most_view_parts or len(parts)) :]
    if view is None:
        allowed[-1] += result_name("_scored", dialect) if parts[-1].isupper() else "_scored"
    elif allowed != parts:
        raise OptionError(
            f"{dialect.title} creates a view in the current database, which its name cannot"
            f" include; give --view {'.'.join(allowed)}"
        )
    return ".".join(quote_name(part, dialect) for part in allowed)


def _alias(table: str, columns: Sequence[str], dialect: Dialect) -> str | None:
    """Another name for the table, if its own would hide one of these columns."""
    name = alias = table_parts(table)[-1]
    while dialect.table_hides_column and alias.lower() in map(str.lower, columns):
        alias += "_"
    return None if alias == name else alias
