"""The steps that the compiled loop leaves to Python.

They are sharpening a cut on raw values, multivariate tests, a branch per value and fractional rows.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.table import Table
from rulegen.model import Term
from rulegen.scoring.operands import linear_sum
from rulegen.trees import criteria
from rulegen.trees.binning import MISSING_BIN, Binned
from rulegen.trees.grower import Grower, Growth
from rulegen.trees.layout import Floats
from rulegen.trees.linear import summable
from rulegen.trees.multivariate import candidate_sums
from rulegen.trees.thresholds import best_gap
from rulegen.trees.tree import MOST_SHARING_BRANCHES

EVERY_BRANCH = -1
MOST_EMPTY_BRANCHES = 100
_FEWEST_ROWS_FOR_A_SUM = 8


@dataclass(frozen=True, slots=True)
class Cut:
    """The raw values either side of a cut, of the node's column or else of a sum of terms."""

    low: float
    high: float
    terms: tuple[Term, ...] = ()

    @property
    def middle(self) -> float:
        middle = self.low / 2 + self.high / 2
        return middle if self.low <= middle < self.high else self.low


@dataclass(frozen=True, slots=True)
class Fan:
    """The bin of each child of a multiway test, and the child that rules send a gap to."""

    codes: list[int]
    missing_child: int


def empty_branches(n_absent: int) -> int:
    """Values that a multiway test did not meet get a leaf each or, if many, share one."""
    return n_absent if n_absent <= MOST_EMPTY_BRANCHES else 1


