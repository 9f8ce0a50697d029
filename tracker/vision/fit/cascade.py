"""The shipped ID fitter: a short cascade of regressors, each trained on the errors that the ones before it leave.

The face is resampled onto an upright canvas. Each stage cuts windows around the current points, encodes each with
a small network, and turns the encodings into a move for every point and a score. The first stage sees the whole
face and is repeated on a new canvas until the face is in the middle. As the canvas follows the face, that stage's
answer hardly changes in calm video, so it is recalled for a few frames unless the later stages disagree with it.
They lean on it a little, which would make lips lag, so it is not recalled while any point is on the move.
"""

import math

import numpy as np

from tracker.kernels.compiled import hot_kernel, inlined_part
from tracker.kernels.lanes import WIDTH, aligned_zeros
from tracker.kernels.networks import ONE, chance, run
from tracker.kernels.sampling import resample
from tracker.vision.fit import cascade_model as table
from tracker.vision.fit.cascade_model import Cascade
from tracker.vision.fit.records import CANVAS_SIDE
from tracker.vision.fit.records import FACE_WIDTH as FACE_WIDTH
from tracker.vision.fit.windows import CANVAS_SIZE, cut_window, halve, sharpen

SHAPE_UNIT = 8.0  # canvas pixels of departure from the mean shape that a stage sees as 1
CENTRED_SHIFT, CENTRED_TURN = 6.5, 0.11  # within these, in canvas pixels and as a share, later stages take over
TURN_ALLOWANCE = 2.0  # leaves a profile seven eighths of its true size

_MOST_CANVASES = 4
_HOPELESS = 0.04  # a first-stage score under this ends the fit
_RECALL_FRAMES, _RECALL_CHANGE, _SURE = 5, 1.8, 0.9  # the change is in canvas pixels, after the second stage
_CALM = 1.0  # canvas pixels by which a point may have moved since the first stage last ran
_FRAMES_LEFT, _CONFIDENCE = range(2)
_SOFT_AT = CANVAS_SIDE + WIDTH  # a canvas is sharpened onto itself, a row higher, which keeps it in the cache


