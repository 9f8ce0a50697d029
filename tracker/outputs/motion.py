"""What an avatar is given: the primary face, eased to rest when it is lost and back again when it is found."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, field

from tracker.results import Face, Gaze, Pose, Result
from tracker.rotations import Quaternion, from_angles
from tracker.scheme import EXPRESSION_NAMES, VISEME_NAMES

EASE_IN_SECONDS = 0.2

SHUT_LIPS = dict.fromkeys(VISEME_NAMES, 0.0)

_REST = (Pose(0.0, 0.0, 0.0, 0.0, 0.0, 0.0), Gaze(0.0, 0.0), dict.fromkeys(EXPRESSION_NAMES, 0.0))


class Motion(Struct, gc=False):
    """One moment of an avatar, in the stream's frames and signs."""

    pose: Pose  # from the rest pose, of the neck pivot
    gaze: Gaze
    weights: Mapping[str, float]  # in the order of scheme.EXPRESSION_NAMES
    count: int = 0  # of the motions before this one
    time_ns: int = 0  # Unix time; always later than the last motion's
    tracked: bool = False
    resting: bool = False  # the face is lost and the easing is over
    size: tuple[int, int] = (0, 0)
    face: Face | None = None  # the primary face as last seen
    others: Sequence[Face] = ()  # bystanders, which are not eased
    visemes: Mapping[str, float] = field(default_factory=SHUT_LIPS.copy)  # in the order of scheme.VISEME_NAMES


class Easing:
    """Turns results into motions that never jump when a face comes, goes or is exchanged for another."""

    def __init__(self, ease_seconds: float) -> None:
        self.ease_seconds = ease_seconds
        self._last = self._origin = Motion(*_REST, count=-1)
        self._subject: tuple[int, bool] | None = None
        self._began_s = -math.inf

    def step(self, result: Result | None, time_ns: int, clock_s: float) -> Motion:
        """Return the next motion. No result counts as no face. `clock_s` is a monotonic clock."""
        last = self._last
        face = result.primary if result else None
        subject = (face.id, result.mirrored) if result and face else None
        if subject != self._subject and last.count >= 0:
            self._origin, self._began_s = last, clock_s
        self._subject = subject

        pose, gaze, weights = (face.relative_pose, face.gaze, face.expression) if face else _REST
        visemes = (face and face.visemes) or SHUT_LIPS  # a recording of the first release has none
        duration = min(EASE_IN_SECONDS, self.ease_seconds) if face else self.ease_seconds
        arrived = clock_s - self._began_s >= duration
        if not arrived:
            share = smoothstep((clock_s - self._began_s) / duration)
            origin = self._origin
            pose = Pose(*(a + (b - a) * share for a, b in zip(origin.pose, pose, strict=True)))
            gaze = Gaze(*(a + (b - a) * share for a, b in zip(origin.gaze, gaze, strict=True)))
            weights = {name: a + (weights[name] - a) * share for name, a in origin.weights.items()}
            visemes = {name: a + (visemes[name] - a) * share for name, a in origin.visemes.items()}
        self._last = Motion(
            pose,
            gaze,
            weights,
            count=last.count + 1,
            time_ns=max(time_ns, last.time_ns + 1000),
            tracked=face is not None,
            resting=arrived and face is None,
            size=result.size if result else last.size,
            face=face or last.face,
            others=result.faces[face is not None :] if result else (),
            visemes=visemes,
        )
        return self._last

    def hurry(self, seconds: float) -> None:
        """Make the way to rest take at most `seconds` from the next step on."""
        self.ease_seconds = min(self.ease_seconds, seconds)
        if not self._last.resting:
            self._subject = (-1, False)  # no face's, so the next step sets out anew


def smoothstep(progress: Any) -> Any:
    """Ease a number, or an array, from 0 to 1."""
    return progress * progress * (3 - 2 * progress)


def quaternion(yaw: float, pitch: float, roll: float = 0.0) -> Quaternion:
    """Return Ry(yaw) · Rx(pitch) · Rz(roll), for angles in degrees."""
    return from_angles(math.radians(yaw), math.radians(pitch), math.radians(roll))


def clamp(value: float, low: float = 0.0) -> float:
    return low if value < low else 1.0 if value > 1.0 else value
