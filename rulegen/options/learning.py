"""Options that say what to learn, from which rows, and within what budget."""

from collections.abc import Mapping
from typing import Any, Literal

from rulegen.errors import OptionError
from rulegen.options.base import Options, option

OPERATING_POINT = ("max_rate", "min_precision")


class TrainingOptions(Options):
    """The roles of columns and rows. Whatever learns from a table takes these."""

    task: Literal["classification", "regression"] | None = option(
        None, "Overrides the guess from the target's values."
    )
    ignore: tuple[str, ...] = option((), "A column that no rule may use.", metavar="COLUMN")
    weights: Any = option(None, "The column of row weights.", metavar="COLUMN")
    input_costs: Mapping[str, float] = option(
        {},
        "What it costs to know a column; cheap ones are preferred.",
        metavar="COLUMN=COST",
        least=0,
    )
    validation: Any = option(None, "A table of your own to validate on.", metavar="FILE")
    validation_share: float | None = option(
        None, "Validate on this share of the rows.", metavar="SHARE", least=0.01, most=0.9
    )
    folds: int | None = option(
        None, "Cross-validate with this many folds.", metavar="N", least=2, most=100
    )
    group: str | None = option(
        None, "Rows alike in this column are never on both sides of validation.", metavar="COLUMN"
    )
    time: str | None = option(
        None, "Validate on the rows that are latest in this column.", metavar="COLUMN"
    )
    seed: int = option(0, "Seeds every random choice.", metavar="N", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        ways = ["validation", "validation_share", "folds"]
        given = [name for name in ways if getattr(self, name) is not None]
        if self.validation is not None:
            given += [name for name in ("group", "time") if getattr(self, name)]
        if len(given) > 1:
            raise OptionError(
                f"{given[0]} and {given[1]} both choose the validation rows; give one"
            )

    @property
    def extra_columns(self) -> list[str]:
        """The columns that only divide the rows, and are no inputs."""
        return [name for name in (self.group, self.time) if name]


class LearnOptions(TrainingOptions):
    """What the rules are for, how they are pruned, and how long they may be."""

    style: Literal["list", "points"] = option(
        "list", "With points, learn a scorecard: rules whose points add up."
    )
    pruner: Literal["list", "classic", "pessimistic", "none"] | None = option(
        None,
        "How rules are pruned: each in its place in the list (the default), each alone by "
        "validation accuracy or by a pessimistic estimate, or not at all (a preset's default).",
    )
    prefer: Literal["brevity", "accuracy"] = option(
        "brevity", "With accuracy, search longer and keep every condition that helps."
    )
    objective: Literal["accuracy", "risk"] = option(
        "accuracy", "With risk, learn tiers of probability, highest first."
    )
    positive: str | None = option(
        None, "The class whose chance is the risk. By default, the rarest.", metavar="CLASS"
    )
    let: Mapping[str, str] = option(
        {},
        'A named value to offer to the learner, as in "dti = debt / income".',
        metavar="NAME=EXPRESSION",
    )
    monotone: Mapping[str, Literal["up", "down"]] = option(
        {},
        "As the column rises, the positive class's chance, or a numeric target, never goes the "
        "other way.",
        metavar="COLUMN=up|down",
    )
    missing_rank: Mapping[str, Literal["highest", "lowest", "free"]] = option(
        {},
        "Where a monotone column's missing values rank. By default their risk is the highest; "
        "in a regression they are free.",
        metavar="COLUMN=highest|lowest|free",
    )
    step: Mapping[str, float] = option(
        {}, "A column's thresholds are multiples of this.", metavar="COLUMN=STEP", least=0
    )
    actions: Mapping[str, float] = option(
        {},
        "The outcomes, each given from this chance of the positive class upwards.",
        metavar="ACTION=CHANCE",
        least=0,
        most=1,
    )
    max_rate: float | None = option(
        None, "Flag at most this share of the rows as positive.", metavar="SHARE", least=0, most=1
    )
    min_precision: float | None = option(
        None,
        "At least this share of the rows flagged must be positive.",
        metavar="SHARE",
        least=0,
        most=1,
    )
    linear: bool = option(False, "In a regression, give each rule a sparse linear formula.")
    class_weights: Mapping[str, float] = option(
        {}, "How much a row of a class counts.", metavar="CLASS=WEIGHT", least=0
    )
    balanced: bool = option(False, "Weight the classes so that each counts the same in all.")
    cost_matrix: Mapping[str, Mapping[str, float]] = option(
        {}, "What a mistake costs, if not 1.", metavar="ACTUAL:PREDICTED=COST", least=0
    )
    max_rules: int | None = option(None, "The most rules, not counting ELSE.", metavar="N", least=0)
    max_conditions: int | None = option(
        None, "The most conditions in a rule; a two-sided range is two.", metavar="N", least=1
    )
    max_size: int | None = option(None, "The most conditions in all.", metavar="N", least=0)
    min_rows: int = option(1, "The fewest rows that a rule may decide.", metavar="N", least=1)
    size: int | None = option(
        None,
        "Take the point of the trade-off with this many conditions, or the nearest below.",
        metavar="N",
        least=0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 in self.step.values():
            raise OptionError("a step must be above 0")
        chances = sorted(self.actions.values())
        if chances and (len(chances) < 2 or chances[0] or len(set(chances)) < len(chances)):
            raise OptionError(
                "actions takes two or more, each at a chance of its own and one of them at 0, "
                "such as decline=0.3,refer=0.1,approve=0"
            )
        if not all(map(str.strip, self.actions)):
            raise OptionError("each of the actions needs a name")
        deciding = [name for name in (*OPERATING_POINT, "actions") if name in self.changed()]
        costs: list[str] = [
            n for n in ("balanced", "class_weights", "cost_matrix") if n in self.changed()
        ]
        if self.has_operating_point and self.actions:
            costs.append("actions")
        if deciding and costs:
            raise OptionError(f"{deciding[0]} and {costs[0]} both set the cut-off; give one")

    @property
    def has_operating_point(self) -> bool:
        return self.max_rate is not None or self.min_precision is not None
