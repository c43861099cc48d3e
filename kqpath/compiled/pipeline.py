"""numba's private pipelines and options, less the work that the package does not need."""

import gc
from contextlib import ExitStack
from typing import Any

from numba.core import typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# For closures, inlining in Python and array expressions, none of which the jitted code has.
_IDLE_PASSES = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.InlineInlinables,
    typed_passes.NopythonRewrites,
)


class _SourceOnly(JITCodeLibrary):
    """A library that stays as LLVM's source, to be linked into its callers."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _ShortCompiler(Compiler):
    def define_pipelines(self) -> Any:
        (manager,) = super().define_pipelines()
        manager.passes = [each for each in manager.passes if each[0] not in _IDLE_PASSES]
        return [manager]


class _EntryCompiler(_ShortCompiler):
    """numba builds millions of objects that stay alive, so collecting garbage only costs time."""

    def compile_extra(self, function: Any) -> Any:
        with ExitStack() as stack:
            if gc.isenabled():
                stack.callback(gc.enable)
                gc.disable()
            return super().compile_extra(function)


class _StepCompiler(_ShortCompiler):
    """For functions that only jitted code calls.

    numba would optimise each one and turn it into machine code, and do both again inside every
    caller, at each level of calls. Left as LLVM's source, they get that once, in the entry.
    """

    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _SourceOnly(state.targetctx.codegen(), function.__qualname__)
        state.flags.no_compile = True
        result, key = super().compile_extra(function), [].clear
        # Callers look a function up by its entry point, which can be any unique built-in method.
        state.targetctx.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


# The atomic operations of reference counting would cost about as much as a small pivot.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
ENTRY_OPTIONS = _OPTIONS | {"pipeline_class": _EntryCompiler}
STEP_OPTIONS = _OPTIONS | {"pipeline_class": _StepCompiler, "no_cpython_wrapper": True}
