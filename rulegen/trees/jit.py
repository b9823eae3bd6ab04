"""The one way that rulegen compiles a function."""

import hashlib
import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import njit, types
from numba.core import event
from numpy.typing import DTypeLike, NDArray

from rulegen.trees.by_reference import pass_by_reference
from rulegen.trees.jit_pipeline import HelperCompiler, KernelCompiler

log = logging.getLogger("rulegen")

_SHARED = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at the first call, without the GIL, and keep the machine code on disk.

    It may create no array: without reference counts it compiles sooner. A parameter annotated as
    a NamedTuple is passed by reference, so it can be read only by the names of its fields.
    """
    for kind in function.__annotations__.values():
        if hasattr(kind, "_fields"):
            pass_by_reference(kind)
    dispatcher = njit(pipeline_class=KernelCompiler, **_SHARED)(function)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        dispatcher.enable_caching()
        # Numba would watch only the kernel's own file, and miss a change to a helper or a constant.
        folders = Path(function.__code__.co_filename).parent, Path(__file__).parent
        dispatcher._cache._cache_file._source_stamp = tuple(map(_source_digest, folders))
    return cast(Function, dispatcher)


def is_yet_to_be_cached(kernel: Any) -> bool:
    """Whether a kernel has a folder to be kept in, and no current machine code there."""
    return bool(kernel.stats.cache_path) and not kernel._cache._cache_file._load_index()


@cache
def _source_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A lean kernel that only other kernels call. Python must never call it."""
    dispatcher = njit(no_cpython_wrapper=True, pipeline_class=HelperCompiler, **_SHARED)(function)
    compile_for = dispatcher.compile
    # Numba would compile once more for each constant that a caller passes.
    dispatcher.compile = lambda arguments: compile_for(tuple(map(types.unliteral, arguments)))
    return cast(Function, dispatcher)


def read_only(array: Any, dtype: DTypeLike) -> NDArray[Any]:
    """The array in one fixed form: numba compiles again for each layout and writability."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


@cache
def _announce() -> None:
    # Where nobody has set up logging only a warning shows, and a person may be waiting there.
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    level = logging.WARNING if is_watched and not log.hasHandlers() else logging.INFO
    log.log(level, "Compiling the learner, which takes some seconds; later runs reuse the result.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("rulegen."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Numba requires this method."""


event.register("numba:compile", _Announcer())
