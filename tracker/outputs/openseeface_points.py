"""A plain 3D face in OpenSeeFace's 70 points, and how the weights move it.

Millimetres from the nose tip: +x is the subject's left, +y up, +z out of the face. Only the left half is written out.
"""

import numpy as np

from tracker.scheme import EXPRESSION_INDEX, EXPRESSION_NAMES

MILLIMETRES_A_UNIT = 140.0
EYEBALL_RADIUS = 12.0
PUPILS = slice(66, 68)  # right, left; at rest here they lie at the centres of the eyeballs, 68 and 69

# The standard point in each of the first 68 places. OpenSeeFace has one corner on each side of the mouth, not two.
FROM_STANDARD = np.r_[0:48, 49:54, 55:60, 48, 61:64, 54, 65:70]

_MIRRORED = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 52:47:-1, 57:52:-1, 62:57:-1, 65:62:-1,
    67, 66, 69, 68,
]  # fmt: skip

_Points = dict[int, tuple[float, float, float]]

_LEFT_HALF: _Points = {
    8: (0, -80, -24), 9: (17, -77, -28), 10: (31, -68, -37), 11: (42, -56, -48), 12: (51, -42, -60),
    13: (57, -24, -71), 14: (61, -6, -79), 15: (63, 12, -83), 16: (63.7, 31, -84),
    22: (10, 50, -17), 23: (21, 54, -19), 24: (33, 56, -23), 25: (44, 54, -29), 26: (53, 48, -37),
    27: (0, 37, -18), 28: (0, 25, -12), 29: (0, 12, -5), 30: (0, 0, 0),
    33: (0, -13, -11), 34: (7, -11, -13), 35: (14, -9, -18),
    42: (17, 33, -31), 43: (25.5, 38, -27), 44: (36.5, 38, -28), 45: (44.25, 34, -35), 46: (36.5, 29, -29),
    47: (25.5, 29, -28),
    50: (0, -27, -9), 51: (7, -25, -10), 52: (16, -28, -15), 53: (17, -40, -17), 54: (9, -43, -13), 55: (0, -44, -12),
    60: (0, -33, -12), 61: (10, -33, -14), 62: (25, -34, -24), 63: (10, -34, -14), 64: (0, -34, -12),
    67: (31, 33.5, -39), 69: (31, 33.5, -39),
}  # fmt: skip

_LOWER_LIP = (53, 54, 55, 63, 64)
_UPPER_LIP = (50, 51, 52, 60, 61)
_JAW = {8: 1.0, 9: 1.0, 10: 0.85, 11: 0.65, 12: 0.45, 13: 0.25, 62: 0.45} | dict.fromkeys(_LOWER_LIP, 0.9)
_LIPS = dict.fromkeys((*_LOWER_LIP, *_UPPER_LIP, 62), 1.0)
_CORNER = {62: 1.0, 52: 0.5, 53: 0.5, 61: 0.25, 63: 0.25}
# The lids meet in the middle, so that a blink is not read as a glance, and stop short, as receivers divide by the gap.
_LIDS = {43: 1.0, 44: 1.0, 46: -1.0, 47: -1.0}

# By weight: the share that each point of the left half has in a movement, and the movement.
_MOVEMENTS: dict[str, tuple[dict[int, float], tuple[float, float, float]]] = {
    "eyeBlinkLeft": (_LIDS, (0, -4, 0)),
    "eyeWideLeft": (_LIDS, (0, 1.5, 0)),
    "browDownLeft": ({22: 1.0, 23: 1.0, 24: 0.8, 25: 0.6, 26: 0.3}, (-2, -6, 0)),
    "browOuterUpLeft": ({23: 0.4, 24: 0.8, 25: 1.0, 26: 1.0}, (0, 8, 0)),
    "browInnerUp": ({22: 1.0, 23: 0.7, 24: 0.3}, (0, 8, 0)),
    "noseSneerLeft": ({34: 0.5, 35: 1.0}, (1, 3, 0)),
    "cheekPuff": ({11: 0.6, 12: 1.0, 13: 0.8}, (5, 0, 0)),
    "jawOpen": (_JAW, (0, -28, -10)),
    "jawForward": (_JAW, (0, 0, 7)),
    "mouthClose": (dict.fromkeys(_LOWER_LIP, 1.0), (0, 14, 4)),
    "mouthPucker": (_CORNER, (-9, 0, 9)),
    "mouthFunnel": (_CORNER, (-6, 0, 6)),
    "mouthSmileLeft": (_CORNER, (8, 9, -5)),
    "mouthFrownLeft": (_CORNER, (1, -6, 0)),
    "mouthStretchLeft": (_CORNER, (7, -3, -3)),
    "mouthDimpleLeft": (_CORNER, (3, 0, -3)),
    "mouthUpperUpLeft": ({50: 0.4, 60: 0.4, 51: 1.0, 52: 0.8, 61: 1.0}, (0, 5, 0)),
    "mouthLowerDownLeft": ({55: 0.4, 64: 0.4, 54: 1.0, 53: 0.8, 63: 1.0}, (0, -6, 0)),
}
# These carry both halves the same way.
_SHIFTS = {"jawLeft": (_JAW, 9.0), "mouthLeft": (_LIPS, 10.0)}


def face_model() -> tuple[np.ndarray, np.ndarray]:
    """Return the face at rest, (70, 3), and what each weight adds to it, (52, 70, 3)."""
    half = np.zeros((70, 3))
    half[list(_LEFT_HALF)] = list(_LEFT_HALF.values())
    offsets = np.zeros((len(EXPRESSION_NAMES), 70, 3))
    for name, (shares, movement) in _MOVEMENTS.items():
        moved = np.outer(_spread(shares), movement)
        offsets[EXPRESSION_INDEX[name]] = moved if name.endswith("Left") else _whole(moved)
    for name, (shares, distance) in _SHIFTS.items():
        offsets[EXPRESSION_INDEX[name], :, 0] = np.maximum(_spread(shares), _spread(shares)[_MIRRORED]) * distance
    for name, index in EXPRESSION_INDEX.items():
        if name.endswith("Right"):
            offsets[index] = _mirror(offsets[EXPRESSION_INDEX[name.replace("Right", "Left")]])
    return _whole(half), offsets


def _spread(shares: dict[int, float]) -> np.ndarray:
    return np.array([shares.get(index, 0.0) for index in range(70)])


def _mirror(points: np.ndarray) -> np.ndarray:
    return points[_MIRRORED] * [-1, 1, 1]


def _whole(half: np.ndarray) -> np.ndarray:
    on_midline = np.arange(70) == _MIRRORED
    return (half + _mirror(half)) / (1 + on_midline[:, None])
