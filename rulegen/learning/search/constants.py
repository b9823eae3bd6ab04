"""Every number that steers the search, with its reason.

A price is the loss that one condition must save. A unit of loss is one mistake on a row of usual
weight, one nat of log loss, or one variance of the target. After a change, run
`benchmarks/accuracy.py`: most values sit on a plateau, and small moves show only as noise.
"""

from dataclasses import dataclass

from rulegen.learning.search.arrays import LABELS, NUMBERS, RISK

# What a list may hold. The kernels' arrays are this large.

MOST_RULES = 4_000  # Far more than anyone reads, and each takes a bit for every row.
MOST_TESTS = 14  # In a rule. A longer one is unreadable, and rarely survives its price.
MOST_FORMULA_INPUTS = 32  # Fitting a formula takes time in the square of this.

# What things cost, in conditions.

VALUE_PRICE = 0.3  # Each value of a set after the first: it must be read, and it fits noise.
TERM_PRICE = 0.12  # A coefficient fits noise less readily than a test, which is the best of many.
# A test on a column that looks like noise costs double, and must save this much loss besides:
# about what the luckiest such test saves at a low price.
SURCHARGES = {LABELS: 2.0, RISK: 4.0}

# Telling columns from noise: `relevance.py`.

TREE_SIZES = (1, 2, 4, 8, 16, 32)  # In leaves. Smaller leaves hold too few rows to tell.
# A number is cut at these shares of its rows: rules often sit in a tail, and more groups would
# blunt the test of a trend.
GROUP_CUTS = (0.15, 0.5, 0.85)
MOST_GROUPS = 256  # Further categories share a line, which keeps the tables of counts small.
MOST_TESTED_CLASSES = 32  # Likewise.
TARGET_STRATA = 5  # The classes that stand in for a numeric target: few enough for 30 rows.
DOUBTED_SCORE = 2.5  # In standard deviations. Few columns of noise score more.
TRUSTED_SCORE = 3.0  # Doubt fades up to here, so that the folds treat a borderline column alike.
# A column with fewer rows than this off its commonest value can neither prove itself nor fit much
# noise, and is doubted less. Rare symptoms often mark rare diseases.
VARIED_SHARE = 0.3
FALSE_SIGNAL_RATE = 0.004  # For each tree size, so about 2% in all.

# Candidate rules: `candidates.py`.

# These bound the time on a large table; exceptions find what lies deeper.
LEAVES_PER_CLASS, MOST_LEAVES = 500, 3_000
FEWEST_LEAF_ROWS = 2  # A rule for one row cannot be told from noise.
COLUMN_SHARE = 0.5  # Tried at each node of every tree but the first, so that the trees differ.
TREES_UNDER_A_BUDGET = 2  # Further ones, for a budget leaves no room to undo an early choice.
EVEN_WEIGHTS = 1.5  # Weights within this ratio barely change a tree, and slow it by two thirds.
MISTAKE_WEIGHT = 3  # Against a row of the node's class, so that pure nodes are offered first.

# Improving one list: `local_search.py`, `moves.py` and `refinement.py`.

# New rules enter at this share of the price and must then earn all of it, which lets in pairs
# that pay only together.
ENTRY_DISCOUNT = 0.7
PROMISING_SHARE = 0.3  # Of its price, that a path must save as it is to be worth refining.
MOST_REFINEMENTS = 30  # Of one draft: enough to replace each of its tests twice.
LEAST_GAIN = 0.01  # Of a price. Far above rounding, so that no two refinements undo each other.
# Above this price a test's worth grows in step with the rows seen, so a fold pays by its share of
# them. Below it, the price is there to keep out noise, which a fold has as much of.
PRICE_OF_NOISE = 8.0
RISK_PRIOR_ROWS = 0.25  # Of each class, added to a tier so that its log loss is finite.

# The sequence of prices, and where it ends: `price_path.py`.

FIRST_PRICE_SHARE = 1 / 6  # Of the loss with no rules. It buys a test or two.
# Lower, a test would be bought for the noise in one row. Numbers go by the loss left on a row.
LOWEST_PRICES = {LABELS: 0.3, RISK: 1.2, NUMBERS: 1.2}
UNVALIDATED_DISCOUNT = 0.3  # A table too small to validate is fitted as it stands.
COPIES_TO_HALVE_PRICE = 15  # So many noisy copies keep a list from fitting single rows.
STEPS_AFTER_EXACT_FIT = 4  # The folds have fewer rows, and need lower prices to get there too.
SIZE_HEAD_START = 4  # Added to the best size, so that the search looks past a very short list.
ROWS_TO_TRUST = 5_000  # With this many held out, a single step that gains nothing means something.
CONDITIONS_IN_VAIN = 200  # On such a table, steps this far past the best are slow and seldom win.
CHANCE_SAVING = 0.25  # Times the root of the loss: a price that tests on noise can pay.

# Choosing a step: `selection.py`.

