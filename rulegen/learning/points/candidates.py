"""Rules worth trying next: the paths of a tree on the residuals, and changes to the chosen ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulegen.learning.points.kernels import histograms
from rulegen.learning.points.space import (
    Conjunction,
    Matcher,
    Space,
    Test,
    as_flags,
    as_number,
    without_each,
)
from rulegen.trees.grower import Grower, Growth
from rulegen.trees.layout import Floats

# The splits that are tried exactly in a round: of all rows, and of the rows of chosen rules.
_ROOT_SPLITS, _RULE_SPLITS = 20, 40
_MOST_CELLS = 1_000_000  # Of the histograms that are held at once.
_FARTHEST_MOVE = 1 / 10  # Of a column's cuts.
_STEADYING = 0.1  # Of the mean curvature. Without it a surprising row's residual has no bound.


class Residuals(NamedTuple):
    """Each row's residual and curvature. `noise` is the loss that counts as one nat of luck."""

    values: Floats
    curvatures: Floats
    noise: float


class _Splits(NamedTuple):
    """The best split of each column under each of some rules, shape (rules, columns).

    It parts the first `cuts` bins in the `order` of the cells, shape (rules, cells), from the rest.
    """

    gains: Floats
    cuts: NDArray[np.intp]
    with_gaps: NDArray[np.bool_]
    order: NDArray[np.intp]


