"""The canvas's two levels, and the windows that a stage sees of them. The trainer cuts its windows here too.

A canvas is flat float32: level 0, level 1, and from `CANVAS_SIZE` on as much again for scratch.
"""

import math

import numpy as np

from tracker.kernels.compiled import inlined_part, kernel_part
from tracker.kernels.lanes import WIDTH, at_least, at_most, count_from, load, multiply_add, splat, store, total
from tracker.kernels.networks import ONE
from tracker.kernels.sampling import toned
from tracker.vision.fit import cascade_model as table
from tracker.vision.fit.records import CANVAS_SIDE

CANVAS_SIZE = CANVAS_SIDE**2 * 5 // 4 + CANVAS_SIDE + 2 * WIDTH
CONTRAST_FLOOR = 0.012  # about two grey levels; keeps noise in a flat window small

_CONTRAST_LIMIT = 4.0  # standard deviations
_LEVEL_START = (0, CANVAS_SIDE**2)


@kernel_part
def sharpen(soft: np.ndarray, amount: float, canvas: np.ndarray) -> None:
    """Make up for `resample`, whose averaging leaves a canvas softer than those in training."""
    last_row = CANVAS_SIDE**2 - CANVAS_SIDE
    for at in range(0, CANVAS_SIDE, WIDTH):
        store(canvas, at, load(soft, at))
    own, others, zero = splat(1 + 4 * amount), splat(-amount), splat(0.0)
    for at in range(CANVAS_SIDE, last_row, WIDTH):
        around = load(soft, at - 1) + load(soft, at + 1) + load(soft, at - CANVAS_SIDE) + load(soft, at + CANVAS_SIDE)
        store(canvas, at, at_least(multiply_add(around, others, load(soft, at) * own), zero))
    for at in range(last_row, CANVAS_SIDE**2, WIDTH):
        store(canvas, at, load(soft, at))


@kernel_part
def halve(canvas: np.ndarray) -> None:
    """Put level 1 after level 0. Its windows span light and shade, so it is toned."""
    side = CANVAS_SIDE // 2
    for row in range(side):
        upper, lower = canvas[2 * row * CANVAS_SIDE :], canvas[(2 * row + 1) * CANVAS_SIDE :]
        halved = canvas[CANVAS_SIDE**2 + row * side :]
        for column in range(side):
            left, right = np.uint64(2 * column), np.uint64(2 * column + 1)
            halved[column] = (upper[left] + upper[right] + lower[left] + lower[right]) * np.float32(0.25)
    for at in range(CANVAS_SIDE**2, CANVAS_SIDE**2 + side * side, WIDTH):
        store(canvas, at, toned(load(canvas, at)))


@inlined_part
def cut_window(canvas: np.ndarray, anchor: complex, layout: np.ndarray, window: np.ndarray) -> None:
    """Copy the window around `anchor`, kept on the canvas, with the mean and contrast of its middle removed."""
    level, height, width, margin = layout[table.LEVEL], layout[table.ROWS], layout[table.COLUMNS], layout[table.MARGIN]
    side, shrink = CANVAS_SIDE >> level, 0.5 if level else 1.0
    left, top = anchor.real * shrink + (side - width) / 2, anchor.imag * shrink + (side - height) / 2
    left, top = min(left, side - width) if left > 0 else 0.0, min(top, side - height) if top > 0 else 0.0
    across, down = splat(left - int(left)), splat(top - int(top))
    corner = _LEVEL_START[level] + int(top) * side + int(left)
    zero, one = splat(0.0), splat(1.0)
    # Sums are taken about one sample, or float32 would lose a faint contrast against the brightness.
    base = splat(canvas[corner + height // 2 * side + width // 2])
    sums = squares = zero
    # Last columns first: what they write past a row's end is overwritten by the next row's first columns.
    for column in range((width - 1) // WIDTH * WIDTH, -1, -WIDTH):
        columns = count_from(column)
        counted = at_most(at_most(columns - splat(margin - 1), splat(width - margin) - columns), one)
        counted = at_least(counted, zero)
        at = corner + column
        upper = multiply_add(load(canvas, at + 1) - load(canvas, at), across, load(canvas, at)) - base
        for row in range(height):
            at += side
            lower = multiply_add(load(canvas, at + 1) - load(canvas, at), across, load(canvas, at)) - base
            value = multiply_add(lower - upper, down, upper)
            upper = lower
            store(canvas, CANVAS_SIZE + row * width + column, value)
            if margin <= row < height - margin:
                sums = multiply_add(value, counted, sums)
                squares = multiply_add(value * counted, value, squares)
    share = 1 / ((height - 2 * margin) * (width - 2 * margin))
    mean = total(sums) * share
    gain = ONE / math.sqrt(max(total(squares) * share - mean * mean, 0.0) + CONTRAST_FLOOR**2)
    gains, offsets, limit = splat(gain), splat(-mean * gain), splat(_CONTRAST_LIMIT * ONE)
    for at in range(0, height * width, WIDTH):
        value = multiply_add(load(canvas, CANVAS_SIZE + at), gains, offsets)
        store(window, at, at_most(at_least(value, zero - limit), limit))
    if layout[table.FLIP]:
        for row in range(height):
            for column in range(width // 2):
                first, second = row * width + column, (row + 1) * width - 1 - column
                window[first], window[second] = window[second], window[first]
