"""Every use of numba's private parts. Check this file, by its tests, before allowing a newer numba."""

import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from numba.core import caching, codegen, compiler, config, runtime, serialize
from numba.core.cgutils import do_boundscheck, get_or_insert_function
from numba.core.types import unliteral

from tracker.kernels import cache

__all__ = [
    "LEFT_TO_THE_CALLER",
    "NO_C_ENTRY",
    "NO_REFERENCE_COUNTS",
    "SHARING_CALLEES",
    "do_boundscheck",
    "get_or_insert_function",
    "ignore_constants",
    "use_cache",
]

_Callees = dict[str, Any]  # machine code by its symbol, each after those that it calls
_LOADED_CALLEES: list[Any] = []  # numba drops the code of a library that nothing refers to


class _Library(codegen.JITCodeLibrary):
    """Calls other kernels where they are. Numba would copy each one in, and optimise and translate it again."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.callees: _Callees = {}

    def add_linking_library(self, library: Any) -> None:
        self.callees |= getattr(library, "callees", {})
        if not getattr(library, "is_shared", False):
            super().add_linking_library(library)

    def _verify_declare_only_symbols(self) -> None:
        pass

    def _optimize_functions(self, module: Any) -> None:
        """Numba would build its passes anew for each function, also for the many that are only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _PartLibrary(_Library):
    """Holds code only for its callers to copy. Numba would optimise and translate it, as each of them does."""

    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)  # nothing runs from here

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True


class _Compiler(compiler.Compiler):
    library_class = _Library

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = self.library_class(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()


class _PartCompiler(_Compiler):
    library_class = _PartLibrary


# Options of the compiler.
SHARING_CALLEES: dict[str, Any] = {"pipeline_class": _Compiler}
LEFT_TO_THE_CALLER = {"pipeline_class": _PartCompiler, "no_cpython_wrapper": True}
NO_REFERENCE_COUNTS = {"_nrt": False}
NO_C_ENTRY = {"no_cfunc_wrapper": True}


def use_cache(compiled: Any) -> None:
    """Keep a kernel's machine code in `tracker.kernels.cache`."""
    compiled._cache = _Cache(compiled.py_func)


def ignore_constants(compiled: Any) -> None:
    """Numba would compile a kernel again for each constant that another kernel passes to it."""
    template_for = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: template_for(tuple(map(unliteral, types)), keywords)


def _shared(compiled: Any, stored: Any, callees: _Callees) -> Any:
    """Let later kernels call this one where it is."""
    compiled.library.is_shared, compiled.library.callees = True, callees | {compiled.fndesc.mangled_name: stored[0]}
    return compiled


class _Cache(caching.NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        body = cache.load(self._function, self._variant(sig, target_context))
        if body is None:
            return None
        # Numba would load the whole compiler here, and SciPy with it. Running a kernel needs only the allocator.
        runtime.rtsys.initialize(target_context)
        stored, callees = pickle.loads(body)
        generator = target_context.codegen()
        for symbol, code in callees.items():
            if not generator._engine.is_symbol_defined(symbol):
                _LOADED_CALLEES.append(generator.unserialize_library(code))
        return _shared(compiler.CompileResult._rebuild(target_context, *stored), stored, callees)

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:  # such code holds this process's addresses
            # Symbols are numbered anew in each process, so a kernel keeps its own copy of what it calls.
            stored, callees = cres._reduce(), cres.library.callees
            cache.store(self._function, self._variant(sig, cres.target_context), serialize.dumps((stored, callees)))
            _shared(cres, stored, callees)

    def _variant(self, sig: Any, target_context: Any) -> str:
        """Return all that makes one function's machine code differ, but for the sources."""
        closure = [cell.cell_contents for cell in self._function.__closure__ or ()]
        processor, checks_bounds = target_context.codegen().magic_tuple(), config.BOUNDSCHECK  # type: ignore[attr-defined]
        return repr((serialize.dumps(closure) if closure else None, str(sig), processor, checks_bounds))
