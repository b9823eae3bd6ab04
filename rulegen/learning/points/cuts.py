"""Where a scorecard may cut a column: at round numbers, spread evenly through its rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise, starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Column, Table, from_number, to_number
from rulegen.model import Interval, Kind
from rulegen.trees.layout import Floats
from rulegen.trees.thresholds import threshold

# Among more cuts than these, a few hundred rows pick by luck. The others must earn their place.
_COARSE_CUTS = 10
_FINE_CUTS = 48  # One in every 2% of the rows. The last step places a cut between them.
_TAILS = np.array([0.002, 0.006])  # Shares of the rows. Risk often sits in an extreme few.


@dataclass(frozen=True)
class Grid:
    """The numbers at which one column may be cut.

    With a `step`, which is 1 for whole numbers, a cut is a multiple of it and reads `>= 3` or
    `< 3`. Any other reads `> 2.5` or `<= 2.5`.
    """

    kind: Kind
    step: Decimal | None

    @classmethod
    def of(cls, column: Column, step: float | None) -> Grid:
        if column.kind is not Kind.NUMBER:
            return cls(column.kind, None)
        is_whole = not (np.floor(column.values) < column.values).any()
        return cls(column.kind, Decimal(repr(step)) if step else Decimal(1) if is_whole else None)

    def roundest(self, low: float, high: float) -> float | None:
        """The roundest cut that parts two finite values, if the step allows any.

        >>> Grid(Kind.NUMBER, None).roundest(0.31, 0.58)
        0.5
        >>> Grid(Kind.NUMBER, Decimal(6)).roundest(7, 13)
        12.0
        """
        if self.kind is not Kind.NUMBER:
            return to_number(threshold(low, high, self.kind))
        middle = Decimal(low) / 2 + Decimal(high) / 2
        power = (Decimal(high) - Decimal(low)).adjusted()
        units = [Decimal(digits).scaleb(power) for digits in ("10", "5", "1", "0.5")]
        if self.step:
            whole = (unit for unit in units if (unit / self.step).as_integer_ratio()[1] == 1)
            units = [*whole, self.step]
        for unit in units:
            below = math.floor(middle / unit) * unit
            for near in sorted((below, below + unit), key=lambda each: abs(each - middle)):
                cut = float(near)
                if low < cut <= high if self.step else low <= cut < high:
                    return cut
        return None if self.step else low

    def is_above(self, values: Floats, cut: float) -> NDArray[np.bool_]:
        return values >= cut if self.step else values > cut

    def rows_below(self, ascending: Floats, cuts: Any) -> Any:
        return ascending.searchsorted(cuts, "left" if self.step else "right")

    def interval(self, cut: float, is_above: bool) -> Interval:
        value, is_closed = from_number(cut, self.kind), bool(self.step)
        if is_above:
            return Interval(low=value, low_closed=is_closed)
        return Interval(high=value, high_closed=not is_closed)


@dataclass(frozen=True)
class Cuts:
    """A column's cuts in rising order, with rows between each and the next."""

    grid: Grid
    values: Floats
    is_fine: NDArray[np.bool_]

    @classmethod
    def of(cls, column: Column, step: float | None, most: int | None) -> Cuts:
        grid = Grid.of(column, step)
        distinct, counts = np.unique(column.values[np.isfinite(column.values)], return_counts=True)
        n_fine = most or _FINE_CUTS
        n_coarse = min(n_fine, _COARSE_CUTS)
        coarse = _between(distinct, counts, (np.arange(n_coarse + 1) + 0.5) / (n_coarse + 1), grid)
        shares = np.linspace(0, 1, n_fine + 1)
        shares = shares if most else np.r_[shares, _TAILS, 1 - _TAILS]
        fine = _between(distinct, counts, shares, grid)
        both = np.array(coarse + fine)
        firsts = np.unique(grid.rows_below(distinct, both), return_index=True)[1]
        return cls(grid, both[firsts], firsts >= len(coarse))

    def numbered(self, column: Column) -> Column:
        """The column with each value replaced by the number of cuts that it lies above."""
        places = self.values.searchsorted(column.values, "right" if self.grid.step else "left")
        return replace(column, values=np.where(np.isnan(column.values), np.nan, places))


def find_cuts(table: Table, steps: Mapping[str, float], most: int | None) -> dict[str, Cuts]:
    """The cuts of each column that is tested by comparison."""
    names = [
        name
        for name, column in table.columns.items()
        if column.kind not in (Kind.CATEGORY, Kind.BOOLEAN)
        and (column.ordered or np.isinf(column.values).any())
    ]
    found = map_threads(
        lambda name: Cuts.of(table.columns[name], steps.get(name), most), names, table.n_rows
    )
    return dict(zip(names, found, strict=True))


def numbered(table: Table, cuts: Mapping[str, Cuts]) -> Table:
    """A table whose exact bins are the spans between the cuts."""
    columns = {
        name: replace(cuts[name].numbered(column), ordered=True) if name in cuts else column
        for name, column in table.columns.items()
    }
    return Table(columns, table.n_rows)


def _between(distinct: Floats, counts: NDArray[np.intp], shares: Floats, grid: Grid) -> list[float]:
    """The roundest cut between each two neighbouring quantiles."""
    marks = distinct
    if len(distinct) > len(shares):
        # A value that many rows share, as zero often is, is cut off on either side, and leaves
        # the quantiles to the others.
        is_common = counts > counts.sum() / len(shares)
        running = np.where(is_common, 1, counts).cumsum()
        quantiles = running.searchsorted(shares * running[-1])
        around = np.flatnonzero(is_common)[:, None] + [-1, 0, 1]
        marks = np.unique(distinct.take(np.r_[quantiles, around.ravel()], mode="clip"))
    cuts = starmap(grid.roundest, pairwise(marks.tolist()))
    return [cut for cut in cuts if cut is not None]
