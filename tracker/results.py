"""What tracking gives for one frame, and its form on the wire."""

from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

import msgspec
import numpy as np
from msgspec.structs import asdict

STREAM_VERSION = 1

State = Literal["tracking", "searching", "paused", "no_source"]
Extra = Literal["landmarks_3d", "matrix", "mesh"]  # a face's keys that are published only on request
EXTRA_NAMES: tuple[Extra, ...] = get_args(Extra)


class Pose(NamedTuple):
    """Degrees and metres. R = Ry(yaw) · Rx(pitch) · Rz(roll); +X is the picture's right, +Y up, +Z to the camera."""

    yaw: float
    pitch: float
    roll: float
    x: float
    y: float
    z: float


class Gaze(NamedTuple):
    """Degrees relative to the head, with the signs of `Pose`."""

    yaw: float
    pitch: float


class Ispm(NamedTuple):
    """The view coefficients, and the pose-free shape parameters in standard deviations."""

    pose: list[float]
    shape: list[float]


class Extras:
    """Where a face gets the arrays of EXTRA_NAMES. This kind has none."""

    published: tuple[str, ...] = ()  # those that its message has, in the order of EXTRA_NAMES

    def get(self, name: str, face: Face) -> np.ndarray | None:
        return None


class _Carried(Extras):
    def __init__(self, message: dict[str, Any]) -> None:
        self._arrays = {str(name): np.array(message[name], np.float32) for name in EXTRA_NAMES if name in message}
        self.published = tuple(self._arrays)

    def get(self, name: str, face: Face) -> np.ndarray | None:
        return self._arrays.get(name)


# A message has these as maps, where msgspec would have lists.
_NAMED_TUPLES: dict[str, Any] = {"pose": Pose, "relative_pose": Pose, "gaze": Gaze, "ispm": Ispm}
_ARRAYS = "landmarks", "visibility"


class Face(msgspec.Struct, eq=False, dict=True):
    """One face in one frame. Its three outputs in 3D are None if its message or its model lacks them."""

    id: int
    confidence: float
    box: list[float]  # x, y, width, height in pixels
    landmarks: np.ndarray  # (points, 2) pixels: x right, y down, (0, 0) the centre of the top left pixel
    pose: Pose  # camera frame, of the point midway between the eyes
    relative_pose: Pose  # from the rest pose, of the neck pivot
    gaze: Gaze
    expression: dict[str, float]  # in the order of scheme.EXPRESSION_NAMES
    ispm: Ispm
    primary: bool = True  # the face that drives avatars; while it is briefly hidden, no face is
    # Recordings of the first release lack these two, which are then empty.
    visemes: dict[str, float] = msgspec.field(default_factory=dict)  # in the order of scheme.VISEME_NAMES
    visibility: np.ndarray = msgspec.field(default_factory=lambda: np.zeros(0, np.float32))  # (points,) 0 to 1
    extras: Extras = Extras()

    @cached_property
    def landmarks_3d(self) -> np.ndarray | None:
        """(70, 3) metres in the camera's frame."""
        return self.extras.get("landmarks_3d", self)

    @cached_property
    def matrix(self) -> np.ndarray | None:
        """(4, 4) from the head's frame to the camera's, in metres."""
        return self.extras.get("matrix", self)

    @cached_property
    def mesh(self) -> np.ndarray | None:
        """(478, 3) in MediaPipe's order: pixels, and depth in pixels that grows away from the camera."""
        return self.extras.get("mesh", self)

    def to_message(self) -> dict[str, Any]:
        message = {"id": self.id, "primary": self.primary, **asdict(self)}
        for key in message.pop("extras").published:
            message[key] = getattr(self, key).tolist()
        for key in _ARRAYS:
            message[key] = message[key].tolist()
        for key in _NAMED_TUPLES:
            message[key] = message[key]._asdict()
        return message

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> Face:
        converted = {key: kind(**message[key]) for key, kind in _NAMED_TUPLES.items()}
        converted |= {key: np.array(message[key], np.float32) for key in _ARRAYS if key in message}
        return msgspec.convert(message | converted | {"extras": _Carried(message)}, cls)


class Result(msgspec.Struct, eq=False):
    """One frame's faces, the primary face first."""

    frame: int
    time_ns: int
    size: tuple[int, int]  # width, height
    model: str
    mirrored: bool
    state: State
    faces: list[Face] = msgspec.field(default_factory=list)
    run: str = ""
    version: int = STREAM_VERSION

    @property
    def primary(self) -> Face | None:
        return self.faces[0] if self.faces and self.faces[0].primary else None

    def to_message(self) -> dict[str, Any]:
        """Return the stream's map, of plain types only."""
        faces = [face.to_message() for face in self.faces]
        return {"version": self.version, "run": self.run, **asdict(self), "size": list(self.size), "faces": faces}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> Result:
        return msgspec.convert(message | {"faces": [Face.from_message(face) for face in message["faces"]]}, cls)
