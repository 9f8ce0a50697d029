"""What the puppet does in the demo clip, as a function of time."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from tracker.results import Gaze, Pose

DEMO_SECONDS = 14
REST_POSE = Pose(0.0, 0.0, 0.0, 0.0, 0.025, -0.46)
NECK = np.array([0.0, -0.09, -0.08])  # what the head turns about, in the head frame

BLINK_TIMES = (1.2, 3.4, 7.2, 13.2)  # both eyes are shut at these seconds
WINK_TIMES = {"Left": 11.4, "Right": 12.3}
SPEECH_SECONDS = (6.0, 8.4)

Keys = Mapping[float, float]  # value by second; the first and the last are held

_HEAD: tuple[Keys, ...] = (
    {1.6: 0, 2.4: 28, 2.7: 28, 3.8: -28, 4.1: -28, 4.8: 0, 6.0: 0, 7.0: 6, 8.4: 0},  # yaw
    {4.6: 0, 5.1: 14, 5.6: -10, 6.1: 0, 6.8: 3, 7.6: -2, 8.4: 0},  # pitch
    {8.3: 0, 8.9: 10, 9.2: 10, 9.9: 0, 11.0: 0, 11.5: -5, 12.3: 4, 13.0: 0},  # roll
)
_GAZE: tuple[Keys, ...] = ({10.1: 0, 10.2: 22, 10.5: 22, 10.65: -22, 10.95: -22, 11.05: 0}, {0: 0})
_SYLLABLES = (0, 0.28, 0.04, 0.4, 0.08, 0.2, 0, 0.35, 0.1, 0.5, 0.04, 0.24, 0.02, 0.32, 0)
_JAW: Keys = dict(zip(np.linspace(*SPEECH_SECONDS, len(_SYLLABLES)).tolist(), _SYLLABLES, strict=True))
_SMILE: Keys = {8.3: 0, 8.7: 1, 9.2: 1, 9.6: 0, 11.1: 0, 11.4: 0.5, 12.5: 0.5, 13.0: 0}
_BROWS: Keys = {9.3: 0, 9.55: 0.9, 9.85: 0.9, 10.1: 0}


@dataclass(frozen=True)
class Act:
    """One puppet at one moment, in the units and signs of the stream."""

    pose: Pose = REST_POSE
    weights: Mapping[str, float] = field(default_factory=dict)  # by ARKit name; those left out are 0
    gaze: Gaze = Gaze(0.0, 0.0)  # noqa: RUF009 (a tuple)


def rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    return Rotation.from_euler("YXZ", [yaw, pitch, roll], degrees=True).as_matrix()


def demo_act(time_s: float) -> Act:
    """Return the script at any time. It repeats every DEMO_SECONDS, and starts with a second at rest."""
    time_s %= DEMO_SECONDS

    def at(keys: Keys) -> float:
        position = np.interp(time_s, list(keys), np.arange(len(keys)))
        whole, part = divmod(position, 1)
        return float(np.interp(whole + part**2 * (3 - 2 * part), np.arange(len(keys)), list(keys.values())))

    angles = [at(keys) for keys in _HEAD]
    position = REST_POSE[3:] + NECK - rotation(*angles) @ NECK
    blink = max(at({when - 0.11: 0, when - 0.04: 1, when + 0.04: 1, when + 0.18: 0}) for when in BLINK_TIMES)
    jaw, smile, brows = at(_JAW), at(_SMILE), at(_BROWS)
    weights = {"jawOpen": jaw, "browInnerUp": brows, "mouthFunnel": at({6.7: 0, 6.86: 0.4, 7.05: 0})}
    for side, when in WINK_TIMES.items():
        weights |= {
            f"eyeBlink{side}": max(blink, at({when - 0.28: 0, when - 0.15: 1, when + 0.15: 1, when + 0.3: 0})),
            f"mouthSmile{side}": smile,
            f"mouthUpperUp{side}": 0.5 * smile + 0.15 * jaw,
            f"mouthLowerDown{side}": 0.5 * smile + 0.5 * jaw,
            f"browOuterUp{side}": brows,
        }
    return Act(Pose(*angles, *position.tolist()), weights, Gaze(*map(at, _GAZE)))
