"""The one refusal of the parts of rulegen that handle only a plain list of rules."""

from typing import Protocol

from rulegen.errors import RuleError


class _Rules(Protocol):
    @property
    def is_plain_list(self) -> bool: ...


def not_supported(what: str, work: str = "this") -> RuleError:
    return RuleError(f"{work} cannot handle {what} yet")


def require_plain_list(rule_base: _Rules, work: str) -> None:
    if not rule_base.is_plain_list:
        raise not_supported("LET, OR, expressions or tests on parts of a text", work)
