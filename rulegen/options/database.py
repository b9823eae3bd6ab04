"""Options for tables that are in a database, and for `verify`."""

from collections.abc import Mapping

from rulegen.errors import OptionError
from rulegen.options.base import Options, option


class DatabaseOptions(Options):
    """Which rows of a database to read. Its URL may hold a password, so it is no option."""

    table: str | None = option(
        None, "The table or view to read, when DATA is a database.", metavar="[SCHEMA.]NAME"
    )
    query: str | None = option(None, "A SELECT to read in place of a table.", metavar="SQL")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table is not None and self.query is not None:
            raise OptionError("table and query both choose the rows; give one")

    @property
    def names_rows(self) -> bool:
        return self.table is not None or self.query is not None


class SampleOptions(DatabaseOptions):
    """The same, and how much of a large table `learn` fetches."""

    sample_rows: int | None = option(
        None,
        "Sample a larger database table down to about this many rows (500,000 unless it is wide).",
        metavar="N",
        least=100,
    )


class VerifyOptions(DatabaseOptions):
    """What `verify` reads, and how it shows the rows that differ."""

    columns: Mapping[str, str] = option(
        {}, "The database column that holds an input of another name.", metavar="INPUT=COLUMN"
    )
    keep: tuple[str, ...] = option(
        (), "A column to show with each row that differs, such as its key.", metavar="COLUMN"
    )
    show: int = option(10, "The most differing rows to show from each run.", metavar="N", least=0)
