"""What is found of one input. `predict` warns by it, and needs none of the other figures."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class InputFigures:
    """An input's gaps, and the rows with a category that the file has not seen.

    `new_values` has the commonest of those, with their rows. Beside them, `absent_values` are the
    ones that a rule tests for and no row has. `has_drifted` makes the drift material.
    """

    name: str
    missing: int
    missing_rate: float | None
    unseen: int | None
    unseen_rate: float | None
    new_values: Mapping[str, int]
    absent_values: tuple[str, ...]
    is_mostly_missing: bool
    has_drifted: bool
