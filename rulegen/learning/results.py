"""What a run of the learner hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulegen.learning.estimates import COST, Estimate
from rulegen.learning.tradeoff import Tradeoff
from rulegen.model import RuleBase
lazy from rulegen.learning.textbook.post_pruning import Dropped

# A dataclass evaluates its annotations, which would load the pruners; it leaves an alias unread.
type _Dropped = Dropped


@dataclass(frozen=True)
class Study:
    """The rules, and what was found on the way to them.

    If `estimates` is empty, `no_estimate` says why. Classic pruners have no `tradeoff`, and only
    they say what they `dropped`. `ignored` gives the reason for each column set aside,
    and `unlabelled` counts the rows that had no target. `method` says how the rules were
    learned, if an option chose another way than the default search, and `hint` names a style
    that would suit the table better. `unconstrained` is the first estimate without the directions.
    """

    rules: RuleBase
    estimates: tuple[Estimate, ...] = ()
    tradeoff: Tradeoff | None = None
    dropped: tuple[_Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    ignored: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0
    method: str | None = None
    hint: str | None = None
    unconstrained: Estimate | None = None
    no_estimate: str = "there are too few rows to hold any out, so the rules fit them all"

    def estimate_lines(self) -> list[str]:
        """The estimates as a summary states them."""
        lines = [*map(str, self.estimates)] or [f"No estimate: {self.no_estimate}."]
        if (free := self.unconstrained) and self.estimates:
            lost = (free.score - self.estimates[0].score) * (-1 if free.measure == COST else 1)
            cost = free.figure(lost) if lost > 0 else "nothing"
            lines.append(
                f"The directions cost {cost}: without them the estimated {free.measure} "
                f"is {free.figure(free.score)}."
            )
        return lines
