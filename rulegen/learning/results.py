"""What a run of the learner hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rulegen.learning.classic import Dropped
from rulegen.learning.estimates import Estimate
from rulegen.learning.tradeoff import Tradeoff
from rulegen.model import RuleBase


@dataclass(frozen=True)
class Study:
    """The rules, and what was found on the way to them.

    `estimates` is empty if the table was too small to hold rows out. Only the list pruner has a
    `tradeoff`, and only the classic ones say what they `dropped`. `ignored` gives the reason for
    each column set aside, and `unlabelled` counts the rows that had no target.
    """

    rules: RuleBase
    estimates: tuple[Estimate, ...] = ()
    tradeoff: Tradeoff | None = None
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    ignored: Mapping[str, str] = field(default_factory=dict)
    unlabelled: int = 0
