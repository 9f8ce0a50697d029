"""Cutting a turned and scaled grey picture out of a frame, touching only the pixels under it.

Places and directions are complex numbers, x + iy, in pixels.
"""

from typing import Any

import numpy as np

from tracker.kernels.compiled import hot_kernel, kernel_part
from tracker.kernels.lanes import (
    CACHE_LINE,
    SPOT_SIZE,
    SUBPIXELS,
    WIDTH,
    aligned_zeros,
    at_least,
    at_most,
    blend_neighbours,
    count_from,
    multiply_add,
    prefetch,
    splat,
    square_root,
    store,
    store_luma,
    store_spots,
)

GREY_UNIT = 160  # grey levels that a sample of 1 stands for
BLACK_OFFSET = 8 / GREY_UNIT
TONE_GAIN = GREY_UNIT**0.25
QUICK_TAPS, FINE_TAPS = 2, 4  # rows averaged for each sample of a large face

_MOST_TAPS = 4  # each way: 16 eleven-bit values fit an int16
_CHEAP_BYTES = 200_000  # more taps than asked for are taken while they read no more than this
_FARTHEST = 1e6
_ROWS_AHEAD = 4
_RUN = 32  # rows of a multiple of this leave vector loops no slow remainder


def new_plane(frame_width: int, rows: int) -> np.ndarray:
    """Scratch for `resample`, enough for pictures whose upright bounding box is `rows` samples tall."""
    return aligned_zeros((2 * rows + 16) * (frame_width + 2 * _RUN), np.int16)


@hot_kernel
def resample(
    frame: np.ndarray,
    centre: complex,
    step: complex,
    taps: int,
    gain: float,
    plane: np.ndarray,
    picture: np.ndarray,
    height: int,
    width: int,
) -> bool:
    """Fill the flat `picture`, whose `width` is a multiple of 16, with samples around `centre`.

    `frame` is (rows, columns, channels) uint8: grey, YUYV or BGR (16 or more wide). Its edge pixels go on for ever.
    `step` leads from one sample to the next in a row. Samples are multiplied by `gain`.

    Returns False, having done nothing, if the place is not a finite, sensible one.
    """
    size = abs(step)
    if not (abs(centre) < _FARTHEST and 1e-3 < size < _FARTHEST):
        return False
    reach_x = (abs(step.real) * width + abs(step.imag) * height) / 2 + size + 1
    reach_y = (abs(step.imag) * width + abs(step.real) * height) / 2 + size + 1
    frame_height, frame_width, channels = frame.shape
    bytes_in_rows = frame.reshape(frame_height, frame_width * channels)

    # First a box filter. It keeps one row in `band`, on a grid fixed to the frame so that a still face reads still.
    band = min(max(1, int(size + 0.35)), frame_height)
    first_band = min(max(0, int((centre.imag - reach_y) / band)), frame_height // band - 1)
    rows = min(max(first_band, int((centre.imag + reach_y) / band)), frame_height // band - 1) - first_band + 1
    left = min(max(0, int(centre.real - reach_x)), frame_width - 1)
    pitch = min(_whole_runs(max(left, int(centre.real + reach_x)) - left + 1), frame_width)
    left = min(left, frame_width - pitch)
    sums_at = (rows + 1) * pitch + _RUN
    spots_at = sums_at + 2 * _whole_runs(pitch)
    if spots_at + 2 * SPOT_SIZE * width > len(plane):
        return False
    taps_down = min(band, _MOST_TAPS, max(taps, _CHEAP_BYTES // (rows * pitch * channels)))
    gap_down, span = band // taps_down, min(max(0, int(1.1 * size - 0.5)), pitch - 1)
    sums, spots = plane[sums_at:], plane[spots_at : spots_at + 2 * SPOT_SIZE * width].view(np.int32)
    second, third, fourth = sums[(span + 1) // 3 :], sums[span - (span + 1) // 3 :], sums[span:]
    pairs, ahead = (taps_down + 1) // 2, _ROWS_AHEAD * band * frame_width * channels

    def filter_band(row: int) -> None:
        for pair in range(pairs):
            top = (first_band + row) * band + pair * (taps_down - 2) * gap_down
            upper = bytes_in_rows[top, left * channels :]
            lower = bytes_in_rows[top + min(taps_down - 1, 1) * gap_down, left * channels :]
            for line in range(0, pitch * channels, CACHE_LINE):
                prefetch(upper, line + ahead)
                prefetch(lower, line + ahead)
            luma = plane[row * pitch :] if pair else sums
            if channels == 1:
                for x in range(pitch):
                    luma[x] = (upper[x] + lower[x]) << 3
            elif channels == 2:
                for x in range(pitch):
                    luma[x] = (upper[np.uint64(2 * x)] + lower[np.uint64(2 * x)]) << 3
            else:
                for x in range(0, pitch, WIDTH):
                    store_luma(luma, upper, lower, min(x, pitch - WIDTH))
            for x in range(pitch * pair):
                sums[x] += luma[x]
        filtered = plane[row * pitch :]
        for x in range(_whole_runs(pitch)):
            filtered[x] = sums[x] + second[x] + third[x] + fourth[x]

    corner = centre - step * complex(width - 1, height - 1) / 2
    corner -= complex(left + span / 2, first_band * band + (taps_down - 1) * gap_down / 2)
    # Not zero, against which LLVM would compare in two instructions.
    first, last_x, last_y = splat(0.5), splat((pitch - span - 1) * SUBPIXELS), splat((rows - 1) * SUBPIXELS)
    along_x, along_y = step * SUBPIXELS, step * (SUBPIXELS / band)
    next_x, next_y = splat(WIDTH * along_x.real), splat(WIDTH * along_y.imag)
    row_x = multiply_add(count_from(0), splat(along_x.real), splat(corner.real * SUBPIXELS + 0.5))
    row_y = multiply_add(count_from(0), splat(along_y.imag), splat(corner.imag * SUBPIXELS / band + 0.5))
    scale = splat(gain / (16 * pairs * _MOST_TAPS * SUBPIXELS**2 * GREY_UNIT))
    lowest, filtered_rows = (corner.imag + max(step.imag * width, 0.0)) / band + 2, 0
    for row in range(height):
        # Bands are filtered only when they are needed, so that waiting for the frame's memory overlaps with sampling.
        while filtered_rows < rows and filtered_rows <= max(lowest + row * step.real / band, 1.0):
            filter_band(filtered_rows)
            filtered_rows += 1
        xs, ys = row_x - splat(row * along_x.imag), row_y + splat(row * along_y.real)
        for at in range(0, SPOT_SIZE * width, SPOT_SIZE * WIDTH):
            store_spots(spots, at, at_most(at_least(xs, first), last_x), at_most(at_least(ys, first), last_y), pitch)
            xs, ys = xs + next_x, ys + next_y
        for column in range(0, width, WIDTH):
            store(picture, row * width + column, blend_neighbours(plane, spots, SPOT_SIZE * column, pitch) * scale)
    return True


@kernel_part
def _whole_runs(length: int) -> int:
    return (length + _RUN - 1) // _RUN * _RUN


@kernel_part
def toned(samples: Any) -> Any:
    """Take the fourth root of sixteen samples: nearly a logarithm, so that dim and bright faces look alike."""
    return square_root(square_root(samples + splat(BLACK_OFFSET))) * splat(TONE_GAIN)


@kernel_part
def ramp(value: float, low: float, high: float) -> float:
    """Return 0 up to `low`, 1 from `high` on, and a straight line between."""
    return min(max((value - low) / (high - low), 0.0), 1.0)
