"""The CASE expressions of a rule base: its outcomes, and what else each rule can yield."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Literal

from rulegen.errors import OptionError, RuleError
from rulegen.formats.dsl import value_text
from rulegen.formats.printer import WIDTH, unwrapped, wrap
from rulegen.formats.sql.comment import write_comment
from rulegen.formats.sql.dialects import Dialect
from rulegen.formats.sql.literals import mixed_results, quote_name
from rulegen.formats.sql.printer import ALWAYS, SqlPrinter
from rulegen.formats.templates import environment
from rulegen.model import Formula, Label, Outcome, Rule, RuleBase, Task
from rulegen.model.evidence import first_stale, probability_table
from rulegen.model.validation import label_key

Yields = Literal["outcome", "index", "rule", "reason", "probability", "risk"]

TEMPLATES = environment(wrap=wrap, unwrapped=unwrapped)
_LONGEST_CHAIN = 100  # Of ANDs; SQLite refuses an expression that is 1,000 deep.


class Cases:
    """The CASE expressions of one rule base, which all have the same WHEN clauses."""

    def __init__(self, rule_base: RuleBase, dialect: Dialect, columns: Mapping[str, str]) -> None:
        self.rule_base, self.dialect = rule_base, dialect
        self.printer = SqlPrinter(rule_base, dialect, columns)
        self.comment = partial(write_comment, rule_base, dialect, columns)

    @cached_property
    def tests(self) -> list[list[str]]:
        """For each rule but the ELSE, the tests to join with AND."""
        return [self._tests(rule) for rule in self.rule_base.rules]

    def _tests(self, rule: Rule) -> list[str]:
        tests = [self.printer.condition(condition) for condition in rule.conditions]
        if len(tests) > _LONGEST_CHAIN:
            for start in range(0, len(tests), _LONGEST_CHAIN):
                tests[start] = "(" + tests[start]
                tests[min(start + _LONGEST_CHAIN, len(tests)) - 1] += ")"
        return tests or [ALWAYS]

    @property
    def has_probabilities(self) -> bool:
        return self.rule_base.task is Task.CLASSIFICATION and first_stale(self.rule_base) is None

    def results(self, yields: Yields | Sequence[Label | None]) -> list[str]:
        """What each rule yields, the ELSE last."""
        values = yielded_values(self.rule_base, yields) if isinstance(yields, str) else yields
        constants = [value for value in values if not isinstance(value, Formula)]
        if mixed := mixed_results(constants, self.dialect):
            raise RuleError(
                f"one {self.dialect.title} expression cannot return both {mixed[0]!r} and"
                f" {mixed[1]!r} with their own types; make the classes all text or all numbers"
            )
        results = [self.printer.outcome(value) for value in values]
        if all(value is None for value in values):
            results[-1] = self.dialect.typed_null
        return results

    def yielding(self, yields: Yields | Sequence[Label | None], margin: str = "") -> str:
        """One expression; `margin` starts each line after the first."""
        *results, default = self.results(yields)
        whens = list(zip(self.tests, results, strict=True))
        template = TEMPLATES.get_template("sql_case.sql.j2")
        text = template.render(whens=whens, default=default, margin=margin, width=WIDTH)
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
            None if rule.outcome is None else float(shares[place[label_key(rule.outcome)]])
            for rule, shares in zip(rules, probability_table(rule_base), strict=True)
        ]
    if yields == "risk":
        if rule_base.positive is None:
            raise RuleError("these rules have no POSITIVE class, and so no risk")
        at = rule_base.classes.index(rule_base.positive)
        return [float(shares[at]) for shares in probability_table(rule_base)]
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
