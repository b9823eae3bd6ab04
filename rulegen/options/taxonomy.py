"""A user's own groups of a column's categories."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from rulegen.errors import OptionError
from rulegen.limits import MAX_NESTING
lazy from rulegen.options.yaml_files import read_yaml

Groups = dict[str, tuple[str, ...]]
"""Each group's name, and every category at any depth beneath it."""


def read_taxonomy(source: Any) -> dict[str, Groups]:
    """Each column's groups, from a YAML file or from the mapping that such a file holds.

    >>> read_taxonomy({"shape": {"solid": ["ball", {"polyhedron": ["brick", "cube"]}]}})
    {'shape': {'solid': ('ball', 'brick', 'cube'), 'polyhedron': ('brick', 'cube')}}
    """
    if isinstance(source, str | os.PathLike):
        source = read_yaml(source)
    if not isinstance(source, Mapping) or not source:
        raise OptionError("a taxonomy maps columns to groups, as in `shape: {solid: [ball, cube]}`")
    return {str(column): _groups(str(column), content) for column, content in source.items()}


def _groups(column: str, content: Any) -> Groups:
    members: dict[str, list[str]] = {}
    placed: set[str] = set()
    for value, ancestors in _values(column, content):
        if value in placed:
            raise OptionError(f"the taxonomy of {column!r} lists {value!r} twice")
        placed.add(value)
        for group in ancestors:
            members.setdefault(group, []).append(value)
    if not members:
        raise OptionError(f"the taxonomy of {column!r} has no group; write `name: [value, ...]`")
    return {group: tuple(values) for group, values in members.items()}


def _values(column: str, content: Any) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each category, with the groups above it. A name with nothing under it is a category."""
    named: set[str] = set()
    pending: list[tuple[Any, tuple[str, ...], int]] = [(content, (), 0)]
    while pending:
        item, above, depth = pending.pop()
        if depth > MAX_NESTING:
            raise OptionError(f"the taxonomy of {column!r} nests deeper than {MAX_NESTING}")
        if isinstance(item, Mapping):
            for name, inner in reversed(list(item.items())):
                if inner and str(name) in named:
                    raise OptionError(f"the taxonomy of {column!r} has two groups named {name!r}")
                named.add(str(name) if inner else "")
                pending.append((inner or name, (*above, str(name)) if inner else above, depth + 1))
        elif isinstance(item, list | tuple):
            pending += [(inner, above, depth + 1) for inner in reversed(item)]
        else:
            yield str(item), above