class Candidates:
    """Proposes rules for the rows of `matcher`. The bins of all columns are cells in one run."""

    def __init__(
        self, space: Space, matcher: Matcher, growth: Growth, ridge: float, seed: int
    ) -> None:
        self.space, self.matcher, self.growth, self.ridge = space, matcher, growth, ridge
        self.random = np.random.default_rng(seed)
        counts = matcher.binned.n_bins
        self.starts = counts.cumsum() - counts
        self.cells = np.ascontiguousarray(matcher.binned.codes.T, np.uint32)
        self.cells += self.starts.astype(np.uint32)
        self.columns = np.arange(len(counts)).repeat(counts)
        self.codes = np.arange(counts.sum()) - self.starts[self.columns]
        needs_sorting = (~space.is_ordered & (counts > 3))[self.columns]
        self.set_cells = np.flatnonzero(needs_sorting & (self.codes > 0))
        is_rare = np.concatenate([*map(as_flags, space.rare, space.counts, strict=True)])
        self.may_be_listed = ~is_rare[self.set_cells]
        self.charges = np.concatenate(space.charges)
        directions = np.array([each or (0, 0) for each in space.directions])[self.columns]
        is_cut = (self.codes > 0) & (self.codes < counts[self.columns] - 1)
        self.rising, self.missing = directions.T * is_cut

    def __call__(
        self, rules: Sequence[Conjunction], weights: Floats, residuals: Residuals, max_tests: int
    ) -> Iterator[Conjunction]:
        yield from self._neighbours(rules)
        yield from self._extensions(rules, weights, residuals, max_tests)
        yield from self._tree_paths(residuals)

    def _neighbours(self, rules: Sequence[Conjunction]) -> Iterator[Conjunction]:
        """Each rule without one of its tests, and with one of its cuts moved."""
        space = self.space
        for rule in rules:
            for test, rest in zip(rule, without_each(rule), strict=True):
                yield rest
                if test.side:
                    count, cut = space.counts[test.column], space.cut(test)
                    step = 1 + int(self.random.random() * count * _FARTHEST_MOVE)
                    for moved in (cut - step, cut + step):
                        if 0 < moved < count - 1:
                            yield space.joined(rest, space.moved(test, moved))

    def _tree_paths(self, residuals: Residuals) -> Iterator[Conjunction]:
        """A tree reaches tests that pay only together."""
        space, binned = self.space, self.matcher.binned
        weights = residuals.curvatures + _STEADYING * residuals.curvatures.mean()
        targets = np.divide(residuals.values, weights, where=weights > 0, out=weights * 0)
        growth = replace(self.growth, min_gain=-np.inf)
        seed = int(self.random.integers(2**31))
        tree = Grower(binned, targets, 0, growth, weights=weights, seed=seed).run()
        paths: dict[int, Conjunction] = {0: ()}
        for node in np.flatnonzero(tree.nodes["first_child"] >= 0).tolist():
            column, child = int(tree.nodes["column"][node]), int(tree.nodes["first_child"][node])
            left = space.test(column, as_number(tree.left_bins(node, binned)))
            for place, test in enumerate((left, space.opposite(left)), child):
                paths[place] = space.joined(paths[node], test)
                yield paths[place]

    def _extensions(
        self, rules: Sequence[Conjunction], weights: Floats, residuals: Residuals, max_tests: int
    ) -> Iterator[Conjunction]:
        """The best further tests for the rules, and the best in place of each test they have."""
        amounts = np.column_stack([residuals.values, residuals.curvatures])
        at_once = max(_MOST_CELLS // (len(self.codes) * (max_tests + 1)), 1)
        found: list[tuple[float, Conjunction, Test]] = []
        for some in batched(zip(rules, weights, strict=True), at_once, strict=False):
            shorter = [(rest, rule, weight) for rule, weight in some for rest in without_each(rule)]
            bases = [*dict.fromkeys([*(rule for rule, _ in some), *(each[0] for each in shorter)])]
            places = {base: place for place, base in enumerate(bases)}
            sums = histograms(self.matcher(bases), self.cells, amounts, len(self.codes))
            # A test is replaced on the residuals that there would be without its rule.
            undone = sums[[places[rest] for rest, _, _ in shorter]]
            for lines, (_, rule, weight) in zip(undone, shorter, strict=True):
                lines[:, 0] += weight * sums[places[rule], :, 1]
            splits = self._splits(np.concatenate([sums, undone]), residuals.noise)
            for place, (rest, _, _) in enumerate(shorter, len(bases)):
                yield from self._sides(
                    rest, self._test(splits, place, splits.gains[place].argmax())
                )
            gains = splits.gains[: len(bases)]
            if some[0][0] == ():
                for column in np.argsort(-gains[0], kind="stable")[:_ROOT_SPLITS]:
                    yield from self._sides((), self._test(splits, 0, column))
            gains[[not 0 < len(base) < max_tests for base in bases]] = -np.inf
            for best in np.argsort(-gains, axis=None, kind="stable")[:_RULE_SPLITS].tolist():
                place, column = divmod(best, gains.shape[1])
                if (gain := gains[place, column]) > -np.inf:
                    found.append((-gain, bases[place], self._test(splits, place, column)))
        for _, base, test in sorted(found)[:_RULE_SPLITS]:
            yield from self._sides(base, test)

    def _sides(self, base: Conjunction, test: Test) -> Iterator[Conjunction]:
        yield self.space.joined(base, test)
        yield self.space.joined(base, self.space.opposite(test))

    def _test(self, splits: _Splits, place: int, column: int | np.intp) -> Test:
        start, cut = int(self.starts[column]), int(splits.cuts[place, column])
        bins = (2 << cut) - 2
        if not self.space.is_ordered[column]:
            flags = np.zeros(self.space.counts[column], np.bool_)
            flags[splits.order[place, start + 1 : start + cut + 1] - start] = True
            bins = as_number(flags)
        return self.space.test(int(column), bins | bool(splits.with_gaps[place, column]))

    def _splits(self, sums: Floats, noise: float) -> _Splits:
        pulls, curvatures = sums[:, :, 0].copy(), sums[:, :, 1].copy()
        one_column = slice(self.space.counts[0])
        total = curvatures[:, one_column].sum(axis=1, keepdims=True) + 1e-12
        pulls -= curvatures * (pulls[:, one_column].sum(axis=1, keepdims=True) / total)
        order = np.tile(np.arange(len(self.codes)), (len(sums), 1))
        if len(sets := self.set_cells):
            # The best set is a run of the categories in order of their mean residual.
            means = np.arctan(pulls[:, sets] / (curvatures[:, sets] + self.ridge))
            means *= self.may_be_listed
            order[:, sets] = sets[np.argsort(means + 4 * self.columns[sets], kind="stable")]
            for each in (pulls, curvatures):
                each[:, sets] = np.take_along_axis(each, order[:, sets], axis=1)

        def by_cell(by_column: Floats) -> Floats:
            return by_column.repeat(self.space.counts, axis=1)

        def gain(pull: Floats, curvature: Floats, barred_gaps: int) -> Floats:
            gains = pull**2 / (2 * (np.abs(curvature * (1 - curvature / total)) + self.ridge))
            if self.rising.any():
                gains[(pull * self.rising > 0) | (self.rising * self.missing == barred_gaps)] = 0
            return gains

        pull, curvature = pulls.cumsum(axis=1), curvatures.cumsum(axis=1)
        pull -= by_cell(pull[:, self.starts])
        curvature -= by_cell(curvature[:, self.starts])
        gains, with_gaps = gain(pull, curvature, -1), 2 * curvature > total
        if (gaps := curvatures[:, self.starts]).any() or self.missing.any():
            others = gain(pull + by_cell(pulls[:, self.starts]), curvature + by_cell(gaps), 1)
            with_gaps = np.where(others == gains, with_gaps, others > gains)
            gains = np.maximum(gains, others)
        gains = np.where(gains > 1e-12, gains - noise * self.charges, -np.inf)
        best = np.maximum.reduceat(gains, self.starts, axis=1)
        cuts = np.maximum.reduceat((gains == by_cell(best)) * self.codes, self.starts, axis=1)
        return _Splits(best, cuts, np.take_along_axis(with_gaps, self.starts + cuts, axis=1), order)
