"""Advice names Python's keywords, which the command line spells as flags."""

import re

from rulegen.options.learning import LearnOptions
from rulegen.options.reading import ReadOptions
from rulegen.options.trees import TreeOptions

_NAMES = "|".join([*LearnOptions.names(), *TreeOptions.names(), *ReadOptions.names()])
_KEYWORD = rf'(?<![^ (])({_NAMES})=(True|False|"\w+"|)(?![^ ,;)])'


def with_flags(advice: str) -> str:
    """The advice with each `keyword=` as its flag.

    >>> with_flags('use balanced=True, trim=False, cost_matrix= or objective="risk"')
    'use --balanced, --no-trim, --cost-matrix or --objective risk'
    """

    def flag(found: re.Match[str]) -> str:
        name, value = found[1].replace("_", "-"), found[2]
        if value.startswith('"'):
            return f"--{name} {value[1:-1]}"
        return f"--no-{name}" if value == "False" else f"--{name}"

    return re.sub(_KEYWORD, flag, advice)
