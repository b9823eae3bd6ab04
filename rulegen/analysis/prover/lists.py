"""Where an ordered list of rules gives another answer than a stated one."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from rulegen.analysis.prover.axes import lowest, members
from rulegen.analysis.prover.search import Box, intersect
from rulegen.analysis.prover.space import Space


def below(index: int) -> int:
    """The set of all boxes before this one."""
    return (1 << index) - 1


def groups(keys: Iterable[Hashable], first: int = 0) -> dict[Hashable, int]:
    """The set of boxes that share each key, given those of the boxes from the `first` on."""
    found: dict[Hashable, int] = defaultdict(int)
    for index, key in enumerate(keys, first):
        found[key] |= 1 << index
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
        reached = lowest(listed & ~below(lowest(wanted)) & space.search.meeting(rest))
        for index in members(wanted & below(reached + (not space.is_simple))):
            region = space.find(intersect(box, space.boxes[index]), avoid | listed & below(index))
            if region is not None:
                yield index, region
        if wanted >> reached & 1 and space.is_simple:
            yield reached, intersect(rest, space.boxes[reached])
        wanted &= ~below(reached + 1)
