"""The demo face as it is stored: a resting shape, expression modes and averaged grey textures.

Head frame: metres, +X to the picture's right, +Y up, +Z out of the face, the origin midway between the eyes.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from tracker.errors import BadInput
from tracker.model.file import array_of, checking, read_model, write_model
from tracker.results import Gaze
from tracker.scheme import EXPRESSION_INDEX, EXPRESSION_NAMES, LEFT_PUPIL, POINT_COUNT, RIGHT_PUPIL

FACE_FILE = "demo-face.fwm"

TEXTURE_SIDE = 256
TEXTURE_METRES = 0.22  # the textures show the head from the front, without perspective
TEXTURE_TOP = 0.095
SKIN_LEVEL = 170  # the grey level of a cheek
LOOKS = ("rest", "eyes closed", "smiling")

# Each opening's upper and lower edge, from the picture's left to its right.
RIGHT_LIDS = ([36, 37, 38, 39], [36, 41, 40, 39])
LEFT_LIDS = ([42, 43, 44, 45], [42, 47, 46, 45])
INNER_LIP_EDGES = ([60, 61, 62, 63, 64], [60, 67, 66, 65, 64])
OUTER_LIP_EDGES = ([48, 49, 50, 51, 52, 53, 54], [48, 59, 58, 57, 56, 55, 54])
EYES = (("Right", RIGHT_LIDS, RIGHT_PUPIL), ("Left", LEFT_LIDS, LEFT_PUPIL))

_EYEBALL_RADIUS = 0.012
_GAZE_FOR_FULL_LID_SHIFT = 45.0  # degrees


@dataclass(frozen=True)
class DemoFace:
    rest: np.ndarray  # (70, 3)
    expression: np.ndarray  # (52, 70, 3) offsets at weight 1
    textures: np.ndarray  # (looks, side, side) uint8, each warped to the resting shape

    def save(self, path: Path) -> None:
        write_model(path, {"demo_face": asdict(self)})

    @classmethod
    def load(cls, path: Path) -> DemoFace:
        with checking(path):
            section = read_model(path)["demo_face"]
            return cls(
                array_of(section, "rest", np.float64, (POINT_COUNT, 3)),
                array_of(section, "expression", np.float64, (len(EXPRESSION_NAMES), POINT_COUNT, 3)),
                array_of(section, "textures", np.uint8, (len(LOOKS), TEXTURE_SIDE, TEXTURE_SIDE)),
            )

    def shape(self, weights: Mapping[str, float], gaze: Gaze) -> np.ndarray:
        """Return the (70, 3) points for ARKit weights by name. The lids follow the gaze up and down."""
        if unknown := weights.keys() - EXPRESSION_INDEX.keys():
            raise BadInput(f"{min(unknown)} is not an expression weight; use ARKit's names, such as jawOpen")
        lid_shift = gaze.pitch / _GAZE_FOR_FULL_LID_SHIFT
        points = self.rest.copy()
        for name, weight in weights.items():
            if not name.startswith("eyeBlink"):
                points += weight * self.expression[EXPRESSION_INDEX[name]]
        for side, (upper, lower), pupil in EYES:
            points += (
                abs(lid_shift) * self.expression[EXPRESSION_INDEX[f"eyeLook{'Down' if lid_shift > 0 else 'Up'}{side}"]]
            )
            turn = np.sin(np.radians([gaze.yaw, -gaze.pitch]))
            points[pupil, :2] = self.rest[pupil, :2] + _EYEBALL_RADIUS * turn
            # A blink is a share of whatever gap the other weights leave, so that 1 always shuts the eye exactly.
            shut = 0.1 * points[upper] + 0.9 * points[lower]
            blink = weights.get(f"eyeBlink{side}", 0.0)
            for lid in (upper, lower):
                points[lid] += blink * (shut - points[lid])
            points[pupil, 2] = np.interp(points[pupil, 0], points[upper, 0], (points[upper, 2] + points[lower, 2]) / 2)
        for upper, lower in (RIGHT_LIDS, LEFT_LIDS, INNER_LIP_EDGES):
            points[upper, 1] = np.maximum(points[upper, 1], points[lower, 1])
        return points


def to_texture(points: np.ndarray) -> np.ndarray:
    """Return the (..., 2) texture pixels of (..., 2 or 3) points in the head frame."""
    metres = np.stack([points[..., 0] + TEXTURE_METRES / 2, TEXTURE_TOP - points[..., 1]], -1)
    return metres * (TEXTURE_SIDE / TEXTURE_METRES) - 0.5
