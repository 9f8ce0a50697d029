"""Handing a kernel a tuple of many arrays for the price of one number.

Numba unpacks each array of an argument on every call, which for a whole model takes as long as some kernels run.
"""

from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from tracker.kernels.compiled import hot_kernel

_ROOM = 4096  # bytes; an array takes about 64


class Pinned(int):
    """The address of a `value` that is already unpacked. A kernel that is given one gets the value from `unpin`.

    It keeps the value alive. The arrays' contents may change, but kernels must not return those arrays.
    """

    value: Any
    _room: np.ndarray

    def __new__(cls, value: Any) -> Pinned:
        room = np.zeros(_ROOM // 8, np.int64)
        _keep(value, room)
        pinned = super().__new__(cls, room.ctypes.data)
        pinned.value, pinned._room = value, room
        return pinned


class _PinnedType(types.Type):
    def __init__(self, inner: types.Type) -> None:
        super().__init__(f"Pinned({inner})")
        self.inner = inner


register_model(_PinnedType)(models.OpaqueModel)
typeof_impl.register(Pinned)(lambda pinned, _: _PinnedType(numba.typeof(pinned.value)))
unbox(_PinnedType)(lambda _, pinned, boxing: NativeValue(boxing.pyapi.long_as_voidptr(pinned)))


@intrinsic
def unpin(_: Any, pinned: Any) -> Any:
    """unpin(pinned): its value."""

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(values[0], context.get_value_type(pinned.inner).as_pointer()))

    return pinned.inner(pinned), emit


@intrinsic
def _write(_: Any, value: Any, room: Any) -> Any:
    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        if context.get_abi_sizeof(values[0].type) > _ROOM:
            raise ValueError(f"{value} is too large to pin")
        start = context.make_array(room)(context, builder, values[1]).data
        builder.store(values[0], builder.bitcast(start, values[0].type.as_pointer()))
        return context.get_dummy_value()

    return types.none(value, room), emit


@hot_kernel
def _keep(value: Any, room: np.ndarray) -> None:
    """Arrays reach a hot kernel without reference counts, so none is stored that could dangle."""
    _write(value, room)  # type: ignore[call-arg]
