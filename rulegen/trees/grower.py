"""Growing a tree over binned rows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.trees import layout
from rulegen.trees.binning import MISSING_BIN, Binned
from rulegen.trees.grow_loop import Work, advance, score_share
from rulegen.trees.jit import read_only
from rulegen.trees.layout import UNLIMITED, Batch, Floats, Indices, Records, Sample, Scratch

_KEPT_HISTOGRAM_BYTES = 128 * 2**20
_CELLS_WORTH_THREADS = 150_000
_NOTHING = read_only([], np.float64)
_BITS = 1 << np.arange(64, dtype=np.uint64)
_BLANK_NODE = np.zeros(1, layout.NODE)
_BLANK_NODE[["parent", "first_child", "column", "slot", "sibling_slot"]] = (-1,) * 5


@dataclass(frozen=True, kw_only=True)
class Growth:
    """How to grow. Impurities and gains are per unit of a node's weight.

    A test pays `cut_penalty` (ordered columns) or `set_penalty` (others) times the bits that
    name it among its column's possible tests, and what is left of its gain must reach
    `min_gain`. With `max_leaves` the leaf with most to gain is split first. `wide_cuts` is
    C4.5's demand for more rows beside a threshold in a large node. `multiway` and fractional
    rows need a `Grower` that is steered.
    """

    criterion: str = "entropy"
    min_leaf_rows: float = 1
    min_split_rows: float = 0
    min_impurity: float = 0.0
    min_gain: float = 0.0
    max_depth: int | None = None
    max_leaves: int | None = None
    column_share: float = 1.0
    cut_penalty: float = 0.25
    set_penalty: float = 0.6
    cost_formula: str = "nunez"
    cost_weight: float = 1.0
    missing: str = "learned"
    multiway: bool = False
    wide_cuts: bool = False


@dataclass(frozen=True)
class Grown:
    """A tree as arrays, shape (nodes,). The root is node 0, and children follow their parent.

    `nodes` has these fields:
    - `parent`, `depth`, and `first_child`: the left one, before the right one; -1 in a leaf.
    - `rows`, `weight`, `impurity`, and the `gain` of the node's test.
    - `column`, -1 in a leaf, and `missing_left`; without gaps at the node that is the heavier side.
    - For an ordered column, bins 1 to `cut` go left, and `next_bin` is the first that has rows on
      the right. For another, `listed[listed_start:listed_end]` go left. If no such bin goes left,
      the test is IS MISSING.
    `totals` holds each node's class weights, shape (nodes, classes), or its mean, (nodes, 1).
    """

    nodes: Records
    totals: Floats
    listed: Indices

    def left_bins(self, index: int, binned: Binned) -> NDArray[np.bool_]:
        """The mask of the bins that a node's test sends left."""
        node = self.nodes[index]
        chosen = np.zeros(binned.n_bins[node["column"]], np.bool_)
        chosen[1 : node["cut"] + 1] = True
        chosen[self.listed[node["listed_start"] : node["listed_end"]]] = True
        chosen[MISSING_BIN] = node["missing_left"]
        return chosen


