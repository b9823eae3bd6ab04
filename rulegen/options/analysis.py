"""Options of the commands that analyse, report on and refit rules."""

from rulegen.options.base import option
from rulegen.options.data import FileOptions
from rulegen.options.scoring import EvaluateOptions, TargetOptions


class CheckOptions(FileOptions, TargetOptions):
    """What `check` asks of the rows."""

    min_rows: int | None = option(
        None, "With data, the fewest rows a rule may take: 5, or 1% if less.", metavar="N", least=0
    )


class DiffOptions(FileOptions, TargetOptions):
    """What `diff` shows."""

    examples: int = option(5, "The most example rows to show.", metavar="N", least=1)


class ExplainOptions(FileOptions):
    """Which row `explain` takes, and what its smallest change may be."""

    row: int | None = option(
        None, "Explain this row of the table in full; the first is 1.", metavar="N", least=1
    )
    towards: str | None = option(
        None, "The outcome that the smallest change should give.", metavar="OUTCOME"
    )
    fixed: tuple[str, ...] = option(
        (), "An input that the smallest change must leave alone.", metavar="INPUT"
    )


class RefitOptions(TargetOptions):
    """What `refit` changes besides the counts."""

    prune: bool = option(False, "Drop the unpinned rules and conditions that do not help.")
    extend: bool = option(False, "Keep only the pinned rules, and learn new ones after them.")
    unknown_to: str | None = option(
        None, "Send rows with a missing or unknown input to this outcome first.", metavar="OUTCOME"
    )
    unknown_in: tuple[str, ...] = option(
        (), "An input that --unknown-to applies to (all unless given).", metavar="INPUT"
    )


class ReportOptions(FileOptions, EvaluateOptions):
    """What the page shows, and how its table is read."""

    title: str | None = option(None, "The heading of the page.", metavar="TEXT")
    examples: int = option(
        0, "Show this many rows of DATA under each rule.", metavar="N", least=0, most=100
    )
