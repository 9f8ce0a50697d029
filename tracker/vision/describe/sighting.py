"""A face as a camera that points straight at it would see it: its pose-free shape, and a rough pose.

Through this virtual camera, a face's place in the picture does not read as a turn. ISPM's view coefficients then
give an affine camera of a metric head, and the nearest rotation is the rough pose.
"""

import math
from typing import NamedTuple

import numpy as np

from tracker.kernels.compiled import inner_kernel, kernel_part
from tracker.kernels.rotations import facing_camera, from_angles, inverse, multiply, rotate
from tracker.rotations import Quaternion, Vector
from tracker.scheme import POINT_COUNT
from tracker.vision import ispm
from tracker.vision.describe.gaze import write_gaze_inputs
from tracker.vision.describe.head import SHAPE, TURN, fixed
from tracker.vision.describe.lengths import lip_gap, write_shape

# Crops and zoomed pictures put a face absurdly near, by the field of view. Nearer than this, perspective stops growing.
_NEAREST_METRES = 0.5


class Sighting(NamedTuple):
    """A head as the virtual camera sees it."""

    camera: Quaternion  # from the virtual camera's frame to the real one's
    turn: Quaternion  # from the head's frame to the virtual camera's
    toward: Vector  # the direction to the camera, in the head's frame
    scale: float  # pixels a metre
    lip_gap: float  # millimetres


@inner_kernel
def sight(
    shape_model: ispm.ShapeModel,
    to_metric: np.ndarray,
    landmarks: np.ndarray,
    readings: np.ndarray,
    middle: complex,
    focal: float,
    eyes: tuple[float, float],
    reading: ispm.Reading,
    seen: np.ndarray,
    values: np.ndarray,
) -> Sighting:
    """Fill `reading`, and the networks' inputs, from (70, 2) pixels. `seen` is (70, 2) scratch.

    `middle` is the pixel on the camera's axis, `focal` its focal length in pixels, and `eyes` how much is seen of the
    right and the left eye.
    """
    ispm.fit_view(shape_model.solver, landmarks, reading.pose)
    _, _, _, rough_scale = _nearest_rotation(reading.pose, to_metric)
    focal = lens_for(focal, rough_scale)
    camera = facing_camera(reading.pose[0, 3] - middle.real, middle.imag - reading.pose[1, 3], -focal)
    right, up, back = rotate(camera, (1.0, 0.0, 0.0)), rotate(camera, (0.0, 1.0, 0.0)), rotate(camera, (0.0, 0.0, 1.0))
    for point in range(POINT_COUNT):
        ray = landmarks[point, 0] - middle.real, middle.imag - landmarks[point, 1], -focal
        enlargement = focal / max(-_dot(ray, back), 1.0)
        seen[point, 0], seen[point, 1] = _dot(ray, right) * enlargement, -_dot(ray, up) * enlargement
    ispm.remove_perspective(shape_model, seen, focal, reading, seen)
    ispm.read(shape_model, seen, reading)
    yaw, pitch, roll, scale = _nearest_rotation(reading.pose, to_metric)

    turn = multiply(from_angles(0.0, 0.0, roll), from_angles(yaw, pitch, 0.0))
    toward = rotate(inverse(turn), (0.0, 0.0, 1.0))
    write_gaze_inputs(seen, readings, eyes, yaw, roll, scale, values)
    u, v, w = 3 * toward[0], 3 * toward[1], 3 - 3 * toward[2]
    for index, value in enumerate((u, v, u * u, u * v, v * v, abs(u), w * u, w * v)):
        values[TURN + index] = fixed(value)
    write_shape(shape_model, reading, values[SHAPE:])
    return Sighting(camera, turn, toward, scale, lip_gap(shape_model, reading, toward))


@kernel_part
def lens_for(focal: float, scale: float) -> float:
    """Return the focal length whose perspective is taken out of a face that has `scale` pixels a metre."""
    return max(focal, _NEAREST_METRES * scale)


@kernel_part
def _nearest_rotation(view: np.ndarray, to_metric: np.ndarray) -> tuple[float, float, float, float]:
    """Return the yaw, pitch, roll and scale of the Rz(roll) · Ry(yaw) · Rx(pitch) nearest to an affine view."""
    unit = np.float64(to_metric[0, 0])
    first = view[0, 0] * unit, view[0, 1] * unit, view[0, 2] * unit
    second = -view[1, 0] * unit, -view[1, 1] * unit, -view[1, 2] * unit
    a, b, c = _dot(first, first), _dot(first, second), _dot(second, second)
    area = math.sqrt(max(a * c - b * b, 0.0))
    # The rows times the inverse square root of their Gram matrix, up to a positive factor.
    x_right, x_up = (c + area) * first[0] - b * second[0], (a + area) * second[0] - b * first[0]
    toward = (
        first[1] * second[2] - first[2] * second[1],
        first[2] * second[0] - first[0] * second[2],
        first[0] * second[1] - first[1] * second[0],
    )
    yaw = math.atan2(-toward[0], math.sqrt(toward[1] ** 2 + toward[2] ** 2))
    scale = max(math.sqrt(a + c + 2 * area) / 2, 1e-3)
    return yaw, math.atan2(toward[1], toward[2]), math.atan2(x_up, x_right), scale


@kernel_part
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
