"""A rule base as a CASE expression, alone or inside a statement."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from rulegen.errors import OptionError
from rulegen.formats.adverse_reasons import reason_columns, with_reasons
from rulegen.formats.printer import SOFT_SPACE, wrap
from rulegen.formats.sql.cases import TEMPLATES, Cases, Yields, risk_column
from rulegen.formats.sql.dbt import escape_for_dbt, relation
from rulegen.formats.sql.dialect import Dialect, spell
from rulegen.formats.sql.dialects import dialect_named
from rulegen.formats.sql.literals import quote_name, quote_table, result_name, table_parts
from rulegen.formats.sql.printer import refuse_same_names
from rulegen.formats.sql.steps import Steps, chained, selected
from rulegen.model import Label, RuleBase
from rulegen.model.evidence import first_stale
from rulegen.options.sql import SqlOptions
from rulegen.phrases import keyword
lazy from rulegen.formats.sql.user_templates import render_template

log = logging.getLogger("rulegen")

_Shape = Literal["flat", "with", "lateral", "json_each"]
_TABLE = "\0"  # Holds the place of dbt's own Jinja. No SQL can have this character.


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
        raise OptionError("a dbt model is SQL for one engine; name it with dialect=")
    dialect = dialect_named(options.dialect or "sqlite")
    if options.template is not None:
        if options.form or options.view or options.keep or options.prefix or options.reasons:
            raise OptionError("a template takes the place of form, view, keep, prefix and reasons")
        return render_template(options.template, rule_base, dialect, options)
    text = in_form(rule_base, dialect, options)
    is_counted = rule_base.classes and any(rule.evidence for rule in rule_base.all_rules)
    is_stale = is_counted and not rule_base.scorecard and first_stale(rule_base) is not None
    if options.table and is_stale:
        log.warning("the counts are from before an edit, so probabilities need `rulegen refit`")
    if not options.table and rule_base.positive is not None:
        column = risk_column(rule_base.positive, dialect)
        log.warning(f"a CASE alone gives only the label; table= adds the risk, as {column}")
    return text


def in_form(rule_base: RuleBase, dialect: Dialect, options: SqlOptions, flat: bool = False) -> str:
    """The expression, or the statement that the options ask for. A `flat` one has no steps."""
    form = options.form or ("view" if options.view else "select" if options.table else "expression")
    if form != "expression":
        return _Statement(rule_base, dialect, form, options, flat).text()
    if options.table or options.view or options.keep or options.prefix or options.reasons:
        raise OptionError("table, view, keep, prefix and reasons need the form select, view or dbt")
    cases = Cases(rule_base, dialect, options.columns, options.stored)
    return f"{cases.yielding('outcome')}\n{cases.comment()}\n"


def _shape(rule_base: RuleBase, dialect: Dialect, names_columns: bool) -> _Shape:
    """The way to compute in steps and yet select no helper column, if the engine has one."""
    if rule_base.is_plain_list and not rule_base.rules:
        return "flat"
    if dialect.lateral:
        return "lateral"
    has_more = rule_base.computes_outcomes or rule_base.scorecard or rule_base.outputs
    if dialect.has_json_each and not has_more:
        return "json_each"  # A double would not pass through JSON unchanged.
    # A program shows its helpers rather than repeat its values.
    return "with" if names_columns or dialect.exclusion or not rule_base.is_plain_list else "flat"


def needs_column_names(rule_base: RuleBase, dialect: Dialect) -> bool:
    """Whether a statement is better for naming the table's columns, in place of `*`."""
    return not dialect.exclusion and _shape(rule_base, dialect, True) == "with"


