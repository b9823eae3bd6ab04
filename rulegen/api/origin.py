"""What a rule file records of the run that made it."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rulegen.data.hashing import data_hash
from rulegen.data.table import Examples
from rulegen.model import Origin
from rulegen.options.base import Options
from rulegen.options.learning import LearnOptions
from rulegen.version import VERSION


def recorded(options: LearnOptions) -> LearnOptions:
    """A rule file is passed around, so it holds neither rows nor the folders of its maker."""
    weights, validation = options.weights, options.validation
    if isinstance(validation, str | os.PathLike):
        validation = os.path.basename(validation)
    elif validation is not None:
        validation = "(a table)"
    named = weights if weights is None or isinstance(weights, str) else "(an array)"
    return replace(options, weights=named, validation=validation)


def origin(examples: Examples, *groups: Options) -> Origin:
    """What a file records of the run. A table or an array given as an option is only noted."""
    changed = {name: value for group in groups for name, value in group.changed().items()}
    return Origin(
        VERSION, {name: _plain(value) for name, value in changed.items()}, data_hash(examples)
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)