class Steering:
    """Called on each node that the loop has chosen; notes in `tests` what the arrays cannot."""

    def __init__(
        self, grower: Grower, binned: Binned, table: Table, growth: Growth, max_terms: int
    ) -> None:
        self.grower, self.binned, self.table, self.growth = grower, binned, table, growth
        self.max_terms = max_terms
        self.tests: dict[int, Cut | Fan] = {}
        self._summable = summable(table) if max_terms else []
        self._gapless = {each.column.name for each in binned.bins if not each.has_gaps}
        self._rows_used = len(grower.work.rows)
        grower.work.columns["coarse"] = [not each.is_exact for each in binned.bins]
        grower.control["steered"] = (
            growth.multiway or growth.missing == "fractional" or len(self._summable) > 1
        )

    def __call__(self) -> None:
        work, control = self.grower.work, self.grower.control
        self._index = int(control["chosen"])
        self._node = node = work.nodes[self._index]
        self._rows = work.rows[node["start"] : node["end"]]
        self._shares = work.shares[node["start"] : node["end"]]
        if control["n_near"] > 2:
            self._sharpen()
        is_sum = len(self._summable) > 1 and self._try_sums()
        fractional = self.growth.missing == "fractional"
        if self.growth.multiway and not is_sum and not self.binned.ordered[node["column"]]:
            self._fan_out()
        elif fractional:
            branches = work.goes_right[: len(self._rows)].astype(np.int32)
            if not is_sum:
                branches[self._codes() == MISSING_BIN] = EVERY_BRANCH
            self._divide(branches, 2)

    def _codes(self) -> NDArray[np.uint16]:
        return self.binned.codes[self._node["column"]].take(self._rows)

    def _cells(self, places: Any) -> Floats:
        """A cell for some of the node's rows, laid out as the compiled search had them."""
        sample, rows = self.grower.sample, self._rows[places]
        shares = self._shares[places] if len(self._shares) else np.ones(len(rows))
        weights = shares * sample.weights[rows] if len(sample.weights) else shares
        if len(sample.numbers):
            targets = sample.numbers[rows] - self._node["centre"]
            return criteria.row_cells(targets, 0, weights, shares)
        active = self.grower.batch.active[: self.grower.control["n_active"]]
        place_of = np.empty(len(self.grower.batch.active), np.intp)
        place_of[active - 1] = np.arange(len(active))
        return criteria.row_cells(place_of[sample.classes[rows]], len(active), weights, shares)

    def _sharpen(self) -> None:
        """Move the cut to the best place among the raw values of the two bins beside it."""
        work, scratch, control = self.grower.work, self.grower.scratch, self.grower.control
        near = work.spare[: control["n_near"]]
        values = self.binned.bins[self._node["column"]].column.values[self._rows[near]]
        low, high = float(values.min()), float(values.max())
        if ((values == low) | (values == high)).all():  # Usual in a column of whole numbers.
            self.tests[self._index] = Cut(low, high)
            return
        amounts = self._cells(near)
        present = scratch.present[: control["n_present"]]
        skipped = int(present[0] == MISSING_BIN and self.growth.missing != "learned")
        cells = scratch.cells[skipped : len(present), : amounts.shape[1]]
        on_left = work.sides[present[skipped:]] == 0
        start = cells[on_left].sum(axis=0) - amounts[work.goes_right[near] == 0].sum(axis=0)
        growth = self.growth
        merit = criteria.cut_merit(cells.sum(axis=0), growth.criterion, growth.min_leaf_rows, start)
        if gap := best_gap(values, amounts, merit):
            work.goes_right[near] = values > gap[0]
            self.tests[self._index] = Cut(*gap)

    def _try_sums(self) -> bool:
        """Take a weighted sum in place of the chosen test if it gains more than it costs."""
        node, growth, rows = self._node, self.growth, self._rows
        if node["rows"] < _FEWEST_ROWS_FOR_A_SUM:
            return False
        cells = self._cells(slice(None))
        whole = cells.sum(axis=0)
        merit = criteria.cut_merit(whole, growth.criterion, growth.min_leaf_rows)
        bit = 1.0 if criteria.uses_entropy(growth.criterion) else 2 * math.log(2) * node["impurity"]
        bit *= node["weight"] / node["rows"]
        best = criteria.purity(whole, growth.criterion) + node["gain"] * node["weight"]
        is_regression, found = growth.criterion == "squared_error", False
        for each in candidate_sums(self._summable, rows, cells, is_regression, self.max_terms):
            sums = linear_sum(0.0, each.terms, self.table, rows)
            gap = best_gap(sums, cells, merit) if np.isfinite(sums).all() else None
            if gap is None:
                continue
            net = merit(((sums <= gap[0]) @ cells)[None])[0] - each.bits * bit
            if net > best:
                best, found = net, True
                self.grower.work.goes_right[: len(rows)] = sums > gap[0]
                self.tests[self._index] = Cut(*gap, tuple(map(self._unfilled, each.terms)))
        return found

    def _unfilled(self, term: Term) -> Term:
        return replace(term, fill=None) if term.input in self._gapless else term

    def _fan_out(self) -> None:
        """Give each value that the node has a branch."""
        scratch, control = self.grower.scratch, self.grower.control
        present = scratch.present[: control["n_present"]]
        n_known = np.count_nonzero(present)
        n_empty = empty_branches(int(self.binned.n_bins[self._node["column"]] - 1 - n_known))
        too_wide = len(self._shares) and n_known + n_empty > MOST_SHARING_BRANCHES
        gaps_branch = self.growth.missing == "learned" or too_wide
        skipped = int(present[0] == MISSING_BIN and not gaps_branch)
        codes = present[skipped:]
        heaviest = int(scratch.cells[skipped : len(present), 1].argmax())
        if control["n_leaves"] + len(codes) + n_empty - 1 > control["max_leaves"]:
            control["chosen"] = -1
            return
        control["n_leaves"] += n_empty
        self.tests[self._index] = Fan(codes.tolist(), heaviest if codes[0] else 0)
        held = self._codes()
        branches = codes.searchsorted(held)
        if skipped:
            branches[held == MISSING_BIN] = EVERY_BRANCH if len(self._shares) else heaviest
        self._divide(branches, len(codes))

    def _divide(self, branches: NDArray[Any], count: int) -> None:
        """Make the children. A row for EVERY_BRANCH is shared out as the other rows are."""
        places = branches.argsort(kind="stable")
        sizes = np.bincount(branches + 1, minlength=count + 1)
        n_shared, sizes = int(sizes[0]), sizes[1:]
        rows, shares, start = self._rows[places], self._shares, int(self._node["start"])
        if len(shares):
            shares = shares[places]
        if n_shared:
            rows, shares = self._with_fractions(rows, shares, n_shared, sizes)
            sizes = sizes + n_shared
            start = self._reserve(len(rows))
        self.grower.make_room(count)
        work, control = self.grower.work, self.grower.control
        work.rows[start : start + len(rows)] = rows
        work.shares[start : start + len(shares)] = shares
        first, node = int(control["n_nodes"]), work.nodes[self._index]
        node["first_child"] = first
        children = work.nodes[first : first + count]
        children["parent"], children["depth"] = self._index, node["depth"] + 1
        children["end"] = start + sizes.cumsum()
        children["start"] = children["end"] - sizes
        children["opens"] = np.arange(first, first + count)
        control["n_nodes"] += count
        control["n_leaves"] += count - 1
        control["chosen"] = -1

    def _with_fractions(
        self, rows: NDArray[Any], shares: Floats, n_shared: int, sizes: NDArray[Any]
    ) -> tuple[NDArray[Any], Floats]:
        """Rows by branch, with a fraction of each of the first `n_shared` added to every branch."""
        weights = self.grower.sample.weights
        amounts = (shares * weights[rows] if len(weights) else shares)[n_shared:]
        starts = sizes.cumsum() - sizes
        fractions = np.add.reduceat(amounts, starts) / amounts.sum()
        where = starts.repeat(n_shared)
        return (
            np.insert(rows[n_shared:], where, np.tile(rows[:n_shared], len(sizes))),
            np.insert(shares[n_shared:], where, np.outer(fractions, shares[:n_shared]).ravel()),
        )

    def _reserve(self, size: int) -> int:
        """The start of free room for rows. When it runs out, only the waiting leaves' are kept."""
        work = self.grower.work
        if self._rows_used + size > len(work.rows):
            waiting = work.queue[: self.grower.control["n_queued"]]
            starts, ends = work.nodes["start"][waiting], work.nodes["end"][waiting]
            sizes = ends - starts
            moved = sizes.cumsum() - sizes
            kept = np.arange(sizes.sum()) + (starts - moved).repeat(sizes)
            work.nodes["start"][waiting], work.nodes["end"][waiting] = moved, moved + sizes
            self._rows_used, spare = len(kept), (0, len(kept) + 2 * size + 4096)
            self.grower.work = work._replace(
                rows=np.pad(work.rows[kept], spare), shares=np.pad(work.shares[kept], spare)
            )
        self._rows_used += size
        return self._rows_used - size
