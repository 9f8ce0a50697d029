"""What describing remembers of one face: its filters, its rest, and its last second."""

import math
from typing import NamedTuple

import numpy as np

from tracker.calibration import Calibration
from tracker.kernels.compiled import Record, kernel_part
from tracker.scheme import EXPRESSION_NAMES
from tracker.vision.describe import appearance, rest_face, rest_pose, steady
from tracker.vision.describe.description import SHAPE
from tracker.vision.describe.head import WEIGHT_COUNT

_HISTORY_SECONDS, _HISTORY_ROWS = 1.0, 16
_FARTHER_SINCE_VERSION_1 = 1.045  # those distances were taken from the whole face, and today's from the eye corners
_GAZE_DOUBT_OF_VERSION_1 = (0.0, 12.0)  # degrees of yaw and pitch; its pitch was mostly the shape of the person's eyes
_LEARNED_SECONDS = 60.0  # an age at which a rest has long faded in and settled

# One record, as each array that is passed to a kernel costs time. Signals are laid out as in a description.
_STATE = np.dtype(
    [
        ("landmarks", steady.STATE),
        ("filtered", np.float32, SHAPE),
        ("trend", np.float32, SHAPE),
        ("shown", np.float32, WEIGHT_COUNT),  # each weight's share that is published: 0 while its points are covered
        ("wink", np.float32),  # how far the lids may move apart, from 0 to 1
        ("rest", rest_face.STATE),
        ("rest_pose", rest_pose.STATE),
        ("is_calibrated", np.bool_),  # the rest pose and gaze are then given
        ("is_rest_given", np.bool_),  # and so is the resting face, if this model made the calibration
        ("calibrated_gaze", np.float32, 2),
        ("gaze_doubt", np.float32, 2),  # by how much the resting face's own gaze may correct that
        ("past_poses", np.float32, (_HISTORY_ROWS, 6)),
        ("past_faces", np.float32, (_HISTORY_ROWS, appearance.CHANNELS)),
        ("past_ages", np.float64, _HISTORY_ROWS),
    ],
    align=True,
)


class KnownRest(NamedTuple):
    """A person's rest, as a whole file shows it."""

    face: bytes  # from `FaceMemory.learned_face`
    pose: np.ndarray  # from `sitting_pose`

    @property
    def signals(self) -> np.ndarray:
        """As one row of those that `FaceMemory.calibration_of` takes."""
        return np.hstack([self.pose[None], np.frombuffer(self.face, rest_face.STATE)["face"]])


class FaceMemory:
    """Times are seconds on the tracker's clock. `edition` tells apart models that would read one face differently."""

    def __init__(self, edition: str, own_point_count: int = 0) -> None:
        self.state, self._edition = np.zeros(1, _STATE), edition
        self.state["rest"]["own_features"] = rest_face.OWN_FEATURES
        self.own_filtered, self.own_trend = np.zeros((2, 2 * own_point_count), np.float32)  # of a user's own points
        self._last_time, self._learning_since = -math.inf, math.inf
        self._calibration: Calibration | None = None  # the one that `state` holds
        self._known: KnownRest | None = None

    def advance(self, now: float, calibration: Calibration | None) -> tuple[float, float]:
        """Begin a frame. Returns for how long the rest has been learned, and the time since the face's last frame."""
        seconds, self._last_time = now - self._last_time, now
        if calibration is not self._calibration:
            self._adopt(calibration)
        if now < self._learning_since:
            self._learning_since, self.state["past_ages"] = now, -math.inf
        return now - self._learning_since + (_LEARNED_SECONDS if self._known else 0.0), seconds

    def relearn(self) -> None:
        """Learn the resting face and pose afresh from the next frame on."""
        self._learning_since = math.inf

    def know(self, rest: KnownRest) -> None:
        """Learn nothing more, and take out this rest in full from the next frame on. A calibration comes first."""
        self._known = rest
        self._adopt(self._calibration)

    def learned_face(self) -> bytes:
        return self.state["rest"].tobytes()

    def latest_signals(self) -> np.ndarray:
        """Return the last frame's pose and its row of `appearance`, end to end."""
        row = self.state["past_ages"].argmax()
        return np.concatenate([self.state["past_poses"][0, row], self.state["past_faces"][0, row]])

    def recent_calibration(self) -> Calibration:
        """Return the calibration that the last second gives."""
        is_recent = self.state["past_ages"] > self.state["past_ages"].max() - _HISTORY_SECONDS
        return self.calibration_of(np.hstack([self.state[key][is_recent] for key in ("past_poses", "past_faces")]))

    def calibration_of(self, signals: np.ndarray) -> Calibration:
        """Take the median, which is blind to a blink, of rows such as `latest_signals` gives."""
        pose, face = (part.tolist() for part in np.split(np.median(signals.astype(np.float64), 0).round(5), [6]))
        looks = {name: value for name, value in zip(EXPRESSION_NAMES, face, strict=False) if "Look" not in name}
        geometry = tuple(face[appearance.SHAPE : appearance.GAZE])
        return Calibration(
            pose=tuple(pose),
            gaze=tuple(face[appearance.GAZE :]),
            expression=looks,
            geometry=geometry,
            edition=self._edition,
        )

    def _adopt(self, calibration: Calibration | None) -> None:
        state, rest, self._calibration = self.state, self.state["rest"], calibration
        state["is_calibrated"], state["is_rest_given"], state["calibrated_gaze"] = bool(calibration), False, 0
        state["gaze_doubt"], rest["least"], rest["own_features"] = 0, 0, rest_face.OWN_FEATURES
        self.relearn()
        if calibration:
            self._calibrate(calibration)
        if self._known and not state["is_rest_given"]:
            state["is_rest_given"], state["rest"] = True, np.frombuffer(self._known.face, rest_face.STATE)
        if self._known and not calibration:
            state["rest_pose"]["pose"] = self._known.pose

    def _calibrate(self, calibration: Calibration) -> None:
        state, rest = self.state, self.state["rest"]
        state["rest_pose"]["pose"], state["calibrated_gaze"] = calibration.pose, calibration.gaze
        if calibration.version == 1:
            state["rest_pose"]["pose"][:, 3:] *= _FARTHER_SINCE_VERSION_1
            state["gaze_doubt"] = _GAZE_DOUBT_OF_VERSION_1
        looks = np.array([calibration.expression.get(name, 0) for name in EXPRESSION_NAMES])
        face = [*looks, *calibration.geometry, *calibration.gaze]
        if calibration.edition == self._edition and len(face) == appearance.CHANNELS:
            state["is_rest_given"], rest["face"], rest["as_stranger"] = True, face, 0
        else:
            rest_face.expect_looks(rest, looks)


def sitting_pose(signals: np.ndarray) -> np.ndarray:
    """Return the median pose of rows from `latest_signals`, within the limits of any rest pose that is learned."""
    pose, learned = np.median(signals[:, :6], 0), np.zeros(1, rest_pose.STATE).view(np.recarray)[0]
    for age in (0.0, 1.0):  # the first call starts from facing the camera, and the second goes as far as it may
        rest_pose.learn_pose(pose, learned, age, age)
    return learned.pose


@kernel_part
def remember(state: Record, pose: np.ndarray, face: np.ndarray, age: float) -> None:
    row = int(age * _HISTORY_ROWS / _HISTORY_SECONDS) % _HISTORY_ROWS
    state.past_ages[row] = age
    for channel in range(len(pose)):
        state.past_poses[row, channel] = pose[channel]
    for channel in range(len(face)):
        state.past_faces[row, channel] = face[channel]
