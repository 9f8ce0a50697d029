"""All that one frame says about a face's expression, as one row of numbers. A resting face is such a row too."""

import numpy as np

from tracker.kernels.compiled import kernel_part
from tracker.kernels.networks import ONE, chance
from tracker.scheme import EXPRESSION_INDEX
from tracker.vision.describe.head import SHAPE_COUNT, WEIGHT_COUNT
from tracker.vision.fit import readings as layout

# The row starts with the weights as they look to the cascade; in place of a blink stands how closed that eye is.
BLINK_RIGHT, BLINK_LEFT = EXPRESSION_INDEX["eyeBlinkRight"], EXPRESSION_INDEX["eyeBlinkLeft"]
SHAPE = WEIGHT_COUNT  # ISPM's pose-free parameters
LIP_GAP = SHAPE + SHAPE_COUNT  # millimetres
SNEERS = LIP_GAP + 1  # left and right; only their change from a person's rest means anything
TOWARD = SNEERS + 2  # the unit direction to the camera, in the head's frame
GAZE = TOWARD + 3  # degrees of yaw and pitch
CHANNELS = GAZE + 2

_HALF_A_PROFILE = 0.58
_OWN_WINDOW = 0.7  # of a lid's reading; the whole face knows the head's tilt, but ties the two lids together


@kernel_part
def turned_apart(face: np.ndarray, other: np.ndarray) -> float:
    """Return the squared distance between two rows' directions to the camera; 1 is 45°."""
    apart = 0.0
    for axis in range(TOWARD, TOWARD + 3):
        apart += (face[axis] - other[axis]) ** 2
    return apart / _HALF_A_PROFILE


@kernel_part
def read_looks(readings: np.ndarray, face: np.ndarray) -> None:
    """Fill in what the cascade's readings give."""
    for index in range(WEIGHT_COUNT):
        face[index] = chance(readings[index])
    face[BLINK_RIGHT] += _OWN_WINDOW * (chance(readings[layout.RIGHT_LID]) - face[BLINK_RIGHT])
    face[BLINK_LEFT] += _OWN_WINDOW * (chance(readings[layout.LEFT_LID]) - face[BLINK_LEFT])
    for side in range(2):
        face[SNEERS + side] = readings[layout.SNEERS + side] / ONE