NEIGHBOUR_WEIGHT = 0.2  # The steps on either side steady a noisy held-out loss.
CLIFF = 4  # In standard errors. A neighbour that far off says nothing about this step's noise.
SIZE_OFFSET = 3  # Size is charged by its logarithm; this spares the first few conditions.
NOISE_IN_BREVITY = 20  # Standard errors added to the charge's base: few rows justify little size.
# Over many tables the best price is near this multiple of the cube root of the mistakes, for
# two classes. It falls with the root of their number, as a rule is then less often right by luck.
USUAL_PRICE = 0.42
USUAL_PRICE_WEIGHT = 2.0  # In standard errors. Less lets the deal of the folds decide the size.
ROWS_AT_FULL_BREVITY = 10_000  # Beyond, size is cheaper: a small gain is real and helps many rows.
MEAN_BREVITY = 0.5  # A number needs more rules than a label, each of which gains less.
FORMULA_BREVITY = 0.1  # And the terms of formulas count as size too.
# How far a list must beat chance, in standard errors, if no column stands out. Noise then gets
# rules on some 2% of tables. A ranking's score runs twice too high: its rows are not independent.
SCORES_WITHOUT_SIGNAL = {LABELS: 3.4, RISK: 4.5, NUMBERS: 1.5}
# And for labels if one does: the logarithm of the rows less an offset, within bounds. On few rows
# a strict test would throw away real rules more often than false ones.
SIGNAL_SCORE_OFFSET, LEAST_SIGNAL_SCORE, MOST_SIGNAL_SCORE = 0.2, 1.8, 2.5
TRUST_IN_AUGMENTATION = 2.0  # In standard errors. For classes it mostly helps.
ESTIMATE_PARTS = 5  # A single held-out share is scored in parts, as if they were folds.

# The rows of a regression's rule. A number fitted to a handful is mostly noise, and a formula may
# run wild; but a small table can spare only a share of its rows.

FEWEST_MEAN_ROWS, MOST_MEAN_SHARE = 8, 1 / 200
FEWEST_FORMULA_ROWS, MOST_FORMULA_SHARE = 30, 1 / 20

# From bins to raw values: `conversion.py` and `thresholds.py`.

ROWS_TO_FINISH_EVERY_STEP = 5_000  # Beyond, that is slow and seldom alters a step's size.
BINS_THAT_A_SAMPLE_FILLS = 64  # With more, the sample may have missed values between its bins.
BINS_AROUND = 2  # On each side of a cut. The search has already judged those further off.
NEAR_ROWS = 6  # On each side of the best cut. Their mean gain is taken for the noise there.
ROUND_DIGITS = 3  # A threshold with no more digits reads well enough, as 580 or 22.5 does.
ROUNDING_SHARE = 0.05  # A longer one may move by this much of itself: room to lose all but two.
MOST_CROSSING = 3  # A boundary is sharp if it leaves at most this much loss for each unit saved.


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """How to make noisy copies of a small table's rows. The default makes none."""

    most_copies: int = 0
    most_rows: int = 0  # With the copies. It bounds the time, and a large table needs none.
    width: float = 0.0  # The jitter's deviation, over the interquartile range of the row's class.
    fewest_values: int = 0  # In a column to jitter; fewer are likely to be codes.
    swapped_share: float = 0.0  # Of the cells, that take the value of another row of their class.
    real_share: float = 1.0  # Of the weight, so that a sharp boundary stays where it is.


LIGHT_JITTER = Augmentation(
    most_copies=8, most_rows=6_000, width=0.22, fewest_values=8, real_share=0.25
)
# The best order of many small tiers of risk shows only through more noise.
FOR_RISK = Augmentation(
    most_copies=16,
    most_rows=6_000,
    width=0.25,
    fewest_values=3,
    swapped_share=0.12,
    real_share=0.15,
)
# With no numbers and few rows a class, many patterns of categories are accidents.
MANY_CLASSES = 4
FOR_MANY_CLASSES = Augmentation(
    most_copies=12, most_rows=6_000, fewest_values=8, swapped_share=0.1, real_share=0.2
)
# Two that take far longer: one keeps finer detail than the light jitter, and one smooths more.
FINE_JITTER = Augmentation(
    most_copies=20, most_rows=60_000, width=0.17, fewest_values=8, real_share=0.15
)
HEAVY_JITTER = Augmentation(
    most_copies=30,
    most_rows=30_000,
    width=0.27,
    fewest_values=3,
    swapped_share=0.15,
    real_share=0.1,
)


@dataclass(frozen=True, kw_only=True)
class Effort:
    """What `prefer` sets. More of each buys a little accuracy with much time or size."""

    sample_rows: int  # The most to search on.
    rows_to_cross_validate: int  # Beyond, one held-out share is precise enough.
    augmentations: tuple[Augmentation, ...]  # Weakest first; validation picks one, or none.
    trees: int
    price_ratio: float  # Of one price to the next.
    patience: float  # The prices end when the list is this many times the best one's size.
    margin: float  # Or, on a small table, when it scores this many standard errors worse.
    brevity: float  # The share of the loss with no rules that an e-fold in size must save.
    row_share: float  # Of the rows, that each condition must put right on average.
    regression_size: int  # Steps go on approaching a smooth surface long after anyone reads them.


EFFORTS = {
    "brevity": Effort(
        sample_rows=200_000,
        rows_to_cross_validate=5_000,
        augmentations=(LIGHT_JITTER,),
        trees=1,
        price_ratio=1.7,
        patience=3.0,
        margin=1.0,
        brevity=0.012,
        row_share=5e-6,
        regression_size=1_000,
    ),
    "accuracy": Effort(
        sample_rows=1_000_000,
        rows_to_cross_validate=10_000,
        augmentations=(LIGHT_JITTER, FINE_JITTER, HEAVY_JITTER),
        trees=2,
        price_ratio=1.6,
        patience=6.0,
        margin=2.0,
        brevity=0.0,
        row_share=0.0,
        regression_size=5_000,
    ),
}
