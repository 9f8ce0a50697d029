"""OpenSeeFace's packet: a record of 1,785 bytes for each face."""

import math
import struct
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import itemgetter

import numpy as np

from tracker.outputs.lips import rig_lips
from tracker.outputs.motion import SHUT_LIPS, Motion, clamp, quaternion
from tracker.outputs.openseeface_mouth import Mouth
from tracker.outputs.openseeface_points import EYEBALL_RADIUS, FROM_STANDARD, MILLIMETRES_A_UNIT, PUPILS, face_model
from tracker.outputs.output import Output
from tracker.outputs.settings import OutputSettings
from tracker.results import Face, Pose
from tracker.scheme import EXPRESSION_NAMES, POINT_COUNT

_HEADER = struct.Struct("<di2f2fBf4f3f3f")
_FLOAT = struct.Struct("<f")
_FEATURES = struct.Struct("<14f")
_DROPPED_ERROR, _DROPPED_CONFIDENCE = 100.0, 0.2  # receivers drop a frame whose fit error is over the first

# In metres: the nose tip at rest is this far from the camera, and this far above and before the neck's pivot.
_DISTANCE, _NOSE_UP, _NOSE_FORWARD = 0.6, 0.06, 0.11


class OpenSeeFace(Output):
    default_port = 11573

    def __init__(self, settings: OutputSettings) -> None:
        super().__init__(settings)
        self._rest, offsets = face_model()
        used = [bool(offset.any()) for offset in offsets]
        self._used_weights = itemgetter(*compress(EXPRESSION_NAMES, used))
        glances = np.zeros((3, 70, 3))
        glances[:, PUPILS] = EYEBALL_RADIUS * np.eye(3)[:, None]
        # One product with (weights, gaze direction, 1) gives the points. On the wire all three axes are reversed.
        basis = np.concatenate([offsets[used], glances, self._rest[None]]) / -MILLIMETRES_A_UNIT
        self._basis = basis.reshape(len(basis), -1).astype("<f4")
        self._factors = struct.Struct(f"{len(basis)}f")
        self._numbers: dict[int, int] = {}
        self._mouths: dict[int, Mouth] = defaultdict(Mouth)  # by number
        self._resting = True
        rig_lips()  # read now, and not during the first frame

    def encode(self, motion: Motion) -> list[bytes]:
        rested, self._resting = self._resting, motion.resting
        packet = b""
        # Receivers follow face 0, so that is always the primary face. Silence says that it is not there.
        if motion.face and not (rested and motion.resting):
            packet = self._record(motion, 0, motion.face, motion)
        if motion.others:
            for number, face in zip(self._number(motion.others), motion.others, strict=True):
                own = Motion(
                    face.relative_pose, face.gaze, face.expression, tracked=True, visemes=face.visemes or SHUT_LIPS
                )
                packet += self._record(motion, number, face, own)
        return [packet] if packet else []

    def _number(self, others: Sequence[Face]) -> list[int]:
        """Give each of the other faces a small number from 1, which it keeps."""
        kept = {face.id: self._numbers[face.id] for face in others if face.id in self._numbers}
        free = (number for number in range(1, len(others) + 1) if number not in kept.values())
        self._numbers = {face.id: kept.get(face.id) or next(free) for face in others}
        return list(self._numbers.values())

    def _record(self, moment: Motion, number: int, face: Face, motion: Motion) -> bytes:
        """`moment` gives the time and the picture's size, and `motion` what this face does."""
        pose, gaze, weights = motion.pose, motion.gaze, motion.weights
        features = (*_features(weights), *self._mouths[number].features(motion, moment.time_ns))
        # The way to rest must not be dropped, however badly the face was last seen.
        error = _DROPPED_ERROR * ((1 - face.confidence) / (1 - _DROPPED_CONFIDENCE)) ** 2 if motion.tracked else 0.0
        right_open, left_open = 1 + min(0.0, features[1]), 1 + min(0.0, features[0])
        yaw, pitch = math.radians(gaze.yaw), math.radians(gaze.pitch)
        direction = (math.sin(yaw) * math.cos(pitch), -math.sin(pitch), math.cos(yaw) * math.cos(pitch))
        factors = self._factors.pack(*self._used_weights(weights), *direction, 1.0)
        points = np.frombuffer(factors, np.float32).dot(self._basis)
        return b"".join(
            (
                _HEADER.pack(moment.time_ns / 1e9, number, *moment.size, right_open, left_open, 1, error, *_pose(pose)),
                _FLOAT.pack(face.confidence) * 68,
                self._landmarks(face).astype("<f4", copy=False).tobytes(),
                points.tobytes(),
                _FEATURES.pack(*features),
            )
        )

    def _landmarks(self, face: Face) -> np.ndarray:
        if len(face.landmarks) == POINT_COUNT:
            return face.landmarks.take(FROM_STANDARD, axis=0)
        # Nothing tells what the points of a user's own model are, so the plain face stands in for them.
        plain = self._rest[:68, :2] * [1, -1]
        return (plain - plain.min(axis=0)) / np.ptp(plain, axis=0) * face.box[2:] + face.box[:2]


def _pose(pose: Pose) -> tuple[float, ...]:
    """Return the quaternion, Euler angles and translation, in the axes that OpenSeeFace's solver happens to have."""
    x, y, z, w = quaternion(pose.yaw, pose.pitch, pose.roll)
    root = math.sqrt(0.5)
    turn = ((w - z) * root, (w + z) * root, (-x - y) * root, (x - y) * root)

    # The rotation's second and third columns: where up and forward go.
    up = (2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x))
    forward = (2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y))
    about_x = math.degrees(math.atan2(up[2], forward[2]))
    about_y = math.degrees(math.asin(clamp(2 * (w * y - x * z), -1.0)))
    about_z = math.degrees(math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z)))
    euler = (math.remainder(180 + about_x, 360), about_y, math.remainder(90 + about_z, 360))

    nose_x = pose.x + _NOSE_UP * up[0] + _NOSE_FORWARD * forward[0]
    nose_y = pose.y + _NOSE_UP * (up[1] - 1) + _NOSE_FORWARD * forward[1]
    nose_z = pose.z + _NOSE_UP * up[2] + _NOSE_FORWARD * (forward[2] - 1) - _DISTANCE
    scale = 1000 / MILLIMETRES_A_UNIT
    return (*turn, *euler, nose_y * scale, -nose_x * scale, nose_z * scale)


def _features(weights: Mapping[str, float]) -> tuple[float, ...]:
    """Return the first 12 features. Each is a difference of weights, so it lies within ±1."""
    inner, pucker = weights["browInnerUp"], weights["mouthPucker"]
    outer_left, outer_right = weights["browOuterUpLeft"], weights["browOuterUpRight"]
    smile_left, smile_right = weights["mouthSmileLeft"], weights["mouthSmileRight"]
    wide_left = max(smile_left, weights["mouthStretchLeft"]) - pucker
    wide_right = max(smile_right, weights["mouthStretchRight"]) - pucker
    blink_left, blink_right = weights["eyeBlinkLeft"], weights["eyeBlinkRight"]
    return (
        weights["eyeWideLeft"] * (1 - blink_left) - blink_left,
        weights["eyeWideRight"] * (1 - blink_right) - blink_right,
        inner - outer_left,
        (inner + outer_left) / 2 - weights["browDownLeft"],
        0.0,
        inner - outer_right,
        (inner + outer_right) / 2 - weights["browDownRight"],
        0.0,
        weights["mouthFrownLeft"] - smile_left,
        wide_left,
        weights["mouthFrownRight"] - smile_right,
        wide_right,
    )
