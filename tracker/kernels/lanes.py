"""Sixteen numbers as one numba value. LLVM lowers it to whatever vectors the processor has.

Arrays given to these operations are flat and contiguous. Under NUMBA_BOUNDSCHECK every access is checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tracker.kernels.numba_private import do_boundscheck, get_or_insert_function

WIDTH = 16
CACHE_LINE = 64  # bytes
SUBPIXELS = 128  # its square fits an int16
SPOT_SIZE = 3  # int32s that `store_spots` writes for each lane
_LUMA_WEIGHTS = 29, 150, 77  # 256ths of blue, green and red
_HALF = 3 * WIDTH // 2  # the bytes of eight BGR pixels

_INT, _SHORT, _BYTE = ir.IntType(32), ir.IntType(16), ir.IntType(8)
_BYTES, _SHORTS = ir.VectorType(_BYTE, WIDTH), ir.VectorType(_SHORT, WIDTH)
_SHORT_PAIRS = ir.VectorType(_SHORT, 2 * WIDTH)
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(_INT, WIDTH)


def aligned_zeros(count: int, dtype: type[np.number]) -> np.ndarray:
    """Return an array that starts on a cache line, so that no vector lies across two."""
    size = np.dtype(dtype).itemsize
    room = np.zeros(count * size + CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % CACHE_LINE :][: count * size].view(dtype)


class Vector(types.Type):
    """A numba type that is one LLVM vector."""

    def __init__(self, name: str, llvm_type: ir.VectorType) -> None:
        super().__init__(name)
        self.llvm_type = llvm_type


_LANES, _SUMS, _PAIRS = Vector("Lanes", _FLOATS), Vector("Sums", _INTS), Vector("Pairs", _SHORT_PAIRS)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


def _address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, pointee: Any, count: int) -> Any:
    """Point at `count` elements from `index` on, as a `pointee`."""
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            do_boundscheck(context, builder, end, view.nitems)
    return builder.bitcast(builder.gep(view.data, [index]), pointee.as_pointer())


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, WIDTH), ir.Undefined)
    return builder.shuffle_vector(builder.insert_element(empty, scalar, _INT(0)), empty, ir.Constant(_INTS, None))


def _shuffled(builder: Any, first: Any, second: Any, picks: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(picks)), list(picks)))


def _call(builder: Any, name: str, result: Any, *arguments: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=flags)


def _pair_products(builder: Any, first: Any, second: Any) -> Any:
    """Multiply int16 pairs and add each pair, in the form that LLVM turns into one instruction."""
    wide = ir.VectorType(_INT, 2 * WIDTH)
    products = builder.mul(builder.sext(first, wide), builder.sext(second, wide))
    return builder.add(*(_shuffled(builder, products, products, range(start, 2 * WIDTH, 2)) for start in (0, 1)))


def _operation(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic of `emit(context, builder, types, values)`. A parameter of None takes any array."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*given: Any) -> Any:
            signature = result(*(wanted or actual for wanted, actual in zip(parameters, given, strict=True)))
            return signature, lambda context, builder, call, values: emit(context, builder, call.args, values)

        # Numba reads the number of arguments from the function's own signature.
        by_count = (
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
            lambda _, a, b, c, d: typed(a, b, c, d),
            lambda _, a, b, c, d, e: typed(a, b, c, d, e),
        )
        return intrinsic(by_count[len(parameters) - 1])

    return define


@_operation(_LANES, types.float32)
def splat(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """splat(value): the value in every lane."""
    return _repeat(builder, values[0])


@_operation(_LANES, None, types.intp)
def load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """load(floats, index)."""
    return builder.load(_address(context, builder, kinds[0], values[0], values[1], _FLOATS, WIDTH), align=4)


@_operation(types.none, None, types.intp, _LANES)
def store(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """store(array, index, lanes): as float32, or as int16 if the lanes are in its range."""
    vector = values[2]
    if kinds[0].dtype == types.int16:
        limit = _repeat(builder, _INT(2**15 - 1))
        whole = builder.fptosi(vector, _INTS)
        # These change nothing, but they let LLVM narrow the lanes with one saturating instruction.
        whole = builder.select(builder.icmp_signed("<", whole, limit), whole, limit)
        whole = builder.select(builder.icmp_signed(">", whole, builder.not_(limit)), whole, builder.not_(limit))
        vector = builder.trunc(whole, _SHORTS)
    builder.store(vector, _address(context, builder, kinds[0], values[0], values[1], vector.type, WIDTH), align=2)
    return context.get_dummy_value()


@_operation(types.none, None, types.intp)
def prefetch(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """prefetch(array, index): start bringing an element into the cache. Any index is harmless."""
    address = builder.gep(context.make_array(kinds[0])(context, builder, values[0]).data, [values[1]])
    signature = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
    to_read, keep_near, as_data = _INT(0), _INT(3), _INT(1)
    function = get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [address, to_read, keep_near, as_data])
    return context.get_dummy_value()


@_operation(types.none, None, None, None, types.intp)
def store_luma(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """store_luma(int16s, upper, lower, pixel): sixteen times the mean luma of sixteen pixels in two BGR rows."""
    target, *rows, pixel = values
    first, wide = builder.mul(pixel, pixel.type(3)), ir.VectorType(_BYTE, 2 * WIDTH)

    def sixteen_bytes(kind: Any, row: Any, start: int) -> Any:
        address = _address(context, builder, kind, row, builder.add(first, first.type(start)), _BYTES, WIDTH)
        return builder.load(address, align=1)

    def mean_of_rows(start: int) -> Any:
        upper, lower = (
            _shuffled(
                builder, sixteen_bytes(kind, row, start), sixteen_bytes(kind, row, start + _HALF), range(2 * WIDTH)
            )
            for kind, row in zip(kinds[1:3], rows, strict=True)
        )
        one = ir.Constant(_SHORT_PAIRS, [1] * 2 * WIDTH)
        sums = builder.add(builder.zext(upper, _SHORT_PAIRS), builder.zext(lower, _SHORT_PAIRS))
        return builder.trunc(builder.lshr(builder.add(sums, one), one), wide)

    # The costly part is sorting bytes by colour, which is quick only within sixteen. So the rows are averaged first,
    # and each half of the pixels is sorted on its own, from its first sixteen bytes and its last.
    early, late, luma = mean_of_rows(0), mean_of_rows(_HALF - WIDTH), _repeat(builder, _SHORT(0))
    for colour, weight in enumerate(_LUMA_WEIGHTS):
        picks = [
            half * WIDTH + (at if at < WIDTH else at - _HALF + 3 * WIDTH)
            for half in (0, 1)
            for at in range(colour, _HALF, 3)
            for _ in range(2)
        ]
        doubled = builder.bitcast(_shuffled(builder, early, late, picks), _SHORTS)
        plane = builder.and_(doubled, _repeat(builder, _SHORT(255)))
        luma = builder.add(luma, builder.mul(plane, _repeat(builder, _SHORT(weight))))
    luma = builder.lshr(luma, _repeat(builder, _SHORT(4)))
    builder.store(luma, _address(context, builder, kinds[0], target, pixel, _SHORTS, WIDTH), align=2)
    return context.get_dummy_value()


@_operation(_SUMS, types.int32)
def sums_from(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """sums_from(value): sixteen int32 running sums."""
    return _repeat(builder, values[0])


@_operation(_PAIRS, None, types.intp)
def load_pairs(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """load_pairs(int8s, index): two weights for each lane."""
    narrow = ir.VectorType(_BYTE, 2 * WIDTH)
    stored = builder.load(_address(context, builder, kinds[0], values[0], values[1], narrow, 2 * WIDTH), align=1)
    return builder.sext(stored, _SHORT_PAIRS)


@_operation(_SUMS, _SUMS, _PAIRS, None, types.intp)
def add_products(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """add_products(sums, pairs, int16s, index): add each lane's two weights times two neighbouring elements."""
    sums, pairs, array, index = values
    both = builder.load(_address(context, builder, kinds[2], array, index, _INT, 2), align=2)
    return builder.add(sums, _pair_products(builder, pairs, builder.bitcast(_repeat(builder, both), _SHORT_PAIRS)))


