"""Numba's compiler, less the work that kernels do not need. This overrides its internals."""

from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# Kernels have no closures, `with` blocks or array expressions, which these passes look for.
_IDLE_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "nopython_rewrites",
    "LiteralPropagation",
}


class _KernelCode(JITCodeLibrary):  # type: ignore[misc]
    """Code that is optimised once, where numba would do it three times over."""

    def _optimize_functions(self, module: Any) -> None:
        """Only tidy each function, so that there is less to link."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _optimize_final_module(self) -> None:
        builder = self._pass_builder()
        builder.getModulePassManager().run(self._final_module, builder)

    def _pass_builder(self) -> Any:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        # Unrolled loops take twice as long to make native, and these run no faster for it.
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.loop_vectorization = True
        return llvm.create_pass_builder(self._codegen._tm, tuning)


class _HelperCode(_KernelCode):
    """Code that is optimised and made native only inside the kernels that link it.

    Numba would do both at every level of nested calls.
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


class _Typing:
    """Numba's typing context, with a memory: it would try every overload of `+` at each use."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(function, arguments, keywords)
        return _signature(self._context, function, tuple(arguments))


@cache
def _signature(context: Any, function: Any, arguments: tuple[Any, ...]) -> Any:
    return context.resolve_function_type(function, arguments, {})


class KernelCompiler(Compiler):  # type: ignore[misc]
    code = _KernelCode

    def __init__(self, typing: Any, target: Any, _library: None, *rest: Any) -> None:
        library = self.code(target.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(_Typing(typing), target, library, *rest)

    def define_pipelines(self) -> list[Any]:
        [pipeline] = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _IDLE_PASSES]
        pipeline.finalize()
        return [pipeline]


class HelperCompiler(KernelCompiler):
    code = _HelperCode
