"""Where the eyes look, from the pupils' place between the eye corners and from the look of each eye."""

import math

import numpy as np

from tracker.kernels.compiled import kernel_part
from tracker.kernels.networks import ONE
from tracker.kernels.sampling import ramp
from tracker.scheme import FULL_LOOK, LEFT_PUPIL, LOOKS, RIGHT_PUPIL
from tracker.vision.describe.head import ANSWER, GAZE_NETWORK, PUPILS, HeadModel, ask, fixed
from tracker.vision.fit.readings import LEFT_LID, RIGHT_LID

_OUTWARD = 0.45  # in units of 2 mm
_BLIND, _OPEN = 0.1, 0.25  # how open an eye is; between these its lid hides less and less of the pupil


@kernel_part
def write_gaze_inputs(
    seen: np.ndarray,
    readings: np.ndarray,
    eyes: tuple[float, float],
    yaw: float,
    roll: float,
    scale: float,
    values: np.ndarray,
) -> None:
    """Write the pupils' offset from the middles of their eyes, in units of 2 mm, and the gaze that the eyes' windows
    show. The arguments are those of a sighting.
    """
    # The eye that is more open and nearer is trusted more.
    pupils, looks, trust, lean = 0j, 0j, 0.0, 0.0
    nearer = min(max(2 * yaw, -1.0), 1.0)
    for side in range(2):
        pupil, corner, window = (LEFT_PUPIL, 42, LEFT_LID) if side else (RIGHT_PUPIL, 36, RIGHT_LID)
        inward = 1 - 2 * side
        share = (0.01 + eyes[side]) ** 3 * (1.05 + inward * nearer)
        across = seen[pupil, 0] - (seen[corner, 0] + seen[corner + 3, 0]) / 2
        pupils += share * complex(across, seen[pupil, 1] - (seen[corner, 1] + seen[corner + 3, 1]) / 2)
        looks += share * complex(inward * readings[window + 1] / ONE, readings[window + 2] / ONE)
        trust, lean = trust + share, lean + inward * share
    pupils *= complex(math.cos(roll), math.sin(roll)) * (500 / (trust * scale))
    # Each pupil rests a little outward. That cancels between two open eyes, but not in a wink.
    values[PUPILS], values[PUPILS + 1] = (
        fixed(pupils.real + _OUTWARD * (lean / trust - nearer / 1.05)),
        fixed(pupils.imag),
    )
    values[PUPILS + 2], values[PUPILS + 3] = fixed(3 * looks.real / trust), fixed(3 * looks.imag / trust)


@kernel_part
def read_gaze(
    head: HeadModel, values: np.ndarray, gaze: np.ndarray, last: np.ndarray, opening: float, lowered: float
) -> None:
    """Write the eyes' yaw and pitch in degrees. They keep to `last` as the `opening` of the better eye goes.

    A lid that comes down over the iris makes it seem to rise, so the eyes do not rise behind `lowered` lids.
    """
    ask(head, GAZE_NETWORK, PUPILS, values)
    hidden = 1 - ramp(opening, _BLIND, _OPEN)
    for axis in range(2):
        angle = values[ANSWER + axis] * FULL_LOOK / ONE
        gaze[axis] = angle + hidden * (last[axis] - angle)
    gaze[1] += lowered * max(min(last[1], 0.0) - gaze[1], 0.0)


@kernel_part
def write_looks(gaze: np.ndarray, at_rest: np.ndarray, most_own: float, weights: np.ndarray) -> None:
    """Give both eyes the eyeLook weights of a gaze, less up to `most_own` degrees of the one `at_rest`."""
    for axis in range(2):
        look = (gaze[axis] - min(max(at_rest[axis], -most_own), most_own)) / FULL_LOOK
        for eye in range(2):
            weights[LOOKS[axis, 0, eye]], weights[LOOKS[axis, 1, eye]] = max(look, 0.0), max(-look, 0.0)
