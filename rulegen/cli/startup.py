"""What makes the command start and end sooner. The library leaves its host's process alone."""

import atexit
import gc
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

# No command uses these, but Arrow imports pandas to make any array or scalar, and numba SciPy. That
# adds up to half to a small job, and neither a lazy import nor None in sys.modules stops it.
_UNUSED = ("pandas", "scipy")
# These import far more than one command needs, and nothing for a side effect.
_MADE_LAZY = ("click", "jinja2", "lark", "logging")
_OBJECTS_PER_COLLECTION = 100_000


class _EveryModule:
    def __contains__(self, name: str) -> bool:
        return True


class _LazyImportsLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__lazy_modules__"] = _EveryModule()
        super().exec_module(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, *_: Any) -> ModuleSpec | None:
        if name in _UNUSED:
            raise ModuleNotFoundError(f"the rulegen command does not load {name}", name=name)
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in _MADE_LAZY else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _LazyImportsLoader(name, spec.loader.path)
        return spec


def streamline() -> None:
    """Skip needless imports, and most searches for garbage, of which a command makes little."""
    sys.meta_path.insert(0, _Finder())
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
