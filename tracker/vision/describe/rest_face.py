"""Learning a person's resting face.

It is the calmest one seen so far, so a held expression never becomes the new rest, and a smile at the start is let go
as soon as it ends. Only so much of each weight is put down to the person's own features; the remainder is *kept*.

A calibration that another model made has no shape that this one can use, but it says how the resting face looks. The
rest is then the calmest face that shows at least those looks. Until one is seen, the rig adds what the nearest lacks.
"""

import numpy as np

from tracker.kernels.compiled import Record, kernel_part
from tracker.scheme import EXPRESSION_NAMES
from tracker.vision.describe.appearance import BLINK_LEFT, BLINK_RIGHT, CHANNELS, LIP_GAP, SHAPE, TOWARD
from tracker.vision.describe.head import SHAPE_COUNT, WEIGHT_COUNT

STATE = np.dtype(
    [
        ("average", np.float32, CHANNELS),  # of the last moments; rows are as in `appearance`
        ("calmest", np.float32, CHANNELS),
        ("face", np.float32, CHANNELS),  # the calmest, made up to `least`
        ("strain", np.float32),  # of the average: how much of it was covered or blinking
        ("calmest_strain", np.float32),
        ("as_stranger", np.float32, WEIGHT_COUNT),  # the weights of `face` against the average face
        ("own_features", np.float32, WEIGHT_COUNT),  # the most of those that is put down to them
        ("least", np.float32, WEIGHT_COUNT),  # the looks that the rest is known to have
    ],
    align=True,
)
FADE_IN_SECONDS = 0.15

_OWN_FEATURES = {"eyeSquint": 0.7, "brow": 0.7, "mouthSmile": 0.2, "jawOpen": 0.05}
OWN_FEATURES = np.array(
    [next((most for key, most in _OWN_FEATURES.items() if name.startswith(key)), 0.45) for name in EXPRESSION_NAMES]
)
_EFFORT = np.array(
    [0.0 if "eyeLook" in name or "Blink" in name else 0.3 if "Squint" in name else 1.0 for name in EXPRESSION_NAMES]
)
_AVERAGE_SECONDS, _FOLLOW_SECONDS = 0.3, 0.4
_BLINKING = 5.0  # the strain of a lid that is away from its average, so that no rest is taken from around a blink
_LACKING = 4.0  # the effort of a look that falls short of the known rest's, against 1 for a look that is there
# How far two models' looks of one face lie apart: by an amount either way, and by a share of a strong look.
_LESS, _LESS_SHARE, _MORE = 0.05, 0.15, 0.15


def expect_looks(rest: np.ndarray, looks: np.ndarray) -> None:
    """Tell an array of STATE the (52,) `looks` that another model read from the resting face."""
    rest["least"] = np.maximum((1 - _LESS_SHARE) * looks - _LESS, 0) * (_EFFORT > 0)
    rest["own_features"] = looks + np.minimum(OWN_FEATURES, _MORE)


@kernel_part
def learn_face(face: np.ndarray, strain: float, rig: Record, rest: Record, age: float, seconds: float) -> bool:
    """Update the resting face with a frame's `face`, at `age` seconds, and return whether it has changed."""
    news = min(1.0, seconds / min(age + seconds, _AVERAGE_SECONDS)) if age > 0 else 1.0
    for lid in (BLINK_LEFT, BLINK_RIGHT):
        strain += _BLINKING * abs(face[lid] - rest.average[lid]) * (age > 0)
    for channel in range(CHANNELS):
        rest.average[channel] += news * (face[channel] - rest.average[channel])
    rest.strain += news * (strain - rest.strain)
    excess = _effort(rest.average[:], rig, rest) + rest.strain - _effort(rest.calmest[:], rig, rest)
    share = 1.0 if age < _FOLLOW_SECONDS else min(1.0, seconds / _FOLLOW_SECONDS) * (excess < rest.calmest_strain)
    if share == 0:
        return False
    for channel in range(CHANNELS):
        rest.calmest[channel] += share * (rest.average[channel] - rest.calmest[channel])
        rest.face[channel] = rest.calmest[channel]
    rest.calmest_strain += share * (rest.strain - rest.calmest_strain)
    for index in range(WEIGHT_COUNT):
        lack = rest.least[index] - rest.calmest[index]
        if lack > 0:
            rest.face[index] += lack
            for mode in range(SHAPE_COUNT):
                rest.face[SHAPE + mode] += lack * rig.response[index, mode]
    return True


@kernel_part
def _effort(face: np.ndarray, rig: Record, rest: Record) -> float:
    """A turned face shows less of any expression, so it must not pass for a calm one."""
    effort = face[LIP_GAP] / 8 + 8 * (1 - face[TOWARD + 2])
    for lid in (BLINK_LEFT, BLINK_RIGHT):  # eyes that are larger than most are no effort, but lowered lids are
        effort += 2 * max(face[lid] - rig.open_lid, 0.0)
    for index in range(WEIGHT_COUNT):
        effort += _EFFORT[index] * (face[index] + _LACKING * max(rest.least[index] - face[index], 0.0))
    return effort
