"""How much work a table gets: its sample, bins, blurred copies, validation and trees."""

from dataclasses import dataclass, replace

from rulegen.data.table import Examples
from rulegen.learning.objective import Aim
from rulegen.learning.search.blurring import Blur
from rulegen.learning.search.descent import Pace
from rulegen.learning.validation import FEWEST_ROWS_TO_VALIDATE
from rulegen.model import Task
from rulegen.options.learning import LearnOptions
from rulegen.trees.binning import Binned

_MOST_CELLS = 20_000_000
_FEWEST_SAMPLED = 10_000
_FOLDS = 5
_MANY_CLASSES = 4
_ROWS_AT_FULL_BREVITY = 10_000
_MEAN_BREVITY, _FORMULA_BREVITY = 0.5, 0.1
_MEAN_ROWS, _FORMULA_ROWS = (8, 1 / 200), (30, 1 / 20)  # At most that share of a small table.


@dataclass(frozen=True)
class Effort:
    sample_rows: int
    blurs: tuple[Blur, ...]  # Validation picks one; the later, stronger ones win a near tie.
    rows_to_cross_validate: int
    trees: int
    pace: Pace
    regression_size: int  # Steps go on approaching a smooth surface long after anyone reads them.

    def sample_size(self, examples: Examples) -> int:
        affordable = max(_MOST_CELLS // max(len(examples.table.columns), 1), _FEWEST_SAMPLED)
        return min(self.sample_rows, affordable)

    def blurs_for(self, binned: Binned, aim: Aim) -> list[Blur]:
        """Those that do something to this table."""
        if binned.n_rows < FEWEST_ROWS_TO_VALIDATE or aim.linear:  # Formulas read the real values.
            return []
        if len({each.column.input.cost for each in binned.bins}) > 1:
            return []  # Luck in the noise would buy a dear column where a cheap one does as well.
        first, *others = self.blurs
        if aim.positive is not None:
            first = _RANKING  # The best order of many small tiers shows only through more blur.
        elif len(aim.costs) >= _MANY_CLASSES and not first.copies(binned):
            first = _TRADING  # With few rows a class, many patterns of categories are accidents.
        return [each for each in (first, *others) if each.copies(binned)]

    def folds(self, n_rows: int, options: LearnOptions) -> int | None:
        """None for a single held-out share."""
        if options.folds or options.validation_share or options.time:
            return options.folds
        return _FOLDS if n_rows <= self.rows_to_cross_validate else None

    def pace_for(self, examples: Examples, linear: bool) -> Pace:
        """Size is cheaper on a large table, where a small gain is real and touches many rows."""
        scale = min(_ROWS_AT_FULL_BREVITY / examples.n_rows, 1.0)
        if examples.target.task is Task.CLASSIFICATION:
            return replace(self.pace, brevity=self.pace.brevity * scale)
        scale *= _FORMULA_BREVITY if linear else _MEAN_BREVITY
        return replace(self.pace, brevity=self.pace.brevity * scale, most_size=self.regression_size)


def fewest_rows(examples: Examples, options: LearnOptions) -> int:
    """A number fitted to a handful of rows is mostly noise, and a formula may run wild."""
    if examples.target.task is Task.CLASSIFICATION:
        return options.min_rows
    rows, share = _FORMULA_ROWS if options.linear else _MEAN_ROWS
    return max(options.min_rows, min(rows, int(share * examples.n_rows)))


def bins_for(n_rows: int, n_columns: int, n_classes: int) -> int:
    """Few rows cannot place a cut finely, and every bin of every column costs a bit a row.

    But many classes need as many boundaries, each close to the edge of a bin.
    """
    if n_rows < FEWEST_ROWS_TO_VALIDATE:
        return FEWEST_ROWS_TO_VALIDATE
    usual = min(max(n_rows // 16, 32), 255)
    wanted = 16 * n_classes if 4 * n_classes > usual else usual
    return max(min(wanted, 2**31 // max(n_rows * n_columns, 1)), 32)


_LIGHT = Blur(8, 6_000, width=0.22, fewest_values=8, real_share=0.25)
_RANKING = Blur(16, 6_000, width=0.25, fewest_values=3, traded_share=0.12, real_share=0.15)
_TRADING = Blur(12, 6_000, fewest_values=8, traded_share=0.1, real_share=0.2)
_FINE = Blur(20, 60_000, width=0.17, fewest_values=8, real_share=0.15)
_HEAVY = Blur(30, 30_000, width=0.27, fewest_values=3, traded_share=0.15, real_share=0.1)

EFFORTS = {
    "brevity": Effort(200_000, (_LIGHT,), 5_000, 1, Pace(1.7, 0.012, 3.0, 5e-6), 1_000),
    "accuracy": Effort(
        1_000_000, (_LIGHT, _FINE, _HEAVY), 10_000, 2, Pace(1.6, 0.0, 6.0, 0.0), 5_000
    ),
}
