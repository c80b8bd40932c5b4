"""Numba's compiler, without the work that kernels don't need.

Numba optimises each function twice and makes machine code of it, and does so again within every
caller. Here a subroutine stays as plain LLVM code, and a kernel is optimised once, as a whole.
"""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, Flags, compile_extra
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class _KernelCode(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == binding.Linkage.linkonce_odr:  # A subroutine needs no own copy.
                function.linkage = "internal"
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_interleaving = True, False
        builder = binding.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _SubroutineCode(_KernelCode):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    """The `pipeline_class` of a kernel."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelCode(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # It would walk the compiler's many objects over and over.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


@cache
def register_subroutine(function: Callable[..., Any]) -> Any:
    """Let compiled code call `function`, with positional arguments. Gives its type."""

    @cache
    def compiled(args: tuple[Any, ...]) -> Any:
        flags, target = Flags(), cpu_target.target_context
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.error_model, flags.nrt = "numpy", False
        code = _SubroutineCode(target.codegen(), function.__qualname__)
        with ConfigStack().enter(flags.copy()):
            return compile_extra(
                target.typing_context, target, function, args, None, flags, {}, code
            )

    def signature(args: tuple[Any, ...]) -> Any:
        return compiled(tuple(map(types.unliteral, args))).signature

    def call(context: Any, builder: Any, called: Any, args: Any) -> Any:
        result = compiled(tuple(called.args))
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, called, args)

    lower_builtin(function, types.VarArg(types.Any))(call)
    return register_call(function, signature)


def register_call(function: Any, signature: Callable[[tuple[Any, ...]], Any]) -> Any:
    """Tell the compiler a call's signature from its arguments' types, or None if they don't fit."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            return None if keywords else signature(args)

    function_type = types.Function(Template)
    infer_global(function, function_type)
    return function_type
