"""Options of the tree learner, and the presets that set them as the classic methods do."""

from dataclasses import replace
from typing import Any, Literal, Self

from rulegen.errors import OptionError
from rulegen.limits import MAX_TERMS
from rulegen.options.base import Options, option
lazy from rulegen.model import Task

LINEAR_LEAF_ROWS = 20
REGRESSION_LEAF_ROWS = 5
_ROWS_PER_LEAF_ROW = 50

_DEFAULTS: dict[str, Any] = {
    "criterion": "entropy",
    "category_tests": "subsets",
    "missing_method": "learned",
    "thresholds": "short",
    "tree_pruning": "none",
    "min_leaf_rows": 1,
    "cut_penalty": 0.25,
    "set_penalty": 0.6,
    "wide_cuts": False,
}
_CLASSIC = {"thresholds": "halfway", "cut_penalty": 0.0, "set_penalty": 0.0}
PRESETS: dict[str, dict[str, Any]] = {
    "id3": _CLASSIC | {"category_tests": "multiway", "missing_method": "common"},
    "c4.5": _CLASSIC
    | {
        "criterion": "gain_ratio",
        "category_tests": "multiway",
        "missing_method": "fractional",
        "tree_pruning": "raising",
        "min_leaf_rows": 2,
        "cut_penalty": 1.0,
        "wide_cuts": True,
    },
    "cart": _CLASSIC | {"criterion": "gini", "tree_pruning": "cost_complexity"},
}


class TreeOptions(Options):
    """How a tree is grown and pruned. An option left as None takes the preset's value."""

    preset: Literal["id3", "c4.5", "cart"] | None = option(
        None, "Set the tree options as a classic method does; any that you give wins."
    )
    criterion: Literal["entropy", "gain_ratio", "gini", "squared_error"] | None = option(
        None, "What a test should improve. By default entropy, or squared_error for numbers."
    )
    category_tests: Literal["subsets", "multiway"] | None = option(
        None, "Split categories into two subsets (the default), or give each a branch."
    )
    taxonomy: Any = option(
        None, "A YAML file of groups of categories, the only sets to test.", metavar="FILE"
    )
    multivariate: bool = option(False, "Also try weighted sums of number columns as tests.")
    leaves: Literal["constant", "linear"] = option(
        "constant", "What the leaves of a regression tree hold."
    )
    max_terms: int | None = option(
        None,
        "The most terms in a weighted sum (4) or a linear leaf (8).",
        metavar="N",
        least=1,
        most=MAX_TERMS,
    )
    missing_method: Literal["learned", "common", "fractional"] | None = option(
        None,
        "Send a gap to a learned side (the default), with the most common value, or down every "
        "branch in fractions.",
    )
    thresholds: Literal["short", "halfway"] | None = option(
        None, "Cut at the shortest decimal near the middle of a gap (the default), or halfway."
    )
    cost_formula: Literal["nunez", "tan"] | None = option(
        None, "How a column's cost discounts its gain. By default nunez."
    )
    cost_weight: float | None = option(
        None, "The exponent of the cost in Nunez's formula (1).", metavar="W", least=0, most=1
    )
    max_depth: int | None = option(None, "The most tests on a path.", metavar="N", least=0)
    max_leaves: int | None = option(
        None,
        "The most leaves (10,000 without a preset); the best splits are made first.",
        metavar="N",
        least=1,
    )
    min_leaf_rows: int | None = option(
        None, "The fewest rows in at least two branches of a test.", metavar="N", least=1
    )
    min_split_rows: int = option(2, "The fewest rows in a node to split.", metavar="N", least=2)
    min_split_share: float = option(
        0.0, "The same, as a share of all rows.", metavar="SHARE", least=0, most=1
    )
    min_impurity: float = option(
        0.0, "Leave a node whose impurity is no more than this.", metavar="X", least=0
    )
    min_gain: float = option(0.0, "The least gain worth a test.", metavar="X", least=0)
    cut_penalty: float | None = option(
        None,
        "Charge a threshold this share of the bits that name it (0.25).",
        metavar="X",
        least=0,
    )
    set_penalty: float | None = option(
        None, "Charge a test on categories this many bits a value (0.6).", metavar="X", least=0
    )
    wide_cuts: bool | None = option(
        None, "In a large node, keep up to 25 rows on each side of a threshold, as C4.5 does."
    )
    max_bins: int | None = option(
        None,
        "Search a number column in this many bins, then place the cut on raw values.",
        metavar="N",
        least=2,
        most=65_534,
    )
    tree_pruning: (
        Literal["none", "reduced_error", "pessimistic", "raising", "cost_complexity"] | None
    ) = option(None, "How to prune the tree; raising is pessimistic with subtree raising.")
    confidence: float = option(
        0.25, "Of pessimistic estimates; less prunes more.", metavar="X", least=1e-6, most=0.5
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cost_weight is not None and self.cost_formula == "tan":
            raise OptionError("cost_weight belongs to the nunez formula; tan has no weight")
        if self.max_terms is not None and not (self.multivariate or self.leaves == "linear"):
            raise OptionError("max_terms needs multivariate tests or linear leaves")
        if self.multivariate and self.max_terms == 1:
            raise OptionError("a multivariate test needs max_terms of at least 2")

    @property
    def needs_validation(self) -> bool:
        """Whether pruning needs rows that the tree was not grown on."""
        return bool(self._choices()["tree_pruning"] == "reduced_error")

    @property
    def needs_folds(self) -> bool:
        """Whether pruning needs the folds of a cross-validation, or else validation rows."""
        return bool(self._choices()["tree_pruning"] == "cost_complexity")

    def refuse_idle_confidence(self) -> None:
        """For callers that make no pessimistic estimate of their own."""
        is_used = self._choices()["tree_pruning"] in ("pessimistic", "raising")
        if "confidence" in self.changed() and not is_used:
            raise OptionError("confidence needs pessimistic pruning, or raising")

    def settled(self, task: Task, n_rows: int = 0) -> Self:
        """These options with the preset applied. Refuses what does not suit the task.

        >>> TreeOptions(preset="cart").settled(Task.REGRESSION).criterion
        'squared_error'
        """
        choices = self._choices()
        if task is Task.CLASSIFICATION:
            if self.criterion == "squared_error":
                raise OptionError("criterion squared_error needs a numeric target, not classes")
            if self.leaves == "linear":
                raise OptionError("linear leaves need a numeric target, not classes")
            return replace(self, **choices)
        if self.criterion not in (None, "squared_error"):
            raise OptionError(f"criterion {self.criterion} needs classes; {_IF_CLASSES}")
        if self.criterion is None and self.preset in ("id3", "c4.5"):
            raise OptionError(f"preset {self.preset} needs classes; use cart, or {_IF_CLASSES}")
        if self.min_leaf_rows is None and self.leaves == "linear":
            choices["min_leaf_rows"] = LINEAR_LEAF_ROWS
        elif self.min_leaf_rows is None and self.preset is None:
            # Noise makes every node impure, so nothing else would stop at more than one row.
            choices["min_leaf_rows"] = min(n_rows // _ROWS_PER_LEAF_ROW + 1, REGRESSION_LEAF_ROWS)
        choices.update(criterion="squared_error", wide_cuts=False)
        return replace(self, **choices)

    def _choices(self) -> dict[str, Any]:
        usual = _DEFAULTS | PRESETS.get(self.preset or "", {})
        given = {name: getattr(self, name) for name in usual}
        return usual | {name: value for name, value in given.items() if value is not None}


_IF_CLASSES = "set task to classification if the target's numbers are labels"
