"""A face's description as a flipped picture would have given it."""

import numpy as np

from tracker.scheme import MIRRORED_POINTS, MIRRORED_WEIGHTS
from tracker.vision.describe import BOX, DESCRIPTION_SIZE, GAZE, LANDMARKS, POSE, RELATIVE, SHAPE, VIEW, WEIGHTS


class Mirror:
    def __init__(self, shape_signs: np.ndarray) -> None:
        self._order = np.arange(DESCRIPTION_SIZE)
        self._order[WEIGHTS:SHAPE] = WEIGHTS + MIRRORED_WEIGHTS
        self._order[LANDMARKS:] = LANDMARKS + (2 * MIRRORED_POINTS[:, None] + [0, 1]).ravel()
        self._columns = np.zeros(DESCRIPTION_SIZE, np.float32)  # 1 for an x in pixels
        self._columns[[VIEW + 3, BOX]] = self._columns[LANDMARKS::2] = 1
        self._signs = 1 - 2 * self._columns
        self._signs[SHAPE:VIEW] = shape_signs
        # Yaw, roll and x; and the view's coefficients, for a structure whose first row changes sign.
        self._signs[[start + axis for start in (POSE, RELATIVE) for axis in (0, 2, 3)]] = -1
        self._signs[[GAZE, VIEW + 1, VIEW + 2, VIEW + 4]] = -1

    def __call__(self, description: np.ndarray, width: int) -> np.ndarray:
        mirrored = description[self._order] * self._signs + self._columns * (width - 1)
        mirrored[BOX] -= mirrored[BOX + 2]
        return mirrored
