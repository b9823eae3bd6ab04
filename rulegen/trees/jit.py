"""The one way that rulegen compiles a function."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import llvmlite.binding as llvm
import numpy as np
from numba import njit, types
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numpy.typing import DTypeLike, NDArray

_SHARED = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile at the first call, without the GIL, and keep the machine code on disk.

    It may create no array: without reference counts it compiles sooner.
    """
    try:
        dispatcher = njit(cache=True, **_SHARED)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return cast(Function, njit(**_SHARED)(function))
    # Numba would watch only the kernel's own file, and miss a change to a helper or a constant.
    folders = Path(function.__code__.co_filename).parent, Path(__file__).parent
    dispatcher._cache._cache_file._source_stamp = tuple(map(_source_digest, folders))
    return cast(Function, dispatcher)


@cache
def _source_digest(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*.py"))))).digest()


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """A lean kernel that only other kernels call. Python must never call it."""
    dispatcher = njit(no_cpython_wrapper=True, pipeline_class=_HelperCompiler, **_SHARED)(function)
    compile_for = dispatcher.compile
    # Numba would compile once more for each constant that a caller passes.
    dispatcher.compile = lambda arguments: compile_for(tuple(map(types.unliteral, arguments)))
    return cast(Function, dispatcher)


def read_only(array: Any, dtype: DTypeLike) -> NDArray[Any]:
    """The array in one fixed form: numba compiles again for each layout and writability."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


class _HelperCode(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised and made native only inside the kernels that link it.

    Numba would do both at every level of nested calls, which takes a third of the first run.
    """

    def _optimize_final_module(self) -> None:
        """Left to the kernel."""

    def _finalize_final_module(self) -> None:
        whole: Any = self._final_module  # type: ignore[has-type]
        # Numba needs an address for the function's environment, and for nothing else.
        shared = (each for each in whole.global_variables if each.linkage == llvm.Linkage.common)
        self._final_module = llvm.parse_assembly("\n".join(map(str, shared)))
        super()._finalize_final_module()
        self._final_module = whole


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        super().__init__(typing, target, _HelperCode(target.codegen(), "helper"), *rest)


@cache
def _announce() -> None:
    logging.getLogger("rulegen").info("Compiling the learner; later runs reuse the result.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("rulegen."):
            _announce()

    def on_end(self, ended: Any) -> None:
        """Numba requires this method."""


event.register("numba:compile", _Announcer())
