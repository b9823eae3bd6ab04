"""Tables that are read more than once."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rulegen.data.files import open_source, rereadable
from rulegen.data.source import name_key
from rulegen.data.table import Examples, Table
from rulegen.model import RuleBase
from rulegen.options.reading import FileOptions


@contextmanager
def repeatable(data: Any) -> Iterator[Any]:
    """The source itself or, for a pipe, a copy that lasts as long as the block."""
    is_path = isinstance(data, str | os.PathLike)
    with ExitStack() as stack:
        may_be_pipe = is_path and (
            data == "-" or (os.path.exists(data) and not os.path.isdir(data))
        )
        yield rereadable(os.fspath(data), stack) if may_be_pipe else data


def column_keys(data: Any, rule_bases: Sequence[RuleBase], reading: FileOptions) -> set[str]:
    """The `name_key` of each of a table's columns."""
    if isinstance(data, Examples):
        return set(map(name_key, [*data.table.columns, *data.extras, data.target.name]))
    if isinstance(data, Table):
        return set(map(name_key, data.columns))
    expected = [declared.name for each in rule_bases for declared in each.inputs]
    with open_source(data, expected, reading) as source:
        return set(map(name_key, source.names))
