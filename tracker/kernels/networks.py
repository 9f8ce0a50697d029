"""Small feed-forward networks with 8-bit weights: unpacked from a model, and run without allocating.

A stored network is a list of layers. Each has int8 `weights`, (side, side, inputs, outputs) for an unpadded
convolution or (inputs, outputs) for a dense layer, a `scale` and a `bias` for each output, a `stride` and `relu`.
Pictures are flat, in the order row, column, channel.
"""

from typing import Any, NamedTuple

import numpy as np

from tracker.kernels.compiled import hot_kernel, inlined_part, kernel_part
from tracker.kernels.lanes import (
    WIDTH,
    add_products,
    aligned_zeros,
    at_least,
    at_most,
    load,
    load_pairs,
    multiply_add,
    splat,
    store,
    sums_from,
    to_lanes,
)
from tracker.model.file import Section, array_of

ONE = 512  # inputs, outputs and all between are int16 multiples of 1 / ONE

_SIDE, _STRIDE, _INPUTS, _OUTPUTS, _WEIGHTS, _AFFINE, _RELU, _LAST = range(8)
_DENSE = 0  # in place of a side
_PIXELS_AT_ONCE = 4  # eight of AVX2's sixteen registers
_WIDE = 4 * WIDTH  # outputs that a dense layer makes at once; for so many it pays to skip the inputs that are zero
_LARGEST = 2**15 - 1


class Networks(NamedTuple):
    """Several networks in three arrays, which are cheap to hand to a kernel. A network is its first layer's row."""

    layers: np.ndarray  # (layers, 8) int64
    weights: np.ndarray  # int8, for each block of 16 or _WIDE outputs: (inputs / 2, outputs, 2)
    affine: np.ndarray  # float32, for each block: 16 scales, 16 biases


class Unpacked(NamedTuple):
    network: int
    outputs: int  # values that a run writes, padded to whole blocks


