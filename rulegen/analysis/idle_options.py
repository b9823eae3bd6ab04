"""Options that have no effect on a command whose table is optional, and was not given."""

from collections.abc import Collection

from rulegen.errors import OptionError
from rulegen.options.base import Options


def refuse_table_options(settings: Options, but: Collection[str] = ()) -> None:
    """Refuse every option that was set, `but` those that do something without a table."""
    if name := min(settings.changed().keys() - but, default=None):
        raise OptionError(f"{name} needs a table, and none was given")
