"""Rules worth trying next: the paths of a tree on the residuals, and changes to the chosen ones."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain

import numpy as np

from rulegen.data.parallel import map_threads
from rulegen.learning.points.histograms import Histograms
from rulegen.learning.points.kernels import row_counts
from rulegen.learning.points.matcher import Matcher
from rulegen.learning.points.space import (
    Conjunction,
    Space,
    Test,
    without_each,
)
from rulegen.learning.points.splits import Splitter
from rulegen.trees.layout import Floats

# The splits that are tried exactly in a round: of all rows, and of the rows of chosen rules. A
# round adds only a few rules, and each candidate costs a pass for every chosen one.
_ROOT_SPLITS, _RULE_SPLITS = 20, 40
_MOST_CELLS = 1_000_000  # Of the histograms that are held at once, which bounds their memory.
_FARTHEST_MOVE = 1 / 10  # Of a column's cuts. A longer move is found by replacing the test.
# Nodes that are split at each level, and levels. A small tree will do, as each round has its own.
_TREE_WIDTH, _TREE_DEPTH = 3, 4
_COLUMN_SHARE = 0.7  # Tried at each node, so that the trees differ.


class Candidates:
    """Proposes rules for the rows of `matcher`."""

    def __init__(
        self, space: Space, matcher: Matcher, ridge: float, max_tests: int, seed: int
    ) -> None:
        self.space, self.matcher, self.max_tests = space, matcher, max_tests
        self.random = np.random.default_rng(seed)
        self.splitter = Splitter(space, ridge)
        self.n_cells = sum(space.counts)
        self.cells = np.ascontiguousarray(matcher.binned.codes.T, np.uint32)
        self.cells += self.splitter.starts[:-1].astype(np.uint32)

    def __call__(
        self,
        rules: Sequence[Conjunction],
        weights: Floats,
        slopes: tuple[Floats, Floats],
        noise: float,
    ) -> list[Conjunction]:
        """`slopes` are each row's residual and curvature, and `noise` the loss of a nat of luck."""
        near = [*self._neighbours(rules)]
        histograms = Histograms(self.cells, self.n_cells, *slopes)
        sources = (
            self._extensions(rules, weights, histograms, noise),
            self._tree_paths(histograms, noise),
        )
        extensions, paths = map_threads(list[Conjunction], sources, self.cells.size)
        return near + extensions + paths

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

    def _tree_paths(self, histograms: Histograms, noise: float) -> Iterator[Conjunction]:
        """A tree reaches tests that pay only together."""
        level: list[Conjunction] = [()]
        sums = histograms(self.matcher(level))
        for levels_left in reversed(range(min(self.max_tests, _TREE_DEPTH))):
            splits = self.splitter(*histograms.unpacked(sums), noise)
            is_tried = self.random.random(splits.gains.shape) < _COLUMN_SHARE
            is_tried[~is_tried.any(axis=1)] = True
            gains = np.where(is_tried, splits.gains, -np.inf)
            best, columns = gains.max(axis=1), gains.argmax(axis=1).tolist()
            nodes = np.argsort(-best, kind="stable")[:_TREE_WIDTH]
            nodes = nodes[best[nodes] > -np.inf]
            tests = [self.splitter.test(splits, node, columns[node]) for node in nodes]
            level = [*chain(*map(self._sides, [level[node] for node in nodes], tests, strict=True))]
            yield from level
            if not (level and levels_left):
                break
            # Only the smaller child is summed. The other is what it leaves of their parent.
            rows = self.matcher(level)
            smaller = 2 * np.arange(len(nodes)) + row_counts(rows).reshape(-1, 2).argmin(axis=1)
            sums = sums[nodes].repeat(2, axis=0)
            sums[smaller] = histograms(rows[smaller])
            sums[smaller ^ 1] -= sums[smaller]

    def _extensions(
        self, rules: Sequence[Conjunction], weights: Floats, histograms: Histograms, noise: float
    ) -> Iterator[Conjunction]:
        """The best further tests for the rules, and the best in place of each test they have."""
        at_once = max(_MOST_CELLS // (self.n_cells * (self.max_tests + 1)), 1)
        found: list[tuple[float, Conjunction, Test]] = []
        for some in batched(zip(rules, weights, strict=True), at_once, strict=False):
            shorter = [(rest, rule, weight) for rule, weight in some for rest in without_each(rule)]
            bases = [*dict.fromkeys([*(rule for rule, _ in some), *(each[0] for each in shorter)])]
            places = {base: place for place, base in enumerate(bases)}
            lines = [*range(len(bases)), *(places[rest] for rest, _, _ in shorter)]
            residuals, curvatures = histograms.unpacked(histograms(self.matcher(bases))[lines])
            # A test is replaced on the residuals that there would be without its rule.
            for line, (_, rule, weight) in zip(residuals[len(bases) :], shorter, strict=True):
                line += weight * curvatures[places[rule]]
            splits = self.splitter(residuals, curvatures, noise)
            columns = splits.gains.argmax(axis=1).tolist()
            for place, (rest, _, _) in enumerate(shorter, len(bases)):
                yield from self._sides(rest, self.splitter.test(splits, place, columns[place]))
            gains = splits.gains[: len(bases)]
            if some[0][0] == ():
                for column in np.argsort(-gains[0], kind="stable")[:_ROOT_SPLITS].tolist():
                    yield from self._sides((), self.splitter.test(splits, 0, column))
            gains[[not 0 < len(base) < self.max_tests for base in bases]] = -np.inf
            for best in np.argsort(-gains, axis=None, kind="stable")[:_RULE_SPLITS].tolist():
                place, column = divmod(best, gains.shape[1])
                if (gain := gains[place, column]) > -np.inf:
                    found.append((-gain, bases[place], self.splitter.test(splits, place, column)))
        for _, base, test in sorted(found)[:_RULE_SPLITS]:
            yield from self._sides(base, test)

    def _sides(self, base: Conjunction, test: Test) -> Iterator[Conjunction]:
        yield self.space.joined(base, test)
        yield self.space.joined(base, self.space.opposite(test))
