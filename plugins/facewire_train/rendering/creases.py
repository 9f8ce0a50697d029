"""The folds that an expression makes in the skin, which the head's modes are too smooth to show."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from facewire_train.rendering.head import Head
from facewire_train.rendering.sitters import Sitter
from tracker.scheme import EXPRESSION_INDEX, other_side

# On the subject's left: the weights that deepen a fold, and its course as x and y in millimetres on the neutral head.
_NOSE_TO_MOUTH = [(18, 3), (25, -7), (31, -18), (34, -30)]
_FOLDS: tuple[tuple[dict[str, float], list[tuple[int, int]]], ...] = (
    ({"browDownLeft": 1, "noseSneerLeft": 0.6}, [(5, 48), (5, 56), (7, 66)]),
    ({"browDownLeft": 0.5, "noseSneerLeft": 0.9}, [(0, 42), (5, 42), (9, 40)]),
    ({"noseSneerLeft": 1}, [(3, 35), (8, 31), (13, 24)]),
    ({"noseSneerLeft": 0.8}, [(9, 36), (14, 28), (22, 21)]),
    ({"noseSneerLeft": 1.3, "mouthUpperUpLeft": 0.7}, [(13, 11), *_NOSE_TO_MOUTH[:3]]),
    ({"mouthSmileLeft": 1.1, "mouthStretchLeft": 0.4, "mouthLeft": 0.7}, [*_NOSE_TO_MOUTH, (33, -42)]),
    ({"mouthFrownLeft": 1, "mouthStretchLeft": 0.3}, [(25, -35), (29, -41), (30, -50)]),
    ({"mouthDimpleLeft": 0.9, "mouthPressLeft": 0.4}, [(28, -30), (30, -35), (29, -40)]),
    ({"mouthShrugLower": 1.1, "mouthFrownLeft": 0.3}, [(0, -49), (9, -50), (17, -55)]),
    ({"mouthShrugLower": 0.7}, [(4, -58), (8, -62), (13, -61)]),
    ({"cheekSquintLeft": 0.7, "eyeSquintLeft": 0.5, "noseSneerLeft": 0.4}, [(21, 26), (33, 23), (46, 27)]),
    *(({"browInnerUp": 0.7}, [(0, y), (10, y + 1), (22, y + 1)]) for y in (76, 86)),
    *(({"browOuterUpLeft": 0.7}, [(20, y + 1), (35, y + 1), (48, y - 4)]) for y in (76, 86)),
)
_FINE = 16  # OpenCV draws to a sixteenth of a pixel


class Creases:
    def __init__(self, head: Head) -> None:
        front = np.flatnonzero(head.parts["face"] & (head.neutral[:, 2] > 0.07))
        nearest = KDTree(head.neutral[front, :2] * 1000)
        self._causes, self._courses = np.zeros((2 * len(_FOLDS), len(EXPRESSION_INDEX))), []
        for index, (causes, course) in enumerate(_FOLDS):
            for side, sign in enumerate((1, -1)):
                for name, depth in causes.items():
                    self._causes[2 * index + side, EXPRESSION_INDEX[other_side(name) if side else name]] = depth
                self._courses.append(front[nearest.query(np.multiply(course, [sign, 1]))[1]])

    def on_photo(self, sitter: Sitter, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return the sitter's photo as float32, with dark folds between lighter ridges."""
        lines = np.zeros(sitter.photo.shape, np.uint8)
        depths = self._causes @ weights * np.repeat(rng.uniform(0.2, 1.2, len(_FOLDS)), 2)
        for row in np.argsort(depths)[-int((depths > 0.05).sum()) :]:
            course = sitter.in_photo(sitter.vertices[self._courses[row]]) + rng.normal(0, 0.7, 2)
            level = int(min(depths[row], 1) * 255)
            cv2.polylines(lines, [(course * _FINE).astype(np.int32)], False, level, 1, cv2.LINE_AA, 4)
        width, drawn = rng.uniform(0.8, 1.7), lines.astype(np.float32) / 255
        fold = cv2.GaussianBlur(drawn, (0, 0), width) - 0.7 * cv2.GaussianBlur(drawn, (0, 0), 2.5 * width)
        return sitter.photo * (1 - fold * np.float32(width * rng.uniform(0.3, 1.1))).clip(0.3)