@_operation(_LANES, _SUMS)
def to_lanes(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.sitofp(values[0], _FLOATS)


@_operation(_LANES, _LANES, _LANES, _LANES)
def multiply_add(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """multiply_add(a, b, c): a * b + c."""
    return _call(builder, "fmuladd", _FLOATS, *values)


@_operation(_LANES, _LANES, _LANES)
def at_least(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """at_least(lanes, low). NaN becomes `low`."""
    return builder.select(builder.fcmp_ordered(">", *values), *values)


@_operation(_LANES, _LANES, _LANES)
def at_most(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """at_most(lanes, high). NaN becomes `high`."""
    return builder.select(builder.fcmp_ordered("<", *values), *values)


@_operation(_LANES, _LANES)
def square_root(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return _call(builder, "sqrt", _FLOATS, *values)


@_operation(types.float32, _LANES)
def total(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return _call(builder, "vector.reduce.fadd", ir.FloatType(), ir.FloatType()(0), *values, flags=("reassoc",))


@_operation(_LANES, types.float32)
def count_from(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """count_from(first): first, first + 1, and so on."""
    return builder.fadd(_repeat(builder, values[0]), ir.Constant(_FLOATS, [float(lane) for lane in range(WIDTH)]))


@_operation(types.none, None, types.intp, _LANES, _LANES, types.int32)
def store_spots(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """store_spots(int32s, index, x, y, pitch): what `blend_neighbours` needs to interpolate at (x, y) / SUBPIXELS.

    That is sixteen places, then sixteen pairs of weights for their own row, and sixteen for the row below.
    """
    spots, index, *floats, pitch = values
    unit, (x, y) = _repeat(builder, _INT(SUBPIXELS)), (builder.fptosi(each, _INTS) for each in floats)
    places = builder.add(builder.mul(builder.udiv(y, unit), _repeat(builder, pitch)), builder.udiv(x, unit))
    right = builder.urem(x, unit)
    across = builder.or_(builder.sub(unit, right), builder.shl(right, _repeat(builder, _INT(16))))
    lower = builder.mul(across, builder.urem(y, unit))
    for part, vector in enumerate((places, builder.sub(builder.mul(across, unit), lower), lower)):
        at = builder.add(index, index.type(part * WIDTH))
        builder.store(vector, _address(context, builder, kinds[0], spots, at, _INTS, WIDTH), align=2)
    return context.get_dummy_value()


@_operation(_LANES, None, None, types.intp, types.intp)
def blend_neighbours(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """blend_neighbours(int16s, spots, index, pitch): SUBPIXELS² times the values at sixteen scattered places."""
    array, spots, index, pitch = values

    def from_spots(offset: int, pointee: Any, count: int) -> Any:
        at = builder.add(index, index.type(offset))
        return builder.load(_address(context, builder, kinds[1], spots, at, pointee, count), align=2)

    places, rows = [builder.zext(from_spots(lane, _INT, 1), pitch.type) for lane in range(WIDTH)], []
    for row, offset in enumerate((pitch.type(0), pitch)):
        # One 32-bit load brings two neighbours. Gather instructions are slower than this on most processors.
        pairs = ir.Constant(_INTS, ir.Undefined)
        for lane, place in enumerate(places):
            address = _address(context, builder, kinds[0], array, builder.add(place, offset), _INT, 2)
            pairs = builder.insert_element(pairs, builder.load(address, align=2), _INT(lane))
        weights = from_spots((1 + row) * WIDTH, _SHORT_PAIRS, WIDTH)
        rows.append(_pair_products(builder, builder.bitcast(pairs, _SHORT_PAIRS), weights))
    return builder.sitofp(builder.add(*rows), _FLOATS)


def _define_arithmetic(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _LANES if a == b == _LANES else None)
    lower_builtin(function, Vector, Vector)(lambda _, builder, __, values: getattr(builder, instruction)(*values))


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
