"""Options of the HTML report."""

from dataclasses import dataclass

from rulegen.options.base import option
from rulegen.options.reading import FileOptions
from rulegen.options.scoring import TargetOptions


@dataclass(frozen=True, kw_only=True)
class ReportOptions(FileOptions, TargetOptions):
    """What the page shows, and how its table is read."""

    title: str | None = option(None, "The heading of the page.", metavar="TEXT")
    examples: int = option(
        0, "Show this many rows of DATA under each rule.", metavar="N", least=0, most=100
    )
