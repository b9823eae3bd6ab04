"""Where an ordered list of rules gives another answer than a stated one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from rulegen.analysis.prover.axes import lowest, members
from rulegen.analysis.prover.search import Box, intersect
from rulegen.analysis.prover.space import Space, terms_key
from rulegen.model import Rule, RuleBase
from rulegen.model.validation import label_key


def below(index: int) -> int:
    """The set of all boxes before this one."""
    return (1 << index) - 1


def outcome_of(rule: Rule, rule_base: RuleBase) -> Hashable:
    """Equal for rules that give the same outcome on every row."""
    return label_key(rule.outcome), terms_key(rule.terms, rule_base)


def groups(rule_base: RuleBase, key: Callable[[Rule], Hashable]) -> dict[Hashable, int]:
    """The set of rules that share each key."""
    found: dict[Hashable, int] = defaultdict(int)
    for index, rule in enumerate(rule_base.all_rules):
        found[key(rule)] |= 1 << index
    return found


def takers(
    space: Space, box: Box, avoid: int, listed: int, wanted: int
) -> Iterator[tuple[int, Box]]:
    """Each `wanted` rule that is the first of the `listed` to match some row, with such a region.

    The rows are those of `box` that no rule in `avoid` matches. Raises Undecided.
    """
    wanted &= listed & space.search.meeting(box)
    while wanted:
        # One question either rules out all that are left, or names a rule that takes some rows.
        rest = space.find(box, avoid | listed & below(lowest(wanted)))
        if rest is None:
            return
        reached = lowest(listed & space.search.meeting(rest))
        for index in members(wanted & below(reached)):
            region = space.find(intersect(box, space.boxes[index]), avoid | listed & below(index))
            if region is not None:
                yield index, region
        if wanted >> reached & 1:
            yield reached, intersect(rest, space.boxes[reached])
        wanted &= ~below(reached + 1)
