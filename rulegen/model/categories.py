"""The categories that a file lists. It is passed around, and a rare value may name a person."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulegen.model import Input, RuleBase

MOST_LISTED_CATEGORIES = 50  # A longer list would bury the rules.
_COMMON_ROWS = 5  # The usual smallest cell in published statistics.
_COMMON_ONE_IN = 20  # In a small table, so large a share is common too.


def common_rows(n_rows: int) -> int:
    """How many of a table's rows must have a category for it to be common.

    >>> common_rows(14), common_rows(60), common_rows(1_000_000)
    (2, 3, 5)
    """
    return max(2, min(_COMMON_ROWS, n_rows // _COMMON_ONE_IN))


def with_named_categories(rule_base: RuleBase, every: Mapping[str, Sequence[str]]) -> RuleBase:
    """Partial lists with the values that the rules name, given `every` category of some inputs.

    A list that then lacks none is whole. An input with no list gets only a whole one.
    """

    def completed(declared: Input) -> Input:
        known = every.get(declared.name, ())
        if declared.lists_all or not 0 < len(known) <= MOST_LISTED_CATEGORIES:
            return declared
        shown = {*declared.categories, *rule_base.tested_values.get(declared.name, ())}
        listed = tuple(category for category in known if category in shown)
        if len(listed) < len(known) and not declared.categories:
            return declared
        return replace(declared, categories=listed, has_unlisted=len(listed) < len(known))

    return replace(rule_base, inputs=tuple(map(completed, rule_base.inputs)))
