"""Where the grammars and templates are, and where their compiled forms are kept between runs."""

import os
from functools import cache

from rulegen.version import VERSION


def shipped_folder(name: str) -> str:
    """A wheel has `grammars` and `templates` inside the package; a clone has them beside it."""
    package = os.path.dirname(os.path.dirname(__file__))
    installed = os.path.join(package, name)
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(package), name)


@cache
def cache_folder() -> str | None:
    """A folder that only this user can write to, or None, in which case nothing is cached.

    What is kept there is loaded as code, so a folder that others could write to is never used.
    """
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    folder = os.path.join(home, f"rulegen-{VERSION}")
    if not os.path.isabs(folder):
        return None
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        found = os.lstat(folder)
    except OSError:
        return None
    is_private = os.name == "nt" or (found.st_uid == os.getuid() and not found.st_mode & 0o022)
    return folder if is_private and os.access(folder, os.W_OK) else None
