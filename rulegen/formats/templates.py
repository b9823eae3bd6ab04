"""The Jinja set-up behind all emitted text."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jinja2 import (
    Environment,
    FileSystemBytecodeCache,
    FileSystemLoader,
    StrictUndefined,
    select_autoescape,
)
from jinja2.bccache import Bucket

from rulegen.formats.folders import cache_folder, shipped_folder


class _BytecodeCache(FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # A full disk costs time, not the result.
            super().dump_bytecode(bucket)


def environment(**filters: Callable[..., Any]) -> Environment:
    """An environment over the templates folder, with a back end's own filters.

    Templates named *.html.j2 or *.svg.j2 escape what they print.

    >>> environment(shout=str.upper).from_string("{{ word | shout }}").render(word="else")
    'ELSE'
    """
    folder = cache_folder()
    made = Environment(
        loader=FileSystemLoader(shipped_folder("templates")),
        bytecode_cache=_BytecodeCache(folder) if folder else None,
        undefined=StrictUndefined,
        autoescape=select_autoescape(["html.j2", "svg.j2"], default_for_string=False),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    made.filters.update(filters)
    return made
