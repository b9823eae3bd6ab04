"""What the writers of a module in a programming language share: templates, helpers and layout."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import Environment

from rulegen.formats.adverse_reasons import Cause, causes, names_read, spared_rules
from rulegen.formats.code_printer import CodePrinter
from rulegen.formats.printer import SOFT_SPACE, WIDTH, unwrapped, wrap
from rulegen.formats.templates import environment
from rulegen.model import Kind, RuleBase, Task, units
from rulegen.model.program import MOST_DOUBLINGS


@dataclass(frozen=True, kw_only=True)
class Language:
    """Its templates are named `<name>.<part>.j2`, and `filters` are its own for them."""

    name: str
    filters: dict[str, Callable[..., Any]]
    indent: str
    conjunction: str
    statement_end: str
    none_found: str
    """The test that no reason has been found yet."""
    between_helpers: str
    helper_name: str
    """A pattern whose group is the name that a helper's text defines."""
    used_name: str
    """A pattern that passes over strings and comments, and whose group is a name in the code."""

    @cached_property
    def _environment(self) -> Environment:
        return environment(statement=self.statement, unwrapped=unwrapped, wrap=wrap, **self.filters)

    def render(self, part: str, **context: Any) -> str:
        return self._environment.get_template(f"{self.name}.{part}.j2").render(context)

    @cached_property
    def helpers(self) -> dict[str, str]:
        texts = self.render("helpers", units=units).strip().split(self.between_helpers)
        return {re.findall(self.helper_name, text)[0]: f"{text}\n" for text in texts}

    def names_in(self, code: str) -> set[str]:
        return set(re.findall(self.used_name, code))

    def needed_helpers(self, code: str) -> list[str]:
        """In their order, the helpers that the code calls, and those that they call."""
        needed: set[str] = set()
        waiting = [code]
        while waiting:
            found = self.names_in(waiting.pop()).intersection(self.helpers) - needed
            needed |= found
            waiting += (self.helpers[name] for name in found)
        return [text for name, text in self.helpers.items() if name in needed]

    def statement(self, expression: str, opening: str, depth: int = 1) -> str:
        """One line or, if that is too long, the expression in brackets on lines of its own."""
        margin, inner, end = self.indent * depth, self.indent * (depth + 1), self.statement_end
        line = margin + opening + expression + end
        if len(line) <= WIDTH or SOFT_SPACE not in expression:
            return unwrapped(line)
        return f"{margin}{opening}(\n{wrap(inner + expression, inner)}\n{margin}){end}"

    def spread(self, keyword: str, tests: Sequence[str], depth: int = 1) -> str:
        """The start of an `if` whose tests are in brackets, each on a line of its own."""
        margin, inner = self.indent * depth, self.indent * (depth + 1)
        clauses = [tests[0], *(f"{self.conjunction} {test}" for test in tests[1:])]
        lines = [wrap(inner + clause, inner + self.indent) for clause in clauses]
        return "\n".join([f"{margin}{keyword} (", *lines, f"{margin})"])

    def cause_tests(self, cause: Cause, printer: CodePrinter) -> list[str]:
        """What the `if` of an adverse reason joins with AND."""
        tests = [self.none_found] * cause.is_fallback + [*map(printer.condition, cause.conditions)]
        tests += [f"_passed >= {cause.past}"] * bool(cause.past)
        return tests or [printer.literal(True)]


def module_context(rule_base: RuleBase) -> dict[str, Any]:
    """What the templates of every language are given."""
    found = causes(rule_base)
    return {
        "base": rule_base,
        "causes": found,
        "spared": spared_rules(rule_base) if any(each.past for each in found) else [],
        "causes_read": names_read(found),
        "has_classes": rule_base.task is Task.CLASSIFICATION,
        "most": MOST_DOUBLINGS,
    }


def outcome_kinds(rule_base: RuleBase) -> set[Kind | None]:
    """The kinds of what `predict` can give, with None if that may be missing."""
    may_be_null = rule_base.computes_outcomes or any(r.outcome is None for r in rule_base.all_rules)
    return {*rule_base.outcome_kinds, *[None] * may_be_null}
