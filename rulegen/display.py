"""How a rule base shows itself as "text" and as "html".

Python and notebooks ask the object, which knows no format, so the package's root fills this in.
"""

from collections.abc import Callable

DISPLAYS: dict[str, Callable[..., str]] = {}
