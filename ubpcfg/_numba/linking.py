"""The compiler pipelines, which optimise each function once, and the dispatcher of inner functions."""

import gc
from types import SimpleNamespace
from typing import Any, NoReturn

import numba
from llvmlite import binding as llvm
from numba.core import codegen, compiler, typed_passes, untyped_passes
from numba.core.registry import CPUDispatcher

from ubpcfg._numba.indexing import UnsignedIndices

_WRAPPER_PREFIX = "_ZN7cpython"  # of the function that unboxes an entry point's arguments

# These passes serve `with`, closures, `literally`, `literal_unroll` and array expressions.
_UNUSED_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.NopythonRewrites,
)

# Numba compares compiler flags at every look-up of an overload. This gives the same result without a call per flag.
_DEFAULT_FLAGS = compiler.Flags().values()
compiler.Flags.values = lambda flags: _DEFAULT_FLAGS | flags._values


class _Library(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """Skip Numba's passes over each new function, which those over the linked module repeat."""
        module.data_layout = self._codegen._data_layout


class _InnerLibrary(_Library):
    """Only holds a function's LLVM IR. Numba would link, optimise and generate code at every level of calls."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # only code that calls Python reads that

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """Return the function with all its direct and indirect callees."""
        libraries = [self]
        for library in libraries:
            if isinstance(library, _InnerLibrary):
                libraries += [each for each in dict.fromkeys(library._linking_libraries) if each not in libraries]
        module = llvm.parse_assembly(str(self._codegen._create_empty_module(self.name)))
        # The linker drops a `linkonce_odr` function without a caller, so Numba's own libraries come last.
        for library in sorted(libraries, key=lambda each: not isinstance(each, _InnerLibrary)):
            is_inner = isinstance(library, _InnerLibrary)
            module.link_in(library._final_module if is_inner else library._get_module_for_linking(), preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        return module


class _EntryLibrary(_Library):
    """Optimises a function that Python calls together with its callees, in one run of LLVM's pipeline."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_WRAPPER_PREFIX):  # it is long, and runs once a call
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


class EntryCompiler(compiler.Compiler):
    """Compiles a function that Python calls."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _EntryLibrary(self.state.targetctx.codegen(), "entry")
        self.state.library.enable_object_caching()

    def compile_extra(self, function: Any) -> Any:
        """Pause the garbage collector, which would take a tenth of the time and free little."""
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class LinkOnlyCompiler(compiler.Compiler):
    """Leaves optimisation and code generation to the outermost caller, which links its own copy of the function."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _InnerLibrary(self.state.targetctx.codegen(), "inner")

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [entry for entry in passes.passes if entry[0] not in _UNUSED_PASSES]
        passes.add_pass_after(UnsignedIndices, typed_passes.NoPythonSupportedFeatureValidation)
        passes.finalize()
        return [passes]


class InnerDispatcher(CPUDispatcher):
    """A function without an entry point for Python, where Numba's own dispatcher would call a null pointer."""

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        name = self.py_func.__name__
        raise TypeError(
            f"{name} is an inner function, which only compiled code can call; "
            f"call {name}.py_func, or set NUMBA_DISABLE_JIT=1"
        )

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        return super().get_call_template(tuple(map(_widen_type, arguments)), keywords)


def _widen_type(argument: Any) -> Any:
    """Numba would compile a function again for each literal and each integer width that it is called with."""
    argument = numba.types.unliteral(argument)
    is_signed_integer = isinstance(argument, numba.types.Integer) and argument.signed
    return numba.int64 if is_signed_integer else argument
