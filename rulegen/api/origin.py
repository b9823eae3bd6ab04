"""What a rule file records of the run that made it."""

import os
from dataclasses import replace
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulegen.data.parallel import map_threads
from rulegen.data.table import Examples
from rulegen.formats.hand_edits import declarations_hash
from rulegen.json_values import json_values
from rulegen.model import Origin, RuleBase
from rulegen.options.base import Options
from rulegen.options.learning import LearnOptions
from rulegen.version import VERSION

_BLOCK_ROWS = 65_536
_DIGITS = 16


def recorded(options: LearnOptions) -> LearnOptions:
    """A rule file is passed around, so it holds neither rows nor the folders of its maker."""
    weights, validation = options.weights, options.validation
    if isinstance(validation, str | os.PathLike):
        validation = os.path.basename(validation)
    elif validation is not None:
        validation = "(a table)"
    named = weights if weights is None or isinstance(weights, str) else "(an array)"
    return replace(options, weights=named, validation=validation)


def origin(rules: RuleBase, examples: Examples, *groups: Options) -> Origin:
    """What a file records of the run. A table or an array given as an option is only noted."""
    changed = {name: value for group in groups for name, value in group.changed().items()}
    return Origin(VERSION, json_values(changed), data_hash(examples), declarations_hash(rules))


def data_hash(examples: Examples) -> str:
    """The same for the same inputs, target and weights, whatever the format or column order."""
    target = examples.target
    parts: list[tuple[object, NDArray[Any]]] = [
        ((name, str(column.kind), column.categories), column.values)
        for name, column in sorted(examples.table.columns.items())
    ]
    parts.append(((target.name, str(target.task), target.classes), target.values))
    if examples.weights is not None:
        parts.append(("weights", examples.weights))
    return sha256(b"".join(map_threads(_digest, parts, examples.n_rows))).hexdigest()[:_DIGITS]


def _digest(part: tuple[object, NDArray[Any]]) -> bytes:
    description, values = part
    digest = sha256(ascii(description).encode())
    for start in range(0, len(values), _BLOCK_ROWS):
        block = values[start : start + _BLOCK_ROWS]
        if block.dtype.kind == "f":  # Zero and NaN each have more than one pattern of bits.
            block = block + 0.0
            block[np.isnan(block)] = np.nan
        digest.update(np.ascontiguousarray(block, block.dtype.newbyteorder("<")).data)
    return digest.digest()