def padded(count: int) -> int:
    return -(-count // WIDTH) * WIDTH


class NetworkPacker:
    """Collects stored networks, checking that each layer fits the one before it."""

    def __init__(self) -> None:
        self._layers: list[tuple[int, ...]] = []
        self._weights, self._affine = bytearray(), bytearray()
        self.scratch_size = 0  # values that `run` needs between layers, for the input sizes given to `add`

    def add(self, layers: list[Section], height: int, width: int, channels: int = 1) -> Unpacked:
        first = len(self._layers)
        for layer in layers:
            convolves = layer["weights"].ndim == 4
            side, stride = (len(layer["weights"]), int(layer["stride"])) if convolves else (_DENSE, 1)
            if convolves:
                fits = 0 < stride <= side <= min(height, width) and side * channels % 2 == 0
                shape: tuple[int | None, ...] = (side, side, channels, None)
                height, width = (height - side) // stride + 1, (width - side) // stride + 1
            else:
                channels, height, width = height * width * channels, 1, 1
                fits, shape = channels % 4 == 0 and channels < 2**16, (channels, None)
            weights = array_of(layer, "weights", np.int8, shape)
            if not fits or not weights.size:
                raise ValueError("a layer does not fit its input")
            outputs = padded(weights.shape[-1])
            offsets = len(self._weights), len(self._affine) // 4
            self._layers.append((side, stride, channels, outputs, *offsets, bool(layer["relu"]), layer is layers[-1]))
            rows = weights.reshape(-1, weights.shape[-1])
            wide = 0 if convolves else outputs - outputs % _WIDE
            self._weights += _in_blocks(rows[:, :wide], 2, _WIDE) + _in_blocks(rows[:, wide:], 2)
            scale, bias = (array_of(layer, key, np.float32, weights.shape[-1:]) for key in ("scale", "bias"))
            self._affine += _in_blocks(np.stack([scale, bias * ONE]), 1)
            self.scratch_size = max(self.scratch_size, 3 * height * width * outputs, 3 * channels // 2)
            channels = outputs
        if not layers:
            raise ValueError("a network has no layers")
        return Unpacked(first, height * width * channels)

    def pack(self) -> Networks:
        weights, affine = aligned_zeros(len(self._weights), np.int8), aligned_zeros(len(self._affine) // 4, np.float32)
        weights[:], affine[:] = np.frombuffer(self._weights, np.int8), np.frombuffer(self._affine, np.float32)
        return Networks(np.array(self._layers, np.int64), weights, affine)


def _in_blocks(rows: np.ndarray, rows_together: int, width: int = WIDTH) -> bytes:
    blocks = -(-rows.shape[1] // width)
    rows = np.pad(rows, ((0, 0), (0, blocks * width - rows.shape[1])))
    return rows.reshape(len(rows) // rows_together, rows_together, blocks, width).transpose(2, 0, 3, 1).tobytes()


@kernel_part
def chance(logit: float | np.float32) -> np.float32:
    """Return the sigmoid of a logit in units of ONE, within a millionth. Unlike `exp`, this lets a loop vectorise."""
    x, one = min(max(np.float32(logit) * np.float32(-1 / (32 * ONE)), np.float32(-0.6)), np.float32(0.6)), np.float32(1)
    power = np.float32(1 / 120)  # the series of exp(x), then five squarings
    for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        power = power * x + np.float32(coefficient)
    for _ in range(5):
        power *= power
    return one / (one + power)


@hot_kernel
def run(
    networks: Networks,
    network: int,
    source: np.ndarray,
    height: int,
    width: int,
    target: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Run one network on `source`, a picture of `height` × `width` or a vector, and write into `target`."""
    third = len(scratch) // 3
    while True:
        layer, start = networks.layers[network], third * (network & 1)
        output = target if layer[_LAST] else scratch[start : start + third]
        if layer[_SIDE] == _DENSE:
            _apply_dense(networks, layer, source, output, scratch[2 * third :].view(np.uint16))
        else:
            height, width = _convolve(networks, layer, source, height, width, output)
        if layer[_LAST]:
            return
        source = output
        network += 1


@inlined_part
def _apply_dense(
    networks: Networks, layer: np.ndarray, source: np.ndarray, output: np.ndarray, live: np.ndarray
) -> None:
    weights, inputs, outputs = networks.weights, layer[_INPUTS], layer[_OUTPUTS]
    affine, floor = networks.affine[layer[_AFFINE] :], splat(0.0 if layer[_RELU] else -_LARGEST)
    count = _list_live_pairs(source, inputs, live) if outputs >= _WIDE else 0
    for block in range(0, outputs - _WIDE + 1, _WIDE):
        a = b = c = d = sums_from(0)
        first = layer[_WEIGHTS] + block * inputs
        for entry in range(count):
            index = np.intp(live[np.uintp(entry)])
            at = first + index * _WIDE
            a = add_products(a, load_pairs(weights, at), source, index)
            b = add_products(b, load_pairs(weights, at + 2 * WIDTH), source, index)
            c = add_products(c, load_pairs(weights, at + 4 * WIDTH), source, index)
            d = add_products(d, load_pairs(weights, at + 6 * WIDTH), source, index)
        store(output, block, _activate(a, affine, block, floor))
        store(output, block + WIDTH, _activate(b, affine, block + WIDTH, floor))
        store(output, block + 2 * WIDTH, _activate(c, affine, block + 2 * WIDTH, floor))
        store(output, block + 3 * WIDTH, _activate(d, affine, block + 3 * WIDTH, floor))
    for block in range(outputs - outputs % _WIDE, outputs, WIDTH):
        a, at = sums_from(0), layer[_WEIGHTS] + block * inputs
        for four in range(0, inputs, 4):
            a = add_products(a, load_pairs(weights, at + four * WIDTH), source, four)
            a = add_products(a, load_pairs(weights, at + (four + 2) * WIDTH), source, four + 2)
        store(output, block, _activate(a, affine, block, floor))


@inlined_part
def _convolve(
    networks: Networks, layer: np.ndarray, source: np.ndarray, height: int, width: int, output: np.ndarray
) -> tuple[int, int]:
    """Return the height and the width of the `output`."""
    weights, side, stride, inputs, outputs = (
        networks.weights,
        layer[_SIDE],
        layer[_STRIDE],
        layer[_INPUTS],
        layer[_OUTPUTS],
    )
    affine, floor = networks.affine[layer[_AFFINE] :], splat(0.0 if layer[_RELU] else -_LARGEST)
    pitch, run_length = width * inputs, side * inputs
    height, width = (height - side) // stride + 1, (width - side) // stride + 1
    corner, step = (0, 0, 0), (height * width - 1, width, stride * inputs, stride * pitch)
    for pixel in range(0, height * width, _PIXELS_AT_ONCE):
        # Past the end, the last pixel is computed again.
        p0 = corner
        p1 = _next_corner(p0, step)
        p2 = _next_corner(p1, step)
        p3 = _next_corner(p2, step)
        corner, at = _next_corner(p3, step), layer[_WEIGHTS]
        for block in range(0, outputs, WIDTH):
            a = b = c = d = sums_from(0)
            for row in range(side):
                for index in range(row * pitch, row * pitch + run_length, 2):
                    pairs = load_pairs(weights, at)
                    at += 2 * WIDTH
                    a = add_products(a, pairs, source, p0[2] + index)
                    b = add_products(b, pairs, source, p1[2] + index)
                    c = add_products(c, pairs, source, p2[2] + index)
                    d = add_products(d, pairs, source, p3[2] + index)
            store(output, pixel * outputs + block, _activate(a, affine, block, floor))
            store(output, p1[0] * outputs + block, _activate(b, affine, block, floor))
            store(output, p2[0] * outputs + block, _activate(c, affine, block, floor))
            store(output, p3[0] * outputs + block, _activate(d, affine, block, floor))
    return height, width


@inlined_part
def _list_live_pairs(source: np.ndarray, inputs: int, live: np.ndarray) -> int:
    """Write where the pairs start that are not both zero, and return their number."""
    count, pairs = 0, source[:inputs].view(np.int32)
    for pair in range(len(pairs)):
        live[np.uintp(count)] = 2 * pair
        count += pairs[pair] != 0
    return count


@kernel_part
def _next_corner(corner: tuple[int, int, int], step: tuple[int, int, int, int]) -> tuple[int, int, int]:
    """Advance (output pixel, its column, the offset of its inputs) by one pixel, stopping at the last."""
    pixel, column, offset = corner
    last, width, across, down = step
    if pixel == last:
        return corner
    if column + 1 < width:
        return pixel + 1, column + 1, offset + across
    return pixel + 1, 0, offset + down - column * across


@kernel_part
def _activate(sums: Any, affine: np.ndarray, block: int, floor: Any) -> Any:
    values = multiply_add(to_lanes(sums), load(affine, 2 * block), load(affine, 2 * block + WIDTH))
    return at_most(at_least(values, floor), splat(_LARGEST))
