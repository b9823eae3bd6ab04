"""Every rule of a rule base, with the list that it stands in."""

from typing import NamedTuple

from rulegen.formats.dsl import name_text
from rulegen.model import ELSE, Let, Rule, RuleBase
lazy from rulegen.analysis.phrases import rule_name


class Statement(NamedTuple):
    """A rule at its position in a named value or, with no `let`, in the main list.

    `rivals` is the set of the statements of its list. Points have none, since all that match add.
    """

    rule: Rule
    position: int
    let: Let | None = None
    rivals: int = 0

    @property
    def name(self) -> str:
        return self.let.rule_name(self.position) if self.let else self.rule.name

    @property
    def owner(self) -> str | None:
        return self.let.name if self.let else None

    @property
    def title(self) -> str:
        """The name as it is shown."""
        if self.let is None:
            return rule_name(self.rule.name)
        own = rule_name(self.rule.name) if self.rule.name else self.position + 1
        return f"{name_text(self.let.name)}.{own}"

    @property
    def is_else(self) -> bool:
        return self.rule.name == ELSE

    @property
    def line(self) -> int | None:
        return self.rule.line


def statements(rule_base: RuleBase) -> list[Statement]:
    """Those of the main list, so that they keep their indices, and then of each named value."""
    found: list[Statement] = []
    for let in (None, *rule_base.lets):
        rules = let.rules if let else rule_base.all_rules
        rivals = 0 if let and let.points else (1 << len(rules)) - 1 << len(found)
        found += (Statement(rule, at, let, rivals) for at, rule in enumerate(rules))
    return found