def new_workspace(cascade: Cascade) -> np.ndarray:
    """Scratch for `fit`: the canvas, one window, the features, the hidden units, a stage's answer, and layers."""
    return aligned_zeros(3 * CANVAS_SIZE + cascade.feature_size + cascade.scratch_size // 2, np.float32)


def new_recall(cascade: Cascade) -> np.ndarray:
    """Room for two numbers, the shapes after the first, second and last stages, and the first's hidden units."""
    return np.zeros(2 + 6 * len(cascade.mean_shape) + cascade.hidden_size, np.float32)


@hot_kernel
def place_of(mean_shape: np.ndarray, shape: np.ndarray) -> tuple[complex, complex]:
    """Return the shift and the factor that lay the centred `mean_shape` best on `shape`; both are complex.

    A turn squeezes a face, which least squares takes for a smaller one. The factor is enlarged to make up for that.
    """
    centre, product, mirror_product, own_product, norm = 0j, 0j, 0j, 0j, 0.0
    for point in range(len(shape)):
        mean = mean_shape[point]
        centre += shape[point]
        product += shape[point] * mean.conjugate()
        mirror_product += shape[point] * mean
        own_product += mean * mean
        norm += mean.real**2 + mean.imag**2
    factor = product * (1 / norm)
    squeeze = abs(mirror_product - factor * own_product) / max(abs(product), 1e-9)
    return centre * (1 / len(shape)), factor * math.sqrt(1 + TURN_ALLOWANCE * squeeze**2)


@hot_kernel
def fit(
    cascade: Cascade,
    frame: np.ndarray,
    centre: complex,
    step: complex,
    taps: int,
    gain: float,
    plane: np.ndarray,
    workspace: np.ndarray,
    shape: np.ndarray,
    readings: np.ndarray,
    recall: np.ndarray,
) -> tuple[float, complex, complex]:
    """Fit the mean shape, started at a place. Returns the confidence, 0 if there is clearly no face, and the new place.

    Unless it is 0, `shape` then holds the points as complex64 frame pixels, and `readings` the readers' int16 outputs.
    `recall` is kept from one frame of a face to the next, and zeroed for any other start.
    """
    networks, mean_shape = cascade.networks, cascade.mean_shape
    canvas, window = workspace[: 2 * CANVAS_SIZE], workspace[2 * CANVAS_SIZE :].view(np.int16)
    soft, rest = canvas[_SOFT_AT if cascade.sharpening else 0 :], window[2 * CANVAS_SIZE :]
    features, hidden = rest[: cascade.feature_size], rest[cascade.feature_size :]
    scratch = hidden[cascade.feature_size :]
    count, stage, canvases, confidence = len(shape), 0, 0, 0.0
    first_shape, second_shape = recall[2 : 2 + 2 * count].view(np.complex64), recall[2 + 2 * count :].view(np.complex64)
    last_shape, first_hidden = recall[2 + 4 * count :].view(np.complex64), recall[2 + 6 * count :]
    is_drawn, is_recalled = False, recall[_FRAMES_LEFT] > 0
    while stage < len(cascade.stages):
        if not is_drawn:
            if not resample(frame, centre, step, taps, gain, plane, soft, CANVAS_SIDE, CANVAS_SIDE):
                return 0.0, centre, step
            if cascade.sharpening:
                sharpen(soft, cascade.sharpening, canvas)
            halve(canvas)
            is_drawn, canvases = True, canvases + 1
        if stage == 0:
            for point in range(count):
                shape[point] = first_shape[point] if is_recalled else mean_shape[point]
            for unit in range(cascade.hidden_size):
                hidden[unit] = first_hidden[unit]
            stage += is_recalled
        confidence = _advance(cascade, cascade.stages[stage], canvas, window, features, hidden, scratch, shape)
        stage += 1
        if stage == 1:
            if not confidence > _HOPELESS:
                return 0.0, centre, step
            shift, factor = place_of(mean_shape, shape)
            if canvases < _MOST_CANVASES and (abs(shift) > CENTRED_SHIFT or abs(factor - 1) > CENTRED_TURN):
                centre, step, stage, is_drawn = centre + step * shift, step * factor, 0, False
            for point in range(count):
                first_shape[point] = shape[point]
            for unit in range(cascade.hidden_size):
                first_hidden[unit] = hidden[unit]
        elif stage == 2:
            change = 0.0
            for point in range(count):
                offset = shape[point] - second_shape[point]
                change += (offset.real**2 + offset.imag**2) / count
                second_shape[point] = second_shape[point] if is_recalled else shape[point]
            if is_recalled and not change < _RECALL_CHANGE**2:
                stage, is_recalled = 0, False
        if stage == len(cascade.stages) and is_recalled and confidence < recall[_CONFIDENCE] - 0.03:
            stage, is_recalled = 0, False
    if is_recalled:
        recall[_FRAMES_LEFT] -= 1
    else:
        recall[_FRAMES_LEFT] = _RECALL_FRAMES * (confidence > _SURE and canvases == 1 and len(cascade.stages) > 2)
        recall[_CONFIDENCE] = confidence
    for point in range(count):
        offset = shape[point] - last_shape[point]
        recall[_FRAMES_LEFT] *= offset.real**2 + offset.imag**2 < _CALM**2
        last_shape[point] = last_shape[point] if is_recalled else shape[point]
    for row in range(len(cascade.readers)):
        reader = cascade.readers[row]
        inputs, outputs = features[reader[table.FEATURES_AT] :], readings[reader[table.READINGS_AT] :]
        run(networks, reader[table.READER], inputs, 1, 1, outputs, scratch)
    for point in range(count):
        shape[point] = centre + step * shape[point]
    centre, step = place_of(mean_shape, shape)
    return confidence, centre, step


@inlined_part
def _advance(
    cascade: Cascade,
    plan: np.ndarray,
    canvas: np.ndarray,
    window: np.ndarray,
    features: np.ndarray,
    hidden: np.ndarray,
    scratch: np.ndarray,
    shape: np.ndarray,
) -> float:
    """Move `shape`, in canvas pixels, by one stage, and return its score. `hidden` carries on to the next stage."""
    networks, count, answer = cascade.networks, len(shape), hidden[cascade.hidden_size :]
    for row in range(plan[table.FIRST_WINDOW], plan[table.END_WINDOW]):
        layout = cascade.windows[row]
        anchor = 0j
        for index in range(layout[table.FIRST_ANCHOR], layout[table.END_ANCHOR]):
            anchor += shape[cascade.anchors[index]]
        cut_window(canvas, anchor * (1 / (layout[table.END_ANCHOR] - layout[table.FIRST_ANCHOR])), layout, window)
        encoding = features[layout[table.ENCODING_AT] :]
        run(networks, layout[table.ENCODER], window, layout[table.ROWS], layout[table.COLUMNS], encoding, scratch)
    context = features[plan[table.CONTEXT_AT] :]
    for unit in range(cascade.hidden_size):
        context[unit] = hidden[unit]
    context, places, mean = context[cascade.hidden_size :], shape.view(np.float32), cascade.mean_shape.view(np.float32)
    for coordinate in range(2 * count):
        context[coordinate] = np.int32((places[coordinate] - mean[coordinate]) * np.float32(ONE / SHAPE_UNIT))
    for unused in range(2 * count, (2 * count + WIDTH - 1) // WIDTH * WIDTH):
        context[unused] = 0
    run(networks, plan[table.TRUNK], features, 1, 1, hidden, scratch)
    run(networks, plan[table.HEAD], hidden, 1, 1, answer, scratch)
    for coordinate in range(2 * count):
        places[coordinate] += answer[coordinate] * np.float32(1 / ONE)
    return np.float64(chance(answer[2 * count]))
