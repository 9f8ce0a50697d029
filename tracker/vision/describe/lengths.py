"""The two lengths of the mouth that speech moves most. They come from the points, as ISPM's modes smooth them away."""

import math

import numpy as np

from tracker.kernels.compiled import kernel_part
from tracker.rotations import Vector
from tracker.scheme import LEFT_EYE_OUTER, RIGHT_EYE_OUTER
from tracker.vision import ispm
from tracker.vision.describe.head import SHAPE_COUNT, fixed

_UPPER_LIP, _LOWER_LIP, _RIGHT_CORNER, _LEFT_CORNER = 62, 66, 48, 54
_EYE_DISTANCE = 89.0  # millimetres


@kernel_part
def write_shape(model: ispm.ShapeModel, reading: ispm.Reading, inputs: np.ndarray) -> None:
    """Write the shape parameters in fixed point, changed as little as gives the mouth the width of its points."""
    mean = model.structure[0]
    share = (mean[_LEFT_CORNER] - mean[_RIGHT_CORNER]) / (mean[LEFT_EYE_OUTER] - mean[RIGHT_EYE_OUTER])
    mouth = ispm.coordinate(model, reading, _LEFT_CORNER, 0) - ispm.coordinate(model, reading, _RIGHT_CORNER, 0)
    missing, norm = mouth - share * _between_the_eyes(model, reading), 1e-9
    for mode in range(SHAPE_COUNT):
        widening = _widening(model, share, mode)
        missing, norm = missing - widening * reading.shape[mode], norm + widening**2
    for mode in range(SHAPE_COUNT):
        inputs[mode] = fixed(reading.shape[mode] + _widening(model, share, mode) * missing / norm)


@kernel_part
def lip_gap(model: ispm.ShapeModel, reading: ispm.Reading, toward: Vector) -> float:
    """Return the millimetres between the lips, for outer eye corners as far apart as the rig's."""
    gap = ispm.coordinate(model, reading, _UPPER_LIP, 1) - ispm.coordinate(model, reading, _LOWER_LIP, 1)
    # The view takes up how much longer this face is than the mean one. A profile does not show that.
    view = reading.pose
    tall = (view[0, 1] ** 2 + view[1, 1] ** 2) * (1 - toward[0] ** 2)
    wide = (view[0, 0] ** 2 + view[1, 0] ** 2) * (1 - toward[1] ** 2)
    length = 1 + toward[2] ** 2 * (min(math.sqrt(abs(tall) / (abs(wide) + 1e-9)), 1.3) - 1)
    return _EYE_DISTANCE * gap * length / max(_between_the_eyes(model, reading), 0.5)


@kernel_part
def _between_the_eyes(model: ispm.ShapeModel, reading: ispm.Reading) -> float:
    return ispm.coordinate(model, reading, LEFT_EYE_OUTER, 0) - ispm.coordinate(model, reading, RIGHT_EYE_OUTER, 0)


@kernel_part
def _widening(model: ispm.ShapeModel, share: float, mode: int) -> float:
    """Return how far a mode widens the mouth beyond its usual `share` of the distance between the eyes."""
    modes = model.point_modes
    eyes = modes[LEFT_EYE_OUTER, 0, mode] - modes[RIGHT_EYE_OUTER, 0, mode]
    return modes[_LEFT_CORNER, 0, mode] - modes[_RIGHT_CORNER, 0, mode] - share * eyes
