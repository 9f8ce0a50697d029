"""Which points are in sight: not covered, not outside the picture, and not turned away."""

import math

import numpy as np

from tracker.kernels.compiled import Record, kernel_part
from tracker.kernels.networks import ONE, chance
from tracker.kernels.sampling import ramp
from tracker.rotations import Vector
from tracker.scheme import POINT_COUNT
from tracker.vision.describe.head import FACING_STEP, WEIGHT_COUNT
from tracker.vision.fit.readings import COVERED

_EVEN_ODDS = 2.0  # few points are covered in training, and this logit takes that prejudice out
_HIDDEN, _PLAIN = 0.45, 0.8  # the share of a weight's points that is clear
_COVERING_SECONDS, _CLEARING_SECONDS = 0.06, 0.15


@kernel_part
def write_clear(readings: np.ndarray, landmarks: np.ndarray, width: int, height: int, clear: np.ndarray) -> None:
    """Write, for each point, 1 if it is in the picture with nothing before it."""
    for point in range(POINT_COUNT):
        x, y = landmarks[point, 0], landmarks[point, 1]
        clear[point] = ramp(min(min(x, width - 1 - x), min(y, height - 1 - y)), -1.0, 0.0)
    for point in range(POINT_COUNT):
        clear[point] *= chance(-np.float32(readings[COVERED + point]) - np.float32(_EVEN_ODDS * ONE))


@kernel_part
def follow_shown(rig: Record, clear: np.ndarray, seconds: float, shown: np.ndarray) -> None:
    """Ease each weight's share in `shown` towards 0 while its points are hidden, and back to 1."""
    covering, clearing = 1 - math.exp(-seconds / _COVERING_SECONDS), 1 - math.exp(-seconds / _CLEARING_SECONDS)
    for index in range(WEIGHT_COUNT):
        share = np.float32(0)
        for point in range(POINT_COUNT):
            share += rig.shown_by[index, point] * clear[point]
        step = ramp(share, _HIDDEN, _PLAIN) - shown[index]
        shown[index] += min(step, 0.0) * covering + max(step, 0.0) * clearing  # a choice would move `exp` in here


@kernel_part
def hide_turned_away(facing: np.ndarray, toward: Vector, visibility: np.ndarray) -> None:
    """Multiply `visibility` by the head's table of the points that face a camera in direction `toward`."""
    rows, columns, _ = facing.shape
    across = math.degrees(math.atan2(toward[0], toward[2])) / FACING_STEP + (columns - 1) / 2
    up = math.degrees(math.asin(min(max(toward[1], -1.0), 1.0))) / FACING_STEP + (rows - 1) / 2
    across, up = ramp(across, 0.0, columns - 1.0) * (columns - 1.001), ramp(up, 0.0, rows - 1.0) * (rows - 1.001)
    row, column = int(up), int(across)
    right, above = np.float32(across - column), np.float32(up - row)
    for point in range(POINT_COUNT):
        lower = facing[row, column, point] + right * (facing[row, column + 1, point] - facing[row, column, point])
        upper = facing[row + 1, column, point] + right * (
            facing[row + 1, column + 1, point] - facing[row + 1, column, point]
        )
        visibility[point] *= lower + above * (upper - lower)
