"""What `verify` found."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rulegen.formats.dsl import name_text, value_text
from rulegen.phrases import counted

MADE = "the rules"


@dataclass(frozen=True)
class Difference:
    """A row, counted from 1 as it was read, for which an export `yields` something else."""

    row: int
    values: Mapping[str, Any]
    rule: str
    yields: str
    expected: Any
    found: Any

    def __str__(self) -> str:
        values = ", ".join(f"{name_text(n)} = {_shown(v)}" for n, v in self.values.items())
        return (
            f"row {self.row:,}: the {self.yields} is {_shown(self.found)}, but the library gives "
            f"{_shown(self.expected)} by {self.rule}\n    {values}"
        )


@dataclass(frozen=True)
class Run:
    """One export on the rows of one `source`. `differences` has the first that are `differing`."""

    export: str
    source: str
    rows: int
    differing: int
    rules_reached: int
    differences: tuple[Difference, ...]

    def lines(self) -> Iterator[str]:
        rows = f"{counted(self.rows, 'row')} {'made from' if self.source == MADE else 'of'}"
        verdict = f"DIFFERS on {self.differing:,} of" if self.differing else "agrees on"
        yield f"{self.export} {verdict} {rows} {self.source}"
        yield from (f"  {difference}" for difference in self.differences)
        if self.differences and self.differing > len(self.differences):
            yield f"  and {self.differing - len(self.differences):,} more"


@dataclass(frozen=True)
class Verification:
    """The runs; or else the `faults` in a table's columns, for which no row was compared.

    `stale` says why rules with a positive class give no risk, which leaves nothing to verify.
    """

    runs: tuple[Run, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    stale: str | None = None

    @property
    def passed(self) -> bool:
        differs = any(run.differing for run in self.runs)
        return not (self.faults or self.stale or self._empty or differs)

    @property
    def _empty(self) -> str | None:
        """A table with no rows, on which agreement proves nothing."""
        return next((run.source for run in self.runs if not run.rows and run.source != MADE), None)

    def to_json(self) -> dict[str, Any]:
        return {"passed": self.passed, **_plain(asdict(self))}

    def __str__(self) -> str:
        lines = [*self.faults, *(line for run in self.runs for line in run.lines())]
        lines += (f"note: {note}" for note in self.notes)
        if self.faults:
            return "\n".join([*lines, "Not verified: the columns do not suit the SQL."])
        if self.stale:
            return f"Not verified: the risks do not hold: {self.stale}."
        if self._empty:
            return "\n".join([*lines, f"Not verified: {self._empty} has no rows."])
        verdict = "Verified: every answer is" if self.passed else "Not verified: some are not"
        return "\n".join([*lines, f"{verdict} the library's."])


def _shown(value: Any) -> str:
    if value is None:
        return "NULL"
    is_plain = isinstance(value, str | bool) or (isinstance(value, float) and math.isfinite(value))
    return value_text(value) if is_plain else str(value)


def _plain(value: Any) -> Any:
    """JSON has no NaN, infinity or date, so these become text."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    is_plain = isinstance(value, str | int | None)
    return value if is_plain or (isinstance(value, float) and math.isfinite(value)) else str(value)
