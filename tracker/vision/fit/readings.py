"""What the standard cascade reads from a face's looks, beside its points.

Readings are int16: the logits of the 52 weights; for the right eye and then the left, each from its own window alone,
the logit of how closed it is, and how far it looks towards the nose and down, as eyeLook weights; the logit of each
point's being covered; the logarithm of the fit's error; and the left and the right noseSneer, each plus an amount that
depends on the person. Each group is padded to whole blocks.
"""

import math

import numpy as np

from tracker.kernels.compiled import kernel_part
from tracker.kernels.networks import ONE, padded
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT

FAIR_ERROR = 0.05  # of the eye distance: the error that reads 0
_LOG_FAIR_ERROR = math.log(FAIR_ERROR)

RIGHT_LID = padded(len(EXPRESSION_NAMES))
LEFT_LID = RIGHT_LID + padded(1)
COVERED = LEFT_LID + padded(1)
ERROR = COVERED + POINT_COUNT
SNEERS = padded(ERROR + 1)
READING_COUNT = SNEERS + padded(2)


@kernel_part
def log_error(reading: int) -> float:
    """Return the logarithm of `expected_error`, for the reading at ERROR."""
    return _LOG_FAIR_ERROR + reading / ONE


def expected_error(readings: np.ndarray) -> float:
    """Return the points' likely mean error, as a share of the distance between the outer eye corners."""
    return math.exp(log_error(readings.item(ERROR)))
