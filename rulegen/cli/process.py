"""What makes the command start and end sooner. The library leaves its host's process alone."""

import atexit
import gc
import sys
from typing import Any

# Arrow imports pandas, and numba SciPy, wherever they are installed. No command uses either, and
# together they would double the time of a small job. Neither is a dependency, so hiding them gives
# every install the behaviour of the plainest one. A lazy import would not help, since Arrow reads
# from pandas at once; nor would None in sys.modules, which its compiled code takes for the module.
_UNUSED = ("pandas", "scipy")
_OBJECTS_PER_COLLECTION = 100_000


class _AsIfNotInstalled:
    def find_spec(self, name: str, *_: Any) -> None:
        if name in _UNUSED:
            raise ModuleNotFoundError(f"the rulegen command does not load {name}", name=name)


def streamline() -> None:
    """Skip needless imports, and most searches for garbage, of which a command makes little."""
    sys.meta_path.insert(0, _AsIfNotInstalled())
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
