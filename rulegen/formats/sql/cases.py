"""The CASE expressions of a rule base: its outcomes, and what else each rule can yield."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Literal, assert_never

from rulegen.errors import OptionError, RuleError
from rulegen.formats.dsl import value_text
from rulegen.formats.printer import SOFT_SPACE, WIDTH, unwrapped, wrap
from rulegen.formats.sql.comment import write_comment
from rulegen.formats.sql.dialect import Dialect
from rulegen.formats.sql.guards import AND, Column, exact_text
from rulegen.formats.sql.literals import mixed_results, quote_name
from rulegen.formats.sql.nesting import refuse_deep
from rulegen.formats.sql.printer import SqlPrinter, grouped
from rulegen.formats.templates import environment
from rulegen.limits import MAX_REPEATED_SQL
from rulegen.model import (
    Formula,
    Kind,
    Label,
    Let,
    Operand,
    Outcome,
    Points,
    RuleBase,
    RuleList,
    Task,
)
from rulegen.model.evidence import first_stale, probability_table
from rulegen.model.validation import label_key

Yields = Literal["outcome", "index", "rule", "reason", "probability", "risk", "points"]

TEMPLATES = environment(wrap=wrap, unwrapped=unwrapped)


class Cases(SqlPrinter):
    """One expression for each thing that the rules yield. Each stands alone over the table.

    A named value is written out wherever it is used, so there is a limit to what may be repeated.
    """

    _remedy = "give table=, for a statement that computes each once"

    def __init__(
        self,
        rule_base: RuleBase,
        dialect: Dialect,
        columns: Mapping[str, str],
        stored: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(rule_base, dialect, columns, stored or {})
        self.mapping = columns
        self.helpers: dict[str, str] = {}
        self.helper_sql: dict[str, str] = {}
        self.steps: list[dict[str, str]] = []
        self.values: dict[str, str] = {}
        self._repeated = 0
        self._name_values()

    def _name_values(self) -> None:
        places = {let.name: place for place, let in enumerate(self.rule_base.lets, 1)}
        for let in self.rule_base.used_lets:
            mark = let.name if re.fullmatch(r"\w+", let.name, re.ASCII) else places[let.name]
            sql = self.definition(let)
            refuse_deep(sql, self.dialect, self._remedy)
            self.values[let.name] = f"/* {mark} */ ({sql})"

    def value(self, name: str) -> str:
        if name in self.columns:
            return self.columns[name].value(is_computed_with=True)
        return self.repeatable(self.values[name], 2)

    def repeatable(self, sql: str, times: int) -> str:
        self._repeated += len(sql) * (times - 1)
        if self._repeated > MAX_REPEATED_SQL and not self.rule_base.is_plain_list:
            raise RuleError(
                "one SQL expression must write out a value wherever it is used, which here is over"
                f" the limit of {MAX_REPEATED_SQL:,} characters; {self._remedy}"
            )
        return sql

    def raw_column(self, operand: Operand) -> Column | None:
        return self.columns.get(operand) if isinstance(operand, str) else None

    def definition(self, let: Let, margin: str | None = None) -> str:
        """A named value's expression: on one line, or else laid out from a margin."""
        match let.definition:
            case Formula(operand):
                sql = self.operand(operand)
            case RuleList(rules):
                tests = [self.tests(rule) for rule in rules[:-1]]
                sql = case(tests, [self.outcome(rule.outcome) for rule in rules], margin)
            case Points(start, rules):
                gap = SOFT_SPACE if margin is None else f"\n{margin}"
                added = [case([self.tests(rule)], [str(rule.outcome), "0"]) for rule in rules]
                sql = f"{gap}+ ".join([self.constant(start), *grouped(added)])
            case _:
                assert_never(let.definition)
        is_text = self.rule_base.declared[let.name].kind is Kind.CATEGORY
        return (
            exact_text(sql, self.dialect) if is_text and not self.dialect.exact_by_default else sql
        )

    @cached_property
    def whens(self) -> list[list[str]]:
        """For each rule but the ELSE, the tests to join with AND."""
        return [self.tests(rule) for rule in self.rule_base.rules]

    def gives(self, yields: Literal["probability", "risk"]) -> bool:
        rule_base = self.rule_base
        if rule_base.scorecard:
            return yields == "risk"
        if rule_base.task is not Task.CLASSIFICATION or first_stale(rule_base) is not None:
            return False
        if yields == "risk":
            return rule_base.positive is not None
        return not rule_base.computes_outcomes

    def results(self, yields: Yields | Sequence[Label | None]) -> list[str]:
        """What each rule yields, the ELSE last."""
        if yields == "risk" and self.rule_base.scorecard:
            return [self.chance(*self.rule_base.scorecard)] * len(self.rule_base.all_rules)
        values = yielded_values(self.rule_base, yields) if isinstance(yields, str) else yields
        constants = [value for value in values if not isinstance(value, Formula)]
        if mixed := mixed_results(constants, self.dialect):
            raise RuleError(
                f"one {self.dialect.title} expression cannot return both {mixed[0]!r} and"
                f" {mixed[1]!r} with their own types; make the classes all text or all numbers"
            )
        results = [self.outcome(value) for value in values]
        if all(value is None for value in values):
            results[-1] = self.dialect.typed_null
        return results

    def yielding(self, yields: Yields | Sequence[Label | None], margin: str = "") -> str:
        """One expression; `margin` starts each line after the first."""
        card = self.rule_base.scorecard
        if card and yields in ("risk", "points"):
            sql = wrap(
                self.chance(*card) if yields == "risk" else self.value(card[0]), margin + "  "
            )
        else:
            sql = self._by_rule(self.results(yields), margin)
        if not self.rule_base.is_plain_list:
            refuse_deep(sql, self.dialect, self._remedy)
        return sql

    def _by_rule(self, results: Sequence[str], margin: str) -> str:
        return case(self.whens, results, margin)

    def comment(
        self,
        alias: str | None = None,
        is_dbt: bool = False,
        of: RuleBase | None = None,
        computed: Mapping[str, str] | None = None,
    ) -> str:
        """`of` is the rule base as its file has it, if named values were added for reasons."""
        of = of or self.rule_base
        unusual = {n: own for n, own in self.helpers.items() if own != f"_{n}" and n in of.declared}
        return write_comment(
            of,
            self.dialect,
            self.mapping,
            alias,
            is_dbt,
            computed,
            helpers=unusual,
            stored=self.stored,
        )