class _Statement:
    def __init__(
        self, rule_base: RuleBase, dialect: Dialect, form: str, options: SqlOptions, flat: bool
    ) -> None:
        if options.table is None:
            raise OptionError(f"the form {form} needs the name of a table; give table=")
        if options.view and form != "view":
            raise OptionError(
                f"view names the view to create, and does not go with the form {form}"
            )
        self.dialect, self.form, self.options, self.table = dialect, form, options, options.table
        self.rule_base = rule_base
        if options.reasons:
            rule_base, flat = with_reasons(rule_base, options.reasons), False
        self.shape = "flat" if flat else _shape(rule_base, dialect, bool(options.keep))
        read = [options.columns.get(each.name, each.name) for each in rule_base.used_inputs]
        self.mentioned = [*options.keep, *read]
        self.alias = _alias(self.table, self.mentioned, dialect.table_hides_column)
        self.own = quote_name(self.alias, dialect)
        given = (rule_base, dialect, options.columns, options.stored)
        if self.shape == "flat":
            self.cases = Cases(*given)
            return
        taken = [*options.keep, *options.stored, f"{options.prefix}rule"]
        self.cases = steps = Steps(*given, taken, self.own if self.shape == "json_each" else None)
        if self.shape == "json_each":
            steps.rule = f"{self._step_name('decided')}.value"

    def _results(self) -> dict[str, str]:
        cases, prefix, margin = self.cases, self.options.prefix, "  "
        rule_base = cases.rule_base
        results = {
            f"{prefix}prediction": cases.yielding("outcome", margin),
            f"{prefix}rule": cases.yielding("rule", margin),
        }
        if rule_base.positive is not None and cases.gives("risk"):
            # The label's own probability is left out: it is highest for the safest rows.
            name = risk_column(rule_base.positive, self.dialect, prefix)
            results[name] = cases.yielding("risk", margin)
        elif cases.gives("probability"):
            results[f"{prefix}probability"] = cases.yielding("probability", margin)
        if rule_base.scorecard:
            results[f"{prefix}points"] = cases.yielding("points", margin)
        if any(rule.reason is not None for rule in rule_base.all_rules):
            results[f"{prefix}reason"] = cases.yielding("reason", margin)
        for name, value in reason_columns(rule_base).items():
            results[prefix + name] = cases.value(value)
        return {result_name(name, self.dialect): sql for name, sql in results.items()}

    def text(self) -> str:
        dialect, options, results = self.dialect, self.options, self._results()
        beside = options.keep or self.cases.names.values()
        refuse_same_names([*beside, *results], dialect, "rename the results with prefix=")
        source = _TABLE if self.form == "dbt" else quote_table(self.table, dialect)
        # A dbt model's table may have another name than the model.
        if self.alias != table_parts(self.table)[-1] or (self.form == "dbt" and self._uses_alias):
            source += f" AS {self.own}"
        opening, kept, source = self._around(source, " ".join(results.values()))
        items = [*kept, *(f"{sql} AS {quote_name(name, dialect)}" for name, sql in results.items())]
        view = _view_name(self.table, options.view, dialect) if self.form == "view" else None
        text = TEMPLATES.get_template("sql_statement.sql.j2").render(
            view=view, opening=opening, items=items, source=source
        )
        prediction, *others = results
        computed = {name: results[name] for name in others} | self.cases.helper_sql
        comment = self.cases.comment(prediction, self.form == "dbt", self.rule_base, computed)
        if self.form == "dbt":
            return f"{escape_for_dbt(text).replace(_TABLE, relation(self.table))}{comment}\n"
        return f"{text}{comment};\n"

    @property
    def _uses_alias(self) -> bool:
        return self.shape != "flat" and not self.dialect.exclusion

    def _around(self, source: str, results: str) -> tuple[str, list[str], str]:
        """What comes before SELECT, the table's columns to select, and what follows FROM."""
        dialect, cases = self.dialect, self.cases
        kept = [quote_name(name, dialect) for name in self.options.keep]
        if not isinstance(cases, Steps):
            return "", kept or ["*"], source
        names = self._step_names(cases)
        owned = [f"{self.own}.{name}" for name in kept or ["*"]]
        if self.shape == "lateral" and dialect.nests_with:
            # PostgreSQL may cache a lateral join by every mention of a column, so each has one.
            unguarded = [cases.values[name] for name in cases.names if name not in cases.helpers]
            steps = cases.steps
            if unguarded and not cases.cleans_inputs:
                steps, names = [{}, *steps], [self._step_name("inputs"), *names]
            chain = chained(steps, names, "", unguarded, dialect, is_fenced=True)
            query = f"{chain}\nSELECT {', '.join(cases.helpers_in(results))} FROM {names[-1]}"
            return "", owned, f"{source} {dialect.lateral} (\n{query}\n) AS {names[-1]}"
        if self.shape == "lateral":
            for name, step in zip(names, cases.steps, strict=True):
                body = spell(dialect.fence, selected(step))
                source += f"\n{dialect.lateral} (\n  SELECT{body}\n) AS {name}"
            return "", owned, source
        if self.shape == "json_each":
            # A column that needs no guard is in sight of every step, as the row is.
            chain = chained(cases.steps, names, "", [], dialect, True)
            query = f"{chain}\nSELECT json_quote({cases.deciding}) FROM {names[-1]}"
            return "", owned, f"{source}, json_each((\n{query}\n)) AS {names[-1]}"
        # A fence also keeps a view's WHERE from the table's indexes, and a list needs none.
        is_fenced = not cases.rule_base.is_plain_list
        carried = f"{self.own}.*" if self._uses_alias else "*"
        chain = chained(cases.steps, names, source, [carried], dialect, is_fenced)
        helpers = f",{SOFT_SPACE}".join(helper for step in cases.steps for helper in step)
        rest = wrap(f"* {dialect.exclusion} ({helpers})", "    ") if dialect.exclusion else "*"
        return chain, kept or [rest], names[-1]

    def _step_names(self, steps: Steps) -> list[str]:
        first = int(steps.cleans_inputs)
        names = [
            "inputs" if at < first else f"step_{at + 1 - first}" for at in range(len(steps.steps))
        ]
        return [*map(self._step_name, [*names[:-1], "decided"])]

    def _step_name(self, name: str) -> str:
        """A step must hide neither the table nor, in BigQuery, a column."""
        return _alias(name, [table_parts(self.table)[-1], self.alias, *self.mentioned], True)


def _view_name(table: str, view: str | None, dialect: Dialect) -> str:
    parts = table_parts(table if view is None else view)
    allowed = parts[-(dialect.most_view_parts or len(parts)) :]
    if view is None:
        allowed[-1] += result_name("_scored", dialect) if parts[-1].isupper() else "_scored"
    elif allowed != parts:
        raise OptionError(
            f"{dialect.title} creates a view in the current database, which its name cannot"
            f" include; give {keyword('view', '.'.join(allowed))}"
        )
    return ".".join(quote_name(part, dialect) for part in allowed)


def _alias(table: str, columns: Sequence[str], hides: bool) -> str:
    """The table's name, or another if its own would hide one of these columns."""
    alias = table_parts(table)[-1]
    while hides and alias.lower() in map(str.lower, columns):
        alias += "_"
    return alias
