"""The one way kernels are compiled: without the GIL, without Python's division checks, and cached on disk."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numba
from numba.extending import overload

from tracker.kernels.cache import cache_folder
from tracker.kernels.numba_private import (
    LEFT_TO_THE_CALLER,
    NO_C_ENTRY,
    NO_REFERENCE_COUNTS,
    SHARING_CALLEES,
    ignore_constants,
    use_cache,
)

__all__ = [
    "Record",
    "cache_folder",
    "hot_kernel",
    "inlined_part",
    "inner_kernel",
    "kernel",
    "kernel_part",
    "same_types",
]

Record = Any  # one element of a structured array: kernels read and write its fields as attributes

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so that kernels can test for them.
_ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz", "arcp"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It may be called from Python and from other kernels."""
    return _compile(function)


def hot_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `kernel`, for work that is done on every frame: it counts no references, and so cannot allocate."""
    return _compile(function, **NO_REFERENCE_COUNTS, **NO_C_ENTRY)


def kernel_part(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `hot_kernel`, for what only kernels call: it is compiled with them, which shortens the first start."""
    _offer_as_part(function, function)
    return function


def inlined_part(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel_part` with one caller, which calls it so often that handing over its arrays would cost time."""
    _offer_as_part(function, function, forceinline=True)
    return function


def inner_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `kernel_part` that Python calls too, though not in ordinary tracking. Only then is it compiled by itself."""
    compiled = hot_kernel(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return compiled(*arguments)

    _offer_as_part(call, function)
    return call


def same_types(compiled: Any) -> Callable[..., Any]:
    """Call a kernel as compiled for its first arguments. Later calls must give their types, read-only or not.

    Working out the types of a model's many arrays would take as long as some kernels run.
    """
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        entry = entry or compiled.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return call


def _offer_as_part(name: Callable[..., Any], function: Callable[..., Any], **more: Any) -> None:
    """Where a kernel calls `name`, compile `function` into it."""
    options: Any = _ARITHMETIC | NO_REFERENCE_COUNTS | NO_C_ENTRY | LEFT_TO_THE_CALLER | more
    overload(name, jit_options=options, strict=False)(lambda *_, **__: function)


def _compile(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    compiled: Any = numba.njit(nogil=True, **_ARITHMETIC, **SHARING_CALLEES, **options)(function)
    use_cache(compiled)
    ignore_constants(compiled)
    return compiled
