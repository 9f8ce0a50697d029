"""The one way kernels are compiled: without the GIL, without Python's division checks, and cached on disk."""

from collections.abc import Callable
from typing import Any

import numba

# Reordering sums lets loops vectorise. NaN and infinity keep their meaning, so that kernels can test for them.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` with numba. It may be called from Python and from other kernels."""
    return numba.njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST_MATH)(function)