def case(
    whens: Sequence[Sequence[str]],
    results: Sequence[str],
    margin: str | None = None,
    subject: str = "",
) -> str:
    """A CASE whose last result is the ELSE: on one line, or else laid out from a margin."""
    pairs, default = list(zip(whens, results, strict=False)), results[-1]
    if margin is None:
        parts = [f"WHEN {AND.join(tests)} THEN {result}" for tests, result in pairs]
        return f"CASE {SOFT_SPACE.join(parts)} ELSE {default} END" if parts else default
    template = TEMPLATES.get_template("sql_case.sql.j2")
    text = template.render(
        subject=subject, whens=pairs, default=default, margin=margin, width=WIDTH
    )
    return text.removesuffix("\n")


def risk_column(positive: Label, dialect: Dialect, prefix: str = "") -> str:
    """Named as `predict --probabilities` names it, unless the engine cannot hold that name."""
    text = positive if isinstance(positive, str) else value_text(positive).lower()
    name = f"{prefix}probability_{text}"
    try:
        quote_name(name, dialect)
    except RuleError:
        return f"{prefix}probability_positive"
    return name


def yielded_values(rule_base: RuleBase, yields: str) -> Sequence[Outcome]:
    """What a CASE yields for each rule, the ELSE last."""
    rules = rule_base.all_rules
    if yields == "probability":
        place = {label_key(label): index for index, label in enumerate(rule_base.classes)}
        return [
            None if (at := place.get(label_key(rule.outcome))) is None else float(shares[at])
            for rule, shares in zip(rules, probability_table(rule_base), strict=True)
        ]
    if yields == "risk":
        if rule_base.positive is None:
            raise RuleError("these rules have no POSITIVE class, and so no risk")
        positive = rule_base.classes.index(rule_base.positive)
        return [float(shares[positive]) for shares in probability_table(rule_base)]
    if yields == "index":
        return range(len(rules))
    if yields == "outcome" and rule_base.task is Task.REGRESSION:
        return [float(r.outcome) if isinstance(r.outcome, int) else r.outcome for r in rules]
    attribute = {"outcome": "outcome", "rule": "name", "reason": "reason"}.get(yields)
    if attribute is None:
        raise OptionError(
            f"a CASE yields outcome, index, rule, reason, probability or risk, not {yields!r}"
        )
    return [getattr(rule, attribute) for rule in rules]