class Grower:
    """The arrays of one growing tree, and the Python side of the compiled loop.

    `targets` and `weights` cover all of `binned`, and `rows` picks those to learn from, repeats
    allowed. `n_classes` is 0 for a regression, which uses squared error. `costs` is by column.

    >>> from rulegen.data.reader import read_examples
    >>> from rulegen.options.data import ReadOptions
    >>> from rulegen.trees.binning import bin_table
    >>> rows = read_examples({"x": [1.5, 2.5, 8.5], "y": ["a", "a", "b"]}, "y", ReadOptions())
    >>> Grower(bin_table(rows.table), rows.target.values, 2, Growth()).run().totals.tolist()
    [[2.0, 1.0], [2.0, 0.0], [0.0, 1.0]]
    """

    def __init__(
        self,
        binned: Binned,
        targets: NDArray[Any],
        n_classes: int,
        growth: Growth,
        rows: NDArray[np.integer[Any]] | None = None,
        weights: Floats | None = None,
        costs: Floats | None = None,
        seed: int = 0,
    ) -> None:
        chosen = np.arange(binned.n_rows, dtype=np.uint32) if rows is None else rows
        if weights is not None:
            chosen = chosen[weights[chosen] > 0]
        size, fractional = len(chosen), growth.missing == "fractional"
        plain = bool(n_classes) and weights is None and not fractional
        self.sample = Sample(
            read_only(binned.codes, np.uint16),
            read_only(targets if n_classes else [], np.int32),
            _NOTHING if n_classes else read_only(targets, np.float64),
            _NOTHING if weights is None else read_only(weights, np.float64),
            _x_log_x() if weights is None and not fractional else _NOTHING,
        )
        self.batch = Batch(
            np.empty(size, np.uint32),
            np.empty((0 if plain else size, 3)),
            np.empty(max(n_classes, 1), np.uint32),
        )
        self._width = n_classes + 1 if n_classes else 3
        self._most_bins = int(binned.n_bins.max(initial=1))
        self.scratch = self._new_scratch()
        self.work = self._new_work(binned, growth, chosen, max(n_classes, 1))
        self.control = self.work.control[0]
        self.control["plain"] = plain
        self._configure(growth, n_classes, costs, seed)

    def run(self, steer: Callable[[], None] | None = None, threads: int = 1) -> Grown:
        """Grow the tree. `steer` is called, if the loop asks, before the chosen node is divided."""
        if threads > 1:
            self.control["thread_rows"] = _CELLS_WORTH_THREADS // max(len(self.work.columns), 1)
        others = [self._new_scratch() for _ in range(threads - 1)]
        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
            while need := advance(self.work, self.sample, self.batch, self.scratch):
                if need == layout.NEEDS_ROOM:
                    self.make_room(2)
                elif need == layout.NEEDS_THREADS:
                    self._score_in_threads(pool, others)
                elif steer:
                    steer()
        nodes = self.work.nodes[: self.control["n_nodes"]]
        nodes["column"][nodes["first_child"] < 0] = -1
        listed = self.work.listed[: self.control["n_listed"]]
        return Grown(nodes, self.work.totals[: len(nodes)], listed)

    def make_room(self, n_children: int) -> None:
        """Enlarge the arrays, if need be, for one more split."""
        work = self.work
        if self.control["n_nodes"] + n_children > len(work.nodes):
            more = len(work.nodes) + n_children
            work = work._replace(
                nodes=np.concatenate([work.nodes, _BLANK_NODE.repeat(more)]),
                totals=np.pad(work.totals, ((0, more), (0, 0))),
                queue=np.pad(work.queue, (0, more)),
            )
        if self.control["n_listed"] + self._most_bins > len(work.listed):
            work = work._replace(listed=np.pad(work.listed, (0, len(work.listed))))
        self.work = work

    def _score_in_threads(self, pool: ThreadPoolExecutor, others: list[Scratch]) -> None:
        shared, step = (self.work, self.sample, self.batch), len(others) + 1
        jobs = [
            pool.submit(score_share, *shared, scratch, first, step)
            for first, scratch in enumerate(others, 1)
        ]
        score_share(*shared, self.scratch, 0, step)
        for job in jobs:
            job.result()

    def _new_scratch(self) -> Scratch:
        bins = self._most_bins
        return Scratch(
            codes=np.empty(len(self.batch.channels), np.uint16),
            lines=np.zeros((bins, self._width)),
            marks=np.zeros(bins // 64 + 1, np.uint64),
            present=np.empty(bins + 1, np.uint32),
            cells=np.empty((bins + 2, self._width + 1)),
            order=np.empty(bins, np.uint32),
            keys=np.empty(bins),
        )

    def _new_work(self, binned: Binned, growth: Growth, rows: NDArray[Any], n_totals: int) -> Work:
        columns = np.zeros(len(binned.bins), layout.COLUMN)
        columns["n_bins"], columns["ordered"] = binned.n_bins, binned.ordered
        columns["first_line"] = binned.n_bins.cumsum() - binned.n_bins
        columns["bit"][:64] = _BITS[: len(columns)]
        lines, size = max(int(binned.n_bins.sum()), 1), len(rows)
        # A histogram is worth keeping when filling it costs more than reading it.
        keep_rows = 2 * lines * self._width // max(len(columns), 1) + 1
        slots = min(size // keep_rows, _KEPT_HISTOGRAM_BYTES // (8 * lines * self._width))
        if growth.multiway or growth.missing == "fractional":
            slots = 0
        control = np.zeros(1, layout.CONTROL)
        control["keep_rows"], control["slot_lines"] = keep_rows, lines
        control["n_free"] = max(slots - 1, 0)
        control["n_nodes"], control["n_opened"] = 1, size == 0
        nodes = _BLANK_NODE.repeat(min(2 * min(growth.max_leaves or size, size) + 1, 1023))
        nodes["end"][0], nodes["slot"][0] = size, 0 if slots else -1
        return Work(
            control=control,
            columns=columns,
            nodes=nodes,
            totals=np.zeros((len(nodes), n_totals)),
            queue=np.empty(len(nodes), np.uint32),
            listed=np.empty(2 * self._most_bins + 1024, np.uint32),
            rows=rows.astype(np.uint32),
            shares=np.ones(size if growth.missing == "fractional" else 0),
            goes_right=np.empty(size, np.uint8),
            spare=np.empty(size + 1, np.uint32),
            sides=np.empty(self._most_bins, np.uint8),
            kept=np.zeros((slots * lines, self._width)),
            free=np.arange(slots - 1, -1, -1, dtype=np.int64).astype(np.uint32),
        )

    def _configure(self, growth: Growth, n_classes: int, costs: Floats | None, seed: int) -> None:
        columns = self.work.columns
        if costs is not None:
            columns["cost"] = np.maximum(costs, 1e-12)
        settings = {
            "criterion": layout.CRITERIA.index(growth.criterion if n_classes else "squared_error"),
            "missing": layout.MISSING_METHODS.index(growth.missing),
            "cost_formula": 0 if costs is None else layout.COST_FORMULAS.index(growth.cost_formula),
            "max_depth": UNLIMITED if growth.max_depth is None else growth.max_depth,
            "max_leaves": growth.max_leaves or UNLIMITED,
            "min_split_rows": max(growth.min_split_rows, 2 * growth.min_leaf_rows),
            "n_columns_tried": max(round(growth.column_share * len(columns)), 1),
            "thread_rows": UNLIMITED,
            "random": (int(seed) * 2_654_435_761 + 12_345) % 2_147_483_646 + 1,
            "n_leaves": 1,
            "chosen": -1,
        }
        for name, value in (vars(growth) | settings).items():
            if name != "column_share":
                self.control[name] = value


@cache
def _x_log_x() -> Floats:
    whole = np.arange(1.0, 2**16)
    return read_only(np.r_[0.0, whole * np.log2(whole)], np.float64)
